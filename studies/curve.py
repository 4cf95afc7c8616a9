"""A run's progress, from its islands' logs, in few enough rows to keep for a million runs."""

import numpy as np

from ..base.arrays import Array
from ..base.kernels import kernel
from ..islands.engine import Plan, Segment, generation_log
from ..operators import Population
from .columns import logged_names

EVEN_POINTS = 256
BAND = 0.01  # of the improvements whose evaluations lie within this share of each other, the last is kept
CONDENSED_EVERY = 1024  # generations
EVALUATIONS, STATISTIC = generation_log.EVALUATIONS, generation_log.STATISTIC
SPENT, SCORE, OWN_STATISTIC, MONITORED = range(4)  # the columns of an island's latest figures


def scores_of(plan: Plan, weights: Array, objectives: Array, violation: Array) -> Array:
    """The (n,) scores of minimised objectives (n, k): lower is better, and infinite where infeasible."""
    scored = Population.scored(plan.problem, weights, objectives, objectives, violation)
    return np.where(scored.violation == 0, scored.score, np.inf)


class Curve:
    """Gathers, for each generation, the evaluations of all islands so far, the best score, and what is logged."""

    def __init__(self, plan: Plan, weights: Array) -> None:
        self.plan, self.weights = plan, weights
        self._waiting: list[list[tuple[Array, Array]]] = []  # by segment and island, the generations and their rows
        self._condensed: list[Array] = []  # each (generations, 4 + monitored): its number, evaluations, best, ...
        self._condensed_until = -1
        self._latest = np.zeros((plan.run.islands, MONITORED + len(plan.problem.monitored)))
        self._latest[:, SCORE], self._latest[:, MONITORED:] = np.inf, np.nan

    def add(self, segment: Segment) -> None:
        """Take the next segment."""
        self._waiting.append([(report.generations, report.rows) for report in segment.reports])
        if segment.last - self._condensed_until >= CONDENSED_EVERY:
            self._condense()
            self._condensed_until = segment.last

    def columns(
        self, found_in: Array, scores: Array, spent: int, target: float | None, is_noisy: bool
    ) -> dict[str, Array]:
        """The curve of the finished run, with the score in the user's sign.

        Args:
            found_in, scores: The generation and the score of each point of the final front, which knows of good
                solutions that never led an island.
            spent: All the evaluations of the run.
            target: A score, lower being better, whose first attainment is kept exactly.
        """
        self._condense()
        problem = self.plan.problem
        generations, evaluations, best, *logged = np.concatenate(self._condensed).T
        evaluations[-1] = spent
        if is_noisy:  # a draw that beats the mean which was measured at the end was luck
            best = np.maximum(best, scores.min())
            best[-1] = scores.min()
        else:
            np.minimum.at(best, generations.searchsorted(found_in), scores)
        best = np.minimum.accumulate(best)
        sign = problem.signs[0] if len(problem.objectives) == 1 else 1
        columns = {"generation": generations.astype(np.int64), "evaluations": evaluations.astype(np.int64)}
        columns["score"] = sign * best
        columns |= zip(logged_names(problem), logged, strict=True)
        if len(best) <= EVEN_POINTS:
            return columns
        kept = _kept_rows(evaluations, best, target)
        return {name: values[kept] for name, values in columns.items()}

    def _condense(self) -> None:
        if not self._waiting:
            return
        problem, (waiting, self._waiting) = self.plan.problem, (self._waiting, [])
        logs = [(island, *log) for segment in waiting for island, log in enumerate(segment)]
        islands = np.array([island for island, _, _ in logs]).repeat([len(rows) for _, _, rows in logs])
        generations, rows = np.concatenate([log[1] for log in logs]), np.concatenate([log[2] for log in logs])
        monitored_from = generation_log.OBJECTIVES + 2 * len(problem.objectives)
        objectives = rows[:, generation_log.OBJECTIVES : monitored_from : 2] * problem.signs
        scores = scores_of(self.plan, self.weights, objectives, rows[:, generation_log.VIOLATION].copy())
        order = generations.argsort(kind="stable")
        self._condensed.append(_by_generation(order, generations, islands, rows, scores, self._latest))


@kernel
def _by_generation(
    order: Array, generations: Array, islands: Array, rows: Array, scores: Array, latest: Array
) -> Array:
    """A row for each generation in which any island did a round. The others count with their `latest`."""
    monitored = latest.shape[1] - MONITORED
    table, count = np.empty((len(order), 4 + monitored)), 0
    for place, row in enumerate(order):
        own = latest[islands[row]]
        own[SPENT], own[SCORE], own[OWN_STATISTIC] = rows[row, EVALUATIONS], scores[row], rows[row, STATISTIC]
        for column in range(monitored):
            own[MONITORED + column] = rows[row, rows.shape[1] - monitored + column]
        if place + 1 < len(order) and generations[order[place + 1]] == generations[row]:
            continue
        spent = statistic = 0.0
        leader = started = 0
        for island in range(len(latest)):
            spent += latest[island, SPENT]
            statistic += 0.0 if np.isnan(latest[island, OWN_STATISTIC]) else latest[island, OWN_STATISTIC]
            started += latest[island, SPENT] > 0
            leader = island if latest[island, SCORE] < latest[leader, SCORE] else leader
        line, count = table[count], count + 1
        line[0], line[1], line[2], line[3] = generations[row], spent, latest[leader, SCORE], statistic / started
        for column in range(monitored):
            line[4 + column] = latest[leader, MONITORED + column]
    return table[:count]


def _kept_rows(evaluations: Array, best: Array, target: float | None) -> Array:
    """Evenly spaced rows for charts, and enough improvements to tell when any score was reached, to within `BAND`."""
    step = 1
    while len(best) > EVEN_POINTS * step:
        step *= 2
    is_kept = np.zeros(len(best), dtype=bool)
    is_kept[::step] = is_kept[-1] = True
    improved = np.flatnonzero(best[1:] < best[:-1]) + 1
    bands = np.floor(np.log(evaluations[improved]) / np.log1p(BAND))
    is_kept[improved[np.diff(bands, append=np.inf) > 0]] = True
    if target is not None:
        is_kept[np.argmax(best <= target)] = True
    return np.flatnonzero(is_kept)
