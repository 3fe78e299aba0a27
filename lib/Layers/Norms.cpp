// The normalisation layers.
#include "Layers/Definitions.h"

namespace ckpt {
namespace {

Arrays featureMaps(Layer &m, const Probe &probe) {
  // The earliest releases do not store num_features.
  int64_t features =
      m.has("num_features") ? m.integer("num_features") : m.weight("running_mean").extent(0);
  bool flat = m.kind() == "BatchNorm1d" && probe.rank == 2;
  return {probe.images(features, flat ? 0 : m.rank())};
}

bool liesOnCpu(Layer &m) {
  return llvm::any_of(std::array{"weight", "running_mean"}, [&](StringRef name) {
    Tensor *held = tensorOf(m.find(name));
    return held && held->storage() && held->storage()->device == "cpu";
  });
}

Arrays batchNorm(Layer &m, const Arrays &x) {
  m.run.needsCuda |= m.kind() == "SyncBatchNorm" && m.predates({2, 0}) && liesOnCpu(m);
  bool tracks = m.flag("track_running_stats", true, {0, 4}), training = m.run.training;
  Array mean = m.tensor("running_mean"), variance = m.tensor("running_var");
  double momentum = m.real("momentum", 0);
  if (Array count = m.tensor("num_batches_tracked", {0, 4, 1}); count && training && tracks) {
    m.update("num_batches_tracked", count + 1);
    if (!m.has("momentum"))
      momentum = 1 / (count.item() + 1);
  }
  // Since 1.6, statistics that are held but not tracked are used in evaluation and never updated.
  // SyncBatchNorm follows in 1.7.
  Since usesHeld = m.kind() == "SyncBatchNorm" ? Since(1, 7) : Since(1, 6);
  bool ofBatch = training || (m.predates(usesHeld) ? !tracks : !mean);
  if (ofBatch && !tracks)
    mean = variance = {};
  return {x[0]("batch_norm", m.tensor("weight"), m.tensor("bias"), mean, variance, ofBatch,
               momentum, m.real("eps"), /*cudnn_enabled=*/false)};
}

Arrays instanceNorm(Layer &m, const Arrays &x) {
  // 0.1.12 evaluates with its running statistics. 0.2 and 0.3 update them and never read them,
  // unless 0.3.1 is told to, which it then does in training too.
  bool modern = m.find("track_running_stats", {0, 4}) != nullptr;
  bool tracks = modern ? m.flag("track_running_stats") : m.predates({0, 2});
  bool fixed = !modern && m.flag("use_running_stats", false, {0, 3, 1});
  Array mean, variance;
  if (tracks || fixed) {
    mean = m.weight("running_mean");
    variance = m.weight("running_var");
  }
  return {x[0]("instance_norm", m.tensor("weight"), m.tensor("bias"), mean, variance,
               !fixed && (m.run.training || !tracks), m.real("momentum", 0), m.real("eps"),
               /*cudnn_enabled=*/false)};
}

Arrays trailingAxes(Layer &m, const Probe &probe) {
  Shape shape = m.integers("normalized_shape", 0);
  shape.insert(shape.begin(), 3);
  return {probe.noise(shape)};
}

Arrays layerNorm(Layer &m, const Arrays &x) {
  return {x[0]("layer_norm", m.integers("normalized_shape", 0), m.tensor("weight"),
               m.tensor("bias"), m.real("eps"))};
}

Arrays rmsNorm(Layer &m, const Arrays &x) {
  Shape axes = m.integers("normalized_shape", 0);
  for (size_t i = 0; i < axes.size(); ++i)
    axes[i] = -1 - static_cast<int64_t>(i);
  // None means the epsilon of the input's type, which for users is float32.
  Array meanSquare = x[0]("square")("mean.dim", axes, true) + m.real("eps", 0x1p-23);
  Array scaled = x[0] * meanSquare("rsqrt"), weight = m.tensor("weight");
  return {weight ? scaled * weight : scaled};
}

Arrays groupInputs(Layer &m, const Probe &probe) {
  return {probe.images(m.integer("num_channels"), 2)};
}

Arrays groupNorm(Layer &m, const Arrays &x) {
  return {x[0]("group_norm", m.integer("num_groups"), m.tensor("weight"), m.tensor("bias"),
               m.real("eps"))};
}

Arrays responseNorm(Layer &m, const Arrays &x) {
  int64_t size = m.integer("size"), before = size / 2;
  Array squares = x[0]("square")("movedim.int", 1, -1)("pad", Shape{before, size - 1 - before});
  Array local = squares("unfold", -1, size, 1)("mean.dim", Shape{-1})("movedim.int", -1, 1);
  return {x[0] / (local * m.real("alpha") + m.real("k"))("pow.Tensor_Scalar", m.real("beta"))};
}

} // namespace

ArrayRef<Definition> norms() {
  static constexpr Definition all[] = {
      {"BatchNorm#d _BatchNorm SyncBatchNorm", featureMaps, batchNorm},
      {"InstanceNorm#d", featureMaps, instanceNorm},
      {"LayerNorm", trailingAxes, layerNorm},
      {"RMSNorm", trailingAxes, rmsNorm},
      {"GroupNorm", groupInputs, groupNorm},
      {"LocalResponseNorm", anyChannels, responseNorm},
  };
  return all;
}

} // namespace ckpt
