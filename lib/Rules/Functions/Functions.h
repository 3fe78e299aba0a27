// The built-in functions of the rule language.
#pragma once

#include "IR/Graph.h"
#include "Rules/Language/Settings.h"
#include "Rules/Language/Types.h"

namespace ckpt {

class Workspace;

/// The dense tensor that `value` is or wraps. Fails for any other value.
Expected<Tensor *> denseOf(Value *value);

struct FunctionCall {
  StringRef text(size_t index) const { return cast<String>(arguments[index])->value; }

  int64_t integer(size_t index) const { return cast<Int>(arguments[index])->value; }
  Expected<Tensor *> tensor(size_t index) const { return denseOf(arguments[index]); }
  Expected<SmallVector<int64_t>> integers(size_t index) const;

  Workspace &workspace;
  Graph &graph;
  const RuleSettings &settings;
  /// Each argument has a type that the function declares.
  ArrayRef<Value *> arguments;
};

struct Function {
  static constexpr size_t unlimited = SIZE_MAX;

  /// The last type stands for any further arguments.
  TypeSet parameter(size_t index) const {
    return parameters[std::min(index, parameters.size() - 1)];
  }

  StringRef name;
  size_t fewest, most;
  std::array<TypeSet, 4> parameters;
  TypeSet result;
  Expected<Value *> (*run)(const FunctionCall &);
  /// What the function does with its arguments. A Trace uses this to repeat a call, and a
  /// Transcript to record one.
  enum class Use : uint8_t {
    Anything,
    /// Reads only the class, type, shape and device of a table, an instance or a plain tensor.
    ReadsType,
    CopiesTable,
    // A resulting tensor has a working type (Computes), the type of the input (Moves), or a type
    // that the rule states (Casts).
    Computes,
    Moves,
    Casts,
  } use = Use::Anything;
};

ArrayRef<Function> allFunctions();
const Function *findFunction(StringRef name);

} // namespace ckpt
