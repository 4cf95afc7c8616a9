"""What became of a panel's records: counts for the terminal, and names for the page."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...base.text import counted
from .sections import Block, Table
from .text import listed, shortened

NAMED_IN_TERMINAL = 3  # more than these are only counted
REMARKS = {
    "files_passed_over": "Files that hold no sequences",
    "types_not_amplified": "Types that these primers miss altogether (try more --mismatches)",
    "open_ended_types": "Types of which no record comes near one primer, so that an end fragment is a lower bound",
    "primer_tails": "Primers' 5' ends that are in no record, and are copied into the products",
    "amplified_more_than_once": "With several different products, digested together",
    "across_origin": "Amplified across the origin (--linear forbids that)",
    "circular": "Circular, and digested as circles",
    "perhaps_partial": "Short, or with gaps at an end; if only partly sequenced, leave out --as-given",
    "reversed": "Read from the other strand, to match the rest",
    "ambiguous": "With a few ambiguous bases, which never count as a difference",
}


def record_name(name: str, width: int = 40) -> str:
    """Shortened so that the accession and the species remain: without NCBI's old number, and without a lineage."""
    name = re.sub(r"^gi\|\d+\|\w+\|([^|]+)\|\S*", r"\1", name)
    return shortened(re.sub(r"\b(Bacteria;|Archaea;|Eukaryota;|[dk]__).*;( ?s__)?", "", name), width)


def reference_blocks(facts: Mapping[str, Any], in_full: bool, is_brief: bool = False) -> list[Block | None]:
    """`in_full` names every record that was set aside, and `is_brief` only counts them."""
    lines = [facts["credit"]] if "credit" in facts else []
    if "types_from" in facts:
        found = f"{counted(facts['types'], 'type')} in {counted(facts['sequences'], 'sequence')}"
        lines.append(f"Found {found}, by {facts['types_from']}.")
    if "primer_sites" in facts:
        lines.append(f"No record is a whole product. {facts['primer_sites']}".replace(". The", ".\n  The"))
    elif facts.get("pcr"):
        whole = facts["sequences"] - facts.get("completed", 0)
        lines.append(f"{whole:,} of {facts['records_read']:,} records amplify ({facts['pcr']}).")
    if facts.get("completed"):
        lines.append(f"{counted(facts['completed'], 'trimmed record')} completed from a template.")
    if facts.get("unread_bases"):
        slack = f", and end fragments may be off by {facts['end_slack']} bp" if facts["end_slack"] else ""
        lines.append(
            f"{facts['unread_bases']} bases of the product are in no record. They are taken to be uncut{slack}."
        )
    if "lengths" in facts and "cropped_to" not in facts:
        lines.append("Without primers, the records are the products: {:,} to {:,} bp.".format(*facts["lengths"]))
    set_aside = facts.get("set_aside", {"no product": facts.get("not_amplified")})
    remarks = {f"Set aside, {reason}": names for reason, names in set_aside.items()}
    remarks |= {remark: facts.get(key) for key, remark in REMARKS.items()}
    odd = [f"{record_name(one['name'])} (as {', '.join(one['looks_like'])})" for one in facts.get("odd_records", ())]
    remarks["Rare patterns that look like another type, kept in the key"] = odd
    if is_brief:
        remarks = {remark: names for remark, names in remarks.items() if remark.startswith(("Types", "Files"))}
        counts = ", ".join(f"{len(names):,} {reason}" for reason, names in set_aside.items() if names)
        lines += [f"Set aside: {counts}. records.csv says why."] if counts else []
    lines += [_remark(remark, names, in_full) for remark, names in remarks.items() if names]
    if set_aside.get("nearer another type") and not is_brief:
        lines.append("Where types are close, a record that is nearer another type may be a true variant.")
    if "set_aside" in facts and not is_brief:
        lines.append("records.csv says what was done with each record, and why.")
    rows = [(shortened(name, 120), reason) for reason, names in set_aside.items() for name in names or ()]
    return ["\n".join(lines), Table("Set aside", ("record", "reason"), rows) if rows and in_full else None]


def _remark(remark: str, names: Sequence[str], in_full: bool) -> str:
    is_in_table = in_full and remark.startswith("Set aside")
    if is_in_table or (len(names) > NAMED_IN_TERMINAL and not in_full and not remark.startswith(("Types", "Rare"))):
        return f"{remark}: {len(names):,}"
    width = 80 if len(names) <= NAMED_IN_TERMINAL or remark.startswith("Rare") else 32
    return f"{remark} ({len(names):,}): {listed([record_name(name, width) for name in names], 20 if in_full else 5)}"
