# ruff: noqa: F821 (lit defines `config`)
"""CKPT_OPT_RELEASES="1.9=PYTHON 2.13=PYTHON" names real releases; tests that need others skip."""

import glob
import os
import re
import subprocess
import sys

import lit.formats

config.name = "ckpt-opt"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".test", ".ckir", ".rules", ".py"]
config.excludes = ["Inputs", "Tools", "bench", "lit.cfg.py"]
config.test_source_root = root = os.path.dirname(__file__)

folders = [config.programs, config.llvm_tools, os.path.dirname(sys.executable), os.environ["PATH"]]
# The stored results of quantized layers come from AVX2 kernels, whose sums saturate, unlike VNNI's.
config.environment["FBGEMM_ENABLE_INSTRUCTIONS"] = "AVX2"
config.environment.update(
    PATH=os.pathsep.join(folders),
    PYTHONPATH=os.pathsep.join(
        [os.path.join(root, "Tools"), os.path.join(root, "..", "tools", "python")]
    ),
    PYTHONDONTWRITEBYTECODE="1",
    XDG_CACHE_HOME=os.path.join(config.test_exec_root, "cache"),
    OMP_NUM_THREADS="1",
)
if config.sanitized:
    # By default a sanitizer exits with 1, which would pass for a refusal.
    config.environment.update(
        ASAN_OPTIONS="abort_on_error=1", UBSAN_OPTIONS="abort_on_error=1:print_stacktrace=1"
    )

releases = dict(pair.split("=", 1) for pair in os.environ.get("CKPT_OPT_RELEASES", "").split())
for release, python in releases.items():
    config.available_features.add(f"torch-{release}")
    config.substitutions.append((re.escape(f"%{{torch-{release}}}"), python))

config.substitutions += [
    ("%python", sys.executable),
    ("%fixtures", os.path.join(root, "Inputs", "matrix")),
    ("%inputs", os.path.join(root, "Inputs")),
    ("%tools", os.path.join(root, "Tools")),
    ("%root", os.path.dirname(root)),
    ("%bin", config.programs),
    ("%build", os.path.dirname(config.programs)),
]

# A build without TORCH_PYTHON has no engine of its own, and borrows a release's libtorch.
engine = os.path.join(config.programs, "ckpt-aten")
if not os.path.exists(engine) and "2.13" in releases:
    script = os.path.join(os.path.dirname(root), "tools", "ckpt-aten", "build.py")
    engine = subprocess.check_output([releases["2.13"], script], text=True).strip()
if os.path.exists(engine):
    config.available_features.add("aten")
    config.environment["CKPT_ATEN"] = engine
config.available_features.add("gpu" if os.path.exists("/dev/nvidiactl") else "no-gpu")
if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode == 0:
    config.available_features.add("mounts")
if os.access("/dev/fuse", os.W_OK):
    config.available_features.add("fuse")

# The oldest Python that the package promises, with fsspec.
if oldest := os.environ.get("CKPT_OPT_OLDEST_PYTHON"):
    config.available_features.add("oldest-python")
    config.substitutions.append((re.escape("%{oldest-python}"), oldest))
# An environment with Dask, s3fs, paramiko and SeaweedFS.
if fleet := os.environ.get("CKPT_OPT_FLEET"):
    config.available_features.add("fleet")
    config.substitutions.append((re.escape("%{fleet}"), fleet))
# What a user has instead of our toolchain: zsh, and the Python packages lit and filecheck.
if user_tools := os.environ.get("CKPT_OPT_USER_TOOLS"):
    config.available_features.add("user-tools")
    config.substitutions.append((re.escape("%{user-tools}"), os.path.join(user_tools, "bin")))
if glob.glob(os.path.join(root, "..", "dist", "*.whl")):
    config.available_features.add("wheel")
