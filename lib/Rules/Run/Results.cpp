#include "Rules/Run/Results.h"

#include "IR/Paths.h"
#include "Rules/Functions/TensorEdits.h"
#include "Rules/Language/Transcript.h"

namespace ckpt {

void noteResult(Workspace &workspace, StringRef name, Function::Use use,
                ArrayRef<Value *> arguments, Value *result) {
  if (use < Function::Use::Computes || !isa<Tensor>(result))
    return;
  SmallVector<Value *> parts = elementsOf(arguments[0]).value_or(SmallVector{arguments[0]});
  if (llvm::is_contained(llvm::map_range(parts, tensorOf), result))
    return;
  Rounding rounding = use == Function::Use::Computes ? Rounding::Pending
                      : use == Function::Use::Casts  ? Rounding::Stated
                                                     : workspace.roundings.lookup(parts[0]);
  workspace.roundings[result] = rounding;
  if (Transcript *transcript = workspace.settings.transcript)
    transcript->calls[result] = {name, SmallVector<Value *, 3>(arguments)};
}

Expected<Tensor *> roundLike(Workspace &workspace, Tensor &old, Value *result) {
  Graph &graph = workspace.graph;
  Tensor &made = *TRY(denseOf(result));
  bool isStated = workspace.roundings.lookup(&made) == Rounding::Stated;
  if (!isStated && made.dtype->isFloat() && !old.dtype->isFloat())
    return fail("the result is {0}, and takes the place of {1}; say its type with cast(...)",
                describe(&made), describe(&old));
  Tensor *rounded = TRY(castTensor(graph, made, isStated ? *made.dtype : *old.dtype));
  Tensor *own = TRY(reshapeTo(graph, *rounded, SmallVector<int64_t>(rounded->shape)));
  own->takeTraitsOf(old);
  std::tie(own->conjugate, own->negative) = std::tie(made.conjugate, made.negative);
  if (own->storage() && old.storage())
    own->storage()->device = old.storage()->device;
  return own;
}

Value *wrapLike(Graph &graph, Value *model, Tensor *tensor) {
  auto *variable = dyn_cast<Variable>(model);
  if (!variable)
    return tensor;
  Variable *wrapper = graph.clone(*variable);
  wrapper->data() = tensor;
  wrapper->requiresGrad &= !tensor->dtype->isReal() || tensor->dtype->isFloat();
  return wrapper;
}

Expected<Value *> inPlaceOf(Workspace &workspace, Value *old, Value *value) {
  Tensor *made = tensorOf(value);
  if (!tensorOf(old) || workspace.roundings.lookup(made) != Rounding::Pending)
    return value;
  Graph &graph = workspace.graph;
  Tensor *rounded = TRY(roundLike(workspace, *tensorOf(old), made));
  if (Transcript *transcript = workspace.settings.transcript)
    transcript->calls[rounded] = {"cast", {made, graph.text(tensorOf(old)->dtype->name)}};
  return wrapLike(graph, isa<Variable>(value) ? value : old, rounded);
}

} // namespace ckpt
