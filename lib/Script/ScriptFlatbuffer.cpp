// The flatbuffer of the mobile interpreter, after PyTorch's mobile_bytecode.fbs.
#include "Script/ScriptArchive.h"
#include "Support/Cursor.h"

#include <set>

namespace ckpt {
namespace {

// The positions of fields in their tables.
constexpr unsigned moduleValues = 4, moduleOperatorVersion = 10;
constexpr unsigned valueType = 0, valueContent = 1, functionOperators = 2, operatorName = 0;
constexpr uint8_t functionType = 16;

/// Tables, vectors and strings are known by their offsets in the file.
class Flatbuffer {
public:
  explicit Flatbuffer(StringRef bytes) : bytes(bytes), budget(bytes.size()) {}

  Expected<uint64_t> follow(uint64_t at) const { return at + TRY(read<uint32_t>(at)); }

  template <typename T>
  Expected<T> scalar(uint64_t table, unsigned index) const {
    uint64_t at = TRY(field(table, index));
    return at ? read<T>(at) : T{};
  }

  Expected<uint64_t> child(uint64_t table, unsigned index) const {
    if (uint64_t at = TRY(field(table, index)))
      return follow(at);
    return fail("the table at byte {0} lacks a field", table);
  }

  Expected<StringRef> string(uint64_t table, unsigned index) {
    return elements(TRY(child(table, index)), 1);
  }

  Expected<std::vector<uint64_t>> tables(uint64_t table, unsigned index) {
    StringRef offsets = TRY(elements(TRY(child(table, index)), sizeof(uint32_t)));
    std::vector<uint64_t> found;
    for (const char *at = offsets.begin(); at != offsets.end(); at += sizeof(uint32_t))
      found.push_back(TRY(follow(at - bytes.begin())));
    return found;
  }

private:
  template <typename T>
  Expected<T> read(uint64_t at) const {
    return Cursor(bytes, at).read<T>();
  }

  /// 0 if the table leaves the field out.
  Expected<uint64_t> field(uint64_t table, unsigned index) const {
    uint64_t layout = table - TRY(read<int32_t>(table)), slot = 4 + 2 * index;
    uint16_t offset = slot < TRY(read<uint16_t>(layout)) ? TRY(read<uint16_t>(layout + slot)) : 0;
    return offset ? table + offset : 0;
  }

  Expected<StringRef> elements(uint64_t at, uint64_t width) {
    Cursor cursor(bytes, at);
    StringRef all = TRY(cursor.take(width * TRY(cursor.read<uint32_t>())));
    if (all.size() > budget)
      return fail("its tables overlap");
    budget -= all.size();
    return all;
  }

  StringRef bytes;
  /// Bounds the work on a file whose offsets lead to the same lists again and again.
  uint64_t budget;
};

} // namespace

bool isMobileFlatbuffer(StringRef bytes) {
  // The small offset of the root comes first, where a pickle would give the length of this text.
  return bytes.substr(4).starts_with("PTMF") && bytes[3] == 0;
}

Expected<ScriptFacts> inspectMobileFlatbuffer(StringRef bytes) {
  Flatbuffer file(bytes);
  uint64_t module = TRY(file.follow(0));
  ScriptOperators operators;
  for (uint64_t value : TRY(file.tables(module, moduleValues)))
    if (TRY(file.scalar<uint8_t>(value, valueType)) == functionType)
      for (uint64_t called :
           TRY(file.tables(TRY(file.child(value, valueContent)), functionOperators)))
        operators.try_emplace(TRY(file.string(called, operatorName)).str());
  return ScriptFacts{"mobile flatbuffer", TRY(file.scalar<uint32_t>(module, moduleOperatorVersion)),
                     std::move(operators), "script-flatbuffer"};
}

Error refuseMobileFlatbuffer() {
  return fail("this is a mobile flatbuffer, which holds code and cannot be converted; "
              "torch.jit.load reads it, and that module's state_dict() gives its weights");
}

} // namespace ckpt
