#include "Rules/Compile/Check.h"

#include "Rules/Compile/CheckExpressions.h"
#include "Rules/Compile/CheckKeys.h"
#include "Rules/Language/KeyPattern.h"
#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

namespace ckpt {
namespace {

using K = SyntaxKind;
using Scope = ExpressionChecker::Scope;

/// Whether two trees are written alike.
bool same(const Syntax &a, const Syntax &b) {
  return a.kind() == b.kind() && nameIn(a) == nameIn(b) && a.integer() == b.integer() &&
         llvm::equal(each(a.children()), each(b.children()),
                     [](const Syntax *x, const Syntax *y) { return same(*x, *y); });
}

class Checker {
public:
  Checker(const Program &program, const Profiles *profiles, RuleDiagnostics &diagnostics)
      : program(program), diagnostics(diagnostics), expressions(program, profiles, diagnostics) {}

  void run() {
    // Passes can call every function, so those come first.
    for (const fb::File *file : each(program.pack().files())) {
      diagnostics.setFile(str(file->name()), str(file->source()));
      for (const Syntax *declaration : each(file->declarations()))
        checkDeclaration(*declaration);
    }
    for (const fb::File *file : each(program.pack().files())) {
      diagnostics.setFile(str(file->name()), str(file->source()));
      for (const fb::Pass *pass : each(file->passes()))
        checkPass(*pass);
    }
  }

private:
  void checkDeclaration(const Syntax &declaration) {
    Scope scope(expressions);
    if (declaration.kind() == K::Definition) {
      expressions.checkDefinition(declaration);
    } else if (declaration.kind() == K::Classes) {
      if (program.findClasses(nameIn(declaration)) != &declaration)
        diagnostics.error(declaration,
                          "there is a set of classes " + quote(nameIn(declaration)) + " already");
      expressions.checkClasses(child(declaration, 0));
    } else if (declaration.kind() == K::Guess) {
      checkFullName(child(declaration, 0), /*needsPackage=*/true);
      expressions.bind(nameIn(declaration), types::module | types::object, &declaration);
      expressions.infer(child(declaration, 1));
    }
  }

  void checkFullName(const Syntax &name, bool needsPackage) {
    StringRef text = nameIn(name);
    if (text.contains('*') || text.ends_with(".") || text.contains("..") ||
        (needsPackage && !text.contains('.')))
      diagnostics.error(name, quote(text) + " is not a full name, such as package.Class");
  }

  void checkPass(const fb::Pass &pass) {
    StringRef product = str(pass.product()), trigger = str(pass.trigger());
    if (!passNames.insert(str(pass.name())).second)
      diagnostics.error(pass, "there is a pass " + quote(str(pass.name())) + " already");
    if (!product.empty() && (!llvm::is_contained({"torch", "python", "numpy"}, product) ||
                             !parseVersion(str(pass.since()))))
      diagnostics.error(pass, "expected since torch, since python or since numpy, and a version");
    if (!trigger.empty() &&
        !llvm::is_contained({"map_location", "target", "weights_only", "info"}, trigger))
      diagnostics.error(pass, "a pass can run on map_location, target, weights_only or info");
    if (const Syntax *statement = product.empty() ? nullptr : findIrreversible(*pass.body()))
      diagnostics.error(*statement,
                        "this statement has no reverse, and a pass with `since` runs both "
                        "ways; put it inside up { } or down { }");
    Scope scope(expressions);
    llvm::StringSet<> optionNames;
    for (const Syntax *option : each(pass.options())) {
      if (!optionNames.insert(nameIn(*option)).second || nameIn(*option) == "direction")
        diagnostics.error(*option, "there is an option " + quote(nameIn(*option)) + " already");
      checkOption(*option, /*automatic=*/!product.empty() || !trigger.empty());
    }
    reverses = !findIrreversible(*pass.body());
    checkBlock(*pass.body());
  }

