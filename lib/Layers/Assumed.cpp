#include "Layers/Assumed.h"

#include "IR/Paths.h"

namespace ckpt {
namespace {

class Builder {
public:
  Builder(Graph &graph, std::optional<Version> release, const StateDictView &state,
          StringRef prefix, StringRef type)
      : graph(graph), release(release), state(state), prefix(prefix), type(graph.global(type)) {
    for (Entry entry : state.entries.entries())
      if (auto [path, name] = splitKey(*textOf(entry.key)); path == prefix)
        members.add(graph.text(name), entry.value);
  }

  Value *build() {
    if (members.entries().empty())
      return nullptr;
    StringRef kind = type->name;
    if (kind.contains("Conv"))
      sizeConvolution();
    else if (kind.contains("Norm"))
      sizeNorm();
    else if (kind.starts_with("RNN") || kind.starts_with("LSTM") || kind.starts_with("GRU"))
      sizeRecurrent();
    else if (kind == "MultiheadAttention")
      sizeAttention();
    else
      sizeDense();
    set("_buffers", members.node());
    set("_modules", children.node());
    // The last four make it a layer of a recent release, unless one is named.
    for (StringRef name : {"_parameters", "_forward_pre_hooks", "_state_dict_hooks",
                           "_non_persistent_buffers_set", "_is_full_backward_hook"})
      set(name, graph.node<Dict>());
    Object *module = graph.call(type, {}, Object::Form::New);
    module->setState(options.node());
    return module;
  }

private:
  void set(StringRef name, Value *value) { options.add(graph.text(name), value); }
  void setNumber(StringRef name, double value) { set(name, graph.real(value)); }
  void setFlag(StringRef name, bool value) { set(name, graph.boolean(value)); }
  /// Without that weight or axis, the option is left out.
  void setExtent(StringRef name, StringRef member, size_t axis) {
    if (axis < shapeOf(member).size())
      set(name, graph.integer(shapeOf(member)[axis]));
  }
  ArrayRef<int64_t> shapeOf(StringRef member) const {
    Tensor *tensor = tensorOf(members.get(member));
    return tensor ? tensor->shape : ArrayRef<int64_t>();
  }

  void sizeDense() {
    for (StringRef name : {"num_embeddings", "num_parameters"})
      setExtent(name, "weight", 0);
    for (StringRef name : {"in_features", "in1_features"})
      setExtent(name, "weight", 1);
    setExtent("in2_features", "weight", 2);
    set("mode", graph.text("mean"));
  }

  void sizeConvolution() {
    setExtent("in_channels", "weight", type->name.contains("Transpose") ? 0 : 1);
    if (shapeOf("weight").size() > 2)
      set("kernel_size", graph.integers(shapeOf("weight").drop_front(2)));
    setNumber("stride", 1);
    setNumber("padding", 0);
  }

  void sizeNorm() {
    StringRef sized = members.get("weight") ? "weight" : "running_mean";
    for (StringRef name : {"num_features", "num_channels"})
      setExtent(name, sized, 0);
    set("normalized_shape", graph.integers(shapeOf(sized)));
    setNumber("num_groups", 1);
    setNumber("eps", 1e-5);
    setNumber("momentum", 0.1);
    // Before 0.4, which also added `_metadata`, instance norms save statistics whatever they do.
    if (release ? *release >= Version(0, 4) : bool(state.metadata))
      setFlag("track_running_stats", members.get("running_mean"));
  }

  void sizeRecurrent() {
    std::string first = type->name.ends_with("Cell") ? "" : "_l0";
    bool projects = members.get("weight_hr_l0");
    setExtent("input_size", "weight_ih" + first, 1);
    setExtent("hidden_size", (projects ? "weight_hr" : "weight_hh") + first, 1);
    setExtent("proj_size", "weight_hr_l0", 0);
    int64_t layers = 0;
    while (members.get(formatted("weight_ih_l{0}", layers)))
      ++layers;
    set("num_layers", graph.integer(layers));
    setFlag("bias", members.get("bias_ih" + first));
    setFlag("bidirectional", members.get("weight_ih_l0_reverse"));
    setNumber("dropout", 0);
    set("mode", graph.text(type->name == "RNN" ? "RNN_TANH" : type->name));
    set("nonlinearity", graph.text("tanh"));
  }

  void sizeAttention() {
    bool joined = members.get("in_proj_weight");
    setFlag("_qkv_same_embed_dim", joined);
    setExtent("embed_dim", joined ? "in_proj_weight" : "q_proj_weight", 1);
    setExtent("kdim", "k_proj_weight", 1);
    setExtent("vdim", "v_proj_weight", 1);
    setNumber("num_heads", 1);
    setNumber("dropout", 0);
    if (Value *out = buildAssumedLayer(graph, release, state, joinPath(prefix, "out_proj"),
                                       "torch.nn.modules.linear.Linear"))
      children.add(graph.text("out_proj"), out);
  }

  Graph &graph;
  std::optional<Version> release;
  const StateDictView &state;
  StringRef prefix;
  Global *type;
  Table members = Table::of(graph.node<Dict>()), children = Table::of(graph.node<Dict>());
  Table options = Table::of(graph.node<Dict>());
};

} // namespace

Value *buildAssumedLayer(Graph &graph, std::optional<Version> release, const StateDictView &state,
                         StringRef prefix, StringRef type) {
  return Builder(graph, release, state, prefix, type).build();
}

} // namespace ckpt
