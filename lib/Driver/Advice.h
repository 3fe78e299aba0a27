// Finds options that would let a refused command succeed. Each suggestion is tried on the file
// before it is offered.
#pragma once

#include "Driver/Request.h"
#include "Driver/Trials.h"

namespace ckpt {

/// Arguments for ckpt-opt, one in each string, without shell quoting.
using Options = std::vector<std::string>;

/// Joins the options with spaces, and quotes them for a shell.
std::string shellWords(const Options &options);

/// Tries variations of one command. Any option that a message offers for a file comes from here.
struct Adviser {
  /// Why the command does not work with these options added; "" if it does.
  std::string obstacleTo(const Options &options) const;
  /// The names that `--accept` needs for a refused command to succeed. Empty if accepting is not
  /// enough.
  std::vector<std::string> acceptances() const;
  /// Alternative sets of options that make a refused command succeed and keep the file's weights.
  /// The best set comes first.
  std::vector<Options> remedies() const;
  /// Adds the remedies, and the nearest release that can load the file, to the help of the last
  /// error. Does nothing if an error comes from one of `plan.passes`.
  void advise(const Plan &plan, Report &report) const;

  Trials &trials;
  const Request &request;
  const Registry &registry;

private:
  Expected<Plan> planWith(const Options &options) const;
  std::optional<Version> nearestRelease(const Plan &plan) const;
};

} // namespace ckpt
