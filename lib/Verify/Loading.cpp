#include "Verify/Loading.h"

#include "Target/Legality.h"

namespace ckpt {

std::vector<Difference> compareLoading(Graph &expected, Graph &found, const Plan &plan,
                                       const Profiles &profiles) {
  std::vector<Release> releases;
  if (plan.target)
    releases.push_back(*plan.target);
  else
    for (const Profile &profile : llvm::reverse(profiles.all()))
      releases.push_back({profile.release(), &profile});
  auto loads = [&](Graph &graph, const Release &release) {
    Report report;
    checkLoadable(graph, release, profiles, report);
    return !report.has(Severity::Error);
  };
  if (llvm::any_of(releases, [&](const Release &each) { return loads(found, each); }))
    return {};
  auto meant = llvm::find_if(releases, [&](const Release &each) { return loads(expected, each); });
  if (meant == releases.end())
    return {};
  Report obstacles;
  {
    Locator locator(found, obstacles);
    checkLoadable(found, *meant, profiles, obstacles);
  }
  std::vector<Difference> differences;
  for (const Finding &finding : obstacles.findings())
    if (finding.severity == Severity::Error)
      differences.push_back(
          {"loading", finding.path.value_or(""), "in the second file, " + finding.message});
  return differences;
}

} // namespace ckpt
