"""Typing samples from their bands. This imports no engine, so that a reading is answered at once."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.errors import SkerryError
from ..base.storage.folder import Folder, check_format
from ..base.storage.migration import migrate
from ..problems.enzymes import fragments
from ..problems.enzymes.fragments import FragmentTable, hpv_table
from ..problems.enzymes.gel import GELS, Gel
from ..problems.enzymes.identification import Identification, Identifier
from ..problems.enzymes.readings import SIZING_ERROR
from ..problems.enzymes.sample_sheet import read_lane, read_sheet

if TYPE_CHECKING:
    from ..islands import Result

DIGEST = "digest.json"
BUILT_IN_GELS = {"hpv": "agarose", "hpv-lineages": "routine"}

Location = str | os.PathLike[str]


def identify(
    run: "Result | Location",
    bands: Mapping[str, Iterable[float] | str],
    error: float = SIZING_ERROR,
    floor: int | None = None,
) -> Identification:
    """The types that fit the sizes read in each lane, if each is within `error` percent.

    `run` is a panel's run, a digest's folder, `"hpv"` or `"hpv-lineages"`. A lane is named by its enzyme, or by
    several joined with `+`, and holds sizes or `"uncut"`. `floor` is the shortest band that this gel shows.
    """
    identifier = _identifier(run, error, floor)[0]
    return identifier.identify({name: read_lane(name, sizes) for name, sizes in bands.items()})


def identify_samples(
    run: "Result | Location", sheet: Location, error: float = SIZING_ERROR, floor: int | None = None
) -> list[tuple[str, Identification | None]]:
    """`identify` for each row of a table with a column of samples and one for each lane. None if no lane was read."""
    identifier, lanes = _identifier(run, error, floor)
    samples, unread = read_sheet(Path(sheet), identifier.table.catalogue, lanes)
    return [(name, replace(identifier.identify(read), unread=unread) if read else None) for name, read in samples]


def is_built_in(name: Location) -> bool:
    """A file or a stored run of the same name comes first."""
    is_own = os.path.isfile(name) or os.path.isfile(os.path.join(name, fragments.FILE))
    return str(name).lower() in BUILT_IN_GELS and not is_own


def require_panel(summary: Mapping[str, Any], folder: Folder) -> None:
    if summary["kind"] != "panel":
        raise SkerryError(f"The run in {folder} holds no panel. Give a run of `skerry panel`.")


def _identifier(run: "Result | Location", error: float, floor: int | None) -> tuple[Identifier, list[str]]:
    """With the lanes of the run's or digest's panel."""
    if isinstance(run, str | os.PathLike) and is_built_in(run):
        table, gel, lanes = hpv_table("hpv-lineages"), GELS[BUILT_IN_GELS[str(run).lower()]], []
    else:
        folder = Folder(run) if isinstance(run, str | os.PathLike) else run.folder
        panel = _panel_in(folder)
        table, gel, lanes = FragmentTable.from_json(folder.read(fragments.FILE)), Gel(**panel["gel"]), panel["enzymes"]
    if floor is None:
        return Identifier(table, gel, error), lanes
    if isinstance(floor, bool) or not isinstance(floor, int | float) or not floor >= 0:
        raise SkerryError(f"floor cannot be {floor!r:.80}. Give the shortest visible band in base pairs.")
    return Identifier(table, replace(gel, floor=floor), error), lanes


def _panel_in(folder: Folder) -> Any:
    migrate(folder)
    if folder.exists(DIGEST):
        stored = folder.read_json(DIGEST)
        check_format(stored, f"The digest in {folder}")
        return stored
    if not folder.exists("summary.json"):
        from ..islands.results.result import read_result

        read_result(folder)  # which says what is missing
    stored = folder.read_json("summary.json")
    check_format(stored, f"The run in {folder}")
    require_panel(stored, folder)
    return stored["best"]
