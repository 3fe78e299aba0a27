#include "Driver/Diff.h"

#include "Data/Operation.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {

/// A state dict's `_metadata` only follows its keys.
static bool isInMetadata(StringRef path) {
  return llvm::is_contained(llvm::split(path, '.'), "_metadata") || path.contains("_metadata[");
}

Expected<Outline> Outline::of(Graph &graph) {
  Outline outline;
  for (Archive *save : graph.saves)
    outline.items["(container)"].text = nameOf(save->container);
  TRY(forEachPath(graph, [&](StringRef path, Value *value) {
    if (isInMetadata(path))
      return;
    Item item{isa<List, Tuple>(value) ? (isa<List>(value) ? "a list" : "a tuple")
                                      : describe(value)};
    if (Tensor *tensor = tensorOf(value); tensor && tensor->storage()) {
      item.tensor = tensor;
      item.elements = tensor->storage()->data;
      if (tensor->storage()->device != "cpu")
        item.text += " on " + tensor->storage()->device.str();
    }
    outline.items.insert({path.empty() ? "(top level)" : path.str(), std::move(item)});
  }));
  return outline;
}

/// A renamed tensor is the same node. An edited one reads the data of those that it was made from,
/// which tells them apart unless they share a storage.
Outline::Pairs Outline::pairKeys(const Outline &after) const {
  llvm::DenseMap<const void *, SmallVector<StringRef, 1>> gone;
  for (const auto &[path, item] : items)
    if (item.tensor && !after.items.contains(path))
      for (const void *key : std::array<const void *, 2>{item.tensor, item.elements})
        gone[key].push_back(path);
  Pairs pairs;
  llvm::DenseMap<const Tensor *, size_t> tiedSoFar;
  for (const auto &[path, item] : after.items) {
    if (!item.tensor || items.contains(path))
      continue;
    if (auto same = gone.find(item.tensor); same != gone.end()) {
      size_t index = std::min(tiedSoFar[item.tensor]++, same->second.size() - 1);
      pairs[path] = {same->second[index]};
      continue;
    }
    SmallVector<StringRef, 1> sources;
    forEachData(item.elements, [&](const Data &data) {
      if (auto found = gone.find(&data); found != gone.end() && found->second.size() == 1)
        sources.push_back(found->second[0]);
    });
    llvm::sort(sources,
               [&](StringRef a, StringRef b) { return items.find(a.str()) < items.find(b.str()); });
    if (!sources.empty())
      pairs[path] = sources;
  }
  return pairs;
}

void Outline::printDifference(raw_ostream &out, const Outline &after) const {
  auto print = [&](char sign, StringRef path, const Item &item, StringRef remark) {
    out << sign << ' ' << printable(path) << " = " << printable(item.text) << remark << '\n';
  };
  Pairs pairs = pairKeys(after);
  llvm::DenseSet<StringRef> paired;
  for (const auto &entry : pairs)
    paired.insert_range(entry.second);
  for (const auto &[path, item] : items)
    if (!after.items.contains(path) && !paired.contains(path))
      print('-', path, item, "");
  for (const auto &[path, item] : after.items) {
    auto sources = pairs.find(path);
    auto old = items.find(sources == pairs.end() ? path : sources->second[0].str());
    bool existed = old != items.end(),
         edited = existed && item.elements && old->second.elements != item.elements,
         isSame = existed && old->second.text == item.text && !edited;
    if (sources != pairs.end()) {
      std::string move = llvm::join(sources->second, ", ") + " -> " + path;
      if (isSame)
        out << "~ " << printable(move) << '\n';
      else
        print('~', move, item, edited ? " (edited)" : "");
    } else if (!isSame) {
      if (existed)
        print('-', path, old->second, "");
      print('+', path, item, edited ? " (edited)" : "");
    }
  }
}

} // namespace ckpt
