// The losses.
#include "Layers/Definitions.h"

#include <cmath>
#include <numbers>

namespace ckpt {
namespace {

/// ATen's numbers for them.
constexpr int unreduced = 0, mean = 1, sum = 2;
constexpr int64_t batch = 5;

int reductionOf(Layer &m) {
  if (!m.find("reduction", {0, 4, 1}))
    return !m.flag("reduce", true, {0, 3}) ? unreduced : m.flag("size_average", true) ? mean : sum;
  StringRef name = m.text("reduction");
  return name == "none" ? unreduced : name == "sum" || name == "batchmean" ? sum : mean;
}

Array reduce(Layer &m, const Array &losses) {
  int reduction = reductionOf(m);
  return reduction == unreduced ? losses : losses(reduction == mean ? "mean" : "sum");
}

int64_t classesOf(Layer &m) {
  for (StringRef name : {"weight", "pos_weight"})
    if (Tensor *weights = tensorOf(m.find(name)); weights && !weights->shape.empty())
      return weights->shape.back();
  return 4;
}

Array scores(Layer &m, const Probe &probe) { return probe.noise({batch, classesOf(m)}); }

Arrays twoScores(Layer &m, const Probe &probe) { return {scores(m, probe), scores(m, probe)}; }
Arrays threeScores(Layer &m, const Probe &probe) {
  return {scores(m, probe), scores(m, probe), scores(m, probe)("abs")};
}
/// Clear of 0 and 1, where releases bound the logarithm differently.
Arrays probabilities(Layer &m, const Probe &probe) {
  return {scores(m, probe)("sin") * 0.49 + 0.5, scores(m, probe)("sin") * 0.49 + 0.5};
}
Arrays scoresAndSigns(Layer &m, const Probe &probe) {
  return {scores(m, probe), scores(m, probe)("sign")};
}
Arrays pairsAndSigns(Layer &m, const Probe &probe) {
  Shape shape = m.kind() == "MarginRankingLoss" ? Shape{batch} : Shape{batch, 4};
  return {probe.noise(shape), probe.noise(shape), probe.noise({batch})("sign")};
}

/// One label is the one that the loss ignores, if it can.
Arrays scoresAndLabels(Layer &m, const Probe &probe) {
  bool spatial = m.kind() == "NLLLoss2d";
  Shape shape = spatial ? Shape{batch, 2, 3} : Shape{batch};
  Array labels = probe.labels(shape, classesOf(m));
  if (m.find("ignore_index", {0, 2}))
    labels("select.int", 0, -1)("fill_.Scalar", m.integer("ignore_index"));
  shape.insert(shape.begin() + 1, classesOf(m));
  return {probe.noise(shape), labels};
}

Arrays regression(Layer &m, const Arrays &x) {
  StringRef kind = m.kind();
  if (kind == "SmoothL1Loss")
    return {x[0]("smooth_l1_loss", x[1], reductionOf(m), m.real("beta", 1, {1, 7}))};
  if (kind == "HuberLoss")
    return {x[0]("huber_loss", x[1], reductionOf(m), m.real("delta"))};
  return {x[0](kind == "L1Loss"    ? "l1_loss"
               : kind == "MSELoss" ? "mse_loss"
                                   : "soft_margin_loss",
               x[1], reductionOf(m))};
}

bool requireClasses(Layer &m, const Array &labels, const Array &scores, int64_t lowest = 0) {
  return requireRange(m, labels, lowest, scores.extent(1) - 1, "a label");
}

Arrays classification(Layer &m, const Arrays &x) {
  int64_t ignored = m.integer("ignore_index", -100, {0, 2});
  if (!requireClasses(m, x[1]("masked_fill.Scalar", x[1]("eq.Scalar", ignored), 0), x[0]))
    return x;
  if (m.kind() != "CrossEntropyLoss")
    return {x[0]("nll_loss_nd", x[1], m.tensor("weight"), reductionOf(m), ignored)};
  return {x[0]("cross_entropy_loss", x[1], m.tensor("weight"), reductionOf(m), ignored,
               m.real("label_smoothing", 0, {1, 10}))};
}

Arrays binary(Layer &m, const Arrays &x) {
  if (m.kind() == "BCELoss") {
    if (!requireRange(m, x[0], 0, 1, "a probability") || !requireRange(m, x[1], 0, 1, "a target"))
      return x;
    return {x[0]("binary_cross_entropy", x[1], m.tensor("weight"), reductionOf(m))};
  }
  Array losses = x[0]("binary_cross_entropy_with_logits", x[1], m.tensor("weight"),
                      m.tensor("pos_weight", {0, 4, 1}), unreduced);
  // Since 1.0 this one averages over the classes first.
  bool perSample = m.kind() == "MultiLabelSoftMarginLoss" && !m.predates({1, 0});
  return {reduce(m, perSample ? losses("mean.dim", Shape{-1}) : losses)};
}

Arrays divergence(Layer &m, const Arrays &x) {
  Array loss = x[0]("kl_div", x[1], reductionOf(m), m.flag("log_target", false, {1, 6}));
  return {textOf(m.find("reduction")) == "batchmean" ? loss / double(x[0].extent(0)) : loss};
}

Arrays poisson(Layer &m, const Arrays &x) {
  return {x[0]("poisson_nll_loss", x[1], m.flag("log_input"), m.flag("full"),
               m.real("eps", 0, {0, 3}), reductionOf(m))};
}
Arrays counts(Layer &m, const Probe &probe) {
  return {probabilities(m, probe)[0], scores(m, probe)("abs") * 3};
}

Arrays gaussian(Layer &m, const Arrays &x) {
  Array variance = x[2]("clamp_min", m.real("eps"));
  Array losses = (variance("log") + (x[0] - x[1])("square") / variance) * 0.5 +
                 (m.flag("full") ? std::log(2 * std::numbers::pi) / 2 : 0);
  // 1.8 sums over each sample first.
  return {reduce(m, m.run.before({1, 9}) ? losses("sum.dim_IntList", Shape{1}) : losses)};
}

Arrays marginOfPairs(Layer &m, const Arrays &x) {
  return {x[0](m.kind() == "MarginRankingLoss" ? "margin_ranking_loss" : "cosine_embedding_loss",
               x[1], x[2], m.real("margin"), reductionOf(m))};
}

Arrays hinge(Layer &m, const Arrays &x) {
  return {x[0]("hinge_embedding_loss", x[1], m.real("margin", 1, {0, 1, 12}), reductionOf(m))};
}

Arrays multiMargin(Layer &m, const Arrays &x) {
  // Before 2.1, ATen does not check this.
  if (Array weight = m.tensor("weight"); weight && weight.shape() != Shape{x[0].extent(-1)})
    m.run.fail("it does not have one weight for each class");
  if (!requireClasses(m, x[1], x[0]))
    return x;
  return {x[0]("multi_margin_loss", x[1], m.integer("p"), m.real("margin"), m.tensor("weight"),
               reductionOf(m))};
}

/// A negative label ends a sample's list.
Arrays labelLists(Layer &m, const Probe &probe) {
  return {scores(m, probe), probe.labels({batch, 4}, 5)("sub.Scalar", 1)};
}

Arrays multiLabelMargin(Layer &m, const Arrays &x) {
  if (!requireClasses(m, x[1], x[0], -1))
    return x;
  return {x[0]("multilabel_margin_loss", x[1], reductionOf(m))};
}

Arrays triplet(Layer &m, const Arrays &x) {
  if (m.has("distance_function") && !llvm::is_contained({"PairwiseDistance", "CosineSimilarity"},
                                                        ModuleView::of(m.find("distance_function"))
                                                            ? m.child("distance_function").kind()
                                                            : ""))
    m.run.giveUp("a distance function of your own is not run");
  auto distance = [&](const Array &a, const Array &b) {
    return m.has("distance_function")
               ? m.child("distance_function").call({a, b})[0]
               : a("pairwise_distance", b, m.real("p", 2), m.real("eps", 1e-6));
  };
  Array far = distance(x[0], x[2]);
  if (m.flag("swap"))
    far = far("minimum", distance(x[1], x[2]));
  return {reduce(m, (distance(x[0], x[1]) - far + m.real("margin"))("clamp_min", 0))};
}

Arrays alignments(Layer &m, const Probe &probe) {
  int64_t blank = m.integer("blank"), classes = std::max<int64_t>(blank + 1, 5);
  return {probe.noise({6, 2, classes})("log_softmax.int", 2),
          probe.labels({2, 2}, 4)("add.Scalar", blank + 1)("remainder.Scalar", classes)};
}

/// The second sample is too short for its labels, and so costs infinity.
Arrays temporal(Layer &m, const Arrays &x) {
  if (!requireRange(m, x[1], 0, x[0].extent(-1) - 1, "a label"))
    return x;
  int reduction = reductionOf(m);
  bool zeroes = m.flag("zero_infinity", false, {1, 1});
  auto lossFor = [&](int64_t length) {
    return x[0]("ctc_loss.IntList", x[1], Shape{x[0].extent(0), length}, Shape{2, 2},
                m.integer("blank"), reduction, zeroes);
  };
  return {lossFor(x[0].extent(0)), lossFor(1)};
}

} // namespace

ArrayRef<Definition> losses() {
  static constexpr Definition all[] = {
      {"L1Loss MSELoss SmoothL1Loss HuberLoss", twoScores, regression, 2},
      {"SoftMarginLoss", scoresAndSigns, regression, 2},
      {"NLLLoss NLLLoss2d CrossEntropyLoss", scoresAndLabels, classification, 2},
      {"BCELoss BCEWithLogitsLoss MultiLabelSoftMarginLoss", probabilities, binary, 2},
      {"KLDivLoss", probabilities, divergence, 2},
      {"PoissonNLLLoss", counts, poisson, 2},
      {"GaussianNLLLoss", threeScores, gaussian, 3},
      {"MarginRankingLoss CosineEmbeddingLoss", pairsAndSigns, marginOfPairs, 3},
      {"HingeEmbeddingLoss", scoresAndSigns, hinge, 2},
      {"MultiMarginLoss", scoresAndLabels, multiMargin, 2},
      {"MultiLabelMarginLoss", labelLists, multiLabelMargin, 2},
      {"TripletMarginLoss TripletMarginWithDistanceLoss", threeScores, triplet, 3},
      {"CTCLoss", alignments, temporal, 2},
  };
  return all;
}

} // namespace ckpt
