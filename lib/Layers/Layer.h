// A torch.nn module as its own release would run it: its options, its weights and its children.
//
// This library restates what torch's classes mean, on purpose. It sees neither the rules nor the
// profiles, so a mistake in those cannot hide itself here.
#pragma once

#include "Aten/Loader.h"
#include "IR/Views.h"
#include "Support/Version.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <map>

namespace ckpt {

/// A release in which something changed, which can be written as `{1, 6}`.
struct Since : Version {
  constexpr Since(unsigned major = 0, unsigned minor = 0, unsigned patch = 0)
      : Version(major, minor, patch) {}
};

/// The state shared by all the calls of one layer or optimizer from one file.
struct Run {
  /// Records why the run has failed. Only the first reason is kept.
  void fail(const Twine &why) { problem = problem.empty() ? why.str() : problem; }
  /// Like `fail`, for a layer that is valid but holds code that only Python can run.
  void giveUp(const Twine &why) {
    foreign |= problem.empty();
    fail(why);
  }
  /// False where the release is not known.
  bool before(Since version) const { return release && *release < version; }

  Loader &loader;
  /// The release whose semantics apply. If unset, it is inferred from each object's structure.
  std::optional<Version> release;
  /// From a user's class to the full name of the torch class that it runs as.
  const llvm::StringMap<std::string> *assumed = nullptr;
  bool training = false, wantsGradients = false;

  std::string problem;
  bool foreign = false;
  /// Whether a layer is on the CPU, although its release runs that layer only on CUDA.
  bool needsCuda = false;
  /// Nonzero if a hook has used a stored result instead of computing it: the error that this can
  /// cause.
  double storedRounding = 0;
  /// The names of the options that were looked for.
  llvm::StringSet<> consulted;
  /// The engine's copy of each tensor. Training updates these copies.
  std::map<const Tensor *, Array> loaded;
  SmallVector<std::pair<const Tensor *, Array>> parameters;
};

/// The named settings of a layer, or of an optimizer's group.
class Options {
public:
  Options(Run &run, ArrayRef<Table> tables) : run(run), tables(tables) {}

  /// Returns null if the option is absent, or if the run's release is older than `since` and so
  /// ignores the option.
  Value *find(StringRef name, Since since = {}) const;
  /// Whether it is there, and not None.
  bool has(StringRef name, Since since = {}) const;

  /// An absent option gives `fallback`. The run fails if there is no fallback, or if the option has
  /// the wrong type.
  double real(StringRef name, std::optional<double> fallback = {}, Since since = {}) const;
  int64_t integer(StringRef name, std::optional<int64_t> fallback = {}, Since since = {}) const;
  StringRef text(StringRef name, std::optional<StringRef> fallback = {}, Since since = {}) const;
  bool flag(StringRef name, bool fallback = false, Since since = {}) const;
  /// Reads a sequence, or one number repeated `count` times. An element that is None becomes
  /// `hole`.
  SmallVector<double, 4> reals(StringRef name, size_t count, std::optional<double> hole = {}) const;
  Shape integers(StringRef name, size_t count, std::optional<int64_t> fallback = {}) const;

  /// For a value that is part of the option `name`.
  double numberOf(Value *value, StringRef name) const;

  Run &run;

protected:
  void reject(Value *value, StringRef name) const;

private:
  SmallVector<Table, 4> tables;
};

/// One of the inputs that a layer is tried on.
struct Probe {
  /// A batch of `rank` spatial axes.
  Array images(int64_t channels, size_t rank) const;
  Array noise(const Shape &shape) const { return engine.noise(shape) * scale; }
  /// Labels that cycle through 0 to `count` - 1, starting at `first`.
  Array labels(const Shape &shape, int64_t count, int64_t first = 0) const;

  Engine &engine;
  int64_t extent; ///< Of each spatial axis.
  double scale;
  size_t rank; ///< For a layer that accepts inputs of any rank.
};

enum class Quantization : uint8_t { None, Static, Dynamic };

class Layer : public Options {
public:
  /// `counterpart` is the same layer in the other file, if any. Where the counterpart holds a
  /// weight in a narrower type, this layer's weight is rounded to that type too.
  Layer(Run &run, ModuleView view, Value *counterpart = nullptr, unsigned depth = 0);

  /// The name of its class, as in "Conv2d"; empty unless that is one of torch's layers.
  StringRef kind() const { return name; }
  Quantization quantization() const { return quantized; }
  /// The digit of a name such as "Conv2d".
  size_t rank() const;
  /// Whether the layer is older than `landmark`, which must be a release that added an attribute to
  /// all modules: 0.2, 1.0, 1.6, 1.8 or 2.0.
  bool predates(Since landmark) const;

  /// Null if it is absent or None. A quantized tensor gives the numbers that it stands for.
  Array tensor(StringRef member, Since since = {});
  /// Like `tensor`, but the run fails if the member is absent.
  Array weight(StringRef member);
  Array load(Value *value, Value *counterpart);
  /// Gives a buffer new contents for the rest of the run.
  void update(StringRef member, const Array &contents);
  /// Values that override members during this call, such as the weight that a hook computes.
  llvm::StringMap<Array> computed;

  /// If there is no such child, fails the run and returns this layer, whose calls then do nothing.
  Layer child(StringRef member) const;
  std::vector<Layer> children() const;
  /// The number of elements in the tensors of this layer and its children. An element that a stride
  /// of zero repeats counts once.
  uint64_t weightCount() const;

  /// Empty if the run has failed.
  Arrays inputsFor(const Probe &probe);
  /// Runs the hooks and then `forward`. It always returns a result, even after a failure.
  Arrays call(const Arrays &inputs);
  Array operator()(const Array &input) { return call({input})[0]; }

  ModuleView view;

private:
  Value *counterpartsMember(StringRef member) const;
  Layer descend(StringRef member, Value *found, Value *counterpart) const;

  StringRef name;
  Quantization quantized;
  Value *counterpart;
  unsigned depth;
};

/// Whether it only holds other modules or weights, with no forward of its own.
bool onlyHolds(const Layer &layer);

/// Whether an option of this name chooses a kernel or saves memory, and never changes a result.
bool hasNoBearing(StringRef option);

} // namespace ckpt
