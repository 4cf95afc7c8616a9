"""The time to a target on 8, 64 and 512 workers, in mean call durations, beside three parallel peers.

The engine runs as it always does, on a pool whose clock is virtual. Calls take equal times, or lognormal ones with
sigma 1. The defaults were tuned on `TUNED`. Arguments name problems, or `real` for a check by real workers.
"""

import harness

import heapq
import itertools
import math
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from unittest import mock

import ioh
import moocore
import numpy as np
from constrained import Case
from mixed_problems import TASKS

from skerry import Bits, Choice, Integer, Permutations, Problem, Real, Reals, Variables, evolve, load_problem
from skerry.islands.runners.placement import Placement
from skerry.islands.runners.pool import Pool

WORKERS = (8, 64, 512)
SEEDS = range(1, 1 + int(os.environ.get("BENCH_SEEDS", 11)))
MEAN_SECONDS = 0.1
MOST_CALLS = 100_000  # after which a run counts as a miss
MODES = {"equal calls": (0.0, "wait"), "sigma 1": (1.0, "wait"), "sigma 1, overtaking": (1.0, "overtake")}


def reals(function, low=-5.0, high=5.0):
    return Problem(Reals([low] * 10, [high] * 10), function)


def rosenbrock():
    return reals(lambda x: (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)), 1e-6


def rastrigin():
    rng = np.random.default_rng(0)
    turn, shift = np.linalg.qr(rng.normal(size=(10, 10)))[0], rng.uniform(-3, 3, 10)
    return reals(lambda x: (((z := (x - shift) @ turn) ** 2) + 10 - 10 * np.cos(2 * np.pi * z)).sum(axis=1)), 3.5


def cec2006(number):
    case = Case(number)
    return case.problem(), case.target


def mixed():
    def loss(v):
        reals = sum((v[f"x{at}"] - at + 2.3) ** 2 for at in range(6))
        return reals + sum(0.1 * (v[f"n{at}"] - 4 * at - 3) ** 2 + (v[f"c{at}"] != at) for at in range(3))

    kinds = {"x": (6, Real(-5, 5)), "n": (3, Integer(0, 20)), "c": (3, Choice(range(4)))}
    space = Variables({f"{name}{at}": one for name, (count, one) in kinds.items() for at in range(count)})
    return Problem.per_genome(space, loss), 0.001


def bbob(function, target):
    own = ioh.get_problem(function, 3, 10)
    return reals(lambda points: np.array(own(points.tolist())) - own.optimum.y), target


def knapsack():
    weights, values = np.random.default_rng(1).integers(10, 100, (2, 60))
    return Problem(Bits(60), lambda bits: 5 * np.maximum(bits @ weights - 1000, 0) - bits @ values), -1650


def tour():
    cities = np.random.default_rng(1).random((25, 2))
    lengths = np.linalg.norm(cities[:, None] - cities, axis=2)
    return Problem(Permutations(25), lambda orders: lengths[orders, np.roll(orders, 1, axis=1)].sum(axis=1)), 4.6


def zdt1():
    """The target is minus the hypervolume up to (1, 1), which is at most 2/3."""
    own = load_problem("zdt1")
    return Problem(own.space, lambda points: own.measure(points)[0], objectives=own.objectives), -0.6


PROBLEMS = {
    "Rosenbrock": rosenbrock,
    "rotated Rastrigin": rastrigin,
    "g07": lambda: cec2006(7),
    "mixed": mixed,
    "sharp ridge": lambda: bbob(13, 0.1),
    "g10": lambda: cec2006(10),
    "beam": lambda: (TASKS["beam"].problem(), 4.1),
    "knapsack": knapsack,
    "tour": tour,
    "ZDT1": zdt1,
}
TUNED = list(PROBLEMS)[:4]


class Reached(BaseException):
    """Ends a run at the time that it holds."""


