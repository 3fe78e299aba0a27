#include "IR/Admit.h"

#include "Data/Evaluate.h"
#include "Data/Operation.h"
#include "Support/Limits.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace ckpt {
namespace {

constexpr uint64_t storageBytesPerUnit = 256;

Error admitData(Graph &graph, const SourceData &data, uint64_t bytesPerUnit) {
  Error error = graph.budget.spend(data.size / bytesPerUnit, "its bytes");
  return error ? within(placeOf(data), std::move(error)) : Error::success();
}

} // namespace

Error admitName(Graph &graph, StringRef name) {
  if (name.size() > limits::nameBytes)
    return fail("the name {0} is longer than the limit of {1} bytes", quote(name),
                limits::nameBytes);
  if (!llvm::isASCII(name) && !llvm::json::isUTF8(name))
    return fail("the name {0} is not UTF-8", quote(name));
  return graph.budget.spend(Budget::costOf(name), "its names");
}

Error admitGlobal(Graph &graph, StringRef module, StringRef name) {
  if (module.empty() || llvm::is_contained(llvm::split(name, '.'), ""))
    return fail("a global has an empty name");
  if (std::cmp_greater(llvm::size(graph.allGlobals()), graph.globalsAllowed))
    return fail("it names more classes and functions than the limit of {0}", graph.globalsAllowed);
  TRY(admitName(graph, module));
  TRY(admitName(graph, name));
  // Protocol 2 reaches an inner class through each of the classes around it.
  return graph.budget.spend(name.count('.') * (module.size() + name.size()), "its names");
}

Error admitSource(Graph &graph, Global &owner, String &file, String &text) {
  owner.sourceFile = &file;
  owner.sourceText = &text;
  return graph.budget.spend(Budget::costOf(file.value) + Budget::costOf(text.value),
                            "the sources of its classes");
}

Error admitStorage(Graph &graph, const SourceData &data) {
  return admitData(graph, data, storageBytesPerUnit);
}

Error admitComputed(Graph &graph, const Data &data) {
  return graph.budget.spend(data.size / storageBytesPerUnit, "the bytes of its expressions");
}

Error admitEvaluation(Graph &graph, ArrayRef<const Data *> roots) {
  return graph.budget.spend(effortOf(roots) / (limits::effortRatio / limits::valuesPerByte),
                            "the steps of its arithmetic");
}

Error admitRecord(Graph &graph, const SourceData &data) { return admitData(graph, data, 32); }

} // namespace ckpt
