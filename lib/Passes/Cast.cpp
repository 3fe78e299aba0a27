// cast: converts whole storages, so that every view and tie survives.
#include "IR/Walk.h"
#include "Passes/General.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

/// Tensors that count, or that scale integers, need their precision.
SideTable<bool> storagesToKeep(Workspace &workspace) {
  SideTable<bool> kept;
  auto keep = [&](Value *value) {
    if (Tensor *tensor = tensorOf(value); tensor && tensor->storage())
      kept[tensor->storage()] = true;
  };
  for (auto subjects = workspace.subjects(); Node *node : subjects->optimizers)
    if (auto optimizer = OptimizerView::of(node))
      for (Mutation &entry : optimizer->state.entries())
        keep(Table::of(entry.value).get("step"));
  for (Tensor *tensor : collect<Tensor>(workspace.graph))
    if (tensor->quantizer())
      walk(tensor->quantizer(), [&](Node &part) { keep(&part); });
  return kept;
}

} // namespace

Error castFloats(Voice &voice, StringRef type) {
  Graph &graph = voice.workspace.graph;
  type.consume_front("torch.");
  const DType *to = DType::named(type == "fp16" ? "f16" : type == "fp32" ? "f32" : type);
  if (!to || !to->isFloat())
    return fail("{0} is not a floating-point type, such as float16, bfloat16 or float32",
                quote(type));
  SideTable<bool> kept = storagesToKeep(voice.workspace);
  llvm::DenseMap<std::pair<Storage *, const DType *>, Storage *> converted;
  SideTable<Value *> replacements;
  for (Tensor *tensor : collect<Tensor>(graph)) {
    const DType &from = *tensor->dtype;
    Storage *old = tensor->storage();
    if (!from.isFloat() || &from == to || (old && kept[old]))
      continue;
    Storage *&storage = converted[{old, &from}];
    if (old && !storage) {
      const Data *data = graph.make<CastData>(old->data, from, *to);
      const DType &stored = to->stem.empty() ? *DType::untyped() : *to;
      storage = graph.storage(stored, data->size / stored.size, old->device, data);
    }
    Tensor *made = graph.tensor(storage, *to, tensor->offset, tensor->shape, tensor->strides);
    made->takeTraitsOf(*tensor);
    replacements[tensor] = made;
    voice.change("cast " + from.name + " to " + to->name, made);
  }
  replaceAll(graph, replacements);
  return Error::success();
}

} // namespace ckpt
