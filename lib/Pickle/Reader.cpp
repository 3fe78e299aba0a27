#include "Pickle/Reader.h"

#include "IR/Admit.h"
#include "IR/Paths.h"
#include "Pickle/Ascii.h"
#include "Pickle/Names.h"
#include "Pickle/Opcodes.h"
#include "Pickle/Stack.h"
#include "Support/Limits.h"
#include "Support/Text.h"
#include "Support/Utf8.h"

#include "llvm/ADT/StringExtras.h"

#include <bit>

namespace ckpt {
namespace {

/// Unlike LLVM's, this takes lone surrogates, as Python's pickles do.
void appendUtf8(std::string &text, uint32_t code) {
  int continuations = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  constexpr uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(leads[continuations] | code >> 6 * continuations);
  while (continuations-- > 0)
    text += static_cast<char>(0x80 | (code >> 6 * continuations & 0x3f));
}

/// Python's `raw-unicode-escape`: Latin-1, with `\u` and `\U` escapes alone.
Expected<std::string> decodeRawEscapes(StringRef line) {
  std::string text;
  while (!line.empty()) {
    size_t digits = line.consume_front("\\u") ? 4 : line.consume_front("\\U") ? 8 : 0;
    uint32_t code = 0;
    if (digits) {
      if (line.size() < digits || line.take_front(digits).getAsInteger(16, code) || code > 0x10ffff)
        return fail("a string has a bad \\u escape");
      appendUtf8(text, code);
      line = line.drop_front(digits);
    } else if (line.consume_front("\\\\")) {
      text += "\\\\";
    } else {
      appendUtf8(text, *line.bytes_begin());
      line = line.drop_front();
    }
  }
  return text;
}

class Reader {
public:
  Reader(Graph &graph, Cursor &cursor, PersistentLoad load, CallRaiser raise)
      : graph(graph), cursor(cursor), load(load), raises(raise),
        stack(graph, cursor.rest(), raise) {}
  Reader(const Reader &) = delete;
  Reader &operator=(const Reader &) = delete;
  ~Reader() {
    graph.stopRecycling();
    for (size_t code = 0; code < isUsed.size(); ++code)
      if (isUsed[code])
        graph.opcodes.set(code);
  }

  Expected<Value *> run() {
    for (uint64_t count = 1, nextCharge = 0; count <= limits::opcodes; ++count) {
      count += stack.hasDiscarded() ? 0 : runPlainOpcodes();
      uint64_t offset = cursor.offset();
      auto bad = [&](Error error) {
        return within(formatted("bad pickle at byte {0}", offset), std::move(error));
      };
      uint8_t code = TRY(cursor.read<uint8_t>());
      isUsed[code] = true;
      auto opcode = static_cast<Opcode>(code);
      if (opcode == Opcode::Stop || count >= nextCharge) [[unlikely]] {
        nextCharge = count + chargedTogether;
        if (Error error = charge(count))
          return bad(std::move(error));
        if (opcode == Opcode::Stop)
          return within(formatted("bad pickle at byte {0}", offset), stack.finish());
      }
      if (Error error = step(opcode)) [[unlikely]]
        return bad(std::move(error));
    }
    return fail("at byte {0}, the pickle passes the limit of {1} opcodes", cursor.offset(),
                limits::opcodes);
  }

private:
  /// Pays for the opcodes so far, and for the nodes that they have made.
  Error charge(uint64_t opcodes) {
    uint64_t cost = opcodes + nodeCost * graph.nodes().size();
    return graph.budget.spend(cost - std::exchange(charged, cost), "its opcodes");
  }

