#include "Driver/Trials.h"

#include "Data/Cast.h"
#include "Formats/Open.h"
#include "Formats/Payloads.h"
#include "IR/Verifier.h"
#include "Passes/CastLosses.h"
#include "Passes/Leftovers.h"
#include "Support/Streams.h"

namespace ckpt {
namespace {

/// What starting the passes costs, and how many bytes of a cast count as one value.
constexpr uint64_t valuesPerTrial = 20'000, bytesPerValue = 256;
constexpr uint64_t quickToWrite = 1 << 20;

bool isError(const Finding &finding) { return finding.severity == Severity::Error; }

} // namespace

Expected<std::unique_ptr<Graph>> Trials::copyFor(const Plan &plan, Report &report) {
  std::unique_ptr<Original> &original = originals[plan.startsWithStateDict()];
  if (!given && !original) {
    auto read = std::make_unique<Original>();
    TRY(openGraph(read->graph, path, read->report, plan.startsWithStateDict()));
    original = std::move(read);
  }
  if (original)
    for (const Finding &finding : original->report.findings())
      report.add(finding.severity, finding.message, nullptr, finding.pass) = finding;
  std::unique_ptr<Graph> copy = (given ? *given : original->graph).copy();
  work += valuesPerTrial + copy->size();
  return copy;
}

Error Trials::run(const Plan &plan, Report &report, bool needsWeights) {
  std::unique_ptr<Graph> copy = TRY(copyFor(plan, report));
  Graph &graph = *copy;
  InputPayloads payloads(graph);
  bool needsTensors = needsWeights && StorageUsers(graph).anyTensor;
  TRY(runPlan(graph, plan, registry, report));
  if (needsTensors && !StorageUsers(graph).anyTensor)
    return fail("the result would hold none of the file's tensors");
  TRY(verify(graph));
  TRY(payloads.checkGrowth(graph));
  llvm::erase_if(report.casts,
                 [&](const CastTensor &each) { return plan.accepted.contains(each.pass); });
  for (auto &entry : llvm::make_early_inc_range(report.arithmetic))
    if (plan.accepted.contains(entry.second))
      report.arithmetic.erase(entry.first);
  for (const Data *computed : report.arithmetic.keys())
    work += computed->size / bytesPerValue;
  for (const CastTensor &cast : report.casts)
    work += cast.data->size / bytesPerValue;
  TRY(judgeCasts(graph, report, /*written=*/false));
  TRY(report.outcome());
  if (plan.writesFolder() || graph.inputBytes() > quickToWrite)
    return Error::success();
  return measure([&](raw_ostream &out) { return formatOf(graph).writeTo(out, graph); }).takeError();
}

void Trials::findAcceptances(Plan plan, Report &report) {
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
    Report trial;
    if (llvm::errorToBool(unlessRefusal(run(plan, trial))))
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
