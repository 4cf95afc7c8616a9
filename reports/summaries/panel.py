"""Enzyme panels and digests, in words. A run of format 1 lacks some of the facts, which are then left out."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

from ...base.text import counted
from .generic import front_charts
from .panel_trial import Facts, closest_table, known_calls, limits, shares, size_table, trial_table
from .references import record_name, reference_blocks
from .sections import Section, Table, terminal_text
from .text import listed, shortened

if TYPE_CHECKING:
    from ...islands import Result, Solution
    from ...problems.enzymes.typing_panel import Panel
    from ..charts import Chart

KEY_ROWS, DIGEST_ROWS = 12, 60  # in a terminal


def panel_sections(result: "Result") -> list[Section]:
    """What the bench needs comes first. If a laboratory's key overflows the screen, details are left to the page."""
    from ...applications.panels import load_panel

    best, panel = result.best, load_panel(result)
    is_drawn = result.folder.exists("gel.svg") and best is result.recommended
    is_laboratory = "missed" in best["objectives"]
    if is_laboratory and "groups" not in best:  # it was chosen by other weights, or without the proof
        best = type(best)(best, groups=[group for group, _ in panel.groups()])
    usual, rare = _key(panel) if panel.enzymes and panel.table.has_true_sizes else (None, None)
    is_brief = is_laboratory and max(len(usual.rows) if usual else 0, best["types"]) > KEY_ROWS
    details: Literal["page"] | None = "page" if is_brief else None
    opening = _laboratory_opening(best) if is_laboratory else _recommendation(best, result.summary["weights"])
    sections = [
        Section("The panel", [opening, _cautions(best), size_table(result) if is_laboratory else None]),
        Section("", limits(best, in_full=False), only_in="terminal"),
        Section("", [None if is_brief else _enzymes(best, in_full=False)], only_in="terminal"),
    ]
    if any(in_full := limits(best, in_full=True)):
        sections.append(Section("What it cannot do", in_full, only_in="page"))
    sections.append(Section("The enzymes", [_enzymes(best, in_full=True)], only_in="page"))
    if usual:
        sections.append(Section("The key", [usual], only_in=details))
    if best.get("trial") or best["closest_pairs"]:
        sections.append(Section("The trial", [trial_table(best, with_smallest=not is_laboratory)]))
        sections.append(Section("", [closest_table(best)], only_in=details))
    if panel.enzymes:
        sections.append(Section("The gel", charts=lambda: _gel(result, panel)))
    if rare:
        sections.append(Section("Rare patterns", [rare], only_in="page"))
    return [
        *sections,
        Section("", reference_blocks(best, in_full=False, is_brief=is_brief), only_in="terminal"),
        Section("The sequences", reference_blocks(best, in_full=True), only_in="page"),
        Section("", [_files(str(result.folder), best, is_brief) if is_drawn else None], only_in="terminal"),
        Section("The trade-off", [None if is_laboratory else _by_count(result)], lambda: front_charts(result)),
    ]


def digest_summary(summary: Facts, panel: "Panel") -> str:
    """Every record's bands if they are few, and else the key."""
    records, enzymes = summary["records"], summary["enzymes"]
    if len(records) > DIGEST_ROWS and panel.table.has_true_sizes:
        bands = _key(panel)[0]
    else:
        rows = [(record_name(one["name"]), *(_bands(one, name) for name in enzymes)) for one in records]
        bands = Table("", ("", *enzymes), rows, DIGEST_ROWS)
    is_clear = summary["types"] > 1 and not summary["confused"]
    verdict = f"These enzymes separate all {summary['types']} types {_on_gel(summary['gel'])}." if is_clear else None
    details = [*limits(summary, False), _enzymes(summary, in_full=False), trial_table(summary), closest_table(summary)]
    blocks = [bands, verdict, _cautions(summary), *details, *reference_blocks(summary, in_full=False)]
    return terminal_text([Section("", [*blocks, _files(summary["folder"], summary)])])


def _bands(record: Facts, lane: str) -> str:
    sizes = " ".join(map(str, record["lanes"][lane]))
    return f"{sizes} ?" if lane in record["doubtful_lanes"] else sizes


