#include "Passes/Strings.h"

#include "IR/Views.h"
#include "IR/Walk.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace ckpt {
namespace {

constexpr StringRef passName = "python-strings";

/// The edge of `call` that holds raw bytes, for the classes that Python 2 pickled so.
Value **dataEdge(Object &call) {
  Global *callee = call.global();
  MutableArrayRef<Value *> arguments = call.arguments();
  if (!callee || arguments.empty())
    return nullptr;
  if (callee->isUnder("numpy") && callee->name == "scalar")
    return &arguments.back();
  if (callee->module == "datetime" ||
      (callee->is("builtins", "bytearray") && arguments.size() == 1))
    return &arguments.front();
  auto *state = call.mutations.empty() ? nullptr : dyn_cast<Tuple>(call.mutations.back().value);
  // An array's state is its version, shape, type, order and data; a masked one adds its mask.
  if (callee->isUnder("numpy") && callee->name.ends_with("reconstruct") && state &&
      state->operands.size() >= 5)
    return &state->operands[4];
  return nullptr;
}

} // namespace

void convertStringsToPython3(Graph &graph, Report &report) {
  if (!std::exchange(graph.python2, false))
    return;
  auto markAsData = [&](Value *&edge) {
    if (edge->kind == Kind::Str2)
      edge = graph.borrow(Kind::Bytes, cast<String>(edge)->value);
  };
  // One string can be both, as a single character is, so data is told apart first.
  for (Object *call : collect<Object>(graph))
    if (Value **edge = dataEdge(*call)) {
      markAsData(*edge);
      if (call->global()->name == "_mareconstruct" &&
          cast<Tuple>(call->mutations.back().value)->operands.size() > 5)
        markAsData(edge[1]);
    }
  walk(graph, [&](Node &node) {
    forEachEdge(node, [&](Value *edge) {
      if (edge->kind != Kind::Str2)
        return;
      edge->kind = llvm::json::isUTF8(cast<String>(edge)->value) ? Kind::Text : Kind::Bytes;
      if (edge->kind == Kind::Bytes)
        report.warning("a Python 2 string is not UTF-8, so it is taken as data and became bytes",
                       edge);
    });
  });
  report.change(passName, "Python 2 strings became text or bytes");
}

void convertStringsToPython2(Graph &graph, Report &report) {
  // In a file of Python 2's own, `unicode` was a choice.
  if (std::exchange(graph.python2, true))
    return;
  walk(graph, [&](Node &node) {
    forEachEdge(node, [&](Value *edge) {
      auto *string = dyn_cast<String>(edge);
      if (string && (string->kind == Kind::Bytes || llvm::isASCII(string->value)))
        string->kind = Kind::Str2;
    });
  });
  report.change(passName, "bytes and ASCII text became Python 2 strings");
}

} // namespace ckpt
