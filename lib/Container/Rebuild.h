// Makes tensors and parameters of the arguments with which torch rebuilds them.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// The encoding that a function of `torch._utils` stands for.
std::optional<Tensor::Encoding> encodingOf(Value *function);

/// These give null if an argument is not understood. `source` is the first argument, raised.
Expected<Tensor *> raiseTensor(Graph &graph, Tensor::Encoding encoding, ArrayRef<Value *> arguments,
                               Value *source);
Variable *raiseVariable(Graph &graph, Variable::Encoding encoding, Value *data, Value *requiresGrad,
                        Value *isVolatile, Value *hooks);

/// Raises the usual tensors, parameters and empty sets while a pickle is read, and recycles their
/// tuples. The rest, and all that is shared, wait until the graph is whole.
class EarlyRaiser {
public:
  explicit EarlyRaiser(Graph &graph) : graph(graph) {}
  Value *operator()(Object &call);

private:
  enum class Callee : uint8_t { Unseen, TensorV1, TensorV2, Parameter, Set, Other };

  Callee kindOf(Global &callee);

  Graph &graph;
  llvm::SmallDenseMap<Global *, Callee> callees;
};

} // namespace ckpt
