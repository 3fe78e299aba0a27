// Names values by the dotted path that leads to them, as a state dict's keys do.
#pragma once

#include "IR/Walk.h"

namespace ckpt {

/// A step to a child: its key or attribute name, or else its position, or else nothing.
struct Step {
  Value *key = nullptr;
  int64_t position = -1;

  bool isNamed() const { return key || position >= 0; }
  bool operator==(const Step &) const = default;
  std::string str() const;
};

/// A last step, and the path before it. Whoever makes paths keeps the outer ones in place.
struct Path {
  /// The named steps, with dots between them. Beyond `longest` bytes, only the end is given.
  std::string str(size_t longest = SIZE_MAX) const;
  /// The paths that end in each of those steps.
  SmallVector<const Path *> fromRoot() const;

  const Path *outer = nullptr;
  Step step;
  /// Where the step starts, if that is known.
  Node *owner = nullptr;
};

/// Visits what a user would call the parts of `node`. A module's parameters, buffers and children
/// come straight after it, without their tables.
void forEachChild(Node &node, function_ref<void(Step, Value *)> visit);

/// The shortest path to each node of a graph as it is now.
class Paths {
public:
  /// Given `wanted`, it searches only until it has found those values, and knows no others.
  explicit Paths(Graph &graph, ArrayRef<Value *> wanted = {});
  /// Null for a node that cannot be reached.
  const Path *of(Value *value) { return paths[value].owner ? &paths[value] : nullptr; }
  /// The same as text for a message, which is empty for the root.
  std::optional<std::string> to(Value *value) {
    return of(value) ? std::optional(of(value)->str(/*longest=*/1 << 10)) : std::nullopt;
  }

private:
  SideTable<Path> paths;
};

/// Visits each named step of the graph, with the shortest path to its owner before it. Fails where
/// depth makes the paths too long for the file's budget.
Error forEachPath(Graph &graph, function_ref<void(StringRef path, Value *value)> visit);

/// Joins two paths, either of which may be empty.
std::string joinPath(StringRef outer, StringRef inner);

/// A key's module path, which may be empty, and its last segment.
std::pair<StringRef, StringRef> splitKey(StringRef key);

/// A short rendering for messages: plain data as Python would write it, anything else by its type.
std::string describe(Value *value);

/// The shortest decimal that reads back as `value`, with a point or an exponent.
std::string floatText(double value);

} // namespace ckpt
