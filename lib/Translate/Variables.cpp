// Names the variables of a function, by which of them are needed at the same time.
#include "Translate/Tidy.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using E = Expr::Kind;
using S = Statement::Kind;
using Live = llvm::DenseSet<unsigned>;

/// Past so much work, each variable keeps a name of its own.
constexpr uint64_t mostWork = 1 << 23;
constexpr size_t mostTries = 16;

/// A word for what a value is, as "size" for `x.size(0)`.
StringRef wordFor(const Expr &value) {
  if (value.is(E::Call) && value.parts[0]->is(E::Global) && value.parts.size() == 2)
    return wordFor(*value.parts[1]);
  const Expr &named = value.is(E::Call) ? *value.parts[0] : value;
  StringRef word = StringRef(named.text).trim("_0123456789");
  if (value.hasType(Type::Kind::Bool))
    return "flag";
  if (value.hasType(Type::Kind::Tensor) && !value.is(E::Attribute))
    return "y";
  return named.is(E::Attribute) && isPlainName(word) ? word : "value";
}

class Namer {
public:
  explicit Namer(Statement &function) : function(function) {}

  void run() {
    for (const Parameter &each : function.parameters) {
      unsigned id = idOf(each.name);
      variables[id].name = each.name;
      taken.insert(each.name);
    }
    visitExpressions(function.body, [&](const Expr &expr) {
      if (expr.is(E::Global))
        taken.insert_range(llvm::split(expr.text, '.'));
      else if (expr.is(E::Name))
        idOf(expr.text);
    });
    taken.insert_range(std::array{"math", "l", "O", "I"});
    Live live;
    liveBefore(function.body, live, /*records=*/true);
    for (size_t id = 0; id < function.parameters.size(); ++id)
      live.insert(id);
    for (size_t id = 0; id < function.parameters.size(); ++id)
      define(id, live, id);
    if (work < mostWork)
      mergeAll();
    giveNames();
  }

private:
  struct Variable {
    /// The stem is empty for a result in between.
    std::string stem, word, name;
    Live clashes;
    unsigned group;
    bool isRead = false;
  };

  unsigned idOf(StringRef name) {
    auto [known, isNew] = ids.try_emplace(name, variables.size());
    if (isNew) {
      StringRef stem = name.rtrim("0123456789").ltrim("%_");
      variables.push_back({isPlainName(stem) ? stem.str() : "", "value", "", {}, known->second});
    }
    return known->second;
  }

  void read(const ExprRef &expr, Live &live) {
    if (expr)
      visit(*expr, [&](const Expr &part) {
        if (part.is(E::Name)) {
          live.insert(ids[part.text]);
          variables[ids[part.text]].isRead = true;
        }
      });
  }

  /// A copy may share the name of what it copies.
  void define(unsigned id, const Live &live, unsigned copied) {
    if (work += live.size(); work < mostWork)
      for (unsigned other : live)
        if (other != id && other != copied) {
          variables[id].clashes.insert(other);
          variables[other].clashes.insert(id);
        }
  }

  void bind(const Statement &s, Live &live, bool records) {
    auto names = namesBoundBy(s.target);
    bool isCopy = s.is(S::Assign) && s.target->is(E::Name) && s.value->is(E::Name);
    for (StringRef name : names)
      live.insert(ids[name]);
    for (StringRef name : records ? ArrayRef(names) : ArrayRef<StringRef>()) {
      define(ids[name], live, ids[isCopy ? s.value->text : name]);
      if (s.target->is(E::Name) && !isCopy)
        variables[ids[name]].word = s.is(S::For) ? "i" : wordFor(*s.value);
    }
    if (isCopy && records)
      copies.emplace_back(ids[s.target->text], ids[s.value->text]);
    for (StringRef name : names)
      live.erase(ids[name]);
    if (names.empty())
      read(s.target, live);
  }

