// TorchScript archives, whose weights can be taken out.
#include "BuiltIn/BuiltIn.h"
#include "Formats/Formats.h"
#include "Script/Script.h"
#include "Support/Errors.h"
#include "Torch/Raise.h"

namespace ckpt {
namespace {

struct ScriptFormat final : Format {
  /// The reader of checkpoints refuses an archive by name, so a zip's directory is read only once.
  bool recognizes(const Input &input) const override {
    return isMobileFlatbuffer(input.bytes) || (input.forWeights && isScript(input.bytes));
  }

  Error read(Graph &graph, const Input &input, Report &report) const override {
    graph.input = input.file;
    Definitions rules(graph);
    auto entriesOf = [&](Value *module) { return rules.call("script_state_dict", module); };
    graph.saves = {TRY(readScriptWeights(graph, input.bytes, entriesOf, report))};
    return raise(graph);
  }
};

} // namespace

const Format &scriptFormat() {
  static const ScriptFormat format;
  return format;
}

} // namespace ckpt
