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

/// Whether the type of a tensor that an expression gives is only the one that it was computed in,
/// or one that the rule has named.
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
  /// The class that each user's object was guessed to derive from when it was first asked, or null.
  llvm::DenseMap<Value *, const fb::Class *> guesses;
  /// Those of them that the user has been told about.
  llvm::DenseSet<Value *> admittedGuesses;
  /// By the value that stands for each.
  llvm::DenseMap<Value *, OtherCheckpoint> checkpoints;
  /// The texts that options of the type `pattern` hold.
  llvm::DenseSet<Value *> patterns;
  llvm::DenseMap<Value *, Rounding> roundings;
  /// While a key statement evaluates an expression: what a key holds, or None.
  function_ref<Expected<Value *>(StringRef pattern)> keyBeside;
  /// The optimizers that `--like` has keyed by name, and will put in order after the passes.
  llvm::DenseSet<Node *> laidOutLater;
  /// If set, this is called for each state dict or module whose keys a statement has edited.
  function_ref<void(const SpaceEdit &)> hearKeyEdit;
};

} // namespace ckpt
