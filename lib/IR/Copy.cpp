// Copies a graph, so that several plans can be tried on one reading of a file.
#include "IR/Walk.h"

namespace ckpt {

Node *Graph::copyOf(const Node &node) {
  switch (node.kind) {
  case Kind::Object:
    return clone(cast<Object>(node));
  case Kind::Archive:
    return clone(cast<Archive>(node));
  case Kind::Storage:
    return clone(cast<Storage>(node));
  case Kind::Tensor:
    return clone(cast<Tensor>(node));
  case Kind::Variable:
    return clone(cast<Variable>(node));
  default:
    return clone(node);
  }
}

std::unique_ptr<Graph> Graph::copy() const {
  ArrayRef<Node *> former = formerImmediates();
  auto made = std::make_unique<Graph>();
  made->original = this;
  made->input = input;
  made->shards = shards;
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
