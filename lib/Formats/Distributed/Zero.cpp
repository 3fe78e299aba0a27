#include "Formats/Distributed/Zero.h"

#include "Data/Cast.h"
#include "Data/Concat.h"
#include "Data/View.h"
#include "Formats/Distributed/Assembly.h"
#include "Formats/Distributed/RankFolder.h"
#include "Formats/Formats.h"
#include "IR/Paths.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

constexpr StringRef latestName = "latest", optimizerSuffix = "_optim_states.pt",
                    modelSuffix = "model_states.pt";

Value *at(Value *root, std::initializer_list<StringRef> path) {
  for (StringRef key : path)
    root = Table::of(root).get(key);
  return root;
}

/// Early releases have one where later ones have a list.
SmallVector<Value *> oneOrMany(Value *value) {
  return elementsOf(value).value_or(SmallVector<Value *>(value && !isa<None>(value), value));
}

int64_t largestOf(Value *counts) {
  int64_t largest = 0;
  for (Value *count : oneOrMany(counts))
    largest = std::max(largest, intOf(count).value_or(0));
  return largest;
}

bool isModelParallel(Value *model) {
  return intOf(at(model, {"mp_world_size"})) > 1 ||
         llvm::any_of(Table::of(at(model, {"checkpoint_parallel_dimensions"})).entries(),
                      [](Entry degree) { return intOf(degree.value) > 1; });
}

struct Parameter {
  Value *name;
  ArrayRef<int64_t> shape;
  int64_t count;
};

/// One row of elements, from the flat tensors that are laid end to end in it.
class FlatRow {
public:
  Error append(const Operation *part) {
    if (!parts.empty() && parts[0]->dtype != part->dtype)
      return fail("the flat tensors of one group differ in their dtype");
    starts.push_back(std::exchange(count, count + part->size / part->dtype->size));
    parts.push_back(part);
    return Error::success();
  }

  /// Adds the pieces that hold so many elements from `first` on.
  void slice(Graph &graph, uint64_t first, uint64_t length,
             SmallVector<const Data *> &pieces) const {
    size_t index = llvm::upper_bound(starts, first) - starts.begin() - 1;
    for (; length > 0; ++index) {
      const Operation &part = *parts[index];
      uint64_t skipped = first - starts[index];
      uint64_t taken = std::min(length, part.size / part.dtype->size - skipped);
      pieces.push_back(graph.make<ViewData>(&part, *part.dtype, skipped,
                                            graph.keep<int64_t>(static_cast<int64_t>(taken))));
      first += taken;
      length -= taken;
    }
  }

  uint64_t count = 0;
  SmallVector<const Operation *> parts;

private:
  SmallVector<uint64_t> starts;
};

class ZeroReader {
public:
  ZeroReader(Graph &graph, StringRef path, FolderNames names)
      : graph(graph), folder(graph, path), names(std::move(names)) {}

  Error run() {
    TRY(readOptimizers());
    Archive *save = TRY(folder.readFile(modelName(0)));
    TRY(folder.raiseAll());
    model = save->root();
    if (isModelParallel(model) || elementsOf(at(model, {"ds_autoep_layers"})) ||
        elementsOf(at(model, {"autoep_layers"})))
      return notDataParallel(modelName(0));
    if (!isPlainDict(at(model, {"module"})) || !at(model, {"param_shapes"}))
      return fail("{0} lacks the module or the param_shapes that say how to cut the weights",
                  quote(modelName(0)));
    TRY(isStage3 ? joinStage3() : joinGroups());
    if (isStage3)
      TRY(joinFrozen());
    folder.finish(TRY(stateDict()));
    return Error::success();
  }

private:
  static Error notDataParallel(StringRef name) {
    return fail("{0} is from a job with tensor, pipeline or expert parallelism, whose parts only "
                "the model's own code can join",
                quote(name));
  }

  std::string modelName(size_t rank) const {
    return formatted(isStage3 ? "zero_pp_rank_{0}_mp_rank_00_{1}" : "mp_rank_0{0}_{1}", rank,
                     modelSuffix);
  }

