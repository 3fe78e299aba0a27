// Opens one checkpoint, edits it according to a plan, and writes it.
#pragma once

#include "Driver/Advice.h"
#include "Driver/FolderOutput.h"
#include "Formats/Payloads.h"
#include "Support/Progress.h"
#include "Text/Format.h"

namespace ckpt {

class Conversion {
public:
  /// `input` must outlive the Conversion.
  Conversion(const Converter &converter, StringRef input, Report &report);
  ~Conversion();

  Error open();
  /// Records the input's tensor data for later checks. Call this if `graph` was filled without
  /// `open`.
  void takeStock() { payloads.emplace(*graph); }
  /// Runs the plan. Set `isFinal` if the output cannot be taken back, as with a pipe. Casts are
  /// then checked for losses now, rather than after writing.
  Error edit(bool isFinal);

  /// Writes the result in a single-file format.
  Error writeTo(raw_ostream &out, const Format &format);
  /// Writes a distributed checkpoint or a sharded set. This function sets the callbacks and the
  /// target of `output`. `subfolder` is put before the name of each file.
  Error writeTo(FolderOutput &folder, StringRef subfolder, Output output);

  /// Compares what was written with the input.
  Error inspect(const OutputCheck &check, StringRef written);
  /// Returns `error`. If it is a Refusal, first finds the names that `--accept` needs to override
  /// it, except under `--strict`.
  Error withWayOn(Error error);

  /// Printed text normally refers to the input file for tensor data. The standard input cannot be
  /// read again, so its data is embedded.
  Payloads payloadsToPrint() const {
    return input == "-" ? Payloads::Embedded : Payloads::Referenced;
  }

  const Request &request;
  const Registry &registry;
  Plan plan;
  StringRef input;
  Report &report;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  Trials trials{input, registry};
  Adviser adviser{trials, request, registry};

private:
  /// Runs `writer`, and then checks whether the casts have lost values.
  Error write(function_ref<Error(Progress &)> writer);
  /// Reduces the graph to one shard, so that later checks skip the data of the other shards.
  void narrowTo(Archive *shard);

  std::optional<InputPayloads> payloads;
};

/// Under `--strict`, turns warnings into errors. Returns a Refusal if the report has any error.
Error checkStrictness(const Request &request, Report &report);

} // namespace ckpt
