#include "Formats/Safetensors.h"

#include "Data/Evaluate.h"
#include "Data/View.h"
#include "Formats/BareTensors.h"
#include "Formats/Formats.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Support/Json.h"
#include "Support/Limits.h"
#include "Support/Streams.h"
#include "Support/Text.h"

#include "llvm/Support/JSON.h"

namespace ckpt {
namespace {

constexpr StringRef metadataKey = "__metadata__";
constexpr size_t lengthBytes = 8;

struct TypeName {
  StringRef header, torch;
  /// The header counts 4-bit numbers along the last axis, where torch counts pairs of them.
  int64_t packed = 1;
};

constexpr TypeName typeNames[] = {
    {"F64", "float64"},
    {"F32", "float32"},
    {"F16", "float16"},
    {"BF16", "bfloat16"},
    {"I64", "int64"},
    {"I32", "int32"},
    {"I16", "int16"},
    {"I8", "int8"},
    {"U64", "uint64"},
    {"U32", "uint32"},
    {"U16", "uint16"},
    {"U8", "uint8"},
    {"BOOL", "bool"},
    {"C64", "complex64"},
    {"F8_E4M3", "float8_e4m3fn"},
    {"F8_E4M3FNUZ", "float8_e4m3fnuz"},
    {"F8_E5M2", "float8_e5m2"},
    {"F8_E5M2FNUZ", "float8_e5m2fnuz"},
    {"F8_E8M0", "float8_e8m0fnu"},
    {"F4", "float4_e2m1fn_x2", 2},
};

const TypeName *findType(StringRef TypeName::*spelling, StringRef name) {
  const TypeName *found =
      llvm::find_if(typeNames, [&](const TypeName &type) { return type.*spelling == name; });
  return found == std::end(typeNames) ? nullptr : found;
}

/// A tensor, and its bytes among those that follow the header.
struct HeaderEntry {
  StringRef name;
  Tensor *tensor = nullptr;
  uint64_t begin = 0, end = 0;
};

uint64_t bytesOf(const Tensor &tensor) {
  return llvm::SaturatingMultiply<uint64_t>(tensor.elementCount(), tensor.dtype->size);
}

Expected<HeaderEntry> readEntry(Graph &graph, StringRef name, StringRef text) {
  std::optional<std::string> typeText;
  std::optional<SmallVector<int64_t>> shape;
  SmallVector<int64_t> range;
  for (const auto &[field, value] : TRY(parseJsonObject(text))) {
    if (field == "dtype")
      typeText = TRY(parseJsonString(value));
    else if (field == "shape")
      shape = TRY(parseJsonNaturals(value, limits::tensorRank));
    else if (field == "data_offsets")
      range = TRY(parseJsonNaturals(value, 2));
    else
      return fail("unknown field {0}", quote(field));
  }
  if (!typeText || !shape || range.size() != 2)
    return fail("it needs a dtype, a shape and two data_offsets");
  const TypeName *type = findType(&TypeName::header, *typeText);
  if (!type)
    return fail("PyTorch has no type for the dtype {0}", quote(*typeText));
  if (type->packed > 1) {
    if (shape->empty() || shape->back() % type->packed != 0)
      return fail("PyTorch holds {0} only in pairs along the last axis", type->header);
    shape->back() /= type->packed;
  }
  const DType &dtype = *DType::named(type->torch);
  uint64_t size = range[1] - range[0];
  Tensor *tensor =
      graph.tensor(graph.storage(dtype, size / dtype.size, "cpu", nullptr), dtype, *shape);
  if (range[1] < range[0] || size != bytesOf(*tensor))
    return fail("tensor<{0}> needs {1} bytes, but its data_offsets are {2} and {3}",
                typeName(*shape, dtype), bytesOf(*tensor), range[0], range[1]);
  return HeaderEntry{name, tensor, static_cast<uint64_t>(range[0]),
                     static_cast<uint64_t>(range[1])};
}

Error readMetadata(Graph &graph, Archive &save, StringRef text) {
  if (text == "null")
    return Error::success();
  SmallVector<std::pair<StringRef, StringRef>> pairs;
  for (const auto &[key, value] : TRY(parseJsonObject(text)))
    pairs.emplace_back(graph.keep(key), graph.keep(TRY(parseJsonString(value))));
  save.metadata = graph.keep<std::pair<StringRef, StringRef>>(pairs);
  return Error::success();
}

/// The format has no checksum, but demands that each byte belong to exactly one tensor.
Error supply(Graph &graph, MutableArrayRef<HeaderEntry> entries, StringRef file, uint64_t start) {
  llvm::stable_sort(entries, [](const HeaderEntry &a, const HeaderEntry &b) {
    return std::pair(a.begin, a.end) < std::pair(b.begin, b.end);
  });
  StringRef payload = file.drop_front(start);
  uint64_t covered = 0;
  for (auto [index, entry] : llvm::enumerate(entries)) {
    if (entry.begin < covered)
      return fail("the tensors {0} and {1} overlap at byte {2}", quote(entries[index - 1].name),
                  quote(entry.name), start + entry.begin);
    if (entry.begin > covered)
      return fail("{0} bytes from byte {1}, before {2}, belong to no tensor", entry.begin - covered,
                  start + covered, quote(entry.name));
    if (entry.end > payload.size())
      return fail(
          "the file is cut short at byte {0} of {1}: {2} of {3} tensors are lost, from {4} on",
          file.size(), start + entries.back().end, entries.size() - index, entries.size(),
          quote(entry.name));
    entry.tensor->storage()->data = graph.make<SourceData>(payload.slice(entry.begin, entry.end));
    covered = entry.end;
  }
  if (covered < payload.size())
    return fail("the last {0} bytes, from byte {1}, belong to no tensor", payload.size() - covered,
                start + covered);
  return Error::success();
}

std::string headerOf(const Archive &save, ArrayRef<HeaderEntry> entries) {
  std::string header;
  llvm::raw_string_ostream out(header);
  llvm::json::OStream json(out);
  json.object([&] {
    if (!save.metadata.empty())
      json.attributeObject(metadataKey, [&] {
        for (auto [key, value] : save.metadata)
          json.attribute(key, value);
      });
    for (const HeaderEntry &entry : entries)
      json.attributeObject(entry.name, [&] {
        const TypeName &type = *findType(&TypeName::torch, entry.tensor->dtype->name);
        SmallVector<uint64_t> shape(entry.tensor->shape);
        if (!shape.empty())
          shape.back() *= type.packed;
        json.attribute("dtype", type.header);
        json.attribute("shape", llvm::json::Array(shape));
        json.attribute("data_offsets", {entry.begin, entry.end});
      });
  });
  header.resize(llvm::alignTo(header.size(), lengthBytes), ' ');
  return header;
}

bool isSafetensors(StringRef bytes) {
  if (!bytes.substr(4).starts_with(StringRef("\0\0\0\0{", 5)))
    return false;
  // A pickle can match by chance. Its PROTO and first opcode then spell a header beyond the file.
  return bytes[0] != '\x80' || bytes[2] == 0 ||
         llvm::support::endian::read64le(bytes.data()) < bytes.size();
}

/// The result is an OrderedDict of raised tensors, in the order of the header.
Expected<Archive *> readSafetensors(Graph &graph, StringRef bytes) {
  uint64_t length = llvm::support::endian::read64le(bytes.data());
  if (length > limits::jsonBytes)
    return fail("the safetensors header has {0} bytes, by the length at byte 0; the limit is {1}",
                length, limits::jsonBytes);
  if (lengthBytes + length > bytes.size())
    return fail("the file is cut short at byte {0}, in a safetensors header of {1} bytes",
                bytes.size(), length);
  Object *dict = graph.orderedDict();
  Archive *save = graph.archive(Container::Safetensors, dict);
  std::vector<HeaderEntry> entries;
  for (const auto &[key, value] :
       TRY(within("the safetensors header", parseJsonObject(bytes.substr(lengthBytes, length))))) {
    if (key == metadataKey) {
      TRY(within(metadataKey, readMetadata(graph, *save, value)));
      continue;
    }
    String *name = graph.text(key);
    Expected<HeaderEntry> entry = readEntry(graph, name->value, value);
    if (!entry)
      return within("tensor " + quote(key) + atByte(value), entry.takeError());
    entries.push_back(*entry);
    dict->setItem(name, entries.back().tensor);
  }
  TRY(supply(graph, entries, bytes, lengthBytes + length));
  return save;
}

/// None of the entries may meet an obstacle.
Error writeSafetensors(raw_ostream &out, Graph &graph, Archive &save) {
  std::vector<HeaderEntry> entries;
  for (Entry item : Table::of(save.root()).entries())
    entries.push_back({*textOf(item.key), cast<Tensor>(item.value)});
  // The widest elements go first, which aligns every tensor without a gap.
  std::vector<HeaderEntry *> laidOut(entries.size());
  llvm::copy(llvm::make_pointer_range(entries), laidOut.begin());
  llvm::stable_sort(laidOut, [](HeaderEntry *a, HeaderEntry *b) {
    return a->tensor->dtype->size > b->tensor->dtype->size;
  });
  uint64_t offset = 0;
  for (HeaderEntry *entry : laidOut) {
    entry->begin = offset;
    entry->end = offset += bytesOf(*entry->tensor);
  }
  std::string header = headerOf(save, entries);
  if (header.size() > limits::jsonBytes)
    return fail("the safetensors header would have {0} bytes, and its readers take {1}",
                header.size(), limits::jsonBytes);
  writeLittle<uint64_t>(out, header.size());
  out << header;
  for (HeaderEntry *entry : laidOut) {
    const Tensor &tensor = *entry->tensor;
    ViewData elements(tensor.storage()->data, *tensor.dtype, tensor.offset, tensor.shape,
                      tensor.strides);
    if (elements.size > 0)
      TRY(writeData(out, elements, graph.reads));
  }
  return Error::success();
}

struct SafetensorsFormat final : SaveFormat {
  SafetensorsFormat()
      : SaveFormat({.name = "safetensors",
                    .suffix = ".safetensors",
                    .shardStem = "model",
                    .shardSuffix = ".safetensors",
                    .holdsBareTensors = true}) {}

