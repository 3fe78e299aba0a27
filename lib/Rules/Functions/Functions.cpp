#include "Rules/Functions/Functions.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "Rules/Functions/FunctionFamilies.h"

namespace ckpt {

Expected<Tensor *> denseOf(Value *value) {
  if (Tensor *found = tensorOf(value))
    return found;
  return fail("{0} is not a dense tensor", describe(value));
}

Expected<SmallVector<int64_t>> FunctionCall::integers(size_t index) const {
  if (auto number = intOf(arguments[index]))
    return SmallVector{*number};
  if (auto numbers = integersOf(arguments[index]))
    return *numbers;
  return fail("{0} is not a list of integers", describe(arguments[index]));
}

ArrayRef<Function> allFunctions() {
  static const std::vector<Function> all = [] {
    std::vector<Function> found;
    for (auto family : {dataFunctions, objectFunctions, tensorFunctions, arithmeticFunctions,
                        layoutFunctions, modelFunctions, encodingFunctions, settingFunctions})
      llvm::append_range(found, family());
    return found;
  }();
  return all;
}

const Function *findFunction(StringRef name) {
  ArrayRef<Function> all = allFunctions();
  const Function *found = llvm::find_if(all, [&](const Function &f) { return f.name == name; });
  return found == all.end() ? nullptr : found;
}

} // namespace ckpt
