import itertools
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, refusal, skerry, skerry_json
from scipy import stats

from skerry import Choice, FitnessError, Problem, Real, Reals, SkerryError, Variables, evolve, report, resume, sweep
from skerry.base.storage import parts
from skerry.islands.records import recorder
from skerry.islands.results import effects

CUBE = Variables({name: Real(-np.pi, np.pi) for name in "abc"})
FIRST, TOTAL = [0.3139, 0.4424, 0], [0.5576, 0.4424, 0.2437]
MODEL = """
import time
from skerry import *

def model(v):
    with open("calls", "a") as file:
        file.write(".")
    time.sleep({seconds})
    return {{"flow": v["width"] * v["pumps"], "cost": v["width"] + 9 * (v["pipe"] == "steel"), "note": v["pipe"]}}

problem = Problem.per_genome(Variables(width=Real(0, 2), pumps=Integer(1, 3), pipe=Choice(["clay", "steel"])), model)
"""


def ishigami(v):
    return np.sin(v["a"]) + 7 * np.sin(v["b"]) ** 2 + 0.1 * v["c"] ** 4 * np.sin(v["a"])


def model(seconds=0):
    Path("model.py").write_text(MODEL.format(seconds=seconds))
    return "model.py:problem"


def contents(result):
    return repr([result.table("evaluations").drop_columns("seconds").to_pydict(), result.table("effects").to_pydict()])


def test_the_effects_are_the_known_ones_and_lie_in_their_intervals():
    found = sweep(Problem(CUBE, ishigami), evaluations=8000, seed=1).table("effects").to_pydict()
    assert (found["output"], found["variable"], found["partner"][::2]) == (["loss"] * 3, ["a", "b", "c"], ["c", "a"])
    assert found["with_partner"][0] == pytest.approx(TOTAL[2], abs=0.03)
    for name, truth in (("first_order", FIRST), ("total", TOTAL)):
        assert found[name] == pytest.approx(truth, abs=0.02)
        assert (np.array(found[f"{name}_low"]) <= truth).all()
        assert (np.array(found[f"{name}_high"]) >= truth).all()


def test_without_the_fit_they_are_scipys_however_the_table_is_cut(monkeypatch):
    monkeypatch.setattr(effects, "CLEAR_OF_CHANCE", np.inf)
    monkeypatch.setattr(parts, "PART_ROWS", 100)
    monkeypatch.setattr(recorder, "BUFFERED_ROWS", 1)
    result = sweep(Problem(CUBE, ishigami), evaluations=512 * 5 + 3, seed=2, out="sweep")
    values = result.table("evaluations")["loss"].to_numpy()[:-3].reshape(512, 5).T[:, None].copy()
    expected = stats.sobol_indices(func={"f_A": values[0], "f_B": values[1], "f_AB": values[2:]}, n=512)
    assert len(result.folder.names("evaluations.parquet")) > 3
    assert result.table("effects")["total"].to_pylist() == pytest.approx(expected.total_order)
    assert result.table("effects")["first_order"].to_pylist() == pytest.approx(expected.first_order.clip(0))


def test_repeats_take_noise_out_of_the_effects():
    def noisy(x):
        return {"level": 12**0.5 * x[:, 0] + np.random.normal(size=len(x)), "hiss": np.random.normal(size=len(x))}

    result = sweep(Problem(Reals([0, 0], 1), noisy, noisy=True), seed=1)
    found = result.table("effects").to_pydict()
    assert result.evaluations == 1024 * 4 * 2
    assert found["total"][:2] == pytest.approx([1, 0], abs=0.08)
    assert (found["noise"][0], found["total"][2:]) == (pytest.approx(0.5, abs=0.05), [None, None])


