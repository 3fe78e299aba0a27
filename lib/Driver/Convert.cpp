#include "Driver/Convert.h"

#include "Driver/Advice.h"
#include "Driver/Diff.h"
#include "Driver/Names.h"
#include "Formats/Open.h"
#include "Formats/Payloads.h"
#include "IR/Verifier.h"
#include "IR/Walk.h"
#include "Passes/CastLosses.h"
#include "Support/CannotCheck.h"
#include "Support/FileState.h"
#include "Support/OutputFile.h"
#include "Support/Streams.h"
#include "Support/Text.h"
#include "Text/Format.h"

#include "llvm/Support/BuryPointer.h"

#include <unistd.h>

namespace ckpt {
namespace {

class Conversion {
public:
  Conversion(const Converter &converter, StringRef input, const Destination &destination,
             const OutputCheck &check, Report &report)
      : request(converter.request), registry(converter.registry), plan(converter.plan),
        input(input), output(destination.path), destination(destination), check(check),
        report(report) {
    plan.forTorchLoad = isOneCheckpoint() && isNamedForTorchLoad(output);
  }
  /// The process is about to end, and freeing a large graph takes time.
  ~Conversion() { llvm::BuryPointer(std::move(graph)); }

  Error run() {
    Error error = convert();
    if (error.isA<Refusal>() && !request.strict)
      trials.findAcceptances(plan, report);
    return error;
  }

private:
  Error convert() {
    TRY(openGraph(*graph, input, report, plan.startsWithStateDict()));
    TRY(checkOutput());
    payloads.emplace(*graph);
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
    TRY(payloads->checkGrowth(*graph));
    // What is printed, or goes into a pipe, cannot be taken back.
    if (output.empty() ? !request.dryRun : isWrittenDirectly(output) && !plan.maxShardSize)
      TRY(judgeCasts(*graph, report, /*written=*/false));
    TRY(checkStrictness());
    if (before)
      TRY(writeFile("-", [&](raw_ostream &out) -> Error {
        before->printDifference(out, TRY(Outline::of(*graph)));
        return Error::success();
      }));
    return emit();
  }

  bool isOneCheckpoint() const { return request.emit.empty() && !plan.maxShardSize; }

  /// The standard input will not be there to refer to.
  Payloads payloadsToPrint() const {
    return input == "-" ? Payloads::Embedded : Payloads::Referenced;
  }

  Error inspect(StringRef written) {
    TRY(check(input, written, plan, registry, report));
    return report.outcome();
  }

  Error checkStrictness() {
    for (Finding &finding : report.findings())
      if (request.strict && finding.severity == Severity::Warning) {
        finding.severity = Severity::Error;
        finding.message += " [--strict]";
      }
    return report.outcome();
  }

  std::string orTarget(StringRef target) const {
    std::string option = "--target=" + target.str();
    return adviser.obstacleTo({option}).empty() ? ", or convert it with " + option : "";
  }

  Error checkOutput() const {
    std::vector<std::string> parts;
    if (!graph->shards.empty())
      for (const MappedFile *file : graph->inputs())
        parts.push_back(file->path().str());
    TRY(checkNotReplaced(output, parts, "a part of the input"));
    TRY(checkNotReplaced(output, registry.pathsRead(), "a rule file in use"));
    for (const CheckpointOption::Files &other : plan.otherFiles())
      TRY(checkNotReplaced(output, other.paths(), "an input of a pass"));
    if (!isOneCheckpoint())
      return Error::success();
    // Loaders tell the format of a file by its name.
    if (output.ends_with(indexSuffix))
      report.error("-o names an index, but the result is one file").help =
          adviser.obstacleTo({"--max-shard-size=5GB"}).empty()
              ? "for a sharded set, add --max-shard-size=5GB and name a new folder"
              : "choose another name";
    else if (const SaveFormat *named = formatBySuffix(output);
             named && named != &plan.formatFor(*graph))
      report
          .error(
              formatted("the result is a checkpoint, which loaders would take for {0} by its name",
                        named->traits.name))
          .help = "choose another name" + orTarget(named->traits.name);
    else if (plan.format && plan.forTorchLoad)
      report
          .error(formatted("the result is {0}, which torch.load does not read from a {1} file",
                           plan.format->traits.name, suffixOf(output)))
          .help = "end the name in " + plan.format->traits.suffix.str() + orTarget("latest");
    return report.outcome();
  }

