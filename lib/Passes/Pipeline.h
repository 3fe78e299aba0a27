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
  /// Whether the user has asked for the pass of that name.
  bool hasPass(StringRef name) const {
    return llvm::any_of(passes, [&](const Invocation &each) { return each.pass->name == name; });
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
  /// With a target, these default to the oldest Python 3 and to NumPy 1, since all later versions
  /// can read what those write.
  std::optional<Version> python, numpy;
  bool weightsOnly = false;
  /// Set if the target is a format, such as safetensors, rather than a release.
  const SaveFormat *format = nullptr;
  /// The result is for torch.load, even if the input has another format and there is no target.
  bool forTorchLoad = false;
  /// With `weightsOnly`: the classes and functions to encode as SpellOut.h describes. Otherwise
  /// they would be replaced by plain data, or refused.
  llvm::StringSet<> spelledOut;
  /// The most bytes of tensors in one shard. Set if the result is a folder of shards.
  std::optional<uint64_t> maxShardSize;
  /// The passes and losses whose refusals become warnings.
  llvm::StringSet<> accepted;
  RuleSettings settings;
};

/// Called after each pass that changed something.
using PassObserver = function_ref<Error(StringRef pass)>;

/// Runs the plan, and chooses the graph's containers and encodings. Tensors stay Tensor nodes until
/// the writer lowers them. Returns a Refusal if `report` has an error afterwards.
Error runPlan(Graph &graph, const Plan &plan, const Registry &registry, Report &report,
              PassObserver observer = nullptr);

/// Converts the `.metadata` of a distributed checkpoint that is being written, so that the plan's
/// target can load it.
Error convertDcpIndex(Graph &index, const Plan &plan, const Registry &registry);

} // namespace ckpt
