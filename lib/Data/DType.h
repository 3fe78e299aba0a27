// The element types of tensors.
#pragma once

#include "Support/LLVM.h"

namespace ckpt {

/// The bit layout of a floating-point type of 16 bits or fewer.
struct FloatFormat {
  enum class Specials : uint8_t {
    Ieee,    ///< The top exponent holds infinities and NaNs.
    TopNan,  ///< No infinities; all ones is NaN.
    ZeroNan, ///< No infinities; negative zero is NaN.
  };
  int mantissaBits = 0;
  int bias = 0;
  Specials specials = Specials::Ieee;
};

/// There is one static instance for each type, so types can be compared by address.
struct DType {
  enum class Category : uint8_t { Float, Signed, Unsigned, Bool, Complex, Quantized, Opaque };

  StringRef name;      ///< As in `torch.float32`.
  StringRef shortName; ///< As in `tensor<4xf32>`.
  StringRef stem;      ///< As in `torch.FloatStorage`; empty if it has no storage class.
  unsigned size;
  Category category;
  FloatFormat layout = {};
  unsigned packed = 1; ///< Tensor elements in one storage element.

  /// Whether loadElement and storeElement know this type.
  bool isReal() const { return category <= Category::Bool; }
  bool isFloat() const { return category == Category::Float; }
  /// For a float of 16 bits or fewer: the bits of its largest finite value.
  uint32_t largestCode() const;

  static ArrayRef<DType> all();
  /// Looks up a name, a short name or one of torch's aliases, such as `half`.
  static const DType *named(StringRef name);
  static const DType *withStem(StringRef stem);
  /// The element type of an `UntypedStorage`, which is a plain byte.
  static const DType *untyped();
};

} // namespace ckpt
