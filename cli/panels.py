"""The commands for enzyme panels."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..reports.summaries.identification import calls_csv, identification_json, identification_summary
from ..reports.summaries.panel import digest_summary
from ..reports.summaries.run import summary_of
from ..reports.summaries.text import json_text
from .options import Json, Out, Search, new_folder, spread

if TYPE_CHECKING:
    from ..islands import Result

SequenceFiles = Annotated[
    list[str],
    Argument(metavar="SEQUENCES...", help="Files (FASTA, GenBank, alignments...) or a folder; or hpv or hpv-lineages."),
]
Listed = list[str] | None


@dataclass
class Assay:
    """The options that `panel` and `digest` share."""

    forward: Annotated[
        Listed,
        Option(metavar="PRIMER", help="5' to 3'; several make a cocktail. Without any, the records are the products."),
    ] = None
    reverse: Annotated[Listed, Option(metavar="PRIMER", help="The other primer or cocktail, also 5' to 3'.")] = None
    product_size: Annotated[
        int | None, Option(metavar="BP", help="The product's length with its primers, where no record reaches them.")
    ] = None
    mismatches: Annotated[int | None, Option(help="The most that each primer may have. [default: 3]")] = None
    min_size: Annotated[int | None, Option(help="The shortest product. [default: 50]")] = None
    max_size: Annotated[int | None, Option(help="The longest product. [default: 5000]")] = None
    circular: Annotated[
        bool | None, Option("--circular/--linear", help="The records' shape. [default: what the file says]")
    ] = None
    type_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Its first group is a header's type. [default: the species]")
    ] = None
    types: Annotated[Path | None, Option(metavar="TABLE", help="A table with the columns name and type.")] = None
    leave_out: Annotated[Listed, Option(metavar="A,B", help="Go on without these types.")] = None
    as_given: Annotated[bool | None, Option("--as-given", help="Complete, crop and set aside no record.")] = None
    gel: Annotated[
        str | None, Option(metavar="NAME", help="routine, agarose, polyacrylamide or exact. [default: routine]")
    ] = None
    floor: Annotated[int | None, Option(help="The shortest visible band, in bp.")] = None
    percent: Annotated[float | None, Option(help="Bands within this percentage of each other run together.")] = None


@spread
def panel(
    sequences: SequenceFiles,
    assay: Assay,
    max_enzymes: Annotated[
        int | None, Option(help="The lanes that you will run: the panel that types most with them is chosen.")
    ] = None,
    enzymes: Annotated[Listed, Option(metavar="A,B", help="Allow only these, by any isoschizomer's name.")] = None,
    require: Annotated[Listed, Option(metavar="A,B", help="Every panel has these.")] = None,
    exclude: Annotated[Listed, Option(metavar="A,B", help="No panel has these.")] = None,
    supplier: Annotated[
        Listed, Option(metavar="NAME", help="A company, such as NEB, or any. [default: widely sold]")
    ] = None,
    only_types: Annotated[Listed, Option(metavar="A,B", help="Only these must differ from every other type.")] = None,
    as_group: Annotated[
        bool, Option("--as-group", help="Those of --only-types need not differ from each other.")
    ] = False,
    min_lanes: Annotated[int | None, Option(help="In how many lanes each pair must differ. [default: 2]")] = None,
    *,
    search: Search,
) -> str:
    """Choose restriction enzymes that tell sequences apart."""
    from ..applications.panels import built_in_assay

    name = built_in_assay(sequences, asdict(assay))
    source = {"as_given": None} if name else {"fasta": sequences if len(sequences) > 1 else sequences[0]}
    result = search.evolve(
        name or "panel", sequences[0], **asdict(assay) | source,
        max_enzymes=max_enzymes, enzymes=enzymes, require=require, exclude=exclude, suppliers=supplier,
        only_types=only_types, as_group=as_group, min_lanes=min_lanes,
    )  # fmt: skip
    return summary_of(with_bench_files(result), search.as_json)


@spread
def digest(
    sequences: SequenceFiles,
    enzymes: Annotated[
        list[str], Option(metavar="A,B", help="The lanes, by any isoschizomers' names. A+B is both in one.")
    ],
    assay: Assay,
    out: Out = None,
    as_json: Json = False,
) -> str:
    """Show the bands of a panel that you already have."""
    from ..applications.identification import DIGEST
    from ..applications.panels import digest
    from ..base.storage import Folder
    from ..reports.bench import write_bench_files

    out = out or new_folder(f"digest-{Path(sequences[0]).name}")
    made, folder = digest(sequences, enzymes, out=out, **asdict(assay)), Folder(out)
    write_bench_files(made, folder)
    summary = folder.read_json(DIGEST) | {"folder": str(folder)}
    return json_text(summary) if as_json else digest_summary(summary, made)


def identify(
    run: Annotated[str, Argument(metavar="RUN", help="A panel's or a digest's folder, or hpv-lineages.")],
    lanes: Annotated[
        list[str],
        Argument(metavar="LANES...|SHEET", help="Such as RsaI=310,72,70 PstI=uncut; or a table with a row a sample."),
    ],
    error: Annotated[float, Option(help="How far off a size may be read, in percent.")] = 10.0,
    floor: Annotated[int | None, Option(help="The shortest band that your gel shows. [default: the panel's]")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="A new file for the calls. [default: print them]")] = None,
    as_json: Json = False,
) -> str:
    """Name the types that fit the bands on a gel."""
    from ..applications.identification import identify, identify_samples
    from ..problems.enzymes.sample_sheet import split_lanes

    if len(lanes) == 1 and os.path.isfile(lanes[0]):
        calls = identify_samples(run, lanes[0], error, floor)
        as_objects = [{"sample": name} | identification_json(found) for name, found in calls]
        text = json_text({"samples": as_objects}) if as_json else calls_csv(calls)
    else:
        found = identify(run, split_lanes(lanes), error, floor)
        text = json_text(identification_json(found)) if as_json else identification_summary(found, error)
    return text if out is None else _written(text, out)


def with_bench_files(result: "Result") -> "Result":
    """A run without the proof is about the search, and is spared the time that drawing takes."""
    if result.summary["kind"] == "panel" and result.settings["problem"].get("proof"):
        from ..applications.panels import load_panel
        from ..reports.bench import write_bench_files

        write_bench_files(load_panel(result), result.folder)
    return result


def _written(text: str, out: Path) -> str:
    from ..base.errors import SkerryError

    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise SkerryError(f"Cannot write {out}: {error.strerror}. Choose a new file for --out.") from None
    return f"The calls are in {out}."
