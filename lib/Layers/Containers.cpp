// The modules that only call others.
#include "Layers/Definitions.h"

namespace ckpt {
namespace {

/// The first layer with weights knows how many channels or features come in.
Arrays chainInputs(Layer &m, const Probe &probe) {
  std::vector<Layer> chain = m.children();
  auto sized = llvm::find_if(
      chain, [](const Layer &link) { return link.weightCount() > 0 && link.kind() != "Quantize"; });
  if (chain.empty())
    return anyShape(m, probe);
  Layer &first = sized == chain.end() ? chain[0] : *sized;
  Arrays inputs = first.inputsFor(probe);
  // A recurrent layer further on takes only sequences.
  if (first.kind() == "Linear" && probe.rank == 3 && !inputs.empty())
    inputs[0] = inputs[0]("unsqueeze", 0);
  return inputs;
}

Arrays chain(Layer &m, const Arrays &inputs) {
  Arrays values = inputs;
  for (Layer &link : m.children())
    values = link.call(values);
  return values;
}

} // namespace

ArrayRef<Definition> containers() {
  static constexpr Definition all[] = {{"Sequential DataParallel", chainInputs, chain}};
  return all;
}

} // namespace ckpt
