#include "Driver/Environment.h"

#include "Support/Errors.h"
#include "Support/MappedFile.h"
#include "Support/Text.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"

namespace ckpt {
namespace {

/// For Python 2.7 too. The current folder leaves the path, since it may hold a stranger's files.
constexpr StringRef probe = R"(
import sys
sys.path = [entry for entry in sys.path if entry]
def version(name):
    module = __import__(name)
    if hasattr(module, "__version__"):
        return module.__version__
    import pkg_resources
    return pkg_resources.get_distribution(name).version
try:
    numpy = ".".join(version("numpy").split(".")[:2])
except ImportError:
    numpy = ""
print("\n%s %d.%d %s" % (version("torch"), sys.version_info[0], sys.version_info[1], numpy))
)";

} // namespace

Expected<Environment> probeEnvironment(StringRef interpreter) {
  auto program = llvm::sys::findProgramByName(interpreter);
  if (!program || !llvm::sys::fs::can_execute(*program))
    return misuse("--env takes a Python interpreter, and {0} is no program", quote(interpreter));
  llvm::SmallString<128> answer, complaint;
  for (auto *path : {&answer, &complaint})
    if (std::error_code code = llvm::sys::fs::createTemporaryFile("ckpt", "", *path))
      return fail("cannot make a temporary file: {0}", code.message());
  llvm::FileRemover removeAnswer(answer), removeComplaint(complaint);
  int status = llvm::sys::ExecuteAndWait(*program, {*program, "-c", probe}, std::nullopt,
                                         {"", answer.str(), complaint.str()});

  auto output = TRY(MappedFile::open(status == 0 ? answer : complaint));
  StringRef text = output->bytes().rtrim(), lastLine = text.substr(text.rfind('\n') + 1);
  SmallVector<StringRef> words;
  lastLine.split(words, ' ');
  if (status != 0 || words.size() < 2)
    return misuse("{0} cannot say which PyTorch it has: {1}", quote(interpreter),
                  lastLine.empty() ? "it gave no answer" : lastLine);
  words.resize(3);
  return Environment{words[0].str(), words[1].str(), words[2].str()};
}

} // namespace ckpt
