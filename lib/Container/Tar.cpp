// The container of 0.1.5 to 0.1.9: a tar archive in which tensors are records beside the pickle.
#include "Container/Containers.h"
#include "Container/Extras.h"
#include "Container/PersistentIds.h"
#include "Container/TarFile.h"
#include "Data/Evaluate.h"
#include "IR/Admit.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Pickle/Reader.h"
#include "Pickle/Writer.h"
#include "Support/Streams.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

class TarReader {
public:
  explicit TarReader(Graph &graph) : graph(graph) {}

  Expected<Archive *> run(StringRef bytes) {
    TarContents contents = TRY(readTarMembers(bytes));
    auto &members = contents.members;
    if (!members.contains("pickle") && !members.contains("sys_info")) {
      std::vector<SourceData> files;
      for (const auto &[name, content] : members)
        files.emplace_back(content).record = name;
      return refuseArchive("tar", files);
    }
    for (const char *name : {"pickle", "storages", "tensors"})
      if (!members.contains(name))
        return fail("not a PyTorch checkpoint: it is a tar archive without the member {0}",
                    quote(name));
    // Each cursor ends with its member, but counts from the start of the file.
    auto open = [&](const char *name) {
      StringRef member = members[name];
      return Cursor(bytes.take_front(member.end() - bytes.begin()), member.begin() - bytes.begin());
    };
    for (auto [name, read] :
         {std::pair{"storages", &TarReader::readStorages}, {"tensors", &TarReader::readTensors}}) {
      Cursor records = open(name);
      if (Error error = (this->*read)(records))
        return within(formatted("member {0}, near byte {1}", quote(name), records.offset()),
                      std::move(error));
      if (!records.rest().empty())
        return fail("member {0} goes on at byte {1}, after the records that it counts", quote(name),
                    records.offset());
    }
    Cursor cursor = open("pickle");
    Value *root = TRY(readPickle(graph, cursor, [&](Value *id) { return load(id); }));

    std::vector<std::string> strays;
    for (StringRef name : llvm::make_first_range(members))
      if (!llvm::is_contained({"sys_info", "pickle", "storages", "tensors"}, name))
        strays.push_back(name.str());
    noteStrayEntries(graph, strays);
    noteBytesAfter(graph, Container::Tar, contents.rest);
    return graph.archive(Container::Tar, root);
  }

private:
  Expected<Value *> load(Value *id) {
    if (auto *tuple = dyn_cast<Tuple>(id))
      return loadClassId(graph, tuple->operands);
    int64_t key = 0;
    TRY(admitName(graph, textOf(id).value_or("")));
    if (textOf(id).value_or("").getAsInteger(10, key) || !objects.contains(key))
      return fail("there is no tensor or storage {0}", describe(id));
    return objects[key];
  }

  Expected<int64_t> readCount(Cursor &cursor) {
    if (auto count = intOf(TRY(readPickle(graph, cursor))))
      return *count;
    return fail("it does not start with a count");
  }

  Expected<SmallVector<Value *>> readHeading(Cursor &cursor) {
    doneReading(cursor.rest().take_front());
    Value *heading = TRY(readPickle(graph, cursor));
    auto fields = elementsOf(heading);
    if (!fields || fields->size() != 3 || !isa<Global>(fields->back()))
      return fail("the record {0} is malformed, or older than torch 0.1.5", describe(heading));
    return std::move(*fields);
  }

  Error define(std::optional<int64_t> key, Value *value) {
    if (!key || !objects.emplace(*key, value).second)
      return fail("a key is malformed or used twice");
    return Error::success();
  }

  Expected<Storage *> storageAt(std::optional<int64_t> key) {
    if (auto *storage = key && objects.contains(*key) ? dyn_cast<Storage>(objects[*key]) : nullptr)
      return storage;
    return fail("a record refers to a storage that is not in the file");
  }

  Error readStorages(Cursor &cursor) {
    for (int64_t left = TRY(readCount(cursor)); left > 0; --left) {
      SmallVector<Value *> fields = TRY(readHeading(cursor));
      const DType *dtype = dtypeOfClass(fields[2], "Storage");
      if (!dtype)
        return fail("unknown storage class {0}", describe(fields[2]));
      auto device = textOf(fields[1]);
      if (!device)
        return fail("the device of a storage is {0}", describe(fields[1]));
      TRY(admitName(graph, *device));
      uint64_t count = TRY(cursor.read<uint64_t>());
      StringRef bytes = TRY(cursor.take(llvm::SaturatingMultiply<uint64_t>(count, dtype->size)));
      TRY(define(intOf(fields[0]),
                 graph.storage(*dtype, count, *device, graph.make<SourceData>(bytes))));
    }
    auto views = elementsOf(TRY(readPickle(graph, cursor)));
    if (!views)
      return fail("the list of storage views is malformed");
    for (Value *view : *views) {
      auto fields = integersOf(view).value_or(SmallVector<int64_t>());
      if (fields.size() != 4)
        return fail("malformed storage view {0}", describe(view));
      TRY(define(fields[0], TRY(graph.window(*TRY(storageAt(fields[1])), fields[2], fields[3]))));
    }
    return Error::success();
  }

