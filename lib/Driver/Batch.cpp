#include "Driver/Batch.h"

#include "Driver/Journal.h"
#include "Formats/Names.h"
#include "Support/OutputFile.h"
#include "Support/Progress.h"
#include "Support/Text.h"
#include "Support/Workers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cstring>

namespace ckpt {
namespace {

namespace json = llvm::json;

struct Outcome {
  StringRef status() const { return json.getString("status").value_or(""); }

  /// The report of a single conversion.
  json::Object json;
  /// Its warnings and errors, for a person.
  std::string messages;
};

class Batch {
public:
  Batch(const BatchRequest &batch, const Converter &converter, const Listing &listing, Jobs jobs)
      : batch(batch), converter(converter), request(converter.request), jobs(std::move(jobs)),
        journal(listing, batch.outputFolder, request, converter.plan, converter.registry) {}

  Expected<ExitStatus> run(Report &remarks) {
    std::vector<size_t> open;
    for (auto [index, job] : llvm::enumerate(jobs.all))
      if (job.obstacle.empty() && (request.dryRun || !journal.standingOf(job).done))
        open.push_back(index);
    // A fork takes time for all the memory in use, so the outcomes are made after the last.
    std::vector<TaskResult> results = TRY(performAll(open, remarks));
    outcomes.resize(jobs.all.size());
    for (auto [index, result] : llvm::zip(open, results))
      finish(index, result);
    for (auto [index, job] : llvm::enumerate(jobs.all))
      if (!job.obstacle.empty())
        refuse(index, job.obstacle);
      else if (!llvm::binary_search(open, index))
        (outcomes[index].json = reportAsJson(job.input, outputOf(job), {}))["status"] = "skipped";
    for (const Outcome &outcome : outcomes)
      llvm::errs() << outcome.messages;
    printWayOn(request.commandLine, toAccept());
    TRY(writeFile("-", [&](raw_ostream &out) {
      request.json ? printJson(out) : printSummary(out);
      return Error::success();
    }));
    return count("refused") > 0 ? Refused : Done;
  }

private:
  std::string outputOf(const Job &job) const {
    return request.dryRun ? "" : pathIn(batch.outputFolder, job.name);
  }

  size_t count(StringRef status) const {
    return llvm::count_if(outcomes, [&](const Outcome &each) { return each.status() == status; });
  }

  std::vector<std::string> toAccept() const {
    std::set<std::string> names;
    for (const Outcome &outcome : outcomes)
      for (const json::Value &name : *outcome.json.getArray("accept"))
        names.insert(name.getAsString().value_or("").str());
    return {names.begin(), names.end()};
  }

  Expected<std::vector<TaskResult>> performAll(ArrayRef<size_t> open, Report &remarks) const {
    Progress progress("converting", open.size(), Progress::Unit::Items);
    return runInChildren(
        open.size(), batch.width, [&](size_t task) { perform(jobs.all[open[task]], remarks); },
        [&] { progress.advance(1); });
  }

  /// Runs in a child.
  void perform(const Job &job, Report &report) const {
    Progress::turnOff();
    Standing standing = journal.standingOf(job);
    std::string output = outputOf(job);
    // A failure to make the folder shows when the file is written.
    std::ignore = llvm::sys::fs::create_directories(llvm::sys::path::parent_path(output));
    ExitStatus status =
        converter.convert(job.input, {output, standing.own.contains(job.name)}, report);
    if (Error error =
            status == Done && !request.dryRun ? journal.add(job, standing) : Error::success())
      report.warning(llvm::toString(std::move(error)) + "; the next run will convert this again");
    printFindings(llvm::errs(), job.input, report,
                  request.json ? Severity::Error : Severity::Warning);
    writeJson(llvm::outs(), reportAsJson(job.input, output, report));
    llvm::outs().flush();
  }

  void finish(size_t index, const TaskResult &result) {
    auto answer = llvm::expectedToOptional(json::parse(result.output));
    if (answer && answer->getAsObject())
      outcomes[index] = {std::move(*answer->getAsObject()), result.errors};
    else if (StringRef last = StringRef(result.errors).trim(); last.consume_front("error: "))
      refuse(index, last);
    else
      refuse(index, formatted("the conversion was stopped: {0}", strsignal(result.signal)));
  }

