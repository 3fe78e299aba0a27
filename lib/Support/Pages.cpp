#include "Support/Pages.h"

#include "Support/Threads.h"

#include "llvm/Support/Alignment.h"
#include "llvm/Support/MemAlloc.h"

#include <sys/mman.h>

namespace ckpt {
namespace {

constexpr size_t pageBytes = 4 << 10, worthAThread = 1 << 20;
/// A thread claims one piece at a time, and they run ahead of what is used by this much at most.
constexpr size_t pieceBytes = 256 << 10, mostLead = 3 << 20;

/// Only speed depends on this, so a failure does not matter.
void faultIn(void *start, size_t size) {
  // The toolchain's headers are older than MADV_POPULATE_WRITE.
  constexpr int populate = 23;
  if (std::align(pageBytes, pageBytes, start, size))
    madvise(start, llvm::alignDown(size, pageBytes), populate);
}

} // namespace

std::thread faultInBeside(void *start, size_t size) {
  return size < worthAThread ? std::thread() : startBeside([=] { faultIn(start, size); });
}

Pages::~Pages() {
  joinHelper();
  for (void *block : blocks)
    std::free(block);
}

void Pages::joinHelper() {
  if (helper.joinable())
    helper.join();
}

void Pages::startRegion() {
  constexpr size_t least = 2 * mostLead, most = 64 << 20;
  joinHelper();
  size_t size = llvm::alignTo(std::clamp(2 * supplied, least, most), pieceBytes);
  auto *block = static_cast<char *>(blocks.emplace_back(llvm::safe_malloc(size + pageBytes)));
  region = {block + llvm::offsetToAlignedAddr(block, llvm::Align(pageBytes)), size};
  claimed = used = 0;
}

bool Pages::faultInNext() {
  for (size_t at = claimed; at < wanted;)
    if (claimed.compare_exchange_weak(at, at + pieceBytes)) {
      faultIn(&region[at], pieceBytes);
      return true;
    }
  return false;
}

void *Pages::Allocate(size_t size, size_t alignment) {
  size = llvm::alignTo(size, alignment);
  if ((supplied += size) <= worthAThread || size > mostLead)
    return blocks.emplace_back(llvm::safe_malloc(size));
  if (used + size > region.size())
    startRegion();
  char *start = &region[std::exchange(used, used + size)];
  size_t lead = std::min(supplied, mostLead);
  wanted = std::min(used + lead, region.size());
  if (claimed + lead / 2 < wanted && !isHelping.exchange(true)) {
    joinHelper();
    helper = startBeside([this] {
      while (faultInNext()) {
      }
      isHelping = false;
    });
  }
  while (claimed < used + pieceBytes && faultInNext()) {
  }
  return start;
}

} // namespace ckpt
