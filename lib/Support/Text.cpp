#include "Support/Text.h"

#include "Support/Errors.h"
#include "Support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

namespace ckpt {
namespace {

/// The length of the printable character that starts `text`, or 0.
size_t printableLength(StringRef text) {
  if (llvm::isASCII(text[0]))
    return llvm::isPrint(text[0]) ? 1 : 0;
  const llvm::UTF8 *cursor = text.bytes_begin();
  llvm::UTF32 code = 0;
  bool shown = llvm::convertUTF8Sequence(&cursor, text.bytes_end(), &code,
                                         llvm::strictConversion) == llvm::conversionOK &&
               llvm::sys::unicode::isPrintable(static_cast<int>(code));
  return shown ? cursor - text.bytes_begin() : 0;
}

void writePrintable(raw_ostream &out, StringRef text, bool binary, StringRef special) {
  while (!text.empty()) {
    char first = text[0];
    size_t length = binary && !llvm::isASCII(first) ? 0 : printableLength(text);
    if (special.contains(first))
      out << '\\' << first;
    else if (length)
      out << text.take_front(length);
    else if (first == '\n')
      out << "\\n";
    else
      out << "\\x" << llvm::toHex(text.take_front(), /*LowerCase=*/true);
    text = text.drop_front(std::max<size_t>(length, 1));
  }
}

} // namespace

void writeEscaped(raw_ostream &out, StringRef text, bool binary) {
  writePrintable(out, text, binary, "\"\\");
}

Expected<std::string> unescape(StringRef text) {
  constexpr StringRef letters = "\\'\"abfnrtv", meanings = "\\'\"\a\b\f\n\r\t\v";
  std::string result;
  while (!text.empty()) {
    size_t plain = std::min(text.find('\\'), text.size());
    result += text.take_front(plain);
    text = text.drop_front(plain);
    if (!text.consume_front("\\"))
      break;
    StringRef octal = text.take_front(3).take_while([](char c) { return c >= '0' && c <= '7'; });
    unsigned code = 0;
    if (size_t letter = text.empty() ? StringRef::npos : letters.find(text[0]);
        letter != StringRef::npos) {
      result += meanings[letter];
      text = text.drop_front();
    } else if (!octal.getAsInteger(8, code)) {
      result += static_cast<char>(code);
      text = text.drop_front(octal.size());
    } else if (text.size() >= 3 && text[0] == 'x' && !text.substr(1, 2).getAsInteger(16, code)) {
      result += static_cast<char>(code);
      text = text.drop_front(3);
    } else {
      return fail("unknown escape \\{0} in a string", printable(text.take_front()));
    }
  }
  return result;
}

std::string withoutPasswords(StringRef text) {
  std::string result;
  for (size_t at = 0; (at = text.find(":/")) != StringRef::npos;) {
    // In scheme://user:password@host, people leave a / or an @ in the password as it is.
    size_t start = std::min(text.find_first_not_of('/', at + 1), text.size());
    size_t colon = std::min(text.find_first_of(":/ \"", start), text.size());
    result += text.take_front(colon);
    text = text.substr(colon);
    if (!text.starts_with(":") || text.starts_with("://"))
      continue;
    StringRef word = text.take_front(limits::nameBytes).split(' ').first;
    bool isPort = word.drop_front().ltrim("0123456789").starts_with("/") && llvm::isDigit(word[1]);
    if (size_t end = word.rfind('@'); end != StringRef::npos && !isPort) {
      result += ":***";
      text = text.substr(end);
    }
  }
  return result + text.str();
}

std::string quote(StringRef text) {
  constexpr size_t longest = 200;
  std::string result;
  llvm::raw_string_ostream out(result);
  out << '"';
  writeEscaped(out, withoutPasswords(text.take_front(limits::nameBytes)).substr(0, longest));
  out << (text.size() > longest ? "\"..." : "\"");
  return result;
}

std::string printable(StringRef text) {
  std::string result;
  llvm::raw_string_ostream out(result);
  writePrintable(out, withoutPasswords(text), /*binary=*/false, "");
  return result;
}

std::string printableJson(StringRef json) {
  std::string result;
  while (!json.empty()) {
    size_t length = json[0] == '\n' ? 1 : printableLength(json);
    if (length) {
      result += json.take_front(length);
    } else {
      length = llvm::getNumBytesForUTF8(json[0]);
      SmallVector<llvm::UTF16> units;
      llvm::convertUTF8ToUTF16String(json.take_front(length), units);
      for (llvm::UTF16 unit : units)
        result += formatted("\\u{0:x-4}", unit);
    }
    json = json.substr(length);
  }
  return result;
}

std::string shellWord(StringRef text) {
  if (!text.empty() &&
      llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || StringRef("-_=./").contains(c); }))
    return text.str();
  std::string shown;
  llvm::raw_string_ostream out(shown);
  writePrintable(out, text, /*binary=*/false, "");
  if (shown == text)
    return "'" + llvm::join(llvm::split(text, '\''), "'\\''") + "'";
  // The shell drops newlines from the end of what printf prints, so those are spelled apart.
  StringRef body = text.rtrim('\n');
  std::string word = "\"$(printf '";
  for (uint8_t byte : body.bytes())
    word += llvm::isAlnum(static_cast<char>(byte))
                ? std::string(1, static_cast<char>(byte))
                : formatted("\\{0}{1}{2}", byte >> 6, byte >> 3 & 7, byte & 7);
  word += "')\"";
  for (size_t left = text.size() - body.size(); left > 0; --left)
    word += "$'\\n'";
  return word;
}

std::string listSome(ArrayRef<std::string> items, function_ref<std::string(StringRef)> show) {
  constexpr size_t most = 10;
  return llvm::join(llvm::map_range(items.take_front(most), show), ", ") +
         (items.size() > most ? formatted(" and {0} more", items.size() - most) : "");
}

std::string didYouMean(StringRef word, ArrayRef<StringRef> candidates) {
  // The distance takes quadratic time.
  if (word.size() > limits::nameBytes)
    return "";
  unsigned best = std::max<unsigned>(2, word.size() / 2);
  SmallVector<std::string> nearest;
  for (StringRef candidate : candidates) {
    unsigned distance =
        word.edit_distance(candidate, /*AllowReplacements=*/true, std::max(best, 1U));
    if (distance < best)
      nearest.clear();
    best = std::min(best, distance);
    if (distance == best && nearest.size() < 3 && !llvm::is_contained(nearest, quote(candidate)))
      nearest.push_back(quote(candidate));
  }
  return nearest.empty() ? "" : "; did you mean " + llvm::join(nearest, " or ") + "?";
}

} // namespace ckpt
