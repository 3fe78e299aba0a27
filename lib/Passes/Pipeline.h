// Runs the named passes, then all that a target asks for, and checks the result.
#pragma once

#include "Formats/Formats.h"
#include "Passes/Invocation.h"
#include "Target/Release.h"

namespace ckpt {

/// What one run is to do to a graph.
struct Plan {
  std::optional<Version> loadingPython() const { return target && !python ? Version(3) : python; }
  /// The format of the result. Without a target it is the graph's own.
  const SaveFormat &formatFor(const Graph &graph) const {
    return format ? *format : target || forTorchLoad ? checkpointFormat() : formatOf(graph);
  }
  bool startsWithStateDict() const {
    return !passes.empty() && passes[0].pass->name == "state-dict";
  }
  bool writesDcp() const { return settings.emit == "dcp"; }
  bool writesPython() const { return settings.emit == "python"; }
  bool writesFolder() const { return maxShardSize || writesDcp(); }

  /// The files of the other checkpoints that its passes read.
  std::vector<CheckpointOption::Files> otherFiles() const;
  void aimAt(Release release) {
    target = release;
    settings.target = release.version;
  }

  std::vector<Invocation> passes;
  /// The checkpoint whose keys, shapes and order the result must have, or "".
  std::string like;
  /// If the input holds only an optimizer: the checkpoint of the model that it trains.
  std::string optimizerOf;
  std::optional<Release> target;
  /// With a target, these default to the oldest Python 3 and NumPy 1, whose spellings all read.
  std::optional<Version> python, numpy;
  bool weightsOnly = false;
  /// The target, if that is a format such as safetensors, and no release.
  const SaveFormat *format = nullptr;
  /// The result is for torch.load, even if the input has another format and there is no target.
  bool forTorchLoad = false;
  /// With `weightsOnly`: the classes and functions to spell out, rather than make plain or refuse.
  llvm::StringSet<> spelledOut;
  /// In bytes of tensors, if the result is to be a folder that is cut into files.
  std::optional<uint64_t> maxShardSize;
  /// The passes and losses whose refusals become warnings.
  llvm::StringSet<> accepted;
  RuleSettings settings;
};

/// Called after each pass that changed something.
using PassObserver = function_ref<Error(StringRef pass)>;

/// Leaves the graph raised, with its containers and encodings chosen. Ends in a Refusal if
/// `report` then has an error.
Error runPlan(Graph &graph, const Plan &plan, const Registry &registry, Report &report,
              PassObserver observer = nullptr);

/// Takes the `.metadata` that is being written for a distributed checkpoint to the plan's target.
Error convertDcpIndex(Graph &index, const Plan &plan, const Registry &registry);

} // namespace ckpt
