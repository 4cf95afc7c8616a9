"""Laws that one would publish, and the user's own forms."""

import json

import numpy as np
import pyarrow as pa
import pytest
from helpers import skerry
from scipy.optimize import curve_fit
from tables import parsed, saved_columns

from skerry import FormulaRegressor, Law, SkerryError, Trees, evolve, load_problem
from skerry.problems.laws.judge import judged
from skerry.problems.laws.law import FUNCTIONS

QUICK = {"seed": 1, "backend": "local", "islands": 2, "generations": 30}
DOSE = np.array([0.02, 0.06, 0.11, 0.22, 0.56, 1.1] * 2)
RATE = (212 * DOSE / (0.064 + DOSE) + np.random.default_rng(0).normal(0, 10, 12)).round()


def test_noise_that_grows_with_the_value_does_not_hide_the_law():
    x = np.arange(0, 361, 20.0)
    y = 5e7 * np.exp(-6836 / (x + 259.46)) * (1 + 0.002 * np.random.default_rng(0).normal(size=19))
    best = evolve(Law(Trees(["x"], FUNCTIONS, max_nodes=20), x, y), **QUICK | {"generations": 60}).best
    assert eval(best.solution, {"exp": np.exp, "x": x}) == pytest.approx(y, rel=0.01)
    assert best.objectives["size"] <= 10


@pytest.mark.parametrize(
    ("formula", "has_pole"),
    [
        ("1 / (x - 2.501)", True),
        ("y / (x - 2.501)**2", True),
        ("exp(0.001 / (x - 2.501))", True),
        ("1 / ((x - 2.5)**2 + 1e-5)", True),
        ("(x + y - 2.1)**-2", True),  # in a corner that has no row
        ("sin(20 * x)", True),  # more turns than the rows can show
        ("sin(3 * x)", False),
        ("1 / ((x - 2.5)**2 + 0.3)", False),
        ("log(x) / (y - 0.9)", False),
        ("1 / (z - x)", False),  # z follows x, so that their corners cannot occur
    ],
)
def test_poles_are_found_between_the_rows(formula, has_pole):
    x, y = (one.ravel()[1:] for one in np.meshgrid([1.0, 2, 3, 4, 5], [1.0, 2, 3, 4, 5]))
    law = Law(Trees(["x", "y", "z"], FUNCTIONS), {"x": x, "y": y, "z": x + 1}, x * y)
    assert (judged(np.array([0.1]), law.space.parse(formula), law.judge, ())[0] == np.inf) == has_pole


def test_an_exact_law_may_have_a_pole_and_a_true_wave_earns_its_place():
    x, space = np.random.default_rng(0).uniform(0, 5, 40), Trees(["x"], FUNCTIONS, max_nodes=15)
    assert evolve(Law(space, x, 3 / (x - 2)), **QUICK).best.solution == "3 / (x - 2)"
    noise = np.random.default_rng(1).normal(0, 0.3, 40)
    for targets, waves in ((2 * np.sin(3 * x) + noise, 1), (x + noise, 0)):
        found = evolve(Law(space, x, targets), **QUICK).best.solution
        assert found.count("sin") + found.count("cos") == waves


def test_a_start_keeps_its_form_on_the_front():
    law = Law(Trees(["x"], FUNCTIONS), DOSE, RATE)
    front = evolve(law, initial=["200 * x / (0.1 + x)", "x + 2 * x + 1"], **QUICK | {"generations": 5}).front
    assert " * x / (0.0" in front[0].solution
    assert front[1].solution.startswith("x + ")
    assert front[1].objectives["error"] > 5 * front[0].objectives["error"]


def test_a_form_has_the_constants_and_standard_errors_of_least_squares():
    table, form = saved_columns({"Dose": DOSE, "rate": RATE}), "rate = top * dose / (half + dose)"
    options = ("--test-size", 0, "--seed", 1, "--generations", 5, "--backend", "local", "--out", "run")
    printed = skerry("regress", table, "--target", "rate", "--form", form, *options).stdout
    constants = json.loads(skerry("show", "run", "--json").stdout)["best"]["constants"]
    values, covariance = curve_fit(lambda x, top, half: top * x / (half + x), DOSE, RATE, [200, 0.1])
    assert [one["value"] for one in constants.values()] == pytest.approx(values, rel=1e-4)
    assert [one["standard_error"] for one in constants.values()] == pytest.approx(
        covariance.diagonal() ** 0.5, rel=1e-3
    )
    assert f"{constants['top']['value']} * Dose / ({constants['half']['value']} + Dose)" in printed
    assert "no law that does clearly better" in printed
    predicted = [float(row["prediction"]) for row in parsed(skerry("predict", "run", table).stdout)]
    assert predicted == pytest.approx(values[0] * DOSE / (values[1] + DOSE), rel=1e-4)


