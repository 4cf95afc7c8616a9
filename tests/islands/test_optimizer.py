import sys
import time

import numpy as np
import pytest
from helpers import MIXED_ISLANDS, assert_same_run, in_new_process, sphere, trade_off

from skerry import (
    Binary,
    Bits,
    Choice,
    Gray,
    Integer,
    Integers,
    Optimizer,
    Permutations,
    Problem,
    Real,
    Reals,
    Segments,
    SkerryError,
    Variables,
    evolve,
)

SPACE = sphere().space


def driven(optimizer, function, rounds=10**9):
    while not optimizer.done and (rounds := rounds - 1) >= 0:
        optimizer.tell(function(optimizer.ask()))
    return optimizer


@pytest.mark.parametrize(
    "settings",
    [
        {"evaluations": 500},
        {"evaluations": 300, "batch": 8},
        {"evaluations": 200, **MIXED_ISLANDS},
        {"generations": 30, "strategy": "generational", "population": 3},
        {"target": 0.5},
    ],
    ids=range(5),
)
def test_it_gives_the_answer_of_evolve(settings):
    problem = sphere()
    told = driven(Optimizer(SPACE, seed=2, name=problem.name, **settings), problem.function).result()
    assert_same_run(told, evolve(problem, seed=2, backend="local", **settings))


def test_several_objectives_and_constraints_by_function_or_by_name():
    inner = trade_off()

    def fitness(genomes):
        cost, lack = inner.function(genomes)
        return {"cost": cost, "lack": lack, "ones": genomes.sum(axis=1) - 12, "first": genomes[:, 0]}

    options = {"objectives": inner.objectives, "constraints": ["ones", lambda g: 3 - g.sum(axis=1)], "name": "fitness"}
    told = driven(Optimizer(inner.space, seed=1, generations=8, **options), fitness).result()
    assert_same_run(told, evolve(Problem(inner.space, fitness, **options), seed=1, generations=8))
    assert told.best.constraints["ones"] == told.best.genome.sum() - 12
    assert told.best.extras == {"first": told.best.genome[0]}


def test_it_asks_for_no_infeasible_genome_if_those_are_skipped():
    def fitness(genomes):
        assert len(genomes)
        assert (genomes[:, 0] >= 4).all()
        return sphere().function(genomes)

    options = {"constraints": lambda g: 4 - g[:, 0], "skip_infeasible": True, "name": "fitness"}
    told = driven(Optimizer(SPACE, seed=1, evaluations=200, **options), fitness).result()
    assert_same_run(told, evolve(Problem(SPACE, fitness, **options), seed=1, evaluations=200))


def test_a_batch_is_asked_for_at_once():
    assert len(Optimizer(SPACE, batch=32, evaluations=1000).ask()) >= 32


def test_a_look_at_the_result_on_the_way_shows_all_that_was_told_and_changes_nothing():
    optimizer, told = Optimizer(SPACE, seed=1, evaluations=400, name=sphere().name), []
    while not optimizer.done:
        told.extend(values := sphere().function(optimizer.ask()))
        optimizer.tell(values)
        assert (optimizer.result().best.objectives["loss"], optimizer.result().evaluations) == (min(told), len(told))
    assert_same_run(optimizer.result(), evolve(sphere(), seed=1, evaluations=400))


def test_a_wrong_answer_changes_nothing():
    optimizer = Optimizer(Reals([0], [1]), seed=1, strategy="generational", population=4, islands=1, generations=0)
    with pytest.raises(SkerryError, match="Call ask first"):
        optimizer.tell([1])
    genomes = optimizer.ask()
    with pytest.raises(SkerryError, match=r"shape \(4,\)"):
        optimizer.tell([1, 2])
    assert np.array_equal(optimizer.ask(), genomes)
    optimizer.tell([3, np.nan, 1, 2])
    assert optimizer.result().best.genome == genomes[2]
    with pytest.raises(SkerryError, match="done"):
        optimizer.ask()