  Error readOptimizers() {
    static const llvm::Regex pattern(
        R"(^(.*zero_pp_rank_)([0-9]+)(_?mp_rank_00_optim_states\.pt)$)");
    std::optional<NumberedName> first;
    size_t found = 0;
    for (StringRef name : names) {
      if (name.starts_with("layer_") || name.starts_with("expp_") ||
          (name.contains("mp_rank_") && !name.contains("mp_rank_00")))
        return notDataParallel(name);
      if (auto numbered = NumberedName::match(pattern, name); numbered && ++found == 1)
        first = numbered;
    }
    if (!first)
      return fail(
          "no file *{0} of ZeRO is here. Without ZeRO, or before stage 3, the whole weights "
          "are in mp_rank_00_{1}: name that, with --pass='select{{path=module}'",
          optimizerSuffix, modelSuffix);
    for (int64_t rank = 0, count = 1; rank < count; ++rank) {
      std::string name = first->withNumber(rank);
      if (!names.contains(name))
        return missingFile(name, rank ? formatted("{0} ranks have saved here", count)
                                      : "later ranks have saved here");
      count = TRY(readOptimizer(name, rank ? count : 0));
    }
    if (found != flat.size())
      return fail("there are {0} files *{1} for {2} ranks, so some are left from another run",
                  found, optimizerSuffix, flat.size());
    return Error::success();
  }

  /// Returns the number of ranks, which the files before it have `expected`.
  Expected<int64_t> readOptimizer(StringRef name, int64_t expected) {
    std::unique_ptr<Graph> file = TRY(folder.readApart(name));
    Value *state = at(file->saves[0]->root(), {"optimizer_state_dict"});
    Value *ofStage3 = at(state, {"fp32_flat_groups"});
    Value *groups = ofStage3 ? ofStage3 : at(state, {"single_partition_of_fp32_groups"});
    int64_t count = largestOf(at(state, {"partition_count"}));
    if (!groups || count < 1)
      return fail("{0} holds no float32 weights of ZeRO", quote(name));
    flat.emplace_back();
    for (Value *group : oneOrMany(groups))
      flat.back().push_back(TRY(folder.elementsOf(group, name)));
    if (!expected) {
      isStage3 = ofStage3 != nullptr;
      for (Value *group : oneOrMany(at(state, {"param_alignment_paddings"})))
        paddings.push_back(integersOf(group).value_or(SmallVector<int64_t>()));
    } else if (count != expected || isStage3 != (ofStage3 != nullptr) ||
               flat.back().size() != flat[0].size()) {
      return fail("{0} is from another run than the ranks before it", quote(name));
    }
    return count;
  }

  Expected<std::vector<Parameter>> parametersIn(Value *shapes) {
    std::vector<Parameter> all;
    for (Table table = Table::of(shapes); Entry entry : table.entries()) {
      auto shape = integersOf(entry.value);
      uint64_t count = shape ? Recipe{.shape = *shape}.elementCount() : UINT64_MAX;
      if (!textOf(entry.key) || count > INT64_MAX / 16 || shape->size() > limits::tensorRank)
        return fail("{0} has no shape for {1}", quote(modelName(0)), describe(entry.key));
      all.push_back({entry.key, graph.keep<int64_t>(*shape), static_cast<int64_t>(count)});
    }
    return all;
  }

  Error keep(const Parameter &parameter, const DType &dtype, ArrayRef<const Data *> pieces) {
    TRY(graph.budget.spend(1 + pieces.size(), "the pieces of its parameters"));
    joined[*textOf(parameter.name)] =
        pieces.empty()
            ? graph.tensor(graph.storage(dtype, "", "cpu"), dtype, parameter.shape)
            : tensorOver(graph, *graph.make<ConcatData>(graph.keep(pieces), parameter.shape));
    return Error::success();
  }

  static Error misfit(uint64_t held, uint64_t needed) {
    return fail("the ranks hold {0} elements where param_shapes asks for {1}, so their files are "
                "not all of one run",
                held, needed);
  }

  /// Before stage 3, each group is one row, which is cut among the ranks.
  Error joinGroups() {
    SmallVector<Value *> groups = oneOrMany(at(model, {"param_shapes"}));
    if (groups.size() != flat[0].size())
      return fail("param_shapes has {0} groups, and the optimizer {1}", groups.size(),
                  flat[0].size());
    paddings.resize(groups.size());
    for (auto [index, shapes] : llvm::enumerate(groups)) {
      FlatRow row;
      for (const auto &ofRank : flat)
        TRY(row.append(ofRank[index]));
      uint64_t offset = 0;
      ArrayRef<int64_t> gaps = paddings[index];
      for (const Parameter &parameter : TRY(parametersIn(shapes))) {
        if (parameter.count > 0 && offset + parameter.count > row.count)
          return misfit(row.count, offset + parameter.count);
        SmallVector<const Data *> pieces;
        row.slice(graph, offset, parameter.count, pieces);
        TRY(keep(parameter, *row.parts[0]->dtype, pieces));
        offset +=
            parameter.count + (gaps.empty() ? 0 : static_cast<uint32_t>(gaps.consume_front()));
      }
      // Each rank's part is filled up to an even number of elements.
      if (uint64_t unit = 2 * flat.size(); llvm::alignTo(offset, unit) < row.count)
        return misfit(row.count, offset);
    }
    return Error::success();
  }

