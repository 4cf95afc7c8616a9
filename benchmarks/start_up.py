"""Whole processes: how soon the command answers, and what a first run compiles."""

import harness

import os
import statistics
import tempfile
from pathlib import Path

SGA = ("-m", "skerry", "run", "hpv", "--preset", "sga", "--seed", 1)
COMMANDS = {
    'python -c "import numba"': ("-c", "import numba"),
    "skerry --help": ("-m", "skerry", "--help"),
    "skerry run hpv --preset sga": SGA,
}


def main():
    rounds = [[harness.command(*words)[0] for words in COMMANDS.values()] for _ in range(1 + 4 * harness.REPEATS)]
    medians = [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
    rows = [(f"`{name}`", seconds, seconds / medians[0]) for name, seconds in zip(COMMANDS, medians, strict=True)]
    with tempfile.TemporaryDirectory() as empty:
        seconds = harness.command(*SGA, env=os.environ | {"NUMBA_CACHE_DIR": empty})[0]
        compiled = len(list(Path(empty).rglob("*.lock")))
    rows.append((f"the same for the first time, compiling {compiled} kernels", seconds, seconds / medians[0]))
    harness.show("Start-up", ("", "seconds", "times the import of Numba"), rows)


if __name__ == "__main__":
    main()
