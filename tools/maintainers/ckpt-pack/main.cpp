// A step of the build: `ckpt-pack profiles|rules OUTPUT INPUT...` makes a pack to embed.
#include "Rules/Compile/Compile.h"
#include "Support/Errors.h"
#include "Support/OutputFile.h"

using namespace ckpt;

static Error pack(ArrayRef<std::string> words) {
  if (words.size() < 2)
    return fail("usage: ckpt-pack profiles|rules OUTPUT INPUT...");
  RuleDiagnostics diagnostics(llvm::errs());
  ArrayRef<std::string> inputs = words.drop_front(2);
  std::string bytes = words[0] == "profiles" ? TRY(compileProfiles(inputs))
                                             : TRY(compileRules(inputs, nullptr, diagnostics)).pack;
  return writeFile(words[1], [&](raw_ostream &out) {
    out << bytes;
    return Error::success();
  });
}

int main(int argc, char **argv) {
  if (Error error = pack(std::vector<std::string>(argv + 1, argv + argc))) {
    llvm::errs() << "ckpt-pack: error: " << llvm::toString(std::move(error)) << '\n';
    return 1;
  }
  return 0;
}
