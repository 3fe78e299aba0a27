#include "Syntax/Schema.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt::syntax {
namespace {

using T = Type::Kind;
using E = Expr::Kind;

/// Takes the text before the first of `ends` that stands outside brackets and quotes.
StringRef takeUntil(StringRef &text, StringRef ends) {
  size_t at = 0;
  for (int depth = 0, quoted = 0; at < text.size(); ++at) {
    char c = text[at];
    if (quoted && c == '\\')
      ++at;
    else if (quoted ? c == quoted : c == '"' || c == '\'')
      quoted = quoted ? 0 : c;
    else if (!quoted && depth == 0 && ends.contains(c))
      break;
    else if (!quoted)
      depth += StringRef("([").contains(c) - StringRef(")]").contains(c);
  }
  StringRef taken = text.take_front(at);
  text = text.substr(at);
  return taken;
}

SmallVector<StringRef> splitAtCommas(StringRef text) {
  SmallVector<StringRef> items;
  for (; !text.trim().empty(); text.consume_front(","))
    items.push_back(takeUntil(text, ",").trim());
  return items;
}

/// `text` starts with an opening bracket.
StringRef takeBracketed(StringRef &text) {
  text = text.drop_front();
  StringRef inside = takeUntil(text, ")]");
  text = text.substr(1);
  return inside;
}

TypeRef takeType(StringRef &text, Schema::Argument &facts);

std::vector<TypeRef> takeTypes(StringRef &text, Schema::Argument &facts) {
  std::vector<TypeRef> types;
  for (StringRef item : splitAtCommas(takeBracketed(text)))
    types.push_back(takeType(item, facts));
  return types;
}

TypeRef takeType(StringRef &text, Schema::Argument &facts) {
  StringRef word = text.take_while([](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; });
  text = text.drop_front(word.size());
  TypeRef type = Type::named(word);
  if (text.starts_with("(") && llvm::is_contained({"", "Dict", "Future"}, word))
    type = Type::make(word.empty()     ? T::Tuple
                      : word == "Dict" ? T::Dict
                                       : T::Future,
                      takeTypes(text, facts));
  else if (word == "AnyEnumType" || word == "AnyClassType")
    type = Type::make(T::Class);
  else if (!type)
    type = Type::make(word.starts_with("t") ? T::Variable : T::Opaque, {}, word);
  while (true)
    if (text.starts_with("(")) {
      facts.isWritten |= takeBracketed(text).contains('!');
    } else if (text.starts_with("[")) {
      takeBracketed(text).getAsInteger(10, facts.length);
      type = Type::make(T::List, {type});
    } else if (text.consume_front("?")) {
      type = Type::make(T::Union, {type, Type::make(T::None)});
    } else {
      return type;
    }
}

ExprRef fallbackOf(StringRef spelled, const Type &type) {
  int64_t whole = 0;
  double number = 0;
  if (spelled == "None")
    return none();
  if (spelled == "True" || spelled == "False")
    return boolean(spelled == "True");
  if (!spelled.getAsInteger(10, whole))
    return type.is(T::Float) ? real(static_cast<double>(whole)) : integer(whole);
  if (!spelled.empty() && llvm::to_float(spelled, number))
    return real(number);
  if (spelled.starts_with("\"") || spelled.starts_with("'")) {
    auto value = llvm::expectedToOptional(unescape(spelled.drop_front().drop_back()));
    return value ? text(*value) : nullptr;
  }
  if (!spelled.starts_with("["))
    return nullptr;
  Exprs elements;
  for (StringRef item : splitAtCommas(takeBracketed(spelled)))
    if (!elements.emplace_back(fallbackOf(item, type)))
      return nullptr;
  return make(E::List, "", elements);
}

} // namespace

std::optional<Schema> Schema::parse(StringRef name, StringRef text) {
  Schema schema;
  schema.name = name;
  schema.overload = text.split('(').first.ltrim('.');
  if (text = text.substr(text.find('(')); text.empty())
    return std::nullopt;
  bool isKeywordOnly = false;
  for (StringRef item : splitAtCommas(takeBracketed(text))) {
    isKeywordOnly |= item == "*";
    schema.takesMore |= item == "...";
    if (item == "*" || item == "...")
      continue;
    Argument &argument = schema.arguments.emplace_back();
    argument.type = takeType(item, argument);
    StringRef fallback = item.split('=').second;
    argument.name = item.split('=').first.trim();
    argument.isKeywordOnly = isKeywordOnly;
    argument.isOptional = !fallback.empty();
    argument.fallback = fallbackOf(fallback, *withoutNone(argument.type));
    if (argument.length && argument.fallback && argument.fallback->is(E::Int))
      argument.fallback = make(E::List, "", Exprs(argument.length, argument.fallback));
    if (argument.fallback && !argument.fallback->type)
      argument.fallback = withType(argument.fallback, withoutNone(argument.type));
  }
  if (!text.consume_front(" -> "))
    return std::nullopt;
  Argument result;
  schema.result = takeType(text, result);
  schema.returnsWritten = result.isWritten;
  if (schema.result->is(T::Tuple) && schema.result->parts.size() < 2)
    schema.result = schema.result->parts.empty() ? Type::make(T::None) : schema.result->parts[0];
  return schema;
}

bool Schema::isDefault(size_t position, const Expr &value) const {
  return position < arguments.size() && arguments[position].fallback &&
         areSame(*arguments[position].fallback, value);
}

} // namespace ckpt::syntax
