"""From segments of a run to the rows of its logs, in an order that does not depend on how it was cut."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...base.arrays import Array
from ..coordinator.state import Segment
from ..island.archive import OUTSIDE_THE_SEARCH
from ..island.generation_log import log_columns
from ..island.messages import Evaluated, FailedGenome, Migrants
from ..runners.runner import Recovery
from ..settings.plan import Plan
from .evaluations import evaluations_table

WHOLE, TEXT = pa.int64(), pa.string()
MIGRATIONS = pa.schema(
    {
        "generation": WHOLE, "sent": WHOLE, "source": WHOLE, "destination": WHOLE,
        "solution": TEXT, "objectives": pa.list_(pa.float64()), "kept": pa.bool_(),
    }
)  # fmt: skip
FAILURES = pa.schema({"generation": WHOLE, "island": WHOLE, "solution": TEXT, "error": TEXT})
RECOVERIES = pa.schema({"island": WHOLE, "generation": WHOLE, "attempt": WHOLE, "cause": TEXT})


class _Rounds(NamedTuple):
    island: int
    recipe: int
    generations: Array
    rows: Array
    operator_counts: Array


class _Arrival(NamedTuple):
    generation: int
    destination: int
    migrants: Sequence[Migrants]
    kept: Array


class LogRows:
    """Gathers cheaply, and builds each table in one go. `size` is about the rows gathered."""

    def __init__(self, plan: Plan, evaluations_to_record: int) -> None:
        self.plan, self.size = plan, 0
        self.recoveries: list[Recovery] = []
        self._evaluations_to_record = evaluations_to_record
        self._rounds: list[_Rounds] = []
        self._arrivals: list[_Arrival] = []
        self._failures: list[FailedGenome] = []
        self._evaluated: list[tuple[int, Evaluated]] = []

    def add(self, segment: Segment) -> None:
        """Take in the next segment."""
        genome_bytes = self.plan.problem.space.genome_bytes
        if segment.repeats:
            self._evaluated.append((OUTSIDE_THE_SEARCH, segment.repeats))
        for island, report in enumerate(segment.reports):
            if len(report.rows):
                recipe = self.plan.recipe_number(island, segment.last)
                self._rounds.append(_Rounds(island, recipe, report.generations, report.rows, report.operator_counts))
            if report.arrivals:
                self._arrivals.append(_Arrival(segment.first - 1, island, report.arrivals, report.kept))
            self._failures += report.failures
            self.size += len(report.rows) + len(report.kept) * (1 + genome_bytes // 16) + len(report.failures)
            for evaluated in report.evaluated:
                without_residuals = replace(evaluated.evaluation, residuals=None)  # which would fill the memory
                self._evaluated.append((island, evaluated._replace(evaluation=without_residuals)))
                self.size += len(evaluated.genomes) * (1 + genome_bytes // 160)  # a part's worth

    def builders(self) -> dict[str, Callable[[], pa.Table]]:
        """By name, what makes each table."""
        return {
            "generations": self._generations,
            "operators": self._operators,
            "migrations": lambda: _from_rows(self._migrations(), MIGRATIONS),
            "failures": lambda: _from_rows(sorted(self._failures, key=lambda failure: failure[:2]), FAILURES),
            "recoveries": lambda: _from_rows(self.recoveries, RECOVERIES),
            "evaluations": lambda: evaluations_table(self.plan.problem, self._evaluated, self._evaluations_to_record),
        }

    def _generations(self) -> pa.Table:
        names = log_columns(self.plan.problem)
        generation = np.concatenate([np.empty(0, np.int64), *(one.generations for one in self._rounds)])
        island = np.array([one.island for one in self._rounds], np.int64).repeat(
            [len(one.rows) for one in self._rounds]
        )
        order = _in_order(generation)
        rows = np.concatenate([np.empty((0, len(names))), *(one.rows for one in self._rounds)])
        columns = {"generation": generation[order], "island": island[order]}
        columns |= zip(names, np.ascontiguousarray(rows.take(order, 0).T), strict=True)
        for name in ("evaluations", "failed"):
            columns[name] = columns[name].astype(np.int64)
        columns["seconds"] = columns.pop("seconds")
        return pa.table(columns)

    def _operators(self) -> pa.Table:
        names = sorted({name for recipe in self.plan.recipes for name in recipe.labels})
        codes = [[names.index(name) for name in recipe.labels] for recipe in self.plan.recipes]
        parts = [np.empty((5, 0), dtype=np.int64)]
        for one in self._rounds:
            if codes[one.recipe] and one.generations[0]:  # no operator acts in generation 0
                part = np.empty((5, *one.operator_counts.shape[:2]), dtype=np.int64)
                part[0], part[1], part[2] = one.generations[:, None], one.island, codes[one.recipe]
                part[3:] = one.operator_counts.transpose(2, 0, 1)
                parts.append(part.reshape(5, -1))
        rows = np.concatenate(parts, axis=1)
        generation, island, code, tries, successes = rows.take(_in_order(rows[0]), 1)
        operator = pa.DictionaryArray.from_arrays(code.astype(np.int32), pa.array(names, TEXT))
        return pa.table(
            {"generation": generation, "island": island, "operator": operator, "tries": tries, "successes": successes}
        )

    def _migrations(self) -> list[tuple[Any, ...]]:
        plan, rows, described = self.plan, [], dict[int, list[tuple[str, list[float]]]]()
        for arrival in self._arrivals:
            fates = iter(arrival.kept.tolist())
            for migrants in arrival.migrants:
                if id(migrants) not in described:  # the same ones may go to every island
                    problem = plan.seen_by(plan.recipe(migrants.source, migrants.sent).view)
                    texts = map(problem.text, problem.space.decode(migrants.population.genomes))
                    objectives = (migrants.population.objectives * problem.signs).tolist()
                    described[id(migrants)] = list(zip(texts, objectives, strict=True))
                route = (arrival.generation, migrants.sent, migrants.source, arrival.destination)
                rows += [(*route, text, values, next(fates)) for text, values in described[id(migrants)]]
        return rows


def _in_order(generations: Array) -> Array:
    """Rows come by segment and then by island, so a stable sort leaves each generation's in order of island."""
    return np.argsort(generations, kind="stable")


def _from_rows(rows: list[Any], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()
