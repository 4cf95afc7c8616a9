"""The pool, through which all work goes: islands' jobs, pieces of a round, and a study's runs.

Its workers keep nothing of worth, so a task whose worker is lost is simply sent again. Errors, crashes and
time-outs come back as values, for the caller to raise when its fixed order reaches them.
"""

import enum
import time
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from ...base.errors import SkerryError, WorkersLost
from .parcel import Parcel, Worker

MOST_WORKERS = 10_000
MOST_BLAMED_LOSSES = 5
MOST_LOSSES = 100  # of any cause


class Cause(enum.Enum):
    ERROR = "its code raised"
    CRASH = "it ended its process"
    TIME_OUT = "it ran out of time"
    LOSS = "its workers kept dying, and nothing shows why"
    UNLOADABLE = "a worker cannot load its parcel"


@dataclass(frozen=True)
class Failure:
    """What a task comes back with in place of its answer."""

    cause: Cause
    text: str
    seconds: float = 0.0  # that a crash or a time-out took
    error: Exception | None = None

    def exception(self) -> Exception:
        """To raise, where the failure ends the work."""
        return self.error or (WorkersLost if self.cause is Cause.LOSS else SkerryError)(self.text)


@dataclass(eq=False)
class Task:
    """Some `content` for the worker that a parcel makes."""

    parcel: Parcel
    content: Any
    time_limit: float | None = None
    home: int | None = None  # tasks of one home go to one worker whenever that is free
    losses: int = 0
    blamed: int = 0  # the losses that it may have caused
    sent_as: str = ""  # the key of the parcel's form


class Loss(NamedTuple):
    """A task that was sent again."""

    content: Any
    attempt: int
    cause: str


class Pool(ABC):
    """Does up to `size` tasks at once, and returns them in any order."""

    backend: ClassVar[str]
    is_elsewhere: ClassVar[bool] = True  # whether its work goes on while the caller does other things
    is_by_hand: ClassVar[bool] = False  # whether the user takes genomes from the open rounds, and no task is made
    shares_objects = False  # whether its workers call the very objects of a parcel, and not copies
    may_buy = False  # whether workers beyond `room` make a cluster grow
    startup_seconds = 0.0

    def __init__(self, size: int) -> None:
        self.size = size
        self._waiting: deque[Task] = deque()
        self._finished: deque[tuple[Task, Any]] = deque()
        self._losses: list[Loss] = []

    @property
    def at_once(self) -> int:
        """How many tasks can be under way now, which is less than `size` while workers are awaited."""
        return self.size

    @property
    def room(self) -> int:
        """How many workers there are cores for, without any new machine."""
        return self.size

    def now(self) -> float:
        """Seconds, by the clock that its tasks take their time on."""
        return time.monotonic()

    def submit(self, task: Task) -> None:
        """Queue a task.

        Raises:
            SkerryError: If its parcel cannot be sent to the workers.
        """
        self._waiting.append(task)
        self._dispatch()

    def collect(self, seconds: float) -> tuple[Task, Any] | None:
        """Any finished task, with its answer or a `Failure`. None if there is none within that time."""
        end = time.monotonic() + seconds
        while not self._finished:
            self._dispatch()  # not after an answer, with which the caller may first want to call the fitness itself
            self._listen(max(end - time.monotonic(), 0.0))
            if time.monotonic() >= end:
                break
        return self._finished.popleft() if self._finished else None

    def resize(self, size: int) -> None:
        """Do so many tasks at once from now on. Those under way are left to finish."""
        self.size = size
        self._dispatch()

    def take_losses(self) -> list[Loss]:
        """Since the last call."""
        taken, self._losses = self._losses, []
        return taken

    @abstractmethod
    def close(self) -> None:
        """Drop unfinished tasks, and end whatever the pool has started."""

    @abstractmethod
    def _send(self, task: Task) -> bool:
        """Give the task to a worker, or return False if none is free."""

    @abstractmethod
    def _listen(self, seconds: float) -> None:
        """Wait up to so long for news from the workers, and pass it to `_answered` or `_lost`."""

    def _dispatch(self) -> None:
        while self._waiting:
            task = self._waiting.popleft()
            if not self._send(task):
                self._waiting.appendleft(task)
                return

    def _answered(self, task: Task, answer: Any) -> None:
        is_unloadable = isinstance(answer, Failure) and answer.cause is Cause.UNLOADABLE
        if is_unloadable and task.parcel.has_other_form_than(task.sent_as, answer.text):
            self._waiting.appendleft(task)
        else:
            self._finished.append((task, answer))

    def _lost(self, task: Task, cause: str, is_blamed: bool = True) -> None:
        task.losses += 1
        task.blamed += is_blamed
        self._losses.append(Loss(task.content, task.losses, cause))
        if task.blamed < MOST_BLAMED_LOSSES and task.losses < MOST_LOSSES:
            self._waiting.appendleft(task)
        else:
            why = "The fitness may need more memory than a worker has."
            text = f"Workers died {task.losses} times on the same work ({cause}). {why}"
            self._finished.append((task, Failure(Cause.LOSS, text)))


class ThisProcess(Pool):
    """Does a task when it is asked for one that is finished. Nothing is copied, and nothing can be timed out."""

    backend, is_elsewhere, shares_objects = "local", False, True

    def __init__(self) -> None:
        super().__init__(1)
        self._loaded: tuple[Parcel, Worker] | None = None

    def collect(self, seconds: float) -> tuple[Task, Any] | None:
        return super().collect(0.0) if seconds else None

    def close(self) -> None:
        self._waiting.clear()

    def _send(self, task: Task) -> bool:
        return False

    def _listen(self, seconds: float) -> None:
        if self._waiting:
            task = self._waiting.popleft()
            try:
                if not (self._loaded and self._loaded[0] is task.parcel):
                    self._loaded = None  # the last parcel's data goes before the next one's comes
                    self._loaded = task.parcel, task.parcel.contents.start()
                self._answered(task, self._loaded[1](task.content))
            except Exception as error:
                self._answered(task, Failure(Cause.ERROR, str(error), error=error))
