#include "Formats/Distributed/Dcp.h"

#include "Formats/Formats.h"

namespace ckpt {
namespace {

struct DcpFormat final : JoinedFormat {
  DcpFormat() : JoinedFormat("distributed checkpoint") {}

  bool recognizes(const Input &input) const override {
    return llvm::any_of(input.names, [](StringRef name) {
      return name.ends_with(".distcp") || name == ".metadata" || name == "__0.metadata";
    });
  }

  Error read(Graph &graph, const Input &input, Report &report) const override {
    return readDcp(graph, input, report);
  }

  Error write(Graph &graph, const Output &output) const override { return writeDcp(graph, output); }
};

} // namespace

const JoinedFormat &dcpFormat() {
  static const DcpFormat format;
  return format;
}

} // namespace ckpt
