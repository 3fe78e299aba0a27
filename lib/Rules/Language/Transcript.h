// What the rules of a run say about keys and tensors, and what was made of that. ckpt-verify works
// the same text out again with ATen.
#pragma once

#include "IR/Tensor.h"
#include "Rules/Language/Axes.h"
#include "Rules/Language/KeyPattern.h"
#include "Rules/Language/Program.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

#include <deque>

namespace ckpt {

/// One operator that `value` goes through. A minus sign before it has no operand.
struct InvertibleStep {
  StringRef op;
  Value *operand;
  bool isOperandFirst;
};

/// What the expressions of a key statement come to, for one key.
struct KeyArguments {
  /// That of `default`, `cast`, `fill` or `compute`.
  Value *value = nullptr;
  /// In its place, for a `compute` that has a reverse: the steps going up, innermost first.
  SmallVector<InvertibleStep, 2> steps;
  /// Whether the expression of a `compute` names the type of its result.
  bool statesType = false;
  std::optional<int64_t> low, high;
  AxisSizes sizes;
};

struct Transcript {
  /// A function or an operator that has given a tensor.
  struct Call {
    StringRef name;
    SmallVector<Value *, 3> arguments;
  };
  struct Entry {
    std::string key;
    Value *value;
  };
  struct Change {
    Captures captures;
    SmallVector<Entry, 1> inputs, outputs;
    KeyArguments arguments;
  };
  /// One run of a key statement on the keys under one prefix, which those here lack.
  struct Statement {
    const Syntax *syntax;
    bool reversed;
    /// Before and after its arrow, with any options put in.
    std::array<SmallVector<std::string, 1>, 2> patterns;
    Captures variables;
    /// Among these are all the keys that can match.
    std::vector<std::string> keys;
    /// Those that match, but fail its condition or need no change.
    llvm::StringSet<> passedOver;
    std::vector<Change> changes;
  };

  llvm::MapVector<Value *, Call> calls;
  std::deque<Statement> statements;
};

} // namespace ckpt
