# RUN: env PYTHONPATH=%root/tools/maintainers/measure %python %s %root/rules
"""Fails on a difference between neighbouring profiles that no rule explains.

A name that a class gains or loses is explained by a pass that is dated between the two releases,
by `since` or by a test of the target, and spells that name itself or in a function that it calls.
A class that comes or goes needs no rule: the legality check refuses it by name. Outside
CONVERTED, a difference is only listed: the legality check refuses an object that it affects.
"""

import itertools
import re
import sys
from pathlib import Path

import store

RULES = Path(sys.argv[1])
FIELDS = ("attributes", "parameters", "buffers", "children", "options", "state")
CONVERTED = re.compile(
    r"torch\.(nn\.(modules|parallel|utils)|optim|utils\.data|distributions|(cuda\.)?amp)\."
)
# Classes that are never in a checkpoint: an abstract one, and the machinery of running loaders.
UNSAVED = ("RNNCellBase", "ManagerWatchdog", "WorkerInfo", "functional_datapipe")
# What a class computes and stores when it is first asked for.
CACHED = {"sign"}
# What exists only under an option goes with that option's rule.
FOLLOWS = {
    "grad_avg": "centered",
    "momentum_buffer": "momentum",
    "max_exp_avg_sq": "amsgrad",
    "q_proj_weight": "kdim",
    "k_proj_weight": "kdim",
    "v_proj_weight": "vdim",
    # With norm_first, the constructor began to take a module, which could always be assigned.
    "activation": "norm_first",
}


def version(text):
    return (*map(int, text.split(".")), 0)[:3]


def is_built(facts):
    return "read" not in facts and "uncovered" not in facts


def words(text):
    return set(re.findall(r"\w+", re.sub(r"//.*", "", text)))


functions, passes = {}, []
for path in RULES.glob("torch/*.rules"):
    for text in re.split(r"^(?=(?:pass|def|classes|guess|explain) )", path.read_text(), flags=re.M):
        if found := re.match(r"def (\w+)", text):
            functions[found[1]] = words(text)
        elif text.startswith("pass "):
            dates = re.findall(r'(?:since torch |reaches\(")([\d.]+)', text)
            passes += [(version(date), words(text)) for date in dates]
for _, spelled in passes:
    while more := set().union(*(functions.get(word, ()) for word in spelled)) - spelled:
        spelled |= more

profiles = store.load().values()
unexplained, refused, explained = [], [], 0
for old, new in itertools.pairwise(profiles):
    first, last = version(old["release"]), version(new["release"])
    spelled = set().union(*(names for since, names in passes if first < since <= last))
    spelled |= {member for member, option in FOLLOWS.items() if option in spelled}
    for name in sorted(old["classes"].keys() & new["classes"].keys()):
        if name.endswith(UNSAVED) or not all(is_built(p["classes"][name]) for p in (old, new)):
            continue
        for field in FIELDS:
            before, after = (set(p["classes"][name].get(field, ())) for p in (old, new))
            explained += len((before ^ after) & spelled)
            for member in sorted((before ^ after) - spelled - CACHED):
                verb = "gains" if member in after else "loses"
                line = f"{new['release']}: {name} {verb} {member} among its {field}"
                (unexplained if CONVERTED.match(name) else refused).append(line)

print(*refused, f"{len(refused)} differences are left to the legality check", sep="\n")
print("\n".join(unexplained))
print(f"{explained} differences explained, {len(unexplained)} not")
sys.exit(bool(unexplained) or not explained)
