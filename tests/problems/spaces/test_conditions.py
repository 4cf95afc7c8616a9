"""Variables with `step` and `when`."""

import json
from pathlib import Path

import numba
import numpy as np
import pytest
from helpers import assert_same_run

from skerry import Choice, Integer, Optimizer, Problem, Real, SkerryError, Variables, evolve, report, resume
from skerry.islands.engine import make_plan
from skerry.operators import PackedStrategy, built_in_operators

SPACE = Variables(
    knots=Integer(2, 8, step=3, when={"basis": "spline"}),
    kind=Choice(["flat", "curved", None]),
    basis=Choice(["power", "spline"], when={"kind": ["curved", None]}),
    gap=Real(0, 0.35, step=0.1),
    bend=Real(1e-3, 1, log=True, when={"kind": "curved", "basis": "power"}),
)
FINITE = Variables({name: one for name, one in SPACE.variables.items() if name != "bend"})


def loss(v):
    assert ("basis" in v) == (v["kind"] != "flat")
    assert ("knots" in v) == (v.get("basis") == "spline")
    assert v["gap"] in (0, 0.1, 0.2, 0.3)
    assert v.get("knots", 2) in (2, 5, 8)
    return abs(v["gap"] - 0.3) + abs(v.get("knots", 0) - 5) + v.get("bend", 0) + (v["kind"] is None)


def takes_variables(strategy):
    try:
        return bool(make_plan({"strategy": strategy}, Problem.per_genome(SPACE, loss)))
    except SkerryError:
        return False


@pytest.mark.parametrize("strategy", [*filter(takes_variables, built_in_operators(PackedStrategy))])
def test_each_setting_has_one_genome_in_every_strategy(strategy):
    result = evolve(Problem.per_genome(SPACE, loss), seed=1, evaluations=200, strategy=strategy, islands=1)
    rows = result.table("evaluations").to_pylist()
    settings = [tuple(row[name] for name in SPACE.variables) for row in rows]
    assert len(set(settings)) == len({tuple(row["genome"]) for row in rows})
    assert all((row["bend"] is not None) == (row["kind"] == "curved" and row["basis"] == "power") for row in rows)
    assert loss(result.best.variables) == result.best.objectives["loss"]


@pytest.mark.parametrize("objectives", [("a",), ("a", "b")])
def test_the_default_search_tries_each_setting_once_and_then_ends(objectives):
    seen = []

    def noted(v):
        seen.append(json.dumps(v))
        return (loss(v), -v["gap"])[: len(objectives)]

    result = evolve(Problem.per_genome(FINITE, noted, objectives=objectives), seed=2, evaluations=500)
    assert (result.stopped_by, len(seen), len(set(seen))) == ("exhaustion", 36 + 1, 36)


def test_many_branches_are_exhausted_without_counting_through_all_their_genes():
    variables = {f"n{at}": Integer(1, 4, when={"branch": at // 2}) for at in range(20)}
    problem = Problem.per_genome(Variables(variables, branch=Choice(range(10))), lambda v: sum(v.values()))
    assert evolve(problem, seed=1, evaluations=1000).evaluations == 160 + 1  # the check for noise


def test_blanks_come_back_as_earlier_and_initial_and_the_run_resumes_and_reports():
    problem = Problem.per_genome(SPACE, loss)
    first = evolve(problem, seed=1, evaluations=30, out="run")
    assert first.best.solution == "knots=5, kind=curved, basis=spline, gap=0.3"
    frame = first.table("evaluations").to_pandas()[["loss", *SPACE.variables]]
    frame.to_csv("tried.csv", index=False)
    for earlier in ("run", frame, "tried.csv"):
        assert evolve(problem, seed=2, evaluations=1, earlier=earlier).best.variables == first.best.variables
    assert SPACE.encode(frame).tolist() == first.table("evaluations")["genome"].to_pylist()
    assert_same_run(resume("run", problem, evaluations=40), evolve(problem, seed=1, evaluations=40))
    report("run")
    assert Path("run/figures/variables.png").exists()


def test_a_value_of_an_inactive_variable_is_ignored_and_an_active_one_is_needed():
    assert (SPACE.encode({"kind": "flat", "gap": 0.1, "knots": 99}) == SPACE.encode({"kind": "flat", "gap": 0.1})).all()
    with pytest.raises(SkerryError, match="basis has none"):
        SPACE.encode({"kind": "curved", "gap": 0.1})
    with pytest.raises(SkerryError, match=r"multiple of 0\.1"):
        SPACE.encode({"kind": "flat", "gap": 0.15})


def test_a_batch_has_masks_and_a_compiled_function_has_values():
    asked = Optimizer(SPACE, seed=1, evaluations=30).ask()
    assert asked["basis"].mask.tolist() == [kind == "flat" for kind in asked["kind"]]
    problem = Problem.per_genome(Variables(x=Real(10, 12, step=0.5)), numba.njit(lambda row: np.abs(row[0] - 11.5)))
    assert evolve(problem, seed=1, evaluations=5).best.variables == {"x": 11.5}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Variables(a=Choice([1], when={"b": 1}), b=Choice([1], when={"a": 1})), "circular: a, which.* b, "),
        (lambda: Variables(a=Choice([1, 2], when={"a": 1})), "circular"),
        (lambda: Variables(kind=Choice([1]), x=Real(0, 1, when={"kin": 1})), "Did you mean 'kind'"),
        (lambda: Variables(kind=Choice(["a"]), x=Real(0, 1, when={"kind": "b"})), "kind must be one of 'a', not 'b'"),
        (lambda: Variables(kind=Choice(["a"]), x=Real(0, 1, when={"kind": []})), "kind must be one of"),
        (lambda: Variables(y=Real(0, 1), x=Real(0, 1, when={"y": 1})), "cannot depend on y"),
        (lambda: Variables(x=Real(0, 1, when="kind")), "must be like"),
        (lambda: Real(1, 2, log=True, step=0.5), "no log scale"),
        (lambda: Real(1, 2, step=0), "above zero"),
        (lambda: Real(1, 2, step=3), "wider"),
        (lambda: Integer(1, 9, step=1.5), "whole step"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(SkerryError, match=message):
        make()
