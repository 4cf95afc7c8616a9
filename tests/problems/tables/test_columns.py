"""The column that decides the target is read, however it is written."""

import datetime
import re
import sqlite3

import numpy as np
import pytest
from exported import by_duckdb, by_module, by_sqlite
from tables import saved_columns, yes_or_no

from skerry import SkerryError, evolve, load_model, load_problem
from skerry.base.dates import date_text

RANDOM = np.random.default_rng(3)
ROWS = 400
X, NOISE = RANDOM.random(ROWS), RANDOM.normal(size=ROWS).round(1)
DAYS = [datetime.datetime(2021, 3, 1) + datetime.timedelta(days=int(500 * x), minutes=int(1e6 * x) % 1440) for x in X]


def run(cells, labels=None, **options):
    labels = yes_or_no(X > 0.6 if labels is None else labels)
    options |= {"table": saved_columns({"noise": NOISE, "it": cells, "y": labels}), "target": "y"}
    settings = {f"problem.{key}": value for key, value in options.items()}
    return evolve("classify", seed=1, generations=20, backend="local", **settings)


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y%m%d", "%Y-%m-%dT%H:%M:%SZ"],
)
def test_a_cut_on_a_date_is_printed_as_a_date(form):
    result = run([day.strftime(form) for day in DAYS])
    assert result.best.test_auc > 0.98
    assert re.search(r"\[it (>|<=) 2021-12-2[4-7]", result.best.formula)
    in_iso = {"it": ["2021-04-05", "2022-05-04"], "noise": [0, 0]}
    assert load_model(result).predictions(in_iso)["prediction"].to_pylist() == ["no", "yes"]


def test_dates_that_could_be_read_both_ways_need_the_option():
    cells = [f"{1 + int(12 * x):02}/0{1 + row % 9}/2020" for row, x in enumerate(X)]
    with pytest.raises(SkerryError, match="--dates dmy or --dates mdy"):
        run(cells)
    assert run(cells, dates="mdy").best.test_auc > 0.97


def test_dates_that_had_the_year_first_in_training_keep_it_beyond_its_range():
    model = load_model(run([day.strftime("%y/%m/%d") for day in DAYS], dates="ymd"))
    with pytest.warns(UserWarning, match="training"):
        assert model.predictions({"it": ["24/04/21"], "noise": [0]})["prediction"].to_pylist() == ["yes"]


@pytest.mark.parametrize("training", ["%Y-%m-%d", "%m/%d/%Y"])
def test_new_rows_may_have_their_dates_in_another_order(training):
    model = load_model(run([day.strftime(training) for day in DAYS]))
    rows = {"it": ["01/05/22", "04/05/21"], "noise": [0, 0]}
    assert model.predictions(rows, dates="dmy")["prediction"].to_pylist() == ["yes", "no"]
    if training.startswith("%Y"):  # which says nothing of these
        with pytest.raises(SkerryError, match=r"'01/05/22' .* could be 2022-05-01 or 2001-05-22.* --dates dmy"):
            model.predictions(rows)
    else:
        with pytest.warns(UserWarning, match="'01/05/22' is 2022-01-05.* --dates dmy"):
            model.predictions(rows)
    with pytest.raises(SkerryError, match="--dates dmy, mdy or ymd"):
        model.predictions({"it": ["25/05/2022"], "noise": [0]})


def days_read(cells, name="it", **options):
    table = saved_columns({name: cells * 2, "y": ["a", "b"] * len(cells)})
    data = load_problem("classify", table=table, target="y", test_size=0, **options).dataset
    return list(map(date_text, data.training.values[name][: len(cells)])), data.columns[0].dates


@pytest.mark.parametrize(
    ("cells", "doubt", "option", "first"),
    [
        (["3/15/55", "4/1/82"], "either century.*--first-year", {"first_year": 1925}, "1955-03-15"),
        (["24-01-05", "23-12-17"], "--dates dmy or --dates ymd", {"dates": "ymd"}, "2024-01-05"),
        (["Mar 15", "Apr 16"], "a day or in a year", {"first_year": 2000}, "2015-03-01"),
    ],
)
def test_a_doubtful_year_needs_the_option(cells, doubt, option, first):
    with pytest.raises(SkerryError, match=doubt):
        days_read(cells)
    assert days_read(cells, **option)[0][0] == first


def test_a_31st_shows_the_day_and_a_spreadsheets_numbers_are_dates():
    assert days_read(["05/01/24", "31/12/23"])[0] == ["2024-01-05", "2023-12-31"]
    assert days_read([45296, 45291], "Order date") == (["2024-01-05", "2023-12-31"], "ymd")
    assert days_read([45296, 45291], "salary")[1] is None


def test_time_zones_count_and_the_exports_agree():
    table = saved_columns({"it": [f"{day:%Y-%m-%d %H:%M}+02:00" for day in DAYS], "y": 500 * X})
    settings = {"problem.table": table, "problem.target": "y"}
    model = load_model(evolve("regress", seed=1, generations=3, backend="local", **settings))
    times = ["12:00:00+02:00", "10:00Z", "06:30:00-0330", "15:30+05:30", "11:00:00+01", "12:00"]
    rows = [{"it": cell} for cell in (*(f"2021-06-01T{time}" for time in times), "44348.5")]
    found = [model.predictions({"it": [row["it"] for row in rows]})["prediction"].to_pylist()]
    sql = model.export("sql")
    found += [by_module(model.export("python"), rows), by_sqlite(sql, rows), by_duckdb(sql, rows, -1)]
    assert np.ptp(found) < 1e-9
    for impossible in ("2021-02-30", "2021-02-29", "2021-04-31"):
        with pytest.raises(sqlite3.OperationalError):
            by_sqlite(sql, [{"it": impossible}])


@pytest.mark.parametrize(
    "cells",
    [
        (4e12 + 20 * X).round(2),
        [f"<{0.4}" if x < 0.4 else "> 0.95" if x > 0.95 else f"{x:.3f}" for x in X],
        ["NA" if x > 0.6 else "" if x > 0.3 else "EMEA" for x in X],
        [f"branch {int(70 * x) * 37 % 70}" for x in X],
        [f"{int(20 * x) * 7919 % 20_000:05}" for x in X],
    ],
    ids=["offset", "limits", "NA as a value", "many categories", "codes"],
)
def test_it_is_found(cells):
    best = run(cells).best
    assert best.test_auc > 0.95
    assert best.columns == ["it"]


def test_a_slope_far_from_zero_is_measured_from_an_origin():
    best = run(1e9 + X.round(4), X + NOISE[::-1] / 5 > 0.5).best
    assert "(it - 1000000000.5)" in best.formula


def test_a_measurement_by_which_the_file_is_sorted_is_no_identifier():
    amounts = np.sort(RANDOM.choice(900_000, ROWS, replace=False))
    best = run(amounts, amounts > 500_000).best
    assert (best.test_auc > 0.98, best.left_out, best.hold_out["cause"]) == (True, {}, None)
