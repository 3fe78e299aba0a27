// Shows text that may come from an untrusted file.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

/// Writes `text` for use between double quotes. Control characters and invalid UTF-8 become
/// `\xNN`, one a byte; so does all that is not ASCII, if `binary`.
void writeEscaped(raw_ostream &out, StringRef text, bool binary = false);

/// Undoes Python's string escapes, and so writeEscaped.
Expected<std::string> unescape(StringRef text);

/// `text` with stars for the password of each URL. `quote` and `printable` do this too.
std::string withoutPasswords(StringRef text);
/// `text` in double quotes, escaped, and cut short if it is very long.
std::string quote(StringRef text);

/// `text` with whatever could steer a terminal escaped.
std::string printable(StringRef text);

/// JSON text with the same meaning, and nothing that could steer a terminal.
std::string printableJson(StringRef json);

/// `text` as one word of a POSIX shell.
std::string shellWord(StringRef text);

/// The first few items, and how many more there are.
std::string listSome(ArrayRef<std::string> items,
                     function_ref<std::string(StringRef)> show = printable);

/// "; did you mean X?" for the candidates closest to `word`, or nothing if none is close.
std::string didYouMean(StringRef word, ArrayRef<StringRef> candidates);

} // namespace ckpt
