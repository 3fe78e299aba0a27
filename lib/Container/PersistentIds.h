// The persistent ids of storages and classes, which the containers share.
#pragma once

#include "IR/Walk.h"

namespace ckpt {

/// The element type that a class such as `torch.FloatStorage` or `torch.cuda.FloatTensor` stands
/// for, or null. `suffix` is "Storage" or "Tensor".
const DType *dtypeOfClass(Value *value, StringRef suffix);
Global *classOfDType(Graph &graph, const DType &dtype, StringRef suffix,
                     StringRef module = "torch");

/// Resolves `(class, file, source)` to the class, and keeps the source with it.
Expected<Value *> loadClassId(Graph &graph, ArrayRef<Value *> fields);
/// The reverse; empty if the class has no source that the file's Python can decode.
SmallVector<Value *, 4> classIdFields(Graph &graph, Global &global);

/// The number that a key spells in the plainest way, or else the largest number.
uint64_t numberOfKey(StringRef key);

/// Storages by their keys, in the order of their first use.
class StorageTable {
public:
  Storage *lookup(StringRef key) const;
  /// For a key that is not there yet.
  void add(StringRef key, Storage *storage);
  /// Whether each key is the number of its position.
  bool isNumbered() const { return others.empty(); }
  auto begin() const { return all.begin(); }
  auto end() const { return all.end(); }

private:
  std::vector<std::pair<StringRef, Storage *>> all;
  /// PyTorch counts from 0 since 1.9. A key that is its own position needs no entry here.
  TextMap<Storage *> others;
};

/// Resolves the ids of a stream or a zip. The container then supplies each storage's data.
class IdReader {
public:
  explicit IdReader(Graph &graph) : graph(graph) {}
  Expected<Value *> operator()(Value *id);

  StorageTable storages;

private:
  Expected<Value *> view(Storage *base, Value *window);

  Graph &graph;
  llvm::DenseMap<StringRef, Storage *> views;
  /// Most ids name the same class as the one before.
  std::pair<Value *, const DType *> lastClass;
};

/// Numbers nodes in the order in which a writer meets them.
template <typename T>
class Numbering {
public:
  /// `next` is the number that a node gets if it has none yet.
  uint32_t of(T *node, uint32_t next) {
    uint32_t &number = numbers[node];
    if (!number) {
      number = next + 1;
      all.push_back(node);
    }
    return number - 1;
  }
  uint32_t of(T *node) { return of(node, all.size()); }

  std::vector<T *> all;

private:
  SideTable<uint32_t> numbers;
};

/// Spells the ids of a stream or a zip.
class IdWriter {
public:
  explicit IdWriter(Graph &graph) : graph(graph) {}

  /// The first five fields of a storage's id. A new key is the next number.
  SmallVector<Value *, 6> fields(const Storage &storage, const DType &dtype, uint32_t key);

  /// The text of each key so far.
  std::vector<Value *> keys;

private:
  Graph &graph;
  // What the last id had.
  String *tag = nullptr, *device = nullptr;
  std::pair<const DType *, Global *> lastClass;
};

/// The dict that tar and stream files carry, and that no loader reads.
Value *systemInfo(Graph &graph, int64_t protocolVersion);

/// The decimal text of a key, in the file's kind of string.
String *keyText(Graph &graph, uint64_t key);

} // namespace ckpt