  /// Turns what is needed after the block into what is needed before it.
  void liveBefore(const Block &block, Live &live, bool records) {
    for (const Statement &s : llvm::reverse(block)) {
      if (s.is(S::Return) || s.is(S::Raise))
        live.clear();
      if (work += s.body.empty() ? 0 : live.size(); work > mostWork)
        live.clear();
      if (s.is(S::If)) {
        Live other = live;
        liveBefore(s.body, live, records);
        liveBefore(s.otherwise, other, records);
        live.insert_range(other);
      } else if (s.is(S::For) || s.is(S::While)) {
        Live needed;
        liveBefore(s.body, needed, /*records=*/false);
        bind(s, needed, /*records=*/false);
        live.insert_range(needed);
        read(s.is(S::While) ? s.value : nullptr, live);
        if (Live inner = live; records) {
          liveBefore(s.body, inner, records);
          inner.insert_range(live);
          bind(s, inner, records);
        }
      } else {
        liveBefore(s.body, live, records);
        bind(s, live, records);
      }
      read(s.value, live);
    }
  }

  unsigned groupOf(unsigned id) {
    while (variables[id].group != id)
      id = variables[id].group = variables[variables[id].group].group;
    return id;
  }

  /// Parameters come first, so a group keeps the name of its parameter.
  bool merge(unsigned a, unsigned b) {
    auto [first, second] = std::minmax({groupOf(a), groupOf(b)});
    Variable &kept = variables[first], &gone = variables[second];
    if (first == second || !gone.name.empty() || kept.name == "self" ||
        (work += gone.clashes.size()) > mostWork ||
        llvm::any_of(gone.clashes, [&](unsigned other) { return groupOf(other) == first; }))
      return first == second;
    gone.group = first;
    kept.clashes.insert_range(std::exchange(gone.clashes, {}));
    kept.isRead |= gone.isRead;
    if (kept.stem.empty())
      kept.stem = gone.stem;
    if (kept.word == "value")
      kept.word = gone.word;
    return true;
  }

  void mergeAll() {
    for (auto [a, b] : copies)
      merge(a, b);
    llvm::StringMap<std::vector<unsigned>> byStem;
    for (unsigned id = 0; id < variables.size(); ++id) {
      const Variable &each = variables[id];
      if (each.group != id || (!each.isRead && each.name.empty()))
        continue;
      std::vector<unsigned> &alike = byStem[each.stem.empty() ? each.word : each.stem];
      if (llvm::none_of(ArrayRef(alike).take_front(mostTries),
                        [&](unsigned other) { return merge(other, id); }))
        alike.push_back(id);
    }
  }

  void giveNames() {
    llvm::StringMap<unsigned> numbers;
    for (unsigned id = 0; id < variables.size(); ++id)
      if (Variable &each = variables[id]; each.group == id && each.name.empty()) {
        std::string stem = !each.isRead ? "_" : each.stem.empty() ? each.word : each.stem;
        bool isShared = stem == "_" && !ids.contains("_");
        for (each.name = stem; !isShared && !taken.insert(each.name).second;)
          each.name = stem + std::to_string(++numbers[stem]);
      }
    auto rename = [&](const ExprRef &expr) {
      return expr->is(E::Name)
                 ? make(E::Name, variables[groupOf(ids[expr->text])].name, {}, expr->type)
                 : expr;
    };
    visit(function.body, [&](Statement &each) {
      for (ExprRef *expr : {&each.value, &each.target})
        *expr = *expr ? rewrite(*expr, rename) : nullptr;
    });
  }

  Statement &function;
  llvm::StringMap<unsigned> ids;
  std::vector<Variable> variables;
  std::vector<std::pair<unsigned, unsigned>> copies;
  llvm::StringSet<> taken;
  uint64_t work = 0;
};

} // namespace

void nameVariables(Statement &function) { Namer(function).run(); }

} // namespace ckpt::translate
