"""Islands that are asked for by number are all at work, and share what they find."""

import itertools

import numpy as np
import pytest
from helpers import assert_same_run, distance, one_max

from skerry import Integers, Permutations, Problem, Reals, evolve, resume
from skerry.operators.ranking.distinct import distinct_rows


def rugged(genomes):
    return (genomes**2 + 20 * np.sin(np.pi * genomes) ** 2).sum(axis=1)


PROBLEMS = {
    "reals": Problem(Reals([-5] * 3, 5), rugged),
    "bits": one_max(),
    "orders": Problem(Permutations(12), lambda genomes: abs(np.diff(genomes.astype(int))).sum(axis=1)),
    "integers": Problem(Integers([-99] * 3, 99), distance),
    "front": "zdt1",
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_all_spend_the_same_and_an_extended_run_equals_one_made_at_once(name):
    problem, settings = PROBLEMS[name], {"seed": 1, "islands": 3, "migration": {"every": 2}}
    at_once = evolve(problem, evaluations=900, **settings)
    assert at_once.summary["island_evaluations"] == [300] * 3
    assert set(at_once.table("migrations")["destination"].to_pylist()) == {0, 1, 2}
    evolve(problem, evaluations=401, out="run", **settings)
    assert_same_run(resume("run", None if name == "front" else problem, evaluations=900), at_once)


def test_workers_change_nothing_and_their_use_is_told():
    alone, spread = (
        evolve(PROBLEMS["reals"], seed=1, islands=5, evaluations=20_000, workers=count) for count in (None, 2)
    )
    assert_same_run(alone, spread)
    assert spread.about["usage"]["workers"] == 2
    assert 0 < spread.about["usage"]["share"] <= 1


def test_the_best_solutions_are_distinct_optima():
    best = evolve(PROBLEMS["reals"], seed=1, islands=4, evaluations=40_000).table("best").to_pylist()
    points = np.array([row["genome"] for row in best if row["best_of"] == "run"])
    assert len(points) == 10
    assert abs(points[0]).max() < 1e-4
    assert min(np.linalg.norm(one - other) for one, other in itertools.combinations(points, 2)) > 0.3


@pytest.mark.parametrize("seed", range(10))
def test_distinct_rows_against_plain_code(seed):
    random = np.random.default_rng(seed)
    points, score, violation = random.random((60, 2)), random.random(60), random.choice([0, 0, 1, np.inf], 60)
    kept = []
    for row in np.lexsort((score, violation)):
        if violation[row] < np.inf and all(np.mean((points[row] - points[other]) ** 2) > 0.1**2 for other in kept):
            kept.append(row)
    assert distinct_rows(points, violation, score, 0.1, 0.0, 12).tolist() == kept[:12]


def test_no_round_of_a_large_population_keeps_the_other_islands_waiting():
    sizes = []

    def counted(genomes):
        sizes.append(len(genomes))
        return (genomes - 1.3) ** 2 @ np.arange(1, 11)

    problem, settings = Problem(Reals([-5] * 10, 5), counted), {"seed": 1, "islands": 24}
    at_once = evolve(problem, evaluations=24_000, **settings)
    assert max(sizes) == 100
    evolve(problem, evaluations=12_000, out="run", **settings)
    assert_same_run(resume("run", problem, evaluations=24_000), at_once)
