#include "Rules/Compile/Compile.h"

#include "Rules/Compile/Check.h"
#include "Rules/Compile/Parse.h"
#include "Support/Errors.h"
#include "Support/Folders.h"
#include "Support/Limits.h"
#include "Support/MappedFile.h"
#include "Support/Streams.h"
#include "Support/Text.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <set>

namespace ckpt {
namespace {

class Compiler {
public:
  explicit Compiler(RuleDiagnostics &diagnostics) : diagnostics(diagnostics) {
    pack.version = portable.version = rulePackVersion;
  }

  /// `folder` is that of the file which the user named, and `name` leads from there.
  Error addPath(StringRef folder, StringRef name, unsigned depth) {
    auto inside = pathWithin(folder, name);
    if (!inside)
      return fail("it is outside the folder of the rules; move it there, or link to it");
    if (depth > limits::nesting)
      return fail("includes are nested more than {0} deep", limits::nesting);
    StringRef path = *inside;
    auto file = TRY(MappedFile::open(path));
    llvm::sys::fs::UniqueID id;
    if (!llvm::sys::fs::getUniqueID(path, id) && !seen.insert(id).second)
      return Error::success();
    paths.push_back(*inside);
    StringRef bytes = file->bytes();
    if (isRulePack(bytes))
      return addPack(bytes);
    std::unique_ptr<fb::FileT> parsed = TRY(parse(path, bytes));
    for (const auto &declaration : parsed->declarations) {
      if (declaration->kind != SyntaxKind::Include)
        continue;
      llvm::SmallString<128> included(llvm::sys::path::is_absolute(declaration->text)
                                          ? ""
                                          : llvm::sys::path::parent_path(name));
      llvm::sys::path::append(included, declaration->text);
      if (Error error = within(quote(declaration->text), addPath(folder, included, depth + 1))) {
        diagnostics.setFile(parsed->name, parsed->source);
        diagnostics.error(declaration->line, declaration->column, llvm::toString(std::move(error)));
      }
    }
    add(std::move(parsed),
        llvm::sys::path::is_absolute(name) ? name : path.substr(folder.size()).ltrim('/'));
    return Error::success();
  }

  CompiledRules finish() { return {serialize(pack), serialize(portable), std::move(paths)}; }

private:
  static std::string serialize(const fb::RulePackT &contents) {
    flatbuffers::FlatBufferBuilder builder;
    fb::FinishRulePackBuffer(builder, fb::RulePack::Pack(builder, &contents));
    return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
  }

  static StringRef withoutRoot(StringRef path) {
    return llvm::sys::path::is_absolute(path) ? llvm::sys::path::filename(path) : path;
  }

  /// A pack holds what its files include, so nothing follows the paths that they name there.
  void add(std::unique_ptr<fb::FileT> file, StringRef name) {
    fb::FileT &copy = *portable.files.emplace_back(std::make_unique<fb::FileT>());
    copy.name = withoutRoot(name);
    copy.source = file->source;
    for (const auto &declaration : file->declarations)
      if (StringRef path = declaration->text; declaration->kind == SyntaxKind::Include)
        copy.source = llvm::join(llvm::split(copy.source, ("\"" + path + "\"").str()),
                                 ("\"" + withoutRoot(path) + "\"").str());
    copy.crc = updateCrc(0, copy.source);
    pack.files.push_back(std::move(file));
  }

  Expected<std::unique_ptr<fb::FileT>> parse(StringRef name, StringRef text) {
    if (sourceBytes += name.size() + text.size() + 1; sourceBytes > limits::ruleBytes)
      return fail("the rules are longer than the limit of {0} bytes", limits::ruleBytes);
    text = TRY(checkEncoding(text));
    auto file = std::make_unique<fb::FileT>();
    file->name = name;
    file->source = text;
    diagnostics.setFile(file->name, file->source);
    parseRules(*file, diagnostics);
    return file;
  }

  /// A pack from outside is trusted no further than its sources, whatever its version.
  Error addPack(StringRef bytes) {
    if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE)
      return fail("this rule pack is damaged: it is larger than any flatbuffer");
    flatbuffers::Verifier verifier(bytes.bytes_begin(), bytes.size(), 4 * limits::nesting,
                                   UINT32_MAX >> 8);
    if (!fb::VerifyRulePackBuffer(verifier))
      return fail("this rule pack is damaged");
    auto files = each(fb::GetRulePack(bytes.data())->files());
    if (files.empty())
      return fail("this rule pack is damaged: it holds no file");
    for (const fb::File *file : files) {
      StringRef name = str(file->name()), source = str(file->source());
      if (file->crc() != updateCrc(0, source))
        return fail("this rule pack is damaged: the source of {0}{1} fails its CRC", quote(name),
                    atByte(source));
      add(TRY(parse(name, source)), name);
    }
    return Error::success();
  }

  RuleDiagnostics &diagnostics;
  fb::RulePackT pack, portable;
  std::vector<std::string> paths;
  std::set<llvm::sys::fs::UniqueID> seen;
  uint64_t sourceBytes = 0;
};

} // namespace

bool isRulePack(StringRef bytes) {
  return bytes.size() >= 8 && fb::RulePackBufferHasIdentifier(bytes.data());
}

Expected<CompiledRules> compileRules(ArrayRef<std::string> paths, const Profiles *profiles,
                                     RuleDiagnostics &diagnostics) {
  Compiler compiler(diagnostics);
  for (const std::string &path : paths)
    TRY(within(path, compiler.addPath(llvm::sys::path::parent_path(path),
                                      llvm::sys::path::filename(path), 0)));
  CompiledRules compiled = compiler.finish();
  if (diagnostics.errors == 0)
    checkRules(Program(compiled.pack), profiles, diagnostics);
  if (diagnostics.errors > 0)
    return fail("{0} error{1} in the rules", diagnostics.errors,
                diagnostics.errors == 1 ? "" : "s");
  return compiled;
}

} // namespace ckpt
