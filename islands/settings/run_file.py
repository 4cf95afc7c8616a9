"""Run files: reading a user's, and writing the one that repeats a run."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from ...base.errors import SkerryError
from ...base.storage.folder import FORMAT, check_format
from ...base.storage.migration import upgraded_settings
from ...base.user_code import IN_PYTHON, is_reference
from ...base.validation import Count, checked
from ...operators.registry import as_table
from ...operators.roles import Operator
from ...problems.catalog import file_options


def upgraded(table: Mapping[str, Any]) -> dict[str, Any]:
    """A run file that an earlier release stored, in today's terms. One that names no format is today's."""
    if "format" not in table:
        return dict(table)
    stored_format = checked(Count, table["format"], "format")
    check_format({"format": stored_format}, "The run file")
    return upgraded_settings(table, stored_format) if stored_format < FORMAT else dict(table)


def read_toml(path: Path) -> dict[str, Any]:
    """A user's TOML file as a table."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SkerryError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise SkerryError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SkerryError(f"{path} is not valid TOML: {error}.") from None


def read_run_file(path: Path) -> dict[str, Any]:
    """A run file, with its paths made independent of the working folder."""
    return relative_to(read_toml(path), path.parent)


def relative_to(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The run table with the files that it names taken to lie in `folder`."""
    rebased = _rebase_references(table, folder)
    for key in ("earlier", "arrivals"):
        if isinstance(path := rebased.get(key), str) and "://" not in path:
            rebased[key] = str(folder / Path(path).expanduser())
    problem = rebased.get("problem")
    if isinstance(problem, str):
        problem = rebased["problem"] = {"name": problem}
    if isinstance(problem, dict) and not str(problem.get("name", IN_PYTHON)).startswith(IN_PYTHON):
        if str(problem["name"]).lower() == "command":  # its words and values are text, whatever they look like
            problem = rebased["problem"] = {"folder": "."} | (
                dict(table["problem"]) if isinstance(table["problem"], Mapping) else problem
            )
        for key in file_options(str(problem["name"])):
            if isinstance(problem.get(key), str):
                problem[key] = str(folder / Path(problem[key]).expanduser())
            elif isinstance(problem.get(key), list):
                problem[key] = [str(folder / Path(str(one)).expanduser()) for one in problem[key]]
    return dict(rebased)


def parse_value(text: str) -> Any:
    """The value of `--set KEY=VALUE`: TOML if it is, numbers with commas as a list, else the text."""
    for candidate in (text, f"[{text}]") if "," in text else (text,):
        try:
            value = tomllib.loads(f"value = {candidate}")["value"]
        except tomllib.TOMLDecodeError:
            continue
        return text if hasattr(value, "isoformat") else value
    return {"true": True, "false": False}.get(text.lower(), text)


def to_toml(table: Mapping[str, Any]) -> str:
    """The text of a run file."""
    return tomli_w.dumps(plain(table))


def plain(value: Any) -> Any:
    """Settings as TOML can hold them. Unset keys are left out."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Path):
        return str(value)
    return IN_PYTHON + getattr(value, "__qualname__", type(value).__qualname__)


def users_code_in(settings: Any) -> Iterator[Any]:
    """Each `FILE.py:NAME`, function, class or other object of the user's own among some settings."""
    if isinstance(settings, Operator):
        settings = as_table(settings)
    if isinstance(settings, Mapping | list | tuple):
        for item in settings.values() if isinstance(settings, Mapping) else settings:
            yield from users_code_in(item)
    elif isinstance(settings, str):
        if is_reference(settings):
            yield settings
    elif not (settings is None or isinstance(settings, int | float | Path | np.ndarray | np.generic)):
        yield settings


def _rebase_references(value: Any, folder: Path) -> Any:
    if isinstance(value, Mapping):
        return {key: _rebase_references(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_rebase_references(item, folder) for item in value]
    return str(folder / Path(value).expanduser()) if isinstance(value, str) and is_reference(value) else value
