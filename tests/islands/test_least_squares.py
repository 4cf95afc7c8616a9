"""Fitting a model to data: the search, what it says of the variables, and the same answer wherever it runs."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same_run
from scipy import optimize, stats

from skerry import (
    Choice,
    FitnessError,
    Integer,
    Optimizer,
    Problem,
    Real,
    Reals,
    SkerryError,
    Variables,
    evolve,
    open_run,
    report,
    resume,
)
from skerry.base.storage import Folder
from skerry.islands.island.caller import Piece
from skerry.islands.records import journal
from skerry.operators.strategies.continuous.damped_step import damped_step
from skerry.problems import Evaluation
from skerry.reports.summaries.run import summary_of

X = np.linspace(0, 5, 30)
NOISE = np.random.default_rng(0).normal(0, 0.02, len(X))
Y = 2 * np.exp(-0.7 * X) + NOISE
SPACE = Variables(a=Real(0, 200), k=Real(1e-3, 100, log=True), c=Real(-10, 10))


def decay(v):
    return v["a"] * np.exp(-v["k"] * X) + v.get("c", 0) - Y


def fitted(space, residuals, evaluations=200, **options):
    return evolve(Problem.least_squares(space, residuals, **options), seed=1, evaluations=evaluations)


@pytest.mark.parametrize("seed", range(5))
def test_an_undamped_step_is_the_bounded_linear_fit_and_a_damped_one_keeps_its_radius(seed):
    rng = np.random.default_rng(seed)
    slopes, values, point = rng.normal(size=(4, 9)), rng.normal(size=9) * 2, rng.random(4)
    step = damped_step(slopes, values, 9, point, np.ones(4), 9.0)[0]
    assert step == pytest.approx(optimize.lsq_linear(slopes.T, -values, (-point, 1 - point), "bvls").x, abs=1e-9)
    assert 0.008 < np.linalg.norm(damped_step(slopes, values, 9, point, np.ones(4), 0.01)[0]) <= 0.01


@pytest.mark.parametrize("settings", [{"evaluations": 80}, {"strategy": "cma_es", "evaluations": 1500}, {"islands": 3}])
def test_the_values_and_intervals_are_the_textbook_ones_whichever_search_found_them(settings):
    calls = []
    result = evolve(Problem.least_squares(SPACE, lambda v: calls.append(v) or decay(v)), seed=1, **settings)
    values, covariance = optimize.curve_fit(lambda x, a, log_k, c: a * np.exp(-np.exp(log_k) * x) + c, X, Y)
    widths = stats.t.ppf(0.975, len(X) - 3) * np.sqrt(covariance.diagonal())
    expected = np.array([values - widths, values + widths]).T
    expected[1] = np.exp(expected[1])
    assert np.array(list(result.best.intervals.values())) == pytest.approx(expected, abs=1e-5)
    assert result.best.correlations[1][2] == pytest.approx(
        covariance[1, 2] / np.sqrt(covariance[1, 1] * covariance[2, 2]), abs=1e-4
    )
    assert (result.best.unidentified, result.best.at_bound, result.best.alternatives) == ([], [], [])
    assert result.best.residuals == pytest.approx(decay(result.best.variables))
    assert len(result.table("evaluations")) == result.evaluations <= settings.get("evaluations", np.inf)
    assert "islands" in settings or len(calls) == result.evaluations


@pytest.mark.parametrize("noise", [0, 1])
def test_variables_that_act_only_together_or_not_at_all_are_named_and_shown_without_digits(noise):
    space = Variables(a=Real(0, 10), b=Real(0.1, 10, log=True), k=Real(0, 10), idle=Real(0, 1))
    result = fitted(space, lambda v: decay({"a": v["a"] * v["b"], "k": v["k"]}) + (1 - noise) * NOISE)
    assert result.best.unidentified == ["a", "b", "idle"]
    assert result.best.intervals["b"] == (0.1, 10)
    assert result.best.intervals["k"][0] <= 0.7 <= result.best.intervals["k"][1] < 0.72
    assert result.best.solution.startswith("a=?, b=?, k=0.7")
    assert "do not pin down a, b, idle" in summary_of(result, False)


def test_a_saturation_that_the_data_never_reach_is_not_pinned_down_but_an_offset_of_zero_is():
    space = Variables(top=Real(0, 1e4), half=Real(0.01, 1e4), c=Real(-10, 10))
    best = fitted(space, lambda v: v["top"] * X / (v["half"] + X) + v["c"] - X / (2 + X / 200) - NOISE).best
    assert best.unidentified == ["top", "half"]


def test_outputs_of_three_digits_and_solves_that_fail_leave_the_intervals_nearly_as_they_are():
    def rough(v):
        return np.nan if v["k"] > 0.72 else np.array([float(f"{one:.3g}") for one in decay(v) + Y]) - Y

    exact, found = (np.array(list(fitted(SPACE, one, 400).best.intervals.values())) for one in (decay, rough))
    assert found == pytest.approx(exact, abs=0.01)
    assert np.diff(found) == pytest.approx(np.diff(exact), rel=0.1)


def test_bounds_mirror_images_and_correlations_are_shown_and_drawn():
    def two(p):
        return p[0] * np.exp(-p[1] * X) + p[2] * np.exp(-p[3] * X) + p[4] - 3 * np.exp(-2 * X) - Y

    problem = Problem.least_squares(Reals([0, 0, 0, 0, 0.05], [50, 50, 50, 50, 1]), two)
    evolve(problem, seed=1, evaluations=1500, out="run")
    result = open_run("run")
    (mirror,) = result.best.alternatives
    assert mirror["genome"] == pytest.approx(result.best.genome[[2, 3, 0, 1, 4]], rel=1e-3)
    assert result.best.intervals[4][0] == result.best.intervals["x[4]"][0] == 0.05
    assert all(words in summary_of(result, False) for words in ("At a bound: x[4]", "Strongly", "Other optima"))
    assert json.loads(summary_of(result, True))["best"]["at_bound"] == ["x[4]"]
    report("run")
    assert {"residuals.png", "correlations.png"} <= {path.name for path in Path("run/figures").iterdir()}


@pytest.mark.parametrize("skips", [False, True])
def test_it_ends_on_a_curved_constraint(skips):
    def limit(v):
        return v["a"] ** 2 + v["k"] ** 2 - 4

    on_limit = optimize.least_squares(lambda p: decay({"a": np.sqrt(4 - p[0] ** 2), "k": p[0], "c": p[1]}), [0.7, 0])
    best = fitted(SPACE, decay, 400, constraints=limit, skip_infeasible=skips).best
    assert best.feasible
    assert best.objectives["loss"] == pytest.approx(2 * on_limit.cost, rel=1e-5)


def test_an_equality_that_comes_with_the_residuals_pins_down_what_they_do_not():
    def both(v):
        return {"residuals": decay({"a": v["a"] + v["b"], "k": v["k"]}), "tie": v["a"] - 3 * v["b"], "note": 1}

    best = fitted(Variables(a=Real(0, 9), b=Real(0, 9), k=Real(0, 9)), both, equalities="tie").best
    assert (best.unidentified, best.extras) == ([], {"note": 1})
    assert best.intervals["b"][0] < 0.5 < best.intervals["b"][1] < 0.51


def test_it_chooses_among_models():
    def either(v):
        shape = np.exp(-v["k"] * X) if v["kind"] == "decay" else (1 + v["s"] * X) ** -v["n"]
        return v["a"] * shape - 2 * (1 + 0.8 * X) ** -2 - NOISE / 10

    power = {"when": {"kind": "power"}}
    space = Variables(
        kind=Choice(["decay", "power"]), a=Real(0, 9), k=Real(0, 9, when={"kind": "decay"}), n=Integer(1, 5, **power),
        s=Real(0, 9, **power),
    )  # fmt: skip
    best = fitted(space, either, 400).best
    assert (best.variables["n"], list(best.intervals)) == (2, ["a", "s"])


def test_too_few_evaluations_or_residuals_give_no_intervals_and_say_why():
    assert "too few were left" in fitted(SPACE, decay, 12).best.assumptions
    best = fitted(Reals([0, 0], [3, 3]), lambda p: [p[0] ** 2 - 2, p[0] * p[1] - 1]).best
    assert (best.intervals, best.genome.tolist()) == (None, pytest.approx([2**0.5, 0.5**0.5]))


def test_workers_an_optimizer_an_extension_and_an_interruption_give_one_answer(monkeypatch):
    problem, settings = Problem.least_squares(SPACE, decay), {"seed": 2, "evaluations": 250, "batch": 2}
    whole = evolve(problem, **settings)
    assert_same_run(whole, evolve(problem, workers=2, **settings))
    with ThreadPoolExecutor(2) as threads:
        assert_same_run(whole, evolve(problem, workers=2, executor=threads, **settings))
    optimizer = Optimizer(SPACE, residuals=True, **settings)
    while not optimizer.done:
        optimizer.tell([decay(v) for v in SPACE.arguments(np.column_stack(list(optimizer.ask().values())))])
    assert optimizer.result().best.intervals == whole.best.intervals
    evolve(problem, **settings | {"evaluations": 33}, out="short")
    assert_same_run(whole, resume("short", problem, evaluations=250))

    monkeypatch.setattr(journal, "COSTLY_SECONDS", 0)
    calls = []

    def fragile(v):
        calls.append(v)
        assert len(calls) < 25 or is_mended
        return decay(v)

    is_mended, problem = False, Problem.least_squares(SPACE, fragile, name="decay")
    with pytest.raises(FitnessError):
        evolve(problem, **settings, out="broken")
    is_mended = True
    assert_same_run(whole, resume("broken", problem))


def test_it_goes_on_from_earlier_evaluations():
    first = fitted(SPACE, decay, 8)
    best = evolve(Problem.least_squares(SPACE, decay), seed=1, evaluations=80, earlier=first).best
    assert best.objectives == pytest.approx(fitted(SPACE, decay).best.objectives)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fitted(SPACE, lambda v: decay(v)[: 30 - (v["k"] > 0.6)]), "changed in length, between 29 and 30"),
        (lambda: fitted(SPACE, lambda v: (decay(v) ** 2).sum()), "not their sum"),
        (lambda: fitted(SPACE, lambda v: None), "returned None"),
        (lambda: fitted(SPACE, lambda v: {"errors": decay(v)}), "no 'residuals', only 'errors'"),
        (lambda: fitted(SPACE, decay, maximize=True), "minimised"),
        (lambda: evolve(Problem.per_genome(SPACE, decay), evaluations=9), "use Problem.least_squares"),
        (lambda: evolve("rastrigin", strategy="levenberg_marquardt"), "needs Problem.least_squares"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises((SkerryError, FitnessError), match=message):
        make()


def test_narrow_bounds_do_not_make_a_value_unknown():
    best = fitted(Variables(a=Real(1.98, 2.025), k=Real(0.6999, 0.7001)), decay).best
    assert best.unidentified == ["k"]
    assert 0.0225 < np.ptp(best.intervals["a"]) < 0.045


def test_a_random_model_gets_no_intervals():
    best = fitted(SPACE, lambda v: decay(v) + np.random.normal(0, 0.05, len(X))).best
    assert best.intervals is None
    assert "noisy=True" in best.assumptions


def test_a_missing_observation_is_named():
    with pytest.raises(SkerryError, match="observation that is missing"):
        fitted(SPACE, lambda v: np.append(decay(v), np.nan), 20)


def test_residuals_that_are_quicker_made_than_written_stay_out_of_the_journal():
    kept = journal.FolderJournal(Folder("run"))
    piece = Piece(0, 0, None, np.arange(1), np.zeros((1, 1)))
    for seconds, files in ((0.01, 0), (5.0, 1), (5.0, 2)):  # a full file is closed, so that it can be removed
        kept.write(piece, Evaluation(np.ones((1, 1)), np.zeros(1), seconds=seconds, residuals=np.ones((1, 400_000))))
        assert len(kept.folder.names("journal")) == files
