// A progress bar on stderr, for work that keeps someone at a terminal waiting.
#pragma once

#include "Support/LLVM.h"

#include <chrono>

namespace ckpt {

/// As in "1.5 GiB".
std::string sizeText(uint64_t bytes);

/// Shows how far some work has come, with its rate and the time left. Nothing is drawn unless
/// stderr is a terminal and the work has lasted a moment, and the destructor clears the line.
/// One thread at a time may use a bar.
class Progress {
public:
  enum class Unit : uint8_t { Bytes, Items };

  Progress(StringRef label, uint64_t total, Unit unit);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  void advance(uint64_t amount);

  /// Keeps every later bar of this process from being drawn.
  static void turnOff();

private:
  using Clock = std::chrono::steady_clock;

  void draw(double seconds) const;

  std::string label;
  uint64_t total, done = 0;
  Unit unit;
  bool wanted, drawn = false;
  Clock::time_point start, due;
};

} // namespace ckpt
