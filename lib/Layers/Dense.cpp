// Linear layers, embeddings, distances and changes of shape.
#include "Layers/Definitions.h"

namespace ckpt {
namespace {

Arrays linearInputs(Layer &m, const Probe &probe) {
  return {probe.noise({3, m.integer("in_features")})};
}

Arrays linear(Layer &m, const Arrays &x) {
  return {x[0]("linear", m.weight("weight"), m.tensor("bias"))};
}

Arrays bilinearInputs(Layer &m, const Probe &probe) {
  return {probe.noise({3, m.integer("in1_features")}), probe.noise({3, m.integer("in2_features")})};
}

Arrays bilinear(Layer &m, const Arrays &x) {
  return {x[0]("bilinear", x[1], m.weight("weight"), m.tensor("bias"))};
}

/// The rows from the padding index on, where there is one, and each of them twice.
Arrays tokens(Layer &m, const Probe &probe) {
  int64_t rows = m.integer("num_embeddings");
  Array some = probe.labels({2, probe.extent}, rows, m.integer("padding_idx", 0));
  return {concatenate({some, some("flip", Shape{1})}, 0)};
}

/// Null if the run has failed.
Array table(Layer &m, const Array &indices) {
  Array weight = m.weight("weight");
  if (!requireRange(m, indices, 0, weight.extent(0) - 1, "an index"))
    return {};
  // On CUDA, ATen's embedding_renorm_ races on repeated indices, and gets some norms wrong.
  if (m.has("max_norm")) {
    Array flat = indices("reshape", Shape{-1}), rows = weight("detach");
    rows("index_copy_", 0, flat,
         rows("index_select", 0, flat)("renorm", m.real("norm_type"), 0, m.real("max_norm")));
  }
  return weight;
}

Arrays embedding(Layer &m, const Arrays &x) {
  int64_t padding = m.integer("padding_idx", -1);
  // Before 0.4 a negative index matches no row. Later constructors never store one.
  if (padding < 0 && m.has("padding_idx") && !m.predates({1, 0}))
    padding += m.integer("num_embeddings");
  Array weight = table(m, x[0]);
  return weight ? Arrays{weight("embedding", x[0], padding, m.flag("scale_grad_by_freq"))} : x;
}

/// Bags as a matrix, and then as a list with offsets.
Arrays bagInputs(Layer &m, const Probe &probe) {
  Array matrix = tokens(m, probe)[0];
  if (probe.rank == 2)
    return {matrix};
  return {matrix("reshape", Shape{-1}), probe.labels({5}, 5)("mul.Scalar", probe.extent)};
}

Arrays embeddingBag(Layer &m, const Arrays &x) {
  StringRef mode = m.text("mode");
  Array flat = x[0]("reshape", Shape{-1});
  Array offsets =
      x.size() > 1
          ? x[1]
          : flat.engine().call("arange", {x[0].extent(0)})("place")("mul.Scalar", x[0].extent(1));
  auto padding =
      m.has("padding_idx", {1, 9}) ? std::optional(m.integer("padding_idx")) : std::nullopt;
  Array weight = table(m, flat);
  if (!requireRange(m, offsets, 0, flat.extent(0), "an offset"))
    return x;
  return {weight("embedding_bag.padding_idx", flat, offsets, m.flag("scale_grad_by_freq"),
                 mode == "sum"    ? 0
                 : mode == "mean" ? 1
                                  : 2,
                 false, std::nullopt, m.flag("include_last_offset", false, {1, 5}) && x.size() > 1,
                 padding)[0]};
}

Arrays twoAlike(Layer &m, const Probe &probe) {
  return {anyShape(m, probe)[0], anyShape(m, probe)[0]};
}

Arrays cosineSimilarity(Layer &m, const Arrays &x) {
  return {x[0]("cosine_similarity", x[1], m.integer("dim"), m.real("eps"))};
}

Arrays twoMatrices(Layer &, const Probe &probe) {
  return {probe.noise({3, 4}), probe.noise({3, 4})};
}

Arrays pairwiseDistance(Layer &m, const Arrays &x) {
  return {x[0]("pairwise_distance", x[1], m.real("norm"), m.real("eps"),
               m.flag("keepdim", true, {0, 4}))};
}

Arrays flatten(Layer &m, const Arrays &x) {
  return {x[0]("flatten.using_ints", m.integer("start_dim"), m.integer("end_dim"))};
}

Arrays unflattenInputs(Layer &m, const Probe &probe) {
  int64_t size = 1, dim = m.integer("dim");
  for (int64_t extent : m.integers("unflattened_size", 0))
    size = llvm::SaturatingMultiply<uint32_t>(size, extent < 0 ? 2 : extent);
  Shape shape(std::clamp<int64_t>(std::abs(dim) + 1, 2, 8), 2);
  shape[(dim < 0 ? dim + shape.size() : dim) % shape.size()] = size;
  return {probe.noise(shape)};
}

Arrays unflatten(Layer &m, const Arrays &x) {
  return {x[0]("unflatten.int", m.integer("dim"), m.integers("unflattened_size", 0))};
}

} // namespace

ArrayRef<Definition> dense() {
  static constexpr Definition all[] = {
      {"Linear NonDynamicallyQuantizableLinear _LinearWithBias", linearInputs, linear},
      {"Bilinear", bilinearInputs, bilinear, 2},
      {"Embedding", tokens, embedding},
      {"EmbeddingBag", bagInputs, embeddingBag},
      {"CosineSimilarity", twoAlike, cosineSimilarity, 2},
      {"PairwiseDistance", twoMatrices, pairwiseDistance, 2},
      {"Identity", anyShape, [](Layer &, const Arrays &x) { return x; }},
      {"Flatten", anyShape, flatten},
      {"Unflatten", unflattenInputs, unflatten},
  };
  return all;
}

} // namespace ckpt
