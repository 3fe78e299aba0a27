#include "Syntax/Type.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt::syntax {
namespace {

using T = Type::Kind;

/// The first word of a kind is the one that is printed.
constexpr std::pair<StringRef, T> words[] = {
    {"None", T::None},       {"NoneType", T::None}, {"bool", T::Bool},       {"SymBool", T::Bool},
    {"int", T::Int},         {"SymInt", T::Int},    {"DeviceIndex", T::Int}, {"float", T::Float},
    {"complex", T::Complex}, {"number", T::Number}, {"Scalar", T::Number},   {"str", T::Text},
    {"string", T::Text},     {"Tensor", T::Tensor}, {"Device", T::Device},   {"Any", T::Any},
    {"List", T::List},       {"Dict", T::Dict},     {"Tuple", T::Tuple},     {"Union", T::Union},
    {"Future", T::Future}};

} // namespace

TypeRef Type::make(Kind kind, std::vector<TypeRef> parts, StringRef name) {
  Type type{kind, std::move(parts), name.str()};
  for (const TypeRef &part : type.parts) {
    type.size += part->size;
    type.depth = std::max(type.depth, part->depth + 1);
  }
  return std::make_shared<Type>(std::move(type));
}

TypeRef Type::named(StringRef word) {
  for (auto [known, kind] : words)
    if (word == known && kind < T::List)
      return make(kind);
  if (llvm::is_contained({"ScalarType", "Layout", "MemoryFormat", "QScheme"}, word))
    return make(T::Int, {}, word);
  if (llvm::is_contained({"Generator", "Stream", "Storage"}, word) ||
      word.starts_with("__torch__.torch.classes."))
    return make(T::Opaque, {}, word);
  return nullptr;
}

TypeRef Type::either(const TypeRef &left, const TypeRef &right) {
  if (*left == *right || left->is(T::Any) || left->is(T::Unknown))
    return left;
  if (right->is(T::Any) || right->is(T::Unknown))
    return right;
  std::vector<TypeRef> parts = choicesOf(left);
  if (left->is(T::Tuple) && right->is(T::Tuple) && left->parts.size() == right->parts.size()) {
    parts.clear();
    for (auto [a, b] : llvm::zip(left->parts, right->parts))
      parts.push_back(either(a, b));
    return make(T::Tuple, parts);
  }
  for (const TypeRef &added : choicesOf(right))
    if (llvm::none_of(parts, [&](const TypeRef &part) { return *part == *added; }))
      parts.push_back(added);
  std::ranges::stable_partition(parts, [](const TypeRef &part) { return !part->is(T::None); });
  return make(T::Union, parts);
}

bool Type::operator==(const Type &other) const {
  return this == &other ||
         (kind == other.kind && (is(T::Int) || name == other.name) && size == other.size &&
          llvm::equal(parts, other.parts, [](auto &a, auto &b) { return *a == *b; }));
}

bool Type::mentions(function_ref<bool(const Type &)> wanted) const {
  return wanted(*this) ||
         llvm::any_of(parts, [&](const TypeRef &part) { return part->mentions(wanted); });
}

std::string Type::text() const {
  const auto *word = llvm::find_if(words, [&](auto &each) { return each.second == kind; });
  if (word == std::end(words) || (is(T::Tuple) && !name.empty()))
    return name.empty() ? "an unknown type" : name;
  auto texts = llvm::map_range(parts, [](const TypeRef &part) { return part->text(); });
  return word->first.str() + (kind < T::List ? "" : "[" + llvm::join(texts, ", ") + "]");
}

std::vector<TypeRef> choicesOf(const TypeRef &type) {
  return type->is(T::Union) ? type->parts : std::vector{type};
}

TypeRef withoutNone(const TypeRef &type) {
  std::vector<TypeRef> parts = choicesOf(type);
  llvm::erase_if(parts, [](const TypeRef &part) { return part->is(T::None); });
  return parts.empty() ? type : parts.size() == 1 ? parts[0] : Type::make(T::Union, parts);
}

} // namespace ckpt::syntax
