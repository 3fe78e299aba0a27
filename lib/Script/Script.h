// Recognises TorchScript and mobile archives, and takes their weights out.
#pragma once

#include "IR/Report.h"

#include <map>
#include <set>

namespace ckpt {

/// A summary of all the calls of one operator: the highest argument count, and every keyword.
struct OperatorUse {
  size_t mostArguments = 0;
  std::set<std::string> keywords;
};

/// By name without the overload: "aten::conv2d".
using ScriptOperators = std::map<std::string, OperatorUse>;

struct ScriptFacts {
  /// "TorchScript archive", "mobile archive", "mobile flatbuffer" or "exported program".
  std::string kind;
  /// The file version, which a release reads if it is at most Profile::scriptVersion.
  unsigned version = 0;
  /// What the code calls. Those outside `aten::` and `prim::` may come from a library.
  ScriptOperators operators;
  /// The profile feature which says that `torch.jit.load` reads this layout. Empty for an exported
  /// program.
  StringRef feature;
};

/// The operator that a callee in TorchScript code means: aten::relu for `torch.relu`, and
/// space::name for `ops.space.name`. Returns "" for any other callee.
std::string operatorNamed(StringRef callee);

/// Whether this is an archive for readScriptWeights.
bool isScript(StringRef bytes);
bool isMobileFlatbuffer(StringRef bytes);
/// Whether it is a `.pt2` of torch.export, which holds a graph instead of code.
bool isExportedProgram(StringRef bytes);

/// Returns nothing if the file is not one of the kinds in ScriptFacts::kind.
Expected<std::optional<ScriptFacts>> inspectScript(StringRef bytes);

/// Returns the state dict of a module whose class is known to build its state dict in its own way.
/// Returns None for any other module.
using EntriesOf = function_ref<Expected<Value *>(Value *module)>;

/// A save of what the module's `state_dict()` gives, not yet raised.
Expected<Archive *> readScriptWeights(Graph &graph, StringRef bytes, EntriesOf entriesOf,
                                      Report &report);

} // namespace ckpt
