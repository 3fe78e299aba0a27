// Finds the ways past a refusal. Each is tried on the file before it is offered.
#pragma once

#include "Driver/Request.h"
#include "Driver/Trials.h"

namespace ckpt {

/// Options of ckpt-opt, one a word, without a shell's quotes.
using Options = std::vector<std::string>;

/// As a shell would take them.
std::string shellWords(const Options &options);

/// Tries variations of one command. Any option that a message offers for a file comes from here.
struct Adviser {
  /// Why the command does not work with these options added; "" if it does.
  std::string obstacleTo(const Options &options) const;
  /// The names that a refused command must accept, if that is all that it takes.
  std::vector<std::string> acceptances() const;
  /// The additions with which a refused command works and keeps the file's weights, the best first.
  std::vector<Options> remedies() const;
  /// Adds the remedies to the last error, and the nearest release that works, if that is at fault.
  void advise(const Plan &plan, Report &report) const;

  Trials &trials;
  const Request &request;
  const Registry &registry;

private:
  Expected<Plan> planWith(const Options &options) const;
  std::optional<Version> nearestRelease(const Plan &plan) const;
};

} // namespace ckpt
