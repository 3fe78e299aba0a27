// The pooling layers.
#include "Layers/Definitions.h"

#include <cmath>

namespace ckpt {
namespace {

std::string operatorFor(StringRef stem, const Layer &m, StringRef suffix = "") {
  return formatted("{0}{1}d{2}", stem, m.rank(), suffix);
}

Shape kernelOf(Layer &m) { return m.integers("kernel_size", m.rank()); }
Shape strideOf(Layer &m) { return m.has("stride") ? m.integers("stride", m.rank()) : kernelOf(m); }

Arrays withIndices(Layer &m, const Array &both) {
  return m.flag("return_indices") ? Arrays{both[0], both[1]} : Arrays{both[0]};
}

Array maximaOf(Layer &m, const Array &input) {
  return input(operatorFor("max_pool", m, "_with_indices"), kernelOf(m), strideOf(m),
               m.integers("padding", m.rank(), 0), m.integers("dilation", m.rank(), 1),
               m.flag("ceil_mode"));
}

Arrays maxPool(Layer &m, const Arrays &x) {
  Array both = maximaOf(m, x[0]);
  // A dilated window can miss the input, and CUDA's backward would follow its index.
  if (m.rank() == 3 &&
      !requireRange(m, both[1], 0, x[0].extent(-1) * x[0].extent(-2) * x[0].extent(-3) - 1,
                    "the index of a maximum"))
    return x;
  return withIndices(m, both);
}

Arrays averagePool(Layer &m, const Arrays &x) {
  // AvgPool3d gained its options in 0.3.
  bool plain = m.rank() == 3 && m.run.before({0, 3});
  SmallVector<Argument, 7> arguments{x[0],
                                     kernelOf(m),
                                     strideOf(m),
                                     plain ? Shape(3) : m.integers("padding", m.rank(), 0),
                                     !plain && m.flag("ceil_mode"),
                                     m.flag("count_include_pad", true)};
  if (m.has("divisor_override", {1, 2}))
    arguments.push_back(m.integer("divisor_override"));
  return {x[0].engine().call(operatorFor("avg_pool", m), arguments)};
}

Arrays powerPool(Layer &m, const Arrays &x) {
  double power = m.real("norm_type"), area = 1;
  if (std::isinf(power) && !m.run.before({2, 13}))
    return {power > 0 ? maximaOf(m, x[0]("abs"))[0] : -maximaOf(m, -x[0]("abs"))[0]};
  for (int64_t extent : kernelOf(m))
    area *= static_cast<double>(extent);
  Array means = x[0]("pow.Tensor_Scalar", power)(operatorFor("avg_pool", m), kernelOf(m),
                                                 strideOf(m), Shape(m.rank()), m.flag("ceil_mode"));
  return {(means * area)("pow.Tensor_Scalar", 1 / power)};
}

Arrays adaptivePool(Layer &m, const Arrays &x) {
  Shape size = m.integers("output_size", m.rank(), -1);
  for (auto [axis, extent] : llvm::enumerate(size))
    if (extent == -1)
      extent = x[0].extent(static_cast<int64_t>(axis - size.size()));
  if (m.kind().contains("Avg"))
    return {x[0](operatorFor("adaptive_avg_pool", m), size)};
  return withIndices(m, x[0](operatorFor("adaptive_max_pool", m), size));
}

Arrays fractionalPool(Layer &m, const Arrays &x) {
  size_t rank = m.rank();
  // Before 0.4 each size has its own attribute, and `kw` is the height of the window.
  bool pairs = m.has("kernel_size", {0, 4});
  Shape kernel = pairs ? kernelOf(m) : Shape{m.integer("kw"), m.integer("kh")}, size;
  if (m.has(pairs ? "output_size" : "outh"))
    size = pairs ? m.integers("output_size", rank) : Shape{m.integer("outh"), m.integer("outw")};
  else
    for (double ratio :
         pairs ? m.reals("output_ratio", rank) : SmallVector<double, 4>{m.real("rh"), m.real("rw")})
      size.push_back(static_cast<int64_t>(
          std::fmin(std::fabs(ratio), 1) *
          static_cast<double>(x[0].extent(static_cast<int64_t>(size.size() - rank)))));
  Array samples = m.tensor("_random_samples");
  Shape drawn{x[0].extent(0), x[0].extent(1), int64_t(rank)};
  if (!samples)
    samples = x[0].engine().noise(drawn)("sigmoid");
  // Some releases check neither of these, and then read out of bounds.
  if (samples.shape() != drawn || *llvm::min_element(kernel) < 1)
    m.run.fail("its window is empty, or its random samples do not fit the input");
  if (!requireRange(m, samples, 0, 1, "a random sample"))
    return x;
  return withIndices(m, x[0](operatorFor("fractional_max_pool", m), kernel, size, samples));
}

Shape unpooledSize(Layer &m, const Array &pooled) {
  Shape size = kernelOf(m), stride = strideOf(m), padding = m.integers("padding", m.rank(), 0);
  for (auto [axis, extent] : llvm::enumerate(size))
    extent +=
        (pooled.extent(static_cast<int64_t>(axis + 2)) - 1) * stride[axis] - 2 * padding[axis];
  return size;
}

Arrays pooledInputs(Layer &m, const Probe &probe) {
  Shape shape = unpooledSize(m, probe.images(4, m.rank()));
  shape.insert(shape.begin(), {2, 4});
  Array both = maximaOf(m, probe.noise(shape));
  return {both[0], both[1]};
}

Arrays maxUnpool(Layer &m, const Arrays &x) {
  Shape size = unpooledSize(m, x[0]);
  uint32_t area = 1;
  for (int64_t extent : size)
    area = llvm::SaturatingMultiply<uint32_t>(area, std::clamp<int64_t>(extent, 0, UINT32_MAX));
  if (!requireRange(m, x[1], 0, int64_t{area} - 1, "an index"))
    return x;
  if (m.rank() == 3)
    return {x[0]("max_unpool3d", x[1], size, strideOf(m), m.integers("padding", 3, 0))};
  if (m.rank() == 2)
    return {x[0]("max_unpool2d", x[1], size)};
  return {x[0]("unsqueeze", -1)("max_unpool2d", x[1]("unsqueeze", -1),
                                Shape{size[0], 1})("squeeze.dim", -1)};
}

} // namespace

ArrayRef<Definition> pools() {
  static constexpr Definition all[] = {
      {"MaxPool#d", anyChannels, maxPool},
      {"AvgPool#d", anyChannels, averagePool},
      {"LPPool#d", anyChannels, powerPool},
      {"AdaptiveAvgPool#d AdaptiveMaxPool#d", anyChannels, adaptivePool},
      {"FractionalMaxPool#d", anyChannels, fractionalPool},
      {"MaxUnpool#d", pooledInputs, maxUnpool, 2},
  };
  return all;
}

} // namespace ckpt
