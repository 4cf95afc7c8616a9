"""Whole calls with several objectives beside pygmo's NSGA-II, and non-dominated sorting beside moocore."""

import harness

import moocore
import numpy as np
import psutil
import pygmo

from skerry import Problem, Reals, evolve
from skerry.operators.ranking.pareto import lexicographic, pareto_ranks

EVALUATIONS = 30_000


class Dtlz2:
    """In NumPy, for both contenders."""

    def __init__(self, objectives):
        self.objectives, self.variables = objectives, objectives + 9

    def __call__(self, genomes):
        angles, distances = genomes[:, : self.objectives - 1] * (np.pi / 2), genomes[:, self.objectives - 1 :] - 0.5
        values = np.empty((len(genomes), self.objectives))
        values[:, 0], values[:, 1:] = 1 + (distances * distances).sum(axis=1), np.cos(angles)
        values = values.cumprod(axis=1)
        values[:, :-1] *= np.sin(angles)
        return values

    def fitness(self, genome):
        return self(genome[None])[0]

    def batch_fitness(self, genomes):
        return self(genomes.reshape(-1, self.variables)).ravel()

    def get_bounds(self):
        return [0] * self.variables, [1] * self.variables

    def get_nobj(self):
        return self.objectives


def least_seconds(*contenders):
    """Of each, in turn, after a call that warms it up."""
    rounds = [[harness.cpu_seconds(work)[1] for work in contenders] for _ in range(1 + harness.REPEATS)]
    return np.min(rounds[1:], axis=0).tolist()


def default_search(objectives):
    fitness = Dtlz2(objectives)
    names = [f"f{number}" for number in range(objectives)]
    problem = Problem(Reals(*fitness.get_bounds()), fitness, objectives=names)

    def with_pygmo():
        search, in_batches = pygmo.nsga2(gen=EVALUATIONS // 100 - 1, seed=1), pygmo.bfe(pygmo.member_bfe())
        search.set_bfe(in_batches)
        pygmo.algorithm(search).evolve(pygmo.population(pygmo.problem(fitness), 100, b=in_batches, seed=1))

    return least_seconds(lambda: evolve(problem, seed=1, evaluations=EVALUATIONS, backend="local"), with_pygmo)


def short_nsga2():
    search = pygmo.algorithm(pygmo.nsga2(gen=200, cr=0.9, eta_c=15, m=1 / 30, eta_m=20, seed=1))
    return least_seconds(
        lambda: evolve("zdt1", seed=1, preset="nsga2", islands=1, population=100, generations=200, backend="local"),
        lambda: search.evolve(pygmo.population(pygmo.zdt(1, 30), 100, seed=1)),
    )


def ranking(points):
    rows = lexicographic(points, np.arange(len(points)))
    theirs = moocore.pareto_rank(points)
    assert np.array_equal(pareto_ranks(points, rows, False), (theirs - theirs.min())[rows])
    return least_seconds(
        lambda: pareto_ranks(points, lexicographic(points, np.arange(len(points))), False),
        lambda: moocore.pareto_rank(points),
    )


def main():
    psutil.Process().cpu_affinity([0])  # or pygmo's idle threads would count as its CPU time
    rng = np.random.default_rng(0)
    timings = {f"the default search, {count} objectives": default_search(count) for count in (2, 3, 5, 10)}
    timings["NSGA-II on ZDT1, 100 by 200"] = short_nsga2()
    timings["ranking 20,000 points in a cube"] = ranking(rng.random((20_000, 3)))
    timings["ranking 20,000 points of one front"] = ranking(rng.dirichlet(np.ones(3), 20_000))
    rows = [(name, 1000 * own, 1000 * peer, peer / own) for name, (own, peer) in timings.items()]
    harness.show("CPU milliseconds", ("", "Skerry", "pygmo or moocore", "lead"), rows)


if __name__ == "__main__":
    main()
