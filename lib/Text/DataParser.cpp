#include "Text/DataParser.h"

#include "Data/Element.h"
#include "IR/Admit.h"
#include "Support/Limits.h"
#include "Support/Text.h"
#include "Torch/SavedTensor.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SaveAndRestore.h"

namespace ckpt {
namespace {

/// Calls `item` for each item between brackets.
Error forEachItem(Lexer &lexer, StringRef brackets, function_ref<Error()> item) {
  TRY(lexer.expect(brackets[0]));
  for (bool first = true; !lexer.consume(brackets[1]); first = false) {
    if (!first && !lexer.consume(','))
      return lexer.error("expected ',' or '" + Twine(brackets[1]) + "'");
    if (lexer.peek() != brackets[1])
      TRY(item());
  }
  return Error::success();
}

template <typename T>
Expected<T> naturalOf(Lexer &lexer) {
  StringRef start = lexer.here();
  uint64_t number = TRY(lexer.natural());
  if (!std::in_range<T>(number))
    return lexer.errorAt(start, "this number is too large");
  return static_cast<T>(number);
}

} // namespace

Expected<DataParser::Type> DataParser::type() {
  TRY(lexer.expect('<'));
  Type type;
  StringRef text = lexer.word();
  for (int64_t extent = 0; !text.consumeInteger(10, extent); text.consume_front("x"))
    type.shape.push_back(extent);
  type.dtype = DType::named(text);
  if (!type.dtype)
    return lexer.errorAt(text, "unknown element type " + quote(text));
  TRY(lexer.expect('>'));
  return type;
}

Expected<StringRef> DataParser::inputRange() {
  TRY(lexer.expect('('));
  uint64_t offset = TRY(lexer.natural());
  TRY(lexer.expect(','));
  auto [file, bytes] = inputs.at(offset, TRY(lexer.natural()));
  if (!file)
    return lexer.error("this range is not in the text's input file");
  return bytes;
}

Expected<const Data *> DataParser::data(const DType &dtype) {
  if (depth > limits::nesting)
    return lexer.error(formatted("the data is nested more than {0} deep", limits::nesting));
  llvm::SaveAndRestore deeper(depth, depth + 1);
  return lexer.consume('#') ? labelled(dtype) : unlabelled(dtype);
}

Expected<const Data *> DataParser::labelled(const DType &dtype) {
  StringRef name = lexer.word();
  if (name.empty())
    return lexer.error("expected a name after #");
  if (!lexer.consume('=')) {
    const Data *known = labels.lookup(name);
    if (!known)
      return lexer.errorAt(name, "#" + name + " is not defined before here");
    // An operation is charged for its own result.
    return depth > 1 ? known : admitted(known, name);
  }
  const Data *definition = TRY(unlabelled(dtype));
  if (!labels.try_emplace(name, definition).second)
    return lexer.errorAt(name, "#" + name + " is defined twice");
  return definition;
}

Expected<const Data *> DataParser::unlabelled(const DType &dtype) {
  if (lexer.peek() == '[')
    return listed(dtype);
  if (lexer.consumeWord("base64"))
    return base64();
  if (lexer.consumeWord("input"))
    return referenced();
  if (lexer.peekWord() == SavedTensorData::definition.name)
    return operation(SavedTensorData::definition, dtype);
  if (const Operator *kind = Operator::named(lexer.peekWord()))
    return operation(*kind, dtype);
  return lexer.error("expected [elements], base64\"...\", input(...) or an operation on them");
}

Expected<const Data *> DataParser::listed(const DType &dtype) {
  if (!dtype.isReal())
    return lexer.error(dtype.name + " elements must be given in base64");
  std::string bytes;
  TRY(forEachItem(lexer, "[]", [&]() -> Error {
    StringRef text = lexer.dottedWord();
    Number element;
    bool parsed = dtype.isFloat() ? !text.empty() && llvm::to_float(text, element.emplace<double>())
                  : text.starts_with("-") ? llvm::to_integer(text, element.emplace<int64_t>(), 10)
                                          : llvm::to_integer(text, element.emplace<uint64_t>(), 10);
    bytes.resize(bytes.size() + dtype.size);
    if (!parsed || !storeElement(dtype, &bytes[bytes.size() - dtype.size], element))
      return lexer.errorAt(text, quote(text) + " is not a value of " + dtype.name);
    return Error::success();
  }));
  return graph.make<SourceData>(graph.keep(bytes));
}

Expected<const Data *> DataParser::base64() {
  StringRef text = TRY(lexer.rawString());
  auto decode = [&](raw_ostream &out) {
    std::vector<char> bytes;
    bool valid = true;
    forEachChunk(text, [&](StringRef chunk) {
      valid &= !llvm::errorToBool(llvm::decodeBase64(chunk, bytes));
      out.write(bytes.data(), bytes.size());
    });
    return valid ? Error::success() : lexer.errorAt(text, "this is not base64");
  };
  return graph.make<SourceData>(TRY(graph.keep(text.size(), decode)));
}

Expected<const Data *> DataParser::referenced() {
  auto *source = graph.make<SourceData>(TRY(inputRange()));
  source->record = llvm::sys::path::filename(
      inputs.at(inputs.offsetOf(source->stored).value_or(0), 0).first->path());
  while (lexer.consume(',')) {
    StringRef start = lexer.here(), name = lexer.assignedName();
    source->deflated |= name == "inflated";
    if (name == "inflated")
      source->size = TRY(naturalOf<int64_t>(lexer));
    else if (name == "crc")
      source->crc = TRY(naturalOf<uint32_t>(lexer));
    else if (name == "name")
      source->record = graph.keep(TRY(lexer.string()));
    else
      return lexer.errorAt(start, name.empty() ? "expected name = value"
                                               : "unknown option " + quote(name));
  }
  TRY(lexer.expect(')'));
  if (Error error = admitStorage(graph, *source))
    return lexer.error(llvm::toString(std::move(error)));
  return source;
}

Expected<const Data *> DataParser::operation(const Operator &kind, const DType &outer) {
  StringRef start = lexer.word();
  Type stated = kind.statesType ? TRY(type()) : Type{{}, &outer};
  SmallVector<const Data *> operands;
  SmallVector<Attribute> attributes;
  TRY(forEachItem(lexer, "()", [&]() -> Error {
    if (StringRef name = lexer.assignedName(); !name.empty() || llvm::isDigit(lexer.peek()))
      attributes.push_back(TRY(attribute(name)));
    else
      operands.push_back(TRY(data(*stated.dtype)));
    return Error::success();
  }));
  auto made = kind.make({stated.dtype, graph.keep<int64_t>(stated.shape),
                         graph.keep<const Data *>(operands), attributes});
  if (!made)
    return lexer.errorAt(start, llvm::toString(made.takeError()));
  return admitted(graph.keep(std::shared_ptr<const Data>(std::move(*made))), start);
}

Expected<Attribute> DataParser::attribute(StringRef name) {
  SmallVector<int64_t> values;
  auto number = [&]() -> Error {
    values.push_back(TRY(naturalOf<int64_t>(lexer)));
    return Error::success();
  };
  bool isList = lexer.peek() == '(';
  TRY(isList ? forEachItem(lexer, "()", number) : number());
  return Attribute{name, graph.keep<int64_t>(values), isList};
}

Expected<const Data *> DataParser::admitted(const Data *data, StringRef start) {
  if (Error error = admitComputed(graph, *data))
    return lexer.errorAt(start, llvm::toString(std::move(error)));
  return data;
}

} // namespace ckpt
