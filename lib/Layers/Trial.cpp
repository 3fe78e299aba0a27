#include "Layers/Trial.h"

#include "IR/Tensor.h"
#include "Layers/Lbfgs.h"
#include "Layers/Optimizers.h"
#include "Layers/Packed.h"
#include "Layers/Schedulers.h"
#include "Support/Progress.h"

#include <cmath>

namespace ckpt {
namespace {

using Outcome = Trial::Outcome;

/// All is computed in float64, so this leaves room only for sums that run in another order.
constexpr double tolerance = 1e-10;
/// Between Adam's two formulas. It lets an `eps` of up to 1e-6 pass, with the usual `betas`.
constexpr double movedEps = 1e-4;
/// Beyond so many weights, a layer gets one small input and no gradients.
constexpr uint64_t largeLayer = 1 << 18;
/// How many elements of a parameter an optimizer steps.
constexpr uint64_t steppedElements = 4096;
/// What the trial of a layer may hold. Each file's weights are read, widened and dequantized.
constexpr uint64_t layerBytes = 1 << 30, layerBytesPerWeight = 64;

struct Results {
  void add(const Twine &label, const Arrays &values) {
    for (const Array &value : values) {
      labels.push_back(label.str());
      arrays.push_back(value("detach")("to.dtype", wideType()));
    }
  }

