#include "Pickle/Writer.h"

#include "IR/Paths.h"
#include "IR/Prefetch.h"
#include "Pickle/Ascii.h"
#include "Pickle/Encode.h"
#include "Pickle/Names.h"
#include "Pickle/Opcodes.h"
#include "Pickle/Stencils.h"
#include "Support/Errors.h"
#include "Support/Streams.h"
#include "Support/Text.h"
#include "Support/Utf8.h"

#include <cstring>

namespace ckpt {
namespace {

using ByteSource = function_ref<Error(raw_ostream &)>;

/// Writes the UTF-8 of the text that Latin-1 makes of some bytes.
Error writeAsLatin1(raw_ostream &out, ByteSource source) {
  std::string text;
  CallbackStream encoder([&](StringRef bytes) {
    text.resize(2 * bytes.size());
    char *next = text.data();
    for (uint8_t byte : bytes.bytes()) {
      next[0] = static_cast<char>(byte < 0x80 ? byte : 0xc0 | byte >> 6);
      next[1] = static_cast<char>(byte & 0xbf);
      next += 1 + (byte >> 7);
    }
    out.write(text.data(), next - text.data());
  });
  return source(encoder);
}

class Writer {
public:
  Writer(raw_ostream &out, Graph &graph, const PickleHooks &hooks)
      : out(out), graph(graph), hooks(hooks) {}
  Writer(const Writer &) = delete;
  Writer &operator=(const Writer &) = delete;
  ~Writer() { graph.stopRecycling(); }

  Error run(Value *root) {
    countUses(root, uses);
    emit<uint8_t>(Opcode::Proto, 2);
    if (!writeAtom(root))
      TRY(enter(root));
    TRY(finishFramesAbove(0));
    emit(Opcode::Stop);
    flush();
    return Error::success();
  }

private:
  Error finishFramesAbove(size_t depth) {
    while (frames.size() > depth) {
      Frame &frame = frames.back();
      Value *child = frame.constructed ? nullptr : nextOperand(frame);
      if (!child && !frame.constructed)
        construct(frame);
      if (!child && !frame.node->isEmpty())
        child = nextMutated(frame);
      if (child) {
        TRY(enter(child));
        continue;
      }
      if (uses.lookup(frame.node) == 0)
        graph.recycle(*frame.node);
      frames.pop_back();
    }
    return Error::success();
  }

  /// A node that is being written. `identity` is the value that it stands for.
  struct Frame {
    Node *node;
    Value *identity;
    size_t next = 0;
    bool constructed = false, keyWritten = false, marked = false;
  };

  static constexpr uint32_t underConstruction = UINT32_MAX;
  /// A string up to this size goes through the buffer.
  static constexpr size_t shortString = 256;
  /// The opcode and the size that stand before a text.
  static constexpr size_t textHead = 5, longestAtom = textHead + shortString;

  [[gnu::noinline]] raw_ostream &flush() {
    ++flushes;
    return out.write(buffer.data(), std::exchange(used, 0));
  }

  /// A stream would cost a call for each few bytes.
  char *reserve(size_t size) {
    if (used + size > buffer.size()) [[unlikely]]
      flush();
    return &buffer[used];
  }
  void commit(const char *end) { used = end - buffer.data(); }
  void put(const void *bytes, size_t size) {
    std::memcpy(reserve(size), bytes, size);
    used += size;
  }

  // Like those of Encode.h, these two write at `to`.
  char *encodeEmptyTable(char *to) const {
    to = encodeSlot(to, Opcode::BinGet, Opcode::LongBinGet, tableSlot - 1);
    return encode<uint8_t>(to, Opcode::EmptyTuple, static_cast<uint8_t>(Opcode::Reduce));
  }

