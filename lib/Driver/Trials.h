// Tries plans on a file without writing anything. Each plan runs on a copy of the graph, so the
// file is not read again.
#pragma once

#include "Passes/Pipeline.h"

namespace ckpt {

class Trials {
public:
  /// The file is read when it is first needed.
  Trials(StringRef path, const Registry &registry) : path(path), registry(registry) {}
  /// `graph` is a checkpoint that no pass has changed, and must outlive this.
  Trials(const Graph &graph, const Registry &registry) : registry(registry), given(&graph) {}

  /// Returns a copy of the unedited graph, opened as `plan` needs it. The findings from reading the
  /// file are added to `report`.
  Expected<std::unique_ptr<Graph>> copyFor(const Plan &plan, Report &report);

  /// Runs a plan through all the checks of a conversion. Nothing is written, and the tensors of a
  /// large file are read only to check casts and arithmetic. With `needsWeights`, the run fails if
  /// the file had tensors and the result has none.
  Error run(const Plan &plan, Report &report, bool needsWeights = false);

  /// Sets `report.toAccept`, if `--accept` is enough to make the plan succeed. One refusal can hide
  /// another, so the refusals that appear only after accepting are added to the report.
  void findAcceptances(Plan plan, Report &report);

  /// Limits a search by the work that its trials do, not by time, so that the answer is the same on
  /// any machine.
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
  /// The file as it was read: [0] in full, and [1] for its weights alone.
  std::array<std::unique_ptr<Original>, 2> originals;
  /// The work done so far, measured in values copied and converted.
  uint64_t work = 0;
};

} // namespace ckpt
