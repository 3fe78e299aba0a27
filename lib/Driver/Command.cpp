#include "Driver/Command.h"

#include "Driver/Jobs.h"
#include "Driver/Reference.h"
#include "Driver/Summary.h"
#include "Formats/WeightsName.h"
#include "Support/Errors.h"
#include "Support/Mirror.h"
#include "Support/OutputFile.h"
#include "Support/Progress.h"
#include "Support/Text.h"

#include <unistd.h>

namespace ckpt {
namespace {

/// The folder of a sharded set, and one that is a job of a batch, stand for one checkpoint.
bool isFolderOfFiles(StringRef input, const Request &request) {
  auto names = llvm::expectedToOptional(listFolder(input));
  return names && !isOneJob(*names, request) && !joinedFormatOf(*names) &&
         llvm::count_if(*names, [](StringRef name) { return !indexSuffixOf(name).empty(); }) != 1;
}

Error checkBatch(const Request &request, const BatchRequest &batch) {
  if (!request.output.empty())
    return misuse("-o is for one input, and --output-dir for several or a folder");
  if (batch.outputFolder.empty() && !request.dryRun && batch.inputs.size() == 2)
    return misuse("to write {0}, put -o before its name; to convert two inputs, add --output-dir",
                  quote(batch.inputs[1]));
  if (batch.outputFolder.empty() && !request.dryRun)
    return misuse("several inputs need --output-dir or --dry-run");
  if (request.diff || request.printAfterAll)
    return misuse("--diff and --print-after-all are for one input, without --output-dir");
  return Error::success();
}

Error checkOutputs(const Request &request, const BatchRequest &batch) {
  if (batch.inputs.empty())
    return misuse("no input file; see --help");
  if (batch.width == 0)
    return misuse("-j takes a number from 1 on");
  if (!request.emit.empty() && request.emit != "ckir" && !request.emitsFolder())
    return misuse("--emit takes ckir, dcp, pretrained or python, not {0}", quote(request.emit));
  if (!request.config.empty() && request.emit != "pretrained")
    return misuse("--config goes with --emit=pretrained");
  if (request.json + request.diff + (request.output == "-") > 1)
    return misuse("--json, --diff and -o - each need the standard output to themselves");
  if (request.writesFolder() && (request.output == "-" || request.emit == "ckir"))
    return misuse("{0} writes a folder, and so goes with neither -o - nor --emit=ckir",
                  request.emitsFolder() ? "--emit=" + request.emit : "--max-shard-size");
  if (!llvm::is_contained({"", "cpu", "cuda"}, request.verify))
    return misuse("--verify takes cpu or cuda, not {0}", quote(request.verify));
  bool writes = !request.output.empty() || !batch.outputFolder.empty();
  if ((request.emit == "pretrained" || request.emit == "python") && !writes && !request.dryRun)
    return misuse("--emit={0} needs -o FOLDER", request.emit);
  if (request.emit == "python" && (!request.passes.empty() || !request.ruleFiles.empty() ||
                                   !request.like.empty() || !request.maxShardSize.empty()))
    return misuse("--emit=python keeps the weights as the code needs them, and so takes no passes, "
                  "rules or shard size");
  if (request.emit == "python" && !request.verify.empty())
    return misuse(
        "--verify does not run Python; compare the package with ckpt-verify --env-a --env-b");
  if (!request.verify.empty() && (request.dryRun ? request.writesFolder() : !writes))
    return misuse(
        "--verify checks what is written, and so needs -o, or --dry-run for a single file");
  if (request.output == "-" && request.emit.empty() && isatty(STDOUT_FILENO))
    return misuse("a checkpoint is binary, and is not written to a terminal");
  return Error::success();
}

Expected<ExitStatus> convertOne(const Converter &converter, StringRef input, Report &report) {
  const Request &request = converter.request;
  // The report goes out before the output appears, so that a failure to write it leaves none.
  bool announced = false;
  auto announce = [&]() -> Error {
    if (!request.json || std::exchange(announced, true))
      return Error::success();
    return writeFile("-", [&](raw_ostream &out) {
      writeJson(out, reportAsJson(input, request.dryRun ? "" : request.output, report));
      return Error::success();
    });
  };
  bool summarizes = !request.json && !request.quiet;
  std::string code;
  ExitStatus status = converter.convert(
      input,
      {.path = request.output, .announce = announce, .loadingCode = summarizes ? &code : nullptr},
      report);
  // What a refused run would have changed is beside the point.
  if (summarizes && status == Done)
    printSummary(converter, input, report, code);
  else
    printFindings(llvm::errs(), input, report, request.json ? Severity::Error : Severity::Warning);
  printWayOn(request.commandLine, report.toAccept);
  TRY(announce());
  return status;
}

Error describePasses(const Command &command, const Registry &registry) {
  if (command.listPasses && !llvm::is_contained({"", "all"}, *command.listPasses))
    return misuse("--list-passes takes no value, or all");
  const Pass *pass = command.listPasses ? nullptr : TRY(registry.find(command.passToExplain));
  return writeFile("-", [&](raw_ostream &out) {
    if (pass)
      explainPass(out, *pass);
    else if (command.request.json)
      listPassesAsJson(out, registry);
    else
      listPasses(out, registry, /*withAutomatic=*/command.listPasses == "all");
    return Error::success();
  });
}

Expected<ExitStatus> runOrFail(const Command &command, CheckMaker makeCheck) {
  const Request &request = command.request;
  const BatchRequest &batch = command.batch;
  if (!request.mirror.empty())
    useMirror(request.mirror, request.mirrorSocket);
  Registry registry;
  TRY(loadRules(request, registry));
  if (command.listPasses || !command.passToExplain.empty()) {
    TRY(describePasses(command, registry));
    return Done;
  }
  TRY(checkOutputs(request, batch));
  bool many =
      batch.inputs.size() > 1 || !batch.outputFolder.empty() ||
      (request.dryRun && request.output.empty() && isFolderOfFiles(batch.inputs[0], request));
  if (many)
    TRY(checkBatch(request, batch));
  if (many || request.json)
    TRY(checkStandardOutput());
  if (request.quiet)
    Progress::turnOff();
  Report report;
  Converter converter{request, registry, TRY(makePlan(request, registry, report)), makeCheck};
  if (!many)
    return convertOne(converter, batch.inputs[0], report);
  if (!batch.listing.empty())
    return printPlan(batch, converter);
  // What would stop every file is said once.
  if (!request.verify.empty())
    TRY(makeCheck(request.verify));
  return convertAll(batch, converter, report);
}

} // namespace

ExitStatus runCommand(const Command &command, CheckMaker makeCheck) {
  Expected<ExitStatus> status = runOrFail(command, makeCheck);
  ExitStatus result = status ? *status : printFailure("ckpt-opt", status.takeError());
  // If messages could not be written, LLVM would exit with 1 although the output is there.
  llvm::errs().clear_error();
  return result;
}

} // namespace ckpt
