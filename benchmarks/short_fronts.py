"""Fronts after 200 evaluations, as shares of the true hypervolume, beside Optuna's TPE.

Objectives are scaled to the true front, and the reference point is 1.1. For the engineering problems, the front of a
long run of pymoo's NSGA-II stands in for the true one.
"""

import harness

import os

import moocore
import numpy as np
import optuna
from front_suite import stored, true_front
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize
from pymoo.problems import get_problem

from skerry import Problem, Reals, evolve

BUDGET, SEEDS = 200, range(101, 101 + int(os.environ.get("BENCH_SEEDS", 15)))
PEER_SEEDS = SEEDS[:3]
CASES = (
    *((name, {"n_var": variables}) for variables in (10, 30) for name in ("zdt1", "zdt2", "zdt3")),
    ("dtlz2", {"n_var": 12}),
    *((name, {}) for name in ("truss2d", "carside", "bnh", "welded_beam", "osy")),
)


def by_skerry(peer, seed):
    goals, limits = [f"f{at}" for at in range(peer.n_obj)], [f"g{at}" for at in range(peer.n_ieq_constr)]

    def fitness(genomes):
        values = np.hstack(peer.evaluate(genomes, return_values_of=["F", "G"]))
        return dict(zip(goals + limits, values.T, strict=True))

    problem = Problem(Reals(peer.xl, peer.xu), fitness, objectives=goals, constraints=limits or None)
    result = evolve(problem, seed=seed, evaluations=BUDGET, backend="local")
    return result.front.objectives[: None if result.best.feasible else 0]


def by_tpe(peer, seed):
    feasible = [np.empty((0, peer.n_obj))]

    def objective(trial):
        genome = [trial.suggest_float(str(at), *bounds) for at, bounds in enumerate(zip(peer.xl, peer.xu, strict=True))]
        values, limits = peer.evaluate(np.array(genome), return_values_of=["F", "G"])
        for at, limit in enumerate(limits):
            trial.set_constraint(str(at), limit)
        feasible.extend([values] * bool((limits <= 0).all()))
        return values.tolist()

    study = optuna.create_study(directions=["minimize"] * peer.n_obj, sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=BUDGET)
    return np.vstack(feasible)


def shares(name, options):
    peer = get_problem(name, **options)
    if options:
        true = true_front(name, peer.n_obj)
    else:
        true = stored(f"long-{name}", lambda: minimize(peer, NSGA2(pop_size=400), ("n_gen", 200), seed=1).F)

    def volume(front):
        return moocore.hypervolume((front - true.min(axis=0)) / np.ptp(true, axis=0), ref=[1.1] * peer.n_obj)

    own = [100 * volume(by_skerry(peer, seed)) / volume(true) for seed in SEEDS]
    theirs = [100 * volume(by_tpe(peer, seed)) / volume(true) for seed in PEER_SEEDS]
    return name, peer.n_var, float(np.median(own)), min(own), float(np.median(theirs))


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    header = ("problem", "variables", "Skerry, median", "worst", "TPE, median")
    harness.show("Percent of the hypervolume", header, [shares(*case) for case in CASES])


if __name__ == "__main__":
    main()
