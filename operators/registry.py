"""Between operators and the tables that describe them in run files."""

import dataclasses
import functools
import importlib
import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, cast

from ..base.errors import SkerryError, unknown
from ..base.user_code import IN_PYTHON, is_reference, load_reference
from ..base.validation import checked_arguments
from .checked import CHECKERS
from .combine import Combination
from .custom import ADAPTERS, UserFunction
from .roles import Operator
from .strategies.custom import Strategy, checked_strategy
from .strategies.strategy import PackedStrategy

Role = TypeVar("Role", bound=Operator)


@functools.cache
def built_in_operators(role: type[Operator]) -> dict[str, type[Operator]]:
    """Those of one role, by their names in run files."""
    _import_all()
    found = {kind.name: kind for kind in _descendants(role) if _is_built_in(kind)}
    return dict(sorted(found.items()))


def as_table(value: Any) -> dict[str, Any]:
    """Any way to give an operator (name, table, list, operator, function) as a table."""
    if isinstance(value, Mapping):
        return {**value, **as_table(value["name"])} if isinstance(value.get("name"), str) else dict(value)
    if isinstance(value, list | tuple):
        return {"name": "chain", "of": list(value)}
    if isinstance(value, Operator):
        return {"name": value.name if _is_built_in(type(value)) else type(value), **_settings_of(value)}
    if isinstance(value, str) and not is_reference(value) and not value.startswith(IN_PYTHON):
        return {"name": value.lower().replace("-", "_")}
    return {"name": "none" if value is None else value}


def build(role: type[Role], value: Any, key: str) -> tuple[Role, dict[str, Any]]:
    """The operator that the setting `key` describes, and its table with every default filled in."""
    options = as_table(value)
    name = source = options.pop("name", None)
    if name is None:
        raise SkerryError(f"{key} has settings but names no operator. Set {key}.name too.")
    if isinstance(name, str) and is_reference(name):
        name, source = load_reference(name)
    elif isinstance(name, str) and name.startswith(IN_PYTHON):
        raise SkerryError(
            f"The {key} {name.removeprefix(IN_PYTHON)!r} was made in Python, so no file can load it. "
            f"Pass it again, as in resume(RUN, problem, {key.partition('.')[0]}=...)."
        )
    elif isinstance(name, str):
        known = built_in_operators(role)
        if name not in known:
            raise unknown(key if role is PackedStrategy else f"{key} operator", name, known)
        source = known[name]
    if isinstance(source, Operator):
        source, options = type(source), _settings_of(source) | options
    if isinstance(source, type) and issubclass(source, (role, Strategy) if role is PackedStrategy else role):
        operator, table = _build_class(role, source, name, options, key)
        return cast(Role, _checked(role, operator)), table
    if role is PackedStrategy:
        raise SkerryError(f"{key} takes the name of a strategy or a subclass of Strategy, not {source!r:.60}.")
    if not callable(source) or (isinstance(source, type) and issubclass(source, Operator)):
        raise SkerryError(f"{key} takes the name of a {role.name} operator or a function, not {source!r:.60}.")
    return cast(Role, _adapt(role, source, options, key)), {"name": name, **options}


def _settings_of(operator: Any) -> dict[str, Any]:
    return {field.name: getattr(operator, field.name) for field in dataclasses.fields(operator)}


def _build_class(
    role: type[Operator], kind: type[Operator], name: Any, options: dict[str, Any], key: str
) -> tuple[Operator, dict[str, Any]]:
    if inspect.isabstract(kind):
        raise SkerryError(f"{kind.__name__} must define {' and '.join(sorted(kind.__abstractmethods__))}.")
    tables = {}
    if issubclass(kind, Combination):
        if not isinstance(options.get("of", []), list | tuple):
            raise SkerryError(f"{key}.of must be a list of operators, not {options['of']!r}.")
        parts = [build(role, part, f"{key}.of.{index}") for index, part in enumerate(options.get("of", []))]
        options["of"], tables["of"] = tuple(part for part, _ in parts), [table for _, table in parts]
    settings = checked_arguments(kind, options, f"{key}.")
    return kind(**settings), {"name": name, **settings, **tables}


def _checked(role: type[Operator], operator: Operator) -> Operator:
    if isinstance(operator, Strategy):
        return checked_strategy(operator)
    if _is_built_in(type(operator)) or role is PackedStrategy:
        return operator
    return CHECKERS[role](operator)


def _adapt(role: type[Operator], source: Any, options: dict[str, Any], key: str) -> Operator:
    adapter, passed = ADAPTERS[role]
    if isinstance(source, type):
        source, options = source(**checked_arguments(source, options, f"{key}.")), {}
    try:
        inspect.signature(source).bind(*[None] * passed, **options)
    except TypeError as error:
        raise SkerryError(f"{key} is called with {passed} arguments, then its settings, but: {error}.") from None
    return adapter(UserFunction(source, options))


@functools.cache
def _import_all() -> None:
    """So that an operator in a new file is found without a list."""
    for module in pkgutil.walk_packages(importlib.import_module(str(__package__)).__path__, f"{__package__}."):
        importlib.import_module(module.name)


def _is_built_in(kind: type[Operator]) -> bool:
    own = kind.__module__.startswith(f"{__package__}.") and not kind.__name__.startswith("_")
    return own and not inspect.isabstract(kind)


def _descendants(kind: type[Operator]) -> Iterator[type[Operator]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)
