// The `.ckir` text form, as a file that stands alone.
#include "Formats/Formats.h"
#include "Support/Errors.h"
#include "Text/Format.h"
#include "Torch/Raise.h"

namespace ckpt {
namespace {

struct TextFormat final : Format {
  bool recognizes(const Input &input) const override { return isTextForm(input.bytes); }

  Error read(Graph &graph, const Input &input, Report &) const override {
    TRY(parseGraph(graph, input.bytes, input.file ? input.file->path() : ""));
    return raise(graph);
  }

  Error write(Graph &graph, const Output &output) const override {
    return output.addFile(
        "", [&](raw_ostream &out) { return printGraph(out, graph, Payloads::Embedded); }, nullptr);
  }
};

} // namespace

const Format &textFormat() {
  static const TextFormat format;
  return format;
}

} // namespace ckpt
