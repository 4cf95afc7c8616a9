"""Worker processes of this machine. This is the one place where a call is timed out, or a crash is named."""

import contextlib
import math
import os
import pickle
import selectors
import signal
import time
import weakref
from dataclasses import dataclass
from multiprocessing.connection import Connection

from ....base.errors import SkerryError, WorkersLost
from ....base.guard import Guard, end_processes, is_running, new_mark
from ....base.interrupts import held
from ....base.kernels import announce_compiling, is_cache_empty
from ....base.machine import usable_cores
from ....base.signals import KILL_ATTEMPTS, ending_of, is_from_outside
from ..parcel import Packed
from ..pool import Cause, Failure, Pool, Task
from .nursery import Nursery
from .worker import Answer, ParcelFile

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
LEAST_SETUP_SECONDS, MOST_SETUP_SECONDS = 5.0, 120.0
LOOK_SECONDS = 0.5  # between looks for a dead worker whose children keep its connection open
ENDING_SECONDS = 5.0  # for an idle worker to flush its files and run its exit handlers


@dataclass(eq=False)
class _Worker:
    pid: int
    connection: Connection
    mark: str
    loaded: str = ""  # the key of its parcel
    task: Task | None = None
    since: float = math.inf  # when it began that task, which it does once it has loaded the parcel
    is_warm: bool = False


