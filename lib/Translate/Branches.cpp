#include "Translate/Branches.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using E = Expr::Kind;
using S = Statement::Kind;

constexpr uint64_t widestCondition = 400, widestChoice = 80;

ExprRef negation(const ExprRef &condition) {
  return condition->is(E::Unary, "not") ? condition->parts[0]
                                        : make(E::Unary, "not", {condition}, condition->type);
}

bool assignsOneVariable(const Block &block) {
  return block.size() == 1 && block[0].is(S::Assign) && block[0].target->is(E::Name);
}

/// The one expression for `yes if condition else no`, or null if it would be hard to read.
ExprRef choice(const ExprRef &condition, const ExprRef &yes, const ExprRef &no) {
  uint64_t width = condition->width + yes->width + no->width;
  bool areFlags = yes->hasType(Type::Kind::Bool) && no->hasType(Type::Kind::Bool);
  if (areFlags && yes->is(E::Bool) && no->is(E::Bool) && yes->integer != no->integer)
    return yes->integer ? condition : negation(condition);
  if (areFlags && (yes->is(E::Bool) || no->is(E::Bool)) && width < widestCondition) {
    bool isOr = (yes->is(E::Bool) ? yes : no)->integer;
    return make(
        E::Binary, isOr ? "or" : "and",
        {yes->is(E::Bool) == isOr ? condition : negation(condition), yes->is(E::Bool) ? no : yes},
        condition->type);
  }
  if (areSame(*yes, *no) && isIdle(*condition))
    return yes;
  if (width > widestChoice || yes->is(E::Conditional) || no->is(E::Conditional))
    return nullptr;
  TypeRef type = yes->type && no->type && *yes->type == *no->type ? yes->type : nullptr;
  return make(E::Conditional, "",
              condition->is(E::Unary, "not") ? Exprs{condition->parts[0], no, yes}
                                             : Exprs{condition, yes, no},
              type);
}

class Tidier {
public:
  Block run(Block block) {
    for (Statement &statement : block)
      add(std::move(statement));
    return std::move(out);
  }

private:
  void addAll(Block block) {
    for (Statement &statement : block)
      add(std::move(statement));
  }

  void add(Statement s) {
    if (alwaysLeaves(out))
      return;
    if (s.is(S::If))
      return addBranch(std::move(s));
    if (s.is(S::Return) && s.value && s.value->is(E::Name) && returnsEarlier(out, *s.value))
      return;
    if (!s.is(S::Assign) || !areSame(*s.target, *s.value) || !s.target->is(E::Name))
      out.push_back(std::move(s));
  }

  /// Turns each last `x = value` before `return x` into a return, if all paths end in one.
  static bool returnsEarlier(Block &block, const Expr &variable) {
    if (!endsByAssigning(block, variable))
      return false;
    if (Statement &last = block.back(); last.is(S::Assign)) {
      last = {S::Return, nullptr, last.value};
    } else {
      returnsEarlier(last.body, variable);
      returnsEarlier(last.otherwise, variable);
    }
    return true;
  }

  static bool endsByAssigning(const Block &block, const Expr &variable) {
    if (block.empty())
      return false;
    const Statement &last = block.back();
    auto fits = [&](const Block &inner) {
      return alwaysLeaves(inner) || endsByAssigning(inner, variable);
    };
    return last.is(S::If) ? fits(last.body) && fits(last.otherwise)
                          : last.is(S::Assign) && areSame(*last.target, variable);
  }

  void addBranch(Statement s) {
    if (s.value->is(E::Bool))
      return addAll(std::move(s.value->integer ? s.body : s.otherwise));
    if (s.body.empty() && s.otherwise.empty())
      return isIdle(*s.value) ? void() : out.push_back(evaluation(s.value));
    if (s.body.empty() || (!alwaysLeaves(s.body) && alwaysLeaves(s.otherwise))) {
      s.value = negation(s.value);
      std::swap(s.body, s.otherwise);
    }
    if (assignsOneVariable(s.body) && assignsOneVariable(s.otherwise) &&
        areSame(*s.body[0].target, *s.otherwise[0].target))
      if (ExprRef value = choice(s.value, s.body[0].value, s.otherwise[0].value))
        return add(assignment(s.body[0].target, value));
    Block after = alwaysLeaves(s.body) ? std::exchange(s.otherwise, {}) : Block();
    if (s.otherwise.empty() && s.body.size() == 1 && s.body[0].is(S::If) &&
        s.body[0].otherwise.empty() && s.value->width + s.body[0].value->width < widestCondition) {
      s.value = make(E::Binary, "and", {s.value, s.body[0].value}, s.value->type);
      s.body = Block(std::move(s.body[0].body));
    }
    out.push_back(std::move(s));
    addAll(std::move(after));
  }

  Block out;
};

} // namespace

bool isIdle(const Expr &expr) {
  bool isQuestion = expr.is(E::Call) && (isCallOf(expr, "len") || isCallOf(expr, "isinstance") ||
                                         (expr.parts[0]->is(E::Attribute, "dim") &&
                                          expr.parts[0]->parts[0]->hasType(Type::Kind::Tensor)));
  return (!expr.is(E::Call) || isQuestion) &&
         llvm::all_of(expr.parts, [](const ExprRef &part) { return isIdle(*part); });
}

void tidyBranches(Block &block) {
  for (Statement &statement : block) {
    tidyBranches(statement.body);
    tidyBranches(statement.otherwise);
  }
  block = Tidier().run(std::move(block));
}

} // namespace ckpt::translate
