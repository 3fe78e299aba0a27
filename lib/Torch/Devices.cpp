#include "Torch/Devices.h"

#include "Container/PersistentIds.h"
#include "IR/Views.h"

namespace ckpt {
namespace {

constexpr StringRef passName = "map-location";

/// `torch.device` is called on a type and perhaps an index.
void retagDevice(Graph &graph, Object &call, StringRef device, Report &report) {
  if (call.arguments().empty() || textOf(call.arguments()[0]) == "meta")
    return;
  auto [type, index] = device.split(':');
  SmallVector<Value *> operands{call.callee(), graph.text(type)};
  if (!index.empty())
    operands.push_back(parseDecimal(graph, index));
  if (llvm::equal(operands, call.operands, [](Value *a, Value *b) { return equal(a, b); }))
    return;
  call.operands = graph.keep<Value *>(operands);
  report.change(passName, "a torch.device became " + device, &call);
}

} // namespace

bool isDeviceName(StringRef text) {
  auto [type, index] = text.split(':');
  unsigned number = 0;
  return llvm::is_contained({"cpu", "cuda", "mps", "xpu", "hpu", "mtia", "npu"}, type) &&
         (type == text || (type != "cpu" && !index.getAsInteger(10, number)));
}

void mapLocation(Graph &graph, StringRef device, Report &report) {
  // Releases before 1.0 need the index in a storage's tag.
  StringRef tag = graph.keep(device == "cuda" ? "cuda:0" : device);
  auto isCudaClass = [](Value *value) {
    return dtypeOfClass(value, "Tensor") && cast<Global>(value)->module == "torch.cuda";
  };
  bool hasCudaClass = llvm::any_of(graph.allGlobals(), isCudaClass);
  walk(graph, [&](Node &node) {
    if (auto *storage = dyn_cast<Storage>(&node);
        storage && storage->device != tag && storage->device != "meta") {
      report.change(passName, "a storage on " + storage->device + " moved to " + tag, storage);
      storage->device = tag;
    }
    if (Object *call = asCallOf(&node, "torch", "device"))
      retagDevice(graph, *call, device, report);
    // Old code keeps a class such as torch.cuda.FloatTensor to say where its tensors go.
    if (hasCudaClass && device == "cpu")
      rewire(node, [&](Value *edge) -> Value * {
        if (!isCudaClass(edge))
          return edge;
        report.change(passName, cast<Global>(edge)->fullName() + " became its CPU class", &node);
        return graph.global("torch", cast<Global>(edge)->name);
      });
  });
}

} // namespace ckpt
