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
  /// The same under a key that is like `wanted` but free. Gives the key.
  Expected<std::string> addAside(StringRef wanted, Value *value);
  /// Whether a small literal is, or holds, a list or a dict that the archive has in several places.
  bool isShared(Value *value);

  /// Has the state dict first, and in its order.
  Value *finish();

private:
  Expected<Value *> plain(Value *value, unsigned depth);

  Graph &graph;
  Object *dict = graph.orderedDict();
  std::vector<std::pair<std::string, Value *>> aside;
  SideTable<bool> isParameter;
  SideTable<uint8_t> uses;
  /// What is one object in the archive stays one.
  llvm::DenseMap<Value *, Value *> copies;
};

} // namespace ckpt::translate
