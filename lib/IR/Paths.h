// Names values by the dotted path that leads to them, as a state dict's keys do.
#pragma once

#include "IR/Walk.h"

namespace ckpt {

/// A step from a node to a child. It has a key or attribute name, or a position, or neither.
struct Step {
  Value *key = nullptr;
  int64_t position = -1;

  bool isNamed() const { return key || position >= 0; }
  bool operator==(const Step &) const = default;
  std::string str() const;
};

/// A path as a linked list: its last step, and a pointer to the path before that step. The creator
/// must keep the outer paths alive and at the same address.
struct Path {
  /// Joins the named steps with dots. A path of more than `longest` bytes is shortened to its end.
  std::string str(size_t longest = SIZE_MAX) const;
  /// The prefixes of this path that end in a named step, shortest first.
  SmallVector<const Path *> fromRoot() const;

  const Path *outer = nullptr;
  Step step;
  /// The node that `step` starts from, if that is known.
  Node *owner = nullptr;
};

/// Visits the children of `node` as a user would name them. A module's parameters, buffers and
/// submodules count as its direct children: the path is `fc.weight`, not
/// `_modules.fc._parameters.weight`.
void forEachChild(Node &node, function_ref<void(Step, Value *)> visit);

/// The shortest path to each node of a graph as it is now.
class Paths {
public:
  /// If `wanted` is not empty, the search stops once it has found those values. Other values may
  /// then have no path.
  explicit Paths(Graph &graph, ArrayRef<Value *> wanted = {});
  /// Null for a node that cannot be reached.
  const Path *of(Value *value) { return paths[value].owner ? &paths[value] : nullptr; }
  /// The path as text for a message. The root's path is the empty string.
  std::optional<std::string> to(Value *value) {
    return of(value) ? std::optional(of(value)->str(/*longest=*/1 << 10)) : std::nullopt;
  }

private:
  SideTable<Path> paths;
};

/// Visits each value that has a key or a position, with its owner's shortest path followed by that
/// step. Fails if the graph is so deep that the paths exceed the file's budget.
Error forEachPath(Graph &graph, function_ref<void(StringRef path, Value *value)> visit);

/// Joins two paths, either of which may be empty.
std::string joinPath(StringRef outer, StringRef inner);

/// Splits a key at its last dot: "a.b.weight" gives "a.b" and "weight". The first part may be
/// empty.
std::pair<StringRef, StringRef> splitKey(StringRef key);

/// A short rendering for messages: plain data as Python would write it, anything else by its type.
std::string describe(Value *value);

/// The shortest decimal that reads back as `value`, with a point or an exponent.
std::string floatText(double value);

} // namespace ckpt
