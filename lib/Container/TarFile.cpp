#include "Container/TarFile.h"

#include "Support/Cursor.h"
#include "Support/Text.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Alignment.h"

#include <numeric>

namespace ckpt {
namespace {

constexpr llvm::Align block = llvm::Align::Constant<512>();
constexpr size_t sizeField = 124, checksumField = 148, typeField = 156, magicField = 257,
                 prefixField = 345;

/// Octal text, or base 256 after a first byte of 0x80.
std::optional<uint64_t> readNumber(StringRef field) {
  if (field.find_first_not_of('\0') == StringRef::npos)
    return 0;
  if (field.starts_with(StringRef("\x80\0\0\0", 4)))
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

/// What an extended header says in place of the next member's own.
struct Overrides {
  std::optional<uint64_t> size;
  std::optional<StringRef> name;
};

/// Each record has the form "LENGTH key=value\n".
Error readExtended(StringRef records, Overrides &overrides) {
  while (!records.empty()) {
    size_t length = 0;
    if (records.split(' ').first.getAsInteger(10, length) || length > records.size() ||
        !records.take_front(length).ends_with("\n"))
      return fail("it is malformed");
    auto [key, value] = records.take_front(length - 1).split(' ').second.split('=');
    if (key == "size" && value.getAsInteger(10, overrides.size.emplace()))
      return fail("it has a malformed size");
    if (key.starts_with("GNU.sparse."))
      return fail("it describes a sparse member");
    if (key == "path")
      overrides.name = value;
    records = records.substr(length);
  }
  return Error::success();
}

std::string nameIn(StringRef header) {
  StringRef name = header.take_front(100).split('\0').first;
  StringRef prefix = header.substr(prefixField, 155).split('\0').first;
  return prefix.empty() ? name.str() : (prefix + "/" + name).str();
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

Expected<TarContents> readTarMembers(StringRef bytes) {
  std::map<std::string, StringRef> members;
  llvm::StringSet<> names;
  Overrides overrides;
  for (uint64_t offset = 0;;) {
    Cursor cursor(bytes, offset);
    StringRef header = TRY(cursor.take(block.value()));
    if (header.find_first_not_of('\0') == StringRef::npos)
      return TarContents{std::move(members), bytes.substr(offset)};
    auto size = readNumber(header.substr(sizeField, 12));
    if (!size || readNumber(header.substr(checksumField, 8)) != checksum(header))
      return fail("the tar header at byte {0} is damaged", offset);
    char type = header[typeField];
    bool extends = StringRef("xgLK").contains(type), isFile = StringRef("07\0", 3).contains(type);
    Overrides own = extends ? Overrides() : std::exchange(overrides, {});
    std::string name = own.name ? own.name->str() : nameIn(header);
    // Links, devices and folders have no data, whatever their size says.
    uint64_t stored = type >= '1' && type <= '6' ? 0 : own.size.value_or(*size);
    StringRef content = TRY(within("member " + quote(name), cursor.take(stored)));

    std::string place = formatted("the extended tar header at byte {0}", offset);
    if (type == 'x' || type == 'g')
      TRY(within(place, readExtended(content, type == 'x' ? overrides : own)));
    if (type == 'g' && (own.name || own.size))
      return fail("{0} gives all members one name or size", place);
    if (type == 'L')
      overrides.name = content.split('\0').first;
    if (!extends && !names.insert(name).second)
      return fail("the tar archive has two members named {0}; the second is at byte {1}",
                  quote(name), offset);
    if (isFile)
      members.emplace(name, content);
    offset = llvm::alignTo(cursor.offset(), block);
  }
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
