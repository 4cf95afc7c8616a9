"""Which type each record belongs to."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...base.errors import SkerryError, unknown
from ..tables import Table, read_table
from ..tables.table import name_key
from .options import SequenceOptions
from .records import Record

FITTING_SHARE = 0.9  # of the records, which must name an organism for organisms to be the types
TYPE_COLUMNS = ("type", "genotype", "serotype", "subtype", "species", "organism", "taxon", "lineage", "group", "label")
NAME = re.compile(
    r"(?:[A-Z][A-Z_a-z]+:\s+)*"  # remarks such as UNVERIFIED:
    r"(?P<name>"
    r"[A-Z][\w-]*(?: [\w-]+){0,4}? ?[\w-]*virus\b(?: (?:type )?[A-Z]?\d+[a-z]?\b| [A-Z]\b)?"
    r"|(?:Candidatus |x )?\[?[A-Z][a-z]+]? (?:x )?[a-z][a-z-]+\.?"
    r"(?:(?: (?:subsp|ssp|var)\. [a-z-]+| [a-z-]+)? x (?:[A-Z][a-z]+ |[A-Z]\. ?)?[a-z][a-z-]+)*"  # a hybrid's parents
    r"|[A-Z]\. ?[a-z][a-z-]+"
    r")"
)
# Where the databases' headers name the organism.
ORGANISM_IN_HEADER = tuple(
    map(
        re.compile,
        (
            r".*g__([A-Z]\w+); ?s__([a-z]\w+)",  # Greengenes
            r".*(?:[;|\s]s__|[,=]s:)([^;|,]*)",  # UNITE, GTDB and SINTAX
            r"\S+\s+(?:Bacteria|Archaea|Eukaryota);(?:.*;)?([^;]+);?$",  # SILVA
            r"[A-Z0-9]+-\d\d\|([^|]+)\|",  # BOLD
            r"(?:\w+\|\S+|(?:[A-Z]{2}_)?[A-Z]{0,6}\d{5,}\S*)\s+(?=[A-Zx[\u00d7])(.+)",  # NCBI, after the accession
        ),
    )
)
NO_SPECIES = re.compile(
    r"(?i)^\W*$|^(uncultured|unidentified|unknown|unclassified|synthetic|cloning|expression|metagenome)\b"
    r"|\b(spp?|cf|aff|genomosp|hybrid|bacterium|metagenome)\.?( |$)"
)


def types_of(records: Sequence[Record], options: SequenceOptions) -> tuple[list[str | None], str]:
    """Each record's type, or None if it names no species where the others do, and how the types were found.

    Types that differ only in letter case or spacing are one.
    """
    names = [record.name for record in records]
    types: Sequence[str | None]
    if options.type_pattern and options.types:
        raise SkerryError("Types come from --type-pattern or from --types, not from both. Leave one out.")
    if options.type_pattern:
        types, source = _by_pattern(names, options.type_pattern), f"the pattern {options.type_pattern}"
    elif options.types:
        types, source = _by_table(names, options.types), f"the table {options.types.name}"
    elif species := _by_organism(records):
        types, source = species, "the organisms that the records name"
    else:
        types, source = names, "the whole header line"
    spellings: dict[str, str] = {}
    return [one and spellings.setdefault(name_key(one), " ".join(one.split())) for one in types], source


def find_types(texts: Iterable[str], types: Sequence[str]) -> list[str]:
    """The types that a user named, in any letter case, and perhaps several in one text."""
    by_key = {name_key(name): name for name in types}
    prefix = re.split(r"\d", name_key(types[0]))[0]  # so that 16 may stand for HPV16
    by_key = {key.removeprefix(prefix).strip(): name for key, name in by_key.items()} | by_key
    names = [one for text in texts for one in ([text] if name_key(text) in by_key else text.split(","))]
    if missing := [name for name in names if name_key(name) not in by_key]:
        raise unknown("type", missing[0].strip(), types)
    return [by_key[name_key(name)] for name in names]


def text_columns(table: Table) -> dict[str, list[str]]:
    """Every cell as a text, which is empty if the cell is."""
    return {
        name: ["" if cell is None else str(cell).strip() for cell in cells.to_pylist()]
        for name, cells in table.columns.items()
    }


def _by_organism(records: Sequence[Record]) -> list[str | None] | None:
    """From ORGANISM, or from a database's header. None if too few records have either."""
    names = [_organism(record) for record in records]
    species = [name if name and not NO_SPECIES.search(name) else None for name in names]
    if sum(map(bool, names)) < FITTING_SHARE * len(names) or sum(map(bool, species)) < len(names) / 2:
        return None
    in_full = {name for name in species if name and name[1:2] != "."}

    def spelt_out(name: str) -> str:
        """`C.albicans` as `Candida albicans`, if only one genus fits."""
        fitting = [one for one in in_full if one[0] == name[0] and one.endswith(" " + name[2:].strip())]
        return fitting[0] if name[1:2] == "." and len(fitting) == 1 else name

    return [name and spelt_out(name) for name in species]


