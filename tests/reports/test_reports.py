import base64
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from helpers import refusal, skerry
from tables import HEADER, QUICK, clinic, saved

from skerry import Bits, Problem, evolve, report, study

HOSTILE = '<script>alert("$\\x{$")</script>'
SEARCH = {"convergence", "operators"}


def figures_of(folder):
    """The names of a report's figures, once the page is shown to stand alone and to hold no user's markup."""
    page = BeautifulSoup(Path(report(folder)).read_text(encoding="utf-8"), "html.parser")
    assert not page.find_all(["script", "iframe", "a"])
    assert all(tag.get("src", tag.get("href")).startswith("data:") for tag in page.select("[src], [href]"))
    assert all(b"<script" not in base64.b64decode(image["src"].partition(",")[2]) for image in page.find_all("img"))
    names = {path.stem for path in Path(folder, "figures").glob("*.png")}
    assert names == {path.stem for path in Path(folder, "figures").glob("*.svg")}
    assert len(names) == len(page.find_all("img", alt=True))
    return names


def test_a_panel():
    evolve("hpv", seed=1, preset="sga", generations=60, out="run")
    assert figures_of("run") == SEARCH | {"gel", "front", "diversity"}
    assert Path("run/key.csv").exists()


@pytest.mark.parametrize(("preset", "own"), [("default", set()), ("gplab", {"tree"})])
def test_a_classifier_whose_names_are_markup(preset, own):
    rows = [[*HEADER[:2], HOSTILE, *HEADER[3:]], *([*row[:-1], HOSTILE * (row[-1] == "ill") + "!"] for row in clinic())]
    skerry(
        "classify", saved(rows), "--target", "Outcome", "--preset", preset, "--max-nodes", 25, "--out", "run", *QUICK
    )
    answer = {"roc", "calibration", "effects", "importance", "front", "size", "errors"}
    assert figures_of("run") - {"migration"} == SEARCH | answer | own
    assert "<script>alert(" in BeautifulSoup(Path("run/report.html").read_bytes(), "html.parser").pre.text


def test_many_objectives_many_islands_and_no_generations():
    problem = Problem(Bits(5), lambda g: (g[:, 0], ~g[:, 0], g[:, 1], g[:, 2]), objectives=(HOSTILE, "_b", "c", "d"))
    evolve(problem, seed=1, islands=12, generations=0, out="run")
    assert figures_of("run") == {"front"}


def test_a_study():
    run = {"problem": "tic-tac-toe", "preset": "gplab", "islands": 1, "population": 20}
    grid = {"generations": [2, 4], "x": [{"label": HOSTILE}, {"selection.size": 2}]}
    finished = study({"seeds": 3, "run": run, "grid": grid}, out="study")
    curves = {f"curves-{name}" for name in ("score", "train_error", "test_error", "mean_size")}
    assert figures_of("study") == {"ranking", "distributions", "factors"} | curves
    assert len(finished.plot().axes) > 5


def test_a_notebook_gets_a_picture_without_a_folder():
    assert evolve("zdt1", seed=1, generations=20).plot()._repr_png_().startswith(b"\x89PNG")
    assert "no run in" in refusal("report", ".")
