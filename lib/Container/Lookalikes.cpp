// Names what is often mistaken for a checkpoint, and says what to do about it.
#include "Container/Containers.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;
  StringRef description;
};

constexpr StringRef luaTorch =
    "it is a Lua Torch7 file; torch.utils.serialization.load_lua reads it "
    "through torch 0.4.1, and so does the torchfile package";

constexpr Signature signatures[] = {
    {"\x1f\x8b", "it is compressed with gzip; unpack it first, with `gzip -dc`"},
    {"BZh", "it is compressed with bzip2; unpack it first, with `bzip2 -dc`"},
    {"\xfd\x37zXZ", "it is compressed with xz; unpack it first, with `xz -dc`"},
    {"\x28\xb5\x2f\xfd", "it is compressed with zstd; unpack it first, with `zstd -dc`"},
    {"7z\xbc\xaf", "it is a 7-Zip archive; unpack it first"},
    {"Rar!", "it is a RAR archive; unpack it first"},
    {"PK\x05\x06", "it is an empty zip archive"},
    {"GGUF", "it is a GGUF model; llama.cpp runs it, and the gguf package reads its tensors"},
    {"\x89HDF", "it is an HDF5 file, as Keras writes; the h5py package reads it"},
    {"\x93NUMPY", "it is a NumPy array; numpy.load reads it"},
    // An object or a table, then its index: in binary, and as text.
    {"\x04\0\0\0\x01\0\0\0"sv, luaTorch},
    {"\x03\0\0\0\x01\0\0\0"sv, luaTorch},
    {"4\n1\n3\nV 1\n", luaTorch},
    {"\xff\xfe", "it is text in UTF-16; a .ckir file must be saved as UTF-8"},
    {"\xfe\xff", "it is text in UTF-16; a .ckir file must be saved as UTF-8"},
    {"\0\0\0\0\0\0\0\0"sv,
     "it starts with zeros, as a download that never finished does; download it again"},
};

/// The archives that a member gives away, by how its name ends.
constexpr std::pair<StringRef, StringRef> knownMembers[] = {
    {"/.data/extern_modules",
     "it is a torch.package archive; torch.package.PackageImporter reads it"},
    {"model.weights.h5", "it is a Keras model; keras.models.load_model reads it"},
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
  // A protocol buffer: the IR version, then the producer's name or one of the next fields.
  if (head.size() > 2 && head[0] == '\x08' &&
      StringRef("\x12\x1a\x22\x28\x32\x3a").contains(head[2]))
    return "it is an ONNX model; onnxruntime runs it, and the onnx package reads its tensors";
  if (head.starts_with("version https://git-lfs"))
    return formatted("it is a Git LFS pointer to a file of {0} bytes; run `git lfs pull`",
                     printable(between(head, "\nsize ", '\n')));
  if (head.substr(8).starts_with("{\""))
    return "it looks like safetensors, but the length of its header, at byte 0, is damaged";
  text.consume_front("\xef\xbb\xbf");
  text = text.ltrim();
  if (StringRef title = between(text, "<title>", '<'); text.starts_with("<"))
    return "it is a web page" + (title.empty() ? "" : " titled " + quote(title)) +
           "; download the file itself";
  if (text.starts_with("{"))
    return "it is JSON text";
  return std::nullopt;
}

bool holdsExportedProgram(ArrayRef<SourceData> entries) {
  return llvm::any_of(entries, [](const SourceData &entry) {
    return entry.record.split('/').second == "archive_format" ||
           entry.record.ends_with("serialized_exported_program.json");
  });
}

Error refuseArchive(StringRef format, ArrayRef<SourceData> members) {
  if (members.empty())
    return fail("not a PyTorch checkpoint: it is an empty {0} archive", format);
  if (holdsExportedProgram(members))
    return fail("not a PyTorch checkpoint: it is a program from torch.export; torch.export.load "
                "reads it, and "
                "--pass=state-dict, as the first pass, extracts its weights");
  for (auto [ending, description] : knownMembers)
    if (llvm::any_of(members,
                     [&](const SourceData &member) { return member.record.ends_with(ending); }))
      return fail("not a PyTorch checkpoint: {0}", description);
  if (llvm::all_of(members,
                   [](const SourceData &member) { return member.record.ends_with(".npy"); }))
    return fail(
        "not a PyTorch checkpoint: it is a {0} archive of NumPy arrays; numpy.load reads them",
        format);
  auto isBookkeeping = [](const SourceData &member) {
    return llvm::is_contained({"version", "byteorder", "serialization_id"},
                              member.record.rsplit('/').second);
  };
  if (llvm::all_of(members, isBookkeeping))
    return fail("the archive has no data.pkl: torch.save leaves such a file when it fails to "
                "pickle the object, so save it again");
  const SourceData *largest = llvm::max_element(
      members, [](const SourceData &a, const SourceData &b) { return a.size < b.size; });
  return fail("not a PyTorch checkpoint: it is an ordinary {0} archive; unpack it, and convert a "
              "file of it, such as {1}",
              format, quote(largest->record));
}

std::optional<CodeFolder> findCodeFolder(ArrayRef<SourceData> entries) {
  std::optional<StringRef> folder;
  for (const SourceData &entry : entries)
    if (StringRef name = entry.record;
        (name.consume_back("constants.pkl") || name.consume_back("model.json")) &&
        (name.empty() || name.ends_with("/")) && (!folder || name.size() < folder->size()))
      folder = name;
  auto has = [&](StringRef record) {
    std::string name = (*folder + record).str();
    return llvm::any_of(entries, [&](const SourceData &entry) { return entry.record == name; });
  };
  // Other programs' archives have a model.json too.
  if (!folder || !has(has("constants.pkl") ? "data.pkl" : "version"))
    return std::nullopt;
  return CodeFolder{*folder, has("bytecode.pkl") ? "mobile archive" : "TorchScript archive"};
}

} // namespace ckpt
