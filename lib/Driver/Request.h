// What the user asks of ckpt-opt, and its translation into a plan.
#pragma once

#include "Passes/Pipeline.h"

namespace ckpt {

/// The options as they were typed. An empty string is an option that was not given.
struct Request {
  bool emitsFolder() const { return emit == "dcp" || emit == "pretrained" || emit == "python"; }
  bool writesFolder() const { return emitsFolder() || !maxShardSize.empty(); }

  std::string input, output, emit, config, like, optimizerOf, maxShardSize, verify;
  std::string target, env, source, python, numpy, mapLocation;
  std::vector<std::string> passes, ruleFiles, assume, assumeAt, accept, spellOut;
  /// On a worker: a folder with copies of the checkpoints that pass options name. The first
  /// checkpoint is in the subfolder `0`, the second in `1`, and so on.
  std::string checkpointsIn;
  /// On a worker: the name of the only shard to write. "-" writes the files that are not shards,
  /// and an empty file for each shard.
  std::string onlyShard;
  /// The folder and the socket of Support/Mirror.h.
  std::string mirror;
  int mirrorSocket = -1;
  bool weightsOnly = false, strict = false, dryRun = false, diff = false, printAfterAll = false;
  bool json = false, quiet = false, verbose = false;
  /// The whole command line, quoted for a shell.
  std::string commandLine;
};

/// Returns the request with more options, each written as `--name=value`. Only the options that
/// advice can suggest are supported.
Expected<Request> withOptions(Request request, ArrayRef<std::string> options);

/// Loads the request's rule files into `registry`, and prints their mistakes.
Error loadRules(const Request &request, Registry &registry);

/// Call `loadRules` on `registry` first. A mistake in the options is a UsageError.
Expected<Plan> makePlan(Request request, const Registry &registry, Report &report);

} // namespace ckpt
