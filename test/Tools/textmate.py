"""Checks the TextMate grammars of an editor extension against the languages' own lexers.

In every file, the strings and comments must lie where the lexer has them, and all other text must
have a scope. The file given with --keywords must use each keyword of Rules.g4, and only as one.
"""

import argparse
import functools
import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KEYWORD = ("keyword.", "storage.", "constant.language.")
# A pass, a class or an attribute can be named by any word.
ANY_WORD = ("entity.name.type.", "entity.name.function.pass.", "variable.other.property.")
LEXEME = re.compile(
    r'(?P<comment>//.*)|"""(?P<example>(?s:.*?))"""|(?P<string>"(?:[^"\\\n]|\\.)*"?)|(?P<word>\w+)'
)
compiled = functools.cache(re.compile)


class Extension:
    """A TextMate tokeniser with just the features that the grammars use."""

    def __init__(self, folder):
        manifest = json.loads((folder / "package.json").read_text())["contributes"]
        self.grammars, self.by_suffix = {}, {}
        for language in manifest["languages"]:
            json.loads((folder / language["configuration"]).read_text())
            (entry,) = [g for g in manifest["grammars"] if g["language"] == language["id"]]
            grammar = json.loads((folder / entry["path"]).read_text())
            assert grammar["scopeName"] == entry["scopeName"]
            self.grammars[entry["scopeName"]] = grammar
            self.by_suffix.update(dict.fromkeys(language["extensions"], grammar))

    def rules_in(self, parent, grammar):
        for rule in parent.get("patterns", []):
            owner = grammar
            if "include" in rule:
                scope, name = rule["include"].split("#")
                owner = self.grammars[scope] if scope else grammar
                rule = owner["repository"][name]
            if "match" in rule or "begin" in rule:
                yield compiled(rule.get("match") or rule["begin"]), rule, owner
            else:
                yield from self.rules_in(rule, owner)

    def scopes(self, text, suffix):
        """Returns a tuple of scopes for each character, and the number of regions left open."""
        grammar = self.by_suffix[suffix]
        stack = [({}, list(self.rules_in(grammar, grammar)), (), ())]
        result = []
        for line in re.findall(r".*\n", text):
            marks = []
            while True:
                region, rules, outer, inner = stack[-1]
                ends = [(compiled(region["end"]), None, None)] if region else []
                hits = [(m, r, g) for p, r, g in ends + rules if (m := p.search(line, len(marks)))]
                if not hits:
                    break
                match, rule, owner = min(hits, key=lambda hit: hit[0].start())
                marks += [inner] * (match.start() - len(marks))
                if rule is None:
                    stack.pop()
                    marks += captured(match, outer, region.get("endCaptures", {}))
                    continue
                assert match[0], f"{match.re.pattern} matches nothing, and would loop"
                own = inner + named(rule, "name")
                marks += captured(match, own, rule.get("captures") or rule.get("beginCaptures", {}))
                if "begin" in rule:
                    inside = own + named(rule, "contentName")
                    stack.append((rule, list(self.rules_in(rule, owner)), own, inside))
            result += marks + [inner] * (len(line) - len(marks))
        return result, len(stack) - 1


def named(rule, field):
    return (rule[field],) if field in rule else ()


def captured(match, scopes, captures):
    marks = [scopes] * len(match[0])
    for group, capture in captures.items():
        for at in range(*match.span(int(group))):
            marks[at - match.start()] += (capture["name"],)
    return marks


def has(scopes, prefixes):
    return any(scope.startswith(prefixes) for scope in scopes)


def rule_keywords():
    """Returns all keywords of Rules.g4, and those that can also name a variable."""
    text = (ROOT / "grammar/Rules.g4").read_text()
    word = re.compile(r"'([a-z]+)'")
    return set(word.findall(text)), set(word.findall(re.search(r"^name\b[^;]*", text, re.M)[0]))


def text_form_keywords():
    """The text form has no .g4 file, so these come from its parser."""
    text = "".join(path.read_text() for path in (ROOT / "lib/Text").glob("*Parser.cpp"))
    return set(re.findall(r'(?:consumeWord\(|\bword == |peekWord\(\) == )"(\w+)"', text))


def lexemes(text, start, end, embedded=False):
    for match in LEXEME.finditer(text, start, end):
        if match.lastgroup == "example":
            yield from lexemes(text, *match.span("example"), embedded=True)
        else:
            yield match, embedded


def problems(extension, text, suffix, keywords=(), names=()):
    """Yields an offset and a message for each fault. `names` must not look like keywords."""
    scopes, left_open = extension.scopes(text, suffix)
    kinds = [None] * len(text)
    for match, embedded in lexemes(text, 0, len(text)):
        word, at = match["word"], match.start()
        if not word:
            kinds[at : match.end()] = [match.lastgroup] * len(match[0])
        elif embedded:
            continue
        elif word in names and has(scopes[at], KEYWORD):
            yield at, f"the name {word} is highlighted as a keyword"
        elif word in keywords and not has(scopes[at], KEYWORD + ANY_WORD + ("support.type.",)):
            yield at, f"the keyword {word} is not highlighted"
    for at, character in enumerate(text):
        if character.isspace():
            continue
        found = next((kind for kind in ("comment", "string") if has(scopes[at], kind)), None)
        if found != kinds[at]:
            yield at, f"{kinds[at] or 'code'} is highlighted as {found or 'code'}"
        elif all(scope.startswith("meta.") for scope in scopes[at]):
            yield at, f"{character!r} has no scope"
    if left_open:
        yield len(text) - 1, "a region is still open at the end"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extension", type=Path)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--keywords", type=Path, required=True)
    args = parser.parse_args()
    extension = Extension(args.extension)
    keywords, contextual = rule_keywords()
    reserved = keywords - contextual - {"where"}  # `where` is also a function.
    errors = []

    def check(name, text, suffix, **expected):
        lines = {}
        for at, message in problems(extension, text + "\n", suffix, **expected):
            lines.setdefault(text.count("\n", 0, at) + 1, message)
        errors.extend(f"{name}:{line}: {message}" for line, message in sorted(lines.items()))

    sample = args.keywords.read_text(encoding="utf-8")
    check(args.keywords, sample, ".rules", keywords=keywords)
    scopes, _ = extension.scopes(sample + "\n", ".rules")
    words = [m for m, embedded in lexemes(sample, 0, len(sample)) if m["word"] and not embedded]
    shown = {m[0] for m in words if has(scopes[m.start()], KEYWORD)}
    errors += [
        f"{args.keywords}: {w} is never shown as a keyword" for w in sorted(keywords - shown)
    ]

    for w in sorted(contextual):
        text = f"pass p({w}: int) {{\nlet {w} = [{w}({w}) for x in {w} if {w} and x]\n"
        text += f"for {w} in {w} {{ note {w} }}\nset {w}.x = {w}\n}}"
        check(f"<{w} as a name>", text, ".rules", names={w})
    for w in sorted(keywords):
        check(f"<{w} as an attribute>", f"x.{w} + x.{w}[0]", ".rules", names={w})
    for w in sorted(text_form_keywords()):
        check(f"<{w} in the text form>", w, ".ckir", keywords={w})
        check(f"<{w} as a key>", f"{{{w} = 1}}", ".ckir", names={w})

    for path in args.files:
        wanted = reserved if path.suffix == ".rules" else ()
        check(path, path.read_text(encoding="utf-8-sig"), path.suffix, keywords=wanted)
    print(*errors, f"{len(args.files)} files, {len(errors)} errors", sep="\n")
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main())
