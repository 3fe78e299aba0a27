#include "Infer/Draft.h"

#include "Infer/Renamings.h"
#include "Support/Text.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace ckpt::infer {
namespace {

/// Where keys wait while others still have their new names.
constexpr StringRef detour = "ported.";

template <typename T>
using ByText = llvm::MapVector<std::string, T, llvm::StringMap<unsigned>>;

Keys keysOf(const Weights &weights) {
  Keys keys;
  for (const Weight &each : weights)
    keys.push_back(each.key);
  return keys;
}

std::string spell(const Move &move) {
  return " \"" + move.formula + "\"" + (move.sizes.empty() ? "" : " with " + move.sizes);
}

/// The key of a stack's members, with `{e}` for their number.
std::string membersOf(std::string pattern) {
  return pattern.replace(pattern.rfind("stacked"), std::strlen("stacked"), "{e}");
}

/// Statements that differ only in their keys.
struct Batch {
  std::vector<Keys> rows;
  std::vector<const Link *> links;
  std::function<std::string(const Scheme &)> write;
};

class Writer {
public:
  Writer(const Weights &olds, const Weights &news, const Links &links, StringRef waiting)
      : olds(olds), news(news), links(links), waiting(waiting), keys(keysOf(olds)) {}

  std::optional<Draft> run() {
    dropRest();
    for (const Link &link : links.all)
      for (const Weight *old : link.olds)
        if (!old->members.empty())
          add("stack", {old->key}, link, [](const Scheme &s) {
            return formatted(R"(concat key {0} "e ... -> e ..." -> {1} over e)",
                             membersOf(s.spell(0, true)), s.spell(0, false));
          });
    flush();
    for (const Link &link : links.all)
      for (const Weight *old : link.olds)
        if (!old->members.empty())
          keys.push_back(old->key);
    reshape(/*ofOld=*/true);
    cut();
    if (!rename())
      return std::nullopt;
    finish();
    // An example must leave something.
    if (!links.all.empty() && !shown.empty() &&
        llvm::none_of(shown, [](const Link *each) { return !each->news.empty(); }))
      show(&links.all.front());
    return std::move(draft);
  }

private:
  void add(const std::string &kind, Keys row, const Link &link,
           std::function<std::string(const Scheme &)> write) {
    Batch &batch = batches[kind];
    batch.rows.push_back(std::move(row));
    batch.links.push_back(&link);
    batch.write = std::move(write);
  }

  void flush() {
    for (const Batch &batch : llvm::make_second_range(batches))
      for (const Scheme &scheme : generalize(batch.rows, keys)) {
        draft.lines.push_back(batch.write(scheme));
        illustrate(scheme, batch);
      }
    batches.clear();
  }

  /// Puts the old tensors of one link that the statement is about into the example.
  void illustrate(const Scheme &scheme, const Batch &batch) {
    constexpr size_t mostLines = 200;
    if (draft.lines.size() > mostLines)
      return;
    const Link *chosen = nullptr;
    for (auto [row, link] : llvm::zip(batch.rows, batch.links))
      if ((!chosen || shown.contains(link)) && !scheme.apply(row[0]).empty())
        chosen = link;
    show(chosen);
  }

  void show(const Link *link) {
    if (!link || !shown.insert(link).second)
      return;
    for (auto [at, old] : llvm::enumerate(link->olds)) {
      const Move &first =
          link->olds.size() > 1 || link->layout.formula.empty() ? link->cut : link->layout;
      Shape shape = first.examples.empty() ? Shape() : first.examples[at];
      if (!link->cut.formula.empty() && !link->layout.formula.empty()) {
        shape = link->cut.examples[at];
        shape.resize(2, 1);
        if (link->olds.size() == 1)
          std::swap(shape[0], shape[1]);
      }
      if (shape.empty() && llvm::any_of(llvm::concat<Weight *const>(link->olds, link->news),
                                        [](auto *each) { return !each->members.empty(); }))
        shape = {1};
      if (old->members.empty() && exampleKeys.insert(old->key).second)
        draft.example.push_back({old->key, shape, old->dtype});
      for (const Weight *member : ArrayRef(old->members).take_front(shape.empty() ? 0 : shape[0]))
        draft.example.push_back(
            {member->key, Shape(shape.begin() + 1, shape.end()), member->dtype});
    }
  }

