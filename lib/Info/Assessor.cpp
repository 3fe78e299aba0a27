#include "Info/Assessor.h"

#include "IR/Losses.h"
#include "Passes/History.h"
#include "Target/Legality.h"
#include "Target/Readable.h"

namespace ckpt {

std::string Assessor::assess(Plan plan, Report &report, bool firstOnly) {
  const Release &target = *plan.target;
  // Left unsaid, NumPy is the newest that the release was built for.
  if (!plan.numpy)
    plan.numpy = target.version >= Version(2, 3) ? Version(2) : Version(1, 26);
  auto settled = [&] { return firstOnly && report.has(Severity::Error); };
  std::optional<Locator> locator;
  if (!firstOnly)
    locator.emplace(graph, report);
  checkReadable(graph, target, plan.python, report);
  if (!settled())
    checkLoadable(graph, target, registry.profiles(), report, plan.settings.source);
  if (const fb::RestrictedLoader *loader = target.profile->restrictedLoader();
      loader && plan.weightsOnly)
    checkRestricted(graph, *loader, report);
  if (!settled())
    tryHistory(plan, report, firstOnly);
  for (const Finding &finding : report.findings())
    if (isDoubt(finding))
      return finding.message;
  return "";
}

/// The passes `on target` warn of what the file asks of the process that loads it.
bool Assessor::isDoubt(const Finding &finding) const {
  return finding.severity == Severity::Warning &&
         (finding.pass == losses::uncheckedClass ||
          llvm::any_of(registry.passes(), [&](const Pass &pass) {
            return pass.trigger == "target" && pass.name == finding.pass;
          }));
}

void Assessor::tryHistory(const Plan &plan, Report &report, bool firstOnly) {
  if (!spare)
    spare = graph.copy();
  Report effects;
  std::optional<Locator> locator;
  if (!firstOnly)
    locator.emplace(*spare, effects);
  auto matters = [](const Finding &finding) {
    return finding.severity == Severity::Error ||
           (finding.severity == Severity::Change && !finding.neutral);
  };
  Workspace workspace(*spare, effects, registry.profiles(), plan.settings, registry.programs());
  for (const Invocation &step : historyFor(registry, plan)) {
    bool untouched = !effects.has(Severity::Change);
    if (untouched && idle.contains({step.pass, step.direction}))
      continue;
    size_t before = effects.findings().size();
    plan.settings.targetConsulted = false;
    step.run(workspace);
    if (untouched && effects.findings().size() == before && !plan.settings.targetConsulted)
      idle.insert({step.pass, step.direction});
    if (firstOnly && llvm::any_of(effects.findings(), matters))
      break;
  }
  if (llvm::none_of(effects.findings(), matters))
    checkLegality(*spare, *plan.target, registry.profiles(), effects, plan.settings.source);
  locator.reset();

  bool explained = report.has(Severity::Error);
  for (Finding finding : effects.findings()) {
    bool isChange = finding.severity == Severity::Change;
    if (isChange && (finding.neutral || explained))
      continue;
    if (isChange) {
      finding.severity = Severity::Error;
      finding.message = formatted("{0} needs the change {1}: {2}", plan.target->name(),
                                  finding.pass, finding.message);
    }
    if (finding.pass == losses::uncheckedClass) {
      finding.severity = Severity::Warning;
      finding.acceptable = false;
    }
    finding.subject = nullptr;
    report.add(finding.severity, finding.message, nullptr, finding.pass) = finding;
  }
  if (effects.has(Severity::Change))
    spare.reset();
}

} // namespace ckpt
