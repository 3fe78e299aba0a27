#include "Info/Inspect.h"

#include "Driver/InstalledCode.h"
#include "Infer/Traceback.h"
#include "Info/Installation.h"
#include "Info/Listings.h"
#include "Info/Numbers.h"
#include "Info/Summary.h"
#include "Support/OutputFile.h"
#include "Support/Text.h"

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

namespace ckpt {
namespace {

/// The options that a suggested command must repeat.
std::string flagsOf(const Request &request, const Plan &plan) {
  std::string flags;
  auto add = [&](StringRef name, StringRef value) {
    if (!value.empty())
      flags += " " + shellWord(("--" + name + "=" + value).str());
  };
  add("python", plan.python ? plan.python->getAsString() : "");
  add("numpy", plan.numpy ? plan.numpy->getAsString() : "");
  add("source", request.source);
  for (StringRef value : request.assume)
    add("assume", value);
  for (StringRef value : request.assumeAt)
    add("assume-at", value);
  return flags;
}

class Inspection {
public:
  Inspection(const InfoRequest &request, raw_ostream &out)
      : request(request), out(out), installation(request.environment.env) {}

  Expected<ExitStatus> run() {
    Report remarks;
    plan = TRY(makePlan(request.environment, registry, remarks));
    if (plan.format)
      return misuse("the target of ckpt-info is a release of PyTorch");
    flags = flagsOf(request.environment, plan);
    printFindings(llvm::errs(), "ckpt-info", remarks, Severity::Note);
    if (request.explain)
      TRY(explainMessage());
    for (const std::string &path : request.files)
      show(summarize(path));
    if (summaries.size() > 1 && !plan.target && !wantsListing() && !failed)
      showConsensus();
    if (request.json) {
      json["schema_version"] = jsonSchema;
      json["files"] = llvm::json::Array(
          llvm::map_range(summaries, [](const FileSummary &summary) { return toJson(summary); }));
      writeJson(out, std::move(json));
    }
    return failed ? Refused : Done;
  }

private:
  bool wantsListing() const {
    return request.tree || request.tensors || request.classSource || request.dot;
  }

  Error explainMessage() {
    std::string message = *request.explain;
    if (message.empty() || message == "-")
      message = TRY(llvm::errorOrToExpected(llvm::MemoryBuffer::getSTDIN()))->getBuffer();
    auto found = explain(registry, message, request);
    std::string rules = TRY(rulesForTraceback(message));
    if (!found && !rules.empty())
      found = {"The file names its tensors otherwise than the model does.",
               "The rules below pair the keys of the message."};
    json["explanation"] = nullptr;
    if (found)
      json["explanation"] =
          llvm::json::Object{{"cause", textOrNull(found->cause)},
                             {"cure", textOrNull(found->cure)},
                             {"rules", rules.empty() ? nullptr : textOrNull(rules)}};
    failed |= !found;
    if (!found)
      llvm::WithColor::error(llvm::errs(), "ckpt-info")
          << "this message is not one that ckpt-info knows\n";
    else if (!request.json)
      printExplanation(out, *found);
    if (!request.json && !rules.empty())
      out << "\n// Save this as mend.rules, and run: ckpt-opt FILE --rules=mend.rules -o "
             "fixed.pth\n"
             "// With a saved new model, ckpt-rules infer sees the shapes and the values too.\n"
          << rules;
    return Error::success();
  }

  FileSummary &summarize(StringRef path) {
    FileSummary &summary = summaries.emplace_back();
    summary.path = path;
    if (Error error = examine(summary)) {
      summary.file.reset();
      summary.report.error(llvm::toString(std::move(error)));
    }
    failed |= summary.report.has(Severity::Error) || !summary.verdict.works();
    return summary;
  }

  Error examine(FileSummary &summary) {
    summary.file = TRY(Examination::of(summary.path, registry, summary.report));
    Examination &file = *summary.file;
    if (wantsListing())
      return printListings(file.graph);
    summary.restrictedObstacle = file.restrictedObstacle();
    summary.target = plan.target;
    Plan aim = plan;
    bool needsFix = false;
    if (plan.target) {
      summary.verdict = file.assess(plan, summary.report, /*firstOnly=*/false);
      needsFix = summary.report.has(Severity::Error);
      TRY(weighSurroundings(summary));
      needsFix |= !summary.verdict.works() && file.isOffCpu();
    } else {
      file.warnOfExpectations(plan, summary.report);
      summary.timeline = file.timeline(plan);
      const Profile &newest = *summary.timeline.back().release;
      aim.aimAt({newest.release(), &newest});
      needsFix = summary.timeline.back().fails() || file.isOffCpu();
    }
    summary.fix = file.fix(aim, flags, needsFix);
    return Error::success();
  }

