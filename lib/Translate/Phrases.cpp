#include "Translate/Phrases.h"

#include "Support/Text.h"
#include "Translate/Simulation.h"
#include "Translate/Types.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using T = Type::Kind;
using E = Expr::Kind;

/// `a.b.c` as an attribute of the global `a`.
ExprRef dotted(StringRef path) {
  auto [owner, last] = path.rsplit('.');
  return last.empty() ? global(owner) : attribute(dotted(owner), last);
}

/// A number that stands for a dtype or the like becomes that object, by a helper of the runtime.
ExprRef converted(const Schema::Argument &wanted, const ExprRef &value) {
  TypeRef type = withoutNone(wanted.type);
  if (!type->is(T::Int) || type->name.empty() || value->is(E::None))
    return value;
  return call(global(type->name == "ScalarType"
                         ? "as_dtype"
                         : "as_" + llvm::convertToSnakeFromCamelCase(type->name)),
              {value});
}

/// The arguments from `first` on, without defaults, and by keyword where they are optional.
Exprs spelledArguments(const Expr &call, size_t first, bool converts) {
  const Schema &schema = *call.schema;
  size_t lastByPosition = 0;
  for (auto [at, each] : llvm::enumerate(schema.arguments))
    if (!each.isKeywordOnly &&
        (!each.isOptional || (!isPlainName(each.name) && !schema.isDefault(at, *call.parts[at]))))
      lastByPosition = at + 1;
  Exprs arguments;
  for (size_t at = first; at < call.parts.size(); ++at) {
    bool isExtra = at >= schema.arguments.size();
    ExprRef value =
        converts && !isExtra ? converted(schema.arguments[at], call.parts[at]) : call.parts[at];
    if (at < lastByPosition || isExtra)
      arguments.push_back(value);
    else if (!schema.isDefault(at, *call.parts[at]))
      arguments.push_back(keyword(schema.arguments[at].name, value));
  }
  return arguments;
}

/// Fills in a rule's result. Its other names are globals.
ExprRef instantiate(const ExprRef &pattern, const llvm::StringMap<ExprRef> &bindings,
                    function_ref<bool(StringRef)> isDefault) {
  if (pattern->is(E::Name))
    return bindings.contains(pattern->text) ? bindings.at(pattern->text) : global(pattern->text);
  Exprs parts;
  for (const ExprRef &part : pattern->parts) {
    if (part->is(E::Keyword) && part->parts[0]->is(E::Name) && isDefault(part->parts[0]->text))
      continue;
    ExprRef made = instantiate(part, bindings, isDefault);
    if (made->is(E::Starred) && made->parts[0]->isDisplay())
      llvm::append_range(parts, made->parts[0]->parts);
    else
      parts.push_back(made);
  }
  Expr made = *withParts(pattern, parts);
  // A property such as `shape` can change.
  made.isStable &= !dottedName(made).empty() &&
                   !bindings.contains(StringRef(dottedName(*pattern)).split('.').first);
  return make(made);
}

} // namespace

bool namesParametersOf(const Statement &rule, const Schema &schema) {
  return llvm::all_of(llvm::enumerate(rule.parameters), [&](const auto &each) {
    return each.value().isStarred || (each.index() < schema.arguments.size() &&
                                      schema.arguments[each.index()].name == each.value().name);
  });
}

std::optional<Phrases::Bindings> Phrases::match(const Statement &rule, const Expr &call) {
  if (call.schema ? !namesParametersOf(rule, *call.schema)
                  : rule.parameters.size() != call.parts.size())
    return std::nullopt;
  Bindings bindings;
  size_t at = 0;
  for (const Parameter &each : rule.parameters) {
    if (each.isStarred) {
      bindings[each.name] = make(E::Tuple, "", spelledArguments(call, at, /*converts=*/true));
      at = call.parts.size();
      break;
    }
    const ExprRef &value = bindings[each.name] = call.parts[at++];
    if ((each.fallback && !areEqualLiterals(*each.fallback, *value)) ||
        (each.annotation &&
         !fitsAsItIs(llvm::cantFail(typeOf(*each.annotation, checker.program)), value->type)))
      return std::nullopt;
  }
  for (; at < call.parts.size(); ++at)
    if (!call.schema->isDefault(at, *call.parts[at]))
      return std::nullopt;
  Simulation simulation(checker, target.version);
  simulation.globals["version"] = integer(checker.program.version);
  simulation.globals["is_old"] = boolean(checker.program.isOld);
  if (rule.annotation && !areSame(*simulation.evaluate(*rule.annotation, bindings), *boolean(true)))
    return std::nullopt;
  return bindings;
}

