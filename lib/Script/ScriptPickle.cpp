// The layout of 1.3 and later: a pickle of the modules, whose classes are declared under code/.
#include "Container/Containers.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Pickle/Reader.h"
#include "Script/ScriptArchive.h"
#include "Script/ScriptCode.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

std::string placeOf(StringRef path) {
  return path.empty() ? "the top module" : "the module " + quote(path);
}

class PickledState {
public:
  PickledState(Graph &graph, const ScriptArchive &archive) : graph(graph), archive(archive) {}

  Expected<ScriptState> run() {
    Archive *save = TRY(readZipRecords(graph, archive.entries));
    if (!TRY(moduleClassOf(save->root())))
      return fail("the archive holds {0}, which is not a module", describe(save->root()));
    for (pending = {{"", save->root()}}; !pending.empty();) {
      auto [path, module] = pending.pop_back_val();
      TRY(visit(path, module));
    }
    TRY(findOtherTensors(*save));
    TRY(findConstants());
    return std::move(state);
  }

private:
  /// Null for anything but a module.
  Expected<const ScriptClass *> moduleClassOf(Value *value) {
    Global *name = classOf(value);
    if (!name || !name->isUnder("__torch__") || name->isUnder("__torch__.torch.classes"))
      return nullptr;
    auto [file, isNew] = files.try_emplace(name->module);
    if (isNew) {
      std::string path = name->module.str();
      llvm::replace(path, '.', '/');
      file->second = classesOf(TRY(archive.content(graph, "code/" + path + ".py")));
    }
    auto found = file->second.find(name->name);
    if (found == file->second.end())
      return fail("the archive's code does not declare the class {0}", printable(name->fullName()));
    return found->second.isModule ? &found->second : nullptr;
  }

  Error spend(uint64_t units) {
    return graph.budget.spend(units, "the module contains itself, or its shared children");
  }

  Expected<std::string> keyOf(StringRef path, StringRef name) {
    constexpr uint64_t entryCost = 16;
    TRY(spend(entryCost + Budget::costOf(path) + Budget::costOf(name)));
    return joinPath(path, name);
  }

  Error visit(StringRef path, Value *module) {
    const ScriptClass &declared = *TRY(moduleClassOf(module));
    Table attributes = Table::attributesOf(module);
    if (declared.hasSetState || !attributes)
      return fail("{0} is restored by its own __setstate__, so only its code knows its weights",
                  placeOf(path));
    SmallVector<std::pair<StringRef, Value *>> parameters, buffers, children;
    for (Entry entry : attributes.entries()) {
      StringRef name = textOf(entry.key).value_or("");
      TRY(spend(1 + Budget::costOf(name)));
      if (TRY(moduleClassOf(entry.value)))
        children.emplace_back(name, entry.value);
      else if (isTensorLike(entry.value) && declared.parameters.contains(name))
        parameters.emplace_back(name, entry.value);
      else if (isTensorLike(entry.value) && (!declared.buffers || declared.buffers->contains(name)))
        buffers.emplace_back(name, entry.value);
    }
    parameters.append(buffers);
    for (auto [name, tensor] : parameters) {
      std::string key = TRY(keyOf(path, name));
      state.weights.emplace_back(key, TRY(within(quote(key), detached(tensor))));
    }
    for (auto [name, child] : llvm::reverse(children))
      pending.emplace_back(TRY(keyOf(path, name)), child);
    return Error::success();
  }

  /// TorchScript writes these two calls as torch.save does, but sparse tensors in a way of its own.
  Expected<Value *> detached(Value *tensor) {
    Node *copy = nullptr;
    if (auto *raised = dyn_cast<Tensor>(tensor);
        raised && raised->encoding == Tensor::Encoding::V2) {
      cast<Tensor>(copy = graph.clone(*raised))->requiresGrad = false;
    } else if (asCallOf(tensor, "torch._utils", "_rebuild_tensor_v2") ||
               asCallOf(tensor, "torch._utils", "_rebuild_qtensor")) {
      copy = graph.clone(*cast<Object>(tensor));
      llvm::replace(copy->operands, static_cast<Value *>(graph.boolean(true)),
                    static_cast<Value *>(graph.boolean(false)));
    } else {
      return fail("a tensor made by {0} cannot be extracted", describe(tensor));
    }
    uint64_t edges = 0;
    walk(copy, [&](Node &node) {
      isKept[&node] = true;
      edges += node.operands.size() + node.size();
    });
    TRY(spend(edges));
    return copy;
  }

  Error findOtherTensors(Archive &save) {
    graph.saves = {&save};
    Paths paths(graph);
    for (Object *object : collect<Object>(graph))
      if (object->global() && object->global()->isUnder("__torch__.torch.classes"))
        return fail("the weights at {0} are packed in a {1}, as quantization leaves them, and only "
                    "PyTorch can unpack them",
                    quote(paths.to(object).value_or("")), printable(object->global()->name));
    for (Storage *storage : collect<Storage>(graph))
      if (!isKept[storage])
        state.otherTensors.push_back(paths.to(storage).value_or(""));
    graph.saves.clear();
    return Error::success();
  }

  Error findConstants() {
    Graph scratch;
    Cursor cursor(TRY(archive.content(scratch, "constants.pkl")));
    TRY(within("record \"constants.pkl\"", readPickle(scratch, cursor)));
    state.hasConstants = llvm::any_of(scratch.nodes(), llvm::IsaPred<PersistentId>);
    return Error::success();
  }

  Graph &graph;
  const ScriptArchive &archive;
  ScriptState state;
  std::map<StringRef, std::map<StringRef, ScriptClass>> files;
  SmallVector<std::pair<std::string, Value *>> pending;
  SideTable<bool> isKept;
};

} // namespace

Expected<ScriptState> readPickledState(Graph &graph, const ScriptArchive &archive) {
  return PickledState(graph, archive).run();
}

} // namespace ckpt
