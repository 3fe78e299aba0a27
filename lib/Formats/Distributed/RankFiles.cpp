// A folder in which each rank has saved its own state dict, of DTensors or ShardedTensors.
#include "BuiltIn/BuiltIn.h"
#include "Formats/Distributed/Shares.h"
#include "Formats/Formats.h"
#include "IR/Losses.h"
#include "IR/Paths.h"
#include "Support/Text.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// The files whose names differ only in the rank, by that name with an N for it.
using Series = std::map<std::string, std::map<uint64_t, NumberedName>>;

Series seriesIn(const FolderNames &names) {
  static const llvm::Regex pattern(
      R"(^([^.].*rank[-_]?|rank[-_]?)([0-9]+)(.*\.(pt|pth|bin|ckpt))$)");
  Series all;
  for (StringRef name : names)
    if (auto found = NumberedName::match(pattern, name))
      all[(found->before + "N" + found->after).str()].emplace(found->number, *found);
  // Optimizers and data loaders are saved beside the model, under other names.
  if (llvm::any_of(all, [](const auto &series) { return series.first.starts_with("model"); }))
    std::erase_if(all, [](const auto &series) { return !series.first.starts_with("model"); });
  return all;
}

/// As in `model_world_size_8_rank_`, or 0.
uint64_t statedRanks(StringRef name) {
  uint64_t count = 0;
  StringRef rest = name.split("world_size_").second;
  return rest.consumeInteger(10, count) ? 0 : count;
}

/// A tensor of one rank's file. `share` is null for a plain one.
struct Held {
  Value *value;
  Table share;
};

/// By a path that spells each step apart, since keys have dots in them.
using Holdings = llvm::MapVector<std::string, Held, llvm::StringMap<unsigned>>;

std::string shown(StringRef path) {
  return quote(llvm::join(llvm::split(path.drop_front(), '\n'), "."));
}

class TensorFinder {
public:
  explicit TensorFinder(Graph &graph) : graph(graph), definitions(graph) {}

  Error visit(Value *value, const std::string &path, unsigned depth = 0) {
    auto *node = dyn_cast<Node>(value);
    if (!node || entered.lookup(node))
      return Error::success();
    TRY(graph.budget.spend(1 + Budget::costOf(path), "the paths of its values"));
    if (depth > limits::nesting)
      return fail("its values are nested more than {0} deep", limits::nesting);
    Table share;
    if (classOf(node) && classOf(node)->isTorchs)
      share = Table::of(TRY(within(shown(path), definitions.call("rank_share", value))));
    if (share || isa<Tensor>(node)) {
      // Two values under one object can share a path, which has only the named steps.
      std::string unique = path;
      while (!found.insert({unique, {value, share}}).second)
        TRY(graph.budget.spend(Budget::costOf(unique += '\''), "the paths of its values"));
      return Error::success();
    }
    entered[node] = true;
    SmallVector<std::pair<Step, Value *>> children;
    forEachChild(*node, [&](Step step, Value *child) { children.emplace_back(step, child); });
    for (auto [step, child] : children)
      TRY(visit(child, step.isNamed() ? path + "\n" + step.str() : path, depth + 1));
    return Error::success();
  }

  Holdings found;

private:
  Graph &graph;
  Definitions definitions;
  SideTable<bool> entered;
};

class RankFilesReader {
public:
  RankFilesReader(Graph &graph, StringRef path, const std::map<uint64_t, NumberedName> &files)
      : graph(graph), folder(graph, path), files(files) {}

  Error run(Report &report) {
    const NumberedName &any = files.begin()->second;
    TRY(requireRanks(std::max(files.rbegin()->first + 1, statedRanks(any.before))));
    StringRef name = TRY(folder.open(nameOf(0))).name;
    Archive *save = TRY(folder.readFile(name));
    TRY(folder.raiseAll());
    first = TRY(holdingsOf(graph, name));
    shares.resize(first.size());
    TRY(add(first, name));
    for (uint64_t rank = 1; rank < files.size(); ++rank) {
      name = TRY(folder.open(nameOf(rank))).name;
      std::unique_ptr<Graph> other = TRY(folder.readApart(name));
      TRY(add(TRY(holdingsOf(*other, name)), name));
    }
    TRY(replaceShards());
    folder.finish(save->root());
    for (Storage *storage : graph.storages())
      storage->device = "cpu";
    if (differing.empty())
      return Error::success();
    std::string difference =
        "the ranks' plain tensors differ in " + listSome(differing.getArrayRef(), shown);
    if (llvm::any_of(first, [](const auto &entry) { return entry.second.share.node(); }))
      report.warning(difference + "; the result has those of rank 0");
    else
      graph.doubts.push_back({losses::otherRanks, difference +
                                                      ", and nothing says how to join "
                                                      "them; only rank 0's would be kept"});
    return Error::success();
  }

private:
  std::string nameOf(uint64_t rank) const {
    auto found = files.find(rank);
    return (found == files.end() ? files.begin() : found)->second.withNumber(rank);
  }

