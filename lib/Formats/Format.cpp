#include "Formats/Format.h"

#include "Container/CutShort.h"
#include "Formats/Formats.h"
#include "Support/Errors.h"
#include "Torch/Raise.h"

namespace ckpt {

/// Completes the error of a file that is cut short with the tensors that it has lost.
static Error nameLosses(Error error, Graph &graph, Report &report) {
  return llvm::handleErrors(std::move(error), [&](std::unique_ptr<CutShort> cut) {
    if (cut->remains) {
      graph.saves = {cut->remains};
      if (!llvm::errorToBool(raise(graph)))
        cut->nameLosses(graph, report);
    }
    return Error(std::move(cut));
  });
}

Error Format::write(Graph &, const Output &) const { return fail("this format cannot be written"); }

Error Format::writeTo(raw_ostream &out, Graph &graph) const {
  Report unused;
  return write(graph,
               {[&](StringRef, Producer produce, Archive *) { return produce(out); }, unused});
}

Error SaveFormat::read(Graph &graph, const Input &input, Report &report) const {
  graph.input = input.file;
  auto saves = readSaves(graph, input.bytes);
  if (!saves)
    return nameLosses(saves.takeError(), graph, report);
  graph.saves = *saves;
  if (const SaveFormat *named = formatBySuffix(input.path); named && named != this)
    report
        .note(
            formatted("this is not {0}, though from 2.13 torch.load takes it for that by its name",
                      named->traits.name))
        .help = "rename it";
  return raise(graph);
}

Error SaveFormat::write(Graph &graph, const Output &output) const {
  auto standsAlone = [](Archive *save) {
    return save->container != Container::Stream && save->container != Container::Pickle;
  };
  if (graph.saves.size() > 1 && llvm::any_of(graph.saves, standsAlone))
    return fail("only streams and plain pickles can follow one another in a file");
  return output.addFile(
      "",
      [&](raw_ostream &out) -> Error {
        for (Archive *save : graph.saves)
          TRY(writeSave(out, graph, *save));
        return Error::success();
      },
      nullptr);
}

bool checkOneSave(Graph &graph, Report &report) {
  if (graph.saves.size() > 1)
    report.error(formatted("the file holds {0} saves, not one state dict", graph.saves.size()));
  return graph.saves.size() == 1;
}

} // namespace ckpt
