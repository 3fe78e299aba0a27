#include "Formats/Distributed/RankFolder.h"

#include "Data/View.h"
#include "Formats/BareTensors.h"
#include "Formats/Formats.h"
#include "IR/Verifier.h"
#include "Support/Text.h"
#include "Torch/Raise.h"

#include "llvm/Support/FileSystem.h"

namespace ckpt {

static Expected<Archive *> readOneSave(Graph &graph, StringRef bytes) {
  auto saves = TRY(saveFormatOf({.bytes = bytes}).readSaves(graph, bytes));
  if (saves.size() != 1)
    return fail("it holds {0} saves, not one", saves.size());
  return graph.saves.emplace_back(saves[0]);
}

Expected<RankFolder::File> RankFolder::open(StringRef name) {
  if (auto known = files.find(name); known != files.end())
    return known->second;
  std::optional<std::string> inside = pathWithin(path, name);
  if (!inside || name.starts_with("/") || name.contains(".."))
    return fail("it names the file {0}, which lies outside its folder", quote(name));
  if (!llvm::sys::fs::exists(*inside))
    return fail("the file {0} is missing", quote(name));
  const MappedFile &file = graph.keep(TRY(within(quote(name), MappedFile::open(*inside, name))));
  (graph.input ? graph.shards.emplace_back() : graph.input) = &file;
  return files[name] = {graph.keep(name), file.bytes()};
}

Expected<std::unique_ptr<Graph>> RankFolder::readApart(StringRef name) {
  StringRef bytes = TRY(open(name)).bytes;
  auto apart = std::make_unique<Graph>();
  apart->budget.admitInput(bytes.size());
  auto read = [&]() -> Error {
    TRY(readOneSave(*apart, bytes));
    TRY(raise(*apart));
    return verify(*apart);
  };
  TRY(within(quote(name), read()));
  // Its pickle lies at the start, and a zip's directory at the end.
  doneReading(bytes.take_front());
  doneReading(bytes.take_back());
  return apart;
}

Expected<const Operation *> RankFolder::elementsOf(Value *value, StringRef name) {
  Tensor *tensor = tensorOf(value);
  // Only its attributes make a tensor of torch's own class a subclass, and they are no elements.
  if (auto *subclass = tensor ? cast_if_present<Tuple>(tensor->subclass()) : nullptr)
    if (auto *type = dyn_cast<Global>(subclass->operands[1]); type && type->is("torch", "Tensor"))
      (tensor = tensor->graph().clone(*tensor))->subclass() = nullptr;
  if (!tensor && !isTensorLike(value))
    return fail("{0} holds something else in the place of a tensor", quote(name));
  if (auto obstacle = obstacleToBareTensor(tensor ? tensor : value))
    return fail("{0} holds {1}, which cannot be joined", quote(name), *obstacle);
  const auto *source = dyn_cast<SourceData>(tensor->storage()->data);
  StringRef file = TRY(open(name)).bytes;
  if (tensor->elementCount() > 0 &&
      (!source || source->stored.begin() < file.begin() || source->stored.end() > file.end()))
    return fail("{0} holds elements that are big-endian, or lie inside its pickle; convert it "
                "with --target=latest first",
                quote(name));
  const SourceData *&kept = sources[tensor->elementCount() > 0 ? source->stored.data() : nullptr];
  if (!kept)
    kept =
        tensor->elementCount() > 0 ? graph.make<SourceData>(*source) : graph.make<SourceData>("");
  return graph.make<ViewData>(kept, *tensor->dtype, tensor->offset, graph.keep(tensor->shape),
                              graph.keep(tensor->strides));
}

Expected<Archive *> RankFolder::read(StringRef bytes) { return readOneSave(graph, bytes); }

Expected<Archive *> RankFolder::readFile(StringRef name) {
  return within(quote(name), read(TRY(open(name)).bytes));
}

Error RankFolder::raiseAll() {
  TRY(raise(graph));
  return verify(graph);
}

void RankFolder::finish(Value *root) { graph.saves = {graph.archive(Container::Zip, root)}; }

std::optional<NumberedName> NumberedName::match(const llvm::Regex &pattern, StringRef name) {
  SmallVector<StringRef> groups;
  uint32_t number = 0;
  if (!pattern.match(name, &groups) || groups[2].getAsInteger(10, number))
    return std::nullopt;
  return NumberedName{groups[1], groups[3], number,
                      groups[2].starts_with("0") ? groups[2].size() : 1};
}

std::string NumberedName::withNumber(uint64_t other) const {
  std::string digits = std::to_string(other);
  return (before + std::string(width - std::min(width, digits.size()), '0') + digits + after).str();
}

Error missingFile(StringRef name, const Twine &evidence) {
  return fail("the file {0} is missing, though {1}", quote(name), evidence.str());
}

} // namespace ckpt
