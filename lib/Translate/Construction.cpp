#include "Translate/Construction.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Text.h"
#include "Syntax/Print.h"
#include "Translate/Package.h"
#include "Translate/Tidy.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using E = Expr::Kind;
using S = Statement::Kind;
using Role = Member::Role;

/// What a constructor sets in one module.
struct Slot {
  Member member;
  /// Null for a child, and for what `load()` sets.
  ExprRef value;
};

/// The modules that become instances of one Python class.
struct Group {
  const ScriptClass *declared;
  Block methods;
  std::vector<const Instance *> instances;
  ExprRef global;
  /// For each slot: the constructor's parameter, or "" if all instances have the same there.
  std::vector<std::string> parameters;
};

struct Made {
  std::vector<Slot> slots;
  Group *group = nullptr;
  /// Two modules with the same number are constructed alike.
  size_t number = 0;
};

ExprRef method(const ExprRef &object, StringRef name, Exprs arguments = {}) {
  return call(attribute(object, name), std::move(arguments));
}

/// A tensor of the same shape and type, or null.
ExprRef emptyLike(const Member &member) {
  const Tensor *tensor = member.value ? tensorOf(member.value) : nullptr;
  if (!tensor || tensor->quantizer())
    return nullptr;
  Exprs arguments;
  for (int64_t extent : tensor->shape)
    arguments.push_back(integer(extent));
  if (arguments.empty())
    arguments.push_back(make(E::Tuple, ""));
  if (tensor->dtype != DType::named("float32"))
    arguments.push_back(keyword("dtype", attribute(global("torch"), tensor->dtype->name)));
  arguments = {method(global("torch"), "empty", arguments)};
  if (member.role != Role::Parameter)
    return arguments[0];
  if (!tensor->requiresGrad)
    arguments.push_back(keyword("requires_grad", boolean(false)));
  return method(global("nn"), "Parameter", arguments);
}

Statement setSlot(const Member &member, const ExprRef &value) {
  ExprRef self = name("self");
  Exprs arguments{text(member.name), value ? value : none()};
  if (member.role == Role::OtherTensor)
    arguments.push_back(keyword("persistent", boolean(false)));
  if (member.role == Role::Buffer || member.role == Role::OtherTensor)
    return evaluation(method(self, "register_buffer", arguments));
  if (member.role != Role::Plain && (!value || !isPlainName(member.name)))
    return evaluation(
        method(self, member.role == Role::Child ? "add_module" : "register_parameter", arguments));
  return setAttribute(self, member.name, arguments[1]);
}

class Constructor {
public:
  Constructor(const std::deque<Instance> &instances, Phrases &phrases, Lowering &lowering,
              Sources &sources, Weights &weights)
      : instances(instances), phrases(phrases), lowering(lowering), sources(sources),
        weights(weights), loading(phrases, lowering, weights) {}

  Expected<Statement> run() {
    for (const Instance &instance : instances)
      TRY(within(instance, describe(instance)));
    for (const Instance &instance : llvm::reverse(instances))
      number(instance);
    for (Group &group : groups)
      chooseParameters(group);
    for (Group &group : llvm::reverse(groups))
      sources.define(*group.global, TRY(classOf(group)));
    for (const Instance &instance : instances)
      TRY(storeTensors(instance, /*ofStateDict=*/true));
    for (const Instance &instance : instances) {
      TRY(storeTensors(instance, /*ofStateDict=*/false));
      TRY(within(instance, restoreRest(instance)));
    }
    return loadFunction();
  }

private:
  static Error within(const Instance &instance, Error error) {
    if (!error)
      return error;
    std::string message = llvm::toString(std::move(error));
    return fail("{0}", !instance.parent || message.starts_with("record ")
                           ? message
                           : "the module " + quote(instance.path) + ": " + message);
  }

  Error describe(const Instance &instance) {
    Made &own = made[&instance];
    for (const Member &member : instance.members)
      if (!instance.layer || member.role != Role::Plain)
        own.slots.push_back({member, member.holdsTensor() ? emptyLike(member) : nullptr});
    if (instance.layer)
      return Error::success();
    const ScriptClass &declared = *instance.declared;
    if (!code.contains(&declared))
      code[&declared] = TRY(lowering.lowerModule(declared, /*isTop=*/!instance.parent));
    for (const auto &[name, value] : code[&declared].constants) {
      Member member{isTensorLike(value) ? Role::OtherTensor : Role::Plain, name,
                    phrases.checker.constantFor(value)->type, value};
      own.slots.push_back({member, emptyLike(member)});
    }
    for (Slot &slot : own.slots)
      if (slot.member.role == Role::Plain && slot.member.value)
        slot.value = TRY(ckpt::within(
            quote(slot.member.name),
            loading.literalFor(slot.member.value, slot.member.type, instance.isShared)));
    for (const ScriptClass::Field &each : declared.constants)
      if (!isSpecialName(each.name) && !phrases.checker.rules.isModuleMember(each.name) &&
          !declared.field(each.name) && !declared.method(each.name))
        own.slots.push_back({{Role::Plain, each.name}, TRY(lowering.lowerConstant(*each.value))});
    // A class lists its constants in no particular order.
    std::stable_sort(llvm::find_if(own.slots, [](const Slot &each) { return !each.member.type; }),
                     own.slots.end(),
                     [](const Slot &a, const Slot &b) { return a.member.name < b.member.name; });
    own.group = &groupOf(instance, own);
    own.group->instances.push_back(&instance);
    return Error::success();
  }