  /// Four opcodes in five only push a small value, or memoize one for nothing. This runs a stretch
  /// of those, far enough from the end that none can be cut short, and returns how many there were.
  [[gnu::always_inline]] size_t runPlainOpcodes() {
    constexpr size_t longest = 5 + shortText, stretch = 4096;
    StringRef rest = cursor.rest();
    if (rest.size() <= longest)
      return 0;
    const char *at = rest.data(), *end = at + std::min(rest.size() - longest, stretch);
    size_t count = 0;
    for (size_t size = 0; at < end && (size = runIfPlain(at)) > 0; at += size, ++count)
      isUsed[static_cast<uint8_t>(*at)] = true;
    llvm::cantFail(cursor.take(at - rest.data()));
    return count;
  }

  /// Returns the opcode's size, or 0 if it is left to `step`.
  [[gnu::always_inline]] size_t runIfPlain(const char *at) {
    using namespace llvm::support::endian;
    auto opcode = static_cast<Opcode>(*at);
    auto pushed = [&](Value *value, size_t size) __attribute__((always_inline)) {
      stack.pushPlainly(value);
      return size;
    };
    if (opcode == Opcode::LongBinPut)
      return stack.skipPut(read32le(at + 1)) ? 5 : 0;
    if (opcode == Opcode::BinGet)
      return stack.tryGet(static_cast<uint8_t>(at[1])) ? 2 : 0;
    if (opcode == Opcode::BinInt1)
      return pushed(graph.integer(static_cast<uint8_t>(at[1])), 2);
    if (opcode == Opcode::BinUnicode) {
      StringRef text(at + 5, read32le(at + 1));
      bool isPlain = text.size() <= shortText && isPlainAscii(text);
      return isPlain ? pushed(graph.borrow(Kind::Text, text), 5 + text.size()) : 0;
    }
    if (opcode == Opcode::EmptyTuple)
      return static_cast<Opcode>(at[1]) == Opcode::Reduce && callDictClass() ? 2 : 0;
    if (opcode == Opcode::BinFloat)
      return pushed(graph.real(std::bit_cast<double>(read64be(at + 1))), 9);
    if (opcode == Opcode::NewTrue || opcode == Opcode::NewFalse)
      return pushed(graph.boolean(opcode == Opcode::NewTrue), 1);
    if (opcode != Opcode::Mark)
      return 0;
    stack.mark();
    return 1;
  }

  /// Most empty tuples are the arguments of an OrderedDict, and those need not be made.
  [[gnu::always_inline]] bool callDictClass() {
    Global *callee = stack.nameOnTop();
    if (!callee || !callee->isDictClass)
      return false;
    isUsed[static_cast<uint8_t>(Opcode::Reduce)] = true;
    stack.replaceTop(graph.call(callee, {}));
    return true;
  }

  /// Runs the opcodes that make no value of their own.
  [[gnu::always_inline]] Error step(Opcode opcode) {
    switch (opcode) {
    case Opcode::Proto:
      protocol = TRY(cursor.read<uint8_t>());
      graph.protocol = std::max(graph.protocol, protocol);
      return protocol <= 5 ? Error::success() : fail("protocol {0} is unknown", protocol);
    case Opcode::Frame: {
      uint64_t size = TRY(cursor.read<uint64_t>());
      return Cursor(cursor).take(size).takeError();
    }
    case Opcode::Mark:
      stack.mark();
      return Error::success();
    case Opcode::Pop:
      return stack.discard();
    case Opcode::PopMark:
      return stack.discardToMark();
    case Opcode::Dup:
      return stack.duplicate();
    case Opcode::Put:
      return stack.put(TRY(memoIndexLine()));
    case Opcode::BinPut:
      return stack.put(TRY(cursor.read<uint8_t>()));
    case Opcode::LongBinPut:
      return stack.put(TRY(cursor.read<uint32_t>()));
    case Opcode::Memoize:
      return stack.memoize();
    case Opcode::Get:
      return stack.get(TRY(memoIndexLine()));
    case Opcode::BinGet:
      return stack.get(TRY(cursor.read<uint8_t>()));
    case Opcode::LongBinGet:
      return stack.get(TRY(cursor.read<uint32_t>()));
    case Opcode::Append:
      return stack.mutate(Fill::Append, TRY(stack.pop(1)));
    case Opcode::Appends:
      return stack.mutate(Fill::Append, TRY(stack.popToMark()));
    case Opcode::SetItem:
      return stack.mutate(Fill::SetItem, TRY(stack.pop(2)));
    case Opcode::SetItems:
      return stack.mutate(Fill::SetItem, TRY(stack.popToMark()));
    case Opcode::AddItems:
      return stack.mutate(Fill::Add, TRY(stack.popToMark()));
    case Opcode::Build:
      return stack.mutate(Fill::SetState, TRY(stack.pop(1)));
    case Opcode::Dict: {
      SmallVector<Value *> entries(TRY(stack.popToMark()));
      stack.push(graph.node<Dict>());
      return stack.mutate(Fill::SetItem, entries);
    }
    case Opcode::Reduce:
      return call(Object::Form::Call);
    case Opcode::NewObj:
      return call(Object::Form::New);
    case Opcode::NextBuffer:
      return fail("it needs an out-of-band buffer, which is not in the file");
    case Opcode::ReadOnlyBuffer:
      return stack.top().takeError();
    default:
      stack.push(TRY(makeValue(opcode)));
      return Error::success();
    }
  }

