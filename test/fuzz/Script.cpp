// Fuzzes the translation of TorchScript. Each record of the input is `<file>NAME`, a line break and
// its content.
#include "BuiltIn/BuiltIn.h"
#include "Container/ZipFile.h"
#include "Data/Evaluate.h"
#include "Harness.h"
#include "Translate/Package.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {

Error fuzz(StringRef bytes) {
  Graph graph;
  std::string archive;
  llvm::raw_string_ostream out(archive);
  ZipWriter zip(out);
  for (StringRef file : llvm::split(bytes, "<file>"))
    if (auto [name, content] = file.split('\n'); !name.empty() && name.size() < limits::nameBytes)
      TRY(zip.add("a/" + name, [&](raw_ostream &to) {
        return writeData(to, SourceData(content), graph.reads);
      }));
  zip.finish();
  Report report;
  Release target = TRY(findRelease(bytes.size() % 4 ? "latest" : "1.9", builtInProfiles(), report));
  // Whatever the archive holds, the code is printable ASCII in files with plain names.
  for (const auto &[name, text] : TRY(translateScript(graph, archive, target, "", report)).sources)
    if (name.find('/') != std::string::npos ||
        !llvm::all_of(name + text, [](char c) { return llvm::isPrint(c) || c == '\n'; }))
      std::abort();
  return Error::success();
}

} // namespace ckpt
