// The layout of 1.0 to 1.2: model.json holds the tree of modules and a table of tensors.
#include "IR/Admit.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Pickle/Reader.h"
#include "Script/ScriptArchive.h"
#include "Support/Limits.h"
#include "Support/Text.h"

#include "llvm/Support/JSON.h"

namespace ckpt {
namespace {

namespace json = llvm::json;

/// Protocol buffers write 64-bit integers as strings.
struct Number {
  int64_t value = 0;
};

struct TensorRecord {
  std::vector<Number> dims, strides;
  Number offset;
  std::string type, key, device = "cpu";
  bool isQuantized = false;
};

struct Parameter {
  std::string name;
  Number tensor;
  bool isBuffer = false;
};

struct Attribute {
  std::string name, type;
  Number id;
};

struct Module {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Attribute> attributes;
  std::vector<Module> children;
  std::optional<Number> stateId;
};

struct Model {
  Module root;
  std::vector<TensorRecord> tensors;
};

bool fromJSON(const json::Value &value, Number &number, json::Path path) {
  if (!value.getAsString().value_or("").getAsInteger(10, number.value))
    return true;
  path.report("expected an integer in a string");
  return false;
}

bool fromJSON(const json::Value &value, TensorRecord &tensor, json::Path path) {
  json::ObjectMapper object(value, path);
  std::map<std::string, std::string> data;
  bool read = object && object.mapOptional("dims", tensor.dims) &&
              object.mapOptional("strides", tensor.strides) &&
              object.map("offset", tensor.offset) && object.map("dataType", tensor.type) &&
              object.map("data", data) && object.mapOptional("device", tensor.device) &&
              object.mapOptional("isQuantized", tensor.isQuantized);
  tensor.key = data["key"];
  return read;
}

bool fromJSON(const json::Value &value, Parameter &parameter, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("name", parameter.name) && object.map("tensorId", parameter.tensor) &&
         object.mapOptional("isBuffer", parameter.isBuffer);
}

bool fromJSON(const json::Value &value, Attribute &attribute, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("name", attribute.name) && object.map("type", attribute.type) &&
         object.map("id", attribute.id);
}

bool fromJSON(const json::Value &value, Module &module, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("name", module.name) &&
         object.mapOptional("parameters", module.parameters) &&
         object.mapOptional("attributes", module.attributes) &&
         object.mapOptional("submodules", module.children) &&
         object.map("getStateAttributeId", module.stateId);
}

bool fromJSON(const json::Value &value, Model &model, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("mainModule", model.root) &&
         object.mapOptional("tensors", model.tensors);
}

/// LLVM's parser recurses without a limit of its own.
Error checkNesting(StringRef text) {
  int64_t depth = 0;
  bool inString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (inString && text[i] == '\\')
      ++i;
    else if (text[i] == '"')
      inString = !inString;
    else if (!inString)
      depth += StringRef("[{").contains(text[i]) - StringRef("]}").contains(text[i]);
    if (depth > limits::nesting)
      return fail("it is nested more than {0} deep", limits::nesting);
  }
  return Error::success();
}

/// The names are Caffe2's, in which BYTE is not a type of PyTorch's.
const DType *dtypeOf(StringRef name) {
  constexpr StringRef known[] = {"FLOAT", "DOUBLE", "FLOAT16", "BOOL", "UINT8",
                                 "INT8",  "INT16",  "INT32",   "INT64"};
  return llvm::is_contained(known, name) ? DType::named(name.lower()) : nullptr;
}

SmallVector<int64_t> valuesOf(ArrayRef<Number> numbers) {
  return llvm::to_vector(llvm::map_range(numbers, [](Number number) { return number.value; }));
}

class JsonState {
public:
  JsonState(Graph &graph, const ScriptArchive &archive) : graph(graph), archive(archive) {}

