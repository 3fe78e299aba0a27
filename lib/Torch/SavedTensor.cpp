#include "Torch/SavedTensor.h"

#include "Container/Container.h"
#include "Data/Evaluate.h"
#include "Data/View.h"
#include "IR/Paths.h"
#include "IR/Verifier.h"
#include "Support/Streams.h"
#include "Torch/Raise.h"

namespace ckpt {
namespace {

/// All that a save holds beside the elements of its tensor, in bytes and in units of a Budget.
constexpr uint64_t overhead = 64 << 10;

/// What is left of a save once its graph is gone.
struct Expansion {
  std::string memory;
  std::unique_ptr<MappedFile> file;
  std::optional<SourceData> storage;
  SmallVector<int64_t> strides;
  std::optional<ViewData> elements;
};

/// One tensor can have a thousand chunks open at once, so only small ones stay in memory.
Expected<StringRef> decompress(const SavedTensorData &data, Expansion &expansion) {
  auto produce = [&](raw_ostream &out) {
    return decompressZstd(out, data.source().stored,
                          llvm::SaturatingMultiplyAdd<uint64_t>(2, data.size, overhead));
  };
  if (data.size > overhead) {
    expansion.file = TRY(MappedFile::spool(produce));
    return expansion.file->bytes();
  }
  llvm::raw_string_ostream out(expansion.memory);
  TRY(produce(out));
  return expansion.memory;
}

Expected<Tensor *> readTensor(Graph &graph, StringRef bytes) {
  graph.budget.admitInput(bytes.size());
  TRY(graph.budget.spend(limits::baseValues - overhead, ""));
  if (!startsLikeCheckpoint(bytes))
    return fail("it does not start as what torch.save writes");
  graph.saves = TRY(readSaves(graph, bytes));
  doneReading(bytes.take_back());
  TRY(raise(graph));
  TRY(verify(graph));
  Tensor *tensor = tensorOf(graph.saves[0]->root());
  if (!tensor || !tensor->storage() || tensor->quantizer() || tensor->conjugate || tensor->negative)
    return fail("it holds {0}, which is not a plain, dense tensor",
                describe(graph.saves[0]->root()));
  return tensor;
}

/// The chunks of one tensor lie in as many files as there are ranks, so small ones are copied out.
Expected<StringRef> bytesOf(const SavedTensorData &data, Expansion &expansion) {
  constexpr size_t worthMapping = 16 << 10;
  if (data.zstd)
    return decompress(data, expansion);
  StringRef stored = data.source().stored;
  if (stored.size() >= worthMapping)
    return stored;
  expansion.memory.resize(stored.size());
  return copyFromFile(stored, expansion.memory.data()) ? StringRef(expansion.memory) : stored;
}

Error fill(Expansion &expansion, const SavedTensorData &data) {
  StringRef bytes = TRY(bytesOf(data, expansion));
  Graph graph;
  Tensor *tensor = TRY(readTensor(graph, bytes));
  if (tensor->dtype != data.dtype || tensor->shape != data.shape)
    return fail("it holds tensor<{0}>, where the metadata says tensor<{1}>",
                typeName(tensor->shape, *tensor->dtype), typeName(data.shape, *data.dtype));
  const auto *stored = dyn_cast_if_present<SourceData>(tensor->storage()->data);
  if (!stored || stored->stored.begin() < bytes.begin() || stored->stored.end() > bytes.end())
    return fail("its elements are big-endian, or lie inside its pickle");
  SourceData &storage = expansion.storage.emplace(*stored);
  storage.record = data.source().record;
  // A log knows checked bytes by their address, which these are about to give up.
  if (ReadLog log; bytes.data() != data.source().stored.data()) {
    TRY(checkCrc(storage, log));
    storage.crc.reset();
  }
  expansion.strides.assign(tensor->strides);
  expansion.elements.emplace(&storage, *data.dtype, tensor->offset, data.shape, expansion.strides);
  return Error::success();
}

Operator::Made build(const Recipe &recipe) {
  const auto *source = recipe.inputs.size() == 1 ? dyn_cast<SourceData>(recipe.inputs[0]) : nullptr;
  const Attribute *zstd = recipe.find("zstd");
  if (!source || source->deflated || (zstd && zstd->values != ArrayRef<int64_t>{1}))
    return fail("saved takes the bytes of one save, and may take zstd = 1");
  return std::make_unique<SavedTensorData>(source, *recipe.dtype, recipe.shape, zstd != nullptr);
}

constexpr StringRef attributeNames[] = {"zstd"};

} // namespace

constexpr Operator SavedTensorData::definition{"saved", ckpt::build, attributeNames};

SmallVector<Attribute, 2> SavedTensorData::attributes() const {
  static constexpr int64_t yes = 1;
  return SmallVector<Attribute, 2>(zstd, {"zstd", yes});
}

Expected<std::shared_ptr<const Data>> SavedTensorData::expand() const {
  auto expansion = std::make_shared<Expansion>();
  if (Error error = fill(*expansion, *this))
    return within(placeOf(source()), std::move(error));
  return std::shared_ptr<const Data>(expansion, &*expansion->elements);
}

} // namespace ckpt
