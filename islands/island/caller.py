"""The only code that calls a user's fitness, in whichever process that happens."""

import functools
import itertools
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...base.arrays import Array
from ...base.errors import FitnessError, SkerryError
from ...base.interrupts import raise_if_signalled
from ...base.kernels import working_clock
from ...problems import Evaluation, Problem
from ...problems.assessment import assess, assess_constraints
from ...problems.evaluation import common_length
from ...problems.per_genome import COSTLY_SECONDS, RowByRow
from ...problems.returns import PER_GENOME
from ..settings.plan import Plan
from .global_draws import GlobalDraws

PACKAGES = tuple(str(Path(__file__).parents[2] / package) for package in ("base", "islands", "operators", "problems"))
LONGEST_QUICK_CALL = 0.1  # seconds, after which a fitness that has turned slow hands back the rows that it has done
CALLS_A_WORKER, MOST_ROWS_A_CALL = 64, 1024  # of a sweep: after so many more calls, each gets twice the rows
QUICK_SECONDS = 1e-3  # a call that may take longer is always seeded, and so never made twice


@dataclass(slots=True, eq=False)
class Piece:
    """Some genomes of one round, to be evaluated in one place."""

    island: int
    generation: int
    view: str | None
    numbers: Array  # (n,): of each genome among the island's evaluations
    genomes: Array
    is_repeat: bool = False  # as in a `Request`

    def __len__(self) -> int:
        return len(self.genomes)

    def take(self, rows: slice | Array) -> "Piece":
        """Some of its rows."""
        return replace(self, numbers=self.numbers[rows], genomes=self.genomes[rows])


