// The records of a TorchScript archive, and the readers of each layout. Private to this library.
#pragma once

#include "Script/Script.h"

#include <map>

namespace ckpt {

struct ScriptArchive {
  /// Nothing if these are the entries of some other zip archive.
  static std::optional<ScriptArchive> of(ArrayRef<SourceData> entries);

  /// Through 1.2, JSON describes the modules. Later a pickle does.
  bool isJson() const { return !records.contains("constants.pkl"); }
  Expected<const SourceData *> record(StringRef name) const;
  /// The checked bytes of a record.
  Expected<StringRef> content(Graph &graph, StringRef name) const;

  /// "TorchScript archive" or "mobile archive".
  StringRef kind;
  ArrayRef<SourceData> entries;
  /// By their names within the archive's folder.
  std::map<StringRef, const SourceData *> records;
};

/// What an archive holds, as its module's `state_dict()` divides it.
struct ScriptState {
  std::vector<std::pair<std::string, Value *>> weights;
  /// The paths of tensors that are attributes, but neither parameters nor buffers.
  std::vector<std::string> otherTensors;
  /// Whether the code has tensors of its own, which have no names.
  bool hasConstants = false;
};

Expected<ScriptState> readJsonState(Graph &graph, const ScriptArchive &archive);
Expected<ScriptState> readPickledState(Graph &graph, const ScriptArchive &archive);

Expected<ScriptFacts> inspectMobileFlatbuffer(StringRef bytes);
Error refuseMobileFlatbuffer();

} // namespace ckpt
