"""What an island notes down during one job: a log row for each round, and the best that it finds."""

import numpy as np

from ...base.arrays import Array
from ...base.kernels import kernel, working_clock
from ...operators import Brood, Context, Population
from ...operators.population import is_better
from ...operators.ranking.ordering import median_of_prefix
from ...operators.ranking.pareto import non_dominated
from ...problems import Evaluation, Problem
from ..settings.plan import Plan
from ..settings.recipe import Recipe
from .archive import EMPTY, Archive, best_distinct
from .messages import Evaluated, Job

# Broods are sifted for the front in batches of about this many bytes, which costs less than each time.
BATCH_BYTES = 2_000_000

# The columns of a row. From WEIGHTED_SUM on they come in pairs: the best individual's value, and the median.
EVALUATIONS, SECONDS, STATISTIC, FAILED, VIOLATION, WEIGHTED_SUM, OBJECTIVES = 0, 1, 2, 3, 4, 5, 7


def log_columns(problem: Problem) -> list[str]:
    """The names of a row's columns."""
    leading = ["evaluations", "seconds", problem.space.statistic_name, "failed", "constraint_violation"]
    paired = [f"{kind}_{name}" for name in ("weighted_sum", *problem.objectives) for kind in ("best", "median")]
    return [*leading, *paired, *problem.monitored]


