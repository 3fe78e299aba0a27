#include "Support/Progress.h"

#include "Support/Errors.h"

#include "llvm/Support/Process.h"

#include <atomic>
#include <cmath>

namespace ckpt {
namespace {

constexpr std::chrono::milliseconds patience(300), betweenFrames(100);
constexpr size_t cells = 20;
constexpr StringRef toLineStart = "\r", eraseRest = "\x1b[K";

std::atomic<bool> turnedOff = false;

bool canDraw() {
  static const bool terminal =
      llvm::sys::Process::StandardErrIsDisplayed() && llvm::sys::Process::GetEnv("TERM") != "dumb";
  return terminal && !turnedOff;
}

} // namespace

std::string sizeText(uint64_t bytes) {
  constexpr StringRef units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = (llvm::bit_width(bytes | 1) - 1) / 10;
  return unit
             ? formatted("{0:F1} {1}",
                         static_cast<double>(bytes) / static_cast<double>(uint64_t{1} << 10 * unit),
                         units[unit])
             : formatted("{0} bytes", bytes);
}

Progress::Progress(StringRef label, uint64_t total, Unit unit)
    : label(label), total(total), unit(unit), wanted(total && canDraw()), start(Clock::now()),
      due(start + patience) {}

Progress::~Progress() {
  if (drawn)
    llvm::errs() << toLineStart << eraseRest;
}

void Progress::turnOff() { turnedOff = true; }

void Progress::advance(uint64_t amount) {
  if (!wanted || !amount)
    return;
  done += std::min(amount, total - done);
  Clock::time_point now = Clock::now();
  if (now < due)
    return;
  due = now + betweenFrames;
  drawn = true;
  draw(std::chrono::duration<double>(now - start).count());
}

void Progress::draw(double seconds) const {
  double share = double(done) / double(total), rate = double(done) / seconds;
  auto left = uint64_t(std::ceil(double(total - done) / rate));
  std::string bar(size_t(share * cells), '#');
  bar.resize(cells, '-');
  std::string speed = unit == Unit::Bytes ? sizeText(uint64_t(rate)) : formatted("{0:F1}", rate);
  std::string line = formatted("{0} [{1}] {2,3}%  {3}/s  {4}:{5,0+2} left", label, bar,
                               int(share * 100), speed, left / 60, left % 60);
  // A line that wraps could not be drawn over.
  if (unsigned columns = llvm::sys::Process::StandardErrColumns())
    line.resize(std::min<size_t>(line.size(), columns - 1));
  llvm::errs() << (toLineStart + line + eraseRest).str();
}

} // namespace ckpt