def _organism(record: Record) -> str:
    """Empty if the record does not say, and `unidentified` if it has the place for a species but names none."""
    stated = record.organism.strip(" .")
    matches = ((one, one.match(record.name)) for one in ORGANISM_IN_HEADER)
    place, text = next(((one, " ".join(found.groups())) for one, found in matches if found), (None, ""))
    # A strain after the species is no part of the type.
    found = NAME.match(
        re.sub(r"\s*\u00d7\s*| X (?=[A-Z][a-z]+ [a-z])", " x ", stated or text.replace("_", " ")).strip()
    )
    name = found["name"] if found else stated or ("unidentified" if place in ORGANISM_IN_HEADER[:-1] else "")
    return re.sub(r"[][]|(?<=virus )type ", "", name)


def _by_pattern(headers: list[str], pattern: str) -> list[str]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise SkerryError(f"--type-pattern is not a regular expression: {error}. Try one such as '^(\\S+)'.") from None
    types = []
    for header in headers:
        found = expression.search(header) or re.search(pattern, header, re.IGNORECASE)
        types.append(found[min(expression.groups, 1)] or "" if found else "")
        if not types[-1].strip():
            raise SkerryError(f"--type-pattern finds no type in the header {header!r:.80}. Change one of the two.")
    return types


def _by_table(headers: list[str], path: Path) -> list[str]:
    """The records are named, by header or by its first word, in whichever column names most of them."""
    table = read_table(path, TYPE_COLUMNS)
    columns = text_columns(table)
    # An accession may be listed without its version.
    aliases = [(key, key.split()[0], re.sub(r"\.\d+$", "", key.split()[0])) for key in map(name_key, headers)]
    known = {alias for names in aliases for alias in names}
    if len(columns) < 2:
        raise SkerryError(
            f"{path} has only the column {next(iter(columns))!r}. It needs one of names and one of types."
        )
    keys = {name: [name_key(cell.lstrip(">")) for cell in cells] for name, cells in columns.items()}
    naming = max(keys, key=lambda name: (name_key(name) != "type", len(known & set(keys[name]))))
    types = columns[_type_column(table, [name for name in columns if name != naming])]
    by_name: dict[str, str] = {}
    for row, (key, type_) in enumerate(zip(keys[naming], types, strict=True)):
        if key and type_ and name_key(by_name.setdefault(key, type_)) != name_key(type_):
            raise SkerryError(f"{table.place(row)}: {key!r} already has the type {by_name[key]!r}. Keep one row.")
    for header, names in zip(headers, aliases, strict=True):
        if not by_name.keys() & names:
            raise SkerryError(f"{path} gives no type for the record {header!r:.80}. Add a row for it.")
    return [next(by_name[name] for name in names if name in by_name) for names in aliases]


def _type_column(table: Table, columns: list[str]) -> str:
    """The one called `type`, or else the only one with a name of that kind, or else the only one."""
    for wanted in (("type",), TYPE_COLUMNS):
        if fitting := [name for name in columns if name_key(name) in wanted]:
            columns = fitting
            break
    if len(columns) > 1:
        raise SkerryError(
            f"{table.origin}: the types could be {columns[0]!r} or {columns[1]!r}. Name their column type."
        )
    return columns[0]
