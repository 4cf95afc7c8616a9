"""Using an enzyme panel: one that a run found, or one that the user already has."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..base.errors import SkerryError
from ..base.storage import FORMAT, Folder
from ..base.validation import Names, checked, checked_arguments
from ..islands.results.result import Result, read_result
from ..problems.enzymes import fragments
from ..problems.enzymes.fragments import FragmentTable, hpv_table
from ..problems.enzymes.gel import Gel
from ..problems.enzymes.options import DigestOptions, GelOptions, SequenceOptions
from ..problems.enzymes.references.preparation import read_references
from ..problems.enzymes.restriction import commercial_enzymes
from ..problems.enzymes.typing_panel import Panel
from .identification import BUILT_IN_GELS, DIGEST, Location, is_built_in, require_panel


def digest(
    sequences: Location | Sequence[Location],
    enzymes: str | Iterable[str],
    *,
    out: Location | None = None,
    **options: Any,
) -> Panel:
    """The bands of given enzymes on a file of sequences, a folder, a list of those, `"hpv"` or `"hpv-lineages"`.

    `"EcoRI+BamHI"` is one lane with both enzymes. `options` are those of `skerry digest`. `out` is a new folder,
    which `identify` can then read.
    """
    sources = [sequences] if isinstance(sequences, str | os.PathLike) else list(sequences)
    given = {key: value for key, value in options.items() if value is not None}
    names = commercial_enzymes().lane_names(checked(Names, enzymes, "enzymes"))
    if not names:
        raise SkerryError("No enzyme was named. Give them as in --enzymes RsaI,DdeI.")
    folder, files = Folder(out), {}
    folder.require_empty()
    if name := built_in_assay(sources, given):
        given = {key: value for key, value in given.items() if key != "as_given"}
        gel = GelOptions(**checked_arguments(GelOptions, {"gel": BUILT_IN_GELS[name]} | given, "")).make_gel()
        panel = Panel(hpv_table(name), gel, names, hpv_table("hpv-lineages"))
    else:
        settings = DigestOptions(**checked_arguments(DigestOptions, given, ""))
        gel, references = settings.make_gel(), read_references(list(map(Path, sources)), settings)
        panel = Panel(references.table, gel, names, references.table)
        files = references.files
    if out is not None:
        with folder.claimed():
            folder.require_empty()
            for file, content in {**files, fragments.FILE: panel.known.to_json()}.items():
                folder.write(file, content)
            folder.write_json(DIGEST, {"format": FORMAT} | panel.summary())
    return panel


def load_panel(run: Result | Location) -> Panel:
    """A run's recommended panel, on the sequences that it was designed for."""
    result = run if isinstance(run, Result) else read_result(Folder(run))
    require_panel(result.summary, result.folder)
    table = FragmentTable.from_json(result.folder.read(fragments.FILE))
    return Panel(table.first(result.best["sequences"]), Gel(**result.best["gel"]), result.best["enzymes"], table)


def built_in_assay(sources: Sequence[Location], options: Mapping[str, Any]) -> str | None:
    """The built-in's name, if that is what the sources are. Its records are all whole, so `as_given` is harmless."""
    if len(sources) != 1 or not is_built_in(sources[0]):
        return None
    fixed = SequenceOptions.__dataclass_fields__.keys() - {"as_given"}
    if any(options.get(key) is not None for key in fixed):
        raise SkerryError(f"The primers and types of {sources[0]} are fixed. For others, give your own FASTA file.")
    return str(sources[0]).lower()
