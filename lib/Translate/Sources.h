// The Python files of a package: what each defines, and what it must import.
#pragma once

#include "Translate/Rulebook.h"

#include <map>

namespace ckpt::translate {

/// Names from the archive are always sanitized before they become file names or imports.
class Sources {
public:
  explicit Sources(Rulebook &rules);

  /// A global for the class or function of that full name. Each call gives a new one.
  syntax::ExprRef reserve(StringRef fullName);
  void define(const syntax::Expr &reserved, syntax::Statement definition);
  /// Defines the class or function, unless a mangled copy with the same name and the same code is
  /// already defined. Returns its global.
  syntax::ExprRef defineOnce(StringRef fullName, syntax::Statement definition);

  /// Each file's name and text. `load` goes into `__init__.py`.
  std::vector<std::pair<std::string, std::string>> print(syntax::Statement load);

private:
  std::string unique(StringRef wanted);

  Rulebook &rules;
  llvm::StringSet<> taken;
  llvm::StringMap<unsigned> numbers;
  llvm::StringMap<std::string> fileOfModule;
  llvm::StringMap<syntax::ExprRef> written;
  std::map<std::string, syntax::Block> files;
};

/// As in "models.resnet", without `__torch__` and the marks of mangled copies.
std::string sourceModuleOf(StringRef fullName);

} // namespace ckpt::translate
