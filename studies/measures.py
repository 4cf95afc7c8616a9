"""The figures on which the runs of one problem are compared, read from the study folder part by part."""

from collections.abc import Callable, Iterable, Iterator
from typing import cast

import numpy as np
import pyarrow as pa

from ..base.arrays import Array, jsonable
from ..base.errors import SkerryError, unknown
from ..base.storage import Folder
from .columns import best_names, result_column
from .design import Design
from .record import Record

TOLERANCE = 1e-9  # relative, within which a score meets the target
REFERENCE_MARGIN = 0.1
EXACT_UP_TO_OBJECTIVES = 5
PARTS_HELD = 4

Parts = Callable[[str], Iterable[pa.Table]]  # of "runs" or "curves"


def parts_in(folder: Folder) -> Parts:
    """The tables as they are now. A small one is read once for all problems."""
    held = {
        name: list(folder.read_parts(f"{name}.parquet"))
        for name in ("runs", "curves")
        if len(folder.names(f"{name}.parquet")) <= PARTS_HELD
    }
    columns = {"runs": None, "curves": ["configuration", "seed", "evaluations", "score"]}
    return lambda name: held.get(name) or folder.read_parts(f"{name}.parquet", columns[name])


def check_measures(design: Design, records: list[Record]) -> None:
    """Raise unless the design's measure, target and reference suit every configuration."""
    for record in records:
        if design.measure is not None and design.measure not in (known := _measure_names(record)):
            raise unknown(f"measure for {record.problem}:", design.measure, known)
        if design.measure == "evaluations_to_target" and design.target is None and "target" not in record.settings:
            raise SkerryError("The measure evaluations_to_target needs a target. Set target = SCORE.")
        if design.reference and len(record.objectives) not in (1, len(design.reference)):
            raise SkerryError(f"reference needs a number for each of {', '.join(record.objectives)}.")
    problems = dict.fromkeys(record.problem for record in records)
    for name in design.target if isinstance(design.target, dict) else ():
        if name not in problems:
            raise unknown("problem in target:", name, problems)


