#include "Rules/Functions/Joining.h"

#include "Support/Errors.h"
#include "Support/Text.h"

namespace ckpt {

std::string axesBefore(size_t axis) {
  std::string names;
  for (size_t before = 0; before < axis; ++before)
    names += formatted("d{0} ", before);
  return names;
}

Expected<Tensor *> joinAlong(Graph &graph, ArrayRef<Tensor *> parts, size_t axis) {
  if (parts.size() == 1)
    return parts[0];
  Formula formula = TRY(Formula::parse(axesBefore(axis) + "a+b ..."));
  formula.from.summands.clear();
  for (size_t index = 0; index < parts.size(); ++index)
    formula.from.summands.push_back(formatted("p{0}", index));
  return concatTensors(graph, parts, formula, {});
}

Expected<Tensor *> padTensor(Graph &graph, Tensor &tensor, ArrayRef<int64_t> widths,
                             Value *filling) {
  Tensor *padded = &tensor;
  for (auto [index, width] : llvm::enumerate(widths)) {
    if (width == 0)
      continue;
    size_t axis = padded->shape.size() - 1 - index / 2;
    SmallVector<int64_t> shape(padded->shape);
    shape[axis] = width;
    Tensor *margin = TRY(fullTensor(graph, shape, *padded->dtype, filling,
                                    padded->storage() ? padded->storage()->device : "meta"));
    padded =
        TRY(joinAlong(graph, index % 2 ? Tensors{padded, margin} : Tensors{margin, padded}, axis));
  }
  return padded;
}

} // namespace ckpt
