// Shows text that may come from an untrusted file.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

/// Writes `text` for use between double quotes. Each byte of a control character or of invalid
/// UTF-8 becomes `\xNN`. If `binary` is set, so does every byte that is not ASCII.
void writeEscaped(raw_ostream &out, StringRef text, bool binary = false);

/// Decodes Python's string escapes, which include those that writeEscaped produces.
Expected<std::string> unescape(StringRef text);

/// Replaces the password of each URL in `text` with asterisks. `quote` and `printable` do this too.
std::string withoutPasswords(StringRef text);
/// `text` in double quotes, escaped, and cut short if it is very long.
std::string quote(StringRef text);

/// Escapes the characters of `text` that could control a terminal.
std::string printable(StringRef text);

/// Returns equivalent JSON text without characters that could control a terminal.
std::string printableJson(StringRef json);

/// `text` as one word of a POSIX shell.
std::string shellWord(StringRef text);

/// The first few items, and how many more there are.
std::string listSome(ArrayRef<std::string> items,
                     function_ref<std::string(StringRef)> show = printable);

/// "; did you mean X?" for the candidates closest to `word`, or nothing if none is close.
std::string didYouMean(StringRef word, ArrayRef<StringRef> candidates);

} // namespace ckpt
