// What is known of how the tensors of a new model are made from those of an old one.
#pragma once

#include "IR/Graph.h"

#include <deque>

namespace ckpt::infer {

using Shape = SmallVector<int64_t, 4>;

/// A tensor of one model, or a stack of those whose keys differ only in one number.
struct Weight {
  std::string key;
  Shape shape;
  /// Null where only the key is known, as in an error message.
  const DType *dtype = nullptr;
  const Tensor *tensor = nullptr;
  /// For a stack: its members in order, and which of their keys' numbers counts them.
  std::vector<Weight *> members;
  size_t counter = 0;
  /// The same for any order of the elements, and a sum over parts.
  uint64_t fingerprint = 0;
  bool isUniform = false, isPaired = false;
};

/// In the order of the file.
using Weights = std::deque<Weight>;

/// One statement's way of moving elements, as the rule language writes it.
struct Move {
  bool operator==(const Move &) const = default;

  std::string formula, sizes;
  /// The least shapes that it takes, for an example.
  std::vector<Shape> examples;
};

/// Several old tensors give one new one, or one old one gives one or more.
struct Link {
  std::vector<Weight *> olds, news;
  /// How the one tensor is laid out anew, and how the several are cut from it. Either may be empty.
  Move layout, cut;
  /// What is done to each element, as in "value + 1".
  std::string arithmetic;
  /// Why it is a guess, or "".
  std::string doubt;
  /// The new tensors are expected to hold these very values.
  bool isByValue = false;
  /// The old tensor has another link too.
  bool isCopy = false;
};

class Links {
public:
  /// Marks its tensors as paired.
  Link &add(Link link);

  std::deque<Link> all;
  /// The stacks that links may refer to.
  Weights stacks;
};

std::vector<Weight *> unpaired(Weights &weights);
/// Adds a stack for each run of keys that differ only in one number. `stacks` keeps them.
std::vector<Weight *> withStacks(std::vector<Weight *> weights, Weights &stacks);
int64_t countOf(ArrayRef<int64_t> shape);

/// A key with the numbers that end its segments taken out, as "layer#.#.weight" and [2, 0].
struct NumberedKey {
  static NumberedKey of(StringRef key);
  /// The key with other text in the place of each number.
  std::string spell(function_ref<std::string(size_t)> textOf) const;

  std::string skeleton;
  SmallVector<int64_t, 4> numbers;
};

/// Stands for a number in a skeleton. No key that a rule can name has it.
constexpr char numberMark = '\0';

} // namespace ckpt::infer
