#include "Passes/Pipeline.h"

#include "Container/Extras.h"
#include "Formats/Distributed/Dcp.h"
#include "Formats/Distributed/DcpIndex.h"
#include "Formats/Distributed/RankFile.h"
#include "Formats/Shards.h"
#include "IR/Verifier.h"
#include "Passes/CastLosses.h"
#include "Passes/History.h"
#include "Passes/Leftovers.h"
#include "Passes/Like/Like.h"
#include "Passes/PlainData.h"
#include "Passes/SpellOut.h"
#include "Passes/Strings.h"
#include "Passes/TrainingWatch.h"
#include "Target/Legality.h"
#include "Target/WeightsOnly.h"
#include "Torch/BackEnds.h"
#include "Torch/Devices.h"
#include "Torch/Encodings.h"
#include "Torch/Raise.h"

namespace ckpt {
namespace {

class Pipeline {
public:
  Pipeline(Graph &graph, const Plan &plan, const Registry &registry, Report &report,
           PassObserver observer)
      : graph(graph), plan(plan), registry(registry), report(report), observer(observer),
        settings(plan.settings),
        workspace(graph, report, registry.profiles(), settings, registry.programs()) {}

  Error run() {
    Error error = transform();
    // Whatever is refused for one rank's file, the whole checkpoint may allow.
    if (report.has(Severity::Error) && (!part.empty() || !describePart(graph).empty()))
      report.addHelp(adviceForPart(graph));
    TRY(std::move(error));
    TRY(report.outcome());
    keepLiveCasts(graph, report);
    if (!plan.spelledOut.empty())
      spellOut(graph, plan.spelledOut);
    return Error::success();
  }

private:
  Error transform() {
    Locator locator(graph, report);
    report.accepted = plan.accepted;
    for (const auto &[name, doubt] : std::exchange(graph.doubts, {}))
      report.refuse(name, doubt);
    TRY(report.outcome());
    if (plan.weightsOnly) {
      settings.loadable = plan.spelledOut;
      for (const flatbuffers::String *name : *restrictedLoader().globals())
        settings.loadable->insert(name->string_view());
    }
    if (plan.target || !plan.settings.mapLocation.empty())
      TRY(raiseEmbeddedSaves(graph, report));
    if (!plan.settings.mapLocation.empty() || plan.weightsOnly || format.traits.holdsBareTensors)
      TRY(storeBackEndTensors(graph, report));
    std::optional<NativeEncodings> encodings;
    if (!plan.target)
      encodings.emplace(graph);
    TRY(plan.like.empty() ? invokeUsersPasses(plan.passes) : port());
    checkPartStaysOne();
    TRY(report.outcome());
    if (plan.like.empty() &&
        llvm::any_of(plan.passes, [](const Invocation &each) { return !each.pass->builtIn; }))
      if (auto state = findPositionalState(workspace); state && !TRY(modelsIn(graph)).empty())
        report.note(state->what.name + " goes by the order of the keys; if the new model defines "
                                       "its parameters in another order, add --like=NEW_MODEL",
                    state->owner);
    if (!plan.settings.mapLocation.empty())
      TRY(mapDevices());
    // The keys of a package are those that its own code asks for, in every release.
    if (!plan.writesPython())
      TRY(invokeAll(historyFor(registry, plan)));
    if (like && !report.has(Severity::Error))
      TRY(step("like", [&] { return like->check(); }));
    if (plan.target) {
      if (plan.weightsOnly)
        TRY(makePlain());
      if (plan.writesDcp())
        TRY(step("encode", [&] { return fitDcp(); }));
      TRY(step("encode", [&] { return encode(*plan.target); }));
      checkLegality(graph, *plan.target, registry.profiles(), report, settings.source);
    } else if (&format != &checkpointFormat()) {
      TRY(step("encode", [&] {
        format.fit(graph, report);
        return Error::success();
      }));
    } else if (encodings) {
      if (Archive &save = *graph.saves[0]; !format.owns(save.container)) {
        formatOf(graph).leave(save, report);
        report.change("encode", "container " +
                                    nameOf(std::exchange(save.container, Container::Zip)) +
                                    " became zip, as the output's name says");
      }
      encodings->applyToNewTensors(graph, report);
    }
    reportUnkept(graph, report, /*asked=*/plan.format != nullptr);
    if (plan.maxShardSize && !plan.writesDcp() && !report.has(Severity::Error))
      checkShardable(graph, report);
    if (auto python = plan.loadingPython())
      TRY(step("python-strings", [&] {
        (python->getMajor() < 3 ? convertStringsToPython2 : convertStringsToPython3)(graph, report);
        return Error::success();
      }));
    judgeRestrictedLoading();
    return Error::success();
  }

