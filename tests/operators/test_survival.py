import numpy as np
import pytest
from helpers import context_of, dominates, population_of, trade_off

from skerry.operators import Coverage, Elitism, GenerationGap, Grid, Nsga2, ReferenceDirections, Truncation
from skerry.operators.ranking.crowding import least_crowded
from skerry.operators.ranking.ordering import COUNTED_RUN, order_by
from skerry.operators.ranking.pareto import non_dominated
from skerry.operators.survival.reference_directions import directions
from skerry.problems.compiled.random import random_state


def survivors(survival, residents, children, context=None, seed=1):
    context = context or context_of(residents, trade_off())
    return residents.take_with(children, survival.survive(random_state(seed), residents, children, context))


@pytest.mark.parametrize(
    ("survival", "children", "expected"),
    [
        (GenerationGap(gap=0.5), [9, 0], [0, 1, 2, 9]),
        (GenerationGap(gap=1), [9, 8, 7, 6], [6, 7, 8, 9]),
        (Elitism(elites=1), [9, 8, 7, 6], [1, 6, 7, 8]),
        (Truncation(), [9, 0, np.nan, 2.5], [0, 1, 2, 2.5]),
    ],
)
def test_survival_by_score(survival, children, expected):
    assert survival.offspring(4) == len(children)
    assert survivors(survival, population_of([1, 2, 3, 4]), population_of(children)).score.tolist() == expected


@pytest.mark.parametrize("count", [0, 1, COUNTED_RUN - 1, COUNTED_RUN, COUNTED_RUN + 1, 1000])
def test_order_by_is_a_stable_sort(count):
    values = np.random.default_rng(count).choice([-np.inf, -1, 0, 0.5, 2, 7, np.inf], count)
    assert order_by(values).tolist() == np.argsort(values, kind="stable").tolist()


@pytest.mark.parametrize("objectives", [1, 2, 3, 4])
@pytest.mark.parametrize("levels", [3, 12, 10**6])
def test_the_front_is_what_comparing_every_pair_gives(objectives, levels):
    for seed in range(5):
        points = np.random.default_rng(seed).integers(0, levels, (90, objectives)).astype(float)
        expected = [
            row
            for row, point in enumerate(points)
            if not any(dominates(other, point) for other in points) and not (points[:row] == point).all(axis=1).any()
        ]
        assert sorted(non_dominated(points, np.zeros(90))) == expected


def test_only_the_least_violating_are_on_the_front():
    points = np.array([[0.0, 0], [1, 2], [2, 1]])
    assert non_dominated(points, np.array([2.0, 1, 1])).tolist() == [1, 2]
    assert non_dominated(points, np.full(3, np.inf)).tolist() == []


@pytest.mark.parametrize("weak", [False, True])
@pytest.mark.parametrize("objectives", [2, 3])
def test_nsga2_keeps_whole_fronts_in_order(objectives, weak):
    beats = (lambda one, other: all(one < other)) if weak else dominates
    points = np.random.default_rng(objectives).integers(0, 9, (80, objectives)).astype(float)
    ranks, left = {}, {tuple(point) for point in points}
    while left:
        front = {p for p in left if not any(beats(np.array(q), np.array(p)) for q in left)}
        ranks |= dict.fromkeys(front, max(ranks.values(), default=-1) + 1)
        left -= front
    kept = survivors(Nsga2(weak=weak), population_of(points[:40]), population_of(points[40:]))
    assert [ranks[tuple(point)] for point in kept.objectives] == sorted(ranks[tuple(point)] for point in points)[:40]


def test_nsga2_puts_the_infeasible_after_the_feasible():
    kept = survivors(Nsga2(), population_of([[9, 9], [0, 0], [np.nan, 0]], [0, 2, 0]), population_of([[1, 1]], [1]))
    assert kept.violation.tolist() == [0, 1, 2]


@pytest.mark.parametrize("objectives", [2, 3])
def test_thinning_removes_the_most_crowded_one_at_a_time(objectives):
    points = np.random.default_rng(0).dirichlet(np.ones(objectives), 60)
    scaled, rows = points / np.ptp(points, axis=0), list(range(60))
    while len(rows) > 20:
        distance = np.zeros(len(rows))
        for values in scaled[rows].T:
            order = np.argsort(values)
            distance[order] += [np.inf, *(values[order[2:]] - values[order[:-2]]), np.inf]
        del rows[distance.argmin()]
    assert sorted(least_crowded(points, np.arange(60), 20)) == rows


def test_the_grid_keeps_one_per_cell_within_slack_of_the_front():
    residents, children = population_of([[1, 5], [2, 4]]), population_of([[1, 6], [2, 3], [3, 4], [4, 5]])
    kept = survivors(Grid(slack=1), residents, children)
    assert sorted(kept.objectives.tolist()) == [[1, 5], [2, 3], [3, 4]]


def test_noise_lets_a_worse_child_in_at_the_stated_odds():
    cells = np.arange(4000.0)
    residents, children = population_of(np.c_[cells, -cells]), population_of(np.c_[cells, 2 - cells])
    kept = survivors(Grid(noise=1, slack=3), residents, children)
    assert (kept.score == 2).mean() == pytest.approx(np.exp(-2), abs=0.015)


def test_the_grid_remembers_its_best_front_while_occupants_drift():
    grid, population = Grid(noise=1000, slack=3), population_of([[1, 0]])
    context = context_of(population, trade_off())
    for step in range(1, 9):
        population = survivors(grid, population, population_of([[1, step]]), context, seed=step)
    assert population.objectives.tolist() == [[1, 3]]


@pytest.mark.parametrize(
    ("objectives", "most", "count"), [(1, 9, 1), (2, 100, 100), (3, 100, 91), (8, 156, 156), (9, 4, 1)]
)
def test_reference_directions_are_distinct_unit_vectors(objectives, most, count):
    lines = directions(objectives, most).T
    assert len(np.unique(lines.round(9), axis=0)) == len(lines) == count
    assert np.linalg.norm(lines, axis=1) == pytest.approx(1)


def test_each_reference_direction_keeps_the_point_that_lies_on_it():
    lines = directions(3, 28).T
    on_lines, others = lines / lines.sum(axis=1, keepdims=True), np.random.default_rng(0).dirichlet(np.ones(3), 200)
    units = np.array([1e-6, 1, 1e6])
    kept = survivors(ReferenceDirections(), population_of(on_lines * units), population_of(others * units))
    assert sorted(kept.objectives.tolist()) == sorted((on_lines * units).tolist())


@pytest.mark.parametrize("survival", [Coverage(), ReferenceDirections()], ids=lambda survival: survival.name)
def test_fronts_come_in_order_and_then_the_least_violating(survival):
    residents = population_of([[0, 0], [np.nan, 0], [2, np.inf], [0, 0]], [3, 0, 0, 2])
    kept = survivors(survival, residents, population_of([[1, 1], [2, 2]]))
    assert (kept.objectives.tolist(), kept.violation[-1]) == ([[1, 1], [2, 2], [2, np.inf], [0, 0]], 2)
