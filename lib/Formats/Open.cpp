#include "Formats/Open.h"

#include "Container/Container.h"
#include "Formats/Formats.h"
#include "Formats/Payloads.h"
#include "IR/Verifier.h"
#include "Script/Script.h"
#include "Support/Errors.h"
#include "Support/StandardInput.h"
#include "Support/Text.h"
#include "Text/Format.h"
#include "Torch/Raise.h"

#include "llvm/Support/FileSystem.h"

namespace ckpt {

Expected<std::unique_ptr<MappedFile>> openInput(StringRef path) {
  return MappedFile::open(path == "-" ? TRY(keepStandardInput()) : path.str());
}

static Error checkOpened(Graph &graph) {
  TRY(verify(graph));
  return InputPayloads(graph).checkIfSmall(graph);
}

Error openText(Graph &graph, StringRef text) {
  TRY(parseGraph(graph, text, ""));
  TRY(raise(graph));
  return checkOpened(graph);
}

std::string textOfValue(StringRef text) {
  return isTextForm(text) ? text.str()
                          : formatted("ckir {0} save<zip>({1}\n)", textFormVersion, text);
}

Error openGraph(Graph &graph, StringRef path, Report &report, bool forWeights) {
  TRY(refuseDistributed(path));
  Input input{
      .path = path, .forWeights = forWeights, .isFolder = llvm::sys::fs::is_directory(path)};
  if (!input.isFolder) {
    input.file = &graph.keep(TRY(openInput(path)));
    input.bytes = input.file->bytes();
  }
  TRY(formatOf(input).read(graph, input, report));
  return checkOpened(graph);
}

bool isScriptFile(StringRef path) {
  auto file = llvm::expectedToOptional(openInput(path));
  return file && isScript((*file)->bytes());
}

Error checkNotReplaced(StringRef output, ArrayRef<std::string> paths, StringRef role) {
  for (const std::string &path : paths)
    if (llvm::sys::fs::equivalent(path, output))
      return fail("the output would replace {0}, which is {1}; choose another name", quote(path),
                  role);
  return Error::success();
}

} // namespace ckpt