  Error emit() {
    auto verifier = [&](StringRef written) { return inspect(written); };
    OutputTerms terms{Readers(graph->pathsRead(), output), replaced,
                      check ? Inspector(verifier) : nullptr, destination.announce};
    if (plan.maxShardSize && (request.dryRun || !output.empty()))
      return emitShards(terms);
    const Format &format = request.emit == "ckir" ? textFormat() : formatOf(*graph);
    auto produce = [&](raw_ostream &out) {
      return write([&](Progress &progress) {
        return writeWithProgress(out, progress,
                                 [&](raw_ostream &to) { return format.writeTo(to, *graph); });
      });
    };
    if (request.dryRun)
      return check ? writeFile("/dev/null", produce, {.inspect = terms.inspect})
                   : measure(produce).takeError();
    if (isTaken()) {
      TRY(confirm(output, produce));
      return check ? inspect(output) : Error::success();
    }
    if (!output.empty())
      return writeFile(output, produce, terms);
    if (plan.maxShardSize)
      report.note("-o FOLDER writes the shards");
    else if (!plan.passes.empty() || plan.target || report.has(Severity::Change))
      report.note(Twine(report.has(Severity::Change) ? "" : "nothing changed; ") +
                  "-o FILE writes the result");
    if (request.diff || request.json)
      return Error::success();
    return writeFile("-",
                     [&](raw_ostream &out) { return printGraph(out, *graph, payloadsToPrint()); });
  }

  Error emitShards(const OutputTerms &terms) {
    std::optional<OutputFolder> folder;
    if (!request.dryRun && !isTaken())
      TRY(folder.emplace(terms).create(output));
    TRY(write([&](Progress &progress) {
      auto addFile = [&](StringRef name, Producer produce) {
        auto shown = [&](raw_ostream &out) { return writeWithProgress(out, progress, produce); };
        return folder           ? folder->add(name, shown)
               : request.dryRun ? measure(produce).takeError()
                                : confirm((output + "/" + name).str(), produce);
      };
      return shardedFormat().write(*graph, {addFile, report, *plan.maxShardSize});
    }));
    return folder ? folder->commit() : check ? inspect(output) : Error::success();
  }

  bool isTaken() const { return !destination.mayReplace && !replaced.empty(); }

  /// An output that is there already, and is this very result, counts as written.
  Error confirm(StringRef path, Producer produce) const {
    if (TRY(holdsAlready(path, produce)))
      return Error::success();
    return fail(
        "{0} is there already and holds something else; remove it, or choose another --output-dir",
        quote(output));
  }

  /// The tensor bytes that will be written. So few that they take no time are not worth a walk.
  uint64_t bytesToShow() const {
    constexpr uint64_t worthShowing = 4 << 20;
    auto total = [](ArrayRef<Storage *> storages) {
      uint64_t bytes = 0;
      for (Storage *storage : storages)
        bytes += storage->data ? storage->data->size : 0;
      return bytes;
    };
    return total(graph->storages()) < worthShowing ? 0 : total(collect<Storage>(*graph));
  }

  /// Runs `writer`, and then judges what its casts have met.
  Error write(function_ref<Error(Progress &)> writer) {
    {
      Progress progress("writing", bytesToShow(), Progress::Unit::Bytes);
      TRY(writer(progress));
    }
    TRY(payloads->checkUnread(*graph));
    TRY(judgeCasts(*graph, report, /*written=*/request.emit.empty()));
    return checkStrictness();
  }

  const Request &request;
  const Registry &registry;
  Plan plan;
  StringRef input, output;
  const Destination &destination;
  Trials trials{input, registry};
  Adviser adviser{trials, request, registry};
  /// Taken before the input is opened, which may be the same file.
  std::string replaced = stateOfFile(output);
  const OutputCheck &check;
  Report &report;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  std::optional<InputPayloads> payloads;
};

} // namespace

ExitStatus Converter::convert(StringRef input, const Destination &destination,
                              Report &report) const {
  auto run = [&]() -> Error {
    OutputCheck check = request.verify.empty() ? nullptr : TRY(makeCheck(request.verify));
    return Conversion(*this, input, destination, check, report).run();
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
