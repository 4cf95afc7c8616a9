import json
import sys
import tomllib
from pathlib import Path

import pytest
from helpers import assert_same_run, in_new_process, refusal, skerry, skerry_json

from skerry import open_run

QUICK = ("--seed", 1, "--generations", 2, "--backend", "local")
RUN_FILE = """
seed = 1
islands = 2
generations = 60
preset = "sga"
mutation.rate = 0.02

[problem]
name = "hpv"
gel = "exact"

[[island]]
selection = "roulette"

[[island]]
weights = [0.5, 0.35, 0.15]
crossover = { name = "k_point", points = 4, rate = 0.5 }
"""


def resolved(folder):
    return tomllib.loads(Path(folder, "run.toml").read_text())


def test_hpv_ends_with_the_recommended_panel_and_the_best_at_each_count():
    text = skerry("run", "hpv", *QUICK, "--out", "run").stdout
    assert "separates all 48 types" in text
    assert "F = 4.1231" in text
    assert [line.split()[0] for line in text.splitlines()[-5:]] == list("23456")
    assert skerry("show", "run").stdout == text


def test_json_is_the_summary_file_and_show_reweighs_without_changing_it():
    usual = skerry_json("run", "hpv", *QUICK, "--out", "run")
    assert usual == json.loads(Path("run/summary.json").read_text())
    assert (usual["format"], usual["problem"], usual["best"]["unseparated"]) == (3, "hpv", 0)
    few = skerry_json("show", "run", "--weights", "1,0,1")
    assert len(few["best"]["enzymes"]) == 2
    assert few == skerry_json("show", "run", "--weights", "unseparated=1,count=1,fragments=0")
    assert skerry_json("show", "run") == usual
    assert "count, fragments, unseparated" in refusal("show", "run", "--weights", "1,2")
    assert "weights cannot be" in refusal("show", "run", "--weights", "1,-2,x")


def test_a_missing_seed_is_drawn_and_printed_and_runs_get_folders_of_their_own():
    outcomes = [skerry("run", "hpv", "--preset", "sga", "--generations", 1) for _ in range(2)]
    for outcome, folder in zip(outcomes, sorted(Path("runs").iterdir()), strict=True):
        assert f"seed {open_run(folder).seed}" in outcome.stderr


def test_the_stored_run_file_repeats_the_run():
    Path("job.toml").write_text(RUN_FILE)
    skerry("run", "job.toml", "--out", "first")
    skerry("run", "first/run.toml", "--out", "second")
    assert_same_run(open_run("first"), open_run("second"))
    assert resolved("first") == resolved("second")
    assert [island["selection"]["name"] for island in resolved("first")["island"]] == ["roulette", "sus"]


def test_set_reaches_every_key_even_inside_island_tables():
    Path("job.toml").write_text(RUN_FILE)
    changes = ["crossover.rate=0.7", "problem.gel=agarose", "migration.topology=star", "island.0.population=30"]
    skerry("run", "job.toml", "--out", "run", *(part for change in changes for part in ("--set", change)))
    settings = resolved("run")
    assert [(one["crossover"]["name"], one["crossover"]["rate"], one["population"]) for one in settings["island"]] == [
        ("one_point", 0.7, 30),
        ("k_point", 0.7, 100),
    ]
    assert (settings["problem"]["gel"], settings["migration"]["topology"]) == ("agarose", "star")
    assert (settings["mutation"]["rate"], settings["migration"]["every"]) == (0.02, 50)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("hvp", "Did you mean 'hpv'"),
        ("missing.toml", "Cannot read missing.toml"),
        ("missing.py:problem", "no file missing.py"),
        ("hpv --preset sgaa", "Did you mean 'sga'"),
        ("hpv --backend spark", "auto, local, ray"),
        ("hpv --islands 0", "islands cannot be 0"),
        ("hpv --population 1", "population cannot be 1"),
        ("hpv --population 99999999999", "population cannot be"),
        ("hpv --generations -1", "generations cannot be -1"),
        ("hpv --seed -1", "seed cannot be -1"),
        ("hpv --set populaton=5", "Did you mean 'population'"),
        ("hpv --set topology=ring", "'migration.topology'"),
        ("hpv --set migration.evry=5", "Did you mean 'migration.every'"),
        ("hpv --set migration=5", "must be a table"),
        ("hpv --set migration.migrants=5000", "migrants cannot be 5000"),
        ("hpv --set migration.replace=oldest", "'compete', 'worst' or 'random'"),
        ("hpv --set problem.gel=agar", "Did you mean 'agarose'"),
        ("hpv --set problem.max_enzymes=0", "problem.max_enzymes cannot be 0"),
        ("hpv --set selection=roulete", "Did you mean 'roulette'"),
        ("hpv --set crossover.rate=0.5", "crossover"),
        ("hpv --set weights=1,2", "a number for each"),
        ("hpv --set islands", "KEY=VALUE"),
        ("hpv --set initial=[['RsaJ']]", "Did you mean 'RsaI'"),
        ("hpv --preset sga --set mutation.rate=1.5", "mutation.rate cannot be 1.5"),
        ("hpv --preset sga --set mutation.rate=nan", "mutation.rate cannot be nan"),
        ("hpv --preset sga --set survival.gap=0", "survival.gap cannot be 0"),
        ("hpv --preset sga --set mutation.rat=0.1", "Did you mean 'mutation.rate'"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(arguments, cause):
    assert cause in refusal("run", *arguments.split(), "--out", "run")
    assert not Path("run").exists()


def test_a_broken_run_file_names_the_line():
    Path("job.toml").write_text("seed = 1\npreset = sga\n")
    assert "line 2" in refusal("run", "job.toml")


def test_nothing_is_overwritten():
    skerry("run", "onemax", *QUICK, "--out", "run")
    Path("notes").mkdir()
    Path("notes/summary.json").write_text("mine")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert "already holds a run" in refusal("run", "hpv", "--out", "run")
    assert "not empty" in refusal("run", "hpv", "--out", "notes")
    assert "notes/summary.json" in refusal("run", "hpv", "--out", "notes/summary.json")
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_show_says_when_there_is_no_run():
    assert "no run in nowhere" in refusal("show", "nowhere")


def test_list_names_problems_presets_and_operators():
    names = {entry["name"] for entries in skerry_json("list").values() for entry in entries}
    assert {"hpv", "sga", "sus", "two_point", "grid", "torus"} <= names
    overview = skerry("list").stdout
    assert all(name in overview for name in names)


def test_the_list_fits_a_terminal_and_has_a_page_for_each_name():
    overview, page = skerry("list").stdout, skerry("list", "Bit-Flip").stdout
    assert max(map(len, overview.splitlines())) <= 80
    assert "bit_flip" in overview
    assert ("for Bits" in page, page.split()[-2:]) == (True, ["rate", "unset"])
    assert "Did you mean 'bit_flip'" in refusal("list", "bitflip")


def test_showing_a_run_does_not_load_the_engine():
    skerry("run", "zdt1", "--population", 4, "--generations", 1, "--out", "run")
    imports = in_new_process("-X", "importtime", "-m", "skerry", "show", "run", command=[sys.executable]).stderr
    naming_a_type = "import pyarrow; pyarrow.float64().to_pandas_dtype()"  # for which old Arrows import pandas
    arrows = in_new_process("-X", "importtime", "-c", naming_a_type, command=[sys.executable]).stderr
    assert not {"numba", "pandas"} & set(imports.split()) - set(arrows.split())
