#include "Container/ZipFile.h"

#include "Container/CutShort.h"
#include "Data/Evaluate.h"
#include "Support/Limits.h"
#include "Support/MappedFile.h"
#include "Support/Pages.h"
#include "Support/Streams.h"
#include "Support/Text.h"
#include "Support/TextMap.h"
#include "Support/Threads.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Alignment.h"
#include "llvm/Support/StringSaver.h"

namespace ckpt {
namespace {

using U16 = llvm::support::ulittle16_t;
using U32 = llvm::support::ulittle32_t;
using U64 = llvm::support::ulittle64_t;

constexpr uint32_t overflowed = UINT32_MAX;
constexpr uint16_t zip64Field = 1, paddingField = 'F' | 'B' << 8, deflate = 8;
constexpr uint16_t encrypted = 1, hasDescriptor = 8, utf8Name = 0x800;
constexpr uint16_t plainVersion = 20, zip64Version = 45;
constexpr uint16_t firstDayOf1980 = 0x21;

struct EntryFields {
  U16 versionNeeded, flags, method, time, date;
  U32 crc, storedSize, size;
  U16 nameSize, extraSize;
};

struct LocalHeader {
  static constexpr StringRef signature = "PK\x03\x04";
  EntryFields fields;
};

struct CentralHeader {
  static constexpr StringRef signature = "PK\x01\x02";
  U16 versionMadeBy;
  EntryFields fields;
  U16 commentSize, disk, internalAttributes;
  U32 externalAttributes, offset;
};

struct End {
  static constexpr StringRef signature = "PK\x05\x06";
  U16 disk, directoryDisk, entriesOnDisk, entries;
  U32 directorySize, directoryOffset;
  U16 commentSize;
};

struct End64 {
  static constexpr StringRef signature = "PK\x06\x06";
  U64 remainingSize;
  U16 versionMadeBy, versionNeeded;
  U32 disk, directoryDisk;
  U64 entriesOnDisk, entries, directorySize, directoryOffset;
};

struct End64Locator {
  static constexpr StringRef signature = "PK\x06\x07";
  U32 disk;
  U64 offset;
  U32 disks;
};

template <typename Header>
[[gnu::always_inline]] inline Expected<Header> readHeader(Cursor &cursor) {
  if (TRY(cursor.take(4)) != Header::signature)
    return fail("the zip header at byte {0} is damaged", cursor.offset() - 4);
  Header header;
  std::memcpy(&header, TRY(cursor.take(sizeof header)).data(), sizeof header);
  return header;
}

template <typename Header>
void writeHeader(raw_ostream &out, const Header &header) {
  out << Header::signature << StringRef(reinterpret_cast<const char *>(&header), sizeof header);
}

/// Says where an archive without a directory stops, by its last intact local header.
Error cutShort(StringRef bytes) {
  constexpr size_t lookBack = 64 << 20;
  StringRef tail = bytes.take_back(lookBack);
  std::string where;
  Cursor cursor(tail, std::min(tail.rfind(LocalHeader::signature), tail.size()));
  if (auto header = llvm::expectedToOptional(readHeader<LocalHeader>(cursor)))
    if (auto name = llvm::expectedToOptional(cursor.take(header->fields.nameSize)))
      where = ", in or after the record " + quote(*name);
  return llvm::make_error<CutShort>(formatted(
      "the zip archive ends at byte {0}{1}, without its central directory", bytes.size(), where));
}

Error secondSave(uint64_t offset) {
  return fail("another save follows a zip archive, at byte {0}, and PyTorch cannot load both; "
              "split the file there",
              offset);
}

struct Directory {
  /// The number of entries, as far as the archive has room to list them.
  size_t mostEntries(StringRef bytes) const {
    return std::min(entries, bytes.substr(offset).size() / (4 + sizeof(CentralHeader)));
  }

