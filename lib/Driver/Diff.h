// Shows how a graph changed, path by path.
#pragma once

#include "IR/Graph.h"

#include <map>

#include "llvm/ADT/StringMap.h"

namespace ckpt {

/// A snapshot of a graph: its paths in order, each with a description of the value there.
class Outline {
public:
  static Expected<Outline> of(Graph &graph);

  /// Prints a `-` line for each path that is gone or has changed, and a `+` line for each new
  /// value. A tensor under a new key gets one `~` line with both keys. A tensor whose elements were
  /// edited is marked "(edited)".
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
