#include "Formats/BareTensors.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Errors.h"

namespace ckpt {

SideTable<bool> findHolders(Graph &graph, ArrayRef<Node *> walls) {
  SideTable<bool> holds, isWall;
  for (Node *wall : walls)
    isWall[wall] = true;
  llvm::DenseMap<Value *, SmallVector<Node *, 1>> parents;
  std::vector<Node *> pending;
  walk(graph, [&](Node &node) {
    if (isTensorLike(&node) || isa<Storage>(node))
      pending.push_back(&node);
    else if (!isWall[&node])
      forEachEdge(node, [&](Value *edge) {
        if (isa<Node>(edge))
          parents[edge].push_back(&node);
      });
  });
  while (!pending.empty()) {
    Node *node = pending.back();
    pending.pop_back();
    if (!std::exchange(holds[node], true))
      llvm::append_range(pending, parents.lookup(node));
  }
  return holds;
}

Value *bareTensor(Graph &graph, Value *value, StringRef format, Report &report) {
  Tensor *tensor = tensorOf(value);
  if (!tensor)
    return value;
  auto *variable = dyn_cast<Variable>(value);
  if (variable || tensor->requiresGrad)
    report.change("encode", "a parameter, or a tensor that requires a gradient, became plain",
                  value);
  if (tensor->storage() && tensor->storage()->device != "cpu")
    report.note(format + " records no device, so " + tensor->storage()->device + " is left out",
                value);
  auto *subclass = cast_if_present<Tuple>(tensor->subclass());
  bool hasAttributes = subclass && subclass->operands[1] == graph.global("torch", "Tensor");
  if (hasAttributes || (variable && (variable->attributes() || variable->gradient())))
    report.warning(format + " cannot store a tensor's attributes, which are left out", value);
  if (!variable && !hasAttributes && !tensor->requiresGrad)
    return tensor;
  Tensor *plain = graph.clone(*tensor);
  plain->requiresGrad = false;
  plain->subclass() = hasAttributes ? nullptr : subclass;
  return plain;
}

std::optional<std::string> obstacleToBareTensor(Value *value) {
  auto *tensor = dyn_cast<Tensor>(value);
  if (!tensor)
    return isTensorLike(value) ? "a tensor that is not dense"
                               : "tensors inside a value of a state dict";
  if (!tensor->storage())
    return "a meta tensor, which has no elements";
  if (tensor->quantizer())
    return "tensors of " + tensor->dtype->name.str();
  if (tensor->conjugate || tensor->negative)
    return "a tensor that is marked as conjugated or negated; save its resolve_conj() or "
           "resolve_neg()";
  if (tensor->subclass())
    return "a tensor of the class " + describe(cast<Tuple>(tensor->subclass())->operands[1]);
  if (llvm::SaturatingMultiply<uint64_t>(tensor->elementCount(), tensor->dtype->size) >
      tensor->storage()->bytes() + limits::growthBytes)
    return formatted("a broadcast tensor that would grow by more than {0} bytes",
                     limits::growthBytes);
  return std::nullopt;
}

} // namespace ckpt