def test_failed_points_are_left_out_and_so_are_the_intervals():
    problem = Problem(Reals([0, 0], [2, 1]), lambda x: np.where(x[:, 0] < 1, x[:, 0] + 2 * x[:, 1], np.nan))
    found = sweep(problem, evaluations=16_000, seed=1, out="sweep").table("effects").to_pydict()
    assert (found["total"], found["total_low"]) == (pytest.approx([0.2, 0.8], abs=0.02), [None, None])
    assert "This rests on 25% of the design" in skerry("show", "sweep").stdout


@pytest.mark.parametrize(
    ("make", "function", "outputs"),
    [
        (Problem, lambda x: (x[:, 0], x[:, 1]), ["output[0]", "output[1]"]),
        (Problem, lambda x: {"error": x[:, 0], "path": x, "tag": ["a"] * len(x)}, ["error_", "path[0]", "path[1]"]),
        (Problem.per_genome, lambda x: {"tag": "a", "size": x[0], "is_big": x[1] > 0.5}, ["size", "is_big"]),
        (Problem.per_genome, lambda x: [x[0], x[1]], ["output[0]", "output[1]"]),
        (Problem.least_squares, lambda x: [x[0] ** 0.5, 0], ["loss"]),
    ],
)
def test_whatever_is_returned_is_an_output(make, function, outputs):
    result = sweep(make(Reals([0, 0], 1), function), design="sobol", evaluations=256, seed=1)
    rows, found = result.table("evaluations").to_pydict(), result.table("effects").to_pydict()
    assert found["output"][::2] == outputs
    assert rows[outputs[0]] == pytest.approx([genome[0] for genome in rows["genome"]])
    assert found["first_order"][:2] == pytest.approx([1, 0], abs=0.02)


def test_a_function_of_one_genome_is_not_taken_for_a_batch():
    with pytest.raises(SkerryError, match="per_genome"):
        sweep(Problem(CUBE, lambda v: {"y": np.sum(v["a"])}))
    with pytest.raises((SkerryError, FitnessError), match="per_genome"):
        sweep(Problem(CUBE, lambda v: {"y": {True: 1, False: 2}[v["a"] > 0]}))


def test_a_grid_has_every_combination_once():
    rows = sweep(model(), design="grid", levels={"width": 11}).table("evaluations").to_pydict()
    expected = itertools.product([step / 5 for step in range(11)], [1, 2, 3], ["clay", "steel"])
    assert list(zip(rows["width"], rows["pumps"], rows["pipe"], strict=True)) == list(expected)
    assert sweep(Problem(CUBE, ishigami), design="grid", evaluations=1000).evaluations == 1000
    space = Variables(kind=Choice(["flat", "bent"]), bend=Real(1, 2, step=0.5, when={"kind": "bent"}))
    rows = sweep(Problem.per_genome(space, lambda v: v.get("bend", 0)), design="grid", repeats=2).table("evaluations")
    assert rows["bend"].to_pylist() == [None, None, 1, 1, 1.5, 1.5, 2, 2]


def test_a_latin_hypercube_has_one_point_in_each_slice_and_extends_by_another():
    problem = Problem(Reals([0, 0], 1), lambda x: x[:, 0])
    sweep(problem, design="latin", evaluations=150, out="sweep")
    points = np.array(resume("sweep", problem, evaluations=300).table("evaluations")["genome"].to_pylist())
    assert (np.sort((points * 150).astype(int).reshape(2, 150, 2), axis=1) == np.arange(150)[:, None]).all()
    assert len(np.unique(points)) == 600