bool hasFunctionsOf(const Profile &release, const Expr &result) {
  bool isThere = true;
  visit(result, [&](const Expr &part) {
    std::string owner = part.is(E::Attribute) ? dottedName(*part.parts[0]) : "";
    if (llvm::is_contained({"torch", "F", "torch.fft", "torch.linalg", "torch.special"}, owner) &&
        !llvm::is_contained({"fft", "linalg", "special", "ops", "random", "nn", "backends"},
                            part.text))
      isThere &= release.hasGlobal(owner == "F" ? "torch.nn.functional" : owner, part.text);
  });
  return isThere;
}

Expected<ExprRef> Phrases::byRule(const Expr &call) {
  for (const Statement &rule : checker.rules.rulesFor(call.text)) {
    std::optional<Bindings> bindings = match(rule, call);
    if (!bindings || !hasFunctionsOf(*target.profile, *rule.value))
      continue;
    ExprRef result = instantiate(rule.value, *bindings, [&](StringRef name) {
      size_t at = llvm::find_if(rule.parameters, [&](auto &each) { return each.name == name; }) -
                  rule.parameters.begin();
      return call.schema && at < rule.parameters.size() &&
             call.schema->isDefault(at, *call.parts[at]);
    });
    if (isCallOf(*result, "refuse"))
      return fail("{0}", result->parts[1]->text);
    if (!isCallOf(*result, "warn"))
      return result;
    report.warning(call.text + " " + result->parts[1]->text);
    return result->parts[2];
  }
  return nullptr;
}

Expected<ExprRef> Phrases::byBinding(const Expr &call) {
  auto [space, name] = StringRef(call.text).split("::");
  const Schema &schema = *call.schema;
  if (space == "prim" || !isPlainName(name) || !checker.rules.schemasOf(call.text).empty() ||
      llvm::any_of(schema.arguments, [](auto &each) {
        return each.isWritten &&
               !each.type->mentions([](const Type &part) { return part.is(T::Tensor); });
      }))
    return fail("the operator {0} has no form in Python, with these arguments",
                printable(call.text));
  if (!checker.overloads.isTakenBy(*target.profile, call.text,
                                   spelledArguments(call, 0, /*converts=*/false)))
    return fail(target.profile->findOperator(call.text) ? "{0} cannot call {1} with these arguments"
                                                        : "{0} lacks the operator {1}",
                target.name(), call.text);
  Exprs arguments = spelledArguments(call, 0, /*converts=*/true);
  bool fillsOut = llvm::any_of(schema.arguments,
                               [](auto &each) { return each.isWritten && each.isKeywordOnly; });
  auto isOffered = [&](StringRef place) {
    return space == "aten" && !fillsOut && checker.rules.offers(place, name, schema.overload);
  };
  ExprRef callee;
  for (StringRef place : {"F", "torch", "torch.fft", "torch.linalg", "torch.special"})
    if (ExprRef found =
            attribute(dotted(place), place.contains('.') ? name.split('_').second : name);
        !callee && isOffered(place) && hasFunctionsOf(*target.profile, *found))
      callee = found;
  // No profile says when an operator became a method too, so an old release gets the function.
  if (isOffered("Tensor") && (!callee || target.version >= Version(2, 0))) {
    callee = attribute(arguments[0], name);
    arguments.erase(arguments.begin());
  }
  ExprRef result =
      syntax::call(callee ? callee : dotted(("torch.ops." + space + "." + name).str()), arguments);
  // Python's functions give a tuple for a list, and a named one for several results.
  if (callee && (call.hasType(T::List) || call.hasType(T::Tuple)))
    return syntax::call(global(call.hasType(T::List) ? "as_list" : "as_tuple"), {result});
  return result;
}

Expected<ExprRef> Phrases::say(const Expr &call) {
  if (!call.schema) {
    auto [space, name] = StringRef(call.text).split("::");
    if (checker.overloads.of(call.text).empty())
      report.warning(call.text +
                     " is not torch's own, so import its library before you call the module");
    else if (!target.profile->findOperator(call.text))
      return fail("{0} lacks the operator {1}", target.name(), call.text);
    return withType(syntax::call(dotted(("torch.ops." + space + "." + name).str()), call.parts),
                    call.type);
  }
  if (call.text == "aten::device" && !device.empty()) {
    if (!call.parts[0]->is(E::Text))
      return fail("its code chooses a device by a name that --map-location cannot change");
    return withType(syntax::call(dotted("torch.device"), {text(device)}), call.type);
  }
  ExprRef result = TRY(byRule(call));
  return withType(result ? result : TRY(byBinding(call)), call.type);
}

Expected<ExprRef> Phrases::say(StringRef name, const Exprs &arguments) {
  return byRule(*make(E::Operator, name, arguments));
}

} // namespace ckpt::translate