  /// In stage 3, each parameter is cut among the ranks, and each rank's parts are one row.
  Error gather(const Parameter &parameter, ArrayRef<FlatRow> rows, uint64_t &offset) {
    uint64_t left = parameter.count, share = llvm::divideCeil(left, rows.size());
    SmallVector<const Data *> pieces;
    for (const FlatRow &row : rows) {
      if (row.parts.empty() || offset + share > row.count ||
          row.parts[0]->dtype != rows[0].parts[0]->dtype)
        return within(describe(parameter.name), misfit(row.count, offset + share));
      row.slice(graph, offset, std::min(share, left), pieces);
      left -= std::min(share, left);
    }
    offset += share;
    return keep(parameter, *rows[0].parts[0]->dtype, pieces);
  }

  Error joinStage3() {
    std::vector<FlatRow> rows(flat.size());
    for (auto [row, parts] : llvm::zip(rows, flat))
      for (const Operation *part : parts)
        TRY(row.append(part));
    uint64_t offset = 0;
    for (Value *shapes : oneOrMany(at(model, {"param_shapes"})))
      for (const Parameter &parameter : TRY(parametersIn(shapes)))
        TRY(gather(parameter, rows, offset));
    for (const FlatRow &row : rows)
      if (row.count != offset)
        return misfit(row.count, offset);
    return Error::success();
  }

  Error joinFrozen() {
    std::vector<Parameter> frozen = TRY(parametersIn(at(model, {"frozen_param_shapes"})));
    std::vector<std::vector<FlatRow>> rows(frozen.size());
    for (size_t rank = 0; rank < flat.size(); ++rank) {
      std::string name = modelName(rank);
      if (!names.contains(name))
        return missingFile(name, formatted("{0} ranks have saved here", flat.size()));
      if (frozen.empty())
        continue;
      std::unique_ptr<Graph> file = TRY(folder.readApart(name));
      Value *root = file->saves[0]->root();
      if (intOf(at(root, {"global_steps"})) != intOf(at(model, {"global_steps"})))
        return fail("{0} is from another step than the ranks before it", quote(name));
      for (auto [parameter, own] : llvm::zip(frozen, rows)) {
        Value *fragment = at(root, {"frozen_param_fragments", *textOf(parameter.name)});
        if (!fragment)
          return fail("{0} lacks its part of {1}", quote(name), describe(parameter.name));
        TRY(own.emplace_back().append(TRY(folder.elementsOf(fragment, name))));
      }
    }
    for (auto [parameter, own] : llvm::zip(frozen, rows))
      if (uint64_t offset = 0; Error error = gather(parameter, own, offset))
        return error;
    return Error::success();
  }

  /// The module's own state dict gives the order, the buffers and whatever else there is.
  Expected<Value *> stateDict() {
    Table module = Table::of(at(model, {"module"}));
    for (Table shared = Table::of(at(model, {"shared_params"})); Entry tie : shared.entries())
      if (Tensor *tensor = joined.lookup(textOf(tie.value).value_or("")); tensor && textOf(tie.key))
        joined[*textOf(tie.key)] = tensor;
    tieAsInModule(module);
    llvm::StringSet<> buffers;
    for (Value *name : oneOrMany(at(model, {"buffer_names"})))
      buffers.insert(textOf(name).value_or(""));
    std::vector<std::pair<Value *, Value *>> entries;
    for (Entry entry : module.entries()) {
      StringRef name = textOf(entry.key).value_or("");
      Value *value = joined.lookup(name);
      entries.emplace_back(entry.key,
                           value ? value : TRY(asSaved(entry.value, name, buffers.contains(name))));
    }
    for (auto [name, tensor] : joined)
      if (!module.get(name))
        entries.emplace_back(graph.text(name), tensor);
    module.assign(entries);
    return module.node();
  }

