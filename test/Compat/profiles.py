# RUN: %python %s %root/rules
"""Fails on a difference between neighbouring profiles that no rule explains.

A name that a class gains or loses is explained by a pass that is dated between the two releases,
by `since` or by a test of the target, and spells that name itself or in a function that it calls.
A class that comes or goes needs no rule: the legality check refuses it by name.
"""

import itertools
import json
import re
import sys
from pathlib import Path

RULES = Path(sys.argv[1])
FIELDS = ("attributes", "parameters", "buffers", "children", "options", "state")
# Classes that are never in a checkpoint: an abstract one, and the machinery of running loaders.
UNSAVED = ("RNNCellBase", "ManagerWatchdog", "WorkerInfo", "functional_datapipe")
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

profiles = [json.loads(path.read_text()) for path in RULES.glob("releases/*.json")]
profiles.sort(key=lambda profile: version(profile["release"]))
unexplained, explained = [], 0
for old, new in itertools.pairwise(profiles):
    first, last = version(old["release"]), version(new["release"])
    spelled = set().union(*(names for since, names in passes if first < since <= last))
    spelled |= {member for member, option in FOLLOWS.items() if option in spelled}
    for name in sorted(old["classes"].keys() & new["classes"].keys()):
        if name.endswith(UNSAVED):
            continue
        for field in FIELDS:
            before, after = (set(p["classes"][name].get(field, ())) for p in (old, new))
            explained += len((before ^ after) & spelled)
            for member in sorted((before ^ after) - spelled):
                verb = "gains" if member in after else "loses"
                unexplained.append(f"{new['release']}: {name} {verb} {member} among its {field}")

print("\n".join(unexplained))
print(f"{explained} differences explained, {len(unexplained)} not")
sys.exit(bool(unexplained) or not explained)
