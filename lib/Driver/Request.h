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
  /// On a worker: the folder with a copy of the first checkpoint of the passes in `0`, and so on.
  std::string checkpointsIn;
  /// On a worker: the one shard to write. With "-", all other files are written, and each shard is
  /// left empty.
  std::string onlyShard;
  /// The folder and the socket of Support/Mirror.h.
  std::string mirror;
  int mirrorSocket = -1;
  bool weightsOnly = false, strict = false, dryRun = false, diff = false, printAfterAll = false;
  bool json = false, quiet = false, verbose = false;
  /// The whole command, as a shell would take it.
  std::string commandLine;
};

/// The request with more options, each as in `--name=value`. It knows those that advice can hold.
Expected<Request> withOptions(Request request, ArrayRef<std::string> options);

/// Prints the mistakes of the request's rule files, if there are any.
Error loadRules(const Request &request, Registry &registry);

/// `registry` has the request's rule files already. A mistake in the options is a UsageError.
Expected<Plan> makePlan(Request request, const Registry &registry, Report &report);

} // namespace ckpt
