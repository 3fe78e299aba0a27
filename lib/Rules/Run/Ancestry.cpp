#include "Rules/Run/Ancestry.h"

#include "IR/Views.h"
#include "Rules/Language/Program.h"

namespace ckpt {
namespace {

bool fits(ArrayRef<StringRef> names, ArrayRef<std::string> patterns) {
  return llvm::any_of(patterns, [&](StringRef pattern) {
    size_t first = pattern.find('*');
    if (first == StringRef::npos)
      return llvm::is_contained(names, pattern);
    // Compiling a pattern takes far longer than looking for its parts.
    StringRef start = pattern.take_front(first), end = pattern.substr(pattern.rfind('*') + 1);
    bool hasMiddle = start.size() + end.size() + 1 < pattern.size();
    StringRef second = pattern.substr(first + 1).split('*').first;
    return llvm::any_of(names, [&](StringRef name) {
      return name.consume_front(start) && name.ends_with(end) &&
             (!hasMiddle || (name.contains(second) && globOf(pattern.substr(first)).match(name)));
    });
  });
}

/// The one base in `class Name(base):`, as it is written there.
StringRef declaredBase(const Global &name) {
  StringRef source = name.sourceText ? name.sourceText->value : "";
  StringRef bases = source.split(("class " + name.name + "(").str()).second.split(')').first;
  return bases.contains(',') ? "" : bases.trim();
}

} // namespace

const fb::Class *Ancestry::findClass(StringRef name) {
  auto [known, isNew] = byName.try_emplace(name);
  if (isNew && name.starts_with("torch."))
    known->second = profiles.classNamed(name);
  return known->second;
}

const fb::Class *Ancestry::baseOf(Global &name) {
  auto [known, isNew] = bases.try_emplace(&name);
  if (isNew)
    known->second = fromSource(name, 0);
  return known->second;
}

const fb::Class *Ancestry::fromSource(Global &name, unsigned depth) {
  constexpr unsigned longestLineage = 16;
  auto assumed = settings.assumedBases.find(name.fullName());
  if (assumed != settings.assumedBases.end())
    return findClass(assumed->second);
  if (name.isTorchs)
    return findClass(name.fullName());
  StringRef base = declaredBase(name);
  if (base.empty() || depth == longestLineage)
    return nullptr;
  if (Global *sibling = graph.global(name.module, base); sibling->sourceText)
    return fromSource(*sibling, depth + 1);
  bool isTorchs = !base.contains('.') || base.starts_with("nn.") || base.starts_with("torch.nn.");
  return isTorchs ? findClass(("torch.nn." + base.substr(base.rfind('.') + 1)).str()) : nullptr;
}

void Ancestry::addNames(Names &names, StringRef fullName) {
  names.push_back(fullName);
  if (const fb::Class *facts = findClass(fullName))
    names.push_back(str(facts->name()));
}

bool Ancestry::is(Global &name, ArrayRef<std::string> patterns) {
  Names &names = ownNames[&name];
  if (names.empty())
    addNames(names, graph.keep(name.fullName()));
  return fits(names, patterns);
}

bool Ancestry::derives(const fb::Class &facts, ArrayRef<std::string> patterns) {
  Names &names = lineages[&facts];
  if (names.empty()) {
    addNames(names, str(facts.full_name()));
    for (const flatbuffers::String *base : *facts.bases())
      addNames(names, str(base));
  }
  return fits(names, patterns);
}

} // namespace ckpt
