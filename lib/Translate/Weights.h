// The file of weights beside a package's code, which holds only tensors and plain data.
#pragma once

#include "IR/Walk.h"
#include "Translate/Instances.h"

namespace ckpt::translate {

class Weights {
public:
  Weights(Graph &graph, const ScriptProgram &program, const std::deque<Instance> &instances);

  /// Stores a pickled value under `key`, which must not be taken.
  Error add(StringRef key, Value *value);
  /// Like `add`, but under a new, unique key derived from `wanted`. Returns that key.
  Expected<std::string> addAside(StringRef wanted, Value *value);
  /// Whether a small literal is, or holds, a list or a dict that the archive has in several places.
  bool isShared(Value *value);

  /// Returns the dict of all the weights. The entries of the state dict come first, in their order.
  Value *finish();

private:
  Expected<Value *> plain(Value *value, unsigned depth);

  Graph &graph;
  Object *dict = graph.orderedDict();
  std::vector<std::pair<std::string, Value *>> aside;
  SideTable<bool> isParameter;
  SideTable<uint8_t> uses;
  /// Maps each value to its copy, so that values shared in the archive stay shared.
  llvm::DenseMap<Value *, Value *> copies;
};

} // namespace ckpt::translate
