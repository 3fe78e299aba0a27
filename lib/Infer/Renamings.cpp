#include "Infer/Renamings.h"

#include "IR/Paths.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

namespace ckpt::infer {
namespace {

using K = Segment::Kind;

/// Beyond so much work, schemes are used as they are.
constexpr size_t mostTrials = 1 << 24;

class Planner {
public:
  explicit Planner(std::vector<Keys> moves) : moves(std::move(moves)) {}

  std::optional<std::vector<Scheme>> run() {
    renameLeaves();
    std::vector<Keys> rows;
    Keys all;
    for (const Keys &move : moves) {
      all.push_back(move[0]);
      if (move[0] != move[1])
        rows.push_back(move);
    }
    std::vector<Scheme> waiting = generalize(rows, all);
    if (waiting.size() * moves.size() > mostTrials) {
      llvm::StringSet<> taken(llvm::from_range, all);
      llvm::append_range(done, waiting);
      return llvm::any_of(rows, [&](const Keys &row) { return taken.contains(row[1]); })
                 ? std::nullopt
                 : std::optional(done);
    }
    for (size_t before = SIZE_MAX;
         !waiting.empty() && std::exchange(before, waiting.size()) != waiting.size();)
      llvm::erase_if(
          waiting, [&](const Scheme &scheme) { return !isNeeded(scheme) || applyWidest(scheme); });
    return waiting.empty() ? std::optional(done) : std::nullopt;
  }

private:
  /// A tensor's own name that changes in the same way in several kinds of layer needs one
  /// statement.
  void renameLeaves() {
    llvm::MapVector<StringRef, std::pair<llvm::StringSet<>, llvm::StringSet<>>> leaves;
    for (const Keys &move : moves) {
      auto &[news, layers] = leaves[splitKey(move[0]).second];
      news.insert(splitKey(move[1]).second);
      if (layers.size() < 2)
        layers.insert(NumberedKey::of(move[0]).skeleton);
    }
    std::vector<Scheme> schemes;
    for (const auto &[leaf, facts] : leaves)
      if (StringRef now = facts.first.begin()->first();
          facts.first.size() == 1 && now != leaf && facts.second.size() > 1)
        schemes.push_back({{{{K::Rest, "", 'p'}, {K::Word, leaf.str()}},
                            {{K::Rest, "", 'p'}, {K::Word, now.str()}}}});
    for (const Scheme &scheme : schemes)
      if (llvm::none_of(moves,
                        [&](const Keys &move) { return move[0] == scheme.patterns[0][1].stem; }))
        apply(scheme, /*isFinal=*/false);
  }

  bool isNeeded(const Scheme &scheme) const {
    return llvm::any_of(moves, [&](const Keys &move) {
      return move[0] != move[1] && !scheme.apply(move[0]).empty();
    });
  }

  /// What the two patterns end with alike may be anything, if all such keys go the same way.
  bool applyWidest(const Scheme &scheme) {
    const Pattern &from = scheme.patterns[0], &to = scheme.patterns[1];
    auto isKept = [](Segment a, const Segment &b) { return a.words.clear(), a == b; };
    size_t common =
        std::mismatch(from.rbegin(), from.rend(), to.rbegin(), to.rend(), isKept).first -
        from.rbegin();
    for (; common > 0; --common) {
      Scheme wide{
          {Pattern(from.begin(), from.end() - common), Pattern(to.begin(), to.end() - common)}};
      bool isBound = llvm::all_of(wide.patterns[1], [&](const Segment &used) {
        return !used.variable || llvm::any_of(wide.patterns[0], [&](auto &each) {
          return each.variable == used.variable;
        });
      });
      bool isBare = wide.patterns[0].empty() || wide.patterns[1].empty();
      for (Pattern &pattern : wide.patterns)
        pattern.push_back({K::Rest, "", 'k'});
      // Only a prefix of nearly all keys is added or stripped as such.
      auto isMoved = [&](const Keys &move) { return !wide.apply(move[0]).empty(); };
      if (isBound && (!isBare || 2 * llvm::count_if(moves, isMoved) > std::ssize(moves)) &&
          apply(wide, /*isFinal=*/true))
        return true;
    }
    return apply(scheme, /*isFinal=*/true);
  }

  bool apply(const Scheme &scheme, bool isFinal) {
    Keys after;
    for (const Keys &move : moves) {
      Keys made = scheme.apply(move[0]);
      if (!made.empty() && isFinal && made[1] != move[1])
        return false;
      after.push_back(made.empty() ? move[0] : made[1]);
    }
    if (llvm::StringSet<>(llvm::from_range, after).size() != after.size())
      return false;
    for (auto [move, key] : llvm::zip(moves, after))
      move[0] = std::move(key);
    done.push_back(scheme);
    return true;
  }

  std::vector<Keys> moves;
  std::vector<Scheme> done;
};

} // namespace

std::optional<std::vector<Scheme>> planRenamings(std::vector<Keys> moves) {
  return Planner(std::move(moves)).run();
}

} // namespace ckpt::infer