  [[gnu::always_inline]] Expected<Value *> makeValue(Opcode opcode) {
    switch (opcode) {
    case Opcode::None:
      return graph.none();
    case Opcode::NewTrue:
    case Opcode::NewFalse:
      return graph.boolean(opcode == Opcode::NewTrue);
    case Opcode::Int:
    case Opcode::Long:
      return integerLine(opcode);
    case Opcode::BinInt:
      return graph.integer(TRY(cursor.read<int32_t>()));
    case Opcode::BinInt1:
      return graph.integer(TRY(cursor.read<uint8_t>()));
    case Opcode::BinInt2:
      return graph.integer(TRY(cursor.read<uint16_t>()));
    case Opcode::Long1:
      return graph.integer(fromLittleEndian(TRY(counted<uint8_t>())));
    case Opcode::Long4:
      return longInteger(TRY(counted<uint32_t>()));
    case Opcode::Float:
      return floatLine();
    case Opcode::BinFloat:
      return graph.real(std::bit_cast<double>(llvm::byteswap(TRY(cursor.read<uint64_t>()))));
    case Opcode::String:
      return stringLine();
    case Opcode::BinString:
      return python2String(TRY(counted<uint32_t>()));
    case Opcode::ShortBinString:
      return python2String(TRY(counted<uint8_t>()));
    case Opcode::Unicode:
      return graph.borrow(Kind::Text, graph.keep(TRY(decodeRawEscapes(TRY(cursor.line())))));
    case Opcode::ShortBinUnicode:
      return text(TRY(counted<uint8_t>()));
    case Opcode::BinUnicode:
      return text(TRY(counted<uint32_t>()));
    case Opcode::BinUnicode8:
      return text(TRY(counted<uint64_t>()));
    case Opcode::ShortBinBytes:
      return graph.borrow(Kind::Bytes, TRY(counted<uint8_t>()));
    case Opcode::BinBytes:
      return graph.borrow(Kind::Bytes, TRY(counted<uint32_t>()));
    case Opcode::BinBytes8:
      return graph.borrow(Kind::Bytes, TRY(counted<uint64_t>()));
    case Opcode::ByteArray8:
      return callBuiltin("bytearray", graph.borrow(Kind::Bytes, TRY(counted<uint64_t>())));
    case Opcode::EmptyTuple:
      return graph.tuple({});
    case Opcode::Tuple1:
      return graph.tuple(TRY(stack.pop(1)));
    case Opcode::Tuple2:
      return graph.tuple(TRY(stack.pop(2)));
    case Opcode::Tuple3:
      return graph.tuple(TRY(stack.pop(3)));
    case Opcode::Tuple:
      return graph.tuple(TRY(stack.popToMark()));
    case Opcode::EmptyList:
      return graph.node<List>();
    case Opcode::List:
      return graph.list(TRY(stack.popToMark()));
    case Opcode::EmptyDict:
      return graph.node<Dict>();
    case Opcode::EmptySet:
      return graph.node<Set>();
    case Opcode::FrozenSet:
      return callBuiltin("frozenset", graph.list(TRY(stack.popToMark())));
    case Opcode::Global:
      return globalLines();
    case Opcode::StackGlobal:
      return stackGlobal();
    case Opcode::Ext1:
      return extension(TRY(cursor.read<uint8_t>()));
    case Opcode::Ext2:
      return extension(TRY(cursor.read<uint16_t>()));
    case Opcode::Ext4:
      return extension(TRY(cursor.read<int32_t>()));
    case Opcode::NewObjEx:
      return graph.call(graph.global("copyreg", "__newobj_ex__"), TRY(stack.pop(3)));
    case Opcode::Inst: {
      Value *callee = TRY(globalLines());
      return graph.call(callee, TRY(stack.popToMark()), Object::Form::Instance);
    }
    case Opcode::Obj: {
      PickleStack::Values values = TRY(stack.popToMark());
      if (values.empty())
        return fail("an instance has no class");
      return graph.call(values[0], values.drop_front(), Object::Form::Instance);
    }
    case Opcode::PersId:
      return persistentLine();
    case Opcode::BinPersId:
      return persistent(TRY(stack.pop()));
    default:
      return fail("{0:x2} is no opcode", static_cast<unsigned>(opcode));
    }
  }

