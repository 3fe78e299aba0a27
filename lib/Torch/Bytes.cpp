#include "Torch/Bytes.h"

#include "Support/Errors.h"

namespace ckpt {
namespace {

std::optional<StringRef> latin1Text(Value *value) {
  if (Object *empty = asCallOf(value, "builtins", "bytes"); empty && empty->arguments().empty())
    return "";
  Object *call = asCallOf(value, "_codecs", "encode");
  if (!call || call->arguments().size() != 2 || textOf(call->arguments()[1]) != "latin1")
    return std::nullopt;
  return textOf(call->arguments()[0]);
}

Error encodeLatin1(raw_ostream &out, StringRef text) {
  uint8_t lead = 0;
  bool fits = true;
  std::string bytes;
  forEachChunk(text, [&](StringRef chunk) {
    bytes.clear();
    for (uint8_t unit : chunk.bytes()) {
      fits &= unit <= 0xc3;
      if (unit >= 0xc0)
        lead = unit;
      else
        bytes += static_cast<char>(unit < 0x80 ? unit : lead << 6 | (unit & 0x3f));
    }
    out << bytes;
  });
  return fits ? Error::success() : fail("a bytes value holds a character beyond Latin-1");
}

} // namespace

bool isBytes(Value *value) {
  return value->kind == Kind::Bytes || value->kind == Kind::Str2 || latin1Text(value);
}

bool mayHoldBytes(const Graph &graph) {
  return graph.hasBinaryStrings() || llvm::any_of(graph.allGlobals(), [](Global *global) {
           return global->is("builtins", "bytes") || global->is("_codecs", "encode");
         });
}

Expected<StringRef> bytesOf(Graph &graph, Value *value, uint64_t most) {
  auto text = latin1Text(value);
  if (!text)
    return cast<String>(value)->value.take_front(most);
  StringRef part = text->take_front(llvm::SaturatingAdd(most, most));
  return TRY(graph.keep(part.size(), [&](raw_ostream &out) { return encodeLatin1(out, part); }))
      .take_front(most);
}

} // namespace ckpt
