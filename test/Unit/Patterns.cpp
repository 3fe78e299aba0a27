// The patterns over dotted keys: what they match, what they give, and how they compare.
#include "Check.h"
#include "Rules/Language/KeyPattern.h"

namespace ckpt::unit {
namespace {

KeyPattern pattern(StringRef text) { return must(KeyPattern::parse(text)); }

std::optional<Captures> captured(StringRef text, StringRef key, Captures captures = {}) {
  return pattern(text).match(key, captures) ? std::optional(captures) : std::nullopt;
}

TEST(aPatternMatchesWholeSegments) {
  CHECK(captured("fc.weight", "fc.weight"));
  CHECK(!captured("fc.weight", "head.fc.weight") && !captured("fc.weight", "fc.weight_v"));
  CHECK(captured("norm{n}_x.{w:weight|bias}", "norm12_x.bias") ==
        Captures{{"n", "12"}, {"w", "bias"}});
  CHECK(!captured("norm{n}", "norm") && !captured("{w:weight|bias}", "running_mean"));
}

TEST(anOpenCaptureTakesAsFewSegmentsAsItCan) {
  CHECK(captured("{p*}.weight", "weight") == Captures{{"p", ""}});
  CHECK(captured("{p*}.x.{q*}", "a.x.b.x.c") == Captures{{"p", "a"}, {"q", "b.x.c"}});
}

TEST(aNameThatStandsTwiceHasOneValue) {
  CHECK(captured("{p*}.of.{p*}", "a.of.b.of.a.of.b") == Captures{{"p", "a.of.b"}});
  CHECK(!captured("{n}.{n}", "1.2"));
  CHECK(!captured("{p*}.weight", "a.b.weight", {{"p", "a"}}));
}

TEST(aFormulaIsSolvedAndComputed) {
  CHECK(captured("{2*n+1}", "7") == Captures{{"n", "3"}});
  CHECK(!captured("{2*n+1}", "6") && !captured("{n+1}", "0") && !captured("{n:int}", "07"));
  CHECK(must(pattern("{p*}.{2*n+1}.w").fill({{"p", ""}, {"n", "3"}})) == "7.w");
  CHECK(says(pattern("{n-1}").fill({{"n", "0"}}).takeError(), "gives no index"));
}

TEST(patternsAreComparedWithoutKeys) {
  CHECK(pattern("{p*}.weight").covers(pattern("a.{n:int}.weight")));
  CHECK(!pattern("a.{n:int}.weight").covers(pattern("{p*}.weight")));
  CHECK(pattern("a.{p*}").overlaps(pattern("{p*}.weight")));
  CHECK(pattern("{2*n}").overlaps(pattern("{3*n}")));
  CHECK(!pattern("{2*n}").overlaps(pattern("{2*n+1}")));
}

TEST(fixedTextEndsAtTheFirstFreeCapture) {
  KeyPattern::FixedText fixed = pattern("a.{n}.{w}.b").fixedText({{"n", "3"}});
  CHECK(fixed.start == "a.3" && llvm::equal(fixed.others, ArrayRef<StringRef>{"b"}));
}

TEST(aMistakeIsNamed) {
  CHECK(says(KeyPattern::parse("a..b").takeError(), "is empty"));
  CHECK(says(KeyPattern::parse("*.weight").takeError(), "no bare *"));
  CHECK(says(KeyPattern::parse("x{p*}").takeError(), "between dots"));
  CHECK(says(KeyPattern::parse("{a}{b}").takeError(), "one capture at most"));
}

} // namespace
} // namespace ckpt::unit

int main() { return ckpt::unit::runAll(); }
