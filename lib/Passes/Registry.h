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
  /// The type's name in the rule language. For a list, this is the type of an element.
  StringRef type;
  bool required;
  bool isList = false;
  /// For a checkpoint: the name of the JSON file that is read beside it, or "".
  StringRef json;

  std::string typeName() const { return isList ? "[" + type.str() + "]" : type.str(); }
};

/// A small checkpoint before and after a pass. `given` and `expected` are values in the text form.
struct PassExample {
  StringRef options, given, expected;
};

struct Pass {
  /// A pass that is written in C++. It gets a value for each option, or null for an option that was
  /// not given.
  using Native = Error (*)(PassReporter &, ArrayRef<Value *> options, Direction);

  StringRef summary() const { return doc.split('\n').first; }

  StringRef name, doc;
  SmallVector<PassOption, 2> options;
  bool reversible = false;
  Native native = nullptr;
  PassExample nativeExample = {};
  RulePass rule = {};
  /// For a pass of the history: `product` is `torch`, `python` or `numpy`, and `since` is the
  /// version that made the change.
  StringRef product;
  Version since;
  StringRef trigger;
  bool builtIn = true;
};

class Registry {
public:
  Registry();

  /// Compiles a rule file or a pack, and adds its passes. Each call has a namespace of its own.
  Error load(StringRef path, RuleDiagnostics &diagnostics);

  /// A user's pass hides a built-in one of the same name. An unknown name is a UsageError.
  Expected<const Pass *> find(StringRef name) const;
  const std::deque<Pass> &passes() const { return all; }
  const Profiles &profiles() const { return releases; }
  /// The user's programs come before the built-in one.
  ArrayRef<const Program *> programs() const { return programOrder; }
  /// The compiled form of each file that was loaded.
  const std::deque<CompiledRules> &loaded() const { return packs; }
  /// The paths of the loaded files, and of all the files that they include.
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
