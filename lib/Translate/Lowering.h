// Turns the checked functions and classes of an archive into Python.
#pragma once

#include "Translate/Phrases.h"
#include "Translate/RealLayers.h"
#include "Translate/Sources.h"

namespace ckpt::translate {

/// The methods of a module's class, and the constants that they read from `self`.
struct ModuleCode {
  syntax::Block methods;
  std::vector<std::pair<std::string, Value *>> constants;
};

class Lowering {
public:
  Lowering(Phrases &phrases, const RealLayers &layers, Sources &sources);

  /// The top module's methods convert their arguments, as a ScriptModule's do.
  Expected<ModuleCode> lowerModule(const ScriptClass &declared, bool isTop);
  /// The global for a function, or for a class that is no module. It is defined on first use.
  Expected<syntax::ExprRef> globalFor(StringRef fullName);
  Expected<syntax::ExprRef> lowerConstant(const syntax::Expr &unchecked);
  /// Reads an attribute of an instance of `owner`, which may be null.
  syntax::ExprRef member(const syntax::ExprRef &object, const ScriptClass *owner,
                         StringRef name) const;

  /// The constants that code outside modules reads from the runtime, by their numbers.
  std::map<size_t, Value *> sharedConstants;

private:
  /// What the function that is being lowered belongs to.
  struct Owner {
    const ScriptClass *declared = nullptr;
    ModuleCode *module = nullptr;
    std::string self;
  };

  Expected<syntax::Statement> lowerFunction(const ScriptFunction &function, const Owner &owner,
                                            bool isTop = false);
  Expected<syntax::Statement> lowerClass(const ScriptClass &declared);
  Error convertArguments(const Signature &signature, syntax::Statement &definition);
  Expected<syntax::Block> lowerBlock(const syntax::Block &block, const ScriptFunction &function);
  Error lowerStatement(const syntax::Statement &statement, syntax::Block &out);
  syntax::Statement store(const syntax::Expr &place, const syntax::ExprRef &object,
                          const syntax::Expr &checked, const syntax::ExprRef &value) const;
  Expected<syntax::ExprRef> lower(const syntax::ExprRef &expr);
  Expected<syntax::ExprRef> lowerCall(const syntax::Expr &checked, syntax::Exprs arguments);
  syntax::ExprRef inlined(const syntax::ExprRef &expr);
  syntax::ExprRef constantIn(const syntax::Expr &constant);
  Expected<syntax::ExprRef> annotationFor(const syntax::Type &type);
  const ScriptClass *classOf(const syntax::Expr &checked) const;

  Phrases &phrases;
  Checker &checker = phrases.checker;
  const ScriptProgram &program = checker.program;
  const RealLayers &layers;
  Sources &sources;
  /// A function's entry is null while the function is being lowered.
  llvm::StringMap<syntax::ExprRef> globals;
  Owner current;
  unsigned depth = 0;
};

/// The Python name of a method. A module's `__getstate__` and `__setstate__` are renamed, since
/// Python uses those names for another purpose.
std::string methodName(const ScriptClass &owner, StringRef name);
/// `object.name = value`, for any name.
syntax::Statement setAttribute(const syntax::ExprRef &object, StringRef name,
                               const syntax::ExprRef &value);

} // namespace ckpt::translate