  Expected<ScriptState> run() {
    StringRef text = TRY(archive.content(graph, "model.json"));
    TRY(graph.budget.spend(text.size(), "the bytes of model.json"));
    TRY(within("record \"model.json\"", checkNesting(text)));
    model = TRY(within("record \"model.json\"", json::parse<Model>(text)));
    if (archive.records.contains("attributes.pkl")) {
      Cursor cursor(TRY(archive.content(graph, "attributes.pkl")));
      Value *all = TRY(within("record \"attributes.pkl\"", readPickle(graph, cursor)));
      attributes = elementsOf(all).value_or(attributes);
    }
    TRY(visit("", model.root));
    state.hasConstants = llvm::any_of(
        model.tensors, [&](const TensorRecord &tensor) { return !storages.contains(tensor.key); });
    return std::move(state);
  }

private:
  Error visit(StringRef path, const Module &module) {
    TRY(graph.budget.spend(Budget::costOf(path), "its keys"));
    if (module.stateId)
      return fail("the module {0} is restored by its own __setstate__, so only its code knows its "
                  "weights",
                  quote(path.empty() ? module.name : path));
    auto add = [&](StringRef name, std::optional<int64_t> index) -> Error {
      std::string key = joinPath(path, name);
      TRY(graph.budget.spend(Budget::costOf(key), "its keys"));
      state.weights.emplace_back(key, TRY(within(quote(key), tensorAt(index))));
      return Error::success();
    };
    for (bool buffers : {false, true})
      for (const Parameter &parameter : module.parameters)
        if (parameter.isBuffer == buffers)
          TRY(add(parameter.name, parameter.tensor.value));
    // From 1.1 on, a buffer is an attribute that is a tensor.
    for (const Attribute &attribute : module.attributes)
      if (attribute.type == "Tensor")
        TRY(add(attribute.name, tensorIndexOf(attribute)));
    for (const Module &child : module.children)
      TRY(visit(joinPath(path, child.name), child));
    return Error::success();
  }

  std::optional<int64_t> tensorIndexOf(const Attribute &attribute) const {
    auto id = static_cast<uint64_t>(attribute.id.value);
    Object *call = id < attributes.size()
                       ? asCallOf(attributes[id], "torch.jit._pickle", "build_tensor_from_id")
                       : nullptr;
    return call && call->arguments().size() == 1 ? intOf(call->arguments()[0]) : std::nullopt;
  }

  Expected<Value *> tensorAt(std::optional<uint64_t> index) {
    if (!index || *index >= model.tensors.size())
      return fail("it is not in the table of tensors");
    const TensorRecord &tensor = model.tensors[*index];
    TRY(admitName(graph, tensor.key));
    TRY(admitName(graph, tensor.device));
    TRY(graph.budget.spend(tensor.dims.size() + tensor.strides.size(), "its shapes"));
    const DType *dtype = dtypeOf(tensor.type);
    if (!dtype || tensor.isQuantized)
      return fail("a {0}tensor of type {1} cannot be extracted",
                  tensor.isQuantized ? "quantized " : "", quote(tensor.type));
    const SourceData *data = TRY(archive.record(tensor.key));
    Storage *&storage = storages[tensor.key];
    if (!storage)
      storage = graph.storage(*dtype, data->size / dtype->size, graph.keep(tensor.device), data);
    if (storage->dtype != dtype || storage->bytes() != data->size)
      return fail("record {0} does not hold {1} elements", quote(data->record), dtype->name);
    return graph.call(
        graph.global("torch._utils", "_rebuild_tensor_v2"),
        {storage, graph.integer(tensor.offset.value), graph.integers(valuesOf(tensor.dims)),
         graph.integers(valuesOf(tensor.strides)), graph.boolean(false), graph.orderedDict()});
  }

  Graph &graph;
  const ScriptArchive &archive;
  Model model;
  SmallVector<Value *> attributes;
  llvm::StringMap<Storage *> storages;
  ScriptState state;
};

} // namespace

Expected<ScriptState> readJsonState(Graph &graph, const ScriptArchive &archive) {
  return JsonState(graph, archive).run();
}

} // namespace ckpt
