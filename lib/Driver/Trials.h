// Tries plans on a file, each on a copy of one reading of it.
#pragma once

#include "Passes/Pipeline.h"

namespace ckpt {

class Trials {
public:
  /// The file is read when it is first needed.
  Trials(StringRef path, const Registry &registry) : path(path), registry(registry) {}
  /// `graph` is a checkpoint that no pass has changed, and must outlive this.
  Trials(const Graph &graph, const Registry &registry) : registry(registry), given(&graph) {}

  /// The file as the plan finds it. What reading it has found is added to `report`.
  Expected<std::unique_ptr<Graph>> copyFor(const Plan &plan, Report &report);

  /// Runs a plan through all the checks of a conversion. Nothing is written, and the tensors of a
  /// large file are read only to judge a cast. With `needsWeights`, a result that has lost them
  /// fails.
  Error run(const Plan &plan, Report &report, bool needsWeights = false);

  /// Sets `report.toAccept`, if accepting is all that it takes. One refusal can hide another, so
  /// those that appear on the way are added to the report.
  void findAcceptances(Plan plan, Report &report);

  /// Ends a search by the work that its trials have done, so its answer is the same on any machine.
  class Allowance {
  public:
    explicit Allowance(const Trials &trials) : trials(trials), start(trials.work) {}
    bool remains() const { return trials.work - start < limits::searchWork; }

  private:
    const Trials &trials;
    uint64_t start;
  };

private:
  struct Original {
    Graph graph;
    Report report;
  };

  StringRef path;
  const Registry &registry;
  const Graph *given = nullptr;
  /// As a whole, and for its weights alone.
  std::array<std::unique_ptr<Original>, 2> originals;
  /// In values that were copied and converted.
  uint64_t work = 0;
};

} // namespace ckpt