  void refuse(size_t index, StringRef cause) {
    Report report;
    report.error(cause);
    outcomes[index].json = reportAsJson(jobs.all[index].input, "", report);
    llvm::raw_string_ostream out(outcomes[index].messages);
    printFindings(out, jobs.all[index].input, report, Severity::Error);
  }

  static StringRef firstError(const Outcome &outcome) {
    for (const json::Value &finding : *outcome.json.getArray("findings"))
      if (finding.getAsObject()->getString("severity") == "error")
        return finding.getAsObject()->getString("message").value_or("");
    return "";
  }

  void printSummary(raw_ostream &out) const {
    for (auto [job, outcome] : llvm::zip(jobs.all, outcomes)) {
      bool refused = outcome.status() == "refused";
      if (refused || !request.quiet)
        out << formatted("{0,-8} ", outcome.status())
            << printable(job.input + (refused          ? ": " + firstError(outcome).str()
                                      : request.dryRun ? ""
                                                       : " -> " + outputOf(job)))
            << '\n';
    }
    if (!jobs.ignored.empty() && !request.quiet)
      out << "ignored  " << listSome(jobs.ignored, quote)
          << ", as other files or copies of the weights\n";
    out << formatted("{0} done, {1} skipped, {2} refused\n", count("done"), count("skipped"),
                     count("refused"));
  }

  void printJson(raw_ostream &out) const {
    auto files = llvm::map_range(
        outcomes, [](const Outcome &each) { return json::Value(json::Object(each.json)); });
    writeJson(out,
              json::Object{{"schema_version", jsonSchema},
                           {"status", count("refused") > 0 ? "refused" : "done"},
                           {"files", json::Array(files)},
                           {"ignored", json::Array(llvm::map_range(jobs.ignored, textOrNull))}});
  }

  const BatchRequest &batch;
  const Converter &converter;
  const Request &request;
  Jobs jobs;
  std::vector<Outcome> outcomes;
  Journal journal;
};

} // namespace

Expected<ExitStatus> convertAll(const BatchRequest &batch, const Converter &converter,
                                Report &remarks) {
  std::unique_ptr<Listing> listing = Listing::local();
  std::vector<BatchInput> inputs;
  for (const std::string &path : batch.inputs) {
    if (path == "-")
      return misuse("the standard input has no name for --output-dir; use -o");
    inputs.push_back({path, listing->isFolder(path) ? "" : llvm::sys::path::filename(path).str()});
  }
  Jobs jobs = findJobs(*listing, inputs, batch.outputFolder, converter.request);
  if (jobs.all.empty())
    return fail("found no checkpoint: in a folder, their names end in {0}",
                llvm::join(ArrayRef(checkpointSuffixes), ", "));
  return Batch(batch, converter, *listing, std::move(jobs)).run(remarks);
}

Expected<ExitStatus> printPlan(const BatchRequest &batch, const Converter &converter) {
  std::unique_ptr<Listing> listing =
      TRY(Listing::parse(TRY(MappedFile::open(batch.listing))->bytes()));
  std::vector<BatchInput> inputs;
  inputs.reserve(batch.inputs.size());
  for (StringRef path : batch.inputs)
    inputs.push_back({path.str(), path.split('/').second.str()});
  Journal journal(*listing, batch.outputFolder, converter.request, converter.plan,
                  converter.registry);
  json::Array plan;
  for (const Job &job : findJobs(*listing, inputs, batch.outputFolder, converter.request).all) {
    Standing standing = journal.standingOf(job);
    json::Object own;
    for (const auto &[name, version] : standing.own)
      own[name] = version;
    plan.push_back(json::Object{{"input", job.input},
                                {"shards", job.shards},
                                {"output", job.name},
                                {"obstacle", job.obstacle},
                                {"done", standing.done},
                                {"own", std::move(own)},
                                {"receipt", standing.receipt},
                                {"record", std::move(standing.record)}});
  }
  json::Array others;
  for (const auto &[folder, names] : converter.plan.otherFiles())
    others.push_back(json::Object{{"folder", folder}, {"names", names}});
  TRY(writeFile("-", [&](raw_ostream &out) {
    writeJson(out, json::Object{{"jobs", std::move(plan)}, {"checkpoints", std::move(others)}});
    return Error::success();
  }));
  return Done;
}

} // namespace ckpt
