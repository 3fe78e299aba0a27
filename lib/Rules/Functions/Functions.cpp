#include "Rules/Functions/Functions.h"

#include "Rules/Functions/FunctionFamilies.h"

namespace ckpt {

ArrayRef<Function> allFunctions() {
  static const std::vector<Function> all = [] {
    std::vector<Function> found;
    for (auto family :
         {dataFunctions, objectFunctions, tensorFunctions, encodingFunctions, settingFunctions})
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
