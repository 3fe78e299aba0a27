#include "Pickle/Writer.h"

#include "IR/Paths.h"
#include "Pickle/Names.h"
#include "Pickle/Opcodes.h"
#include "Support/Errors.h"
#include "Support/Streams.h"
#include "Support/Text.h"
#include "Support/Utf8.h"

#include <bit>
#include <cstring>

namespace ckpt {
namespace {

using Op = Mutation::Op;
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

  Error run(Value *root) {
    countUses(root, uses);
    emit<uint8_t>(Opcode::Proto, 2);
    if (!writeAtom(root))
      TRY(enter(root));
    while (!frames.empty()) {
      Frame &frame = frames.back();
      Value *child = frame.constructed ? nullptr : nextOperand(frame);
      if (!child && !frame.constructed)
        construct(frame);
      if (!child && !frame.node->mutations.empty())
        child = nextMutated(frame);
      if (child)
        TRY(enter(child));
      else
        frames.pop_back();
    }
    emit(Opcode::Stop);
    flush();
    return Error::success();
  }

private:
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

  raw_ostream &flush() { return out.write(buffer.data(), std::exchange(used, 0)); }

  /// A stream would cost a call for each few bytes.
  void put(const void *bytes, size_t size) {
    if (used + size > buffer.size())
      flush();
    std::memcpy(&buffer[used], bytes, size);
    used += size;
  }

  void emit(Opcode opcode) { put(&opcode, 1); }

  template <typename T>
  void emit(Opcode opcode, std::type_identity_t<T> argument) {
    std::array<char, 1 + sizeof argument> bytes{static_cast<char>(opcode)};
    llvm::support::endian::write<T>(&bytes[1], argument, llvm::endianness::little);
    put(bytes.data(), bytes.size());
  }

  void emitSlot(Opcode narrow, Opcode wide, uint32_t slot) {
    if (slot < 256)
      emit<uint8_t>(narrow, slot);
    else
      emit<uint32_t>(wide, slot);
  }

  bool isShared(Value *value) const {
    return isa<Global>(value) || (!value->isPattern && uses.lookup(value) != 1);
  }

  /// Memoizes the top of the stack as `value`, unless nothing else will refer to it.
  void remember(Value *value) {
    if (!isShared(value))
      return;
    emitSlot(Opcode::BinPut, Opcode::LongBinPut, memoSize);
    memo[value] = ++memoSize;
  }

  /// Writes a scalar, or a value that is in the memo; false for any other.
  bool writeAtom(Value *value) {
    if (!isa<String, Global, Node, BigInt>(value)) {
      writeScalar(value);
      return true;
    }
    uint32_t slot = memo.lookup(value);
    if (!slot || slot == underConstruction)
      return false;
    emitSlot(Opcode::BinGet, Opcode::LongBinGet, slot - 1);
    return true;
  }

  /// Writes or starts a value that is no atom.
  Error enter(Value *value) {
    if (memo.lookup(value))
      return fail("{0} is needed for its own construction: no pickle can rebuild this cycle",
                  describe(value));
    if (Node *node = isa<Tuple, Object, Dict, List, String>(value) ? dyn_cast<Node>(value)
                                                                   : TRY(spelling(value))) {
      // A class's persistent id holds the class itself.
      if (!isa<Global>(value) && isShared(value))
        memo[value] = underConstruction;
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
        !std::exchange(asked[value], true))
      if (Value *id = hooks.persistentId(value))
        return fresh(graph.node<PersistentId>(fresh(id)));
    if (isa<Storage, Tensor, Variable>(value))
      return fail("{0} cannot be written in this container", describe(value));
    if (auto *global = dyn_cast<Global>(value); global && global->name.contains('.')) {
      auto [outer, inner] = global->name.rsplit('.');
      return getattr(graph.global(global->module, outer), inner);
    }
    if (auto *set = dyn_cast<Set>(value))
      return spellSet(*set);
    if (auto *sequence = dyn_cast<Sequence>(value); sequence && isa<Set>(sequence->result())) {
      Sequence *copy = graph.clone(*sequence);
      copy->mutations = updates(*sequence, sequence->result());
      return copy;
    }
    return isa<Archive>(value) ? nullptr : dyn_cast<Node>(value);
  }

  template <typename T>
  T *fresh(T *value) {
    uses[value] = 1;
    return value;
  }

  Object *getattr(Value *owner, StringRef name) {
    return fresh(graph.call(graph.global("builtins", "getattr"), {owner, graph.text(name)}));
  }

