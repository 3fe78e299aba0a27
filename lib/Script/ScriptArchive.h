// The records of a TorchScript archive, and the readers of each layout. Private to this library.
#pragma once

#include "Script/Script.h"
#include "Script/ScriptProgram.h"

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
  Expected<unsigned> version(Graph &graph) const;
  std::vector<StringRef> codeRecords() const;
  Error checkCodeSize() const;
  /// Parses one of the codeRecords().
  Expected<syntax::Block> code(Graph &graph, StringRef name) const;

  /// "TorchScript archive" or "mobile archive".
  StringRef kind;
  ArrayRef<SourceData> entries;
  /// By their names within the archive's folder.
  std::map<StringRef, const SourceData *> records;
};

/// Adds the classes and functions of one record of code.
Error declareRecord(Graph &graph, const ScriptArchive &archive, StringRef record,
                    ScriptProgram &program);
Error declareMethod(ScriptClass &owner, syntax::Statement definition);

Error readJsonProgram(Graph &graph, const ScriptArchive &archive, ScriptProgram &program);

Expected<ScriptFacts> inspectMobileFlatbuffer(StringRef bytes);
Error refuseMobileFlatbuffer();

} // namespace ckpt
