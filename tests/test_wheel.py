"""The wheel. Building it whole takes minutes, so one of a single kernel is, and the list is checked apart."""

import os
import runpy
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import numba
import psutil
import pytest
from helpers import ROOT, in_new_process, skerry, wait_for

from skerry.base import machine
from skerry.base.cpu_levels import LEVELS, levels_within
from skerry.cli import rehearsal
from skerry.cli.compiling import common_kernels_compiled_meanwhile

PROGRAM = "from skerry.problems.compiled.random import *; print(shuffled_range(random_state(1), 9))"
TOOL = runpy.run_path(str(ROOT / "tools/build_wheel.py"))


def python(*arguments, **variables):
    return in_new_process(*arguments, command=[sys.executable], env=os.environ | variables)


def test_no_built_in_kernel_is_left_out_of_what_is_compiled_ahead():
    unreached = python(ROOT / "tests/support/kernel_census.py").stdout.split()
    assert unreached == [], "give cli/rehearsal.py an input that needs these, or the wheel will lack them"


def test_a_wheel_serves_each_level_without_compiling_and_others_still_compile():
    wheel = TOOL["build"](Path("dist").resolve(), ("-c", PROGRAM))
    assert wheel.name.split("-")[2] == f"cp3{sys.version_info.minor}"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
    shipped = {path: path.read_bytes() for path in Path("site/skerry/base/machine_code").iterdir()}
    assert len(shipped) == len(set(shipped.values())) == len(TOOL["LEVELS"])
    assert f"numba=={metadata.version('numba')}," in next(Path("site").glob("*/METADATA")).read_text(encoding="utf-8")

    expected, installed = python("-c", PROGRAM).stdout, {"PYTHONPATH": "site", "NUMBA_CACHE_DIR": "empty"}
    for level in ({}, {"NUMBA_CPU_NAME": TOOL["LEVELS"][0], "NUMBA_CPU_FEATURES": ""}):
        done = python("-c", PROGRAM, **installed, **level)
        assert (done.stdout, done.stderr) == (expected, "")
    if len(TOOL["LEVELS"]) > 1:
        done = python("-c", PROGRAM, **installed, NUMBA_CPU_NAME="generic")
        assert done.stdout == expected
        assert "Compiling" in done.stderr
    assert shipped == {path: path.read_bytes() for path in Path("site/skerry/base/machine_code").iterdir()}


@pytest.mark.parametrize(
    ("lacking", "levels"), [("", ["x86-64-v4", "x86-64-v3"]), ("avx512vl", ["x86-64-v3"]), ("bmi2", [])]
)
def test_a_processor_is_given_no_code_that_it_cannot_run(lacking, levels):
    features = ",".join("+-"[name == lacking] + name for name in LEVELS["x86-64-v4"].split())
    assert levels_within(features) == levels


def test_the_command_plays_its_scenes_in_workers_and_leaves_no_file(monkeypatch):
    monkeypatch.setattr(rehearsal, "scenes", lambda: ["trap"])
    assert "All kernels are compiled" in skerry("compile").stdout
    assert os.listdir() == []
    monkeypatch.setattr(rehearsal, "scenes", lambda: ["no such scene"])
    with pytest.raises(RuntimeError, match="no such scene"):
        skerry("compile")


def test_beside_a_first_run_a_spare_core_compiles_and_ends_with_it(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(machine, "usable_cores", lambda: 2)
    others = psutil.Process().children()
    with common_kernels_compiled_meanwhile():
        wait_for(lambda: [path for path in tmp_path.glob("*/order_by-*") if not path.suffix])
    with common_kernels_compiled_meanwhile():  # now that the cache is no longer empty
        assert set(psutil.Process().children()) <= set(others)
