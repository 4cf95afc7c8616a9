"""What many islands make of their cores: their share of time at work, two real cores, and the coordinator's limit.

It also runs the enzyme and formula searches on 1, 4 and 16 islands. Arguments name the parts to run.
"""

import harness

import heapq
import itertools
import sys
import time
from unittest import mock

import numpy as np
from sklearn.datasets import make_classification

from skerry import FormulaClassifier, Problem, Reals, evolve, load_problem
from skerry.islands.coordinator import schedule
from skerry.islands.runners.costs import Pace
from skerry.islands.runners.placement import Placement
from skerry.islands.runners.pool import Pool

RNG = np.random.default_rng(0)
TURN, SHIFT = np.linalg.qr(RNG.normal(size=(20, 20)))[0], RNG.uniform(-3, 3, 20)
QUIET = {"seed": 1, "fitness": {"record": False}}
EPOCH = 2000  # an island's evaluations, once epochs have grown


def rastrigin(points):
    turned = ((points - SHIFT)[:, None] * TURN).sum(axis=2)
    return (turned**2 + 10 - 10 * np.cos(2 * np.pi * turned)).sum(axis=1)


def slower(points):
    """About 0.2 ms of work for each genome."""
    return np.array([max(rastrigin(point[None])[0] for _ in range(12)) for point in points])


class Cores(Pool):
    """One for each island, on a virtual clock. A task takes its true CPU time, and `extra` for each evaluation."""

    backend, shares_objects = "executor", True

    def __init__(self, size, extra):
        super().__init__(size)
        self.extra, self.clock, self.busy = extra, 0.0, 0.0
        self.running, self.count, self.worker = [], itertools.count(), None

    def collect(self, seconds):
        self.clock, _, task, answer = heapq.heappop(self.running)
        return task, answer

    def _send(self, task):
        self.worker = self.worker or task.parcel.contents.start()
        answer, seconds = harness.cpu_seconds(self.worker, task.content)
        if isinstance(answer, list):
            before = sum(job.state.evaluations for job in task.content if job.state)
            seconds += self.extra * (sum(report.state.evaluations for report in answer) - before)
        else:
            seconds += self.extra * len(answer)
        self.busy += seconds
        heapq.heappush(self.running, (self.clock + seconds, next(self.count), task, answer))
        return True

    def _listen(self, seconds):
        """`collect` moves the clock."""

    def close(self):
        """It has started nothing."""


def one_job_a_message():
    return mock.patch.object(Pace, "jobs_in_a_message", 1)


def shares(each=10_000):
    problem, rows = Problem(Reals([-5] * 20, 5), rastrigin), []
    evolve(problem, islands=4, evaluations=40_000, **QUIET)
    for label, extra in (("as it is, about 0.005 ms", 0.0), ("0.1 ms more", 1e-4), ("1 ms more", 1e-3)):
        rows.append([label])
        for islands in (4, 16, 64, 256):
            cores = Cores(islands, extra)
            with mock.patch.object(Placement, "pool", return_value=cores), one_job_a_message():
                evolve(problem, islands=islands, workers=islands, evaluations=each * islands, **QUIET)
            rows[-1].append(f"{cores.busy / (islands * cores.clock):.0%}")
    harness.show("The islands' share of time at work", ("The fitness", "4 islands", "16", "64", "256"), rows)


def two_cores():
    problem, settings = Problem(Reals([-5] * 20, 5), slower), QUIET | {"islands": 4, "evaluations": 100_000}
    evolve(problem, **settings | {"evaluations": 8000})
    places = {"workers=2": {"workers": 2}, "Ray": {"backend": "ray", "workers": 2}}
    alone = evolve(problem, **settings).summary["seconds"]
    rows = [(name, alone / evolve(problem, **settings, **where).summary["seconds"]) for name, where in places.items()]
    harness.show("Four islands on two cores, start-up aside", ("", "times sooner than in one process"), rows)


def coordinator(islands=32):
    """The driver's CPU time for each island's epoch on Ray, in a folder, once epochs have grown."""
    marks, problem = [], Problem(Reals([-5] * 20, 5), rastrigin)
    settings = {"islands": islands, "evaluations": 14 * EPOCH * islands, "migration": {"every": 100}, "backend": "ray"}
    as_on_1000_cores = mock.patch.object(schedule, "SEGMENT_SECONDS", 1000 * schedule.SECONDS_BY_JOB)  # whole epochs
    with one_job_a_message(), as_on_1000_cores:
        harness.evolved(problem, callback=lambda _: marks.append(time.process_time()), workers=2, **QUIET | settings)
    seconds = (marks[-2] - marks[3]) / (islands * len(marks[4:-1]))
    harness.show(
        "The coordinator",
        ("ms for an island's epoch", "islands that it can feed at 1 ms"),
        [(1e3 * seconds, int(EPOCH * 1e-3 / seconds))],
    )


def enzymes(seeds=range(1, 8), gel="polyacrylamide", **settings):
    from hpv_front import is_whole, points_of

    def generations(islands, seed):
        limits = {
            "generations": 6400 // islands,
            "callback": lambda now: is_whole(gel, points_of(now.front_objectives)),
        }
        run = evolve(
            load_problem("hpv", gel=gel, proof=False), seed=seed, islands=islands, backend="local", **limits, **settings
        )
        return max(run.front.table["generation"].to_pylist()) if run.stopped_by == "callback" else np.inf

    rows = [(islands, float(np.median([generations(islands, seed) for seed in seeds]))) for islands in (1, 4, 16)]
    harness.show(f"hpv on the {gel} gel", ("Islands", "median generations to the whole front"), rows)


def formulas(seeds=range(1, 4), table=0, **settings):
    inputs, labels = make_classification(12_000, 30, n_informative=12, n_clusters_per_class=3, random_state=table)

    def accuracy(islands, generations, seed):
        fit = FormulaClassifier(islands=islands, generations=generations, random_state=seed, settings=settings)
        return fit.fit(inputs[:2000], labels[:2000]).score(inputs[2000:], labels[2000:])

    rows = [
        (
            islands,
            *(f"{np.mean([accuracy(islands, generations, seed) for seed in seeds]):.1%}" for generations in (20, 80)),
        )
        for islands in (1, 4, 16)
    ]
    harness.show("Accuracy on new rows of a hard table", ("Islands", "after 20 generations", "80"), rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("shares", "two_cores", "coordinator", "enzymes", "formulas"):
        globals()[part]()
