#include "Passes/History.h"

namespace ckpt {
namespace {

void appendHistory(std::vector<Invocation> &steps, const Registry &registry, StringRef product,
                   Version version) {
  std::vector<const Pass *> history;
  for (const Pass &pass : registry.passes())
    if (pass.product == product)
      history.push_back(&pass);
  llvm::stable_sort(history, [](const Pass *a, const Pass *b) { return a->since < b->since; });
  for (const Pass *pass : llvm::reverse(history))
    if (pass->since > version)
      steps.push_back({pass, Direction::Down});
  // New Pythons and NumPys read the old spellings, so their changes never run up.
  for (const Pass *pass : history)
    if (product == "torch" && pass->since <= version)
      steps.push_back({pass, Direction::Up});
}

} // namespace

std::vector<Invocation> historyFor(const Registry &registry, const Plan &plan) {
  std::vector<Invocation> steps;
  if (auto python = plan.loadingPython())
    appendHistory(steps, registry, "python", *python);
  if (plan.target || plan.numpy)
    appendHistory(steps, registry, "numpy", plan.numpy.value_or(Version(1)));
  if (plan.target) {
    appendHistory(steps, registry, "torch", plan.target->version);
    llvm::append_range(steps, passesOn(registry, "target"));
  }
  return steps;
}

std::vector<Invocation> passesOn(const Registry &registry, StringRef event) {
  std::vector<Invocation> steps;
  for (const Pass &pass : registry.passes())
    if (pass.trigger == event)
      steps.push_back({&pass});
  return steps;
}

} // namespace ckpt
