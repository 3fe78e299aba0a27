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

Lexer::Lexer(StringRef text) : text(text) {
  this->text.consume_front("\xef\xbb\xbf");
  rest = this->text;
}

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
  StringRef start = here(), body = TRY(rawString());
  // Editors change line ends, which must not change a value.
  if (body.contains('\n') || body.contains('\r'))
    return errorAt(start, "this string is not closed on its line; write a line break as \\n");
  Expected<std::string> decoded = unescape(body);
  if (!decoded)
    return errorAt(start, llvm::toString(decoded.takeError()));
  return decoded;
}

Error Lexer::errorAt(StringRef token, const Twine &message) const {
  StringRef before = text.take_front(token.begin() - text.begin());
  StringRef line = before.substr(before.find_last_of("\r\n") + 1);
  size_t breaks = before.count('\n') + before.count('\r') - before.count("\r\n");
  auto column = llvm::count_if(line.bytes(), [](uint8_t byte) { return byte >> 6 != 2; });
  return fail("{0}:{1}: {2}{3}", breaks + 1, column + 1, message.str(),
              before.size() == text.size() ? " at the end of the text" : "");
}

} // namespace ckpt
