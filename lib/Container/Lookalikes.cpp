#include "Container/Formats.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;
  StringRef description;
};

constexpr Signature signatures[] = {
    {"\x1f\x8b", "it is compressed with gzip; unpack it first"},
    {"BZh", "it is compressed with bzip2; unpack it first"},
    {"\xfd\x37zXZ", "it is compressed with xz; unpack it first"},
    {"\x28\xb5\x2f\xfd", "it is compressed with zstd; unpack it first"},
    {"7z\xbc\xaf", "it is a 7-Zip archive; unpack it first"},
    {"Rar!", "it is a RAR archive; unpack it first"},
    {"PK\x05\x06", "it is an empty zip archive"},
    {"GGUF", "it is a GGUF model, for llama.cpp and its relatives"},
    {"\x89HDF", "it is an HDF5 file, as Keras writes"},
    {"\x93NUMPY", "it is a NumPy array; numpy.load reads it"},
    {"\x04\0\0\0\x01\0\0\0"sv, "it is a Lua Torch7 file"},
    {"\x03\0\0\0\x01\0\0\0"sv, "it is a Lua Torch7 file"},
    {"\xff\xfe", "it is text in UTF-16; a .ckir file must be saved as UTF-8"},
    {"\xfe\xff", "it is text in UTF-16; a .ckir file must be saved as UTF-8"},
    {"\0\0\0\0\0\0\0\0"sv, "it starts with zeros, as a download that never finished does"},
};

StringRef between(StringRef text, StringRef opening, char closing) {
  size_t start = text.find_insensitive(opening);
  return start == StringRef::npos ? ""
                                  : text.substr(start + opening.size()).split(closing).first.trim();
}

} // namespace

std::optional<std::string> describeLookalike(StringRef bytes) {
  StringRef head = bytes.take_front(16 << 10), text = head;
  if (head.empty())
    return "the file is empty";
  for (auto [start, description] : signatures)
    if (head.starts_with(start))
      return description.str();
  if (head.substr(4).starts_with("PTMF"))
    return "it is a PyTorch mobile model, which holds code and cannot be converted";
  if (head[0] == '\x08' && head.substr(2).starts_with("\x12"))
    return "it is an ONNX model";
  if (head.starts_with("version https://git-lfs"))
    return formatted("it is a Git LFS pointer to a file of {0} bytes; run `git lfs pull`",
                     printable(between(head, "\nsize ", '\n')));
  text.consume_front("\xef\xbb\xbf");
  text = text.ltrim();
  if (StringRef title = between(text, "<title>", '<'); text.starts_with("<"))
    return "it is a web page" + (title.empty() ? "" : " titled " + quote(title)) +
           "; download the file itself";
  if (text.starts_with("{"))
    return "it is JSON text";
  return std::nullopt;
}

} // namespace ckpt
