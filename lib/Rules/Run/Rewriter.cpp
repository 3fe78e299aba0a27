#include "Rules/Run/Rewriter.h"

#include "IR/Paths.h"
#include "Rules/Functions/Operators.h"
#include "Rules/Keys/KeyEditor.h"
#include "Rules/Run/Globals.h"
#include "Rules/Run/Matcher.h"
#include "Rules/Run/Replacements.h"
#include "Rules/Run/Results.h"
#include "Support/Text.h"

#include "llvm/Support/SaveAndRestore.h"

namespace ckpt {
namespace {

using K = SyntaxKind;

/// These run before the edits of their block when it is reversed.
bool isPreamble(const Term &statement) {
  return llvm::is_contained({K::Let, K::Require, K::Say}, statement.kind);
}

/// Unlike `==`, this tells 2 from 2.0, inside a tuple too.
bool isSameConstant(Value *a, Value *b) {
  auto sameLeaf = [](Value *x, Value *y) {
    return x->kind == y->kind && !isa<List, Dict, Set, Object>(x) &&
           (isa<Tuple>(x) ? x == y : equal(x, y));
  };
  return isa<Tuple>(a) && isa<Tuple>(b)
             ? llvm::equal(cast<Tuple>(a)->operands, cast<Tuple>(b)->operands, sameLeaf)
             : sameLeaf(a, b);
}

class Rewriter {
public:
  Rewriter(Workspace &workspace, const RulePass &pass, Direction direction, ReplacementJudge judge)
      : workspace(workspace), graph(workspace.graph), pass(*pass.syntax),
        evaluator(workspace, *pass.program),
        reporter{workspace, str(pass.syntax->name()), str(pass.file->name())}, direction(direction),
        reversed(direction == Direction::Down),
        automatic(this->pass.product() || this->pass.trigger()), judge(judge) {}

  void run(ArrayRef<Value *> options) {
    auto body = [&]() -> Error {
      for (auto [option, given] : llvm::zip(each(pass.options()), options)) {
        Value *value = given ? given : TRY(evaluator.evaluate(evaluator.term(child(*option, 0))));
        bool widens = typeNamed(str(option->detail())) == types::real && isa<Int>(value);
        evaluator.bind(nameIn(*option), widens ? graph.real(realOf(value)) : value);
      }
      return block(evaluator.term(*pass.body()));
    };
    reporter.absorb(body(), nullptr);
    reporter.absorb(keys.finish(), nullptr);
    for (const auto &[statement, complaint] : unmatched) {
      reporter.line = statement->line;
      if (!complaint.empty())
        reporter.say(Severity::Error, complaint, nullptr).help =
            statement->kind == K::Keys
                ? "if that can be right, write `optional` before the statement"
                : "if that can be right, put the statement inside `if has PLACE { }`";
    }
  }

private:
  /// What the message of a statement's edit depends on: the verb, the key and the new name.
  using Wording = std::tuple<const char *, Value *, const char *>;

  Error block(const Term &node) {
    Evaluator::Scope scope(evaluator);
    for (const Term &item : node.parts)
      if (!reversed || isPreamble(item))
        TRY(statement(item));
    for (const Term &item : llvm::reverse(node.parts.take_front(reversed ? SIZE_MAX : 0)))
      if (!isPreamble(item))
        TRY(statement(item));
    return Error::success();
  }

  Error statement(const Term &node) {
    TRY(keys.prepareFor(node));
    TRY(charge(node));
    running = &node;
    reporter.line = node.line;
    reporter.optional = node.flag || automatic;
    evaluator.keepTraceIf(llvm::is_contained(
        {K::Let, K::If, K::For, K::Only, K::Require, K::Assign, K::Drop}, node.kind));
    switch (node.kind) {
    case K::Match:
      return match(node);
    case K::Let:
      evaluator.bind(node.name, TRY(evaluator.evaluate(node[0])));
      return Error::success();
    case K::If:
      return block(node[TRY(evaluator.holds(node[0])) ? 1 : 2]);
    case K::For:
      return loop(node);
    case K::Only: {
      llvm::SaveAndRestore forwards(reversed, false);
      return (node.word == Word::Down) == (direction == Direction::Down) ? block(node[0])
                                                                         : Error::success();
    }
    case K::Require:
      return TRY(evaluator.holds(node[0])) ? Error::success()
                                           : refuse(TRY(evaluator.text(node[1])));
    case K::Say:
      if (node.text == "error")
        return reporter.mistake(TRY(evaluator.text(node[0])), subject.value);
      reporter.say(node.text == "warn" ? Severity::Warning : Severity::Note,
                   TRY(evaluator.text(node[0])), subject.value);
      return Error::success();
    case K::Assign:
      return assign(node);
    case K::Move:
      return move(node);
    case K::Drop: {
      Place place = TRY(evaluator.place(node[0]));
      TRY(expectFilled(node, place));
      return drop(node[0], place);
    }
    case K::SetClass:
      return setClass(node);
    case K::Replace:
      return replace(node);
    case K::RenameGlobal:
      return renameGlobals(workspace, reporter,
                           node.text == "class" ? NameKind::Global : NameKind::Package,
                           node[reversed].text, node[!reversed].text);
    default:
      return editKeys(node);
    }
  }

