"""A slow write draws a bar on a terminal and clears it; a pipe and --quiet get none.

RUN: %python %s
"""

import os
import pty
import re
import subprocess
import time

from converting import convert, on_disk

WEIGHTS = convert('ckir 1\nsave<zip>({"w": tensor<1xf32>([1.0])})')
GROW = 'pass p { default key "big" = full((4194304,), 1, "f32") for key "w" }'


def messages(channel, *flags):
    """Reading the output late is what makes the write last."""
    reader, writer = channel
    with on_disk(WEIGHTS) as source, on_disk(GROW, "p.rules") as rules:
        command = ["ckpt-opt", source, f"--rules={rules}", *flags, "-o", "-"]
        environment = {**os.environ, "TERM": "xterm"}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=writer, env=environment
        ) as child:
            child.stdout.read(1)
            time.sleep(0.5)
            assert len(child.stdout.read()) > 16 << 20
    assert child.returncode == 0
    os.write(writer, b"END")
    said = b""
    while not said.endswith(b"END"):
        said += os.read(reader, 4096)
    return said.decode()


said = messages(pty.openpty())
frame = r"\rwriting \[#*-*\] +\d+%  [\d.]+ .iB/s  \d+:\d\d left\x1b\[K"
assert re.match(rf"({frame})+\r\x1b\[Kp: ", said), repr(said)
assert messages(pty.openpty(), "--quiet") == "END"
said = messages(os.pipe())
assert said.startswith("p: ") and "\r" not in said, repr(said)
