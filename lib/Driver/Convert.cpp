#include "Driver/Convert.h"

#include "Driver/Conversion.h"
#include "Driver/Pretrained.h"
#include "Driver/PythonPackage.h"
#include "Driver/Summary.h"
#include "Formats/Distributed/RankFile.h"
#include "Formats/Names.h"
#include "Formats/Open.h"
#include "Support/CannotCheck.h"
#include "Support/FileState.h"
#include "Support/Streams.h"
#include "Support/Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace ckpt {
namespace {

/// Takes one checkpoint to its destination, as a file, a folder or printed text.
class Delivery {
public:
  Delivery(Conversion &conversion, const Destination &destination, const OutputCheck &check)
      : conversion(conversion), destination(destination), check(check) {
    plan.forTorchLoad = isOneCheckpoint() && isNamedForTorchLoad(output);
  }

  Error run() {
    TRY(conversion.open());
    TRY(checkOutput());
    // What is printed, or goes into a pipe, cannot be taken back.
    TRY(conversion.edit(output.empty() ? !request.dryRun
                                       : isWrittenDirectly(output) && !plan.writesFolder()));
    if (output.empty() && !request.dryRun)
      return print();
    auto inspect = [&](StringRef written) { return conversion.inspect(check, written); };
    Inspector inspector = check ? Inspector(inspect) : nullptr;
    Readers readers(graph.pathsRead(), output);
    return plan.writesFolder() ? emitFolder(readers, inspector)
                               : emitFile({readers, replaced, inspector, destination.announce});
  }

private:
  bool isOneCheckpoint() const { return request.emit.empty() && !plan.maxShardSize; }

  std::string orTarget(StringRef target) const {
    std::string option = "--target=" + target.str();
    return conversion.adviser.obstacleTo({option}).empty() ? ", or convert it with " + option : "";
  }

  Error checkOutput() const {
    std::vector<std::string> parts;
    if (!graph.shards.empty())
      for (const MappedFile *file : graph.inputs())
        parts.push_back(file->path().str());
    TRY(checkNotReplaced(output, parts, "a part of the input"));
    TRY(checkNotReplaced(output, conversion.registry.pathsRead(), "a rule file in use"));
    TRY(checkNotReplaced(output, plan.like, "the model of --like"));
    TRY(checkNotReplaced(output, plan.optimizerOf, "the model of --optimizer-of"));
    for (const CheckpointOption::Files &other : plan.otherFiles())
      TRY(checkNotReplaced(output, other.paths(), "an input of a pass"));
    if (!isOneCheckpoint())
      return Error::success();
    if (output.ends_with(".ckir"))
      report.note("this writes a checkpoint; for the text form, add --emit=ckir");
    else if (!output.empty() && !llvm::sys::path::has_extension(output) &&
             llvm::sys::fs::exists(conversion.input + "/config.json"))
      report.note("this writes one file; for a folder with the config, add --emit=pretrained");
    // Loaders tell the format of a file by its name.
    if (!indexSuffixOf(output).empty())
      report.error("-o names an index, but the result is one file").help =
          conversion.adviser.obstacleTo({"--max-shard-size=5GB"}).empty()
              ? "for a sharded set, add --max-shard-size=5GB and name a new folder"
              : "choose another name";
    else if (const SaveFormat *named = formatBySuffix(output);
             named && named != &plan.formatFor(graph))
      report
          .error(
              formatted("the result is a checkpoint, which loaders would take for {0} by its name",
                        named->traits.name))
          .help = "choose another name" + orTarget(named->traits.name);
    else if (plan.format && plan.forTorchLoad)
      report
          .error(formatted("the result is {0}, which torch.load does not read from a {1} file",
                           plan.format->traits.name, checkpointSuffixOf(output)))
          .help = "end the name in " + plan.format->traits.suffix.str() + orTarget("latest");
    else if (std::string part = describeUnmarkedPart(graph);
             !part.empty() && WeightsName::ofPart(llvm::sys::path::filename(output)))
      report
          .error("this file holds only " + part +
                 ", which the output's name would pass off as whole")
          .help = adviceForPart(graph);
    return report.outcome();
  }

  Error emitFile(const OutputTerms &terms) {
    const Format &format = request.emit == "ckir" ? textFormat() : formatOf(graph);
    auto produce = [&](raw_ostream &out) { return conversion.writeTo(out, format); };
    if (destination.loadingCode && !request.dryRun && request.emit.empty() && output != "-")
      *destination.loadingCode = loadingCode(graph, plan, conversion.registry, output);
    if (request.dryRun)
      return check ? writeFile("/dev/null", produce, {.inspect = terms.inspect})
                   : measure(produce).takeError();
    if (destination.mayReplace || replaced.empty())
      return writeFile(output, produce, terms);
    TRY(confirmOutput(output, output, produce));
    return check ? terms.inspect(output) : Error::success();
  }

  Error emitFolder(Readers readers, Inspector inspector) {
    FolderOutput folder(request, destination);
    TRY(folder.create(readers));
    // Shards keep the stem and the variant under which a library has found the input.
    WeightsName names =
        WeightsName::parse(graph.input ? llvm::sys::path::filename(graph.input->path()) : "")
            .value_or(WeightsName());
    TRY(conversion.writeTo(folder, "",
                           {nullptr, report, plan.maxShardSize.value_or(UINT64_MAX), &names}));
    return folder.commit(inspector);
  }

  Error print() {
    if (std::string advice = adviceToWrite(plan, report); !advice.empty())
      report.note(advice);
    if (request.diff || request.json)
      return Error::success();
    return writeFile("-", [&](raw_ostream &out) {
      return printGraph(out, graph, conversion.payloadsToPrint());
    });
  }

  Conversion &conversion;
  const Destination &destination;
  const OutputCheck &check;
  const Request &request = conversion.request;
  Plan &plan = conversion.plan;
  Graph &graph = *conversion.graph;
  Report &report = conversion.report;
  StringRef output = destination.path;
  /// Taken before the input is opened, which may be the same file.
  std::string replaced = stateOfFile(output);
};

} // namespace

ExitStatus Converter::convert(StringRef input, const Destination &destination,
                              Report &report) const {
  auto run = [&]() -> Error {
    OutputCheck check = request.verify.empty() ? nullptr : TRY(makeCheck(request.verify));
    if (request.emit == "pretrained")
      return convertRepository(*this, input, destination, check, report);
    if (plan.writesPython())
      return convertToPackage(*this, input, destination, report);
    Conversion conversion(*this, input, report);
    return conversion.withWayOn(Delivery(conversion, destination, check).run());
  };
  bool unchecked = false;
  llvm::handleAllErrors(
      run(), [](const Refusal &) {},
      [&](const llvm::ErrorInfoBase &error) {
        unchecked = error.isA<CannotCheck>();
        report.error(error.message());
      });
  return unchecked ? NotChecked : report.has(Severity::Error) ? Refused : Done;
}

} // namespace ckpt