  /// Pays for what a statement does beyond evaluating its expressions. The findings are those of
  /// the statements before it.
  Error charge(const Term &node) {
    WorkLimit &work = workspace.work;
    size_t findings = workspace.report.findings().size();
    for (; findingsCharged < findings; ++findingsCharged)
      TRY(work.keepValues(WorkLimit::messageCost +
                          Budget::costOf(workspace.report.findings()[findingsCharged].message)));
    if (node.kind == K::Match || node.kind == K::RenameGlobal)
      return work.spendSteps(searches.insert(&node).second ? 1 : 16 * (graph.nodes().size() + 1));
    return llvm::is_contained({K::Assign, K::Move, K::Drop, K::Replace}, node.kind)
               ? work.keepValues(1)
               : work.spendSteps(1);
  }

  /// A statement that runs must find something at least once.
  Error expectMatch(const Term &node, bool matched, function_ref<Expected<std::string>()> explain) {
    if (reporter.optional)
      return Error::success();
    auto [complaint, isNew] = unmatched.try_emplace(&node);
    if (matched)
      complaint->second.clear();
    else if (isNew)
      complaint->second = TRY(explain());
    return Error::success();
  }

  Error expectFilled(const Term &node, const Place &place) {
    return expectMatch(node, place.value != nullptr, [&] {
      SmallVector<StringRef> names;
      if (auto *owner = dyn_cast_if_present<Node>(place.owner))
        forEachChild(*owner, [&](Step step, Value *) {
          if (auto name = textOf(step.key))
            names.push_back(*name);
        });
      return "the rule never finds " + describe(place.key) +
             didYouMean(Step{.key = place.key}.str(), names);
    });
  }

  Error editKeys(const Term &node) {
    evaluator.keyEditsWait = true;
    return expectMatch(node, TRY(keys.run(*node.syntax, subject.value, reversed)),
                       [&] { return keys.explainNoMatch(*node.syntax, reversed); });
  }

  Error loop(const Term &node) {
    SmallVector<Value *> elements = TRY(evaluator.elements(node[0]));
    if (reversed)
      std::reverse(elements.begin(), elements.end());
    for (Value *element : elements) {
      Evaluator::Scope scope(evaluator);
      evaluator.bind(node.name, element);
      TRY(block(node[1]));
    }
    return Error::success();
  }

  /// Whether a match only asks about tensors, and then does nothing in this direction.
  bool isIdle(const Term &match) const {
    return automatic && str(match.syntax->detail()) == "tensor" &&
           llvm::all_of(each(match[3].syntax->children()), [&](const Syntax *statement) {
             return statement->kind() == K::Only &&
                    (nameIn(*statement) == "down") != (direction == Direction::Down);
           });
  }

  Error match(const Term &node) {
    if (isIdle(node))
      return Error::success();
    evaluator.keyEditsWait = false;
    const Term *body = nullptr;
    Error outcome = forEachMatch(workspace, evaluator, reporter, node, [&](const Match &found) {
      if (!body)
        body = &evaluator.term(*node[3].syntax);
      llvm::SaveAndRestore inside(subject, found);
      return block(*body);
    });
    reporter.absorb(keys.finish(), nullptr);
    replacements.apply(reporter);
    return outcome;
  }

