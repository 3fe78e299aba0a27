// Encodes single opcodes. Each function writes at `to`, and returns the end of what it has written.
#pragma once

#include "IR/Value.h"
#include "Pickle/Opcodes.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

namespace ckpt {

template <typename T>
char *encode(char *to, Opcode opcode, std::type_identity_t<T> argument) {
  to[0] = static_cast<char>(opcode);
  llvm::support::endian::write<T>(to + 1, argument, llvm::endianness::little);
  return to + 1 + sizeof argument;
}

inline char *encodeSlot(char *to, Opcode narrow, Opcode wide, uint32_t slot) {
  return slot < 256 ? encode<uint8_t>(to, narrow, slot) : encode<uint32_t>(to, wide, slot);
}

inline char *encodeInteger(char *to, int64_t value) {
  if (llvm::isUInt<8>(value))
    return encode<uint8_t>(to, Opcode::BinInt1, value);
  if (llvm::isUInt<16>(value))
    return encode<uint16_t>(to, Opcode::BinInt2, value);
  if (llvm::isInt<32>(value))
    return encode<uint32_t>(to, Opcode::BinInt, value);
  to = encode<uint8_t>(to, Opcode::Long1, sizeof value);
  llvm::support::endian::write64le(to, value);
  return to + sizeof value;
}

/// For None, a boolean, a float, an extension code, or an integer of up to 64 bits.
[[gnu::always_inline]] inline char *encodeScalar(char *to, Value *value) {
  if (auto *real = dyn_cast<Float>(value))
    return encode<uint64_t>(to, Opcode::BinFloat,
                            llvm::byteswap(std::bit_cast<uint64_t>(real->value)));
  if (auto *integer = dyn_cast<Int>(value))
    return encodeInteger(to, integer->value);
  if (auto *extension = dyn_cast<Extension>(value))
    return encode<uint32_t>(to, Opcode::Ext4, extension->value);
  auto *boolean = dyn_cast<Bool>(value);
  *to = static_cast<char>(!boolean         ? Opcode::None
                          : boolean->value ? Opcode::NewTrue
                                           : Opcode::NewFalse);
  return to + 1;
}

} // namespace ckpt
