"""The ZDT, DTLZ and WFG problems from pymoo, their true fronts, and pymoo's own results on them."""

import functools
import os
import tempfile
from pathlib import Path

import moocore
import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions

from skerry import Problem, Reals

CACHE = Path(os.environ.get("BENCH_CACHE", tempfile.gettempdir()), "skerry-fronts")
# The layers of directions in Deb and Jain's paper on NSGA-III: 100, 91, 210, 156 and 275 of them.
PARTITIONS = {2: (99,), 3: (12,), 5: (6,), 8: (3, 2), 10: (3, 2)}
TRUE_POINTS = 4000


@functools.cache
def directions(objectives):
    layers = [
        get_reference_directions("das-dennis", objectives, n_partitions=count, scaling=scaling)
        for count, scaling in zip(PARTITIONS[objectives], (1.0, 0.5), strict=False)
    ]
    return np.vstack(layers)


@functools.cache
def peer_problem(name, objectives):
    if name.startswith("dtlz"):
        return get_problem(name, n_var=objectives - 1 + {"dtlz1": 5, "dtlz7": 20}.get(name, 10), n_obj=objectives)
    if name.startswith("wfg"):
        return get_problem(name, n_var=max(4, 2 * (objectives - 1)) + 20, n_obj=objectives)
    return get_problem(name)


def own_problem(name, objectives):
    peer = peer_problem(name, objectives)
    names = [f"f{number}" for number in range(objectives)]
    return Problem(Reals(peer.xl, peer.xu), peer.evaluate, objectives=names)


def stored(label, compute):
    path = CACHE / f"{label}.npy"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, compute())
    return np.load(path)


def peer_front(algorithm, name, objectives, seed, evaluations=30_000):
    """The final front of "NSGA-II" or "NSGA-III", each with a population of the number of directions."""

    def run():
        lines = directions(objectives)
        search = NSGA2(pop_size=len(lines)) if algorithm == "NSGA-II" else NSGA3(lines)
        return minimize(peer_problem(name, objectives), search, ("n_eval", evaluations), seed=seed).F

    return stored(f"{algorithm}-{name}-{objectives}-{seed}-{evaluations}", run)


def true_front(name, objectives):
    """Points that owe nothing to any contender's directions."""
    return stored(f"true-{name}-{objectives}", lambda: _true_front(name, objectives))


def _true_front(name, objectives):
    peer, rng = peer_problem(name, objectives), np.random.default_rng(0)
    if name.startswith("zdt"):
        return peer.pareto_front(**{"n_points" if name == "zdt3" else "n_pareto_points": TRUE_POINTS})
    if name == "dtlz1":
        return rng.dirichlet(np.ones(objectives), TRUE_POINTS) / 2
    if name in ("dtlz2", "dtlz3", "dtlz4", "wfg4", "wfg5", "wfg6", "wfg7", "wfg8", "wfg9"):
        points = np.abs(rng.normal(size=(TRUE_POINTS, objectives)))
        return points / np.linalg.norm(points, axis=1, keepdims=True) * getattr(peer, "S", 1)
    if name.startswith("dtlz"):
        genomes = np.full((5 * TRUE_POINTS, peer.n_var), 0.5 if name == "dtlz5" else 0.0)
        positions = rng.random((len(genomes), objectives - 1))
        if name == "dtlz7":  # the two stretches of each variable that are on the front
            positions = np.where(positions < 0.5247, positions * 0.4792, 0.6316 + (positions - 0.5247) * 0.4792)
        genomes[:, : objectives - 1] = positions
        points = peer.evaluate(genomes)
    else:
        points = _wfg_shape(name, rng.random((5 * TRUE_POINTS, objectives - 1))) * peer.S
    return rng.permutation(points[moocore.is_nondominated(points)])[:TRUE_POINTS]


def _wfg_shape(name, positions):
    """WFG1 to WFG3, by the shape functions of Huband and others (2006)."""
    first, ones = positions[:, 0], np.ones((len(positions), 1))
    if name == "wfg3":
        positions[:, 1:] = 0.5
        along, across = positions, 1 - positions
    else:
        along, across = 1 - np.cos(positions * np.pi / 2), 1 - np.sin(positions * np.pi / 2)
    shape = (np.hstack([ones, np.cumprod(along, axis=1)]) * np.hstack([across, ones]))[:, ::-1]
    if name == "wfg1":
        shape[:, -1] = 1 - first - np.cos(10 * np.pi * first + np.pi / 2) / (10 * np.pi)
    if name == "wfg2":
        shape[:, -1] = 1 - first * np.cos(5 * np.pi * first) ** 2
    return shape


def igd_plus(front, true):
    """With each objective scaled to the true front's range."""
    span = np.ptp(true, axis=0)
    return moocore.igd_plus(front / span, true / span)
