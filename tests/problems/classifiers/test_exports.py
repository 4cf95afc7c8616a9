"""Every export agrees with `predict` on every row."""

import sqlite3
from pathlib import Path

import numpy as np
import pytest
from helpers import skerry
from tables import QUICK, parsed, saved

from skerry import load_problem
from skerry.problems.compiled.random import random_state
from skerry.problems.formulas.expression import FUNCTIONS

pytestmark = pytest.mark.filterwarnings("ignore:.*no known category")

NAMES = ['it\'s "x"', "a\\b {0} é", "'); DROP TABLE data; --", "__import__('os').abort()"]
KINDS = ["NA", "o'clock", 'İÜ "b" ΟΔΟΣ', '"""+str(1/0)+"""', "100% $_{x}"]


@pytest.fixture
def table():
    rng, rows = np.random.default_rng(0), []
    for _ in range(150):
        a, b, kind, flag = rng.integers(-2, 3), round(rng.normal(), 1), rng.choice(KINDS), rng.random() < 0.5
        label = "yes'\"" if a * b + (kind == KINDS[2]) + flag / 2 + rng.normal() / 4 > 0.5 else "nö"
        rows.append([a, "" if rng.random() < 0.1 else b, kind, flag, label])
    saved([[*NAMES, "y"], *rows, [1, "", "unseen", "", "nö"]])
    return parsed(Path("table.csv").read_text(encoding="utf-8"))


def by_module(code, rows):
    names = {}
    exec(code, names)
    return [names["predict"](row) for row in rows]


def by_sqlite(query, rows):
    database = sqlite3.connect(":memory:")
    columns = ", ".join('"' + name.replace('"', '""') + '"' for name in rows[0])
    database.execute(f"CREATE TABLE data ({columns})")
    database.executemany("INSERT INTO data VALUES (?, ?, ?, ?, ?)", [list(row.values()) for row in rows])
    return [row[-1] for row in database.execute(query)]


@pytest.mark.parametrize("preset", ["default", "gplab"])
def test_through_the_commands(table, preset):
    skerry("classify", "table.csv", "--target", "y", "--preset", preset, "--out", "run", *QUICK)
    expected = [row["prediction"] for row in parsed(skerry("predict", "run", "table.csv").stdout)]
    assert set(expected) == {"yes'\"", "nö"}
    exported = {to: skerry("export", "run", "--to", to).stdout for to in ("python", "sympy", "sql", "latex")}
    assert by_module(exported["python"], table) == expected
    assert by_module(exported["sympy"], table) == expected
    assert by_sqlite(exported["sql"], table) == expected
    assert "100% " not in exported["latex"]
    assert "\\b " not in exported["latex"]


@pytest.mark.parametrize("functions", [list(FUNCTIONS), ["div", "sub", "log"]])
def test_random_trees_agree_also_where_a_divisor_is_zero(table, functions):
    problem = load_problem(
        "classify", table="table.csv", target="y", model="tree", functions=functions, constants=(-2, 2)
    )
    for number, tree in enumerate(problem.space.sample(random_state(1), 60)):
        model = problem.model(tree)
        expected = model.predictions("table.csv")["prediction"].to_pylist()
        assert by_module(model.export("python"), table) == expected, str(model)
        assert by_sqlite(model.export("sql"), table) == expected, str(model)
        if number < 12:
            assert by_module(model.export("sympy"), table[:30]) == expected[:30], str(model)


def test_a_formula_from_a_european_file_also_reads_plain_numbers():
    amounts = np.random.default_rng(0).uniform(0, 9000, 100).round(2).tolist()
    spelt = [f"{amount:,.2f}".translate(str.maketrans(",.", ".,")) for amount in amounts]
    saved([["x", "y"], *([text, amount > 4000] for text, amount in zip(spelt, amounts, strict=True))])
    skerry("classify", "table.csv", "--target", "y", "--out", "run", *QUICK)
    expected = [row["prediction"] for row in parsed(skerry("predict", "run", "table.csv").stdout)]
    for cells in (spelt, amounts, list(map(str, amounts))):
        rows = [dict.fromkeys("xabcd", cell) for cell in cells]
        assert by_module(skerry("export", "run").stdout, rows) == expected
        assert by_sqlite(skerry("export", "run", "--to", "sql").stdout, rows) == expected
