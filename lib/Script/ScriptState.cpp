// Takes the state dict out of an archive's module.
#include "IR/Paths.h"
#include "IR/Views.h"
#include "IR/Walk.h"
#include "Script/Script.h"
#include "Script/ScriptProgram.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

std::string placeOf(StringRef path) {
  return path.empty() ? "the top module" : "the module " + quote(path);
}

class StateReader {
public:
  StateReader(Graph &graph, const ScriptProgram &program, EntriesOf entriesOf)
      : graph(graph), program(program), entriesOf(entriesOf) {}

  Expected<Archive *> run(Report &report) {
    for (pending = {{"", program.root}}; !pending.empty();) {
      auto [path, module] = pending.pop_back_val();
      TRY(visit(path, module));
    }
    std::vector<std::string> others = TRY(findOtherTensors());
    if (dict->isEmpty() && program.hasTensorConstants)
      return fail("the module has no state dict: its tensors are constants of the code, without "
                  "names, as torch.jit.freeze and optimize_for_mobile leave them; --emit=python "
                  "keeps them with the code");
    report.change("state-dict", "a " + program.kind + " became its state dict, without its code");
    if (!others.empty())
      report.warning("tensors that are neither parameters nor buffers are left out, as "
                     "state_dict() leaves them out: " +
                     listSome(others, quote));
    if (program.hasTensorConstants)
      report.warning("tensors that are constants of the code have no keys, and are left out");
    std::vector<std::string> extras;
    for (StringRef name : llvm::make_first_range(program.extras))
      extras.push_back(name.str());
    if (!extras.empty())
      report.warning("the extra files are left out: " + listSome(extras, quote));
    if (!versions->isEmpty()) {
      Dict *state = graph.node<Dict>();
      state->setItem(graph.text("_metadata"), versions);
      dict->setState(state);
    }
    return graph.archive(Container::Zip, dict);
  }

private:
  Error spend(uint64_t units) {
    return graph.budget.spend(units, "the module contains itself, or its shared children");
  }

  Expected<std::string> keyOf(StringRef path, StringRef name) {
    constexpr uint64_t entryCost = 16;
    TRY(spend(entryCost + Budget::costOf(path) + Budget::costOf(name)));
    return joinPath(path, name);
  }

  Error keep(Value *value) {
    uint64_t edges = 0;
    walk(value, [&](Node &node) {
      isKept[&node] = true;
      edges += node.operands.size() + node.size();
    });
    return spend(edges);
  }

  Error add(StringRef path, StringRef name, Value *value) {
    std::string key = TRY(keyOf(path, name));
    if (!keys.insert(key).second)
      return fail("two tensors have the key {0}", quote(key));
    if (isTensorLike(value))
      value = TRY(within(quote(key), copyOfTensor(graph, value, /*keepsRequiresGrad=*/false)));
    dict->setItem(graph.text(key), value);
    return keep(value);
  }

  void noteVersions(StringRef path, Table byPath) {
    for (Entry entry : byPath.entries()) {
      StringRef inner = textOf(entry.key).value_or("");
      Dict *facts = graph.node<Dict>();
      facts->setItem(graph.text("version"), entry.value);
      versions->setItem(graph.text(inner.empty() ? path.str() : joinPath(path, inner)), facts);
    }
  }

  Error visit(StringRef path, Value *module) {
    const ScriptClass &declared = *TRY(program.classOf(module));
    if (Table known = Table::of(TRY(within(placeOf(path), entriesOf(module))))) {
      for (Entry entry : known.entries())
        if (StringRef name = textOf(entry.key).value_or(""); name == "_metadata")
          noteVersions(path, Table::of(entry.value));
        else
          TRY(add(path, name, entry.value));
      return keep(module);
    }
    Table attributes = Table::attributesOf(module);
    if (declared.method("__setstate__") || !attributes)
      return fail("{0} is restored by its own __setstate__, so only its code knows its weights; "
                  "--emit=python keeps that code",
                  placeOf(path));
    SmallVector<std::pair<StringRef, Value *>> parameters, buffers, children;
    for (Entry entry : attributes.entries()) {
      StringRef name = textOf(entry.key).value_or("");
      TRY(spend(1 + Budget::costOf(name)));
      const ScriptClass *inner = TRY(program.classOf(entry.value));
      if (inner && inner->is(ScriptClass::Kind::Module))
        children.emplace_back(name, entry.value);
      else if (isTensorLike(entry.value) && declared.parameters.contains(name))
        parameters.emplace_back(name, entry.value);
      else if (isTensorLike(entry.value) &&
               (!declared.listsBuffers || declared.buffers.contains(name)))
        buffers.emplace_back(name, entry.value);
    }
    parameters.append(buffers);
    for (auto [name, tensor] : parameters)
      TRY(add(path, name, tensor));
    for (auto [name, child] : llvm::reverse(children))
      pending.emplace_back(TRY(keyOf(path, name)), child);
    return Error::success();
  }

  /// The paths of tensors that are attributes, but neither parameters nor buffers.
  Expected<std::vector<std::string>> findOtherTensors() {
    graph.saves = {graph.archive(Container::Zip, program.root)};
    Paths paths(graph);
    for (Object *object : collect<Object>(graph))
      if (isPackedObject(object) && !isKept[object])
        return fail("the weights at {0} are packed in a {1}, and have no keys; --emit=python keeps "
                    "them with the code",
                    quote(paths.to(object).value_or("")), printable(object->global()->name));
    std::vector<std::string> others;
    for (Storage *storage : collect<Storage>(graph))
      if (!isKept[storage])
        others.push_back(paths.to(storage).value_or(""));
    graph.saves.clear();
    return others;
  }

  Graph &graph;
  const ScriptProgram &program;
  EntriesOf entriesOf;
  Object *dict = graph.orderedDict(), *versions = graph.orderedDict();
  llvm::StringSet<> keys;
  SmallVector<std::pair<std::string, Value *>> pending;
  SideTable<bool> isKept;
};

} // namespace

Expected<Archive *> readScriptWeights(Graph &graph, StringRef bytes, EntriesOf entriesOf,
                                      Report &report) {
  ScriptProgram program = TRY(ScriptProgram::read(graph, bytes));
  return StateReader(graph, program, entriesOf).run(report);
}

} // namespace ckpt
