#include "Driver/Diff.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Text.h"

namespace ckpt {

Expected<Outline> Outline::of(Graph &graph) {
  Outline outline;
  for (Archive *save : graph.saves)
    outline.items["(container)"].text = nameOf(save->container);
  TRY(forEachPath(graph, [&](StringRef path, Value *value) {
    Item item{isa<List, Tuple>(value) ? (isa<List>(value) ? "a list" : "a tuple")
                                      : describe(value)};
    if (Tensor *tensor = tensorOf(value); tensor && tensor->storage()) {
      item.elements = tensor->storage()->data;
      if (tensor->storage()->device != "cpu")
        item.text += " on " + tensor->storage()->device.str();
    }
    outline.items.insert({path.empty() ? "(top level)" : path.str(), std::move(item)});
  }));
  return outline;
}

void Outline::printDifference(raw_ostream &out, const Outline &after) const {
  auto print = [&](char sign, StringRef path, const Item &item, StringRef remark) {
    out << sign << ' ' << printable(path) << " = " << printable(item.text) << remark << '\n';
  };
  for (const auto &[path, item] : items)
    if (!after.items.contains(path))
      print('-', path, item, "");
  for (const auto &[path, item] : after.items) {
    auto old = items.find(path);
    bool existed = old != items.end(),
         edited = existed && item.elements && old->second.elements != item.elements;
    if (existed && old->second.text == item.text && !edited)
      continue;
    if (existed)
      print('-', path, old->second, "");
    print('+', path, item, edited ? " (edited)" : "");
  }
}

} // namespace ckpt
