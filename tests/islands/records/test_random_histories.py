"""A run folder through random histories. HISTORIES=1000 makes it the long version."""

import contextlib
import errno
import os
import random
from pathlib import Path

import pytest
from helpers import MIXED_ISLANDS, assert_same_run, distance, one_max, sphere, trade_off

from skerry import Integers, Permutations, Problem, Reals, SkerryError, evolve, open_run, resume
from skerry.base.interrupts import Interrupted
from skerry.base.storage import Folder, commits, parts
from skerry.base.storage.folder import DamagedFile, StorageError
from skerry.islands.records import journal

HISTORIES = int(os.environ.get("HISTORIES", 18))
RUNS = [
    (sphere(), {"strategy": "generational", "population": 8, "islands": 2, "migration": {"every": 3, "delay": 1}}),
    (sphere(), MIXED_ISLANDS),
    (sphere(), {}),
    (Problem(sphere().space, lambda g: abs(g - 1).sum(axis=1)), {"batch": 4}),
    (Problem(sphere().space, distance, constraints=lambda g: 2 - g[:, 0]), {}),
    (one_max(), {}),
    (Problem(Permutations(8), lambda g: abs(g[:, 1:] - g[:, :-1]).sum(axis=1)), {}),
    (Problem(Integers([-40] * 3, [40] * 3), distance), {}),
    (Problem(Reals([0] * 3, [2] * 3), lambda g: (g[:, 0], distance(g)), objectives=("a", "b")), {}),
    (trade_off(), {}),
]
RESULT_FILES = ("summary.json", "front.parquet", "problem.json", "interim.parquet")


class Killed(BaseException):
    """After this, as after SIGKILL, nothing more reaches the folder."""


@contextlib.contextmanager
def mishap(kind, after):
    """At the `after`-th access to the storage, something happens."""
    count = 0

    def failing(name, real):
        def access(self, *arguments):
            nonlocal count
            count += self.durable and (name == "read") == (kind == "read error")
            if count >= after and self.durable:
                if kind == "kill":
                    raise Killed
                if kind == "interrupt" and count == after:
                    os.kill(os.getpid(), 2)
                if (kind, name == "read") in (("read error", True), ("write error", False)):
                    with self._explained(name, arguments[0]):
                        raise OSError(errno.ETIMEDOUT, "")
            return real(self, *arguments)

        return access

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Killed, KeyboardInterrupt, Interrupted):
        for name in ("read", "write", "append", "remove", "remove_folder"):
            patch.setattr(Folder, name, failing(name, getattr(Folder, name)))
        try:
            yield
        except StorageError as error:
            if isinstance(error, DamagedFile) or "timed out" not in str(error):
                raise


def standing_shown(may_be_absent):
    try:
        shown = open_run("run")
    except SkerryError as error:
        if not may_be_absent or "skerry resume" not in str(error):
            raise
        return None
    return shown.evaluations, (shown.best.constraint_violation, shown.best.weighted_sum), shown.is_finished


def damage(rng):
    """Returns whether that may have cost the folder its result."""
    files = [path for path in sorted(Path("run").rglob("*")) if path.is_file() and path.name[0] != "."]
    file = rng.choice([path for path in files if path.name != "run.toml"] or [None])
    if file and rng.random() < 0.5:
        file.unlink()
    elif file:
        file.write_bytes(b"{}" if file.suffix == ".json" else file.read_bytes()[: file.stat().st_size // 2])
    return bool(file) and file.name in RESULT_FILES


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_it_always_shows_its_best_result_and_ends_as_an_undisturbed_run_does(seed, monkeypatch):
    rng, (problem, settings) = random.Random(seed), RUNS[seed % len(RUNS)]
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(commits, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(commits, "WORK_PER_COMMIT", rng.choice([1, 5]))
    monkeypatch.setattr(parts, "PART_ROWS", 120)
    monkeypatch.setattr(journal, "COSTLY_SECONDS", 1e9)  # else a slow machine would make the run count as costly
    monkeypatch.setattr(journal, "WORTH_A_LINE_SECONDS", 1e9)
    settings, budget, best = settings | {"seed": seed, "backend": "local"}, rng.randint(20, 150), None
    for _ in range(5):
        with mishap(rng.choice(["kill", "interrupt", "read error", "write error", None]), rng.randint(1, 45)):
            if Path("run/run.toml").exists():
                resume("run", problem, evaluations=budget, backend="local")
            else:
                evolve(problem, evaluations=budget, out="run", **settings)
        if not Path("run/run.toml").exists():
            continue
        now = standing_shown(may_be_absent=best is None)
        assert best is None or (now[0] >= best[0] and now[1] <= best[1])
        best = None if rng.random() < 0.4 and damage(rng) else now
        budget += rng.choice([0, rng.randint(1, 80)])
    if not Path("run/run.toml").exists():
        evolve(problem, evaluations=budget, out="run", **settings)
    resume("run", problem, evaluations=budget, backend="local")
    assert_same_run(open_run("run"), evolve(problem, evaluations=budget, **settings))
