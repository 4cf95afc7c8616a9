"""The runner gives the islands' work to a pool: whole jobs where evaluations are cheap, and else pieces of rounds.

An island whose round goes piece by piece stays *at home*, in this process. Which way a job takes is a matter of
timing, and changes no result.
"""

import bisect
import contextlib
import functools
import heapq
import math
import secrets
import time
from collections import defaultdict, deque
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from ...base.errors import FitnessError, NoResult
from ...base.guard import guarded_run
from ...base.kernels import working_clock
from ...problems import Evaluation
from ...problems.per_genome import COSTLY_SECONDS
from ..island.agreement import values_of
from ..island.caller import Piece
from ..island.evaluator import Evaluator, Round
from ..island.island import Work, work_on
from ..island.late import Partial
from ..island.messages import Job, JobError, Outcome, Report, Request
from ..settings.plan import Plan
from .costs import Pace
from .findings import Activity, Findings
from .island_actor import IslandActor
from .move_check import MoveCheck
from .overtaking import AtHome, Haste, Overtaking
from .parcel import Parcel
from .placement import Placement
from .pool import Cause, Failure, Pool, Task

Value = TypeVar("Value")

PAUSE_SECONDS = 0.2


class Recovery(NamedTuple):
    """Work that was sent again after a loss."""

    island: int
    generation: int  # the last of the job
    attempt: int
    cause: str


@contextlib.contextmanager
def running(plan: Plan, where: Placement, name: str | None = None) -> Iterator["Runner"]:
    """A runner on the pool that the user has asked for. Nothing that it starts outlives it.

    Runs that share a fitness, and may be on threads of one process, share a `name`.
    """
    with guarded_run():
        runner = Runner(plan, where.pool(plan.fitness, plan.run.islands, plan.problem.calls_user_code), where, name)
        try:
            yield runner
        except NoResult as error:
            runner.advise(error)
            raise
        finally:
            runner.pool.close()
            runner.step_aside()