class ProcessPool(Pool):
    """Workers are started as tasks need them. Unless `threads` is given, the cores are divided among theirs."""

    backend = "processes"

    def __init__(self, size: int, threads: int | None = None) -> None:
        super().__init__(size)
        if is_cache_empty():
            announce_compiling()
        self._guard, self._selector = Guard(), selectors.DefaultSelector()
        share = dict.fromkeys(THREAD_VARIABLES, str(threads or max(1, usable_cores() // size)))
        self._nursery = Nursery((share if threads or size > 1 else {}) | self._guard.environment())
        self._workers: list[_Worker] = []
        self._files: weakref.WeakKeyDictionary[Packed, ParcelFile] = weakref.WeakKeyDictionary()
        self._next_look, self._started = 0.0, time.perf_counter()
        self._has_loaded = self._is_setup_known = False
        self._setup_seconds = LEAST_SETUP_SECONDS  # allowed beyond the time limit in a worker's first call
        self._doubted: list[tuple[Task, float]] = []  # first calls that ran out of time, and what they had

    @property
    def startup_seconds(self) -> float:  # type: ignore[override]
        """Until the first worker has loaded the user's code."""
        return self._startup_seconds if self._has_loaded else time.perf_counter() - self._started

    def close(self) -> None:
        with held():
            workers, self._workers = self._workers, []
            for worker in workers:
                worker.connection.close()
            _wait_for_end([worker.pid for worker in workers if not worker.task], ENDING_SECONDS)
            for worker in workers:
                _end_orphans(worker.pid)
            self._guard.close()
            self._nursery.close()
            self._selector.close()

    def _send(self, task: Task) -> bool:
        idle = [worker for worker in self._workers if not worker.task]
        if len(self._workers) - len(idle) >= self.size:
            return False
        packed = task.parcel.packed
        at_home = [one for one in idle if task.home is not None and self._workers.index(one) == task.home % self.size]
        worker = (at_home or idle or [self._start()])[0]
        worker.task, worker.since, task.sent_as = task, math.inf, packed.key
        if worker.loaded == packed.key:
            self._begin(worker)
        else:
            if packed not in self._files:
                self._files[packed] = ParcelFile.write(packed, self._guard.folder)
                weakref.finalize(packed, _remove, self._files[packed].path)
            worker.is_warm = False
            _post(worker, self._files[packed])
        return True

    def _listen(self, seconds: float) -> None:
        busy = [worker for worker in self._workers if worker.task]
        if self._doubted and not busy:  # nothing is left that could clear them
            self._settle_doubts(0.0)
            return
        until = min([time.monotonic() + min(seconds, LOOK_SECONDS), *map(self._deadline, busy)])
        wait = max(until - time.monotonic(), 0.0)
        ready = [key.data for key, _ in self._selector.select(wait)] if self._workers else []
        now = time.monotonic()
        looks = now > self._next_look
        self._next_look = now + LOOK_SECONDS if looks else self._next_look
        for worker in ready:
            self._hear(worker)
        for worker in busy:
            if worker not in ready and now > self._deadline(worker) and not worker.connection.poll():
                self._time_out(worker)
            elif worker not in ready and looks and not is_running(worker.pid) and not worker.connection.poll():
                self._bury(worker)

    def _start(self) -> _Worker:
        mark = new_mark()
        try:
            worker = _Worker(*self._nursery.start(mark), mark)
        except (OSError, EOFError) as error:
            raise WorkersLost(f"A worker process cannot be started: {error or 'it ended at once'}.") from None
        self._selector.register(worker.connection, selectors.EVENT_READ, worker)
        self._workers.append(worker)
        return worker

    def _begin(self, worker: _Worker) -> None:
        assert worker.task is not None
        _post(worker, worker.task.content)
        worker.since = time.monotonic()

    def _hear(self, worker: _Worker) -> None:
        try:
            message = pickle.loads(worker.connection.recv_bytes())
        except (EOFError, OSError):
            self._bury(worker)
            return
        task = worker.task
        assert task is not None
        if message is None:
            self._startup_seconds, self._has_loaded, worker.loaded = self.startup_seconds, True, task.sent_as
            self._begin(worker)
        elif isinstance(message, Answer):
            worker.task = None
            self._take(worker, task, message)
        else:  # it may hold half of the user's modules, so another takes its place
            self._end(worker)
            self._answered(task, message)

    def _take(self, worker: _Worker, task: Task, answer: Answer) -> None:
        is_first, worker.is_warm = answer.is_warm and not worker.is_warm, answer.is_warm
        if is_first:
            longest = 1.5 * answer.seconds + 0.5
            self._setup_seconds = max(self._setup_seconds, longest) if self._is_setup_known else longest
            self._is_setup_known = True
            self._settle_doubts(answer.seconds)
        if answer.seconds <= (task.time_limit or math.inf):
            self._answered(task, answer.value)
        elif is_first:  # it may have been setting up, which a second call will show
            worker.task = task
            self._begin(worker)
        else:
            self._answered(task, _timed_out(task, answer.seconds))

    def _deadline(self, worker: _Worker) -> float:
        if not (worker.task and (limit := worker.task.time_limit)):
            return math.inf
        allowance = self._setup_seconds if self._is_setup_known else max(self._setup_seconds, limit)
        return worker.since + limit + (0.0 if worker.is_warm else allowance)

    def _time_out(self, worker: _Worker) -> None:
        task, given = worker.task, time.monotonic() - worker.since
        assert task is not None
        self._end(worker)
        if worker.is_warm or self._is_setup_known:
            self._answered(task, _timed_out(task, given))
        else:  # it may have been setting up, so the next gets longer, and may show that
            self._setup_seconds = min(2 * self._setup_seconds, MOST_SETUP_SECONDS)
            self._doubted.append((task, given))

    def _settle_doubts(self, first_call_seconds: float) -> None:
        """Tasks that had less time than a first call has now been seen to need get another chance."""
        doubted, self._doubted = self._doubted, []
        for task, given in doubted:
            limit = task.time_limit or 0.0
            if first_call_seconds > max(limit, given - limit):
                self._waiting.appendleft(task)
            else:
                self._answered(task, _timed_out(task, given))

    def _bury(self, worker: _Worker) -> None:
        _wait_for_end([worker.pid], 1.0)
        task, code = worker.task, self._end(worker)
        if task is None:
            return
        if is_from_outside(code) and task.blamed + 1 < KILL_ATTEMPTS:
            self._lost(task, ending_of(code))
        elif worker.since == math.inf:
            error = SkerryError(f"A worker ended with {ending_of(code)} while it was loading the problem.")
            self._answered(task, Failure(Cause.ERROR, str(error), error=error))
        else:
            text = f"Crashed: its process ended with {ending_of(code)}"
            self._answered(task, Failure(Cause.CRASH, text, time.monotonic() - worker.since))

    def _end(self, worker: _Worker) -> int | None:
        """End a worker with every program that its fitness has started, and return its exit code."""
        self._selector.unregister(worker.connection)
        self._workers.remove(worker)
        _end_orphans(worker.pid)
        end_processes(worker.mark, [worker.pid])
        worker.connection.close()
        return self._nursery.exit_code(worker.pid)


def _end_orphans(pid: int) -> None:
    """What an ended worker has left may carry no mark, but is still in its group."""
    if hasattr(os, "killpg") and not is_running(pid):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _post(worker: _Worker, message: object) -> None:
    with contextlib.suppress(OSError):  # listening will show that it has died
        worker.connection.send_bytes(pickle.dumps(message, protocol=5))


def _timed_out(task: Task, seconds: float) -> Failure:
    return Failure(Cause.TIME_OUT, f"TimedOut: no answer within {task.time_limit:g} s", seconds)


def _wait_for_end(pids: list[int], seconds: float) -> None:
    end = time.monotonic() + seconds
    while (pids := list(filter(is_running, pids))) and time.monotonic() < end:
        time.sleep(0.005)


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(path)
