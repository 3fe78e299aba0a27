#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Text.h"
#include "Text/DataPrinter.h"
#include "Text/Fingerprint.h"
#include "Text/Format.h"
#include "Text/Lexer.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <cmath>
#include <deque>

namespace ckpt {
namespace {

/// Deeper nodes are defined at the top level, so that neither printing nor parsing recurses far.
constexpr unsigned deepestInline = 48;
constexpr size_t mostListedElements = 8, longestInlineString = 160, scalarsPerLine = 10;

bool isScalar(Value *value) { return !isa<Node>(value); }

/// Whether a value is short enough to share a line with its neighbours.
bool isSmall(Value *value) {
  auto *node = dyn_cast<Node>(value);
  if (!node || node->operands.size() + node->size() > mostListedElements)
    return !node;
  auto elements = elementsOf(value);
  return elements && llvm::all_of(*elements, isScalar);
}

/// Whether a string or a name is too long to repeat.
bool isLong(Value *value) {
  if (auto *global = dyn_cast<Global>(value))
    return global->module.size() + global->name.size() > longestInlineString;
  return isa<String>(value) && cast<String>(value)->value.size() > longestInlineString;
}

bool isEmptyContainer(Value *value) {
  return (Table::of(value) || isa<Set>(value)) && cast<Node>(value)->isEmpty();
}

class Printer {
public:
  Printer(raw_ostream &out, Graph &graph, ArrayRef<const MappedFile *> files)
      : out(out), graph(graph), files(files), inputs(files) {}

  Error run() {
    out << "ckir " << textFormVersion << '\n';
    if (graph.python2)
      out << "python2\n";
    // Reading all of a larger input would make a look at it slow.
    constexpr uint64_t quickToRead = 256 << 20;
    for (const MappedFile *input : files) {
      out << "input ";
      quoted(llvm::sys::path::filename(input->path()));
      out << " \"" << rememberFingerprint(*input, graph.inputBytes() <= quickToRead) << "\"\n";
    }
    SmallVector<Value *> saves(graph.saves.begin(), graph.saves.end());
    countUses(graph.tuple(saves), uses);
    for (Value *save : saves) {
      TRY(value(save));
      out << '\n';
    }
    for (; !postponed.empty(); postponed.pop_front()) {
      out << '%' << labels[postponed.front()] << " = ";
      TRY(definition(postponed.front()));
      out << '\n';
    }
    for (Global *global : withSource) {
      out << "source ";
      name(*global);
      for (String *part : {global->sourceFile, global->sourceText}) {
        out << ' ';
        string(*part);
      }
      out << '\n';
    }
    return Error::success();
  }

private:
  void quoted(StringRef text, bool binary = false) {
    out << '"';
    forEachChunk(text, [&](StringRef chunk) { writeEscaped(out, chunk, binary); });
    out << '"';
  }

  void newLine() {
    out << '\n';
    out.indent(2 * indent);
  }

  Kind plainString() const { return graph.python2 ? Kind::Str2 : Kind::Text; }

  Error value(Value *value) {
    if (uint32_t label = labels[value]) {
      out << '%' << label;
      return Error::success();
    }
    auto *tuple = dyn_cast<Tuple>(value);
    bool hasIdentity =
        isLong(value) || (isa<Node, BigInt>(value) && !(tuple && tuple->operands.empty()));
    bool tooDeep = depth >= deepestInline && isa<Node>(value) && !isa<Storage>(value);
    if (tooDeep || (hasIdentity && uses[value] > 1))
      out << '%' << (labels[value] = ++labelCount) << (tooDeep ? "" : " = ");
    if (tooDeep) {
      postponed.push_back(value);
      return Error::success();
    }
    ++depth;
    Error error = definition(value);
    --depth;
    return error;
  }

  Error definition(Value *value) {
    switch (value->kind) {
    case Kind::Tuple:
      return operands("", cast<Node>(value)->operands);
    case Kind::PersistentId:
      return operands("persistent", cast<Node>(value)->operands);
    case Kind::Sequence:
      TRY(operands("sequence", cast<Node>(value)->operands));
      return suffixes(cast<Node>(value)->mutations());
    case Kind::List:
      return filled("", Fill::Append, *cast<Node>(value));
    case Kind::Dict:
      return filled("", Fill::SetItem, *cast<Node>(value));
    case Kind::Set:
      return filled("set ", Fill::Add, *cast<Node>(value));
    case Kind::Object:
      return object(*cast<Object>(value));
    case Kind::Archive:
      return archive(*cast<Archive>(value));
    case Kind::Storage:
      return storage(*cast<Storage>(value));
    case Kind::Tensor:
      return tensor(*cast<Tensor>(value));
    case Kind::Variable:
      return variable(*cast<Variable>(value));
    default:
      leaf(value);
      return Error::success();
    }
  }

