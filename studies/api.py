"""Running, continuing and reading studies."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.errors import SkerryError, unknown
from ..base.interrupts import interruptible
from ..base.plotting import Plottable
from ..base.storage import Folder
from ..base.storage.analysis import REBUILD, analysis_of, read_summary
from ..base.storage.folder import DamagedFile
from ..islands import Progress, Result
from ..islands.engine import (
    Location,
    Placement,
    Workers,
    code_change,
    files_of,
    make_plan,
    never_silent_exit,
    read_toml,
    start,
)
from ..problems import Problem
from .attempt import Attempt, StudyProgress, change_in_fitness
from .columns import with_joining_columns
from .configurations import Configuration, Planner
from .design import Design
from .manifest import Manifest
from .measures import check_measures
from .size import StudySize
from .store import latest_rows, stretches

Source = Location | Mapping[str, Any]
TABLES = ("runs", "curves", "measures")
MOST_CONCLUSIONS = 6


class Study(Plottable):
    """A study: finished or, from `open_study`, as far as it has come.

    Attributes:
        folder: Where it is kept.
        summary: The content of `analysis.json`.
        analysis: The same as typed records.
        is_finished: False for the ranking so far.
    """

    def __init__(self, folder: Folder) -> None:
        self.folder, self.summary = folder, read_summary(folder)
        self.analysis = analysis_of(self.summary)
        self.is_finished = not self.analysis.planned

    @property
    def conclusion(self) -> str:
        """What the study found, in plain words."""
        paragraphs = ["\n".join([f"{one.problem}:", *one.conclusion]) for one in self.analysis.problems]
        if len(paragraphs) > MOST_CONCLUSIONS:
            paragraphs[3:] = [f"And so on for {len(paragraphs) - 3:,} more problems, which are in the summary."]
        return "\n\n".join([*paragraphs, *self.analysis.notes_in(self.folder)])

    def table(self, name: str) -> pa.Table:
        """`"runs"`, `"curves"` or `"measures"`. The first two are in order of seed and configuration.

        Raises:
            DamagedFile: If some of it is lost.
        """
        if name not in TABLES:
            raise unknown("table", name, TABLES)
        if name == "measures" and not self.is_finished:
            raise SkerryError("The table measures is written when the study finishes.")
        try:
            table = self.folder.read_table(f"{name}.parquet")
        except DamagedFile as error:
            raise DamagedFile(f"{error} {REBUILD}") from None
        if name == "measures":
            return table
        if name == "runs":
            table = latest_rows(with_joining_columns(table, self.analysis.problems[0].ranking[0].values), set())
        numbers = {one.configuration for found in self.analysis.problems for one in found.ranking}
        numbers |= {
            number for found in self.analysis.problems for one in found.instances for number in one.configurations
        }
        seeds = self.analysis.seed_list
        stored = sum(run.configuration in numbers and run.seed in seeds for run in stretches(table)[0])
        expected = self.analysis.runs - (self.analysis.failed if name == "curves" else 0)
        if stored < expected:
            raise DamagedFile(f"{name}.parquet in {self.folder} has lost {expected - stored:,} runs. {REBUILD}")
        return table.sort_by([("seed", "ascending"), ("configuration", "ascending")])

    def repeat(
        self,
        configuration: int,
        seed: int,
        problem: Problem | None = None,
        out: Location | None = None,
        *,
        workers: Workers = None,
        backend: str = "auto",
        address: str | None = None,
        executor: Executor | None = None,
        setup: Callable[[], Any] | None = None,
        callback: Callable[[Progress], Any] | None = None,
        progress: Callable[[Progress], Any] | bool | None = None,
    ) -> Result:
        """One row as a full run. A problem that was made in Python must be passed again.

        The keywords are those of `evolve`.
        """
        manifest = Manifest.read(self.folder)
        records = manifest.configurations
        if not 0 <= configuration < len(records):
            raise SkerryError(f"There is no configuration {configuration}. Choose from 0 to {len(records) - 1}.")
        record = records[configuration]
        plan = make_plan(record.settings | {"seed": seed + record.seed_offset}, problem)
        where = Placement(backend, address, workers, executor, setup)
        if change := code_change(record.files, files_of(plan)) or change_in_fitness(
            manifest.witness(record, plan), plan, where
        ):
            raise SkerryError(f"Cannot repeat the run: {change}. Restore it.")
        return start(plan, out, where, callback, progress)

    def __repr__(self) -> str:
        return self.conclusion


def study(
    source: Source,
    problem: Problem | None = None,
    *,
    out: Location | None = None,
    workers: Workers = None,
    backend: str = "auto",
    address: str | None = None,
    executor: Executor | None = None,
    setup: Callable[[], Any] | None = None,
    progress: Callable[[StudyProgress], Any] | None = None,
    accept_code: bool = False,
    **settings: Any,
) -> Study:
    """Run a study, or whatever its folder still lacks of it, and analyse it. Runs that had failed are tried again.

    Args:
        source: A study file, or a dictionary like one.
        problem: Takes the place of `[run.problem]`.
        out: The study's folder. Without one, nothing is kept.
        workers: In how many other processes runs are made at once, or `"all"` for one on each core. Without it,
            your code stays in this process.
        backend, address, executor, setup: As for `evolve`.
        progress: Is called with a `StudyProgress` after each run.
        accept_code: Continue although the user's code has been edited, without asking about a known solution.
        **settings: Replace those of the study file, as `seeds=30` does.

    Raises:
        SkerryError: For a mistake anywhere in the design, or a change that the stored runs do not allow.
    """
    where, folder = Placement(backend, address, workers, executor, setup), Folder(out)
    planner, configurations = _planned(source, problem, settings)
    with folder.claimed():
        attempt = Attempt(folder, planner, configurations, accept_code)
        with interruptible(attempt.interruption), never_silent_exit():
            attempt.run(where, progress)
    return Study(folder)


def size_of(
    source: Source,
    problem: Problem | None = None,
    *,
    out: Location | None = None,
    accept_code: bool = False,
    **settings: Any,
) -> StudySize:
    """A dry run: everything is checked and counted, and nothing is run or written. The arguments are `study`'s."""
    return Attempt(Folder(out), *_planned(source, problem, settings), accept_code).size()


def open_study(location: Location) -> Study:
    """The study in a folder. Of one that is under way or was interrupted, that is the ranking so far."""
    return Study(Folder(location))


def _planned(
    source: Source, problem: Problem | None, settings: Mapping[str, Any]
) -> tuple[Planner, list[Configuration]]:
    if isinstance(source, Mapping):
        table, beside = source, Path.cwd().resolve()
    else:
        table, beside = read_toml(Path(source)), Path(source).parent.resolve()
    design = Design.of({**table, **{key: value for key, value in settings.items() if value is not None}}, beside)
    planner = Planner(design, beside, problem)
    configurations = planner.configurations()
    check_measures(design, [one.record for one in configurations])
    return planner, configurations
