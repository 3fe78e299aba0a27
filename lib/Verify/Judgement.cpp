#include "Verify/Judgement.h"

#include "Support/Progress.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

namespace ckpt {
namespace {

std::string errorsOf(Distance distance) {
  return formatted("largest error {0} absolute, {1} relative",
                   llvm::format("%.2g", distance.absolute),
                   llvm::format("%.2g", distance.relative));
}

} // namespace

std::string placeOf(const Difference &difference) {
  return difference.path.empty() ? "the top level" : difference.path;
}

std::string describe(const Difference &difference) {
  return difference.message + (difference.distance ? "; " + errorsOf(*difference.distance) : "");
}

std::vector<std::string> summarize(const Judgement &judgement) {
  std::vector<std::string> lines;
  auto add = [&](StringRef name, const Judgement::Level &level, const std::string &how) {
    if (level.total > 0 || name == "tensors")
      lines.push_back(
          formatted("{0}: {1} of {2} {3}{4}", name, level.checked, level.total, how,
                    level.distance.absolute > 0 ? "; " + errorsOf(level.distance) : ""));
  };
  SmallVector<std::string> bounds;
  if (judgement.castTensors)
    bounds.push_back(
        formatted("{0} of them within the rounding of their cast", judgement.castTensors));
  if (judgement.computedTensors)
    bounds.push_back(formatted("{0} of them within the rounding of their arithmetic",
                               judgement.computedTensors));
  add("tensors", judgement.tensors,
      formatted("compared ({0}), {1}", sizeText(judgement.bytes),
                bounds.empty() ? "bit for bit" : llvm::join(bounds, ", ")));
  add("rules", judgement.recomputed, "edits of keys and tensors worked out again from their text");
  add("layers", judgement.layers, "run on seeded input, in eval and in train mode");
  add("optimizers", judgement.optimizers, "taken two steps on");
  add("schedulers", judgement.schedulers, "followed for up to 1,000 steps");
  add("behaviour", judgement.outputs, "outputs of the real interpreters compared");
  return lines;
}

} // namespace ckpt