def _laboratory_opening(best: "Solution") -> str:
    right, wrong, _ = shares(known_calls(best["trial"]))
    fewest, types, groups = best["minimum_count"], _types_to_separate(best), best.get("groups")
    lines = [
        f"Recommended panel: {best['solution']}",
        f"  Its trial calls {right} right and {wrong} wrong, {_on_gel(best['gel'])}.",
    ]
    if groups:
        grouped = sum(len(one["types"]) for one in groups)
        lines.append(f"  It leaves {grouped} of {best['types']} types in {counted(len(groups), 'group')}.")
    but = ", as far as the allowed enzymes can" if best["inseparable"] or best["one_lane_only"] else ""
    if best["unseparated"]:
        lines.append(
            f"  It takes {fewest} enzymes to separate {types}{but}." if fewest else f"  It does not separate {types}."
        )
        return "\n".join(lines)
    proved = f" The proved minimum is {counted(fewest, 'enzyme')}." if fewest else ""
    return "\n".join([*lines, f"  It separates {types}{but}.{proved}", *_one_lane_minimum(best)])


def _one_lane_minimum(best: "Solution") -> list[str]:
    if not (least := best.get("one_lane_minimum")):
        return []
    smallest = "the smallest panel" if least["proved"] else "the smallest panel found"
    return [
        f"If one lane is enough to tell two types apart, {smallest} is: {' '.join(least['enzymes'])}",
        "  With it, one mutation or misread band can change a call.",
    ]


def _recommendation(best: "Solution", weights: Sequence[float]) -> str:
    where, fewest, types = _on_gel(best["gel"]), best["minimum_count"], _types_to_separate(best)
    if best["unseparated"]:
        remedy = f"It takes {fewest} enzymes: raise --max-enzymes" if fewest else "Allow more enzymes"
        lines = [
            f"No panel of up to {best['max_enzymes']} enzymes was found that separates {types} {where}.",
            f"Closest panel: {best['solution']}",
            f"  It leaves {best['unseparated']} types confused. {remedy}, or use a finer gel.",
        ]
    else:
        # A table with known variants beside it is the benchmark's.
        title = "The benchmark's optimum" if best["proved"] else "The benchmark's best panel of this run"
        title = title if "credit" in best and best["sequences"] == best["types"] else "Recommended panel"
        but = ", except for the pairs below" if best["inseparable"] or best["one_lane_only"] else ""
        score = f"F = {best['weighted_sum']:.4f}, with" if weights[1] else "It has"
        proved = "; no panel of as many enzymes has fewer" if best["proved"] else ""
        lines = [
            f"{title}: {best['solution']}",
            f"  It separates {types} {where}{but}.",
            f"  {score} a mean of {best['objectives']['fragments']:.2f} fragments in its busiest lane{proved}.",
        ]
        if fewest:
            lines.append(f"  The proved minimum is {counted(fewest, 'enzyme')}.")
    return "\n".join([*lines, *_one_lane_minimum(best)])


def _types_to_separate(best: "Solution") -> str:
    types = f"all {best['types']} types"
    if lost := len(best.get("types_not_amplified", ())):
        types = f"the {best['types']} of {best['types'] + lost} types that amplify"
    if best["only_types"]:
        others = "the rest" if best["as_group"] else "every other type"
        types = f"{listed(best['only_types'], 5, ', ', '')} from {others}"
    return f"{types} by at least two lanes each" if best["min_lanes"] > 1 else types


def _cautions(facts: Facts) -> str:
    """What limits the panel's use."""
    lines = []
    if facts["confused_variants"]:
        lines.append(
            f"These are reference genomes. With their known variants, {facts['confused_variants']:,} pairs of "
            "different types look the same: for real samples, use hpv-lineages."
        )
    if "cropped_to" in facts:
        lines.append(
            f"The records are only parts of a product, compared over about {facts['cropped_to']:,} bases. Their sizes "
            "are no real product's, so there is no typing key.\n"
            f"{'Check the primers. Give' if 'primer_sites' in facts else 'Give --forward, --reverse and'} "
            "--product-size, or add a full-length record."
        )
    for key, remark in (
        ("inseparable", "Inseparable by any allowed enzyme, in some or all of their records"),
        ("one_lane_only", "Separable in one lane only"),
        ("confused", "These look the same in every lane, in some or all of their records"),
    ):
        if facts.get("groups") and (key != "one_lane_only" or facts.get("unseparated")):  # the groups say more
            continue
        if pairs := [" / ".join(pair) for pair in facts.get(f"{key}_types", facts.get(key, ()))]:
            lines.append(f"{remark} ({counted(len(pairs), 'pair')}): {listed(pairs, 5)}")
    if lone := facts.get("lone_sites"):
        lines.append(f"Two sites are needed for a full cut by {', '.join(lone)}, and some products have only one.")
    return "\n".join(lines)