@dataclass
class Calls:
    """Calls under way on a virtual clock, whose unit is the mean duration."""

    target: float
    sigma: float
    seed: int

    def __post_init__(self):
        self.now, self.running, self.count, self.front = 0.0, [], itertools.count(), None
        self.rng = np.random.default_rng(self.seed)

    def duration(self):
        return math.exp(self.sigma * self.rng.normal() - self.sigma**2 / 2)

    def start(self, found, ticket, duration):
        heapq.heappush(self.running, (self.now + duration, number := next(self.count), found, ticket))
        if number > MOST_CALLS:
            raise Reached(math.inf)

    def end_next(self):
        self.now, _, found, ticket = heapq.heappop(self.running)
        if self.is_reached(found):
            raise Reached(self.now)
        return found, ticket

    def is_reached(self, found):
        points = found.objectives[found.violation == 0]
        if points.shape[1] == 1 or not len(points := points[(points < 1).all(axis=1)]):
            return (points <= self.target).any()
        self.front = moocore.filter_dominated(points if self.front is None else np.vstack([self.front, points]))
        return -moocore.hypervolume(self.front, ref=[1, 1]) <= self.target


class VirtualPool(Pool):
    backend, shares_objects = "executor", True

    def __init__(self, size, calls):
        super().__init__(size)
        self.calls, self.worker = calls, None

    def now(self):
        return self.calls.now * MEAN_SECONDS

    def collect(self, seconds):
        calls, until = self.calls, self.calls.now + seconds / MEAN_SECONDS + 1e-9
        if calls.running and calls.running[0][0] <= until:
            return calls.end_next()[::-1]
        calls.now = until
        return None

    def _send(self, task):
        self.worker = self.worker or task.parcel.contents.start()
        found, duration = self.worker(task.content), self.calls.duration()
        found.seconds = max(duration * MEAN_SECONDS, 0.002)
        self.calls.start(found, task, duration)
        return True

    def _listen(self, seconds):
        """`collect` moves the clock."""

    def close(self):
        """It has started nothing."""


def skerry(problem, workers, calls, stragglers="wait", **settings):
    with mock.patch.object(Placement, "pool", return_value=VirtualPool(workers, calls)):
        settings |= {"evaluations": 10 * MOST_CALLS, "fitness": {"record": False}}
        evolve(problem, seed=calls.seed, workers=workers, stragglers=stragglers, **settings)


@dataclass
class Found:
    objectives: np.ndarray
    violation: np.ndarray

    @classmethod
    def at(cls, problem, unit):
        return cls(*problem.measure(problem.space.from_unit(np.clip(unit, 0, 1)[None])))

    @property
    def rank(self):
        """One number by which the feasible come first."""
        return float(self.objectives[0, 0] if not self.violation[0] else 1e9 * (1 + self.violation[0]))


def pycma(problem, workers, calls):
    """Generations of W, or of the usual size if that is more, doubled at each restart."""
    import cma

    length = problem.space.length
    for restart in itertools.count():
        size = max(workers, 4 + int(3 * math.log(length))) << restart
        options = {"popsize": size, "bounds": [0, 1], "seed": 100 * calls.seed + restart, "verbose": -9}
        search = cma.CMAEvolutionStrategy(calls.rng.uniform(0.3, 0.7, length), 0.2, options)
        while not search.stop():
            points = search.ask()
            found = [Found.at(problem, point) for point in points]
            for one in found:
                if len(calls.running) == workers:
                    calls.end_next()
                calls.start(one, None, calls.duration())
            while calls.running:
                calls.end_next()
            search.tell(points, [one.rank for one in found])


def keep_busy(workers, calls, ask, tell):
    while True:
        while len(calls.running) < workers:
            calls.start(*ask(), calls.duration())
        tell(*calls.end_next())


