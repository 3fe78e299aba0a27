// Makes tensors and parameters of the arguments with which torch rebuilds them.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// The encoding that a function of `torch._utils` stands for.
std::optional<Tensor::Encoding> encodingOf(Value *function);

/// raiseTensor and raiseVariable return null if they do not understand an argument. `source` is the
/// already raised form of `arguments[0]`, normally a Storage.
Expected<Tensor *> raiseTensor(Graph &graph, Tensor::Encoding encoding, ArrayRef<Value *> arguments,
                               Value *source);
Variable *raiseVariable(Graph &graph, Variable::Encoding encoding, Value *data, Value *requiresGrad,
                        Value *isVolatile, Value *hooks);

/// Raises the common forms of tensors, parameters and empty sets while a pickle is being read, and
/// recycles their argument tuples. Other forms, and calls with shared arguments, are raised once
/// the whole graph has been read.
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