  uint64_t offset, size, entries;
};

template <typename EndRecord>
Expected<Directory> directoryOf(const EndRecord &end, uint64_t at) {
  // Disks are numbered from 0, but PyTorch takes 1 too.
  if (end.disk != end.directoryDisk || end.disk > 1)
    return fail("the zip header at byte {0} makes this one part of a split archive", at);
  if (end.entriesOnDisk != end.entries)
    return fail("the zip header at byte {0} counts both {1} and {2} entries", at,
                uint64_t{end.entriesOnDisk}, uint64_t{end.entries});
  return Directory{end.directoryOffset, end.directorySize, end.entries};
}

/// Whether a field of the plain end record has the zip64 one's value, or leaves it to that.
template <typename Field>
bool agrees(Field narrow, uint64_t wide) {
  using Number = Field::value_type;
  return narrow == static_cast<Number>(wide) || narrow == std::numeric_limits<Number>::max();
}

constexpr size_t endSize = 4 + sizeof(End);

std::optional<uint64_t> findEnd(StringRef bytes) {
  StringRef tail = bytes.take_back(UINT16_MAX + endSize);
  size_t found = tail.substr(0, tail.size() - (endSize - 4)).rfind(End::signature);
  return found == StringRef::npos ? std::nullopt
                                  : std::optional(bytes.size() - tail.size() + found);
}

Expected<Directory> findDirectory(StringRef bytes) {
  constexpr size_t locatorSize = 4 + sizeof(End64Locator);
  std::optional<uint64_t> found = findEnd(bytes);
  if (!found)
    return cutShort(bytes);
  uint64_t at = *found;
  Cursor cursor(bytes, at);
  End end = TRY(readHeader<End>(cursor));
  if (StringRef after = cursor.rest().substr(end.commentSize); after.starts_with("\x80"))
    return secondSave(bytes.size() - after.size());
  // Offsets count from the start of an archive, so they fall short where another precedes it.
  auto startsLater = [&](uint64_t declared, uint64_t actual) {
    return declared < actual && bytes.substr(actual - declared).starts_with(LocalHeader::signature);
  };
  if (at < locatorSize || !bytes.substr(at - locatorSize).starts_with(End64Locator::signature)) {
    if (uint64_t declared = uint64_t{end.directoryOffset} + end.directorySize;
        startsLater(declared, at))
      return secondSave(at - declared);
    return directoryOf(end, at);
  }
  cursor = Cursor(bytes, at - locatorSize);
  uint64_t declared = TRY(readHeader<End64Locator>(cursor)).offset;
  if (uint64_t actual = at - locatorSize - 4 - sizeof(End64); startsLater(declared, actual))
    return secondSave(actual - declared);
  cursor = Cursor(bytes, declared);
  End64 end64 = TRY(readHeader<End64>(cursor));
  if (!agrees(end.entries, end64.entries) || !agrees(end.directorySize, end64.directorySize) ||
      !agrees(end.directoryOffset, end64.directoryOffset))
    return fail("the zip headers at bytes {0} and {1} disagree on the central directory", declared,
                at);
  return directoryOf(end64, declared);
}

/// Replaces each overflowed number, in the order of the zip64 extra field.
Error widen(StringRef extra, std::array<uint64_t *, 3> numbers) {
  for (Cursor cursor(extra); cursor.rest().size() >= 4;) {
    uint16_t id = TRY(cursor.read<uint16_t>());
    Cursor field(TRY(cursor.take(TRY(cursor.read<uint16_t>()))));
    for (uint64_t *number : numbers)
      if (id == zip64Field && *number == overflowed)
        *number = TRY(field.read<uint64_t>());
  }
  return Error::success();
}

/// A writer that does not know a size in time leaves zero, or says that it overflowed.
bool contradicts(const EntryFields &local, const EntryFields &central) {
  auto differs = [](uint32_t early, uint32_t late) {
    return early != 0 && early != overflowed && late != overflowed && early != late;
  };
  return local.method != central.method ||
         (!(local.flags & hasDescriptor) &&
          (differs(local.size, central.size) || differs(local.storedSize, central.storedSize)));
}

/// What the central directory says of one entry.
struct Listing {
  CentralHeader header;
  StringRef name, extra;
};

[[gnu::always_inline]] inline Expected<Listing> readListing(Cursor &cursor) {
  Listing listing{TRY(readHeader<CentralHeader>(cursor))};
  listing.name = TRY(cursor.take(listing.header.fields.nameSize));
  listing.extra = TRY(cursor.take(listing.header.fields.extraSize));
  TRY(cursor.take(listing.header.commentSize));
  return listing;
}

/// Finds an entry's data. `extent` becomes its local header and data together.
Expected<SourceData> locate(StringRef bytes, const Listing &listing, StringRef &extent) {
  const auto &[central, name, extra] = listing;
  const EntryFields &fields = central.fields;
  uint64_t size = fields.size, storedSize = fields.storedSize, offset = central.offset;
  if (Error error = widen(extra, {&size, &storedSize, &offset}))
    return within("its extra field", std::move(error));
  if (fields.flags & encrypted)
    return fail("it is encrypted");
  if (fields.method != 0 && fields.method != deflate)
    return fail("it is compressed with method {0}, not deflate", uint16_t{fields.method});
  if (fields.method == 0 && size != storedSize)
    return fail("it is stored in {0} bytes, but declares {1}", storedSize, size);
  constexpr uint64_t bestDeflateRatio = 1032;
  if (size / bestDeflateRatio > storedSize)
    return fail("it declares {0} bytes, more than {1} deflated bytes can hold", size, storedSize);

  Cursor cursor(bytes, offset);
  LocalHeader local = TRY(readHeader<LocalHeader>(cursor));
  if (StringRef localName = TRY(cursor.take(local.fields.nameSize)); localName != name)
    return fail("its local header at byte {0} names it {1}", offset, quote(localName));
  TRY(cursor.take(local.fields.extraSize));
  doneReading(bytes.substr(offset, 1));
  SourceData entry(TRY(cursor.take(storedSize)));
  if (contradicts(local.fields, fields))
    return fail("its local header at byte {0} gives another size or method", offset);
  entry.size = size;
  entry.deflated = fields.method == deflate;
  entry.crc = fields.crc;
  entry.record = name;
  extent = bytes.slice(offset, cursor.offset());
  return entry;
}

Error checkContents(MutableArrayRef<SourceData> entries, uint64_t archiveSize) {
  uint64_t total = 0, most = archiveSize * limits::growthRatio + limits::growthBytes;
  for (const SourceData &entry : entries)
    if (total += entry.size; total > most)
      return fail("with {0}, the archive inflates beyond the limit of {1} bytes for its size; if "
                  "you trust it, zip it again without compression",
                  placeOf(entry), most);
  // PyTorch can be told to skip checksums, and then writes zero for all of them.
  if (llvm::all_of(entries, [](const SourceData &entry) { return entry.crc == 0; }))
    for (SourceData &entry : entries)
      entry.crc.reset();
  return Error::success();
}

/// Finds a name that stands twice. PyTorch looks a name up without regard to case.
class Names {
public:
  explicit Names(size_t expected) { rising.reserve(expected); }

