#include "Rules/Averages.h"

#include "Rules/Slots.h"

namespace ckpt {

std::vector<Average> findAverages(Workspace &workspace) {
  // rules/libraries/averages.rules lists the names.
  const Syntax &definition = *workspace.programs.back()->findFunction("copies_of_parameters");
  std::shared_ptr<const Subjects> subjects = workspace.subjects();
  std::vector<Average> found;
  for (const Syntax *text : each(child(definition, 0).children())) {
    StringRef name = nameIn(*text);
    if (!workspace.places.mayHaveAttribute(name))
      continue;
    auto consider = [&](Node *owner, Table table) {
      if (isa_and_present<Node>(table.get(name)))
        found.push_back({owner, table, name});
    };
    for (Node *dict : subjects->dicts)
      consider(dict, Table::of(dict));
    for (const auto &[modules, others] : subjects->byClass.values())
      for (Node *object : llvm::concat<Node *const>(modules, others))
        consider(object, Table::attributesOf(object));
  }
  return found;
}

SmallVector<Value *> listedCopies(const Average &average) {
  auto copies = elementsOf(average.copies());
  return copies && llvm::any_of(*copies, isTensorLike) ? *copies : SmallVector<Value *>();
}

Error checkAverageByName(Voice &voice, const Average &average, ArrayRef<SpaceEdit> edits) {
  const SpaceEdit *own = llvm::find_if(
      edits, [&](const SpaceEdit &edit) { return edit.space->owner == average.copies(); });
  if (own == edits.end() || !own->changes.empty())
    return Error::success();
  for (const SpaceEdit &edit : edits)
    for (const KeyChange &change : edit.changes)
      if (StringRef key = edit.space->entries[change.inputs[0]].key;
          !change.adds && own->space->find(key))
        return voice.refuse(
            cannotFollow(movingAverage, key,
                         "it has that key too, and the rule does not match it there"),
            average.owner);
  return Error::success();
}

} // namespace ckpt
