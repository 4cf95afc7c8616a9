"""Finding a problem by name: one that is built in, or one in a user's file."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from .errors import SkerryError, unknown
from .problem import Problem
from .user_code import is_reference, load_reference
from .validation import checked_arguments

Factory = TypeVar("Factory", bound=Callable[..., Problem])

_factories: dict[str, Callable[..., Problem]] = {}


def built_in(name: str) -> Callable[[Factory], Factory]:
    """List a function as a built-in problem. Its arguments are the keys of a run file's `[problem]`."""

    def register(factory: Factory) -> Factory:
        _factories[name] = factory
        return factory

    return register


@functools.cache
def import_all(package: str) -> None:
    """Import every module of a package, so that a definition in a new file is found without a list."""
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)


def built_in_problems() -> dict[str, Callable[..., Problem]]:
    import_all(str(__package__))
    return dict(sorted(_factories.items()))


def load_problem(name: str, **options: Any) -> Problem:
    """A built-in problem, such as `load_problem("hpv", gel="exact")`, or `"FILE.py:NAME"`."""
    return resolve_problem({"name": name, **options})[0]


def resolve_problem(table: Mapping[str, Any]) -> tuple[Problem, dict[str, Any]]:
    """The problem that a `[problem]` table names, and that table with its defaults filled in."""
    options = dict(table)
    name = options.pop("name", None)
    if not isinstance(name, str):
        raise SkerryError('The problem has no name. Add one, such as name = "hpv", under [problem].')
    if is_reference(name):
        name, source = load_reference(name)
    elif name.lower() in built_in_problems():
        name, source = name.lower(), _factories[name.lower()]
    else:
        raise unknown("problem", name, built_in_problems())
    if isinstance(source, Problem):
        if options:
            raise unknown("setting", f"problem.{next(iter(options))}", [])
        return source, {"name": name}
    if callable(source):
        options = checked_arguments(source, options, "problem.")
        source = source(**options)
    if not isinstance(source, Problem):
        raise SkerryError(f"{name} must be a Problem, or a function that returns one, not {source!r:.60}.")
    return source, {"name": name, **options}
