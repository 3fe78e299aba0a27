// An index of what rules match, so that a hundred passes do not mean a hundred walks.
#pragma once

#include "IR/Views.h"

#include "llvm/ADT/MapVector.h"

namespace ckpt {

struct Subjects {
  explicit Subjects(Graph &graph);

  struct Instances {
    std::vector<Node *> modules, others;
  };

  std::vector<Node *> allModules() const;

  llvm::MapVector<Global *, Instances> byClass;
  std::vector<Node *> optimizers;
  /// Without the dicts that are parts of modules, optimizers and other objects.
  std::vector<Node *> dicts, stateDicts;
};

/// Whether adding or removing `value` can change a graph's subjects.
bool holdsSubjects(Value *value);

} // namespace ckpt
