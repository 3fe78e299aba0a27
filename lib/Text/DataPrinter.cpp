#include "Text/DataPrinter.h"

#include "Data/Element.h"
#include "Data/Evaluate.h"
#include "Data/View.h"
#include "IR/Paths.h"
#include "IR/Walk.h"
#include "Support/Streams.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Base64.h"

#include <charconv>

namespace ckpt {
namespace {

constexpr size_t mostListedElements = 8;

/// The elements as decimal text, if that keeps every bit.
std::optional<std::string> listElements(StringRef bytes, const DType &dtype) {
  SmallVector<std::string> texts;
  for (size_t at = 0; at < bytes.size(); at += dtype.size) {
    Number number = loadElement(dtype, bytes.data() + at);
    std::array<char, 32> buffer{};
    if (auto *real = std::get_if<double>(&number); real && dtype.size < 8) {
      std::to_chars(buffer.begin(), buffer.end(), static_cast<float>(*real));
      number = std::strtod(buffer.data(), nullptr);
    }
    storeElement(dtype, buffer.data(), number);
    if (StringRef(buffer.data(), dtype.size) != bytes.substr(at, dtype.size))
      return std::nullopt;
    texts.push_back(std::visit(llvm::makeVisitor([](double real) { return floatText(real); },
                                                 [](auto whole) { return std::to_string(whole); }),
                               number));
  }
  return llvm::join(texts, ", ");
}

} // namespace

DataPrinter::DataPrinter(raw_ostream &out, Graph &graph, const InputFiles &inputs)
    : out(out), graph(graph), inputs(inputs) {
  auto isEdited = [](Storage *storage) { return isa_and_present<Operation>(storage->data); };
  if (llvm::none_of(graph.storages(), isEdited))
    return;
  SmallVector<const Data *> pending;
  for (Storage *storage : collect<Storage>(graph))
    if (storage->data)
      pending.push_back(storage->data);
  for (llvm::DenseSet<const Data *> seen; !pending.empty();) {
    const Data *data = pending.pop_back_val();
    const auto *operation = dyn_cast<Operation>(data);
    if (!seen.insert(data).second)
      shared[data] = 0;
    else if (operation && !isComputed(*operation))
      llvm::append_range(pending, operation->inputs());
  }
}

Error DataPrinter::print(const Data &data, const DType &dtype) {
  if (TRY(list(data, dtype)))
    return Error::success();
  const auto *edited = dyn_cast<Operation>(&data);
  return edited && isComputed(*edited) ? base64(data) : operand(data, dtype);
}

Expected<bool> DataPrinter::list(const Data &data, const DType &dtype) {
  if (!dtype.isReal() || data.size > mostListedElements * dtype.size || data.size % dtype.size)
    return false;
  std::optional<std::string> listed = listElements(TRY(readData(data, graph.reads)), dtype);
  if (listed)
    out << '[' << *listed << ']';
  return listed.has_value();
}

Error DataPrinter::operand(const Data &data, const DType &dtype) {
  const auto *source = dyn_cast<SourceData>(&data);
  if (source && TRY(list(data, dtype)))
    return Error::success();
  if (auto found = shared.find(&data); found != shared.end()) {
    bool isNew = found->second == 0;
    out << '#' << (isNew ? found->second = ++labelCount : found->second);
    if (!isNew)
      return Error::success();
    out << " = ";
  }
  if (!source)
    return operation(cast<Operation>(data));
  std::optional<uint64_t> offset = inputs.offsetOf(source->stored);
  if (!offset)
    return base64(data);
  reference(*source, *offset);
  return Error::success();
}

Error DataPrinter::operation(const Operation &operation) {
  const DType &dtype = *operation.dtype;
  const Operator &kind = isComputed(operation) ? ViewData::definition : operation.kind();
  out << kind.name;
  if (kind.statesType)
    out << '<' << typeName(operation.shape, dtype) << '>';
  out << '(';
  if (isComputed(operation)) {
    TRY(print(operation, dtype));
    out << ')';
    return Error::success();
  }
  llvm::ListSeparator comma;
  for (const Data *input : operation.inputs()) {
    out << comma;
    TRY(operand(*input, kind.statesType ? dtype : *DType::untyped()));
  }
  for (auto [name, values, isList] : operation.attributes()) {
    out << comma << name << (name.empty() ? "" : " = ") << (isList ? "(" : "");
    llvm::interleaveComma(values, out);
    out << (isList ? ")" : "");
  }
  out << ')';
  return Error::success();
}

void DataPrinter::reference(const SourceData &source, uint64_t offset) {
  out << "input(" << offset << ", " << source.stored.size();
  if (source.deflated)
    out << ", inflated = " << source.size;
  if (source.crc)
    out << ", crc = " << *source.crc;
  if (!source.record.empty()) {
    out << ", name = \"";
    writeEscaped(out, source.record, /*binary=*/false);
    out << '"';
  }
  out << ')';
}

Error DataPrinter::base64(const Data &data) {
  out << "base64\"";
  std::string pending;
  {
    CallbackStream encoder([&](StringRef bytes) {
      pending += bytes;
      size_t whole = pending.size() - pending.size() % 3;
      out << llvm::encodeBase64(StringRef(pending).take_front(whole));
      pending.erase(0, whole);
    });
    TRY(writeData(encoder, data, graph.reads));
  }
  out << llvm::encodeBase64(pending) << '"';
  return Error::success();
}

} // namespace ckpt
