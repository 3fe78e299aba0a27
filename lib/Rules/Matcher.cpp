#include "Rules/Matcher.h"

#include "IR/Paths.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

class Matcher {
public:
  Matcher(Workspace &workspace, Evaluator &evaluator, Voice &voice, const Syntax &clause,
          function_ref<Error(const Match &)> body)
      : workspace(workspace), evaluator(evaluator), voice(voice), clause(clause),
        classes(child(clause, 0)), kind(str(clause.detail())), body(body) {}

  Error run() {
    Voice own = voice;
    std::shared_ptr<const Subjects> subjects = workspace.subjects();
    std::vector<Value *> candidates =
        kind == "value" ? std::vector<Value *>() : candidatesIn(*subjects);
    if (isGiven(child(clause, 1)))
      TRY(tryPaths(candidates));
    else
      for (Value *candidate : candidates)
        attempt(candidate);
    return matched ? Error::success() : own.matchedNothing([&] { return explain(*subjects); });
  }

private:
  std::vector<Value *> candidatesIn(const Subjects &subjects) {
    if (kind != "module" && kind != "object") {
      const auto &nodes = kind == "optimizer" ? subjects.optimizers
                          : kind == "dict"    ? subjects.dicts
                                              : subjects.stateDicts;
      return {nodes.begin(), nodes.end()};
    }
    std::vector<Value *> candidates;
    for (const auto &[name, instances] : subjects.byClass) {
      if ((kind == "module" && instances.modules.empty()) ||
          evaluator.classBelongs(*name, classes) == false)
        continue;
      llvm::append_range(candidates, instances.modules);
      if (kind == "object")
        llvm::append_range(candidates, instances.others);
    }
    return candidates;
  }

  Error tryPaths(ArrayRef<Value *> candidates) {
    KeyPattern pattern = TRY(KeyPattern::parse(nameIn(child(clause, 1))));
    Captures bound = evaluator.boundIn(pattern);
    llvm::DenseSet<Value *> wanted(candidates.begin(), candidates.end()), seen;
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
      attempt(value);
    }
    return Error::success();
  }

  void attempt(Value *candidate) {
    auto work = [&]() -> Error {
      Match match{.value = candidate, .byClass = isGiven(classes)};
      voice.line = clause.line();
      if (!TRY(evaluator.belongs(candidate, classes, &match.guess)))
        return Error::success();
      Evaluator::Scope scope(evaluator);
      evaluator.bind(nameIn(clause), candidate);
      if (!TRY(evaluator.holds(child(clause, 2))))
        return Error::success();
      matched = true;
      return body(match);
    };
    voice.absorb(work(), candidate);
  }

  std::string explain(const Subjects &subjects) {
    std::string message = "no " + kind.str() + " in the file fits this match";
    if (isGiven(child(clause, 1)))
      return message + didYouMean(nameIn(child(clause, 1)),
                                  SmallVector<StringRef>(paths.begin(), paths.end()));
    if (!isGiven(classes))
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
  Voice &voice;
  const Syntax &clause, &classes;
  StringRef kind;
  function_ref<Error(const Match &)> body;
  std::vector<std::string> paths;
  bool matched = false;
};

} // namespace

Error forEachMatch(Workspace &workspace, Evaluator &evaluator, Voice &voice, const Syntax &clause,
                   function_ref<Error(const Match &)> body) {
  return Matcher(workspace, evaluator, voice, clause, body).run();
}

} // namespace ckpt
