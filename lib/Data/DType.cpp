#include "Data/DType.h"

namespace ckpt {
namespace {

using enum DType::Category;
using enum FloatFormat::Specials;

constexpr DType types[] = {
    {"untyped", "byte", "Untyped", 1, Opaque},
    {"float32", "f32", "Float", 4, Float},
    {"float16", "f16", "Half", 2, Float, {10, 15, Ieee}},
    {"bfloat16", "bf16", "BFloat16", 2, Float, {7, 127, Ieee}},
    {"float64", "f64", "Double", 8, Float},
    {"int64", "i64", "Long", 8, Signed},
    {"int32", "i32", "Int", 4, Signed},
    {"int16", "i16", "Short", 2, Signed},
    {"int8", "i8", "Char", 1, Signed},
    {"uint8", "u8", "Byte", 1, Unsigned},
    {"bool", "bool", "Bool", 1, Bool},
    {"complex64", "c64", "ComplexFloat", 8, Complex},
    {"complex128", "c128", "ComplexDouble", 16, Complex},
    {"qint8", "qint8", "QInt8", 1, Quantized},
    {"quint8", "quint8", "QUInt8", 1, Quantized},
    {"qint32", "qint32", "QInt32", 4, Quantized},
    {"quint4x2", "quint4x2", "QUInt4x2", 1, Quantized, {}, 2},
    {"quint2x4", "quint2x4", "QUInt2x4", 1, Quantized, {}, 4},
    {"uint16", "u16", "", 2, Unsigned},
    {"uint32", "u32", "", 4, Unsigned},
    {"uint64", "u64", "", 8, Unsigned},
    {"complex32", "c32", "", 4, Complex},
    {"bcomplex32", "bc32", "", 4, Complex},
    {"float8_e4m3fn", "f8e4m3fn", "", 1, Float, {3, 7, TopNan}},
    {"float8_e4m3fnuz", "f8e4m3fnuz", "", 1, Float, {3, 8, ZeroNan}},
    {"float8_e5m2", "f8e5m2", "", 1, Float, {2, 15, Ieee}},
    {"float8_e5m2fnuz", "f8e5m2fnuz", "", 1, Float, {2, 16, ZeroNan}},
    {"float8_e8m0fnu", "f8e8m0fnu", "", 1, Opaque},
    {"float4_e2m1fn_x2", "f4e2m1fn_x2", "", 1, Opaque},
    {"bits8", "bits8", "", 1, Opaque},
    {"bits16", "bits16", "", 2, Opaque},
    {"bits1x8", "bits1x8", "", 1, Opaque},
    {"bits2x4", "bits2x4", "", 1, Opaque},
    {"bits4x2", "bits4x2", "", 1, Opaque},
};

const DType *find(function_ref<bool(const DType &)> wanted) {
  const DType *found = llvm::find_if(types, wanted);
  return found == std::end(types) ? nullptr : found;
}

} // namespace

uint32_t DType::largestCode() const {
  uint32_t ones = (1U << (size * 8 - 1)) - 1;
  if (layout.specials == Ieee)
    return ones - (1U << layout.mantissaBits);
  return ones - (layout.specials == TopNan);
}

ArrayRef<DType> DType::all() { return types; }

const DType *DType::named(StringRef name) {
  return find([&](const DType &type) {
    return !name.empty() &&
           (type.name == name || type.shortName == name || type.stem.equals_insensitive(name));
  });
}

const DType *DType::withStem(StringRef stem) {
  return find([&](const DType &type) { return !stem.empty() && type.stem == stem; });
}

const DType *DType::untyped() { return &types[0]; }

} // namespace ckpt
