"""An external program as a fitness."""

import contextvars
import hashlib
import itertools
import json
import os
import re
import secrets
import shlex
import shutil
import stat
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import SkerryError, unknown
from ..base.guard import shared_guard
from ..base.interrupts import raise_if_signalled
from ..base.signals import KILL_ATTEMPTS, is_from_outside
from ..base.storage.checks import short_digest
from ..base.text import tell
from ..base.validation import Whole, checked
from .outputs import CommandError, outputs_of
from .placeholders import Placeholders
from .spaces import Space, Variables
from .spaces.conditions import PARENT
from .spaces.numeric import Box

Word = str | os.PathLike[str] | float
Names = Word | Sequence[Word]

SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".r", ".jl", ".m", ".js", ".rb", ".pl", ".lua", ".awk", ".tcl", ".jar")
KILLED_STATUSES = (129, 137, 143)  # SIGHUP, SIGKILL and SIGTERM
ANSWER_BYTES, ERROR_BYTES = 2**20, 1000  # that are read from the end of standard output and of standard error
VARIABLE = "SKERRY_VARIABLES"
LOGS = ("stdout", "stderr")  # which lie beside an evaluation's folder, under its name with these suffixes
KEPT_FAILURES = 5
# Set by whoever wants to look at an evaluation's folder afterwards, and then has to clear it.
WORKPLACE: contextvars.ContextVar[Path | None] = contextvars.ContextVar("workplace", default=None)