  void checkOption(const Syntax &option, bool automatic) {
    StringRef kind = str(option.detail());
    const Syntax &fallback = child(option, 0), &json = child(option, 1);
    TypeSet type = kind == "checkpoint" ? types::any
                   : kind == "pattern"  ? types::text
                                        : typeNamed(kind) & (types::number | types::text);
    bool isAbsence = option.flag() ? fallback.kind() == K::List && each(fallback.children()).empty()
                                   : fallback.kind() == K::Nothing;
    if (!type)
      diagnostics.error(option, "an option is an int, a float, a str, a bool, a pattern or a "
                                "checkpoint, or a list of one of those");
    else if (isGiven(fallback) && !isAbsence && (kind == "checkpoint" || kind == "pattern"))
      diagnostics.error(fallback, "only the command line can give this option a value; its "
                                  "default is none, or [] for a list");
    else if (!isAbsence)
      expressions.expect(fallback, option.flag()         ? types::list
                                   : type == types::real ? types::real | types::integer
                                                         : type);
    if (isGiven(json) &&
        (kind != "checkpoint" || !nameIn(json).ends_with(".json") || nameIn(json).contains('/')))
      diagnostics.error(json,
                        "`beside` follows a checkpoint, and names a .json file in its folder");
    if (type && (option.flag() || isAbsence))
      type = option.flag() ? types::list : type | types::none;
    if (automatic && !isGiven(child(option, 0)))
      diagnostics.error(option, "this pass runs without being named, so its options need defaults");
    expressions.bind(nameIn(option), type ? type : types::any, &option);
  }

  void checkBlock(const Syntax &block) {
    Scope scope(expressions);
    // Comparing all pairs would take minutes on a generated table of renames.
    constexpr size_t lookBack = 64;
    auto statements = each(block.children());
    for (auto [index, statement] : llvm::enumerate(statements)) {
      checkStatement(*statement);
      checkReachable(*statement, ArrayRef(statements).take_front(index).take_back(lookBack));
    }
  }

  void checkReachable(const Syntax &statement, ArrayRef<const Syntax *> before) {
    if (statement.kind() == K::Keys)
      checkOverlap(statement, before, expressions, diagnostics);
    bool firstWins = statement.kind() == K::RenameGlobal || statement.kind() == K::Move ||
                     (statement.kind() == K::Assign && nameIn(statement) != "set");
    for (const Syntax *earlier : llvm::reverse(before)) {
      if (statement.kind() == K::Let && earlier->kind() == K::Let && reverses &&
          direction.empty() && nameIn(*earlier) == nameIn(statement))
        diagnostics.error(
            statement,
            formatted("line {0} binds {1} already; going down, every `let` of a block runs first",
                      earlier->line(), quote(nameIn(statement))));
    }
    for (const Syntax *earlier : llvm::reverse(before)) {
      if (!firstWins || earlier->kind() != statement.kind())
        break;
      // What has moved there since is still to be dealt with.
      if (statement.kind() != K::Assign && same(child(*earlier, 1), child(statement, 0)))
        break;
      if (nameIn(*earlier) == nameIn(statement) && same(child(*earlier, 0), child(statement, 0)))
        diagnostics.error(statement, formatted("unreachable: line {0} has dealt with this already",
                                               earlier->line()));
    }
    const Syntax *last = before.empty() ? nullptr : before.back();
    if (last && last->kind() == K::Require && isFalse(child(*last, 0)) &&
        statement.kind() == K::Require)
      diagnostics.warning(statement,
                          formatted("unreachable: line {0} always refuses", last->line()));
  }

  static bool isFalse(const Syntax &condition) {
    return condition.kind() == K::Boolean && !condition.flag();
  }

  void checkCondition(const Syntax &condition) {
    if (isFalse(condition))
      diagnostics.warning(condition, "unreachable: this condition never holds");
    expressions.infer(condition);
  }

