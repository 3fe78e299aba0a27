// The container of 1.6 and later: a zip archive with a pickle and a record for each storage.
#include "Container/Containers.h"
#include "Container/CutShort.h"
#include "Container/Extras.h"
#include "Container/PersistentIds.h"
#include "Container/Rebuild.h"
#include "Container/ZipFile.h"
#include "Data/Evaluate.h"
#include "IR/Admit.h"
#include "IR/Losses.h"
#include "IR/Prefetch.h"
#include "Pickle/Reader.h"
#include "Support/Streams.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

namespace ckpt {
namespace {

/// Records that describe the layout of one particular file, and would mislead in another.
constexpr StringRef layoutRecords[] = {".format_version", ".storage_alignment",
                                       ".data/serialization_id"};

/// The folder of the shallowest `data.pkl`, with its slash.
Expected<StringRef> findFolder(ArrayRef<SourceData> entries) {
  std::optional<StringRef> folder;
  bool ambiguous = false;
  for (const SourceData &entry : entries) {
    StringRef name = entry.record;
    if (!name.consume_back("data.pkl") || (!name.empty() && !name.ends_with("/")))
      continue;
    if (!folder || name.count('/') <= folder->count('/')) {
      ambiguous = folder && name.count('/') == folder->count('/');
      folder = name;
    }
  }
  if (ambiguous)
    return fail("the zip archive holds several checkpoints; zip each folder by itself");
  if (!folder)
    return refuseArchive("zip", entries);
  return *folder;
}

/// The output may be unpacked by programs that trust its names.
bool staysInFolder(StringRef name) {
  return !name.empty() && !name.starts_with("/") && !name.ends_with("/") &&
         name.find_first_of(StringRef("\\\0", 2)) == StringRef::npos &&
         !llvm::is_contained(llvm::split(name, '/'), "..");
}

class ZipReader {
public:
  ZipReader(Graph &graph, ArrayRef<SourceData> entries)
      : graph(graph), entries(entries), numbered(entries.size()), claimed(entries.size()) {}

  Expected<std::pair<Value *, Value *>> runForScript() {
    Archive *save = TRY(open());
    Cursor constants(TRY(claimContent("constants.pkl"))), module(TRY(claimContent("data.pkl")));
    Value *table = TRY(readObject("constants", constants));
    save->setRoot(TRY(readObject("data", module)));
    return std::pair(save->root(), table);
  }

  Expected<Archive *> run() {
    Archive *save = TRY(open());
    Cursor cursor(TRY(claimContent("data.pkl")));
    save->setRoot(TRY(readObject("data", cursor)));

    SmallVector<Archive::Record> extras;
    // torch.load rejects an entry outside the folder, and storages are numbered anew.
    std::vector<std::string> strays;
    for (auto [position, entry] : llvm::enumerate(entries)) {
      if (claimed[position])
        continue;
      StringRef name = entry.record;
      bool inFolder = name.consume_front(folder);
      TRY(admitRecord(graph, entry));
      if (inFolder && !name.starts_with("data/")) {
        extras.push_back({name, &entry});
      } else {
        TRY(checkCrc(entry, graph.reads));
        strays.push_back(entry.record.str());
      }
    }
    noteStrayEntries(graph, strays);
    if (!cursor.rest().empty())
      graph.unkept.push_back(
          {losses::trailingBytes,
           formatted("the {0} bytes that follow the pickle in data.pkl", cursor.rest().size())});
    save->extraRecords = graph.keep<Archive::Record>(extras);
    return save;
  }

private:
  Expected<Archive *> open() {
    folder = TRY(findFolder(entries));
    for (const SourceData &entry : entries)
      if (StringRef name = entry.record; name.consume_front(folder)) {
        uint64_t number = name.starts_with("data/") ? numberOfKey(name.substr(5)) : UINT64_MAX;
        (number < numbered.size() ? numbered[number] : named[name]) = &entry;
      }

    Archive *save = graph.archive(Container::Zip, nullptr);
    for (StringRef name : {"version", ".data/version"})
      if (StringRef text = TRY(claimContent(name)).trim();
          !text.empty() && text.getAsInteger(10, save->zipVersion))
        return fail("the archive's version is {0}, not a number", quote(text));
    StringRef order = TRY(claimContent("byteorder")).trim();
    if (!llvm::is_contained({"", "little", "big"}, order))
      return fail("unknown byte order {0}", quote(order));
    for (StringRef name : layoutRecords)
      TRY(claimContent(name));
    isBigEndian = order == "big";
    return save;
  }

  /// The pickle STEM.pkl has its storages in the folder STEM.
  Expected<Value *> readObject(StringRef stem, Cursor &cursor) {
    IdReader ids(graph);
    EarlyRaiser raiser(graph);
    Value *root =
        TRY(within("record \"" + stem + ".pkl\"", readPickle(graph, cursor, ids, raiser)));
    for (auto [position, entry] : llvm::enumerate(ids.storages)) {
      auto [key, storage] = entry;
      prefetchAfter(storage, 2);
      uint64_t number = ids.storages.isNumbered() ? position : numberOfKey(key);
      TRY(supply(*storage, stem, key, stem == "data" ? number : UINT64_MAX));
    }
    return root;
  }

