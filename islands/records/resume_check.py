"""Whether a run about to be resumed is still the run that was checkpointed."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...base.errors import SkerryError
from ...base.storage import FORMAT
from ...base.user_code import code_digest, is_reference
from ...base.validation import is_paths
from ...base.versions import versions
from ..settings.plan import Plan
from ..settings.run_file import plain
from ..settings.schema import STOP_KEYS
from .code_check import ACCEPTING, code_change, files_of, references_in

REMEDIES = ("fitness.on_error", "fitness.timeout")  # for a genome that stops a run, and so may change in mid-run
FITNESS_KEYS_WITHOUT_EFFECT = ("record", "cpus", "gpus", "memory")


class ProblemChanged(SkerryError):
    """The problem is not the one that a stored run searched."""


@dataclass(frozen=True)
class Origin:
    """What a stored run was made with."""

    identity: dict[str, Any]  # see `identity_of`
    files: dict[str, str]  # see `files_of`
    versions: list[dict[str, str]]  # each set that has worked on it, in turn
    is_costly: bool = False  # whether its evaluations have been worth journalling
    is_migrated: bool = False  # whether an earlier release stored it, under rules that may have changed since
    began_migrated: bool = False  # whether that has ever been so
    format: int = FORMAT

    @classmethod
    def of(cls, plan: Plan, before: "Origin | None") -> "Origin":
        """For a run that starts, or goes on from `before`."""
        used = before.versions if before else []
        used = used if used[-1:] == [versions()] else [*used, versions()]
        is_costly, began_migrated = (before.is_costly, before.began_migrated) if before else (False, False)
        return cls(identity_of(plan), files_of(plan), used, is_costly, began_migrated=began_migrated)

    @classmethod
    def read(cls, stored: dict[str, Any]) -> "Origin":
        """From JSON with the keys of its fields."""
        return cls(**{name: stored[name] for name in cls.__dataclass_fields__})


def identity_of(plan: Plan) -> dict[str, Any]:
    """All that shapes the course of a run, as JSON. Limits only say where it ends, and files may move."""
    changing = ("format", "later_batches", "arrivals", *STOP_KEYS)
    settings = plain({key: value for key, value in plan.resolved.items() if key not in changing})
    if plan.earlier:
        settings["earlier"] = plan.earlier.digest
    for key in FITNESS_KEYS_WITHOUT_EFFECT:
        settings["fitness"].pop(key, None)
    options, contents = plan.resolved["problem"], {}
    for key, value in options.items():
        is_secret = key == "command" and options["name"] == "command"  # its fingerprint has a digest
        if (
            is_secret
            or key == "name"
            or isinstance(value, Path)
            or (is_paths(value) and not is_reference(options["name"]))
        ):
            del settings["problem"][key]
        if isinstance(value, Path) and is_reference(options["name"]):  # a built-in's fingerprint covers its files
            contents[f"file {key}"] = _file_digest(value)
    operators = {f"operator {one.rpartition(':')[2]}": code_digest(one) for one in references_in(settings)}
    return {"settings": settings, "problem": plan.problem.fingerprint() | contents | operators}


def _file_digest(path: Path) -> str:
    if not path.is_file():
        return str(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def refuse_changes(plan: Plan, origin: Origin, accepts_code: bool = False) -> None:
    """Raise, naming the difference, unless the plan has the settings, the problem and the code of a stored run."""
    stored, current = origin.identity, identity_of(plan)
    for key, was, now in differences(stored["settings"], current["settings"], ""):
        is_new = origin.is_migrated and (was is None or key == "earlier")
        if key not in REMEDIES and not is_new:
            raise SkerryError(f"Cannot resume: the setting {key} was {was!r:.80} and is now {now!r:.80}. Restore it.")
    for key, was, _ in differences(stored["problem"], current["problem"], ""):
        if not (accepts_code and key.startswith("operator ")) and not (origin.is_migrated and was is None):
            raise ProblemChanged(
                f"Cannot resume: the problem has changed in its {key}. Restore it, or start a new run."
            )
    if not accepts_code and (edit := code_change(origin.files, files_of(plan))):
        raise SkerryError(f"Cannot resume: {edit}. Restore it or, {ACCEPTING}.")


def differences(was: Any, now: Any, key: str) -> Iterator[tuple[str, Any, Any]]:
    """Each dotted key at which two JSON values differ, with both values."""
    if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        was, now = dict(enumerate(was)), dict(enumerate(now))
    if isinstance(was, dict) and isinstance(now, dict):
        for inner in was | now:
            yield from differences(was.get(inner), now.get(inner), f"{key}.{inner}".lstrip("."))
    elif was != now:
        yield key, was, now
