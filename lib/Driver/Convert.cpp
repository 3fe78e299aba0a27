#include "Driver/Convert.h"

#include "Container/Payloads.h"
#include "Driver/Diff.h"
#include "Driver/Files.h"
#include "Driver/Shards.h"
#include "IR/Verifier.h"
#include "IR/Walk.h"
#include "Support/CannotCheck.h"
#include "Support/OutputFile.h"
#include "Support/Streams.h"
#include "Text/Format.h"

#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/Path.h"

#include <chrono>
#include <unistd.h>

namespace ckpt {
namespace {

/// Whether a cast anywhere in `data` met an element that the new type cannot hold.
const CastData *findOverflow(const Data *data, llvm::DenseSet<const Data *> &seen) {
  if (!data || !seen.insert(data).second)
    return nullptr;
  if (const auto *converted = dyn_cast<CastData>(data))
    return converted->overflowed ? converted : findOverflow(converted->input, seen);
  if (const auto *view = dyn_cast<GatherData>(data))
    return findOverflow(view->input, seen);
  if (const auto *joined = dyn_cast<ConcatData>(data))
    for (const Data *part : joined->parts)
      if (const CastData *found = findOverflow(part, seen))
        return found;
  return nullptr;
}

class Conversion {
public:
  Conversion(const Request &request, const Registry &registry, const Plan &plan,
             const OutputCheck &check, Report &report)
      : request(request), registry(registry), plan(plan), check(check), report(report) {}

  /// The process is about to end, and freeing a large graph takes time.
  ~Conversion() { llvm::BuryPointer(std::move(graph)); }

  Error run() {
    TRY(open(*graph, report));
    report.locate(*graph);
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
    TRY(runPlan(*graph, plan, registry, report,
                request.printAfterAll ? PassObserver(print) : nullptr));
    report.locate(*graph);
    if (report.has(Severity::Error)) {
      suggestRelease();
      return Error::success();
    }
    if (request.emit.empty() && !plan.maxShardSize)
      checkOutputName();
    if (!passesStrictness())
      return Error::success();
    if (report.has(Severity::Change))
      TRY(verify(*graph));
    TRY(payloads->checkGrowth(*graph));
    if (before)
      TRY(writeFile("-", [&](raw_ostream &out) -> Error {
        before->printDifference(out, TRY(Outline::of(*graph)));
        return Error::success();
      }));
    return emit();
  }

private:
  Error open(Graph &empty, Report &findings) const {
    return openFor(plan, empty, request.input, findings);
  }

  /// The standard input will not be there to refer to.
  Payloads payloadsToPrint() const {
    return request.input == "-" ? Payloads::Embedded : Payloads::Referenced;
  }

  Error inspect(StringRef written) {
    TRY(check(request.input, written, plan, registry, report));
    return report.has(Severity::Error) ? llvm::make_error<Refusal>() : Error::success();
  }

  bool passesStrictness() {
    for (Finding &finding : report.findings())
      if (request.strict && finding.severity == Severity::Warning) {
        finding.severity = Severity::Error;
        finding.message += " [--strict]";
      }
    return !report.has(Severity::Error);
  }

  /// Loaders tell the format of a file by its name.
  void checkOutputName() {
    StringRef extension = llvm::sys::path::extension(request.output);
    bool safetensors = graph->saves[0]->container == Container::Safetensors;
    if (StringRef(request.output).ends_with(indexSuffix))
      report.error("-o names an index, but the result is one file").help =
          "for a sharded set, add --max-shard-size=5GB and name a new folder";
    else if (!safetensors && extension == ".safetensors")
      report
          .error("the result is a checkpoint, which loaders would take for safetensors by its name")
          .help = "choose another name, or --target=safetensors";
    else if (safetensors && llvm::is_contained({".pth", ".pt", ".bin", ".ckpt"}, extension))
      report
          .warning("the result is safetensors, which torch.load does not read from a " + extension +
                   " file")
          .help = "end the name in .safetensors, or choose a release, as with --target=latest";
  }

