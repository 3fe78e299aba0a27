#include "Rules/Compile/Diagnostics.h"

#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

namespace ckpt {

void RuleDiagnostics::error(unsigned line, unsigned column, const Twine &message) {
  ++errors;
  print(llvm::WithColor::error, line, column, message);
}

void RuleDiagnostics::warning(unsigned line, unsigned column, const Twine &message) {
  ++warnings;
  print(llvm::WithColor::warning, line, column, message);
}

void RuleDiagnostics::print(Label label, unsigned line, unsigned column, const Twine &message) {
  constexpr unsigned mostShown = 50;
  if (errors + warnings > mostShown)
    return;
  StringRef rest = source;
  for (unsigned skipped = 1; skipped < line; ++skipped)
    rest = rest.split('\n').second;
  std::string text = rest.split('\n').first.rtrim('\r').str();
  llvm::replace(text, '\t', ' ');
  size_t offset = 0;
  for (unsigned skipped = 0; skipped < column && offset < text.size(); ++skipped)
    offset += llvm::getNumBytesForUTF8(text[offset]);
  int width = llvm::sys::unicode::columnWidthUTF8(printable(StringRef(text).take_front(offset)));
  label(log, formatted("{0}:{1}:{2}", printable(fileName), line, column + 1), false)
      << printable(message.str()) << '\n'
      << printable(text) << '\n';
  log.indent(std::max(width, 0)) << "^\n";
}

} // namespace ckpt
