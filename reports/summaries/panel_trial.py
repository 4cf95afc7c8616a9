"""A panel's trial, and what the panel cannot do, in words. What an old run did not record is left out."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...base.text import counted
from .references import record_name
from .sections import Block, Table
from .text import listed

if TYPE_CHECKING:
    from ...islands import Result, Solution

Facts = Mapping[str, Any]

GROUP_ROWS, GROUP_WIDTH = 6, 84  # in a terminal
TRIAL_ROWS = {
    "left_out": "each record, left out of the key",
    "only_record": "a type's only record, kept in the key",
    "new_variants": "new variants, with half of the key missing",
    "set_aside": "each record set aside as nearer another type",
    "unknown_type": "each record, with its whole type unknown",
}


def trial_table(facts: Facts, with_smallest: bool = False) -> Table | None:
    """A row for each kind of reading that there was, also for the smallest panel that parts all types in one lane."""
    if not (trial := facts.get("trial")):
        return None
    header, rows = ["", "readings", "right", "wrong", "no call"], _trial_rows(trial)
    if with_smallest and (least := facts.get("one_lane_minimum")):
        header, rows = ["", *header], [["this panel", *row] for row in rows]
        rows += [["smallest panel", *row] for row in _trial_rows(least["trial"])]
    caption = (
        f"Trial: simulated readings with {trial['reading_error']:g}% sizing error, "
        f"typed as identify does, within {trial['allowed_error']:g}%"
    )
    return Table(caption, header, rows)


def _trial_rows(trial: Facts) -> list[list[str]]:
    counts = {kind: sum(trial.get(kind, {}).values()) for kind in TRIAL_ROWS}
    return [[TRIAL_ROWS[kind], f"{count:,}", *shares(trial[kind])] for kind, count in counts.items() if count]


def known_calls(trial: Facts) -> dict[str, int]:
    """Of all the records in the key."""
    return {call: count + trial["only_record"][call] for call, count in trial["left_out"].items()}


def shares(calls: Facts) -> list[str]:
    """Right, wrong, and no call."""
    return [_share(calls[call], sum(calls.values())) for call in ("right", "wrong", "no_call")]


def size_table(result: "Result") -> Table:
    """The panel of each size that misses least, as long as that improves on the smaller ones, and the chosen one."""
    shown: list[Solution] = []
    for one in sorted(result.front, key=lambda one: (len(one["enzymes"]), one["objectives"]["missed"])):
        is_better = not shown or one["objectives"]["missed"] < min(other["objectives"]["missed"] for other in shown)
        if (is_better and one["enzymes"]) or one["solution"] == result.best["solution"]:
            shown.append(one)
    rows = []
    for one in shown:
        calls, mark = known_calls(one["trial"]), "*" if one["solution"] == result.best["solution"] else " "
        variants_wrong = shares(one["trial"]["new_variants"])[1]
        on_one_lane = _share(one["trial"]["on_one_lane"], sum(calls.values()))
        rows.append((f"{len(one['enzymes'])}{mark}", *shares(calls), variants_wrong, on_one_lane, one["solution"]))
    caption = "The best panel of each size in the trial, where it gains on the smaller ones"
    nearby = sum(len(one["enzymes"]) <= len(result.best["enzymes"]) + 2 for one in shown)
    header = ("enzymes", "right", "wrong", "no call", "variants wrong", "on one lane", "panel")
    return Table(caption, header, rows, nearby)


def limits(facts: Facts, in_full: bool) -> list[Block | None]:
    """The groups, and then the hidden mixtures."""
    rows = [
        (_names(one["types"], in_full), one["records"], _lane_text(one["further_lane"]))
        for one in facts.get("groups", ())
    ]
    caption = "It cannot tell these types apart, in the records counted; identify names them as a group"
    table = Table(caption, ("group", "records", "a further lane"), rows, GROUP_ROWS) if rows else None
    hidden, pairs = (facts.get("trial") or {}).get("hidden_mixtures"), facts["types"] * (facts["types"] - 1) // 2
    if not hidden:
        return [table]
    return [table, f"For {hidden:,} of {counted(pairs, 'pair')} of types, a mixture can look like one of the two."]


def closest_table(facts: Facts) -> Table | None:
    """The pairs that are told apart least clearly."""

    def gap(pair: Facts) -> str:
        if 0 < pair["margin"] <= facts["gel"]["percent"]:
            return f"at the gel's limit in {pair['enzyme']}: a faint band, or a narrow gap"
        return f"{pair['margin']:g}% in {pair['enzyme']}"

    rows = [(*map(record_name, pair["sequences"]), gap(pair)) for pair in facts["closest_pairs"]]
    return Table("Closest pairs, and the gap between bands in their clearest lane", (), rows) if rows else None


def _names(types: list[str], in_full: bool) -> str:
    """As many as fit, with a genus that comes again cut to its initial."""
    if in_full:
        return " / ".join(types)
    genus = types[0].partition(" ")[0] + " "
    is_genus = genus.strip().isalpha()
    names = types[:1] + [
        f"{genus[0]}. {one[len(genus) :]}" if is_genus and one.startswith(genus) else one for one in types[1:]
    ]
    texts = [listed(names, count, " / ", "") for count in range(min(len(names), GROUP_WIDTH), 0, -1)]
    return next((text for text in texts if len(text) <= GROUP_WIDTH), texts[-1])


def _lane_text(lane: Any) -> str:
    from ...problems.enzymes.groups import lane_text

    return lane_text(lane)


def _share(count: int, total: int) -> str:
    return f"{count / total:.1%}" if count else "0"
