#include "Driver/Examples.h"

#include "Data/Evaluate.h"
#include "Data/Operation.h"
#include "Formats/Open.h"
#include "Formats/Payloads.h"
#include "IR/Paths.h"
#include "IR/Verifier.h"
#include "Passes/Invocation.h"
#include "Passes/Overflows.h"
#include "Passes/TrainingWatch.h"
#include "Support/Text.h"
#include "Text/Format.h"
#include "Torch/Encodings.h"

namespace ckpt {
namespace {

/// The order of an object's attributes, and of `_metadata`, means nothing.
void sortAttributes(Graph &graph) {
  for (Object *object : collect<Object>(graph)) {
    Table attributes = Table::attributesOf(object);
    for (Table table : {attributes, Table::of(attributes.get("_metadata"))})
      if (table) {
        std::vector<std::pair<Value *, Value *>> items;
        for (Entry entry : table.entries())
          items.emplace_back(entry.key, entry.value);
        llvm::stable_sort(items,
                          [](auto &a, auto &b) { return textOf(a.first) < textOf(b.first); });
        table.assign(items);
      }
  }
}

/// An example states the numbers that a pass computes or moves, and not the expression.
Error evaluateArithmetic(Graph &graph) {
  for (Storage *storage : collect<Storage>(graph))
    if (const Data *data = storage->data;
        computes(data) || (isa_and_present<Operation>(data) && data->size <= limits::chunkBytes))
      storage->data = graph.make<SourceData>(TRY(graph.keep(data->size, [&](raw_ostream &out) {
        return writeData(out, *data, graph.reads).takeError();
      })));
  return Error::success();
}

/// Says where two texts part.
Error compare(StringRef found, StringRef expected, StringRef complaint) {
  if (found == expected)
    return Error::success();
  while (found.split('\n').first == expected.split('\n').first) {
    found = found.split('\n').second;
    expected = expected.split('\n').second;
  }
  auto line = [](StringRef text) { return text.split('\n').first.trim().rtrim(','); };
  return fail("{0}: `{1}` stands where `{2}` should", complaint, line(found), line(expected));
}

class ExampleRunner {
public:
  ExampleRunner(const Registry &registry, RuleDiagnostics &diagnostics, const Syntax &example)
      : registry(registry), diagnostics(diagnostics), example(example) {}

  Error run(const Pass &pass) {
    Invocation forwards = TRY(Invocation::of(pass, nameIn(example)));
    forwards.isExample = true;
    std::string given =
        TRY(within("the example's input", apply(nameIn(child(example, 0)), nullptr)));
    Expected<std::string> outcome = apply(given, &forwards);
    StringRef expectation = nameIn(child(example, 1));
    if (example.flag()) {
      std::string refusal = llvm::toString(outcome.takeError());
      if (refusal.empty() || !StringRef(refusal).contains(expectation))
        return fail("expected a refusal with {0}, but {1}", quote(expectation),
                    refusal.empty() ? "there was none" : "got: " + refusal);
      return Error::success();
    }
    std::string once = TRY(within("the pass refused", std::move(outcome)));
    TRY(compare(once, TRY(within("the example's result", apply(expectation, nullptr))),
                "the result differs"));
    TRY(checkSecondRun(forwards, once));
    if (!pass.reversible || once == given || nameIn(example).contains("direction"))
      return Error::success();
    Invocation backwards = forwards;
    backwards.direction = Direction::Down;
    return compare(TRY(within("going down, the pass refused", apply(once, &backwards))), given,
                   "down does not undo up");
  }

private:
  Error checkSecondRun(const Invocation &invocation, StringRef once) {
    Expected<std::string> twice = apply(once, &invocation);
    if (!invocation.pass->product.empty())
      return compare(TRY(within("a second run refused", std::move(twice))), once,
                     "a pass with `since` must leave its own output alone");
    if (llvm::expectedToOptional(std::move(twice)).value_or(once.str()) != once)
      diagnostics.note(
          example.line(), example.column(),
          "a second run would change this output again, so the pass must run on a file only once");
    return Error::success();
  }

  /// The text of a value, or of a whole file, after a pass or as it is.
  Expected<std::string> apply(StringRef text, const Invocation *invocation) {
    std::string file = textOfValue(text);
    Graph graph;
    Report report;
    TRY(openText(graph, file));
    InputPayloads payloads(graph);
    if (invocation) {
      RuleSettings settings;
      Workspace workspace(graph, report, registry.profiles(), settings, registry.programs());
      NativeEncodings encodings(graph);
      TrainingWatch watch(workspace);
      TRY(watch.run(*invocation));
      watch.finish();
      encodings.applyToNewTensors(graph, report);
    }
    TRY(report.outcome());
    TRY(verify(graph));
    TRY(payloads.checkGrowth(graph));
    TRY(judgeArithmetic(graph, report, /*written=*/false));
    TRY(report.outcome());
    TRY(evaluateArithmetic(graph));
    sortAttributes(graph);
    std::string result;
    llvm::raw_string_ostream out(result);
    TRY(printGraph(out, graph, Payloads::Embedded));
    return result;
  }

  const Registry &registry;
  RuleDiagnostics &diagnostics;
  const Syntax &example;
};

} // namespace

unsigned runExamples(const Registry &registry, RuleDiagnostics &diagnostics, ExampleTally &tally) {
  unsigned before = tally.passed + tally.failed;
  for (const Pass &pass : registry.passes()) {
    if (pass.builtIn)
      continue;
    diagnostics.setFile(str(pass.rule.file->name()), str(pass.rule.file->source()));
    for (const Syntax *example : each(pass.rule.syntax->examples())) {
      Error error = ExampleRunner(registry, diagnostics, *example).run(pass);
      ++(error ? tally.failed : tally.passed);
      if (error)
        diagnostics.error(*example, llvm::toString(std::move(error)));
    }
  }
  return tally.passed + tally.failed - before;
}

} // namespace ckpt
