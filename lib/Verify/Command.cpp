#include "Verify/Command.h"

#include "Driver/PythonPackage.h"
#include "Support/OutputFile.h"
#include "Support/Progress.h"
#include "Support/Text.h"
#include "Verify/Compare.h"
#include "Verify/Printing.h"

namespace ckpt {
namespace {

Error checkUsage(const VerifyRequest &request) {
  const BehaviourRequest &behaviour = request.behaviour;
  bool hasEnvironments = !behaviour.interpreters[0].empty();
  if (request.making.output.empty())
    return misuse("it takes two files; see --help");
  if (request.device != "cpu" && request.device != "cuda")
    return misuse("--device takes cpu or cuda, not {0}; CUDA_VISIBLE_DEVICES chooses the card",
                  quote(request.device));
  if (hasEnvironments == behaviour.interpreters[1].empty())
    return misuse("--env-a and --env-b go together");
  if (hasEnvironments == (behaviour.input.empty() && behaviour.code.empty()))
    return misuse("--env-a and --env-b go together with --input, --code or both");
  if (!hasEnvironments && isPackage(request.making.output))
    return misuse("a package is compared by running it, which takes --env-a, --env-b and --input");
  if (!(behaviour.tolerance >= 0))
    return misuse("--tolerance cannot be negative");
  return Error::success();
}

Expected<Judgement> judge(const VerifyRequest &request, std::unique_ptr<Engine> &engine) {
  const Request &making = request.making;
  TRY(checkUsage(request));
  Registry registry;
  TRY(loadRules(making, registry));
  Report notes;
  Plan plan = TRY(makePlan(making, registry, notes));
  printFindings(llvm::errs(), "ckpt-verify", notes, Severity::Warning);
  engine = TRY(Engine::launch(request.device));
  Judgement judgement;
  if (isPackage(making.output))
    judgement.skip("a package is compared only by its outputs for this input", std::nullopt);
  else
    judgement = TRY(compareFiles(making.input, making.output, plan, registry, *engine));
  if (!request.behaviour.interpreters[0].empty())
    TRY(compareBehaviour({making.input, making.output}, request.behaviour, *engine, judgement));
  return judgement;
}

} // namespace

ExitStatus verifyFiles(const VerifyRequest &request) {
  const Request &making = request.making;
  if (making.quiet)
    Progress::turnOff();
  std::unique_ptr<Engine> engine;
  Expected<Judgement> judgement = judge(request, engine);
  if (!judgement)
    return printFailure("ckpt-verify", judgement.takeError());

  ExitStatus status = !judgement->differences.empty()                             ? Refused
                      : making.strict && !judgement->unchecked.findings().empty() ? NotChecked
                                                                                  : Done;
  if (Error error = writeFile("-", [&](raw_ostream &out) {
        if (making.json || !making.quiet)
          (making.json ? printJudgementAsJson : printJudgement)(out, making, *engine, *judgement,
                                                                status);
        return Error::success();
      }))
    return printFailure("ckpt-verify", std::move(error));
  Report problems;
  if (status == Refused)
    reportDifferences(*judgement, 1, "not equivalent to " + making.input, problems);
  else if (status == NotChecked)
    problems.error("not checked: " + judgement->unchecked.findings()[0].message + " [--strict]")
        .path = judgement->unchecked.findings()[0].path;
  printFindings(llvm::errs(), making.output, problems, Severity::Error);
  return status;
}

Expected<OutputCheck> prepareCheck(StringRef device) {
  std::shared_ptr<Engine> engine = TRY(Engine::launch(device));
  TRY(engine->check());
  return [engine](StringRef input, StringRef written, const Plan &plan, const Registry &registry,
                  Report &report) -> Error {
    Judgement judgement = TRY(compareFiles(input, written, plan, registry, *engine));
    reportDifferences(judgement, 5, "the result is not equivalent", report);
    if (!judgement.differences.empty())
      return Error::success();
    for (const std::string &line : summarize(judgement))
      report.note("verified on " + engine->deviceName + ", " + line);
    for (const Finding &gap : judgement.unchecked.findings()) {
      // The conversion's own warnings are in the report already.
      if (llvm::any_of(report.findings(),
                       [&](const Finding &f) { return f.message == gap.message; }))
        continue;
      Finding &note = report.note("not verified: " + gap.message);
      note.path = gap.path;
      note.count = gap.count;
    }
    return Error::success();
  };
}

} // namespace ckpt
