"""What every run promises about its result and its logs."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import assert_same_run, dominates, one_max, sphere, trade_off, zeros

from skerry import Bits, Problem, SkerryError, evolve, open_run
from skerry.islands.coordinator import schedule
from skerry.islands.island import generation_log


def remembering(problem):
    """The problem, and a list that fills with every batch of objectives it returns."""
    seen, inner = [], problem.function

    def function(genomes):
        seen.append(np.atleast_2d(inner(genomes)).T.astype(float))
        return seen[-1]

    problem.function = function
    return problem, seen


def test_the_example_of_five_lines():
    result = evolve(
        Problem(Bits(64), zeros), seed=1, islands=4, strategy="generational", population=100, generations=200
    )
    assert result.best.objectives == result.best["objectives"] == {"loss": 0}
    assert result.best.genome.tolist() == [True] * 64
    assert (len(result.front), result.evaluations, result.stopped_by) == (1, 4 * 100 * 201, "generations")


@pytest.mark.parametrize("survival", ["elitism", "generation_gap", "truncation", "nsga2", "grid"])
@pytest.mark.parametrize("scores", list(itertools.permutations([1, 3, np.nan])))
def test_nan_never_leads(scores, survival):
    problem = Problem(Bits(2), lambda g: np.array(scores)[np.minimum(g @ [1, 2], 2)])
    result = evolve(problem, seed=1, islands=2, population=30, generations=4, survival=survival)
    assert result.front.objectives.tolist() == [[1]]
    assert set(result.table("generations")["best_loss"].to_pylist()) == {1}
    assert result.summary["failed_evaluations"] > 0


def test_a_run_of_nothing_but_nan_says_so():
    with pytest.raises(SkerryError, match="gave NaN"):
        evolve(Problem(Bits(4), lambda g: np.full(len(g), np.nan)), generations=30)


def test_the_result_is_the_best_ever_seen():
    problem, seen = remembering(one_max(200))
    wandering = {"survival": {"name": "generation_gap", "gap": 1}, "mutation": {"rate": 0.5}}
    result = evolve(problem, seed=1, population=10, generations=60, **wandering)
    assert result.best.objectives["loss"] == np.concatenate(seen).min() < np.concatenate(seen[-4:]).min()
    assert result.evaluations == len(np.concatenate(seen))


@pytest.mark.parametrize("preset", ["default", "sga", "nsga2"])
def test_the_front_is_that_of_everything_evaluated_and_scores_the_same_again(preset):
    problem, seen = remembering(trade_off(12))
    front = evolve(problem, seed=1, population=10, generations=30, preset=preset).front
    points = np.unique(np.concatenate(seen), axis=0)
    expected = [p.tolist() for p in points if not ((points <= p).all(axis=1) & (points < p).any(axis=1)).any()]
    assert front.objectives.tolist() == expected
    assert np.array_equal(problem.evaluate(front.genomes), front.objectives)


def test_the_front_is_bounded_and_keeps_its_ends():
    whole, bounded = (evolve(trade_off(), seed=1, generations=120, front_size=size).front for size in (1000, 10))
    assert len(bounded) == 10 < len(whole)
    assert np.array_equal(bounded.objectives[[0, -1]], whole.objectives[[0, -1]])
    assert not any(dominates(a, b) for a, b in itertools.permutations(bounded.objectives, 2))


def test_the_best_table_has_distinct_leaders_and_each_islands_own():
    problem, seen = remembering(Problem(Bits(20), lambda g: g @ 2.0 ** np.arange(20)))
    rows = (
        evolve(problem, seed=1, islands=3, strategy="generational", population=8, generations=9)
        .table("best")
        .to_pylist()
    )
    assert [row["loss"] for row in rows if row["best_of"] == "run"] == np.unique(np.concatenate(seen))[:10].tolist()
    assert [row["island"] for row in rows if row["best_of"] == "island"] == [0, 1, 2]


@pytest.mark.parametrize("population", [9, 10])
def test_the_log_describes_each_generation(population):
    problem, seen = remembering(Problem(Bits(20), lambda g: g @ np.arange(20) % 17))
    replaced = {"survival": {"name": "generation_gap", "gap": 1}}
    log = evolve(problem, seed=1, islands=1, population=population, generations=30, **replaced).table("generations")
    assert log["generation"].to_pylist() == list(range(31))
    assert log["evaluations"].to_pylist() == [population * (generation + 1) for generation in range(31)]
    assert log["best_loss"].to_pylist() == [batch.min() for batch in seen]
    assert log["median_loss"].to_pylist() == [np.median(batch) for batch in seen]


def test_operators_are_credited_with_their_children():
    flip_all = {"start": "empty", "crossover": {"rate": 0}, "mutation": {"rate": 1}}
    rows = evolve(one_max(), seed=1, islands=1, population=6, generations=1, **flip_all).table("operators").to_pylist()
    assert [(row["operator"], row["tries"], row["successes"]) for row in rows] == [
        ("two_point", 0, 0),
        ("bit_flip", 6, 6),
    ]


def test_each_island_follows_its_own_recipe():
    islands = [{"weights": [1, 0], "population": 20}, {"weights": [0, 1], "crossover": "uniform_crossover"}]
    result = evolve(trade_off(), seed=1, islands=2, generations=60, survival="elitism", island=islands)
    first, second = result.table("generations").to_pylist()[-2:]
    assert (first["best_cost"], second["best_lack"], first["evaluations"]) == (0, 0, 20 * 61)
    used = {(row["island"], row["operator"]) for row in result.table("operators").to_pylist()}
    assert used == {(0, "two_point"), (0, "bit_flip"), (1, "uniform_crossover"), (1, "bit_flip")}


def test_spare_recipes_take_turns_by_epoch():
    islands = [{"crossover": name, "mutation": "none"} for name in ("one_point", "two_point", "k_point")]
    islands[1]["population"] = 7
    result = evolve(one_max(), seed=1, islands=1, evaluations=530, island=islands, migration={"every": 2})
    assert result.table("operators")["operator"].to_pylist()[::2] == ["one_point", "two_point", "k_point"]
    assert result.evaluations == 100 + 2 * (100 + 7 + 100)


def test_seeded_solutions_join_the_first_population():
    assert evolve(one_max(), generations=0, initial=[[1] * 40]).best.objectives == {"loss": 0}


@pytest.mark.parametrize(
    ("limits", "reason", "generations"),
    [
        ({"generations": 7}, "generations", 7),
        ({"evaluations": 4 * 10 * 301 + 39}, "evaluations", 300),
        ({"target": 0, "generations": 10**6}, "target", 25),
        ({"stagnation": 60, "generations": 10**6}, "stagnation", 75),
    ],
)
def test_stopping(limits, reason, generations):
    result = evolve(one_max(8), seed=1, strategy="generational", population=10, **limits)
    assert (result.stopped_by, result.generations) == (reason, generations)


def test_a_run_file_of_an_earlier_format_needs_no_problem():
    Path("run.toml").write_text("format = 2\nseed = 3\nevaluations = 50\n", encoding="utf-8")
    assert evolve(sphere(), run_file="run.toml").evaluations == 50


def test_a_stop_by_time_is_repeated_by_its_run_file():
    first = evolve(trade_off(), seed=1, seconds=0.2, out="run")
    again = evolve(trade_off(), run_file="run/run.toml")
    assert first.stopped_by == "time"
    again.summary["stopped_by"] = "time"
    assert_same_run(first, again)


def test_how_a_run_is_cut_into_segments_and_batches_changes_nothing(monkeypatch):
    settings = {"seed": 3, "generations": 130, "front_size": 15, "migration": {"every": 40, "delay": 1}}
    usual = evolve(trade_off(), **settings)
    monkeypatch.setattr(generation_log, "BATCH_BYTES", 1)
    assert_same_run(usual, evolve(trade_off(), **settings))
    monkeypatch.setattr(schedule, "SEGMENT_SECONDS", 0)
    assert_same_run(usual, evolve(trade_off(), **settings))


def test_the_seed_decides_the_run_and_one_is_drawn_if_missing():
    drawn = evolve(one_max(), generations=5)
    assert_same_run(drawn, evolve(one_max(), generations=5, seed=drawn.seed))
    assert evolve(one_max(), generations=5, seed=drawn.seed + 1).best.solution != drawn.best.solution


def test_the_folder_opens_with_and_without_skerry():
    result = evolve(trade_off(), seed=1, generations=30, strategy="generational", out="run")
    assert_same_run(result, open_run("run"))
    for name in ("generations", "front", "best", "migrations", "operators"):
        assert pq.read_table(f"run/{name}.parquet").to_pylist() == result.table(name).to_pylist() != []


def test_a_result_can_be_pickled_with_its_tables():
    result = evolve(trade_off(), seed=1, generations=3)
    assert_same_run(pickle.loads(pickle.dumps(result)), result)
