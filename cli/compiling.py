"""Compiling kernels ahead: all of them by a command, and the common ones beside a first run."""

import contextlib
import sys
from collections.abc import Callable, Iterator


def compile_kernels() -> str:
    """Compile every kernel now, on all cores, so that no run has to."""
    from ..base.errors import SkerryError
    from ..base.kernels import cache_folder
    from ..base.machine import usable_cores
    from ..islands import Display
    from ..islands.engine import Failure, Parcel, Task
    from ..islands.runners.processes.pool import ProcessPool
    from .rehearsal import scenes

    if not (folder := cache_folder()):
        raise SkerryError("Kernels cannot be kept. Set NUMBA_CACHE_DIR to a folder that only you can write to.")
    names, parcel, done = list(scenes()), Parcel(_player), 0
    with contextlib.closing(ProcessPool(min(usable_cores(), len(names)), threads=1)) as pool, Display() as display:
        for name in names:
            pool.submit(Task(parcel, name))
        while done < len(names):
            display.show(f"{done} of {len(names)} kinds of work are ready", done / len(names))
            if finished := pool.collect(0.2):
                if isinstance(finished[1], Failure):
                    raise finished[1].exception()
                done += 1
    return f"All kernels are compiled. Those that did not come with Skerry are in {folder}."


def _player() -> Callable[[str], None]:
    from .rehearsal import play

    return play


@contextlib.contextmanager
def common_kernels_compiled_meanwhile() -> Iterator[None]:
    """In the very first run, a spare core compiles what every search needs, while this one is at the problem's own."""
    from ..base.kernels import cache_folder, is_cache_empty
    from ..base.machine import usable_cores

    if not (usable_cores() > 1 and cache_folder() and is_cache_empty()):
        yield
        return
    import subprocess

    command = [sys.executable, "-P", "-c", f"import {__name__} as own; own.compile_common_kernels()"]
    unheard = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, **unheard) as helper:  # type: ignore[call-overload]
        try:
            yield
        finally:
            helper.kill()


def compile_common_kernels() -> None:
    import numpy as np

    from ..islands.island.generation_log import log_population
    from ..operators.ranking.ordering import best_first
    from ..operators.ranking.pareto import non_dominated

    values = np.zeros(2)
    best_first(values, values)
    log_population(np.zeros((2, 1)), values, values, values, np.zeros((1, 9)), 0)
    for objectives in (2, 3):
        non_dominated(np.zeros((2, objectives)), values)
