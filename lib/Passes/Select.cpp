// select: keeps one part of a checkpoint.
#include "Container/Extras.h"
#include "IR/Paths.h"
#include "Passes/General.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// The child that the start of `path` names. A key can have dots in it, so the longest wins.
Expected<Value *> descend(Value *value, StringRef &path) {
  Value *best = nullptr;
  size_t length = 0;
  SmallVector<std::string> names;
  if (auto *node = dyn_cast<Node>(value))
    forEachChild(*node, [&](Step step, Value *child) {
      if (!step.isNamed())
        return;
      StringRef name = names.emplace_back(step.str()), rest = path;
      if (rest.consume_front(name) && (rest.empty() || rest[0] == '.') && name.size() > length)
        std::tie(best, length) = std::pair(child, name.size());
    });
  if (best) {
    path = path.substr(length + 1);
    return best;
  }
  StringRef wanted = path.split('.').first;
  std::string hint = didYouMean(wanted, SmallVector<StringRef>(names.begin(), names.end()));
  if (hint.empty() && !names.empty())
    hint = "; it has " + listSome(names, quote);
  return fail("{0} has no part {1}{2}", describe(value), quote(wanted), hint);
}

} // namespace

Error selectPath(PassReporter &reporter, StringRef path) {
  if (path.empty())
    return fail("the path is empty");
  for (Archive *save : reporter.workspace.graph.saves) {
    Value *value = save->root();
    for (StringRef rest = path; !rest.empty();) {
      Expected<Value *> child = descend(value, rest);
      if (!child)
        return reporter.mistake(llvm::toString(child.takeError()), value);
      value = *child;
    }
    save->setRoot(value);
    takeExtras(reporter.workspace.graph, *save);
    reporter.change("kept only " + quote(path), nullptr);
  }
  reportUnkept(reporter.workspace.graph, reporter.workspace.report, /*asked=*/true);
  return Error::success();
}

} // namespace ckpt
