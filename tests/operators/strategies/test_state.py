"""The states that release 0.2.0 stored, which an interrupted run's journal is replayed from."""

import numpy as np
import pytest
from helpers import ROOT

from skerry import Bits, Integer, Permutations, Problem, Real, Reals, Variables
from skerry.operators import Brood, Context, PackedStrategy, built_in_operators
from skerry.operators.survival.by_score import leader_and_brood
from skerry.problems.assessment import assess
from skerry.problems.compiled.random import random_state

STORED = ROOT / "tests" / "fixtures" / "states-of-format-2.npz"  # `context.memory` after `searched`, by that release


def bumpy(genomes):
    return sum((column * (place + 1) - 0.7) ** 2 % 3 for place, column in enumerate(genomes.T))


BOX = Problem(Reals([-1] * 3, 2), bumpy, constraints=lambda g: g[:, :2] - 1)
NAMED = Problem(Variables(x=Real(0, 1), n=Integer(1, 40)), lambda v: (v["x"] * v["n"] - 3.3) ** 2 + v["n"] % 7)
FRONT = Problem(BOX.space, lambda g: (bumpy(g), g[:, 0]), objectives=("a", "b"), equalities=lambda g: g[:, 1] - g[:, 2])
CASES = {
    **{name: (name, BOX, 150) for name in ("cma_es", "differential_evolution", "local_search", "coordinate_search")},
    "surrogate": ("surrogate", NAMED, 8),
    "mixed_search": ("mixed_search", NAMED, 90),
    "genetic": ("genetic", Problem(Bits(20), bumpy), 30),
    "bits": ("annealer", Problem(Bits(8), bumpy), 12),
    "orders": ("annealer", Problem(Permutations(6), bumpy), 30),
    "front": ("pareto_search", FRONT, 10),
}


def rounds(strategy, random, context, count):
    asked = []
    for _ in range(count):
        genomes = strategy.ask(random, context)
        found = assess(context.problem, genomes)
        brood = Brood.scored(context.problem, context.weights, genomes, found.objectives, found.violation)
        brood.evaluation = found
        context.evaluations += len(brood)
        strategy.tell(random, brood, context)
        if not strategy.keeps_population:
            context.population = leader_and_brood(context.population, brood)
        asked += genomes.tolist()
    return asked


def searched(case):
    name, problem, count = CASES[case]
    strategy, random = built_in_operators(PackedStrategy)[name](), random_state(1)
    context = Context(problem, 0, weights=np.ones(len(problem.objectives)))
    rounds(strategy, random, context, count)
    return strategy, random, context


@pytest.mark.parametrize("case", CASES)
def test_a_stored_state_goes_on_as_the_live_one_does_and_that_of_format_2_goes_on(case):
    strategy, random, live = searched(case)
    with np.load(STORED) as stored:
        old = {key.removeprefix(f"{case}/"): stored[key] for key in stored if key.startswith(f"{case}/")}
    restored, from_old = (
        Context(live.problem, 0, live.population, memory, live.weights, evaluations=live.evaluations)
        for memory in ({key: array.copy() for key, array in live.stored().items()}, old)
    )
    first, again, after_old = (
        rounds(strategy, random.copy(), one, CASES[case][2]) for one in (live, restored, from_old)
    )
    assert again == first
    assert len(after_old) >= CASES[case][2]  # its rounds may have had another size
    assert old.keys() & from_old.stored().keys()
