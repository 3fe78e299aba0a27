// Attention, and the Transformer layers that are made of it.
#include "IR/Paths.h"
#include "Layers/Definitions.h"

#include <cmath>

namespace ckpt {
namespace {

Arrays attentionInputs(Layer &m, const Probe &probe) {
  int64_t width = m.integer("embed_dim");
  return {probe.noise({4, 3, width}), probe.noise({4, 3, m.integer("kdim", width, {1, 2})}),
          probe.noise({4, 3, m.integer("vdim", width, {1, 2})})};
}

/// The query, key or value, as (batch, heads, length, features of a head).
Array project(Layer &m, int which, const Array &input) {
  auto third = [&](const Array &joined) { return joined ? joined("chunk", 3)[which] : joined; };
  Array weight = m.flag("_qkv_same_embed_dim", true, {1, 2})
                     ? third(m.weight("in_proj_weight"))
                     : m.weight(formatted("{0}_proj_weight", "qkv"[which]));
  Array projected = input("linear", weight, third(m.tensor("in_proj_bias")));
  if (Array extra = which ? m.tensor(which == 1 ? "bias_k" : "bias_v") : Array())
    projected = concatenate({projected, extra("expand", Shape{input.extent(0), 1, -1})}, 1);
  if (which && m.flag("add_zero_attn"))
    projected = projected("pad", Shape{0, 0, 0, 1});
  return projected("unflatten.int", 2, Shape{m.integer("num_heads"), -1})("transpose.int", 1, 2);
}

Arrays multiheadAttention(Layer &m, const Arrays &x) {
  bool batchFirst = m.flag("batch_first", false, {1, 9});
  auto turn = [&](const Array &a) { return batchFirst ? a : a("transpose.int", 0, 1); };
  Array q = project(m, 0, turn(x[0])), k = project(m, 1, turn(x[1])), v = project(m, 2, turn(x[2]));
  double scaling = 1 / std::sqrt(q.extent(-1));
  if (!m.run.release || m.run.before({1, 2}))
    scaling = m.real("scaling", scaling);
  // A chance too small to drop anything must not use up random numbers either.
  double chance = 1 - m.real("dropout") == 1 ? 0 : m.real("dropout");
  Array weights = (q * scaling)("matmul", k("transpose.int", 2, 3))("softmax.int", -1)(
      "dropout", chance, m.run.training);
  Array mixed = weights("matmul", v)("transpose.int", 1, 2)("flatten.using_ints", 2);
  // The projection is never called as a module, so its hooks do not run.
  Layer out = m.child("out_proj");
  return {turn(mixed("linear", out.weight("weight"), out.tensor("bias"))),
          weights("mean.dim", Shape{1})};
}

Array activate(Layer &m, const Array &input) {
  Value *activation = m.find("activation", {1, 3});
  auto *function = dyn_cast_if_present<Global>(activation);
  if (!activation)
    return input("relu");
  if (ModuleView::of(activation))
    return m.child("activation")(input);
  if (function && function->isTorchs &&
      llvm::is_contained({"relu", "gelu", "silu", "mish", "elu", "leaky_relu", "tanh"},
                         function->name))
    return input(function->name);
  m.run.giveUp("the activation " + describe(activation) + " is not run");
  return input;
}

Arrays transformerLayer(Layer &m, const Arrays &inputs) {
  Array x = inputs[0];
  int blocks = 0;
  auto residual = [&](function_ref<Array(const Array &)> block) {
    std::string number = std::to_string(++blocks);
    Layer norm = m.child("norm" + number), dropout = m.child("dropout" + number);
    x = m.flag("norm_first", false, {1, 10}) ? x + dropout(block(norm(x)))
                                             : norm(x + dropout(block(x)));
  };
  residual([&](const Array &y) { return m.child("self_attn").call({y, y, y})[0]; });
  if (m.kind() == "TransformerDecoderLayer")
    residual([&](const Array &y) {
      return m.child("multihead_attn").call({y, inputs[1], inputs[1]})[0];
    });
  residual([&](const Array &y) {
    return m.child("linear2")(m.child("dropout")(activate(m, m.child("linear1")(y))));
  });
  return {x};
}

Arrays layerInputs(Layer &m, const Probe &probe) {
  Layer inner = m.child("self_attn");
  Arrays inputs = attentionInputs(inner, probe);
  inputs.resize(m.kind() == "TransformerDecoderLayer" ? 2 : 1);
  return inputs;
}

Arrays stackInputs(Layer &m, const Probe &probe) {
  Layer owner = m.kind() == "Transformer" ? m.child("decoder") : m;
  return owner.child("layers").child("0").inputsFor(probe);
}

Arrays stack(Layer &m, const Arrays &inputs) {
  Arrays values = inputs;
  for (Layer &layer : m.child("layers").children())
    values[0] = layer.call(values)[0];
  return {m.has("norm") ? m.child("norm")(values[0]) : values[0]};
}

Arrays transformer(Layer &m, const Arrays &x) {
  Array memory = m.child("encoder")(x[0]);
  return m.child("decoder").call({x[1], memory});
}

} // namespace

ArrayRef<Definition> attention() {
  static constexpr Definition all[] = {
      {"MultiheadAttention", attentionInputs, multiheadAttention, 3},
      {"TransformerEncoderLayer", layerInputs, transformerLayer},
      {"TransformerDecoderLayer", layerInputs, transformerLayer, 2},
      {"TransformerEncoder TransformerDecoder", stackInputs, stack},
      {"Transformer", stackInputs, transformer, 2},
  };
  return all;
}

} // namespace ckpt
