"""Studies: the classic one on two cores, the overhead of 30,000 short runs, and the memory that large data takes."""

import harness

import contextlib
import sys
import tempfile
import time
from pathlib import Path

import psutil

from skerry import study

CLASSIC = Path(__file__).parents[1] / "examples/studies/classic-ga.toml"
SHORT = {
    "run": {"problem": "hpv", "preset": "sga", "islands": 1},
    "grid": {"mutation.rate": [0.002, 0.005, 0.01, 0.02, 0.05], "crossover.rate": [0.7, 0.9]},
}
# Every call reads all of the 500 MB, and waits, so that the study is long enough to be spread over the cores.
WITH_DATA = """
import time
import numpy as np
from skerry import Bits, Problem, evolve, study

DATA = np.arange(500 * 2**17, dtype=float)

def fitness(genomes):
    time.sleep(0.3)
    return genomes.sum(axis=1) + DATA[::512].sum()

problem, run = Problem(Bits(32), fitness), dict(islands=1, strategy="generational", population=10, generations=2)
"""
ONE_RUN = "evolve(problem, seed=1, backend={!r}, **run)"
STUDY = "study(dict(seeds=6, run=run, grid={{'mutation.rate': [0.01, 0.1]}}), problem, backend={!r})"


def resident_bytes(processes):
    """Each one's own pages, and once each file that they map, whatever else on the machine maps it too."""
    own, files = 0, {}
    for process in processes:
        for mapping in process.memory_maps():
            own += mapping.anonymous
            files[mapping.path] = max(files.get(mapping.path, 0), mapping.rss - mapping.anonymous)
    return own + sum(files.values())


def peak_megabytes(script):
    """The most memory that a script's processes take together."""
    with tempfile.TemporaryDirectory() as folder:
        process, peak = psutil.Popen([sys.executable, "-c", script], cwd=folder), 0
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, resident_bytes([process, *process.children(recursive=True)]))
                process.wait(1)
    assert process.returncode == 0
    return peak / 2**20


def large_data():
    rows = []
    for backend in ("auto", "ray"):
        one, many = (peak_megabytes(WITH_DATA + call.format(backend)) for call in (ONE_RUN, STUDY))
        rows.append((backend, one, many, many / one))
    harness.show("500 MB of data: megabytes of all processes", ("backend", "one run", "a study", "ratio"), rows)


def main():
    study(CLASSIC, seeds=1, backend="local")
    rows = [("the classic study, 1,110 runs: seconds", harness.command("-m", "skerry", "study", CLASSIC)[0])]
    used = {}

    def note(progress):
        if progress.done in (2000, 30_000):
            used[progress.done] = psutil.Process().memory_info().rss / 2**20

    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()  # the runs time themselves by this clock
        finished = study(SHORT, seeds=3000, out=folder, backend="local", progress=note)
        seconds = time.perf_counter() - started
        searching = finished.table("runs")["seconds"].to_numpy().sum()
    rows.append(("30,000 runs in one process: seconds", seconds))
    rows.append(("the share outside the searches, analysis included", f"{1 - searching / seconds:.1%}"))
    rows += [(f"resident megabytes after {done:,} runs", megabytes) for done, megabytes in used.items()]
    harness.show("Studies", ("", "measured"), rows)
    large_data()


if __name__ == "__main__":
    main()
