// The evaluator of tensor data, against loops that compute one element at a time.
#include "Check.h"
#include "Data/Cast.h"
#include "Data/Concat.h"
#include "Data/Evaluate.h"
#include "Data/Swap.h"
#include "Data/TileEvaluator.h"
#include "Data/View.h"
#include "Support/OutputFile.h"
#include "Support/Streams.h"

#include <numeric>
#include <random>
#include <thread>

#include "llvm/Support/Alignment.h"
#include "llvm/Support/FileUtilities.h"

namespace ckpt::unit {
namespace {

using Numbers = std::vector<int64_t>;

const DType &type(StringRef name) { return *DType::named(name); }

template <typename T>
std::string bytesOf(const std::vector<T> &elements) {
  return {reinterpret_cast<const char *>(elements.data()), elements.size() * sizeof(T)};
}

std::string noise(size_t size) {
  std::mt19937_64 random(size);
  std::vector<uint64_t> words(size / 8 + 1);
  std::ranges::generate(words, std::ref(random));
  return bytesOf(words).substr(0, size);
}

std::string written(const Data &data, ReadLog &log) {
  std::string bytes;
  llvm::raw_string_ostream out(bytes);
  uint32_t crc = must(writeData(out, data, log));
  CHECK(crc == updateCrc(0, bytes));
  return bytes;
}

std::string written(const Data &data) {
  ReadLog log;
  return written(data, log);
}

std::string part(const Data &data, ByteRange range, ReadLog &log) {
  std::string bytes(range.size(), '\0');
  llvm::cantFail(TileEvaluator::run(log, [&](TileEvaluator &evaluator) {
    return evaluator.read(data, range.begin, {bytes.data(), bytes.size()});
  }));
  return bytes;
}

std::string gathered(StringRef input, size_t size, int64_t offset, const Numbers &shape,
                     const Numbers &strides) {
  std::string bytes;
  int64_t count = std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  for (int64_t number = 0; number < count; ++number) {
    int64_t at = offset, rest = number;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
      at += rest % shape[axis] * strides[axis];
    bytes += input.substr(at * size, size);
  }
  return bytes;
}

TEST(viewsOfEveryShapeAndWidth) {
  std::string input = noise(1 << 20);
  SourceData source(input);
  std::mt19937 random(1); // NOLINT(*-random-generator-seed): a test must be repeatable.
  ReadLog log;
  for (int round = 0; round < 1500; ++round) {
    const DType &dtype = type(std::array{"u8", "f16", "f32", "i64", "c128"}[round % 5]);
    Numbers shape(random() % 4), strides;
    for (int64_t &extent : shape) {
      extent = std::array{0, 1, 2, 3, 5, 8, 17, 33}[random() % 8];
      strides.push_back(std::array{0, 1, 1, 2, 3, 8, 17, 600}[random() % 8]);
    }
    int64_t offset = round % 7;
    ViewData view(&source, dtype, offset, shape, strides);
    std::string expected = gathered(input, dtype.size, offset, shape, strides);
    CHECK(written(view) == expected);

    // Any range can be read, and depends on no byte but those that it names.
    uint64_t begin = random() % (view.size + 1), size = random() % (view.size - begin + 1);
    std::string named(input.size(), '\0');
    for (const SourceRanges &needed : rangesNeeded(view, {begin, begin + size}))
      for (ByteRange range : needed.ranges)
        named.replace(range.begin, range.size(), input, range.begin, range.size());
    SourceData sparse(named);
    CHECK(part(ViewData(&sparse, dtype, offset, shape, strides), {begin, begin + size}, log) ==
          expected.substr(begin, size));
  }
}

TEST(transposesAcrossTiles) {
  Numbers shape{1031, 4200}, strides{1, 1031};
  std::string input = noise(shape[0] * shape[1] * 4);
  SourceData source(input);
  ViewData view(&source, type("f32"), 0, shape, strides);
  CHECK(view.size > tileBytesOf(view));
  CHECK(written(view) == gathered(input, 4, 0, shape, strides));
}

TEST(transposesWriteRowsAtAnyAlignment) {
  // Rows of whole cache lines are streamed, but only to a tile that starts on a line.
  constexpr int64_t line = 64;
  for (StringRef name : {"u8", "f16", "f32", "i64"}) {
    int64_t size = type(name).size;
    Numbers shape{1043, 17 * line / size}, strides{1, 1043};
    std::string input = noise(shape[0] * shape[1] * size), room(input.size() + 2 * line, '\0');
    SourceData source(input);
    ViewData view(&source, type(name), 0, shape, strides);
    std::string expected = gathered(input, size, 0, shape, strides);
    ReadLog log;
    for (size_t past : {0, 8, 16}) {
      char *start = &room[llvm::offsetToAlignedAddr(room.data(), llvm::Align(line)) + past];
      llvm::cantFail(TileEvaluator::run(log, [&](TileEvaluator &evaluator) {
        return evaluator.read(view, 0, {start, view.size});
      }));
      CHECK(StringRef(start, view.size) == expected);
    }
  }
}

TEST(aTallMatrixInAFileIsTransposedAndChecked) {
  // Each of its tiles passes over the whole input, so the cores share them.
  Numbers shape{520, 9000}, strides{1, 520};
  std::string input = noise(shape[0] * shape[1] * 8);
  llvm::SmallString<64> path;
  CHECK(!llvm::sys::fs::createTemporaryFile("tall", "bin", path));
  llvm::FileRemover remover(path);
  llvm::cantFail(writeFile(path, [&](raw_ostream &out) {
    out << "head" << input;
    return Error::success();
  }));
  std::unique_ptr<MappedFile> file = must(MappedFile::open(path));
  SourceData source(file->bytes().drop_front(4));
  source.crc = updateCrc(0, input);
  ViewData view(&source, type("i64"), 0, shape, strides);
  CHECK(written(view) == gathered(input, 8, 0, shape, strides));

  source.crc = *source.crc + 1;
  ReadLog log;
  CHECK(says(writeData(llvm::nulls(), view, log).takeError(), "is damaged"));
}

TEST(stackedTransposesTakeLinearTime) {
  Numbers shape{1536, 1536}, strides{1, 1536};
  std::string input = noise(shape[0] * shape[1]);
  SourceData source(input);
  std::vector<std::unique_ptr<ViewData>> views;
  for (const Data *below = &source; views.size() < 24; below = views.back().get())
    views.push_back(std::make_unique<ViewData>(below, type("u8"), 0, shape, strides));
  CHECK(written(*views.back()) == input);
}

TEST(castsRoundAndLogTheirOverflow) {
  // PyTorch: torch.tensor([1, 0.1, 70000]).half().view(torch.int16)
  std::string input = bytesOf<float>({1, 0.1F, 70000});
  SourceData source(input);
  Numbers shape{3};
  ViewData singles(&source, type("f32"), 0, shape);
  CastData halves(&singles, type("f16"));
  ReadLog log;
  CHECK(part(halves, {1, 4}, log) == bytesOf<int16_t>({15360, 11878}).substr(1));
  CHECK(!log.hasOverflowed(halves));
  CHECK(written(halves, log) == bytesOf<int16_t>({15360, 11878, 31744}));
  CHECK(log.hasOverflowed(halves));
  CHECK(!ReadLog().hasOverflowed(halves));
}

TEST(joinsAndSwapsManySources) {
  SourceData first("abcdef"), second("ghij"), empty("");
  SwapData a(&first, 2), b(&second, 2), none(&empty, 2);
  std::vector<const Data *> parts{&a, &none, &b, &a};
  Numbers shape{2, 4};
  ConcatData joined(parts, shape);
  ReadLog log;
  CHECK(joined.dtype == &type("u16"));
  CHECK(written(joined) == "badcfehgjibadcfe");
  CHECK(part(joined, {5, 9}, log) == "ehgj");
  auto needed = rangesNeeded(joined, {4, 12});
  CHECK(needed.size() == 2 && needed[0].source == &first && needed[1].source == &second);
  CHECK(needed[0].ranges == std::vector<ByteRange>{{0, 2}, {4, 6}});
  CHECK(needed[1].ranges == std::vector<ByteRange>{{0, 4}});
}

TEST(aColumnSliceNeedsOnlyItsColumns) {
  std::string input(4 * 8192 * 4, '\0');
  SourceData source(input);
  Numbers whole{4, 8192}, shape{2, 100}, strides{8192, 1};
  ViewData singles(&source, type("f32"), 0, whole);
  CastData halves(&singles, type("f16"));
  ViewData columns(&halves, type("f16"), 8192 + 50, shape, strides);
  auto needed = rangesNeeded(columns, {0, columns.size});
  CHECK(needed.size() == 1);
  CHECK(needed[0].ranges == std::vector<ByteRange>{{32968, 33368}, {65736, 66136}});
  CHECK(columns.leavesOut() && !singles.leavesOut());
}

TEST(damageShowsWhicheverPartIsRead) {
  for (int64_t count : {16, 1 << 20}) {
    std::string input = noise(count);
    SourceData source(input);
    source.crc = updateCrc(0, input);
    Numbers shape{2, 2}, strides{1, 2};
    ViewData corner(&source, type("u8"), 0, shape, strides);
    ReadLog intact, damaged;
    CHECK(must(readData(corner, intact)) == gathered(input, 1, 0, shape, strides));
    CHECK(intact.needsCheck(source) == (source.size <= ReadLog::forgottenBytes));
    input.back() ^= 1;
    CHECK(says(readData(corner, damaged).takeError(), "is damaged"));
    CHECK(says(writeData(llvm::nulls(), source, damaged).takeError(), "is damaged"));
    CHECK(says(checkCrc(source, damaged), "is damaged"));
  }
}

TEST(threadsShareAnExpressionAndALog) {
  std::string input = noise(12 << 20);
  auto file =
      must(MappedFile::spool([&](raw_ostream &out) { return out << input, Error::success(); }));
  SourceData source(file->bytes());
  source.crc = updateCrc(0, input);
  Numbers shape{1024, 3072}, strides{1, 1024};
  ViewData turned(&source, type("f32"), 0, shape, strides);
  CastData halves(&turned, type("f16"));
  ReadLog log;
  std::array<std::string, 8> parts;
  uint64_t each = halves.size / parts.size();
  {
    std::vector<std::jthread> threads(parts.size());
    for (size_t i = 0; i < parts.size(); ++i)
      threads[i] =
          std::jthread([&, i] { parts[i] = part(halves, {i * each, (i + 1) * each}, log); });
  }
  CHECK(std::accumulate(parts.begin(), parts.end(), std::string()) == written(halves));
  CHECK(log.hasOverflowed(halves) && !log.needsCheck(source));
}

} // namespace
} // namespace ckpt::unit

int main() { return ckpt::unit::runAll(); }
