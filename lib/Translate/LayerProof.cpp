#include "Translate/LayerProof.h"

#include "IR/Views.h"
#include "Translate/Types.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using T = Type::Kind;
using E = Expr::Kind;
using State = Simulation::State;
using Role = Member::Role;

/// Inputs of up to so many dimensions are tried, where the code asks.
constexpr size_t highestRank = 7;
constexpr size_t mostVariants = 32, largestOption = 256;

/// A global in `expected` is an option that is not known yet, or `_` for any value.
bool matches(const Expr &expected, const ExprRef &actual, Simulation::Scope &found) {
  if (expected.is(E::Global)) {
    if (expected.text == "_")
      return true;
    ExprRef &known = found[expected.text];
    return actual->isLiteral() && areEqualLiterals(*(known ? known : known = actual), *actual);
  }
  if (expected.isScalar())
    return areEqualLiterals(expected, *actual);
  bool areSequences = expected.isDisplay() && actual->isDisplay();
  if ((expected.kind != actual->kind && !areSequences) || expected.text != actual->text ||
      expected.integer != actual->integer)
    return false;
  if (expected.is(E::Name))
    return true;
  // An old release may lack the last arguments, if they do not matter.
  if (llvm::any_of(
          llvm::drop_begin(expected.parts, std::min(actual->parts.size(), expected.parts.size())),
          [](const ExprRef &each) { return !each->is(E::Global, "_"); }))
    return false;
  return llvm::all_of(llvm::enumerate(actual->parts), [&](const auto &part) {
    return part.index() < expected.parts.size()
               ? matches(*expected.parts[part.index()], part.value(), found)
               : actual->schema && actual->schema->isDefault(part.index(), *part.value());
  });
}

/// Each way to choose one value from each list; or none, if there are too many.
std::vector<Exprs> combinations(ArrayRef<Exprs> choices) {
  std::vector<Exprs> all{{}};
  for (const Exprs &values : choices) {
    if (all.size() * values.size() > mostVariants)
      return {};
    for (const Exprs &start : std::exchange(all, {}))
      for (const ExprRef &value : values)
        all.emplace_back(start).push_back(value);
  }
  return all;
}

/// Symbols that stand between them for all the values of a type.
Exprs symbolsFor(const TypeRef &type, const std::string &name) {
  Exprs symbols;
  for (const TypeRef &choice : choicesOf(type)) {
    if (choice->is(T::Tuple)) {
      std::vector<Exprs> parts;
      for (const TypeRef &part : choice->parts)
        parts.push_back(symbolsFor(part, formatted("{0}[{1}]", name, parts.size())));
      for (const Exprs &each : combinations(parts))
        symbols.push_back(make(E::Tuple, "", each, choice));
    } else {
      symbols.push_back(choice->is(T::None) ? none() : make(E::Name, name, {}, choice));
    }
  }
  return symbols;
}

} // namespace

LayerProof::LayerProof(Checker &checker, Version target, const Statement &reference)
    : checker(checker), target(target), name(reference.name) {
  for (const Statement *owner = &reference; owner;) {
    bool inheritsForward = forwards.empty();
    for (const Statement &member : owner->body)
      if (member.target)
        constants.try_emplace(member.target->text, member.value);
      else if (member.name == "forward" && inheritsForward)
        forwards.push_back(&member);
      else if (member.name == "__init__" && !init)
        init = &member;
      else if (member.name == "state" && !state)
        state = &member;
    const Exprs &bases = owner->value->parts;
    owner = checker.rules.layerDefinition(!bases.empty()            ? bases[0]->text
                                          : owner->name == "Module" ? ""
                                                                    : "Module");
  }
  if (ExprRef other = constant("public_name"))
    name = other->text;
}

ExprRef LayerProof::attributeOf(StringRef attribute) const {
  if (attribute == "training")
    return boolean(isTraining);
  auto childOf = [](const Member &member) { return syntax::name("self." + member.name); };
  if (attribute == "named_children") {
    Exprs parts;
    for (const Member &member : instance->members)
      if (member.child)
        parts.push_back(make(E::Tuple, "", {text(member.name), childOf(member)}));
    return make(E::List, "", parts);
  }
  auto symbolFor = [&](Value *value) -> ExprRef {
    const Tensor *tensor = tensorOf(value);
    for (const Member &member : instance->members)
      if (member.value == value && member.holdsTensor() && tensor)
        return Simulation::tensor("self." + member.name, tensor->shape.size(), tensor->shape);
    return nullptr;
  };
  if (const Member *member = instance->find(attribute))
    return member->child ? childOf(*member) : literalOf(member->value, largestOption, symbolFor);
  for (const ScriptClass::Field &each : instance->declared->constants)
    if (each.name == attribute && each.value->isLiteral())
      return each.value;
  // Tracing leaves out what is None, and checked code never asks for it.
  return none();
}

std::optional<LayerProof::Scope> LayerProof::settle(const Scope &given) const {
  auto attributes = [&](StringRef attribute) { return attributeOf(attribute); };
  Simulation simulation(checker, target, attributes);
  Scope options = given;
  for (const auto &[key, value] : constants)
    options[key] = value;
  simulation.globals = options;
  simulation.run(init->body, options);
  return simulation.state == State::Running ? std::optional(options) : std::nullopt;
}

