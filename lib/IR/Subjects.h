// An index of a graph's objects and dicts, so that a hundred passes do not mean a hundred walks.
#pragma once

#include "IR/Views.h"
#include "IR/Walk.h"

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
  /// These exclude dicts that are parts of modules, optimizers and other objects.
  std::vector<Node *> dicts, stateDicts;
  /// Tensors of any layout, and parameters. May be stale: see Graph::subjectsAndTensors.
  std::vector<Node *> tensors;
  std::vector<Storage *> storages;
  std::vector<Archive *> saves;
  SideTable<bool> isPart, isStateDict;
};

} // namespace ckpt
