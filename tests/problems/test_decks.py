"""Templates, output files and kept folders of a command."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same_run, skerry

from skerry import Choice, FitnessError, Integer, Problem, Real, SkerryError, Variables, evolve, resume, sweep
from skerry.problems.outputs import CommandError, Output

SPACE = Variables(x=Real(-1, 1))
LOSS = {"loss": {"file": "fort.7", "after": "COST ="}}
SQUARE = """awk '{ print "COST = 9"; printf "COST = %.15E\\n", ($2 - 0.3) ^ 2 }' deck.in | tr E D > fort.7; echo log"""


def deck(body=SQUARE, text="X {x}\n", space=SPACE, words=(), **options):
    Path("deck.in").write_bytes(text if isinstance(text, bytes) else text.encode())
    Path("solve").write_text(f"#!/bin/sh\n{body}\n")
    Path("solve").chmod(0o755)
    return Problem.from_command(space, ["./solve", *words], **{"templates": ["deck.in"], "outputs": LOSS} | options)


def read(text, is_vector=False, **where):
    Path("out").write_text(text)
    return Output("out", **where).numbers(Path("out"), is_vector)


@pytest.mark.parametrize(
    ("text", "where", "numbers"),
    [
        ("C = 1\nC = -1.5D+02 kJ\n7", {"after": "C ="}, [-150]),
        ("C:\r\n\r\n  .25E-1, 3\r\n", {"after": "C"}, [0.025]),
        ("C= 0.1234-105", {"after": "C"}, [0.1234e-105]),
        ("C is 5.", {"after": "C is"}, [5]),
        ("C 1.0E+00-2.5E+00", {"after": "C", "column": 2}, [-2.5]),
        ("C 1.000-200.5", {"after": "C", "column": 2}, [-200.5]),
        ("C = -Infinity", {"after": "C"}, [-np.inf]),
        ("C 0.15E 03 1.5+03 12-300", {"after": "C", "is_vector": True}, [150, 1500, 12, -300]),
        ("t,a,b\n1,,5.5\n2,1,6", {"column": 3, "is_vector": True}, [5.5, 6]),
        ("*****\n1 2.5\n2 3\n*****", {"column": 2, "observed": [1, 1], "is_vector": True}, [1.5, 2]),
        ("x1 x2\n1 2.5\n7 steps", {"column": 2, "is_vector": True}, [2.5]),
        ("start\n4\n\n", {}, [4]),
        ("2024-01-05\n t  y\n ---\n 1 0.5\n\n 2 1q0\nTotal 3\n9 9", {"column": 2, "is_vector": True}, [0.5, 1]),
        ("R = 1.5, 2*0.25\n 3\nend", {"after": "R", "is_vector": True}, [1.5, 0.25, 0.25, 3]),
        ("R 1 2 (m)\n3", {"after": "R", "is_vector": True}, [1, 2]),
        ("1,2.5\n2,3\n3,4", {"column": 2, "observed": [2, np.nan, 1], "is_vector": True}, [0.5, 3]),
    ],
)
def test_numbers_are_read_as_programs_write_them(text, where, numbers):
    assert read(text, **where) == numbers


@pytest.mark.parametrize(
    ("text", "where", "message"),
    [
        ("C = ******** 3", {"after": "C"}, "asterisks"),
        ("1 0.5\n2 *****\n3 0.7", {"column": 2, "is_vector": True}, "asterisks"),
        ("C = failed at step 5", {"after": "C"}, "found 'failed at step 5'"),
        ("C =\nITER 5", {"after": "C"}, "found 'ITER 5'"),
        ("C = 12:30", {"after": "C"}, "found '12:30'"),
        ("C = 1,5", {"after": "C"}, "comma"),
        ("C = 1,234.5", {"after": "C"}, "comma"),
        ("1,5\n2,5", {"is_vector": True}, "comma"),
        ("C = -1.#INF", {"after": "C"}, "found '-1.#INF'"),
        ("C = 1.5 x 10^3", {"after": "C"}, "found '1.5 x"),
        ("C = 1.5-2", {"after": "C"}, "found '1.5-2'"),
        ("t,a,b\n1,,5.5\n2,,6", {"column": 2, "is_vector": True}, "blank"),
        ("t y\n1 ERR\n2 3.0", {"column": 2, "is_vector": True}, "not all numbers: '1 ERR'"),
        ("t y\n1 2.0\n2 3.0x\n3 4.0", {"column": 2, "is_vector": True}, "not all numbers: '2 3.0x'"),
        ("C\n1 2.0 ok\n2 3.0 ok", {"after": "C", "column": 2, "is_vector": True}, "found '1 2.0 ok'"),
        ("COST 1", {"after": "LOSS"}, "no 'LOSS' in out"),
        ("1 2", {}, "Choose one"),
        ("", {}, "found nothing"),
        ("1 2\n3", {"column": 2, "is_vector": True}, "fewer than 2"),
        ("1 2", {"observed": [1], "is_vector": True}, "1 values are observed"),
    ],
)
def test_nothing_else_passes_for_a_number(text, where, message):
    with pytest.raises(CommandError, match=message):
        read(text, **where)


def test_a_template_keeps_every_other_byte_and_values_stay_text():
    space = Variables(
        x=Real(0, 1), word=Choice(["{x} $(ls) \\1"]), n=Integer(1, 3, when={"kind": "b"}), kind=Choice(["a", "b"])
    )
    text = b'\xe9\r\n{x:8.3f}|{n:4d}|{n}|{word} {other} {{other}} {{x}} {"a":{x}}\r\n'
    problem = deck('echo "COST = 1 $# $1" > fort.7', text, space, ["--n={n}", "deck.in"])
    evolve(problem, evaluations=1, initial={"x": 0.5, "word": "{x} $(ls) \\1", "kind": "a"}, out="run")
    assert Path("run/kept/best/deck.in").read_bytes() == (
        b'\xe9\r\n   0.500|    ||{x} $(ls) \\1 {other} {{other}} {x} {"a":0.5}\r\n'
    )
    assert Path("run/kept/best/fort.7").read_text() == "COST = 1 1 deck.in\n"


def test_a_script_may_be_the_template():
    Path("job.sh").write_text("#!/bin/sh\necho {x}\n")
    Path("job.sh").chmod(0o755)
    for words in (["./job.sh"], ["sh", "job.sh"], ["sh", os.path.abspath("job.sh")]):
        best = evolve(Problem.from_command(SPACE, words, templates=[words[-1]]), evaluations=2).best
        assert best.objectives["loss"] == best.variables["x"]


@pytest.mark.parametrize("workers", [None, 2])
def test_the_best_folder_and_the_first_failed_ones_are_kept(workers):
    problem = deck(f"grep -q - deck.in && echo diverged >&2 && exit 1; {SQUARE}", keep=2)
    settings = {"seed": 1, "batch": 4, "workers": workers, "fitness": {"on_error": "rank_last"}}
    evolve(problem, evaluations=12, out="run", **settings)
    result = resume("run", problem, evaluations=24, workers=workers)
    assert_same_run(result, evolve(problem, evaluations=24, **settings | {"workers": None}))
    assert float(Path("run/kept/best/deck.in").read_text()[2:]) == result.best.variables["x"]
    assert Path("run/kept/best/skerry-stdout.txt").read_text() == "log\n"
    assert result.summary["failed_evaluations"] > 2
    assert [path.read_text() for path in Path("run/kept").glob("failed-*/skerry-stderr.txt")] == ["diverged\n"] * 2
    assert "kept/best" in skerry("show", "run").stdout


def test_the_folder_of_a_time_out_is_kept():
    problem = deck(f"echo started > log; grep -q - deck.in && sleep 60; {SQUARE}")
    evolve(problem, evaluations=3, initial=[[0.5], [0.6], [-0.5]], fitness={"timeout": 0.5}, out="run")
    assert Path("run/kept/failed-0-2/log").read_text() == "started\n"
    assert "TimedOut" in json.loads(Path("run/kept/failed-0-2/skerry.json").read_text())["error"]


def test_a_missing_output_names_its_folder_and_an_old_one_does_not_stand_in():
    Path("fort.7").write_text("COST = 0")
    with pytest.raises(FitnessError, match=r"(?s)gave no loss. It wrote no fort.7.*run/kept/failed-0-0"):
        evolve(deck("true", words=["fort.7"]), evaluations=3, out="run")


def test_a_command_is_fitted_to_a_column_of_a_table():
    Path("data.csv").write_text("Time;Flow\n1;2,6\n2;\n3;6,4\n4;8,5\n5;10,5\n")
    body = """awk '{ print "t y"; for (t = 1; t <= 5; t++) printf "%d %.6E\\n", t, $1 * t + $2 }' deck.in"""
    outputs = {"residuals": {"column": 2, "observed": {"file": "data.csv", "column": "flow"}}}
    problem = deck(body, "{a:12.6f}{b:12.6f}", Variables(a=Real(0, 50), b=Real(-9, 9)), outputs=outputs)
    best = evolve(problem, seed=1, evaluations=60, out="run").best
    assert best.genome == pytest.approx(np.polyfit([1, 3, 4, 5], [2.6, 6.4, 8.5, 10.5], 1), abs=2e-3)
    assert best.intervals["a"][0] < 2 < best.intervals["a"][1] < 2.2
    Path("deck.in").write_text("{a} {b}")
    with pytest.raises(SkerryError, match=r"changed in its template deck\.in"):
        resume("run", deck(body, "{a} {b}", problem.space, outputs=outputs), evaluations=70)


def test_a_deck_is_swept_without_an_objective():
    result = sweep(deck(outputs={"cost": LOSS["loss"]}), design="grid", levels=3, out="sweep")
    assert result.table("evaluations")["cost"].to_pylist() == pytest.approx([1.69, 0.09, 0.49])
    assert not Path("sweep/kept/best").exists()


def test_a_command_may_print_its_residuals():
    problem = deck("echo [$(cat deck.in), 1]", "{x}", outputs=None, residuals=True)
    assert evolve(problem, seed=1, evaluations=20).best.objectives["loss"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": Variables(x=Real(0, 1), depth=Real(0, 1)), "text": "{x} {dept}"}, "depth is in no argument"),
        ({"text": "{X}"}, "deck.in holds no variable"),
        ({"text": "{x:4d}"}, "does not suit"),
        ({"templates": ["deck"]}, "template deck is not a file"),
        ({"outputs": {"cost": {}}}, "no 'loss', only cost"),
        ({"constraints": "stress"}, "no 'stress'"),
        ({"outputs": {"loss": "fort.7"}}, "must be like"),
        ({"outputs": {"loss": {"afer": "x"}}}, "Did you mean 'outputs.loss.after'"),
        ({"outputs": {"loss": {"file": "/tmp/out"}}}, "within the folder"),
        ({"outputs": {"residuals": {"observed": []}}}, "holds no number"),
        ({"outputs": {"loss": {"observed": [1]}}}, "named residuals"),
    ],
)
def test_mistakes_are_named_before_anything_runs(options, message):
    with pytest.raises(SkerryError, match=message):
        evolve(deck(**options), evaluations=1, out="run")
    assert not Path("run").exists()


def test_without_templates_an_unused_variable_is_only_mentioned(capsys):
    deck(templates=())
    assert "x is in no argument" in capsys.readouterr().err
    deck('echo "$SKERRY_VARIABLES"', templates=())
    assert not capsys.readouterr().err
