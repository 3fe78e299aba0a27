#include "Layers/Schedulers.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <numbers>

namespace ckpt {
namespace {

struct Group {
  Table options;
  double lr, momentum = 0, beta = 0;
};
using Groups = std::vector<Group>;

/// Takes one step, or goes to epoch 0. False if the schedule is over.
using Step = std::function<bool(Groups &, bool restart)>;

/// The keys that each class always has in its state dict, and those that it may have.
struct Signature {
  StringRef kind, always, sometimes;
};
constexpr Signature signatures[] = {
    {"StepLR", "step_size gamma", ""},
    {"MultiStepLR", "milestones gamma", ""},
    {"ExponentialLR", "gamma", ""},
    {"ConstantLR", "factor total_iters", ""},
    {"LinearLR", "start_factor end_factor total_iters", ""},
    {"PolynomialLR", "power total_iters", ""},
    {"CosineAnnealingLR", "T_max eta_min", ""},
    {"CosineAnnealingWarmRestarts", "T_0 T_i T_mult T_cur eta_min", ""},
    {"CyclicLR", "max_lrs total_size step_ratio mode gamma scale_mode cycle_momentum",
     "scale_fn base_momentums max_momentums use_beta1"},
    {"OneCycleLR", "total_steps cycle_momentum",
     "step_size_up step_size_down anneal_func use_beta1"},
    {"SWALR", "anneal_epochs", "anneal_func"},
    {"ReduceLROnPlateau",
     "factor min_lrs patience cooldown cooldown_counter mode threshold threshold_mode best "
     "num_bad_epochs eps",
     "mode_worse default_min_lr"},
    {"SequentialLR", "_schedulers _milestones", ""},
    {"ChainedScheduler", "_schedulers", ""},
};

bool fits(Table state, const Signature &signature) {
  auto lists = [](StringRef words, StringRef key) {
    return llvm::is_contained(llvm::split(words, ' '), key);
  };
  return llvm::all_of(llvm::split(signature.always, ' '),
                      [&](StringRef key) { return state.get(key); }) &&
         llvm::all_of(state.entries(), [&](Entry entry) {
           StringRef key = textOf(entry.key).value_or("?");
           return key.starts_with("_") || lists("base_lrs last_epoch verbose", key) ||
                  lists(signature.always, key) || lists(signature.sometimes, key);
         });
}

/// The name of a function or method as it is pickled, or of the one in a `functools.partial`.
StringRef functionName(Value *function) {
  if (Object *partial = asCallOf(function, "functools", "partial"))
    function = partial->arguments().empty() ? nullptr : partial->arguments()[0];
  if (auto *named = dyn_cast_if_present<Global>(function))
    return named->name.contains('.') ? named->name.rsplit('.').second : named->name;
  bool isMethod = classOf(function) && classOf(function)->name == "getattr";
  ArrayRef<Value *> arguments =
      isMethod ? cast<Object>(function)->arguments() : ArrayRef<Value *>();
  return arguments.size() == 2 ? textOf(arguments[1]).value_or("") : "";
}

/// Falls from 1 to 0 as `progress` goes from 0 to 1.
double halfCosine(double progress) { return (1 + std::cos(std::numbers::pi * progress)) / 2; }

class Scheduler : public Options {
public:
  Scheduler(Run &run, Value *saved, Value *like, Groups &groups, unsigned depth = 0)
      : Options(run, Table::of(saved) ? SmallVector{Table::of(saved), Table::of(like)}
                                      : SmallVector{Table::attributesOf(saved)}),
        kind(kindOfScheduler(saved)), isWhole(!Table::of(saved)), groups(groups), depth(depth) {}

  Step prepare() {
    if (kind == "SequentialLR" || kind == "ChainedScheduler")
      return combined();
    findGroups();
    if (kind == "ReduceLROnPlateau")
      return plateau();
    if (kind == "CosineAnnealingWarmRestarts")
      return warmRestarts();
    if (kind == "CyclicLR")
      return cyclic();
    if (kind == "OneCycleLR")
      return oneCycle();
    if (kind == "SWALR")
      return averaging();
    return scaled(curve());
  }

private:
  using Curve = std::function<double(double epoch)>;
  using Numbers = SmallVector<double, 4>;

  Numbers perGroup(StringRef name) const { return reals(name, groups.size()); }

  /// Schedulers that are parts of one share their groups.
  void findGroups() {
    if (!groups.empty())
      return;
    auto optimizer =
        isWhole && has("optimizer") ? OptimizerView::of(find("optimizer")) : std::nullopt;
    if (optimizer)
      for (Table group : optimizer->groups)
        groups.push_back({group, Options(run, group).real("lr")});
    else if (isWhole)
      reject(find("optimizer"), "optimizer");
    else if (kind == "ReduceLROnPlateau")
      groups.assign(reals("min_lrs", 0).size(), {{}, 1});
    else
      for (double base : reals("base_lrs", 0))
        groups.push_back({{}, base});
    unplaced = !isWhole;
  }

