#include "Verify/Alignment.h"

#include "IR/Views.h"
#include "Layers/Packed.h"
#include "Layers/Schedulers.h"
#include "Support/Errors.h"
#include "Torch/Bytes.h"
#include "Verify/Entries.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

#include <bit>
#include <cmath>

namespace ckpt {
namespace {

/// NumPy 2 renamed its package `core`, and loads both spellings.
std::string neutralName(const Global &global) {
  std::string name = global.fullName();
  return StringRef(name).starts_with("numpy._core") ? name.erase(6, 1) : name;
}

/// Before 0.4, a tensor that requires a gradient is a Variable.
StringRef roleOf(Value *value) {
  auto *variable = dyn_cast<Variable>(value);
  if (variable && variable->isParameter)
    return variable->requiresGrad ? "a parameter" : "a frozen parameter";
  auto *tensor = dyn_cast<Tensor>(value);
  bool trains = variable ? variable->requiresGrad : tensor && tensor->requiresGrad;
  return trains ? "a tensor that requires a gradient" : "a tensor";
}

class Aligner {
public:
  Aligner(Alignment &result, Graph &a, Graph &b) : result(result), graphA(a), graphB(b) {}

  void run() {
    for (size_t i = 0; i < std::max(graphA.saves.size(), graphB.saves.size()); ++i) {
      auto rootOf = [&](Graph &g) { return i < g.saves.size() ? g.saves[i]->root() : nullptr; };
      meet(rootOf(graphA), rootOf(graphB), {.position = i ? static_cast<int64_t>(i) : -1});
    }
    std::vector<Pair> pending;
    while (!found.empty() || !pending.empty()) {
      pending.insert(pending.end(), found.rbegin(), found.rend());
      found.clear();
      Pair pair = pending.back();
      pending.pop_back();
      if (seen.insert({pair.a, pair.b}).second)
        visit(pair);
    }
  }

private:
  void differ(StringRef kind, const Pair &at, const Twine &message) {
    result.mismatches.push_back({kind, at, message.str()});
  }
  void differ(StringRef kind, const Pair &at) {
    differ(kind, at, describe(at.a) + " became " + describe(at.b));
  }

  Path pathTo(Step step) const {
    return {current == Pair::none ? nullptr : &result.pairs[current].path, step};
  }

  bool sameLeaves(Value *a, Value *b) {
    if (isa<Global>(a) && isa<Global>(b))
      return neutralName(*cast<Global>(a)) == neutralName(*cast<Global>(b));
    // Python calls 1, 1.0 and True equal, and 0.0 and -0.0. They do not compute alike.
    if (isa<Bool, Int, Float>(a) && a->kind != b->kind)
      return false;
    if (auto *real = dyn_cast<Float>(a))
      return std::isnan(real->value) ? std::isnan(cast<Float>(b)->value)
                                     : std::bit_cast<uint64_t>(real->value) ==
                                           std::bit_cast<uint64_t>(cast<Float>(b)->value);
    if (isa<Extension>(a) && isa<Extension>(b))
      return cast<Extension>(a)->value == cast<Extension>(b)->value;
    if (!isBytes(a) || !isBytes(b))
      return (isa<None>(a) && isa<None>(b)) || equal(a, b);
    auto left = llvm::expectedToOptional(bytesOf(graphA, a));
    return left && left == llvm::expectedToOptional(bytesOf(graphB, b));
  }

  /// Compares two parts of the pair that is being visited, or queues them if they have parts too.
  void meet(Value *a, Value *b, Step step = {}) {
    if (a && b && isa<Sequence>(a) != isa<Sequence>(b))
      std::tie(a, b) = std::pair(resultOf(a), resultOf(b));
    Pair pair{a, b, pathTo(step), current, owner};
    if (!a != !b)
      differ(a ? "only-in-a" : "only-in-b", pair,
             Twine("only in the ") + (a ? "first" : "second") + " file: " + describe(a ? a : b));
    else if (a && isa<Node>(a) && isa<Node>(b) && !isBytes(a))
      found.push_back(pair);
    else if (a && !sameLeaves(a, b))
      differ("value", pair);
  }

  void meetAll(ArrayRef<Value *> a, ArrayRef<Value *> b, bool numbered) {
    for (size_t i = 0; i < std::max(a.size(), b.size()); ++i)
      meet(i < a.size() ? a[i] : nullptr, i < b.size() ? b[i] : nullptr,
           {.position = numbered ? static_cast<int64_t>(i) : -1});
  }

  void meetEntries(const Entries &a, const Entries &b) {
    matchEntries(a, b, partners, [&](const Entry *left, const Entry *right) {
      meet(left ? left->value : nullptr, right ? right->value : nullptr,
           {.key = (left ? left : right)->key});
      if (left && right && !textOf(left->key))
        meet(left->key, right->key);
    });
  }

