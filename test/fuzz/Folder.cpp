// Fuzzes the readers of distributed checkpoints. Each file of the input is `<file>NAME`, a line
// break and its content.
#include "Formats/Open.h"
#include "Harness.h"
#include "Support/Errors.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

namespace ckpt {

Error fuzz(StringRef bytes) {
  llvm::SmallString<128> folder;
  TRY(llvm::errorCodeToError(llvm::sys::fs::createUniqueDirectory("ckpt-fuzz", folder)));
  llvm::scope_exit remove([&] { std::ignore = llvm::sys::fs::remove_directories(folder); });
  for (StringRef file : llvm::split(bytes, "<file>"))
    if (auto [name, content] = file.split('\n'); isFileName(name))
      TRY(writeFile(pathIn(folder, name),
                    [&](raw_ostream &out) { return out << content, Error::success(); }));
  Graph graph;
  Report report;
  TRY(openGraph(graph, folder, report));
  return exerciseGraph(graph, bytes);
}

} // namespace ckpt