  bool insert(StringRef name) {
    if (llvm::any_of(name, llvm::isUpper))
      name = llvm::StringSaver(arena).save(name.lower());
    if (name.empty() || !llvm::isDigit(name.back()))
      return others.try_emplace(name).second;
    auto isBefore = [](StringRef a, StringRef b) {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    };
    if (!rising.empty() && !isBefore(rising.back(), name))
      return !std::ranges::binary_search(rising, name, isBefore) && others.try_emplace(name).second;
    rising.push_back(name);
    return true;
  }

private:
  /// Numbered records mostly come in order, and then need no hashing.
  std::vector<StringRef> rising;
  TextMap<bool> others;
  llvm::BumpPtrAllocator arena;
};

/// The offset of each listing.
Expected<std::vector<uint64_t>> findListings(StringRef bytes, const Directory &directory) {
  Cursor cursor(bytes, directory.offset);
  size_t listed = directory.mostEntries(bytes);
  std::vector<uint64_t> offsets;
  offsets.reserve(listed);
  Names names(listed);
  while (offsets.size() < directory.entries) {
    offsets.push_back(cursor.offset());
    if (StringRef name = TRY(readListing(cursor)).name; !names.insert(name))
      return fail("the zip archive has two records named {0}; the second is listed at byte {1}",
                  quote(name), offsets.back());
  }
  if (cursor.offset() - directory.offset != directory.size)
    return fail("the central directory at byte {0} does not have the {1} entries that it declares",
                directory.offset, directory.entries);
  return offsets;
}

} // namespace

Error checkIfSmall(ArrayRef<SourceData> entries) {
  uint64_t total = 0;
  for (const SourceData &entry : entries)
    total += entry.size;
  ReadLog log;
  for (const SourceData &entry : entries.take_front(total <= checkedAtOnce ? entries.size() : 0))
    TRY(checkCrc(entry, log));
  return Error::success();
}

Expected<std::vector<SourceData>> readZipEntries(StringRef bytes) {
  Directory directory = TRY(findDirectory(bytes));
  std::vector<SourceData> entries;
  entries.reserve(directory.mostEntries(bytes));
  std::thread faulting = faultInBeside(entries.data(), entries.capacity() * sizeof(SourceData));
  auto found = findListings(bytes, directory);
  if (faulting.joinable())
    faulting.join();
  std::vector<uint64_t> listings = TRY(std::move(found));
  entries.resize(listings.size(), SourceData(""));
  std::vector<StringRef> extents(listings.size());
  TRY(runInStretches(listings.size(), [&](size_t begin, size_t end) -> Error {
    for (size_t index = begin; index < end; ++index) {
      Cursor cursor(bytes, listings[index]);
      Listing listing = TRY(readListing(cursor));
      auto entry = locate(bytes.take_front(directory.offset), listing, extents[index]);
      if (!entry)
        return within(
            formatted("record {0}, listed at byte {1}", quote(listing.name), listings[index]),
            entry.takeError());
      entries[index] = *entry;
    }
    return Error::success();
  }));
  std::erase_if(entries, [](const SourceData &entry) { return entry.record.ends_with("/"); });

  auto byPosition = [](StringRef a, StringRef b) { return a.begin() < b.begin(); };
  if (!llvm::is_sorted(extents, byPosition))
    llvm::sort(extents, byPosition);
  for (size_t i = 1; i < extents.size(); ++i)
    if (extents[i].begin() < extents[i - 1].end())
      return fail("two zip records overlap at byte {0}", extents[i].begin() - bytes.begin());
  TRY(checkContents(entries, bytes.size()));
  return entries;
}

StringRef afterZipEnd(StringRef bytes) {
  return bytes.substr(findEnd(bytes).value_or(bytes.size()) + endSize);
}

std::optional<StringRef> skipToZipData(Cursor &cursor) {
  constexpr size_t lookAhead = 64 << 10;
  doneReading(cursor.rest().take_front());
  auto skip = [&]() -> Expected<StringRef> {
    TRY(cursor.take(cursor.rest().take_front(lookAhead).find(LocalHeader::signature)));
    LocalHeader header = TRY(readHeader<LocalHeader>(cursor));
    StringRef name = TRY(cursor.take(header.fields.nameSize));
    TRY(cursor.take(header.fields.extraSize));
    return name;
  };
  return llvm::expectedToOptional(skip());
}

Error ZipWriter::add(const Twine &fullName,
                     function_ref<Expected<uint32_t>(raw_ostream &)> produce) {
  llvm::SmallString<64> buffer;
  StringRef name = fullName.toStringRef(buffer);
  if (name.size() > UINT16_MAX)
    return fail("the record name {0} is too long", quote(name));
  uint64_t offset = out.tell() - start,
           unpadded = offset + 4 + sizeof(LocalHeader) + name.size() + 4;
  uint64_t padding = llvm::offsetToAlignment(unpadded, llvm::Align(64));
  CentralHeader central{};
  EntryFields &fields = central.fields;
  fields.versionNeeded = plainVersion;
  fields.flags = hasDescriptor | utf8Name;
  fields.date = firstDayOf1980;
  fields.nameSize = name.size();
  fields.extraSize = 4 + padding;
  writeHeader(out, LocalHeader{fields});
  out << name;
  writeLittle<uint16_t>(out, paddingField);
  writeLittle<uint16_t>(out, padding);
  out.write_zeros(padding);

  fields.crc = TRY(produce(out));
  uint64_t size = out.tell() - start - unpadded - padding;
  bool wide = std::max(size, offset) >= overflowed;
  out << "PK\x07\x08";
  writeLittle<uint32_t>(out, fields.crc);
  for (int twice = 0; twice < 2; ++twice)
    wide ? writeLittle<uint64_t>(out, size) : writeLittle<uint32_t>(out, size);

  fields.versionNeeded = wide ? zip64Version : plainVersion;
  central.versionMadeBy = fields.versionNeeded;
  fields.storedSize = wide ? overflowed : size;
  fields.size = fields.storedSize;
  central.offset = wide ? overflowed : offset;
  fields.extraSize = wide ? 4 + 3 * 8 : 0;
  llvm::raw_string_ostream listing(directory);
  writeHeader(listing, central);
  listing << name;
  if (wide) {
    writeLittle<uint16_t>(listing, zip64Field);
    writeLittle<uint16_t>(listing, 3 * 8);
    for (uint64_t number : {size, size, offset})
      writeLittle<uint64_t>(listing, number);
  }
  ++entries;
  return Error::success();
}

void ZipWriter::finish() {
  End64 end64{};
  end64.remainingSize = sizeof end64 - sizeof end64.remainingSize;
  end64.versionNeeded = zip64Version;
  end64.versionMadeBy = end64.versionNeeded;
  end64.entriesOnDisk = entries;
  end64.entries = end64.entriesOnDisk;
  end64.directoryOffset = out.tell() - start;
  end64.directorySize = directory.size();
  out << directory;

  End64Locator locator{};
  locator.offset = out.tell() - start;
  locator.disks = 1;
  End end{};
  end.entriesOnDisk = std::min<uint64_t>(entries, UINT16_MAX);
  end.entries = end.entriesOnDisk;
  end.directorySize = std::min<uint64_t>(end64.directorySize, overflowed);
  end.directoryOffset = std::min<uint64_t>(end64.directoryOffset, overflowed);
  writeHeader(out, end64);
  writeHeader(out, locator);
  writeHeader(out, end);
}

} // namespace ckpt
