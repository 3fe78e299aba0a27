#include "Rules/Keys/Records.h"

#include "IR/Paths.h"

namespace ckpt {

static bool isPlainValue(const KeyEntry &entry) {
  return !isa<Node, Global, None>(entry.value) && !entry.key.ends_with("_extra_state");
}

bool namesParameters(const KeySpace &space) {
  return Table::attributesOf(space.owner).get("_metadata") ||
         llvm::any_of(space.entries, [](const KeyEntry &entry) {
           StringRef name = splitKey(entry.key).second.split('_').first;
           return isTensorLike(entry.value) && (name == "weight" || name == "bias");
         });
}

bool mayBeRecords(const KeySpace &space) {
  bool isMixed = llvm::any_of(space.entries, isPlainValue);
  return !space.isModule() && !namesParameters(space) &&
         llvm::all_of(space.entries, [&](const KeyEntry &entry) {
           Tensor *tensor = tensorOf(entry.value);
           return tensor ? tensor->elementCount() == 1 || (isMixed && tensor->shape.size() <= 1)
                         : !isTensorLike(entry.value);
         });
}

bool isRecords(const KeySpace &space) {
  return mayBeRecords(space) && llvm::any_of(space.entries, [](const KeyEntry &entry) {
           return isPlainValue(entry) || entry.key.find_first_of("/\\=") != std::string::npos;
         });
}

} // namespace ckpt
