"""The command that compiles every kernel ahead."""

import contextlib
from collections.abc import Callable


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
