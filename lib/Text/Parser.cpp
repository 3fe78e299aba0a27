#include "IR/Admit.h"
#include "IR/Views.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Support/Text.h"
#include "Support/Utf8.h"
#include "Text/DataParser.h"
#include "Text/Fingerprint.h"
#include "Text/Format.h"
#include "Text/Lexer.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace ckpt {
namespace {

using Type = DataParser::Type;

class Parser {
public:
  Parser(Graph &graph, StringRef text, StringRef path)
      : graph(graph), lexer(text), textPath(path) {}

  Error run() {
    lexer.word();
    StringRef start = lexer.here();
    if (uint64_t version = TRY(lexer.natural()); version != textFormVersion)
      return lexer.errorAt(
          start, formatted("this is version {0} of the text form; this ckpt-opt reads version {1}",
                           version, textFormVersion));
    graph.python2 = lexer.consumeWord("python2");
    while (lexer.consumeWord("input"))
      TRY(openInput());
    while (!lexer.atEnd())
      TRY(topLevel());
    if (graph.saves.empty())
      return lexer.error("expected save<...>(...)");

    SideTable<Value *> definitions;
    for (auto &[name, label] : labels) {
      if (!label.definition)
        return lexer.errorAt(name, "%" + name + " is not defined");
      if (label.placeholder)
        definitions[label.placeholder] = label.definition;
    }
    replaceAll(graph, definitions);
    return Error::success();
  }

private:
  struct Label {
    Value *definition = nullptr;
    Value *placeholder = nullptr; ///< Stands in for uses before the definition ends.
  };

  Error openInput() {
    StringRef start = lexer.here();
    std::string path = TRY(lexer.string()), expected = TRY(lexer.string());
    auto file = openFingerprinted(path, expected, textPath);
    if (!file)
      return lexer.errorAt(
          start, formatted("the text refers to {0}, but {1}; --emit=ckir with -o writes a text "
                           "that stands alone",
                           quote(path), llvm::toString(file.takeError())));
    const MappedFile &kept = graph.keep(std::move(*file));
    (graph.input ? graph.shards.emplace_back() : graph.input) = &kept;
    expressions.inputs.add(kept);
    return Error::success();
  }

  Error topLevel() {
    if (lexer.peek() == '%')
      return value().takeError();
    if (lexer.consumeWord("source")) {
      Global *owner = TRY(valueOf<Global>("a class"));
      String *file = TRY(valueOf<String>("a string"));
      return located(admitSource(graph, *owner, *file, *TRY(valueOf<String>("a string"))));
    }
    if (!lexer.consumeWord("save"))
      return lexer.error("expected save<...>(...)");
    graph.saves.push_back(TRY(archive()));
    return Error::success();
  }

  Error located(Error error) {
    return error ? lexer.error(llvm::toString(std::move(error))) : Error::success();
  }

  template <typename T>
  Expected<T *> valueOf(StringRef what) {
    StringRef start = lexer.here();
    if (auto *wanted = dyn_cast<T>(TRY(value())))
      return wanted;
    return lexer.errorAt(start, "expected " + what);
  }

  template <typename Parse>
  auto nested(Parse parse) -> decltype(parse()) {
    llvm::scope_exit leave([&] { --depth; });
    if (++depth > limits::nesting)
      return lexer.error(
          formatted("nested more than {0} deep; name an inner value with %", limits::nesting));
    return parse();
  }

  Expected<Value *> value() {
    return nested([&] { return lexer.consume('%') ? labelled() : unlabelled(); });
  }

  Expected<Value *> labelled() {
    StringRef name = lexer.word();
    if (name.empty())
      return lexer.error("expected a name after %");
    if (!lexer.consume('=')) {
      Label &label = labels[name];
      if (!label.definition && !label.placeholder)
        label.placeholder = graph.make<None>();
      return label.definition ? label.definition : label.placeholder;
    }
    Value *definition = TRY(unlabelled());
    if (std::exchange(labels[name].definition, definition))
      return lexer.errorAt(name, "%" + name + " is defined twice");
    return definition;
  }

  Expected<Value *> unlabelled() {
    char first = lexer.peek();
    if (first == '"')
      return graph.python2 ? string(Kind::Str2) : string(Kind::Text);
    if (first == '(')
      return graph.tuple(TRY(operands()));
    if (first == '[')
      return filled(graph.node<List>(), Fill::Append);
    if (first == '{')
      return filled(graph.node<Dict>(), Fill::SetItem);
    if (lexer.consume('@'))
      return global();
    if (first == '-' || llvm::isDigit(first) ||
        llvm::is_contained({"inf", "nan"}, lexer.peekWord()))
      return number();
    return keyword(lexer.word());
  }

