// What the command line tells the rules.
#pragma once

#include "Support/Version.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

namespace ckpt {

enum class Direction : uint8_t { Up, Down };

struct Transcript;

struct RuleSettings {
  std::optional<Version> source, target;
  /// Set when a rule asks about the target, and so may act otherwise for another.
  mutable bool targetConsulted = false;
  std::string mapLocation;
  /// What `--emit` names, if that is a folder.
  StringRef emit;
  /// With --weights-only, the classes and functions that the output may name.
  std::optional<llvm::StringSet<>> loadable;
  /// From a user's class to the full name of the torch class that it derives from.
  llvm::StringMap<std::string> assumedBases;
  /// From a prefix of state dicts' keys to the full name of the class that stands there.
  llvm::StringMap<std::string> assumedAt;
  /// If it is set, hears of all that rules do to keys and tensors.
  Transcript *transcript = nullptr;
};

} // namespace ckpt
