// The functions on numbers, text and containers.
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Rules/Functions/FunctionFamilies.h"
#include "Rules/Functions/Operators.h"
#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace ckpt {
namespace {

using namespace types;

SmallVector<Value *> items(Call call) { return iterate(call.arguments[0]); }

Result length(Call call) {
  if (auto characters = textOf(call.arguments[0]))
    return call.graph.integer(std::ssize(characterOffsets(*characters)) - 1);
  auto &node = *cast<Node>(call.arguments[0]);
  return call.graph.integer(isa<Tuple>(node) ? std::ssize(node.operands)
                                             : static_cast<int64_t>(node.memberCount()));
}

Result toText(Call call) {
  return textOf(call.arguments[0]) ? call.arguments[0]
                                   : call.graph.text(describe(call.arguments[0]));
}

Result toInteger(Call call) {
  Value *value = call.arguments[0];
  if (auto digits = textOf(value))
    value = parseDecimal(call.graph, *digits);
  else if (double number = realOf(value); !isa<Int>(value))
    value = std::fabs(number) < 0x1p63 ? call.graph.integer(static_cast<int64_t>(number)) : nullptr;
  if (!isa_and_present<Int>(value))
    return fail("{0} is not an integer", describe(call.arguments[0]));
  return value;
}

Result extreme(Call call, StringRef better) {
  Value *best = nullptr;
  for (Value *value : items(call))
    if (!best || isTrue(TRY(applyOperator(call.graph, better, value, best))))
      best = value;
  if (!best)
    return fail("the list is empty");
  return best;
}

Result range(Call call) {
  int64_t first = call.arguments.size() > 1 ? cast<Int>(call.arguments[0])->value : 0;
  int64_t end = cast<Int>(call.arguments.back())->value;
  TRY(admitElements(call.graph, end > first ? static_cast<uint64_t>(end) - first : 0));
  List *numbers = call.graph.list({});
  for (; first < end; ++first)
    numbers->append(call.graph.integer(first));
  return numbers;
}

Result flatten(Call call) {
  SmallVector<Value *> flat;
  for (Value *part : items(call)) {
    auto elements = elementsOf(part).value_or(SmallVector<Value *>{part});
    TRY(admitElements(call.graph, elements.size()));
    flat.append(elements);
  }
  return call.graph.list(flat);
}

Result values(Call call) {
  List *all = call.graph.list({});
  for (Table table = Table::of(call.arguments[0]); Entry entry : table.entries())
    all->append(entry.value);
  return all;
}

Result sorted(Call call) {
  SmallVector<Value *> numbers = items(call);
  if (!llvm::all_of(numbers, [](Value *value) { return typeOf(value) & number; }))
    return fail("only numbers can be sorted");
  llvm::stable_sort(numbers, [](Value *a, Value *b) { return realOf(a) < realOf(b); });
  return call.graph.list(numbers);
}

Result pairs(Call call) {
  List *all = call.graph.list({});
  for (Table table = Table::of(call.arguments[0]); Entry entry : table.entries())
    all->append(call.graph.tuple({entry.key, entry.value}));
  return all;
}

Result keyPrefixes(Call call) {
  List *prefixes = call.graph.list({});
  Table table = Table::of(call.arguments[0]);
  if (!table.mayHaveEnding(call.text(1)))
    return prefixes;
  for (Entry entry : table.entries())
    if (auto key = textOf(entry.key);
        key && key->consume_back(call.text(1)) && (key->empty() || key->ends_with('.')))
      prefixes->append(call.graph.text(*key));
  return prefixes;
}

/// Fills a table from the dict, or the list of pairs, that the call may have.
Result filled(Call call, Node *table) {
  if (Table model = Table::of(call.arguments.empty() ? nullptr : call.arguments[0])) {
    table->fillLike(*model.node());
    if (!table->hasOnly(Fill::SetItem))
      for (Fill fill : {Fill::Append, Fill::Add, Fill::SetState, Fill::Effect})
        table->dropAll(fill);
    return table;
  }
  for (Value *item : call.arguments.empty() ? SmallVector<Value *>() : items(call)) {
    auto pair = elementsOf(item);
    if (!pair || pair->size() != 2)
      return fail("{0} is not a pair", describe(item));
    table->setItem(pair->front(), pair->back());
  }
  return table;
}

Result split(Call call) {
  if (call.text(1).empty())
    return fail("the separator is empty");
  TRY(admitElements(call.graph, call.text(0).count(call.text(1))));
  List *parts = call.graph.list({});
  SmallVector<StringRef> pieces;
  call.text(0).split(pieces, call.text(1));
  for (StringRef piece : pieces)
    parts->append(call.graph.text(piece));
  return parts;
}

Result join(Call call) {
  SmallVector<StringRef> pieces;
  for (Value *part : items(call)) {
    auto piece = textOf(part);
    if (!piece)
      return fail("{0} is not text", describe(part));
    TRY(admitElements(call.graph, piece->size() + call.text(1).size(), /*packed=*/true));
    pieces.push_back(*piece);
  }
  return call.graph.text(llvm::join(pieces, call.text(1)));
}

Result replace(Call call) {
  if (call.text(1).empty())
    return fail("the text to replace is empty");
  TRY(admitElements(call.graph, call.text(0).count(call.text(1)) * call.text(2).size(),
                    /*packed=*/true));
  return call.graph.text(llvm::join(llvm::split(call.text(0), call.text(1)), call.text(2)));
}

// clang-format off
constexpr Function functions[] = {
    {"len", 1, 1, {iterable | text}, integer, length},
    {"str", 1, 1, {any}, text, toText},
    {"int", 1, 1, {number | text}, integer, toInteger},
    {"float", 1, 1, {number}, real, [](Call c) -> Result { return c.graph.real(realOf(c.arguments[0])); }},
    {"sorted", 1, 1, {iterable}, list, sorted},
    {"min", 1, 1, {iterable}, any, [](Call c) { return extreme(c, "<"); }},
    {"max", 1, 1, {iterable}, any, [](Call c) { return extreme(c, ">"); }},
    {"any", 1, 1, {iterable}, boolean,
     [](Call c) -> Result { return c.graph.boolean(llvm::any_of(items(c), isTrue)); }},
    {"all", 1, 1, {iterable}, boolean,
     [](Call c) -> Result { return c.graph.boolean(llvm::all_of(items(c), isTrue)); }},
    {"range", 1, 2, {integer, integer}, list, range},
    {"list", 1, 1, {iterable}, list, [](Call c) -> Result { return c.graph.list(items(c)); }},
    {"tuple", 1, 1, {iterable}, tuple, [](Call c) -> Result { return c.graph.tuple(items(c)); }},
    {"reversed", 1, 1, {iterable}, list,
     [](Call c) -> Result { return c.graph.list(llvm::to_vector(llvm::reverse(items(c)))); }},
    {"flatten", 1, 1, {iterable}, list, flatten},
    {"values", 1, 1, {dict}, list, values},
    {"starts_with", 2, 2, {text, text}, boolean,
     [](Call c) -> Result { return c.graph.boolean(c.text(0).starts_with(c.text(1))); }},
    {"ends_with", 2, 2, {text, text}, boolean,
     [](Call c) -> Result { return c.graph.boolean(c.text(0).ends_with(c.text(1))); }},
    {"split", 2, 2, {text, text}, list, split},
    {"join", 2, 2, {iterable, text}, text, join},
    {"replace", 3, 3, {text, text, text}, text, replace},
    {"error", 1, 1, {text}, any, [](Call c) -> Result { return fail("{0}", c.text(0)); }},
    {"empty_set", 0, 0, {}, set, [](Call c) -> Result { return c.graph.node<Set>(); }},
    {"items", 1, 1, {dict}, list, pairs},
    {"dict", 1, 1, {sequence | dict}, dict, [](Call c) { return filled(c, c.graph.node<Dict>()); },
     Function::Use::CopiesTable},
    {"ordered_dict", 0, 1, {sequence | dict}, dict, [](Call c) { return filled(c, c.graph.orderedDict()); },
     Function::Use::CopiesTable},
    {"key_prefixes", 2, 2, {dict, text}, list, keyPrefixes},
    {"set_of", 1, 1, {iterable}, set, [](Call c) -> Result { return c.graph.set(items(c)); }},
};
// clang-format on

} // namespace

ArrayRef<Function> dataFunctions() { return functions; }

} // namespace ckpt
