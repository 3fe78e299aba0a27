#include "Harness.h"

#include "Driver/Diff.h"
#include "Driver/Examples.h"
#include "Driver/Reference.h"
#include "Driver/Request.h"
#include "Formats/Open.h"
#include "Formats/Payloads.h"
#include "Formats/WeightsName.h"
#include "IR/Verifier.h"
#include "Info/Contents.h"
#include "Info/Listings.h"
#include "Info/Writers.h"
#include "Support/Limits.h"
#include "Support/ScratchFile.h"
#include "Support/Streams.h"
#include "Target/Readable.h"
#include "Text/Format.h"
#include "Torch/Raise.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace ckpt {
namespace {

void require(Error error, const char *property) {
  if (error)
    llvm::report_fatal_error(Twine(property) + ": " + llvm::toString(std::move(error)));
}

Expected<std::string> collected(Producer produce) {
  std::string bytes;
  llvm::raw_string_ostream out(bytes);
  TRY(produce(out));
  return bytes;
}

void inspect(Graph &graph, const Registry &registry) {
  takeStock(graph, registry);
  // Consulting every release is slow.
  if (graph.nodes().size() % 8 == 0)
    findWriters(graph, registry.profiles());
  for (auto print : {printModuleTree, printModuleGraph, printTensorTable, printClassSources})
    llvm::consumeError(print(llvm::nulls(), graph));
  Report report;
  Locator locator(graph, report);
  checkRestricted(graph, *registry.profiles().all().back().restrictedLoader(), report);
}

Error printAndParse(Graph &graph) {
  std::string text =
      TRY(collected([&](raw_ostream &out) { return printGraph(out, graph, Payloads::Embedded); }));
  Graph parsed;
  require(parseGraph(parsed, text, ""), "printed text must parse");
  return Error::success();
}

Error convert(Graph &graph, const Request &request, const Registry &registry) {
  Report report;
  InputPayloads payloads(graph);
  Plan plan = TRY(makePlan(request, registry, report));
  TRY(runPlan(graph, plan, registry, report));
  TRY(verify(graph));
  TRY(payloads.checkGrowth(graph));
  TRY(Outline::of(graph));
  auto discard = [](StringRef, Producer produce, Archive *) {
    return measure(produce).takeError();
  };
  auto convertIndex = [&](Graph &index) { return convertDcpIndex(index, plan, registry); };
  if (WeightsName names; plan.writesFolder())
    return (plan.writesDcp() ? dcpFormat() : shardedFormat())
        .write(graph, {discard, report, plan.maxShardSize.value_or(UINT64_MAX), &names, true,
                       plan.settings.target, convertIndex});
  const SaveFormat &format = formatOf(graph);
  std::string output = TRY(collected([&](raw_ostream &out) { return format.writeTo(out, graph); }));
  Graph again;
  require(format.readSaves(again, output).takeError(), "a written checkpoint must be readable");
  return Error::success();
}

Request requestFor(StringRef bytes) {
  static const Request requests[] = {
      {},
      {.target = "0.1.6"},
      {.target = "0.3", .python = "2.7"},
      {.target = "1.1", .mapLocation = "cpu"},
      {.target = "1.9", .numpy = "1"},
      {.target = "latest"},
      {.target = "latest", .weightsOnly = true},
      {.target = "safetensors"},
      {.maxShardSize = "16"},
      {.emit = "dcp"},
      {.emit = "dcp", .maxShardSize = "16", .target = "2.1"},
      {.passes = {"state-dict", "add-prefix{prefix=a.}"}},
      {.passes = {"cast{to=f16}", "strip-prefix{prefix=0.}"}},
  };
  return requests[llvm::xxh3_64bits(bytes) % std::size(requests)];
}

constexpr StringRef sample = R"(ckir 1 save<zip>({
  model = module @torch.nn.modules.linear.Linear {
    training = true, in_features = 3, _buffers = ordered {}, _modules = ordered {},
    _parameters = ordered { weight = %w = parameter(tensor<2x3xf32>([1, 2, 3, 4, 5, 6])) }
  },
  weights = state_dict {
    "a.0.weight": tensor<2x3xf32>(%s = storage<6xf32>([1, 2, 3, 4, 5, 6])),
    "a.1.weight": tensor<3x2xf32>(%s, strides = (1, 3)), "a.1.bias": tensor<2xi64>([1, 2])
  }.state({ _metadata = ordered { "": {version = 1}, "a.0": {version = 1} } }),
  optimizer = { state = { 0: { step = 1 } }, param_groups = [{ lr = 0.1, params = [0] }] },
  log = [1, 2.5, "text", (none, b"bytes")]
}))";

} // namespace

Error exerciseGraph(Graph &graph, StringRef bytes) {
  static const Registry registry;
  TRY(raise(graph));
  TRY(verify(graph));
  inspect(graph, registry);
  TRY(printAndParse(graph));
  llvm::consumeError(convert(*graph.copy(), requestFor(bytes), registry));
  return convert(graph, requestFor(bytes), registry);
}

Error exerciseRules(StringRef bytes) {
  ScratchFile file;
  require(file.create(), "the input needs a file");
  StringRef path = file.path();
  require(
      llvm::writeToOutput(path, [&](raw_ostream &out) { return out << bytes, Error::success(); }),
      "the input needs a file");

  Registry registry;
  RuleDiagnostics diagnostics(llvm::nulls());
  TRY(registry.load(path, diagnostics));
  writeReference(llvm::nulls(), registry, /*builtIn=*/false);
  ExampleTally tally;
  runExamples(registry, diagnostics, tally);
  Graph graph;
  require(openText(graph, sample), "the sample must parse");
  // With little left, a loop meets its limit soon.
  TRY(graph.budget.spend(limits::baseValues - 50'000, "the samples"));
  return convert(graph, {.ruleFiles = {path.str()}}, registry);
}

} // namespace ckpt

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  llvm::consumeError(ckpt::fuzz(llvm::toStringRef({data, size})));
  return 0;
}
