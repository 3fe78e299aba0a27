#include "Container/Payloads.h"

#include "Container/ZipFile.h"
#include "IR/Evaluate.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Text.h"

namespace ckpt {

InputPayloads::InputPayloads(Graph &graph) {
  for (Storage *storage : graph.storages())
    add(storage->data);
  for (Archive *save : graph.archives())
    for (const Archive::Record &record : save->extraRecords)
      add(record.data);
}

static const SourceData *sourceOf(const Data *data) {
  while (const auto *swap = dyn_cast_if_present<SwapData>(data))
    data = swap->input;
  return dyn_cast_if_present<SourceData>(data);
}

void InputPayloads::add(const Data *data) {
  const SourceData *source = sourceOf(data);
  bytes += source ? source->size : 0;
  if (source && source->crc)
    unchecked.push_back(source);
}

Error InputPayloads::checkGrowth(Graph &graph) const {
  uint64_t total = 0, most = bytes * limits::growthRatio + limits::growthBytes;
  if (graph.saves[0]->container == Container::Safetensors) {
    for (Table tensors = Table::of(graph.saves[0]->root()); Mutation &entry : tensors.entries())
      if (Tensor *tensor = tensorOf(entry.value))
        total = llvm::SaturatingMultiplyAdd<uint64_t>(tensor->elementCount(), tensor->dtype->size,
                                                      total);
  } else {
    // Bytes that are copied as they are have been charged to the file's budget.
    for (Storage *storage : graph.storages())
      if (storage->data && storage->data->depth)
        total = llvm::SaturatingAdd(total, storage->data->size);
  }
  if (total > most)
    return fail(
        "tensors that share or repeat their elements would grow to {0} bytes; the limit for "
        "this input is {1}",
        total, most);
  return Error::success();
}

Error InputPayloads::checkIfSmall(Graph &graph) const {
  if (bytes > checkedAtOnce)
    return Error::success();
  for (const SourceData *source : unchecked) {
    Error damage = checkCrc(*source);
    if (!damage)
      continue;
    for (Tensor *tensor : collect<Tensor>(graph))
      if (tensor->storage() && sourceOf(tensor->storage()->data) == source)
        return fail("{0}; it holds the tensor {1}", llvm::toString(std::move(damage)),
                    quote(Paths(graph).to(tensor).value_or("")));
    return damage;
  }
  return Error::success();
}

Error InputPayloads::checkUnread() const {
  for (const SourceData *source : unchecked)
    TRY(checkCrc(*source));
  return Error::success();
}

} // namespace ckpt