def test_a_form_is_fitted_without_a_start_and_says_what_the_data_do_not_fix():
    x = np.linspace(500, 560, 60)
    y = 3200 * np.exp(-((x - 532.1) ** 2) / 8.5) + 40
    model = FormulaRegressor(form="a * b * exp(-(x0 - at)^2 / width) + base", generations=1, random_state=1)
    constants = model.fit(x[:, None], y).constants_
    assert [constants[name]["value"] for name in ("at", "width", "base")] == pytest.approx([532.1, 8.5, 40])
    assert [name for name, one in constants.items() if one["standard_error"] is None] == ["a", "b"]


def test_a_form_takes_the_slowest_of_the_waves_that_meet_evenly_spaced_rows():
    x = np.arange(24.0)
    y = 10 + 3 * np.sin(0.2618 * x + 1) + np.random.default_rng(0).normal(0, 0.2, 24)
    model = FormulaRegressor(form="m + a * cos(2 * pi * (x0 - p) / T)", generations=1, random_state=1)
    assert model.fit(x[:, None], y).constants_["T"]["value"] == pytest.approx(24, rel=0.05)


def test_a_form_is_read_as_in_a_textbook_and_is_not_beaten_by_its_own_curve():
    kelvin = np.linspace(290, 380, 14)
    rate = 3e9 * np.exp(-7800 / kelvin) * np.random.default_rng(0).normal(1, 0.03, 14)
    table, found = saved_columns({"T": kelvin, "k": rate}), []
    options = ("--target", "k", "--test-size", 0, "--seed", 1, "--generations", 20, "--backend", "local")
    for run, form in enumerate(["A * e^(-E / (8.314 * T))", "A * e^(-E * log10(100) / (2 * c * T))"]):
        printed = skerry("regress", table, *options, "--form", form, "--out", run).stdout
        assert "no law that does clearly better" in printed
        found.append(json.loads(skerry("show", run, "--json").stdout)["best"]["constants"])
    assert found[0]["E"]["value"] == pytest.approx(7800 * 8.314, rel=0.02)
    assert found[1]["E"]["value"] / found[1]["c"]["value"] == pytest.approx(7800, rel=0.02)
    assert found[1]["A"] == pytest.approx(found[0]["A"], rel=0.06)  # though the other two are not fixed


def test_a_form_may_test_categories_as_skerry_prints_them():
    x, site, wet = np.linspace(1, 9, 24), np.tile(["coast", "old town", "4x4"], 8), np.tile(["no", "yes"], 12)
    y = 2 * x + 3 * (site == "old town") + 5 * x * (site != "4x4") + 7 * (wet == "no")
    frame = pa.table({"dose": x, "Site": site, "wet": wet})
    form = 'dose50 * dose + a * [site = "Old town"] + b * dose * [site != 4x4] + c * [wet = no]'
    model = FormulaRegressor(form=form, generations=1, random_state=1).fit(frame, y)
    assert model.formula_ == '2 * dose + 3 * [Site = "old town"] + 5 * dose * [Site != 4x4] + 7 * [wet = no]'
    assert model.predict(frame) == pytest.approx(y)


def test_an_undefined_form_names_the_column_that_reaches_zero():
    with pytest.raises(SkerryError, match="'x0' goes down to 0"):
        FormulaRegressor(form="a / (1 + (b / x0)^n)", generations=1).fit(DOSE[:, None] - 0.02, RATE)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("a * dosis", "names no column"),
        ("a * rate", "names the target"),
        ("a * foo(Dose)", "foo"),
        ("a * kind", "no numbers"),
        ("top * Dose / (half + Dsoe)", "'Dsoe' is no column. Did you mean 'Dose'"),
        ("a * Dose + b * body_mass", "Did you mean 'body mass'"),
        ("a * Dose + b * t", "Did you mean 'T'"),
        ("a * Dose + b * [kind = c]", "Unknown category of 'kind'"),
        ("a * Dose + b * [sort = a]", "Unknown column 'sort'"),
        ("a * [Dose = 1]", "--categorical"),
    ],
)
def test_a_form_that_cannot_be_meant_is_refused(form, message):
    table = saved_columns({"Dose": DOSE, "kind": ["a", "b"] * 6, "body mass": DOSE**2, "T": DOSE + 1, "rate": RATE})
    with pytest.raises(SkerryError, match=message):
        load_problem("regress", table=table, target="rate", form=form)
