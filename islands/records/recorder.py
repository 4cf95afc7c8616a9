"""Writing a run's logs and checkpoints as it goes."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ...base.storage import Folder
from ...base.storage.commits import CommitClock
from ...base.storage.parts import PartWriter
from ...problems import Evaluation
from ..coordinator.state import RunState, Segment
from ..island.caller import Piece
from ..island.messages import Report
from ..runners.runner import Recovery
from ..settings.plan import RECORDED_EVALUATIONS, Plan
from ..settings.run_file import to_toml
from .checkpoint import Checkpoint, save_checkpoint, withdraw_checkpoints_after
from .journal import FolderJournal
from .log_tables import LogRows
from .resume_check import Origin

BUFFERED_ROWS = 50_000
REBUILT = "rebuilt/"


@dataclass(frozen=True)
class Beginning:
    """Where a run sets out from."""

    checkpoint: Checkpoint | None = None
    origin: Origin | None = None  # of what the folder holds already
    shown_evaluations: int = 0  # of the result that the folder shows
    shown_standing: tuple[float, float] = (math.inf, math.inf)  # the violation and the score of its best


class FolderRecorder:
    """Holds the last state of a run, and keeps its folder up with that.

    A run that has to start again, because files were lost, writes its logs aside until it has caught up.
    """

    def __init__(self, plan: Plan, folder: Folder, beginning: Beginning) -> None:
        self.plan, self.folder, resumed = plan, folder, beginning.checkpoint
        self.state = resumed.state if resumed else RunState()
        self.journal = FolderJournal(folder, plan.fitness.cache * plan.run.islands) if folder.durable else None
        self.recorded_evaluations = _recorded_evaluations(plan, resumed)
        self.origin = Origin.of(plan, beginning.origin) if folder.durable else None  # now, as files may be edited
        self._saved = resumed.state if resumed else None
        self._positions = resumed.logs if resumed else {}
        self._catches_up_at = 0 if resumed and resumed.state.islands else beginning.shown_evaluations
        self._is_at_the_end = False
        self._writers: dict[str, PartWriter] = {}
        self._rows = self._new_rows()
        self._clock = CommitClock()
        if folder.durable and not self._catches_up_at:
            withdraw_checkpoints_after(folder, self.state)
            self._save_checkpoint()  # even with nothing done, it says which problem the journal belongs to

    def record(self, segment: Segment, state: RunState, recoveries: list[Recovery]) -> None:
        """Take in the next segment, and commit if that is due."""
        if self.folder.durable and self.state.can_continue and not state.can_continue:
            self._is_at_the_end = True
            self.commit()  # the last state from which the run can be extended
        self._rows.add(segment)
        self._rows.recoveries += recoveries
        self.state = state
        if self.journal is not None and not state.can_continue and self.plan.problem.calls_user_code:
            # No checkpoint will cover these last evaluations, and an extension is not to repeat them.
            self.journal.append([paid for island in enumerate(segment.reports) for paid in _pieces(*island)])
        if self.folder.durable and self._clock.is_due:
            self.commit()
        elif self._rows.size >= BUFFERED_ROWS:
            self._write_logs()

    def commit(self, recoveries: list[Recovery] | None = None) -> None:
        """Write the logs, and then a checkpoint of the last recorded state."""
        self._rows.recoveries += recoveries or []
        self._write_logs()
        if self._catches_up_at and (
            self._is_at_the_end or self.state.stopped_by or self.state.evaluations >= self._catches_up_at
        ):
            self._put_rebuilt_logs_in_place()
        with self._clock.committing():
            if self.state.can_continue and not self._catches_up_at:
                self._save_checkpoint()

    def evaluations(self) -> pa.Table:
        """The table as far as it has been recorded."""
        if self._rows.size or not (self._writers or self.folder.durable):
            self._write_logs()
        return (
            self.folder.read_table("evaluations.parquet") if self.folder.exists("evaluations.parquet") else pa.table({})
        )

    def _save_checkpoint(self) -> None:
        if self.journal is None or self.origin is None or self.state is self._saved:
            return
        if self.journal.costly > max(self.state.evaluations / 10, 1):
            self.origin = replace(self.origin, is_costly=True)
        may_hold_secrets = self.plan.resolved["problem"]["name"] == "command"
        run_file = "" if may_hold_secrets else to_toml(self.plan.resolved)
        save_checkpoint(self.folder, Checkpoint(self.state, self.log_ends, self.origin, run_file))
        self.journal.drop_covered(
            [min([one.evaluations, *(n for n in one.late if n >= 0)]) for one in self.state.islands]
        )
        self._saved = self.state

    def _put_rebuilt_logs_in_place(self) -> None:
        self._positions = self.log_ends
        withdraw_checkpoints_after(self.folder, RunState())
        for name in [f"{table}.parquet" for table in self._writers]:
            parts = self.folder.names(REBUILT + name)
            for part in parts:
                self.folder.write(f"{name}/{part}", self.folder.read(f"{REBUILT}{name}/{part}"))
            for part in set(self.folder.names(name)) - set(parts):
                self.folder.remove(f"{name}/{part}")
        self.folder.remove_folder(REBUILT.rstrip("/"))
        self._writers, self._catches_up_at = {}, 0
        self._write_logs()

    def _new_rows(self) -> LogRows:
        return LogRows(self.plan, max(self.recorded_evaluations - self.state.evaluations, 0))

    def _write_logs(self) -> None:
        rows, self._rows = self._rows, self._new_rows()
        for name, build in rows.builders().items():
            if name != "evaluations" or self.recorded_evaluations:
                self.folder.write_when_needed(f"{name}.parquet", functools.partial(self._append, name, build))

    def _append(self, name: str, build: Callable[[], pa.Table]) -> None:
        if name not in self._writers:
            path = f"{REBUILT if self._catches_up_at else ''}{name}.parquet"
            self._writers[name] = PartWriter(
                self.folder, path, self._positions.get(name, (0, 0)), name == "evaluations"
            )
        self._writers[name].append(build())

    @property
    def log_ends(self) -> dict[str, tuple[int, int]]:
        """Where each table that has been written ends."""
        return {name: writer.position for name, writer in self._writers.items()} if self.folder.durable else {}


def _pieces(island: int, report: Report) -> Iterator[tuple[Piece, Evaluation]]:
    """A report's recorded evaluations, which are the island's last."""
    first = report.state.evaluations - sum(len(part.genomes) for part in report.evaluated)
    for generations, genomes, evaluation in report.evaluated:
        yield Piece(island, int(generations[0]), None, first + np.arange(len(genomes)), genomes), evaluation
        first += len(genomes)


def _recorded_evaluations(plan: Plan, resumed: Checkpoint | None) -> int:
    """A new budget neither ends a record that has begun nor starts one in mid-run."""
    if not (resumed and resumed.state.islands):
        return plan.recorded_evaluations
    if "evaluations" not in resumed.logs:
        return 0
    return plan.recorded_evaluations or RECORDED_EVALUATIONS
