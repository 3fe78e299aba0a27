// One checkpoint on its way through a plan: opened, edited, and written.
#pragma once

#include "Driver/Advice.h"
#include "Driver/FolderOutput.h"
#include "Formats/Payloads.h"
#include "Support/Progress.h"
#include "Text/Format.h"

namespace ckpt {

class Conversion {
public:
  /// `input` must outlive it.
  Conversion(const Converter &converter, StringRef input, Report &report);
  ~Conversion();

  Error open();
  /// For a graph that was opened in another way.
  void takeStock() { payloads.emplace(*graph); }
  /// `isFinal` says that what is written cannot be taken back, so that casts are judged before.
  Error edit(bool isFinal);

  /// For a format of one file.
  Error writeTo(raw_ostream &out, const Format &format);
  /// Writes a distributed checkpoint or a sharded set. `output` has all but its callbacks, and the
  /// name of each file comes after `subfolder`.
  Error writeTo(FolderOutput &folder, StringRef subfolder, Output output);

  /// Compares what was written with the input.
  Error inspect(const OutputCheck &check, StringRef written);
  /// After a refusal, finds the names that would override it.
  Error withWayOn(Error error);

  /// The standard input will not be there to refer to.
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
  /// Runs `writer`, and then judges what its casts have met.
  Error write(function_ref<Error(Progress &)> writer);
  /// Makes one shard all that is left to read and to judge.
  void narrowTo(Archive *shard);

  std::optional<InputPayloads> payloads;
};

/// Under `--strict`, makes errors of the warnings. Gives a Refusal if there is any error.
Error checkStrictness(const Request &request, Report &report);

} // namespace ckpt
