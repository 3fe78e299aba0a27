#include "Translate/Overloads.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using T = Type::Kind;
using E = Expr::Kind;

/// What it costs to pass a value. The overload that costs least is meant.
enum Cost : unsigned { Exact, Wider, Generic, Converted = 100, Doubtful = 1000, Never = 1 << 20 };

class Fitter {
public:
  explicit Fitter(bool mayWiden) : mayWiden(mayWiden) {}

  unsigned cost(const TypeRef &wanted, const TypeRef &given) {
    if (wanted->is(T::Variable))
      return bind(wanted->name, given);
    if (wanted->is(T::Any))
      return Generic;
    if (given->is(T::Unknown))
      return Exact;
    if (given->is(T::Union)) {
      if (!wanted->is(T::Union))
        return withoutNone(given)->is(T::Union) ? Never
                                                : Doubtful + cost(wanted, withoutNone(given));
      unsigned worst = Exact;
      for (const TypeRef &part : given->parts)
        worst = std::max(worst, cost(wanted, part));
      return worst;
    }
    if (wanted->is(T::Union))
      return given->is(T::None) ? Wider : Wider + cost(withoutNone(wanted), given);
    if (wanted->kind != given->kind)
      return conversion(*wanted, *given);
    if ((wanted->is(T::Opaque) && wanted->name != given->name) ||
        wanted->parts.size() != given->parts.size())
      return Never;
    unsigned sum = Exact;
    for (auto [inner, part] : llvm::zip(wanted->parts, given->parts))
      sum = std::min<unsigned>(sum + cost(inner, part), Never);
    return sum;
  }

  TypeRef resolve(const TypeRef &type) const {
    if (type->is(T::Variable))
      return variables.lookup(type->name) ? variables.lookup(type->name) : Type::make(T::Unknown);
    std::vector<TypeRef> parts;
    for (const TypeRef &part : type->parts)
      parts.push_back(resolve(part));
    return type->is(T::Union) ? Type::either(parts[0], parts[1])
                              : Type::make(type->kind, parts, type->name);
  }

private:
  unsigned bind(StringRef variable, const TypeRef &given) {
    TypeRef &bound = variables[variable];
    TypeRef both = bound ? Type::either(bound, given) : given;
    // What is put into a list must be what the list holds.
    if (bound && !mayWiden && *both != *bound && (bound->mentions([](const Type &part) {
          return !part.name.empty();
        }) || !given->is(T::Unknown)))
      return Never;
    bound = both;
    return Generic;
  }

  unsigned conversion(const Type &wanted, const Type &given) {
    bool isNumber = given.kind >= T::Bool && given.kind <= T::Number;
    if (wanted.is(T::Number) && isNumber)
      return Wider;
    if ((wanted.is(T::Float) && given.is(T::Int)) || (wanted.is(T::Device) && given.is(T::Text)))
      return Converted;
    if (given.is(T::Number) && (wanted.is(T::Float) || wanted.is(T::Int)))
      return Doubtful;
    if (!wanted.is(T::List) || !given.is(T::Tuple))
      return Never;
    unsigned worst = Exact;
    for (const TypeRef &part : given.parts)
      worst = std::max(worst, cost(wanted.parts[0], part));
    return Converted + worst;
  }

  bool mayWiden;
  llvm::StringMap<TypeRef> variables;
};

