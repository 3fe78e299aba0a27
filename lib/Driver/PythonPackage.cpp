#include "Driver/PythonPackage.h"

#include "Data/Evaluate.h"
#include "Driver/Conversion.h"
#include "Formats/Open.h"
#include "IR/Admit.h"
#include "IR/Verifier.h"
#include "Script/Script.h"
#include "Translate/Package.h"

#include "llvm/Support/FileSystem.h"

namespace ckpt {
namespace {

Expected<Package> openAsPackage(Graph &graph, StringRef input, const Plan &plan, Report &report) {
  if (!llvm::sys::fs::is_directory(input))
    graph.input = &graph.keep(TRY(openInput(input)));
  StringRef bytes = graph.input ? graph.input->bytes() : "";
  if (!isScript(bytes) && !isMobileFlatbuffer(bytes)) {
    // A damaged archive has a better cause than this.
    if (Graph other; input != "-")
      TRY(openGraph(other, input, report));
    return fail("--emit=python takes a TorchScript archive, and this holds no code");
  }
  Package package =
      TRY(translateScript(graph, bytes, *plan.target, plan.settings.mapLocation, report));
  TRY(verify(graph));
  return package;
}

} // namespace

Error convertToPackage(const Converter &converter, StringRef input, const Destination &destination,
                       Report &report) {
  Conversion conversion(converter, input, report);
  Graph &graph = *conversion.graph;
  Package package = TRY(openAsPackage(graph, input, conversion.plan, report));
  conversion.takeStock();
  TRY(conversion.edit(/*isFinal=*/false));
  FolderOutput folder(converter.request, destination);
  TRY(folder.create(Readers(graph.pathsRead(), destination.path)));
  TRY(folder.add(weightsFile,
                 [&](raw_ostream &out) { return conversion.writeTo(out, checkpointFormat()); }));
  for (const auto &[name, data] : package.extras) {
    TRY(admitRecord(graph, *data));
    TRY(folder.add(
        name, [&](raw_ostream &out) { return writeData(out, *data, graph.reads).takeError(); }));
  }
  for (const auto &[name, text] : package.sources)
    TRY(folder.add(name, [&](raw_ostream &out) {
      out << text;
      return Error::success();
    }));
  return folder.commit(nullptr);
}

bool isPackage(StringRef path) {
  return llvm::sys::fs::exists(path + "/__init__.py") &&
         llvm::sys::fs::exists(path + "/" + weightsFile);
}

std::string obstacleToPackage(StringRef input, const Plan &given, const Registry &registry) {
  Plan plan = given;
  plan.settings.emit = "python";
  plan.weightsOnly = false;
  Graph graph;
  Report report;
  Error error = openAsPackage(graph, input, plan, report).takeError();
  if (!error)
    error = runPlan(graph, plan, registry, report);
  return error ? llvm::toString(std::move(error)) : "";
}

} // namespace ckpt
