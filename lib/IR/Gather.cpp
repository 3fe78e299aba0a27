#include "IR/Gather.h"

#include "IR/Transpose.h"
#include "Support/Errors.h"
#include "Support/MappedFile.h"

#include <cstring>

namespace ckpt {
namespace {

/// A block is fetched at once if it spans no more of the input than this.
constexpr uint64_t fetchBytes = 2 << 20;

using Axes = SmallVector<Axis, 6>;

/// The view's axes, without those of one element, and with neighbours joined where they can be.
Axes axesOf(const GatherData &view) {
  Axes axes;
  int64_t output = view.elementSize;
  for (auto [extent, stride] : llvm::reverse(llvm::zip(view.shape, view.strides))) {
    if (extent == 1)
      continue;
    int64_t input = stride * view.elementSize;
    if (!axes.empty() && input == axes.back().input * axes.back().extent)
      axes.back().extent *= extent;
    else
      axes.push_back({extent, input, output});
    output *= extent;
  }
  if (axes.empty())
    axes.push_back({1, view.elementSize, view.elementSize});
  std::reverse(axes.begin(), axes.end());
  return axes;
}

class Gatherer {
public:
  Gatherer(unsigned elementSize, Fetch fetch) : elementSize(elementSize), fetch(fetch) {}

  /// Covers the output bytes from `first` to `last` with blocks.
  Error range(ArrayRef<Axis> axes, int64_t input, int64_t first, int64_t last, char *output) {
    Axis outer = axes.front();
    while (first < last) {
      int64_t index = first / outer.output, start = index * outer.output;
      int64_t whole = first == start ? (last - first) / outer.output : 0;
      int64_t end = whole ? first + whole * outer.output : std::min(last, start + outer.output);
      if (whole) {
        Axes part(axes);
        part.front().extent = whole;
        TRY(block(part, input + index * outer.input, output));
      } else {
        TRY(range(axes.drop_front(), input + index * outer.input, first - start, end - start,
                  output));
      }
      output += end - first;
      first = end;
    }
    return Error::success();
  }

private:
  /// Halves a block along its widest axis until it can be fetched.
  Error block(Axes axes, int64_t input, char *output) {
    auto reach = [](const Axis &axis) { return (axis.extent - 1) * axis.input; };
    uint64_t span = elementSize;
    for (const Axis &axis : axes)
      span += reach(axis);
    if (span <= fetchBytes) {
      StringRef bytes = TRY(fetch(input, span));
      copy(axes, bytes.data(), output);
      doneReading(bytes);
      return Error::success();
    }
    Axis &widest =
        *llvm::max_element(axes, [&](const Axis &a, const Axis &b) { return reach(a) < reach(b); });
    int64_t half = widest.extent / 2, rest = widest.extent - half;
    widest.extent = half;
    TRY(block(axes, input, output));
    widest.extent = rest;
    return block(axes, input + half * widest.input, output + half * widest.output);
  }

  void copy(ArrayRef<Axis> axes, const char *input, char *output) const {
    Axis outer = axes.front(), inner = axes.back();
    bool contiguous = std::cmp_equal(inner.input, elementSize);
    if (axes.size() > (contiguous ? 1 : 2)) {
      for (int64_t index = 0; index < outer.extent; ++index)
        copy(axes.drop_front(), input + index * outer.input, output + index * outer.output);
    } else if (contiguous) {
      std::memcpy(output, input, inner.extent * elementSize);
    } else {
      copyMatrix(elementSize, axes.size() == 2 ? outer : Axis{1, 0, 0}, inner, input, output);
    }
  }

  unsigned elementSize;
  Fetch fetch;
};

} // namespace

bool isOneRun(const GatherData &view) {
  Axes axes = axesOf(view);
  return axes.size() == 1 && axes[0].input == axes[0].output;
}

Error gather(const GatherData &view, uint64_t offset, MutableArrayRef<char> out, Fetch fetch) {
  auto first = static_cast<int64_t>(offset);
  return Gatherer(view.elementSize, fetch)
      .range(axesOf(view), view.offset * view.elementSize, first, first + std::ssize(out),
             out.data());
}

} // namespace ckpt
