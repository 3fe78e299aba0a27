// Records the key statements and tensor functions of a run, with their arguments and results.
// ckpt-verify computes the same results again with ATen.
#pragma once

#include "IR/Tensor.h"
#include "Rules/Language/Axes.h"
#include "Rules/Language/KeyPattern.h"
#include "Rules/Language/Program.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

#include <deque>

namespace ckpt {

/// One operator that is applied to `value`, such as `* 2`. `operand` is null for a unary minus.
struct InvertibleStep {
  StringRef op;
  Value *operand;
  bool isOperandFirst;
};

/// The values of a key statement's expressions, for one key.
struct KeyArguments {
  /// The value of the expression in `default`, `cast`, `fill` or `compute`.
  Value *value = nullptr;
  /// Replaces `value` for a reversible `compute`: the operators as they apply going up, innermost
  /// first.
  SmallVector<InvertibleStep, 2> steps;
  /// Whether the expression of a `compute` names the type of its result.
  bool statesType = false;
  std::optional<int64_t> low, high;
  AxisSizes sizes;
};

struct Transcript {
  /// A call of a function or an operator that returned a tensor.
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
  /// One run of a key statement on the keys under one prefix. The keys recorded here omit that
  /// prefix.
  struct Statement {
    const Syntax *syntax;
    bool reversed;
    /// The patterns before and after the arrow, with pass options substituted.
    std::array<SmallVector<std::string, 1>, 2> patterns;
    Captures variables;
    /// The keys that were tried, which include every key that can match.
    std::vector<std::string> keys;
    /// The keys that match, but fail the statement's condition or need no change.
    llvm::StringSet<> passedOver;
    std::vector<Change> changes;
  };

  llvm::MapVector<Value *, Call> calls;
  std::deque<Statement> statements;
};

} // namespace ckpt
