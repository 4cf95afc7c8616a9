"""Which genomes were late for each round, as lines of JSON. They are kept for good, since they repeat the run."""

from collections.abc import Iterator
from dataclasses import asdict

from ...base.storage import Folder
from ...base.storage.checks import journal_entries, journal_line
from ..runners.overtaking import Arrival
from ..settings.schema import ARRIVALS


def stored_arrivals(folder: Folder) -> Iterator[Arrival]:
    """In order, so that a round's last line holds."""
    for name in folder.names(ARRIVALS):
        for entry in journal_entries(folder.read(f"{ARRIVALS}/{name}")):
            entry["added"] = list(map(bytes.fromhex, entry["added"]))
            yield Arrival(**entry)


class ArrivalWriter:
    """Each line is durable before anything that follows from it is evaluated."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self._file = folder, len(folder.names(ARRIVALS))

    def write(self, arrival: Arrival) -> None:
        line = journal_line(asdict(arrival) | {"added": [genome.hex() for genome in arrival.added]})
        self.folder.append(f"{ARRIVALS}/{self._file:09d}.jsonl", line, syncs=True)
        self._file += not self.folder.is_local


def copy_arrivals(source: Folder, folder: Folder) -> int:
    """From the subfolder of another run. Returns how many files it had."""
    names = source.names()
    for name in names:
        folder.write(f"{ARRIVALS}/{name}", source.read(name))
    return len(names)
