#include "Passes/Registry.h"

#include "BuiltIn/BuiltIn.h"
#include "Passes/General.h"
#include "Support/Text.h"

namespace ckpt {

Registry::Registry() : releases(builtInProfiles()) {
  llvm::append_range(all, generalPasses());
  add(builtInRules(), /*builtIn=*/true);
}

void Registry::add(const Program &program, bool builtIn) {
  programOrder.insert(programOrder.begin(), &program);
  auto files = each(program.pack().files());
  if (builtIn)
    llvm::sort(files, [](const fb::File *a, const fb::File *b) {
      return str(a->name()) < str(b->name());
    });
  for (const fb::File *file : files)
    for (const fb::Pass *syntax : each(file->passes())) {
      Pass &pass = all.emplace_back();
      pass.name = str(syntax->name());
      pass.doc = str(syntax->doc());
      for (const Syntax *option : each(syntax->options()))
        pass.options.push_back({nameIn(*option), str(option->detail()), !isGiven(child(*option, 0)),
                                option->flag(), nameIn(child(*option, 1))});
      pass.product = str(syntax->product());
      pass.since = parseVersion(str(syntax->since())).value_or(Version());
      pass.trigger = str(syntax->trigger());
      pass.reversible = !pass.product.empty() || !findIrreversible(*syntax->body());
      pass.rule = {&program, file, syntax};
      pass.builtIn = builtIn;
    }
}

Error Registry::load(StringRef path, RuleDiagnostics &diagnostics) {
  packs.push_back(TRY(compileRules(path.str(), &releases, diagnostics)));
  add(compiled.emplace_back(packs.back().pack), /*builtIn=*/false);
  // A file that two others include would otherwise run twice.
  llvm::StringSet<> names;
  for (const Pass &pass : all)
    if (!pass.builtIn && !names.insert(pass.name).second)
      return fail("{0}: the pass {1} is loaded already; include the files from one instead", path,
                  quote(pass.name));
  return Error::success();
}

std::vector<std::string> Registry::pathsRead() const {
  std::vector<std::string> paths;
  for (const CompiledRules &rules : packs)
    llvm::append_range(paths, rules.paths);
  return paths;
}

Expected<const Pass *> Registry::find(StringRef name) const {
  SmallVector<StringRef> names;
  for (const Pass &pass : llvm::reverse(all)) {
    if (pass.name == name)
      return &pass;
    names.push_back(pass.name);
  }
  std::string nearest = didYouMean(name, names);
  return misuse("there is no pass {0}{1}", quote(name),
                nearest.empty() ? "; --list-passes shows them all" : nearest);
}

} // namespace ckpt
