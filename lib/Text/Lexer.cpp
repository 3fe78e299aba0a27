#include "Text/Lexer.h"

#include "Support/Limits.h"
#include "Support/MappedFile.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

bool isWordCharacter(char c) { return llvm::isAlnum(c) || c == '_'; }

} // namespace

bool isIdentifier(StringRef text) {
  return !text.empty() && !llvm::isDigit(text[0]) && llvm::all_of(text, isWordCharacter);
}

Lexer::Lexer(StringRef text) : text(text), rest(text) { rest.consume_front("\xef\xbb\xbf"); }

char Lexer::peek() {
  while ((rest = rest.drop_while(llvm::isSpace)).starts_with("//"))
    rest = rest.drop_until([](char c) { return c == '\n' || c == '\r'; });
  return rest.empty() ? '\0' : rest[0];
}

bool Lexer::consume(char punctuation) {
  if (peek() != punctuation)
    return false;
  rest = rest.drop_front();
  return true;
}

Error Lexer::expect(char punctuation) {
  return consume(punctuation) ? Error::success() : error("expected '" + Twine(punctuation) + "'");
}

StringRef Lexer::peekWord() {
  peek();
  return rest.take_while(isWordCharacter);
}

StringRef Lexer::word() {
  StringRef found = peekWord();
  rest = rest.drop_front(found.size());
  return found;
}

bool Lexer::consumeWord(StringRef wanted) { return peekWord() == wanted && !word().empty(); }

StringRef Lexer::assignedName() {
  StringRef before = rest, name = word();
  if (isIdentifier(name) && consume('='))
    return name;
  rest = before;
  return {};
}

StringRef Lexer::dottedWord() {
  peek();
  StringRef found = rest.take_while(
      [](char c) { return isWordCharacter(c) || c == '.' || c == '-' || c == '+'; });
  rest = rest.drop_front(found.size());
  return found;
}

Expected<uint64_t> Lexer::natural() {
  uint64_t number = 0;
  if (peekWord().getAsInteger(10, number))
    return error("expected a whole number");
  word();
  return number;
}

Expected<StringRef> Lexer::rawString() {
  if (peek() != '"')
    return error("expected a string");
  for (size_t at = 1; at < rest.size();) {
    StringRef piece = rest.substr(at, limits::chunkBytes);
    size_t quote = piece.find('"');
    if (quote == StringRef::npos) {
      doneReading(piece);
      at += piece.size();
      continue;
    }
    StringRef body = rest.slice(1, at + quote);
    at += quote + 1;
    if ((body.size() - body.rtrim('\\').size()) % 2 == 0) {
      rest = rest.drop_front(at);
      return body;
    }
  }
  return error("this string is never closed");
}

Expected<std::string> Lexer::string() {
  Expected<std::string> decoded = unescape(TRY(rawString()));
  if (!decoded)
    return error(llvm::toString(decoded.takeError()));
  return decoded;
}

Error Lexer::error(const Twine &message) {
  StringRef before = text.drop_back(rest.size());
  return fail("{0}:{1}: {2}{3}", before.count('\n') + 1, before.size() - before.rfind('\n'),
              message.str(), rest.empty() ? " at the end of the text" : "");
}

} // namespace ckpt
