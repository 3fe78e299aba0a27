// The container of 0.1.10 to 1.5: five pickles, then the storages.
#include "Container/Containers.h"
#include "Container/CutShort.h"
#include "Container/PersistentIds.h"
#include "Container/Rebuild.h"
#include "Data/Evaluate.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Pickle/Reader.h"
#include "Pickle/Writer.h"
#include "Support/Streams.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

constexpr StringRef magic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr StringRef decimalMagic = "119547037146038801333356";
constexpr int64_t protocolVersion = 1001;

Error readPayload(Graph &graph, Cursor &cursor, Storage &storage) {
  if (storage.data)
    return fail("it is listed twice");
  doneReading(cursor.rest().take_front());
  if (uint64_t count = TRY(cursor.read<uint64_t>()); count != storage.count)
    return fail("it has {0} elements at byte {1}, but the pickle says {2}", count,
                cursor.offset() - sizeof count, storage.count);
  storage.data = graph.make<SourceData>(TRY(cursor.take(storage.bytes())));
  return Error::success();
}

/// A count that disagrees with the pickle is damage of another kind.
bool endsWithin(Cursor cursor, const Storage &storage) {
  auto count = llvm::expectedToOptional(cursor.read<uint64_t>());
  return !count || (count == storage.count && cursor.rest().size() < storage.bytes());
}

Error cutShort(Archive *remains, const Cursor &cursor, const IdReader &ids) {
  uint64_t end = cursor.offset();
  for (const Storage *storage : llvm::make_second_range(ids.storages))
    if (!storage->data)
      end = llvm::SaturatingAdd<uint64_t>(end, sizeof(uint64_t), storage->bytes());
  return llvm::make_error<CutShort>(
      formatted("the file ends at byte {0} of {1}", cursor.offset() + cursor.rest().size(), end),
      remains);
}

} // namespace

bool isStream(StringRef bytes) {
  // The magic number is a pickle: after PROTO and perhaps FRAME, or in decimal before protocol 2.
  constexpr size_t protoBytes = 2, frameBytes = 9;
  if (!bytes.starts_with("\x80"))
    return (bytes.starts_with("L") || bytes.starts_with("I")) &&
           bytes.substr(1).starts_with(decimalMagic);
  bytes = bytes.substr(protoBytes);
  bytes = bytes.substr(bytes.starts_with("\x95") ? frameBytes : 0);
  return bytes.consume_front("\x8a\x0a") && bytes.starts_with(magic);
}

bool isStreamMagic(Value *value) {
  return isa<BigInt>(value) && cast<BigInt>(value)->value == magic;
}

Expected<Archive *> readStream(Graph &graph, Cursor &cursor) {
  if (!isStreamMagic(TRY(readPickle(graph, cursor))))
    return fail("the magic number before byte {0} is damaged", cursor.offset());
  if (Value *version = TRY(readPickle(graph, cursor)); intOf(version) != protocolVersion)
    return fail("the container's version is {0}, not {1}, before byte {2}", describe(version),
                protocolVersion, cursor.offset());
  TRY(readPickle(graph, cursor));
  IdReader ids(graph);
  EarlyRaiser raiser(graph);
  Value *root = TRY(readPickle(graph, cursor, ids, raiser));
  auto keys = elementsOf(TRY(readPickle(graph, cursor)));
  if (!keys)
    return fail("the list of storages before byte {0} is malformed", cursor.offset());
  for (Value *key : *keys) {
    Storage *storage = ids.storages.lookup(textOf(key).value_or(""));
    if (storage && !storage->data && endsWithin(cursor, *storage))
      return cutShort(graph.archive(Container::Stream, root), cursor, ids);
    Error error =
        storage ? readPayload(graph, cursor, *storage) : fail("the pickle does not use it");
    if (error)
      return within(formatted("storage {0}, near byte {1}", describe(key), cursor.offset()),
                    std::move(error));
  }
  for (auto [key, storage] : ids.storages)
    if (!storage->data)
      return fail("storage {0} has no data in the file, which lists none after byte {1}",
                  quote(key), cursor.offset());
  return graph.archive(Container::Stream, root);
}

Error writeStream(raw_ostream &out, Graph &graph, Archive &save) {
  Numbering<Storage> views;
  IdWriter ids(graph);
  auto persistentId = [&](Value *value) -> Value * {
    if (auto *global = dyn_cast<Global>(value)) {
      auto fields = classIdFields(graph, *global);
      if (fields.empty())
        return nullptr;
      fields.insert(fields.begin(), graph.text("module"));
      return graph.tuple(fields);
    }
    auto *storage = dyn_cast<Storage>(value);
    if (!storage)
      return nullptr;
    Storage *root = storage->base() ? storage->base() : storage;
    // No release loads an UntypedStorage from a stream, and bytes serve as well.
    const DType *dtype = root->dtype == DType::untyped() ? DType::named("uint8") : root->dtype;
    auto fields = ids.fields(*root, *dtype);
    fields.push_back(graph.none());
    if (storage != root)
      fields.back() = graph.tuple({graph.text("view" + std::to_string(views.of(storage))),
                                   graph.integer(static_cast<int64_t>(storage->offset)),
                                   graph.integer(static_cast<int64_t>(storage->count))});
    return graph.tuple(fields);
  };
  TRY(writePickle(out, graph, graph.make<BigInt>(magic)));
  TRY(writePickle(out, graph, graph.integer(protocolVersion)));
  TRY(writePickle(out, graph, systemInfo(graph, protocolVersion)));
  TRY(writeObject(out, graph, save, persistentId,
                  [&](Storage &storage) { return ids.keyOf(storage); }));
  TRY(writePickle(out, graph, graph.list(ids.keys)));
  for (Storage *storage : ids.storages.all) {
    writeLittle<uint64_t>(out, storage->count);
    TRY(writeData(out, *storage->data, graph.reads));
  }
  return Error::success();
}

} // namespace ckpt