class GenerationLog:
    """The notes of one job. After `finish`, its attributes are the report's."""

    def __init__(self, plan: Plan, recipe: Recipe, context: Context, job: Job, late: int) -> None:
        self._logged = context.evaluations - late  # before this job
        self.plan, self.recipe, self.context, self.job = plan, recipe, context, job
        most = (job.until + 1 - job.first) * (plan.allocation.pace or 1) + bool(plan.run.checks_noise)
        self.rows = np.zeros((most, OBJECTIVES + 2 * len(plan.problem.objectives)))
        self.operator_counts = np.zeros((most, len(recipe.labels), 2), dtype=np.int64)
        self.generations: list[int] = []
        self.evaluated: list[Evaluated] = []
        self.front = self.best = EMPTY
        self._sizes: list[int] = []  # of each round
        self._seconds: list[float] = []
        self._fronts: list[Archive] = []
        self._bests: list[Archive] = []
        self._broods: list[Brood] = []
        self._sifted_rounds = self._unsifted_genomes = 0
        self._batch_genomes = max(1, BATCH_BYTES // (context.space.genome_bytes + 32))
        self._leaders: list[Array] = []
        self._statistic = context.space.statistic()
        self._clock = working_clock()

    def add(self, generation: int, brood: Brood, operator_counts: Array | None) -> None:
        """Note a round, once the strategy has been told of it."""
        now, line, (statistic, settings) = self.context.population, len(self.generations), self._statistic
        best = log_population(now.objectives, now.violation, now.score, brood.violation, self.rows, line)
        self.rows[line, STATISTIC] = statistic(now.genomes, best, *settings)
        if operator_counts is not None:
            self.operator_counts[line] = operator_counts
        if brood.evaluation.errors:  # those with an infinite violation are counted already
            self.rows[line, FAILED] += np.isfinite(brood.violation[list(brood.evaluation.errors)]).sum()
        if self.plan.problem.monitored:
            self._leaders.append(now.genomes[best].copy())
        before, self._clock = self._clock, working_clock()
        self.generations.append(generation)
        self._sizes.append(len(brood.score))
        self._seconds.append(self._clock - before)
        self._collect(brood)

    def room(self, size: int) -> int:
        """How many rounds of this size `add_filled_in` should take at once; 0 at the end of the job."""
        whole_batch = -(-self._batch_genomes // size)  # which is then sifted as it is, without a copy
        return min(whole_batch, len(self.rows) - len(self.generations))

    def add_filled_in(self, generations: range, broods: Brood) -> None:
        """Note equal rounds whose rows and operator counts the caller has written."""
        before, self._clock = self._clock, working_clock()
        count = len(generations)
        self.generations += generations
        self._sizes += [len(broods) // count] * count
        self._seconds += [(self._clock - before) / count] * count
        self._collect(broods)

    def finish(self) -> None:
        """Complete the rows, and merge the findings."""
        problem, rounds = self.plan.problem, len(self.generations)
        rows, self.operator_counts = self.rows[:rounds], self.operator_counts[:rounds]
        if not rounds:
            self.rows = np.empty((0, rows.shape[1] + len(problem.monitored)))
            return
        self._sift()
        self._merge()
        rows[:, EVALUATIONS] = np.add.accumulate(self._sizes) + self._logged
        rows[:, SECONDS] = self._seconds
        rows[:, OBJECTIVES:] *= problem.signs.repeat(2)
        if self._leaders:
            rows = np.hstack([rows, problem.monitor(self.plan.in_common(self.recipe.view, np.array(self._leaders)))])
        self.rows = rows

    def _collect(self, brood: Brood) -> None:
        self._broods.append(brood)
        self._unsifted_genomes += len(brood.score)
        if self._unsifted_genomes >= self._batch_genomes:
            self._sift()
            # Merging only once the newer fronts outweigh the first keeps the cost linear.
            outweighs = sum(map(len, self._fronts)) > 3 * len(self._fronts[0])
            if len(self._fronts) > 64 or (len(self._fronts) > 8 and outweighs):
                self._merge()

    def _sift(self) -> None:
        if not self._broods:
            return
        broods, self._broods, self._unsifted_genomes = self._broods, [], 0
        first, self._sifted_rounds = self._sifted_rounds, len(self.generations)
        generations = np.array(self.generations[first:]).repeat(self._sizes[first:])
        found = Population.join(broods)
        if self.recipe.weights.tolist() != self.plan.weights.tolist():
            found = found.reweighed(self.plan.problem, self.plan.weights)
        has_notes = any(brood.evaluation.has_notes for brood in broods)
        if has_notes or self.job.is_recorded:
            evaluation = Evaluation.join([brood.evaluation for brood in broods])
        if self.job.is_recorded:
            genomes = self.plan.in_common(self.recipe.view, found.genomes)
            self.evaluated.append(Evaluated(generations, genomes, evaluation))
        for archives, rows in (
            (self._fronts, non_dominated(found.objectives, found.violation)),
            (self._bests, best_distinct(found, self.plan.kept_best)),
        ):
            kept = found.take(rows)
            kept.genomes = self.plan.in_common(self.recipe.view, kept.genomes)
            notes = np.array([evaluation.notes(row) for row in rows], dtype=object) if has_notes else None
            archives.append(Archive(kept, np.full(len(rows), self.job.island), generations[rows], notes))

    def _merge(self) -> None:
        if len(self._fronts) > 1:
            self._fronts = [Archive.front_of(self._fronts)]
            self._bests = [Archive.join(self._bests).best(self.plan.kept_best)]
        if self._fronts:
            self.front, self.best = self._fronts[0], self._bests[0]


@kernel
def log_population(
    objectives: Array, violation: Array, score: Array, child_violation: Array, log: Array, line: int
) -> int:
    """Fill in one line of the log, and return the row of the best individual."""
    best = failed = disorder = 0
    for row in range(1, len(score)):
        disorder += (score[row] < score[row - 1]) | (violation[row] != 0)
    values = np.empty(len(score))
    if disorder or violation[0] != 0:
        for row in range(len(score)):
            if is_better(violation[row], score[row], violation[best], score[best]):
                best = row
        count = 0
        for row in range(len(score)):
            values[np.uint64(count)] = score[row]
            count += violation[row] < np.inf
        median = median_of_prefix(values, count)
    else:
        lower, upper = score[(len(score) - 1) // 2], score[len(score) // 2]
        median = lower if lower == upper else lower / 2 + upper / 2
    for child in range(len(child_violation)):
        failed += child_violation[child] == np.inf
    log[line, FAILED], log[line, VIOLATION] = failed, violation[best]
    log[line, WEIGHTED_SUM], log[line, WEIGHTED_SUM + 1] = score[best], median
    for objective in range(objectives.shape[1]):
        count = 0
        for row in range(len(score)):
            values[np.uint64(count)] = objectives[row, objective]
            count += violation[row] < np.inf
        log[line, OBJECTIVES + 2 * objective] = objectives[best, objective]
        log[line, OBJECTIVES + 2 * objective + 1] = median_of_prefix(values, count)
    return best
