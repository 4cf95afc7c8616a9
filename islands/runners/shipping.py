"""Pickling users' code so that it behaves in a worker as it does alone.

What belongs to a module goes by name, and the worker imports that module afresh, with its own connections and
generators. What cannot be imported, such as a notebook's or a script's functions, goes by value.
"""

import contextlib
import functools
import hashlib
import importlib
import inspect
import io
import os
import random
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np

from ...base.user_code import is_reference, load_module, loaded_files
from ...problems import Problem, load_problem

_script_globals: dict[str, Any] | None = None


@dataclass(frozen=True)
class Imports:
    """What a worker needs in order to import the code that the sender has."""

    path: list[str]
    arguments: list[str]  # of the sender's program
    digests: dict[str, str]  # of the files of the user's modules, by name

    def prepare(self) -> None:
        sys.path += [folder for folder in self.path if folder not in sys.path]
        if _script_globals is not None:  # else the process is another program's
            sys.argv = self.arguments

    def check(self) -> None:
        """Raise if a module that has been imported here is not the sender's."""
        for name, digest in self.digests.items():
            if name in sys.modules and _digest(sys.modules[name]) != digest:
                raise ImportError(f"the module {name} is another there, or has been edited")


def pickled(value: Any, copies_code: bool, stays_inside: Callable[[Any], bool]) -> tuple[bytes, Imports | None]:
    """If it `copies_code`, nothing of the user's needs importing. `stays_inside` may keep large buffers out."""
    own, files = _users_modules(), loaded_files()
    importable = {} if copies_code else {name: one for name, one in own.items() if name in files or _is_importable(one)}
    with io.BytesIO() as stream, _by_value(one for name, one in own.items() if name not in importable):
        _Pickler(stream, importable, copies_code, stays_inside).dump(value)
        content = stream.getvalue()
    digests = {name: _digest(module) for name, module in importable.items() if name not in files}
    return content, None if copies_code else Imports(list(map(os.path.abspath, sys.path)), sys.argv, digests)


def adopt_scripts() -> None:
    """In a worker of Skerry's own, let a script's functions live in `__main__`, where pickle looks for them."""
    global _script_globals
    _script_globals = vars(sys.modules["__main__"])


class _Pickler(cloudpickle.Pickler):
    def __init__(
        self, stream: io.BytesIO, modules: dict[str, ModuleType], copies_code: bool, stays_inside: Callable[[Any], bool]
    ) -> None:
        super().__init__(stream, protocol=5, buffer_callback=stays_inside)
        self.globals_ref[id(vars(sys.modules["__main__"]))] = _ScriptGlobals()
        self._copies_code, self._files = copies_code, loaded_files()
        self._homes = {
            id(value): (module_name, name)
            for module_name, module in modules.items()
            for name, value in list(vars(module).items())
            if _belongs_to(module_name, value) and not name.startswith("__")
        }

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Problem) and value.kind != "sweep" and value.source and is_reference(value.source["name"]):
            if not self._copies_code:
                return _loaded_problem, (value.source, self._file_of(value.source["name"]))
        elif id(value) in self._homes:
            module, name = self._homes[id(value)]
            return _global, (module, self._files.get(module), name)
        if isinstance(value, np.random.Generator | np.random.RandomState | random.Random):
            return _own_generator(value)
        if isinstance(value, _CACHED) and not _is_installed(getattr(sys.modules.get(value.__module__), "__file__", "")):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)

    def _file_of(self, reference: str) -> tuple[str, Path]:
        path = Path(reference.rpartition(":")[0])
        return next((name, file) for name, file in reversed(self._files.items()) if file == path)


class _ScriptGlobals(dict[str, Any]):
    def __reduce__(self) -> Any:
        return _globals_for_script, (dict(self),)


def _globals_for_script(names: dict[str, Any]) -> dict[str, Any]:
    if _script_globals is None:
        return names
    _script_globals.update(names)
    return _script_globals


def _global(module: str, file: Path | None, name: str) -> Any:
    return getattr(_imported(module, file), name)


def _imported(module: str, file: Path | None) -> ModuleType:
    found = load_module(file) if file else importlib.import_module(module)
    if file and found.__name__ != module:
        raise ImportError(f"{file.name} is another file there, or has been edited")
    return found


def _loaded_problem(source: dict[str, Any], file: tuple[str, Path]) -> Problem:
    _imported(*file)
    return load_problem(source["name"], **{key: value for key, value in source.items() if key != "name"})


_CACHED: Any = type(functools.cache(len))


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _own_generator(generator: Any) -> Any:
    """Copies of one generator would repeat each other's draws, so each worker starts a stream of its own."""
    if isinstance(generator, np.random.Generator):
        return _new_generator, (type(generator.bit_generator),)
    for module, function in (("random", random.random), ("numpy.random", np.random.random)):
        if generator is function.__self__:  # type: ignore[attr-defined]
            return _global_generator, (module,)
    return type(generator), ()


def _new_generator(kind: type[np.random.BitGenerator]) -> np.random.Generator:
    return np.random.Generator(kind())


def _global_generator(module: str) -> Any:
    return importlib.import_module(module).random.__self__


def _belongs_to(module: str, value: Any) -> bool:
    """Arrays do not, since a script may well fill them."""
    if inspect.isroutine(value) or inspect.isclass(value) or hasattr(type(value), "py_func"):
        return inspect.ismethod(value) or getattr(value, "__module__", None) == module
    return not isinstance(value, ModuleType | np.ndarray | np.generic | np.ufunc | np.dtype)


def _users_modules() -> dict[str, ModuleType]:
    skipped = {"__main__", "__mp_main__", "skerry", *cloudpickle.list_registry_pickle_by_value()}
    own, compiled = {}, set()
    for name, module in list(sys.modules.items()):
        attributes = getattr(module, "__dict__", {})
        file = attributes.get("__file__")
        if isinstance(file, str) and not _is_installed(file) and attributes.get("__name__") == name:
            if not file.endswith(".py"):
                compiled.add(name.partition(".")[0])  # such a package can only be imported
            elif name not in skipped and not name.startswith("skerry."):
                own[name] = module
    return {name: module for name, module in own.items() if name.partition(".")[0] not in compiled}


def _is_importable(module: ModuleType) -> bool:
    """One that is still being imported is calling Skerry, and would do so again in each worker."""
    if getattr(module.__spec__, "_initializing", False) or not os.path.isfile(module.__file__ or ""):
        return False
    top = module.__name__.partition(".")[0]
    return any(finder.find_spec(top, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))


def _is_installed(file: str | None) -> bool:
    return (file or "").startswith(_installed_folders())


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    return sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()


def _digest(module: ModuleType) -> str:
    return hashlib.sha256(Path(module.__file__ or "").read_bytes()).hexdigest()


@contextlib.contextmanager
def _by_value(modules: Iterable[ModuleType]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
