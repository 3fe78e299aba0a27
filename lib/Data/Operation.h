// What every operator of tensor data provides. To add one, derive from Operation in a file of its
// own, and list its Operator in Operation.cpp. The evaluator and the text form then know it.
#pragma once

#include "Data/Data.h"

#include <memory>
#include <vector>

namespace ckpt {

class TileEvaluator;
class Operation;

/// A constant of an operation, as in `strides = (1, 3)`. One without a name is a bare number.
struct Attribute {
  StringRef name;
  ArrayRef<int64_t> values;
  bool isList = false;
};

/// An operation as a text states it, not checked yet. Its arrays must outlive the operation.
struct Recipe {
  /// The attribute of that name, or null.
  const Attribute *find(StringRef name) const;
  /// Saturates where the product overflows.
  uint64_t elementCount() const;

  const DType *dtype = nullptr;
  ArrayRef<int64_t> shape;
  ArrayRef<const Data *> inputs;
  ArrayRef<Attribute> attributes;
};

/// How a kind of operation is spelled, and made from what a text says.
struct Operator {
  using Made = Expected<std::unique_ptr<Operation>>;

  /// Null if there is none.
  static const Operator *named(StringRef name);
  /// Refuses a recipe whose types, shapes or attributes do not fit.
  Made make(const Recipe &recipe) const;

  StringRef name;
  /// The part of `make` that is this operator's own.
  Made (*build)(const Recipe &recipe);
  ArrayRef<StringRef> attributeNames;
  /// If not, the type of the result follows from the rest.
  bool statesType = true;
};

/// Elements of one type in one shape, in row-major order, computed from other data.
class Operation : public Data {
public:
  static bool classof(const Data *data) { return data->depth > 0; }
  Operation(const Operation &) = delete;
  Operation &operator=(const Operation &) = delete;
  virtual ~Operation() = default;

  virtual const Operator &kind() const = 0;
  virtual ArrayRef<const Data *> inputs() const = 0;
  virtual SmallVector<Attribute, 2> attributes() const { return {}; }

  /// Fills `tile` with the result's bytes from `offset` on. Both are whole elements.
  virtual Error compute(TileEvaluator &evaluator, uint64_t offset,
                        MutableArrayRef<char> tile) const = 0;

  using Need = function_ref<void(const Data &input, ByteRange range)>;
  /// Names ranges of the inputs that hold all which these whole elements of the result depend on.
  virtual void trace(ByteRange range, Need need) const = 0;

  /// If the result is a stretch of the first input as it lies there, the byte at which that starts.
  virtual std::optional<uint64_t> runStart() const { return std::nullopt; }
  /// Whether some elements of an input have no bearing on the result.
  virtual bool leavesOut() const { return false; }

  /// About how many steps one element of the result takes, once the inputs are there.
  virtual uint64_t effort() const { return 1; }

  ArrayRef<int64_t> shape;
  /// Whether a small tile of it reads only small stretches of its sources.
  bool readsInOrder = true;
  /// Whether there is arithmetic in it or under it, and not only moving and casting.
  bool computes = false;
  /// Whether any part of it takes a long pass over an input, so that it is computed once and kept.
  bool isKept = false;
  /// Whether it is a DeferredData.
  bool isDeferred = false;

protected:
  Operation(const DType &dtype, ArrayRef<int64_t> shape, ArrayRef<const Data *> inputs);
};

/// Gives a class of operations, which has a static member `definition`, its `kind` and `classof`.
template <typename Derived>
class OperationOf : public Operation {
public:
  static bool classof(const Data *data) {
    return isa<Operation>(data) && &cast<Operation>(data)->kind() == &Derived::definition;
  }
  const Operator &kind() const override { return Derived::definition; }

private:
  friend Derived;
  OperationOf(const DType &dtype, ArrayRef<int64_t> shape, ArrayRef<const Data *> inputs)
      : Operation(dtype, shape, inputs) {}
};

inline bool computes(const Data *data) {
  return isa_and_present<Operation>(data) && cast<Operation>(data)->computes;
}

/// The steps that it takes to evaluate all of `roots`, if nothing is computed twice.
uint64_t effortOf(ArrayRef<const Data *> roots);

/// Visits each operation and source under `roots` once. A null root is passed over.
void forEachData(ArrayRef<const Data *> roots, function_ref<void(const Data &)> visit);

/// The parts of one source that are needed: in order, and apart.
struct SourceRanges {
  const SourceData *source;
  std::vector<ByteRange> ranges;
};

/// What the bytes of `data` in `range` are computed from. A gap of less than a page between the
/// elements of a view may be included. Checking a CRC, or inflating, takes the whole of a source.
std::vector<SourceRanges> rangesNeeded(const Data &data, ByteRange range);

/// Sorts ranges, and joins those that touch or overlap.
std::vector<ByteRange> mergeRanges(std::vector<ByteRange> ranges);

/// The range of whole elements that encloses `range`.
ByteRange wholeElements(const Data &data, ByteRange range);

} // namespace ckpt
