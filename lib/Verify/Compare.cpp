#include "Verify/Compare.h"

#include "Formats/Open.h"
#include "Layers/Assumed.h"
#include "Layers/Packed.h"
#include "Layers/Schedulers.h"
#include "Layers/Trial.h"
#include "Support/Progress.h"
#include "Verify/Loading.h"
#include "Verify/Replay.h"
#include "Verify/Tensors.h"
#include "Verify/Witness/Witness.h"

namespace ckpt {
namespace {

bool canTie(const Graph &graph) {
  return graph.joinedFrom != dcpFormat().name && graph.joinedFrom != dcpSafetensorsFormat().name;
}

class Comparison {
public:
  Comparison(Graph &a, Graph &b, const Plan &plan, Replay &replayed, Engine &engine)
      : a(a), b(b), plan(plan), replayed(replayed), alignment(*replayed.alignment), engine(engine),
        loaderA(engine, a), loaderB(engine, b),
        blankA{loaderA, plan.settings.source, &plan.settings.assumedBases},
        blankB{loaderB,
               replayed.inferred.empty() && !plan.target ? plan.settings.source
                                                         : plan.settings.target,
               &plan.settings.assumedBases} {
    for (Node *node : a.nodes())
      if (replayed.edited && !hasNewWeights && isa<Object, Dict>(node))
        originals[node] = node;
  }

  Expected<Judgement> run() {
    Loader expected(engine, replayed.edited ? *replayed.edited : a);
    TRY(compareElements(alignment, expected, loaderB, judgement));
    if (!replayed.report.has(Severity::Error))
      TRY(witness(replayed.transcript, expected, judgement));
    compareSharing(alignment, !formatOf(b).traits.holdsBareTensors && canTie(a) && canTie(b),
                   judgement);
    runLayers();
    if (hasNewWeights && judgement.layers.total > 0)
      judgement.skip("a pass computes new weights, so the layers are not compared with the first "
                     "file's own",
                     std::nullopt);
    runAssumedLayers();
    runOptimizers();
    runSchedulers();
    TRY(engine.check());
    for (uint32_t index : alignment.others)
      judgement.skip("only the attributes of " + describe(alignment.pairs[index].a) +
                         " are compared",
                     alignment.pairs[index].path.str());
    judgeStructure();
    judgeEmptiness();
    judgeEdits();
    return std::move(judgement);
  }

private:
  /// Layers run as the first file has them, untouched by any rule. Reading a file twice numbers
  /// its nodes alike, and rules edit them in place.
  Subject subjectFor(Value *edited, function_ref<bool(Value *)> isOfKind) {
    Value *original = originals[edited];
    return {original && isOfKind(original) ? original : edited, blankA};
  }

  /// Whether it ran alike in both files. `subject` gives the name of the class.
  bool record(const Trial &trial, Value *subject, function_ref<std::string()> path, StringRef kind,
              Judgement::Level &level) {
    level.checked += trial.outcome != Trial::Outcome::NotRun;
    level.distance.take(trial.distance.value_or(Distance()));
    std::string type = classOf(subject) ? classOf(subject)->name.str() + ": " : "";
    if (!trial.gap.empty())
      judgement.skip(type + trial.gap, path());
    if (trial.outcome == Trial::Outcome::NotRun)
      judgement.skip(type + trial.message, path());
    else if (trial.outcome == Trial::Outcome::Different)
      judgement.differences.push_back({kind, path(), type + trial.message, trial.distance});
    return trial.outcome == Trial::Outcome::Same;
  }

  void record(uint32_t index, Trial trial, StringRef kind, Judgement::Level &level) {
    const Pair &pair = alignment.pairs[index];
    if (record(trial, pair.a, [&] { return pair.path.str(); }, kind, level))
      understood[index] = std::move(trial.consulted);
  }

