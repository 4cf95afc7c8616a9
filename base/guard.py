"""Whatever Skerry starts ends with it, with all its descendants and temporary files, however Skerry itself ends.

Programs inherit a mark in their environment, by which they are found even in a session of their own, or after their
parent has died. A small process runs this file, waits for its parent to end, and clears up after it. That is why
the file imports nothing of Skerry's.
"""

import atexit
import contextlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator

MARKS, SCRATCH = "SKERRY_MARKS", "SKERRY_SCRATCH"
GRACE_SECONDS = 0.5  # between SIGTERM, which lets a launcher end its remote parts, and SIGKILL
GIVING_UP_SECONDS = 10.0  # on a process that is stuck in the kernel


class Guard:
    """A mark and a private temporary folder, both of which are cleared at `close` or when this process ends."""

    def __init__(self) -> None:
        self.mark, self._owner = new_mark(), os.getpid()
        outer = os.environ.get(SCRATCH)  # within another guard's folder, since that guard may end this one's watcher
        self.folder = tempfile.mkdtemp(prefix="skerry-", dir=outer if outer and os.path.isdir(outer) else None)
        self._watcher = subprocess.Popen(
            [sys.executable, "-P", __file__, str(self._owner), self.mark, self.folder],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True,
        )  # fmt: skip
        atexit.register(self.close)

    def environment(self, *marks: str) -> dict[str, str]:
        """For a program that is to end with this guard, or when any of the further marks is ended."""
        return os.environ | {MARKS: with_marks(self.mark, *marks), SCRATCH: self.folder}

    def close(self) -> None:
        """End the programs, and remove the folder."""
        if os.getpid() == self._owner:  # and not a copy that the user's code has forked
            atexit.unregister(self.close)
            _clear(self.mark, self.folder)
            self._watcher.kill()
            self._watcher.wait()


class _Shared:
    lock = threading.Lock()
    guard: Guard | None = None
    runs = 0


def shared_guard() -> Guard:
    """That of the programs which this process starts itself. It lasts until the last run under way has ended."""
    with _Shared.lock:
        _Shared.guard = _Shared.guard or Guard()
        return _Shared.guard


@contextlib.contextmanager
def guarded_run() -> Iterator[None]:
    """A run under way, for `shared_guard`."""
    with _Shared.lock:
        _Shared.runs += 1
    try:
        yield
    finally:
        with _Shared.lock:
            _Shared.runs -= 1
            if _Shared.guard and not _Shared.runs:
                _Shared.guard.close()
                _Shared.guard = None


def new_mark() -> str:
    return secrets.token_hex(8)


def with_marks(*marks: str) -> str:
    """The value of the variable `MARKS`, with these added."""
    return " ".join([*os.environ.get(MARKS, "").split(), *marks])


def is_running(pid: int) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def end_processes(mark: str, pids: Iterable[int] = ()) -> None:
    """End those that carry the mark, those that are listed, and the descendants of both."""
    import psutil

    doomed, warned, started = set(pids), set[int](), time.monotonic()
    while (waited := time.monotonic() - started) < GIVING_UP_SECONDS:
        parents = {}
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                if process.status() != psutil.STATUS_ZOMBIE and pid != os.getpid():
                    parents[process] = process.ppid()
                    if mark in process.environ().get(MARKS, ""):
                        doomed.add(pid)
        while children := {process.pid for process, parent in parents.items() if parent in doomed} - doomed:
            doomed |= children
        living = [process for process in parents if process.pid in doomed]
        if not living:
            return
        for process in living:
            with contextlib.suppress(psutil.Error):
                if waited > GRACE_SECONDS:
                    process.kill()
                elif process.pid not in warned:
                    process.terminate()
        doomed = {process.pid for process in living}
        warned = set(doomed)
        time.sleep(0.01)


def _clear(mark: str, folder: str) -> None:
    end_processes(mark)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    while is_running(int(sys.argv[1])):
        time.sleep(0.2)
    _clear(*sys.argv[2:])
