"""How much sooner many islands reach a hard target than few, than independent runs, and than fcmaes.

Time is the busiest island's evaluations. A problem's target is the median of what four islands reach within a horizon
of evaluations each. Arguments name other problems than `JUDGED`, on none of which the defaults were tried.
"""

import harness

import math
import os
import sys

import ioh
import joblib
import numba
import numpy as np
import pygmo

from skerry import Problem, Reals, evolve

HORIZONS = [int(one) for one in os.environ.get("BENCH_HORIZONS", "40000").split()]
PEER_HORIZON = 40_000  # beyond which fcmaes takes hours
SEEDS = range(1, 1 + int(os.environ.get("BENCH_SEEDS", 5)))
SINGLE_RUNS = 32
FIRST_GUESSES = 500  # a target that is met so soon lies at the centre of the box, and its problem does not count
cached = joblib.Memory(os.environ.get("BENCH_CACHE"), verbose=0).cache


def bbob(function, variables):
    own = ioh.get_problem(function, 7, variables)
    return [-5.0] * variables, [5.0] * variables, lambda points: np.array(own(points.tolist())) - own.optimum.y


def cec2014(function, variables=10):
    own = pygmo.problem(pygmo.cec2014(function, variables))
    return *own.get_bounds(), lambda points: np.array([own.fitness(point)[0] for point in points]) - 100 * function


@numba.njit
def lennard_jones_energies(points):
    energies = np.zeros(len(points))
    for row in range(len(points)):
        atoms = points[row].reshape(-1, 3)
        for one in range(len(atoms)):
            for other in range(one):
                squared = 1e-12
                for axis in range(3):
                    squared += (atoms[one, axis] - atoms[other, axis]) ** 2
                energies[row] += 4 * (squared**-6 - squared**-3)
    return energies


def lennard_jones(atoms):
    return [-2.0] * 3 * atoms, [2.0] * 3 * atoms, lennard_jones_energies


def gtop(name):
    from fcmaes import astro

    own = getattr(astro, name)()
    return own.bounds.lb, own.bounds.ub, lambda points: np.array([own.fun(point) for point in points])


PROBLEMS = {
    **{f"f{f}-{n}": (bbob, f, n) for f in range(15, 25) for n in (10, 20)},
    **{f"cec{function}": (cec2014, function) for function in range(17, 31)},
    **{f"lj{atoms}": (lennard_jones, atoms) for atoms in (15, 20)},
    **{name.lower(): (gtop, name) for name in ("Cassini2", "Messenger", "Rosetta", "Gtoc1")},
}
JUDGED = ("f16-20", "f17-20", "f19-10", "f21-20", "f23-10", "f24-10", "cec18", "cec22", "cec28", "lj15", "cassini2")


def made(name):
    maker, *arguments = PROBLEMS[name]
    return maker(*arguments)


def run(name, horizon, islands, seed, target=None, **settings):
    lower, upper, function = made(name)
    problem, budget = Problem(Reals(lower, upper), function), horizon * (islands or 1)
    settings |= {"fitness": {"record": False}, "backend": "local"}
    return evolve(problem, seed=seed, islands=islands, evaluations=budget, target=target, **settings)


def time_to(target, name, horizon, islands, seed, **settings):
    """The island that meets the target stops there, and all are equally busy until then."""
    result = run(name, horizon, islands, seed, target, **settings)
    if result.best.objectives["loss"] > target:
        return math.inf
    return result.summary["island_evaluations"][result.best.island] if islands else result.evaluations


@cached
def independent(target, name, horizon, count):
    """The median time of the first of `count` runs of the default search, from a sample of single runs."""
    times = np.array([time_to(target, name, horizon, None, seed) for seed in range(SINGLE_RUNS)])
    return float(np.median(np.random.default_rng(0).choice(times, (2001, count)).min(axis=1)))


@cached
def coordinated_retry(target, name, seed, budget):
    """All its evaluations to the target, by its own store and optimisers, one retry after another."""
    import loguru
    from fcmaes import advretry
    from scipy.optimize import Bounds

    loguru.logger.remove()
    (lower, upper, function), spent, reached = made(name), 0, math.inf

    def counted(point):
        nonlocal spent, reached
        spent += 1
        value = function(np.array(point)[None])[0]
        reached = min(reached, spent) if value <= target else reached
        return value

    store, random = advretry.Store(counted, Bounds(lower, upper), num_retries=5000), np.random.default_rng(seed)
    optimize = advretry.de_cma(1500).minimize
    real_count = store.get_runs_compare_incr
    store.get_runs_compare_incr = lambda limit: reached == math.inf and spent < budget and real_count(limit)
    advretry._retry_loop(0, [random], store, optimize, math.inf)
    return reached


def measured(name, horizon):
    reached = np.median([run(name, horizon, 4, 100 + seed).best.objectives["loss"] for seed in SEEDS])
    target = float(f"{reached + 1e-4 * abs(reached) + 1e-8:.5g}")
    times = [np.median([time_to(target, name, horizon, count, seed) for seed in SEEDS]) for count in (4, 16, 64)]
    times += [independent(target, name, horizon, 16), math.nan]
    if horizon <= PEER_HORIZON:
        times[-1] = np.median([coordinated_retry(target, name, seed, 16 * horizon) for seed in SEEDS]) / 16
    print(name, target, *times, file=sys.stderr)
    return name, target, *map(float, times)


def main():
    for horizon in HORIZONS:
        rows = [measured(name, horizon) for name in sys.argv[1:] or JUDGED]
        header = ("", "Target", "4 islands", "16", "64", "16 independent runs", "fcmaes, all its evaluations / 16")
        harness.show(f"Evaluations of the busiest island to the target, within {horizon:,}", header, rows)
        hard = [row[2:] for row in rows if row[2] > FIRST_GUESSES]
        four, sixteen, many, apart, peer = np.log(np.minimum(hard, horizon)).mean(axis=0)
        ratios = np.exp([four - sixteen, sixteen - many, apart - sixteen, peer - sixteen]).tolist()
        header = ("16 against 4", "64 against 16", "16 against independent runs", "16 against fcmaes")
        harness.show(f"Times sooner: geometric means of {len(hard)}, with a miss at the horizon", header, [ratios])


if __name__ == "__main__":
    main()
