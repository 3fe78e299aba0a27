// Shows how a graph changed, path by path.
#pragma once

#include "IR/Graph.h"

#include <map>

namespace ckpt {

/// Each path of a graph with what lies there, in order.
class Outline {
public:
  static Expected<Outline> of(Graph &graph);

  /// A `-` line for each path that is gone or has changed, and a `+` line for what is there now.
  /// A tensor whose elements were edited says so.
  void printDifference(raw_ostream &out, const Outline &after) const;

private:
  struct Item {
    std::string text;
    const Data *elements = nullptr;
  };
  llvm::MapVector<std::string, Item, std::map<std::string, unsigned>> items;
};

} // namespace ckpt
