#include "Rules/Optimizers/Padding.h"

#include "Data/Evaluate.h"
#include "Data/Operation.h"
#include "IR/Admit.h"
#include "Rules/Functions/Joining.h"

namespace ckpt {

static Expected<bool> startsWith(Graph &graph, Tensor &grown, Tensor &old) {
  if (!grown.storage() || !old.storage() || grown.dtype != old.dtype || grown.shape == old.shape ||
      !llvm::equal(grown.shape, old.shape, std::greater_equal()))
    return false;
  Tensor *corner = TRY(restrideTensor(graph, grown, grown.offset, old.shape, grown.strides));
  const Data &a = *corner->elements(graph), &b = *old.elements(graph);
  TRY(admitEvaluation(graph, {&a, &b}));
  return haveSameBytes(a, b, graph.reads);
}

bool startsAtZero(const Workspace &workspace, const Slot &slot) {
  SmallVector<StringRef> names = workspace.builtInNames("moments_that_start_at_zero");
  return llvm::all_of(slot.state.entries(), [&](Entry entry) {
    return !isMoment(entry) || llvm::is_contained(names, textOf(entry.key));
  });
}

Expected<std::optional<KeyChange>> asPadding(Workspace &workspace, const KeySpace &space,
                                             const KeyChange &change, const Slot &slot) {
  Graph &graph = workspace.graph;
  if (change.inputs.size() != 1 || change.outputs.size() != 1 || !startsAtZero(workspace, slot))
    return std::nullopt;
  Tensor *old = tensorOf(space.entries[change.inputs[0]].value),
         *grown = tensorOf(change.outputs[0].value);
  if (!old || !grown || !TRY(startsWith(graph, *grown, *old)))
    return std::nullopt;
  SmallVector<int64_t> widths;
  for (size_t axis = old->shape.size(); axis-- > 0;)
    widths.append({0, grown->shape[axis] - old->shape[axis]});
  KeyChange padding = change;
  padding.spoilsMoments = false;
  padding.edit = [&graph, widths](ArrayRef<Tensor *> moments) -> Expected<Tensors> {
    return Tensors{TRY(padTensor(graph, *moments[0], widths, graph.integer(0)))};
  };
  return padding;
}

} // namespace ckpt
