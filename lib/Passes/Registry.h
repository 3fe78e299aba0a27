// Every pass that a run can name: native, built from rules/, or loaded from a user's file.
#pragma once

#include "Rules/Compile/Compile.h"
#include "Rules/Compile/Diagnostics.h"
#include "Rules/Language/Types.h"
#include "Rules/Run/PassReporter.h"

#include <deque>

namespace ckpt {

struct PassOption {
  StringRef name;
  /// As the rule language spells it, and for a list that of an element.
  StringRef type;
  bool required;
  bool isList = false;
  /// For a checkpoint: the name of the JSON file that is read beside it, or "".
  StringRef json;

  std::string typeName() const { return isList ? "[" + type.str() + "]" : type.str(); }
};

/// What a pass makes of a small checkpoint. Both are values in the text form.
struct PassExample {
  StringRef options, given, expected;
};

struct Pass {
  /// A native pass gets a value for each option, or null.
  using Native = Error (*)(PassReporter &, ArrayRef<Value *> options, Direction);

  StringRef summary() const { return doc.split('\n').first; }

  StringRef name, doc;
  SmallVector<PassOption, 2> options;
  bool reversible = false;
  Native native = nullptr;
  PassExample nativeExample = {};
  RulePass rule = {};
  /// For a change in `torch`, `python` or `numpy`: that name, and the version that brought it.
  StringRef product;
  Version since;
  StringRef trigger;
  bool builtIn = true;
};

class Registry {
public:
  Registry();

  /// Compiles rule files or packs, each with a namespace of its own.
  Error load(StringRef path, RuleDiagnostics &diagnostics);

  /// A user's pass hides a built-in one of the same name. An unknown name is a UsageError.
  Expected<const Pass *> find(StringRef name) const;
  const std::deque<Pass> &passes() const { return all; }
  const Profiles &profiles() const { return releases; }
  /// Users' first.
  ArrayRef<const Program *> programs() const { return programOrder; }
  /// The compiled form of each file that was loaded.
  const std::deque<CompiledRules> &loaded() const { return packs; }
  /// Those files, and all that they include.
  std::vector<std::string> pathsRead() const;

private:
  void add(const Program &program, bool builtIn);

  const Profiles &releases;
  std::deque<CompiledRules> packs;
  std::deque<Program> compiled;
  SmallVector<const Program *> programOrder;
  std::deque<Pass> all;
};

} // namespace ckpt
