#include "Translate/Rulebook.h"

#include "BuiltIn/BuiltIn.h"
#include "Syntax/Parse.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt::translate {
namespace {

/// Two blank lines stand between the definitions of a file, and its heading is none of them.
llvm::MapVector<StringRef, StringRef> definitionsOf(StringRef file) {
  llvm::MapVector<StringRef, StringRef> definitions;
  for (StringRef text : llvm::drop_begin(llvm::split(file, "\n\n\n"))) {
    StringRef head = text;
    while (head.starts_with("#"))
      head = head.split('\n').second;
    head.consume_front("def ");
    head.consume_front("class ");
    definitions[head.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; })] =
        text.rtrim();
  }
  return definitions;
}

} // namespace

Rulebook::Rulebook() {
  ScriptRuleFiles files = builtInScriptRules();
  std::string *rule = nullptr;
  for (StringRef line : llvm::split(files.operators, '\n'))
    if (line.consume_front("schema "))
      schemas[line.split('(').first].push_back(line.substr(line.find('(')));
    else if (line.starts_with(" "))
      *rule += line;
    else if (!line.empty() && !line.starts_with("#"))
      *(rule = &ruleTexts[line.substr(0, line.find_first_of("( "))]) += "\n" + line.str();
  llvm::StringSet<> *place = nullptr;
  for (StringRef line : llvm::split(files.bindings, '\n'))
    if (line.consume_back(":"))
      place = &bindings[line];
    else if (place)
      place->insert_range(llvm::split(line, ' '));
  layerTexts = definitionsOf(files.layers);
  runtime = definitionsOf(files.runtime);
}

const syntax::Block &Rulebook::parsed(StringRef text) {
  auto [known, isNew] = blocks.try_emplace(text);
  if (isNew) {
    Expected<syntax::Block> block = syntax::parse(text);
    if (!block)
      llvm::reportFatalInternalError(within(text, block.takeError()));
    known->second = std::move(*block);
  }
  return known->second;
}

const syntax::Block &Rulebook::rulesFor(StringRef name) {
  auto found = ruleTexts.find(name);
  return parsed(found == ruleTexts.end() ? StringRef("") : found->second);
}

ArrayRef<StringRef> Rulebook::schemasOf(StringRef name) const {
  auto found = schemas.find(name);
  return found == schemas.end() ? ArrayRef<StringRef>() : found->second;
}

bool Rulebook::offers(StringRef place, StringRef name, StringRef overload) const {
  const llvm::StringSet<> &names = bindings.at(place);
  return !name.empty() && (names.contains(name) || names.contains((name + "." + overload).str()));
}

const syntax::Statement *Rulebook::layerDefinition(StringRef name) {
  StringRef text = layerTexts.lookup(name);
  return text.empty() ? nullptr : &parsed(text).front();
}

bool Rulebook::mayHide(StringRef name) {
  return llvm::any_of(layerDefinition("MAY_BE_HIDDEN")->value->parts,
                      [&](const syntax::ExprRef &each) { return each->text == name; });
}

} // namespace ckpt::translate