class Command:
    """Runs a program on one genome, without a shell and in a new folder, and returns its answer.

    Relative paths are taken from `folder`. The program and any script among its arguments run where they are. Other
    files that the arguments name, and `files`, are copied into the new folder, so that no evaluation can alter them.
    """

    def __init__(
        self,
        space: Space,
        command: Sequence[Word],
        folder: Path,
        files: Names,
        templates: Names,
        outputs: Any,
        keep: int,
    ) -> None:
        if not isinstance(space, Box):
            raise SkerryError(f"A command takes Variables, Reals or Integers as its space, not {space!r:.60}.")
        self._names = space.names if isinstance(space, Variables) else list(map(str, range(space.length)))
        self._typed, self.keep = _words(command), checked(Whole, keep, "keep")
        self._in_words = Placeholders(self._names, escapes_any_word=True)
        self._in_templates = Placeholders(self._names, escapes_any_word=False)
        self.outputs = outputs_of(outputs or {}, folder)
        program = _program(self._typed[0], folder)
        # A bare name is looked up again on each machine.
        self._words = [str(program) if os.path.dirname(self._typed[0]) else self._typed[0], *self._typed[1:]]
        self._sources = {"program": program}
        self._copies: dict[str, Path] = {}  # by their paths in an evaluation's folder
        self._templates: dict[Path, tuple[Path, str]] = {}  # by their sources: such a path, and the text
        for name in _listed(templates):
            self._add_template(name, folder)
        if os.path.dirname(self._typed[0]) and (own := self._templates.get(program.resolve())):
            self._words[0] = os.path.join(".", own[0])
        for place in range(1, len(self._words)):
            self._find_file(place, folder)
        scripts = [path for name, path in self._sources.items() if name.startswith("script ")]
        self.__name__ = (*scripts, program)[0].stem  # a script says more than its interpreter
        for name in _listed(files):
            self._add_copy(name, folder)
        self._check_placeholders(space)

    def __call__(self, genome: Any) -> Any:
        given = WORKPLACE.get()
        own = given or Path(shared_guard().folder, secrets.token_hex(8))
        try:
            return self._answer(self._by_name(genome), own)
        finally:
            if not given:
                clear_workplace(own)

    def _answer(self, values: Mapping[str, Any], own: Path) -> Any:
        for _ in range(KILL_ATTEMPTS):
            status = self._run(values, own)
            # A shell reports the signal that ended its last program as a status beyond 128.
            if not is_from_outside(128 - status if status in KILLED_STATUSES else status):
                break
            raise_if_signalled()
        output = Path(f"{own}.stdout")
        printed, complaint = _end_of(output, ANSWER_BYTES), _end_of(Path(f"{own}.stderr"), ERROR_BYTES)
        if status:
            how = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
            raise CommandError(f"{self._typed[0]} {how}. {complaint or printed[-ERROR_BYTES:]}".rstrip())
        answer = {}
        for name, parts in self.outputs.items():
            try:
                found = [part.numbers(own / part.file if part.file else output, name == "residuals") for part in parts]
            except CommandError as error:
                raise CommandError(f"{self._typed[0]} gave no {name}. {error} {complaint}".rstrip()) from None
            answer[name] = np.concatenate(found) if name == "residuals" else found[0][0]
        try:
            return answer or last_answer(printed)
        except ValueError:
            last = repr(printed.splitlines()[-1][-200:]) if printed else "nothing"
            raise CommandError(
                f"{self._typed[0]} must print a number or a JSON object last, but printed {last}. {complaint}".rstrip()
            ) from None

    def _run(self, values: Mapping[str, Any], own: Path) -> int:
        """The program's exit code."""
        clear_workplace(own)
        own.mkdir()
        for name, source in self._copies.items():
            (own / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, own / name)
        for source, (inside, text) in self._templates.items():
            (own / inside).parent.mkdir(parents=True, exist_ok=True)
            (own / inside).unlink(missing_ok=True)  # a copy may be read-only
            (own / inside).write_bytes(self._in_templates.filled(text, values).encode(errors="surrogateescape"))
            (own / inside).chmod(source.stat().st_mode | stat.S_IWUSR)
        for part in itertools.chain(*self.outputs.values()):
            if part.file and (own / part.file).is_file():
                os.utime(own / part.file, (0, 0))  # so that a copy of an old output does not pass for a new one
        more = {VARIABLE: json.dumps(values, default=str), "PWD": str(own)}
        # Files, since a pipe would hold a long log in memory, and stay open while any child of the program lives.
        with open(f"{own}.stdout", "wb") as output, open(f"{own}.stderr", "wb") as errors:
            return subprocess.call(
                self._arguments(values), cwd=own, env=shared_guard().environment() | more,
                stdin=subprocess.DEVNULL, stdout=output, stderr=errors,
            )  # fmt: skip

    def fingerprint(self) -> dict[str, str]:
        """Digests of the program, of its files, and of the command as it was typed, which may hold a secret."""
        files = self._sources | {f"file {name}": source for name, source in self._copies.items()}
        typed = {"command": short_digest(shlex.join(self._typed).encode())}
        for inside, text in self._templates.values():
            typed[f"template {inside}"] = short_digest(text.encode(errors="surrogateescape"))
        typed |= {f"output {name}": short_digest(repr(parts).encode()) for name, parts in self.outputs.items()}
        return typed | {name: _digest(source) for name, source in files.items()}

    def require_outputs(self, names: Iterable[str]) -> None:
        for name in names:
            if self.outputs and name not in self.outputs:
                known = ", ".join(self.outputs)
                raise SkerryError(f"outputs has no {name!r}, only {known}. Add it, or name other objectives.")

    def _by_name(self, genome: Any) -> Mapping[str, Any]:
        return genome if isinstance(genome, Mapping) else dict(zip(self._names, genome.tolist(), strict=True))

    def _arguments(self, values: Mapping[str, Any]) -> list[str]:
        """Paths that were made absolute are no templates, and an --option={of an inactive variable} is left out."""
        return [
            self._in_words.filled(word, values) if word == typed else word
            for word, typed in zip(self._words, self._typed, strict=True)
            if not (re.fullmatch(r"-[\w.-]*=?\{[^{}]+\}", word) and self._in_words.names_in(word) - values.keys())
        ]

    def _check_placeholders(self, space: Box) -> None:
        used = set().union(*map(self._in_words.names_in, self._typed))
        for word in self._typed:
            # In a script on the command line, a word in braces may be the script's own.
            if len(word.split()) == 1 or not used.issuperset(self._names):
                for name in re.findall(r"(?<![{$])\{(\w+)(?::[^{}\s]+)?\}", word):
                    if name not in self._names:
                        error = unknown("variable in the command:", name, self._names)
                        raise SkerryError(f"{error} For the braces themselves, write {{{{{name}}}}}.")
        lowest = space.decode(space.lower[None])
        if isinstance(space, Variables):  # with the inactive ones too
            values = {name: np.ma.getdata(column).tolist()[0] for name, column in space.argument(lowest).items()}
        else:
            values = dict(self._by_name(lowest[0]))
        try:
            self._arguments(values)
            for _, text in self._templates.values():
                self._in_templates.filled(text, values)
                used |= self._in_templates.names_in(text)
        except (TypeError, ValueError) as error:
            raise SkerryError(f"A format in the command or a template does not suit its variable: {error}.") from None
        used |= {self._names[int(at)] for at in space.rules[:, PARENT]}  # these act through those that they allow
        if (unused := [name for name in self._names if name not in used]) and not self._names_the_environment():
            complaint = f"The variable {unused[0]} is in no argument or template. Write {{{unused[0]}}} in one"
            if self._templates:
                raise SkerryError(f"{complaint}, or remove it.")
            tell(f"{complaint}, unless the program reads it from {VARIABLE}.")

    def _names_the_environment(self) -> bool:
        """Whether the command, its program or a script has the name under which all values are passed as well."""
        paths = [path for path in (*self._sources.values(), *self._templates) if path.stat().st_size < 2**26]
        readable = (path.read_bytes() for path in paths if os.access(path, os.R_OK))
        return any(VARIABLE in word for word in self._typed) or any(VARIABLE.encode() in one for one in readable)

    def _add_template(self, name: str, folder: Path) -> None:
        if not (folder / name).is_file():
            raise SkerryError(f"The template {name} is not a file in {folder}. Check the path.")
        text = (folder / name).read_bytes().decode(errors="surrogateescape")  # which keeps every other byte as it is
        if not self._in_templates.names_in(text):
            raise SkerryError(
                f"The template {name} holds no variable, such as {{{self._names[0]}}}, in ASCII or UTF-8. "
                "Write one in it, or list it under files."
            )
        self._templates[(folder / name).resolve()] = _place_inside(name), text

    def _find_file(self, place: int, folder: Path) -> None:
        word = self._typed[place]
        name = word.partition("=")[2] if word.startswith("-") else word
        path = folder / name
        if self._in_words.names_in(word) or not os.path.isfile(path):
            return
        if template := self._templates.get(path.resolve()):
            self._words[place] = word.removesuffix(name) + str(template[0]) if _lies_outside(name) else word
            return
        is_script = path.suffix.lower() in SCRIPT_SUFFIXES or (not path.suffix and path.stat().st_mode & stat.S_IXUSR)
        if is_script or _lies_outside(name):
            self._sources[f"{'script' if is_script else 'file'} {path.name}"] = path
            self._words[place] = word.removesuffix(name) + str(path)
        else:
            self._add_copy(name, folder)

    def _add_copy(self, name: str, folder: Path) -> None:
        if not (folder / name).exists():
            raise SkerryError(f"The command's file {name} is not in {folder}. Check the path.")
        inside = _place_inside(name)
        self._copies = {own: source for own, source in self._copies.items() if not Path(own).is_relative_to(inside)}
        if not any(inside.is_relative_to(own) for own in self._copies):
            self._copies[str(inside)] = folder / name


