#include "Layers/Lbfgs.h"

#include "Layers/Optimizers.h"

#include <cmath>

namespace ckpt {
namespace {

constexpr int64_t mostIterations = 20;

/// All the state stands under the first parameter, and before 0.4 under a name.
Table stateIn(const OptimizerView &optimizer) {
  if (Value *named = optimizer.state.get("global_state"))
    return Table::of(named);
  std::vector<Table> states = statesOf(optimizer)[0];
  return states.empty() ? Table() : states[0];
}

double dot(const Array &a, const Array &b) { return a("dot", b).item(); }
double largest(const Array &values) { return values("abs")("max").item(); }

} // namespace

Lbfgs::Lbfgs(Run &run, const OptimizerView &optimizer, uint64_t most)
    : run(run), options(run, optimizer.groups[0]), keyedByName(optimizer.state.get("global_state")),
      state(run, stateIn(optimizer)), count(most) {
  if (Tensor *direction = tensorOf(state.find("d")))
    count = std::min(most, direction->elementCount());
  if (run.release && !optimizer.state.entries().empty() && keyedByName != run.before({0, 4}))
    run.fail("its state is not where its release looks for it");
}

Array Lbfgs::vectorOf(Value *value, StringRef name) {
  Tensor *stored = tensorOf(value);
  if (stored && stored->storage() && stored->dtype->isReal() && stored->elementCount() >= count)
    return run.loader.numbers(*stored, 0, count);
  run.fail("its " + name + " is not a vector of the parameters' size");
  return run.loader.engine.zeros({size()});
}

void Lbfgs::recall() {
  auto listed = [&](StringRef name) {
    return elementsOf(state.find(name)).value_or(SmallVector<Value *>());
  };
  SmallVector<Value *> changes = listed("old_dirs"), moves = listed("old_stps");
  // Before 0.4.1 the two lists have each other's names.
  if (run.release ? run.before({0, 4, 1}) : keyedByName)
    std::swap(changes, moves);
  for (auto [change, move] : llvm::zip(changes, moves))
    history.push_back({vectorOf(change, "history"), vectorOf(move, "history")});

  // Before 1.2, `ro` has room for a full history. Since then it grows with the history.
  SmallVector<Value *> saved = listed("ro");
  if (run.release && !history.empty() &&
      std::ssize(saved) !=
          (run.before({1, 2}) ? options.integer("history_size") : std::ssize(history)))
    run.fail("its ro has the wrong length");
  saved.resize(history.size());
  for (Value *curvature : saved)
    curvatures.push_back(state.numberOf(curvature, "ro"));
  scale = state.real("H_diag");
}

void Lbfgs::remember(const Array &change, const Array &move) {
  double product = dot(change, move);
  if (!(product > 1e-10))
    return;
  if (!history.empty() && std::ssize(history) == options.integer("history_size")) {
    history.erase(history.begin());
    curvatures.erase(curvatures.begin());
  }
  history.push_back({change, move});
  curvatures.push_back(1 / product);
  scale = product / dot(change, change);
}

Array Lbfgs::directionFor(const Array &gradient) {
  Array direction = -gradient;
  Arrays weights(history.size());
  for (size_t i = history.size(); i-- > 0;) {
    weights[i] = history[i].move("dot", direction) * curvatures[i];
    direction = direction - history[i].change * weights[i];
  }
  direction = direction * scale;
  for (auto [memory, curvature, weight] : llvm::zip(history, curvatures, weights))
    direction = direction + memory.move * (weight - memory.change("dot", direction) * curvature);
  return direction;
}

Array Lbfgs::step(Array parameters, Closure closure) {
  double sign = options.flag("maximize", false, {2, 14}) ? -1 : 1;
  double lr = options.real("lr"), leastGradient = options.real("tolerance_grad");
  double leastChange = options.real("tolerance_change"), lastLoss = NAN;
  int64_t iterations = std::min({options.integer("max_iter"), searches() ? 1 : mostIterations,
                                 std::max<int64_t>(options.integer("max_eval") - 1, 1)});
  Array lastGradient, move;
  if (state.real("n_iter", 0) > 0) {
    recall();
    lastGradient = vectorOf(state.find("prev_flat_grad"), "prev_flat_grad");
    move = vectorOf(state.find("d"), "d") * state.real("t");
  }
  for (int64_t i = 0; i < iterations && run.problem.empty(); ++i) {
    auto [loss, slope] = closure(parameters);
    Array gradient = slope * sign;
    if (largest(gradient) <= leastGradient || std::abs(loss - lastLoss) < leastChange)
      break;
    if (move)
      remember(gradient - lastGradient, move);
    Array direction = directionFor(gradient);
    if (dot(gradient, direction) > -leastChange)
      break;
    move = direction * (move ? lr : lr * std::min(1.0, 1 / gradient("abs")("sum").item()));
    parameters = parameters + move;
    if (largest(move) <= leastChange)
      break;
    lastGradient = gradient;
    lastLoss = loss;
  }
  return parameters;
}

} // namespace ckpt
