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
/// The content of a zip entry, inflated if it is compressed, with its CRC checked.
Expected<StringRef> recordContent(Graph &graph, const SourceData &entry);
/// Reads the module and the constants of a TorchScript archive, from entries that the graph keeps.
Expected<std::pair<Value *, Value *>> readScriptRecords(Graph &graph, ArrayRef<SourceData> entries);
Error writeZip(raw_ostream &out, Graph &graph, Archive &save);

/// Writes the object of a save, with any saves nested in it.
Error writeObject(raw_ostream &out, Graph &graph, Archive &save,
                  function_ref<Value *(Value *)> persistentId,
                  function_ref<String *(Storage &)> storageKey = nullptr);

/// If `bytes` is a kind of file that is often mistaken for a checkpoint, returns a message that
/// says what it is and what to do.
std::optional<std::string> describeLookalike(StringRef bytes);

/// The folder in which a zip archive keeps TorchScript code. Such an archive is not a checkpoint.
struct CodeFolder {
  StringRef path, kind;
};
std::optional<CodeFolder> findCodeFolder(ArrayRef<SourceData> entries);

bool holdsExportedProgram(ArrayRef<SourceData> entries);

/// The error for a zip or tar archive that is not a checkpoint. It says what the archive holds.
Error refuseArchive(StringRef format, ArrayRef<SourceData> members);

} // namespace ckpt
