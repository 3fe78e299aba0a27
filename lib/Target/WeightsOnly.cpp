#include "Target/WeightsOnly.h"

#include "IR/Paths.h"
#include "IR/Views.h"

namespace ckpt {
namespace {

Value *hooksOf(Node &node) {
  return isa<Tensor>(node)     ? cast<Tensor>(node).hooks()
         : isa<Variable>(node) ? cast<Variable>(node).hooks()
                               : nullptr;
}

class Judge {
public:
  Judge(Graph &graph, const fb::RestrictedLoader &loader, Report &report,
        const llvm::StringSet<> &spelledOut)
      : graph(graph), loader(loader), report(report), spelledOut(spelledOut) {}

  void run() {
    walk(graph, [&](Node &node) {
      judgeNode(node);
      forEachEdge(node, [&](Value *edge) { judgeLeaf(edge, node); });
    });
  }

private:
  void reject(const Twine &what, Node &where) {
    report.error("weights_only=True does not load " + what, &where);
  }

  bool isSpelledOut(Global *global) const {
    return global && spelledOut.contains(global->fullName());
  }

  bool allows(Global *global) {
    auto [known, isNew] = allowed.try_emplace(global);
    if (isNew)
      known->second = isSpelledOut(global) ||
                      (lists(loader.globals(), global->fullName()) && !global->name.contains('.'));
    return known->second;
  }

  void need(Global *global, Node &where) {
    if (!allows(global))
      reject(global->fullName(), where);
  }

  void judgeLeaf(Value *value, Node &where) {
    constexpr size_t longestShortForm = 255;
    if (auto *global = dyn_cast<Global>(value))
      need(global, where);
    else if (value->kind == Kind::Bytes || isa<Archive>(value))
      need(graph.global("_codecs", "encode"), where);
    else if (isa<Float>(value) && !loader.floats())
      reject("Python floats in this release", where);
    else if (isa<Extension>(value))
      reject("extension codes", where);
    else if (auto *big = dyn_cast<BigInt>(value); big && big->value.size() > longestShortForm)
      reject("an integer this large", where);
    else if (value->kind == Kind::Str2 && cast<String>(value)->value.size() > longestShortForm)
      reject("long Python 2 strings", where);
  }

  bool isFilledPlainly(Node &node) const {
    return (!node.has(Fill::Append) || isa<List>(node) || isSpelledOut(classOf(&node))) &&
           (!node.has(Fill::SetItem) || Table::of(&node)) && !node.has(Fill::Effect) &&
           !(node.has(Fill::Add) && node.isUsedUnfinished());
  }

  void judgeNode(Node &node) {
    auto *object = dyn_cast<Object>(&node);
    bool oddCall = object && (object->form == Object::Form::Instance || !object->global());
    // A class that is not allowed is reported by its name, which says more.
    bool oddFilling = !isFilledPlainly(node) && (!classOf(&node) || allows(classOf(&node)));
    if (oddCall || oddFilling || isa<Sequence, PersistentId>(node))
      reject("the steps that rebuild this object", node);
    if (isa<Set>(node))
      need(graph.global("builtins", "set"), node);
    if (auto *tensor = dyn_cast<Tensor>(&node); tensor && !tensor->predatesScalars()) {
      need(graph.global("torch._utils", rebuilderOf(tensor->encoding)), node);
      if (tensor->encoding == Tensor::Encoding::V3 || tensor->encoding == Tensor::Encoding::Meta)
        need(graph.global("torch", tensor->dtype->name), node);
    }
    // A hook's name in the place of the hook would load, and fail in the backward pass.
    for (Table hooks = Table::of(hooksOf(node)); Entry hook : hooks.entries())
      if (textOf(hook.value))
        reject("a tensor's hooks", node);
    if (auto *variable = dyn_cast<Variable>(&node); variable && variable->attributes())
      need(graph.global("torch._utils", "_rebuild_parameter_with_state"), node);
  }

  Graph &graph;
  const fb::RestrictedLoader &loader;
  Report &report;
  const llvm::StringSet<> &spelledOut;
  llvm::DenseMap<Global *, bool> allowed;
};

} // namespace

void checkWeightsOnly(Graph &graph, const fb::RestrictedLoader &loader, Report &report,
                      const llvm::StringSet<> &spelledOut) {
  Judge(graph, loader, report, spelledOut).run();
}

} // namespace ckpt
