// The one interface behind which each format of files or folders is read and written.
#pragma once

#include "IR/Report.h"
#include "Support/Folders.h"
#include "Support/OutputFile.h"
#include "Support/Version.h"

namespace ckpt {

struct WeightsName;

/// A file or a folder that is to be read.
struct Input {
  StringRef path;
  /// Empty for a folder.
  StringRef bytes;
  /// The file that `bytes` lie in, which the graph keeps alive. May be null.
  const MappedFile *file = nullptr;
  /// Only the state dict is wanted, so a format that also holds code can be read.
  bool forWeights = false;
  /// What a folder holds.
  FolderNames names;
};

/// Where a graph is written to.
struct Output {
  /// Called to write each file. A single-file format passes an empty name. `shard` is the save that
  /// the file holds, provided that no other file depends on the file's bytes. Otherwise it is null.
  function_ref<Error(StringRef name, Producer, Archive *shard)> addFile;
  Report &report;
  /// In bytes of tensors, for a format of many files.
  uint64_t maxShardSize = UINT64_MAX;
  /// For a sharded set: how its files are named, and whether one shard still gets an index.
  const WeightsName *names = nullptr;
  bool indexesOneShard = true;
  /// For a format that writes a pickle of its own: the release that is to load that pickle, and a
  /// function that converts the pickle's graph for that release.
  std::optional<Version> target;
  function_ref<Error(Graph &)> convertForTarget;
};

/// To add a format, define it in a file of its own and list it in Formats.cpp.
class Format {
public:
  /// Recognizes a file by its content, never by its name. Recognizes a folder by the names in it.
  virtual bool recognizes(const Input &input) const = 0;
  /// Fills an empty graph, and raises it.
  virtual Error read(Graph &graph, const Input &input, Report &report) const = 0;
  /// The default implementation fails, which suits a read-only format.
  virtual Error write(Graph &graph, const Output &output) const;

  /// For a format of one file.
  Error writeTo(raw_ostream &out, Graph &graph) const;

protected:
  ~Format() = default;
};

/// A folder that the ranks of a training job have written, and that is read as one checkpoint.
class JoinedFormat : public Format {
public:
  explicit constexpr JoinedFormat(StringRef name) : name(name) {}

  /// As in "distributed checkpoint".
  const StringRef name;

protected:
  ~JoinedFormat() = default;
};

/// A format that holds saves in one file. It can be the target of a conversion, and a shard.
class SaveFormat : public Format {
public:
  struct Traits {
    /// The format's name for `--target`. Empty for torch's own format, whose targets are releases.
    StringRef name;
    /// The file suffix by which loaders recognize the format. A file of another format must not
    /// have it.
    StringRef suffix;
    /// The stem and suffix that transformers uses for the files of a sharded set.
    StringRef shardStem, shardSuffix;
    /// Whether the format stores only the elements of each tensor, without storages, ties or
    /// classes.
    bool holdsBareTensors = false;
  };

  explicit constexpr SaveFormat(Traits traits) : traits(traits) {}

  virtual bool owns(Container container) const = 0;
  /// Reads the saves without raising them.
  virtual Expected<SmallVector<Archive *, 1>> readSaves(Graph &graph, StringRef bytes) const = 0;
  virtual Error writeSave(raw_ostream &out, Graph &graph, Archive &save) const = 0;
  /// Edits the graph so that this format can hold it, and reports what is lost or refused.
  virtual void fit(Graph &, Report &) const {}
  /// Reports what a save of this format loses by becoming a checkpoint of torch's own.
  virtual void leave(Archive &, Report &) const {}

  Error read(Graph &graph, const Input &input, Report &report) const final;
  Error write(Graph &graph, const Output &output) const final;

  const Traits traits;

protected:
  ~SaveFormat() = default;
};

/// Refuses a file of several saves, for a format that holds one state dict.
bool checkOneSave(Graph &graph, Report &report);

} // namespace ckpt
