"""Runs lit, names the tests that it skipped, and ends with one line of totals."""

import json
import subprocess
import sys
import tempfile
from collections import Counter

with tempfile.NamedTemporaryFile() as results:
    options = ["-sv", "--show-unsupported", "-o", results.name]
    lit = [sys.executable, "-c", "from lit.main import main; main()"]
    status = subprocess.call([*lit, *options, *sys.argv[1:]])
    codes = Counter(test["code"] for test in json.load(results)["tests"])

passed, skipped = codes["PASS"], codes["UNSUPPORTED"]
print(f"{passed} passed, {codes.total() - passed - skipped} failed, {skipped} skipped")
sys.exit(status)
