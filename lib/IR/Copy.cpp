// Copies a graph: to try several plans on one reading of a file, or into another that reads it.
#include "IR/Walk.h"

namespace ckpt {

Node *Graph::anyWithoutRow(const Node &node) {
  switch (node.kind) {
  case Kind::Object:
    return withoutRow(cast<Object>(node));
  case Kind::Archive:
    return withoutRow(cast<Archive>(node));
  case Kind::Storage:
    return withoutRow(cast<Storage>(node));
  case Kind::Tensor:
    return withoutRow(cast<Tensor>(node));
  case Kind::Variable:
    return withoutRow(cast<Variable>(node));
  default:
    return withoutRow(node);
  }
}

Node *Graph::copyOf(const Node &node) {
  Node *copy = anyWithoutRow(node);
  copy->fillLike(node);
  return copy;
}

Value *Graph::adoptLeaf(Value &leaf) {
  switch (leaf.kind) {
  case Kind::None:
    return none();
  case Kind::Bool:
    return boolean(cast<Bool>(leaf).value);
  case Kind::Int:
    return integer(cast<Int>(leaf).value);
  case Kind::BigInt:
    return make<BigInt>(cast<BigInt>(leaf).value);
  case Kind::Float:
    return real(cast<Float>(leaf).value);
  case Kind::Extension:
    return make<Extension>(cast<Extension>(leaf).value);
  case Kind::Global:
    return global(cast<Global>(leaf).module, cast<Global>(leaf).name);
  default:
    return borrow(leaf.kind, cast<String>(leaf).value);
  }
}

void Graph::adopt(std::unique_ptr<Graph> other, MutableArrayRef<Value *> wanted) {
  std::vector<Node *> originals = collect<Node>(*other);
  SideTable<Value *> copies;
  auto copyFor = [&](Value *value) -> Value * {
    if (value && !copies.lookup(value))
      copies[value] = isa<Node>(value) ? anyWithoutRow(*cast<Node>(value)) : adoptLeaf(*value);
    return value ? copies[value] : nullptr;
  };
  for (Node *node : originals) {
    auto &copy = *cast<Node>(copyFor(node));
    llvm::transform(copy.operands, copy.operands.begin(), copyFor);
    for (Mutation step : node->mutations())
      copy.apply({step.fill, step.barrier, copyFor(step.key), copyFor(step.value)});
  }
  llvm::transform(wanted, wanted.begin(), copyFor);
  budget.admitInput(other->inputBytes());
  adopted.push_back(std::move(other));
}

std::unique_ptr<Graph> Graph::copy() const {
  ArrayRef<Node *> former = formerImmediates();
  auto made = std::make_unique<Graph>();
  made->original = this;
  made->input = input;
  made->shards = shards;
  made->adopted = adopted;
  made->joinedFrom = joinedFrom;
  made->doubts = doubts;
  made->python2 = python2;
  made->protocol = protocol;
  made->opcodes = opcodes;
  made->budget = budget;
  made->globalsAllowed = globalsAllowed;
  made->unkept = unkept;
  made->producedBytes = producedBytes;
  made->binaryStrings = binaryStrings;
  made->noneValue = noneValue;
  made->booleans = booleans;
  made->smallIntegers = smallIntegers;
  made->texts = texts;

  SideTable<Value *> copies;
  for (Global *name : globals) {
    made->nextId = name->id;
    Global *counterpart = made->global(name->module, name->name);
    std::tie(counterpart->sourceFile, counterpart->sourceText) =
        std::tie(name->sourceFile, name->sourceText);
    copies[name] = counterpart;
  }
  for (Node *node : llvm::concat<Node *const>(former, allNodes)) {
    made->nextId = node->id;
    copies[node] = made->copyOf(*node);
  }
  made->nextId = nextId;
  replaceAll(*made, copies);
  for (Archive *save : saves)
    made->saves.push_back(cast<Archive>(copies[save]));
  return made;
}

} // namespace ckpt
