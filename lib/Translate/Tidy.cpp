#include "Translate/Tidy.h"

#include "Translate/Branches.h"
#include "Translate/Simplify.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using E = Expr::Kind;
using S = Statement::Kind;

constexpr uint64_t widestFold = 80, smallValue = 16, widestDisplay = 1000;
constexpr unsigned mostRounds = 24;

/// Whether evaluating it does nothing, and gives the same before and after any call.
bool isSettled(const Expr &expr) {
  bool isPure = expr.kind <= E::Dict || expr.isStable || expr.is(E::Keyword) || expr.is(E::Slice) ||
                isCallOf(expr, "as_dtype") || isCallOf(expr, "dtype_number") ||
                expr.is(E::Unary, "not") ||
                ((expr.is(E::Binary) || expr.is(E::Unary)) && expr.hasType(Type::Kind::Int)) ||
                (expr.is(E::Call) && dottedName(*expr.parts[0]) == "torch.device");
  return isPure && llvm::all_of(expr.parts, [](const ExprRef &part) { return isSettled(*part); });
}

/// A condition needs no `bool`.
ExprRef asCondition(const ExprRef &expr) {
  if (isCallOf(*expr, "bool"))
    return expr->parts[1];
  Exprs parts = expr->parts;
  if (expr->is(E::Unary, "not") || expr->is(E::Binary, "and") || expr->is(E::Binary, "or"))
    llvm::transform(parts, parts.begin(), asCondition);
  return withParts(expr, parts);
}

/// Puts a value in the place of a variable, if nothing that matters is evaluated before that place.
class Folder {
public:
  Folder(StringRef variable, ExprRef value) : variable(variable), value(std::move(value)) {}

  ExprRef into(const ExprRef &expr, bool isCallee = false) {
    if (isOver)
      return expr;
    if (expr->is(E::Name, variable)) {
      isOver = isDone = true;
      return value->type || !expr->type ? value : withType(value, expr->type);
    }
    bool branches =
        expr->is(E::Conditional) || expr->is(E::Binary, "and") || expr->is(E::Binary, "or");
    Exprs parts = expr->parts;
    for (size_t at = 0; at < (branches ? 1 : parts.size()); ++at)
      parts[at] = into(parts[at], expr->is(E::Call) && at == 0);
    // Looking a method up does nothing either.
    isOver = isOver || (!(isCallee && expr->is(E::Attribute)) && !isSettled(*expr));
    return withParts(expr, std::move(parts));
  }

  bool isDone = false;

private:
  StringRef variable;
  ExprRef value;
  bool isOver = false;
};

class Tidier {
public:
  Tidier(Statement &function, Rulebook &rules) : function(function), rules(rules) {}

  void run() {
    for (uint64_t size = 0, round = 0; round < mostRounds && std::exchange(size, count()) != size;
         ++round) {
      fold(function.body);
      simplifyAll(function.body);
      tidyBranches(function.body);
      count();
      dropConversions();
      dropCopies();
    }
    nameVariables(function);
    // Copies have gone, which may leave more to fold.
    for (uint64_t size = 0, round = 0; round < mostRounds && std::exchange(size, count()) != size;
         ++round) {
      tidyBranches(function.body);
      simplifyAll(function.body);
    }
    visit(function.body, [](Statement &each) {
      for (ExprRef *expr : {&each.value, &each.target})
        *expr = *expr ? spellConversions(*expr) : nullptr;
      if (each.is(S::If))
        each.value = asCondition(each.value);
    });
    dropLastReturn();
  }

private:
  struct Counts {
    unsigned assignments = 0, reads = 0;
  };

