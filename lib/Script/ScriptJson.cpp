// The layout of 1.0 to 1.2: model.json holds the tree of modules and a table of tensors.
#include "IR/Admit.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "IR/Walk.h"
#include "Pickle/Reader.h"
#include "Script/ScriptArchive.h"
#include "Support/Limits.h"
#include "Support/Text.h"
#include "Syntax/Parse.h"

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
  bool isQuantized = false, requiresGrad = false;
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
  std::map<std::string, std::string> code;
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
              object.mapOptional("isQuantized", tensor.isQuantized) &&
              object.mapOptional("requiresGrad", tensor.requiresGrad);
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
         object.mapOptional("torchscriptArena", module.code) &&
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

/// Gives each module a class of its own, and the attributes that a later archive would pickle.
class JsonReader {
public:
  JsonReader(Graph &graph, const ScriptArchive &archive, ScriptProgram &program)
      : graph(graph), archive(archive), program(program) {}

  Error run() {
    StringRef text = TRY(archive.content(graph, "model.json"));
    TRY(graph.budget.spend(text.size(), "the bytes of model.json"));
    TRY(within("record \"model.json\"", checkNesting(text)));
    model = TRY(within("record \"model.json\"", json::parse<Model>(text)));
    tensors.resize(model.tensors.size());
    if (archive.records.contains("attributes.pkl")) {
      Cursor cursor(TRY(archive.content(graph, "attributes.pkl")));
      Value *all = TRY(within("record \"attributes.pkl\"", readPickle(graph, cursor)));
      TRY(lookUpTensors(all));
      attributes = elementsOf(all).value_or(attributes);
    }
    for (StringRef record : archive.codeRecords())
      if (record.starts_with("libs/"))
        TRY(declareRecord(graph, archive, record, program));
    program.root = TRY(visit("", model.root));
    program.hasTensorConstants = llvm::any_of(
        model.tensors, [&](const TensorRecord &tensor) { return !storages.contains(tensor.key); });
    for (size_t index = 0; index < tensors.size(); ++index)
      program.constants.push_back(llvm::expectedToOptional(tensorAt(index)).value_or(nullptr));
    return Error::success();
  }

private:
  Error lookUpTensors(Value *all) {
    std::vector<Object *> calls;
    walk(all, [&](Node &node) {
      if (Object *call = asCallOf(&node, "torch.jit._pickle", "build_tensor_from_id"))
        calls.push_back(call);
    });
    SideTable<Value *> found;
    for (Object *call : calls)
      found[call] =
          TRY(tensorAt(call->arguments().size() == 1 ? intOf(call->arguments()[0]) : std::nullopt));
    graph.saves = {graph.archive(Container::Zip, all)};
    replaceAll(graph, found);
    graph.saves.clear();
    return Error::success();
  }

  Expected<Value *> attributeAt(Number id) {
    if (static_cast<uint64_t>(id.value) >= attributes.size())
      return fail("it is not in the table of attributes");
    return attributes[id.value];
  }

  Error readMethods(const Module &module, ScriptClass &declared) {
    auto key = module.code.find("key");
    if (key == module.code.end())
      return Error::success();
    declared.record = key->second;
    if (!recordsRead.insert(key->second).second || !declared.record.starts_with("code/") ||
        !declared.record.ends_with(".py"))
      return fail("the record {0} is not one module's code", quote(key->second));
    syntax::Block file = TRY(archive.code(graph, key->second));
    for (syntax::Statement &each : file)
      if (each.is(syntax::Statement::Kind::Def))
        TRY(declareMethod(declared, std::move(each)));
    return Error::success();
  }

  Expected<Value *> visit(StringRef path, const Module &module) {
    TRY(graph.budget.spend(Budget::costOf(path), "its keys"));
    if (module.stateId)
      return fail("the module {0} is restored by its own __setstate__, which is read only in the "
                  "archives of torch 1.3 and later",
                  quote(path.empty() ? module.name : path));
    std::string last = module.name.substr(0, limits::nameBytes);
    llvm::replace(last, '.', '_');
    Global *name = graph.global(formatted("__torch__.___torch_mangle_{0}", modules++), last);
    ScriptClass &declared = program.classes[name->fullName()];
    declared.kind = ScriptClass::Kind::Module;
    declared.name = name->fullName();
    TRY(readMethods(module, declared));
    Dict *state = graph.node<Dict>();
    auto add = [&](const std::string &key, syntax::ExprRef type, Expected<Value *> value) -> Error {
      Value *held = TRY(within(quote(joinPath(path, key)), std::move(value)));
      if (declared.field(key))
        return fail("two tensors have the key {0}", quote(joinPath(path, key)));
      state->setItem(graph.text(key), held);
      declared.add({key, std::move(type), nullptr});
      return Error::success();
    };
    for (const Parameter &parameter : module.parameters) {
      (parameter.isBuffer ? declared.buffers : declared.parameters).insert(parameter.name);
      TRY(add(parameter.name, syntax::name("Tensor"), tensorAt(parameter.tensor.value)));
    }
    for (const Attribute &attribute : module.attributes) {
      syntax::ExprRef type = TRY(syntax::parseExpression(attribute.type));
      TRY(add(attribute.name, type, attributeAt(attribute.id)));
    }
    for (const Module &child : module.children) {
      Value *made = TRY(visit(joinPath(path, child.name), child));
      TRY(add(child.name, syntax::name(classOf(made)->fullName()), made));
    }
    declared.add({"training", syntax::name("bool"), nullptr});
    Object *object = graph.call(name, {}, Object::Form::New);
    object->setState(state);
    return object;
  }

  Expected<Value *> tensorAt(std::optional<uint64_t> index) {
    if (!index || *index >= model.tensors.size())
      return fail("it is not in the table of tensors");
    if (tensors[*index])
      return tensors[*index];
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
    return tensors[*index] = graph.call(graph.global("torch._utils", "_rebuild_tensor_v2"),
                                        {storage, graph.integer(tensor.offset.value),
                                         graph.integers(valuesOf(tensor.dims)),
                                         graph.integers(valuesOf(tensor.strides)),
                                         graph.boolean(tensor.requiresGrad), graph.orderedDict()});
  }

  Graph &graph;
  const ScriptArchive &archive;
  ScriptProgram &program;
  Model model;
  SmallVector<Value *> attributes, tensors;
  llvm::StringMap<Storage *> storages;
  llvm::StringSet<> recordsRead;
  size_t modules = 0;
};

} // namespace

Error readJsonProgram(Graph &graph, const ScriptArchive &archive, ScriptProgram &program) {
  return JsonReader(graph, archive, program).run();
}

} // namespace ckpt