  /// The share of the initial rate that is left at each epoch.
  Curve curve() {
    if (kind == "StepLR")
      return [gamma = real("gamma"), size = real("step_size")](double epoch) {
        return std::pow(gamma, std::floor(std::max(epoch, 0.0) / size));
      };
    if (kind == "MultiStepLR")
      return [gamma = real("gamma"), all = milestones()](double epoch) {
        double passed = 0;
        for (auto [milestone, count] : all)
          passed += milestone <= epoch ? count : 0;
        return std::pow(gamma, passed);
      };
    if (kind == "ExponentialLR")
      return [gamma = real("gamma")](double epoch) { return std::pow(gamma, epoch); };
    if (kind == "CosineAnnealingLR")
      return [period = real("T_max")](double epoch) { return halfCosine(epoch / period); };
    if (kind == "ConstantLR")
      return [factor = real("factor"), total = real("total_iters")](double epoch) {
        return epoch < total ? factor : 1;
      };
    if (kind == "LinearLR")
      return [from = real("start_factor"), to = real("end_factor"), total = real("total_iters")](
                 double epoch) { return from + (to - from) * std::min(epoch / total, 1.0); };
    if (kind == "PolynomialLR")
      return [power = real("power"), total = real("total_iters")](double epoch) {
        return std::pow(1 - std::min(epoch / total, 1.0), power);
      };
    run.giveUp("a schedule of your own is not run");
    return [](double) { return 1; };
  }

  /// In 1.1 and from 1.4, each rate follows from the one before, and not from the epoch.
  bool chains() const {
    if (run.release)
      return !run.before({1, 4}) || (run.before({1, 2}) && !run.before({1, 1}));
    if (kind == "MultiStepLR")
      return !elementsOf(find("milestones"));
    return !isWhole || find("_last_lr") ||
           (!find("_step_count") && Table::attributesOf(find("optimizer")).get("defaults"));
  }

  /// Each with the number of times that it counts.
  std::vector<std::pair<double, double>> milestones() {
    Value *saved = find("milestones");
    Object *counter = asCallOf(saved, "collections", "Counter");
    if (chains() != (counter != nullptr))
      reject(saved, "milestones");
    Value *counted = !counter                       ? saved
                     : counter->arguments().empty() ? nullptr
                                                    : counter->arguments()[0];
    std::vector<std::pair<double, double>> all;
    for (Value *milestone : elementsOf(counted).value_or(SmallVector<Value *>()))
      all.emplace_back(numberOf(milestone, "milestone"), 1);
    for (Table counts = Table::of(counted); Entry entry : counts.entries())
      all.emplace_back(numberOf(entry.key, "milestone"), numberOf(entry.value, "count"));
    return all;
  }

  Step scaled(const Curve &share) {
    Numbers bases = perGroup("base_lrs");
    double floor = real("eta_min", 0), epoch = real("last_epoch");
    if (unplaced)
      for (auto [group, base] : llvm::zip(groups, bases))
        group.lr = floor + (base - floor) * share(epoch);
    return [=, chained = chains()](Groups &all, bool restart) mutable {
      double before = share(epoch), now = share(epoch = restart ? 0 : epoch + 1);
      for (auto [group, base] : llvm::zip(all, bases))
        group.lr = !chained || restart ? floor + (base - floor) * now
                   : before == 0       ? group.lr + (base - floor) * now
                                       : floor + (group.lr - floor) * (now / before);
      return true;
    };
  }

  Step warmRestarts() {
    return [bases = perGroup("base_lrs"), floor = real("eta_min"), first = real("T_0"),
            period = real("T_i"), growth = real("T_mult"),
            position = real("T_cur")](Groups &all, bool restart) mutable {
      if (restart)
        std::tie(position, period) = std::pair(0, first);
      else if (++position >= period)
        std::tie(position, period) = std::pair(std::fmod(position, period), period * growth);
      for (auto [group, base] : llvm::zip(all, bases))
        group.lr = floor + (base - floor) * halfCosine(position / period);
      return true;
    };
  }

  /// What a cycle of the momentum sets, or null.
  double Group::*cycled(Since betasSince) const {
    if (!flag("cycle_momentum"))
      return nullptr;
    return flag("use_beta1", false, betasSince) ? &Group::beta : &Group::momentum;
  }

