"""The `skerry` command. Each command parses, makes one call of the Python API, and prints.

The engine is imported inside the commands, so that `skerry --help` answers at once.
"""

import atexit
import gc
import io
import sys

import typer

from . import compiling, panels, runs, studies, tables
from .errors import explained

app = typer.Typer(
    help="Island-model evolution: one seed, one answer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (
    *(runs.run, panels.panel, panels.digest, panels.identify),
    *(tables.classify, tables.regress, tables.predict, tables.export, tables.select),
    *(studies.sweep, studies.study, studies.repeat, runs.resume, runs.show, runs.report),
    *(runs.list_built_in, compiling.compile_kernels),
):
    name = command.__name__.partition("_")[0]  # `list` and `compile` are taken in Python
    # Given a summary, the overview wraps it. One that it takes from the docstring itself, it cuts short.
    summary = (command.__doc__ or "").partition("\n")[0]
    app.command(name, short_help=summary)(explained(command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print(f"skerry {metadata.version('skerry')}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(False, "--version", help="Print the version.", callback=_print_version, is_eager=True),
) -> None:
    pass


def main() -> None:
    # Collecting garbage among the objects of the imports would take a quarter of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):  # on Windows, redirected output has an encoding that lacks most scripts
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app(prog_name="skerry")
