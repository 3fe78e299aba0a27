#include "Driver/Files.h"

#include "Container/Container.h"
#include "Container/Script.h"
#include "IR/Verifier.h"
#include "Support/Errors.h"
#include "Text/Format.h"
#include "Torch/Lower.h"
#include "Torch/Raise.h"

namespace ckpt {

Error openText(Graph &graph, StringRef text, Report &report) {
  TRY(parseGraph(graph, text));
  TRY(raise(graph, report));
  return verify(graph);
}

Error openGraph(Graph &graph, StringRef path, Report &report) {
  const MappedFile &file = graph.keep(TRY(MappedFile::open(path)));
  if (isTextForm(file.bytes()))
    return openText(graph, file.bytes(), report);
  graph.input = &file;
  graph.saves = TRY(readSaves(graph, file.bytes(), report));
  TRY(raise(graph, report));
  return verify(graph);
}

Error openScriptWeights(Graph &graph, StringRef path, Report &report) {
  graph.input = &graph.keep(TRY(MappedFile::open(path)));
  graph.saves = {TRY(readScriptWeights(graph, graph.input->bytes(), report))};
  TRY(raise(graph, report));
  return verify(graph);
}

Error writeCheckpoint(raw_ostream &out, Graph &graph) {
  auto standsAlone = [](Archive *save) {
    return save->container == Container::Zip || save->container == Container::Tar;
  };
  if (graph.saves.size() > 1 && llvm::any_of(graph.saves, standsAlone))
    return fail("only streams and plain pickles can follow one another in a file");
  TRY(lower(graph));
  for (Archive *save : graph.saves)
    TRY(writeSave(out, graph, *save));
  return Error::success();
}

} // namespace ckpt
