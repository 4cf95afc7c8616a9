import collections
import hashlib
import os
import pickle
import re
import sys
from pathlib import Path

import filelock
import numba
import numpy as np
import pytest
from helpers import in_new_process

from skerry.base import kernels

PROGRAM = "from skerry.problems.compiled.random import *; print(shuffled_range(random_state(1), 9))"


def test_a_damaged_kernel_is_compiled_anew():
    def run():
        return in_new_process("-c", PROGRAM, command=[sys.executable], env=os.environ | {"NUMBA_CACHE_DIR": "."}).stdout

    expected = run()
    [entry] = [path for path in Path("skerry-kernels").iterdir() if not path.suffix]
    whole = entry.read_bytes()
    entry.write_bytes(damaged := whole[:300] + bytes(len(whole) // 2) + whole[300 + len(whole) // 2 :])
    assert run() == expected
    assert entry.read_bytes() != damaged


def doubled(value):
    return 2 * value


class LeavesAMark:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.fixture
def entry(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert kernels.kernel(doubled)(2) == 4
    [stored] = [path for path in (tmp_path / "skerry-kernels").iterdir() if not path.suffix]
    return stored


@pytest.mark.parametrize("fault", ["open folder", "open file", "another user's"])
def test_what_another_user_could_have_written_is_not_loaded(entry, fault, monkeypatch):
    assert entry.parent.stat().st_mode & 0o777 == 0o700
    payload = pickle.dumps(LeavesAMark())
    entry.write_bytes(hashlib.sha256(payload).digest() + payload)
    if fault == "another user's":
        monkeypatch.setattr(kernels, "USER", kernels.USER + 1)
    else:
        (entry if fault == "open file" else entry.parent).chmod(0o777)
    assert kernels.kernel(doubled)(2) == 4
    assert not Path("unpickled").exists()


def test_beside_a_folder_that_is_not_private_kernels_are_still_kept(entry):
    entry.parent.chmod(0o770)
    first, second = kernels.kernel(doubled), kernels.kernel(doubled)
    assert first(2) == second(2) == 4
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 1)


def test_a_process_that_never_finishes_compiling_is_not_waited_for(entry, monkeypatch):
    monkeypatch.setattr(kernels, "LONGEST_WAIT", 0.1)
    entry.unlink()
    with filelock.FileLock(entry.with_suffix(".lock")):
        assert kernels.kernel(doubled)(2) == 4
    assert entry.exists()


def test_a_log_is_told_how_far_compiling_is(entry, monkeypatch, capsys):
    monkeypatch.setattr(kernels, "LOG_SECONDS", 0)
    monkeypatch.setattr(kernels._Kernel, "is_aloud", True)
    monkeypatch.setattr(sys, "__stderr__", None)
    assert kernels.kernel(doubled)(0.25) == 0.5
    assert re.search(r"Still compiling kernel \d+, doubled", capsys.readouterr().err)
    assert kernels.compiling_status() == ""
    assert kernels.seconds_since_compiling() < 60


def test_compiling_in_another_process_is_noticed(entry, monkeypatch):
    monkeypatch.setattr(kernels._Kernel, "compiled_at", -float("inf"))
    os.utime(entry.parent, (0, 0))
    assert kernels.seconds_since_compiling() > 3600
    in_new_process("-c", PROGRAM, command=[sys.executable], env=os.environ | {"NUMBA_CACHE_DIR": str(entry.parents[1])})
    assert kernels.seconds_since_compiling() < 3600


def first_of(pair):
    return pair.first


def test_a_kernel_is_compiled_anew_when_the_fields_of_its_tuple_move(entry):
    for fields, expected in (("first second", 1.0), ("second first", 2.0)):
        pair = collections.namedtuple("Pair", fields)(1.0, 2.0)
        assert kernels.kernel(first_of)(pair) == expected


def test_a_users_functions_that_a_kernel_has_had_compiled_still_serve_python(entry):
    halved = numba.vectorize(lambda value: value / 2)
    summed = numba.njit(lambda values: halved(values).sum())
    assert kernels.kernel(calling)(summed, np.arange(4.0)) == 3
    assert halved(np.arange(2.0)).tolist() == [0, 0.5]
    assert summed(np.ones(4)) == 2


def calling(function, values):
    return function(values)
