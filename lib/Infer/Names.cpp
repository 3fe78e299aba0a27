#include "Infer/Names.h"

#include "BuiltIn/BuiltIn.h"
#include "IR/Views.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt::infer {

Expected<Vocabulary> Vocabulary::builtIn() {
  Graph graph;
  Definitions rules(graph);
  Vocabulary known;
  for (auto [name, pairs] :
       {std::pair{"meanings_of_words", &known.meanings}, {"roles_of_tensors", &known.roles}})
    for (Entry entry : Table::of(TRY(rules.call(name))).entries())
      pairs->emplace_back(*textOf(entry.key), *textOf(entry.value));
  for (Value *word : cast<Node>(TRY(rules.call("order_in_fused_layers")))->values())
    known.fusedOrder.emplace_back(*textOf(word));
  return known;
}

Words Vocabulary::wordsOf(StringRef key) const {
  std::string text = " ";
  for (char previous = ' '; char c : key) {
    if (text.back() != ' ' && (!llvm::isAlnum(c) || llvm::isDigit(c) != llvm::isDigit(previous) ||
                               (llvm::isUpper(c) && llvm::isLower(previous))))
      text += ' ';
    if (llvm::isAlnum(c))
      text += llvm::toLower(c);
    previous = c;
  }
  text += text.back() == ' ' ? "" : " ";
  for (const auto &[phrase, meaning] : meanings)
    for (size_t at = 0; (at = text.find(" " + phrase + " ", at)) != std::string::npos;
         at += meaning.size() + 1)
      text.replace(at + 1, phrase.size(), meaning);
  Words words;
  for (StringRef word : llvm::split(StringRef(text).trim(), ' '))
    if (!word.empty())
      words.insert(word.str());
  return words;
}

StringRef Vocabulary::roleOf(StringRef leaf) const {
  auto found = llvm::find_if(roles, [&](const auto &each) { return each.first == leaf; });
  return found == roles.end() ? StringRef() : found->second;
}

size_t Vocabulary::placeInFusion(const Words &words) const {
  return llvm::find_if(fusedOrder, [&](const std::string &each) { return words.contains(each); }) -
         fusedOrder.begin();
}

int likeness(const Words &a, const Words &b) {
  return llvm::count_if(a, [&](const std::string &word) { return b.contains(word); });
}

} // namespace ckpt::infer
