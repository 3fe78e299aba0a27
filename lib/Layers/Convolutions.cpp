// Convolutions, and the padding that they apply.
#include "Layers/Definitions.h"

namespace ckpt {
namespace {

Arrays convolutionInputs(Layer &m, const Probe &probe) {
  return {probe.images(m.integer("in_channels"), m.rank())};
}

/// The two sides of each axis, the last axis first, as `pad` takes them.
Shape zeroSides(Layer &m) {
  size_t rank = m.rank();
  auto named = m.run.before({1, 9}) ? std::nullopt : textOf(m.find("padding"));
  Shape amounts = named ? Shape(rank) : m.integers("padding", rank);
  Shape kernel = m.integers("kernel_size", rank), dilation = m.integers("dilation", rank, 1), sides;
  for (size_t axis = rank; axis-- > 0;) {
    int64_t total = named == "same" ? dilation[axis] * (kernel[axis] - 1) : 2 * amounts[axis];
    sides.append({total / 2, total - total / 2});
  }
  return sides;
}

Array padded(Layer &m, const Array &input) {
  StringRef mode = m.text("padding_mode", "zeros", {1, 1});
  StringRef cache = m.has("_reversed_padding_repeated_twice", {1, 5, 1})
                        ? "_reversed_padding_repeated_twice"
                        : "_padding_repeated_twice";
  bool perSide = m.run.release ? !m.run.before({1, 5}) : m.has(cache);
  if (perSide && mode != "zeros")
    return input("pad", m.integers(cache, 2 * m.rank()), mode);
  if (mode != "circular")
    return input("pad", zeroSides(m));
  // Until 1.4 the padding is the total of both sides, and a slice that ends at -0 loses a total
  // of 1.
  Shape totals = m.integers("padding", m.rank()), sides;
  for (int64_t total : llvm::reverse(totals))
    sides.append({total == 1 ? 0 : (total + 1) / 2, total / 2});
  return input("pad", sides, mode);
}

Arrays convolution(Layer &m, const Arrays &x) {
  size_t rank = m.rank();
  bool transposed = m.kind().contains("Transpose");
  Shape none(rank);
  // The earliest releases store a transposed convolution's dilation, and ignore it on the CPU.
  Shape dilation =
      transposed && m.predates({0, 2}) ? Shape(rank, 1) : m.integers("dilation", rank, 1);
  return {(transposed ? x[0] : padded(m, x[0]))(
      "convolution", m.weight("weight"), m.tensor("bias"), m.integers("stride", rank),
      transposed ? m.integers("padding", rank) : none, dilation, transposed,
      transposed ? m.integers("output_padding", rank, 0) : none, m.integer("groups", 1))};
}

Array unfolded(Layer &m, const Array &images) {
  return images("im2col", m.integers("kernel_size", 2), m.integers("dilation", 2),
                m.integers("padding", 2), m.integers("stride", 2));
}

Arrays foldInputs(Layer &m, const Probe &probe) {
  Shape size = m.integers("output_size", 2);
  return {unfolded(m, probe.noise({2, 3, size[0], size[1]}))};
}

Arrays fold(Layer &m, const Arrays &x) {
  return {x[0]("col2im", m.integers("output_size", 2), m.integers("kernel_size", 2),
               m.integers("dilation", 2), m.integers("padding", 2), m.integers("stride", 2))};
}

} // namespace

ArrayRef<Definition> convolutions() {
  static constexpr Definition all[] = {
      {"Conv#d ConvTranspose#d", convolutionInputs, convolution},
      {"Unfold", anyChannels, [](Layer &m, const Arrays &x) { return Arrays{unfolded(m, x[0])}; }},
      {"Fold", foldInputs, fold},
  };
  return all;
}

} // namespace ckpt
