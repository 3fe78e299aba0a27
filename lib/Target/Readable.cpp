#include "Target/Readable.h"

#include "Data/Swap.h"
#include "IR/Walk.h"
#include "Pickle/Opcodes.h"
#include "Target/TensorLegality.h"
#include "Target/WeightsOnly.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

using Encoding = Tensor::Encoding;

class ReadabilityChecker {
public:
  ReadabilityChecker(Graph &graph, const Release &target, std::optional<Version> python,
                     Report &report)
      : graph(graph), target(target), python(python), profile(*target.profile), report(report) {}

  void run() {
    unsigned highest = isPython2() ? 2 : python && python < Version(3, 8) ? 4 : 5;
    if (graph.protocol > highest)
      report.error("that Python does not read pickle protocol " + Twine(graph.protocol));
    walk(graph, [&](Node &node) {
      if (auto *save = dyn_cast<Archive>(&node))
        checkSave(*save);
      else if (auto *storage = dyn_cast<Storage>(&node))
        checkStorage(*storage);
      else if (auto *tensor = dyn_cast<Tensor>(&node))
        checkTensor(*tensor);
      else if (auto *variable = dyn_cast<Variable>(&node))
        checkVariable(*variable);
      if (graph.python2 && !isPython2())
        forEachEdge(node, [&](Value *edge) { checkString(edge, node); });
    });
  }

private:
  bool isPython2() const { return python && python < Version(3); }

  void needUtility(StringRef name, Value *where) {
    if (!profile.hasGlobal("torch._utils", name))
      report.error(target.name() + " has no " + name, where);
  }

  void checkSave(Archive &save) {
    plainPickle |= save.container == Container::Pickle;
    // Profiles are measured without the safetensors package, to which torch.load hands such files.
    if (save.container == Container::Safetensors && profile.release() < Version(2, 13))
      tensors.reject("safetensors with torch.load, only with the safetensors package", nullptr);
    if (save.container < Container::Pickle && !profile.reads(save.container))
      tensors.reject("the " + nameOf(save.container) + " container", nullptr);
  }

  void checkStorage(Storage &storage) {
    tensors.checkDevice(storage);
    if (plainPickle && storage.encoding == Storage::Encoding::Nested &&
        !profile.hasGlobal("torch.storage", "_load_from_bytes"))
      report.error(target.name() + " has no _load_from_bytes", &storage);
    // With typed storages, torch.load began to put a stand-in in the place of each storage class.
    if (!plainPickle && storage.encoding == Storage::Encoding::List &&
        (profile.hasGlobal("torch.storage", "TypedStorage") ||
         profile.hasGlobal("torch.storage", "_TypedStorage")))
      tensors.reject("a storage that is pickled as a list", &storage);
    if (isa_and_present<SwapData>(storage.data))
      report.error("the file is big-endian, which releases before 2.1 ignore in silence", &storage);
    if (storage.dtype == DType::untyped() && graph.saves[0]->container != Container::Zip)
      tensors.reject("an untyped storage outside a zip", &storage);
  }

  void checkTensor(Tensor &tensor) {
    bool hasScalars = profile.hasFeature("scalars");
    if (tensor.encoding >= Encoding::V1)
      needUtility(rebuilderOf(tensor.encoding), &tensor);
    else if (tensor.encoding == Encoding::State && profile.tensorEncoding() < Encoding::State)
      tensors.reject("tensors as 0.1.10 wrote them", &tensor);
    tensors.checkType(tensor);
    if (tensor.predatesScalars() && tensor.elementCount() == 0 && hasScalars)
      tensors.reject("an empty tensor from before 0.4, which it takes for a scalar", &tensor);
    if (tensor.elementCount() == 0 && tensor.shape.size() > 1 &&
        !profile.hasFeature("empty-shapes"))
      tensors.reject("the shape of an empty tensor", &tensor);
    tensors.checkMarks(tensor);
  }

  void checkVariable(Variable &variable) {
    if (variable.encoding == Variable::Encoding::Rebuild)
      needUtility(variable.attributes() ? "_rebuild_parameter_with_state" : "_rebuild_parameter",
                  &variable);
    else if (variable.encoding > profile.parameterEncoding())
      tensors.reject("parameters as later releases write them", &variable);
  }

  void checkString(Value *value, Node &where) {
    // Loading decodes a class's source too.
    auto *global = dyn_cast<Global>(value);
    Value *string = global ? global->sourceText : value;
    if (string && string->kind == Kind::Str2 && !llvm::isASCII(cast<String>(string)->value))
      report.error("Python 3 cannot be relied on to decode a Python 2 string that is not ASCII",
                   &where);
  }

  Graph &graph;
  const Release &target;
  std::optional<Version> python;
  const Profile &profile;
  Report &report;
  TensorLegality tensors{target, report, "read"};
  bool plainPickle = false;
};

bool usesOnlyRestrictedOpcodes(const Graph &graph) {
  using enum Opcode;
  auto others = graph.opcodes;
  for (Opcode opcode :
       {Proto,          Stop,      Global,  Reduce,     NewObj,     Build,     Mark,
        Tuple,          Tuple1,    Tuple2,  Tuple3,     EmptyTuple, EmptyList, EmptyDict,
        EmptySet,       Append,    Appends, SetItem,    SetItems,   None,      NewTrue,
        NewFalse,       BinInt,    BinInt1, BinInt2,    Long1,      BinFloat,  BinUnicode,
        ShortBinString, BinPersId, BinGet,  LongBinGet, BinPut,     LongBinPut})
    others.reset(static_cast<size_t>(opcode));
  return others.none();
}

} // namespace

void checkReadable(Graph &graph, const Release &target, std::optional<Version> python,
                   Report &report) {
  ReadabilityChecker(graph, target, python, report).run();
}

void checkRestricted(Graph &graph, const fb::RestrictedLoader &loader, Report &report) {
  Container container = graph.saves[0]->container;
  if (container == Container::Pickle)
    report.error("this is a plain pickle, which torch.load does not read");
  if (container == Container::Tar && loader.is_default())
    report.error("weights_only=True does not load the tar container");
  checkWeightsOnly(graph, loader, report);
  for (Variable *variable : collect<Variable>(graph))
    if (!variable->isParameter)
      report.error("weights_only=True does not load torch.autograd.variable.Variable", variable);
  if (!usesOnlyRestrictedOpcodes(graph) && !report.has(Severity::Error))
    report.error(
        "weights_only=True does not load some opcodes of this pickle" +
        (graph.protocol > 2 ? ", which has protocol " + std::to_string(graph.protocol) : ""));
}

} // namespace ckpt
