"""Studies: the classic one on two cores, and the overhead and memory of 10,000 short runs."""

import harness

import tempfile
from pathlib import Path

import psutil

from skerry import study

CLASSIC = Path(__file__).parents[1] / "examples/studies/classic-ga.toml"
SHORT = {
    "run": {"problem": "hpv", "preset": "sga", "islands": 1},
    "grid": {"mutation.rate": [0.002, 0.005, 0.01, 0.02, 0.05], "crossover.rate": [0.7, 0.9]},
}


def main():
    study(CLASSIC, seeds=1, backend="local")
    rows = [("the classic study, 1,110 runs: seconds", harness.command("-m", "skerry", "study", CLASSIC)[0])]
    used = {}

    def note(progress):
        if progress.done in (2000, 10_000):
            used[progress.done] = psutil.Process().memory_info().rss / 2**20

    with tempfile.TemporaryDirectory() as folder:
        finished, seconds = harness.cpu_seconds(study, SHORT, seeds=1000, out=folder, backend="local", progress=note)
        searching = finished.table("runs")["seconds"].to_numpy().sum()
    rows.append(("10,000 runs in one process: CPU seconds", seconds))
    rows.append(("the share outside the searches, analysis included", f"{1 - searching / seconds:.1%}"))
    rows += [(f"resident megabytes after {done:,} runs", megabytes) for done, megabytes in used.items()]
    harness.show("Studies", ("", "measured"), rows)


if __name__ == "__main__":
    main()
