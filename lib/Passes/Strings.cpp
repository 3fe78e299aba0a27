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
  auto *state = dyn_cast_if_present<Tuple>(call.finalState());
  // An array's state is its version, shape, type, order and data; a masked one adds its mask.
  if (callee->isUnder("numpy") && callee->name.ends_with("reconstruct") && state &&
      state->operands.size() >= 5)
    return &state->operands[4];
  return nullptr;
}

/// Puts a string of the kind that `choose` gives in the place of each. Strings never change, since
/// copies of a graph share them.
void retypeStrings(Graph &graph, function_ref<Kind(String &)> choose,
                   function_ref<void(String &)> notice = nullptr) {
  SideTable<Value *> retyped;
  walk(graph, [&](Node &node) {
    rewire(node, [&](Value *edge) {
      auto *string = dyn_cast<String>(edge);
      if (!string)
        return edge;
      Value *&result = retyped[string];
      if (result)
        return result;
      Kind kind = choose(*string);
      result = kind == string->kind ? string : graph.borrow(kind, string->value);
      if (notice && result != string)
        notice(*cast<String>(result));
      return result;
    });
  });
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
          cast<Tuple>(call->finalState())->operands.size() > 5)
        markAsData(edge[1]);
    }
  auto choose = [](String &string) {
    if (string.kind != Kind::Str2)
      return string.kind;
    return llvm::json::isUTF8(string.value) ? Kind::Text : Kind::Bytes;
  };
  retypeStrings(graph, choose, [&](String &string) {
    if (string.kind == Kind::Bytes)
      report.warning("a Python 2 string is not UTF-8, so it is taken as data and became bytes",
                     &string);
  });
  report.change(passName, "Python 2 strings became text or bytes");
}

void convertStringsToPython2(Graph &graph, Report &report) {
  // In a file of Python 2's own, `unicode` was a choice.
  if (std::exchange(graph.python2, true))
    return;
  retypeStrings(graph, [](String &string) {
    return string.kind == Kind::Bytes || llvm::isASCII(string.value) ? Kind::Str2 : string.kind;
  });
  report.change(passName, "bytes and ASCII text became Python 2 strings");
}

} // namespace ckpt
