// strip-prefix and add-prefix.
#include "Passes/General.h"
#include "Rules/Keys/Records.h"
#include "Rules/Optimizers/Moments.h"
#include "Support/Text.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// With or without its dot, a prefix means whole segments.
Expected<std::string> withDot(StringRef prefix) {
  prefix.consume_back(".");
  if (prefix.empty())
    return fail("the prefix is empty");
  return prefix.str() + ".";
}

/// Returns whether any key changed. `rename` gives nothing for a key that stays.
Expected<bool> renameKeys(PassReporter &reporter, ArrayRef<KeySpace> spaces, const Twine &summary,
                          function_ref<std::optional<std::string>(StringRef)> rename) {
  bool changed = false;
  std::vector<SpaceEdit> edits;
  for (const KeySpace &space : spaces) {
    SpaceEdit &edit = edits.emplace_back(&space);
    for (auto [position, entry] : llvm::enumerate(space.entries))
      if (auto key = rename(entry.key)) {
        edit.changes.push_back({{position}, {{*key, entry.value}}});
        reporter.change(summary, space.owner, *key);
      }
    if (!edit.changes.empty())
      edit.order = TRY(space.apply(reporter, edit.changes));
    changed |= !edit.changes.empty();
  }
  TRY(followInTrainingState(reporter, edits));
  return changed;
}

} // namespace

Error stripPrefix(PassReporter &reporter, StringRef given) {
  std::string prefix = TRY(withDot(given));
  std::vector<KeySpace> spaces = TRY(KeySpace::all(reporter.workspace, /*modules=*/false));
  auto strip = [&](StringRef key) {
    return key.consume_front(prefix) ? std::optional(key.str()) : std::nullopt;
  };
  if (TRY(renameKeys(reporter, spaces, "removed the prefix " + quote(prefix), strip)))
    return Error::success();
  llvm::SetVector<StringRef> firsts;
  for (const KeySpace &space : spaces)
    for (const KeyEntry &entry : space.entries)
      if (size_t dot = entry.key.find('.'); dot != std::string::npos && firsts.size() < 5)
        firsts.insert(StringRef(entry.key).take_front(dot + 1));
  return reporter.mistake(
      "no key starts with " + quote(prefix) +
          (spaces.empty() ? "; the file has no state dict"
           : firsts.empty()
               ? ""
               : "; keys start with " + llvm::join(llvm::map_range(firsts, quote), ", ")),
      nullptr);
}

Error addPrefix(PassReporter &reporter, StringRef given) {
  std::string prefix = TRY(withDot(given));
  std::vector<KeySpace> spaces = TRY(KeySpace::all(reporter.workspace, /*modules=*/false));
  bool anyWeights = llvm::any_of(spaces, std::mem_fn(&KeySpace::hasWeights));
  Value *root = reporter.workspace.graph.saves[0]->root();
  llvm::erase_if(spaces, [&](const KeySpace &space) {
    return anyWeights ? !space.hasWeights()
                      : space.holdsMore() || (space.owner != root && isRecords(space));
  });
  if (TRY(renameKeys(reporter, spaces, "added the prefix " + quote(prefix),
                     [&](StringRef key) { return prefix + key.str(); })))
    return Error::success();
  return reporter.mistake("the file has no state dict", nullptr);
}

} // namespace ckpt