  Expected<Value *> keyword(StringRef word) {
    if (word == "none")
      return graph.none();
    if (word == "true" || word == "false")
      return graph.boolean(word == "true");
    if (word == "u" || word == "b" || word == "s")
      return string(word == "u" ? Kind::Text : word == "b" ? Kind::Bytes : Kind::Str2);
    if (word == "bigint")
      return graph.integer(fromLittleEndian(TRY(lexer.string())));
    if (word == "set")
      return filled(graph.node<Set>(), Fill::Add);
    if (word == "ordered" || word == "state_dict")
      return filled(graph.orderedDict(), Fill::SetItem);
    if (word == "module" || word == "optimizer" || word == "object")
      return instance();
    if (const StringRef *form = llvm::find(callKeywords, word); form != std::end(callKeywords)) {
      Value *callee = TRY(value());
      return suffixes(
          graph.call(callee, TRY(operands()), static_cast<Object::Form>(form - callKeywords)));
    }
    if (word == "sequence" || word == "persistent" || word == "extension")
      return wrapper(word, TRY(operands()));
    if (word == "save")
      return archive();
    if (word == "storage")
      return storage();
    if (word == "tensor")
      return tensor();
    if (word == "parameter" || word == "variable")
      return variable(word == "parameter");
    return lexer.errorAt(word, word.empty() ? "expected a value" : "unknown word " + quote(word));
  }

  Expected<Value *> wrapper(StringRef word, ArrayRef<Value *> parts) {
    if (word == "sequence" && !parts.empty())
      return suffixes(graph.node<Sequence>(parts));
    if (word == "persistent" && parts.size() == 1)
      return graph.node<PersistentId>(parts);
    if (auto code = parts.size() == 1 ? intOf(parts[0]) : std::nullopt;
        code > 0 && llvm::isUInt<31>(*code) && word == "extension")
      return graph.make<Extension>(*code);
    return lexer.errorAt(word, "wrong operands for " + word);
  }

  Expected<Value *> number() {
    StringRef text = lexer.dottedWord();
    if (Value *integer = parseDecimal(graph, text))
      return integer;
    double real = 0;
    if (text.find_first_of(".eEn") == StringRef::npos || !llvm::to_float(text, real))
      return lexer.errorAt(text, quote(text) + " is not a number");
    return graph.real(real);
  }

  Expected<Value *> string(Kind kind) {
    StringRef start = lexer.here();
    bool isReference = lexer.consumeWord("input");
    StringRef bytes = isReference ? TRY(expressions.inputRange()) : graph.keep(TRY(lexer.string()));
    if (isReference) {
      TRY(located(graph.budget.spend(Budget::costOf(bytes), "its references")));
      TRY(lexer.expect(')'));
    }
    if (kind == Kind::Text && !isPythonText(bytes))
      return lexer.errorAt(start, "this text is not UTF-8; write bytes as b\"...\"");
    return graph.borrow(kind, bytes);
  }

  Expected<Value *> global() {
    if (lexer.peek() == '"') {
      std::string module = TRY(lexer.string());
      TRY(lexer.expect(':'));
      return global(module, TRY(lexer.string()));
    }
    StringRef name = lexer.dottedWord();
    if (!name.contains('.'))
      return lexer.errorAt(name, "expected module.name after @");
    return global(name.rsplit('.').first, name.rsplit('.').second);
  }

  Expected<Value *> global(StringRef module, StringRef name) {
    TRY(located(admitGlobal(graph, module, name)));
    return graph.global(module, name);
  }

  /// Calls `item` for each item between brackets, telling it whether a semicolon came before.
  Error block(StringRef brackets, function_ref<Error(bool barrier)> item) {
    TRY(lexer.expect(brackets[0]));
    for (bool first = true; !lexer.consume(brackets[1]); first = false) {
      bool barrier = lexer.consume(';');
      if (!first && !barrier && !lexer.consume(','))
        return lexer.error("expected ',' or '" + Twine(brackets[1]) + "'");
      if (lexer.peek() != brackets[1])
        TRY(item(barrier));
    }
    return Error::success();
  }

  Expected<SmallVector<Value *>> operands() {
    SmallVector<Value *> values;
    TRY(block("()", [&](bool) -> Error {
      values.push_back(TRY(value()));
      return Error::success();
    }));
    return values;
  }

