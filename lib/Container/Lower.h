// Spells storages, tensors and parameters as the calls that rebuild them, while they are written.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

class Lowering {
public:
  Lowering(Graph &graph, Container container) : graph(graph), container(container) {}

  /// The call, in the encoding that the node has chosen. Its parts stay raised.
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
