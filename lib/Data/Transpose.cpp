#include "Data/Transpose.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace ckpt {
namespace {

/// Every 64-bit processor has vectors of this size, and memory is the limit with any.
constexpr int64_t vectorBytes = 16;
constexpr int64_t lineBytes = 64, tileBytes = 512;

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

/// Rows of weights are a power of two apart, and so compete for one cache set. Each tile is staged
/// in a buffer, so that every line of the input and of the output is used up at once.
template <typename Element>
void transpose(Axis rows, Axis columns, const char *input, char *output) {
  constexpr int64_t size = sizeof(Element), lanes = vectorBytes / size;
  constexpr int64_t side = std::min<int64_t>(tileBytes / size, 256),
                    pitch = side * size + lineBytes;
  alignas(lineBytes) std::array<char, side * pitch> tile;
  for (int64_t column0 = 0; column0 < columns.extent; column0 += side)
    for (int64_t row0 = 0; row0 < rows.extent; row0 += side) {
      int64_t height = std::min(side, rows.extent - row0);
      int64_t width = std::min(side, columns.extent - column0);
      for (int64_t column = 0; column < width; ++column)
        std::memcpy(&tile[column * pitch], input + (column0 + column) * columns.input + row0 * size,
                    height * size);
      // The next tile of the input arrives while this one is turned.
      int64_t nextHeight = std::min(side, rows.extent - row0 - height), fetched = 0;
      for (int64_t row = 0; row < height; row += lanes) {
        for (; fetched < std::min(width, row + lanes); ++fetched)
          for (int64_t at = 0; at < nextHeight * size; at += lineBytes)
            __builtin_prefetch(
                input + (column0 + fetched) * columns.input + (row0 + height) * size + at, 0, 2);
        char *run = output + (row0 + row) * rows.output + column0 * size;
        for (int64_t next = lanes; next < 2 * lanes && row + next < height; ++next)
          for (int64_t at = 0; at < width * size; at += lineBytes)
            __builtin_prefetch(run + next * rows.output + at, 1, 2);
        for (int64_t column = 0; column < width; column += lanes)
          transposeSquare<Element>(&tile[column * pitch + row * size], pitch, run + column * size,
                                   rows.output, std::make_index_sequence<lanes>());
      }
    }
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