  void dropRest() {
    for (const Weight &old : olds)
      if (!old.isPaired)
        add("drop", {old.key}, dropped.emplace_back(Link{{const_cast<Weight *>(&old)}}),
            [](const Scheme &s) { return "drop key " + s.spell(0, true); });
    if (!dropped.empty())
      draft.lines.emplace_back("// The new model has no place for these.");
    flush();
    llvm::StringSet<> kept;
    for (const Link &link : links.all)
      for (const Weight *old : link.olds)
        kept.insert(old->key);
    llvm::erase_if(keys, [&](const std::string &key) { return !kept.contains(key); });
  }

  void reshape(bool ofOld) {
    for (const Link &link : links.all)
      if (!link.layout.formula.empty() && (link.olds.size() == 1) == ofOld)
        add(spell(link.layout), {(ofOld ? link.olds : link.news)[0]->key}, link,
            [&](const Scheme &s) {
              return "reshape key " + s.spell(0, true) + spell(link.layout);
            });
    flush();
  }

  void cut() {
    for (const Link &link : links.all) {
      if (link.cut.formula.empty())
        continue;
      Keys row;
      for (const Weight *old : link.olds)
        row.push_back(old->key);
      for (const Weight *now : link.news)
        row.push_back(waiting.str() + now->key);
      add(formatted("{0} {1} {2}", link.olds.size(), link.news.size(), spell(link.cut)), row, link,
          [&](const Scheme &s) {
            std::string text = link.olds.size() == 1 ? "split key " : "concat key ";
            for (size_t at = 0; at < s.patterns.size(); ++at)
              text += (at == 0                  ? ""
                       : at == link.olds.size() ? " \"" + link.cut.formula + "\"\n    -> "
                                                : ", ") +
                      s.spell(at, at < link.olds.size());
            return text + (link.cut.sizes.empty() ? "" : " with " + link.cut.sizes);
          });
    }
    flush();
  }