  /// Encodes the values that fill most rows: a scalar, an immediate, a value in the memo, or a
  /// short text that stands only once. Returns null for any other.
  [[gnu::always_inline]] char *encodeCommon(char *to, Value *value) const {
    if (value == &Node::immediateTable)
      return tableSlot ? encodeEmptyTable(to) : nullptr;
    if (!isa<String, Global, Node, BigInt>(value))
      return encodeScalar(to, value);
    if (uint32_t slot = memo.lookup(value))
      return slot == underConstruction
                 ? nullptr
                 : encodeSlot(to, Opcode::BinGet, Opcode::LongBinGet, slot - 1);
    if (value->kind != Kind::Text || isShared(value))
      return nullptr;
    StringRef text = cast<String>(value)->value;
    if (text.size() > shortString)
      return nullptr;
    to = encode<uint32_t>(to, Opcode::BinUnicode, text.size());
    return isPlainAscii</*Copies=*/true>(text, to) ? to + text.size() : nullptr;
  }

  void emit(Opcode opcode) {
    *reserve(1) = static_cast<char>(opcode);
    ++used;
  }
  template <typename T>
  void emit(Opcode opcode, std::type_identity_t<T> argument) {
    commit(encode<T>(reserve(1 + sizeof argument), opcode, argument));
  }

  /// A value without uses was made for this pickle, and stands once unless it is shared text.
  bool isShared(Value *value) const {
    uint8_t count = uses.lookup(value);
    return count > 1 || isa<Global>(value) || (count == 0 && value->isKept);
  }

  /// Memoizes the top of the stack as `value`, unless nothing else will refer to it.
  [[gnu::always_inline]] void remember(Value *value) {
    if (!isShared(value))
      return;
    commit(encodeSlot(reserve(longestAtom), Opcode::BinPut, Opcode::LongBinPut, memoSize));
    memo[value] = ++memoSize;
  }

  /// False until the name OrderedDict is in the memo.
  bool writeEmptyTable() {
    if (!tableSlot && !(tableSlot = memo.lookup(graph.orderedDictClass())))
      return false;
    commit(encodeEmptyTable(reserve(longestAtom)));
    return true;
  }

  /// Writes an empty table or a tuple of integers, which are most of the nodes, without a frame.
  bool writePlain(Node &node) {
    if (!node.isEmpty())
      return false;
    if (isa<Tuple>(node) && node.operands.size() <= 3 &&
        llvm::all_of(node.operands, llvm::IsaPred<Int>)) {
      for (Value *number : node.operands)
        commit(encodeInteger(reserve(longestAtom), cast<Int>(number)->value));
      closeTuple(node.operands.size());
    } else if (!isEmptyTableCall(&node) || !writeEmptyTable()) {
      return false;
    }
    if (uses.lookup(&node) == 0)
      graph.recycle(node);
    else
      remember(&node);
    return true;
  }

  /// Writes a scalar, a plain text or node, or a value that is in the memo; false for any other.
  [[gnu::always_inline]] bool writeAtom(Value *value) {
    // Most nodes are met once, and have no place in the memo.
    if (auto *node = dyn_cast<Node>(value); node && !memo.lookup(node))
      return isa<Tuple, Object>(node) && writePlain(*node);
    return writeCommon(value);
  }

  bool writeCommon(Value *value) {
    char *end = encodeCommon(reserve(longestAtom), value);
    if (!end)
      return value == &Node::immediateTable && writeEmptyTable();
    commit(end);
    if (value->kind == Kind::Text && !memo.lookup(value))
      lastTextEnd = used;
    return true;
  }

  /// Writes the entries of a row from `index` on, while they are common and the buffer has room.
  /// Returns the index of the first that it has not written.
  size_t writeCommonEntries(ArrayRef<Value *> keys, ArrayRef<Value *> values, size_t index) {
    char *next = buffer.data() + used, *last = buffer.data() + buffer.size() - 2 * longestAtom;
    for (; index < values.size() && next <= last; ++index) {
      char *end = keys.empty() ? next : encodeCommon(next, keys[index]);
      if (!end || !(end = encodeCommon(end, values[index])))
        break;
      next = end;
    }
    commit(next);
    return index;
  }