  /// Runs the user's passes under `--like`. For an optimizer in a file of its own, its model is put
  /// beside it while they run.
  Error port() {
    Like &port = like.emplace(workspace, TRY(NewModel::open(plan.like)), plan.passes);
    Archive &save = *graph.saves[0];
    if (!plan.optimizerOf.empty()) {
      if (graph.subjects()->optimizers.empty())
        return fail("--optimizer-of is for the file of an optimizer, and this one holds none");
      auto *both = graph.node<Dict>();
      both->setItem(graph.text("model"), TRY(CheckpointOption{plan.optimizerOf}.open(workspace)));
      both->setItem(graph.text("optimizer"), save.root());
      save.setRoot(both);
    }
    TRY(port.nameParameters());
    TRY(invokeUsersPasses(plan.passes));
    TRY(report.outcome());
    TRY(step("like", [&] { return port.arrange(); }));
    if (plan.optimizerOf.empty())
      return Error::success();
    TRY(port.check());
    like.reset();
    Value *optimizer = Table::of(save.root()).get("optimizer");
    if (!optimizer)
      return fail("the passes leave no optimizer to write");
    save.setRoot(optimizer);
    return Error::success();
  }

  /// Without what stands around them, the tensors of one rank would pass for the model's.
  void checkPartStaysOne() {
    if (!part.empty() && (plan.writesFolder() || &format != &formatOf(graph) ||
                          (describeUnmarkedPart(graph).empty() && StorageUsers(graph).anyTensor)))
      report.error("this file holds only " + part +
                   ", and the result would pass them off as whole");
  }

  Error fitDcp() {
    // An index without any item shows whether the target has the format at all.
    Graph index;
    TRY(buildDcpIndex(index, {}));
    if (Error error = convertDcpIndex(index, plan, registry))
      report.error(llvm::toString(std::move(error)));
    TRY(report.outcome());
    TRY(fitToDcp(graph, plan.target->version, report));
    return report.outcome();
  }

  uint64_t changeCount() const {
    uint64_t count = 0;
    for (const Finding &finding : report.findings())
      count += finding.severity == Severity::Change || finding.severity == Severity::Warning
                   ? finding.count
                   : 0;
    return count;
  }

  Error step(StringRef name, function_ref<Error()> work) {
    uint64_t before = observer ? changeCount() : 0;
    TRY(work());
    if (!observer || changeCount() == before || report.has(Severity::Error))
      return Error::success();
    TRY(within("the pass " + name + " broke the IR", verify(graph)));
    return observer(name);
  }

  Error invoke(const Invocation &invocation) {
    return step(invocation.pass->name, [&] {
      invocation.run(workspace);
      return Error::success();
    });
  }

  /// Passes that the user names or writes can do anything, so what they have done is checked.
  Error invokeUsersPasses(ArrayRef<Invocation> invocations) {
    TrainingWatch watch(workspace);
    for (const Invocation &invocation : invocations) {
      Locator locator(graph, report);
      TRY(step(invocation.pass->name, [&] { return runChecked(invocation, watch); }));
      // A later pass would only trip over what this one left undone.
      if (report.has(Severity::Error))
        return Error::success();
    }
    watch.finish();
    return Error::success();
  }

  Error runChecked(const Invocation &invocation, TrainingWatch &watch) {
    const Pass &pass = *invocation.pass;
    StorageUsers before(graph);
    TRY(watch.run(invocation));
    if (report.has(Severity::Error))
      return Error::success();
    StorageUsers after(graph);
    if (before.anyTensor && !after.anyTensor && !(pass.builtIn && pass.name == "select"))
      report
          .add(Severity::Error, "the result would hold none of the file's tensors", nullptr,
               pass.name)
          .help = "if that is meant, say what to keep with --pass='select{path=...}'";
    return format.traits.holdsBareTensors ? Error::success()
                                          : removeLeftovers(graph, before, after, report);
  }

