// Works out which torch class a class derives from. A pickle does not say.
#pragma once

#include "IR/Graph.h"
#include "Rules/Language/Settings.h"
#include "Target/Profiles.h"

namespace ckpt {

class Ancestry {
public:
  Ancestry(Graph &graph, const Profiles &profiles, const RuleSettings &settings)
      : graph(graph), profiles(profiles), settings(settings) {}

  /// The class itself if it is torch's; otherwise what `--assume` or its embedded source says.
  const fb::Class *baseOf(Global &name);
  /// A torch class by its public or its full name.
  const fb::Class *findClass(StringRef name);

  /// Whether the class's own full or public name fits one of the patterns.
  bool is(Global &name, ArrayRef<std::string> patterns);
  /// Whether the name of a torch class, or of one of its bases, fits one of the patterns.
  bool derives(const fb::Class &facts, ArrayRef<std::string> patterns);

private:
  using Names = SmallVector<StringRef, 2>;

  /// Adds a class's full name, and its public one if it is torch's.
  void addNames(Names &names, StringRef fullName);
  const fb::Class *fromSource(Global &name, unsigned depth);

  Graph &graph;
  const Profiles &profiles;
  const RuleSettings &settings;
  llvm::DenseMap<Global *, const fb::Class *> bases;
  llvm::StringMap<const fb::Class *> byName;
  llvm::DenseMap<Global *, Names> ownNames;
  llvm::DenseMap<const fb::Class *, Names> lineages;
};

} // namespace ckpt
