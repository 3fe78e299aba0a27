#include "Translate/Types.h"

#include "IR/Views.h"
#include "Support/Text.h"
#include "Syntax/Print.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using T = Type::Kind;
using E = Expr::Kind;

class TypeReader {
public:
  explicit TypeReader(const ScriptProgram &program) : program(program) {}

  Expected<TypeRef> read(const ScriptClass &declared, unsigned depth) {
    if (!declared.is(ScriptClass::Kind::NamedTuple))
      return Type::make(T::Class, {}, declared.name);
    std::vector<TypeRef> parts;
    parts.reserve(declared.fields.size());
    for (const ScriptClass::Field &field : declared.fields)
      parts.push_back(TRY(read(*field.annotation, depth + 1)));
    return Type::make(T::Tuple, parts, declared.name);
  }

  Expected<TypeRef> read(const Expr &annotation, unsigned depth) {
    if (depth > limits::scriptNesting || ++count > limits::typeParts)
      return fail("a type contains itself, or has over {0} parts", limits::typeParts);
    if (annotation.is(E::None))
      return Type::make(T::None);
    std::string word = dottedName(annotation);
    if (TypeRef simple = Type::named(word))
      return simple;
    if (const ScriptClass *declared = program.findClass(word))
      return read(*declared, depth);
    if (annotation.is(E::Subscript)) {
      const ExprRef &inside = annotation.parts[1];
      std::vector<TypeRef> parts;
      for (const ExprRef &part : inside->is(E::Tuple) ? ArrayRef(inside->parts) : ArrayRef(inside))
        parts.push_back(TRY(read(*part, depth + 1)));
      if (TypeRef type = generic(dottedName(*annotation.parts[0]), parts))
        return type;
    }
    return fail("the type {0} has no form in Python", quote(print(annotation)));
  }

private:
  static TypeRef generic(StringRef word, std::vector<TypeRef> parts) {
    if (word == "Tuple" || (word == "Dict" && parts.size() == 2))
      return Type::make(word == "Dict" ? T::Dict : T::Tuple, parts);
    if (word == "Optional")
      parts.push_back(Type::make(T::None));
    if ((word == "Optional" || word == "Union") && !parts.empty()) {
      TypeRef all = Type::make(T::Union);
      for (const TypeRef &part : parts)
        all = Type::either(all, part);
      return all->is(T::Union) && all->parts.size() == 1 ? all->parts[0] : all;
    }
    if (parts.size() != 1)
      return nullptr;
    if (word == "List" || word == "Future")
      return Type::make(word == "List" ? T::List : T::Future, parts);
    return word == "Final" ? parts[0] : nullptr;
  }

  const ScriptProgram &program;
  uint64_t count = 0;
};

/// As the archive writes it, without `self`.
std::string signatureOf(const ScriptFunction &method) {
  std::string text;
  for (const Parameter &each :
       ArrayRef(method.definition.parameters)
           .take_back(std::max<size_t>(method.definition.parameters.size(), 1) - 1))
    text += (each.annotation ? print(*each.annotation) : "") + ",";
  return text + (method.definition.annotation ? print(*method.definition.annotation) : "");
}

bool implements(const ScriptClass &given, const ScriptClass &wanted) {
  return wanted.is(ScriptClass::Kind::Interface) &&
         llvm::all_of(wanted.methods, [&](const auto &entry) {
           const ScriptFunction *own = given.method(entry.first);
           if (!own)
             return false;
           // Either may be the wider in its plain types, but not in its classes.
           std::string mine = signatureOf(*own), theirs = signatureOf(*entry.second);
           return mine == theirs || !StringRef(mine + theirs).contains("__torch__");
         });
}

