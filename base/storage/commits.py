"""When runs and studies make their work durable."""

import contextlib
import time
from collections.abc import Callable, Iterator

from ..interrupts import held
from .folder import StorageError

COMMIT_SECONDS = 2.0
WORK_PER_COMMIT = 50  # a large state or a slow store gets fewer commits, which holds their cost to 2%


class CommitClock:
    """Says when the next commit is due."""

    def __init__(self, first_after: float | None = None, sparing: float = 1) -> None:
        """With `sparing`, commits that are slow come so many times as seldom."""
        self._sparing = sparing
        self._due = time.monotonic() + (first_after or COMMIT_SECONDS)

    @property
    def is_due(self) -> bool:
        """Whether enough work has gathered since the last one."""
        return time.monotonic() >= self._due

    @contextlib.contextmanager
    def committing(self) -> Iterator[None]:
        """Time a commit, and set the next by it."""
        started = time.monotonic()
        yield
        ended = time.monotonic()
        self._due = ended + max(COMMIT_SECONDS, self._sparing * WORK_PER_COMMIT * (ended - started))


@contextlib.contextmanager
def committed_at_the_end(commit: Callable[[], None]) -> Iterator[None]:
    """Commit however the work within ends, unless it is the storage that failed."""
    try:
        yield
    except StorageError:
        raise
    except BaseException:
        with held():
            commit()
        raise
    with held():
        commit()