def _enzymes(facts: Facts, in_full: bool) -> Table | None:
    aliases, suppliers = (100, 100) if in_full else (3, 2)
    rows = [
        (
            name,
            _marked_site(one),
            listed(one["aliases"], aliases, ", ", "") or "-",
            listed(one["suppliers"], suppliers, ", ", ""),
        )
        for name, one in facts["enzyme_details"].items()
    ]
    return Table("", ("enzyme", "site", "also sold as", "suppliers"), rows) if rows else None


def _marked_site(details: Facts) -> str:
    site, (top, bottom) = details["site"], details["cuts"]
    return f"{site[:top]}^{site[top:]}" if 0 <= top <= len(site) else f"{site}({top - len(site)}/{bottom - len(site)})"


def _key(panel: "Panel") -> tuple[Table, Table | None]:
    """The usual patterns, and apart from them those of under a twentieth of their type's records."""
    order = {name: place for place, name in enumerate(panel.known.types)}
    sizes = Counter(sample.type for sample in panel.known.samples)
    key = sorted(panel.key_rows(), key=lambda row: (order[row.type], -row.records))
    has_look_alikes = any(row.looks_like for row in key)
    seen, usual, rare = set(), list[list[Any]](), list[list[Any]]()
    for row in key:
        cells = [shortened(row.type, 40), row.records, *row.lanes]
        if has_look_alikes:
            cells.append(shortened(row.looks_like, 60))
        is_rare = row.type in seen and 20 * row.records < sizes[row.type]
        (rare if is_rare else usual).append(cells)
        seen.add(row.type)
    header = ["type", "records", *panel.enzymes, *(["looks the same as"] if has_look_alikes else [])]
    caption = "Each type's usual patterns; bands joined by / run together"
    return Table(caption, header, usual, KEY_ROWS), Table("Also in the key", header, rare) if rare else None


def _gel(result: "Result", panel: "Panel") -> list["Chart"]:
    from ..bench import write_bench_files
    from ..gel_picture import gel_chart

    if result.folder.durable and not result.folder.exists("gel.svg"):
        write_bench_files(panel, result.folder)
    return [cast("Chart", gel_chart(panel))]  # a page only names, captions and saves it


def _by_count(result: "Result") -> Table | None:
    by_count: dict[int, Solution] = {}
    for panel in sorted(result.front, key=lambda panel: (len(panel["enzymes"]), panel["objectives"]["fragments"])):
        if not panel["unseparated"]:
            by_count.setdefault(len(panel["enzymes"]), panel)
    if not by_count:
        return None
    is_scored = bool(result.summary["weights"][1])
    rows = [
        (
            count,
            f"{one['objectives']['fragments']:.2f}",
            f"{one['weighted_sum']:.4f}" if is_scored else _typed_rightly(one.get("trial")),
            "yes" if one["proved"] else "no",
            one["solution"],
        )
        for count, one in by_count.items()
    ]
    skipped = " (the others gain nothing)" if len(rows) <= max(by_count) - min(by_count) else ""
    header = ("enzymes", "fragments", "F" if is_scored else "right in trial", "proved", "panel")
    return Table(f"Best fully separating panel at each count{skipped}", header, rows)


def _typed_rightly(trial: Facts | None) -> str:
    if not trial:
        return "-"
    return shares(trial["left_out"] if any(trial["left_out"].values()) else trial["only_record"])[0]


def _files(folder: str, facts: Facts, is_brief: bool = False) -> str:
    more = (
        f"\nFor the enzymes' suppliers, the closest pairs and the records: skerry report {folder}" if is_brief else ""
    )
    if "cropped_to" in facts:
        return f"The band table (bands.csv) and gel (gel.png, gel.svg) are in {folder}.{more}"
    return (
        f"The band table (bands.csv), typing key (key.csv) and gel (gel.png, gel.svg) are in {folder}.{more}\n"
        f"To type a sample: skerry identify {folder} {' '.join(f'{name}=SIZES' for name in facts['enzymes'])}"
    )


def _on_gel(gel: Facts) -> str:
    limits = "" if gel["name"] == "exact" else f" (bands from {gel['floor']} bp, over {gel['percent']:g}% apart)"
    return f"on the {gel['name']} gel{limits}"