  Error requireRanks(uint64_t count) const {
    // No rank below the last is missing, once this has passed.
    for (uint64_t rank = 0; count > files.size() && rank < count; ++rank)
      if (!files.contains(rank))
        return missingFile(nameOf(rank), formatted("there were at least {0} ranks", count));
    return Error::success();
  }

  static Expected<Holdings> holdingsOf(Graph &file, StringRef name) {
    TensorFinder finder(file);
    TRY(within(quote(name), finder.visit(file.saves[0]->root(), "")));
    return std::move(finder.found);
  }

  Error add(const Holdings &holdings, StringRef name) {
    for (const auto &[path, held] : holdings)
      if (!first.contains(path))
        return fail("{0} holds {1}, which rank 0 lacks", quote(name), shown(path));
    for (auto [entry, own] : llvm::zip(first, shares)) {
      const auto &[path, model] = entry;
      const auto *found = holdings.find(path);
      if (found == holdings.end() || !found->second.share != !model.share)
        return fail("{0} does not hold {1} as rank 0 does", quote(name), shown(path));
      const Held &held = found->second;
      if (held.share) {
        TRY(requireRanks(intOf(held.share.get("ranks")).value_or(0)));
        TRY(within(shown(path), own.add(folder, held.share, name)));
      } else if (held.value != model.value) {
        TRY(within(shown(path),
                   compare(path, *cast<Tensor>(model.value), *cast<Tensor>(held.value), name)));
      }
    }
    return Error::success();
  }

  Error compare(const std::string &path, Tensor &model, Tensor &other, StringRef name) {
    if (model.dtype != other.dtype || model.shape != other.shape)
      return fail("it is a plain {0} on rank 0 and {1} in {2}, and nothing says how to join them",
                  describe(&model), describe(&other), quote(name));
    if (!differing.contains(path) && model.storage() &&
        !TRY(
            holdSameElements(graph, *model.elements(graph), *TRY(folder.elementsOf(&other, name)))))
      differing.insert(path);
    return Error::success();
  }

  Error replaceShards() {
    SideTable<Value *> wholes;
    std::map<std::vector<uint64_t>, Tensor *> tied;
    for (auto [entry, own] : llvm::zip(first, shares)) {
      const auto &[path, held] = entry;
      if (!held.share || wholes.lookup(held.value))
        continue;
      Tensor *&whole = tied[own.identity()];
      if (!whole)
        whole = TRY(within(shown(path), blamingFile(nameOf(files.size()), own.join(graph))));
      wholes[held.value] = whole;
      if (auto *requiresGrad = dyn_cast_if_present<Bool>(held.share.get("parameter"))) {
        Variable *parameter = graph.parameter(whole);
        parameter->requiresGrad = requiresGrad->value;
        wholes[held.value] = parameter;
      }
    }
    replaceReachable(graph, wholes);
    return Error::success();
  }

  Graph &graph;
  RankFolder folder;
  const std::map<uint64_t, NumberedName> &files;
  Holdings first;
  /// For each of those.
  std::vector<Shares> shares;
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> differing;
};

struct RankFilesFormat final : JoinedFormat {
  RankFilesFormat() : JoinedFormat("a file for each rank") {}

  bool recognizes(const Input &input) const override { return !seriesIn(input.names).empty(); }

  Error read(Graph &graph, const Input &input, Report &report) const override {
    Series all = seriesIn(input.names);
    if (all.size() > 1)
      return fail(
          "this folder has the files of several saves, {0}; put one into a folder by itself",
          listSome(llvm::to_vector_of<std::string>(llvm::make_first_range(all)), quote));
    TRY(RankFilesReader(graph, input.path, all.begin()->second).run(report));
    report.note(formatted("joined the {0} files {1}", all.begin()->second.size(),
                          quote(all.begin()->first)));
    return Error::success();
  }
};

} // namespace

const JoinedFormat &rankFilesFormat() {
  static const RankFilesFormat format;
  return format;
}

} // namespace ckpt