class Runner:
    """Does the islands' jobs."""

    def __init__(self, plan: Plan, pool: Pool, where: Placement, name: str | None = None) -> None:
        self.plan, self.where, self.evaluator = plan, where, Evaluator(plan, name)
        self.pace, self.findings = Pace(plan), Findings(plan)
        self.move_check = MoveCheck(plan, where.setup)
        self.has_seen_crash = False
        self.latest_generation = -1  # in which a round has been opened
        self.overtaking = Overtaking([], lambda _: None, False) if plan.run.stragglers == "overtake" else None
        self._use(pool)
        self._queue: list[tuple[int, int, Job]] = []
        self.at_home: list[AtHome] = []  # the smallest come first, since a chain of small rounds takes longest
        self._out: dict[Task, AtHome | None] = {}  # None for whole jobs
        self._finished: deque[Outcome] = deque()
        self._first_error: JobError | None = None
        self._deadline = math.inf
        self._loading_seconds: dict[int, float] = defaultdict(float)  # of kernels elsewhere, by island

    @property
    def jobs_at_once(self) -> int:
        if not self.pool.is_elsewhere:
            return 1
        return self.pool.at_once if self._goes_whole else self.plan.run.islands

    @property
    def startup_seconds(self) -> float:
        """Spent starting other processes, loading kernels in them and checking them, which is not search time."""
        return self.pool.startup_seconds + self.move_check.seconds + max(self._loading_seconds.values(), default=0.0)

    def submit(self, job: Job) -> None:
        """Take on a job."""
        if not self.pool.is_by_hand:  # what a user has set out to measure cannot be called off
            self._deadline = self.clock() + job.seconds_left
        # The earliest segment goes first, so that little work is done past a stop.
        heapq.heappush(self._queue, (job.until, job.island, job))

    def collect(self) -> Outcome | None:
        """Any finished job, with its report or the error that its code raised. None is a pause in long work."""
        pause_at = time.monotonic() + PAUSE_SECONDS
        while not self._finished:
            if self._queue and self._start_next():
                continue
            if self.clock() > self._deadline and self.pace.pieces and any(one.job for one in self.at_home):
                self._call_off()
            elif not self._take_an_answer() or time.monotonic() > pause_at:
                break
        return self._finished.popleft() if self._finished else None

    def drop_jobs(self) -> None:
        """After the search. Only the genomes that islands have gone on without stay under way."""
        for one in [one for one in self.at_home if one.job]:
            self._leave(one)
        self._out = {task: one for task, one in self._out.items() if one}
        self._queue, self._finished, self._first_error = [], deque(), None

    def evaluate(self, request: Request) -> Generator[None, None, Evaluation]:
        """Before or after the search: drop any work, and evaluate a round of no island. It yields to pause."""
        self.drop_jobs()
        self.at_home, self._out = [], {}
        alone = self.open_alone(request)
        while self.at_home:
            self._take_an_answer()
            yield
        if alone.error:
            raise alone.error[1]
        return alone.round.evaluation()

    def open_alone(self, request: Request) -> AtHome:
        """A round that no island waits for."""
        alone = AtHome(None, None, Round(self.evaluator, request, None, self.findings.add))
        if not alone.round.is_complete:
            self._wait_for_round(alone)
        return alone

    def go_on(self, one: AtHome, haste: Haste = Haste.NONE) -> bool:
        """Let an island have the answer to its round, if that can be given. Returns whether it could."""
        job, work, request = one.job, one.work, one.round.request
        if not (job and work):
            return False
        try:
            answer = self._answer_to(one, haste)
        except Exception as error:
            self._leave(one)
            self._finish(job, JobError(request.generation, job.island, error))
            return True
        if answer is not None:
            one.job = one.work = None
            one.due = math.inf
            if one.round.is_complete:
                self.pace.note_round(one, self.pool.now())
                self._leave(one)
            self._advance(job, work, answer, request.generation)
        return answer is not None

    def activity(self) -> Activity:
        """How the unfinished jobs are getting on."""
        workers = self.pool.at_once if self.pool.is_elsewhere else 0
        evaluations = self.findings.evaluations + sum(one.uncounted for one in self.at_home)
        return Activity(evaluations, self.findings.front(), min(len(self._out), workers), workers)

    def take_recoveries(self) -> list[Recovery]:
        """The work sent again after a loss, since the last call."""
        return [
            Recovery(work.island, work.generation if isinstance(work, Piece) else work.until, attempt, cause)
            for content, attempt, cause in self.pool.take_losses()
            for work in (content if isinstance(content, list) else [content])
        ]

    def step_aside(self) -> None:
        """Before other code of the user's runs: leave the global random generators as they were found."""
        self.evaluator.caller.step_aside()

    def advise(self, error: Exception) -> None:
        """Add the remedy to a failure that workers may be the cause of."""
        self.move_check.advise(self._parcel, error)

    def _use(self, pool: Pool) -> None:
        self.pool, caller = pool, self.evaluator.caller
        self.move_check.is_done |= pool.shares_objects
        if not pool.is_elsewhere or pool.is_by_hand:
            self._parcel = Parcel(lambda: caller.call_briefly, self.where.setup)
        else:
            needed_for = "workers" if self.where.is_elsewhere else "The time-out (fitness.timeout)"
            actor = functools.partial(IslandActor, self.plan, secrets.token_hex(8))
            self._parcel = Parcel(actor, self.where.setup, needed_for)

    @property
    def _goes_whole(self) -> bool:
        """A cache, late genomes, a journal to replay and a genome to blame are all at home."""
        pool, policy = self.pool, self.plan.fitness
        if not pool.is_elsewhere or self.overtaking or policy.timeout or policy.cache or self.has_seen_crash:
            return False
        is_checked = self.move_check.is_done or not self.move_check.is_needed(self._parcel)
        return is_checked and not self._first_error and self.pace.suits_whole_jobs(pool.size)

    def _start_next(self) -> bool:
        """Returns False if the next job has to wait."""
        job = self._queue[0][-1]
        if not self.pool.is_elsewhere and any(one.job for one in self.at_home):
            return False
        if not self._goes_whole or self.evaluator.has_journalled(job) or self.clock() > self._deadline:
            self._start_at_home(heapq.heappop(self._queue)[-1])
            return True
        free = self.pool.at_once - len(self._out)
        if free < 1:
            return False
        jobs = []  # with many islands, quick jobs share a message
        for _ in range(min(-(-len(self._queue) // free), self.pace.jobs_in_a_message)):
            if not self.evaluator.has_journalled(self._queue[0][-1]):
                jobs.append(replace(heapq.heappop(self._queue)[-1], seconds_left=self._deadline - self.clock()))
        self._submit(Task(self._parcel, jobs, home=job.island), None)
        return True

    def _start_at_home(self, job: Job) -> None:
        self._advance(job, work_on(self.plan, job), None)

    def _advance(
        self, job: Job, work: Work, evaluation: Evaluation | Partial | None, generation: int | None = None
    ) -> None:
        """Take a job on until it is finished, or waits for a round that goes piece by piece."""
        send, quickly, pace = work.send, self.evaluator.evaluate_quickly, self.pace
        is_direct = pace.pieces and not (self.pool.is_elsewhere or self.overtaking)
        pause_at = time.monotonic() + PAUSE_SECONDS
        generation = job.first if generation is None else generation
        try:
            while True:
                request = send(evaluation)  # type: ignore[arg-type]
                generation = request.generation
                if self._first_error and self._first_error.comes_before(generation, job.island):
                    self._finished.append((job, self._first_error))
                    return
                is_quick = is_direct and pace.genome_seconds < COSTLY_SECONDS and time.monotonic() < pause_at
                evaluation = quickly(request) if is_quick else None
                if evaluation is not None:
                    pace.genome_seconds = evaluation.longest
                    if pace.genome_seconds < COSTLY_SECONDS and len(evaluation.violation) == len(request.genomes):
                        continue
                one = AtHome(job, work, Round(self.evaluator, request, evaluation, self.findings.add), self.pool.now())
                self.findings.spent[job.island] = request.first
                self.latest_generation = max(self.latest_generation, generation)
                if self.overtaking:
                    self.overtaking.open(one, self.open_alone)
                if (evaluation := self._answer_to(one, Haste.NONE)) is None:
                    self._wait_for_round(one)
                    return
                if not one.round.is_complete:  # as a stored run has gone on without some of it
                    one.job = one.work = None
                    self._wait_for_round(one)
        except StopIteration as end:
            self._finish(job, end.value)
        except Exception as error:
            self._finish(job, JobError(generation, job.island, error))

    def _answer_to(self, one: AtHome, haste: Haste) -> Evaluation | Partial | None:
        if self.overtaking:
            return self.overtaking.answer(one, haste)
        return one.round.evaluation() if one.round.is_complete else None

    def _wait_for_round(self, one: AtHome) -> None:
        bisect.insort(self.at_home, one, key=lambda one: len(one.round.request.genomes))

    def _finish(self, job: Job, outcome: Report | JobError) -> None:
        self._finished.append((job, outcome))
        if isinstance(outcome, Report):
            self.findings.spent[job.island] = outcome.state.evaluations
            self.pace.note_job(job, outcome)
            if not (self.pool.is_elsewhere or self.at_home) and (
                cores := self.pace.cores_worth_taking(self.where.spare_cores)
            ):
                self._use(Placement(workers=cores).pool(self.plan.fitness, cores, has_user_code=False))
        elif not (self._first_error and self._first_error.comes_before(outcome.generation, outcome.island)):
            self._first_error = outcome  # the run cannot get past it, so no later round is paid for
            for one in list(self.at_home):
                if one.job and outcome.comes_before(one.round.request.generation, one.job.island):
                    self._leave(one)
                    self._finished.append((one.job, outcome))

    def _take_an_answer(self) -> bool:
        """Returns False if the pool had none to give back in time, and no round could go on without it."""
        self._hand_out()
        due = min(self.at_home, key=lambda one: one.due, default=None) if self.overtaking else None
        finished = self.pool.collect(min(max(due.due - self.pool.now(), 0.0), PAUSE_SECONDS) if due else PAUSE_SECONDS)
        if finished and finished[0] in self._out:  # else its job was dropped
            task, answer = finished
            if one := self._out.pop(task):
                del one.starts[task]
                self.take_piece(one, task.content, answer)
            else:
                self._take_jobs(task.content, answer)
            if self.pool.is_elsewhere and not self._finished:  # else the next job's round may have to go first
                self._hand_out()
        elif due and due.due <= self.pool.now():
            due.due = math.inf  # until more of it has come in
            return self.go_on(due, Haste.IF_ABLE)
        return finished is not None

    def _hand_out(self) -> None:
        pool, limit = self.pool, self.plan.fitness.timeout
        for one in [] if pool.is_by_hand else self.at_home:
            even_part = -(-len(one.round.request.genomes) // pool.at_once)
            most = 1 if limit or self.has_seen_crash else min(self.pace.piece_size, even_part)
            while one.round.waiting:
                if len(self._out) >= pool.at_once + bool(limit):  # the next call may show that a first was setting up
                    if pool.backend == "ray" and not self.where.workers and most == 1:  # more actors would be sooner
                        pool.resize(max(pool.size, min(pool.room, len(self._out) + len(one.round.waiting))))
                    return
                task = Task(self._parcel, one.round.next_piece(most), limit)
                one.starts[task] = pool.now()
                self._submit(task, one)
                self._set_due(one)

    def _set_due(self, one: AtHome) -> None:
        if one.job and self.plan.run.stragglers == "overtake":
            one.due = one.overtaken_at()

    def _submit(self, task: Task, one: AtHome | None) -> None:
        self._out[task] = one
        self.pool.submit(task)

    def _take_jobs(self, jobs: list[Job], answer: list[Report | JobError] | Failure) -> None:
        if isinstance(answer, Failure):
            self.has_seen_crash |= answer.cause is Cause.CRASH
            for job in jobs:
                if answer.cause is Cause.CRASH:  # piece by piece, the genome is found
                    self._start_at_home(job)
                else:
                    self._finish(job, JobError(job.first, job.island, answer.exception()))
            return
        for job, outcome in zip(jobs, answer, strict=True):
            if isinstance(outcome, Report):
                self._loading_seconds[job.island] += outcome.loading_seconds
                if outcome.is_cut_short and self.clock() < self._deadline:
                    self.pace.note_slow_call()
                    self._start_at_home(replace(job, paid=outcome.paid))
                    continue
            self._finish(job, outcome)

    def take_piece(self, one: AtHome, piece: Piece, answer: Evaluation | Failure) -> None:
        """Take in what has come of some rows of an open round."""
        opened = one.round
        if isinstance(answer, Failure) and answer.cause is Cause.CRASH:
            self.has_seen_crash = True
            if len(piece) > 1:
                opened.hand_back(piece, singly=True)
                return
        if isinstance(answer, Failure):
            answer = self._after_failure(one, piece, answer)
        elif not self.move_check.is_done:
            self.move_check.compare(self._parcel, piece, values_of(answer))
        if isinstance(answer, Evaluation):
            opened.put(piece, answer)
            self.pace.note_piece(answer)
            one.durations += answer.durations.tolist()
            self._set_due(one)
        if one.error:
            opened.withhold_from(one.error[0])
        if one.error and len(opened.evaluation()) >= one.error[0]:
            self._leave(one)
            if one.job:
                self._finish(one.job, JobError(opened.request.generation, one.job.island, one.error[1]))
        elif opened.is_complete and not one.job:
            self._leave(one)
        for waiting in [other for other in self.at_home if other.job and other.job.island == opened.request.island]:
            self.go_on(waiting)

    def _after_failure(self, one: AtHome, piece: Piece, failure: Failure) -> Any:
        """The evaluation that stands for a failed piece, or None if the failure is to stop the run."""
        error, row = failure.exception(), int(piece.numbers[0]) - one.round.request.first
        if failure.cause is Cause.CRASH and self.plan.fitness.on_error == "stop":
            error = self.evaluator.caller.crash_error(piece, failure.text)
        elif failure.cause in (Cause.CRASH, Cause.TIME_OUT):
            failed = Evaluation.failure(len(piece), len(self.plan.problem.objectives), failure.text)
            return replace(failed, seconds=failure.seconds)
        elif isinstance(error, FitnessError):
            self.advise(error)
        if not one.error or row < one.error[0]:
            one.error = row, error
        return None

    def _leave(self, one: AtHome) -> None:
        self.at_home.remove(one)
        for task in one.starts:
            self._out.pop(task, None)

    def _call_off(self) -> None:
        """End the jobs at home with the evaluations that they have."""
        while finished := self.pool.collect(0.0):
            task, answer = finished
            if task not in self._out:
                continue
            if (one := self._out.pop(task)) is None:
                self._take_jobs(task.content, answer)
            elif isinstance(answer, Evaluation):
                one.round.put(task.content, answer)
        for one in [one for one in self.at_home if one.job]:
            assert one.job
            assert one.work
            first_rows = one.round.evaluation()
            self.findings.called_off += one.round.done - len(first_rows)
            self._leave(one)
            self._advance(one.job, one.work, first_rows, one.round.request.generation)

    def clock(self) -> float:
        """Seconds of search time."""
        return working_clock() - self.startup_seconds


def to_the_end(steps: Generator[None, None, Value]) -> Value:
    """What a generator returns."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            value: Value = end.value
            return value
