"""The classic GA on `hpv`: one population of 100, 80 children a generation, beside DEAP, pymoo and pygmo."""

import harness

import random

import numpy as np
import pygmo
from deap import base, creator, tools
from hpv_peers import LENGTH, PROBLEM, check_agreement, score_batch, score_one
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem as PymooProblem
from pymoo.operators.crossover.pntx import SinglePointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.optimize import minimize

from skerry import Bits, Problem

SIZE, CHILDREN, CROSSOVER, FLIP = 100, 80, 0.9, 0.01
creator.create("Loss", base.Fitness, weights=(-1.0,))
creator.create("Individual", list, fitness=creator.Loss)


def with_skerry(problem):
    return lambda generations: harness.evolved(problem, preset="sga", islands=1, generations=generations)["evaluations"]


def stock_deap(generations):
    """DEAP's own operators. Its proportional selection cannot minimise, so this uses a tournament."""
    random.seed(1)
    toolbox = base.Toolbox()
    population = [creator.Individual([0] * LENGTH) for _ in range(SIZE)]
    for individual in population:
        individual.fitness.values = score_one(individual)
    for _ in range(generations):
        children = [toolbox.clone(parent) for parent in tools.selTournament(population, CHILDREN, 2)]
        for one, other in zip(children[::2], children[1::2], strict=True):
            if random.random() < CROSSOVER:
                tools.cxOnePoint(one, other)
        for child in children:
            tools.mutFlipBit(child, FLIP)
            child.fitness.values = score_one(child)
        population = tools.selBest(population, SIZE - CHILDREN) + children
    return SIZE + CHILDREN * generations


class Packed(bytearray):
    """An individual that is cheap to copy and that NumPy reads without conversion."""

    __slots__ = ("fitness",)


def tuned_deap(generations):
    """No deep copies, flips drawn in one call, sampling in NumPy, and the fitness in one batch."""
    random.seed(1)
    rng = np.random.default_rng(1)

    def evaluate(individuals):
        genomes = np.frombuffer(b"".join(individuals), dtype=bool).reshape(-1, LENGTH)
        for individual, value in zip(individuals, score_batch(genomes).tolist(), strict=True):
            individual.fitness = creator.Loss((value,))

    population = [Packed(LENGTH) for _ in range(SIZE)]
    evaluate(population)
    for _ in range(generations):
        merit = np.array([individual.fitness.wvalues[0] for individual in population])
        wheel = np.cumsum(merit - merit.min() + np.ptp(merit) / SIZE + 1e-9)
        pointers = (np.arange(CHILDREN) + rng.random()) * wheel[-1] / CHILDREN
        children = [Packed(population[row]) for row in rng.permutation(np.searchsorted(wheel, pointers)).tolist()]
        for one, other in zip(children[::2], children[1::2], strict=True):
            if random.random() < CROSSOVER:
                tools.cxOnePoint(one, other)
        for place in rng.integers(CHILDREN * LENGTH, size=rng.binomial(CHILDREN * LENGTH, FLIP)).tolist():
            children[place // LENGTH][place % LENGTH] ^= 1
        evaluate(children)
        population = [population[row] for row in np.argsort(-merit)[: SIZE - CHILDREN].tolist()] + children
    return SIZE + CHILDREN * generations


def with_pymoo(generations):
    class Panel(PymooProblem):
        def _evaluate(self, genomes, out, *_, **__):
            out["F"] = score_batch(genomes)

    algorithm = GA(
        pop_size=SIZE,
        n_offsprings=CHILDREN,
        sampling=np.zeros((SIZE, LENGTH), dtype=bool),
        crossover=SinglePointCrossover(prob=CROSSOVER),
        mutation=BitflipMutation(prob=1.0, prob_var=FLIP),
        eliminate_duplicates=False,
    )
    result = minimize(Panel(n_var=LENGTH, n_obj=1, vtype=bool), algorithm, ("n_gen", generations + 1), seed=1)
    return result.algorithm.evaluator.n_eval


class PygmoPanel:
    """pygmo's `sga` takes no batch fitness, and has no generation gap."""

    def fitness(self, genome):
        return score_one(genome.tolist())

    def get_bounds(self):
        return [0] * LENGTH, [1] * LENGTH

    def get_nix(self):
        return LENGTH


def with_pygmo(generations):
    population = pygmo.population(pygmo.problem(PygmoPanel()))
    for _ in range(SIZE):
        population.push_back(np.zeros(LENGTH))
    # Its mutation redraws a bit, which flips it half of the time.
    algorithm = pygmo.sga(gen=generations, cr=CROSSOVER, m=2 * FLIP, crossover="single", mutation="uniform", seed=1)
    return pygmo.algorithm(algorithm).evolve(population).problem.get_fevals()


def main():
    check_agreement()
    measured = harness.rates(
        {
            "Skerry, logs and checkpoints included": with_skerry(PROBLEM),
            "Skerry, the peers' NumPy batch fitness": with_skerry(Problem(Bits(LENGTH), score_batch)),
            "Skerry, the peers' fitness of one genome": with_skerry(
                Problem.per_genome(Bits(LENGTH), lambda genome: score_one(genome.tolist()))
            ),
            "DEAP, tuned, NumPy batch fitness": tuned_deap,
            "DEAP, stock": stock_deap,
            "pymoo, NumPy batch fitness": with_pymoo,
            "pygmo": with_pygmo,
        }
    )
    skerry = next(iter(measured.values()))
    rows = [(name, rate, skerry / rate) for name, rate in measured.items()]
    harness.show("The classic GA on hpv", ("", "evaluations per CPU second", "Skerry's lead"), rows)


if __name__ == "__main__":
    main()
