// The connection to ckpt-aten, and the handles to the values that it holds.
#pragma once

#include "Aten/Wire.h"
#include "Data/DType.h"
#include "Support/CannotCheck.h"

#include <memory>
#include <optional>

namespace ckpt {

class Array;
class Engine;
using Shape = SmallVector<int64_t, 4>;
using Arrays = SmallVector<Array, 4>;

/// An operator's argument. A null Array and an empty optional are None.
struct Argument : wire::Item {
  Argument(std::nullopt_t) {}
  Argument(bool value) : Item{Tag::Bool, value} {}
  template <std::integral T>
  Argument(T value) : Item{Tag::Int, static_cast<int64_t>(value)} {}
  Argument(double value) : Item{Tag::Real, 0, value} {}
  Argument(StringRef value) : Item{Tag::Text, 0, 0, value.str()} {}
  Argument(const char *value) : Argument(StringRef(value)) {}
  Argument(const DType &type);
  Argument(const Array &array);
  template <typename T>
  Argument(const std::optional<T> &value) : Item(value ? Argument(*value) : Item()) {}
  template <typename T>
  Argument(const SmallVectorImpl<T> &values) : Item{Tag::List} {
    for (const T &value : values)
      items.push_back(Argument(value));
  }
};

/// A handle to a value in the engine, nearly always a tensor. It may be null. Operators are queued
/// and report no errors. Instead, a failed operator's result is a failure, which propagates to
/// every value computed from it, and shows when a value is read.
class Array {
public:
  Array() = default;
  explicit operator bool() const { return slot != nullptr; }

  /// Applies the ATen operator of that name and overload, with this as its first argument.
  template <typename... Rest>
  Array operator()(StringRef operation, const Rest &...rest) const;
  /// One of an operator's several results.
  Array operator[](int index) const { return (*this)("pick", index); }

  /// Empty if the value is a failure.
  Shape shape() const;
  /// The extent of an axis, which counts from the end if negative; 1 if there is none.
  int64_t extent(int64_t axis) const;
  /// The one element; NaN if the value is a failure.
  double item() const;
  /// The error message if the value is a failure, and otherwise "".
  std::string failure() const;
  Engine &engine() const { return slot->engine; }

private:
  friend Engine;
  friend Argument;
  struct Slot {
    ~Slot();
    Engine &engine;
    int64_t number;
  };
  std::shared_ptr<Slot> slot;
};

class Engine {
public:
  /// Starts the process, and does not wait for it. `device` is "cpu" or "cuda".
  static Expected<std::unique_ptr<Engine>> launch(StringRef device);
  Engine(const Engine &) = delete;
  Engine &operator=(const Engine &) = delete;
  ~Engine();

  /// The first call waits until the device is known to work. Later calls fail if the process has
  /// died.
  Error check();

  Array call(StringRef operation, ArrayRef<Argument> arguments);
  /// Waits for these values and returns them. For a tensor, only the shape is returned.
  std::vector<wire::Item> read(ArrayRef<Array> arrays);

  /// Runs `work`, allowing it at most `bytes` of additional tensor memory. Returns false if it
  /// needed more; every result from that point on is a failure.
  bool within(uint64_t bytes, function_ref<void()> work);

  /// Standard normal numbers, the same on every device.
  Array noise(const Shape &shape);
  Array zeros(const Shape &shape);

  /// `device` is "cpu" or "cuda". check() fills in the name of the card and the release of PyTorch.
  std::string device, deviceName, release;

private:
  friend Array;
  Engine() = default;
  void send(int64_t slot, StringRef operation, ArrayRef<Argument> arguments);
  void flush();

  int process = -1;
  FILE *channel = nullptr, *complaints = nullptr;
  bool lost = false;
  std::string queued;
  std::vector<int64_t> freeSlots;
  int64_t slotCount = 0;
  Array greeting;
};

template <typename... Rest>
Array Array::operator()(StringRef operation, const Rest &...rest) const {
  return engine().call(operation, {*this, Argument(rest)...});
}

/// float64, the type in which layers run and errors are measured. To widen is to convert to it.
const DType &wideType();

Array concatenate(const Arrays &parts, int64_t axis);

inline Array operator+(const Array &a, const Array &b) { return a("add.Tensor", b); }
inline Array operator-(const Array &a, const Array &b) { return a("sub.Tensor", b); }
inline Array operator*(const Array &a, const Array &b) { return a("mul.Tensor", b); }
inline Array operator/(const Array &a, const Array &b) { return a("div.Tensor", b); }
inline Array operator+(const Array &a, double b) { return a("add.Scalar", b); }
inline Array operator*(const Array &a, double b) { return a("mul.Scalar", b); }
inline Array operator/(const Array &a, double b) { return a("div.Scalar", b); }
inline Array operator-(const Array &a) { return a("neg"); }

} // namespace ckpt