  void leaf(Value *value) {
    if (auto *text = dyn_cast<String>(value)) {
      string(*text);
    } else if (auto *global = dyn_cast<Global>(value)) {
      name(*global);
    } else if (auto *big = dyn_cast<BigInt>(value)) {
      bigInteger(big->value);
    } else if (auto *extension = dyn_cast<Extension>(value)) {
      out << "extension(" << extension->value << ')';
    } else {
      out << StringRef(describe(value)).lower();
    }
  }

  void bigInteger(StringRef bytes) {
    if (bytes.size() * 3 <= limits::decimalDigits) {
      fromLittleEndian(bytes).print(out, /*isSigned=*/true);
      return;
    }
    out << "bigint";
    quoted(bytes, /*binary=*/true);
  }

  void string(const String &string) {
    StringRef text = string.value;
    bool referenced = text.size() > longestInlineString && inputs.offsetOf(text);
    if (referenced || string.kind != plainString())
      out << (string.kind == Kind::Text ? 'u' : string.kind == Kind::Bytes ? 'b' : 's');
    if (referenced)
      out << " input(" << *inputs.offsetOf(text) << ", " << text.size() << ')';
    else
      quoted(text, string.kind == Kind::Bytes);
  }

  void name(Global &global) {
    if (global.sourceText)
      withSource.insert(&global);
    out << '@';
    if (isIdentifier(global.name) && llvm::all_of(llvm::split(global.module, '.'), isIdentifier)) {
      out << global.module << '.' << global.name;
      return;
    }
    quoted(global.module);
    out << ':';
    quoted(global.name);
  }

  Error operands(StringRef keyword, ArrayRef<Value *> values) {
    SmallVector<Mutation> items;
    for (Value *operand : values)
      items.push_back({.fill = Fill::Append, .value = operand});
    out << keyword;
    return block("()", items);
  }

  Error entry(const Mutation &item) {
    if (auto *key = dyn_cast_if_present<String>(item.key);
        key && key->kind == plainString() && isIdentifier(key->value) &&
        key->value.size() <= longestInlineString) {
      out << key->value << " = ";
    } else if (item.key) {
      TRY(value(item.key));
      out << ": ";
    }
    return value(item.value);
  }

  /// Prints items between brackets, one to a line unless they are few and small. A semicolon
  /// stands before an item that is a barrier.
  Error block(StringRef brackets, ArrayRef<Mutation> items) {
    bool flat = items.size() <= (brackets == "{}" ? 1 : mostListedElements) &&
                llvm::all_of(items, [](const Mutation &item) { return isSmall(item.value); });
    flat |= items.size() == 1 && brackets == "()";
    out << brackets[0];
    indent += !flat;
    size_t sharing = 0;
    for (auto [index, item] : llvm::enumerate(items)) {
      bool shares = item.key ? isEmptyContainer(item.value) : isScalar(item.value);
      out << (item.barrier ? ";" : index ? "," : "");
      if (!flat && (!shares || sharing % (item.key ? 2 : scalarsPerLine) == 0))
        newLine();
      else if (index)
        out << ' ';
      sharing = shares ? sharing + 1 : 0;
      TRY(entry(item));
    }
    indent -= !flat;
    if (!flat)
      newLine();
    out << brackets[1];
    return Error::success();
  }

  static ArrayRef<Mutation> leading(ArrayRef<Mutation> mutations, Fill fill) {
    return mutations.take_while([&](const Mutation &mutation) { return mutation.fill == fill; });
  }

  Error filled(StringRef keyword, Fill fill, const Node &node) {
    SmallVector<Mutation> all = node.mutations();
    ArrayRef<Mutation> items = leading(all, fill);
    out << keyword;
    TRY(block(fill == Fill::SetItem ? "{}" : "[]", items));
    return suffixes(ArrayRef(all).drop_front(items.size()));
  }

  Error suffixes(ArrayRef<Mutation> mutations) {
    while (!mutations.empty()) {
      Fill fill = mutations[0].fill;
      auto [keyword, brackets] = mutationSpellings[static_cast<size_t>(fill)];
      ArrayRef<Mutation> run = leading(mutations, fill);
      out << '.' << keyword;
      TRY(block(brackets, run));
      mutations = mutations.drop_front(run.size());
    }
    return Error::success();
  }

  Error object(Object &object) {
    bool bare = object.arguments().empty();
    if (bare && object.form == Object::Form::Call &&
        asCallOf(&object, "collections", "OrderedDict")) {
      auto view = StateDictView::of(&object);
      return filled(view && view->metadata ? "state_dict " : "ordered ", Fill::SetItem, object);
    }
    Value *state = object.size() == 1 ? object.finalState() : nullptr;
    if (bare && object.form == Object::Form::New && object.global() &&
        isa_and_present<Dict>(state) && uses[state] == 1) {
      auto &attributes = *cast<Dict>(state);
      if (attributes.hasOnly(Fill::SetItem)) {
        out << (ModuleView::of(&object)      ? "module "
                : OptimizerView::of(&object) ? "optimizer "
                                             : "object ");
        TRY(value(object.global()));
        return filled(" ", Fill::SetItem, attributes);
      }
    }
    out << callKeywords[static_cast<size_t>(object.form)] << ' ';
    TRY(value(object.callee()));
    TRY(operands("", object.arguments()));
    return suffixes(object.mutations());
  }

