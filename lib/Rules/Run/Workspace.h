// What the passes of one run share.
#pragma once

#include "IR/Report.h"
#include "IR/Subjects.h"
#include "Rules/Language/Program.h"
#include "Rules/Run/Ancestry.h"
#include "Rules/Run/Places.h"
#include "Rules/Run/WorkLimit.h"

namespace ckpt {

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
};

} // namespace ckpt
