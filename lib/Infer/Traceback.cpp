#include "Infer/Traceback.h"

#include "Infer/ByStructure.h"
#include "Infer/Draft.h"
#include "Infer/Layouts.h"
#include "Support/Errors.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Regex.h"

namespace ckpt {
namespace {

using namespace infer;

bool isKey(StringRef text) {
  return !text.empty() && llvm::all_of(text, [](char c) {
    return llvm::isAlnum(c) || StringRef("._-").contains(c);
  });
}

/// The quoted keys that follow a heading.
Weights keysAfter(StringRef message, StringRef heading) {
  Weights keys;
  llvm::StringSet<> seen;
  for (StringRef rest = message.split(heading).second.ltrim(); rest.consume_front("\"");
       rest = rest.ltrim(", \t\r\n")) {
    StringRef key;
    std::tie(key, rest) = rest.split('"');
    if (isKey(key) && seen.insert(key).second)
      keys.push_back({key.str()});
  }
  return keys;
}

Shape shapeIn(StringRef numbers) {
  Shape shape;
  for (StringRef each : llvm::split(numbers, ','))
    if (int64_t extent = 0; !each.trim().getAsInteger(10, extent))
      shape.push_back(extent);
  return shape;
}

} // namespace

Expected<std::string> rulesForTraceback(StringRef message) {
  Weights olds = keysAfter(message, "Unexpected key(s) in state_dict:"),
          news = keysAfter(message, "Missing key(s) in state_dict:");
  Links links;
  pairByStructure(olds, news, TRY(Vocabulary::builtIn()), links);
  llvm::Regex mismatch(
      R"(size mismatch for ([A-Za-z0-9._-]+): [^[]*\[([0-9, ]*)\][^[]*\[([0-9, ]*)\])");
  for (SmallVector<StringRef> found; mismatch.match(message, &found);
       message = message.substr(found[0].end() - message.begin())) {
    Shape from = shapeIn(found[2]), to = shapeIn(found[3]);
    if (std::vector<Layout> layouts =
            countOf(from) == countOf(to) ? layoutsBetween(from, to) : std::vector<Layout>();
        !layouts.empty())
      links.add(
          {.olds = {&olds.emplace_back(Weight{found[1].str(), from})},
           .news = {&news.emplace_back(Weight{found[1].str(), to})},
           .layout = layouts[0].move,
           .doubt = layouts[0].move == transposition()
                        ? "square matrices may need transposing too, and no message shows that"
                        : ""});
  }
  if (links.all.empty())
    return "";
  // A key that nothing fits may be a part of another, so it is not dropped.
  for (Weight *old : unpaired(olds))
    old->isPaired = true;
  return textOfPass("mend", "Pairs the keys of an error message by their names.",
                    writeDraft(olds, news, links).lines);
}

} // namespace ckpt
