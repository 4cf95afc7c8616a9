"""What an island notes down while it runs: log rows, operator accounts and its findings."""

import time

import numpy as np

from ..operators import Context, Population
from ..operators.ordering import median_of_prefix
from ..operators.population import is_better
from ..problems import Problem, View
from ..problems.compiled import Array, kernel, loading_seconds
from .findings import Findings
from .plan import Plan
from .recipe import Recipe

# Children are sifted for the front in batches of about this many bytes, which costs less than each time.
BATCH_BYTES = 400_000

EVALUATIONS, SECONDS, STATISTIC, FAILED, VIOLATION, OBJECTIVES = 0, 1, 2, 3, 4, 7


def log_columns(problem: Problem) -> list[str]:
    leading = ["evaluations", "seconds", problem.space.statistic_name, "failed", "constraint_violation"]
    paired = [f"{kind}_{name}" for name in ("weighted_sum", *problem.objectives) for kind in ("best", "median")]
    return [*leading, *paired, *problem.monitored]


class Tally:
    """The notes of one job, which starts with the generation `first`."""

    def __init__(self, plan: Plan, recipe: Recipe, context: Context, island: int, first: int, last: int) -> None:
        self.plan, self.recipe, self.context, self.island = plan, recipe, context, island
        self.first, self.done = first, 0
        self.rows = np.zeros((last + 1 - first, OBJECTIVES + 2 * len(plan.problem.objectives)))
        self.accounts = np.zeros((len(self.rows), len(recipe.accounts), 2), dtype=np.int64)
        self.fronts: list[Findings] = []
        self.bests: list[Findings] = []
        self._children: list[Population] = []
        self._batch = max(1, BATCH_BYTES // (recipe.offspring * (context.space.genome_bytes + 32)))
        self._leaders: list[Array] = []
        self._statistics: list[float] = []
        self._clock = [time.perf_counter() - loading_seconds()]

    def count_operators(self, marks: Array, parents: Array, children: Population) -> Array:
        """Call before the population changes. Returns this generation's tries and successes."""
        old, counts = self.context.population, self.accounts[self.done]
        _count_operators(marks, parents, old.violation, old.score, children.violation, children.score, counts)
        return counts

    def close_generation(self, children: Population) -> None:
        context = self.context
        population = context.population
        best = _log_population(
            population.objectives,
            population.violation,
            population.score,
            children.violation,
            self.rows,
            self.done,
        )
        self._statistics.append(context.problem.space.statistic(population.genomes, best))
        if self.plan.problem.monitored:
            self._leaders.append(population.genomes[best].copy())
        self._children.append(children)
        self.done += 1
        if len(self._children) == self._batch or self.done == len(self.rows):
            self._sift()
        self._clock.append(time.perf_counter() - loading_seconds())

    def log_rows(self, evaluations: int) -> Array:
        """The finished log, given the island's evaluations at its last row."""
        rows, problem = self.rows, self.plan.problem
        rows[:, EVALUATIONS] = evaluations - self.recipe.offspring * np.arange(len(rows) - 1, -1, -1)
        rows[:, SECONDS] = np.diff(self._clock)
        rows[:, STATISTIC] = self._statistics
        rows[:, OBJECTIVES:] *= problem.signs.repeat(2)
        if self._leaders:
            return np.hstack([rows, problem.monitor(self._in_common(np.array(self._leaders)))])
        return rows

    def _sift(self) -> None:
        children, size = Population.join(self._children), len(self._children[0])
        if self.recipe.weights.tolist() != self.plan.weights.tolist():
            children = children.reweighed(self.plan.problem, self.plan.weights)
        end = self.first + self.done
        generation = np.arange(end - len(self._children), end).repeat(size)
        found = Findings(children, np.full(len(children), self.island), generation)
        self._children = []
        for notes, sifted in (
            (self.fronts, found.front()),
            (self.bests, found.best(self.plan.run.best_size)),
        ):
            sifted.population.genomes = self._in_common(sifted.population.genomes)
            notes.append(sifted)
        if len(self.fronts) > 8 or (self.done == len(self.rows) and len(self.fronts) > 1):
            self.fronts = [Findings.join(self.fronts).front()]
            self.bests = [Findings.join(self.bests).best(self.plan.run.best_size)]

    def _in_common(self, genomes: Array) -> Array:
        view = self.context.problem
        return view.to_common(genomes) if isinstance(view, View) else genomes


@kernel
def _count_operators(
    marks: Array, parents: Array, violation: Array, score: Array,
    child_violation: Array, child_score: Array, counts: Array,
) -> None:  # fmt: skip
    for account in range(len(counts)):
        tries = successes = 0
        for child in range(len(marks)):
            tried, parent = (marks[child] >> account) & 1, np.uint64(parents[child])
            tries += tried
            successes += tried & is_better(child_violation[child], child_score[child], violation[parent], score[parent])
        counts[account, 0], counts[account, 1] = tries, successes


@kernel
def _log_population(
    objectives: Array, violation: Array, score: Array, child_violation: Array, log: Array, line: int
) -> int:
    """Fill in one line of the log, and return the row of the best individual."""
    best = failed = 0
    for row in range(len(score)):
        if is_better(violation[row], score[row], violation[best], score[best]):
            best = row
    for child in range(len(child_violation)):
        failed += child_violation[child] == np.inf
    log[line, FAILED], log[line, VIOLATION] = failed, violation[best]
    values = np.empty(len(score))
    for objective in range(-1, objectives.shape[1]):
        count = 0
        for row in range(len(score)):
            values[np.uint64(count)] = score[row] if objective < 0 else objectives[row, objective]
            count += violation[row] < np.inf
        log[line, OBJECTIVES + 2 * objective] = score[best] if objective < 0 else objectives[best, objective]
        log[line, OBJECTIVES + 2 * objective + 1] = median_of_prefix(values, count)
    return best
