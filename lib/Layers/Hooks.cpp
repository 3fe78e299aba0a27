// The hooks with which torch.nn.utils computes a weight before each call.
#include "IR/Paths.h"
#include "Layers/Definitions.h"

namespace ckpt {
namespace {

void weightNorm(Layer &m, const Options &hook) {
  std::string name = hook.text("name").str();
  Array g = m.weight(name + "_g"), v = m.weight(name + "_v");
  // For the whole tensor, 1.0 and later store -1, which used to mean the last axis.
  int64_t dim = hook.integer("dim", -1);
  if (dim == -1 && hook.has("dim") && m.predates({1, 0}))
    dim = std::ssize(v.shape()) - 1;
  m.computed[name] = v * (g / v("norm_except_dim", 2, dim));
}

void spectralNorm(Layer &m, const Options &hook) {
  std::string name = hook.text("name").str();
  bool keepsV = m.has(name + "_v", {1, 0});
  // 0.4.1 evaluates with the weight that its last training call left.
  if (!keepsV && !m.run.training) {
    Tensor *stored = tensorOf(m.find(name));
    m.run.storedRounding = stored && stored->dtype->size < 4 ? 1e-2 : 1e-5;
    return;
  }
  Array original = m.weight(name + "_orig"), u = m.weight(name + "_u");
  Array v = keepsV ? m.weight(name + "_v") : u;
  Array matrix = original("movedim.int", hook.integer("dim", 0), 0)("flatten.using_ints", 1);
  Array frozen = matrix("detach");
  double eps = hook.real("eps");
  auto unit = [&](const Array &x) { return x / x("norm.Scalar")("clamp_min", eps); };
  int64_t iterations = m.run.training ? hook.integer("n_power_iterations") : 0;
  for (int64_t i = 0; i < std::min<int64_t>(iterations, 1000); ++i) {
    v = unit(frozen("t")("mv", u));
    u = unit(frozen("mv", v));
  }
  m.computed[name] = original / u("dot", matrix("mv", v));
  m.update(name + "_u", u);
  m.update(keepsV ? name + "_v" : name, keepsV ? v : m.computed[name]);
}

void prune(Layer &m, const Options &hook) {
  std::string name = hook.text("_tensor_name").str();
  m.computed[name] = m.weight(name + "_orig") * m.weight(name + "_mask");
}

} // namespace

void applyHooks(Layer &m) {
  for (StringRef name : {"_forward_hooks", "_backward_hooks", "_backward_pre_hooks"})
    if (!Table::of(m.find(name)).entries().empty())
      m.run.giveUp("a hook of your own is not run");
  if (auto *own = dyn_cast_if_present<Global>(m.find("forward"));
      m.has("forward") && !(own && own->is("torch.nn.functional", "softmax")))
    m.run.giveUp("a forward of your own is not run");

  for (Table hooks = Table::of(m.find("_forward_pre_hooks", {0, 2}));
       Entry entry : hooks.entries()) {
    StringRef module = classOf(entry.value) ? classOf(entry.value)->module : "";
    Options hook(m.run, Table::attributesOf(entry.value));
    if (module == "torch.nn.utils.weight_norm")
      weightNorm(m, hook);
    else if (module == "torch.nn.utils.spectral_norm")
      spectralNorm(m, hook);
    else if (module == "torch.nn.utils.prune")
      prune(m, hook);
    else
      m.run.giveUp("a hook of your own is not run");
  }
}

} // namespace ckpt
