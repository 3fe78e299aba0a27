#include "Rules/Run/Replacements.h"

#include "IR/Paths.h"
#include "Rules/Functions/Operators.h"

#include "llvm/ADT/SetVector.h"

namespace ckpt {
namespace {

/// Points each edge at what `change` gives, which is told whether a class or function there would
/// be mere data. `operand` is the edge's position among the operands, if it is one.
void rewirePlaces(
    Graph &graph,
    function_ref<Value *(Node &, Value *, bool isData, std::optional<size_t> operand)> change) {
  SideTable<bool> isSubclass;
  rewireReachable(graph, [&](Node &node) {
    if (auto *tensor = dyn_cast<Tensor>(&node); tensor && tensor->subclass())
      isSubclass[tensor->subclass()] = true;
    bool holdsData = isa<Tuple, Archive>(node) && !isSubclass.lookup(&node);
    node.rewire([&](Value *edge, Node::Role role, size_t position) {
      return role == Node::Role::Operand ? change(node, edge, holdsData, position)
                                         : change(node, edge, true, std::nullopt);
    });
  });
}

class Replacer {
public:
  Replacer(PassReporter &reporter, const llvm::MapVector<Value *, Value *> &pending)
      : reporter(reporter), graph(reporter.workspace.graph), pending(pending) {}

  void run() {
    rewirePlaces(graph, [&](Node &owner, Value *edge, bool isData, std::optional<size_t> operand) {
      if (!pending.contains(edge) || (isa<Global>(edge) && !isData))
        return edge;
      if (Error error = admit(owner, edge, operand)) {
        reporter.absorb(std::move(error), edge);
        return edge;
      }
      isNew[lastOf(edge)] = true;
      return lastOf(edge);
    });
    for (Node *node : collect<Node>(graph))
      reporter.absorb(rehash(*node), node);
  }

private:
  /// A replacement may have been replaced too.
  Value *lastOf(Value *value) const {
    for (unsigned depth = 0; pending.contains(value) && depth < limits::nesting; ++depth)
      value = pending.lookup(value);
    return value;
  }

  Error admit(Node &owner, Value *edge, std::optional<size_t> operand) const {
    Value *replacement = lastOf(edge);
    if (pending.contains(replacement))
      return fail("the replacements of {0} go round in a circle", describe(edge));
    if (isa<Variable>(owner) && operand == 0 &&
        (!isTensorLike(replacement) || isa<Variable>(replacement)))
      return fail("a parameter cannot hold {0}", describe(replacement));
    if (isa<Sequence>(owner) && operand == owner.operands.size() - 1 &&
        !owner.hasOnly(Fill::Effect))
      return fail("{0} cannot be replaced, since the pickle changes it after it has been used",
                  describe(edge));
    return Error::success();
  }

  /// A key as Python can hash it. `changed` is set if any part of it is a replacement.
  Expected<Value *> hashable(Value *key, bool &changed, unsigned depth = 0) {
    changed |= isNew.lookup(key);
    if (changed && isa<Dict>(key))
      return fail("a dict cannot be a key, or a member of a set");
    if (!isa<Tuple>(key) && !(changed && isa<List, Set>(key)))
      return key;
    TRY(admitElements(graph, cast<Node>(key)->operands.size()));
    if (depth > limits::nesting)
      return fail("a key is nested more than {0} deep", limits::nesting);
    SmallVector<Value *> parts = iterate(key);
    for (Value *&part : parts)
      part = TRY(hashable(part, changed, depth + 1));
    return changed ? graph.tuple(parts) : key;
  }

  /// Two keys that have become equal would lose an entry.
  Error rehash(Node &table) {
    SmallVector<Value *> fresh, all;
    Error failure = Error::success();
    table.rewire([&](Value *key, Node::Role role, size_t) {
      if ((role != Node::Role::Key && role != Node::Role::Member) || failure)
        return key;
      bool changed = false;
      Expected<Value *> hashed = hashable(key, changed);
      failure = hashed.takeError();
      if (failure)
        return key;
      if (changed)
        fresh.push_back(*hashed);
      return all.emplace_back(*hashed);
    });
    TRY(std::move(failure));
    if (fresh.empty())
      return Error::success();
    // Equal keys are described alike, apart from numbers, whose types may differ.
    llvm::StringMap<SmallVector<Value *, 1>> alike;
    auto bucketOf = [&](Value *key) -> auto & {
      return alike[typeOf(key) & types::number ? floatText(realOf(key)) : describe(key)];
    };
    for (Value *key : all)
      bucketOf(key).push_back(key);
    for (Value *key : fresh) {
      TRY(admitElements(graph, bucketOf(key).size()));
      if (llvm::count_if(bucketOf(key), [&](Value *other) { return equal(key, other); }) > 1)
        return fail("two keys would both become {0}", describe(key));
    }
    return Error::success();
  }

  PassReporter &reporter;
  Graph &graph;
  const llvm::MapVector<Value *, Value *> &pending;
  SideTable<bool> isNew;
};

} // namespace

std::string kindOf(Value *value) {
  if (isa<Global>(value) || classOf(value) || isa<None>(value))
    return describe(value);
  if (Tensor *tensor = tensorOf(value); tensor && tensor->subclass())
    return describe(cast<Tuple>(tensor->subclass())->operands[1]);
  TypeSet type = typeOf(value);
  if (type & types::number)
    return "a number";
  return type == types::text    ? "a string"
         : type == types::bytes ? "bytes"
         : type == types::object
             ? "an object"
             : "a " + describeTypes(type & types::parameter ? types::parameter : type);
}

Error Replacements::add(Value *old, Value *replacement) {
  if (!isa<Node, Global>(old) || isa<Storage, Archive>(old))
    return fail("{0} cannot be replaced; `set` its place instead", describe(old));
  if (!pending.try_emplace(old, replacement).second)
    return fail("{0} has been replaced already", describe(old));
  return Error::success();
}

void Replacements::apply(PassReporter &reporter) {
  if (pending.empty())
    return;
  Replacer(reporter, pending).run();
  pending.clear();
}

std::vector<Value *> globalsAsData(Graph &graph) {
  llvm::SetVector<Value *, std::vector<Value *>> found;
  rewirePlaces(graph, [&](Node &, Value *edge, bool isData, std::optional<size_t>) {
    if (isData && isa<Global>(edge))
      found.insert(edge);
    return edge;
  });
  return found.takeVector();
}

} // namespace ckpt