  std::vector<std::string> labels;
  std::vector<Array> arrays;
};

void differ(Trial &trial, const Twine &message) {
  trial.outcome = Outcome::Different;
  trial.message = message.str();
}

/// Compares each result that the first file gave. `share` is of its largest magnitude, or of 1.
void compare(Trial &trial, const Results &a, const Results &b, double share) {
  if (a.labels != b.labels)
    return differ(trial, "it gives another number of outputs or gradients");
  Engine &engine = a.arrays[0].engine();
  std::vector<Array> questions;
  for (auto [expected, found] : llvm::zip(a.arrays, b.arrays))
    llvm::append_values(questions, expected, found, expected("equal", found));
  std::vector<wire::Item> answers = engine.read(questions);
  trial.outcome = Outcome::Same;
  for (size_t i = 0; i < a.arrays.size() && trial.outcome == Outcome::Same; ++i) {
    const wire::Item &expected = answers[3 * i], &found = answers[3 * i + 1];
    if (expected.tag == wire::Item::Tag::Failure && trial.gap.empty())
      trial.gap = a.labels[i] + " fails in the first file: " + expected.text;
    if (expected.tag == wire::Item::Tag::Failure || answers[3 * i + 2].integer == 1)
      continue;
    if (found.tag == wire::Item::Tag::Failure)
      return differ(trial, "it fails in the second file: " + found.text);
    Shape before = a.arrays[i].shape(), after = b.arrays[i].shape();
    if (before != after)
      return differ(trial, a.labels[i] + " has the shape " + typeName(after, wideType()) +
                               ", not " + typeName(before, wideType()));
    Distance distance = distanceBetween(a.arrays[i], b.arrays[i]);
    if (!trial.distance)
      trial.distance.emplace();
    trial.distance->take(distance);
    if (!(distance.absolute <= share * std::max(1.0, magnitudeOf(a.arrays[i]))))
      differ(trial, a.labels[i] + " differs");
  }
}

Results exercise(Layer &layer, const Arrays &inputs) {
  Run &run = layer.run;
  Results results;
  // FractionalMaxPool draws random numbers in eval mode too.
  run.loader.engine.call("seed", {1});
  results.add("its output in eval mode", layer.call(inputs));
  if (!run.problem.empty() || !results.arrays[0].failure().empty())
    return results;
  run.training = true;
  run.loader.engine.call("seed", {0});
  Arrays outputs = layer.call(inputs);
  results.add("its output in train mode", outputs);
  Array backward = outputs[0]("square")("sum")("backward");
  for (auto &[tensor, parameter] : run.parameters)
    results.add("a gradient", {parameter("gradient", backward)});
  run.training = false;
  if (run.loaded.size() > run.parameters.size())
    results.add("its output after training", layer.call(inputs));
  return results;
}

/// What the second file cannot run, though the first can, is a difference.
bool secondFailed(Trial &trial, const Run &run) {
  if (run.problem.empty())
    return false;
  trial.outcome = run.foreign ? Outcome::NotRun : Outcome::Different;
  trial.message = run.foreign ? run.problem : "it fails in the second file: " + run.problem;
  return true;
}

void noteConsulted(Trial &trial, const Run &a, const Run &b) {
  for (const Run *run : {&a, &b})
    trial.consulted.insert_range(run->consulted.keys());
}

uint64_t elementsToStep(Table state) {
  uint64_t count = state.entries().empty() ? 4 : 1;
  for (Entry entry : state.entries())
    if (Tensor *tensor = tensorOf(entry.value))
      count = std::max(count, std::min(steppedElements, tensor->elementCount()));
  return count;
}

/// False if the first layer does not take this input.
bool tryProbe(Trial &trial, Layer &a, Layer &b, const Probe &probe) {
  probe.engine.call("seed", {probe.extent});
  Arrays inputs = a.inputsFor(probe);
  Results expected = inputs.empty() ? Results() : exercise(a, inputs);
  if (!a.run.problem.empty() || !expected.arrays[0].failure().empty()) {
    if (trial.outcome == Outcome::NotRun && trial.message.empty())
      trial.message = a.run.problem.empty() ? "no seeded input fits it" : a.run.problem;
    return false;
  }
  Results found = exercise(b, inputs);
  if (std::string failure = found.arrays[0].failure(); !failure.empty())
    b.run.fail(failure);
  constexpr StringRef cudaOnly = "before torch 2.0, SyncBatchNorm does not run on the CPU";
  if (b.run.needsCuda && a.run.needsCuda)
    trial.gap = cudaOnly;
  else if (b.run.needsCuda)
    b.run.fail(cudaOnly);
  if (!secondFailed(trial, b.run))
    compare(trial, expected, found,
            std::max(tolerance, std::abs(a.run.storedRounding - b.run.storedRounding)));
  noteConsulted(trial, a.run, b.run);
  return true;
}

/// One step on a seeded quadratic loss.
Trial tryLbfgs(Subject a, Subject b, Value *ported) {
  Engine &engine = a.blank.loader.engine;
  Run runA = a.blank, runB = b.blank;
  OptimizerView viewA = *OptimizerView::of(ported ? ported : a.value);
  Lbfgs first(runA, viewA, steppedElements);
  Lbfgs second(runB, *OptimizerView::of(b.value), steppedElements);
  engine.call("seed", {0});
  Array start = engine.noise({first.size()});
  Array curvature = engine.noise({first.size()})("abs") + 0.5;
  auto closure = [&](const Array &x) {
    return std::pair(x("dot", x * curvature).item() / 2, x * curvature);
  };
  Results expected, found;
  expected.add("its next step", {first.step(start, closure) - start});
  if (!runA.problem.empty())
    return {.message = runA.problem};
  found.add("its next step", {second.step(start, closure) - start});
  Trial trial{.gap = first.searches() ? "its line search is not run" : ""};
  if (!secondFailed(trial, runB))
    compare(trial, expected, found, tolerance);
  noteConsulted(trial, runA, runB);
  return trial;
}

} // namespace

Trial tryLayers(Subject a, Subject b) {
  Engine &engine = a.blank.loader.engine;
  // The large scale reaches clamps and thresholds. The later sizes are for large kernels, and for
  // chains that flatten an image of a usual size.
  const Probe probes[] = {{engine, 5, 1, 2},  {engine, 8, 30, 4}, {engine, 7, 1, 3},
                          {engine, 16, 1, 4}, {engine, 28, 1, 4}, {engine, 32, 1, 4},
                          {engine, 64, 1, 4}};
  ModuleView viewA = *asLayer(a.blank.loader.graph, a.value);
  ModuleView viewB = *asLayer(b.blank.loader.graph, b.value);
  Trial trial;
  Run counting = a.blank;
  uint64_t weights = Layer(counting, viewA).weightCount();
  uint64_t allowed = layerBytes + weights * layerBytesPerWeight;
  int wanted = weights > largeLayer ? 1 : weights > 0 ? 2 : 3;
  for (const Probe &probe : probes) {
    Run runA = a.blank, runB = b.blank;
    runA.wantsGradients = runB.wantsGradients = weights <= largeLayer;
    Layer layerA(runA, viewA, b.value), layerB(runB, viewB);
    Trial attempt = trial;
    bool fits = false;
    if (!engine.within(allowed, [&] { fits = tryProbe(attempt, layerA, layerB, probe); })) {
      (trial.outcome == Outcome::NotRun ? trial.message : trial.gap) =
          "its options ask for more than " + sizeText(allowed) + " of memory";
      break;
    }
    trial = std::move(attempt);
    if (fits ? trial.outcome != Outcome::Same || --wanted == 0 : runA.foreign)
      break;
  }
  return trial;
}

Trial tryOptimizers(Subject a, Subject b, Value *ported) {
  Engine &engine = a.blank.loader.engine;
  auto [kindA, kindB] = kindsOfOptimizers(a.value, b.value, b.blank);
  Trial trial{.message = "the evaluator cannot step this optimizer"};
  if (kindA.empty() || kindB.empty() || (kindA == "LBFGS") != (kindB == "LBFGS"))
    return trial;
  if (kindA == "LBFGS")
    return tryLbfgs(a, b, ported);
  OptimizerView viewA = *OptimizerView::of(a.value), viewB = *OptimizerView::of(b.value);
  auto statesA = statesOf(ported ? *OptimizerView::of(ported) : viewA), statesB = statesOf(viewB);
  for (size_t group = 0; group < std::min({viewA.groups.size(), statesA.size(), statesB.size()});
       ++group)
    for (size_t i = 0; i < std::min(statesA[group].size(), statesB[group].size()); ++i) {
      Stepper::Saved savedA{viewA.groups[group], statesA[group][i]};
      Stepper::Saved savedB{viewB.groups[group], statesB[group][i]};
      if (i > 0 && !savedA.state && !savedB.state)
        continue;
      Run runA = a.blank, runB = b.blank;
      Shape shape{static_cast<int64_t>(elementsToStep(savedA.state))};
      Stepper stepperA(runA, kindA, savedA, shape[0]);
      Stepper stepperB(runB, kindB, savedB, shape[0]);
      engine.call("seed", {0});
      Array start = engine.noise(shape), mine = start, theirs = start;
      Results expected, found;
      // In units of the learning rate, so that a small one hides nothing.
      double unit = std::max(Options(runA, savedA.group).real("lr", 1), 1e-4);
      for (StringRef step : {"next", "second"}) {
        Array noise = engine.noise(shape), gradient = noise + noise("sign") / 2;
        std::string label = formatted("the {0} step of parameter {1} of group {2}", step, i, group);
        expected.add(label, {((mine = stepperA.step(mine, gradient)) - start) / unit});
        found.add(label, {((theirs = stepperB.step(theirs, gradient)) - start) / unit});
      }
      if (std::string failure = expected.arrays[0].failure(); !failure.empty())
        runA.fail(failure);
      if (!runA.problem.empty())
        return {.message = runA.problem};
      if (!secondFailed(trial, runB))
        compare(trial, expected, found,
                stepperA.addsEpsEarly() == stepperB.addsEpsEarly() ? tolerance : movedEps);
      noteConsulted(trial, runA, runB);
      if (trial.outcome != Outcome::Same)
        return trial;
    }
  return trial;
}

Trial trySchedulers(Subject a, Subject b) {
  constexpr size_t steps = 1000;
  Run runA = a.blank, runB = b.blank;
  std::vector<double> expected = followSchedule(runA, a.value, nullptr, steps);
  if (!runA.problem.empty())
    return {.message = runA.problem};
  std::vector<double> found = followSchedule(runB, b.value, a.value, steps);
  Trial trial{.outcome = Outcome::Same};
  noteConsulted(trial, runA, runB);
  if (secondFailed(trial, runB))
    return trial;
  double largest = 0;
  Distance &distance = trial.distance.emplace();
  for (auto [mine, theirs] : llvm::zip(expected, found)) {
    largest = std::isfinite(mine) ? std::max(largest, std::abs(mine)) : largest;
    if (mine == theirs || (std::isnan(mine) && std::isnan(theirs)))
      continue;
    double error = std::isnan(mine - theirs) ? INFINITY : std::abs(mine - theirs);
    distance.take({error, error / std::abs(mine)});
  }
  if (expected.size() != found.size())
    differ(trial, "it takes another number of steps");
  else if (distance.absolute > tolerance * largest)
    differ(trial, "the learning rates or momenta of its next steps differ");
  return trial;
}

} // namespace ckpt
