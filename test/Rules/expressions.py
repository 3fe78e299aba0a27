"""Each expression gives what Python gives, in value and in type.

RUN: %python %s %t
"""

import math
import pickle
import subprocess
import sys
from collections import OrderedDict
from pathlib import Path

DATA = {"n": 7, "xs": [3, 1, 2], "pair": (4, 5), "word": "größe", "table": {"a": 1, "b": None}}

ALIKE = """
1 + 2 * 3 - 4; (1 + 2) * 3; 2 - 3 - 4; -n % 3; n % -3; -7.5 % 2; n / 2.0; 1e3 + 1; -0.0; -(-n)
n < 7; n <= 7; n > 6.5; n >= 8; n == 7.0; n != 7; "a" < "b"; [1, (2,)] == [1.0, (2,)]; [1] == (1,)
2 in xs; 9 not in xs; "öß" in word; "b" in table; "c" in table; not n == 7; not []; not word
0 or "x"; n or 0; [] and 1; n and xs; 0 and 1 or 2; not 0 and 0
word + "!"; xs + [4]; pair + (6,); 2 * pair; xs * 0; "ab" * 2; (); (n,); {"k": [n], 2: 3,}
xs[0]; xs[-1]; pair[1]; table["a"]; xs[1:]; xs[:-1]; pair[5:]; word[2:4]; word[-1:]; xs[2:1]
[x * x for x in xs if x > 1]; [(x, y) for x in pair for y in range(x - 3)]; [k for k in table]
len(word); len(table); len(pair); str(n); str(1e-08); str(word); str(pair); int("-12"); int(-2.9)
float(n); abs(-n); abs(-0.5); sqrt(2); sorted(xs); min(xs); max(["a", "b"]); sum(xs); sum([0.5, 1])
any([0, n]); any([]); all([n, 0]); all([]); list(pair); tuple(xs); list(table); "tab\\t\\"q\\""
"""

UNLIKE = {
    "-n / 2": -7 // 2,
    "(none, true, false == 0)": (None, True, True),
    "if n > 5 then 1 else 2 + 3": 1,
    "if n > 9 then 1 else 2 + 3": 5,
    "(range(3), range(2, 4), range(4, 2))": ([0, 1, 2], [2, 3], []),
    "reversed(pair)": [5, 4],
    "flatten([[1], (2, 3), 4])": [1, 2, 3, 4],
    "values(table)": [1, None],
    '(starts_with(word, "gr"), ends_with(word, "gr"))': (True, False),
    "(has table.b, has table.c, has table.c.d, has table.a.d, has xs[3])": (True, *[False] * 4),
    "(table.b ?? 1, table.c ?? table.d ?? 2)": (None, 2),
    "(n is int, n is not float, word is str, xs is tuple, table is dict)": (True,) * 3
    + (False, True),
    "(none is none, true is bool, true is int, empty_set() is set)": (True, True, False, True),
    "(ordered_dict(), empty_set(), copy(xs))": (OrderedDict(), set(), [3, 1, 2]),
    '(global("math.floor"), call("math.floor", 2.5))': (math.floor, 2),
    'arguments(call("math.pow", 2, 3))': (2, 3),
    "(class_name(table), class_name(ordered_dict()), class_name(n))": (
        "builtins.dict",
        "collections.OrderedDict",
        None,
    ),
    'vars(new("argparse.Namespace", {"lr": 0.5}))': {"lr": 0.5},
    "twice(twice(n))": 28,
    "rate / 2": 0.5,
    '(written_before("1.5"), target_before("1.5"), map_location(), assumed("a"))': (None,) * 4,
}

scope = {**DATA, "sqrt": math.sqrt}
texts = [text.strip() for line in ALIKE.strip().splitlines() for text in line.split(";")]
cases = {**{text: eval(text, scope) for text in texts}, **UNLIKE}
given, rules, result = (Path(sys.argv[1] + suffix) for suffix in (".in", ".rules", ".out"))
given.write_bytes(pickle.dumps(DATA, 2))
rules.write_text(
    "def twice(x) = 2 * x\n"
    'def vars(x) = call("builtins.vars", x)\n'
    "pass p(rate: float = 1) {\nmatch dict d where has d.word\n"
    + "".join(f"let {name} = d.{name}\n" for name in DATA)
    + "add d.results = [\n{}]\n}}".format(",\n".join(cases)),
    encoding="utf-8",
)
subprocess.run(["ckpt-opt", given, f"--rules={rules}", "-o", result], check=True)
results = pickle.loads(result.read_bytes())["results"]
for (text, wanted), found in zip(cases.items(), results, strict=True):
    assert repr(found) == repr(wanted), f"{text} gave {found!r}, not {wanted!r}"
