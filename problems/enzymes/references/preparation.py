"""From a user's files to the table of fragments, with an account of every record."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ....base.errors import SkerryError
from ..bases import base_sets, letters, reverse_complement
from ..digestion import Molecule
from ..fragments import FragmentTable, Sample
from ..labels import find_types, types_of
from ..options import MAX_SIZE, MIN_SIZE, SequenceOptions
from ..pcr import Primer, Primers, amplify, find_tails
from ..records import Record, read_all
from .completion import complete
from .entries import Entry, Reason, by_type, in_use, records_csv
from .placing import holds_a_site, holds_both_sites, sites_in, where_primers_bind
from .window import SAME_END, crop_to_common_window
from .words import on_other_strand

MAX_PRODUCT_BASES, MAX_BASES = 50_000, 20_000_000
SHORTEST_CIRCLE = 2000  # a shorter record that does not say that it is circular is taken for a line
WHOLE_SHARE = 0.9  # of the median length
# With --product-size alone, the product is taken to end in unread bases, as many as the shortest usual primer has.
UNKNOWN_PRIMERS = Primers((Primer("-" * 17),), (Primer("-" * 17),), 0, MIN_SIZE, MAX_SIZE)


class TypesLost(SkerryError):
    """No record of these `types` can be used."""

    types: list[str]


@dataclass(frozen=True)
class References:
    """The table of the records that are in use, and what was done with every record."""

    table: FragmentTable
    entries: list[Entry]

    @property
    def files(self) -> dict[str, bytes]:
        """What a folder keeps of them beside the table."""
        return {"records.csv": records_csv(self.entries).encode()}


def read_references(paths: Sequence[Path], options: SequenceOptions) -> References:
    """From files and folders."""
    options.primers()  # a mistake in these should not wait for the files
    records, passed_over = read_all(paths)
    references = prepare(records, options, ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else ""))
    if passed_over:
        references.table.notes["files_passed_over"] = passed_over
    return references


def prepare(records: Sequence[Record], options: SequenceOptions, origin: str) -> References:
    """`origin` names the records in messages."""
    entries, source = _entries(records, options)
    wanted, primers = in_use(entries), options.primers()
    if not wanted:
        raise SkerryError(f"Every record in {origin} is left out. Keep some types.")
    is_prepared = not options.as_given
    notes: dict[str, Any] = {"records_read": len(records), "types_from": source, "prepared": is_prepared}
    if primers:
        primers = find_tails(primers, [one.record.sequence for one in wanted])
        _amplify(wanted, primers, options)
        if not any(entry.molecules for entry in wanted):
            if not (is_prepared and (options.product_size or _are_trimmed(wanted, primers))):
                raise _no_product(origin, wanted, primers)
            notes["primer_sites"] = where_primers_bind(wanted, primers)
        _refuse_size(origin, wanted)
    pcr = primers or (UNKNOWN_PRIMERS if options.product_size else None)
    if pcr and (not is_prepared or complete(wanted, pcr, options.product_size)):
        for entry in in_use(wanted):
            if not entry.molecules:
                entry.set_aside(Reason.NO_PRODUCT, sites_in(entry, pcr))
    else:
        pcr = None
        notes |= _without_product(origin, in_use(wanted), options, is_prepared, has_primers=primers is not None)
    stray_entries = [entry for entry in in_use(wanted) if entry.stray]
    strays = _table(stray_entries, {}) if stray_entries else None
    for entry in stray_entries:
        entry.set_aside(Reason.NEARER_ANOTHER, entry.stray)
    if is_prepared:
        _refuse_lost_types(wanted)
    used = in_use(entries)
    notes |= _pcr_notes(entries, pcr) if pcr else {}
    notes["ambiguous"] = [one.name for one in used if any(re.search("[^ACGT-]", m.sequence) for m in one.molecules)]
    notes["set_aside"] = {
        str(reason): names for reason in Reason if (names := [one.name for one in entries if one.reason is reason])
    }
    return References(replace(_table(used, notes), strays=strays), entries)


def _table(entries: Sequence[Entry], notes: dict[str, Any]) -> FragmentTable:
    samples = [Sample(entry.name, entry.type) for entry in entries]
    return FragmentTable.from_products(samples, [entry.molecules for entry in entries], notes)


def _entries(records: Sequence[Record], options: SequenceOptions) -> tuple[list[Entry], str]:
    types, source = types_of(records, options)
    left_out = find_types(options.leave_out, list(dict.fromkeys(one for one in types if one)))
    entries, seen = [], Counter[str]()
    for record, type_ in zip(records, types, strict=True):
        name = record.name
        seen[name] += 1
        entries.append(entry := Entry(name if seen[name] == 1 else f"{name} ({seen[name]})", type_ or name, record))
        if type_ in left_out:
            entry.set_aside(Reason.LEFT_OUT, "by --leave-out")
        elif type_ is None and not options.as_given:
            entry.type = ""
            entry.set_aside(Reason.NO_SPECIES)
    return entries, source


def _is_circular(entry: Entry, options: SequenceOptions) -> bool | None:
    """None if neither the user nor the file says."""
    return entry.record.is_circular if options.circular is None else options.circular


def _amplify(entries: Sequence[Entry], primers: Primers, options: SequenceOptions) -> None:
    for entry in entries:
        sequence = entry.record.sequence
        circular = _is_circular(entry, options)
        found = amplify(sequence, primers, len(sequence) >= SHORTEST_CIRCLE if circular is None else circular)
        # An unmarked genome may be a circle, but no assay amplifies most of one.
        if circular is None and any(one.spans_origin and 2 * len(one.sequence) > len(sequence) for one in found):
            found = amplify(sequence, primers, False)
        if not found:
            continue
        entry.compare_by(base_sets(found[0].sequence))
        entry.molecules = [Molecule(primers.with_tails(base_sets(one.sequence))) for one in found]
        entry.spans_origin = any(one.spans_origin for one in found)
        if entry.spans_origin:
            entry.remarks.append("amplified across its origin")
        if len(found) > 1:
            entry.remarks.append(f"{len(found)} different products, digested together")


def _pcr_notes(entries: Sequence[Entry], primers: Primers) -> dict[str, Any]:
    used = in_use(entries)
    present = {entry.type for entry in used}
    failed = [entry for entry in entries if entry.reason is Reason.NO_PRODUCT]
    return {
        "pcr": None if primers is UNKNOWN_PRIMERS else _limits(primers),
        "primer_tails": list(dict.fromkeys(one.tail for one in (*primers.forward, *primers.reverse) if one.tail)),
        "unread_bases": max(entry.molecules[0].sequence.count("-") for entry in used),
        "end_slack": max(entry.molecules[0].slack for entry in used),
        "completed": sum(entry.is_completed for entry in used),
        "open_ended_types": list(by_type(entry for entry in used if entry.molecules[0].open_end)),
        "not_amplified": [entry.name for entry in failed],
        "types_not_amplified": [name for name in by_type(failed) if name not in present],
        "amplified_more_than_once": [entry.name for entry in used if len(entry.molecules) > 1],
        "across_origin": [entry.name for entry in used if entry.spans_origin],
    }


def _without_product(
    origin: str, entries: Sequence[Entry], options: SequenceOptions, is_prepared: bool, has_primers: bool
) -> dict[str, Any]:
    """The records themselves are digested."""
    if not entries:
        return {}
    for entry in entries:
        entry.molecules = [Molecule(letters(entry.bases), bool(_is_circular(entry, options)))]
    _refuse_size(origin, entries)
    for entry in itertools.compress(entries, on_other_strand([entry.molecules[0].sequence for entry in entries])):
        entry.turn_round()
        entry.molecules = [entry.molecules[0]._replace(sequence=letters(entry.bases))]
    notes: dict[str, Any] = {}
    if not is_prepared:
        shortest_whole = WHOLE_SHARE * statistics.median_high(len(entry.bases) for entry in entries)
        most_gaps = min(entry.record.end_gaps for entry in entries) + SAME_END
        doubted = (one for one in entries if len(one.bases) < shortest_whole or one.record.end_gaps > most_gaps)
        notes["perhaps_partial"] = [entry.name for entry in doubted if not entry.molecules[0].is_circular]
    elif (window := crop_to_common_window(entries)) or has_primers:
        notes["cropped_to"] = window or len(entries[0].bases)
    used = in_use(entries)
    lengths = [len(entry.molecules[0].sequence) for entry in used]
    return notes | {
        "lengths": [min(lengths, default=0), max(lengths, default=0)],
        "reversed": [entry.name for entry in used if entry.is_reversed],
        "circular": [entry.name for entry in used if entry.molecules[0].is_circular],
    }


def _are_trimmed(entries: Sequence[Entry], primers: Primers) -> bool:
    """Whether they look like pieces of the product: short, and some with a primer site, but both only by chance."""
    if max(len(entry.bases) for entry in entries) > primers.max_size:
        return False
    primed = [entry.bases for entry in entries if holds_a_site(entry.bases, primers)]
    with_both = [bases for bases in primed if holds_both_sites(bases, primers)]
    return 2 * len(with_both) < len(primed) and not any(holds_both_sites(bases, primers, 1) for bases in with_both)


def _limits(primers: Primers) -> str:
    return f"{primers.min_size} to {primers.max_size} bp, with up to {primers.max_mismatches} mismatches a primer"


def _no_product(origin: str, entries: Sequence[Entry], primers: Primers) -> SkerryError:
    start = f"The primers amplify none of the {len(entries)} records in {origin}"
    turned = [letters(reverse_complement(base_sets(one.tail + one.binding))) for one in primers.reverse]
    with_turned = replace(primers, reverse=tuple(map(Primer, turned)))
    if any(amplify(one.record.sequence, with_turned, False) for one in entries[:20]):
        return SkerryError(
            f"{start}, but they would with the reverse primer turned round. "
            f"Give it 5' to 3' as ordered: --reverse {','.join(turned)}"
        )
    return SkerryError(
        f"{start}: there is no product of {_limits(primers)}. {where_primers_bind(entries, primers)}\n"
        "Write both primers 5' to 3' as ordered, raise --mismatches, or widen --min-size and --max-size. "
        "If the primer sites were trimmed off, give --product-size."
    )


def _refuse_lost_types(entries: Sequence[Entry]) -> None:
    """A panel without a type would give that type's samples another's name."""
    lost = {name: group for name, group in by_type(entries).items() if not in_use(group)}
    if not lost:
        return

    def why(group: list[Entry]) -> str:
        reason = Counter(entry.reason for entry in group).most_common(1)[0][0]
        example = next(entry for entry in group if entry.reason is reason)
        return ": ".join([str(reason), *example.remarks])

    named = "; ".join(f"{name:.60} ({why(group)})" for name, group in itertools.islice(lost.items(), 5))
    more = f"; and {len(lost) - 5} more" if len(lost) > 5 else ""
    remedy = f'--leave-out "{next(iter(lost))}"' + (" and so on, or --as-given" if len(lost) > 1 else "")
    error = TypesLost(
        f"No usable record is left of the type{'s' if len(lost) > 1 else ''} {named}{more}.\n"
        f"Its samples could be taken for another type. Add a full-length record, raise --mismatches, "
        f"or go on without it: {remedy}"
    )
    error.types = list(lost)
    raise error


def _refuse_size(origin: str, entries: Sequence[Entry]) -> None:
    lengths = [len(one.sequence) for entry in entries for one in entry.molecules]
    if max(lengths, default=0) > MAX_PRODUCT_BASES or sum(lengths) > MAX_BASES:
        raise SkerryError(
            f"The products in {origin} have up to {max(lengths):,} bases, and {sum(lengths):,} in all; the limits are "
            f"{MAX_PRODUCT_BASES:,} and {MAX_BASES:,}. Give --forward and --reverse to type a shorter stretch."
        )
