// Translates a TorchScript archive into a Python package.
#pragma once

#include "Target/Release.h"

namespace ckpt {

constexpr StringRef weightsFile = "weights.pt";

struct Package {
  /// Each Python file's name and text, with `__init__.py` last.
  std::vector<std::pair<std::string, std::string>> sources;
  /// The archive's extra files, under their names in the package.
  std::vector<std::pair<std::string, const SourceData *>> extras;
};

/// Also replaces the graph's saves with one save, the file of weights. If `device` is not empty, it
/// replaces each device that the code names.
Expected<Package> translateScript(Graph &graph, StringRef archive, const Release &target,
                                  StringRef device, Report &report);

} // namespace ckpt
