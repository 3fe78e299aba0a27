#include "Driver/Batch.h"

#include "Driver/Journal.h"
#include "Support/OutputFile.h"
#include "Support/Progress.h"
#include "Support/Text.h"
#include "Support/Workers.h"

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
  Batch(const BatchRequest &batch, const Converter &converter, Jobs jobs)
      : batch(batch), converter(converter), request(converter.request), jobs(std::move(jobs)),
        outcomes(this->jobs.all.size()),
        journal(batch.outputFolder, request, converter.plan, converter.registry) {}

  Expected<ExitStatus> run(Report &remarks) {
    std::vector<size_t> open;
    for (auto [index, job] : llvm::enumerate(jobs.all))
      if (!job.obstacle.empty())
        refuse(index, job.obstacle);
      else if (!request.dryRun && journal.lists(job))
        (outcomes[index].json = reportAsJson(job.input, outputOf(job), {}))["status"] = "skipped";
      else
        open.push_back(index);
    {
      Progress progress("converting", open.size(), Progress::Unit::Items);
      TRY(runInChildren(
          open.size(), batch.width, [&](size_t task) { perform(jobs.all[open[task]], remarks); },
          [&](size_t task, const TaskResult &result) {
            finish(open[task], result);
            progress.advance(1);
          }));
    }
    for (const Outcome &outcome : outcomes)
      llvm::errs() << outcome.messages;
    TRY(writeFile("-", [&](raw_ostream &out) {
      request.json ? printJson(out) : printSummary(out);
      return Error::success();
    }));
    return count("refused") > 0 ? Refused : Done;
  }

private:
  std::string outputOf(const Job &job) const {
    return request.dryRun ? "" : StringRef(batch.outputFolder).rtrim('/').str() + "/" + job.name;
  }

  size_t count(StringRef status) const {
    return llvm::count_if(outcomes, [&](const Outcome &each) { return each.status() == status; });
  }

  /// Runs in a child.
  void perform(const Job &job, Report &report) const {
    Progress::turnOff();
    std::string before = Journal::stateOfInputs(job), output = outputOf(job);
    // A failure to make the folder shows when the file is written.
    std::ignore = llvm::sys::fs::create_directories(llvm::sys::path::parent_path(output));
    ExitStatus status = converter.convert(job.input, output, report);
    if (Error error =
            status == Done && !request.dryRun ? journal.add(job, before) : Error::success())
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
      out << "ignored  " << listSome(jobs.ignored, quote) << ", not named like checkpoints\n";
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
  Jobs jobs = TRY(findJobs(batch.inputs, batch.outputFolder, converter.request));
  return Batch(batch, converter, std::move(jobs)).run(remarks);
}

} // namespace ckpt