class Measures:
    """The measures of some configurations that share a problem.

    Attributes:
        tables: By name, (configurations, seeds) values in the user's own sign, with NaN for a run without a result.
        is_given, is_failed: (configurations, seeds). Runs that are not given are ignored, even if they are stored.
        first_failure: The cause in the first failed run, by seed and configuration.
        failed_evaluations: Those within the runs that went on.
        infeasible: How many runs found nothing feasible.
        target: The score that counts as success.
        reference: The hypervolume's (objectives,) point, where there are several.
    """

    def __init__(self, parts: Parts, design: Design, numbers: Array, record: Record, is_given: Array) -> None:
        """`record` is that of any of the configurations."""
        self.parts, self.design, self.numbers, self.record, self.is_given = parts, design, numbers, record, is_given
        self.signs = np.array(record.signs)
        stored = [name for name in _measure_names(record) if name not in ("hypervolume", "evaluations_to_target")]
        self.tables = {name: self._empty() for name in (*stored, "feasible", "failed_evaluations")}
        causes = np.full((len(numbers), design.seeds), None)
        for part, places in self._parts("runs"):
            causes[places] = part[result_column("failure", design.keys)].to_numpy()
            for name, table in self.tables.items():
                if (column := result_column(name, design.keys)) in part.column_names:
                    table[places] = part[column].cast(pa.float64()).to_numpy()
        self.is_failed = np.not_equal(causes, np.array(None))
        self.first_failure: str | None = next(iter(causes.T[self.is_failed.T]), None)
        self.failed_evaluations = int(np.nansum(self.tables.pop("failed_evaluations")))
        feasible = self.tables.pop("feasible")
        self.infeasible = int((feasible == 0).sum())
        for name in ("score", *best_names(record.objectives)):
            self.tables[name][feasible != 1] = np.nan
        self.target, self.is_target_given = self._target()
        self.tables["evaluations_to_target"] = self._evaluations_to_target()
        self.reference = self._reference() if len(self.signs) > 1 else None
        if self.reference is not None:
            self.tables["hypervolume"] = self._hypervolumes(self.reference)

    def sign(self, name: str) -> float:
        """-1 if more of a measure is better, and otherwise 1."""
        signs = dict(zip(best_names(self.record.objectives), self.record.signs, strict=True))
        return (signs | {"hypervolume": -1.0, "score": self.record.score_sign}).get(name, 1.0)

    def costs(self, name: str, row: int | slice = slice(None)) -> Array:
        """A measure's table or one row: lower is better, a run without a result is infinite, and one not given NaN."""
        costs = np.nan_to_num(self.sign(name) * self.tables[name][row], nan=np.inf, posinf=np.inf)
        return np.where(self.is_given[row], costs, np.nan)

    def median(self, name: str, row: int) -> float | None:
        """In the user's own sign."""
        costs = self.costs(name, row)[self.is_given[row]]
        return cast(float | None, jsonable(self.sign(name) * np.median(costs))) if len(costs) else None

    def chosen(self) -> str:
        """The measure by which the configurations are ranked."""
        if self.design.measure:
            return self.design.measure
        preferred = ["test_error", "train_error"]
        if "target" in self.record.settings:  # such runs differ in when they get there, not in how far they overshoot
            preferred.insert(0, "evaluations_to_target")
        for name in preferred:
            if name in self.tables and not np.isnan(self.tables[name]).all():
                return name
        return "hypervolume" if len(self.signs) > 1 and set(self.record.weights) == {1} else "score"

    def _empty(self) -> Array:
        return np.full((len(self.numbers), self.design.seeds), np.nan)

    def _parts(self, name: str) -> Iterator[tuple[pa.Table, tuple[Array, Array]]]:
        """The rows that belong here, and their places in a table."""
        order = np.argsort(self.numbers)
        for part in self.parts(name):
            numbers, seeds = part["configuration"].to_numpy(), part["seed"].to_numpy() - self.design.first_seed
            ours = np.isin(numbers, self.numbers) & (seeds >= 0) & (seeds < self.design.seeds)
            rows, seeds = order[np.searchsorted(self.numbers[order], numbers[ours])], seeds[ours]
            ours[ours.copy()] = is_given = self.is_given[rows, seeds]
            yield part if ours.all() else part.filter(ours), (rows[is_given], seeds[is_given])

    def _target(self) -> tuple[float, bool]:
        """The design's, or the runs' own, or else the best score that any run reached; and whether it was given."""
        target = self.design.target_for(self.record.problem)
        target = self.record.settings.get("target") if target is None else target
        sign = self.sign("score")
        best = sign * np.fmin.reduce(sign * self.tables["score"], axis=None)
        return (float(best), False) if target is None else (target, True)

    def _evaluations_to_target(self) -> Array:
        spent, sign = self._empty(), self.sign("score")
        for part, (rows, seeds) in self._parts("curves"):
            reached = sign * part["score"].to_numpy() <= sign * self.target + TOLERANCE * abs(self.target)
            np.fmin.at(spent, (rows[reached], seeds[reached]), part["evaluations"].to_numpy()[reached])
        return spent

    def _fronts(self) -> Iterator[tuple[tuple[Array, Array], Array, Array]]:
        """For each part: the places of the runs that have a front, their minimised points, and where each one's end."""
        for part, (rows, seeds) in self._parts("runs"):
            fronts = part[result_column("front", self.design.keys)].combine_chunks()
            has_front = fronts.is_valid().to_numpy(zero_copy_only=False)
            points = fronts.flatten().to_numpy(zero_copy_only=False).reshape(-1, len(self.signs)) * self.signs
            ends = fronts.drop_null().value_lengths().to_numpy().cumsum() // len(self.signs)
            is_finite = np.isfinite(points).all(axis=1)
            yield (rows[has_front], seeds[has_front]), points[is_finite], np.append(0, is_finite.cumsum())[ends]

    def _reference(self) -> Array:
        """By default a little beyond the worst value of each objective on any front."""
        if self.design.reference:
            return np.array(self.design.reference)
        low, high = np.full(len(self.signs), np.inf), np.full(len(self.signs), -np.inf)
        for _, points, _ in self._fronts():
            low, high = np.minimum(low, points.min(0, initial=np.inf)), np.maximum(high, points.max(0, initial=-np.inf))
        return np.asarray((high + np.where(high > low, REFERENCE_MARGIN * (high - low), 1)) * self.signs)

    def _hypervolumes(self, reference: Array) -> Array:
        import moocore

        volumes = self._empty()
        volume = moocore.hypervolume if len(self.signs) <= EXACT_UP_TO_OBJECTIVES else moocore.hv_approx
        corner = reference * self.signs
        for places, points, ends in self._fronts():
            volumes[places] = [volume(own, ref=corner) if len(own) else 0.0 for own in np.split(points, ends)[:-1]]
        return volumes


def _measure_names(record: Record) -> list[str]:
    names = ["score", "evaluations", "evaluations_to_target", "seconds", *record.monitored]
    names += best_names(record.objectives)
    return [*names, "hypervolume"] if len(record.objectives) > 1 else names
