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

  /// `open` maps each file only once, and refuses a name that could lead out of the folder. The
  /// returned name lives as long as the graph.
  struct File {
    StringRef name, bytes;
  };
  Expected<File> open(StringRef name);

  /// Reads a file that holds one save into a separate graph, which the caller may drop once it has
  /// taken the tensors with elementsOf.
  Expected<std::unique_ptr<Graph>> readApart(StringRef name);
  /// Takes a tensor that readApart has read from the file `name`, and returns its elements as an
  /// operation of `graph`.
  Expected<const Operation *> elementsOf(Value *value, StringRef name);

  /// Reads a save into `graph`, without raising it. `raiseAll` then raises all the saves together.
  Expected<Archive *> read(StringRef bytes);
  Expected<Archive *> readFile(StringRef name);
  Error raiseAll();
  /// Makes `root` the one save of the graph.
  void finish(Value *root);

  Graph &graph;

private:
  std::string path;
  llvm::StringMap<File> files;
  /// The graph's copy of each source, by the address of its bytes, so that tied tensors get the
  /// same copy.
  llvm::DenseMap<const char *, const SourceData *> sources;
};

/// A name with a number in it, such as a rank's.
struct NumberedName {
  /// `pattern` has three groups: the text before the number, the number, and the text after it.
  static std::optional<NumberedName> match(const llvm::Regex &pattern, StringRef name);
  std::string withNumber(uint64_t other) const;

  StringRef before, after;
  uint64_t number;
  /// The number is padded with zeros to this many digits.
  size_t width;
};

/// The error for a file that is missing although `evidence` shows that it should exist.
Error missingFile(StringRef name, const Twine &evidence);

} // namespace ckpt
