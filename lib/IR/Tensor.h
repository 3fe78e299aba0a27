// The raised nodes: storages, tensors, parameters and checkpoints inside checkpoints.
#pragma once

#include "Data/Data.h"
#include "IR/Node.h"

namespace ckpt {

class Graph;
class Operation;

enum class Container : uint8_t { Tar, Stream, Zip, Pickle, Safetensors };

/// One `torch.save` or `pickle.dump`: of the whole file, or nested in a bytes value.
struct Archive : OfKind<Kind::Archive, Node> {
  /// A zip entry that is no part of the checkpoint itself.
  struct Record {
    StringRef name;
    const Data *data;
  };

  Value *root() const { return operands[0]; }
  void setRoot(Value *value);

  Container container = Container::Zip;
  unsigned zipVersion = 3;
  ArrayRef<Record> extraRecords;
  /// The bytes after a stream or a pickle that are not another save, or null.
  const Data *trailer = nullptr;
  /// The `__metadata__` of a safetensors file.
  ArrayRef<std::pair<StringRef, StringRef>> metadata;
};

struct Storage : OfKind<Kind::Storage, Node> {
  /// How a plain pickle holds the storage. The other containers use a persistent id instead.
  enum class Encoding : uint8_t { Nested, List };

  /// Through 0.4.0, a storage could be a window on another, and then has no data of its own.
  Storage *base() const { return cast_if_present<Storage>(operands[0]); }
  uint64_t bytes() const { return count * dtype->size; }

  const DType *dtype = nullptr;
  uint64_t count = 0;
  uint64_t offset = 0; ///< Into the base.
  StringRef device = "cpu";
  const Data *data = nullptr;
  Encoding encoding = Encoding::Nested;
};

struct Tensor : OfKind<Kind::Tensor, Node> {
  enum class Encoding : uint8_t {
    List,      ///< Through 0.1.9, in a plain pickle: the class called on nested lists.
    Record,    ///< Through 0.1.9: an entry in the tar member `tensors`.
    State,     ///< 0.1.10: the class called empty, then given state.
    V1,        ///< `_rebuild_tensor`
    V2,        ///< `_rebuild_tensor_v2`
    V3,        ///< `_rebuild_tensor_v3`, for types without a storage class.
    Quantized, ///< `_rebuild_qtensor`
    Meta,      ///< `_rebuild_meta_tensor_no_storage`
  };

  /// Null for a meta tensor.
  Storage *storage() const { return cast_if_present<Storage>(operands[0]); }
  /// Null stands for an empty OrderedDict.
  Value *&hooks() const { return operands[1]; }
  Value *&quantizer() const { return operands[2]; }
  /// For a tensor with a class or attributes of its own: the `_rebuild_from_type` function that
  /// applies them, the class and the attributes, in a tuple.
  Value *&subclass() const { return operands[3]; }

  /// Saturates where the product overflows.
  uint64_t elementCount() const;
  bool isContiguous() const;
  /// The range of storage bytes from the tensor's first element through its last. The tensor must
  /// not be empty.
  ByteRange reach() const;
  /// Copies the flags, hooks and subclass of `model`, the tensor that this one was derived from.
  void takeTraitsOf(const Tensor &model);
  /// The elements in row-major order, lazily.
  const Operation *elements(Graph &graph) const;
  /// Whether the encoding dates from when a tensor of no dimensions was empty, not a scalar.
  bool predatesScalars() const { return encoding < Encoding::V2; }
  /// Sets an encoding that predates scalars, for a tensor that was read in it. A tensor of no
  /// dimensions gets the shape [0].
  void adoptOldEncoding(Encoding old);
  /// How many dimensions the encoding writes.
  size_t storedRank() const { return predatesScalars() && elementCount() == 0 ? 0 : shape.size(); }

  const DType *dtype = nullptr;
  int64_t offset = 0;
  ArrayRef<int64_t> shape, strides;
  Encoding encoding = Encoding::V2;
  bool requiresGrad = false, conjugate = false, negative = false;
};

/// A Parameter, or a Variable from before 0.4.
struct Variable : OfKind<Kind::Variable, Node> {
  enum class Encoding : uint8_t {
    Fields,  ///< Through 0.1.8: made empty, then given five fields.
    State,   ///< Through 0.3: the class called on the data, then given three fields.
    Call,    ///< 0.4: the class called on the data and `requires_grad`.
    Rebuild, ///< `_rebuild_parameter`, or `_rebuild_parameter_with_state`.
  };

  Value *&data() const { return operands[0]; }
  /// Null stands for an empty OrderedDict.
  Value *&hooks() const { return operands[1]; }
  /// The Python attributes of a parameter that has any.
  Value *&attributes() const { return operands[2]; }
  /// Only Encoding::Fields saves the gradient.
  Value *&gradient() const { return operands[3]; }

  Encoding encoding = Encoding::Rebuild;
  bool isParameter = true, requiresGrad = true, isVolatile = false;
};

/// The name of the `torch._utils` function that `encoding` calls. It must be V1 or later.
StringRef rebuilderOf(Tensor::Encoding encoding);

/// The dense tensor that `value` is or wraps, or null.
inline Tensor *tensorOf(Value *value) {
  auto *variable = dyn_cast_if_present<Variable>(value);
  return dyn_cast_if_present<Tensor>(variable ? variable->data() : value);
}

/// Views all the bytes of `data` as a one-dimensional array of `dtype`.
const Operation *rowOf(Graph &graph, const Data &data, const DType &dtype);

SmallVector<int64_t> contiguousStrides(ArrayRef<int64_t> shape);

/// The text between the brackets of `tensor<64x3xf32>`.
std::string typeName(ArrayRef<int64_t> shape, const DType &dtype);

/// The names that the text form, profiles and messages use for an enumeration, in its order.
template <typename Enum>
ArrayRef<StringRef> namesOf();
template <>
ArrayRef<StringRef> namesOf<Container>();
template <>
ArrayRef<StringRef> namesOf<Storage::Encoding>();
template <>
ArrayRef<StringRef> namesOf<Tensor::Encoding>();
template <>
ArrayRef<StringRef> namesOf<Variable::Encoding>();

template <typename Enum>
StringRef nameOf(Enum value) {
  return namesOf<Enum>()[static_cast<size_t>(value)];
}

template <typename Enum>
std::optional<Enum> enumNamed(StringRef name) {
  ArrayRef<StringRef> names = namesOf<Enum>();
  const StringRef *found = llvm::find(names, name);
  return found == names.end() ? std::nullopt
                              : std::optional(static_cast<Enum>(found - names.begin()));
}

} // namespace ckpt
