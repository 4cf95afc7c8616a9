"""A study's `analysis.json` as typed records. Studies write it, and reports read it.

None stands for a figure that is not finite, such as the median of runs of which most have no result.
"""

import contextlib
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pydantic

from ..errors import SkerryError
from .folder import DamagedFile, Folder, check_format
from .migration import migrate

Record = TypeVar("Record")

ANALYSIS = "analysis.json"
SO_FAR = "so-far.json"  # takes its place while a study is under way, once it covers more runs
MANIFESTS = ("study.json", "study.copy.json")  # twice the same, since no run can be read rightly without it
CONTINUING = ".continuing"  # is there while runs are being added that the analysis does not cover
REBUILD = "Run the study again with the same command, which rebuilds what is lost."


@dataclass(frozen=True)
class Ranked:
    """One configuration's line in a ranking."""

    configuration: int
    label: str
    values: dict[str, Any]  # by grid key; None where the key does not apply
    median: float | None
    interval: list[float | None]  # of the median, at 95%; empty if there is none
    without_result: int  # runs that failed, found nothing feasible or missed the target that is measured
    mean_rank: float
    success_rate: float
    evaluations_to_target: float | None  # the median of the runs that reached it
    p: float  # against the first, corrected
    effect: float
    is_worse: bool
    medians: dict[str, float | None]  # of the other measures
    failed: int = 0
    runs: int | None = None  # that count; by default one for each seed
    is_dropped: bool = False  # from a race


@dataclass(frozen=True)
class Instance:
    """One of the instances over which a verdict is pooled. The lists follow the pooled ranking."""

    label: str
    measure: str
    configurations: list[int]  # their numbers on this instance
    medians: list[float | None]
    ranks: list[float | None]  # the mean of their runs' ranks here, from 0 for the best to 1
    rival: int | None  # the configuration that is most clearly ahead of the first here, as the ranking numbers it
    p: float  # of that, corrected
    loses: bool  # whether the first is significantly worse


@dataclass(frozen=True)
class Level:
    """The runs at one value of a grid key, or in one part of its range."""

    value: Any
    median: float | None
    quartiles: list[float | None]
    rank: float  # from 0 for the best to 1


@dataclass(frozen=True)
class Factor:
    """What one grid key does to the measure."""

    key: str
    levels: list[Level]
    best: Any
    effect: float  # the span of its levels' ranks
    p: float
    matters: bool


@dataclass(frozen=True)
class Findings:
    """The comparison of the configurations that share a problem."""

    problem: str
    measure: str
    higher_is_better: bool
    weights: dict[str, float]
    target: float | None
    is_target_given: bool
    reference: list[float | None] | None
    overall_p: float
    has_winner: bool
    failed: int
    infeasible: int
    first_failure: str | None
    budgets: list[float]  # the least and the most evaluations, as medians of a configuration
    ranking: list[Ranked]
    factors: list[Factor]
    run_file: str | None
    conclusion: list[str]
    failed_evaluations: int = 0  # within runs that went on
    instances: list[Instance] = field(default_factory=list)  # with these, the measure is a run's rank on its instance
    is_final: bool = True


@dataclass(frozen=True)
class Analysis:
    """The whole file."""

    format: int
    design: str
    seeds: int
    first_seed: int
    configurations: int
    runs: int
    failed: int
    problems: list[Findings]
    notes: list[str] = field(default_factory=list)  # that concern every problem
    instances: int = 0
    is_race: bool = False
    planned: int | None = None  # the most runs that a study under way will make

    @property
    def seed_list(self) -> range:
        """The seeds that it covers."""
        return range(self.first_seed, self.first_seed + self.seeds)

    def notes_in(self, folder: Folder) -> list[str]:
        """The notes, and a word on any continuation that the folder holds."""
        if self.planned or not folder.exists(CONTINUING):
            return self.notes
        return [*self.notes, "The study has been continued since this analysis. The same command finishes it."]


def read_summary(folder: Folder) -> dict[str, Any]:
    """The content of a study's `analysis.json`, or its like for the runs so far.

    Raises:
        SkerryError: If there is no study, or it has nothing to show.
        DamagedFile: If the file is not JSON.
    """
    migrate(folder)
    if folder.exists(SO_FAR):
        with contextlib.suppress(DamagedFile):  # the study may have finished just now
            return dict(folder.read_json(SO_FAR))
    if not folder.exists(ANALYSIS):
        if any(map(folder.exists, MANIFESTS)):
            raise SkerryError(
                f"The study in {folder} has no ranking yet. If it was stopped, the same command continues it."
            )
        raise SkerryError(f"There is no study in {folder}. Give the folder that holds {MANIFESTS[0]}.")
    try:
        summary: dict[str, Any] = folder.read_json(ANALYSIS)
    except DamagedFile as error:
        raise DamagedFile(f"{error} {REBUILD}") from None
    return summary


def analysis_of(summary: Any) -> Analysis:
    """The records in the content of `analysis.json`, or `DamagedFile`."""
    try:
        return typed(Analysis, summary, ANALYSIS)
    except DamagedFile as error:
        raise DamagedFile(f"{error} {REBUILD}") from None


def typed(kind: type[Record], stored: Any, name: str) -> Record:
    """The content of the JSON file `name` as a record, or `DamagedFile`."""
    check_format(stored, name)
    try:
        return pydantic.TypeAdapter(kind).validate_python(stored)
    except pydantic.ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise DamagedFile(f"{name} is damaged at {place}.") from None