def test_the_rows_of_a_table_are_evaluated_in_their_order_without_the_file_being_kept():
    Path("points.csv").write_text("Case;Pipe;WIDTH;pumps\nfirst;Steel;0,5;2\nsecond;clay;2;3\n")
    skerry("sweep", model(), "--design", "points.csv", "--out", "sweep")
    Path("points.csv").write_text("pipe,width,pumps\nclay,1,2\nclay,7,3\n")
    assert evolve("sweep/run.toml").table("evaluations")["flow"].to_pylist() == [1, 6]
    assert "line 3: Expected width to be a number from 0.0 to 2.0" in refusal(
        "sweep", model(), "--design", "points.csv"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--design", "sobel"], "Did you mean 'sobol'?"),
        (["--design", "none.csv"], "There is no file none.csv"),
        (["--evaluations", 50], "need at least 80"),
        (["--design", "grid", "--levels", "widht=3"], "Did you mean 'width'?"),
        (["--design", "grid", "--levels", 9, "--evaluations", 20], "needs 54 evaluations"),
        (["--set", "islands=3"], "setting of a sweep"),
    ],
)
def test_a_mistake_is_refused_before_any_call(options, message):
    assert message in refusal("sweep", model(), *options)
    assert not Path("calls").exists()


def test_the_summary_and_the_report_say_what_matters():
    printed = skerry("sweep", model(), "--evaluations", 1000, "--seed", 1, "--out", "sweep").stdout
    assert "What matters, most first: pipe (98%), width (2%).\nUnder 1%: pumps." in printed
    assert "The strongest pair is width with pumps" in printed
    assert len(skerry_json("show", "sweep")["effects"]) == 6
    report("sweep")
    assert {path.stem for path in Path("sweep/figures").iterdir()} >= {"effects", "variables", "pair", "pair-2"}


def test_a_search_starts_from_a_sweep():
    def both(v):
        return {"other": v["a"], "loss": ishigami(v)}

    swept = sweep(Problem(CUBE, both), design="sobol", seed=1)
    best = evolve(Problem(CUBE, both), earlier=swept, evaluations=1, seed=1).best
    assert best["objectives"]["loss"] <= min(swept.table("evaluations")["loss"].to_pylist())


def test_extending_and_killing_give_the_same_sweep():
    problem, options = model(seconds=0.003), {"evaluations": 150, "seed": 4}
    whole = contents(sweep(problem, **options))
    sweep(problem, evaluations=83, seed=4, out="short")
    assert contents(resume("short", evaluations=150)) == whole
    Path("calls").unlink()
    words = ["sweep", problem, "--evaluations=150", "--seed=4", "--out=killed"]
    assert subprocess.run([sys.executable, ROOT / "tests/support/dying.py", "16.5", *words]).returncode < 0
    assert 0 < len(Path("calls").read_text()) < 150
    assert contents(resume("killed")) == whole
    assert len(Path("calls").read_text()) <= 152  # the one under way, and the check of the fitness


def test_workers_get_many_rows_in_a_call_however_the_time_goes(capsys):
    def swept(slow_calls):
        sizes = []

        def noisy(v):
            sizes.append(len(v["a"]))
            time.sleep(0.003 * (len(sizes) % 50 in slow_calls))
            return ishigami(v) + np.random.normal(size=len(v["a"]))

        with ThreadPoolExecutor(2) as pool:
            result = sweep(Problem(CUBE, noisy), evaluations=10_000, seed=1, workers=2, executor=pool, progress=True)
        assert len(sizes) < 1200
        return contents(result)

    assert swept(()) == swept((1, 2, 30))
    assert "Sweeping with seed 1." in capsys.readouterr().err


def test_the_effects_of_a_product_are_nearly_exact():
    weights = np.array([50, 3, 0, 99, 1, 99, 0.5, 20, 9, 0, 99, 6])
    problem = Problem(Reals(0 * weights, 1), lambda x: np.prod((abs(4 * x - 2) + weights) / (1 + weights), axis=1))
    found = sweep(problem, evaluations=8000, seed=3).table("effects").to_pydict()
    parts = 1 / (3 * (1 + weights) ** 2)
    whole = np.prod(1 + parts)
    assert found["first_order"] == pytest.approx(parts / (whole - 1), abs=0.01)
    assert found["total"] == pytest.approx(parts * whole / (1 + parts) / (whole - 1), abs=0.01)