  /// A pass that the user has named has run as they asked, and does not run again.
  bool isAutomatic(const Pass &pass) const {
    return pass.builtIn ||
           llvm::none_of(plan.passes, [&](const Invocation &named) { return named.pass == &pass; });
  }

  Error mapDevices() {
    TRY(step("map-location", [&] {
      mapLocation(graph, plan.settings.mapLocation, report);
      return Error::success();
    }));
    return invokeAll(passesOn(registry, "map_location"));
  }

  /// A refusal ends the run, since each part of what was refused would be an obstacle too.
  Error makePlain() {
    if (!settings.loadable->contains("_codecs.encode"))
      spellBytesAsCalls(graph);
    size_t known = report.findings().size();
    for (const Invocation &invocation : plainDataPasses(registry)) {
      if (!invocation.pass->builtIn)
        TRY(invokeAll(invocation));
      else
        TRY(step(invocation.pass->name, [&] {
          runPlainDataPass(workspace, *invocation.pass, !plan.spelledOut.empty());
          return Error::success();
        }));
      if (llvm::any_of(llvm::drop_begin(report.findings(), known),
                       [](const Finding &finding) { return finding.severity == Severity::Error; }))
        return report.outcome();
    }
    return Error::success();
  }

  Error invokeAll(ArrayRef<Invocation> invocations) {
    for (const Invocation &invocation : invocations)
      if (isAutomatic(*invocation.pass))
        TRY(invocation.pass->builtIn ? invoke(invocation) : invokeUsersPasses(invocation));
    return Error::success();
  }

  Error encode(const Release &target) {
    for (Archive *save : graph.saves)
      if (plan.weightsOnly && save->container == Container::Pickle) {
        report.change("encode",
                      "a plain pickle, which torch.load does not read, became a checkpoint");
        save->container = target.profile->container();
      }
    formatOf(graph).leave(*graph.saves[0], report);
    return encodeFor(graph, target, report);
  }

  /// A release from before the restricted loader gets the plain data that the newest takes.
  const fb::RestrictedLoader &restrictedLoader() const {
    const fb::RestrictedLoader *own =
        plan.target ? plan.target->profile->restrictedLoader() : nullptr;
    return own ? *own : *registry.profiles().all().back().restrictedLoader();
  }

  void judgeRestrictedLoading() {
    const fb::RestrictedLoader *loader =
        plan.target ? plan.target->profile->restrictedLoader() : nullptr;
    if (plan.weightsOnly || plan.writesPython()) {
      checkWeightsOnly(graph, restrictedLoader(), report, plan.spelledOut);
    } else if (loader && loader->is_default() && !plan.writesDcp() &&
               graph.saves[0]->container != Container::Pickle) {
      Report obstacles;
      checkWeightsOnly(graph, *loader, obstacles);
      if (obstacles.has(Severity::Error))
        report.note(plan.target->name() +
                    " loads this only with torch.load(..., weights_only=False), which runs "
                    "whatever the file names: a converted file is no safer than its input");
    }
  }

  Graph &graph;
  const Plan &plan;
  const SaveFormat &format = plan.formatFor(graph);
  const std::string part = describeUnmarkedPart(graph);
  const Registry &registry;
  Report &report;
  PassObserver observer;
  RuleSettings settings;
  Workspace workspace;
  std::optional<Like> like;
};

} // namespace

std::vector<CheckpointOption::Files> Plan::otherFiles() const {
  std::vector<CheckpointOption::Files> all;
  for (const Invocation &invocation : passes)
    for (const CheckpointOption &other : invocation.checkpoints())
      all.push_back(other.files());
  return all;
}

Error runPlan(Graph &graph, const Plan &plan, const Registry &registry, Report &report,
              PassObserver observer) {
  return Pipeline(graph, plan, registry, report, observer).run();
}

Error convertDcpIndex(Graph &index, const Plan &plan, const Registry &registry) {
  Report report;
  Workspace workspace(index, report, registry.profiles(), plan.settings, registry.programs());
  for (const Invocation &step : historyFor(registry, plan))
    step.run(workspace);
  if (!report.has(Severity::Error))
    checkLegality(index, *plan.target, registry.profiles(), report);
  return report.has(Severity::Error) ? fail("{0}", report.firstError()) : Error::success();
}

} // namespace ckpt
