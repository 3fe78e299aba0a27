// The functions that tell what the command line says.
#include "Rules/Functions/FunctionFamilies.h"
#include "Support/Errors.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

using namespace types;

Result assumed(Call call) {
  auto path = call.settings.assumedAt.find(call.text(0).rtrim('.'));
  return path == call.settings.assumedAt.end() ? static_cast<Value *>(call.graph.none())
                                               : call.graph.global(path->second);
}

Result isBefore(Call call, std::optional<Version> release) {
  auto bound = parseVersion(call.text(0));
  if (!bound)
    return fail("{0} is not a version", quote(call.text(0)));
  return release ? static_cast<Value *>(call.graph.boolean(*release < *bound)) : call.graph.none();
}

// clang-format off
constexpr Function functions[] = {
    {"assumed", 1, 1, {text}, global | none, assumed},
    {"written_before", 1, 1, {text}, boolean | none, [](Call c) { return isBefore(c, c.settings.source); }},
    {"target_before", 1, 1, {text}, boolean | none, [](Call c) {
       c.settings.targetConsulted = true;
       return isBefore(c, c.settings.target);
     }},
    {"map_location", 0, 0, {}, text | none, [](Call c) -> Result {
       return c.settings.mapLocation.empty() ? static_cast<Value *>(c.graph.none())
                                             : c.graph.text(c.settings.mapLocation);
     }},
    {"emits", 1, 1, {text}, boolean, [](Call c) -> Result { return c.graph.boolean(c.settings.emit == c.text(0)); }},
    {"weights_only_loads", 1, 1, {text}, boolean | none, [](Call c) -> Result {
       return c.settings.loadable ? static_cast<Value *>(c.graph.boolean(c.settings.loadable->contains(c.text(0))))
                                  : c.graph.none();
     }},
};
// clang-format on

} // namespace

ArrayRef<Function> settingFunctions() { return functions; }

} // namespace ckpt
