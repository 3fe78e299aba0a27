// The Python files of a package: what each defines, and what it must import.
#pragma once

#include "Translate/Rulebook.h"

#include <map>

namespace ckpt::translate {

/// No name of the archive becomes a file's name or an import as it stands.
class Sources {
public:
  explicit Sources(Rulebook &rules);

  /// A global for the class or function of that full name. Each call gives a new one.
  syntax::ExprRef reserve(StringRef fullName);
  void define(const syntax::Expr &reserved, syntax::Statement definition);
  /// Defines it, unless a mangled copy of that name is written alike. Gives the global.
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
