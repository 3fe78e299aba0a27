#include "Rules/Run/Matcher.h"

#include "IR/Paths.h"
#include "Rules/Keys/KeySpace.h"
#include "Rules/Run/Replacements.h"
#include "Support/Text.h"

#include "llvm/ADT/ScopeExit.h"

namespace ckpt {
namespace {

void prefetchParts(const Tensor &tensor) {
  __builtin_prefetch(tensor.shape.data());
  if (Storage *storage = tensor.storage())
    __builtin_prefetch(&storage->device);
}

class Matcher {
public:
  Matcher(Workspace &workspace, Evaluator &evaluator, PassReporter &reporter, const Term &clause,
          function_ref<Error(const Match &)> body)
      : workspace(workspace), evaluator(evaluator), reporter(reporter), clause(clause),
        classes(*clause[0].syntax), byClass(isGiven(classes)), kind(str(clause.syntax->detail())),
        body(body) {}

  Error run() {
    PassReporter own = reporter;
    std::shared_ptr<const Subjects> subjects =
        kind == "tensor" ? workspace.graph.subjectsAndTensors() : workspace.graph.subjects();
    if (kind == "model")
      models = TRY(modelsIn(workspace.graph));
    if (clause[1].isGiven())
      TRY(tryPaths(*subjects));
    else if (!isHopeless())
      forEachGroup(*subjects, [&](auto group) { tryAll(group); });
    return matched ? Error::success() : own.matchedNothing([&] { return explain(*subjects); });
  }

private:
  /// Gives the candidates in groups. The instances in a group have one class.
  void forEachGroup(const Subjects &subjects, auto visit) {
    if (kind == "global") {
      visit(ArrayRef(globalsAsData(workspace.graph)));
    } else if (kind == "set") {
      visit(ArrayRef(collect<Set>(workspace.graph)));
    } else if (isByInstance) {
      for (const auto &[name, instances] : subjects.byClass) {
        if ((takesModules && instances.modules.empty()) ||
            evaluator.classBelongs(*name, classes) == false)
          continue;
        visit(ArrayRef(instances.modules));
        if (!takesModules)
          visit(ArrayRef(instances.others));
      }
    } else if (kind != "value") {
      visit(ArrayRef(kind == "optimizer" ? subjects.optimizers
                     : kind == "tensor"  ? subjects.tensors
                     : kind == "model"   ? models
                     : kind == "dict"    ? subjects.dicts
                                         : subjects.stateDicts));
    }
  }

  /// A class set may have to make guesses, and so is tried on every subject.
  bool isHopeless() { return !byClass && evaluator.cannotHold(clause[2], clause.name); }

  /// The way to an instance's attributes is a chain of cache misses, so a batch takes each link of
  /// it together.
  void tryAll(auto candidates) {
    constexpr size_t batchSize = 32;
    isRestOfGroupIdle = false;
    for (size_t start = 0; start < candidates.size() && !isRestOfGroupIdle; start += batchSize) {
      auto batch = candidates.slice(start).take_front(batchSize);
      for (Value *next : candidates.slice(start + batch.size()).take_front(batchSize))
        __builtin_prefetch(next);
      for (Value *candidate : batch)
        if (auto *object = dyn_cast<Object>(candidate))
          object->prefetchRow();
        else if (Tensor *tensor = tensorOf(candidate))
          prefetchParts(*tensor);
      for (Value *candidate : batch)
        if (auto *object = dyn_cast<Object>(candidate))
          __builtin_prefetch(object->finalState());
      for (Value *candidate : batch)
        if (Table attributes = Table::attributesOf(candidate))
          attributes.node()->prefetchRow();
      for (Value *candidate : batch)
        if (Error error = isRestOfGroupIdle ? Error::success() : attempt(candidate))
          reporter.absorb(std::move(error), candidate);
    }
  }

