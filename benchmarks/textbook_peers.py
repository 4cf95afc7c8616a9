"""The test problems as pygmo and pymoo have them, checked against Skerry's."""

import numpy as np
import pygmo
from pymoo.core.problem import Problem
from pymoo.problems import get_problem

from skerry import load_problem

PLACES = load_problem("tsp").constants[0]
DISTANCES = np.linalg.norm(PLACES[:, None] - PLACES, axis=2)


class Tour(Problem):
    def __init__(self):
        super().__init__(n_var=len(PLACES), n_obj=1, xl=0, xu=len(PLACES) - 1, vtype=int)

    def _evaluate(self, tours, out, *_, **__):
        out["F"] = DISTANCES[tours, np.roll(tours, 1, axis=1)].sum(axis=1)


PYMOO = {
    "rastrigin": get_problem("rastrigin", n_var=30),
    "zdt1": get_problem("zdt1"),
    "dtlz2": get_problem("dtlz2", n_var=12, n_obj=3),
    "tsp": Tour(),
}
PYGMO = {"rastrigin": pygmo.problem(pygmo.rastrigin(30)), "zdt1": pygmo.problem(pygmo.zdt(1, 30))}


def check_agreement():
    rng = np.random.default_rng(0)
    for name, peer in PYMOO.items():
        genomes = rng.random((20, peer.n_var))
        genomes = genomes.argsort() if name == "tsp" else genomes
        own = load_problem(name).evaluate(genomes)
        assert np.allclose(peer.evaluate(genomes), own)
        assert name not in PYGMO or np.allclose([PYGMO[name].fitness(genome) for genome in genomes], own)