  template <typename Size>
  [[gnu::always_inline]] Expected<StringRef> counted() {
    Size size = TRY(cursor.read<Size>());
    // Stepping over a large payload maps the pages at its ends.
    if (size > 4096)
      doneReading(cursor.rest().take_front());
    return cursor.take(size);
  }

  Expected<uint64_t> memoIndexLine() {
    StringRef line = TRY(cursor.line());
    uint64_t index = 0;
    if (line.trim().getAsInteger(10, index))
      return fail("{0} is not a memo slot", quote(line));
    return index;
  }

  Expected<Value *> integerLine(Opcode opcode) {
    StringRef line = TRY(cursor.line()).trim();
    if (opcode == Opcode::Int && (line == "00" || line == "01"))
      return graph.boolean(line == "01");
    if (opcode == Opcode::Long)
      line.consume_back("L");
    // CPython's two unpicklers disagree on a leading zero: it means octal, or is an error.
    StringRef digits = line.ltrim('-');
    if (Value *integer =
            digits.size() > 1 && digits[0] == '0' ? nullptr : parseDecimal(graph, line))
      return integer;
    return fail("{0} is not an integer", quote(line));
  }

  Expected<Value *> longInteger(StringRef bytes) {
    if (bytes.size() >= UINT32_MAX / 8)
      return fail("an integer of {0} bytes is too large", bytes.size());
    return graph.integer(fromLittleEndian(bytes));
  }

  Expected<Value *> floatLine() {
    StringRef line = TRY(cursor.line()).trim();
    double value = 0;
    if (line.empty() || !llvm::to_float(line, value))
      return fail("{0} is not a number", quote(line));
    return graph.real(value);
  }

  [[gnu::always_inline]] Expected<Value *> text(StringRef bytes) {
    if ((bytes.size() > shortText || !isPlainAscii(bytes)) && !isPythonText(bytes))
      return fail("the text {0} is not UTF-8", quote(bytes));
    return graph.borrow(Kind::Text, bytes);
  }

  Value *python2String(StringRef bytes) {
    graph.python2 = true;
    return graph.borrow(Kind::Str2, bytes);
  }

  Expected<Value *> stringLine() {
    StringRef line = TRY(cursor.line());
    if (line.size() < 2 || line.front() != line.back() || (line[0] != '\'' && line[0] != '"'))
      return fail("a string is not quoted");
    return python2String(graph.keep(TRY(unescape(line.drop_front().drop_back()))));
  }