  /// Protocol 2 has no opcode that adds to a set, so each batch becomes a call of `update`.
  SmallVector<Mutation, 0> updates(Node &node, Value *set) {
    SmallVector<Mutation, 0> effects;
    List *batch = nullptr;
    uses[set] = 2;
    for (const Mutation &mutation : node.mutations) {
      if (mutation.op != Op::Add) {
        effects.push_back(mutation);
        batch = nullptr;
        continue;
      }
      if (!batch || mutation.barrier) {
        batch = graph.node<List>();
        effects.push_back({.op = Op::Effect, .value = graph.call(getattr(set, "update"), batch)});
      }
      batch->append(mutation.value);
    }
    return effects;
  }

  Node *spellSet(Set &set) {
    List *elements = fresh(graph.node<List>());
    Object *call = graph.call(graph.global("builtins", "set"), elements);
    if (llvm::any_of(set.mutations, [](Mutation &m) { return m.barrier || m.op != Op::Add; }))
      call->mutations = updates(set, &set);
    else
      for (const Mutation &mutation : set.mutations)
        elements->append(mutation.value);
    return call;
  }

  void writeScalar(Value *value) {
    if (auto *integer = dyn_cast<Int>(value))
      writeInteger(integer->value);
    else if (auto *real = dyn_cast<Float>(value))
      emit<uint64_t>(Opcode::BinFloat, llvm::byteswap(std::bit_cast<uint64_t>(real->value)));
    else if (auto *boolean = dyn_cast<Bool>(value))
      emit(boolean->value ? Opcode::NewTrue : Opcode::NewFalse);
    else if (auto *extension = dyn_cast<Extension>(value))
      emit<uint32_t>(Opcode::Ext4, extension->value);
    else
      emit(Opcode::None);
  }

  void writeInteger(int64_t value) {
    if (llvm::isUInt<8>(value)) {
      emit<uint8_t>(Opcode::BinInt1, value);
    } else if (llvm::isUInt<16>(value)) {
      emit<uint16_t>(Opcode::BinInt2, value);
    } else if (llvm::isInt<32>(value)) {
      emit<uint32_t>(Opcode::BinInt, value);
    } else {
      emit<uint8_t>(Opcode::Long1, sizeof value);
      writeLittle<int64_t>(flush(), value);
    }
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

  static bool continuesBatch(ArrayRef<Mutation> mutations, size_t index) {
    return index < mutations.size() && !mutations[index].barrier &&
           mutations[index].op == mutations[index - 1].op &&
           (mutations[index].op == Op::Append || mutations[index].op == Op::SetItem);
  }

  void closeBatch(Op op, bool marked) {
    if (op == Op::Append)
      emit(marked ? Opcode::Appends : Opcode::Append);
    else if (op == Op::SetItem)
      emit(marked ? Opcode::SetItems : Opcode::SetItem);
    else
      emit(op == Op::SetState ? Opcode::Build : Opcode::Pop);
  }

  /// Writes up to the next key or value that is no atom, and returns it; null after the last.
  Value *nextMutated(Frame &frame) {
    Value *part = nextPart(frame);
    while (part && writeAtom(part))
      part = nextPart(frame);
    return part;
  }

  /// Writes what goes before the next key or value, and returns it; null after the last.
  Value *nextPart(Frame &frame) {
    ArrayRef<Mutation> mutations = frame.node->mutations;
    if (std::exchange(frame.keyWritten, false))
      return mutations[frame.next - 1].value;
    size_t index = frame.next++;
    if (index > 0 && !continuesBatch(mutations, index))
      closeBatch(mutations[index - 1].op, std::exchange(frame.marked, false));
    if (index == mutations.size())
      return nullptr;
    if (!frame.marked && continuesBatch(mutations, index + 1)) {
      emit(Opcode::Mark);
      frame.marked = true;
    }
    frame.keyWritten = mutations[index].key != nullptr;
    return frame.keyWritten ? mutations[index].key : mutations[index].value;
  }

  raw_ostream &out;
  Graph &graph;
  const PickleHooks &hooks;
  std::vector<Frame> frames;
  SideTable<uint8_t> uses;
  SideTable<bool> asked;
  /// Each value's memo slot plus one.
  SideTable<uint32_t> memo;
  uint32_t memoSize = 0;
  std::vector<char> buffer = std::vector<char>(8 << 10);
  size_t used = 0;
};

} // namespace

Error writePickle(raw_ostream &out, Graph &graph, Value *root, const PickleHooks &hooks) {
  return Writer(out, graph, hooks).run(root);
}

} // namespace ckpt