  /// Writes or starts a value that is no atom.
  Error enter(Value *value) {
    if (hooks.storageKey && !graph.python2 && isa<Tensor, Variable>(value))
      if (Storage *storage = Stencils::storageIfPlain(*cast<Node>(value));
          storage && uses.lookup(value) == 1 && uses.lookup(tensorOf(value)) == 1 &&
          uses.lookup(storage) == 1)
        return writeByStencil(*cast<Node>(value), *hooks.storageKey(*storage));
    return start(value);
  }

  /// For a plain tensor or parameter, no part of which stands in the pickle twice.
  Error writeByStencil(Node &raised, String &key) {
    prefetchNeighbours(raised);
    if (const Stencil &stencil = stencils.placeFor(raised); stencil.fits(raised)) {
      put(stencil.beforeKey.data(), stencil.beforeKey.size());
      writeCommon(&key);
      put(stencil.afterKey.data(), stencil.afterKey.size());
      return Error::success();
    }
    size_t begin = used, depth = frames.size();
    auto before = std::pair(flushes, memoSize);
    TRY(start(&raised));
    TRY(finishFramesAbove(depth));
    // If nothing was memoized, the key is the only text among these opcodes.
    if (before == std::pair(flushes, memoSize)) {
      StringRef written(buffer.data(), used);
      stencils.placeFor(raised) = {&raised,
                                   written.slice(begin, lastTextEnd - textHead - key.value.size()),
                                   written.substr(lastTextEnd)};
    }
    return Error::success();
  }

  Error start(Value *value) {
    if (value == &Node::immediateTable)
      value = graph.orderedDict();
    if (memo.lookup(value))
      return fail("{0} is needed for its own construction: no pickle can rebuild this cycle",
                  describe(value));
    if (Node *node = isa<Tuple, Object, Dict, List, String>(value) ? dyn_cast<Node>(value)
                                                                   : TRY(spelling(value))) {
      // A class's persistent id holds the class itself.
      if (!isa<Global>(value) && isShared(value))
        memo[value] = underConstruction;
      prefetchNeighbours(isa<Node>(value) ? *cast<Node>(value) : *node);
      frames.emplace_back(node, value);
      return Error::success();
    }
    TRY(writeLeaf(value));
    remember(value);
    return Error::success();
  }

  /// The node of protocol 2 that builds `value`, or null for a leaf.
  Expected<Node *> spelling(Value *value) {
    if (isa<Global, Storage, Tensor>(value) && hooks.persistentId &&
        !(isa<Global>(value) && std::exchange(asked[value], true)))
      if (Value *id = hooks.persistentId(value))
        return graph.node<PersistentId>(id);
    if (isa<Storage, Tensor, Variable>(value)) {
      // The call takes the class and the attributes out of their tuple, which others may share.
      if (auto *tensor = dyn_cast<Tensor>(value);
          tensor && tensor->subclass() && isShared(tensor->subclass()))
        forEachEdge(*cast<Node>(tensor->subclass()), [&](Value *part) { uses[part] = 2; });
      if (hooks.lower)
        return hooks.lower(*cast<Node>(value));
      return fail("{0} cannot be written in this container", describe(value));
    }
    if (auto *global = dyn_cast<Global>(value); global && global->name.contains('.')) {
      auto [outer, inner] = global->name.rsplit('.');
      return getattr(graph.global(global->module, outer), inner);
    }
    if (auto *set = dyn_cast<Set>(value))
      return spellSet(*set);
    if (auto *sequence = dyn_cast<Sequence>(value); sequence && isa<Set>(sequence->result())) {
      return updating(graph.node<Sequence>(sequence->operands), *sequence, sequence->result());
    }
    return isa<Archive>(value) ? nullptr : dyn_cast<Node>(value);
  }

  Object *getattr(Value *owner, StringRef name) {
    return graph.call(graph.global("builtins", "getattr"), {owner, graph.text(name)});
  }

  /// Protocol 2 has no opcode that adds to a set, so each batch becomes a call of `update`.
  Node *updating(Node *spelled, Node &node, Value *set) {
    List *batch = nullptr;
    uses[set] = 2;
    for (const Mutation &mutation : node.mutations()) {
      if (mutation.fill != Fill::Add) {
        spelled->apply(mutation);
        batch = nullptr;
        continue;
      }
      if (!batch || mutation.barrier) {
        batch = graph.node<List>();
        spelled->apply({.fill = Fill::Effect, .value = graph.call(getattr(set, "update"), batch)});
      }
      batch->append(mutation.value);
    }
    return spelled;
  }

