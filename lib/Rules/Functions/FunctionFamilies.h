// The built-in functions. Each family has its own file.
#pragma once

#include "Rules/Functions/Functions.h"

namespace ckpt {

using Result = Expected<Value *>;
using Call = const FunctionCall &;

ArrayRef<Function> dataFunctions();
ArrayRef<Function> objectFunctions();
ArrayRef<Function> tensorFunctions();
ArrayRef<Function> arithmeticFunctions();
ArrayRef<Function> layoutFunctions();
ArrayRef<Function> modelFunctions();
ArrayRef<Function> encodingFunctions();
ArrayRef<Function> settingFunctions();

} // namespace ckpt
