"""What every strategy promises. A new built-in one is found and tested here without an edit."""

import functools

import numpy as np
import pytest
from helpers import ROOT, assert_same_run

from skerry import Bits, Integers, Law, Permutations, Problem, Reals, SkerryError, Trees, evolve, resume
from skerry.base.storage import commits
from skerry.islands.coordinator import schedule
from skerry.islands.engine import make_plan
from skerry.operators import PackedStrategy, built_in_operators

OWN = [f"{ROOT}/examples/own_strategy.py:OnePlusOne", f"{ROOT}/tests/support/breathing.py:Breathing"]
STRATEGIES = pytest.mark.parametrize(
    "strategy", [*built_in_operators(PackedStrategy), *OWN], ids=lambda name: name.rpartition(":")[2]
)
SPACES = [Reals([-1, 0, 2, -1e6], [1, 0, 2.001, 1e9]), Integers([-3, 0, 7], [30, 1, 7]), Bits(70), Permutations(9)]


def rough(genomes):
    """Plateaus, NaN and infinities."""
    total = sum(np.abs(column - 0.3) * (place + 1) for place, column in enumerate(genomes.T.astype(float)))
    kind = np.floor(total * 7) % 11
    return np.select([kind == 0, kind == 1, kind == 2], [np.nan, np.inf, np.floor(total)], total)


@functools.cache
def problems():
    def first(genomes):
        return genomes[:, 0] - 0.5

    one = [Problem(space, rough) for space in SPACES]
    two = [Problem(space, lambda g: (rough(g), -first(g)), objectives=("a", "b")) for space in SPACES]
    law = Law(Trees(["x"], max_nodes=15), np.arange(20), np.arange(20) ** 2 % 7)
    fits = [
        Problem(SPACES[0], lambda g: np.column_stack([rough(g), first(g)]), residuals=True, constraints=limit)
        for limit in (None, first)
    ]
    return [*one, *two, *(Problem(space, rough, constraints=first) for space in SPACES), law, *fits]


def served(strategy):
    """Of each kind of problem, the first space that the strategy accepts; and for one objective, all."""
    accepted = []
    for problem in problems():
        try:
            make_plan({"strategy": strategy}, problem)
        except SkerryError:
            continue
        kind = len(problem.objectives), problem.is_constrained
        if (kind == (1, False) and not problem.has_residuals) or kind not in [
            (len(one.objectives), one.is_constrained) for one in accepted
        ]:
            accepted.append(problem)
    assert accepted, f"{strategy} accepts none of the problems here"
    return accepted


def settings_for(strategy):
    return {"seed": 3, "strategy": strategy, "islands": 2, "migration": {"every": 3}, "backend": "local"}


@STRATEGIES
def test_genomes_are_valid_and_the_seed_decides_them_wherever_the_run_is_cut(strategy, monkeypatch):
    for problem in served(strategy):
        first = evolve(problem, generations=25, **settings_for(strategy))
        genomes = np.array(first.table("evaluations")["genome"].to_pylist())
        assert len(genomes) == first.evaluations
        assert np.array_equal(problem.space.decode(problem.space.encode(genomes)), genomes)
        with monkeypatch.context() as patch:
            patch.setattr(schedule, "SEGMENT_SECONDS", 0)
            assert_same_run(first, evolve(problem, generations=25, **settings_for(strategy)))
        other = evolve(problem, generations=25, **settings_for(strategy) | {"seed": 4})
        assert other.table("evaluations")["genome"] != first.table("evaluations")["genome"]


@STRATEGIES
def test_its_state_can_be_stored_and_restored_at_any_round(strategy, monkeypatch):
    monkeypatch.setattr(commits, "COMMIT_SECONDS", 1e9)
    monkeypatch.setattr("os.fsync", lambda _: None)
    problem = served(strategy)[0]
    evolve(problem, generations=2, out="run", **settings_for(strategy))
    for generations in range(3, 11):
        extended = resume("run", problem, generations=generations, backend="local")
    assert_same_run(extended, evolve(problem, generations=10, **settings_for(strategy)))
