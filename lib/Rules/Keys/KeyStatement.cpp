#include "Rules/Keys/KeyStatement.h"

#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {

Expected<KeyStatement> KeyStatement::of(const Syntax &syntax, bool reversed,
                                        KeyPattern::Options options) {
  KeyStatement read{.syntax = &syntax,
                    .reversed = reversed,
                    .verb = nameIn(syntax),
                    .over = nameIn(child(syntax, KeyOver)),
                    .formula = TRY(Formula::parse(nameIn(child(syntax, KeyAxes))))};
  for (KeyPart side : {KeysFrom, KeysTo})
    for (const Syntax *text : each(read.part(side).children()))
      (side == KeysTo ? read.to : read.from)
          .push_back(TRY(KeyPattern::parse(nameIn(*text), options)));
  for (KeyPattern &pattern : llvm::concat<KeyPattern>(read.from, read.to)) {
    if (!read.over.empty())
      pattern.requireIndex(read.over);
    pattern.restrictLike(read.from[0]);
  }
  if (!reversed)
    return read;
  if (read.formula.hasArrow)
    std::swap(read.formula.from, read.formula.to);
  if (!read.to.empty())
    std::swap(read.from, read.to);
  read.verb = read.verb == "split" ? "concat" : read.verb == "concat" ? "split" : read.verb;
  return read;
}

bool KeyStatement::countsFromEnd() const {
  return llvm::any_of(llvm::concat<const KeyPattern>(from, to),
                      std::mem_fn(&KeyPattern::countsFromEnd));
}

std::string KeyStatement::summary() const {
  auto texts = [](ArrayRef<KeyPattern> patterns) {
    return llvm::join(
        llvm::map_range(patterns, [](const KeyPattern &pattern) { return quote(pattern.text); }),
        ", ");
  };
  return verb == "default" ? "default key " + texts(to)
                           : formatted("{0} key {1}{2}{3}", verb, texts(from),
                                       to.empty() ? "" : " -> ", texts(to));
}

} // namespace ckpt
