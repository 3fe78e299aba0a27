#include "Rules/Keys/KeyChanges.h"

#include "Rules/Keys/Aliasing.h"
#include "Rules/Optimizers/Moments.h"
#include "Rules/Optimizers/ParameterOrder.h"
#include "Rules/Optimizers/StateByName.h"

namespace ckpt {
namespace {

/// Whatever else refers to a parameter or a buffer, as an optimizer does, must see the edited one,
/// unless a key that was not edited still holds the old one.
void redirectReferences(Graph &graph, ArrayRef<SpaceEdit> edits) {
  SideTable<Value *> replacements;
  bool any = false;
  for (const SpaceEdit &edit : edits)
    for (const KeyChange &change : edit.changes)
      if (Value *old = edit.space->entries[change.inputs[0]].value;
          (edit.space->isModule() || isa<Variable>(old)) && change.edit &&
          change.inputs.size() == 1 && change.outputs.size() == 1) {
        replacements[old] = change.outputs[0].value;
        any = true;
      }
  if (!any)
    return;
  for (const SpaceEdit &edit : edits)
    for (size_t position : edit.untouched())
      replacements[edit.space->entries[position].value] = nullptr;
  replaceAll(graph, replacements);
}

} // namespace

Error applyKeyChanges(PassReporter &reporter, MutableArrayRef<SpaceEdit> edits) {
  TRY(checkAliasing(reporter, edits));
  for (SpaceEdit &edit : edits)
    if (!edit.changes.empty())
      edit.order = TRY(edit.space->apply(reporter, edit.changes));
  TRY(followInTrainingState(reporter, edits));
  auto positional =
      llvm::any_of(edits, [](const SpaceEdit &edit) { return edit.space->isModule(); })
          ? findPositionalState(reporter.workspace)
          : std::nullopt;
  for (SpaceEdit &edit : edits)
    if (positional && edit.space->isModule() && llvm::any_of(edit.changes, isRenaming))
      if (auto fault = TRY(findReordering(*positional, *edit.space)))
        TRY(reporter.refuse(fault->message, fault->subject));
  redirectReferences(reporter.workspace.graph, edits);
  return Error::success();
}

} // namespace ckpt
