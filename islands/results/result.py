"""A run's result, read from its folder."""

import contextlib
import copy
import functools
import json
import os
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from ...base.arrays import jsonable
from ...base.errors import SkerryError, unknown
from ...base.plotting import Plottable
from ...base.storage import Folder
from ...base.storage.folder import DamagedFile, check_format
from ...base.storage.migration import migrate
from .solutions import Front, Solution

INTERIM = "interim.parquet"
SUMMARY_KEYS = ("problem", "kind", "seed", "generations", "evaluations", "stopped_by", "objectives", "weights")
TABLES = ("generations", "front", "best", "migrations", "operators", "failures", "recoveries")
TABLES_OF_SOME_RUNS = {
    "evaluations": "Set fitness.record = true to keep one, whatever the budget.",
    "effects": "Only a sweep has it.",
    "populations": "Only a run that Skerry 0.2.0 or later finished has it.",
}


class Result(Plottable):
    """What `evolve` returns and `open_run` reads.

    Attributes:
        best: The recommended solution, with its `genome`, `objectives` and `solution` as text.
        seed, generations, evaluations, stopped_by: How the run went.
        is_finished: False for the best so far of a run that is under way or was interrupted.
        summary: The content of `summary.json`.
        folder: Where it is stored.
    """

    def __init__(
        self,
        folder: Folder,
        summary: dict[str, Any],
        front: Callable[[], pa.Table],
        about: dict[str, Any],
        best: Solution | None = None,
    ) -> None:
        """`about` is the content of `problem.json`. Given `best`, the front is made only once it is asked for."""
        self.folder, self.summary, self.about, self._make_front = folder, summary, about, front
        self.is_finished = summary["stopped_by"] is not None and not summary.get("is_being_extended")
        self.best: Solution = best or self.front.recommended()
        self.recommended = self.best  # stays the run's own choice when `best` is chosen anew
        self.seed: int = summary["seed"]
        self.generations: int = summary["generations"]
        self.evaluations: int = summary["evaluations"]
        self.stopped_by: str | None = summary["stopped_by"]

    @functools.cached_property
    def front(self) -> Front:
        """All non-dominated solutions."""
        return Front(self._make_front(), self.summary["objectives"], self.about["facts"])

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        """The content of `run.toml`."""
        return tomllib.loads(self.folder.read("run.toml").decode())

    @property
    def attachment(self) -> dict[str, Any]:
        """What the problem stored for later commands."""
        return dict(self.about["attachment"])

    def table(self, name: str) -> pa.Table:
        """One of the run's Parquet tables, such as `"generations"`."""
        if name not in (*TABLES, *TABLES_OF_SOME_RUNS):
            raise unknown("table", name, (*TABLES, *TABLES_OF_SOME_RUNS))
        if name == "front":
            return self.front.table
        if name in ("best", "populations") and not (self.is_finished or self.folder.exists(f"{name}.parquet")):
            raise SkerryError(f"The table {name} is written when the run finishes.")
        end = self.about.get("logs", {}).get(name) if self.is_finished else None
        if name in TABLES_OF_SOME_RUNS and not (end or self.folder.exists(f"{name}.parquet")):
            raise SkerryError(f"This run has no table of {name}. {TABLES_OF_SOME_RUNS[name]}")
        with _rebuilt_by_resuming(self.folder):
            if end and len(self.folder.names(f"{name}.parquet")) < end[0] + (end[1] > 0):
                raise DamagedFile(f"A part of {name}.parquet is missing from {self.folder}.")
            return self.folder.read_table(f"{name}.parquet")

    def as_one_table(self) -> pa.Table:
        """The front, carrying all else that `open_run` needs."""
        return self.front.table.replace_schema_metadata({"result": json.dumps([self.summary, self.about])})

    def reweighed(self, weights: Any) -> "Result":
        """The same run with `best` chosen under other weights. Nothing is searched or written."""
        from ..settings.recipe import objective_weights

        front = self.front.reweighed(weights)
        result = self.choosing(front.recommended())
        result.front, result.summary["weights"] = front, objective_weights(weights, front.names).tolist()
        return result

    def choosing(self, solution: Solution) -> "Result":
        """The same run with another solution of the front as its `best`."""
        result = copy.copy(self)
        result.best, result.summary = solution, self.summary | {"best": jsonable(solution)}
        return result

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"front": self.front, "_make_front": None}

    def __dir__(self) -> list[str]:
        return [
            name
            for name in super().__dir__()
            if not name.startswith("_") and name not in ("plotter", "about", "as_one_table")
        ]

    def __repr__(self) -> str:
        return f"Result({self.summary['problem']}, seed={self.seed}, best={self.best!r}, front={self.front!r})"


def open_run(location: str | os.PathLike[str]) -> Result:
    """Read a run from its folder. For one that is under way or was interrupted, that is its best so far."""
    return read_result(Folder(location))


def read_result(folder: Folder) -> Result:
    """The result that a folder shows."""
    migrate(folder)
    with _rebuilt_by_resuming(folder):
        result = shown_result(folder)
    if result is None:
        require_run(folder)
        raise SkerryError(f"The run in {folder} has no result yet. If it was stopped: skerry resume {folder}")
    return result


def shown_result(folder: Folder) -> Result | None:
    """The newest whole result. `interim.parquet` is one file, so it can stand in while the others are replaced."""
    if folder.exists(INTERIM):
        try:
            front = folder.read_table(INTERIM)
            summary, about = json.loads(front.schema.metadata[b"result"])
            check_format(summary, f"The run in {folder}")
            return Result(folder, summary, front.replace_schema_metadata, about)
        except DamagedFile:
            if folder.exists(INTERIM) and not folder.exists("summary.json"):  # else the run has just finished
                raise
    if not folder.exists("summary.json"):
        return None
    check_format(folder.read_json("summary.json"), f"summary.json in {folder}")
    summary = folder.read_json("summary.json", SUMMARY_KEYS)
    about = folder.read_json("problem.json", ("facts", "attachment"))
    return Result(folder, summary, lambda: folder.read_table("front.parquet"), about)


@contextlib.contextmanager
def _rebuilt_by_resuming(folder: Folder) -> Iterator[None]:
    try:
        yield
    except DamagedFile as error:
        raise DamagedFile(f"{error} To rebuild it: skerry resume {folder}") from None


def require_run(folder: Folder) -> None:
    """Raise unless the folder holds a run, finished or not."""
    if folder.exists("study.json"):
        raise SkerryError(f"{folder} holds a study, not a run. To continue it: skerry study FILE.toml --out {folder}")
    if not (folder.exists("run.toml") or folder.names("checkpoint")):
        raise SkerryError(f"There is no run in {folder}. Give the folder that holds run.toml.")
