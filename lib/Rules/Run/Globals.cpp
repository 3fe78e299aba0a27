#include "Rules/Run/Globals.h"

#include "IR/Walk.h"
#include "Rules/Functions/Operators.h"
#include "Support/Text.h"

namespace ckpt {

/// A package that has moved often leaves its old name behind.
static bool targetHas(const Workspace &workspace, const Global &name) {
  for (const Profile &profile : llvm::reverse(workspace.profiles.all()))
    if (workspace.settings.target && profile.release() <= *workspace.settings.target) {
      workspace.settings.targetConsulted = true;
      return profile.hasGlobal(name.module, name.name);
    }
  return false;
}

Error renameGlobals(Workspace &workspace, PassReporter &reporter, NameKind kind, StringRef from,
                    StringRef to) {
  Graph &graph = workspace.graph;
  Global *fixedName = kind == NameKind::Global ? TRY(globalNamed(graph, to)) : nullptr;
  auto fits = [&](Global &old) { return fixedName ? old.fullName() == from : old.isUnder(from); };
  bool renamed = false;
  // Most of history's renamings find nothing, and need no walk to see it.
  if (llvm::any_of(graph.allGlobals(), [&](Global *known) { return fits(*known); }))
    walk(graph, [&](Node &node) {
      rewire(node, [&](Value *edge) -> Value * {
        auto *old = dyn_cast<Global>(edge);
        if (!old || !fits(*old))
          return edge;
        Global *name =
            fixedName ? fixedName
                      : graph.global((to + old->module.drop_front(from.size())).str(), old->name);
        if (name->name == old->name && !name->isTorchs && !name->sourceText)
          std::tie(name->sourceFile, name->sourceText) = std::tie(old->sourceFile, old->sourceText);
        reporter
            .say(Severity::Change, "renamed " + old->fullName() + " to " + name->fullName(), &node)
            .neutral = !fixedName && targetHas(workspace, *old);
        renamed = true;
        return name;
      });
    });
  if (renamed)
    return Error::success();
  return reporter.matchedNothing([&] {
    SmallVector<StringRef> names;
    for (Global *known : graph.allGlobals())
      if (known != fixedName)
        names.push_back(fixedName ? graph.keep(known->fullName()) : known->module);
    return "the file names no " + std::string(fixedName ? "class or function " : "package ") +
           quote(from) + didYouMean(from, names);
  });
}

} // namespace ckpt