  /// Mangled copies of a class become one if they have the same code and the same attributes.
  Group &groupOf(const Instance &instance, const Made &own) {
    const ScriptClass &declared = *instance.declared;
    auto [text, isNew] = codeNumbers.try_emplace(&declared);
    if (isNew)
      text->second =
          numberOf(sourceModuleOf(declared.name) + " " + lastNameOf(declared.name).str() + "\n" +
                   llvm::join(declared.preHooks, " ") + "\n" + llvm::join(declared.hooks, " ") +
                   "\n" + print(code[&declared].methods));
    std::string key = std::to_string(text->second);
    for (const Slot &slot : own.slots)
      key += formatted(" {0} {1}", static_cast<int>(slot.member.role), numberOf(slot.member.name));
    Group *&group = groupsByKey[key];
    if (!group)
      group = &groups.emplace_back(
          Group{&declared, code[&declared].methods, {}, sources.reserve(declared.name)});
    return *group;
  }

  size_t numberOf(StringRef text) {
    return numbers.try_emplace(text, numbers.size()).first->second;
  }

  std::string keyOf(const Slot &slot) {
    return slot.member.child ? std::to_string(made[slot.member.child].number)
           : slot.value      ? "=" + print(*slot.value)
                             : "";
  }

  void number(const Instance &instance) {
    Made &own = made[&instance];
    std::string key = instance.layer ? print(*instance.layer) : own.group->global->text;
    for (const Slot &slot : own.slots)
      if (!slot.member.holdsTensor())
        key += "\n" + keyOf(slot);
    own.number = numberOf(key);
  }

  void chooseParameters(Group &group) {
    llvm::StringSet<> taken{"self", "l", "O", "I"};
    for (auto [at, slot] : llvm::enumerate(made[group.instances[0]].slots)) {
      std::string key = keyOf(slot), &parameter = group.parameters.emplace_back();
      if (llvm::all_of(group.instances,
                       [&](const Instance *each) { return keyOf(made[each].slots[at]) == key; }))
        continue;
      // The file of weights has the shapes, so the constructor need not take them.
      if (slot.member.holdsTensor()) {
        slot.value = nullptr;
        continue;
      }
      parameter = isPlainName(slot.member.name) ? slot.member.name : formatted("part_{0}", at);
      while (!taken.insert(parameter).second)
        parameter += "_";
    }
  }

  ExprRef valueOf(const Slot &slot) {
    return slot.member.child ? construction(*slot.member.child) : slot.value;
  }

  ExprRef construction(const Instance &instance) {
    if (instance.layer) {
      llvm::StringMap<const Instance *> children;
      for (const Member &member : instance.members)
        children["self." + member.name] = member.child;
      return rewrite(instance.layer, [&](const ExprRef &part) {
        return part->is(E::Name) ? construction(*children.at(part->text)) : part;
      });
    }
    const Made &own = made[&instance];
    Exprs arguments;
    for (auto [slot, parameter] : llvm::zip(own.slots, own.group->parameters))
      if (!parameter.empty()) {
        ExprRef value = valueOf(slot);
        arguments.push_back(keyword(parameter, value ? value : none()));
      }
    return call(own.group->global, arguments);
  }

