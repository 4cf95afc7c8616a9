"""How surely and how soon the default search alone finds the whole exact `hpv` front, beside pymoo's NSGA-II."""

import harness

import hashlib
import statistics
import tempfile

import numpy as np
from hpv_peers import LENGTH, TYPES, check_agreement, masks_on, objectives_of_batch
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem as PymooProblem
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.optimize import minimize

from skerry import evolve, load_problem

# Digests of the fronts that exhaustive search gives. They only tell a run that it may stop.
EXACT = {"exact": "0d99510c46b2fe17", "polyacrylamide": "c1b1e14888193ac7", "agarose": "7755dfcf2a8d7f33"}
SEEDS = range(1, 21)


def points_of(objectives):
    return set(map(tuple, np.rint(objectives * [1, TYPES, 1]).astype(int).tolist()))


def is_whole(gel, points):
    return hashlib.sha256(repr(sorted(points)).encode()).hexdigest().startswith(EXACT[gel])


def search(gel, seed):
    """The front, and the seconds until the end of the epoch that completed it."""
    with tempfile.TemporaryDirectory() as folder:
        result = evolve(
            load_problem("hpv", gel=gel, proof=False),
            seed=seed,
            out=folder,
            backend="local",
            callback=lambda progress: is_whole(gel, points_of(progress.front_objectives)),
        )
    return points_of(result.front.objectives), result.summary["seconds"]


def with_pymoo(gel, seconds, seed):
    """Every point that it ever evaluated counts. It starts from sparse panels and knows the cap of six."""
    seen, masks = set(), masks_on(load_problem("hpv", gel=gel, proof=False).gel)

    class Panel(PymooProblem):
        def _evaluate(self, genomes, out, *_, **__):
            out["F"] = np.column_stack(objectives_of_batch(genomes, masks))
            out["G"] = np.maximum(out["F"][:, 0] - 6, 1 - out["F"][:, 0])
            seen.update(points_of(out["F"]))

    algorithm = NSGA2(
        pop_size=200,
        sampling=np.random.default_rng(seed).random((200, LENGTH)) < 3 / LENGTH,
        crossover=TwoPointCrossover(),
        mutation=BitflipMutation(),
        eliminate_duplicates=True,
    )
    minimize(Panel(n_var=LENGTH, n_obj=3, n_ieq_constr=1, vtype=bool), algorithm, ("time", seconds), seed=seed)
    return seen


def main():
    check_agreement()
    rows = []
    for gel in EXACT:
        runs = [search(gel, seed) for seed in SEEDS]
        whole = [points for points, _ in runs if is_whole(gel, points)]
        median = statistics.median(seconds for _, seconds in runs)
        full = harness.evolved(load_problem("hpv", gel=gel, proof=False))["seconds"]
        shares = [len(with_pymoo(gel, 10 * median, seed) & whole[0]) / len(whole[0]) for seed in SEEDS[:3]]
        rows.append((gel, f"{len(whole)} of {len(SEEDS)}", median, full, f"{statistics.median(shares):.0%}"))
    header = ("gel", "seeds that find it", "median seconds to it", "whole run", "pymoo's share in ten times the median")
    harness.show("The whole exact hpv front", header, rows)


if __name__ == "__main__":
    main()
