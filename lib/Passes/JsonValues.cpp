#include "Passes/JsonValues.h"

#include "Support/Json.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {

static Expected<Value *> valueOf(Graph &graph, StringRef text, unsigned depth) {
  if (depth > limits::nesting)
    return fail("it is nested more than {0} deep", limits::nesting);
  TRY(graph.budget.spend(1 + Budget::costOf(text), "its JSON values"));
  if (text.starts_with("{")) {
    auto *object = graph.node<Dict>();
    for (const auto &[key, value] : TRY(parseJsonObject(text)))
      object->setItem(graph.text(key), TRY(valueOf(graph, value, depth + 1)));
    return object;
  }
  if (text.starts_with("[")) {
    List *array = graph.list({});
    for (StringRef element : TRY(parseJsonArray(text)))
      array->append(TRY(valueOf(graph, element, depth + 1)));
    return array;
  }
  if (text.starts_with("\""))
    return graph.text(TRY(parseJsonString(text)));
  if (text == "null")
    return graph.none();
  if (text == "true" || text == "false")
    return graph.boolean(text == "true");
  if (Value *integer = parseDecimal(graph, text))
    return integer;
  if (double real = 0; !text.empty() && llvm::to_float(text, real))
    return graph.real(real);
  return fail("{0} is not a JSON value{1}", quote(text), atByte(text));
}

Expected<Value *> valueOfJson(Graph &graph, StringRef text) {
  if (text.size() > limits::jsonBytes)
    return fail("it is longer than the limit of {0} bytes", limits::jsonBytes);
  text.consume_front("\xef\xbb\xbf");
  if (text.contains('\0'))
    return fail("it is not text in UTF-8; save it as that");
  return valueOf(graph, text.trim(), 0);
}

} // namespace ckpt
