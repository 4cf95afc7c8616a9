"""What `identify` found, in words and as a sheet of calls."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ...base.spreadsheet import as_csv
from ...base.text import counted, printable
from .references import record_name
from .text import listed

if TYPE_CHECKING:
    from ...problems.enzymes.identification import Identification

NO_READING = "no reading"
SHOWN = 8


def identification_json(found: "Identification | None") -> dict[str, Any]:
    """What `--json` prints of one sample."""
    return asdict(found) | {"verdict": found.verdict} if found else {"verdict": NO_READING}


def identification_summary(found: "Identification", error: float) -> str:
    """The verdict on one sample, and then whatever its reading gives cause to say."""
    within = f"with sizes within {error:g}%"
    if found.matches:
        names = [record_name(name) for name in found.sequences]
        lines = [f"Match, {within}: {found.matches[0]}", f"  Sequences that fit: {listed(names, 3)}"]
        if len(found.matches) > 1:
            lines = [f"{len(found.matches)} types fit, {within}: {', '.join(found.matches)}"]
    elif found.verdict == "no match":
        lines = [f"No match: no type, no mixture of two or three and no partial digest gives these bands {within}."]
    else:
        lines = [f"No single type fits if fully digested, {within}."]
    return printable("\n".join([*lines, *_remarks(found)]))


def calls_csv(calls: Iterable[tuple[str, "Identification | None"]]) -> str:
    """A row for each sample. `type` is filled only where exactly one type fits."""
    rows = []
    for name, found in calls:
        if found is None:
            rows.append((name, "", NO_READING, ""))
        elif len(found.matches) > 1:
            rows.append((name, "", "several types", " ".join(_remarks(found))))
        else:
            rows.append((name, "".join(found.matches), found.verdict, " ".join(_remarks(found))))
    return as_csv(("sample", "type", "verdict", "remarks"), rows)


def _remarks(found: "Identification") -> list[str]:
    lines = []
    if len(found.matches) > 1:
        group = ", ".join(f"{name} ({counted(count, 'record')})" for name, count in found.records.items())
        lines += [f"These all fit, as a group that these lanes cannot split: {group}.", _further(found)]
    if found.hidden:
        lines.append(f"A mixture with {listed(found.hidden, SHOWN, ' or ')} would give the same bands.")
    if found.doubtful:
        lines.append(f"In doubt, as it fits only by way of ambiguous bases: {listed(found.doubtful)}.")
    if found.if_faint:
        faint, floor = listed(list(found.if_faint), SHOWN, " or "), max(found.if_faint.values())
        lines.append(f"If bands under {floor} bp were too faint to see, it is {faint}. Say so with --floor {floor}.")
    if found.mixtures:
        count = "two" if len(found.mixtures[0]) == 2 else "three"
        lines.append(f"A mixture of {count} would fit: {listed([' + '.join(pair) for pair in found.mixtures], SHOWN)}.")
    if found.partial:
        partial = [f"{name}, partly digested by {' and '.join(lanes)}" for name, lanes in found.partial.items()]
        lines.append(f"{'So would' if found.mixtures else 'It may be'} {listed(partial, SHOWN)}.")
    for lane, types in found.if_uncut.items():
        lines.append(f"{lane} shows no cut. If that digest failed, it could be {listed(types, SHOWN, ' or ')}.")
    for lane, types in found.hints.items():
        lines.append(f"A hint, not a match: every lane but {lane} fits {listed(types, SHOWN, ' or ')}.")
    if found.unread:
        lines.append(f"The sheet has no column for the panel's {', '.join(found.unread)}.")
    return lines


def _further(found: "Identification") -> str:
    if not (lane := found.further_lane):
        return "No further enzyme would split it."
    return f"A further lane with {lane['enzyme']} would split it{'' if lane['splits_all'] else ' in part'}."
