#include "Passes/Overflows.h"

#include "Data/Evaluate.h"
#include "Data/Operation.h"
#include "IR/Paths.h"

namespace ckpt {

Error judgeArithmetic(Graph &graph, Report &report, bool written) {
  auto passes = std::move(report.arithmetic);
  report.arithmetic.clear();
  if (passes.empty())
    return Error::success();
  Locator locator(graph, report);
  SideTable<bool> seen;
  for (Tensor *tensor : collect<Tensor>(graph)) {
    Storage *storage = tensor->storage();
    if (!storage || std::exchange(seen[storage], true))
      continue;
    SmallVector<const Data *> steps;
    forEachData(storage->data, [&](const Data &data) {
      if (passes.contains(&data))
        steps.push_back(&data);
    });
    if (llvm::raw_null_ostream nowhere; !written && !steps.empty())
      TRY(writeData(nowhere, *storage->data, graph.reads));
    if (auto *found =
            llvm::find_if(steps, [&](auto *step) { return graph.reads.hasOverflowed(*step); });
        found != steps.end())
      report.refuse(passes[*found],
                    "computing this tensor gives a value beyond the range of " +
                        (*found)->dtype->name + ", or one that is no number",
                    tensor);
  }
  return Error::success();
}

} // namespace ckpt
