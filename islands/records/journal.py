"""The journal: each evaluation of a costly fitness is durable at once, and resuming replays it.

It is lines of JSON, a line for each piece of a round. A file is removed once a checkpoint covers all of it, unless the
fitness's cache is to be filled from it.
"""

import base64
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.interrupts import held
from ...base.storage import Folder
from ...base.storage.checks import journal_entries, journal_line, short_digest
from ...problems import Evaluation
from ...problems.per_genome import COSTLY_SECONDS
from ..island.caller import Piece

WORTH_A_LINE_SECONDS = 0.1  # of cheap evaluations together
REMOTE_SECONDS = 0.2  # and in an object store, a file
SYNC_SECONDS = 0.2  # the most work that a crash of the whole machine may cost
FILE_ROWS, FILE_BYTES = 1000, 2**22
HUGE_PIECE, ROW_SECONDS = 5000, 2e-6  # rows, and about what writing one takes
RESIDUALS_A_ROW = 8  # that take as much room
FOR_GOOD = 2**62  # the end of a file with genomes from outside the rounds, which no count of evaluations covers


@dataclass
class _File:
    name: str
    rows: int = 0
    size: int = 0  # in bytes, of what this process has written
    ends: dict[int, int] = field(default_factory=dict)  # by island, the number after its last evaluation

    def note(self, island: int, numbers: list[int]) -> None:
        self.rows += len(numbers)
        self.ends[island] = max(self.ends.get(island, 0), max(numbers) + 1 if min(numbers) >= 0 else FOR_GOOD)


class FolderJournal:
    """The journal of a run folder. It keeps the last `cached` evaluations, whatever they cost."""

    def __init__(self, folder: Folder, cached: int = 0) -> None:
        self.folder, self._cached = folder, cached
        self.costly = 0  # evaluations that were written for their cost
        self._files = [_File(f"journal/{name}") for name in folder.names("journal")]
        self._stored: list[tuple[Piece, Evaluation]] = []
        self._places: dict[tuple[int, int, str], tuple[Evaluation, int]] = {}  # by island, number and genome
        self._ends = _File("")
        for file in self._files:
            for entry in journal_entries(folder.read(file.name)):
                self._take_in(entry)
                file.note(entry["island"], entry["numbers"])
        self._open: _File | None = None
        self._unsynced_seconds = 0.0

    def reaches(self, island: int, number: int) -> bool:
        return number < self._ends.ends.get(island, 0)

    def recall(self, island: int, number: int, genome: Array) -> Evaluation | None:
        found = self._places.get((island, number, short_digest(genome.tobytes())))
        return found and found[0].take([found[1]])

    def pieces(self) -> Iterator[tuple[Piece, Evaluation]]:
        return iter(self._stored)

    def write(self, piece: Piece, evaluation: Evaluation) -> None:
        seconds = float(evaluation.durations.sum())
        is_costly = evaluation.longest >= COSTLY_SECONDS or seconds >= WORTH_A_LINE_SECONDS
        if (is_costly or self._cached) and (self.folder.is_local or seconds >= REMOTE_SECONDS):
            self.costly += is_costly * len(piece)
            self.append([(piece, evaluation)])

    def drop_covered(self, spent: list[int]) -> None:
        """Given each island's count of evaluations in a checkpoint."""

        def is_covered(island: int, end: int) -> bool:
            return 0 <= island < len(spent) and end <= spent[island]

        newer_rows = 0
        for file in self._files[::-1]:
            if newer_rows >= self._cached and all(is_covered(*end) for end in file.ends.items()):
                self.folder.remove(file.name)
                self._files.remove(file)
                self._open = None if file is self._open else self._open
            newer_rows += file.rows

    def _take_in(self, entry: dict[str, Any]) -> None:
        island, numbers, evaluation = entry["island"], entry["numbers"], _evaluation_in(entry)
        if "genomes" in entry:
            genomes = np.frombuffer(base64.b64decode(entry["genomes"]), entry["dtype"]).reshape(len(numbers), -1).copy()
            self._stored.append(
                (Piece(island, entry["generation"], entry["view"], np.array(numbers), genomes), evaluation)
            )
        digests = entry.get("digests") or [short_digest(genome.tobytes()) for genome in genomes]
        for row, (number, digest) in enumerate(zip(numbers, digests, strict=True)):
            self._places[island, number, digest] = evaluation, row
        self._ends.note(island, numbers)

    def append(self, pieces: list[tuple[Piece, Evaluation]]) -> None:
        """Whatever they cost, but for a huge piece that would take longer to write than to evaluate again."""
        pieces = [(piece, found) for piece, found in pieces if _repays_writing(found)]
        if not pieces:
            return
        lines = b"".join(journal_line(_entry_of(*one)) for one in pieces)
        with held():
            file = self._open
            if not (file and self.folder.is_local and file.rows < FILE_ROWS and file.size < FILE_BYTES):
                self._open = file = self._new_file()
            file.size += len(lines)
            for piece, evaluation in pieces:
                file.note(piece.island, piece.numbers.tolist())
                self._unsynced_seconds += float(evaluation.durations.sum())
            syncs = self._unsynced_seconds >= SYNC_SECONDS
            self.folder.append(file.name, lines, syncs)
            self._unsynced_seconds *= not syncs

    def _new_file(self) -> _File:
        last = -1
        with contextlib.suppress(IndexError, ValueError):
            last = int(self._files[-1].name.removeprefix("journal/")[:9])
        self._files.append(_File(f"journal/{last + 1:09d}.jsonl"))
        return self._files[-1]


def _repays_writing(found: Evaluation) -> bool:
    rows = 1 + (0 if found.residuals is None else found.residuals.shape[1] // RESIDUALS_A_ROW)  # for each genome
    return len(found) * rows < HUGE_PIECE or found.longest > rows * ROW_SECONDS


def _entry_of(piece: Piece, found: Evaluation) -> dict[str, Any]:
    return {
        "island": piece.island,
        "generation": piece.generation,
        "view": piece.view,
        "numbers": piece.numbers.tolist(),
        "dtype": piece.genomes.dtype.str,
        "genomes": base64.b64encode(piece.genomes.tobytes()).decode(),
        "objectives": found.objectives.tolist(),
        "violation": found.violation.tolist(),
        "constraints": {name: block.tolist() for name, block in (found.constraints or {}).items()},
        "equalities": {name: block.tolist() for name, block in (found.equalities or {}).items()},
        "extras": found.extras,
        "errors": [[int(row), error] for row, error in (found.errors or {}).items()],
        "seconds": found.durations.tolist(),
    } | ({} if found.residuals is None else {"residuals": base64.b64encode(found.residuals.tobytes()).decode()})


def _evaluation_in(entry: dict[str, Any]) -> Evaluation:
    residuals = np.frombuffer(base64.b64decode(entry.get("residuals", "")))
    return Evaluation(
        objectives=np.array(entry["objectives"], dtype=np.float64),
        violation=np.array(entry["violation"], dtype=np.float64),
        constraints={name: np.array(values) for name, values in entry["constraints"].items()} or None,
        equalities={name: np.array(values) for name, values in entry["equalities"].items()} or None,
        extras=entry["extras"],
        errors=dict(entry["errors"]) or None,
        seconds=np.array(entry["seconds"]),
        residuals=residuals.reshape(len(entry["violation"]), -1) if len(residuals) else None,
    )