  Node *spellSet(Set &set) {
    bool isPlain = set.hasOnly(Fill::Add) && !set.isUsedUnfinished();
    Object *call = graph.call(graph.global("builtins", "set"),
                              graph.list(isPlain ? set.values() : ArrayRef<Value *>()));
    return isPlain ? call : updating(call, set, &set);
  }

  Error writeSize(Opcode narrow, Opcode wide, uint64_t size) {
    if (size > (wide == Opcode::BinUnicode ? UINT32_MAX : INT32_MAX))
      return fail("a string of {0} bytes is too long for pickle protocol 2", size);
    if (size < 256 && narrow != wide)
      emit<uint8_t>(narrow, size);
    else
      emit<uint32_t>(wide, size);
    return Error::success();
  }

  Error writeCounted(Opcode narrow, Opcode wide, StringRef bytes) {
    TRY(writeSize(narrow, wide, bytes.size()));
    if (bytes.size() > shortString)
      writeMapped(flush(), bytes);
    else if (!bytes.empty())
      put(bytes.data(), bytes.size());
    return Error::success();
  }

  /// Readers check their text, but a pass can make its own of an option's bytes.
  Error writeText(StringRef text) {
    if (!isPythonText(text))
      return fail("the text {0} is not UTF-8, and no Python would load it", quote(text));
    return writeCounted(Opcode::BinUnicode, Opcode::BinUnicode, text);
  }

  Error writeLeaf(Value *value) {
    switch (value->kind) {
    case Kind::BigInt:
      return writeCounted(Opcode::Long1, Opcode::Long4, cast<BigInt>(value)->value);
    case Kind::Text:
      return writeText(cast<String>(value)->value);
    case Kind::Str2:
      return writeCounted(Opcode::ShortBinString, Opcode::BinString, cast<String>(value)->value);
    case Kind::Bytes:
      return writeBytes([&](raw_ostream &to) {
        writeMapped(to, cast<String>(value)->value);
        return Error::success();
      });
    case Kind::Archive:
      return writeBytes(
          [&](raw_ostream &to) { return hooks.writeNested(to, *cast<Archive>(value)); });
    default:
      return writeGlobal(*cast<Global>(value));
    }
  }

  Error writeGlobal(Global &global) {
    if (global.module.contains('\n') || global.name.contains('\n'))
      return fail("the name {0} cannot be written in pickle protocol 2", quote(global.fullName()));
    emit(Opcode::Global);
    flush() << portableModule(global.module) << '\n' << global.name << '\n';
    return Error::success();
  }

  /// Protocol 2 has no bytes; both Pythons read `_codecs.encode(text, "latin1")` as them.
  Error writeBytes(ByteSource source) {
    if (Global *encode = graph.global("_codecs", "encode"); !writeAtom(encode))
      TRY(enter(encode));
    auto text = [&](raw_ostream &to) { return writeAsLatin1(to, source); };
    TRY(writeSize(Opcode::BinUnicode, Opcode::BinUnicode, TRY(measure(text))));
    TRY(text(flush()));
    if (String *codec = graph.text("latin1"); !writeAtom(codec))
      TRY(enter(codec));
    emit(Opcode::Tuple2);
    emit(Opcode::Reduce);
    return Error::success();
  }

  /// Writes up to the next operand that is no atom, and returns it; null after the last.
  Value *nextOperand(Frame &frame) {
    Node &node = *frame.node;
    size_t count = node.operands.size(), markBefore = isa<Tuple>(node) && count > 3 ? 0 : count;
    if (auto *object = dyn_cast<Object>(&node))
      markBefore = object->form == Object::Form::Instance ? 0 : count > 4 ? 1 : count;
    for (size_t index = frame.next; index < count; ++index) {
      if (index == markBefore)
        emit(Opcode::Mark);
      if (isa<Sequence>(node) && index > 0)
        emit(Opcode::Pop);
      if (!writeAtom(node.operands[index])) {
        frame.next = index + 1;
        return node.operands[index];
      }
    }
    return nullptr;
  }

