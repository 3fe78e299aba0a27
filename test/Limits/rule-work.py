"""A rule that would run for hours, or fill the memory, meets a limit within the caps."""
# RUN: %python %s

import json
import struct
import unittest

from capped import run_capped
from converting import on_disk

LOOPS = "pass p {{ let r = range(10000) for a in r {{ for b in r {{ let _ = (a, b) {} }} }} }}"


def weights(rows):
    entry = {"dtype": "U8", "shape": [rows, 4], "data_offsets": [0, 4 * rows]}
    header = json.dumps({"w": entry}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(4 * rows)


class RuleWork(unittest.TestCase):
    def refused(self, path, rules, cause):
        with self.subTest(rules[:120]):
            path.with_name("p.rules").write_text(rules)
            done, messages = run_capped("ckpt-opt", path, f"--rules={path.with_name('p.rules')}")
            self.assertFalse(done)
            self.assertIn(cause, messages)

    def test_weights_buy_no_memory(self):
        with on_disk(weights(8 << 20)) as path:
            for statement in [
                "let _x = [a, b, [a]]",
                'let _x = full((2, 2), 0, "f32")',
                'note str(a) + " and " + str(b)',
                'rename key "{k}" -> "a{k}"',
            ]:
                self.refused(path, LOOPS.format(statement), "the rules make more values than")

    def test_searches_count(self):
        with on_disk(weights(1)) as path:
            for statement in ["match tensor _t", 'reshape key "w" "x y -> x y"']:
                self.refused(path, LOOPS.format(statement), "the rules take more steps than")

    def test_passes_share_the_limit(self):
        body = "{ let r = range(1000) for a in r { for b in r { let _x = [a, b] } } }"
        with on_disk(weights(1)) as path:
            rules = "\n".join(f"pass p{number} {body}" for number in range(100))
            self.refused(path, rules, "the rules make more values than")


unittest.main()
