// Shows how a graph changed, path by path.
#pragma once

#include "IR/Graph.h"

#include <map>

#include "llvm/ADT/StringMap.h"

namespace ckpt {

/// Each path of a graph with what lies there, in order.
class Outline {
public:
  static Expected<Outline> of(Graph &graph);

  /// A `-` line for each path that is gone or has changed, and a `+` line for what is there now.
  /// A tensor under a new key gets one `~` line with both keys. One whose elements were edited says
  /// so.
  void printDifference(raw_ostream &out, const Outline &after) const;

private:
  struct Item {
    std::string text;
    const Tensor *tensor = nullptr;
    const Data *elements = nullptr;
  };
  /// For each new path of a tensor: the old paths that it comes from.
  using Pairs = llvm::StringMap<SmallVector<StringRef, 1>>;

  Pairs pairKeys(const Outline &after) const;

  llvm::MapVector<std::string, Item, std::map<std::string, unsigned>> items;
};

} // namespace ckpt