  /// Gives a number that changes whenever the function does.
  uint64_t count() {
    counts.clear();
    uint64_t size = 1;
    for (const Parameter &each : function.parameters)
      ++counts[each.name].assignments;
    auto read = [&](const Expr &expr) {
      size = size * 31 + static_cast<unsigned>(expr.kind);
      if (expr.is(E::Name))
        ++counts[expr.text].reads;
    };
    visit(function.body, [&](const Statement &each) {
      size = size * 31 + each.body.size();
      auto bound = namesBoundBy(each.target);
      for (StringRef name : bound)
        ++counts[name].assignments;
      if (each.target && bound.empty())
        visit(*each.target, read);
      if (each.value)
        visit(*each.value, read);
    });
    return size;
  }

  void simplifyAll(Block &block) {
    visit(block, [&](Statement &each) { simplify(each, rules); });
  }

  /// `a, b = c, d` becomes two statements, unless a later value reads an earlier target.
  static bool splits(const Statement &s) {
    if (!s.is(S::Assign) || !s.target->is(E::Tuple) || !s.value->is(E::Tuple))
      return false;
    llvm::StringSet<> written;
    bool isSafe = true;
    for (auto [target, value] : llvm::zip(s.target->parts, s.value->parts)) {
      visit(*value,
            [&](const Expr &part) { isSafe &= !part.is(E::Name) || !written.contains(part.text); });
      written.insert(target->text);
    }
    return isSafe;
  }

  /// TorchScript counts the steps of `range(a, b, c)`, and derives `a + step * c` from each.
  void restoreRange(Statement &loop) {
    if (!loop.is(S::For) || loop.body.empty() || !loop.body[0].is(S::Assign) ||
        !loop.body[0].target->is(E::Name) || counts[loop.target->text].reads != 1 ||
        counts[loop.body[0].target->text].assignments != 1 || loop.value->parts.size() != 2 ||
        !isCallOf(*loop.value->parts[1], "len") ||
        !isCallOf(*loop.value->parts[1]->parts[1], "range"))
      return;
    ExprRef range = loop.value->parts[1]->parts[1];
    ExprRef derived = binary(range->parts[1], "+", binary(loop.target, "*", range->parts[3]));
    bool isFixed = isSettled(*range->parts[1]) && isSettled(*range->parts[3]);
    visit(*derived, [&](const Expr &part) {
      isFixed &= !part.is(E::Name) || counts[part.text].assignments == 1;
    });
    if (!isFixed || !areSame(*loop.body[0].value, *derived))
      return;
    Exprs parts = range->parts;
    if (areSame(*parts[3], *integer(1)))
      parts.pop_back();
    if (parts.size() == 3 && areSame(*parts[1], *integer(0)))
      parts.erase(parts.begin() + 1);
    loop.value = withParts(range, parts);
    loop.target = loop.body[0].target;
    loop.body.erase(loop.body.begin());
  }

  void fold(Block &block) {
    Block out;
    for (Statement &each : block) {
      fold(each.body);
      fold(each.otherwise);
      restoreRange(each);
      if (!splits(each)) {
        add(out, std::move(each));
        continue;
      }
      for (auto [target, value] : llvm::zip(each.target->parts, each.value->parts))
        add(out, assignment(target, value));
    }
    block = std::move(out);
  }

  void add(Block &out, Statement s) {
    if (s.is(S::Assign) && s.target->is(E::Name) && counts[s.target->text].reads == 0)
      s = evaluation(s.value);
    // Of a result that nobody wants, only the calls remain.
    while (s.is(S::Evaluate) && (isConversion(*s.value) || isCallOf(*s.value, "as_tuple")))
      s.value = s.value->parts[1];
    if (s.is(S::Evaluate) && (isSettled(*s.value) || isIdle(*s.value)))
      return;
    simplify(s, rules);
    while (!out.empty() && s.value && !s.is(S::While) && foldsInto(out.back(), s))
      out.pop_back();
    out.push_back(std::move(s));
  }