  Expected<Value *> extension(int32_t code) {
    if (code <= 0)
      return fail("{0} is no extension code", code);
    return graph.make<Extension>(code);
  }

  Expected<Value *> global(StringRef module, StringRef name) {
    TRY(admitGlobal(graph, module, name));
    if (protocol < 3)
      return graph.global(modernModule(module), name);
    if (isRemappedModule(module))
      return fail("the module {0} cannot be named in protocol 2, where Python takes it for a "
                  "module of Python 2's library",
                  quote(module));
    return graph.global(module, name);
  }

  Expected<Value *> globalLines() {
    StringRef module = TRY(cursor.line());
    return global(module, TRY(cursor.line()));
  }

  Expected<Value *> stackGlobal() {
    PickleStack::Values names = TRY(stack.pop(2));
    auto module = textOf(names[0]), name = textOf(names[1]);
    if (!module || !name)
      return fail("the name of a global is computed, not text");
    return global(*module, *name);
  }

  Value *callBuiltin(StringRef name, Value *argument) {
    return graph.call(graph.global("builtins", name), argument);
  }

  Error call(Object::Form form) {
    PickleStack::Values parts = TRY(stack.pop(2));
    // A tuple that lies on a cycle comes after the steps that built it.
    auto *steps = dyn_cast<Sequence>(parts[1]);
    auto *arguments = dyn_cast<Tuple>(steps ? steps->result() : parts[1]);
    if (!arguments && !steps && graph.takesBareArguments)
      arguments = graph.tuple(parts[1]);
    if (!arguments || (steps && arguments->operands.empty()))
      return fail("the arguments of a call are {0}, not a tuple", describe(parts[1]));
    // Each call copies its arguments, so one long tuple shared by many would fill memory.
    TRY(graph.budget.spend(arguments->operands.size(), "the arguments that its calls share"));
    Object *made = graph.call(parts[0], arguments->operands, form);
    if (steps)
      made->arguments()[0] = graph.node<Sequence>({steps, made->arguments()[0]});
    else if (!arguments->isKept)
      graph.recycle(*arguments);
    if (Global *callee = made->global(); raises && callee && !callee->isDictClass)
      stack.pushRaisable(made);
    else
      stack.push(made);
    return Error::success();
  }

  Expected<Value *> persistentLine() {
    StringRef line = TRY(cursor.line());
    if (!llvm::isASCII(line))
      return fail("the persistent id {0} is not ASCII", quote(line));
    return persistent(graph.borrow(Kind::Text, line));
  }

  Expected<Value *> persistent(Value *id) {
    if (!load)
      return graph.node<PersistentId>(id);
    // What was discarded just before an id hangs on its first value, and is no part of it.
    auto *tuple = dyn_cast<Tuple>(id);
    auto *before = dyn_cast<Sequence>(tuple && !tuple->operands.empty() ? tuple->operands[0] : id);
    if (!before || !before->isEmpty()) {
      Value *loaded = TRY(load(id));
      if (tuple && !tuple->isKept)
        graph.recycle(*tuple);
      return loaded;
    }
    if (tuple)
      (tuple = graph.clone(*tuple))->operands[0] = before->result();
    Sequence *steps = graph.clone(*before);
    steps->operands.back() = TRY(load(tuple ? tuple : before->result()));
    return steps;
  }

  Graph &graph;
  Cursor &cursor;
  PersistentLoad load;
  bool raises;
  PickleStack stack;
  unsigned protocol = 0;
  std::array<bool, 256> isUsed{};
  static constexpr uint64_t nodeCost = 3, chargedTogether = 256, shortText = 256;
  uint64_t charged = nodeCost * graph.nodes().size();
};

} // namespace

Expected<Value *> readPickle(Graph &graph, Cursor &cursor, PersistentLoad load, CallRaiser raise) {
  return Reader(graph, cursor, load, raise).run();
}

} // namespace ckpt