def clear_workplace(own: Path) -> None:
    """Remove an evaluation's folder and its logs."""
    shutil.rmtree(own, ignore_errors=True)
    for log in LOGS:
        Path(f"{own}.{log}").unlink(missing_ok=True)


def last_answer(printed: str) -> Any:
    """The number on the last line, or the JSON object or list that ends the text. Raises ValueError if neither."""
    if not printed.endswith(("}", "]")):
        # Fortran writes 1D+3, and drops the letter from an exponent of three digits.
        return float(re.sub(r"(?<=[\d.])([dD](?=[+-]?\d)|(?=[+-]\d{3}$))", "e", (printed.splitlines() or [""])[-1]))
    # An object may follow other text on its line. A list may not, or a log's "step [3]" would pass for one.
    decoder, opening = json.JSONDecoder(), r"\{" if printed.endswith("}") else r"(?m)^\["
    for start in reversed([found.start() for found in re.finditer(opening, printed)]):
        try:
            answer, end = decoder.raw_decode(printed[start:])
        except ValueError:
            continue
        if start + end == len(printed):
            return answer
    raise ValueError("no JSON at the end")


def _words(command: Sequence[Word]) -> list[str]:
    if isinstance(command, str) or not isinstance(command, Sequence) or not command:
        raise SkerryError(
            f'A command is a list of words, such as ["./sim", "--rate", "{{rate}}"], not {command!r:.60}. '
            "No shell splits it."
        )
    for word in command:
        if isinstance(word, bool) or not isinstance(word, str | os.PathLike | int | float):
            raise SkerryError(f"The words of a command are text, paths or numbers, not {word!r:.60}.")
    return [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in command]


def _listed(names: Names) -> list[str]:
    return list(map(str, names if isinstance(names, Iterable) and not isinstance(names, str) else [names]))


def _program(name: str, folder: Path) -> Path:
    """Not resolved, since a virtual environment's Python is known by the link through which it is started."""
    if not os.path.dirname(name):
        if found := shutil.which(name):
            return Path(found).absolute()
        remedy = f"Write ./{name} for the file in {folder}." if os.path.isfile(folder / name) else "Check the name."
        remedy = "Give each argument as a word of its own." if " " in name else remedy
        raise SkerryError(f"There is no program {name!r} on the PATH. {remedy}")
    path = folder / os.path.expanduser(name)
    if not os.path.isfile(path):
        raise SkerryError(f"There is no program {path}. Check the path.")
    if not os.access(path, os.X_OK):
        raise SkerryError(f"{path} is not executable. Use chmod +x, or name its interpreter first.")
    return path


def _lies_outside(name: str) -> bool:
    return os.path.isabs(name) or ".." in Path(name).parts


def _place_inside(name: str) -> Path:
    """Of a file's copy, within an evaluation's folder."""
    return Path(Path(name).name if _lies_outside(name) else name)


def _end_of(path: Path, most: int) -> str:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - most, 0))
        return file.read().decode(errors="replace").strip()


def _digest(path: Path) -> str:
    if path.is_dir():
        inner = sorted(one for one in path.iterdir() if one.name != "__pycache__")
        return hashlib.sha256(repr([(one.name, _digest(one)) for one in inner]).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
