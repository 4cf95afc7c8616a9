"""The `kernel` decorator: Numba compilation with a disk cache that cannot go stale.

Numba's own cache misses edits to a callee in another file. Here an entry is named after everything
that shaped its code, so it is either right or absent, and a user's processes share the folder safely.
Loading an entry runs it, so none is loaded that another user could have written.
A platform wheel brings entries along, for the levels of processor in `cpu_levels.py`.
"""

import contextlib
import functools
import gc
import hashlib
import importlib.machinery
import inspect
import os
import pickle
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

import numba
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from .code_library import LeanLibrary
from .cpu_levels import levels_within

Function = TypeVar("Function", bound=Callable[..., Any])

DIGEST_BYTES = 32
USER = os.geteuid() if os.name == "posix" else None
LONGEST_WAIT = 10  # seconds, for a process that is compiling the same kernel, and may have been suspended
LOG_SECONDS = 10  # between the lines that tell a log how far compiling is
SHIPPED = Path(__file__).with_name("machine_code")  # as trusted as this file, and never written to

# No fastmath: it changes results between processors. The NumPy error model lets division vectorise.
OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class Call(NamedTuple):
    """A kernel, and the settings that follow the arguments which its role prescribes."""

    kernel: Callable[..., Any]
    settings: tuple[Any, ...] = ()


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It must name the kernels and constants it uses directly.

    Returning a new array costs five times what NumPy takes to make one, so the kernels of the
    generation step fill arrays that their callers pass.
    """
    return cast(Function, _Kernel(function))


def subroutine(function: Function) -> Function:
    """A function that only kernels call. It is compiled into them, and not also on its own."""
    return cast(Function, register_jitable(error_model="numpy", no_cfunc_wrapper=True)(function))


def inline(function: Function) -> Function:
    """A small subroutine that must not make arrays.

    It skips Numba's reference counting, which otherwise costs more than a small function does.
    """
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return cast(Function, register_jitable(**options)(function))


def joined(function: Function) -> Function:
    """A subroutine that calls the kernels it closes over."""
    # Stored code is linked by name, so two closures of one function must not share theirs.
    function.__qualname__ = f"{function.__name__}_{_fingerprint(function)[:16]}"
    return subroutine(function)


def loading_seconds() -> float:
    """The time this process has spent compiling or loading kernels, which is not search time."""
    return _Kernel.seconds


def working_clock() -> float:
    """Seconds on a clock that stands still while kernels are compiled or loaded."""
    return time.perf_counter() - _Kernel.seconds


def compiling_status() -> str:
    """What this process is compiling now, if anything."""
    return f"compiling kernel {_Kernel.compiled}, {_Kernel.under_way[-1].strip('_')}" if _Kernel.under_way else ""


def seconds_since_compiling() -> float:
    """In this process or, as the cache shows, in a worker on this machine."""
    seconds = time.monotonic() - _Kernel.compiled_at
    with contextlib.suppress(OSError):
        if folder := cache_folder():
            seconds = min(seconds, abs(time.time() - folder.stat().st_mtime))
    return seconds


class _Kernel(CPUDispatcher):
    seconds, compiled_at, logged_at = 0.0, -float("inf"), 0.0
    compiled = 0
    under_way: ClassVar[list[str]] = []
    is_announced = is_aloud = False

    def __init__(self, function: Callable[..., Any], *_: Any) -> None:
        super().__init__(function, targetoptions=dict(OPTIONS))
        self._cache = _DiskCache(function)

    def compile(self, signature: Any) -> Any:
        started, before = time.perf_counter(), _Kernel.seconds
        with contextlib.ExitStack() as stack:
            entry = self._cache.entry(signature, self.targetctx)
            if not (entry and entry.exists()):
                import filelock

                announce_compiling()
                stack.enter_context(_compiling(self.py_func.__name__, self.targetctx.codegen()))
                # Of the actors on a node, one compiles and the others wait to load its work.
                with contextlib.suppress(OSError, filelock.Timeout):
                    if entry:
                        stack.enter_context(filelock.FileLock(entry.with_suffix(".lock"), timeout=LONGEST_WAIT))
            compiled = super().compile(signature)
        _Kernel.seconds = before + time.perf_counter() - started
        return compiled


@contextlib.contextmanager
def _compiling(name: str, codegen: Any) -> Iterator[None]:
    """Show how far it is, and pause the garbage collector, which would take a sixth of the time."""
    _Kernel.compiled += 1
    _Kernel.under_way.append(name)
    is_terminal = sys.__stderr__ is not None and sys.__stderr__.isatty()
    is_shown = _Kernel.is_aloud and is_terminal and sys.stderr is sys.__stderr__  # else a bar has taken the stream
    if is_shown:
        print(f"\r\x1b[K{compiling_status()}", end="", file=sys.stderr, flush=True)
    elif _Kernel.is_aloud and not is_terminal and time.monotonic() > _Kernel.logged_at + LOG_SECONDS:
        _Kernel.logged_at = time.monotonic()
        print(f"Still {compiling_status()}.", file=sys.stderr)
    was_collecting, library = gc.isenabled(), codegen._library_class
    gc.disable()
    codegen._library_class = LeanLibrary
    try:
        yield
    finally:
        codegen._library_class, _Kernel.compiled_at = library, time.monotonic()
        _Kernel.under_way.pop()
        if was_collecting:
            gc.enable()
        if is_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


class _DiskCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def name(self, signature: Any, processor: str, features: str = "") -> str:
        # The suffix of extension modules names Python's version, its build and the system.
        tools = importlib.machinery.EXTENSION_SUFFIXES[0], numba.__version__, numba.config.BOUNDSCHECK
        compiler = _source_hash(__file__), _source_hash(inspect.getfile(LeanLibrary))
        fields = [getattr(argument, "fields", None) for argument in signature]  # a named tuple's type omits them
        fields = [names for names in fields if isinstance(names, tuple)]
        identity = repr((_fingerprint(self.function), compiler, signature, fields, tools, processor, features))
        return f"{self.function.__name__}-{hashlib.sha256(identity.encode()).hexdigest()[:24]}"

    def entry(self, signature: Any, context: Any) -> Path | None:
        """The best shipped one that this processor can run, or else where this user's own belongs."""
        _, processor, features = context.codegen().magic_tuple()
        own = self.name(signature, processor, features)
        for name in (own, *(self.name(signature, level) for level in levels_within(features))):
            if (SHIPPED / name).exists():
                return SHIPPED / name
        folder = cache_folder()
        return folder and folder / own

    def load_overload(self, signature: Any, context: Any) -> Any:
        content = b""
        if entry := self.entry(signature, context):
            with contextlib.suppress(OSError), entry.open("rb") as file:
                content = file.read() if entry.parent == SHIPPED or _is_private(os.fstat(file.fileno())) else b""
        if content[:DIGEST_BYTES] != hashlib.sha256(content[DIGEST_BYTES:]).digest():
            return None  # damaged machine code would crash the process, so it is compiled and stored anew
        payload = pickle.loads(content[DIGEST_BYTES:])
        # Finished code needs only Numba's runtime; setting up its compiler takes ten times as long.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *payload)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        entry = self.entry(signature, compiled.target_context)
        if not entry or entry.parent == SHIPPED or compiled.library.has_dynamic_globals:
            return
        with contextlib.suppress(OSError):  # without a writable cache, each process compiles for itself
            payload = serialize.dumps(compiled._reduce())
            with tempfile.NamedTemporaryFile(dir=entry.parent, suffix=".draft", delete=False) as draft:
                draft.write(hashlib.sha256(payload).digest() + payload)
            os.replace(draft.name, entry)


