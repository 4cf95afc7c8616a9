import itertools
import math

import numpy as np
import pytest
from helpers import assert_same_run, one_max

from skerry import Binary, Bits, Choice, Permutations, Problem, Real, Segments, SkerryError, Variables, evolve, resume
from skerry.operators.bits.linkage import linkage_tree
from skerry.operators.strategies.annealing import adjacency, order_moves
from skerry.operators.strategies.annealing.state import NOTE
from skerry.problems.compiled.random import random_state


def search(problem, **settings):
    return evolve(problem, backend="local", **{"seed": 1, "checks_noise": False} | settings)


def tried(result):
    return np.array(result.table("evaluations")["genome"].to_pylist())


def loss(result):
    return result.best.objectives["loss"]


def round_trip(cities):
    """Points on a circle, so that the shortest tour is the polygon."""
    points = np.exp(2j * np.pi * np.random.default_rng(0).permutation(cities) / cities)
    problem = Problem(Permutations(cities), lambda g: abs(points[g] - points[np.roll(g, 1, axis=1)]).sum(axis=1))
    return problem, 2 * cities * np.sin(np.pi / cities)


def hidden_string(length, scale=1.0):
    wanted = np.random.default_rng(0).random(length) < 0.5
    return Problem(Bits(length), lambda g: scale * (g != wanted).sum(axis=1))