  Error mutations(Node *node, Fill fill) {
    bool allowed = fill == Fill::Effect || isa<Sequence>(node) ||
                   (fill == Fill::Add
                        ? isa<Set>(node)
                        : isa<Object>(node) || (fill == Fill::SetItem && isa<Dict, List>(node)) ||
                              (fill == Fill::Append && isa<List>(node)));
    auto [keyword, brackets] = mutationSpellings[static_cast<size_t>(fill)];
    if (!allowed)
      return lexer.error("this value does not take ." + keyword);
    return block(brackets, [&](bool barrier) -> Error {
      Value *key = nullptr;
      if (StringRef name = fill == Fill::SetItem ? lexer.assignedName() : ""; !name.empty()) {
        key = graph.text(name);
      } else if (fill == Fill::SetItem) {
        key = TRY(value());
        TRY(lexer.expect(':'));
      }
      Value *item = TRY(value());
      node->apply({fill, barrier, key, item});
      return Error::success();
    });
  }

  Expected<Value *> filled(Node *node, Fill fill) {
    TRY(mutations(node, fill));
    return suffixes(node);
  }

  Expected<Value *> suffixes(Node *node) {
    while (lexer.consume('.')) {
      const auto *found = llvm::find_if(mutationSpellings, [&](const MutationSpelling &spelling) {
        return lexer.consumeWord(spelling.keyword);
      });
      if (found == std::end(mutationSpellings))
        return lexer.error("expected append, items, add, state or effect");
      TRY(mutations(node, static_cast<Fill>(found - mutationSpellings)));
    }
    return node;
  }

  Expected<Value *> instance() {
    Object *object = graph.call(TRY(valueOf<Global>("a class")), {}, Object::Form::New);
    auto *attributes = graph.node<Dict>();
    TRY(mutations(attributes, Fill::SetItem));
    object->setState(attributes);
    return object;
  }

  /// Parses `, name = ...` up to the closing parenthesis. `option` returns false for a name that
  /// it does not know.
  Error options(function_ref<Expected<bool>(StringRef name)> option) {
    while (lexer.consume(',')) {
      StringRef start = lexer.here(), name = lexer.assignedName();
      if (!TRY(option(name)))
        return lexer.errorAt(start, name.empty() ? "expected name = value"
                                                 : "unknown option " + quote(name));
    }
    return lexer.expect(')');
  }

  Expected<bool> read(Value *&field) { return field = TRY(value()), true; }
  Expected<bool> read(bool &field) {
    return field = TRY(valueOf<Bool>("true or false"))->value, true;
  }
  Expected<bool> read(StringRef &field) { return field = graph.keep(TRY(lexer.string())), true; }

  template <typename T>
  Expected<bool> read(T &field) {
    if constexpr (std::is_enum_v<T>) {
      StringRef word = lexer.word();
      auto found = enumNamed<T>(word);
      if (!found)
        return lexer.errorAt(word, "expected one of " + llvm::join(namesOf<T>(), ", "));
      field = *found;
    } else {
      StringRef start = lexer.here();
      uint64_t number = TRY(lexer.natural());
      if (field = number; field != number)
        return lexer.errorAt(start, "this number is too large");
    }
    return true;
  }

  Expected<bool> readDevice(Storage &storage) {
    TRY(read(storage.device));
    TRY(located(admitName(graph, storage.device)));
    return true;
  }

  Expected<Archive *> archive() {
    Container container{};
    TRY(lexer.expect('<'));
    TRY(read(container));
    TRY(lexer.expect('>'));
    TRY(lexer.expect('('));
    Archive *archive = graph.archive(container, TRY(value()));
    SmallVector<Archive::Record> records;
    llvm::MapVector<StringRef, StringRef> metadata;
    TRY(options([&](StringRef name) -> Expected<bool> {
      if (name == "metadata" && container == Container::Safetensors) {
        StringRef key = graph.keep(TRY(lexer.string()));
        TRY(read(metadata[key]));
        if (!llvm::json::isUTF8(key) || !llvm::json::isUTF8(metadata[key]))
          return lexer.error("the metadata before here is not UTF-8");
        return true;
      }
      if (name == "trailer" && (container == Container::Stream || container == Container::Pickle)) {
        archive->trailer = TRY(expressions.data(*DType::untyped()));
        return true;
      }
      if (name != "record")
        return name == "version" ? read(archive->zipVersion) : false;
      TRY(read(records.emplace_back().name));
      records.back().data = TRY(expressions.data(*DType::untyped()));
      return true;
    }));
    archive->metadata = graph.keep(metadata.getArrayRef());
    archive->extraRecords = graph.keep<Archive::Record>(records);
    return archive;
  }

