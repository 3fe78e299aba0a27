// The keys of a state dict or of a module saved whole, and changes to them.
#pragma once

#include "IR/Views.h"
#include "Rules/Run/PassReporter.h"

namespace ckpt {

struct KeyEntry {
  std::string key;
  Value *value;
  /// In a module: the table of parameters or buffers that holds it, and its name there.
  Table table;
  Value *name = nullptr;
};

/// Replaces some entries by others.
struct KeyChange {
  SmallVector<size_t, 3> inputs;
  SmallVector<KeyEntry, 1> outputs;
  /// Whether the inputs are kept, with the outputs added after them.
  bool adds = false;
  /// Set if the change edits tensors. It applies the same edit to other tensors of the same shapes,
  /// such as an optimizer's moments.
  std::function<Expected<SmallVector<Tensor *, 3>>(ArrayRef<Tensor *>)> edit;
  /// The edit changes values without moving elements, so an optimizer's moments stay as they are.
  bool keepsLayout = false;
  /// The edit makes an optimizer's moments meaningless for the new elements.
  bool spoilsMoments = false;
  /// The line of the statement that asks for the change, and a number unique to that run of it.
  unsigned line = 0, run = 0;
};

class KeySpace {
public:
  /// Every state dict of the graph, and with `modules` every outermost module.
  static Expected<std::vector<KeySpace>> all(Workspace &workspace, bool modules);
  static Expected<KeySpace> of(Node *owner);

  std::optional<size_t> find(StringRef key) const;
  /// `forget` and `append` edit this listing only, not the graph. `append` returns false if the key
  /// is there already.
  void forget(size_t position) { positions.erase(entries[position].key); }
  bool append(const KeyEntry &entry);
  /// Whether it has a model's weights, and does not merely hold a tensor, as a callback's state
  /// does.
  bool hasWeights() const;
  /// Whether it holds a state dict, an optimizer or a model, as a training checkpoint does.
  bool holdsMore() const;
  bool isModule() const { return !modules.empty(); }

  /// Applies all the changes at once, updates `_metadata` to match, and returns the keys in their
  /// new order. Two entries that end up with the same key are reported as a mistake in the rule.
  Expected<std::vector<std::string>> apply(PassReporter &reporter,
                                           MutableArrayRef<KeyChange> changes) const;

  Node *owner = nullptr;
  std::vector<KeyEntry> entries;
  /// By path; empty for a state dict.
  llvm::StringMap<ModuleView> modules;

private:
  llvm::StringMap<size_t> positions;
};

/// The state dicts that have weights, and the outermost modules. If there are none, returns the
/// innermost dicts that hold tensors.
Expected<std::vector<Node *>> modelsIn(Graph &graph);

/// The changes that one statement makes in one state dict or module.
struct SpaceEdit {
  /// The positions of the entries that stay as they are.
  std::vector<size_t> untouched() const;

  const KeySpace *space;
  std::vector<KeyChange> changes;
  /// The keys once the changes are applied.
  std::vector<std::string> order;
};

} // namespace ckpt
