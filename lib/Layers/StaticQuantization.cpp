// Statically quantized layers. A quantized tensor is held as the numbers that it stands for, so
// each layer does its work in float64, and rounds the result to the levels of its output.
#include "Layers/Definitions.h"
#include "Layers/Packed.h"

namespace ckpt {
namespace {

Array roundToLevels(Layer &m, const Array &values, StringRef prefix = "") {
  // The kernels take the scale as a float32.
  double scale = static_cast<float>(m.real((prefix + "scale").str()));
  double zero = m.real((prefix + "zero_point").str());
  auto *type = dyn_cast_if_present<Global>(m.kind() == "Quantize" ? m.find("dtype") : nullptr);
  StringRef name = type ? type->name : "quint8";
  double lowest = name == "qint8" ? -128 : name == "qint32" ? -0x1p31 : 0;
  double highest = name == "quint8" ? 255 : -lowest - 1;
  return (values / scale)("round")("clamp", lowest - zero, highest - zero) * scale;
}

/// Applies the activation that is fused into the layer, if any.
Arrays finish(Layer &m, const Array &values) {
  StringRef kind = m.kind();
  bool rectifies = kind.contains("ReLU") && kind != "LeakyReLU" && kind != "PReLU";
  Array active = kind == "LinearLeakyReLU" ? values("leaky_relu", m.real("negative_slope"))
                 : kind == "LinearTanh"    ? values("tanh")
                 : rectifies               ? values("relu")
                                           : values;
  return {roundToLevels(m, active)};
}

const Definition &floatVersionOf(Layer &m) {
  StringRef kind = m.kind();
  return *definitionOf(kind.starts_with("Linear") ? "Linear"
                       : kind.starts_with("Conv") ? "Conv2d"
                       : kind.starts_with("BN")   ? "BatchNorm2d"
                                                  : kind);
}

Arrays floatInputs(Layer &m, const Probe &probe) { return floatVersionOf(m).inputs(m, probe); }

Arrays likeFloat(Layer &m, const Arrays &x) {
  return finish(m, floatVersionOf(m).forward(m, x)[0]);
}

Arrays linear(Layer &m, const Arrays &x) {
  PackedLinear packed = unpackLinear(m, m.find("_packed_params"));
  return finish(m, x[0]("linear", packed.weight, packed.bias));
}

Arrays convolution(Layer &m, const Arrays &x) {
  size_t rank = m.rank();
  Shape padding = m.integers("padding", rank), sides;
  Array input = x[0];
  if (StringRef mode = m.text("padding_mode", "zeros", {1, 8}); mode != "zeros") {
    for (int64_t amount : llvm::reverse(padding))
      sides.append(2, amount);
    input = input("pad", sides, mode);
    padding.assign(rank, 0);
  }
  return finish(m, input("convolution", m.weight("weight"), m.tensor("bias"),
                         m.integers("stride", rank), padding, m.integers("dilation", rank),
                         m.flag("transposed"), m.integers("output_padding", rank),
                         m.integer("groups")));
}

Arrays batchNorm(Layer &m, const Arrays &x) {
  return finish(m,
                x[0]("batch_norm", m.weight("weight"), m.weight("bias"), m.weight("running_mean"),
                     m.weight("running_var"), false, 0.0, m.real("eps"), false));
}

Arrays instanceNorm(Layer &m, const Arrays &x) {
  return finish(m, x[0]("instance_norm", m.tensor("weight"), m.tensor("bias"), std::nullopt,
                        std::nullopt, true, 0.0, m.real("eps"), false));
}

/// A bag is always summed.
Arrays embedding(Layer &m, const Arrays &x) {
  Layer holder = m.child("_packed_params");
  auto tensors = elementsOf(unpack(m.run, holder.find("_packed_weight"), 2)[1]);
  Array table = m.load(tensors && !tensors->empty() ? tensors->front() : m.view.object, nullptr);
  if (!requireRange(m, x[0], 0, table.extent(0) - 1, "an index"))
    return x;
  Array rows = table("embedding", x[0]);
  return {m.kind() == "Embedding" ? rows : rows("sum.dim_IntList", Shape{1})};
}

Arrays tokens(Layer &m, const Probe &probe) {
  return {probe.labels({2, probe.extent}, m.integer("num_embeddings"))};
}

using X = const Arrays &;

} // namespace

ArrayRef<Definition> staticallyQuantized() {
  static constexpr Definition all[] = {
      // Each operation of a QFunctional ends in this rounding.
      {"Quantize QFunctional", anyShape, [](Layer &m, X x) { return finish(m, x[0]); }},
      {"DeQuantize Dropout", anyShape, [](Layer &, X x) { return x; }},
      {"ReLU", anyShape, [](Layer &, X x) { return Arrays{x[0]("relu")}; }},
      {"ReLU6", anyShape, [](Layer &, X x) { return Arrays{x[0]("relu6")}; }},
      {"Sigmoid", anyShape,
       [](Layer &m, X x) { return Arrays{roundToLevels(m, x[0]("sigmoid"), "output_")}; }},
      {"Hardswish ELU LeakyReLU PReLU Softmax LayerNorm GroupNorm", floatInputs, likeFloat},
      {"Linear LinearReLU LinearLeakyReLU LinearTanh", floatInputs, linear},
      {"Conv#d ConvReLU#d ConvTranspose#d", floatInputs, convolution},
      {"BatchNorm#d BNReLU#d", floatInputs, batchNorm},
      {"InstanceNorm#d", floatInputs, instanceNorm},
      {"Embedding EmbeddingBag", tokens, embedding},
  };
  return all;
}

} // namespace ckpt