@pytest.mark.parametrize("shape", range(5))
@pytest.mark.parametrize("is_one_way", [False, True])
def test_models_that_know_all_costs_predict_the_rise_of_every_move(shape, is_one_way):
    order, costs = np.array([3, 0, 6, 2, 7, 5, 1, 4]), np.random.default_rng(0).random((8, 8))
    costs = costs if is_one_way else costs + costs.T
    two_way, one_way = adjacency.empty_model(8, False), adjacency.empty_model(8, True)
    two_way[0], one_way[0] = (1e-30, 1000), (0 if is_one_way else 1, 1000)
    for pair in itertools.permutations(range(8), 2):
        row = adjacency._row_of(*pair)
        one_way[row, adjacency.COST] = two_way[(row + 1) // 2, adjacency.COST] = costs[pair]

    def total(items):
        return sum(costs[pair] for pair in itertools.pairwise(items))

    for first, last in itertools.combinations(range(1, 7), 2):
        for split in range(first + 1, last + 1):
            head, tail = list(order[first:split]), list(order[split : last + 1])
            both = head + tail
            stretch = [both[::-1], tail + head, [both[-1], *both[1:-1], both[0]], tail + head[::-1], tail[::-1] + head]
            child, note = order.copy(), np.zeros(1, NOTE).view(np.recarray)[0]
            order_moves._note_pairs(order, (first, split, last, shape), note)
            order_moves._make(child, (first, split, last, shape))
            assert child.tolist() == [*order[:first], *stretch[shape], *order[last + 1 :]]
            predicted = adjacency.sure_rise(two_way, one_way, order, note, -np.inf)
            assert predicted == pytest.approx(total(child) - total(order))


@pytest.mark.parametrize(
    ("space", "size"),
    [
        *((Bits(1), 2), (Bits(9), 512), (Bits(1, max_ones=1), 1), (Bits(70, max_ones=2), 70 + math.comb(70, 2))),
        *((Permutations(2), 2), (Permutations(6), 720)),
    ],
    ids=str,
)
@pytest.mark.parametrize("settings", [{}, {"batch": 7}], ids=["plain", "side by side"])
def test_a_small_space_is_tried_once_over_and_the_run_ends(space, size, settings):
    result = search(Problem(space, lambda g: np.sin(g @ np.arange(1, space.length + 1))), evaluations=9000, **settings)
    assert (result.evaluations, len(np.unique(tried(result), axis=0)), result.stopped_by) == (size, size, "exhaustion")


def test_without_settings_it_ends_soon_at_the_optimum():
    result = search(one_max(64))
    assert (loss(result), result.stopped_by) == (0, "convergence")
    assert result.evaluations < 50_000


def evaluations_to_solve(problem, **settings):
    """The median of five seeds, since one seed can take three times as long as another."""
    results = [search(problem, seed=seed, evaluations=60_000, target=0, **settings) for seed in range(1, 6)]
    assert not any(map(loss, results))
    return np.median([result.evaluations for result in results])


def test_moves_are_merged_so_that_a_long_string_takes_few_sweeps():
    assert evaluations_to_solve(hidden_string(2000)) < 20_000  # without merging, about 50,000


def test_the_scale_of_the_fitness_does_not_matter():
    usual, tiny, huge = (evaluations_to_solve(hidden_string(200, scale)) for scale in (1, 1e-200, 1e200))
    assert tiny == usual == huge


@pytest.mark.parametrize("budget", [1, 20, 333])
def test_a_small_budget_is_spent_whole_and_on_distinct_genomes(budget):
    assert len(np.unique(tried(search(hidden_string(40), evaluations=budget, islands=1)), axis=0)) == budget


def test_a_tight_knapsack_ends_feasible_and_near_the_greedy_value():
    value, weight = np.random.default_rng(0).integers(1, 100, (2, 1000)).astype("f4")
    room, order = int(weight.sum() * 0.1), np.argsort(-value / weight)
    greedy = value[order][weight[order].cumsum() <= room].sum()
    problem = Problem(Bits(1000), lambda b: b @ value, maximize=True, constraints=lambda b: b @ weight - room)
    best = search(problem, target=0.99 * float(greedy) + 1).best
    assert best.feasible
    assert best.objectives["loss"] > 0.99 * greedy


@pytest.mark.parametrize("skip_infeasible", [False, True])
def test_an_equality_is_met_at_the_least_cost(skip_infeasible):
    costs = np.random.default_rng(0).permutation(60)
    problem = Problem(
        Bits(60), lambda g: g @ costs, equalities=lambda g: g.sum(axis=1) - 5, skip_infeasible=skip_infeasible
    )
    result = search(problem, evaluations=20_000, target=10)
    assert (result.best.feasible, loss(result)) == (True, 10)


def test_subsets_keep_to_their_limit():
    values = np.random.default_rng(0).permutation(300)
    result = search(Problem(Bits(300, max_ones=4), lambda g: -(g @ values)), evaluations=8000)
    assert set(tried(result).sum(axis=1)) == {1, 2, 3, 4}
    assert loss(result) == -(299 + 298 + 297 + 296)


def test_coded_numbers_cross_the_cliffs_of_the_binary_code():
    problem = Problem(Segments(Binary(0, 1023, whole=True, count=6)), lambda x: abs(x - 512).sum(axis=1))
    assert loss(search(problem, strategy="annealer", evaluations=5000, target=0)) == 0


def test_a_tour_is_untangled():
    problem, shortest = round_trip(60)
    assert loss(search(problem, evaluations=15_000, target=shortest + 1e-9)) == pytest.approx(shortest)


def test_a_noisy_fitness_is_measured_again_rather_than_remembered():
    rng = np.random.default_rng(0)
    problem = Problem(Bits(6), lambda g: (~g).sum(axis=1) + rng.normal(0, 0.3, len(g)), noisy=True)
    genomes = tried(search(problem, strategy="annealer", evaluations=600))
    distinct, counts = np.unique(genomes, axis=0, return_counts=True)
    assert len(genomes) > 64
    assert distinct[counts.argmax()].all()


def test_it_starts_from_an_initial_solution():
    problem, _ = round_trip(30)
    second = tried(search(problem, initial=[list(range(30))], evaluations=2))[1]
    assert 0 < (abs(np.diff(second)) != 1).sum() <= 4


def test_one_way_costs_are_learnt():
    rng = np.random.default_rng(0)
    costs, best = rng.uniform(1, 100, (25, 25)), rng.permutation(25)
    costs[best, np.roll(best, -1)] = 0
    problem = Problem(Permutations(25), lambda g: costs[g, np.roll(g, -1, axis=1)].sum(axis=1))
    assert evaluations_to_solve(problem) < 8000


def scattered(length, by_hits):
    """A function of which bits are right, in an order that the search cannot know."""
    rng = np.random.default_rng(0)
    wanted, order = rng.random(length) < 0.5, rng.permutation(length)
    return Problem(Bits(length), lambda g: by_hits((g == wanted)[:, order]))


@pytest.mark.parametrize("settings", [{}, {"batch": 32}, {"islands": 4}], ids=str)
def test_traps_are_solved_wherever_their_bits_lie(settings):
    def traps(hits):
        right = hits.reshape(len(hits), -1, 5).sum(axis=2)
        return np.where(right == 5, 0, right + 1).sum(axis=1)

    assert loss(search(scattered(60, traps), evaluations=50_000, target=0, **settings)) == 0


def test_the_annealer_flips_together_the_bits_that_matter_least():
    def whole_blocks_in_turn(hits):
        done = hits.reshape(len(hits), -1, 3).all(axis=2).cumprod(axis=1).sum(axis=1)
        current = np.pad(hits, ((0, 0), (0, 3))).reshape(len(hits), -1, 3)[np.arange(len(hits)), done]
        return 4 * (20 - done) + current.sum(axis=1)  # within the first unfinished block, each hit misleads

    assert evaluations_to_solve(scattered(60, whole_blocks_in_turn), strategy="annealer") < 15_000


@pytest.mark.parametrize("length", [12, 200, 1500])
def test_a_linkage_tree_holds_the_groups_of_bits_that_go_together_and_none_of_their_parts(length):
    rng, space = np.random.default_rng(length), Bits(length)
    groups, bits = rng.permutation(length)[:12].reshape(3, 4), np.zeros((100, length), bool)
    bits[:, groups] = rng.random((100, 3, 1)) < 0.5
    clusters = [
        set(np.flatnonzero(one)) for one in space.decode(linkage_tree(random_state(1), space.encode(bits), length))
    ]
    assert sorted(map(sorted, clusters[:3])) == sorted(map(sorted, groups))
    assert [len(one) for one in clusters] == [4, 4, 4, 8]


def choices(count, options, by_rows):
    space = Variables({f"v{place}": Choice(list(range(options))) for place in range(count)})
    return Problem(space, lambda v: by_rows(np.column_stack(list(v.values()))))


@pytest.mark.parametrize("settings", [{}, {"batch": 8}], ids=str)
def test_many_choices_are_annealed_and_never_repeated(settings):
    wanted = np.random.default_rng(0).permutation(30) % 5

    def misplaced_in_equal_groups(rows):  # from a balanced genome, only an exchange gains
        return (rows != wanted).sum(axis=1) + 5 * abs((rows[..., None] == np.arange(5)).sum(axis=1) - 6).sum(axis=1)

    result = search(choices(30, 5, misplaced_in_equal_groups), evaluations=12_000, target=0, **settings)
    assert loss(result) == 0
    assert len(np.unique(tried(result), axis=0)) == result.evaluations


@pytest.mark.parametrize("settings", [{}, {"strategy": "annealer"}], ids=str)
def test_a_small_space_of_choices_is_exhausted(settings):
    result = search(choices(10, 2, lambda rows: np.sin(rows @ np.arange(10))), evaluations=5000, **settings)
    assert (result.evaluations, result.stopped_by) == (1024, "exhaustion")


def test_the_annealer_refuses_other_variables():
    with pytest.raises(SkerryError, match="only if all are a Choice"):
        search(Problem(Variables(x=Real(0, 1)), lambda v: v["x"]), strategy="annealer")


def test_with_a_core_each_many_islands_do_not_delay_the_answer():
    assert evaluations_to_solve(hidden_string(300), islands=8) / 8 <= 4000


@pytest.mark.parametrize("problem", [hidden_string(80), round_trip(20)[0]], ids=["bits", "permutations"])
def test_an_extended_run_equals_one_made_at_once(problem):
    search(problem, generations=130, out="run")
    assert_same_run(resume("run", problem, generations=400, backend="local"), search(problem, generations=400))
