#include "Driver/Conversion.h"

#include "Driver/Diff.h"
#include "Driver/InstalledCode.h"
#include "Formats/Open.h"
#include "IR/Verifier.h"
#include "IR/Walk.h"
#include "Passes/CastLosses.h"
#include "Support/Streams.h"

#include "llvm/Support/BuryPointer.h"

#include <unistd.h>

namespace ckpt {

/// The tensor bytes that will be written. So few that they take no time are not worth a walk.
static uint64_t bytesToShow(Graph &graph) {
  constexpr uint64_t worthShowing = 4 << 20;
  auto total = [](ArrayRef<Storage *> storages) {
    uint64_t bytes = 0;
    for (Storage *storage : storages)
      bytes += storage->data ? storage->data->size : 0;
    return bytes;
  };
  return total(graph.storages()) < worthShowing ? 0 : total(collect<Storage>(graph));
}

Conversion::Conversion(const Converter &converter, StringRef input, Report &report)
    : request(converter.request), registry(converter.registry), plan(converter.plan), input(input),
      report(report) {}

// The process is about to end, and freeing a large graph takes time.
Conversion::~Conversion() { llvm::BuryPointer(std::move(graph)); }

Error Conversion::open() {
  TRY(openGraph(*graph, input, report, plan.startsWithStateDict()));
  takeStock();
  return Error::success();
}

Error Conversion::edit(bool isFinal) {
  std::optional<Outline> before;
  if (request.diff)
    before = TRY(Outline::of(*graph));

  auto print = [&](StringRef pass) {
    return writeToDescriptor(STDERR_FILENO, "the standard error", [&](raw_ostream &out) {
      out << "// after " << pass << '\n';
      return printGraph(out, *graph, payloadsToPrint());
    });
  };
  if (Error error = runPlan(*graph, plan, registry, report,
                            request.printAfterAll ? PassObserver(print) : nullptr)) {
    if (error.isA<Refusal>())
      adviser.advise(plan, report);
    return error;
  }
  if (report.has(Severity::Change))
    TRY(verify(*graph));
  if (!request.env.empty()) {
    TRY(checkInstalledCode(*graph, request.env, input, report));
    TRY(report.outcome());
  }
  TRY(payloads->checkGrowth(*graph));
  if (!graph->joinedFrom.empty())
    payloads->forgoUnneeded(*graph);
  if (isFinal)
    TRY(judgeCasts(*graph, report, /*written=*/false));
  TRY(checkStrictness(request, report));
  if (!before)
    return Error::success();
  return writeFile("-", [&](raw_ostream &out) -> Error {
    before->printDifference(out, TRY(Outline::of(*graph)));
    return Error::success();
  });
}

Error Conversion::writeTo(raw_ostream &out, const Format &format) {
  return write([&](Progress &progress) {
    return writeWithProgress(out, progress,
                             [&](raw_ostream &to) { return format.writeTo(to, *graph); });
  });
}

Error Conversion::writeTo(FolderOutput &folder, StringRef subfolder, Output output) {
  auto convertIndex = [&](Graph &index) { return convertDcpIndex(index, plan, registry); };
  output.convertForTarget = convertIndex;
  output.target = plan.settings.target;
  return write([&](Progress &progress) -> Error {
    StringRef only = request.onlyShard;
    bool isNarrowed = false;
    auto addFile = [&](StringRef last, Producer produce, Archive *shard) -> Error {
      std::string name = (subfolder + last).str();
      if (only == "-" && shard)
        return folder.add(name, [](raw_ostream &) { return Error::success(); });
      if (!only.empty() && only != "-") {
        if (name != only || !shard)
          return Error::success();
        narrowTo(shard);
        isNarrowed = true;
      }
      return folder.add(
          name, [&](raw_ostream &out) { return writeWithProgress(out, progress, produce); });
    };
    output.addFile = addFile;
    TRY((plan.writesDcp() ? dcpFormat() : shardedFormat()).write(*graph, output));
    if (!only.empty() && !isNarrowed)
      narrowTo(graph->archive(Container::Zip, graph->none()));
    return Error::success();
  });
}

void Conversion::narrowTo(Archive *shard) {
  graph->saves = {shard};
  keepLiveCasts(*graph, report);
  payloads->forgoUnneeded(*graph);
}

Error Conversion::write(function_ref<Error(Progress &)> writer) {
  {
    Progress progress("writing", bytesToShow(*graph), Progress::Unit::Bytes);
    TRY(writer(progress));
  }
  TRY(payloads->checkUnread(*graph));
  TRY(judgeCasts(*graph, report, /*written=*/request.emit != "ckir"));
  return checkStrictness(request, report);
}

Error Conversion::inspect(const OutputCheck &check, StringRef written) {
  TRY(check(input, written, plan, registry, report));
  return report.outcome();
}

Error Conversion::withWayOn(Error error) {
  if (error.isA<Refusal>() && !request.strict)
    trials.findAcceptances(plan, report);
  return error;
}

Error checkStrictness(const Request &request, Report &report) {
  for (Finding &finding : report.findings())
    if (request.strict && finding.severity == Severity::Warning) {
      finding.severity = Severity::Error;
      finding.message += " [--strict]";
    }
  return report.outcome();
}

} // namespace ckpt
