#include "Passes/PlainData.h"

#include "IR/Losses.h"
#include "Passes/History.h"
#include "Rules/Run/Replacements.h"
#include "Rules/Run/Rewriter.h"
#include "Torch/Bytes.h"

namespace ckpt {

std::vector<Invocation> plainDataPasses(const Registry &registry) {
  std::vector<Invocation> passes = passesOn(registry, "weights_only");
  auto turnOf = [](const Invocation &each) {
    return std::pair(each.pass->builtIn,
                     str(each.pass->rule.file->name()).starts_with("rules/python/"));
  };
  llvm::stable_sort(passes, [&](auto &a, auto &b) { return turnOf(a) < turnOf(b); });
  return passes;
}

/// As the user knows it, which is not always by the function that rebuilds it.
static std::string nameFor(Value *value) {
  Global *maker = classOf(value);
  if (Object *call = asCallOf(value, "copyreg", "_reconstructor");
      call && !call->arguments().empty())
    return kindOf(call->arguments()[0]);
  if (maker && maker->isUnder("numpy") && maker->name != "dtype")
    return maker->name == "scalar" ? "a NumPy scalar" : "a NumPy array";
  return maker && isBytes(value) ? "bytes" : kindOf(value);
}

void runPlainDataPass(Workspace &workspace, const Pass &pass, bool keepsClasses) {
  SmallVector<Value *> defaults(pass.options.size());
  auto judge = [&](PassReporter &reporter, Value *old, Value *made) -> Expected<Value *> {
    // Another spelling of a name loses nothing.
    if (isa<Global>(made))
      reporter.change(nameFor(old) + " became " + nameFor(made), old);
    else if (keepsClasses)
      workspace.report.refuse(
          losses::plainData,
          "weights_only=True can load " + nameFor(old) + " only as " + nameFor(made), old);
    else
      reporter.say(Severity::Warning, nameFor(old) + " became " + nameFor(made), old);
    return made;
  };
  runRulePass(workspace, pass.rule, Direction::Up, defaults, judge);
}

} // namespace ckpt