  void visit(Pair pair) {
    current = result.pairs.size();
    owner = pair.owner;
    result.pairs.push_back(pair);
    Value *&partner = partners[pair.a];
    if (partner && (isa<Variable>(pair.a) || ModuleView::of(pair.a)))
      differ("sharing", pair, "tied to another in the first file, and not in the second");
    if (std::exchange(taken[pair.b], true) && (isa<Variable>(pair.b) || ModuleView::of(pair.b)))
      differ("sharing", pair, "tied to another in the second file, and not in the first");
    partner = pair.b;

    if (isa<Storage>(pair.a) && isa<Storage>(pair.b))
      return meet(overAll(graphA, *cast<Storage>(pair.a)), overAll(graphB, *cast<Storage>(pair.b)));
    compareRoles(pair);
    if (isa<Variable>(pair.a) || isa<Variable>(pair.b))
      return visitVariables(pair);
    if (isa<Tensor>(pair.a) && isa<Tensor>(pair.b))
      return visitTensors(pair);
    bool dicts = isPlainDict(pair.a) && isPlainDict(pair.b);
    if (!dicts && pair.a->kind != pair.b->kind)
      return differ("type", pair);
    auto &a = *cast<Node>(pair.a), &b = *cast<Node>(pair.b);
    if (classOf(&a) && classOf(&b) && !dicts && !sameLeaves(classOf(&a), classOf(&b)))
      differ("type", pair);
    size_t named = classOf(&a) && classOf(&b);
    classify(pair);
    if (!dicts)
      meetAll(a.operands.drop_front(named), b.operands.drop_front(named), isa<Tuple>(a));

    Holdings left(a), right(b);
    if (!sameOrder(&a, &b))
      differ("order", pair, "its parameters or layers are in another order");
    if (auto module = ModuleView::of(&a), other = ModuleView::of(&b); module && other)
      compareRegistration(*module, *other);
    meetEntries(left.attributes, right.attributes);
    meetEntries(left.items, right.items);
    meetAll(left.appended, right.appended, true);
    meetAll(left.states, right.states, false);
  }

  /// What Holdings hides: which table holds a tensor, and the None that `forward` asks for.
  void compareRegistration(const ModuleView &a, const ModuleView &b) {
    for (auto [table, role] : {std::pair{&ModuleView::parameters, "parameter"},
                               std::pair{&ModuleView::buffers, "buffer"}})
      matchEntries(
          entriesOf((a.*table).node()), entriesOf((b.*table).node()), partners,
          [&](const Entry *mine, const Entry *theirs) {
            if (!mine || theirs)
              return;
            bool elsewhere = b.attributes.get(mine->key) || b.parameters.get(mine->key) ||
                             b.buffers.get(mine->key);
            if (elsewhere != isa<None>(mine->value))
              differ("type", {mine->value, mine->value, pathTo({.key = mine->key}), current, owner},
                     Twine("a ") + role +
                         " of the module in the first file, and not in the second");
          });
  }

  void classify(const Pair &pair) {
    if (isLayer(pair.a) && isLayer(pair.b))
      result.modules.push_back(owner = current);
    else if (OptimizerView::of(pair.a) && OptimizerView::of(pair.b))
      result.optimizers.push_back(owner = current);
    else if (!kindOfScheduler(pair.a).empty() && !kindOfScheduler(pair.b).empty())
      result.schedulers.push_back(owner = current);
    else if (Global *type = classOf(pair.a);
             type && type->isTorchs && owner == Pair::none && Table::attributesOf(pair.a))
      result.others.push_back(current);
  }

  static Tensor *overAll(Graph &graph, Storage &storage) {
    return graph.tensor(&storage, *storage.dtype, {static_cast<int64_t>(storage.count)});
  }

  /// A Variable has the say over the tensor inside it.
  void compareRoles(const Pair &pair) {
    const Pair *outer = pair.parent == Pair::none ? nullptr : &result.pairs[pair.parent];
    if (outer && (isa<Variable>(outer->a) || isa<Variable>(outer->b)) && !pair.path.step.isNamed())
      return;
    if (roleOf(pair.a) != roleOf(pair.b))
      differ("type", pair, roleOf(pair.a) + " became " + roleOf(pair.b));
  }

  void visitVariables(const Pair &pair) {
    auto *a = dyn_cast<Variable>(pair.a), *b = dyn_cast<Variable>(pair.b);
    meet(a ? a->data() : pair.a, b ? b->data() : pair.b);
    meetEntries(entriesOf(a ? a->attributes() : nullptr), entriesOf(b ? b->attributes() : nullptr));
    meetEntries(entriesOf(a ? a->hooks() : nullptr), entriesOf(b ? b->hooks() : nullptr));
  }

  void visitTensors(const Pair &pair) {
    auto &a = *cast<Tensor>(pair.a), &b = *cast<Tensor>(pair.b);
    if (a.shape != b.shape)
      differ("shape", pair);
    else if (!a.storage() != !b.storage())
      differ("type", pair, "only one of the two is a meta tensor, without elements");
    else if (a.conjugate != b.conjugate || a.negative != b.negative)
      differ("type", pair, "only one of the two is marked as conjugated or negated");
    else if (a.storage())
      result.tensors.push_back(current);
    if (a.shape == b.shape && a.dtype != b.dtype)
      differ("dtype", pair);
    meet(a.quantizer(), b.quantizer());
    meet(a.subclass(), b.subclass());
    meetEntries(entriesOf(a.hooks()), entriesOf(b.hooks()));
  }

  Alignment &result;
  Graph &graphA, &graphB;
  uint32_t current = Pair::none, owner = Pair::none;
  std::vector<Pair> found;
  llvm::DenseSet<std::pair<Value *, Value *>> seen;
  SideTable<Value *> partners;
  SideTable<bool> taken;
};

} // namespace

Alignment::Alignment(Graph &a, Graph &b) { Aligner(*this, a, b).run(); }

} // namespace ckpt