  /// The mode whose function CyclicLR scales by.
  StringRef cyclicMode() {
    Value *custom = find("_scale_fn_custom", {1, 13});
    Value *function = custom ? custom : find("scale_fn");
    if (custom && isa<None>(custom))
      function = isWhole ? find("_scale_fn_ref") : nullptr;
    if (!isWhole && (!function || isa<None>(function)))
      return text("mode");
    StringRef name = functionName(function);
    if (!name.consume_front("_") || !name.consume_back("_scale_fn"))
      function && !isa<None>(function) ? run.giveUp("a scale_fn of your own is not run")
                                       : reject(function, "scale_fn");
    return name;
  }

  Step cyclic() {
    double Group::*momentum = cycled({2, 3});
    return
        [=, lows = perGroup("base_lrs"), highs = perGroup("max_lrs"),
         least = momentum ? perGroup("base_momentums") : Numbers(),
         most = momentum ? perGroup("max_momentums") : Numbers(), mode = cyclicMode(),
         byCycle = text("scale_mode") == "cycle", gamma = real("gamma"), size = real("total_size"),
         rise = real("step_ratio"), epoch = real("last_epoch")](Groups &all, bool restart) mutable {
          epoch = restart ? 0 : epoch + 1;
          double cycle = std::floor(1 + epoch / size), x = 1 + epoch / size - cycle;
          double count = byCycle ? cycle : epoch;
          double height = (x <= rise ? x / rise : (x - 1) / (rise - 1)) *
                          (mode == "triangular2" ? std::pow(2, 1 - count)
                           : mode == "exp_range" ? std::pow(gamma, count)
                                                 : 1);
          for (auto [i, group] : llvm::enumerate(all)) {
            group.lr = std::lerp(lows[i], highs[i], height);
            if (momentum)
              group.*momentum = std::lerp(most[i], least[i], height);
          }
          return true;
        };
  }

  /// Whether it anneals linearly, and not by a cosine. The option `name` came with `since`.
  bool annealsLinearly(StringRef name, Since since) {
    if (has(name, since))
      return text(name) == "linear";
    // A state dict can leave the choice to the scheduler that loads it.
    if (!isWhole && !has("anneal_func"))
      return text(name, "cos") == "linear";
    StringRef function = functionName(find("anneal_func"));
    if (!function.contains("anneal"))
      reject(find("anneal_func"), "anneal_func");
    return function.contains("linear");
  }

  struct Phase {
    double end;
    /// For each group, where the rate and the momentum start and end.
    std::vector<std::array<double, 4>> bounds;
  };

  Phase phase(double end, std::array<StringRef, 4> names, bool cycles) {
    // These stand in for the options of an optimizer that is saved apart.
    static const llvm::StringMap<double> usual{{"initial_lr", 0.04},
                                               {"max_lr", 1},
                                               {"min_lr", 4e-6},
                                               {"base_momentum", 0.85},
                                               {"max_momentum", 0.95}};
    Phase made{end, {}};
    for (const Group &group : groups) {
      std::array<double, 4> &bounds = made.bounds.emplace_back();
      for (size_t i = 0; i < (cycles ? 4 : 2); ++i)
        bounds[i] = isWhole ? Options(run, group.options).real(names[i]) : usual.lookup(names[i]);
    }
    return made;
  }

  std::vector<Phase> phases(bool cycles) {
    std::vector<Phase> all;
    if (auto listed = elementsOf(find("_schedule_phases", {1, 8}))) {
      for (Value *entry : *listed) {
        Options each(run, Table::of(entry));
        all.push_back(phase(each.real("end_step"),
                            {each.text("start_lr"), each.text("end_lr"),
                             each.text("start_momentum"), each.text("end_momentum")},
                            cycles));
      }
      return all;
    }
    if (isWhole && run.release && !run.before({1, 8}))
      reject(nullptr, "_schedule_phases");
    double up = real("step_size_up");
    return {phase(up, {"initial_lr", "max_lr", "max_momentum", "base_momentum"}, cycles),
            phase(up + real("step_size_down"),
                  {"max_lr", "min_lr", "base_momentum", "max_momentum"}, cycles)};
  }

  Step oneCycle() {
    double Group::*momentum = cycled({});
    return [=, parts = phases(momentum), linear = annealsLinearly("_anneal_func_type", {2, 4}),
            total = real("total_steps"),
            epoch = real("last_epoch")](Groups &all, bool restart) mutable {
      epoch = restart ? 0 : epoch + 1;
      if (epoch > total || parts.empty())
        return false;
      size_t at = 0;
      while (at + 1 < parts.size() && epoch > parts[at].end)
        ++at;
      double start = at ? parts[at - 1].end : 0,
             progress = (epoch - start) / (parts[at].end - start);
      progress = linear ? progress : 1 - halfCosine(progress);
      for (auto [group, bounds] : llvm::zip(all, parts[at].bounds)) {
        group.lr = std::lerp(bounds[0], bounds[1], progress);
        if (momentum)
          group.*momentum = std::lerp(bounds[2], bounds[3], progress);
      }
      return true;
    };
  }

