// The built-in functions of the rule language.
#pragma once

#include "IR/Graph.h"
#include "Rules/Language/Settings.h"
#include "Rules/Language/Types.h"

namespace ckpt {

class Workspace;

/// Fails for any other value.
Expected<Tensor *> denseOf(Value *value);

struct FunctionCall {
  StringRef text(size_t index) const { return cast<String>(arguments[index])->value; }

  int64_t integer(size_t index) const { return cast<Int>(arguments[index])->value; }
  Expected<Tensor *> tensor(size_t index) const { return denseOf(arguments[index]); }
  Expected<SmallVector<int64_t>> integers(size_t index) const;

  Workspace &workspace;
  Graph &graph;
  const RuleSettings &settings;
  /// Of the types that the function declares.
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
  /// What it does with its arguments, where a Trace can follow that or a Transcript must.
  enum class Use : uint8_t {
    Anything,
    /// Of a table, an instance or a plain tensor, it reads only the class, type, shape and device.
    ReadsType,
    CopiesTable,
    // If these give a tensor, it is in a working type, in that of their input, or in a stated one.
    Computes,
    Moves,
    Casts,
  } use = Use::Anything;
};

ArrayRef<Function> allFunctions();
const Function *findFunction(StringRef name);

} // namespace ckpt
