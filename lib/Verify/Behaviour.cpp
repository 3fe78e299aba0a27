#include "Verify/Behaviour.h"

#include "Aten/Loader.h"
#include "Driver/Environment.h"
#include "Driver/PythonPackage.h"
#include "Driver/Request.h"
#include "Formats/Open.h"
#include "Support/OutputFile.h"
#include "Support/Process.h"
#include "Support/ScratchFile.h"
#include "Verify/Alignment.h"

namespace ckpt {
namespace {

/// For every release, and Python 2.7 too. It saves the outputs as one flat dict of doubles.
constexpr StringRef runner = R"(
import numbers, os, sys
sys.path = [entry for entry in sys.path if entry]
path, kind, given, code, result = sys.argv[1:]
import torch
from torch.autograd import Variable

def load(path):
    release = [int(part) for part in getattr(torch, "__version__", "0.1").split(".")[:2]]
    options = {"weights_only": False} if release >= [1, 13] else {}
    return torch.load(path, map_location=lambda storage, device: storage, **options)

def load_package(path):
    from importlib import util
    spec = util.spec_from_file_location("checked_package", os.path.join(path, "__init__.py"))
    sys.modules[spec.name] = package = util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package.load("cpu")

load_model = {"package": load_package, "script": lambda path: torch.jit.load(path, "cpu")}.get(kind, load)

def run(model, *inputs, **named):
    if not isinstance(model, torch.nn.Module):
        sys.exit("it holds no model to call; define run(checkpoint, *inputs) in a file for --code")
    model.eval()
    return model(*inputs, **named)

def wrap(value):
    return Variable(value) if torch.is_tensor(value) and not isinstance(value, Variable) else value

def flatten(value, name, into):
    if isinstance(value, numbers.Real) or hasattr(value, "__array_interface__"):
        value = torch.DoubleTensor([float(x) for x in getattr(value, "flat", [value])])
    if isinstance(value, Variable):
        value = value.data
    if torch.is_tensor(value):
        if value.type().count("Complex"):
            value = torch.view_as_real(value)
        into[name] = (value if value.dim() else value.view(-1)).cpu().double().clone()
    elif isinstance(value, (dict, list, tuple)):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            flatten(part, "%s.%s" % (name, key), into)
    elif value is not None:
        into[name] = value if isinstance(value, str) else sys.exit("cannot compare %s" % type(value))
    return into

def main(path, given, code, result, load=load, load_model=load_model, wrap=wrap, flatten=flatten):
    if code:
        sys.path.insert(0, os.path.dirname(os.path.abspath(code)))
        module = __import__(os.path.splitext(os.path.basename(code))[0])
        # Classes that were saved from a script are looked for in __main__.
        for name in dir(module):
            if name == "run" or isinstance(getattr(module, name), type):
                globals()[name] = getattr(module, name)
    inputs = load(given) if given else ()
    named = dict((k, wrap(v)) for k, v in inputs.items()) if isinstance(inputs, dict) else {}
    inputs = () if named else inputs if isinstance(inputs, (list, tuple)) else (inputs,)
    checkpoint = load_model(path)
    torch.manual_seed(0)
    torch.save(flatten(run(checkpoint, *map(wrap, inputs), **named), "output", {}), result)

main(path, given, code, result)
)";

/// The input may be from any release, so each interpreter gets its own conversion. The user's rules
/// are for the model, and do not run on it.
Error convertInput(StringRef input, StringRef interpreter, StringRef output) {
  Registry registry;
  Report report;
  Plan plan = TRY(makePlan({.env = interpreter.str(), .mapLocation = "cpu"}, registry, report));
  Graph graph;
  TRY(openGraph(graph, input, report));
  TRY(runPlan(graph, plan, registry, report));
  return writeFile(output, [&](raw_ostream &out) { return formatOf(graph).writeTo(out, graph); });
}

void compareOutputs(Graph &a, Graph &b, double tolerance, Engine &engine, Judgement &judgement) {
  Alignment alignment(a, b);
  for (const Mismatch &mismatch : alignment.mismatches)
    judgement.differences.push_back({"behaviour", mismatch.at.path.str(), mismatch.message});
  Loader loaderA(engine, a), loaderB(engine, b);
  for (uint32_t index : alignment.tensors) {
    const Pair &pair = alignment.pairs[index];
    uint64_t count = cast<Tensor>(pair.a)->elementCount();
    if (count == 0)
      continue;
    Array expected = loaderA.numbers(*cast<Tensor>(pair.a), 0, count);
    Distance distance = distanceBetween(expected, loaderB.numbers(*cast<Tensor>(pair.b), 0, count));
    judgement.outputs.total = ++judgement.outputs.checked;
    judgement.outputs.distance.take(distance);
    if (!(distance.absolute <= tolerance * std::max(1.0, magnitudeOf(expected))))
      judgement.differences.push_back(
          {"behaviour", pair.path.str(), "the two interpreters compute other numbers", distance});
  }
  if (judgement.outputs.checked == 0)
    judgement.skip("the real interpreters gave no numbers to compare", std::nullopt);
}

} // namespace

Error compareBehaviour(std::array<StringRef, 2> files, const BehaviourRequest &request,
                       Engine &engine, Judgement &judgement) {
  std::array<Graph, 2> outputs;
  std::array<ScratchFile, 2> results;
  for (size_t side : {0, 1}) {
    std::string python = TRY(findInterpreter(request.interpreters[side]));
    ScratchFile input;
    TRY(results[side].create());
    if (!request.input.empty()) {
      TRY(input.create());
      TRY(within(request.input, convertInput(request.input, python, input.path())));
    }
    StringRef kind = isPackage(files[side]) ? "package" : isScriptFile(files[side]) ? "script" : "";
    Answer answer = TRY(ask({python, "-B", "-c", runner, files[side], kind, input.path(),
                             request.code, results[side].path()}));
    std::string failure = formatted("{0} does not run under {1}: {2}", files[side],
                                    request.interpreters[side], answer.lastLine);
    if (!answer.succeeded && side == 0)
      return cannotCheck(failure);
    if (!answer.succeeded) {
      judgement.differences.push_back({"behaviour", "", failure});
      return Error::success();
    }
    Report reading;
    TRY(openGraph(outputs[side], results[side].path(), reading));
  }
  compareOutputs(outputs[0], outputs[1], request.tolerance, engine, judgement);
  return engine.check();
}

} // namespace ckpt
