"""`study.json`: every configuration that a folder has held, and whether a study file still means the same by them."""

import json
from collections.abc import Container, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ..base.errors import SkerryError
from ..base.storage import FORMAT, Folder
from ..base.storage.analysis import MANIFESTS, typed
from ..base.storage.checks import problem_key
from ..base.storage.folder import DamagedFile
from ..base.storage.migration import migrate
from ..base.user_code import is_reference
from ..base.versions import versions
from ..islands.engine import ACCEPTING, Plan, Witness, code_change, differences, drawn_witness
from ..problems.catalog import MODULES
from .record import Record

CODE_REMEDY = f"Undo that, use another --out or, {ACCEPTING}."


@dataclass
class Manifest:
    """A configuration's number is its place in `configurations`."""

    format: int
    versions: dict[str, str]  # that made the latest runs
    keys: list[str]  # of the grid
    configurations: list[Record]
    witnesses: dict[str, Any]  # by `problem_key`, one solution that a user's fitness has scored
    earlier_versions: list[dict[str, str]]

    @classmethod
    def read(cls, folder: Folder) -> "Manifest":
        """From either copy that is whole.

        Raises:
            DamagedFile: If neither is.
        """
        migrate(folder)
        errors = []
        for name in MANIFESTS:
            try:
                return typed(cls, folder.read_json(name), f"{name} in {folder}")
            except DamagedFile as error:
                errors.append(error)
        raise DamagedFile(
            f"{errors[0]} Without it nothing says which settings made the stored runs. "
            "Restore it, or use another --out."
        )

    @classmethod
    def open(cls, folder: Folder, keys: Sequence[str]) -> "Manifest":
        """That of the study in a folder, which must have these grid keys, or a new one if the folder is empty."""
        if not any(map(folder.exists, (*MANIFESTS, "runs.parquet"))):
            folder.require_empty()
            return cls(FORMAT, versions(), list(keys), [], {}, [])
        manifest = cls.read(folder)
        if set(manifest.keys) != set(keys):
            raise changed(folder, f"its grid had the keys {', '.join(manifest.keys) or 'none'}")
        return manifest

    def has_witness(self, record: Record) -> bool:
        return problem_key(record.identity) in self.witnesses

    def witness(self, record: Record, plan: Plan) -> Witness | None:
        stored = self.witnesses.get(problem_key(record.identity))
        if stored and "values_of_drawn" in stored:
            return drawn_witness(plan, np.array(stored["values_of_drawn"], dtype=float))
        return stored and Witness(np.array(stored["genome"], stored["dtype"]), np.array(stored["values"]))

    def keep_witness(self, record: Record, witness: Witness) -> bool:
        """Returns whether it is the first of its problem."""
        genome, values = witness
        stored = {"genome": genome.tolist(), "dtype": genome.dtype.str, "values": values.tolist()}
        return self.witnesses.setdefault(problem_key(record.identity), stored) is stored

    def enrol(
        self, folder: Folder, records: Sequence[Record], succeeded: Container[int], accepts_code: bool
    ) -> "Enrolment":
        """Give each record its number, and put it in the place of the stored one.

        Only the configurations of which a run has `succeeded` must be unchanged. One that an earlier release made
        under other rules keeps its rows, and the record gets a new number.

        Raises:
            SkerryError: Naming a setting, data or file of code that has changed.
        """
        stored = self.configurations
        by_choice = {_text(one.choice): number for number, one in enumerate(stored)}
        chosen = {_text(record.choice) for record in records}
        by_identity = {
            _text(one.identity): number
            for number, one in enumerate(stored)
            if number in succeeded and _text(one.choice) not in chosen
        }
        enrolment, witnesses = Enrolment(), {}
        for record in records:
            number = by_choice.get(_text(record.choice))
            if number not in succeeded:
                number = by_identity.pop(_text(record.identity), number)
            if number is not None and number in succeeded and _has_other_rules(stored[number], record):
                number, enrolment.superseded = None, enrolment.superseded + 1
            if number is None:
                enrolment.numbers.append(len(stored))
                stored.append(record)
                continue
            earlier, stored[number] = stored[number], record
            enrolment.numbers.append(number)
            if number in succeeded:
                edit = _refuse_changes(folder, earlier, record)
                if not accepts_code:
                    enrolment.edit = enrolment.edit or edit
                if (key := problem_key(earlier.identity)) in self.witnesses:
                    witnesses[problem_key(record.identity)] = self.witnesses[key]
            elif (earlier.identity, earlier.files) != (record.identity, record.files):
                enrolment.altered.add(number)
        keys = {problem_key(one.identity) for number, one in enumerate(stored) if number in succeeded}
        self.witnesses = {key: one for key, one in (self.witnesses | witnesses).items() if key in keys}
        return enrolment

    def note_versions(self) -> bool:
        """Record that runs are about to be made with the present versions. Returns whether they are new."""
        if is_new := self.versions != versions():
            self.earlier_versions.append(self.versions)
            self.versions = versions()
        return is_new

    def notes(self) -> list[str]:
        """A sentence that names the versions, if the runs were made with several."""
        used = [*self.earlier_versions, self.versions]
        numbers = {name: dict.fromkeys(one[name] for one in used if name in one) for name in self.versions}
        mixed = [f"{name} {' and '.join(own)}" for name, own in numbers.items() if len(own) > 1]
        return [f"Its runs were made with different versions: {'; '.join(mixed)}."] if mixed else []

    def write(self, folder: Folder) -> None:
        """Write both copies."""
        content = json.dumps(asdict(self) | {"format": FORMAT}).encode()
        for name in MANIFESTS:
            folder.write(name, content)


