// Activations and dropout.
#include "Layers/Definitions.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// ATen's name for each of these is the class's, in lower case.
Arrays plain(Layer &m, const Arrays &x) {
  return {x[0](m.kind() == "LogSigmoid" ? "log_sigmoid" : m.kind().lower())};
}

/// Before 1.1, ReLU is a Threshold.
Arrays threshold(Layer &m, const Arrays &x) {
  if (m.kind() == "ReLU" && m.run.release && !m.run.before({1, 1}))
    return {x[0]("relu")};
  return {x[0]("threshold", m.real("threshold", 0), m.real("value", 0))};
}

Arrays softmax(Layer &m, const Arrays &x) {
  size_t rank = x[0].shape().size();
  if (m.kind() == "Softmax" && !m.find("dim", {0, 3}) && !m.has("forward") && rank != 2)
    m.run.fail("before torch 0.3, Softmax takes only matrices");
  int64_t dim = m.integer("dim", rank == 0 || rank == 1 || rank == 3 ? 0 : 1, {0, 3});
  if (m.kind() != "Softmin")
    return {x[0](m.kind() == "Softmax" ? "softmax.int" : "log_softmax.int", dim)};
  bool negatesResult = m.run.before({1, 0}) && !m.run.before({0, 4, 1});
  return {negatesResult ? -x[0]("softmax.int", dim) : (-x[0])("softmax.int", dim)};
}

Arrays preluInputs(Layer &m, const Probe &probe) {
  int64_t slopes = m.integer("num_parameters");
  return {probe.images(slopes == 1 ? 4 : slopes, probe.rank - 2)};
}

Arrays rrelu(Layer &m, const Arrays &x) {
  return {x[0]("rrelu", m.real("lower"), m.real("upper"), m.run.training)};
}

Arrays dropout(Layer &m, const Arrays &x) {
  StringRef kind = m.kind();
  return {x[0](kind == "Dropout"               ? "dropout"
               : kind == "AlphaDropout"        ? "alpha_dropout"
               : kind == "FeatureAlphaDropout" ? "feature_alpha_dropout"
                                               : "feature_dropout",
               m.real("p"), m.run.training)};
}

using X = const Arrays &;

} // namespace

ArrayRef<Definition> activations() {
  static constexpr Definition all[] = {
      {"Sigmoid Tanh SELU SiLU Mish Hardsigmoid Hardswish LogSigmoid", anyShape, plain},
      {"ReLU Threshold", anyShape, threshold},
      {"Softmax LogSoftmax Softmin", anyShape, softmax},
      {"Softmax2d", anyChannels, [](Layer &, X x) { return Arrays{x[0]("softmax.int", -3)}; }},
      {"PReLU", preluInputs,
       [](Layer &m, X x) { return Arrays{x[0]("prelu", m.weight("weight"))}; }},
      {"RReLU", anyShape, rrelu},
      {"Dropout AlphaDropout", anyShape, dropout},
      {"Dropout#d FeatureAlphaDropout", anyChannels, dropout},
      {"Hardtanh ReLU6", anyShape,
       [](Layer &m, X x) {
         return Arrays{x[0]("hardtanh", m.real("min_val"), m.real("max_val"))};
       }},
      {"LeakyReLU", anyShape,
       [](Layer &m, X x) { return Arrays{x[0]("leaky_relu", m.real("negative_slope"))}; }},
      {"ELU CELU", anyShape,
       [](Layer &m, X x) { return Arrays{x[0](m.kind().lower(), m.real("alpha"))}; }},
      {"Softshrink Hardshrink", anyShape,
       [](Layer &m, X x) { return Arrays{x[0](m.kind().lower(), m.real("lambd"))}; }},
      {"GELU", anyShape,
       [](Layer &m, X x) { return Arrays{x[0]("gelu", m.text("approximate", "none", {1, 12}))}; }},
      {"GLU", anyShape, [](Layer &m, X x) { return Arrays{x[0]("glu", m.integer("dim"))}; }},
      {"Softplus", anyShape,
       [](Layer &m, X x) { return Arrays{x[0]("softplus", m.real("beta"), m.real("threshold"))}; }},
      {"Softsign", anyShape, [](Layer &, X x) { return Arrays{x[0] / (x[0]("abs") + 1)}; }},
      {"Tanhshrink", anyShape, [](Layer &, X x) { return Arrays{x[0] - x[0]("tanh")}; }},
  };
  return all;
}

} // namespace ckpt
