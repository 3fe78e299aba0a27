#include "Support/StandardInput.h"

#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/OutputFile.h"
#include "Support/ScratchFile.h"

#include <fcntl.h>
#include <unistd.h>

namespace ckpt {

Expected<std::string> keepStandardInput() {
  static std::string path;
  if (!path.empty())
    return path;
  if (isatty(STDIN_FILENO))
    return fail("the standard input is a terminal; name a file, or pipe one in");
  int descriptor = TRY(ScratchFile::openNameless());
  TRY(writeToDescriptor(descriptor, "a temporary file", [](raw_ostream &out) -> Error {
    std::vector<char> buffer(limits::chunkBytes);
    while (size_t size = TRY(llvm::sys::fs::readNativeFile(STDIN_FILENO, buffer)))
      out.write(buffer.data(), size);
    return Error::success();
  }));
  return path = formatted("/proc/{0}/fd/{1}", getpid(), descriptor);
}

} // namespace ckpt
