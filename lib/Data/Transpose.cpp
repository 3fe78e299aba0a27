#include "Data/Transpose.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace ckpt {
namespace {

/// Every 64-bit processor has vectors of this size, and memory is the limit with any.
constexpr int64_t vectorBytes = 16;
constexpr int64_t lineBytes = 64, tileBytes = 512, cachedBytes = 1 << 20;

template <size_t Size>
void copyByElement(Axis rows, Axis columns, const char *input, char *output) {
  constexpr int64_t side = 32;
  for (int64_t row0 = 0; row0 < rows.extent; row0 += side)
    for (int64_t column0 = 0; column0 < columns.extent; column0 += side) {
      int64_t rowEnd = std::min(row0 + side, rows.extent);
      int64_t columnEnd = std::min(column0 + side, columns.extent);
      for (int64_t row = row0; row < rowEnd; ++row)
        for (int64_t column = column0; column < columnEnd; ++column)
          std::memcpy(output + row * rows.output + column * Size,
                      input + row * rows.input + column * columns.input, Size);
    }
}

/// Transposes as many vectors as one has lanes. A perfect shuffle, repeated, does that.
template <typename Element, size_t... Lane>
void transposeSquare(const char *input, int64_t inputStride, char *output, int64_t outputStride,
                     std::index_sequence<Lane...>) {
  using Vector [[gnu::vector_size(vectorBytes)]] = Element;
  constexpr size_t lanes = sizeof...(Lane), half = lanes / 2;
  Vector rows[lanes], mixed[lanes];
  (std::memcpy(&rows[Lane], input + Lane * inputStride, vectorBytes), ...);
#pragma GCC unroll 4
  for (size_t round = 1; round < lanes; round *= 2) {
#pragma GCC unroll 8
    for (size_t i = 0; i < half; ++i) {
      Vector first = rows[i], second = rows[half + i];
      mixed[2 * i] = __builtin_shufflevector(first, second, (Lane / 2 + Lane % 2 * lanes)...);
      mixed[2 * i + 1] =
          __builtin_shufflevector(first, second, (half + Lane / 2 + Lane % 2 * lanes)...);
    }
    ((rows[Lane] = mixed[Lane]), ...);
  }
  (std::memcpy(output + Lane * outputStride, &rows[Lane], vectorBytes), ...);
}

/// Copies whole vectors, and meanwhile fetches as many bytes that follow them.
void loadRun(const char *input, int64_t size, char *staged) {
  int64_t at = 0;
  for (; at + lineBytes <= size; at += lineBytes) {
    __builtin_prefetch(input + size + at, 0, 2);
    std::memcpy(staged + at, input + at, lineBytes);
  }
  for (; at < size; at += vectorBytes)
    std::memcpy(staged + at, input + at, vectorBytes);
}

/// Copies whole vectors, and meanwhile fetches the lines of the output `ahead` bytes further on.
void storeRun(const char *staged, int64_t size, int64_t ahead, char *output) {
  for (int64_t at = 0; at < size; at += vectorBytes) {
    __builtin_prefetch(output + ahead + at, 1, 2);
    std::memcpy(output + at, staged + at, vectorBytes);
  }
}

/// An ordinary store first reads its line from memory, which is wasted on an output that does not
/// fit in the cache. Returns false if the run cannot be written past the cache.
bool streamRun([[maybe_unused]] const char *staged, [[maybe_unused]] int64_t size,
               [[maybe_unused]] char *output) {
#ifdef __x86_64__
  if ((reinterpret_cast<uintptr_t>(output) | size) % lineBytes == 0) {
    for (int64_t at = 0; at < size; at += vectorBytes)
      _mm_stream_si128(reinterpret_cast<__m128i *>(output + at),
                       _mm_load_si128(reinterpret_cast<const __m128i *>(staged + at)));
    return true;
  }
#endif
  return false;
}

/// Rows of weights are a power of two apart, and so compete for one cache set. Each tile is staged
/// in a buffer, so that every line of the input and of the output is used up at once.
template <typename Element>
void transpose(Axis rows, Axis columns, const char *input, char *output) {
  constexpr int64_t size = sizeof(Element), lanes = vectorBytes / size;
  constexpr int64_t side = std::min<int64_t>(tileBytes / size, 256),
                    pitch = side * size + lineBytes;
  alignas(lineBytes) std::array<char, side * pitch> tile;
  alignas(lineBytes) std::array<char, lanes * tileBytes> turned;
  bool streams = rows.extent * rows.output > cachedBytes && rows.output % lineBytes == 0;
  for (int64_t column0 = 0; column0 < columns.extent; column0 += side)
    for (int64_t row0 = 0; row0 < rows.extent; row0 += side) {
      int64_t height = std::min(side, rows.extent - row0);
      int64_t width = std::min(side, columns.extent - column0);
      for (int64_t column = 0; column < width; ++column)
        loadRun(input + (column0 + column) * columns.input + row0 * size, height * size,
                &tile[column * pitch]);
      for (int64_t row = 0; row < height; row += lanes) {
        for (int64_t column = 0; column < width; column += lanes)
          transposeSquare<Element>(&tile[column * pitch + row * size], pitch,
                                   &turned[column * size], tileBytes,
                                   std::make_index_sequence<lanes>());
        for (int64_t lane = 0; lane < lanes; ++lane) {
          char *run = output + (row0 + row + lane) * rows.output + column0 * size;
          if (!streams || !streamRun(&turned[lane * tileBytes], width * size, run))
            storeRun(&turned[lane * tileBytes], width * size, lanes * rows.output, run);
        }
      }
    }
#ifdef __x86_64__
  // Another thread may read what was streamed.
  if (streams)
    _mm_sfence();
#endif
}

template <typename Element>
void copy(Axis rows, Axis columns, const char *input, char *output) {
  constexpr int64_t size = sizeof(Element), lanes = vectorBytes / size;
  int64_t height = rows.input == size ? rows.extent / lanes * lanes : 0;
  int64_t width = columns.extent / lanes * lanes;
  transpose<Element>({height, rows.input, rows.output}, {width, columns.input, size}, input,
                     output);
  copyByElement<size>({height, rows.input, rows.output},
                      {columns.extent - width, columns.input, size}, input + width * columns.input,
                      output + width * size);
  copyByElement<size>({rows.extent - height, rows.input, rows.output}, columns,
                      input + height * rows.input, output + height * rows.output);
}

} // namespace

void copyMatrix(unsigned elementSize, Axis rows, Axis columns, const char *input, char *output) {
  constexpr std::array bySize{copy<uint8_t>, copy<uint16_t>, copy<uint32_t>, copy<uint64_t>,
                              copyByElement<16>};
  bySize[std::countr_zero(elementSize)](rows, columns, input, output);
}

void repeatElement(unsigned elementSize, const char *element, uint64_t count, char *output) {
  uint64_t word = 0;
  std::memcpy(&word, element, elementSize);
  for (unsigned bits = 8 * elementSize; bits < 64; bits *= 2)
    word |= word << bits;
  const std::array<uint64_t, 4> line{word, word, word, word};
  uint64_t size = count * elementSize, at = 0;
  for (; at + sizeof line <= size; at += sizeof line)
    std::memcpy(output + at, line.data(), sizeof line);
  if (at < size)
    std::memcpy(output + at, line.data(), size - at);
}

} // namespace ckpt