  /// Children go first, and a layer around one that differs is not run: it would only say the same.
  void runLayers() {
    std::vector<uint32_t> order = alignment.modules, ends(alignment.pairs.size());
    for (uint32_t index : llvm::reverse(order)) {
      ends[index] = std::max(ends[index], index);
      if (uint32_t owner = alignment.pairs[index].owner; owner != Pair::none)
        ends[owner] = std::max(ends[owner], ends[index]);
    }
    llvm::sort(order, [&](uint32_t x, uint32_t y) {
      return std::pair(ends[x], y) < std::pair(ends[y], x);
    });

    Progress progress("running layers", order.size(), Progress::Unit::Items);
    llvm::DenseSet<uint32_t> spoiled;
    for (uint32_t index : order) {
      const Pair &pair = alignment.pairs[index];
      Subject first = subjectFor(pair.a, isLayer);
      Run run = blankA;
      Layer layer(run, *asLayer(a, first.value));
      Global *type = classOf(first.value);
      size_t known = judgement.differences.size();
      if (!onlyHolds(layer)) {
        judgement.layers.total += !layer.kind().empty() || (type && type->isTorchs);
        if (!spoiled.contains(index))
          record(index, tryLayers(first, {pair.b, blankB}), "layer", judgement.layers);
      }
      if (pair.owner != Pair::none &&
          (spoiled.contains(index) || judgement.differences.size() > known))
        spoiled.insert(pair.owner);
      progress.advance(1);
    }
  }

  /// The layers of state dicts that `--assume-at` names.
  void runAssumedLayers() {
    std::vector<StringRef> prefixes(plan.settings.assumedAt.keys().begin(),
                                    plan.settings.assumedAt.keys().end());
    if (prefixes.empty())
      return;
    llvm::sort(prefixes);
    llvm::StringSet<> found;
    auto isStateDict = [](Value *value) { return StateDictView::of(value).has_value(); };
    for (const Pair &pair : alignment.pairs) {
      if (!isStateDict(pair.a) || !isStateDict(pair.b) || pair.owner != Pair::none)
        continue;
      // The prefixes are those of the keys that the named passes leave.
      bool isEdited = replayed.edited && !plan.passes.empty();
      Value *first = isEdited ? pair.a : subjectFor(pair.a, isStateDict).value;
      Graph &home = replayed.edited && first == pair.a ? *replayed.edited : a;
      StateDictView stateA = *StateDictView::of(first), stateB = *StateDictView::of(pair.b);
      for (StringRef prefix : prefixes) {
        StringRef type = plan.settings.assumedAt.find(prefix)->second;
        Value *mine = buildAssumedLayer(home, blankA.release, stateA, prefix, type);
        Value *theirs = buildAssumedLayer(b, blankB.release, stateB, prefix, type);
        if (!mine || !theirs)
          continue;
        found.insert(prefix);
        ++judgement.layers.total;
        record(
            tryLayers({mine, blankA}, {theirs, blankB}), mine,
            [&] { return joinPath(pair.path.str(), prefix); }, "layer", judgement.layers);
      }
    }
    for (StringRef prefix : prefixes)
      if (!found.contains(prefix))
        judgement.skip("a layer that --assume-at names has no weights in both files", prefix.str());
  }

  void runSchedulers() {
    judgement.schedulers.total = alignment.schedulers.size();
    auto isScheduler = [](Value *value) { return !kindOfScheduler(value).empty(); };
    for (uint32_t index : alignment.schedulers) {
      const Pair &pair = alignment.pairs[index];
      record(index, trySchedulers(subjectFor(pair.a, isScheduler), {pair.b, blankB}), "scheduler",
             judgement.schedulers);
    }
  }

  void runOptimizers() {
    auto isOptimizer = [](Value *value) { return OptimizerView::of(value).has_value(); };
    judgement.optimizers.total = alignment.optimizers.size();
    for (uint32_t index : alignment.optimizers) {
      const Pair &pair = alignment.pairs[index];
      Value *ported = replayed.report.portedOptimizers.contains(pair.a) ? pair.a : nullptr;
      record(index, tryOptimizers(subjectFor(pair.a, isOptimizer), {pair.b, blankB}, ported),
             "optimizer", judgement.optimizers);
    }
  }

