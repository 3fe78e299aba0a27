#include "Container/Container.h"

#include "Container/Containers.h"
#include "Container/Lower.h"
#include "Data/Evaluate.h"
#include "IR/Views.h"
#include "Pickle/Reader.h"
#include "Pickle/Writer.h"

namespace ckpt {
namespace {

/// Pickles from protocol 2 on declare themselves.
bool startsWithProtocol(StringRef bytes) {
  return bytes.size() >= 2 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5;
}

Expected<Archive *> readNext(Graph &graph, Cursor &cursor) {
  if (isStream(cursor.rest()))
    return readStream(graph, cursor);
  return graph.archive(Container::Pickle, TRY(readPickle(graph, cursor)));
}

/// Read as plain pickles, such a stream would lose its storages.
bool lacksOnlyItsMagic(const Archive &save) {
  Table fields = Table::of(save.root());
  return save.container == Container::Pickle && intOf(fields.get("protocol_version")) == 1001 &&
         fields.get("little_endian") && fields.get("type_sizes");
}

/// Streams and pickles can follow one another, each loaded by a call of its own.
Expected<SmallVector<Archive *, 1>> readSequence(Graph &graph, StringRef bytes) {
  SmallVector<Archive *, 1> saves;
  Cursor cursor(bytes);
  while (!cursor.rest().empty()) {
    StringRef rest = cursor.rest();
    if (isZip(rest))
      return fail("a zip archive follows at byte {0}, where PyTorch cannot load it",
                  cursor.offset());
    bool python2 = graph.python2;
    Expected<Archive *> save = readNext(graph, cursor);
    if (save && !saves.empty() && lacksOnlyItsMagic(**save))
      return fail("the magic number before byte {0} is damaged", bytes.size() - rest.size());
    if (save) {
      saves.push_back(*save);
      continue;
    }
    if (startsWithProtocol(rest) || isStream(rest))
      return save.takeError();
    if (saves.empty())
      return within("neither a PyTorch checkpoint nor a whole pickle", save.takeError());
    llvm::consumeError(save.takeError());
    graph.python2 = python2;
    saves.back()->trailer = graph.make<SourceData>(rest);
    break;
  }
  return saves;
}

} // namespace

bool startsLikeCheckpoint(StringRef bytes) { return isZip(bytes) || isStream(bytes); }

Expected<SmallVector<Archive *, 1>> readSaves(Graph &graph, StringRef bytes) {
  if (isZip(bytes))
    return SmallVector<Archive *, 1>{TRY(readZip(graph, bytes))};
  if (isStream(bytes))
    return readSequence(graph, bytes);
  if (isTar(bytes))
    return SmallVector<Archive *, 1>{TRY(readTar(graph, bytes))};
  // A pickle has no signature, and may start with another format's by chance.
  auto saves = readSequence(graph, bytes);
  if (auto what = saves && !saves->empty() ? std::nullopt : describeLookalike(bytes)) {
    llvm::consumeError(saves.takeError());
    return fail("not a PyTorch checkpoint: {0}", *what);
  }
  return saves;
}

Error writeObject(raw_ostream &out, Graph &graph, Archive &save,
                  function_ref<Value *(Value *)> persistentId,
                  function_ref<String *(Storage &)> storageKey) {
  auto writeNested = [&](raw_ostream &to, Archive &nested) { return writeSave(to, graph, nested); };
  Lowering lowering(graph, save.container);
  return writePickle(out, graph, save.root(), {persistentId, lowering, writeNested, storageKey});
}

static Error writeContainer(raw_ostream &out, Graph &graph, Archive &save) {
  switch (save.container) {
  case Container::Tar:
    return writeTar(out, graph, save);
  case Container::Stream:
    return writeStream(out, graph, save);
  case Container::Zip:
    return writeZip(out, graph, save);
  case Container::Pickle:
    if (isStreamMagic(save.root()))
      return fail("a pickle of PyTorch's magic number is the start of a stream, which is damaged");
    return writeObject(out, graph, save, nullptr);
  default:
    return fail("a save in {0} cannot stand inside a checkpoint", nameOf(save.container));
  }
}

Error writeSave(raw_ostream &out, Graph &graph, Archive &save) {
  TRY(writeContainer(out, graph, save));
  return save.trailer ? writeData(out, *save.trailer, graph.reads).takeError() : Error::success();
}

} // namespace ckpt
