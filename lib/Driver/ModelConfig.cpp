#include "Driver/ModelConfig.h"

#include "BuiltIn/BuiltIn.h"
#include "IR/Losses.h"
#include "IR/Paths.h"
#include "Support/Json.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

constexpr StringRef quantizationName = "quantization_config";

bool isWideFloat(const DType *dtype) { return dtype && dtype->isFloat() && dtype->size >= 2; }

/// A part of the text, and what takes its place.
using Splices = std::vector<std::pair<StringRef, std::string>>;

/// A model of several parts has a config for each within its own.
Error findDTypes(StringRef object, const DType &dtype, unsigned depth, Splices &splices) {
  for (const auto &[key, value] : TRY(parseJsonObject(object))) {
    const DType *stated = DType::named(value.trim('"'));
    if ((key == "dtype" || key == "torch_dtype") && isWideFloat(stated) && stated != &dtype)
      splices.emplace_back(value, '"' + dtype.name.str() + '"');
    else if (value.starts_with("{") && key != quantizationName && depth < limits::archiveDepth)
      TRY(findDTypes(value, dtype, depth + 1, splices));
  }
  return Error::success();
}

/// With one of the commas beside it.
StringRef textOfMember(StringRef object, ArrayRef<JsonMember> members, size_t index) {
  const char *begin =
      index ? members[index - 1].value.end() : object.begin() + object.find('{') + 1;
  size_t size = members[index].value.end() - begin;
  return {begin, index == 0 && members.size() > 1
                     ? StringRef(begin, object.end() - begin).find(',', size) + 1
                     : size};
}

/// A head on a model puts its own name before the keys of the model.
Tensor *counterpartOf(StringRef key, const llvm::StringMap<Tensor *> &tensors,
                      const llvm::StringMap<Tensor *> &byRest) {
  Tensor *found = tensors.lookup(key);
  found = found ? found : byRest.lookup(key);
  return found ? found : tensors.lookup(key.split('.').second);
}

void compareKeys(Table weights, Table theirs, Report &report) {
  llvm::StringMap<Tensor *> tensors, byRest;
  for (Entry entry : weights.entries())
    if (auto key = textOf(entry.key))
      tensors[*key] = byRest[key->split('.').second] = tensorOf(entry.value);
  std::vector<std::string> missing;
  for (Entry entry : theirs.entries()) {
    StringRef key = textOf(entry.key).value_or("");
    Tensor *expected = tensorOf(entry.value), *found = counterpartOf(key, tensors, byRest);
    if (!found)
      missing.push_back(key.str());
    else if (expected && expected->shape != found->shape && expected->dtype->isFloat() &&
             found->dtype->isFloat())
      report.refuse(losses::otherConfig, "a tensor has another shape than in the model of --config",
                    found);
  }
  std::string lack = "the weights lack these of the model of --config: " + listSome(missing, quote);
  // Releases of a library differ in the buffers and ties that they save, and heads come and go.
  if (theirs && 2 * missing.size() > theirs.node()->size())
    report.refuse(losses::otherConfig, lack + "; from_pretrained would fill them at random");
  else if (!missing.empty())
    report.note(lack);
}

} // namespace

WeightTypes WeightTypes::of(Graph &graph) {
  WeightTypes types;
  llvm::DenseMap<const DType *, uint64_t> counts;
  for (Tensor *tensor : collect<Tensor>(graph)) {
    const DType *dtype = tensor->dtype;
    if (isWideFloat(dtype) &&
        (counts[dtype] += tensor->elementCount()) > counts.lookup(types.dtype))
      types.dtype = dtype;
    types.isQuantized |= tensor->shape.size() > 1 && !isWideFloat(dtype) && dtype->size <= 4 &&
                         dtype->category != DType::Category::Bool;
  }
  return types;
}

Expected<std::string> updateConfig(StringRef text, std::optional<WeightTypes> before,
                                   WeightTypes after, Report &report) {
  // Python's reader of JSON, as the libraries call it, fails on this mark.
  text.consume_front("\xef\xbb\xbf");
  Splices splices;
  if (after.dtype && (!before || before->dtype != after.dtype))
    TRY(findDTypes(text, *after.dtype, 0, splices));
  if (!splices.empty())
    report.change("config", "the config's dtype became " + after.dtype->name);
  std::vector<JsonMember> members = TRY(parseJsonObject(text));
  for (auto [index, member] : llvm::enumerate(members))
    if (member.key == quantizationName && member.value != "null" && !after.isQuantized &&
        (!before || before->isQuantized)) {
      splices.emplace_back(textOfMember(text, members, index), "");
      report.change("config", "dropped the " + quantizationName + ", since no weight is quantized");
    }
  std::ranges::sort(splices, {}, [](const auto &splice) { return splice.first.begin(); });
  std::string updated;
  for (const auto &[old, replacement] : splices) {
    updated += text.take_front(old.begin() - text.begin()).str() + replacement;
    text = text.drop_front(old.end() - text.begin());
  }
  return updated + text.str();
}

Error checkAgainstConfig(Graph &graph, Value *config, Graph *model, Report &report) {
  Locator locator(graph, report);
  Value *weights = graph.saves[0]->root();
  Value *problems = TRY(Definitions(graph).call("config_problems", {weights, config}));
  for (Value *problem : cast<List>(problems)->values())
    report.refuse(losses::otherConfig, *textOf(problem));
  if (model && !report.has(Severity::Error))
    compareKeys(Table::of(weights), Table::of(model->saves[0]->root()), report);
  return report.outcome();
}

} // namespace ckpt
