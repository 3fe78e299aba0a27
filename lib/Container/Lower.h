// Turns storages, tensors and parameters into the calls that rebuild them, during writing.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

class Lowering {
public:
  Lowering(Graph &graph, Container container) : graph(graph), container(container) {}

  /// Returns the call that rebuilds `raised` in its own encoding. Nodes among the arguments, such
  /// as a parameter's tensor, are not lowered yet.
  Expected<Node *> operator()(Node &raised);

private:
  Global *classOn(const Storage &storage, StringRef suffix);
  Value *hooksOrEmpty(Value *hooks) { return hooks ? hooks : graph.orderedDict(); }
  SmallVector<Value *, 8> argumentsOf(Tensor &tensor);
  Expected<Node *> spellTensor(Tensor &tensor);
  Node *spellVariable(Variable &variable);
  Expected<Node *> spellStorage(Storage &storage);

  Graph &graph;
  Container container;
  std::array<Global *, static_cast<size_t>(Tensor::Encoding::Meta) + 1> rebuilders{};
  Global *parameterRebuilder = nullptr;
};

} // namespace ckpt