def test_with_a_folder_it_goes_on_where_it_was_closed_and_asks_nothing_twice():
    asked = []

    def function(genomes):
        asked.extend(genomes)
        return sphere().function(genomes)

    settings = {"seed": 1, "evaluations": 150, "name": sphere().name, **MIXED_ISLANDS}
    for rounds in (2, 9, 10**9):
        with Optimizer(SPACE, out="run", **settings) as optimizer:
            driven(optimizer, function, rounds)
    assert len(asked) == 150
    assert_same_run(optimizer.result(), evolve(sphere(), seed=1, evaluations=150, **MIXED_ISLANDS))
    assert Optimizer(SPACE, out="run", **settings).done


NAMED = Variables(x=Real(-5, 5), y=Real(0.1, 10, log=True), n=Integer(0, 9), kind=Choice(["a", "b", "c"]))
LABORATORIES = {  # with what 400 evaluations must reach
    "reals": (SPACE, lambda g: float(((g - 1) ** 2).sum()), 1e-4),
    "named": (NAMED, lambda v: (v["x"] - 1) ** 2 + (v["y"] - 2) ** 2 + abs(v["n"] - 4) + (v["kind"] != "b"), 0.01),
    "bits": (Bits(20), lambda g: int((~g).sum()), 1),
    "orders": (Permutations(7), lambda g: int(abs(g[1:] - g[:-1]).sum()), 7),
}


def each(genomes):
    if not isinstance(genomes, dict):
        return list(genomes)
    return [dict(zip(genomes, row, strict=True)) for row in zip(*genomes.values(), strict=True)]


def work_through(optimizer, function, outstanding, most=10**9):
    """Six at a time, of which a few end in any order and some fail. Returns the values told."""
    rng, told = np.random.default_rng(len(outstanding)), []
    while not optimizer.done and len(told) < most:
        if len(outstanding) < 6:
            outstanding += each(optimizer.ask(6 - len(outstanding)))
        ended = [
            outstanding.pop(rng.integers(len(outstanding))) for _ in range(min(len(outstanding), 1 + len(told) % 2))
        ]
        told += (values := [function(genome) if rng.random() > 0.05 else None for genome in ended])
        optimizer.tell(ended, values)
    return told


@pytest.mark.parametrize("batch", [None, 6])
@pytest.mark.parametrize("name", LABORATORIES)
def test_results_come_in_any_order_a_few_at_a_time_and_some_fail(name, batch):
    (space, function, goal), outstanding = LABORATORIES[name], []
    optimizer = Optimizer(space, seed=1, evaluations=400, batch=batch)
    told, result = work_through(optimizer, function, outstanding), optimizer.result()
    assert (len(told), len(result.table("evaluations")), result.evaluations, outstanding) == (400, 400, 400, [])
    assert result.summary["failed_evaluations"] == told.count(None)
    assert result.best.objectives["loss"] == min(value for value in told if value is not None) <= goal


@pytest.mark.parametrize("name", LABORATORIES)
def test_it_gives_as_many_as_are_asked_for_before_any_result_but_no_more_than_the_budget(name):
    optimizer = Optimizer(LABORATORIES[name][0], seed=1, evaluations=100)
    asked = [each(optimizer.ask(count)) for count in (1, 1, 20, 200, 1)]
    assert [len(genomes) for genomes in asked] == [1, 1, 20, 78, 0]
    assert len({str(genome) for genomes in asked for genome in genomes}) == 100


@pytest.mark.parametrize("name", LABORATORIES)
def test_reopened_it_takes_the_results_that_were_outstanding_and_has_lost_nothing(name):
    (space, function, _), outstanding, told = LABORATORIES[name], [], []
    while not (optimizer := Optimizer(space, seed=1, evaluations=150, out="run")).done:
        assert not told or optimizer.result().evaluations == len(told)
        for genome in outstanding:
            told.append(function(genome))
            optimizer.tell(genome, told[-1])
        told += work_through(optimizer, function, outstanding := [], most=35)
    values = optimizer.result().table("evaluations")["loss"].to_pylist()
    assert sorted(value for value in values if value == value) == sorted(value for value in told if value is not None)
    assert len(values) == 150