  Error option(StringRef name, Value *given) {
    if (!given)
      return Error::success();
    out << ", " << name << " = ";
    return value(given);
  }

  void flag(StringRef name, bool given, bool usual = false) {
    if (given != usual)
      out << ", " << name << " = " << (given ? "true" : "false");
  }

  template <typename Enum>
  void via(Enum encoding, Enum usual) {
    if (encoding != usual)
      out << ", via = " << nameOf(encoding);
  }

  Error archive(Archive &archive) {
    out << "save<" << nameOf(archive.container) << ">(";
    TRY(value(archive.root()));
    if (archive.container == Container::Zip && archive.zipVersion != 3)
      out << ", version = " << archive.zipVersion;
    for (auto [key, text] : archive.metadata) {
      out << ", metadata = ";
      quoted(key);
      out << ' ';
      quoted(text);
    }
    for (const Archive::Record &record : archive.extraRecords) {
      out << ", record = ";
      quoted(record.name);
      out << ' ';
      TRY(data.print(*record.data, *DType::untyped()));
    }
    if (archive.trailer) {
      out << ", trailer = ";
      TRY(data.print(*archive.trailer, *DType::untyped()));
    }
    out << ')';
    return Error::success();
  }

  Error contents(Storage &storage) {
    if (storage.base()) {
      TRY(value(storage.base()));
      out << ", offset = " << storage.offset;
      return Error::success();
    }
    TRY(data.print(*storage.data, *storage.dtype));
    if (storage.device != "cpu") {
      out << ", device = ";
      quoted(storage.device);
    }
    return Error::success();
  }

  Error storage(Storage &storage) {
    out << "storage<" << storage.count << 'x' << storage.dtype->shortName << ">(";
    TRY(contents(storage));
    via(storage.encoding, Storage::Encoding::Nested);
    out << ')';
    return Error::success();
  }

  Error tensor(Tensor &tensor) {
    out << "tensor<" << typeName(tensor.shape, *tensor.dtype) << ">(";
    Storage *storage = tensor.storage();
    bool usualStrides = tensor.strides == ArrayRef<int64_t>(contiguousStrides(tensor.shape));
    if (!storage)
      out << "meta";
    else if (uses[storage] == 1 && storage->dtype == tensor.dtype &&
             storage->count == tensor.elementCount() &&
             storage->encoding == Storage::Encoding::Nested)
      TRY(contents(*storage));
    else
      TRY(value(storage));
    if (tensor.offset)
      out << ", offset = " << tensor.offset;
    if (!usualStrides)
      TRY(operands(", strides = ", graph.integers(tensor.strides)->operands));
    via(tensor.encoding, storage ? Tensor::Encoding::V2 : Tensor::Encoding::Meta);
    flag("requires_grad", tensor.requiresGrad);
    flag("conj", tensor.conjugate);
    flag("neg", tensor.negative);
    TRY(option("hooks", tensor.hooks()));
    TRY(option("quantizer", tensor.quantizer()));
    TRY(option("subclass", tensor.subclass()));
    out << ')';
    return Error::success();
  }

  Error variable(Variable &variable) {
    out << (variable.isParameter ? "parameter(" : "variable(");
    TRY(value(variable.data()));
    via(variable.encoding, Variable::Encoding::Rebuild);
    flag("requires_grad", variable.requiresGrad, variable.isParameter);
    flag("volatile", variable.isVolatile);
    Value *hooks = variable.hooks();
    if (variable.encoding != Variable::Encoding::Rebuild)
      hooks = !hooks ? graph.orderedDict() : isa<None>(hooks) ? nullptr : hooks;
    TRY(option("hooks", hooks));
    TRY(option("attributes", variable.attributes()));
    TRY(option("gradient", variable.gradient()));
    out << ')';
    return Error::success();
  }

  raw_ostream &out;
  Graph &graph;
  ArrayRef<const MappedFile *> files;
  InputFiles inputs;
  DataPrinter data{out, graph, inputs};
  SideTable<uint8_t> uses;
  SideTable<uint32_t> labels;
  std::deque<Value *> postponed;
  llvm::SetVector<Global *> withSource;
  uint32_t labelCount = 0;
  unsigned depth = 0, indent = 0;
};

} // namespace

Error printGraph(raw_ostream &out, Graph &graph, Payloads payloads) {
  SmallVector<const MappedFile *> files;
  if (payloads == Payloads::Referenced)
    files = graph.inputs();
  return Printer(out, graph, files).run();
}

} // namespace ckpt