  const SourceData *claim(const SourceData *entry) {
    if (!entry || claimed[entry - entries.data()])
      return nullptr;
    claimed[entry - entries.data()] = true;
    return entry;
  }

  /// The checked bytes of a record, or "" if there is none.
  Expected<StringRef> claimContent(StringRef name) {
    const SourceData *entry = claim(named.lookup(name));
    if (!entry)
      return "";
    return recordContent(graph, *entry);
  }

  Error supply(Storage &storage, StringRef stem, StringRef key, uint64_t number) {
    auto name = [&] { return (stem + "/" + key).str(); };
    const SourceData *entry =
        claim(number < numbered.size() ? numbered[number] : named.lookup(StringRef(name())));
    if (!entry)
      return fail("the record {0}, which holds a storage, is missing", quote(name()));
    if (entry->size != storage.bytes())
      return fail("{0} has {1} bytes, but its storage of {2} {3} elements needs {4}",
                  placeOf(*entry), entry->size, storage.count, storage.dtype->name,
                  storage.bytes());
    if (isBigEndian && storage.dtype == DType::untyped())
      return fail("record {0} is big-endian and has no element type", quote(entry->record));
    TRY(admitStorage(graph, *entry));
    storage.data = isBigEndian ? graph.fromBigEndian(entry, *storage.dtype) : entry;
    return Error::success();
  }

  Graph &graph;
  ArrayRef<SourceData> entries;
  /// Storages are nearly always numbered from 0, which spares hashing their names.
  std::vector<const SourceData *> numbered;
  TextMap<const SourceData *> named;
  std::vector<bool> claimed;
  StringRef folder;
  bool isBigEndian = false;
};

} // namespace

bool isZip(StringRef bytes) { return bytes.starts_with("PK\x03\x04"); }

Expected<Archive *> readZip(Graph &graph, StringRef bytes) {
  auto entries = readZipEntries(bytes);
  if (!entries)
    return llvm::handleErrors(entries.takeError(), [&](const CutShort &cut) {
      return llvm::make_error<CutShort>(cut.where, salvageZip(graph, bytes));
    });
  if (auto code = findCodeFolder(*entries)) {
    TRY(checkIfSmall(*entries));
    return fail("this is a {0}, which holds code; --emit=python -o FOLDER turns it into a Python "
                "package, and --pass=state-dict, as the first pass, extracts its weights",
                code->kind);
  }
  Archive *save = TRY(ZipReader(graph, graph.keepAll(std::move(*entries))).run());
  noteBytesAfter(graph, Container::Zip, afterZipEnd(bytes));
  return save;
}

Expected<StringRef> recordContent(Graph &graph, const SourceData &entry) {
  TRY(admitRecord(graph, entry));
  if (entry.deflated)
    return graph.keep(entry.size, [&](raw_ostream &out) {
      return writeData(out, entry, graph.reads).takeError();
    });
  TRY(checkCrc(entry, graph.reads));
  return entry.stored;
}

Expected<std::pair<Value *, Value *>> readScriptRecords(Graph &graph,
                                                        ArrayRef<SourceData> entries) {
  return ZipReader(graph, entries).runForScript();
}

Error writeZip(raw_ostream &out, Graph &graph, Archive &save) {
  ZipWriter zip(out);
  auto add = [&](const Twine &name, const Data &data) {
    return zip.add("archive/" + name,
                   [&](raw_ostream &to) { return writeData(to, data, graph.reads); });
  };
  IdWriter ids(graph);
  auto persistentId = [&](Value *value) -> Value * {
    auto *storage = dyn_cast<Storage>(value);
    if (!storage || storage->base())
      return nullptr;
    return graph.tuple(ids.fields(*storage, *storage->dtype));
  };
  TRY(zip.add("archive/data.pkl", [&](raw_ostream &to) -> Expected<uint32_t> {
    uint32_t crc = 0;
    CallbackStream summed([&](StringRef bytes) {
      crc = updateCrc(crc, bytes);
      to << bytes;
    });
    summed.SetUnbuffered();
    TRY(writeObject(summed, graph, save, persistentId,
                    [&](Storage &storage) { return ids.keyOf(storage); }));
    return crc;
  }));
  TRY(add("byteorder", SourceData("little")));
  for (auto [key, storage] : llvm::enumerate(ids.storages.all))
    TRY(add("data/" + Twine(key), *storage->data));
  // With a constants.pkl, torch.load would take the archive for TorchScript.
  llvm::StringSet<> taken{"data.pkl", "byteorder", "version", ".data/version", "constants.pkl"};
  taken.insert_range(layoutRecords);
  for (const Archive::Record &record : save.extraRecords) {
    if (!staysInFolder(record.name) || !llvm::json::isUTF8(record.name))
      return fail("the name of the extra record {0} is not UTF-8, or leads out of the archive's "
                  "folder",
                  quote(record.name));
    if (record.name.starts_with_insensitive("data/") || !taken.insert(record.name.lower()).second)
      return fail("the name of the extra record {0} is taken", quote(record.name));
    TRY(add(record.name, *record.data));
  }
  TRY(add("version", SourceData(std::to_string(save.zipVersion) + "\n")));
  zip.finish();
  return Error::success();
}

} // namespace ckpt
