// The tokens and keywords of the text form.
#pragma once

#include "Support/Errors.h"

namespace ckpt {

struct MutationSpelling {
  StringRef keyword, brackets;
};

/// In the order of Fill.
constexpr MutationSpelling mutationSpellings[] = {
    {"append", "[]"}, {"items", "{}"}, {"add", "[]"}, {"state", "()"}, {"effect", "()"}};

/// In the order of Object::Form.
constexpr StringRef callKeywords[] = {"call", "new", "instance"};

bool isIdentifier(StringRef text);

/// Each method first skips white space and comments.
class Lexer {
public:
  explicit Lexer(StringRef text);

  /// The next character, or 0 at the end.
  char peek();
  bool atEnd() { return peek(), rest.empty(); }
  bool consume(char punctuation);
  Error expect(char punctuation);

  /// The next run of letters, digits and underscores, which may be empty.
  StringRef peekWord();
  StringRef word();
  bool consumeWord(StringRef wanted);
  /// Consumes `name =`, and returns the name; otherwise consumes nothing and returns "".
  StringRef assignedName();
  /// A word with dots in it, or a number.
  StringRef dottedWord();
  Expected<uint64_t> natural();

  /// What stands between the next double quotes, with its escapes as they are.
  Expected<StringRef> rawString();
  Expected<std::string> string();

  /// An error at the next token.
  Error error(const Twine &message) { return errorAt(here(), message); }
  /// The text from the next token on.
  StringRef here() { return peek(), rest; }
  /// An error at the start of a part of the text.
  Error errorAt(StringRef token, const Twine &message) const;

private:
  StringRef text, rest;
};

} // namespace ckpt
