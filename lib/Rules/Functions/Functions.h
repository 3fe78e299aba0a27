// The built-in functions of the rule language.
#pragma once

#include "IR/Graph.h"
#include "Rules/Language/Settings.h"
#include "Rules/Language/Types.h"

namespace ckpt {

struct FunctionCall {
  StringRef text(size_t index) const { return cast<String>(arguments[index])->value; }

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
  /// What it does with its one argument, where a Trace can follow that.
  enum class Use : uint8_t {
    Anything,
    /// Of a table, an instance or a plain tensor, it reads only the class, type, shape and device.
    ReadsType,
    CopiesTable,
  } use = Use::Anything;
};

ArrayRef<Function> allFunctions();
const Function *findFunction(StringRef name);

} // namespace ckpt
