"""The shortcuts that rules take in large graphs lose no match and no entry.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s
"""

from argparse import Namespace

import torch
from rewriting import assert_refused, rewritten

COUNT = 100
ASK = "match object o where has o.rare and o.rare == 1\nset o.hit = true"
IDLE = "optional match object o where has o.rare\nset o.early = true\n"


def hits(objects):
    return [n for n, item in enumerate(objects) if hasattr(item, "hit")]


def crowd():
    return [Namespace(n=n) for n in range(COUNT)]


# A match passes over its subjects if nothing has the attribute, wherever that could come from.
assert_refused(crowd(), ASK, "no object in the file fits this match")
objects = crowd()
objects[70].rare = 1
assert hits(rewritten(objects, ASK)) == [70]
for edit in ["set o.rare = 1", "move o.n -> o.rare"]:
    rules = f"{IDLE}match object o where o.n == 1\n{edit}\n{ASK}"
    assert hits(rewritten(crowd(), rules)) == [1], edit

modules = [torch.nn.Linear(1, 1) for _ in range(COUNT)]
ASK = "match module m where has m.rare\nset m.hit = true"
IDLE = "optional match module m where has m.rare\nset m.early = true\n"
for edit in ['set m._buffers = {"rare": none}', 'rename key "bias" -> "rare"']:
    assert hits(rewritten(modules, f"{IDLE}match module m\n{edit}\n{ASK}")) == list(range(COUNT)), (
        edit
    )
for name in ["parameters", "weight"]:
    assert hits(rewritten(modules, ASK.replace("rare", name))) == list(range(COUNT)), name

# A large dict gets an index once it has been searched often, here in the middle of the edits.
rules = """match dict d
for key in list(d) {
  if d[key] % 3 == 0 { drop d[key] }
  else if d[key] % 3 == 1 { move d[key] -> d[key + "m"] }
  else { set d[key + "s"] = d[key] }
}
set d.found = [key for key in d if has d[key]]
set d.old = [key for key in d if had d[key]]"""
given = {f"k{n}": n for n in range(3 * COUNT)}
wanted = {key + "m" * (n % 3 == 1): n for key, n in given.items() if n % 3}
wanted |= {key + "s": n for key, n in given.items() if n % 3 == 2}
result = rewritten(given, rules)
assert result.pop("found") == list(wanted)
assert result.pop("old") == [key for key in wanted if key in given]
assert list(result.items()) == list(wanted.items())
