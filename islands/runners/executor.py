"""A pool on any `concurrent.futures.Executor`, such as Dask's, that of mpi4py, or one of threads."""

import concurrent.futures as futures
import contextlib
import pickle
import queue
import secrets
import threading
from typing import Any

from ...base.errors import WorkersLost
from ..island.global_draws import GlobalDraws
from .guest import Errand, Guest, PoolOfGuests
from .host import Host
from .parcel import Packed, Parcel
from .pool import Task

ALWAYS_SENT_BYTES = 2**16  # a larger parcel goes only to a worker that says it lacks it
CLOSING_SECONDS = 2.0

_guests: dict[tuple[str, int], Guest] = {}  # in a worker's process, by the pool's name and the thread
_arriving = threading.Lock()


class ExecutorPool(PoolOfGuests):
    """The executor stays the caller's: it is neither started nor shut down here, and a call under way runs on."""

    backend = "executor"

    def __init__(self, executor: futures.Executor, size: int, shares_objects: bool) -> None:
        """If it `shares_objects`, threads of this process call the very objects of the parcel, and not copies."""
        super().__init__(size)
        self._executor, self._name = executor, secrets.token_hex(8)
        self.shares_objects = shares_objects and isinstance(executor, futures.ThreadPoolExecutor)
        self._running: dict[futures.Future[Any], Task] = {}
        self._done: queue.SimpleQueue[futures.Future[Any]] = queue.SimpleQueue()
        self._lacking: set[Task] = set()
        self._hosts: dict[tuple[Parcel, int], Host] = {}
        self._borrowed = GlobalDraws()  # its threads may seed this process's generators
        self._borrowed.watch()

    def close(self) -> None:
        for future in self._running:
            future.cancel()
        with contextlib.suppress(RuntimeError):  # it is broken, or has been shut down
            leaving = [self._executor.submit(_leave, self._name, number) for number in range(self.size)]
            for future in leaving:
                with contextlib.suppress(Exception):
                    future.result(0 if self._running else CLOSING_SECONDS / len(leaving))
        self._borrowed.give_back()

    def _send(self, task: Task) -> bool:
        if len(self._running) >= self.size:
            return False
        call: tuple[Any, ...]
        if self.shares_objects and not self._is_apart(task):
            call = _in_thread, self._hosts, task.parcel, task.content
        else:
            packed = task.parcel.packed
            is_sent = task in self._lacking or (len(packed.pickle) < ALWAYS_SENT_BYTES and not packed.buffers)
            self._lacking.discard(task)
            # The ticket keeps Dask from taking two equal calls for one.
            visit = _Visit(self._name, self._errand(task, packed.key), packed if is_sent else None)
            call = visit, secrets.token_hex(8)
        try:
            future = self._executor.submit(*call)
        except RuntimeError as error:
            raise WorkersLost(f"The executor takes no more work: {str(error).rstrip('.')}. Make a new one.") from None
        self._running[future] = task
        future.add_done_callback(self._done.put)
        return True

    def _listen(self, seconds: float) -> None:
        try:
            future = self._done.get(timeout=seconds)
        except queue.Empty:
            return
        task = self._running.pop(future)
        try:
            answer = future.result()
        except Exception as error:  # a task's own errors are answers, so this is the executor's
            self._lost(task, type(error).__name__)
            return
        if answer is None:
            self._lacking.add(task)
            self._waiting.appendleft(task)
        else:
            self._answered(task, pickle.loads(answer) if isinstance(answer, bytes) else answer[0])


class _Visit:
    """A call for the executor. It returns a pickled answer, or None if the worker lacks the parcel."""

    def __init__(self, pool: str, errand: Errand, packed: Packed | None) -> None:
        self.pool, self.errand, self.packed = pool, errand, packed

    def __call__(self, ticket: str) -> bytes | None:
        place, packed = (self.pool, threading.get_ident()), self.packed
        with _arriving:
            if place not in _guests:
                if packed is None:
                    return None
                _guests[place] = Guest()
            guest = _guests[place]
        return guest.do(self.errand, lambda: packed) if packed or guest.has(self.errand) else None  # type: ignore[arg-type, return-value]


def _in_thread(hosts: dict[tuple[Parcel, int], Host], parcel: Parcel, content: Any) -> tuple[Any]:
    """The answer comes in a tuple, which tells it from a pickled one."""
    host = hosts.setdefault((parcel, threading.get_ident()), Host())
    return ((None if host.worker else host.start(parcel.contents)) or host.work(content),)


def _leave(pool: str, ticket: int) -> None:
    with _arriving:
        for place in [place for place in _guests if place[0] == pool]:
            _guests.pop(place).close()
