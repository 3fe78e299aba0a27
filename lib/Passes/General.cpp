#include "Passes/General.h"

#include "Rules/Run/Globals.h"

namespace ckpt {
namespace {

using Options = ArrayRef<Value *>;

StringRef textAt(Options options, size_t index) { return cast<String>(options[index])->value; }

template <bool Strips>
Error changePrefix(PassReporter &reporter, Options options, Direction direction) {
  return (Strips == (direction == Direction::Up) ? stripPrefix : addPrefix)(reporter,
                                                                            textAt(options, 0));
}

template <NameKind Kind>
Error rename(PassReporter &reporter, Options options, Direction direction) {
  bool down = direction == Direction::Down;
  return renameGlobals(reporter.workspace, reporter, Kind, textAt(options, down),
                       textAt(options, !down));
}

PassOption text(StringRef name) { return {name, "str", /*required=*/true}; }

} // namespace

std::vector<Pass> generalPasses() {
  return {
      {"strip-prefix",
       "Removes a leading prefix, such as `module.`, from the keys of every state dict.\n"
       "The prefix is whole segments. Keys without it stay, and `_metadata` follows.\n",
       {text("prefix")},
       true,
       changePrefix<true>,
       {"prefix=module.", R"({ "module.fc.bias": tensor<1xf32>([1.0]) })",
        R"({ "fc.bias": tensor<1xf32>([1.0]) })"}},
      {"add-prefix",
       "Puts a prefix before the keys of every state dict.\n"
       "The training checkpoint around it keeps its keys, as does a dict that holds no weights.\n",
       {text("prefix")},
       true,
       changePrefix<false>,
       {"prefix=model.", R"({ "fc.bias": tensor<1xf32>([1.0]) })",
        R"({ "model.fc.bias": tensor<1xf32>([1.0]) })"}},
      {"rename-global",
       "Renames one class or function, given by its full name.\n",
       {text("from"), text("to")},
       true,
       rename<NameKind::Global>,
       {"from=__main__.Net,to=models.Net", R"({ type = @__main__.Net })",
        R"({ type = @models.Net })"}},
      {"rename-module",
       "Renames a Python package or module, with all below it.\n",
       {text("from"), text("to")},
       true,
       rename<NameKind::Package>,
       {"from=models,to=yolo.models", R"({ type = @models.common.Conv })",
        R"({ type = @yolo.models.common.Conv })"}},
      {"select",
       "Keeps only what lies at a dotted path, such as `state_dict` or `models.0`.\n",
       {text("path")},
       false,
       [](PassReporter &reporter, Options options, Direction) {
         return selectPath(reporter, textAt(options, 0));
       },
       {"path=model", R"({ epoch = 3, model = { "fc.bias": tensor<1xf32>([1.0]) } })",
        R"({ "fc.bias": tensor<1xf32>([1.0]) })"}},
      {"state-dict",
       "Replaces each model that was saved whole by its state dict.\n"
       "It needs none of the model's code. What that code adds to a state dict, through hooks or\n"
       "`get_extra_state`, cannot be known. In `_metadata`, your own classes get the version of\n"
       "their base.\n",
       {},
       false,
       [](PassReporter &reporter, Options, Direction) { return extractStateDicts(reporter); },
       {"",
        R"(module @models.Net { _parameters = { bias = tensor<1xf32>([1.0]) }, _modules = {} })",
        R"(ordered { bias = tensor<1xf32>([1.0]) })"}},
      {"cast",
       "Casts every floating-point tensor to another such type: `float16`, `bfloat16`, "
       "`float8_e4m3fn`.\n"
       "Views stay views, and an optimizer's state keeps its type. It refuses to make a finite "
       "value\ninfinite, or a whole tensor zero.\n",
       {text("to")},
       false,
       [](PassReporter &reporter, Options options, Direction) {
         return castFloats(reporter, textAt(options, 0));
       },
       {"to=float16", R"({ "fc.bias": tensor<1xf32>([1.0]) })",
        R"({ "fc.bias": tensor<1xf16>([1.0]) })"}},
  };
}

} // namespace ckpt
