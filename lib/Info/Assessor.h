// Answers whether one file works in a release as it is.
#pragma once

#include "Passes/Pipeline.h"

#include <set>

namespace ckpt {

/// A file works if the release reads it, finds all that it needs in it, and the rules that
/// `--target` would run change nothing that matters.
class Assessor {
public:
  /// `graph` is not changed: the rules run on copies of it.
  Assessor(const Registry &registry, Graph &graph) : registry(registry), graph(graph) {}

  /// Reports as errors the reasons why the file does not work in the plan's target. With
  /// `firstOnly`, it stops once it has a reason. Anything that cannot be decided is reported as a
  /// warning. Returns the message of the first such warning, or "".
  std::string assess(Plan plan, Report &report, bool firstOnly);

private:
  void tryHistory(const Plan &plan, Report &report, bool firstOnly);
  bool isDoubt(const Finding &finding) const;

  const Registry &registry;
  Graph &graph;
  /// A copy that no rule has changed yet.
  std::unique_ptr<Graph> spare;
  /// The steps that do nothing to the file as it is, whatever the target.
  std::set<std::pair<const Pass *, Direction>> idle;
};

} // namespace ckpt