@dataclass
class Enrolment:
    """The numbers of a design's configurations, and any edit of the user's code that has not been accepted."""

    numbers: list[int] = field(default_factory=list)
    altered: set[int] = field(default_factory=set)  # numbers that now mean something else, as none had succeeded
    edit: str | None = None
    superseded: int = 0  # configurations whose stored runs followed an earlier release's rules

    def notes(self) -> list[str]:
        if not self.superseded:
            return []
        return [
            f"An earlier release ran {self.superseded:,} of the configurations under other rules. "
            "Their rows stay stored, but they are run again for the analysis."
        ]


def changed(folder: Folder, difference: str, remedy: str = "Undo that, or use another --out.") -> SkerryError:
    """The refusal to continue."""
    return SkerryError(f"Cannot continue the study in {folder}: {difference}. {remedy}")


def _refuse_changes(folder: Folder, earlier: Record, record: Record) -> str | None:
    """Raise for other settings or another problem. An edit of the code is returned, since it may be harmless."""
    was_named, is_named = earlier.settings["problem"]["name"], record.settings["problem"]["name"]
    is_same_definition = is_reference(was_named) and was_named.rpartition(":")[2] == is_named.rpartition(":")[2]
    edit = code_change(earlier.files, record.files)
    for key, was, now in _changes(earlier, record):
        part, _, name = key.partition(".")
        if part == "settings":
            raise changed(folder, f"{name} was {was!r:.60} and is now {now!r:.60}")
        if name == "code" and is_same_definition:
            edit = edit or f"the code in {is_named.rpartition(':')[0]} has changed"
        elif name.startswith("operator "):
            edit = edit or f"the code of the {name} has changed"
        elif name == "code":
            raise changed(folder, f"the problem was {was_named} and is now {is_named}")
        else:
            raise changed(folder, f"the problem has changed in its {name}")
    return edit


def _changes(earlier: Record, record: Record) -> list[tuple[str, Any, Any]]:
    """Each key with its old and its new value, but for settings that an earlier release did not have."""
    found = differences(earlier.identity, record.identity, "")
    return [change for change in found if not (earlier.is_migrated and change[1] is None)]


def _has_other_rules(earlier: Record, record: Record) -> bool:
    """Whether the same study file now means other settings, or another built-in problem."""
    is_built_in = record.settings["problem"]["name"] in MODULES.keys() - {"command"}
    parts = ("settings.", "problem.") if is_built_in else "settings."
    return earlier.is_migrated and any(key.startswith(parts) for key, _, _ in _changes(earlier, record))


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