  bool recognizes(const Input &input) const override { return isSafetensors(input.bytes); }
  bool owns(Container container) const override { return container == Container::Safetensors; }

  Expected<SmallVector<Archive *, 1>> readSaves(Graph &graph, StringRef bytes) const override {
    return SmallVector<Archive *, 1>{TRY(readSafetensors(graph, bytes))};
  }
  Error writeSave(raw_ostream &out, Graph &graph, Archive &save) const override {
    return writeSafetensors(out, graph, save);
  }
  void fit(Graph &graph, Report &report) const override { fitToSafetensors(graph, report); }
  void leave(Archive &save, Report &report) const override { leaveSafetensors(save, report); }
};

} // namespace

const SaveFormat &safetensorsFormat() {
  static const SafetensorsFormat format;
  return format;
}

std::optional<std::string> obstacleToSafetensors(Value *key, Value *value) {
  if (auto name = textOf(key); !name || name == metadataKey || !llvm::json::isUTF8(*name))
    return "a tensor named " + describe(key);
  if (auto obstacle = obstacleToBareTensor(value))
    return obstacle;
  auto *tensor = cast<Tensor>(value);
  const TypeName *type = findType(&TypeName::torch, tensor->dtype->name);
  if (!type || (type->packed > 1 && tensor->shape.empty()))
    return (type ? "a scalar of " : "tensors of ") + tensor->dtype->name.str();
  return std::nullopt;
}

} // namespace ckpt
