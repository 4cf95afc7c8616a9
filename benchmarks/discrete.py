"""The default search for bits, orders and choices, as gaps to the optimum or the best known value, in percent."""

import harness

import sys

import elkai
import gomea
import ioh
import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from skerry import Bits, Choice, Permutations, Problem, Variables, evolve, load_problem

LENGTH, BUDGET, SEEDS = 100, 100_000, (11, 12, 13)
LABS, NK = 18, 25
LABS_RECORD = LENGTH**2 / (2 * 578)  # the merit factor at the lowest published energy
GENERATIONAL = {"strategy": "generational"}


def found_by(problem, seed, evaluations=BUDGET, **settings):
    best = evolve(
        problem, seed=seed, evaluations=evaluations, backend="local", fitness={"record": False}, **settings
    ).best
    return best.objectives["loss"] if best.feasible else np.nan


def by_gomea(score, length, seed, target):
    """With its own restarts, and a tree that it learns. It keeps no reference to its arguments, so we must."""
    values = []

    class Fitness(gomea.fitness.BBOFitnessFunctionDiscrete):
        def objective_function(self, objective, genome):
            values.append(float(score(np.asarray(genome, bool)[None])[0]))
            return values[-1]

    fitness, tree = Fitness(length, value_to_reach=min(target, 1e300)), gomea.linkage.LinkageTree()
    gomea.DiscreteGOMEA(fitness=fitness, linkage_model=tree, max_number_of_evaluations=BUDGET, random_seed=seed).run()
    return max(values[:BUDGET])


def bit_gaps(maker):
    """Of the default, the same on shuffled bits, and GOMEA on those. Without an optimum, the best of them stands in.

    A random half of the bits is inverted, so that no search gains by liking ones or zeros.
    """
    gaps = []
    for seed in SEEDS:
        rng, values = np.random.default_rng(seed), []
        length, function, optimum = maker(rng)
        inverted, target = rng.random(length) < 0.5, {"target": optimum - 1e-9} if optimum < np.inf else {}
        for order in (slice(None), rng.permutation(length)):

            def score(genomes, function=function, inverted=inverted, order=order):
                return function((genomes ^ inverted)[:, order])

            values.append(found_by(Problem(Bits(length), score, maximize=True), seed, **target))
        values.append(by_gomea(score, length, seed, optimum - 1e-9))
        reference = optimum if optimum < np.inf else max(values)
        gaps.append(100 * (reference - np.array(values)) / abs(reference))
    return np.mean(gaps, axis=0).round(6)


def pbo(number):
    function = ioh.get_problem(number, 1, LENGTH, ioh.ProblemClass.PBO)
    optimum = {LABS: LABS_RECORD, NK: np.inf}.get(number, function.optimum.y)
    return lambda _: (LENGTH, lambda bits: np.array(function(bits.view(np.uint8).tolist())), optimum)


def traps(rng, size=6, count=30):
    def score(bits):
        ones = bits.reshape(len(bits), count, size).sum(axis=2)
        return np.where(ones == size, size, size - 1 - ones).sum(axis=1)

    return size * count, score, size * count


def max_cut(rng, nodes=250, edges=1000):
    (first, second), weights = rng.integers(nodes, size=(2, edges)), rng.choice(np.float32([-1, 1]), edges)
    return nodes, lambda bits: (bits[:, first] != bits[:, second]) @ weights, np.inf


def knapsack_gap(items, seed):
    """With room for a tenth of the weight."""
    value, weight = np.random.default_rng(seed).integers(1, 100, (2, items)).astype(float)
    room = weight.sum() // 10
    optimum = -milp(-value, integrality=1, bounds=Bounds(0, 1), constraints=LinearConstraint(weight, ub=room)).fun
    problem = Problem(Bits(items), lambda g: g @ value, maximize=True, constraints=lambda g: g @ weight - room)
    return [100 * (1 - found_by(problem, seed, **settings) / optimum) for settings in ({}, GENERATIONAL)]


def tour_gap(lengths, seed, evaluations):
    tour = elkai.DistanceMatrix(np.rint(lengths * 1e5).astype(int).tolist()).solve_tsp(runs=1)
    problem = Problem(Permutations(len(lengths)), lambda orders: lengths[orders, np.roll(orders, -1, 1)].sum(axis=1))
    shortest = lengths[tour[:-1], tour[1:]].sum()
    return [100 * (found_by(problem, seed, evaluations, **settings) / shortest - 1) for settings in ({}, GENERATIONAL)]


def in_a_plane(seed):
    places = load_problem("tsp", cities=200, instance=seed).constants[0]
    return tour_gap(np.linalg.norm(places[:, None] - places, axis=2), seed, 300_000)


def one_way(seed):
    return tour_gap(np.random.default_rng(seed).random((80, 80)) * (1 - np.eye(80)), seed, BUDGET)


def assignment_gap(seed, jobs=60, agents=6):
    """Each job is a choice of agent, and each agent has a capacity."""
    rng = np.random.default_rng(seed)
    costs, loads = rng.integers(10, 50, (jobs, agents)), rng.integers(5, 25, (jobs, agents))
    room, each_once = 0.8 * loads.sum(axis=0) / agents, np.repeat(np.eye(jobs), agents, axis=1)
    limits = LinearConstraint(each_once, 1, 1), LinearConstraint(np.tile(np.eye(agents), jobs) * loads.ravel(), ub=room)
    optimum = milp(costs.ravel(), integrality=1, bounds=Bounds(0, 1), constraints=limits).fun

    def totals(values, table):
        return ((np.column_stack(list(values.values()))[..., None] == np.arange(agents)) * table).sum(axis=1)

    space = Variables({f"job{job}": Choice(list(range(agents))) for job in range(jobs)})
    problem = Problem(space, lambda v: totals(v, costs).sum(axis=1), constraints=lambda v: totals(v, loads) - room)
    return [100 * (found_by(problem, seed, 20_000, **settings) / optimum - 1) for settings in ({}, GENERATIONAL)]


def bits():
    gaps = {name: bit_gaps(pbo(number)) for number, name in ioh.ProblemClass.PBO.problems.items()}
    rows = [(name, *gap) for name, gap in gaps.items()]
    rows.append(("mean of PBO", *np.mean(list(gaps.values()), axis=0)))
    rows.append(("without LABS", *np.mean([gap for name, gap in gaps.items() if name != "LABS"], axis=0)))
    rows += [("30 traps of 6 bits", *bit_gaps(traps)), ("max-cut of 250 nodes", *bit_gaps(max_cut))]
    harness.show("Bits, % from the best", ("", "default", "bits shuffled", "GOMEA, shuffled"), rows)


def others():
    cases = {
        "a knapsack of 100": lambda seed: knapsack_gap(100, seed),
        "a knapsack of 4,000": lambda seed: knapsack_gap(4000, seed),
        "200 cities in a plane": in_a_plane,
        "80 cities with one-way costs": one_way,
        "60 jobs for 6 agents": assignment_gap,
    }
    rows = [(name, *np.mean([gap(seed) for seed in SEEDS], axis=0).round(6)) for name, gap in cases.items()]
    harness.show("% from the optimum, or from LKH", ("", "default", "generational"), rows)


def main():
    for part in sys.argv[1:] or ("bits", "others"):
        globals()[part]()


if __name__ == "__main__":
    main()
