// What the passes of one run share.
#pragma once

#include "IR/Report.h"
#include "IR/Subjects.h"
#include "Rules/Language/Program.h"
#include "Rules/Run/Ancestry.h"
#include "Rules/Run/Places.h"
#include "Rules/Run/WorkLimit.h"

namespace ckpt {

struct SpaceEdit;

/// What a pass option of the type `checkpoint` has opened.
struct OtherCheckpoint {
  std::string path;
  /// Its state dicts with weights and its outermost modules, each with its path.
  std::vector<std::pair<std::string, Value *>> models;
  /// The contents of the JSON file that the option names, or None.
  Value *json;
};

/// Where the dtype of a computed tensor comes from. Pending: it is only the type of the arithmetic,
/// and the tensor is still to be rounded. Stated: the rule has named the type.
enum class Rounding : uint8_t { Unmarked, Pending, Stated };

class Workspace {
public:
  /// The guesses of `programs` are tried in that order.
  Workspace(Graph &graph, Report &report, const Profiles &profiles, const RuleSettings &settings,
            ArrayRef<const Program *> programs)
      : graph(graph), report(report), profiles(profiles), settings(settings), programs(programs),
        places(graph), ancestry(graph, profiles, settings) {}

  /// The list of names that a `def` of the built-in rules gives.
  SmallVector<StringRef> builtInNames(StringRef definition) const {
    SmallVector<StringRef> names;
    for (const Syntax *text : each(child(*programs.back()->findFunction(definition), 0).children()))
      names.push_back(nameIn(*text));
    return names;
  }

  Graph &graph;
  Report &report;
  const Profiles &profiles;
  const RuleSettings &settings;
  ArrayRef<const Program *> programs;
  Places places;
  Ancestry ancestry;
  WorkLimit work{graph};
  /// For each instance of a user's class, the torch class that it was first guessed to derive from,
  /// or null.
  llvm::DenseMap<Value *, const fb::Class *> guesses;
  /// The instances in `guesses` whose guess has been reported to the user.
  llvm::DenseSet<Value *> admittedGuesses;
  /// Keyed by the value that represents each checkpoint in the rules.
  llvm::DenseMap<Value *, OtherCheckpoint> checkpoints;
  /// The texts that options of the type `pattern` hold.
  llvm::DenseSet<Value *> patterns;
  llvm::DenseMap<Value *, Rounding> roundings;
  /// Set while a key statement evaluates an expression. It fills `pattern` with the current
  /// captures, and returns the value under that key, or None.
  function_ref<Expected<Value *>(StringRef pattern)> keyBeside;
  /// The optimizers that `--like` has keyed by name, and will put in order after the passes.
  llvm::DenseSet<Node *> laidOutLater;
  /// If set, this is called for each state dict or module whose keys a statement has edited.
  function_ref<void(const SpaceEdit &)> hearKeyEdit;
};

} // namespace ckpt
