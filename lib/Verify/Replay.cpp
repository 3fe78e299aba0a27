#include "Verify/Replay.h"

#include "Formats/Open.h"
#include "IR/Views.h"
#include "Support/Progress.h"
#include "Torch/Raise.h"

namespace ckpt {
namespace {

struct Guess {
  Plan plan;
  std::vector<std::string> options;
};

bool holdsModule(Graph &graph) {
  return llvm::any_of(graph.nodes(), [](Node *node) { return ModuleView::of(node).has_value(); });
}

/// The device of all its storages; empty if they have several.
StringRef deviceOf(Graph &graph) {
  std::vector<Storage *> all = collect<Storage>(graph);
  auto devices = llvm::map_range(all, [](Storage *storage) { return storage->device; });
  return all.empty() || !llvm::all_equal(devices) ? "" : all[0]->device;
}

/// The likeliest first. None of them changes a number, so a wrong guess can hide no difference.
Expected<std::vector<Guess>> guessPlans(Graph &a, Graph &b, const Plan &given,
                                        const Registry &registry) {
  Guess base{given, {}};
  Container container = b.saves[0]->container;
  if (given.passes.empty() && holdsModule(a) && !holdsModule(b)) {
    base.plan.passes.push_back(TRY(Invocation::parse("state-dict", registry)));
    base.options.emplace_back("--pass=state-dict");
  }
  if (const SaveFormat &format = formatOf(b); &format != &checkpointFormat()) {
    base.plan.format = &format;
    base.options.push_back("--target=" + format.traits.name.str());
    return std::vector{base};
  }
  if (StringRef device = deviceOf(b);
      given.settings.mapLocation.empty() && !device.empty() && device != deviceOf(a)) {
    base.plan.settings.mapLocation = device;
    base.options.push_back("--map-location=" + device.str());
  }
  std::vector<Guess> guesses;
  if (b.joinedFrom == dcpFormat().name) {
    base.plan.settings.emit = "dcp";
    base.options.emplace_back("--emit=dcp");
  }
  if (!base.options.empty() && !base.plan.writesDcp())
    guesses.push_back(base);
  if (b.python2 && !given.python) {
    base.plan.python = Version(2, 7);
    base.options.emplace_back("--python=2.7");
  }
  for (bool weightsOnly : {false, true})
    for (const Profile &profile : llvm::reverse(registry.profiles().all())) {
      if ((container != Container::Pickle && profile.container() != container) ||
          (weightsOnly && holdsModule(b)))
        continue;
      Guess &guess = guesses.emplace_back(base);
      guess.plan.aimAt({profile.release(), &profile});
      guess.options.push_back("--target=torch-" + profile.release().getAsString());
      if ((guess.plan.weightsOnly = weightsOnly))
        guess.options.emplace_back("--weights-only");
    }
  return guesses;
}

Expected<Replay> tryPlan(Graph &a, Graph &b, const Guess &guess, const Registry &registry) {
  Replay result{a.copy(), {}, guess.options, {}};
  Plan plan = guess.plan;
  plan.settings.transcript = &result.transcript;
  TRY(unlessRefusal(runPlan(*result.edited, plan, registry, result.report)));
  result.alignment = std::make_unique<Alignment>(*result.edited, b);
  return result;
}

} // namespace

Error openToCompare(Graph &graph, StringRef path, const Plan &plan, Report &report) {
  TRY(within(path, openGraph(graph, path, report, plan.startsWithStateDict())));
  return within(path, raiseEmbeddedSaves(graph, report));
}

Expected<Replay> replay(Graph &a, Graph &b, const Plan &plan, const Registry &registry) {
  Replay best;
  bool aimed = plan.target || plan.format;
  if (aimed || !plan.passes.empty() || !plan.settings.mapLocation.empty() || plan.python ||
      plan.numpy)
    best = TRY(tryPlan(a, b, {plan, {}}, registry));
  else
    best.alignment = std::make_unique<Alignment>(a, b);
  if (aimed || best.alignment->mismatches.empty())
    return best;

  std::vector<Guess> guesses = TRY(guessPlans(a, b, plan, registry));
  Progress progress("inferring the options", guesses.size(), Progress::Unit::Items);
  for (const Guess &guess : guesses) {
    auto trial = llvm::expectedToOptional(tryPlan(a, b, guess, registry));
    if (trial && !trial->report.has(Severity::Error) &&
        trial->alignment->mismatches.size() < best.alignment->mismatches.size())
      best = std::move(*trial);
    if (best.alignment->mismatches.empty())
      break;
    progress.advance(1);
  }
  return best;
}

} // namespace ckpt