def asynchronous_de(problem, workers, calls):
    """Current-to-pbest/1/bin. Each free worker gets the next member's trial at once."""
    rng, length, size = calls.rng, problem.space.length, max(3 * problem.space.length, workers // 4)
    members, ranks, turns = rng.random((size, length)), np.full(size, np.inf), itertools.cycle(range(size))

    def ask():
        own = members[row := next(turns)]
        good, first, second = members[[ranks.argsort()[rng.integers(size // 5)], *rng.integers(size, size=2)]]
        mutant = own + rng.uniform(0.4, 0.9) * (good - own + first - second)
        mutant = np.where(mutant < 0, own / 2, np.where(mutant > 1, (own + 1) / 2, mutant))
        trial = np.where(rng.random(length) < 0.9, mutant, own) if ranks[row] < np.inf else rng.random(length)
        return Found.at(problem, trial), (row, trial)

    def tell(found, ticket):
        if found.rank <= ranks[ticket[0]]:
            ranks[ticket[0]], members[ticket[0]] = found.rank, ticket[1]

    keep_busy(workers, calls, ask, tell)


def tpe(problem, workers, calls, most_trials=1200):
    """Optuna's default through ask and tell. Its cost grows with its trials, so that more count as a miss."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, space = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=calls.seed)), problem.space
    choices = [len(one.options) if isinstance(one, Choice) else 0 for one in getattr(space, "variables", {}).values()]

    def ask():
        if (trial := study.ask()).number >= most_trials:
            raise Reached(math.inf)
        unit = [
            (trial.suggest_categorical(f"{at}", range(count)) + 0.5) / count
            if count
            else trial.suggest_float(f"{at}", 0, 1)
            for at, count in enumerate(choices or [0] * space.length)
        ]
        return Found.at(problem, np.array(unit)), trial

    keep_busy(workers, calls, ask, lambda found, trial: study.tell(trial, found.rank))


def median_time(search, name, workers, sigma, seeds=SEEDS, **settings):
    (problem, target), times = PROBLEMS[name](), []
    for seed in seeds:
        if times.count(math.inf) > len(seeds) / 2:
            return math.inf
        try:
            search(problem, workers, Calls(target, sigma, seed), **settings)
            times.append(math.inf)
        except Reached as reached:
            times.append(reached.args[0])
    return float(np.median(times))


def real_time(name, workers, sigma, stragglers, seed):
    """With threads that sleep."""
    (problem, target), starts = PROBLEMS[name](), []
    calls = Calls(target, sigma, seed)

    def slow(genome):
        starts.append(time.perf_counter())
        found = Found(*problem.measure(genome[None]))
        time.sleep(calls.duration() * MEAN_SECONDS)
        ends.extend([time.perf_counter()] * int(calls.is_reached(found)))
        return found.objectives[0, 0]

    ends = []
    with ThreadPoolExecutor(workers) as threads:
        settings = {"workers": workers, "executor": threads, "stragglers": stragglers, "target": target}
        evolve(Problem.per_genome(problem.space, slow), seed=seed, evaluations=MOST_CALLS, **settings)
    return (min(ends) - starts[0]) / MEAN_SECONDS


def check_the_clock(name="Rosenbrock", workers=64, seeds=range(1, 4)):
    rows = []
    for mode, (sigma, stragglers) in MODES.items():
        virtual = median_time(skerry, name, workers, sigma, seeds, stragglers=stragglers)
        rows.append((mode, virtual, float(np.median([real_time(name, workers, sigma, stragglers, s) for s in seeds]))))
    harness.show(f"{name} on {workers} workers, in mean calls of {MEAN_SECONDS} s", ("", "virtual", "real"), rows)


def cell(search, name, sigma, seeds=SEEDS, **settings):
    times = [median_time(search, name, workers, sigma, seeds, **settings) for workers in WORKERS]
    print(name, search.__name__, sigma, settings, times, file=sys.stderr, flush=True)
    return " / ".join(f"{one:,.0f}" if one < math.inf else "miss" for one in times)


def main(names):
    if "real" in names:
        check_the_clock()
    names = [name for name in names if name in PROBLEMS]
    rows = [(name, *(cell(skerry, name, sigma, stragglers=how) for sigma, how in MODES.values())) for name in names]
    harness.show("Skerry on 8 / 64 / 512 workers", ("", *MODES), rows)
    peers = {"pycma": (pycma, SEEDS[:5]), "asynchronous DE": (asynchronous_de, SEEDS[:5]), "Optuna": (tpe, SEEDS[:1])}
    rows = [
        (name, label, *(cell(peer, name, sigma, seeds) for sigma in (0.0, 1.0)))
        for name in names
        for label, (peer, seeds) in peers.items()
        if name in TUNED
    ]
    harness.show("Its peers", ("", "", "equal calls", "sigma 1"), rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["real", *PROBLEMS])
