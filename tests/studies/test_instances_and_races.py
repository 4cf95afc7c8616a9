"""One verdict over instances, racing, and a study that is watched or killed."""

import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, refusal, skerry, skerry_json, zeros
from study_helpers import SMALL, contents, continued, ranking, saved

from skerry import Bits, Problem, open_study, report, study
from skerry.base.storage import commits
from skerry.studies import attempt, size_of

QUICK = {"problem": "onemax", "islands": 1, "population": 10, "generations": 15}
RATES = {"mutation.rate": [0.01, 0.02, 0.2, 0.3, 0.5]}
RACE = {"seeds": 12, "race": True, "run": QUICK, "grid": RATES}
COSTLY = """
import time
from skerry import *

def fitness(genome):
    with open("calls", "a") as file:
        file.write(".")
    time.sleep(0.003)
    return 1.0 + genome.sum()

def problem(length: int):
    return Problem.per_genome(Bits(length), fitness)
"""


def best_at(size, scale):
    """A problem on which the population of that size does best, with a little noise."""
    return Problem(
        Bits(8), lambda g: np.full(len(g), scale * (1 + abs(len(g) - size) + np.random.random() / 2)), name=f"at {size}"
    )


def test_instances_are_ranked_within_and_the_choice_is_told_where_it_loses():
    problems = [best_at(4, 1), best_at(4, 0.001), best_at(4, 5), best_at(8, 1e6)]
    table = {"seeds": 10, "run": {"generations": 0, "islands": 1, "strategy": "generational"}}
    finished, made = continued(table | {"grid": {"population": [8, 4]}, "instances": {"problem": problems}})
    (found,) = finished.analysis.problems
    assert (made, found.has_winner, found.ranking[0].label) == (80, True, "population = 4")
    assert [one.loses for one in found.instances] == [False, False, False, True]
    assert "It loses significantly on problem = at 8 (to #0)." in finished.conclusion
    assert [path.name for path in Path("study").glob("best*")] == ["best.toml"]
    assert len(finished.table("runs")) == len(finished.table("measures")) == 80
    report(finished)
    assert Path("study/figures/instances.png").exists()


def test_like_instances_do_not_share_their_luck_and_any_row_can_be_repeated():
    table = {
        "seeds": 2,
        "run": QUICK | {"problem": {"name": "onemax", "length": 2000}},
        "grid": {"population": [10, 20]},
    }
    finished, _ = continued(table | {"instances": {"copy": [{"label": "a"}, {"label": "b"}]}})
    rows = finished.table("runs").to_pylist()
    assert len({(row["solution"], row["population"], row["seed"]) for row in rows}) == 8
    assert finished.repeat(rows[-1]["configuration"], rows[-1]["seed"]).best["solution"] == rows[-1]["solution"]


def test_the_run_file_leaves_open_what_depends_on_the_instance_and_instances_can_be_added():
    table = {"seeds": 2, "run": QUICK, "grid": {"selection": ["sus", "tournament"]}}
    assert continued(table | {"instances": {"problem.length": [20, 40]}})[1] == 8
    assert continued(table | {"instances": {"problem.length": [10, 20, 40]}})[1] == 4
    assert "mutation" not in tomllib.loads(Path("study/best.toml").read_text())
    assert len(skerry_json("run", "study/best.toml", "--set", "problem.length=7")["best"]["genome"]) == 7
    assert "grid as well" in refusal("study", saved(table | {"instances": table["grid"]}))


def test_a_race_drops_losers_and_can_be_extended_or_completed():
    raced, made = continued(RACE)
    assert [one["runs"] for one in ranking(raced)] == [12, 12, 5, 5, 5]
    assert (made, raced.analysis.runs, len(raced.table("measures"))) == (39, 39, 39)
    assert [bool(one["interval"]) for one in ranking(raced)] == [True, True, False, False, False]
    assert len(raced.plot().axes) > 3
    extended, made = continued(RACE, seeds=14)
    assert (made, contents(extended)) == (4, contents(study(RACE, seeds=14)))
    summary = extended.summary
    assert contents(continued(RACE, seeds=14, race=False)[0]) == contents(study(RACE, seeds=14, race=False))
    assert continued(RACE, seeds=14)[0].summary == summary


