"""A study's two growing tables, `runs.parquet` and `curves.parquet`.

Each part of a table is written whole or not at all, and holds whole runs. A run is done if it has its curve and its
latest row says that it succeeded. So the tables themselves say what is done, and whatever has failed, is lost or
was cut off between two writes is simply run again.
"""

import contextlib
import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..base.arrays import Array
from ..base.storage import Folder
from ..base.storage.commits import CommitClock
from ..base.storage.folder import DamagedFile, part_name
from ..base.storage.parts import PartWriter
from ..base.tables import column_of
from .columns import WHICH_RUN, curves_schema, key_column, result_column, runs_schema, with_joining_columns
from .journals import drop_journals
from .manifest import Manifest
from .record import RunId
from .trial import Outcome

RUNS, CURVES = "runs.parquet", "curves.parquet"
COMMIT_RUNS = 1000


class Store:
    """Reads what is stored when it is made, and writes nothing before `begin`.

    Attributes:
        done: The runs that need not be made again.
        failures: The runs that failed the last time, with the cause.
        stored: The runs that have a row, kept up with each commit.
        succeeded: The configurations of which any run has succeeded.
    """

    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        latest: dict[RunId, str | None] = {}
        rows = 0
        for _, part in self._parts(RUNS):
            if part is not None:
                latest.update(zip(runs_in(part), part[self._column("failure")].to_pylist(), strict=True))
                rows += len(part)
        with_curves = {run for _, part in self._parts(CURVES) if part is not None for run in stretches(part)[0]}
        self.done = {run for run, failure in latest.items() if failure is None and run in with_curves}
        self.failures = {run: failure for run, failure in latest.items() if failure is not None}
        self.succeeded = {run.configuration for run, failure in latest.items() if failure is None}
        self.stored = set(latest)
        self._to_be_replaced, self._has_stale_rows = latest.keys() - self.done, rows > len(latest)
        self._outcomes: list[Outcome] = []
        self._witnessed, self._has_new_witness = set[int](), False

    def begin(self) -> None:
        """Write the manifest, and bring the tables in line with it. Curves of runs that are not done are dropped."""
        self.manifest.write(self.folder)
        records, keys = self.manifest.configurations, self.manifest.keys
        self._labels = {key_column(key, keys): column_of([one.values[key] for one in records]) for key in keys}
        self._schemas = {RUNS: runs_schema(records), CURVES: curves_schema(records)}
        self._writers = {}
        for name in (RUNS, CURVES):
            end = 0, 0
            for number, part in self._parts(name):
                mended = self._mended(name, part)
                if part is None or not _is_same(part, mended, self._labels if name == RUNS else ()):
                    self.folder.write_table(part_name(name, number), mended)
                end = number, len(mended)
            self._writers[name] = PartWriter(self.folder, name, end)
        self._clock = CommitClock(sparing=3)  # costly work is safe in the journals

    def add(self, outcome: Outcome) -> bool:
        """Take a run's outcome, and commit if that is due. Returns whether it was."""
        self._outcomes.append(outcome)
        if outcome.witness and outcome.run.configuration not in self._witnessed:
            self._witnessed.add(outcome.run.configuration)
            record = self.manifest.configurations[outcome.run.configuration]
            self._has_new_witness |= self.manifest.keep_witness(record, outcome.witness)
        self._has_stale_rows = self._has_stale_rows or outcome.run in self._to_be_replaced
        if is_due := len(self._outcomes) >= COMMIT_RUNS or self._clock.is_due:
            self.commit()
        return is_due

    def finish(self) -> None:
        """Commit the last outcomes, and only then remove the rows that later ones have replaced."""
        self.commit()
        if not self._has_stale_rows:
            return
        later: set[RunId] = set()
        for number in reversed(range(self._part_count(RUNS))):
            part = self.folder.read_table(part_name(RUNS, number))
            kept = latest_rows(part, later)
            if len(kept) < len(part):
                self.folder.write_table(part_name(RUNS, number), kept)

    def commit(self) -> None:
        """Write the outcomes that have been added."""
        outcomes, self._outcomes = self._outcomes, []
        runs = pa.Table.from_pylist([outcome.row() for outcome in outcomes], self._schemas[RUNS])
        with self._clock.committing():
            if self._has_new_witness:
                self.manifest.write(self.folder)
                self._has_new_witness = False
            self._writers[CURVES].append(self._curves([one for one in outcomes if one.curve]))
            self._writers[RUNS].append(self._table(RUNS, dict(zip(runs.column_names, runs.columns, strict=True))))
        self.stored |= (ended := {outcome.run for outcome in outcomes})
        drop_journals(self.folder, ended.__contains__)

    def _part_count(self, name: str) -> int:
        found = (re.fullmatch(r"part-(\d{7})\.parquet", one) for one in self.folder.names(name))
        return max((int(match[1]) + 1 for match in found if match), default=0)

    def _parts(self, name: str) -> Iterator[tuple[int, pa.Table | None]]:
        """Each part with its number, or None for one that is lost. A passing error of the storage is raised."""
        needed = {*WHICH_RUN, self._column("failure") if name == RUNS else "score"}
        for number in range(self._part_count(name)):
            part = None
            with contextlib.suppress(DamagedFile):
                part = self.folder.read_table(part_name(name, number))
            if part is not None and not needed <= set(part.column_names):
                part = None
            yield number, with_joining_columns(part, self.manifest.keys) if part is not None and name == RUNS else part

    def _column(self, result: str) -> str:
        return result_column(result, self.manifest.keys)

    def _mended(self, name: str, part: pa.Table | None) -> pa.Table:
        """A part with today's columns and labels. A lost one becomes an empty one, which keeps the numbering."""
        if part is None:
            return self._table(name, {"configuration": pa.array([], pa.int64())})
        if name == CURVES:
            runs, lengths = stretches(part)
            part = part.filter(np.array([run in self.done for run in runs], dtype=bool).repeat(lengths))
        columns = {own: self._column(own) if name == RUNS else own for own in self._schemas[name].names}
        return self._table(name, {own: part[column] for own, column in columns.items() if column in part.column_names})

    def _table(self, name: str, results: dict[str, Any]) -> pa.Table:
        """A table as it is stored, from the columns that are known, under their own names."""
        numbers = results["configuration"]
        columns = {"configuration": numbers}
        if name == RUNS:
            columns |= {column: labels.take(numbers) for column, labels in self._labels.items()}
        for field in self._schemas[name]:
            column = self._column(field.name) if name == RUNS else field.name
            columns[column] = results.get(field.name, pa.nulls(len(numbers), field.type))
        return pa.table(columns)

    def _curves(self, outcomes: list[Outcome]) -> pa.Table:
        lengths = [len(outcome.curve["generation"]) for outcome in outcomes]
        columns = {}
        for field in self._schemas[CURVES]:
            if field.name in WHICH_RUN:
                values = np.array([getattr(one.run, field.name) for one in outcomes], np.int64).repeat(lengths)
            else:
                parts = [one.curve.get(field.name) for one in outcomes]
                filled = (np.full(n, np.nan) if part is None else part for part, n in zip(parts, lengths, strict=True))
                values = np.concatenate([np.zeros(0, np.int64), *filled])
            columns[field.name] = pa.array(values, field.type, from_pandas=True)
        return pa.table(columns)


def runs_in(table: pa.Table) -> list[RunId]:
    """The run of each row."""
    return list(map(RunId, table["configuration"].to_pylist(), table["seed"].to_pylist()))


def stretches(curves: pa.Table) -> tuple[list[RunId], Array]:
    """The runs in a table of curves, and how many consecutive rows each has."""
    numbers, seeds = curves["configuration"].to_numpy(), curves["seed"].to_numpy()
    starts = np.flatnonzero(np.diff(numbers, prepend=-1) | np.diff(seeds, prepend=-1))
    return runs_in(curves.select(list(WHICH_RUN)).take(starts)), np.diff(starts, append=len(curves))


def latest_rows(runs: pa.Table, later: set[RunId]) -> pa.Table:
    """The rows that no later row of the same run replaces, here or among `later`, to which they are added."""
    is_latest = np.zeros(len(runs), dtype=bool)
    for row, run in reversed(list(enumerate(runs_in(runs)))):
        is_latest[row] = run not in later
        later.add(run)
    return runs.filter(is_latest)


def _is_same(part: pa.Table, mended: pa.Table, labels: Collection[str]) -> bool:
    if part.schema != mended.schema or len(part) != len(mended):
        return False
    return all(part[column].equals(mended[column]) for column in labels)
