"""The built-in problem `command`, which a run file describes with no Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..base.errors import SkerryError, unknown
from ..base.validation import Names, NotNegative, Whole
from .catalog import built_in
from .command import KEPT_FAILURES
from .problem import TOLERANCE, Problem
from .spaces import Choice, Integer, Real, Variables
from .spaces.variables import Variable

OPTIONS = ("log", "step", "when")
KEYS = ("real", "integer", "choice", *OPTIONS)
FORMS = '{ real = [0.01, 1], log = true }, { integer = [1, 8] } or { choice = ["a", "b"] }'


@built_in("command")
def command_problem(
    command: Any,
    variables: dict[str, Any],
    objectives: Names = ("loss",),
    maximize: bool | Names = False,
    constraints: Names = (),
    equalities: Names = (),
    tolerance: NotNegative = TOLERANCE,
    noisy: bool | None = None,
    files: Names = (),
    templates: Names = (),
    outputs: dict[str, Any] | None = None,
    residuals: bool = False,
    keep: Whole = KEPT_FAILURES,
    folder: Path = Path(),
) -> Problem:
    """An external program, run on named variables."""
    space = Variables({name: _variable(table, f"problem.variables.{name}") for name, table in variables.items()})
    return Problem.from_command(
        space, command, files=files, folder=folder, objectives=objectives, maximize=maximize,
        constraints=constraints, equalities=equalities, tolerance=tolerance, noisy=noisy,
        templates=templates, outputs=outputs, residuals=residuals, keep=keep,
    )  # fmt: skip


def _variable(table: Any, key: str) -> Variable:
    if isinstance(table, Mapping) and (strangers := [name for name in table if name not in KEYS]):
        raise SkerryError(f"{unknown(f'key in {key}:', strangers[0], KEYS)} Write {FORMS}.")
    options = {name: table[name] for name in OPTIONS if name in table} if isinstance(table, Mapping) else {}
    try:
        match table:
            case {"real": [lower, upper], **rest} if rest == options:
                return Real(lower, upper, **options)
            case {"integer": [lower, upper], **rest} if rest == options:
                return Integer(lower, upper, **options)
            case {"choice": [*listed], **rest} if rest.keys() <= {"when"}:
                return Choice(listed, **options)
    except SkerryError as error:
        raise SkerryError(f"In {key}, {error}") from None
    raise SkerryError(f"{key} must be like {FORMS}, not {table!r:.60}.")
