#include "Translate/Instances.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "IR/Walk.h"
#include "Support/Text.h"
#include "Translate/Types.h"

namespace ckpt::translate {
namespace {

using syntax::Type;
using Role = Member::Role;

class Finder {
public:
  explicit Finder(Checker &checker) : checker(checker) { countUses(program.root, uses); }

  Expected<Instance *> visit(Value *module, const Instance *parent, StringRef name,
                             unsigned depth) {
    Instance &made = instances.emplace_back();
    made = {TRY(program.classOf(module)), parent, name.str(),
            parent ? joinPath(parent->path, name) : ""};
    made.isShared = uses[module] > 1 || (parent && parent->isShared);
    if (depth > limits::scriptNesting / 2)
      return fail("modules are nested more than {0} deep, or contain themselves",
                  limits::scriptNesting / 2);
    std::string place = parent ? "the module " + quote(made.path) : "the top module";
    TRY(within(place, fill(made, cast<Object>(module))));
    for (Member &member : made.members)
      if (member.role == Role::Child && member.value)
        member.child = TRY(visit(member.value, &made, member.name, depth + 1));
    return &made;
  }

  std::deque<Instance> instances;

private:
  Error fill(Instance &made, Object *module) {
    const ScriptClass &declared = *made.declared;
    Table attributes = Table::attributesOf(module);
    if (declared.method("__setstate__") ? !(made.state = module->finalState()) : !attributes)
      return fail("it has no state");
    auto *mode = dyn_cast_if_present<Bool>(made.state ? nullptr : attributes.get("training"));
    made.isTraining = mode && mode->value;
    for (const ScriptClass::Field &field : declared.fields) {
      constexpr uint64_t memberCost = 32;
      TRY(checker.graph.budget.spend(memberCost + Budget::costOf(made.path) +
                                         Budget::costOf(field.name),
                                     "its shared children"));
      if (!field.annotation)
        return fail("{0} has no type", quote(field.name));
      Member member{Role::Plain, field.name,
                    TRY(within(quote(field.name), typeOf(*field.annotation, program)))};
      member.role = roleOf(member, declared);
      if (!TRY(isKept(member)))
        continue;
      if (!made.state && !(member.value = attributes.get(field.name)))
        return fail("{0} has no value", quote(field.name));
      if (made.isShared && checker.isAssigned(field.name))
        return fail("it stands in several places, and its code assigns {0}", quote(field.name));
      TRY(within(quote(field.name), checkValue(member)));
      made.members.push_back(std::move(member));
    }
    return Error::success();
  }

  Role roleOf(const Member &member, const ScriptClass &declared) const {
    const ScriptClass *held = program.findClass(member.type->name);
    if (held && (held->is(ScriptClass::Kind::Module) || held->is(ScriptClass::Kind::Interface)))
      return Role::Child;
    bool isTensor = withoutNone(member.type)->is(Type::Kind::Tensor);
    if (!isTensor && !member.type->is(Type::Kind::None))
      return Role::Plain;
    if (declared.parameters.contains(member.name))
      return Role::Parameter;
    if (declared.buffers.contains(member.name))
      return Role::Buffer;
    return isTensor ? Role::OtherTensor : Role::Plain;
  }

  /// What nn.Module keeps for itself is left to it.
  Expected<bool> isKept(const Member &member) const {
    StringRef name = member.name;
    bool isModules = checker.rules.isModuleMember(name) || isSpecialName(name);
    if (member.role == Role::Plain && isModules && (name == "training" || name.starts_with("_")))
      return checker.rules.mayHide(name);
    if (member.role == Role::Plain ? isModules && !checker.rules.mayHide(name)
                                   : isModules || name.empty() || name.contains('.'))
      return fail("an nn.Module cannot have an attribute called {0}", quote(name));
    return true;
  }

  Error checkValue(Member &member) const {
    if (!member.value)
      return Error::success();
    if (member.holdsTensor() && !isa<None>(member.value) && !isa<Tensor>(member.value))
      return fail("it is {0}, not a dense tensor", describe(member.value));
    if (member.role != Role::Child)
      return Error::success();
    const ScriptClass *actual = TRY(program.classOf(member.value));
    if (!actual || !accepts(*member.type, *TRY(typeOf(*actual, program)), program))
      return fail("it is {0}, not a {1}", describe(member.value), quote(member.type->text()));
    // An interface may also hold an object that is no module.
    if (!actual->is(ScriptClass::Kind::Module))
      member.role = Role::Plain;
    return Error::success();
  }

  Checker &checker;
  const ScriptProgram &program = checker.program;
  SideTable<uint8_t> uses;
};

} // namespace

const Member *Instance::find(StringRef name) const {
  auto found = llvm::find_if(members, [&](const Member &each) { return each.name == name; });
  return found == members.end() ? nullptr : &*found;
}

Expected<std::deque<Instance>> findInstances(Checker &checker) {
  Finder finder(checker);
  TRY(finder.visit(checker.program.root, nullptr, "", 0));
  return std::move(finder.instances);
}

} // namespace ckpt::translate