  /// A guess is worth reporting once something is done because of it.
  void admitGuess() {
    if (!subject.guess || !workspace.admittedGuesses.insert(subject.value).second)
      return;
    std::string name = classOf(subject.value)->fullName();
    StringRef base = str(subject.guess->name());
    workspace.report
        .warning(formatted("{0} is taken for a subclass of {1}, by its attributes", name, base),
                 subject.value)
        .help = formatted("settle it with {0}, or with torch.nn.Module if it is none",
                          shellWord("--assume=" + name + "=" + base.str()));
  }

  Error refuse(const Twine &message) {
    evaluator.keepTraceIf(false);
    admitGuess();
    return reporter.refuse(message, subject.value);
  }

  /// Reports an edit. A computed key is left out of the message, so that such edits count together.
  /// `value` is the one stored, and `newName` the name that a move gives. Each kind of statement
  /// says whether its edit `matters`: whether a release needs it to load and run the file alike.
  void changed(StringRef verb, const Term &written, const Place &place, bool matters,
               Value *value = nullptr, StringRef newName = {}) {
    admitGuess();
    auto name = textOf(place.key);
    bool named = name && (written.kind == K::Attribute || written[1].isLiteral());
    // Wording the message would take longer than the edit.
    Wording wording{verb.data(), named ? place.key : nullptr, newName.data()};
    auto &[lastWording, finding] = lastChanges[running];
    if (std::exchange(lastWording, wording) == wording) {
      ++finding->count;
    } else {
      std::string rest = newName.empty() ? "" : " to " + newName.str();
      if (value && (*running)[1].isLiteral())
        rest = " = " + describe(value);
      finding = named ? &reporter.say(Severity::Change, verb + " " + *name + rest,
                                      subject.value ? subject.value : place.owner)
                      : &reporter.say(Severity::Change, verb + " an entry" + rest, place.owner,
                                      Step{.key = place.key}.str());
    }
    // What this pass has made is not yet part of the file.
    uint32_t neutralFrom = matters ? firstNewId : 0;
    finding->neutral = place.owner->id >= neutralFrom;
    evaluator.keepTraceIf(evaluator.trace &&
                          evaluator.trace->noteEdit(place, value, *finding, neutralFrom));
  }

  /// A release either supplies a plain default or lists it among its needs, which the profile
  /// checks. But a profile cannot tell what a user's subclass needs.
  bool additionMatters(const Term &node, const Place &place) const {
    Global *name = classOf(subject.value);
    if (subject.byClass && name && !name->isTorchs)
      return true;
    bool isPlainDefault =
        node.word == Word::Added || node.word == Word::Removed || node[1].isLiteral();
    bool isOfEveryModule =
        !subject.byClass && place.owner == subject.value && ModuleView::of(place.owner);
    return !isPlainDefault && !isOfEveryModule;
  }

  /// Whether the user's own code may be what reads this place.
  bool mustKeep(const Place &place) const {
    return subject.guess && place.isAttribute && place.owner == subject.value;
  }

  Error store(const Term &node, const Place &place) {
    Value *value = TRY(inPlaceOf(workspace, place.value, TRY(evaluator.evaluate(node[1]))));
    if (!place.owner)
      return fail("the rule writes under {0}, which is not there", describe(place.key));
    if (evaluator.read(place) && isSameConstant(value, place.value))
      return Error::success();
    if (evaluator.trace && !place.value && !subject.isModule)
      evaluator.trace->noteTables();
    TRY(workspace.places.set(place, value));
    if (place.value)
      changed("set", node[0], place, isTensorLike(place.value) || !equal(value, place.value),
              value);
    else
      changed("added", node[0], place, additionMatters(node, place), value);
    return Error::success();
  }

  /// A value that is only compared with, and so need not be made anew for each subject.
  Expected<Value *> model(const Term &expression) {
    if (!expression.isClosed)
      return evaluator.evaluate(expression);
    Value *&known = models[&expression];
    return known ? known : known = TRY(evaluator.evaluate(expression));
  }

  Error assign(const Term &node) {
    Place place = TRY(evaluator.place(node[0]));
    if (node.word == (reversed ? Word::Added : Word::Removed)) {
      if (evaluator.read(place) && !equal(evaluator.inspect(place.value), TRY(model(node[1]))))
        TRY(refuse(formatted("{0} cannot express {1}={2}", destination(),
                             Step{.key = place.key}.str(), describe(place.value))));
      return drop(node[0], place);
    }
    if (place.value && node.word == Word::Add)
      return fail("{0} is there already", describe(place.key));
    return place.value && node.word != Word::Set ? Error::success() : store(node, place);
  }

