// Dynamically quantized layers, which round each input to levels that fit its range.
#include "Layers/Definitions.h"
#include "Layers/Packed.h"

namespace ckpt {
namespace {

/// A linear layer that rounds its input to 7 bits, or else to 8.
struct Projection {
  Array operator()(const Array &input) const {
    if (!packed.hasIntegers)
      return input("linear", packed.weight, packed.bias);
    Array lowest = input("min")("clamp_max", 0), highest = input("max")("clamp_min", 0);
    Array scale = (highest - lowest) / (reducesRange ? 127 : 255);
    scale = scale("masked_fill.Scalar", scale("eq.Scalar", 0), 0.1);
    Array zero = (-lowest / scale)("round");
    Array levels = ((input / scale)("round") + zero)("clamp", 0, 255);
    return ((levels - zero) * scale)("linear", packed.weight, packed.bias);
  }

  PackedLinear packed;
  bool reducesRange;
};

Arrays floatInputs(Layer &m, const Probe &probe) {
  return definitionOf(m.kind() == "LinearReLU" ? "Linear" : m.kind())->inputs(m, probe);
}

Arrays linear(Layer &m, const Arrays &x) {
  bool rectifies = m.kind() == "LinearReLU";
  Array result = Projection{unpackLinear(m, m.find("_packed_params")),
                            rectifies || m.integer("version", 0, {1, 6}) >= 4}(x[0]);
  return {rectifies ? result("relu") : result};
}

/// The next state, from the two projections. An LSTM's is a pair.
Arrays advance(Layer &m, const Array &ofInput, const Array &ofHidden, const Arrays &state) {
  if (m.kind().starts_with("RNN"))
    return {(ofInput + ofHidden)(m.text("nonlinearity") == "relu" ? "relu" : "tanh")};
  if (m.kind().starts_with("LSTM")) {
    Array gates = (ofInput + ofHidden)("chunk", 4, -1);
    Array cell = gates[1]("sigmoid") * state[1] + gates[0]("sigmoid") * gates[2]("tanh");
    return {gates[3]("sigmoid") * cell("tanh"), cell};
  }
  Array given = ofInput("chunk", 3, -1), hidden = ofHidden("chunk", 3, -1);
  Array fresh = (given[2] + (given[0] + hidden[0])("sigmoid") * hidden[2])("tanh");
  return {(state[0] - fresh) * (given[1] + hidden[1])("sigmoid") + fresh};
}

Arrays cell(Layer &m, const Arrays &x) {
  auto project = [&](StringRef name) {
    return Projection{unpackLinear(m, m.find(name)), !m.predates({1, 8})};
  };
  return advance(m, project("_packed_weight_ih")(x[0]), project("_packed_weight_hh")(x[1]),
                 Arrays(ArrayRef(x).drop_front()));
}

/// One layer in one direction, over a sequence whose first axis is time.
Array sweep(Layer &m, Value *packed, const Array &input) {
  SmallVector<Value *> parts = unpack(m.run, packed, 5);
  auto halves = elementsOf(parts[4]).value_or(SmallVector<Value *>());
  halves.resize(2, m.run.loader.graph.none());
  auto flags = integersOf(parts[3]);
  bool reduces = flags && !flags->empty() && flags->front() != 0;
  // All steps of the input are projected at once, and so share one scale.
  Array projected = Projection{unpackLinear(m, halves[0]), reduces}(input);
  Projection recur{unpackLinear(m, halves[1]), reduces};
  Arrays state(2, input.engine().zeros({input.extent(1), m.integer("hidden_size")})), outputs;
  for (int64_t step = 0, length = input.extent(0); step < length; ++step) {
    state = advance(m, projected("select.int", 0, step), recur(state[0]), state);
    outputs.push_back(state[0]("unsqueeze", 0));
  }
  return outputs.empty() ? input : concatenate(outputs, 0);
}

Arrays recurrence(Layer &m, const Arrays &x) {
  auto turn = [&](const Array &a) { return m.flag("batch_first") ? a("transpose.int", 0, 1) : a; };
  std::vector<Layer> cells = m.child("_all_weight_values").children();
  size_t directions = m.flag("bidirectional") ? 2 : 1;
  if (cells.size() != directions * m.integer("num_layers"))
    m.run.fail("it does not have weights for each layer and direction");
  Array values = turn(x[0]);
  for (size_t i = 0; i < cells.size() && m.run.problem.empty(); i += directions) {
    Arrays outputs{sweep(m, cells[i].find("param"), values)};
    if (directions == 2)
      outputs.push_back(
          sweep(m, cells[i + 1].find("param"), values("flip", Shape{0}))("flip", Shape{0}));
    values = concatenate(outputs, -1);
  }
  return {turn(values)};
}

} // namespace

ArrayRef<Definition> dynamicallyQuantized() {
  static constexpr Definition all[] = {
      {"Linear LinearReLU", floatInputs, linear},
      {"LSTM GRU", floatInputs, recurrence},
      {"RNNCell GRUCell", floatInputs, cell, 2},
      {"LSTMCell", floatInputs, cell, 3},
  };
  return all;
}

} // namespace ckpt
