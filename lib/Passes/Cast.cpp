// cast: converts whole storages, so that every view and tie survives.
#include "Data/Cast.h"
#include "IR/Paths.h"
#include "IR/Walk.h"
#include "Passes/General.h"
#include "Rules/Functions/TensorEdits.h"
#include "Rules/Keys/Casts.h"
#include "Support/Text.h"
#include "Torch/Composites.h"

namespace ckpt {
namespace {

/// The scales of a quantized tensor need their precision.
SideTable<bool> storagesOfScales(ArrayRef<Tensor *> tensors) {
  SideTable<bool> found;
  for (Tensor *tensor : tensors)
    if (tensor->quantizer())
      walk(tensor->quantizer(), [&](Node &part) { found[&part] = isa<Storage>(part); });
  return found;
}

} // namespace

Error castFloats(PassReporter &reporter, StringRef type) {
  Graph &graph = reporter.workspace.graph;
  const DType *to = llvm::expectedToOptional(dtypeNamed(type)).value_or(nullptr);
  if (!to || !to->isFloat())
    return fail("{0} is not a floating-point type, such as float16, bfloat16 or float32",
                quote(type));
  for (Object *call : collect<Object>(graph))
    if (const DType *stated = statedType(*call); stated && stated->isFloat() && stated != to)
      TRY(reporter.refuse(
          "a tensor that wraps others, as a DTensor or one of XLA does, would still be " +
              stated->name,
          call));
  Casts casts = TRY(Casts::prepare(reporter));
  std::vector<Tensor *> tensors = collect<Tensor>(graph);
  SideTable<bool> isScale = storagesOfScales(tensors);
  Paths paths(graph);
  llvm::DenseMap<std::pair<Storage *, const DType *>, Storage *> converted;
  SideTable<Value *> replacements;
  for (Tensor *tensor : tensors) {
    const DType &from = *tensor->dtype;
    Storage *old = tensor->storage();
    if (!from.isFloat() || &from == to || (old && isScale[old]) || casts.spares(*tensor))
      continue;
    Storage *&storage = converted[{old, &from}];
    if (old && !storage) {
      const Data *data = graph.make<CastData>(rowOf(graph, *old->data, from), *to);
      const DType &stored = to->stem.empty() ? *DType::untyped() : *to;
      storage = graph.storage(stored, data->size / stored.size, old->device, data);
    }
    Tensor *made = graph.tensor(storage, *to, tensor->offset, tensor->shape, tensor->strides);
    made->takeTraitsOf(*tensor);
    replacements[tensor] = made;
    casts.record(*tensor, *made, paths.to(tensor).value_or(""));
    reporter.change("cast " + from.name + " to " + to->name, made);
  }
  replaceAll(graph, replacements);
  return casts.finish();
}

} // namespace ckpt