  /// Old releases save no shared_params, but the module's own weights show the ties.
  void tieAsInModule(Table module) {
    llvm::DenseMap<std::tuple<Storage *, int64_t, ArrayRef<int64_t>>, Tensor *> byPlace;
    for (bool isSecondTime : {false, true})
      for (Entry entry : module.entries())
        if (Tensor *own = tensorOf(entry.value); own && !isStage3 && textOf(entry.key)) {
          Tensor *&known = byPlace[{own->storage(), own->offset, own->shape}];
          if (Tensor *trained = joined.lookup(*textOf(entry.key)))
            known = trained;
          else if (isSecondTime && known)
            joined[*textOf(entry.key)] = known;
        }
  }

  Expected<Value *> asSaved(Value *value, StringRef name, bool isBuffer) {
    Tensor *tensor = tensorOf(value);
    if (!tensor)
      return value;
    if (isStage3 && !isBuffer && tensor->shape.size() == 1 && tensor->elementCount() == 0)
      return fail("no file holds the elements of {0}; it may be frozen or tied, which old releases "
                  "of DeepSpeed did not record",
                  quote(name));
    const Operation *elements = TRY(folder.elementsOf(tensor, modelName(0)));
    if (const DType *single = DType::named("float32"); isBuffer && tensor->dtype->isFloat())
      elements = tensor->dtype == single ? elements : graph.make<CastData>(elements, *single);
    Tensor *&made =
        plain[{tensor->storage(), tensor->offset, tensor->shape, tensor->strides, isBuffer}];
    return made ? made : made = tensorOver(graph, *elements);
  }

  Graph &graph;
  RankFolder folder;
  FolderNames names;
  bool isStage3 = false;
  /// For each rank, its flat tensors.
  std::vector<SmallVector<const Operation *>> flat;
  /// For each group, the elements that are skipped after each parameter.
  std::vector<SmallVector<int64_t>> paddings;
  /// What the first rank's model states hold.
  Value *model = nullptr;
  llvm::MapVector<StringRef, Tensor *> joined;
  /// The other tensors by where they lay, so that they stay tied.
  llvm::DenseMap<std::tuple<Storage *, int64_t, ArrayRef<int64_t>, ArrayRef<int64_t>, unsigned>,
                 Tensor *>
      plain;
};

struct ZeroFormat final : JoinedFormat {
  ZeroFormat() : JoinedFormat("DeepSpeed ZeRO checkpoint") {}

  static bool holdsStates(const FolderNames &names) {
    return llvm::any_of(names, [](StringRef name) {
      return name.contains("mp_rank_") &&
             (name.ends_with(optimizerSuffix) || name.ends_with(modelSuffix));
    });
  }

  bool recognizes(const Input &input) const override {
    return input.names.contains(latestName) || holdsStates(input.names);
  }

  Error read(Graph &graph, const Input &input, Report &report) const override {
    std::string path = input.path.str();
    if (!holdsStates(input.names)) {
      StringRef tag =
          TRY(RankFolder(graph, path).open(latestName)).bytes.take_front(limits::nameBytes);
      tag.consume_front("\xef\xbb\xbf");
      if (!isFileName(tag = tag.trim()))
        return fail("the file \"{0}\" names {1}, which is no folder beside it", latestName,
                    quote(tag));
      path = pathIn(path, tag);
    }
    FolderNames names = TRY(within(quote(path), listFolder(path)));
    TRY(ZeroReader(graph, path, std::move(names)).run());
    report.note(
        "of a ZeRO checkpoint, only the weights are read; the optimizer's state stays behind");
    return Error::success();
  }
};

} // namespace

const JoinedFormat &zeroFormat() {
  static const ZeroFormat format;
  return format;
}

StringRef describeZeroPart(Value *root) {
  if (at(root, {"optimizer_state_dict", "partition_count"}))
    return "one rank's slice of the flattened weights and optimizer state of ZeRO";
  Table module = Table::of(at(root, {"module"}));
  if (!module || !at(root, {"dp_world_size"}))
    return "";
  if (isModelParallel(root))
    return "one rank's part of a model that was split among several";
  auto isPlaceholder = [&](Entry shape) {
    Tensor *tensor = tensorOf(module.get(shape.key));
    return tensor && integersOf(shape.value) != SmallVector<int64_t>(tensor->shape);
  };
  bool hasPlaceholders = llvm::any_of(oneOrMany(at(root, {"param_shapes"})), [&](Value *shapes) {
    return llvm::any_of(Table::of(shapes).entries(), isPlaceholder);
  });
  return hasPlaceholders || intOf(at(root, {"ds_config", "zero_optimization", "stage"})) == 3
             ? "empty placeholders for the weights, which ZeRO stage 3 spreads over the ranks"
             : "";
}

} // namespace ckpt