  Error readTensors(Cursor &cursor) {
    for (int64_t left = TRY(readCount(cursor)); left > 0; --left) {
      SmallVector<Value *> fields = TRY(readHeading(cursor));
      const DType *dtype = dtypeOfClass(fields[2], "Tensor");
      Storage *storage = dtype && isa<None>(fields[1]) ? graph.storage(*dtype, "", "cpu")
                                                       : TRY(storageAt(intOf(fields[1])));
      // The rank is an int32, followed by four bytes of whatever lay after it in memory.
      size_t rank = static_cast<uint32_t>(TRY(cursor.read<uint64_t>()));
      SmallVector<int64_t> numbers;
      while (numbers.size() < 2 * rank + 1)
        numbers.push_back(TRY(cursor.read<int64_t>()));
      Tensor *tensor =
          graph.tensor(storage, *storage->dtype, numbers.back(), ArrayRef(numbers).slice(0, rank),
                       ArrayRef(numbers).slice(rank, rank));
      tensor->adoptOldEncoding(Tensor::Encoding::Record);
      TRY(define(intOf(fields[0]), tensor));
    }
    return Error::success();
  }

  Graph &graph;
  std::map<int64_t, Value *> objects;
};

class TarWriter {
public:
  TarWriter(Graph &graph, Archive &save) : graph(graph), save(save) {}

  Error run(raw_ostream &out) {
    auto info = [&](raw_ostream &to) { return writePickle(to, graph, systemInfo(graph, 1000)); };
    auto object = [&](raw_ostream &to) {
      return writeObject(to, graph, save, [&](Value *value) { return persistentId(value); });
    };
    auto records = [&](raw_ostream &to) { return writeTensors(to); };
    auto payloads = [&](raw_ostream &to) { return writeStorages(to, /*withData=*/true); };
    // Measuring the object numbers the tensors, and measuring those numbers the storages.
    uint64_t objectSize = TRY(measure(object)), recordsSize = TRY(measure(records));
    uint64_t payloadsSize =
        TRY(measure([&](raw_ostream &to) { return writeStorages(to, /*withData=*/false); }));
    for (Storage *storage : storages.all)
      payloadsSize += storage->bytes();
    return writeTarMembers(out, {{"sys_info", TRY(measure(info)), info},
                                 {"pickle", objectSize, object},
                                 {"tensors", recordsSize, records},
                                 {"storages", payloadsSize, payloads}});
  }

private:
  uint32_t nextKey() const { return tensors.all.size() + storages.all.size() + views.all.size(); }
  uint32_t keyOf(Tensor *tensor) { return tensors.of(tensor, nextKey()); }
  uint32_t keyOf(Storage *storage) {
    if (!storage->base())
      return storages.of(storage, nextKey());
    storages.of(storage->base(), nextKey());
    return views.of(storage, nextKey());
  }

  Value *persistentId(Value *value) {
    if (auto *tensor = dyn_cast<Tensor>(value))
      return tensor->encoding == Tensor::Encoding::Record ? keyText(graph, keyOf(tensor)) : nullptr;
    if (auto *storage = dyn_cast<Storage>(value))
      return keyText(graph, keyOf(storage));
    auto fields = classIdFields(graph, *cast<Global>(value));
    return fields.empty() ? nullptr : graph.tuple(fields);
  }

  Error writeTensors(raw_ostream &out) {
    TRY(writePickle(out, graph, graph.integer(std::ssize(tensors.all))));
    for (Tensor *tensor : tensors.all) {
      TRY(writePickle(
          out, graph,
          graph.tuple({graph.integer(keyOf(tensor)), graph.integer(keyOf(tensor->storage())),
                       classOfDType(graph, *tensor->dtype, "Tensor")})));
      size_t rank = tensor->storedRank();
      writeLittle<uint64_t>(out, rank);
      for (ArrayRef<int64_t> numbers : {tensor->shape, tensor->strides})
        for (int64_t number : numbers.take_front(rank))
          writeLittle<int64_t>(out, number);
      writeLittle<int64_t>(out, tensor->offset);
    }
    return Error::success();
  }

  Error writeStorages(raw_ostream &out, bool withData) {
    TRY(writePickle(out, graph, graph.integer(std::ssize(storages.all))));
    for (Storage *storage : storages.all) {
      TRY(writePickle(out, graph,
                      graph.tuple({graph.integer(keyOf(storage)), graph.text(storage->device),
                                   classOfDType(graph, *storage->dtype, "Storage")})));
      writeLittle<uint64_t>(out, storage->count);
      if (withData)
        TRY(writeData(out, *storage->data, graph.reads));
    }
    auto *windows = graph.node<List>();
    for (Storage *view : views.all)
      windows->append(
          graph.integers({keyOf(view), keyOf(view->base()), static_cast<int64_t>(view->offset),
                          static_cast<int64_t>(view->count)}));
    return writePickle(out, graph, windows);
  }

  Graph &graph;
  Archive &save;
  Numbering<Tensor> tensors;
  Numbering<Storage> storages, views;
};

} // namespace

bool isTar(StringRef bytes) { return hasTarHeader(bytes) && bytes[0] != '\x80'; }

Expected<Archive *> readTar(Graph &graph, StringRef bytes) { return TarReader(graph).run(bytes); }

Error writeTar(raw_ostream &out, Graph &graph, Archive &save) {
  return TarWriter(graph, save).run(out);
}

} // namespace ckpt
