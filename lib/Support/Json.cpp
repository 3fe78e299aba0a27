#include "Support/Json.h"

#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/MappedFile.h"
#include "Support/Text.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

namespace ckpt {
namespace {

constexpr StringRef spaces = " \t\r\n";

/// Takes the text before the first of `stops` that is outside all strings and brackets.
StringRef takeUntil(StringRef &text, StringRef stops) {
  size_t at = 0, depth = 0;
  for (bool inString = false; at < text.size(); ++at) {
    char next = text[at];
    if (next == '"')
      inString = !inString;
    else if (inString)
      at += next == '\\';
    else if (depth == 0 && stops.contains(next))
      break;
    else if (next == '[' || next == '{')
      ++depth;
    else if (depth > 0 && (next == ']' || next == '}'))
      --depth;
  }
  StringRef taken = text.take_front(at);
  text = text.substr(at);
  return taken.trim(spaces);
}

} // namespace

Expected<std::vector<JsonMember>> parseJsonObject(StringRef text) {
  StringRef rest = text.trim(spaces);
  if (!rest.consume_front("{") || !rest.consume_back("}"))
    return fail("it is not a whole JSON object{0}", atByte(text));
  std::vector<JsonMember> members;
  llvm::StringSet<> keys;
  for (bool more = !rest.trim(spaces).empty(); more; more = rest.consume_front(",")) {
    StringRef written = takeUntil(rest, ":,");
    std::string key = TRY(parseJsonString(written));
    if (!rest.consume_front(":"))
      return fail("{0} has no value{1}", quote(key), atByte(written));
    if (!keys.insert(key).second)
      return fail("{0} is listed twice{1}", quote(key), atByte(written));
    if (members.size() == limits::jsonMembers)
      return fail("it has more members than the limit of {0}", limits::jsonMembers);
    members.push_back({std::move(key), takeUntil(rest, ",")});
  }
  return members;
}

Expected<std::vector<StringRef>> parseJsonArray(StringRef text) {
  StringRef rest = text.trim(spaces);
  if (!rest.consume_front("[") || !rest.consume_back("]"))
    return fail("it is not a whole JSON array{0}", atByte(text));
  std::vector<StringRef> elements;
  for (bool more = !rest.trim(spaces).empty(); more; more = rest.consume_front(",")) {
    if (elements.size() == limits::jsonMembers)
      return fail("it has more elements than the limit of {0}", limits::jsonMembers);
    elements.push_back(takeUntil(rest, ","));
  }
  return elements;
}

Expected<std::string> parseJsonString(StringRef text) {
  if (!text.starts_with("\""))
    return fail("expected a string, not {0}{1}", quote(text), atByte(text));
  auto string = llvm::json::parse<std::string>(text);
  if (!string)
    return within("the string " + quote(text) + " is malformed" + atByte(text), string.takeError());
  // LLVM puts U+FFFD in the place of a lone surrogate, which would change a name.
  constexpr StringRef replacement = "\ufffd";
  if (StringRef(*string).contains(replacement) && !text.contains(replacement) &&
      !text.contains_insensitive("\\ufffd"))
    return fail("the string {0} has a lone surrogate{1}", quote(text), atByte(text));
  return string;
}

Expected<SmallVector<int64_t>> parseJsonNaturals(StringRef text, size_t most) {
  StringRef rest = text;
  bool valid = rest.consume_front("[") && rest.consume_back("]");
  SmallVector<int64_t> numbers;
  for (bool more = !rest.trim(spaces).empty(); valid && more; more = rest.consume_front(",")) {
    StringRef digits = takeUntil(rest, ",");
    valid = numbers.size() < most && !digits.starts_with("-") &&
            (digits == "0" || !digits.starts_with("0")) &&
            !digits.getAsInteger(10, numbers.emplace_back());
  }
  if (!valid)
    return fail("expected a list of at most {0} natural numbers, not {1}", most, quote(text));
  return numbers;
}

} // namespace ckpt