  Step averaging() {
    Numbers goals;
    for (const Group &group : groups)
      goals.push_back(isWhole ? Options(run, group.options).real("swa_lr") : group.lr / 2);
    // A whole one calls the function that it holds, whatever name it has beside that.
    bool linear = annealsLinearly(isWhole ? "" : "_anneal_strategy", {2, 10});
    return [=, length = std::max(real("anneal_epochs"), 1.0),
            count = real("_step_count")](Groups &all, bool) mutable {
      auto share = [&](double step) {
        double progress = std::clamp(step / length, 0.0, 1.0);
        return linear ? progress : 1 - halfCosine(progress);
      };
      double before = share(count - 1), now = share(count);
      ++count;
      for (auto [group, goal] : llvm::zip(all, goals))
        group.lr =
            std::lerp(before == 1 ? goal : (group.lr - before * goal) / (1 - before), goal, now);
      return true;
    };
  }

  /// It is given the metric sin(1), sin(2) and so on, which improves ever more rarely.
  Step plateau() {
    double sign = text("mode") == "min" ? 1 : -1;
    return [=, relative = text("threshold_mode") == "rel", threshold = real("threshold"),
            floors = perGroup("min_lrs"), factor = real("factor"), eps = real("eps"),
            patience = real("patience"), cooldown = real("cooldown"), best = real("best"),
            cooling = real("cooldown_counter"), bad = real("num_bad_epochs"),
            count = 0](Groups &all, bool) mutable {
      double metric = std::sin(++count);
      double bar = relative ? best * (1 - sign * threshold) : best - sign * threshold;
      std::tie(best, bad) =
          sign * metric < sign * bar ? std::pair(metric, 0.0) : std::pair(best, bad + 1);
      if (cooling > 0)
        std::tie(cooling, bad) = std::pair(cooling - 1, 0);
      if (bad <= patience)
        return true;
      std::tie(cooling, bad) = std::pair(cooldown, 0);
      for (auto [group, floor] : llvm::zip(all, floors))
        if (double lower = std::max(group.lr * factor, floor); group.lr - lower > eps)
          group.lr = lower;
      return true;
    };
  }

  Step combined() {
    constexpr size_t mostParts = 32, deepest = 2;
    auto listed = elementsOf(find("_schedulers")).value_or(SmallVector<Value *>());
    Numbers milestones = kind == "SequentialLR" && listed.size() > 1
                             ? reals("_milestones", listed.size() - 1)
                             : Numbers();
    std::vector<Step> parts;
    if (listed.empty() || listed.size() > mostParts || depth > deepest)
      run.giveUp("it has no parts, or too many");
    else
      for (Value *part : listed)
        parts.push_back(Scheduler(run, part, nullptr, groups, depth + 1).prepare());
    if (kind == "ChainedScheduler")
      return [=](Groups &all, bool) {
        return llvm::all_of(parts, [&](const Step &part) { return part(all, false); });
      };
    return [=, epoch = real("last_epoch")](Groups &all, bool) mutable {
      ++epoch;
      auto at = llvm::count_if(milestones, [&](double milestone) { return milestone <= epoch; });
      return parts[at](all, at > 0 && milestones[at - 1] == epoch);
    };
  }

  StringRef kind;
  bool isWhole;
  /// Whether the groups hold their initial rates, for want of an optimizer.
  bool unplaced = false;
  Groups &groups;
  unsigned depth;
};

} // namespace

StringRef kindOfScheduler(Value *value) {
  if (Table state = Table::of(value)) {
    if (!state.get("last_epoch") && !state.get("_schedulers"))
      return "";
    const Signature *found =
        llvm::find_if(signatures, [&](const Signature &each) { return fits(state, each); });
    return found == std::end(signatures) ? "" : found->kind;
  }
  Global *type = classOf(value);
  bool isTorchs = type && (type->module == "torch.optim.lr_scheduler" ||
                           type->is("torch.optim.swa_utils", "SWALR"));
  return isTorchs && Table::attributesOf(value) ? type->name : "";
}

std::vector<double> followSchedule(Run &run, Value *scheduler, Value *like, size_t steps) {
  Groups groups;
  Step step = Scheduler(run, scheduler, like, groups).prepare();
  std::vector<double> numbers;
  for (size_t i = 0; i < steps && run.problem.empty() && step(groups, false); ++i)
    for (const Group &group : groups)
      llvm::append_values(numbers, group.lr, group.momentum, group.beta);
  return numbers;
}

} // namespace ckpt
