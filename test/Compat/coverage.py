# RUN: env PYTHONPATH=%root/tools/maintainers/measure %python %s %t.ckir
"""Every class under torch in the newest profile is covered, or is listed with the reason why not.

ckpt-info is given an object of each, and must be in doubt about exactly those that have a reason.
"""

import collections
import json
import re
import subprocess
import sys
from pathlib import Path

import store

REASONS = {
    "it belongs to the compiler, an exporter or the tests",
    "it is written in C++ or generated, and could not be built",
    "it is written in C++ or generated, and has no code for pickling",
    "its instances are classes, which are pickled by name",
}
# What checkpoints are made of. No reason is good enough for these.
CORE = re.compile(
    r"torch\.(nn\.(modules|parallel|utils)|optim|utils\.data\.(dataloader|dataset|sampler)"
    r"|ao\.nn|ao\.quantization\.(observer|fake_quantize|stubs)|distributions|amp)\."
)
MUST_BE_BUILT = [
    "DistributedDataParallel",
    "SyncBatchNorm",
    "ParametrizationList",
    "_SpectralNorm",
    "L1Unstructured",
    "LazyLinear",
    "AveragedModel",
    "GradScaler",
    "Normal",
    "Categorical",
    "RandomSampler",
    "Generator",
    "TorchVersion",
    "DTensor",
    "DTensorSpec",
    "DeviceMesh",
    "ShardedTensor",
    "PerChannelMinMaxObserver",
    "FakeQuantize",
    "ConvBnReLU2d",
    "LinearPackedParams",
]

release, profile = store.load().popitem()
classes = profile["classes"]


def kind(facts):
    return next((key for key in ("uncovered", "members", "read") if key in facts), "built")


def specimen(name, facts):
    module = name.rpartition(".")[0]
    while module not in profile["globals"]:
        module = module.rpartition(".")[0]
    named = f'@"{module}":"{name[len(module) + 1 :]}"'
    if "members" not in facts:
        return f"new {named}()"
    value = facts["members"][0].rpartition("=")[0]
    return f"call {named}({value if re.fullmatch('-?[0-9]+', value) else json.dumps(value)})"


listed = {name: facts["uncovered"] for name, facts in classes.items() if "uncovered" in facts}
assert set(listed.values()) <= REASONS, set(listed.values()) - REASONS
assert not [name for name in listed if CORE.match(name) and "._" not in name]
built = {name.rpartition(".")[2] for name, facts in classes.items() if kind(facts) == "built"}
assert built >= set(MUST_BE_BUILT), set(MUST_BE_BUILT) - built

objects = ",\n".join(specimen(name, facts) for name, facts in classes.items())
Path(sys.argv[1]).write_text(f"ckir 1 save<zip>([{objects}])")
command = ["ckpt-info", sys.argv[1], f"--target={release}", f"--source={release}", "--json"]
(file,) = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["files"]
assert file["readable"], file
messages = [finding["message"] for finding in file["findings"]]
assert not [message for message in messages if " has no torch." in message]
doubts = dict(text.split(" cannot be checked: ") for text in messages if "be checked: " in text)
assert doubts.keys() == listed.keys(), doubts.keys() ^ listed.keys()
assert all(doubts[name].endswith(reason) for name, reason in listed.items())
print(release, dict(collections.Counter(map(kind, classes.values()))))
