#include "Formats/Open.h"

#include "Formats/Formats.h"
#include "Formats/Payloads.h"
#include "Formats/WeightsName.h"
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
  Input input{.path = path, .forWeights = forWeights};
  std::string weights;
  if (llvm::sys::fs::is_directory(path)) {
    input.names = TRY(listFolder(path));
    if (const JoinedFormat *format = joinedFormatOf(input.names)) {
      graph.joinedFrom = format->name;
      TRY(format->read(graph, input, report));
      return checkOpened(graph);
    }
    input.path = weights = TRY(findWeights(path));
  }
  // Such a file is many saves in a row, which only the folder's metadata can tell apart.
  if (path.ends_with(".distcp"))
    return fail("this is one part of a distributed checkpoint; give its folder instead: {0}",
                shellWord(folderOf(path)));
  input.file = &graph.keep(TRY(openInput(input.path)));
  input.bytes = input.file->bytes();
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
