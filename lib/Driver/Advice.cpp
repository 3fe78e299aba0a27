#include "Driver/Advice.h"

#include "Driver/Files.h"
#include "IR/Verifier.h"
#include "Passes/CastLosses.h"

#include <chrono>

namespace ckpt {

static bool isError(const Finding &finding) { return finding.severity == Severity::Error; }

Error tryPlan(StringRef input, const Plan &plan, const Registry &registry, Graph &scratch,
              Report &report) {
  TRY(openFor(plan, scratch, input, report));
  TRY(runPlan(scratch, plan, registry, report));
  report.locate(scratch);
  return Error::success();
}

void suggestRelease(StringRef input, const Plan &plan, const Registry &registry, Report &report) {
  auto isTargets = [&](const Finding &finding) {
    return !isError(finding) || llvm::none_of(plan.passes, [&](const Invocation &named) {
      return named.pass->name == finding.pass;
    });
  };
  auto worksFor = [&](const Profile &profile) {
    Plan trial = plan;
    trial.aimAt({profile.release(), &profile});
    Graph scratch;
    Report findings;
    return !llvm::errorToBool(tryPlan(input, trial, registry, scratch, findings)) &&
           !findings.has(Severity::Error);
  };
  if (!plan.target || !llvm::all_of(report.findings(), isTargets))
    return;
  constexpr auto patience = std::chrono::seconds(3);
  auto deadline = std::chrono::steady_clock::now() + patience;
  ArrayRef<Profile> profiles = registry.profiles().all();
  ptrdiff_t from = plan.target->profile - profiles.begin();
  for (ptrdiff_t step = 2;
       step < 2 * std::ssize(profiles) && std::chrono::steady_clock::now() < deadline; ++step) {
    ptrdiff_t index = from + (step % 2 ? -step : step) / 2;
    if (index < 0 || index >= std::ssize(profiles) || !worksFor(profiles[index]))
      continue;
    Finding &last = *llvm::find_if(llvm::reverse(report.findings()), isError);
    last.help += formatted("{0}the nearest release that can load this file is --target=torch-{1}",
                           last.help.empty() ? "" : "; ", profiles[index].release().getAsString());
    return;
  }
}

void findAcceptances(StringRef input, Plan plan, const Registry &registry, Report &report) {
  std::vector<std::string> names;
  while (true) {
    size_t known = names.size();
    for (const Finding &finding : llvm::make_filter_range(report.findings(), isError)) {
      if (!finding.acceptable)
        return;
      if (plan.accepted.insert(finding.pass).second)
        names.push_back(finding.pass);
    }
    if (names.size() == known)
      break;
    Graph scratch;
    Report trial;
    if (llvm::errorToBool(tryPlan(input, plan, registry, scratch, trial)))
      return;
    llvm::erase_if(trial.casts,
                   [&](const CastTensor &each) { return plan.accepted.contains(each.pass); });
    if (!trial.has(Severity::Error) &&
        (llvm::errorToBool(verify(scratch)) ||
         llvm::errorToBool(judgeCasts(scratch, trial, /*written=*/false))))
      return;
    // Accepting a name accepts all its refusals, so the user must see those that were hidden too.
    for (Finding finding : trial.findings()) {
      StringRef message = finding.message;
      bool hidden = finding.acceptable &&
                    (isError(finding) || (llvm::is_contained(names, finding.pass) &&
                                          message.consume_front(Report::acceptedLabel)));
      if (!hidden && !isError(finding))
        continue;
      finding.message = message.str();
      finding.severity = Severity::Error;
      if (Finding &added = report.add(finding.severity, finding.message, nullptr, finding.pass);
          --added.count == 0)
        added = finding;
    }
  }
  report.toAccept = std::move(names);
}

} // namespace ckpt