class Caller:
    """Applies the rule for errors, and seeds the global generators."""

    def __init__(self, plan: Plan, run: str | None = None) -> None:
        """`run` is a name for all the callers of one fitness, if they may be on threads of one process."""
        self.plan, self.draws = plan, GlobalDraws()
        self._among_threads = None if threading.current_thread() is threading.main_thread() else run
        problem, policy = plan.problem, plan.fitness
        self._is_built_in = not problem.calls_user_code
        self._is_checked = problem.is_constrained or problem.has_residuals
        self._stops = policy.on_error == "stop"
        self._is_quick = True  # as far as is known
        self._residual_count = 0
        self._is_by_rows, is_careful = _scores_rows_apart(problem), not self._stops or policy.timeout is not None
        self._always_goes_singly = is_careful or bool(plan.kept) or (bool(policy.cache) and not self._is_by_rows)
        self.joins_rows = problem.kind == "sweep" and not (self._always_goes_singly or self._is_by_rows)

    def goes_singly(self, generation: int) -> bool:
        """Whether the fitness is given one genome at a time or, in a sweep, a few.

        It is wherever the batches could otherwise differ from run to run, or a failure could not be laid at one genome
        without calling it again.
        """
        return self._always_goes_singly or (not self._is_by_rows and self.plan.batch_at(generation) > 1)

    def may_split(self, generation: int) -> bool:
        return self._is_by_rows or self.goes_singly(generation)

    def calls_of(self, generation: int, numbers: Array) -> Array:
        """For each of some evaluations, a label of its call, where the round may be split.

        A sweep's rounds are too large to go singly. Its calls are cut by the rows' numbers, so timing changes none.
        """
        if not self.joins_rows:
            return np.arange(len(numbers))
        rows = np.clip(numbers // (CALLS_A_WORKER * self.plan.batch_at(generation)), 1, MOST_ROWS_A_CALL)
        power_of_two = 2 ** (np.frexp(rows)[1] - 1)
        return np.asarray(numbers - numbers % power_of_two)

    def call(self, piece: Piece) -> Evaluation:
        """The evaluation of a whole piece."""
        parts = [self.call_briefly(piece)]
        while (done := sum(map(len, parts))) < len(piece):
            parts.append(self.call_briefly(piece.take(slice(done, None))))
        return parts[0] if len(parts) == 1 else Evaluation.join(parts)

    def call_briefly(self, piece: Piece) -> Evaluation:
        """The evaluation of a piece or, if its fitness has turned slow, of its first rows."""
        whole = self.call_quickly(piece.view, piece.generation, piece.genomes)
        if whole is not None:
            return whole
        parts, until = [], time.perf_counter() + LONGEST_QUICK_CALL
        for part in self.call_each(piece):
            parts.append(part)
            if part.longest >= COSTLY_SECONDS or time.perf_counter() > until:
                break
        return Evaluation.join(parts)

    def call_quickly(self, view: str | None, generation: int, genomes: Array) -> Evaluation | None:
        """The evaluation, perhaps of only the first rows, in one call that is not seeded. None if that will not do."""
        return None if self.goes_singly(generation) else self._unseeded(self.plan.seen_by(view), genomes)

    def call_each(self, piece: Piece) -> Iterator[Evaluation]:
        """The evaluation of a piece, in as many parts as it may be split into."""
        problem, cuts = self.plan.seen_by(piece.view), []
        if len(piece) > 1 and self.may_split(piece.generation):
            cuts = (np.flatnonzero(np.diff(self.calls_of(piece.generation, piece.numbers))) + 1).tolist()
        for first, end in itertools.pairwise([0, *cuts, len(piece)]):
            part = piece.take(slice(first, end))
            call = functools.partial(self._call_part, problem, part)
            yield self.plan.kept.during(problem, part, call) if self.plan.kept else call()

    def _call_part(self, problem: Problem, part: Piece) -> Evaluation:
        if (found := self._unseeded(problem, part.genomes)) is not None:
            return found
        # A genome that the cache may or may not hold must draw the same whenever it is evaluated.
        labels = (part.genomes.tobytes().hex(),) if self._may_be_cached(part) else (part.island, part.numbers[0])
        with self._seeded(self.plan.run.seed, "fitness", *labels):
            return self._assess(problem, part.genomes)

    def step_aside(self) -> None:
        """Leave the global generators as they were found. Among threads, their pool does so at its end."""
        if not self._among_threads:
            self.draws.give_back()

    def crash_error(self, piece: Piece, cause: str) -> FitnessError:
        """For a genome whose call ended its process."""
        return _failure(self.plan.seen_by(piece.view), piece.genomes, f"{cause}\n")

    def _seeded(self, *labels: int | str) -> AbstractContextManager[None]:
        if self._among_threads:
            return self.draws.seeded_among_threads(self._among_threads, *labels)
        return self.draws.seeded(*labels, watches=self._is_quick)

    def _may_be_cached(self, piece: Piece) -> bool:
        return bool(self.plan.fitness.cache) and not piece.is_repeat

    def _unseeded(self, problem: Problem, genomes: Array) -> Evaluation | None:
        if self._is_built_in:
            return self._assess(problem, genomes)
        if self._among_threads or self.draws.is_seen or not (self._is_quick and self.draws.is_in_step):
            return None
        self.draws.watch()
        found = self._assess(problem, genomes)
        return None if self.draws.happened() else found

    def _assess(self, problem: Problem, genomes: Array) -> Evaluation:
        started = working_clock()
        try:
            if self._is_built_in:
                found = Evaluation(*problem.measure(genomes))
            else:
                found = assess(problem, genomes, time.perf_counter() + LONGEST_QUICK_CALL)
        except SkerryError:
            raise
        except (Exception, SystemExit) as error:
            raise_if_signalled()
            found = self._after_error(problem, genomes, error)
        # A fitness that caught the signal's exception has returned something else than its true value.
        raise_if_signalled()
        seconds, count = working_clock() - started, len(found.violation)
        # The time of a costly last call may be known already, and the rows share the rest.
        if type(found.seconds) is float or found.longest > seconds:
            found.seconds = seconds / count
        else:
            found.seconds = found.seconds + (seconds - found.longest) / count
        self._is_quick = found.longest < QUICK_SECONDS
        return self.settled(problem, genomes, found) if found.errors or self._is_checked else found

    def settled(self, problem: Problem, genomes: Array, found: Evaluation) -> Evaluation:
        """Apply the rule for errors to what a fitness returned."""
        if found.errors and self._stops:
            row = min(found.errors)
            raise _failure(problem, genomes[row : row + 1], f"It {found.errors[row]}.\n")
        if found.residuals is not None:
            count = found.residuals.shape[1]
            self._residual_count = common_length([self._residual_count or count, count])
        # Where a constraint is violated the fitness may be undefined, and the violation still shows the way.
        undefined = np.isnan(found.objectives).any(axis=1) & (found.violation > 0) & (found.violation < np.inf)
        if undefined.any():
            found.objectives[undefined] = np.inf
        return found

    def _after_error(self, problem: Problem, genomes: Array, error: BaseException) -> Evaluation:
        if self._stops:
            raise _blamed(problem, genomes, error) from None
        try:
            found = assess_constraints(problem, genomes)
        except (Exception, SystemExit):  # it was a constraint that failed
            found = Evaluation.failure(len(genomes), len(problem.objectives), "")
        found.errors = dict.fromkeys(range(len(genomes)), f"{type(error).__name__}: {error}")
        return found


def users_traceback(error: BaseException) -> str:
    """The traceback without Skerry's own frames."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(PACKAGES)]
    return "".join(report.format(chain=report.__cause__ is not None))


def _scores_rows_apart(problem: Problem) -> bool:
    """Whether a genome's score has the same bits in any batch. That of a matrix product, for one, does not."""
    return not problem.calls_user_code or isinstance(problem.function, RowByRow)


def _blamed(problem: Problem, genomes: Array, error: BaseException) -> FitnessError:
    """A batch raised, and the run is to stop: find a genome on which it does so alone."""
    if _takes_one_genome(problem, genomes):
        return FitnessError(
            f"{users_traceback(error)}The fitness is given an array with a row per genome. {PER_GENOME}."
        )
    for row in range(len(genomes) if len(genomes) > 1 else 0):
        try:
            problem.measure(genomes[row : row + 1])
        except (Exception, SystemExit) as own:
            return _failure(problem, genomes[row : row + 1], users_traceback(own))
    return _failure(problem, genomes, users_traceback(error))


def _takes_one_genome(problem: Problem, genomes: Array) -> bool:
    """Whether a function that was passed as a batch fitness fails on one row, but not on the genome in that row."""
    if _scores_rows_apart(problem) or problem.function is None:
        return False
    decoded = problem.space.decode(genomes[:1])
    try:
        returned = problem.function(next(iter(problem.space.arguments(decoded))))
        float(np.asarray(next(iter(returned.values())) if isinstance(returned, Mapping) else returned).flat[0])
    except (Exception, SystemExit):
        return False
    try:
        problem.evaluate(decoded)
    except (Exception, SystemExit):
        return True
    return False


def _failure(problem: Problem, genomes: Array, cause: str) -> FitnessError:
    if len(genomes) == 1:
        culprit = f"the genome {problem.text(problem.space.decode(genomes)[0])}"
    else:
        culprit = f"a batch of {len(genomes)} genomes, and no single one is known to be the cause"
    return FitnessError(
        f"{cause}The fitness failed on {culprit}.\n"
        'To rank such genomes last and carry on, set fitness.on_error = "rank_last".'
    )