  Error emit() {
    auto verifier = [&](StringRef written) { return inspect(written); };
    Inspector inspector = check ? Inspector(verifier) : nullptr;
    if (plan.maxShardSize && (request.dryRun || !request.output.empty()))
      return emitShards(inspector);
    auto produce = [&](raw_ostream &out) {
      return write([&](Progress &progress) {
        if (request.emit == "ckir")
          return printGraph(out, *graph, Payloads::Embedded);
        return writeWithProgress(out, progress,
                                 [&](raw_ostream &to) { return writeCheckpoint(to, *graph); });
      });
    };
    if (request.dryRun)
      return check ? writeFile("/dev/null", produce, inspector) : measure(produce).takeError();
    if (!request.output.empty())
      return writeFile(request.output, produce, inspector);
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

  Error emitShards(Inspector inspector) {
    std::optional<OutputFolder> folder;
    if (!request.dryRun)
      TRY(folder.emplace().create(request.output));
    TRY(write([&](Progress &progress) {
      return writeShards(*graph, *plan.maxShardSize, report, [&](StringRef name, Producer produce) {
        auto shown = [&](raw_ostream &out) { return writeWithProgress(out, progress, produce); };
        return folder ? folder->add(name, shown) : measure(produce).takeError();
      });
    }));
    return folder ? folder->commit(inspector) : Error::success();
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
    // Only writing evaluates a cast, and writing leaves no paths to name.
    Report overflows;
    std::vector<std::pair<const Data *, Finding *>> edited;
    for (Storage *storage : graph->storages())
      if (storage->data && !isa<SourceData>(storage->data))
        edited.emplace_back(storage->data, &overflows.note(Twine(edited.size()), storage));
    overflows.locate(*graph);

    {
      Progress progress("writing", bytesToShow(), Progress::Unit::Bytes);
      TRY(writer(progress));
    }
    TRY(payloads->checkUnread());
    llvm::DenseSet<const Data *> seen;
    for (auto [data, place] : edited)
      if (const CastData *converted = place->path ? findOverflow(data, seen) : nullptr) {
        Finding &finding = report.warning("some elements are beyond the range of " +
                                          converted->to.name + ", and lost their values");
        finding.path = finding.path ? finding.path : place->path;
      }
    return passesStrictness() ? Error::success() : llvm::make_error<Refusal>();
  }

  bool worksFor(const Profile &profile) const {
    Plan trial = plan;
    trial.aimAt({profile.release(), &profile});
    Graph scratch;
    Report findings;
    return !llvm::errorToBool(open(scratch, findings)) &&
           !llvm::errorToBool(runPlan(scratch, trial, registry, findings)) &&
           !findings.has(Severity::Error);
  }

  /// Tries other releases for real, nearest first, so that the advice is known to work.
  void suggestRelease() {
    auto isTargets = [&](const Finding &finding) {
      return finding.severity != Severity::Error ||
             llvm::none_of(plan.passes, [&](const Invocation &named) {
               return named.pass->name == finding.pass;
             });
    };
    if (!plan.target || !llvm::all_of(report.findings(), isTargets))
      return;
    constexpr auto patience = std::chrono::seconds(3);
    auto deadline = std::chrono::steady_clock::now() + patience;
    ArrayRef<Profile> profiles = registry.profiles().all();
    ptrdiff_t from = plan.target->profile - profiles.begin();
    for (ptrdiff_t step = 2;
         step < 2 * std::ssize(profiles) && std::chrono::steady_clock::now() < deadline; ++step) {
      ptrdiff_t index = from + (step % 2 ? -step : step) / 2;
      if (index < 0 || index >= std::ssize(profiles) || !worksFor(profiles[index]))
        continue;
      Finding &last = *llvm::find_if(llvm::reverse(report.findings()), [](const Finding &f) {
        return f.severity == Severity::Error;
      });
      last.help +=
          formatted("{0}the nearest release that can load this file is --target=torch-{1}",
                    last.help.empty() ? "" : "; ", profiles[index].release().getAsString());
      return;
    }
  }

  const Request &request;
  const Registry &registry;
  const Plan &plan;
  const OutputCheck &check;
  Report &report;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  std::optional<InputPayloads> payloads;
};

} // namespace

ExitStatus Converter::convert(StringRef input, StringRef output, Report &report) const {
  Request single = request;
  single.input = input;
  single.output = output;
  auto run = [&]() -> Error {
    OutputCheck check = request.verify.empty() ? nullptr : TRY(makeCheck(request.verify));
    return Conversion(single, registry, plan, check, report).run();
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
