#include "Info/Numbers.h"

#include "Data/Evaluate.h"
#include "Data/Operation.h"
#include "Driver/Messages.h"
#include "Formats/Open.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Info/Figures.h"
#include "Info/Listings.h"
#include "Support/Progress.h"
#include "Support/Text.h"

#include "llvm/Support/Format.h"

namespace ckpt {
namespace {

namespace json = llvm::json;

struct Opened {
  Error open(StringRef path) {
    Report remarks;
    TRY(within(path, openGraph(graph, path, remarks, /*forWeights=*/true)));
    tensors = TRY(within(path, tensorsByPath(graph)));
    return Error::success();
  }

  Graph graph;
  NamedTensors tensors;
};

std::string shown(double number) { return formatted("{0}", llvm::format("%.4g", number)); }
std::string shown(StringRef path) { return path.empty() ? "(top level)" : printable(path); }
std::string shown(Graph &graph, const Tensor *tensor) {
  return tensor ? describe(graph.integers(tensor->shape)) : "";
}

/// JSON has no infinity.
json::Value finiteOrNull(double number) {
  return std::isfinite(number) ? json::Value(number) : nullptr;
}

json::Object entryFor(StringRef path, const Tensor *tensor) {
  return json::Object{{"path", path.empty() ? json::Value("") : textOrNull(path)},
                      {"dtype", tensor ? json::Value(tensor->dtype->name) : nullptr},
                      {"shape", tensor ? json::Value(json::Array(tensor->shape)) : nullptr}};
}

Expected<json::Array> listStatistics(raw_ostream &out, StringRef file) {
  Opened opened;
  TRY(opened.open(file));
  Progress progress("reading", opened.tensors.size(), Progress::Unit::Items);
  std::vector<TextRow> rows{{"path", "dtype", "shape", "min", "max", "mean", "norm", "NaN", "inf"}};
  json::Array entries;
  std::string firstBad;
  uint64_t bad = 0, unread = 0;
  for (const auto &[path, tensor] : opened.tensors) {
    progress.advance(1);
    json::Object entry = entryFor(path, tensor);
    TextRow &row = rows.emplace_back(
        TextRow{shown(path), tensor ? tensor->dtype->name.str() : "", shown(opened.graph, tensor)});
    entry["read"] = hasNumbers(tensor);
    unread += !hasNumbers(tensor);
    if (hasNumbers(tensor)) {
      Figures f = TRY(within(file, Figures::of(opened.graph, *tensor)));
      for (auto [name, number] :
           {std::pair{"min", f.least}, {"max", f.most}, {"mean", f.mean}, {"norm", f.norm}}) {
        entry[name] = finiteOrNull(f.finite ? number : NAN);
        row.push_back(f.finite ? shown(number) : "-");
      }
      row.append({std::to_string(f.nans), std::to_string(f.infinities)});
      entry["nan"] = f.nans;
      entry["inf"] = f.infinities;
      bool isBad = f.nans + f.infinities > 0;
      entry["first_bad"] = isBad ? json::Value(json::Array(f.firstBad)) : nullptr;
      if (isBad && bad++ == 0)
        firstBad = shown(path) +
                   (f.firstBad.empty()
                        ? ""
                        : describe(opened.graph.list(opened.graph.integers(f.firstBad)->operands)));
    }
    entries.push_back(std::move(entry));
  }
  printTable(out, rows);
  if (bad > 0)
    out << formatted("{0} of {1} tensors hold NaN or infinity. The first is at {2}.\n", bad,
                     entries.size(), firstBad);
  else
    out << "No tensor" << (unread ? " that was read" : "") << " holds NaN or infinity.\n";
  if (unread > 0)
    out << unread << " were not read, since they are not dense tensors of real numbers.\n";
  return entries;
}

struct Change {
  StringRef path;
  /// As JSON names it.
  StringRef kind;
  const Tensor *from, *to;
  std::optional<Movement> movement;
};

/// Nothing if the two are the same.
Expected<std::optional<Change>> compare(Opened &a, Opened &b, Change change) {
  const Tensor *from = change.from, *to = change.to;
  if (from && to && from->shape != to->shape) {
    change.kind = "reshaped";
  } else if (hasNumbers(from) && hasNumbers(to)) {
    change.movement = TRY(Movement::between(a.graph, *from, b.graph, *to));
    change.kind = change.movement->changed > 0 ? "moved" : from->dtype != to->dtype ? "cast" : "";
  } else if (!from || !to || !from->storage() || !to->storage() || from->dtype->packed > 1) {
    change.kind = "unread";
  } else {
    bool isSame =
        from->dtype == to->dtype && from->conjugate == to->conjugate &&
        from->negative == to->negative &&
        TRY(haveSameBytes(*from->elements(a.graph), *to->elements(b.graph), a.graph.reads));
    auto scales = [](const Tensor *tensor) {
      return elementsOf(tensor->quantizer()).value_or(SmallVector<Value *>());
    };
    for (auto [old, now] : llvm::zip(scales(from), scales(to)))
      isSame = isSame && (hasNumbers(tensorOf(old)) && hasNumbers(tensorOf(now))
                              ? !TRY(compare(a, b, {"", "", tensorOf(old), tensorOf(now)}))
                              : describe(old) == describe(now));
    change.kind = isSame ? "" : "changed";
  }
  return change.kind.empty() ? std::nullopt : std::optional(change);
}

TextRow rowFor(Graph &graph, const Change &change) {
  auto typeOf = [&](const Tensor *tensor) {
    return tensor ? tensor->dtype->name.str() + " " + shown(graph, tensor) : "";
  };
  std::string before = typeOf(change.from), after = typeOf(change.to);
  TextRow row{change.kind.str(), shown(change.path),
              before == after || before.empty() ? after
              : after.empty()                   ? before
                                                : before + " -> " + after};
  if (change.kind == "moved")
    row.append({shown(change.movement->relative), shown(change.movement->largest),
                formatted("{0} of {1}", change.movement->changed, change.from->elementCount())});
  return row;
}

json::Object entryFor(const Change &change) {
  auto side = [](const Tensor *tensor) -> json::Value {
    json::Object fields = entryFor("", tensor);
    fields.erase("path");
    return tensor ? json::Value(std::move(fields)) : nullptr;
  };
  json::Object entry{{"path", *entryFor(change.path, nullptr).get("path")},
                     {"change", change.kind},
                     {"a", side(change.from)},
                     {"b", side(change.to)}};
  if (change.movement) {
    entry["relative"] = finiteOrNull(change.movement->relative);
    entry["largest"] = finiteOrNull(change.movement->largest);
    entry["elements"] = change.movement->changed;
  }
  return entry;
}

} // namespace

Error printStatistics(raw_ostream &out, ArrayRef<std::string> paths, bool asJson) {
  json::Array files;
  for (const std::string &path : paths) {
    if (!asJson && paths.size() > 1)
      out << (files.empty() ? "" : "\n") << printable(path) << '\n';
    json::Array tensors = TRY(listStatistics(asJson ? llvm::nulls() : out, path));
    files.push_back(json::Object{{"path", textOrNull(path)}, {"tensors", std::move(tensors)}});
  }
  if (asJson)
    writeJson(out, json::Object{{"schema_version", jsonSchema}, {"files", std::move(files)}});
  return Error::success();
}

Error printDifferences(raw_ostream &out, StringRef first, StringRef second, bool asJson) {
  Opened a, b;
  TRY(a.open(first));
  TRY(b.open(second));
  std::vector<Change> changes;
  uint64_t same = 0;
  for (const auto &[path, tensor] : b.tensors)
    if (!a.tensors.contains(path))
      changes.push_back({path, "added", nullptr, tensor});
  for (Progress progress("reading", a.tensors.size(), Progress::Unit::Items);
       const auto &[path, tensor] : a.tensors) {
    progress.advance(1);
    Change change{path, "removed", tensor, b.tensors.lookup(path)};
    auto found = b.tensors.contains(path) ? TRY(compare(a, b, change)) : change;
    if (found)
      changes.push_back(*found);
    same += !found;
  }
  auto rank = [](const Change &change) {
    constexpr StringRef order[] = {"added", "removed", "reshaped", "moved", "changed", "cast"};
    return std::pair(llvm::find(order, change.kind) - order,
                     -change.movement.value_or(Movement()).relative);
  };
  llvm::stable_sort(changes, [&](const Change &x, const Change &y) { return rank(x) < rank(y); });
  if (asJson) {
    json::Array entries;
    for (const Change &change : changes)
      entries.push_back(entryFor(change));
    writeJson(out, json::Object{{"schema_version", jsonSchema},
                                {"same", same},
                                {"tensors", std::move(entries)}});
    return Error::success();
  }
  std::vector<TextRow> rows{{"change", "path", "type", "relative", "largest", "elements"}};
  for (const Change &change : changes)
    rows.push_back(rowFor(a.graph, change));
  if (!changes.empty())
    printTable(out, rows);
  out << same << (same == 1 ? " tensor is" : " tensors are") << " the same.\n";
  return Error::success();
}

} // namespace ckpt
