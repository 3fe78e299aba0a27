#include "Translate/RealLayers.h"

#include "Translate/LayerProof.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using E = Expr::Kind;

/// What the code of other classes does with the instances of one.
struct Uses {
  void add(const ScriptFunction *method, ArrayRef<ExprRef> arguments) {
    auto isAlike = [](const ExprRef &a, const ExprRef &b) {
      return a->isLiteral() || b->isLiteral() ? areSame(*a, *b) : *a->type == *b->type;
    };
    constexpr size_t mostCalls = 16;
    isOpaque |= !method || calls.size() == mostCalls;
    if (!isOpaque && llvm::none_of(calls, [&](const LayerCall &known) {
          return known.method == method && llvm::equal(known.arguments, arguments, isAlike);
        }))
      calls.push_back({method, arguments});
  }

  std::vector<LayerCall> calls;
  llvm::StringSet<> attributes;
  /// They are used in a way that no proof covers.
  bool isOpaque = false;
};

class Recognizer {
public:
  Recognizer(Checker &checker, const Release &target) : checker(checker), target(target) {
    for (const ScriptFunction &function : llvm::make_second_range(program.functions))
      scan(function);
    for (const ScriptClass &declared : llvm::make_second_range(program.classes))
      for (const auto &method : llvm::make_second_range(declared.methods))
        scan(*method);
  }

  std::optional<RealLayer> recognize(const ScriptClass &declared, ArrayRef<Instance *> instances) {
    const Statement *reference = checker.rules.layerDefinition(lastNameOf(declared.name));
    if (!StringRef(declared.name).starts_with("__torch__.torch.nn.modules.") || !reference ||
        !reference->is(Statement::Kind::Class) || declared.method("__setstate__") ||
        !declared.hooks.empty() || !declared.preHooks.empty())
      return std::nullopt;
    LayerProof proof(checker, target.version, *reference);
    Uses used = usesOf(declared, proof, /*isTop=*/!instances[0]->parent);
    std::vector<ExprRef> layers;
    for (const Instance *instance : instances) {
      // Of a real layer's attributes, only its tensors and children are sure to be the same.
      bool keepsAttributes = llvm::all_of(used.attributes.keys(), [&](StringRef name) {
        const Member *member = instance->find(name);
        return name == "training" ||
               (member && (member->child || (member->holdsTensor() && !isa<None>(member->value))));
      });
      if (used.isOpaque || !keepsAttributes ||
          !layers.emplace_back(proof.prove(*instance, used.calls)) ||
          !target.profile->hasGlobal("torch.nn", layers.back()->parts[0]->text))
        return std::nullopt;
    }
    for (auto [instance, layer] : llvm::zip(instances, layers))
      instance->layer = layer;
    bool isNumbered = llvm::all_of(
        llvm::enumerate(llvm::make_filter_range(instances[0]->members,
                                                [](const Member &each) { return each.child; })),
        [](const auto &each) { return each.value().name == std::to_string(each.index()); });
    return RealLayer{proof.constant("is_indexed") && isNumbered};
  }

private:
  /// A function that cannot be checked is refused later, if the package needs it.
  void scan(const ScriptFunction &function) {
    auto body = llvm::expectedToOptional(checker.bodyOf(function));
    if (!body)
      return;
    auto ownerOf = [&](const Expr &access) {
      const TypeRef &type = access.parts[0]->type;
      const ScriptClass *owner = type ? program.findClass(withoutNone(type)->name) : nullptr;
      return owner == function.owner ? nullptr : owner;
    };
    visitExpressions(**body, [&](const Expr &expr) {
      const ScriptClass *owner =
          expr.is(E::Attribute) || expr.is(E::Invoke) ? ownerOf(expr) : nullptr;
      if (owner && expr.is(E::Attribute))
        uses[owner].attributes.insert(expr.text);
      else if (owner && owner->is(ScriptClass::Kind::Interface))
        throughInterfaces.push_back(&expr);
      else if (owner)
        uses[owner].add(owner->method(expr.text), ArrayRef(expr.parts).drop_front());
    });
    visit(**body, [&](const Statement &each) {
      if (each.target && each.target->is(E::Attribute) && ownerOf(*each.target))
        uses[ownerOf(*each.target)].isOpaque = true;
    });
  }

  Uses usesOf(const ScriptClass &declared, const LayerProof &proof, bool isTop) {
    Uses used = uses[&declared];
    for (const Expr *call : throughInterfaces)
      if (const ScriptFunction *method = declared.method(call->text);
          method && method->definition.parameters.size() == call->parts.size())
        used.add(method, ArrayRef(call->parts).drop_front());
    // Anyone may call the layer itself, with the arguments that it needs.
    const ScriptFunction *forward =
        declared.method(declared.method("forward") ? "forward" : "forward__0");
    auto signature =
        forward ? llvm::expectedToOptional(checker.signatureOf(*forward)) : std::nullopt;
    if (!proof.constant("is_never_called")) {
      Exprs arguments;
      for (size_t at = 1; signature && at < (*signature)->parameters.size(); ++at) {
        const Signature::Parameter &each = (*signature)->parameters[at];
        arguments.push_back(each.fallback ? each.fallback
                                          : make(E::Name, each.name, {}, each.type));
      }
      used.add(signature ? forward : nullptr, arguments);
    }
    auto isOffered = [&](StringRef method) {
      return method == "__len__"
                 ? proof.constant("holds_children") != nullptr
                 : method == "forward" || (!isTop && method.starts_with("forward__"));
    };
    used.isOpaque |=
        llvm::any_of(used.calls, [&](auto &call) { return !isOffered(call.method->name); }) ||
        (isTop && !llvm::all_of(llvm::make_first_range(declared.methods), isOffered));
    return used;
  }

  Checker &checker;
  const ScriptProgram &program = checker.program;
  const Release &target;
  std::map<const ScriptClass *, Uses> uses;
  std::vector<const Expr *> throughInterfaces;
};

} // namespace

RealLayers findRealLayers(std::deque<Instance> &instances, Checker &checker,
                          const Release &target) {
  llvm::MapVector<const ScriptClass *, std::vector<Instance *>> byClass;
  for (Instance &instance : instances)
    byClass[instance.declared].push_back(&instance);
  Recognizer recognizer(checker, target);
  RealLayers layers;
  for (const auto &[declared, all] : byClass)
    if (auto layer = recognizer.recognize(*declared, all))
      layers[declared] = *layer;
  return layers;
}

} // namespace ckpt::translate
