#include "Container/TarFile.h"

#include "Support/Cursor.h"
#include "Support/Text.h"

#include "llvm/Support/Alignment.h"

#include <numeric>

namespace ckpt {
namespace {

constexpr llvm::Align block = llvm::Align::Constant<512>();
constexpr size_t sizeField = 124, checksumField = 148, typeField = 156, magicField = 257;

/// Octal text, or base 256 after a first byte of 0x80.
std::optional<uint64_t> readNumber(StringRef field) {
  if (field[0] == '\x80')
    return llvm::support::endian::read64be(field.take_back(8).data());
  uint64_t number = 0;
  return field.trim(StringRef(" \0", 2)).getAsInteger(8, number) ? std::nullopt
                                                                 : std::optional(number);
}

/// The sum of a header's bytes, with spaces in place of the checksum itself.
uint64_t checksum(StringRef header) {
  auto sum = [](StringRef part) {
    return std::accumulate(part.bytes_begin(), part.bytes_end(), 0U);
  };
  return sum(header) - sum(header.substr(checksumField, 8)) + 8 * ' ';
}

/// The `size` among an extended header's records, each of the form "LENGTH key=value\n".
Expected<std::optional<uint64_t>> extendedSize(StringRef records) {
  std::optional<uint64_t> size;
  while (!records.empty()) {
    size_t length = 0;
    if (records.split(' ').first.getAsInteger(10, length) || length == 0)
      return fail("an extended tar header is malformed");
    StringRef record = records.take_front(length).split(' ').second;
    if (record.consume_front("size=") && record.rtrim().getAsInteger(10, size.emplace()))
      return fail("an extended tar header has a malformed size");
    records = records.substr(length);
  }
  return size;
}

std::string makeHeader(StringRef name, uint64_t size) {
  std::string header(block.value(), '\0');
  auto put = [&](size_t at, StringRef text) { llvm::copy(text, header.data() + at); };
  auto putOctal = [&](size_t at, size_t digits, uint64_t number) {
    for (; digits-- > 0; number >>= 3)
      header[at + digits] = static_cast<char>('0' + (number & 7));
  };
  put(0, name);
  putOctal(100, 7, 0600); // mode
  putOctal(108, 7, 0);    // owner
  putOctal(116, 7, 0);    // group
  putOctal(136, 11, 0);   // time
  if (size < uint64_t{1} << 33) {
    putOctal(sizeField, 11, size);
  } else {
    put(sizeField, "\x80");
    llvm::support::endian::write64be(&header[sizeField + 4], size);
  }
  put(typeField, "0");
  put(magicField, StringRef("ustar\00000", 8));
  putOctal(checksumField, 6, checksum(header));
  put(checksumField + 7, " ");
  return header;
}

} // namespace

bool hasTarHeader(StringRef bytes) { return bytes.substr(magicField).starts_with("ustar"); }

Expected<std::map<StringRef, StringRef>> readTarMembers(StringRef bytes) {
  std::map<StringRef, StringRef> members;
  std::optional<uint64_t> overriddenSize;
  for (uint64_t offset = 0;;) {
    Cursor cursor(bytes, offset);
    StringRef header = TRY(cursor.take(block.value()));
    if (header.find_first_not_of('\0') == StringRef::npos)
      break;
    auto size = overriddenSize ? overriddenSize : readNumber(header.substr(sizeField, 12));
    if (!size || readNumber(header.substr(checksumField, 8)) != checksum(header))
      return fail("the tar header at byte {0} is damaged", offset);
    StringRef name = header.take_front(100).split('\0').first;
    StringRef content = TRY(within("member " + quote(name), cursor.take(*size)));
    char type = header[typeField];
    overriddenSize = type == 'x' ? TRY(extendedSize(content)) : std::nullopt;
    if ((type == '0' || type == '\0') && !members.emplace(name, content).second)
      return fail("the tar archive has two members named {0}", quote(name));
    offset = llvm::alignTo(cursor.offset(), block);
  }
  return members;
}

Error writeTarMembers(raw_ostream &out, ArrayRef<TarMember> members) {
  for (const TarMember &member : members) {
    out << makeHeader(member.name, member.size);
    TRY(member.produce(out));
    out.write_zeros(llvm::offsetToAlignment(member.size, block));
  }
  out.write_zeros(2 * block.value());
  return Error::success();
}

} // namespace ckpt
