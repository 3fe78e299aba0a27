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

/// An operation as parsed from the text form, not yet checked. The arrays must outlive the
/// operation that is made from it.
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

/// A kind of operation: its name in the text form, and how to make one from a Recipe.
struct Operator {
  using Made = Expected<std::unique_ptr<Operation>>;

  /// Null if there is none.
  static const Operator *named(StringRef name);
  /// Refuses a recipe whose types, shapes or attributes do not fit.
  Made make(const Recipe &recipe) const;

  StringRef name;
  /// The operator-specific part of `make`.
  Made (*build)(const Recipe &recipe);
  ArrayRef<StringRef> attributeNames;
  /// Whether the text form states the type of the result. If not, the type follows from the inputs
  /// and attributes.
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

  /// Fills `tile` with the result's bytes from `offset` on. The offset and the size of the tile are
  /// multiples of the element size.
  virtual Error compute(TileEvaluator &evaluator, uint64_t offset,
                        MutableArrayRef<char> tile) const = 0;

  using Need = function_ref<void(const Data &input, ByteRange range)>;
  /// Calls `need` with ranges of the inputs that cover everything that `range` of the result
  /// depends on. `range` consists of whole elements.
  virtual void trace(ByteRange range, Need need) const = 0;

  /// If the result is an unchanged, contiguous part of the first input, returns the byte offset of
  /// that part.
  virtual std::optional<uint64_t> runStart() const { return std::nullopt; }
  /// Whether some elements of an input have no bearing on the result.
  virtual bool leavesOut() const { return false; }

  /// Roughly how many steps one element of the result costs, not counting the inputs.
  virtual uint64_t effort() const { return 1; }

  ArrayRef<int64_t> shape;
  /// Whether computing a small tile reads only small ranges of the sources.
  bool readsInOrder = true;
  /// Whether this operation or one below it does arithmetic, as opposed to moving and casting.
  bool computes = false;
  /// Whether the evaluator computes the whole result once and caches it, because even a small part
  /// takes a long pass over an input.
  bool isKept = false;
  /// Whether it is a DeferredData.
  bool isDeferred = false;

protected:
  Operation(const DType &dtype, ArrayRef<int64_t> shape, ArrayRef<const Data *> inputs);
};

/// Implements `kind` and `classof` for `Derived`, which must have a static member `definition`.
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

/// The needed ranges of one source, sorted and disjoint.
struct SourceRanges {
  const SourceData *source;
  std::vector<ByteRange> ranges;
};

/// The source ranges that the bytes of `data` in `range` are computed from. They may include gaps
/// of less than a page between the elements of a view. Checking a CRC or inflating still reads the
/// whole source.
std::vector<SourceRanges> rangesNeeded(const Data &data, ByteRange range);

/// Sorts ranges, and joins those that touch or overlap.
std::vector<ByteRange> mergeRanges(std::vector<ByteRange> ranges);

/// The range of whole elements that encloses `range`.
ByteRange wholeElements(const Data &data, ByteRange range);

} // namespace ckpt
