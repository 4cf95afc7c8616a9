"""The options that every command which evolves has in common."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, fields, is_dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from ..islands import Result

RunFolder = Annotated[str, Argument(metavar="RUN", help="A run's folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Backend = Annotated[str, Option(metavar="auto|local|ray", help="Where the islands run.")]
Address = Annotated[str | None, Option(help="A Ray cluster to join. [default: RAY_ADDRESS]")]
Changes = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any dotted key of a run file.")]
Workers = Annotated[
    str | None, Option(metavar="N|all", help="Let your code run in so many other processes at once, or on every core.")
]
Seed = Annotated[int | None, Option(help="Drawn and printed if not given.")]
Out = Annotated[str | None, Option(metavar="DIR", help="A new folder to write to. [default: under runs/]")]
Stragglers = Annotated[str | None, Option(metavar="wait|overtake", help="Whether a round waits for slow calls.")]

SETTING_OPTIONS = (
    *("seed", "islands", "population", "generations", "evaluations"),
    *("strategy", "preset", "earlier", "stragglers"),
)
# The keywords of the Python API that are no settings.
NOT_SETTINGS = ("out", "backend", "address", "workers", "executor", "setup", "callback", "progress", "run_file", "run")


@dataclass
class Where:
    """The options that say where the work is done."""

    workers: Workers = None
    backend: Backend = "auto"
    address: Address = None


@dataclass
class Search:
    """The options of a search."""

    seed: Seed = None
    islands: Annotated[int | None, Option(help="How many islands search.")] = None
    population: Annotated[int | None, Option(help="Individuals on each island.")] = None
    generations: Annotated[int | None, Option(help="Stop after this many.")] = None
    evaluations: Annotated[int | None, Option(help="Spend at most this many.")] = None
    strategy: Annotated[str | None, Option(help="One search for every island: see `skerry list`.")] = None
    preset: Annotated[str | None, Option(help="A bundle of settings: see `skerry list`.")] = None
    earlier: Annotated[str | None, Option(metavar="RUN", help="Start from the evaluations of another run.")] = None
    out: Out = None
    resumes: Annotated[bool, Option("--resume", help="If DIR holds this run already, continue it.")] = False
    stragglers: Stragglers = None
    workers: Workers = None
    backend: Backend = "auto"
    address: Address = None
    changes: Changes = None
    as_json: Json = False

    def evolve(self, name: str, label: str | None = None, /, **problem_options: Any) -> "Result":
        """Run a problem, with a live display. Options that are None are left to their defaults."""
        from ..base.storage import Folder
        from ..islands import evolve
        from ..islands.api import continue_as_asked
        from .compiling import common_kernels_compiled_meanwhile

        settings = {f"problem.{key}": value for key, value in problem_options.items()}
        settings |= {key: getattr(self, key) for key in SETTING_OPTIONS}
        settings |= parse_changes(self.changes or [])
        out = self.out or new_folder(label or name)
        where = asdict(Where(self.workers, self.backend, self.address))
        with common_kernels_compiled_meanwhile():
            if self.resumes and self.out and Folder(out).exists("run.toml"):
                return continue_as_asked(out, name, settings, progress=True, **where)
            return evolve(name, out=out, progress=True, **where, **settings)


def spread(command: Callable[..., Any]) -> Callable[..., Any]:
    """Spread each of a command's dataclass parameters, such as `search: Search`, into options of their own."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)}

    @functools.wraps(command)
    def wrapper(**options: Any) -> Any:
        for name, group in groups.items():
            options[name] = group(**{field.name: options.pop(field.name) for field in fields(group)})
        return command(**options)

    parameters = [
        one.replace(kind=one.KEYWORD_ONLY)
        for name in sorted(own, key=lambda name: name == "search")  # a command's own options are listed first
        for one in (inspect.signature(groups[name]).parameters.values() if name in groups else [own[name]])
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {one.name: one.annotation for one in parameters}
    return wrapper


def parse_changes(changes: Iterable[str]) -> dict[str, Any]:
    from ..base.errors import SkerryError
    from ..islands.settings.run_file import parse_value

    parsed = {}
    for change in changes:
        key, equals, value = (part.strip() for part in change.partition("="))
        if not (key and equals and value):
            raise SkerryError(f"--set takes KEY=VALUE, such as --set migration.every=10, not {change!r}.")
        if key in NOT_SETTINGS:
            raise SkerryError(f"{key} is not a key of a run file. See --help for the options.")
        parsed["problem.name" if key == "problem" else key] = parse_value(value)
    return parsed


def new_folder(name: str) -> str:
    """To the microsecond, so that commands started together keep apart and folders sort by their start."""
    stem = re.sub(r"[^\w-]+", "-", Path(name.partition(".py:")[0]).stem)
    return str(Path("runs", f"{stem}-{datetime.now():%Y%m%d-%H%M%S-%f}"))