def test_genomes_that_it_never_asked_for_count_and_lead_the_search():
    def needle(v):
        return min(abs(v["x"] - 3.21) * 50, 5) + (v["n"] != 7)

    optimizer = Optimizer(NAMED, seed=1, evaluations=80)
    hint = {"x": 3.25, "y": 1.0, "n": 7, "kind": "c"}
    optimizer.tell(hint, needle(hint))
    assert (optimizer.result().best.variables, optimizer.result().evaluations) == (hint, 1)
    while not optimizer.done:
        genomes = optimizer.ask(4)
        optimizer.tell(genomes, [needle(one) for one in each(genomes)])
    assert optimizer.result().best.objectives["loss"] < 0.5
    assert len(optimizer.result().table("evaluations")) == optimizer.result().evaluations == 80


def test_a_result_that_never_comes_holds_nothing_up():
    optimizer = Optimizer(SPACE, seed=1, evaluations=500)
    lost = optimizer.ask(3)
    while len(genomes := optimizer.ask(5)):
        optimizer.tell(genomes, sphere().function(genomes))
    assert optimizer.result().best.objectives["loss"] < 1e-3
    optimizer.tell(lost, [None] * 3)
    while not optimizer.done:
        optimizer.tell(sphere().function(optimizer.ask()))
    assert optimizer.result().evaluations == 500


@pytest.mark.parametrize(
    ("genomes", "values", "message"),
    [
        ([[0, 0, 0], [1, 1, 1]], [1.0], "2"),
        ([9, 0, 0], 1.0, "from -5 to 5"),
        ([0, 0], 1.0, "3 genes"),
        (3.0, 1.0, "first"),
    ],
)
def test_genomes_and_values_that_do_not_fit_are_refused_and_change_nothing(genomes, values, message):
    optimizer = Optimizer(SPACE, seed=2, evaluations=100, name=sphere().name)
    with pytest.raises(SkerryError, match=message):
        optimizer.tell(genomes, values)
    assert_same_run(driven(optimizer, sphere().function).result(), evolve(sphere(), seed=2, evaluations=100))


def test_a_value_that_has_several_codes_is_recognised():
    optimizer = Optimizer(Segments(Binary(1, 20, whole=True), Gray(-5, 5)), seed=1, evaluations=200)
    assert len(work_through(optimizer, lambda genome: float(genome.sum()), [])) == optimizer.result().evaluations == 200


@pytest.mark.parametrize("space", [Permutations(3), Bits(6), Integers([0, 0], [3, 3])], ids=repr)
def test_no_genome_of_a_small_space_is_paid_for_twice(space):
    optimizer, paid = Optimizer(space, seed=1, evaluations=200, noisy=False), []
    work_through(optimizer, lambda genome: paid.append(genome.tobytes()) or float(genome @ range(len(genome))), [])
    assert len(paid) == len(set(paid))


def test_past_its_time_it_still_takes_what_is_outstanding():
    optimizer = Optimizer(SPACE, seed=1, seconds=0.05)
    told, result = work_through(optimizer, lambda genome: time.sleep(0.002) or genome.sum(), []), optimizer.result()
    assert (result.stopped_by, result.evaluations, len(result.table("evaluations"))) == ("time", len(told), len(told))


@pytest.mark.parametrize("values", [np.array([[1, 2], None], object), [(1, 2), (1, None)], ([1, 1], [2, None])])
def test_none_is_a_failure_wherever_it_stands(values):
    optimizer = Optimizer(SPACE, objectives=("a", "b"), seed=1, evaluations=2)
    optimizer.tell(optimizer.ask(2), values)
    assert optimizer.result().summary["failed_evaluations"] == 1


def test_a_program_may_end_without_closing_it():
    program = "from skerry import *; o = Optimizer(Bits(30), out='run'); o.tell(o.ask(3), [1, 2, 3])"
    assert "Traceback" not in in_new_process("-c", program, command=[sys.executable]).stderr
    assert Optimizer(Bits(30), out="run").result().evaluations == 3
