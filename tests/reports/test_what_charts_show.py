"""The lines and axes of the charts, held against the run that they are of."""

import numpy as np
import pytest
from helpers import one_max

from skerry import Bits, Problem, Reals, evolve, study


def charts_of(result):
    figure = result.plot()
    return {axes.get_title("left"): axes for axes in figure.axes if axes.get_title("left")}


def on_the_page(axes, lines):
    """The best of the lines, as shares of the width and the height."""
    across, lowest = lines[0].get_xdata(), np.fmin.reduce([line.get_ydata() for line in lines])
    axes.autoscale_view()
    return (axes.transData - axes.transAxes).transform(np.column_stack([across, lowest])).T


def assert_no_l(axes, line=None):
    across, up = on_the_page(axes, [line] if line else axes.lines)
    assert (np.diff(up) <= 1e-12).all()
    fallen = (up[0] - up) / (up[0] - up[-1])
    assert fallen[across <= 0.2].max() < 0.7
    assert ((fallen > 0.2) & (fallen < 0.9)).sum() >= 3


def decay(genome):
    times = np.linspace(0, 10, 40)
    return genome[0] * np.exp(-genome[1] * times) - 3 * np.exp(-0.4 * times) + 0.05 * np.sin(9 * times)


def valley(genomes):
    return (100 * (genomes[:, 1:] - genomes[:, :-1] ** 2) ** 2 + (1 - genomes[:, :-1]) ** 2).sum(axis=1)


@pytest.mark.parametrize(
    ("problem", "settings"),
    [
        (Problem(Reals([-5] * 6, 10), valley), {"evaluations": 6000}),
        (Problem(Reals([-5] * 6, 10), lambda g: valley(g) - 1000), {"evaluations": 6000}),
        (Problem(Reals([-5] * 6, 10), lambda g: 7 - valley(g), maximize=True), {"evaluations": 6000}),
        (one_max(100), {"strategy": "generational", "generations": 600}),
        (one_max(100), {"strategy": "generational", "generations": 300, "islands": 10, "population": 20}),
        (Problem.least_squares(Reals([0, 0], [10, 5]), decay), {}),
        ("zdt1", {"evaluations": 3000}),
    ],
    ids=["towards zero", "below zero", "maximised", "solved early", "many islands", "fit", "front"],
)
def test_convergence_is_no_l(problem, settings):
    assert_no_l(charts_of(evolve(problem, seed=1, backend="local", **settings))["Convergence"])


@pytest.mark.parametrize("problem", [one_max(100), Problem(Reals([-5] * 6, 10), lambda g: valley(g) - 1000)])
def test_a_studys_curves_are_no_l(problem):
    run = {"strategy": "generational", "islands": 1, "generations": 400}
    charts = charts_of(study({"seeds": 3, "run": run, "grid": {"population": [20, 30]}}, problem))
    for axes in (charts["Mean: best score so far"], charts["Median: best score so far"]):
        assert_no_l(axes, axes.lines[0])


def test_a_noisy_run_converges_to_what_was_measured_and_not_to_its_luckiest_draw():
    rng = np.random.default_rng(0)
    problem = Problem(Reals([-5] * 3, 10), lambda g: ((g - 7) ** 2).sum(axis=1) + rng.normal(size=len(g)))
    result = evolve(problem, seed=1, evaluations=1000)
    axes, measured = charts_of(result)["Convergence"], result.best.objectives["loss"]
    lowest = np.nanmin([line.get_ydata() for line in axes.lines])
    assert (axes.get_ylabel(), lowest) in [("loss", measured), (f"loss: distance from {measured:.6g}", 0)]


def test_convergence_ends_at_the_answer_and_at_what_was_spent():
    result = evolve("knapsack", seed=1, evaluations=2000)
    axes = charts_of(result)["Convergence"]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("evaluations", "value")
    assert max(line.get_ydata()[-1] for line in axes.lines) == result.best.objectives["value"]
    assert axes.lines[0].get_xdata()[-1] == result.evaluations
    named = [text.get_text().split(": ")[1] for text in axes.get_legend().get_texts()]
    assert named == result.summary["strategies"]


def test_with_nothing_feasible_it_is_the_violation_that_converges():
    problem = Problem(Bits(40), lambda g: g[:, 0], constraints=lambda g: 1 + g.sum(axis=1))
    result = evolve(problem, seed=1, strategy="generational", generations=5)
    axes = charts_of(result)["Convergence"]
    assert axes.get_ylabel() == "constraint violation"
    assert min(line.get_ydata()[-1] for line in axes.lines) == result.best["constraint_violation"]


def test_charts_that_would_say_nothing_are_left_out():
    flat = evolve(Problem(Bits(8), lambda g: np.ones(len(g))), seed=1, strategy="generational", generations=30)
    assert not {"Convergence", "Operator success"} & set(charts_of(flat))
    unlike = evolve("rosenbrock", seed=1, evaluations=3000, backend="local")
    assert set(charts_of(unlike)) - {"Migration"} == {"Convergence", "Who spent what"}
    assert charts_of(evolve(one_max(), seed=1, generations=0)) == {}


@pytest.mark.parametrize(("islands", "title"), [(6, "Who spent what"), (12, "The islands' work")])
def test_what_the_islands_spent_is_drawn_only_if_it_differs(islands, title):
    problem, settings = Problem(Reals([-5] * 6, 10), valley), {"seed": 1, "islands": islands}
    assert not {"Who spent what", "The islands' work"} & set(charts_of(evolve(problem, evaluations=6000, **settings)))
    unequal = [{"strategy": "cma_es"}, {"population": 60}]
    assert title in charts_of(evolve(problem, island=unequal, allocation={"pace": 1}, generations=10, **settings))


def test_the_front_is_drawn_whole_with_a_star_on_the_recommended():
    result = evolve("zdt1", seed=1, evaluations=1000)
    points, star = (drawn.get_offsets() for drawn in charts_of(result)["Pareto front"].collections)
    assert np.array_equal(points, result.front.objectives)
    assert star.tolist() == [list(result.best.objectives.values())]


def test_migration_counts_what_the_log_holds():
    result = evolve("tic-tac-toe", seed=1, generations=40)
    cells = [text.get_text().split(" of\n") for text in charts_of(result)["Migration"].texts]
    kept = result.table("migrations")["kept"].to_pylist()
    assert np.array(cells, dtype=int).sum(axis=0).tolist() == [sum(kept), len(kept)]
