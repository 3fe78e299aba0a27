// Recognises TorchScript and mobile archives, and takes their weights out.
#pragma once

#include "IR/Report.h"

#include <map>
#include <set>

namespace ckpt {

/// What the calls of one operator pass between them.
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
  /// The feature that a profile has if `torch.jit.load` reads this layout. None does for an
  /// exported program.
  StringRef feature;
};

/// `torch.relu` is printed for aten::relu, and `ops.space.name` for any other. Otherwise "".
std::string operatorNamed(StringRef callee);

/// Whether this is an archive for readScriptWeights.
bool isScript(StringRef bytes);
bool isMobileFlatbuffer(StringRef bytes);
/// Whether it is a `.pt2` of torch.export, which holds a graph instead of code.
bool isExportedProgram(StringRef bytes);

/// Nothing if the file is none of those.
Expected<std::optional<ScriptFacts>> inspectScript(StringRef bytes);

/// Gives the state dict of a module whose class is known to have one of its own, or else None.
using EntriesOf = function_ref<Expected<Value *>(Value *module)>;

/// A save of what the module's `state_dict()` gives, not yet raised.
Expected<Archive *> readScriptWeights(Graph &graph, StringRef bytes, EntriesOf entriesOf,
                                      Report &report);

} // namespace ckpt