  void closeTuple(size_t count) {
    constexpr Opcode closers[] = {Opcode::EmptyTuple, Opcode::Tuple1, Opcode::Tuple2,
                                  Opcode::Tuple3, Opcode::Tuple};
    emit(closers[std::min<size_t>(count, 4)]);
  }

  void construct(Frame &frame) {
    Node &node = *frame.node;
    auto *object = dyn_cast<Object>(&node);
    if (object && object->form == Object::Form::Instance) {
      emit(Opcode::Obj);
    } else if (object) {
      closeTuple(object->arguments().size());
      emit(object->form == Object::Form::New ? Opcode::NewObj : Opcode::Reduce);
    } else if (isa<Tuple>(node)) {
      closeTuple(node.operands.size());
    } else if (isa<List, Dict>(node)) {
      emit(isa<List>(node) ? Opcode::EmptyList : Opcode::EmptyDict);
    } else if (isa<PersistentId>(node)) {
      emit(Opcode::BinPersId);
    }
    remember(frame.identity);
    frame.next = 0;
    frame.constructed = true;
  }

  static bool continuesBatch(const Node &node, size_t index) {
    if (index >= node.size())
      return false;
    RowShape::Step step = node.rowShape().stepAt(index);
    return !step.barrier && step.fill == node.rowShape().stepAt(index - 1).fill &&
           (step.fill == Fill::Append || step.fill == Fill::SetItem);
  }

  void closeBatch(Fill fill, bool marked) {
    if (fill == Fill::Append)
      emit(marked ? Opcode::Appends : Opcode::Append);
    else if (fill == Fill::SetItem)
      emit(marked ? Opcode::SetItems : Opcode::SetItem);
    else
      emit(fill == Fill::SetState ? Opcode::Build : Opcode::Pop);
  }

  /// Writes up to the next key or value that is no atom, and returns it; null after the last.
  Value *nextMutated(Frame &frame) {
    const Node &node = *frame.node;
    const RowShape &shape = node.rowShape();
    ArrayRef<Value *> values = node.slots();
    if (std::exchange(frame.keyWritten, false) && !writeAtom(values[frame.next - 1]))
      return values[frame.next - 1];
    while (true) {
      // Most rows are one batch, in whose middle there is nothing to decide.
      bool isInOnlyBatch = frame.marked && shape.steps.empty();
      if (isInOnlyBatch)
        frame.next = writeCommonEntries(shape.keys, values, frame.next);
      size_t index = frame.next++;
      if (!isInOnlyBatch || index == values.size()) {
        if (index > 0 && !continuesBatch(node, index))
          closeBatch(shape.stepAt(index - 1).fill, std::exchange(frame.marked, false));
        if (index == values.size())
          return nullptr;
        if (!frame.marked && continuesBatch(node, index + 1)) {
          emit(Opcode::Mark);
          frame.marked = true;
        }
      }
      if (Value *key = shape.keyAt(index); key && !writeAtom(key)) {
        frame.keyWritten = true;
        return key;
      }
      if (!writeAtom(values[index]))
        return values[index];
    }
  }

  raw_ostream &out;
  Graph &graph;
  const PickleHooks &hooks;
  std::vector<Frame> frames;
  SideTable<uint8_t> uses;
  SideTable<bool> asked;
  /// Each value's memo slot plus one.
  SideTable<uint32_t> memo;
  uint32_t memoSize = 0, tableSlot = 0;
  std::array<char, 8 << 10> buffer; // NOLINT(*-member-init): only `used` bytes are read.
  size_t used = 0, flushes = 0, lastTextEnd = 0;
  Stencils stencils;
};

} // namespace

Error writePickle(raw_ostream &out, Graph &graph, Value *root, const PickleHooks &hooks) {
  return Writer(out, graph, hooks).run(root);
}

} // namespace ckpt
