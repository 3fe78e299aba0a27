#include "Rules/Compile/CheckKeys.h"

#include "Rules/Language/Axes.h"
#include "Support/Errors.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

/// The well-formed patterns, or templates, of a statement.
SmallVector<KeyPattern> patternsIn(const Syntax &statement, unsigned side) {
  SmallVector<KeyPattern> patterns;
  for (const Syntax *text : each(child(statement, side).children()))
    if (auto pattern = llvm::expectedToOptional(KeyPattern::parse(nameIn(*text))))
      patterns.push_back(std::move(*pattern));
  return patterns;
}

Error checkFormula(const Syntax &statement) {
  StringRef verb = nameIn(statement);
  Formula formula = TRY(Formula::parse(nameIn(child(statement, KeyAxes))));
  for (const Syntax *size : each(child(statement, KeySizes).children()))
    if (!formula.from.has(nameIn(*size)) &&
        !llvm::is_contained(formula.from.summands, nameIn(*size)))
      return fail("the formula has no axis {0}", nameIn(*size));
  if (verb == "slice") {
    const Syntax &range = child(statement, KeyValue);
    bool named = range.kind() == SyntaxKind::Slice && child(range, 0).kind() == SyntaxKind::Name;
    if (formula.hasArrow || formula.from.has("+") || !named ||
        !formula.from.find(nameIn(child(range, 0))))
      return fail("a slice names the dimensions, then cuts one: \"out in\" to out[0:10]");
    return Error::success();
  }
  if (verb == "reshape")
    return formula.hasArrow ? Error::success()
                            : fail("a reshape needs an arrow: \"in out -> out in\"");
  size_t parts = child(statement, verb == "split").children()->size();
  const Layout &stacked = verb == "split" ? formula.to : formula.from;
  bool isOver = isGiven(child(statement, KeyOver));
  if (isOver && !formula.hasArrow)
    return fail(
        "with `over`, the parts are the first axis on one side of an arrow: \"n ... -> n ...\"");
  if (!formula.hasArrow)
    return formula.from.summands.size() == parts
               ? Error::success()
               : fail("expected an arrow, or a sum of {0} parts", parts);
  StringRef first = stacked.dimensions.empty() || stacked.dimensions[0].size() != 1
                        ? "..."
                        : StringRef(stacked.dimensions[0][0]);
  auto size = stacked.fixed.find(first);
  if (first == "..." ||
      (!isOver && size != stacked.fixed.end() && std::cmp_not_equal(size->second, parts)))
    return fail("{0} must start with the axis of the {1}parts", quote(stacked.text),
                isOver ? "" : formatted("{0} ", parts));
  return Error::success();
}

void checkValue(const Syntax &statement, ExpressionChecker &expressions,
                RuleDiagnostics &diagnostics) {
  StringRef verb = nameIn(statement);
  const Syntax &value = child(statement, KeyValue);
  expressions.infer(child(statement, KeyCondition));
  if (verb != "rename")
    for (const Syntax *size : each(child(statement, KeySizes).children()))
      expressions.expect(child(*size, 0), types::integer);
  if (verb == "slice" && value.kind() == SyntaxKind::Slice) {
    expressions.expect(child(value, 1), types::integer);
    expressions.expect(child(value, 2), types::integer);
  } else if (verb != "slice") {
    expressions.expect(value, verb == "cast"      ? types::text
                              : verb == "fill"    ? types::number
                              : verb == "compute" ? types::tensor
                                                  : types::any);
  }
  const DType *dtype = DType::named(nameIn(value));
  if (verb == "cast" && value.kind() == SyntaxKind::Text && !(dtype && dtype->isReal()))
    diagnostics.error(value, quote(nameIn(value)) +
                                 " is not a real element type, such as \"f16\" or \"int64\"");
}

/// After `with`, a renaming computes names for its new key.
void checkComputedNames(const Syntax &statement, ExpressionChecker &expressions,
                        RuleDiagnostics &diagnostics) {
  auto names = each(child(statement, KeySizes).children());
  {
    ExpressionChecker::Scope scope(expressions);
    expressions.bind("value", types::any, nullptr);
    for (const Syntax *name : names)
      expressions.expect(child(*name, 0), types::text | types::integer);
  }
  for (const Syntax *name : names) {
    if (expressions.use(nameIn(*name)))
      diagnostics.error(*name, quote(nameIn(*name)) + " is bound already; choose another name");
    expressions.bind(nameIn(*name), types::text, name);
  }
}