def cache_folder() -> Path | None:
    """This user's own, or None if there can be none. Where users share a cache, the first has the plain name."""
    for name in ("skerry-kernels", f"skerry-kernels-{USER}"):
        folder = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir(), name)
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _is_private(folder.stat()):
                return folder
    return None


def _is_private(status: os.stat_result) -> bool:
    """Whether only this user can write there. Windows has no such modes, and keeps each profile private itself."""
    return USER is None or (status.st_uid == USER and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH))


def is_cache_empty() -> bool:
    """Whether this machine has yet to compile any kernel, and was given none."""
    return not (SHIPPED.exists() or ((folder := cache_folder()) and any(folder.iterdir())))


def announce_compiling(aloud: bool = True) -> None:
    """Once in a process. A worker keeps quiet, and leaves it to its driver."""
    if aloud and not _Kernel.is_announced:
        _Kernel.is_aloud, _Kernel.logged_at = True, time.monotonic()
        remedy = "to keep them, set NUMBA_CACHE_DIR to a folder that only you can write to"
        outlook = "later runs load them at once" if cache_folder() else remedy
        print(f"Compiling kernels for this machine; {outlook}.", file=sys.stderr)
    _Kernel.is_announced = True


@functools.cache
def _fingerprint(function: Callable[..., Any]) -> str:
    """A hash of the function's file, and of every kernel and constant that it reaches."""
    parts = [function.__module__, function.__qualname__, _source_hash(inspect.getfile(function))]
    closed_over = [cell.cell_contents for cell in function.__closure__ or ()]
    for value in (*map(function.__globals__.get, _names_in(function.__code__)), *closed_over):
        value = getattr(value, "__wrapped__", value)  # kernels and intrinsics
        if inspect.isfunction(value):
            parts.append(_fingerprint(value) if value is not function else "itself")
        elif not (value is None or callable(value) or inspect.ismodule(value)):
            parts.append(pickle.dumps(value).hex())
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()


def _names_in(code: CodeType) -> list[str]:
    """Those of its comprehensions and inner functions too."""
    inner = [name for one in code.co_consts if isinstance(one, CodeType) for name in _names_in(one)]
    return [*code.co_names, *inner]


@functools.cache
def _source_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