ExprRef literalWithin(Value *value, uint64_t &left, unsigned depth,
                      function_ref<ExprRef(Value *)> other) {
  if (left == 0 || depth > limits::scriptNesting / 2)
    return nullptr;
  left -= 1;
  value = withoutTypeTag(value);
  if (isa<None>(value))
    return none();
  if (auto *flag = dyn_cast<Bool>(value))
    return boolean(flag->value);
  if (auto *whole = dyn_cast<Int>(value))
    return integer(whole->value);
  if (auto *number = dyn_cast<Float>(value))
    return real(number->value);
  if (auto characters = textOf(value)) {
    left -= std::min<uint64_t>(left, characters->size() / 256);
    return left ? text(*characters) : nullptr;
  }
  std::optional<SmallVector<Value *>> parts = partsOf(value);
  if (!parts)
    return other(value);
  Exprs made;
  for (Value *part : *parts)
    if (!made.emplace_back(literalWithin(part, left, depth + 1, other)))
      return nullptr;
  return typedDisplay(isa<Dict>(value) ? E::Dict : isa<List>(value) ? E::List : E::Tuple, made);
}

} // namespace

Expected<TypeRef> typeOf(const Expr &annotation, const ScriptProgram &program) {
  return TypeReader(program).read(annotation, 0);
}

Expected<TypeRef> typeOf(const ScriptClass &declared, const ScriptProgram &program) {
  return TypeReader(program).read(declared, 0);
}

bool mentionsClass(const Type &type) {
  return type.mentions([](const Type &part) {
    return part.is(T::Class) || (part.is(T::Tuple) && !part.name.empty());
  });
}

bool accepts(const Type &wanted, const Type &given, const ScriptProgram &program) {
  auto takes = [&](const TypeRef &a, const TypeRef &b) { return accepts(*a, *b, program); };
  if (wanted == given || wanted.is(T::Any))
    return true;
  if (given.is(T::Unknown) || wanted.is(T::Unknown))
    return !mentionsClass(wanted);
  if (given.is(T::Union))
    return llvm::all_of(given.parts, [&](auto &part) { return accepts(wanted, *part, program); });
  if (wanted.is(T::Union))
    return llvm::any_of(wanted.parts, [&](auto &part) { return accepts(*part, given, program); });
  if (wanted.is(T::Number))
    return given.kind >= T::Bool && given.kind <= T::Number;
  if (wanted.kind != given.kind)
    return false;
  if (wanted.is(T::Class))
    return implements(*program.findClass(given.name), *program.findClass(wanted.name));
  // A list that is seen under a wider type could be given what its owner does not expect.
  return wanted.name.empty() && (wanted.is(T::Tuple) || !mentionsClass(given)) &&
         llvm::equal(wanted.parts, given.parts, takes);
}

ExprRef typedDisplay(E kind, Exprs elements) {
  std::vector<TypeRef> parts;
  size_t step = kind == E::Tuple ? elements.size() : kind == E::Dict ? 2 : 1;
  for (auto [at, element] : llvm::enumerate(elements)) {
    TypeRef own = element->type ? element->type : Type::make(T::Unknown);
    if (at < step)
      parts.push_back(own);
    else if (parts[at % step]->size < limits::typeParts)
      parts[at % step] = Type::either(parts[at % step], own);
  }
  if (elements.empty() && kind == E::Dict)
    parts.push_back(Type::make(T::Text));
  if (elements.empty() && kind != E::Tuple)
    parts.push_back(Type::make(T::Tensor));
  return make(kind, "", std::move(elements),
              Type::make(kind == E::Tuple  ? T::Tuple
                         : kind == E::Dict ? T::Dict
                                           : T::List,
                         parts));
}

std::optional<SmallVector<Value *>> partsOf(Value *value) {
  if (!isa<Dict>(value))
    return elementsOf(value);
  SmallVector<Value *> parts;
  for (Entry entry : Table::of(value).entries())
    parts.append({entry.key, entry.value});
  return parts;
}

ExprRef literalOf(Value *value, uint64_t most, function_ref<ExprRef(Value *)> other) {
  return literalWithin(value, most, 0, other);
}

} // namespace ckpt::translate
