#include "Layers/Optimizers.h"

#include <cmath>
#include <map>

namespace ckpt {

static StringRef kindOf(Value *optimizer) {
  auto view = OptimizerView::of(optimizer);
  if (!view || view->groups.empty())
    return "";
  if (!Table::of(optimizer)) {
    Global *type = classOf(optimizer);
    bool known =
        type && type->isUnder("torch.optim") &&
        llvm::is_contained({"SGD", "Adam", "AdamW", "Adamax", "NAdam", "RAdam", "SparseAdam",
                            "RMSprop", "Adagrad", "Adadelta", "ASGD", "Rprop", "LBFGS"},
                           type->name);
    return known ? type->name : "";
  }
  if (llvm::any_of(view->state.entries(),
                   [](Entry entry) { return Table::of(entry.value).get("exp_inf"); }))
    return "Adamax";
  Table group = view->groups[0];
  if (group.get("betas"))
    return group.get("momentum_decay")                     ? "NAdam"
           : !group.get("weight_decay")                    ? "SparseAdam"
           : group.get("foreach") && !group.get("amsgrad") ? "RAdam"
                                                           : "Adam";
  for (auto [option, kind] : {std::pair{"dampening", "SGD"},
                              {"rho", "Adadelta"},
                              {"lr_decay", "Adagrad"},
                              {"lambd", "ASGD"},
                              {"etas", "Rprop"},
                              {"history_size", "LBFGS"},
                              {"alpha", "RMSprop"}})
    if (group.get(option))
      return kind;
  return "";
}

std::pair<StringRef, StringRef> kindsOfOptimizers(Value *a, Value *b, const Run &ofB) {
  auto decouples = [](Value *optimizer) {
    Value *flag = OptimizerView::of(optimizer)->groups[0].get("decoupled_weight_decay");
    return isa_and_present<Bool>(flag) ? std::optional(cast<Bool>(flag)->value) : std::nullopt;
  };
  StringRef first = kindOf(a), second = kindOf(b);
  if (first.empty() || second.empty() || !Table::of(b))
    return {first, second};
  // Before 2.7, only the class says that the decay is decoupled.
  bool byClass = !ofB.release || ofB.before({2, 7});
  bool needsAdamW = byClass && first == "Adam" && decouples(a) == true && decouples(b) != false;
  return {first, needsAdamW ? "AdamW" : first};
}

std::vector<std::vector<Table>> statesOf(const OptimizerView &optimizer) {
  // A state dict numbers its parameters, or names them. An optimizer saved whole holds them.
  auto keyOf = [](Value *key) {
    return std::tuple(isa<Int>(key) || textOf(key) ? nullptr : key, intOf(key).value_or(0),
                      textOf(key));
  };
  std::map<std::tuple<Value *, int64_t, std::optional<StringRef>>, Table> byKey;
  for (Entry entry : optimizer.state.entries())
    byKey[keyOf(entry.key)] = Table::of(entry.value);
  std::vector<std::vector<Table>> states;
  for (Table group : optimizer.groups) {
    states.emplace_back();
    for (Value *parameter : elementsOf(group.get("params")).value_or(SmallVector<Value *>()))
      states.back().push_back(byKey[keyOf(parameter)]);
  }
  return states;
}

Stepper::Stepper(Run &run, StringRef kind, Saved saved, uint64_t count)
    : run(run), kind(kind), options(run, saved.group), state(run, saved.state), count(count),
      steps(state.real("step", 0)) {
  muProduct = scalar("mu_product", 1);
  if (kind == "ASGD")
    eta = scalar("eta", options.real("lr"));
}

double Stepper::scalar(StringRef name, double initial) {
  Tensor *stored = tensorOf(state.find(name));
  return stored && stored->elementCount() == 1 ? moment(name).item() : state.real(name, initial);
}

Array &Stepper::moment(StringRef name, double initial) {
  Array &held = moments[name];
  if (held)
    return held;
  if (!state.has(name))
    return held = run.loader.engine.zeros({static_cast<int64_t>(count)}) + initial;
  Tensor *stored = tensorOf(state.find(name));
  if (!stored || !stored->storage() || !stored->dtype->isReal()) {
    run.giveUp("its " + name + " is not a plain tensor of real numbers");
    return held = run.loader.engine.zeros({1});
  }
  return held = run.loader.numbers(*stored, 0, std::min(count, stored->elementCount()));
}

Array Stepper::average(StringRef name, double keep, const Array &sample) {
  Array &held = moment(name);
  return held = held * keep + sample * (1 - keep);
}

bool Stepper::addsEpsEarly() const {
  if (kind != "Adam" && kind != "AdamW")
    return kind == "SparseAdam";
  return run.release ? run.before({1, 3}) : !options.find("amsgrad");
}

bool Stepper::decouplesDecay() const {
  Since since = kind == "NAdam" ? Since(2, 1) : kind == "RAdam" ? Since(2, 2) : Since(2, 7);
  return kind == "AdamW" || options.flag("decoupled_weight_decay", false, since);
}

Array Stepper::sgd(const Array &gradient) {
  double momentum = options.real("momentum");
  if (momentum == 0)
    return gradient;
  bool first = !state.has("momentum_buffer") && !moments.contains("momentum_buffer");
  Array &buffer = moment("momentum_buffer");
  buffer = first ? gradient : buffer * momentum + gradient * (1 - options.real("dampening", 0));
  return options.flag("nesterov", false, {0, 1, 10}) ? gradient + buffer * momentum : buffer;
}

Array Stepper::adam(const Array &gradient) {
  auto betas = options.reals("betas", 2);
  double eps = options.real("eps");
  double first = 1 - std::pow(betas[0], steps), second = 1 - std::pow(betas[1], steps);
  Array mean = average("exp_avg", betas[0], gradient);
  if (kind == "Adamax") {
    Array &bound = moment("exp_inf");
    bound = (bound * betas[1])("maximum", gradient("abs") + eps);
    return mean / bound / first;
  }
  Array square = average("exp_avg_sq", betas[1], gradient * gradient);
  if (options.flag("amsgrad", false, {0, 4})) {
    Array &largest = moment("max_exp_avg_sq");
    square = largest = largest("maximum", square);
  }
  Array spread = addsEpsEarly() || kind == "RAdam" ? (square("sqrt") + eps) / std::sqrt(second)
                                                   : square("sqrt") / std::sqrt(second) + eps;
  if (kind == "NAdam") {
    auto mu = [&, decay = options.real("momentum_decay")](double step) {
      return betas[0] * (1 - std::pow(0.96, step * decay) / 2);
    };
    muProduct *= mu(steps);
    return (gradient * ((1 - mu(steps)) / (1 - muProduct)) +
            mean * (mu(steps + 1) / (1 - muProduct * mu(steps + 1)))) /
           spread;
  }
  if (kind != "RAdam")
    return mean / spread / first;
  double most = 2 / (1 - betas[1]) - 1, rho = most - 2 * steps * (1 - second) / second;
  if (rho <= 5)
    return mean / first;
  return mean / spread / first *
         std::sqrt((rho - 4) * (rho - 2) * most / ((most - 4) * (most - 2) * rho));
}

Array Stepper::rmsprop(const Array &gradient) {
  double alpha = options.real("alpha"), momentum = options.real("momentum", 0, {0, 1, 11});
  Array variance = average("square_avg", alpha, gradient * gradient);
  if (options.flag("centered", false, {0, 1, 11}))
    variance = variance - average("grad_avg", alpha, gradient)("square");
  Array scaled = gradient / (variance("sqrt") + options.real("eps"));
  if (momentum <= 0)
    return scaled;
  Array &buffer = moment("momentum_buffer");
  return buffer = buffer * momentum + scaled;
}

Array Stepper::rprop(const Array &gradient) {
  auto etas = options.reals("etas", 2), bounds = options.reals("step_sizes", 2);
  Array agreement = (gradient * moment("prev"))("sign"), flipped = agreement("lt.Scalar", 0);
  Array factor = (agreement * 0 + 1)("masked_fill.Scalar", flipped, etas[0])(
      "masked_fill.Scalar", agreement("gt.Scalar", 0), etas[1]);
  Array &size = moment("step_size", options.real("lr"));
  size = (size * factor)("clamp", bounds[0], bounds[1]);
  Array kept = gradient("masked_fill.Scalar", flipped, 0), move = kept("sign") * size;
  moment("prev") = kept;
  return move;
}

Array Stepper::asgd(const Array &parameter, const Array &gradient) {
  double lr = options.real("lr"), lambd = options.real("lambd");
  Array next = parameter * (1 - lambd * eta) - gradient * eta;
  eta = lr / std::pow(1 + lambd * lr * steps, options.real("alpha"));
  return next;
}

Array Stepper::step(Array parameter, Array gradient) {
  static const llvm::StringMap<Since> maximizesSince{
      {"SGD", {1, 11}},     {"Adam", {1, 11}},       {"AdamW", {1, 11}}, {"Adadelta", {1, 12}},
      {"Adagrad", {1, 12}}, {"Adamax", {1, 12}},     {"ASGD", {1, 13}},  {"RMSprop", {1, 13}},
      {"Rprop", {1, 13}},   {"SparseAdam", {1, 13}}, {"NAdam", {2, 4}},  {"RAdam", {2, 4}}};
  ++steps;
  if (options.flag("maximize", false, maximizesSince.lookup(kind)))
    gradient = -gradient;
  double lr = options.real("lr", kind == "Adadelta" ? std::optional(1.0) : std::nullopt);
  double decay = options.real("weight_decay", 0);
  if (decouplesDecay())
    parameter = parameter * (1 - lr * decay);
  else
    gradient = gradient + parameter * decay;

  if (kind == "ASGD")
    return asgd(parameter, gradient);
  if (kind == "Rprop")
    return parameter - rprop(gradient);
  if (kind == "Adagrad") {
    Array &total = moment("sum");
    total = total + gradient * gradient;
    return parameter - gradient / (total("sqrt") + options.real("eps", 1e-10, {1, 3})) *
                           (lr / (1 + (steps - 1) * options.real("lr_decay")));
  }
  if (kind == "Adadelta") {
    double rho = options.real("rho"), eps = options.real("eps");
    Array spread = (average("square_avg", rho, gradient * gradient) + eps)("sqrt");
    Array delta = (moment("acc_delta") + eps)("sqrt") / spread * gradient;
    average("acc_delta", rho, delta * delta);
    return parameter - delta * lr;
  }
  return parameter - (kind == "SGD"       ? sgd(gradient)
                      : kind == "RMSprop" ? rmsprop(gradient)
                                          : adam(gradient)) *
                         lr;
}

} // namespace ckpt
