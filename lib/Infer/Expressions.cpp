#include "Infer/Expressions.h"

#include "IR/Views.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>

namespace ckpt::infer {
namespace {

class Speller {
public:
  std::string spell(Value *value) {
    constexpr unsigned mostValues = 150;
    hasFailed |= ++values > mostValues;
    if (hasFailed)
      return "";
    if (isa<None, Bool>(value))
      return isa<None>(value) ? "none" : cast<Bool>(value)->value ? "true" : "false";
    if (auto whole = intOf(value))
      return std::to_string(*whole);
    if (auto *real = dyn_cast<Float>(value); real && std::isfinite(real->value)) {
      std::array<char, 32> buffer{};
      std::string digits(buffer.data(),
                         std::to_chars(buffer.begin(), buffer.end(), real->value).ptr);
      return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
    }
    if (auto text = textOf(value))
      return stringFor(*text);
    if (auto *name = dyn_cast<Global>(value))
      return "global(" + stringFor(name->fullName()) + ")";
    if (isa<Tuple, List>(value)) {
      SmallVector<Value *> elements = elementsOf(value).value_or(SmallVector<Value *>());
      return isa<List>(value) ? "[" + list(elements) + "]"
                              : "(" + list(elements) + (elements.size() == 1 ? ",)" : ")");
    }
    if (auto *set = dyn_cast<Set>(value))
      return "set_of([" + list(set->values()) + "])";
    if (isPlainTable(value)) {
      std::vector<std::string> items;
      for (Entry entry : Table::of(value).entries())
        items.push_back(spell(entry.key) + ": " + spell(entry.value));
      std::string dict = "{" + llvm::join(items, ", ") + "}";
      return isa<Dict>(value) ? dict : "ordered_dict(" + (items.empty() ? "" : dict) + ")";
    }
    return object(dyn_cast<Object>(value));
  }

  bool hasFailed = false;

private:
  std::string list(ArrayRef<Value *> elements) {
    std::vector<std::string> items;
    for (Value *each : elements)
      items.push_back(spell(each));
    return llvm::join(items, ", ");
  }

  std::string object(Object *made) {
    hasFailed |= !made || !made->global() ||
                 made->size() != (made->finalState() && made->form == Object::Form::New);
    if (hasFailed)
      return "";
    std::string name = stringFor(made->global()->fullName()),
                rest = made->arguments().empty() ? "" : ", " + list(made->arguments());
    if (made->form != Object::Form::New)
      return "call(" + name + rest + ")";
    return "new(" + name + ", " + (made->finalState() ? spell(made->finalState()) : "none") + rest +
           ")";
  }

  unsigned values = 0;
};

} // namespace

std::string stringFor(StringRef text) {
  std::string literal = "\"";
  llvm::raw_string_ostream out(literal);
  writeEscaped(out, text);
  return literal + "\"";
}

std::optional<std::string> expressionFor(Value *value) {
  Speller speller;
  std::string text = speller.spell(value);
  return speller.hasFailed ? std::nullopt : std::optional(text);
}

} // namespace ckpt::infer