std::pair<unsigned, BoundCall> fit(const Schema &schema, const Exprs &given) {
  BoundCall call{&schema, Exprs(schema.arguments.size())};
  size_t position = 0;
  for (const ExprRef &argument : given) {
    size_t at = position;
    if (argument->is(E::Keyword)) {
      auto isNamed = [&](const Schema::Argument &each) { return each.name == argument->text; };
      at = llvm::find_if(schema.arguments, isNamed) - schema.arguments.begin();
    } else if (++position > schema.arguments.size() && schema.takesMore) {
      call.arguments.push_back(argument);
      continue;
    } else if (at < schema.arguments.size() && schema.arguments[at].isKeywordOnly) {
      return {Never, {}};
    }
    if (at >= schema.arguments.size() || call.arguments[at])
      return {Never, {}};
    call.arguments[at] = argument->is(E::Keyword) ? argument->parts[0] : argument;
  }
  Fitter fitter(/*mayWiden=*/!schema.writes());
  unsigned total = Exact;
  for (auto [wanted, value] : llvm::zip(schema.arguments, call.arguments)) {
    if (!value) {
      if (value = wanted.fallback; !value)
        return {Never, {}};
      continue;
    }
    if (wanted.length && (value->hasType(T::Int) || value->hasType(T::Float))) {
      value = make(E::List, "", Exprs(wanted.length, value), Type::make(T::List, {value->type}));
      total += Converted;
    }
    if (total += fitter.cost(wanted.type, value->type); total >= Never)
      return {Never, {}};
  }
  call.result = fitter.resolve(schema.result);
  return {total, std::move(call)};
}

std::pair<unsigned, BoundCall> cheapest(ArrayRef<Schema> schemas, const Exprs &given) {
  bool hasUnknown = llvm::any_of(given, [](const ExprRef &each) {
    return (each->is(E::Keyword) ? each->parts[0] : each)->hasType(T::Unknown);
  });
  std::pair<unsigned, BoundCall> best{Never, {}};
  for (const Schema &schema : schemas) {
    auto found = fit(schema, given);
    if (hasUnknown && found.first < Never && best.first < Never) {
      best.second.isAmbiguous = true;
      if (*best.second.result != *found.second.result)
        best.second.result = Type::make(T::Unknown);
    } else if (found.first < best.first) {
      best = std::move(found);
    }
  }
  return best;
}

} // namespace

ArrayRef<Schema> Overloads::parsed(const fb::Operator &facts) {
  auto [known, isNew] = schemas.try_emplace(&facts);
  if (isNew)
    for (const flatbuffers::String *text : *facts.schemas())
      if (auto schema = Schema::parse(facts.name()->string_view(), text->string_view()))
        known->second.push_back(std::move(*schema));
  return known->second;
}

std::vector<ArrayRef<Schema>> Overloads::of(const std::string &name) {
  std::vector<ArrayRef<Schema>> all;
  if (ArrayRef<StringRef> texts = rules.schemasOf(name); !texts.empty()) {
    auto [known, isNew] = schemas.try_emplace(texts.data());
    for (StringRef text : isNew ? texts : ArrayRef<StringRef>())
      known->second.push_back(Schema::parse(name, text).value());
    all.emplace_back(known->second);
  }
  const fb::Operator *last = nullptr;
  for (const Profile &release : llvm::reverse(profiles.all()))
    if (const fb::Operator *facts = release.findOperator(name); facts && facts != last)
      all.push_back(parsed(*(last = facts)));
  return all;
}

std::optional<BoundCall> Overloads::bind(const std::string &name, const Exprs &arguments) {
  std::pair<unsigned, BoundCall> best{Never, {}};
  for (ArrayRef<Schema> release : of(name)) {
    if (auto found = cheapest(release, arguments);
        found.first < std::min<unsigned>(best.first, Never) &&
        (best.first == Never || found.first < Doubtful))
      best = std::move(found);
    if (best.first < Doubtful)
      break;
  }
  return best.first < Never ? std::optional(std::move(best.second)) : std::nullopt;
}

bool Overloads::isTakenBy(const Profile &release, const std::string &name, const Exprs &arguments) {
  const fb::Operator *facts = release.findOperator(name);
  return facts && cheapest(parsed(*facts), arguments).first < Never;
}

bool fitsAsItIs(const TypeRef &pattern, const TypeRef &type) {
  return type && !type->is(T::Unknown) && Fitter(false).cost(pattern, type) < Converted;
}

} // namespace ckpt::translate
