"""Handing a study's runs to a pool in batches, with as many workers as the work repays. No result depends on that."""

import time
from collections import deque
from collections.abc import Iterator, Sequence

from ..islands.engine import Cause, Failure, MoveCheck, Parcel, Placement, Task, processes_would_pay
from .record import RunId
from .supply import Batch, Supply
from .trial import Outcome

BATCH_SECONDS, MAX_BATCH = 0.5, 200
BATCHES_HELD_A_WORKER = 16  # finished ones that wait for an earlier one
JUDGED_AFTER_SECONDS = 0.5  # of work in this process, before it may spread unasked
WORKER_SECONDS = 2.0  # of work that repay starting a worker on a CPU that is there
BOUGHT_CPU_SECONDS = 300.0  # of work that repay a CPU which an autoscaler must buy, and takes minutes to bring up
MOST_BOUGHT_CPUS = 1024
COMPILING_SECONDS = 60.0  # for which a worker's first batch may last without being long
LEAST_EVIDENCE_SECONDS = 5.0  # of measured work, before anything is bought


def cpus_repaid(seconds_ahead: float, proven_seconds_ahead: float, runs_left: int, at_hand: int) -> int:
    """How many workers to have. CPUs beyond those at hand are asked for only on the more cautious estimate."""
    present = min(at_hand, seconds_ahead / WORKER_SECONDS)
    bought = min(MOST_BOUGHT_CPUS, proven_seconds_ahead / BOUGHT_CPU_SECONDS)
    return max(1, min(runs_left, int(max(present, bought))))


class Dispatcher:
    """Keeps a pool busy. A batch that crashes is split until the run, and then the genome, to blame is known."""

    def __init__(self, supply: Supply, where: Placement) -> None:
        self.supply, self.where = supply, where
        self.pool = where.pool(supply.needs, 1, supply.has_user_code)
        self._waiting: deque[RunId] = deque()
        self._running: dict[Task, float] = {}  # since when
        self._parcels: dict[int | None, Parcel] = {}
        self._checks: dict[str, tuple[str, MoveCheck]] = {}  # by function, with the first problem that has it
        self._batch_size, self._is_crashing = 1, False
        self._finished, self._seconds = 0, 0.0

    def outcomes(self, runs: Sequence[RunId]) -> Iterator[Outcome]:
        """The outcome of each run, in their order."""
        self._waiting.extend(runs)
        held: dict[RunId, Outcome] = {}
        for run in runs:
            while run not in held:
                self._fill(len(held))
                held.update((outcome.run, outcome) for outcome in self._collect())
                self._resize()
            yield held.pop(run)

    def close(self) -> None:
        self.pool.close()

    def _fill(self, held: int) -> None:
        """Unless too many finished runs are `held` for an earlier one."""
        workers = self.pool.at_once
        is_ahead = held > BATCHES_HELD_A_WORKER * workers * self._batch_size
        while self._waiting and len(self._running) < workers and not (is_ahead and self._running):
            size = min(self._batch_size, 1 + len(self._waiting) // (2 * workers)) if self.pool.is_elsewhere else 1
            runs, parcel_of = [self._waiting.popleft()], self.supply.parcel_of
            while self._waiting and len(runs) < size and parcel_of(self._waiting[0]) == parcel_of(runs[0]):
                runs.append(self._waiting.popleft())
            self._send(Batch(runs, is_isolated=self._is_crashing), self._parcel(runs[0]))

    def _resize(self) -> None:
        pool, left = self.pool, len(self._waiting) + sum(len(task.content.runs) for task in self._running)
        if pool.backend == "ray" and not self.where.workers:
            proven = self._pace(COMPILING_SECONDS, LEAST_EVIDENCE_SECONDS) if pool.may_buy else 0.0
            pool.resize(max(pool.size, cpus_repaid(left * self._pace(), left * proven, left, pool.room)))
        elif not (pool.is_elsewhere or self._running or self._seconds < JUDGED_AFTER_SECONDS):
            cores = min(self.where.spare_cores, max(left, 1))
            if processes_would_pay(left * self._pace(), cores, BATCH_SECONDS) and not self.supply.has_user_code:
                self.pool = Placement("local", workers=cores).pool(self.supply.needs, cores, has_user_code=False)

    def _pace(self, allowance: float = 0.0, least_evidence: float = 0.0) -> float:
        """The seconds of a run. Batches under way count too, so that a study of long runs need not wait for one."""
        now = time.monotonic()
        overdue = {task: now - since - allowance for task, since in self._running.items() if now - since > allowance}
        seconds = self._seconds + sum(overdue.values())
        runs = self._finished + sum(len(task.content.runs) for task in overdue)
        return seconds / runs if runs and seconds >= least_evidence else 0.0

    def _parcel(self, run: RunId) -> Parcel:
        key = self.supply.parcel_of(run)
        if key not in self._parcels:
            if key is not None:  # the seeds come in turn
                self._parcels = {other: parcel for other, parcel in self._parcels.items() if other is None}
            self._parcels[key] = self.supply.parcel(run, self.where.setup)
        return self._parcels[key]

    def _send(self, batch: Batch, parcel: Parcel) -> None:
        self._running[task := Task(parcel, batch)] = time.monotonic()
        self.pool.submit(task)

    def _collect(self) -> list[Outcome]:
        if not (collected := self.pool.collect(1.0)):
            return []
        task, answer = collected
        del self._running[task]
        self.pool.take_losses()
        if isinstance(answer, Failure):
            return self._after_failure(task, answer)
        outcomes: list[Outcome] = answer
        for outcome in outcomes:
            self._check(outcome, task.parcel)
        measured = [outcome.seconds for outcome in outcomes if outcome.seconds is not None]
        self._finished, self._seconds = self._finished + len(measured), self._seconds + sum(measured)
        # While a fitness keeps crashing, isolating it at once saves a worker for each run.
        self._is_crashing = outcomes[-1].has_crashed
        affordable = int(len(outcomes) * BATCH_SECONDS / (sum(measured) + 1e-6))
        self._batch_size = 1 if self._is_crashing else max(1, min(affordable, 2 * self._batch_size, MAX_BATCH))
        return outcomes

    def _after_failure(self, task: Task, failure: Failure) -> list[Outcome]:
        batch: Batch = task.content
        if failure.cause not in (Cause.CRASH, Cause.LOSS):
            raise failure.exception()
        if len(batch.runs) == 1 and batch.is_isolated:
            return [Outcome(batch.runs[0], failure.text, has_crashed=True)]
        for run in batch.runs:
            self._send(Batch([run], is_isolated=len(batch.runs) == 1), task.parcel)
        return []

    def _check(self, outcome: Outcome, parcel: Parcel) -> None:
        """Compare one value of each function that has been evaluated elsewhere with this process's."""
        configuration = self.supply.configurations[outcome.run.configuration]
        is_moved = not self.pool.shares_objects or "timeout" in configuration.record.settings["fitness"]
        if outcome.witness and is_moved:
            name = configuration.function_name
            if name not in self._checks:
                plan = self.supply.trial(outcome.run).plan
                self._checks[name] = configuration.task, MoveCheck(plan, self.where.setup)
            task, check = self._checks[name]
            if task == configuration.task:
                check.compare_one(parcel, outcome.witness)
