#include "Rules/Language/Types.h"

#include "IR/Views.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// In the order of their bits.
constexpr StringRef typeNames[] = {"none",   "bool",      "int",    "float",  "str",
                                   "bytes",  "tuple",     "list",   "dict",   "set",
                                   "tensor", "parameter", "module", "global", "object"};

} // namespace

TypeSet typeOf(Value *value) {
  switch (value->kind) {
  case Kind::None:
    return types::none;
  case Kind::Bool:
    return types::boolean;
  case Kind::Int:
    return types::integer;
  case Kind::Float:
    return types::real;
  case Kind::Text:
  case Kind::Str2:
    return types::text;
  case Kind::Bytes:
    return types::bytes;
  case Kind::Global:
    return types::global;
  case Kind::Tuple:
    return types::tuple;
  case Kind::List:
    return types::list;
  case Kind::Set:
    return types::set;
  default:
    break;
  }
  if (auto *variable = dyn_cast<Variable>(value); variable && variable->isParameter)
    return types::tensor | types::parameter;
  if (isTensorLike(value))
    return types::tensor;
  if (Table::of(value))
    return types::dict;
  return ModuleView::of(value) ? types::module : types::object;
}

TypeSet typeNamed(StringRef name) {
  const StringRef *found = llvm::find(typeNames, name);
  return found == std::end(typeNames) ? 0 : 1 << (found - typeNames);
}

std::string describeTypes(TypeSet set) {
  SmallVector<StringRef> names;
  for (auto [bit, name] : llvm::enumerate(typeNames))
    if (set >> bit & 1)
      names.push_back(name);
  return llvm::join(names, " or ");
}

} // namespace ckpt
