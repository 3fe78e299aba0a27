#include "Container/Script.h"

#include "Support/Errors.h"

namespace ckpt {

Expected<std::optional<ScriptFacts>> inspectScript(StringRef) { return std::nullopt; }

Expected<Archive *> readScriptWeights(Graph &, StringRef, Report &) {
  return fail("the weights of a TorchScript archive cannot be extracted");
}

} // namespace ckpt
