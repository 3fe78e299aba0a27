// Stands in for libFuzzer in the ordinary build: runs a target once on each file that is named.
#include "Harness.h"

#include "llvm/Support/MemoryBuffer.h"

int main(int argc, char **argv) {
  for (const char *path : llvm::ArrayRef(argv + 1, argc - 1)) {
    auto file = llvm::ExitOnError(path)(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path)));
    llvm::errs() << "Running: " << path << '\n';
    LLVMFuzzerTestOneInput(file->getBuffer().bytes_begin(), file->getBufferSize());
  }
  return 0;
}
