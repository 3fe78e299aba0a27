// Gives the tests the evaluator's own numbers, and many comparisons through one engine. It reads a
// JSON list of jobs from the standard input, and prints a JSON object for each:
//   {"file", "source", "inputs", "chain", "train"}  what zoo.py observes of a model
//   {"file", "source", "inputs", "optimizer", "model"}  its parameters after one step
//   {"file", "source", "inputs", "scheduler", "steps"}  its rates and momenta at each step
//   {"file", "source", "other", "target", "weights_only"}  ckpt-verify's report
#include "Formats/Open.h"
#include "IR/Paths.h"
#include "Layers/Lbfgs.h"
#include "Layers/Optimizers.h"
#include "Layers/Packed.h"
#include "Layers/Schedulers.h"
#include "Verify/Compare.h"
#include "Verify/Printing.h"

#include "llvm/Support/MemoryBuffer.h"

using namespace ckpt;
namespace json = llvm::json;

namespace {

std::string textIn(const json::Object &job, StringRef key) {
  return job.getString(key).value_or("").str();
}

Value *valueAt(Graph &graph, StringRef path) {
  Value *found = graph.saves[0]->root();
  for (StringRef rest = path; !rest.empty(); rest = rest.split('.').second)
    forEachChild(*cast<Node>(found), [&](Step step, Value *child) {
      if (step.isNamed() && step.str() == rest.split('.').first)
        found = child;
    });
  return found;
}

void append(json::Array &numbers, const Array &values) {
  Array flat = values("reshape", Shape{-1});
  for (int64_t i = 0, count = flat.extent(0); i < count; ++i)
    numbers.push_back(formatted("{0:e16}", flat("select.int", 0, i).item()));
}

Tensor *firstParameter(Value *module) {
  ModuleView view = *ModuleView::of(module);
  for (Entry entry : view.parameters.entries())
    if (Tensor *tensor = tensorOf(entry.value))
      return tensor;
  for (Entry entry : view.children.entries())
    if (Tensor *tensor = firstParameter(entry.value))
      return tensor;
  return nullptr;
}

void runModel(const json::Object &job, Graph &graph, Run &run, const Arrays &inputs,
              json::Array &numbers) {
  Arrays values;
  for (bool training : {false, true}) {
    if (training && job.getBoolean("train") == false)
      return;
    run.training = training;
    values = inputs;
    for (const json::Value &path : *job.getArray("chain"))
      values = Layer(run, *asLayer(graph, valueAt(graph, *path.getAsString()))).call(values);
    for (const Array &value : ArrayRef(values).take_front(training ? 1 : values.size()))
      append(numbers, value);
  }
  Array backward = values[0]("square")("sum")("backward");
  for (auto &[tensor, parameter] : run.parameters)
    if (tensor == firstParameter(graph.saves[0]->root()))
      append(numbers, parameter("gradient", backward));
}

void stepOptimizer(const json::Object &job, Graph &graph, Run &run, const Array &input,
                   json::Array &numbers) {
  Arrays weights;
  for (StringRef name : {"weight", "bias"}) {
    Tensor &stored = *tensorOf(valueAt(graph, joinPath(textIn(job, "model"), name)));
    weights.push_back(run.loader.numbers(stored, 0, stored.elementCount())(
        "reshape", Shape(stored.shape))("detach")("requires_grad_"));
  }
  Array backward = input("linear", weights[0], weights[1])("square")("sum")("backward");
  Value *optimizer = valueAt(graph, textIn(job, "optimizer"));
  OptimizerView view = *OptimizerView::of(optimizer);
  StringRef kind =
      job.getString("kind").value_or(kindsOfOptimizers(optimizer, optimizer, run).first);
  if (kind == "LBFGS") {
    int64_t rows = weights[1].extent(0);
    Array start = concatenate({weights[0]("reshape", Shape{-1}), weights[1]}, 0)("detach");
    append(numbers, Lbfgs(run, view, start.extent(0)).step(start, [&](const Array &point) {
      Array x = point("detach")("requires_grad_");
      Array loss = input("linear", x("slice.Tensor", 0, 0, -rows)("reshape", Shape{rows, -1}),
                         x("slice.Tensor", 0, -rows))("square")("sum");
      return std::pair(loss.item(), x("gradient", loss("backward")));
    }));
    return;
  }
  std::vector<Table> states = statesOf(view).at(0);
  for (auto [weight, state] : llvm::zip(weights, states)) {
    Array flat = weight("detach")("reshape", Shape{-1});
    Stepper stepper(run, kind, {view.groups[0], state}, flat.extent(0));
    append(numbers, stepper.step(flat, weight("gradient", backward)("reshape", Shape{-1})));
  }
}

Error perform(const json::Object &job, const Registry &registry, Engine &engine) {
  Report report;
  Request request{.input = textIn(job, "file"),
                  .output = textIn(job, "other"),
                  .target = textIn(job, "target"),
                  .source = textIn(job, "source"),
                  .python = textIn(job, "python"),
                  .weightsOnly = job.getBoolean("weights_only") == true};
  Plan plan = TRY(makePlan(request, registry, report));
  if (!request.output.empty()) {
    Judgement judgement = TRY(compareFiles(request.input, request.output, plan, registry, engine));
    printJudgementAsJson(llvm::outs(), request, engine, judgement,
                         judgement.differences.empty() ? Done : Refused);
    return Error::success();
  }

  Graph graph, samples;
  TRY(openGraph(graph, request.input, report));
  TRY(openGraph(samples, textIn(job, "inputs"), report));
  Loader loader(engine, graph);
  Arrays inputs;
  for (auto given = elementsOf(samples.saves[0]->root()); Value *value : *given) {
    Tensor &tensor = *tensorOf(value);
    Array numbers =
        loader.numbers(tensor, 0, tensor.elementCount())("reshape", Shape(tensor.shape));
    inputs.push_back(tensor.dtype->isFloat() ? numbers : numbers("to.dtype", *tensor.dtype));
  }
  Run run{.loader = loader, .release = plan.settings.source, .wantsGradients = true};
  json::Array numbers;
  if (job.get("chain"))
    runModel(job, graph, run, inputs, numbers);
  else if (job.get("scheduler"))
    for (double number : followSchedule(run, valueAt(graph, textIn(job, "scheduler")), nullptr,
                                        *job.getInteger("steps")))
      numbers.push_back(formatted("{0:e16}", number));
  else
    stepOptimizer(job, graph, run, inputs[0], numbers);
  writeJson(llvm::outs(), json::Object{{"numbers", std::move(numbers)}, {"problem", run.problem}});
  return engine.check();
}

} // namespace

int main(int argc, char **argv) {
  llvm::ExitOnError orExit("evaluate: ");
  json::Value jobs = orExit(json::parse(llvm::MemoryBuffer::getSTDIN().get()->getBuffer()));
  std::unique_ptr<Engine> engine = orExit(Engine::launch(argc > 1 ? argv[1] : "cpu"));
  Registry registry;
  for (const json::Value &job : *jobs.getAsArray())
    orExit(perform(*job.getAsObject(), registry, *engine));
}
