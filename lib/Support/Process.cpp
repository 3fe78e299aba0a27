#include "Support/Process.h"

#include "Support/Errors.h"
#include "Support/MappedFile.h"
#include "Support/ScratchFile.h"

#include "llvm/Support/Program.h"

namespace ckpt {

Expected<Answer> ask(ArrayRef<StringRef> command) {
  ScratchFile answer, complaint;
  TRY(answer.create());
  TRY(complaint.create());
  int status = llvm::sys::ExecuteAndWait(command[0], command, std::nullopt,
                                         {"", answer.path(), complaint.path()});
  auto output = TRY(MappedFile::open((status == 0 ? answer : complaint).path()));
  StringRef text = output->bytes().rtrim();
  return Answer{status == 0,
                text.empty() ? "it gave no answer" : text.substr(text.rfind('\n') + 1).str()};
}

} // namespace ckpt