  /// Whether releases differ in it, and it was seen or is known to leave the numbers alone.
  bool isHarmless(const Mismatch &mismatch) const {
    for (const Pair *at = &mismatch.at; at->parent != Pair::none; at = &alignment.pairs[at->parent])
      if (textOf(at->path.step.key) == "_metadata" &&
          StateDictView::of(alignment.pairs[at->parent].a))
        return !mismatch.at.a || !mismatch.at.b;
    StringRef name = textOf(mismatch.at.path.step.key).value_or("");
    auto options = understood.find(mismatch.at.owner);
    if (mismatch.at.owner == Pair::none || options == understood.end())
      return false;
    Value *only = !mismatch.at.a ? mismatch.at.b : !mismatch.at.b ? mismatch.at.a : nullptr;
    return only && !isa<Variable>(only) && !ModuleView::of(only) &&
           (hasNoBearing(name) || name.starts_with("_") || options->second.contains(name));
  }

  void judgeStructure() {
    std::vector<Difference> found;
    for (const Mismatch &mismatch : alignment.mismatches)
      if (isHarmless(mismatch))
        judgement.skip("an attribute differs, with no effect on what was compared",
                       mismatch.at.path.str());
      else
        found.push_back({mismatch.kind, mismatch.at.path.str(), mismatch.message});
    judgement.differences.insert(judgement.differences.begin(), found.begin(), found.end());
  }

  /// Only `select` is a request to drop all the tensors.
  void judgeEmptiness() {
    auto selects = [](const Invocation &each) { return each.pass->name == "select"; };
    if (judgement.tensors.total > 0 || !judgement.differences.empty() ||
        llvm::any_of(plan.passes, selects))
      return;
    if (llvm::any_of(collect<Storage>(a), [](Storage *storage) { return storage->count > 0; }))
      judgement.differences.push_back(
          {"only-in-a", "", "none of the first file's tensors is in the second"});
  }

  void judgeEdits() {
    judgement.inferred = replayed.inferred;
    for (const Finding &finding : replayed.report.findings())
      if (finding.severity == Severity::Error)
        judgement.differences.push_back({"refusal", finding.path.value_or(""),
                                         "ckpt-opt refuses these options: " + finding.message});
      else if (finding.severity == Severity::Warning)
        judgement.skip(finding.message, finding.path);
      else if (finding.severity == Severity::Change)
        judgement.edits.findings().push_back(finding);
  }

  Graph &a, &b;
  const Plan &plan;
  Replay &replayed;
  const Alignment &alignment;
  Engine &engine;
  Loader loaderA, loaderB;
  Run blankA, blankB;
  /// Arithmetic that the user has asked for is meant to change what the layers compute.
  bool hasNewWeights = llvm::any_of(replayed.report.arithmetic, [&](const auto &entry) {
    return computes(entry.first) && llvm::any_of(plan.passes, [&](const Invocation &named) {
             return named.pass->name == entry.second && named.pass->product.empty();
           });
  });
  SideTable<Value *> originals;
  /// For each layer and optimizer that ran alike, the options that it read.
  llvm::DenseMap<uint32_t, llvm::StringSet<>> understood;
  Judgement judgement;
};

} // namespace

Expected<Judgement> compareFiles(StringRef first, StringRef second, const Plan &given,
                                 const Registry &registry, Engine &engine) {
  Plan plan = given;
  if (plan.passes.empty() && isScriptFile(first))
    plan.passes.push_back(TRY(Invocation::parse("state-dict", registry)));
  Graph a, b;
  Report reading;
  TRY(openToCompare(a, first, plan, reading));
  TRY(openToCompare(b, second, {}, reading));
  if (b.joinedFrom == dcpFormat().name && plan.target)
    plan.settings.emit = "dcp";
  Replay replayed = TRY(replay(a, b, plan, registry));
  // This goes first, since the evaluator adds values of its own to the graphs.
  std::vector<Difference> obstacles =
      compareLoading(replayed.edited ? *replayed.edited : a, b, plan, registry.profiles());
  Judgement judgement = TRY(Comparison(a, b, plan, replayed, engine).run());
  llvm::append_range(judgement.differences, obstacles);
  if (plan.passes.size() > given.passes.size())
    judgement.inferred.insert(judgement.inferred.begin(), "--pass=state-dict");
  return judgement;
}

} // namespace ckpt
