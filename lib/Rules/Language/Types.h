// The types of the rule language, as sets: the checker tracks those that a value may have.
#pragma once

#include "IR/Value.h"

namespace ckpt {

using TypeSet = uint32_t;

namespace types {
constexpr TypeSet none = 1, boolean = 2, integer = 4, real = 8, text = 16, bytes = 32, tuple = 64,
                  list = 128, dict = 256, set = 512, tensor = 1024, parameter = 2048, module = 4096,
                  global = 8192, object = 16384;
constexpr TypeSet any = 2 * object - 1;
constexpr TypeSet number = boolean | integer | real;
constexpr TypeSet sequence = tuple | list;
constexpr TypeSet iterable = sequence | dict | set;
constexpr TypeSet owner = dict | module | object | tensor;
} // namespace types

/// A parameter is a tensor too.
TypeSet typeOf(Value *value);

/// The type that is called `name` in `is` tests and in options. An unknown name gives the empty
/// set.
TypeSet typeNamed(StringRef name);

/// As in "int or float".
std::string describeTypes(TypeSet set);

} // namespace ckpt
