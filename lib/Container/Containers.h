// The reader and the writer of each container.
#pragma once

#include "IR/Graph.h"
#include "Support/Cursor.h"

namespace ckpt {

bool isTar(StringRef bytes);
Expected<Archive *> readTar(Graph &graph, StringRef bytes);
Error writeTar(raw_ostream &out, Graph &graph, Archive &save);

bool isStream(StringRef bytes);
bool isStreamMagic(Value *value);
Expected<Archive *> readStream(Graph &graph, Cursor &cursor);
Error writeStream(raw_ostream &out, Graph &graph, Archive &save);

bool isZip(StringRef bytes);
Expected<Archive *> readZip(Graph &graph, StringRef bytes);
/// The checked bytes of a zip entry, inflated if need be.
Expected<StringRef> recordContent(Graph &graph, const SourceData &entry);
/// Reads the module and the constants of a TorchScript archive, from entries that the graph keeps.
Expected<std::pair<Value *, Value *>> readScriptRecords(Graph &graph, ArrayRef<SourceData> entries);
Error writeZip(raw_ostream &out, Graph &graph, Archive &save);

/// Writes the object of a save, with any saves nested in it.
Error writeObject(raw_ostream &out, Graph &graph, Archive &save,
                  function_ref<Value *(Value *)> persistentId);

/// What a file is, and what to do about it, if it is often mistaken for a checkpoint.
std::optional<std::string> describeLookalike(StringRef bytes);

/// Where a zip archive keeps TorchScript, which makes it no checkpoint.
struct CodeFolder {
  StringRef path, kind;
};
std::optional<CodeFolder> findCodeFolder(ArrayRef<SourceData> entries);

bool holdsExportedProgram(ArrayRef<SourceData> entries);

/// Says what a zip or tar archive holds, which is no checkpoint itself.
Error refuseArchive(StringRef format, ArrayRef<SourceData> members);

} // namespace ckpt
