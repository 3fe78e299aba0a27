# Stores and executors work on the oldest Python that the package promises.
#
# REQUIRES: oldest-python
# RUN: rm -rf %t && mkdir %t && cd %t && %{oldest-python} %s %fixtures/0.3/state_dict.cnn.pth
import sys
from concurrent.futures import ThreadPoolExecutor

import ckpt_opt
import fsspec

assert sys.version_info[:2] == (3, 7)
memory = fsspec.filesystem("memory")
memory.put(sys.argv[1], "/in/a.pth")
for status in ("done", "skipped"):
    (result,) = ckpt_opt.convert_many("memory://in", "memory://out", target="2.13")
    assert result.status == status, result
with ThreadPoolExecutor(2) as threads:
    ckpt_opt.convert("memory://in/a.pth", "set", executor=threads, max_shard_size=500)
ckpt_opt.convert("set", "joined.pth", target="2.13")
assert ckpt_opt.info("joined.pth").details["bytes"] == ckpt_opt.info(sys.argv[1]).details["bytes"]
