// Recurrent layers and their cells.
#include "Layers/Definitions.h"

namespace ckpt {
namespace {

Arrays sequences(Layer &m, const Probe &probe) {
  return {probe.noise({4, 3, m.integer("input_size")})};
}

/// Since 1.4 the layer runs on its cached list, which only a hook brings up to date.
Arrays weightsOf(Layer &m, int64_t layers, int64_t directions, bool projects) {
  SmallVector<StringRef> kinds{"weight_ih", "weight_hh"};
  if (m.flag("bias"))
    kinds.append({"bias_ih", "bias_hh"});
  if (projects)
    kinds.push_back("weight_hr");
  auto cached = m.computed.empty() ? elementsOf(m.find("_flat_weights", {1, 4})) : std::nullopt;
  Arrays weights;
  for (int64_t i = 0; i < layers * directions && m.run.problem.empty(); ++i)
    for (StringRef kind : kinds) {
      Array named = m.weight(
          formatted("{0}_l{1}{2}", kind, i / directions, i % directions ? "_reverse" : ""));
      bool isCached = cached && weights.size() < cached->size();
      weights.push_back(isCached ? m.load((*cached)[weights.size()], nullptr) : named);
    }
  return weights;
}

Arrays recurrence(Layer &m, const Arrays &x) {
  // ATen trusts the rank of the input.
  if (x[0].shape().size() != 3) {
    m.run.fail("its input is not a batch of sequences");
    return x;
  }
  bool batchFirst = m.flag("batch_first"), bidirectional = m.flag("bidirectional");
  int64_t layers = m.integer("num_layers"), directions = bidirectional ? 2 : 1;
  int64_t hidden = m.integer("hidden_size"), projected = m.integer("proj_size", 0, {1, 8});
  auto state = [&](int64_t size) {
    return x[0].engine().zeros({layers * directions, x[0].extent(batchFirst ? 0 : 1), size});
  };
  std::string mode = m.text("mode").lower();
  Arrays start{state(projected ? projected : hidden), state(hidden)};
  Array results = x[0](mode + ".input", mode == "lstm" ? Argument(start) : Argument(start[0]),
                       weightsOf(m, layers, directions, projected > 0), m.flag("bias"), layers,
                       m.real("dropout"), m.run.training, bidirectional, batchFirst);
  return mode == "lstm" ? Arrays{results[0], results[1], results[2]}
                        : Arrays{results[0], results[1]};
}

/// An LSTM cell's pair of states is the second and third input.
Arrays cellInputs(Layer &m, const Probe &probe) {
  Arrays inputs{probe.noise({3, m.integer("input_size")})};
  for (int states = m.kind() == "LSTMCell" ? 2 : 1; states > 0; --states)
    inputs.push_back(probe.noise({3, m.integer("hidden_size")}));
  return inputs;
}

Arrays cell(Layer &m, const Arrays &x) {
  bool lstm = m.kind() == "LSTMCell";
  std::string name = lstm                    ? "lstm"
                     : m.kind() == "GRUCell" ? "gru"
                                             : "rnn_" + m.text("nonlinearity").str();
  Array next =
      x[0](name + "_cell", lstm ? Argument(Arrays{x[1], x[2]}) : Argument(x[1]),
           m.weight("weight_ih"), m.weight("weight_hh"), m.tensor("bias_ih"), m.tensor("bias_hh"));
  return lstm ? Arrays{next[0], next[1]} : Arrays{next};
}

} // namespace

ArrayRef<Definition> recurrent() {
  static constexpr Definition all[] = {
      {"RNN GRU LSTM RNNBase", sequences, recurrence},
      {"RNNCell GRUCell", cellInputs, cell, 2},
      {"LSTMCell", cellInputs, cell, 3},
  };
  return all;
}

} // namespace ckpt
