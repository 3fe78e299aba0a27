#include "Driver/Advice.h"

#include "Driver/WeightChoices.h"
#include "Formats/Names.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

bool isError(const Finding &finding) { return finding.severity == Severity::Error; }

bool isOffCpu(Graph &graph) {
  return llvm::any_of(graph.storages(), [](Storage *storage) { return storage->device != "cpu"; });
}

} // namespace

std::string shellWords(const Options &options) {
  return llvm::join(llvm::map_range(options, shellWord), " ");
}

Expected<Plan> Adviser::planWith(const Options &options) const {
  Report remarks;
  Plan plan = TRY(makePlan(TRY(withOptions(request, options)), registry, remarks));
  plan.forTorchLoad =
      request.emit.empty() && !plan.maxShardSize && isNamedForTorchLoad(request.output);
  return plan;
}

std::string Adviser::obstacleTo(const Options &options) const {
  Report report;
  auto run = [&]() -> Error {
    Plan plan = TRY(planWith(options));
    return unlessRefusal(
        trials.run(plan, report, /*needsWeights=*/plan.passes.size() > request.passes.size()));
  };
  if (Error error = run())
    return llvm::toString(std::move(error));
  for (const Finding &finding : report.findings())
    if (finding.severity >= (request.strict ? Severity::Warning : Severity::Error))
      return finding.message;
  return "";
}

std::vector<std::string> Adviser::acceptances() const {
  Report report;
  auto plan = llvm::expectedToOptional(planWith({}));
  if (plan && !llvm::errorToBool(unlessRefusal(trials.run(*plan, report))))
    trials.findAcceptances(*plan, report);
  return report.toAccept;
}

std::vector<Options> Adviser::remedies() const {
  auto plan = llvm::expectedToOptional(planWith({}));
  if (!plan)
    return {};
  // The options are added after the user's own passes, and so meet what those leave.
  Plan edits{.passes = plan->passes, .accepted = plan->accepted, .settings = plan->settings};
  Report report;
  auto copy = llvm::expectedToOptional(trials.copyFor(edits, report));
  if (!copy || llvm::errorToBool(runPlan(**copy, edits, registry, report)))
    return {};
  Graph &graph = **copy;
  std::vector<Options> additions{{}};
  if (plan->target && request.mapLocation.empty() && isOffCpu(graph))
    additions.push_back({"--map-location=cpu"});
  if (plan->maxShardSize && !plan->format && graph.saves[0]->container == Container::Pickle)
    additions.push_back({"--weights-only"});
  // Once one pass is named, those of a rule file no longer run by themselves.
  Options implied;
  if (request.passes.empty())
    for (const Invocation &each : plan->passes)
      implied.push_back("--pass=" + each.pass->name.str());

  auto complete = [&](const Options &passes) -> std::optional<Options> {
    for (const Options &addition : additions) {
      Options options = passes.empty() ? Options() : implied;
      llvm::append_range(options, llvm::concat<const std::string>(passes, addition));
      if (!options.empty() && obstacleTo(options).empty())
        return options;
    }
    return std::nullopt;
  };
  if (auto options = complete({}))
    return {*options};
  if (!plan->weightsOnly && !plan->format && !plan->writesFolder())
    return {};
  WeightChoices choices = findWeightChoices(graph);
  for (const Options &passes : choices.forAll)
    if (auto options = complete(passes))
      return {*options};
  constexpr size_t most = 3;
  Trials::Allowance allowance(trials);
  std::vector<Options> found;
  for (const Options &passes : choices.forOne) {
    if (auto options = complete(passes))
      found.push_back(*options);
    if (found.size() == most || !allowance.remains())
      break;
  }
  return found;
}

std::optional<Version> Adviser::nearestRelease(const Plan &plan) const {
  Trials::Allowance allowance(trials);
  ArrayRef<Profile> profiles = registry.profiles().all();
  ptrdiff_t from = plan.target->profile - profiles.begin();
  for (ptrdiff_t step = 2; step < 2 * std::ssize(profiles) && allowance.remains(); ++step) {
    ptrdiff_t index = from + (step % 2 ? -step : step) / 2;
    if (index >= 0 && index < std::ssize(profiles) &&
        obstacleTo({"--target=torch-" + profiles[index].release().getAsString()}).empty())
      return profiles[index].release();
  }
  return std::nullopt;
}

void Adviser::advise(const Plan &plan, Report &report) const {
  bool isTargets = llvm::none_of(report.findings(), [&](const Finding &finding) {
    return isError(finding) && plan.hasPass(finding.pass);
  });
  if (!isTargets)
    return;
  if (std::vector<Options> ways = remedies(); !ways.empty()) {
    bool dropsRest = plan.weightsOnly && ways[0][0].starts_with("--pass=");
    report.addHelp(Twine(dropsRest ? "to keep the weights alone, " : "") + "add " +
                   llvm::join(llvm::map_range(ways, shellWords), ", or "));
    if (dropsRest && ways[0][0].starts_with("--pass=select"))
      report.addHelp(
          "a short rule can keep an object as a dict instead, as \"Your own classes\" in "
          "the guide to weights_only shows");
  }
  if (auto release = plan.target ? nearestRelease(plan) : std::nullopt)
    report.addHelp("the nearest release that can load this file is --target=torch-" +
                   release->getAsString());
}

} // namespace ckpt
