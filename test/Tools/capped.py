"""Runs the programs under caps on time and memory, which no small input may reach."""

import os
import resource
import subprocess

# A sanitized program is slower, and reserves terabytes of address space.
SANITIZED = "ASAN_OPTIONS" in os.environ
CPU_SECONDS = 120 if SANITIZED else 5
MEMORY = 512 << 20


def set_caps():
    """Processor time, unlike the clock's, does not depend on what else the machine does."""
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))


def run_capped(*words, **options):
    """Whether the program succeeded, and its messages. Fails unless it ended cleanly."""
    done = subprocess.run(
        [*map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=set_caps,
        timeout=600,
        **options,
    )
    messages = done.stderr.decode()
    context = done.returncode, words, messages[:2000]
    assert done.returncode in (0, 1) and "out of memory" not in messages, context
    assert (": error: " in messages) == bool(done.returncode), context
    assert messages.replace("\n", "").isprintable(), context
    return done.returncode == 0, messages