  void checkStatement(const Syntax &node) {
    switch (node.kind()) {
    case K::Match:
      return checkMatch(node);
    case K::Let:
      return expressions.bind(nameIn(node), expressions.infer(child(node, 0)), &node);
    case K::If:
      checkCondition(child(node, 0));
      checkBlock(child(node, 1));
      return checkBlock(child(node, 2));
    case K::For: {
      Scope scope(expressions);
      expressions.expect(child(node, 0), types::iterable);
      expressions.bind(nameIn(node), types::any, &node);
      return checkBlock(child(node, 1));
    }
    case K::Only: {
      if (!direction.empty() && direction != nameIn(node))
        diagnostics.error(node, "unreachable: " + nameIn(node) + " inside " + direction);
      llvm::SaveAndRestore inside(direction, nameIn(node));
      return checkBlock(child(node, 0));
    }
    case K::Require:
    case K::SetClass:
      expressions.expect(child(node, 0), node.kind() == K::Require ? types::any : types::owner);
      expressions.expect(child(node, 1), types::text);
      return;
    case K::Replace:
      if (!match)
        diagnostics.error(node, "replace must follow a match");
      expressions.expect(child(node, 0),
                         types::iterable | types::owner | types::parameter | types::global);
      expressions.infer(child(node, 1));
      return;
    case K::Say:
      expressions.expect(child(node, 0), types::text);
      return;
    case K::Assign:
      expressions.infer(child(node, 1));
      return expressions.checkPlace(child(node, 0));
    case K::Move:
      expressions.checkPlace(child(node, 1));
      [[fallthrough]];
    case K::Drop:
      return expressions.checkPlace(child(node, 0));
    case K::RenameGlobal:
      if (match)
        diagnostics.error(node, "this renames everywhere, so it cannot follow a match");
      for (const Syntax *name : each(node.children()))
        checkFullName(*name, nameIn(node) == "class");
      return;
    default:
      if (match && !llvm::is_contained({"state_dict", "module", "model"}, str(match->detail())))
        diagnostics.error(node, "keys belong to a state_dict or a module, not to this match");
      if (match)
        expressions.use(nameIn(*match));
      return checkKeyEdit(node, expressions, diagnostics);
    }
  }

  void checkMatch(const Syntax &node) {
    constexpr StringRef subjects[] = {"module", "object", "optimizer", "state_dict", "dict",
                                      "set",    "tensor", "global",    "value",      "model"};
    StringRef subject = str(node.detail());
    if (match)
      diagnostics.error(node, "a match cannot stand inside another");
    if (!llvm::is_contained(subjects, subject))
      diagnostics.error(node, "a match finds a module, object, optimizer, state_dict, dict, set, "
                              "tensor, global, value or model" +
                                  didYouMean(subject, subjects));
    if (subject == "value" && !isGiven(child(node, 1)))
      diagnostics.error(node, "match value needs a path: at \"...\"");
    llvm::SaveAndRestore inside(match, &node);
    Scope scope(expressions);
    expressions.checkClasses(child(node, 0));
    expressions.bind(nameIn(node),
                     subject == "value"                        ? types::any
                     : subject.ends_with("dict")               ? types::dict
                     : subject == "tensor"                     ? types::tensor | types::parameter
                     : subject == "set" || subject == "global" ? typeNamed(subject)
                                                               : types::owner,
                     nullptr);
    if (const Syntax &path = child(node, 1); isGiven(path))
      if (auto pattern = checkPattern(path, diagnostics)) {
        if (pattern->countsFromEnd())
          diagnostics.error(path, "only a key statement can count from the end");
        for (StringRef name : pattern->names())
          if (!expressions.use(name))
            expressions.bind(name, types::text, nullptr);
      }
    checkCondition(child(node, 2));
    checkBlock(child(node, 3));
  }

  const Program &program;
  RuleDiagnostics &diagnostics;
  ExpressionChecker expressions;
  llvm::StringSet<> passNames;
  const Syntax *match = nullptr;
  StringRef direction;
  bool reverses = false;
};

} // namespace

void checkRules(const Program &program, const Profiles *profiles, RuleDiagnostics &diagnostics) {
  Checker(program, profiles, diagnostics).run();
}

} // namespace ckpt
