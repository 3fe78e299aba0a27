#include "Container/ScriptCode.h"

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

void collectOperators(StringRef source, std::set<std::string> &operators) {
  while (!source.empty()) {
    StringRef name = source.take_while(isInDottedName);
    if (name.empty()) {
      source = source.starts_with("\"") ? afterString(source.drop_front()) : source.drop_front();
      continue;
    }
    source = source.drop_front(name.size());
    if (!source.starts_with("("))
      continue;
    // `torch.relu` is printed for aten::relu, and `ops.space.name` for any other.
    StringRef space;
    if (name.consume_front("torch."))
      space = "aten";
    else if (name.consume_front("ops."))
      std::tie(space, name) = name.split('.');
    if (!space.empty() && !name.empty() && !name.contains('.'))
      operators.insert((space + "::" + name).str());
  }
}

} // namespace ckpt