  /// Parses `<2x3xf32>(`.
  Expected<Type> type() {
    Type type = TRY(expressions.type());
    TRY(lexer.expect('('));
    return type;
  }

  bool atStorage() { return lexer.peek() == '%' || lexer.peekWord() == "storage"; }

  Expected<Value *> storage() {
    Type type = TRY(this->type());
    if (type.shape.size() != 1)
      return lexer.error("a storage has one dimension");
    Storage *storage = graph.storage(*type.dtype, type.shape[0], "cpu", nullptr);
    if (atStorage()) {
      storage->operands[0] = TRY(valueOf<Storage>("a storage"));
      storage->device = storage->base()->device;
    } else {
      storage->data = TRY(expressions.data(*type.dtype));
    }
    TRY(options([&](StringRef name) -> Expected<bool> {
      if (name == "via")
        return read(storage->encoding);
      if (storage->base())
        return name == "offset" ? read(storage->offset) : false;
      return name == "device" ? readDevice(*storage) : false;
    }));
    return storage;
  }

  Expected<Value *> tensor() {
    Type type = TRY(this->type());
    const DType &dtype = *type.dtype;
    Storage *storage = nullptr;
    StringRef start = lexer.here();
    std::optional<uint64_t> given;
    if (atStorage()) {
      storage = TRY(valueOf<Storage>("a storage"));
    } else if (!lexer.consumeWord("meta")) {
      const Data *bytes = TRY(expressions.data(dtype));
      given = bytes->size / dtype.size;
      storage = graph.storage(dtype, *given, "cpu", bytes);
    }
    Tensor *tensor = graph.tensor(storage, dtype, type.shape);
    TRY(options([&](StringRef name) { return tensorOption(*tensor, name); }));
    if (given > tensor->elementCount() && tensor->offset == 0 && tensor->isContiguous())
      return lexer.errorAt(start, formatted("{0} elements are given for a tensor of {1}", *given,
                                            tensor->elementCount()));
    return tensor;
  }

  Expected<bool> tensorOption(Tensor &tensor, StringRef name) {
    if (name == "strides") {
      auto strides = integersOf(TRY(value()));
      if (!strides || strides->size() > limits::tensorRank)
        return lexer.error(formatted("strides are integers, {0} at most", limits::tensorRank));
      tensor.strides = graph.keep<int64_t>(*strides);
      return true;
    }
    if (name == "device" && tensor.storage())
      return readDevice(*tensor.storage());
    if (name == "offset") {
      // A tensor over a view of a storage starts at the view's own offset.
      tensor.offset = static_cast<int64_t>(std::min<uint64_t>(
          llvm::SaturatingAdd<uint64_t>(tensor.offset, TRY(lexer.natural())), INT64_MAX));
      return true;
    }
    if (name == "via")
      return read(tensor.encoding);
    if (name == "requires_grad")
      return read(tensor.requiresGrad);
    if (name == "conj" || name == "neg")
      return read(name == "conj" ? tensor.conjugate : tensor.negative);
    if (name == "hooks")
      return read(tensor.hooks());
    if (name == "quantizer")
      return read(tensor.quantizer());
    return name == "subclass" ? read(tensor.subclass()) : false;
  }

  Expected<Value *> variable(bool isParameter) {
    TRY(lexer.expect('('));
    Variable *variable = graph.parameter(TRY(value()));
    variable->isParameter = variable->requiresGrad = isParameter;
    if (!isParameter)
      variable->encoding = Variable::Encoding::State;
    TRY(options([&](StringRef name) -> Expected<bool> {
      if (name == "via")
        return read(variable->encoding);
      if (name == "requires_grad" || name == "volatile")
        return read(name == "volatile" ? variable->isVolatile : variable->requiresGrad);
      if (name == "hooks")
        return read(variable->hooks());
      if (name == "attributes")
        return read(variable->attributes());
      return name == "gradient" ? read(variable->gradient()) : false;
    }));
    if (!variable->hooks() && variable->encoding != Variable::Encoding::Rebuild)
      variable->hooks() = graph.none();
    return variable;
  }

  Graph &graph;
  Lexer lexer;
  DataParser expressions{graph, lexer};
  StringRef textPath;
  llvm::MapVector<StringRef, Label> labels;
  unsigned depth = 0;
};

} // namespace

bool isTextForm(StringRef bytes) { return Lexer(bytes).peekWord() == "ckir"; }

Error parseGraph(Graph &graph, StringRef text, StringRef path) {
  graph.sharesNodes = true;
  return Parser(graph, text, path).run();
}

} // namespace ckpt
