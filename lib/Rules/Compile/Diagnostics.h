// Prints mistakes in a rule file with their line and a caret.
#pragma once

#include "Support/LLVM.h"

#include "llvm/Support/WithColor.h"

namespace ckpt {

class RuleDiagnostics {
public:
  explicit RuleDiagnostics(raw_ostream &log) : log(log) {}

  /// Later messages are about this file.
  void setFile(StringRef name, StringRef text) {
    std::tie(fileName, source) = std::pair(name, text);
  }

  /// Lines count from 1, and columns from 0, in characters.
  void error(unsigned line, unsigned column, const Twine &message);
  void warning(unsigned line, unsigned column, const Twine &message);
  void note(unsigned line, unsigned column, const Twine &message) {
    print(llvm::WithColor::note, line, column, message);
  }

  template <typename Located>
  void error(const Located &at, const Twine &message) {
    error(at.line(), at.column(), message);
  }
  template <typename Located>
  void warning(const Located &at, const Twine &message) {
    warning(at.line(), at.column(), message);
  }

  unsigned errors = 0, warnings = 0;

private:
  using Label = raw_ostream &(*)(raw_ostream &, StringRef place, bool plain);

  void print(Label label, unsigned line, unsigned column, const Twine &message);

  raw_ostream &log;
  StringRef fileName, source;
};

} // namespace ckpt