  bool foldsInto(const Statement &earlier, Statement &s) {
    if (!earlier.is(S::Assign) || !earlier.target->is(E::Name))
      return false;
    StringRef name = earlier.target->text;
    const Expr &value = *earlier.value;
    if (counts[name].assignments != 1 || counts[name].reads != 1)
      return false;
    // A name that the author chose stays, unless it says nothing.
    bool isTemporary =
        name.ltrim("%_0123456789").empty() || value.is(E::Attribute) || value.is(E::Name);
    bool fits =
        s.value->width + value.width <
            (s.value->isDisplay() || s.is(S::Raise) || s.is(S::For) ? widestDisplay : widestFold) ||
        (value.width < smallValue && s.value->width < widestDisplay);
    if (!s.value->is(E::Name, name) && !(isTemporary && fits))
      return false;
    Folder folder(name, earlier.value);
    s.value = folder.into(s.value);
    if (s.is(S::Assign) && s.target->is(E::Subscript))
      s.target = folder.into(s.target);
    simplify(s, rules);
    return folder.isDone;
  }

  /// After `a = b`, where neither changes again, `b` takes the place of `a`.
  void dropCopies() {
    llvm::StringMap<ExprRef> originals;
    auto replace = [&](const ExprRef &expr) {
      return expr->is(E::Name) && originals.contains(expr->text) ? originals[expr->text] : expr;
    };
    visit(function.body, [&](Statement &each) {
      for (ExprRef *expr : {&each.value, &each.target})
        *expr = *expr && !originals.empty() ? rewrite(*expr, replace) : *expr;
      if (each.is(S::Assign) && each.target->is(E::Name) && each.value->is(E::Name) &&
          counts[each.target->text].assignments == 1 && counts[each.value->text].assignments == 1)
        originals[each.target->text] = each.value;
    });
  }

  /// After `x = as_list(y.shape)`, the conversion goes if no use of `x` needs it.
  void dropConversions() {
    llvm::StringMap<ExprRef> candidates;
    visit(function.body, [&](const Statement &each) {
      if (each.is(S::Assign) && each.target->is(E::Name) &&
          counts[each.target->text].assignments == 1 && isConversion(*each.value))
        candidates[each.target->text] = each.value;
    });
    if (candidates.empty())
      return;
    Block trial = function.body;
    moveConversions(trial, candidates);
    visitExpressions(trial, [&](const Expr &expr) {
      if (isConversion(expr))
        visit(expr, [&](const Expr &part) { candidates.erase(part.is(E::Name) ? part.text : ""); });
    });
    moveConversions(function.body, candidates);
  }

  void moveConversions(Block &block, const llvm::StringMap<ExprRef> &conversions) {
    auto convert = [&](const ExprRef &expr) {
      ExprRef old = expr->is(E::Name) ? conversions.lookup(expr->text) : nullptr;
      return old ? withParts(old, {old->parts[0], withType(expr, old->parts[1]->type)}) : expr;
    };
    visit(block, [&](Statement &each) {
      if (each.is(S::Assign) && each.target->is(E::Name) && conversions.contains(each.target->text))
        each.value = each.value->parts[1];
      else if (each.target && namesBoundBy(each.target).empty())
        each.target = rewrite(each.target, convert);
      if (each.value)
        each.value = rewrite(each.value, convert);
      simplify(each, rules);
    });
  }

  /// A function that gives nothing but None does not say so.
  void dropLastReturn() {
    auto givesNone = [](const Statement &each) {
      return each.is(S::Return) && each.value && each.value->is(E::None);
    };
    bool givesMore = false;
    visit(function.body,
          [&](const Statement &each) { givesMore |= each.is(S::Return) && !givesNone(each); });
    if (givesMore)
      return;
    if (!function.body.empty() && givesNone(function.body.back()))
      function.body.pop_back();
    visit(function.body,
          [&](Statement &each) { each.value = givesNone(each) ? nullptr : each.value; });
  }

  Statement &function;
  Rulebook &rules;
  llvm::StringMap<Counts> counts;
};

} // namespace

void tidy(Statement &function, Rulebook &rules) { Tidier(function, rules).run(); }

} // namespace ckpt::translate
