#include "Rules/Run/Terms.h"

#include "llvm/ADT/StringSwitch.h"

namespace ckpt {
namespace {

using K = SyntaxKind;

Value *literal(Graph &graph, const Syntax &syntax) {
  switch (syntax.kind()) {
  case K::Boolean:
    return graph.boolean(syntax.flag());
  case K::Integer:
    return graph.integer(syntax.integer());
  case K::Real:
    return graph.real(syntax.real());
  case K::Text:
    return graph.text(nameIn(syntax));
  default:
    return graph.none();
  }
}

Word wordOf(const Syntax &syntax) {
  if (!llvm::is_contained({K::Unary, K::Binary, K::Assign, K::Move, K::Only}, syntax.kind()))
    return Word::Other;
  return llvm::StringSwitch<Word>(nameIn(syntax))
      .Case("has", Word::Has)
      .Case("had", Word::Had)
      .Case("??", Word::Fallback)
      .Case("not", Word::Not)
      .Case("and", Word::And)
      .Case("or", Word::Or)
      .Case("in", Word::In)
      .Case("add", Word::Add)
      .Case("added", Word::Added)
      .Case("removed", Word::Removed)
      .Case("set", Word::Set)
      .Case("renamed", Word::Renamed)
      .Case("down", Word::Down)
      .Default(Word::Other);
}

} // namespace

const Term &Terms::of(const Syntax &syntax) {
  Term *&entry = known[&syntax];
  if (entry)
    return *entry;
  Term *term = entry = arena.Allocate<Term>();
  prepare(*term, syntax);
  return *term;
}

void Terms::prepare(Term &term, const Syntax &syntax) {
  term = {.kind = syntax.kind(),
          .word = wordOf(syntax),
          .flag = syntax.flag(),
          .line = syntax.line(),
          .text = nameIn(syntax),
          .syntax = &syntax};
  if (term.isLiteral())
    term.constant = literal(graph, syntax);
  if (llvm::is_contained({K::Name, K::Attribute, K::Let, K::For, K::Loop, K::Match}, term.kind))
    term.name = graph.text(term.text);
  if (term.kind == K::Call && !program.findFunction(term.text))
    term.builtIn = findFunction(term.text);

  size_t count = syntax.children() ? syntax.children()->size() : 0;
  MutableArrayRef<Term> parts(arena.Allocate<Term>(count), count);
  for (auto [index, part] : llvm::enumerate(parts))
    if (const Syntax &inner = child(syntax, index);
        term.kind == K::Match && inner.kind() == K::Block)
      part = {.kind = K::Block, .syntax = &inner};
    else
      prepare(part, inner);
  term.parts = parts;
  if (term.kind == K::Test)
    term.type = typeNamed(term[1][0].text);
  term.isClosed = term.kind != K::Name && (term.kind != K::Call || term.builtIn) &&
                  llvm::all_of(parts, [](const Term &part) { return part.isClosed; });
}

} // namespace ckpt
