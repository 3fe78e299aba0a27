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
  /// Set when a rule asks about the target. The result may then differ for another target.
  mutable bool targetConsulted = false;
  std::string mapLocation;
  /// What `--emit` names, if that is a folder.
  StringRef emit;
  /// With --weights-only, the classes and functions that the output may name.
  std::optional<llvm::StringSet<>> loadable;
  /// Maps a user's class to the full name of the torch class that it derives from (`--assume`).
  llvm::StringMap<std::string> assumedBases;
  /// Maps a prefix of state dict keys to the full name of the class of the layer there
  /// (`--assume-at`).
  llvm::StringMap<std::string> assumedAt;
  /// If not null, this records all that the rules do to keys and tensors.
  Transcript *transcript = nullptr;
};

} // namespace ckpt