bool anyPair(ArrayRef<KeyPattern> left, ArrayRef<KeyPattern> right,
             bool (KeyPattern::*test)(const KeyPattern &) const) {
  return llvm::any_of(left, [&](const KeyPattern &a) {
    return llvm::any_of(right, [&](const KeyPattern &b) { return (a.*test)(b); });
  });
}

} // namespace

std::optional<KeyPattern> checkPattern(const Syntax &text, RuleDiagnostics &diagnostics) {
  Expected<KeyPattern> pattern = KeyPattern::parse(nameIn(text));
  if (pattern)
    return std::move(*pattern);
  diagnostics.error(text, llvm::toString(pattern.takeError()));
  return std::nullopt;
}

void checkKeyEdit(const Syntax &statement, ExpressionChecker &expressions,
                  RuleDiagnostics &diagnostics) {
  ExpressionChecker::Scope scope(expressions);
  SmallVector<std::string> captured;
  bool mustKeepCaptures = !findIrreversible(statement), first = true;
  StringRef over = nameIn(child(statement, KeyOver));
  unsigned sideOfParts = nameIn(statement) == "split";
  for (unsigned side : {KeysFrom, KeysTo}) {
    if (side == KeysTo && nameIn(statement) == "rename")
      checkComputedNames(statement, expressions, diagnostics);
    for (const Syntax *text : each(child(statement, side).children())) {
      auto pattern = checkPattern(*text, diagnostics);
      if (!pattern)
        return;
      SmallVector<StringRef> names = pattern->names();
      if (!over.empty() && (llvm::is_contained(names, over) != (side == sideOfParts) ||
                            (first && expressions.use(over))))
        diagnostics.error(*text, "{" + over +
                                     "} must be a new capture, in the key of the parts and "
                                     "not in that of the whole");
      for (StringRef name : names) {
        if (name == over || expressions.use(name))
          continue;
        if (first)
          captured.push_back(name.str());
        else
          diagnostics.error(*text,
                            "{" + name + "} is not bound: the first pattern does not capture it");
        expressions.bind(name, types::text, nullptr);
      }
      for (const std::string &name : captured)
        if (mustKeepCaptures && !llvm::is_contained(names, name))
          diagnostics.warning(*text, "{" + name +
                                         "} is captured but not used here, so keys may collide and "
                                         "the edit cannot run down");
      first = false;
    }
  }
  expressions.bind("value", types::any, nullptr);
  if (isGiven(child(statement, KeyAxes)))
    if (Error error = checkFormula(statement))
      diagnostics.error(child(statement, KeyAxes), llvm::toString(std::move(error)));
  checkValue(statement, expressions, diagnostics);
}

void checkOverlap(const Syntax &statement, ArrayRef<const Syntax *> before,
                  ExpressionChecker &expressions, RuleDiagnostics &diagnostics) {
  SmallVector<KeyPattern> wanted = patternsIn(statement, KeysFrom);
  for (const Syntax *earlier : llvm::reverse(before)) {
    if (earlier->kind() != SyntaxKind::Keys)
      continue;
    SmallVector<KeyPattern> taken = patternsIn(*earlier, KeysFrom),
                            given = patternsIn(*earlier, KeysTo);
    for (KeyPattern &result : given)
      if (!taken.empty())
        result.restrictLike(taken[0]);
    // The later statement may well be meant for the earlier one's results.
    if (anyPair(given, wanted, &KeyPattern::overlaps))
      return;
    // A variable's value is not known here.
    auto usesVariable = [&](const KeyPattern &pattern) {
      return llvm::any_of(pattern.names(), [&](StringRef name) { return expressions.use(name); });
    };
    if (llvm::any_of(llvm::concat<KeyPattern>(taken, wanted), usesVariable) ||
        isGiven(child(*earlier, KeyCondition)) || isGiven(child(statement, KeyCondition)))
      continue;
    bool consumes = llvm::is_contained({"rename", "drop", "split", "concat"}, nameIn(*earlier));
    if (consumes && anyPair(taken, wanted, &KeyPattern::covers))
      return diagnostics.error(
          statement, formatted("unreachable: line {0} takes away every key that this matches",
                               earlier->line()));
    // A special case before its general one is the usual way to write an exception.
    bool isException = consumes && anyPair(wanted, taken, &KeyPattern::covers);
    if ((consumes || nameIn(*earlier) == nameIn(statement)) && nameIn(statement) != "default" &&
        !isException && anyPair(taken, wanted, &KeyPattern::overlaps))
      return diagnostics.warning(
          statement, formatted("overlaps line {0}: some keys match both", earlier->line()));
  }
}

} // namespace ckpt