def test_a_race_ends_once_it_has_a_winner():
    finished = study(RACE | {"seeds": 100, "grid": {"mutation.rate": [0.5, 0.02]}})
    assert (finished.analysis.runs, finished.analysis.problems[0].has_winner) == (28, True)


def test_a_study_under_way_shows_its_ranking_and_claims_nothing(monkeypatch):
    monkeypatch.setattr(commits, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(commits, "WORK_PER_COMMIT", 0)
    monkeypatch.setattr(attempt, "WORK_PER_RANKING", 0)
    shown = {}

    def look(progress):
        if progress.done in (2, 11):
            shown[progress.done] = skerry("show", "study").stdout
        if progress.done == 11:
            skerry("report", "study")
            assert not open_study("study").is_finished

    assert study(SMALL, out="study", progress=look).is_finished
    assert "after 2 of 12 runs" in shown[2]
    assert "after 8 of 12 runs" in shown[11]  # only whole seeds compare
    assert "So far #" in shown[11]
    assert "Holm" not in shown[11]
    assert "So far" not in skerry("show", "study").stdout


@pytest.mark.parametrize("grid", [{}, {"population": [4, 6]}])
def test_many_problems_fit_a_screen(grid):
    table = {"seeds": 1, "run": QUICK | {"generations": 0}, "grid": grid | {"problem.length": list(range(5, 45))}}
    assert len(skerry("study", saved(table)).stdout.splitlines()) < 30
    assert len(list(Path("runs/study").glob("best*"))) == 40 * len(grid)


def test_no_call_is_hidden():
    calls = []
    problems = [Problem.per_genome(Bits(n), lambda g: calls.append(1) or 1.0) for n in range(2, 8)]
    table = {"seeds": 4, "evaluations": 2, "run": {"islands": 1}, "instances": {"problem": problems}}
    assert size_of(table).evaluations == 48
    continued(table)
    assert len(calls) == 48
    assert "one more evaluation" in str(size_of(table, out="study", seeds=5))
    continued(table, seeds=5)
    assert len(calls) == 60 + 1


def test_a_costly_race_that_is_killed_twice_repeats_no_finished_evaluation():
    Path("costly.py").write_text(COSTLY)
    run = QUICK | {"problem": "costly.py:problem", "generations": 1}
    table = RACE | {"seeds": 3, "run": run, "grid": {"mutation.rate": [0.01, 0.1, 0.5]}}
    file = saved(table | {"instances": {"problem.length": [8, 16]}})
    whole, needed = contents(study(file)), len(Path("calls").read_text())
    Path("calls").unlink()
    for moment in ("5.3", "9.4"):
        command = [sys.executable, ROOT / "tests/support/dying.py", moment, "study", file]
        assert subprocess.run(command, capture_output=True).returncode < 0
    assert contents(study(file, out="runs/study")) == whole
    assert needed < len(Path("calls").read_text()) <= needed + 4  # each time, a call under way and the check
    assert not Path("runs/study/under-way").exists()


def test_the_journal_of_another_fitness_is_not_believed():
    def problem(factor, most):
        calls = iter(range(most))

        def fitness(genome):
            if next(calls, None) is None:
                raise KeyboardInterrupt
            time.sleep(0.003)
            return factor * (1 + zeros(genome[None])[0])

        return Problem.per_genome(Bits(30), fitness)

    table = {"seeds": 1, "run": {"islands": 1, "population": 10, "generations": 1, "strategy": "generational"}}
    with pytest.raises(KeyboardInterrupt):
        continued(table, problem(1, most=15))
    assert contents(continued(table, problem(2, most=99))[0]) == contents(study(table, problem(2, most=99)))
