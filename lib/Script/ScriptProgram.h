// All that a TorchScript archive holds: its classes, its functions, and its module.
#pragma once

#include "IR/Graph.h"
#include "Syntax/Tree.h"

#include <map>
#include <set>

#include "llvm/ADT/StringMap.h"

namespace ckpt {

struct ScriptClass;

struct ScriptFunction {
  /// `name` is the bare name of a method, or the full name of a function.
  std::string name, record;
  const ScriptClass *owner = nullptr;
  syntax::Statement definition;
};

struct ScriptClass {
  enum class Kind : uint8_t { Module, Plain, NamedTuple, Enum, Interface };
  struct Field {
    std::string name;
    /// The value is that of a constant, or an enum's member, or a named tuple's default.
    syntax::ExprRef annotation, value;
  };

  bool is(Kind other) const { return kind == other; }
  /// These give null if there is none.
  const Field *field(StringRef name) const;
  const ScriptFunction *method(StringRef name) const;
  void add(Field field);

  Kind kind = Kind::Plain;
  /// As in "__torch__.models.Net".
  std::string name, record;
  std::vector<Field> fields, constants;
  std::set<std::string, std::less<>> parameters, buffers;
  /// Before 1.6, a class does not tell its buffers from its other tensors.
  bool listsBuffers = false;
  std::vector<std::string> preHooks, hooks;
  llvm::MapVector<StringRef, std::unique_ptr<ScriptFunction>> methods;

private:
  llvm::StringMap<size_t> positions;
};

struct ScriptProgram {
  /// The values go into `graph`. Nothing of the archive is run.
  static Expected<ScriptProgram> read(Graph &graph, StringRef bytes);

  /// Null for a value that is no instance of one of the archive's classes.
  Expected<const ScriptClass *> classOf(Value *value) const;
  const ScriptClass *findClass(StringRef name) const;

  /// "TorchScript archive" or "mobile archive".
  StringRef kind;
  unsigned version = 0;
  std::map<std::string, ScriptClass, std::less<>> classes;
  std::map<std::string, ScriptFunction, std::less<>> functions;
  Value *root = nullptr;
  /// The values that the code calls `CONSTANTS.c0` and so on. An entry is null if it cannot be
  /// read.
  std::vector<Value *> constants;
  /// Whether any constant is a tensor that the module does not also hold.
  bool hasTensorConstants = false;
  /// Whether a release before 1.12 is known to have written the archive. `version` does not tell.
  bool isOld = false;
  /// The files that were saved beside the module.
  std::vector<std::pair<StringRef, const SourceData *>> extras;
};

/// The value itself, without the call by which TorchScript marks the type of a list or a dict.
Value *withoutTypeTag(Value *value);
/// Whether it is an instance of a class that is written in C++, as packed weights are.
bool isPackedObject(Value *value);
/// Copies a tensor, whether or not it has been raised. The copy has `requires_grad` cleared unless
/// `keepsRequiresGrad` is set.
Expected<Value *> copyOfTensor(Graph &graph, Value *tensor, bool keepsRequiresGrad);

} // namespace ckpt