  bool rename() {
    Batch batch;
    for (const Link &link : links.all)
      for (const Weight *now : link.isCopy ? ArrayRef<Weight *>() : ArrayRef(link.news)) {
        std::string key = waiting.str() + now->key;
        batch.rows.push_back({link.cut.formula.empty() ? link.olds[0]->key : key, key});
        batch.links.push_back(&link);
      }
    llvm::StringSet<> before(llvm::from_range, keys);
    auto isBlocked = [&](const Link &link) {
      return !link.cut.formula.empty() && llvm::any_of(link.news, [&](const Weight *now) {
        return before.contains(waiting.str() + now->key) &&
               llvm::none_of(link.olds, [&](auto *old) { return old->key == now->key; });
      });
    };
    std::optional<std::vector<Scheme>> schemes =
        llvm::any_of(links.all, isBlocked) ? std::nullopt : planRenamings(batch.rows);
    if (!schemes)
      return false;
    for (const Scheme &scheme : *schemes) {
      std::string from = "rename key " + scheme.spell(0, true), to = "-> " + scheme.spell(1, false);
      draft.lines.push_back(formatted(
          "{0}{1}{2}", from, StringRef(from.size() + to.size() < 96 ? " " : "\n    "), to));
      illustrate(scheme, batch);
      for (Keys &row :
           schemes->size() < 200 ? MutableArrayRef(batch.rows) : MutableArrayRef<Keys>())
        if (Keys made = scheme.apply(row[0]); !made.empty())
          row[0] = made[1];
    }
    if (!waiting.empty())
      draft.lines.push_back(formatted(R"(rename key "{0}{{k*}" -> "{{k}")", waiting));
    keys = keysOf(news);
    return true;
  }

  /// The edits that go by the new names.
  void finish() {
    reshape(/*ofOld=*/false);
    for (const Link &link : links.all)
      for (const Weight *now : link.news)
        if (!now->members.empty())
          add("unstack", {now->key}, link, [](const Scheme &s) {
            return formatted(R"(split key {0} "e ... -> e ..." -> {1} over e)", s.spell(0, true),
                             membersOf(s.spell(0, false)));
          });
    flush();
    // Arithmetic is done in the wider of the two types.
    cast(/*widens=*/true);
    for (const Link &link : links.all)
      if (!link.arithmetic.empty())
        add(link.arithmetic, {link.news[0]->key}, link, [&](const Scheme &s) {
          return "compute key " + s.spell(0, true) + " = " + link.arithmetic;
        });
    flush();
    cast(/*widens=*/false);
    llvm::DenseMap<const Weight *, const Link *> originals;
    for (const Link &link : links.all)
      if (const Link *original = originals.try_emplace(link.olds[0], &link).first->second;
          link.isCopy)
        add("copy", {original->news[0]->key, link.news[0]->key}, *original, [](const Scheme &s) {
          return "default key " + s.spell(1, false) + " = value for key " + s.spell(0, true);
        });
    flush();
  }

  void cast(bool widens) {
    llvm::DenseSet<const DType *> floats;
    for (const Link &link : links.all)
      for (Weight *now : link.news) {
        const DType *from = link.olds[0]->dtype, *to = now->dtype;
        if (to && to->isFloat())
          floats.insert(to);
        if (from != to && !link.isCopy && (to->size > from->size) == widens)
          for (const Weight *each : now->members.empty() ? ArrayRef(now) : ArrayRef(now->members))
            add(to->shortName.str(), {each->key}, link, [to](const Scheme &s) {
              return formatted(R"(cast key {0} to "{1}")", s.spell(0, true), to->shortName);
            });
      }
    if (floats.size() == 1 && batches.size() == 1 &&
        batches.front().first == (*floats.begin())->shortName) {
      draft.lines.push_back(formatted(R"(cast key "{{k*}" to "{0}")", batches.front().first));
      show(batches.front().second.links[0]);
      batches.clear();
    }
    flush();
  }

  const Weights &olds, &news;
  const Links &links;
  StringRef waiting;
  /// Those that the file has at this point of the pass.
  Keys keys;
  ByText<Batch> batches;
  std::deque<Link> dropped;
  llvm::DenseSet<const Link *> shown;
  llvm::StringSet<> exampleKeys;
  Draft draft;
};

} // namespace

std::vector<std::string> admit(StringRef word, const Keys &keys, const Weights &news,
                               StringRef why) {
  std::vector<Keys> rows;
  for (const std::string &key : keys)
    rows.push_back({key});
  std::vector<std::string> lines;
  std::string reason = printable(why);
  llvm::erase(reason, '"');
  for (const Scheme &scheme : rows.empty() ? std::vector<Scheme>() : generalize(rows, keysOf(news)))
    lines.push_back(formatted("// {0} {1}: {2}", word, scheme.spell(0, true), reason));
  return lines;
}

std::string textOfPass(StringRef name, StringRef summary, ArrayRef<std::string> lines) {
  return formatted("/// {0}\npass {1} {{\n  {2}\n}\n", summary, name, llvm::join(lines, "\n  "));
}

Draft writeDraft(const Weights &olds, const Weights &news, const Links &links) {
  std::optional<Draft> direct = Writer(olds, news, links, "").run();
  std::string waiting = detour.str();
  while (llvm::any_of(olds, [&](const Weight &each) { return each.key.starts_with(waiting); }))
    waiting.insert(0, "_");
  Draft draft =
      direct ? std::move(*direct) : Writer(olds, news, links, waiting).run().value_or(Draft());
  ByText<Keys> doubts;
  for (const Link &link : links.all)
    for (const Weight *now : link.doubt.empty() ? ArrayRef<Weight *>() : ArrayRef(link.news))
      doubts[link.doubt].push_back(now->key);
  Keys missing;
  for (const Weight &now : news)
    if (!now.isPaired)
      missing.push_back(now.key);
  std::vector<std::string> heading;
  for (const auto &[why, keys] : doubts)
    llvm::append_range(heading, admit("unsure", keys, news, why));
  llvm::append_range(heading, admit("unpaired", missing, news, "nothing in the old model fits"));
  draft.lines.insert(draft.lines.begin(), heading.begin(), heading.end());
  return draft;
}

} // namespace ckpt::infer
