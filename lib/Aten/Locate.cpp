#include "Aten/Locate.h"

#include "Support/CannotCheck.h"
#include "Support/Process.h"
#include "Support/Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

namespace ckpt {
namespace {

std::string ourFolder() {
  return llvm::sys::path::parent_path(llvm::sys::fs::getMainExecutable(nullptr, nullptr)).str();
}

std::string buildScript() {
  return (llvm::sys::path::parent_path(ourFolder()) + "/share/ckpt-opt/ckpt-aten/build.py").str();
}

} // namespace

Expected<std::string> locateEngine() {
  if (const char *named = std::getenv("CKPT_ATEN"); named && *named)
    return named;
  if (std::string beside = ourFolder() + "/ckpt-aten"; llvm::sys::fs::exists(beside))
    return beside;
  auto python = llvm::sys::findProgramByName("python3", {ourFolder()});
  if (!python)
    python = llvm::sys::findProgramByName("python3");
  if (!python)
    return cannotCheck("verifying needs python3 on the path, with PyTorch: pip install torch");
  Answer answer = TRY(ask({*python, buildScript()}));
  if (!answer.succeeded)
    return cannotCheck(answer.lastLine);
  return answer.lastLine;
}

std::string adviceForCuda() {
  return "with a CUDA build of PyTorch installed, as `pip install torch` gives on Linux, run: "
         "export CKPT_ATEN=$(python3 " +
         shellWord(buildScript()) + ")";
}

} // namespace ckpt