bool LayerProof::agreesOn(const Scope &options, const ScriptFunction &method,
                          const Exprs &arguments, Scope &found, bool &returns, bool &needsRanks) {
  auto attributes = [&](StringRef attribute) { return attributeOf(attribute); };
  Simulation archive(checker, target, attributes);
  ExprRef actual = archive.call(method, arguments);
  needsRanks |= archive.askedForRank;
  if (archive.state != State::Running)
    return archive.state == State::Raised;
  returns = true;
  if (method.name == "__len__")
    return areSame(*actual, *fold("len", {attributeOf("named_children")}));
  archive.effects.push_back(actual);
  return llvm::any_of(forwards, [&](const Statement *forward) {
    Simulation real(checker, target, attributes);
    real.globals = options;
    ExprRef expected = real.call(*forward, arguments);
    real.effects.push_back(expected);
    needsRanks |= real.askedForRank;
    Scope more = found;
    if (real.state != State::Running ||
        !llvm::equal(real.effects, archive.effects,
                     [&](auto &a, auto &b) { return matches(*a, b, more); }))
      return false;
    found = std::move(more);
    return true;
  });
}

bool LayerProof::agrees(const Scope &options, const LayerCall &call, Scope &found) {
  std::vector<Exprs> choices{{Simulation::self()}};
  for (const ExprRef &each : call.arguments)
    choices.push_back(each->isLiteral()
                          ? Exprs{each}
                          : symbolsFor(each->type, formatted("argument {0}", choices.size())));
  std::vector<Exprs> variants = combinations(choices);
  bool returns = false;
  for (Exprs &arguments : variants) {
    bool takesTensor = arguments.size() > 1 && arguments[1]->hasType(T::Tensor);
    for (bool mode : {false, true}) {
      isTraining = mode;
      bool needsRanks = false;
      for (size_t rank = 1; rank <= highestRank && (rank == 1 || needsRanks); ++rank) {
        if (takesTensor)
          arguments[1] = Simulation::tensor("input", rank);
        if (!agreesOn(options, *call.method, arguments, found, returns, needsRanks))
          return false;
      }
    }
  }
  return returns;
}

bool LayerProof::hasStateOf(const Scope &options) const {
  Simulation simulation(checker, target);
  simulation.globals = options;
  ExprRef expected = simulation.call(*state, {Simulation::self()});
  Exprs parameters, buffers;
  for (const Member &member : instance->members) {
    bool isKnown =
        StringRef(member.name).starts_with("_") || options.contains(member.name) ||
        areSame(*fold("__contains__", {constant("also_has"), text(member.name)}), *boolean(true));
    if (member.role == Role::Child ? !constant("holds_children")
                                   : !member.holdsTensor() && !isKnown && !isa<None>(member.value))
      return false;
    if (member.holdsTensor() && !isa<None>(member.value))
      (member.role == Role::Parameter ? parameters : buffers).push_back(text(member.name));
    if (member.role == Role::OtherTensor && !isa<None>(member.value))
      return false;
  }
  return areEqualLiterals(
      *expected, *make(E::Tuple, "", {make(E::List, "", parameters), make(E::List, "", buffers)}));
}

ExprRef LayerProof::construction(const Scope &options) const {
  Exprs arguments;
  for (const Parameter &each : llvm::drop_begin(init->parameters)) {
    ExprRef value = options.lookup(each.name);
    if (each.isStarred)
      llvm::append_range(arguments, value->parts);
    else if (!each.fallback)
      arguments.push_back(value);
    else if (!areEqualLiterals(*value, *each.fallback))
      arguments.push_back(keyword(each.name, value));
  }
  return call(attribute(global("nn"), name), arguments);
}

ExprRef LayerProof::proveWith(Scope given, ArrayRef<LayerCall> calls) {
  // The first round reads the open options off the code, as tracing writes them there.
  for (bool isLast : {false, true}) {
    std::optional<Scope> options = settle(given);
    Scope found;
    if (!options ||
        !llvm::all_of(calls, [&](const LayerCall &call) { return agrees(*options, call, found); }))
      return nullptr;
    auto isOpen = [&](const Parameter &each) { return options->lookup(each.name)->is(E::Global); };
    if (llvm::none_of(llvm::drop_begin(init->parameters), isOpen))
      return hasStateOf(*options) ? construction(*options) : nullptr;
    for (const Parameter &each : llvm::drop_begin(init->parameters))
      if (isOpen(each) && (isLast || !(given[each.name] = found.lookup(each.name) ? found[each.name]
                                                                                  : each.fallback)))
        return nullptr;
  }
  return nullptr;
}

ExprRef LayerProof::prove(const Instance &module, ArrayRef<LayerCall> calls) {
  instance = &module;
  Scope given;
  SmallVector<StringRef> switches;
  for (const Parameter &each : llvm::drop_begin(init->parameters)) {
    bool isThere = module.find(each.name) ||
                   llvm::any_of(module.declared->constants,
                                [&](auto &known) { return known.name == each.name; });
    ExprRef value = isThere ? attributeOf(each.name) : nullptr;
    given[each.name] = value && value->isLiteral() ? value : global(each.name);
    if (!value && each.fallback && (each.fallback->is(E::Bool) || each.fallback->is(E::Text)))
      given[each.name] = each.fallback;
    if (!value && each.fallback && each.fallback->is(E::Bool))
      switches.push_back(each.name);
  }
  // Code branches on a switch, so one that the archive does not record is tried both ways.
  ExprRef proven = proveWith(given, calls);
  for (const auto *option = switches.begin(); !proven && option != switches.end(); ++option) {
    Scope flipped = given;
    flipped[*option] = boolean(!given[*option]->integer);
    proven = proveWith(flipped, calls);
  }
  return proven;
}

} // namespace ckpt::translate