  Expected<Statement> classOf(Group &group) {
    Statement init{
        .kind = S::Def, .annotation = none(), .name = "__init__", .parameters = {{"self"}}};
    init.body.push_back(evaluation(method(call(global("super")), "__init__")));
    for (auto [slot, parameter] : llvm::zip(made[group.instances[0]].slots, group.parameters)) {
      if (!parameter.empty())
        init.parameters.push_back({parameter});
      init.body.push_back(
          setSlot(slot.member, parameter.empty() ? valueOf(slot) : name(parameter)));
    }
    const ScriptClass &declared = *group.declared;
    for (auto [hooks, kind] : {std::pair{&declared.preHooks, "register_forward_pre_hook"},
                               {&declared.hooks, "register_forward_hook"}})
      for (const std::string &hook : *hooks) {
        if (!declared.method(hook))
          return fail("record {0}: the hook {1} is missing", quote(declared.record), quote(hook));
        init.body.push_back(evaluation(
            method(name("self"), kind, {attribute(group.global, methodName(declared, hook))})));
      }
    group.methods.insert(group.methods.begin(), std::move(init));
    return Statement{.kind = S::Class,
                     .value = make(E::Tuple, "", {attribute(global("nn"), "Module")}),
                     .body = std::move(group.methods)};
  }

  Error storeTensors(const Instance &instance, bool ofStateDict) {
    for (Role role :
         ofStateDict ? std::vector{Role::Parameter, Role::Buffer} : std::vector{Role::OtherTensor})
      for (const Slot &slot : made[&instance].slots)
        if (const Member &member = slot.member;
            member.role == role && member.value && !isa<None>(member.value))
          TRY(weights.add(joinPath(instance.path, member.name), member.value));
    return Error::success();
  }

  ExprRef placeOf(const Instance &instance) {
    return instance.parent ? lowering.member(placeOf(*instance.parent), instance.parent->declared,
                                             instance.name)
                           : name("model");
  }

  Error restoreRest(const Instance &instance) {
    if (instance.parent ? instance.isTraining != instance.parent->isTraining && !instance.state
                        : !instance.isTraining)
      modes.push_back(
          evaluation(method(placeOf(instance), instance.isTraining ? "train" : "eval")));
    for (const Slot &slot : made[&instance].slots)
      if (const Member &member = slot.member;
          member.role == Role::Plain && member.value && !slot.value) {
        ExprRef value = TRY(ckpt::within(
            quote(member.name),
            loading.restore(member.value, member.type, joinPath(instance.path, member.name))));
        loading.statements.push_back(setAttribute(placeOf(instance), member.name, value));
      }
    if (!instance.state)
      return Error::success();
    const Signature &signature =
        *TRY(phrases.checker.signatureOf(*instance.declared->method("__setstate__")));
    ExprRef state =
        TRY(loading.restore(instance.state, signature.parameters.back().type, instance.path));
    setStates.push_back(evaluation(
        method(placeOf(instance), methodName(*instance.declared, "__setstate__"), {state})));
    return Error::success();
  }

  Expected<Statement> loadFunction() {
    // Restoring an object may add constants, in the code of its class.
    Block constants;
    for (size_t done = 0; done != lowering.sharedConstants.size();)
      for (auto [index, value] : std::map(lowering.sharedConstants))
        if (isSet.insert(index).second) {
          ExprRef restored =
              TRY(loading.restore(value, phrases.checker.constantFor(value)->type, "constant"));
          constants.push_back(
              assignment(make(E::Subscript, "", {global("CONSTANTS"), integer(index)}), restored));
          ++done;
        }
    Statement load{.kind = S::Def, .annotation = attribute(global("nn"), "Module"), .name = "load"};
    load.parameters.push_back(
        {"map_location",
         binary(binary(global("str"), "|", attribute(global("torch"), "device")), "|", none()),
         none()});
    Block &body = load.body;
    body.push_back(
        assignment(name("weights"),
                   TRY(phrases.say("package::read", {text(weightsFile), name("map_location")}))));
    body.push_back({S::With, nullptr, TRY(phrases.say("package::building", {}))});
    body.back().body.push_back(assignment(name("model"), construction(instances[0])));
    for (const Block *part : {&modes, &loading.statements, &constants, &setStates})
      llvm::append_range(body, *part);
    body.push_back(evaluation(call(global("assign"), {name("model"), name("weights")})));
    body.push_back({S::Return, nullptr, name("model")});
    nameVariables(load);
    return load;
  }

  const std::deque<Instance> &instances;
  Phrases &phrases;
  Lowering &lowering;
  Sources &sources;
  Weights &weights;
  Loading loading;
  std::map<const Instance *, Made> made;
  std::map<const ScriptClass *, ModuleCode> code;
  std::map<const ScriptClass *, size_t> codeNumbers;
  llvm::StringMap<size_t> numbers;
  std::deque<Group> groups;
  llvm::StringMap<Group *> groupsByKey;
  llvm::DenseSet<size_t> isSet;
  Block modes, setStates;
};

} // namespace

Expected<Statement> construct(const std::deque<Instance> &instances, Phrases &phrases,
                              Lowering &lowering, Sources &sources, Weights &weights) {
  return Constructor(instances, phrases, lowering, sources, weights).run();
}

} // namespace ckpt::translate
