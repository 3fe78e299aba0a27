#include "Rules/Compile.h"

#include "Rules/Check.h"
#include "Rules/Parse.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/MappedFile.h"
#include "Support/Text.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <set>

namespace ckpt {
namespace {

class Compiler {
public:
  explicit Compiler(RuleDiagnostics &diagnostics) : diagnostics(diagnostics) {
    pack.version = rulePackVersion;
  }

  Error addPath(StringRef path) {
    auto file = TRY(MappedFile::open(path));
    llvm::sys::fs::UniqueID id;
    if (!llvm::sys::fs::getUniqueID(path, id) && !seen.insert(id).second)
      return Error::success();
    StringRef bytes = file->bytes();
    if (bytes.size() >= 8 && fb::RulePackBufferHasIdentifier(bytes.data()))
      return addPack(bytes);
    std::unique_ptr<fb::FileT> parsed = TRY(parse(path, bytes));
    for (const auto &declaration : parsed->declarations) {
      if (declaration->kind != SyntaxKind::Include)
        continue;
      llvm::SmallString<128> included(llvm::sys::path::is_absolute(declaration->text)
                                          ? ""
                                          : llvm::sys::path::parent_path(path));
      llvm::sys::path::append(included, declaration->text);
      if (Error error = within(quote(included), addPath(included))) {
        diagnostics.setFile(parsed->name, parsed->source);
        diagnostics.error(declaration->line, declaration->column, llvm::toString(std::move(error)));
      }
    }
    pack.files.push_back(std::move(parsed));
    return Error::success();
  }

  std::string serialize() {
    flatbuffers::FlatBufferBuilder builder;
    fb::FinishRulePackBuffer(builder, fb::RulePack::Pack(builder, &pack));
    return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
  }

private:
  Expected<std::unique_ptr<fb::FileT>> parse(StringRef name, StringRef text) {
    text.consume_front("\xef\xbb\xbf");
    if (!isUtf8(text) || text.contains('\0'))
      return fail("this is neither a rule pack nor text in UTF-8; save the rules as UTF-8");
    if (text.contains('\r') && !text.contains('\n'))
      return fail("its lines end in a carriage return alone; save it with LF or CRLF");
    auto file = std::make_unique<fb::FileT>();
    file->name = name;
    file->source = text;
    diagnostics.setFile(file->name, file->source);
    parseRules(*file, diagnostics);
    return file;
  }

  /// A pack from outside is trusted no further than its sources, whatever its version.
  Error addPack(StringRef bytes) {
    flatbuffers::Verifier verifier(bytes.bytes_begin(), bytes.size(), 4 * limits::nesting,
                                   UINT32_MAX >> 8);
    if (!fb::VerifyRulePackBuffer(verifier))
      return fail("this rule pack is damaged");
    for (const fb::File *file : each(fb::GetRulePack(bytes.data())->files()))
      pack.files.push_back(TRY(parse(str(file->name()), str(file->source()))));
    return Error::success();
  }

  RuleDiagnostics &diagnostics;
  fb::RulePackT pack;
  std::set<llvm::sys::fs::UniqueID> seen;
};

} // namespace

Expected<std::string> compileRules(ArrayRef<std::string> paths, const Profiles *profiles,
                                   RuleDiagnostics &diagnostics) {
  Compiler compiler(diagnostics);
  for (const std::string &path : paths)
    TRY(within(path, compiler.addPath(path)));
  std::string pack = compiler.serialize();
  if (diagnostics.errors == 0)
    checkRules(Program(pack), profiles, diagnostics);
  if (diagnostics.errors > 0)
    return fail("{0} error{1} in the rules", diagnostics.errors,
                diagnostics.errors == 1 ? "" : "s");
  return pack;
}

} // namespace ckpt
