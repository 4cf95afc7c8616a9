"""The journals of a study's runs that are under way, so that a kill repeats no costly evaluation."""

import re
from collections.abc import Callable

from ..base.storage import Folder
from ..islands.engine import FolderJournal
from .record import RunId

UNDER_WAY = "under-way"


def journal_of(root: str, run: RunId) -> FolderJournal:
    """Whichever process makes the run writes it. Cheap evaluations leave no file."""
    return FolderJournal(Folder(f"{root}/{_name(run)}"))


def journalled(folder: Folder) -> list[RunId]:
    found = (re.fullmatch(r"(\d+)-(\d+)", name) for name in folder.names(UNDER_WAY))
    return [RunId(int(match[1]), int(match[2])) for match in found if match]


def drop_journals(folder: Folder, is_needless: Callable[[RunId], bool]) -> None:
    for run in filter(is_needless, journalled(folder)):
        folder.remove_folder(_name(run))


def _name(run: RunId) -> str:
    return f"{UNDER_WAY}/{run.configuration}-{run.seed}"
