#include "Support/Pages.h"

#include "Support/Threads.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/MemAlloc.h"

namespace ckpt {

static constexpr size_t blockBytes = 2 << 20;

Pages::~Pages() {
  if (faulting.joinable())
    faulting.join();
  for (void *block : blocks)
    std::free(block);
}

char *Pages::prepareBlock() {
  auto *block = static_cast<char *>(blocks.emplace_back(llvm::safe_malloc(blockBytes)));
  if (faulting.joinable())
    faulting.join();
  faulting = faultInBeside(block, blockBytes);
  return block;
}

void *Pages::Allocate(size_t size, size_t alignment) {
  size = llvm::alignTo(size, alignment);
  if (supplied >= blockBytes / 2 && !nextBlock)
    nextBlock = prepareBlock();
  if ((supplied += size) <= blockBytes || size > blockBytes / 4)
    return blocks.emplace_back(llvm::safe_malloc(size));
  if (unused.size() < size)
    unused = {std::exchange(nextBlock, prepareBlock()), blockBytes};
  return std::exchange(unused, unused.drop_front(size)).data();
}

} // namespace ckpt
