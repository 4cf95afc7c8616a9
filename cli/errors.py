"""Errors as messages and exit statuses."""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import typer

from ..base.text import tell

MISTAKE, FAILURE = 2, 1


def explained(command: Callable[..., str | None]) -> Callable[..., None]:
    """Print what the command returns. Anything else that is printed, by a user's fitness say, is a side remark."""

    @functools.wraps(command)
    def wrapper(*arguments: Any, **options: Any) -> None:
        from ..base.errors import FitnessError, SkerryError, WorkersLost
        from ..base.interrupts import Interrupted

        try:
            with contextlib.redirect_stdout(sys.stderr):
                output = command(*arguments, **options)
        except SkerryError as error:
            _leave(f"Error: {error}", MISTAKE)
        except Interrupted as interruption:
            _leave(str(interruption), 128 + interruption.signal_number)
        except (FitnessError, WorkersLost) as error:
            _leave("\n".join([str(error), *getattr(error, "__notes__", [])]), FAILURE)
        if output is not None:
            typer.echo(output, nl=not output.endswith("\n"))

    return wrapper


def _leave(message: str, status: int) -> NoReturn:
    tell(message)
    raise typer.Exit(status)
