// What is known of how the tensors of a new model are made from those of an old one.
#pragma once

#include "IR/Graph.h"

#include <deque>

namespace ckpt::infer {

using Shape = SmallVector<int64_t, 4>;

/// A tensor of one model, or a stack. A stack treats tensors whose keys differ only in one number,
/// such as `experts.0.w` and `experts.1.w`, as one tensor with a new first axis.
struct Weight {
  std::string key;
  Shape shape;
  /// Null where only the key is known, as in an error message.
  const DType *dtype = nullptr;
  const Tensor *tensor = nullptr;
  /// For a stack: its members in order.
  std::vector<Weight *> members;
  /// A hash of the elements that ignores their order. The fingerprints of a tensor's parts add up
  /// to that of the whole.
  uint64_t fingerprint = 0;
  bool isUniform = false, isPaired = false;
};

/// In the order of the file.
using Weights = std::deque<Weight>;

/// How one statement rearranges elements, in the rule language: a formula such as "a b -> b a", and
/// the sizes that follow `with`.
struct Move {
  bool operator==(const Move &) const = default;

  std::string formula, sizes;
  /// The smallest input shapes that the formula accepts, for use in an example.
  std::vector<Shape> examples;
};

/// Says how new tensors are made from old ones: one from one, one from several, or several from
/// one.
struct Link {
  std::vector<Weight *> olds, news;
  /// `layout` rearranges the single tensor. `cut` splits it into the several tensors, or
  /// concatenates them into it. Either may be empty.
  Move layout, cut;
  /// What is done to each element, as in "value + 1".
  std::string arithmetic;
  /// Why the link is only a guess, or "".
  std::string doubt;
  /// Whether the link is expected to reproduce the new tensors' values exactly.
  bool isByValue = false;
  /// The old tensor has another link too.
  bool isCopy = false;
};

class Links {
public:
  /// Adds the link, and marks its tensors as paired.
  Link &add(Link link);

  std::deque<Link> all;
  /// The stacks that links may refer to.
  Weights stacks;
};

std::vector<Weight *> unpaired(Weights &weights);
/// Returns `weights` plus a stack for each series of keys that differ only in one number. The new
/// stacks are stored in `stacks`.
std::vector<Weight *> withStacks(std::vector<Weight *> weights, Weights &stacks);
int64_t countOf(ArrayRef<int64_t> shape);

/// A key split into a skeleton and the numbers that end its segments: "layer2.0.weight" gives
/// "layer#.#.weight" and [2, 0], where # is `numberMark`.
struct NumberedKey {
  static NumberedKey of(StringRef key);
  /// The key with `textOf(i)` in place of the number at index i.
  std::string spell(function_ref<std::string(size_t)> textOf) const;

  std::string skeleton;
  SmallVector<int64_t, 4> numbers;
};

/// Stands for a number in a skeleton. No key that a rule can name contains this character.
constexpr char numberMark = '\0';

} // namespace ckpt::infer
