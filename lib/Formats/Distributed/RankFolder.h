// Opens the files of a folder that many ranks have written, for the graph that joins them.
#pragma once

#include "Data/Operation.h"
#include "Formats/Format.h"
#include "IR/Views.h"

#include "llvm/Support/Regex.h"

namespace ckpt {

class RankFolder {
public:
  RankFolder(Graph &graph, StringRef path) : graph(graph), path(path) {}

  /// Maps a file once. The result's name lives as long as the graph. A name that could lead out of
  /// the folder is refused.
  struct File {
    StringRef name, bytes;
  };
  Expected<File> open(StringRef name);

  /// Reads a file of one save into a graph of its own, which need not outlive the reading.
  Expected<std::unique_ptr<Graph>> readApart(StringRef name);
  /// The elements of a tensor from such a graph, for the one that joins them.
  Expected<const Operation *> elementsOf(Value *value, StringRef name);

  /// Reads a save into the joining graph. It is raised with all the others by `raiseAll`.
  Expected<Archive *> read(StringRef bytes);
  Expected<Archive *> readFile(StringRef name);
  Error raiseAll();
  /// Makes `root` the one save of the graph.
  void finish(Value *root);

  Graph &graph;

private:
  std::string path;
  llvm::StringMap<File> files;
  /// The graph's copies of sources, by their first byte, so that ties show.
  llvm::DenseMap<const char *, const SourceData *> sources;
};

/// A name with a number in it, such as a rank's.
struct NumberedName {
  /// The three groups of `pattern` are what stands before the number, the number and the rest.
  static std::optional<NumberedName> match(const llvm::Regex &pattern, StringRef name);
  std::string withNumber(uint64_t other) const;

  StringRef before, after;
  uint64_t number;
  /// The digits that it is filled up to with zeros.
  size_t width;
};

/// Fails, with the name, for a file that the others show must be there.
Error missingFile(StringRef name, const Twine &evidence);

} // namespace ckpt
