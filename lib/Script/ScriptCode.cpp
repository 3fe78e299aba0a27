#include "Script/ScriptCode.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// The printer does not escape these names.
std::set<StringRef> quotedNames(StringRef list) {
  std::set<StringRef> names;
  while (list.contains('"')) {
    auto [name, rest] = list.split('"').second.split('"');
    names.insert(name);
    list = rest;
  }
  return names;
}

bool isInDottedName(char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; }

/// `text` follows an opening quote.
StringRef afterString(StringRef text) {
  while (!text.empty() && !text.consume_front("\""))
    text = text.substr(text.starts_with("\\") ? 2 : 1);
  return text;
}

/// `torch.relu` is printed for aten::relu, and `ops.space.name` for any other. Otherwise "".
std::string operatorNamed(StringRef name) {
  StringRef space;
  if (name.consume_front("torch."))
    space = "aten";
  else if (name.consume_front("ops."))
    std::tie(space, name) = name.split('.');
  return space.empty() || name.empty() || name.contains('.') ? "" : (space + "::" + name).str();
}

/// Counts the arguments within open brackets.
class Brackets {
public:
  /// `use` is null unless the bracket opens the call of an operator.
  void open(OperatorUse *use) { levels.push_back({use, 0}); }

  /// `rest` follows `character`.
  void take(char character, StringRef rest) {
    if (StringRef("([{").contains(character))
      open(nullptr);
    else if (levels.empty())
      return;
    else if (StringRef(")]}").contains(character))
      levels.pop_back();
    else if (character == ',')
      startArgument(rest);
  }

  void startArgument(StringRef text) {
    auto &[use, arguments] = levels.back();
    text = text.ltrim();
    if (!use || text.starts_with(')'))
      return;
    use->mostArguments = std::max(use->mostArguments, ++arguments);
    StringRef word = text.take_while(isInDottedName), rest = text.drop_front(word.size());
    if (!word.empty() && rest.starts_with('=') && !rest.starts_with("=="))
      use->keywords.insert(word.str());
  }

private:
  std::vector<std::pair<OperatorUse *, unsigned>> levels;
};

} // namespace

std::map<StringRef, ScriptClass> classesOf(StringRef source) {
  std::map<StringRef, ScriptClass> classes;
  ScriptClass *current = nullptr;
  for (StringRef line : llvm::split(source, '\n')) {
    if (line.consume_front("class ")) {
      current = &classes[line.substr(0, line.find_first_of("(:"))];
      current->isModule = line.ends_with("(Module):");
    } else if (current && line.starts_with("  __parameters__ = ")) {
      current->parameters = quotedNames(line);
    } else if (current && line.starts_with("  __buffers__ = ")) {
      current->buffers = quotedNames(line);
    } else if (current && line.starts_with("  def __setstate__(")) {
      current->hasSetState = true;
    }
  }
  return classes;
}

void collectOperators(StringRef source, ScriptOperators &operators) {
  Brackets brackets;
  while (!source.empty()) {
    StringRef name = source.take_while(isInDottedName);
    source = source.drop_front(name.size());
    if (source.consume_front("\"")) {
      source = afterString(source);
    } else if (source.consume_front("(")) {
      std::string called = operatorNamed(name);
      brackets.open(called.empty() ? nullptr : &operators[called]);
      brackets.startArgument(source);
    } else if (!source.empty()) {
      brackets.take(source.front(), source.drop_front());
      source = source.drop_front();
    }
  }
}

} // namespace ckpt