  /// A timeline is about releases alone, but a target is a place where the file is to be used.
  Error weighSurroundings(FileSummary &summary) {
    Report doubts;
    for (const std::string &doubt : TRY(installation.doubtsAbout(summary.file->contents)))
      doubts.warning(doubt);
    if (!request.environment.env.empty())
      TRY(checkInstalledCode(summary.file->graph, request.environment.env, summary.path, doubts));
    summary.file->warnOfExpectations(plan, doubts);
    if (doubts.has(Severity::Error) && !summary.verdict.fails())
      summary.verdict = {summary.verdict.release, Verdict::Answer::No, doubts.firstError()};
    for (const Finding &finding : doubts.findings()) {
      summary.verdict.doubt(finding.severity == Severity::Note ? "" : finding.message);
      summary.report.add(finding.severity, finding.message, nullptr, finding.pass) = finding;
    }
    return Error::success();
  }

  Error printListings(Graph &graph) {
    for (auto [wanted, print] : {std::pair{request.tree, &printModuleTree},
                                 {request.tensors, &printTensorTable},
                                 {request.classSource, &printClassSources},
                                 {request.dot, &printModuleGraph}})
      if (wanted)
        TRY(print(out, graph));
    return Error::success();
  }

  void show(FileSummary &summary) {
    if (summary.file && !wantsListing() && !request.json) {
      out << (out.tell() > start ? "\n" : "");
      printSummary(out, summary);
    }
    out.flush();
    printFindings(llvm::errs(), summary.path, summary.report,
                  request.json ? Severity::Error : Severity::Note);
    if (summary.verdict.works() || summary.report.has(Severity::Error))
      return;
    Report unknown;
    unknown.error("whether it works in the target is unknown");
    printFindings(llvm::errs(), summary.path, unknown, Severity::Error);
  }

  /// Tries the releases that take the most files as they are first, and of those the newest.
  void showConsensus() {
    ArrayRef<Profile> profiles = registry.profiles().all();
    std::vector<std::pair<size_t, size_t>> ranked;
    Consensus consensus;
    for (size_t index = 0; index < profiles.size(); ++index) {
      size_t working = llvm::count_if(
          summaries, [&](FileSummary &summary) { return summary.timeline[index].works(); });
      ranked.emplace_back(working, index);
      if (working == summaries.size())
        consensus.releases.push_back(&profiles[index]);
    }
    llvm::sort(ranked, std::greater());
    for (auto [working, index] : ranked)
      if (consensus.releases.empty() && !consensus.meetingPoint)
        tryMeetingAt(index, consensus);
    json["all_files"] = toJson(consensus);
    if (!request.json)
      printConsensus(out << '\n', consensus);
  }

  void tryMeetingAt(size_t index, Consensus &consensus) {
    const Profile &release = registry.profiles().all()[index];
    Plan aim = plan;
    aim.aimAt({release.release(), &release});
    std::vector<std::string> commands;
    for (FileSummary &summary : summaries) {
      const Verdict &verdict = summary.timeline[index];
      if (verdict.works())
        continue;
      if (!verdict.fails() ||
          commands.emplace_back(summary.file->fix(aim, flags, /*needed=*/true).command).empty())
        return;
    }
    consensus.meetingPoint = &release;
    consensus.commands = std::move(commands);
  }

  const InfoRequest &request;
  raw_ostream &out;
  Installation installation;
  uint64_t start = out.tell();
  Registry registry;
  Plan plan;
  std::string flags;
  std::deque<FileSummary> summaries;
  llvm::json::Object json;
  bool failed = false;
};

Error showNumbers(const InfoRequest &request) {
  if ((request.stats && request.diff) || request.explain || request.tree || request.tensors ||
      request.classSource || request.dot || !request.environment.target.empty() ||
      !request.environment.env.empty())
    return misuse("--stats and --diff each go with --json, and with nothing else");
  if (request.diff && request.files.size() != 2)
    return misuse("--diff takes two files");
  return writeFile("-", [&](raw_ostream &out) {
    return request.diff ? printDifferences(out, request.files[0], request.files[1], request.json)
                        : printStatistics(out, request.files, request.json);
  });
}

Expected<ExitStatus> inspectOrFail(const InfoRequest &request) {
  if (request.files.empty() && !request.explain)
    return misuse("no file and no --explain; see --help");
  if (request.stats || request.diff) {
    TRY(showNumbers(request));
    return Done;
  }
  bool judges =
      request.json || !request.environment.target.empty() || !request.environment.env.empty();
  if (judges && (request.tree || request.tensors || request.classSource || request.dot))
    return misuse(
        "--tree, --tensors, --class-source and --dot do not go with --json, --target or --env");
  ExitStatus status = Done;
  TRY(writeFile("-", [&](raw_ostream &out) -> Error {
    status = TRY(Inspection(request, out).run());
    return Error::success();
  }));
  return status;
}

} // namespace

ExitStatus inspect(const InfoRequest &request) {
  Expected<ExitStatus> status = inspectOrFail(request);
  return status ? *status : printFailure("ckpt-info", status.takeError());
}

} // namespace ckpt
