// The `.pt2` archives of torch.export, whose weights can be taken out.
#include "Container/Containers.h"
#include "Container/ZipFile.h"
#include "Formats/Formats.h"
#include "IR/Admit.h"
#include "IR/Views.h"
#include "Script/Script.h"
#include "Support/Json.h"
#include "Support/Text.h"
#include "Torch/Raise.h"

namespace ckpt {
namespace {

/// By the numbers of torch.export's own schema.
const DType *dtypeNumbered(uint64_t number) {
  constexpr StringRef first[] = {"",          "uint8",      "int8",    "int16",   "int32",
                                 "int64",     "float16",    "float32", "float64", "complex32",
                                 "complex64", "complex128", "bool",    "bfloat16"};
  constexpr StringRef later[] = {"uint16",          "float8_e4m3fn",   "float8_e5m2",
                                 "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu",
                                 "uint32",          "uint64"};
  constexpr uint64_t laterStart = 28;
  StringRef name = number < std::size(first)                ? first[number]
                   : number - laterStart < std::size(later) ? later[number - laterStart]
                                                            : "";
  return name.empty() ? nullptr : DType::named(name);
}

Expected<StringRef> memberOf(StringRef object, StringRef key) {
  for (const JsonMember &member : TRY(parseJsonObject(object)))
    if (member.key == key)
      return member.value;
  return fail("{0} is missing", quote(key));
}

Expected<int64_t> naturalIn(StringRef object, StringRef key) {
  int64_t number = -1;
  if (TRY(memberOf(object, key)).trim().getAsInteger(10, number) || number < 0)
    return fail("{0} is not a natural number", quote(key));
  return number;
}

Expected<SmallVector<int64_t>> extentsIn(StringRef object, StringRef key) {
  SmallVector<int64_t> extents;
  for (StringRef each : TRY(parseJsonArray(TRY(memberOf(object, key)))))
    extents.push_back(TRY(naturalIn(each, "as_int")));
  return extents;
}

class ExportReader {
public:
  ExportReader(Graph &graph, ArrayRef<SourceData> entries) : graph(graph) {
    for (const SourceData &entry : entries)
      records[entry.record.contains('/') ? entry.record.split('/').second : entry.record] = &entry;
  }

  Expected<Value *> run(Report &report) {
    SmallVector<StringRef> found;
    bool hasConstants = false;
    for (StringRef name : records.keys()) {
      bool isWeights = name.starts_with("data/weights/");
      if (name.starts_with("serialized_state_dict.") ||
          (isWeights && (name.ends_with(".pt") || name.ends_with("_weights_config.json"))))
        found.push_back(name);
      hasConstants |= name.starts_with("data/constants/tensor_");
    }
    if (found.size() != 1)
      return fail("the archive holds the weights of {0} programs, not of one", found.size());
    if (const SourceData *order = records.lookup("byteorder");
        order && TRY(recordContent(graph, *order)).trim() != "little")
      return fail("the archive is big-endian");
    StringRef content = TRY(recordContent(graph, *records[found[0]]));
    Value *state = TRY(within("record " + quote(found[0]),
                              isZip(content) ? readSaved(content) : readListed(content)));
    report.change("state-dict", "an exported program became its state dict, without its graph");
    if (hasConstants)
      report.warning("tensors that are constants of the graph are left out, as its state_dict "
                     "leaves them out");
    return state;
  }

private:
  /// Through 2.8, and for a tensor of a subclass later too, torch.save wrote it.
  Expected<Value *> readSaved(StringRef bytes) {
    graph.saves = {TRY(readZip(graph, bytes))};
    TRY(raise(graph));
    return graph.saves[0]->root();
  }

  Expected<Value *> readListed(StringRef json) {
    Object *state = graph.orderedDict();
    for (const JsonMember &member : TRY(parseJsonObject(TRY(memberOf(json, "config")))))
      state->setItem(graph.text(member.key),
                     TRY(within(quote(member.key), readTensor(member.value))));
    return state;
  }

  Expected<Value *> readTensor(StringRef json) {
    TRY(graph.budget.spend(Budget::costOf(json), "its tensors"));
    std::string name = "data/weights/" + TRY(parseJsonString(TRY(memberOf(json, "path_name"))));
    const SourceData *data = records.lookup(name);
    if (!data)
      return fail("the record {0} is missing", quote(name));
    if (TRY(memberOf(json, "use_pickle")).trim() == "true")
      return readSaved(TRY(recordContent(graph, *data)));
    constexpr int64_t strided = 7;
    StringRef facts = TRY(memberOf(json, "tensor_meta")), place = TRY(memberOf(facts, "device"));
    const DType *dtype = dtypeNumbered(TRY(naturalIn(facts, "dtype")));
    if (!dtype || TRY(naturalIn(facts, "layout")) != strided)
      return fail("its dtype is unknown, or it is not dense");
    std::string device = TRY(parseJsonString(TRY(memberOf(place, "type"))));
    if (TRY(memberOf(place, "index")).trim() != "null")
      device += ":" + std::to_string(TRY(naturalIn(place, "index")));
    TRY(admitName(graph, device));
    Storage *&storage = storages[data];
    if (!storage) {
      TRY(admitStorage(graph, *data));
      storage = graph.storage(*dtype, data->size / dtype->size, graph.keep(device), data);
    }
    if (storage->dtype != dtype || storage->bytes() != data->size)
      return fail("record {0} does not hold {1} elements", quote(data->record), dtype->name);
    SmallVector<int64_t> shape = TRY(extentsIn(facts, "sizes")),
                         strides = TRY(extentsIn(facts, "strides"));
    if (shape.size() != strides.size() || shape.size() > limits::tensorRank)
      return fail("its sizes and strides do not fit together");
    return graph.tensor(storage, *dtype,
                        TRY(naturalIn(TRY(memberOf(facts, "storage_offset")), "as_int")), shape,
                        strides);
  }

  Graph &graph;
  llvm::StringMap<const SourceData *> records;
  llvm::DenseMap<const SourceData *, Storage *> storages;
};

struct ExportedFormat final : Format {
  bool recognizes(const Input &input) const override {
    return input.forWeights && isExportedProgram(input.bytes);
  }

  Error read(Graph &graph, const Input &input, Report &report) const override {
    graph.input = input.file;
    Table state = Table::of(
        TRY(ExportReader(graph, graph.keepAll(TRY(readZipEntries(input.bytes)))).run(report)));
    if (!state)
      return fail("the program's state is no dict");
    Object *dict = graph.orderedDict();
    for (Entry entry : state.entries()) {
      Tensor *copy = tensorOf(entry.value) ? graph.clone(*tensorOf(entry.value)) : nullptr;
      if (copy)
        copy->requiresGrad = false;
      dict->setItem(entry.key, copy ? copy : entry.value);
    }
    graph.saves = {graph.archive(Container::Zip, dict)};
    return Error::success();
  }
};

} // namespace

const Format &exportedFormat() {
  static const ExportedFormat format;
  return format;
}

} // namespace ckpt