  Error tryPaths(const Subjects &subjects) {
    KeyPattern pattern = TRY(KeyPattern::parse(clause[1].text));
    Captures bound = evaluator.boundIn(pattern);
    llvm::DenseSet<Value *> wanted, seen;
    forEachGroup(subjects, [&](auto group) { wanted.insert_range(group); });
    SmallVector<std::pair<Value *, Captures>, 0> found;
    TRY(forEachPath(workspace.graph, [&](StringRef path, Value *value) {
      if (kind != "value" && !wanted.contains(value))
        return;
      if (paths.size() < mostSuggestions)
        paths.push_back(path.str());
      Captures captures = bound;
      if (pattern.match(path, captures) && (!isa<Node>(value) || seen.insert(value).second))
        found.emplace_back(value, std::move(captures));
    }));
    for (const auto &[value, captures] : found) {
      Evaluator::Scope scope(evaluator);
      evaluator.bind(captures);
      reporter.absorb(attempt(value), value);
    }
    return Error::success();
  }

  Error attempt(Value *candidate) {
    Match match{.value = candidate, .byClass = byClass, .isModule = takesModules};
    reporter.line = clause.line;
    if (byClass && !TRY(evaluator.belongs(candidate, classes, &match.guess)))
      return Error::success();
    // A path binds captures, which differ from one subject to the next.
    bool isAlone = match.guess || clause[1].isGiven() || evaluator.keyEditsWait;
    Trace::Subject subject(candidate);
    Trace::Kin kin = isAlone ? Trace::Kin() : Trace::kinOf(subject);
    if (!kin.first)
      return runOn(match, nullptr);
    if (kin != lastKin)
      family = &families[lastKin = kin];
    for (const Trace &known : family->traces)
      if (known.fits(subject))
        return known.isIdle() ? Error::success() : known.repeat(subject, workspace);
    if (family->recordings++ >= mostRecordings)
      return runOn(match, nullptr);
    return record(match);
  }

  [[gnu::noinline]] Error record(const Match &match) {
    Trace trace(match.value, workspace.graph);
    return runOn(match, &trace);
  }

  Error runOn(const Match &match, Trace *trace) {
    evaluator.record(trace);
    llvm::scope_exit stop([&] { evaluator.record(nullptr); });
    Evaluator::Scope scope(evaluator);
    evaluator.bind(clause.name, match.value);
    if (TRY(evaluator.holds(clause[2]))) {
      matched = true;
      TRY(body(match));
    }
    if (!evaluator.trace)
      return Error::success();
    family->traces.push_back(*trace);
    isRestOfGroupIdle = isByInstance && trace->isIdleForClass(workspace.places) &&
                        evaluator.classBelongs(*classOf(match.value), classes) == true;
    return Error::success();
  }

  std::string explain(const Subjects &subjects) {
    std::string message = "no " + kind.str() + " in the file fits this match";
    if (clause[1].isGiven())
      return message +
             didYouMean(clause[1].text, SmallVector<StringRef>(paths.begin(), paths.end()));
    if (!byClass)
      return message;
    SmallVector<StringRef> names;
    for (const auto &entry : subjects.byClass) {
      const fb::Class *facts = workspace.ancestry.findClass(entry.first->fullName());
      names.push_back(facts ? str(facts->name()) : workspace.graph.keep(entry.first->fullName()));
    }
    StringRef first = nameIn(child(classes, 0));
    return message + (llvm::is_contained(names, first) ? "" : didYouMean(first, names));
  }

  static constexpr size_t mostSuggestions = 10000, mostRecordings = 8;

  Workspace &workspace;
  Evaluator &evaluator;
  PassReporter &reporter;
  const Term &clause;
  const Syntax &classes;
  bool byClass;
  StringRef kind;
  bool takesModules = kind == "module", isByInstance = takesModules || kind == "object";
  function_ref<Error(const Match &)> body;
  std::vector<std::string> paths;
  std::vector<Node *> models;
  struct Family {
    SmallVector<Trace, 0> traces;
    /// Those that were given up count too.
    size_t recordings = 0;
  };
  llvm::DenseMap<Trace::Kin, Family> families;
  Trace::Kin lastKin;
  Family *family = nullptr;
  bool matched = false, isRestOfGroupIdle = false;
};

} // namespace

Error forEachMatch(Workspace &workspace, Evaluator &evaluator, PassReporter &reporter,
                   const Term &clause, function_ref<Error(const Match &)> body) {
  return Matcher(workspace, evaluator, reporter, clause, body).run();
}

} // namespace ckpt