  std::string destination() const {
    if (str(pass.product()) == "torch" && workspace.settings.target)
      return "torch " + workspace.settings.target->getAsString();
    if (!pass.product())
      return "the result of this pass";
    return formatted("{0} {1} {2}", str(pass.product()), reversed ? "before" : "from",
                     str(pass.since()));
  }

  Error drop(const Term &written, const Place &place) {
    if (!evaluator.read(place) || mustKeep(place))
      return Error::success();
    TRY(workspace.places.erase(place));
    // A release ignores what it does not know, but for a weight.
    changed("dropped", written, place, isTensorLike(place.value));
    return Error::success();
  }

  Error move(const Term &node) {
    bool back = reversed && node.word == Word::Renamed;
    Place from = TRY(evaluator.place(node[back]));
    TRY(expectFilled(node, from));
    if (!from.value)
      return Error::success();
    const Term &written = node[!back];
    Place to = TRY(evaluator.place(written));
    if (to.value && mustKeep(from))
      return Error::success();
    if (!to.owner || to.value)
      return fail(to.value ? "{0} cannot move to {1}, which is taken"
                           : "{0} cannot move under {1}, which is not there",
                  describe(from.key), describe(to.key));
    // A parameter, buffer or child that gets a new name in its module stays what it is.
    if (written.kind == K::Attribute && to.owner == from.owner && from.table)
      to.table = from.table;
    TRY(mustKeep(from) ? workspace.places.set(to, from.value) : workspace.places.move(from, to));
    bool named = written.kind == K::Attribute && !equal(from.key, to.key);
    changed("moved", node[back], from, !isa<None>(from.value) && workspace.places.wasFilled(from),
            nullptr, named ? written.text : "");
    return Error::success();
  }

  Error setClass(const Term &node) {
    Value *instance = TRY(evaluator.evaluate(node[0]));
    Global *name = TRY(globalNamed(graph, TRY(evaluator.text(node[1])))), *old = classOf(instance);
    if (!old)
      return fail("{0} has no class to change", describe(instance));
    if (old == name)
      return Error::success();
    cast<Object>(instance)->setOperand(0, name);
    reporter.change(old->fullName() + " became " + name->fullName(), instance);
    return Error::success();
  }

  Error replace(const Term &node) {
    Value *old = TRY(evaluator.evaluate(node[0])), *replacement = TRY(evaluator.evaluate(node[1]));
    if (old == replacement)
      return Error::success();
    replacement = TRY(inPlaceOf(workspace, old, replacement));
    admitGuess();
    if (judge)
      replacement = TRY(judge(reporter, old, replacement));
    else
      reporter.change(kindOf(old) + " became " + kindOf(replacement), old);
    return replacement ? replacements.add(old, replacement) : Error::success();
  }

  Workspace &workspace;
  Graph &graph;
  const fb::Pass &pass;
  Evaluator evaluator;
  PassReporter reporter;
  Direction direction;
  bool reversed, automatic;
  ReplacementJudge judge;
  Match subject;
  Replacements replacements;
  const Term *running = nullptr;
  /// Values from here on are the work of this pass.
  uint32_t firstNewId = graph.make<None>()->id;
  KeyEditor keys{evaluator, reporter};
  /// The statements that have searched the whole graph. Only doing so again is charged.
  llvm::DenseSet<const Term *> searches;
  size_t findingsCharged = workspace.report.findings().size();
  llvm::DenseMap<const Term *, Value *> models;
  llvm::DenseMap<const Term *, std::pair<Wording, Finding *>> lastChanges;
  /// For each edit that has run: why it must match and has not yet, or nothing.
  llvm::MapVector<const Term *, std::string> unmatched;
};

} // namespace

void runRulePass(Workspace &workspace, const RulePass &pass, Direction direction,
                 ArrayRef<Value *> options, ReplacementJudge judge) {
  size_t known = workspace.graph.storages().size();
  Rewriter(workspace, pass, direction, judge).run(options);
  workspace.report.noteArithmetic(workspace.graph.storages().drop_front(known),
                                  str(pass.syntax->name()));
}

} // namespace ckpt
