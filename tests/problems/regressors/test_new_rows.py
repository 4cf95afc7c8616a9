"""Formulas that hold on new rows: small tables, prices and counts, ranges and intervals."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from exported import by_module, by_sqlite
from helpers import skerry
from scipy import stats
from tables import parsed, saved_columns

from skerry import FormulaRegressor, load_model, load_problem
from skerry.problems.compiled.random import random_state
from skerry.problems.formulas import elementary
from skerry.problems.tables.dataset import Part
from skerry.problems.tables.intervals import mean_interval, student

QUICK = ("--seed", "1", "--generations", "20", "--backend", "local", "--out", "run")


def fitted(x, y, **options):
    return FormulaRegressor(generations=20, random_state=1, **options).fit(x, y)


def test_noise_gets_a_constant_and_one_term_is_found_in_thirty_rows():
    rng = np.random.default_rng(0)
    sizes = [fitted(rng.normal(size=(rows, 8)), rng.normal(size=rows)).size_ for rows in range(6, 46, 4)]
    assert sizes.count(1) >= 9
    found = [fitted(x, 2 * x[:, 3] + rng.normal(size=30)).terms_ for x in rng.normal(size=(8, 30, 10))]
    assert [[term["term"] for term in terms] for terms in found].count(["x3"]) >= 6


@pytest.mark.parametrize("model", ["terms", "tree"])
def test_no_formula_has_constants_for_over_half_the_rows(model):
    x = np.array([1.309, 1.471, 1.49, 1.565, 1.611, 1.68])
    y = 0.77 * x**3.86 + np.random.default_rng(0).normal(0, 0.02, 6)
    found = fitted(x[:, None], y, model=model)
    assert (found.size_ > 1, found.formula_.count(".") <= 3) == (True, True)
    assert found.score(x[:, None], y) < 1 - 1e-6


def test_a_price_is_fitted_on_the_log_scale_and_the_printed_formula_is_the_model():
    rng = np.random.default_rng(0)
    size, age = rng.uniform(1, 5, (2, 400))
    table = saved_columns({"size": size, "age": age, "price": 50 * np.exp(size - 0.5 * age + rng.normal(0, 0.2, 400))})
    printed = skerry("regress", table, "--target", "price", *QUICK).stdout
    assert "exp(min(" in printed
    assert "how it multiplies the prediction" in printed
    rows, model = parsed(skerry("predict", "run", table, "--explain", "--interval").stdout), load_model("run")
    predicted, lower, upper, price = (
        [float(row[key]) for row in rows] for key in ("prediction", "lower", "upper", "price")
    )
    assert predicted == pytest.approx(
        eval(str(model), {"exp": np.exp, "min": np.minimum, "max": np.maximum, "size": size, "age": age})
    )
    assert min(lower) > 0
    assert 0.92 < np.mean((np.array(lower) < price) & (price < np.array(upper))) < 0.98
    cells = parsed(Path(table).read_text())
    assert by_module(model.export("python"), cells) == pytest.approx(predicted)
    assert by_sqlite(model.export("sql"), cells) == pytest.approx(predicted)
    stored = json.dumps(json.loads(Path("run/problem.json").read_text()))
    assert not [value for value in price if repr(value)[:9] in stored]


def test_the_kernels_loss_on_the_log_scale_is_the_formulas():
    x = np.random.default_rng(0).normal(size=300)
    table = saved_columns({"x": x, "y": np.random.default_rng(1).poisson(np.exp(x))})
    problem = load_problem("regress", table=table, target="y", scale="log")
    models = problem.fitted(problem.space.sample(random_state(1), 10))
    searched = problem.task.loss.assess(models, problem.rows, problem.cuts)[0]
    searched = problem.task.borne(searched, models) + problem.prices(models)
    assert searched == pytest.approx(problem.evaluate(models)[:, 0], abs=0.01)


def test_a_few_large_values_or_runs_of_zeros_earn_no_term():
    rng = np.random.default_rng(0)
    targets = [*rng.poisson(0.15, (4, 200)), *rng.lognormal(0, 1.2, (4, 200))]
    assert [fitted(rng.normal(size=(200, 5)), y).size_ for y in targets].count(1) >= 7


def test_a_skewed_sum_or_product_stays_on_its_own_scale():
    x = np.random.default_rng(0).lognormal(size=(200, 3))
    for y in (x[:, 0] + 2 * x[:, 1], x[:, 0] * x[:, 2]):
        assert fitted(x, y).score(x, y) > 1 - 1e-6


@pytest.mark.filterwarnings("ignore:.*far outside")
def test_intervals_for_counts_cover_new_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, (6000, 1))
    y = rng.negative_binomial(2, 2 / (2 + np.exp(0.6 * x[:, 0])))
    lower, upper = fitted(x[:1500], y[:1500]).predict_interval(x[1500:]).T
    assert 0.93 < np.mean((lower <= y[1500:]) & (y[1500:] <= upper)) < 0.97


@pytest.mark.filterwarnings("ignore:.*outside the training range")
def test_an_interval_holds_its_prediction_even_below_zero():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, (100, 1))
    model = fitted(x, 100 - 10 * x[:, 0] + rng.normal(size=100))
    (lower, upper), predicted = model.predict_interval([[40.0]])[0], model.predict([[40.0]])[0]
    assert lower < predicted < upper < 0


@pytest.mark.parametrize("seed", range(3))
def test_a_term_is_not_switched_off_for_the_sake_of_a_few_rows(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 5, (200, 2))
    y = 100 + 10 * x[:, 0] * (x[:, 1] < np.sort(x[:, 1])[-3]) + rng.normal(size=200)
    for cut in re.findall(r"\[x1 <= ([\d.]+)\]", formula := fitted(x, y).formula_):
        assert (x[:, 1] > float(cut)).sum() >= 10
    assert "x0" in formula


def test_the_interval_of_r2_covers_the_truth_on_counts():
    rng, covered = np.random.default_rng(0), []
    for mean in 2 + 1.5 * rng.uniform(0, 5, (400, 300)):
        y = rng.negative_binomial(1, 1 / (1 + mean)) * 1.0
        low, high = mean_interval((y - mean) ** 2, Part({}, y, np.ones(300)), of_variance=True)
        covered.append(low <= 43.5 / (43.5 + 4.6875) <= high)
    assert 0.92 < np.mean(covered) < 0.98
    assert student(1) == pytest.approx(stats.t.ppf(0.975, 1), abs=1e-3)


def test_rows_far_outside_the_training_range_are_named():
    x = np.random.default_rng(0).uniform(4, 9, (100, 2))
    model = fitted(x, 900 * x[:, 0] - 300 * x[:, 1] + 3000)
    with pytest.warns(UserWarning, match=r"2 of the rows .* 'x0' in 2 \(trained on 4 to 9\)"):
        found = model.model_.predictions({"x0": [58.9, 9.5, 0], "x1": [5, 5, 50]})
    assert found["outside_range"].to_pylist() == ["x0", "", "x0; x1"]
    with pytest.warns(UserWarning, match="1 of the rows lie far outside"):
        model.predict([[58.9, 5]])


def test_the_elementary_functions_are_numpys_but_for_the_last_bits():
    rng, odd = np.random.default_rng(0), [0, -0.0, 1, -1, 2, np.nan, 5e-324, 800, -800]
    x = np.append(rng.normal(size=500) * 10 ** rng.uniform(-8, 2, 500), odd)
    with np.errstate(all="ignore"):
        for name in ("exp", "log", "tanh"):
            assert np.allclose(getattr(elementary, name)(x), getattr(np, name)(x), 1e-14, 0, equal_nan=True), name
        for exponent in (np.array(-3.0), np.array(0.3), np.rint(np.linspace(-5, 5, len(x)))):
            assert np.allclose(elementary.power(x, exponent), x**exponent, 1e-12, 0, equal_nan=True)
