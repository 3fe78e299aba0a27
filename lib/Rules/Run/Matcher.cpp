#include "Rules/Run/Matcher.h"

#include "IR/Paths.h"
#include "Rules/Keys/KeySpace.h"
#include "Rules/Run/Replacements.h"
#include "Rules/Run/TraceBook.h"
#include "Support/Text.h"

#include "llvm/ADT/ScopeExit.h"

namespace ckpt {
namespace {

/// The way to a candidate's attributes or shape is a chain of cache misses. This fetches one link
/// of it for each of a few candidates that are soon to come.
[[gnu::always_inline]] inline void prefetchAhead(auto candidates, size_t position) {
  constexpr size_t stride = 5;
  if (position + 4 * stride >= candidates.size())
    return;
  auto ahead = [&](size_t strides) -> Value * { return candidates[position + strides * stride]; };
  auto onlyValueOf = [](Value *value) {
    auto *object = dyn_cast<Object>(value);
    return object && object->size() == 1 ? object->slots()[0] : nullptr;
  };
  __builtin_prefetch(ahead(4));
  if (auto *object = dyn_cast<Object>(ahead(3))) {
    object->prefetchRow();
    __builtin_prefetch(onlyValueOf(ahead(2)));
    if (auto *attributes = dyn_cast_if_present<Dict>(onlyValueOf(ahead(1))))
      attributes->prefetchRow();
  } else if (Tensor *tensor = tensorOf(ahead(2))) {
    __builtin_prefetch(tensor->shape.data());
    if (Storage *storage = tensor->storage())
      __builtin_prefetch(&storage->device);
  }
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

  void tryAll(auto candidates) {
    isRestOfGroupIdle = false;
    for (size_t at = 0; at < candidates.size() && !isRestOfGroupIdle; ++at) {
      prefetchAhead(candidates, at);
      Trace::Subject subject(candidates[at]);
      const Trace *known = evaluator.keyEditsWait ? nullptr : traces.find(subject);
      if (known && known->isIdle())
        continue;
      reporter.line = clause.line;
      if (Error error = known ? known->repeat(subject, workspace) : attempt(subject.value))
        reporter.absorb(std::move(error), subject.value);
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

  [[gnu::noinline]] Error attempt(Value *candidate) {
    Match match{.value = candidate, .byClass = byClass, .isModule = takesModules};
    reporter.line = clause.line;
    if (byClass && !TRY(evaluator.belongs(candidate, classes, &match.guess)))
      return Error::success();
    // A path binds captures, which differ from one subject to the next.
    if (match.guess || clause[1].isGiven() || evaluator.keyEditsWait)
      return runOn(match, nullptr).takeError();
    const Trace *learned = TRY(traces.learn(Trace::Subject(candidate), workspace.graph,
                                            [&](Trace *trace) { return runOn(match, trace); }));
    isRestOfGroupIdle = learned && isByInstance && learned->isIdleForClass(workspace.places) &&
                        evaluator.classBelongs(*classOf(candidate), classes) == true;
    return Error::success();
  }

  /// Returns whether `trace` has recorded the whole run.
  Expected<bool> runOn(const Match &match, Trace *trace) {
    evaluator.record(trace);
    llvm::scope_exit stop([&] { evaluator.record(nullptr); });
    Evaluator::Scope scope(evaluator);
    evaluator.bind(clause.name, match.value);
    if (TRY(evaluator.holds(clause[2]))) {
      matched = true;
      TRY(body(match));
    }
    return evaluator.trace != nullptr;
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

  static constexpr size_t mostSuggestions = 10000;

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
  TraceBook traces;
  bool matched = false, isRestOfGroupIdle = false;
};

} // namespace

Error forEachMatch(Workspace &workspace, Evaluator &evaluator, PassReporter &reporter,
                   const Term &clause, function_ref<Error(const Match &)> body) {
  return Matcher(workspace, evaluator, reporter, clause, body).run();
}

} // namespace ckpt
