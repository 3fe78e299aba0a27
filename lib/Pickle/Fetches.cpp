#include "Pickle/Fetches.h"

#include "Pickle/Opcodes.h"
#include "Support/MappedFile.h"
#include "Support/Threads.h"

#include "llvm/Support/Endian.h"

#include <array>

namespace ckpt {

/// Another core scans the second half of a long pickle. That counts only if the scan of the first
/// half arrives at the very byte where it has started.
Fetches::Fetches(StringRef pickle) {
  constexpr size_t worthSharing = 1 << 20;
  bool endsHere = pickle.ends_with(static_cast<char>(Opcode::Stop));
  auto middle = endsHere && pickle.size() >= worthSharing
                    ? guessOpcodeNear(pickle, pickle.size() / 2)
                    : std::nullopt;
  Fetches later;
  End laterEnd = End::Paused;
  std::thread helper;
  if (middle)
    helper =
        startBeside([&, at = *middle]() mutable { laterEnd = later.scan(pickle, at, SIZE_MAX); });
  size_t at = 0;
  End end = scan(pickle, at, middle.value_or(SIZE_MAX));
  if (helper.joinable())
    helper.join();
  if (end == End::Paused && at == middle && laterEnd != End::Paused) {
    end = laterEnd;
    slots |= later.slots;
    putsByIndex |= later.putsByIndex;
    putsInOrder |= later.putsInOrder;
  } else if (end == End::Paused) {
    end = scan(pickle, at, SIZE_MAX);
  }
  isKnown = end == End::Stopped && !(putsByIndex && putsInOrder);
}

/// A scan that starts inside an opcode soon fails, or falls into step.
std::optional<size_t> Fetches::guessOpcodeNear(StringRef pickle, size_t position) {
  constexpr size_t stretch = 256;
  for (size_t start = position; start < position + stretch; ++start)
    if (size_t at = start;
        Fetches().scan(pickle, at, start + stretch) == End::Paused && at < start + 2 * stretch)
      return at;
  return std::nullopt;
}

void Fetches::growTo(size_t slot) { slots.resize(std::max<size_t>(slot + 1, 2 * slots.size())); }

/// The end is unknown for the protocols 0 and 1, and for what is damaged.
Fetches::End Fetches::scan(StringRef pickle, size_t &position, size_t pause) {
  using enum Opcode;
  using llvm::support::endian::read32le;
  constexpr size_t longestHead = 9;
  auto fetch = [&](uint32_t slot) {
    if (slot >= slots.size()) [[unlikely]]
      growTo(slot);
    if (!slots[slot])
      slots.set(slot);
  };
  size_t at = position;
  for (size_t end = std::min(pause, pickle.size()); at < end;) {
    const uint8_t *head = pickle.bytes_begin() + at;
    std::array<uint8_t, longestHead> padded; // NOLINT(*-member-init): filled where it is used.
    if (pickle.size() - at < longestHead) [[unlikely]] {
      std::fill(std::copy(head, pickle.bytes_end(), padded.begin()), padded.end(), 0);
      head = padded.data();
    }
    auto skipText = [&](size_t headSize, uint64_t size) {
      if (size > 4096)
        doneReading(pickle.substr(at, 1));
      at += headSize + std::min<uint64_t>(size, pickle.size());
    };
    // These three fill the longest pickles, and a branch takes less time than the switch's jump.
    auto opcode = static_cast<Opcode>(head[0]);
    if (opcode == BinFloat) {
      at += 9;
      continue;
    }
    if (opcode == LongBinPut) {
      putsByIndex = true;
      at += 5;
      continue;
    }
    if (opcode == BinUnicode) {
      skipText(5, read32le(head + 1));
      continue;
    }
    switch (opcode) {
    case Stop:
      return End::Stopped;
    case BinPut:
      putsByIndex = true;
      at += 2;
      break;
    case Memoize:
      putsInOrder = true;
      ++at;
      break;
    case BinGet:
      fetch(head[1]);
      at += 2;
      break;
    case LongBinGet:
      if (read32le(head + 1) > (at += 5))
        return End::Unknown;
      fetch(read32le(head + 1));
      break;
    case ShortBinString:
    case ShortBinBytes:
    case ShortBinUnicode:
    case Long1:
      at += 2 + head[1];
      break;
    case BinString:
    case BinBytes:
    case Long4:
      skipText(5, read32le(head + 1));
      break;
    case BinBytes8:
    case BinUnicode8:
    case ByteArray8:
      skipText(9, llvm::support::endian::read64le(head + 1));
      break;
    case Global:
      for (int line = 0; line < 2; ++line)
        at = std::min(pickle.find('\n', at), pickle.size()) + 1;
      break;
      // clang-format off
    case Mark: case Pop: case PopMark: case Dup: case None: case BinPersId: case Reduce:
    case Append: case Build: case Dict: case Appends: case EmptyDict: case List: case EmptyList:
    case Obj: case SetItem: case Tuple: case SetItems: case NewObj: case EmptyTuple: case Tuple1:
    case Tuple2: case Tuple3: case NewTrue: case NewFalse: case EmptySet: case AddItems:
    case FrozenSet: case NewObjEx: case StackGlobal:
      // clang-format on
      ++at;
      break;
    case BinInt1:
    case Proto:
    case Ext1:
      at += 2;
      break;
    case BinInt2:
    case Ext2:
      at += 3;
      break;
    case BinInt:
    case Ext4:
      at += 5;
      break;
    case Frame:
      at += 9;
      break;
    default:
      return End::Unknown;
    }
  }
  position = at;
  return at < pickle.size() ? End::Paused : End::Unknown;
}

} // namespace ckpt
