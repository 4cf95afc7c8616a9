"""A study's ranking as a table, for the terminal and the page alike."""

from ...base.storage.analysis import Findings
from .sections import Table

SHOWN_IN_TERMINAL, SHOWN_INSTANCES = 15, 6


def ranking_table(found: Findings) -> Table:
    """A row for each configuration, the first one first. Columns that would say nothing are left out."""
    ranking, others = found.ranking, found.ranking[1:]
    digits = _digits_to_tell_apart({one.median for one in ranking})
    columns = {"#": [str(one.configuration) for one in ranking]}
    if found.instances:
        caption = f"{found.problem}: ranked within each instance and seed, lower is better"
        columns["mean rank"] = ["" if one.is_dropped else f"{one.mean_rank:.2f}" for one in ranking]
    else:
        caption = f"{found.problem}: {found.measure.replace('_', ' ')}, "
        caption += "higher is better" if found.higher_is_better else "lower is better"
        columns["median"] = [_shown(one.median, digits) for one in ranking]
    if any(one.interval for one in ranking):
        columns["95% interval"] = [" to ".join(_shown(end, digits) for end in one.interval) for one in ranking]
    if not found.is_final or ranking[-1].is_dropped:
        columns["runs"] = [f"{one.runs:,} dropped" if one.is_dropped else f"{one.runs:,}" for one in ranking]
    if found.measure == "test_error" and "train_error" in ranking[0].medians:
        columns["train error"] = [_shown(one.medians["train_error"]) for one in ranking]
    if any(one.failed for one in ranking):
        columns["failed"] = [str(one.failed) for one in ranking]
    if any(one.without_result > one.failed for one in ranking):
        columns["no result"] = [str(one.without_result) for one in ranking]
    # Against a weighted sum that nobody chose, success would mean nothing.
    if found.target is not None and (found.is_target_given or found.measure == "score"):
        caption += f"; success is a score of {_shown(found.target, 6)}"
        caption += "" if found.is_target_given else ", the best seen"
        columns["success"] = [f"{one.success_rate:.0%}" for one in ranking]
        columns["evaluations to it"] = [_shown(one.evaluations_to_target) for one in ranking]
    if found.is_final:
        caption += f"; Friedman's test of any difference: p = {found.overall_p:.2g}"
        columns["effect"] = ["", *(f"{one.effect:.2f}" for one in others)]
        columns["p (Holm)"] = ["", *(f"{one.p:.2g} worse" if one.is_worse else f"{one.p:.2g}" for one in others)]
    columns["configuration"] = [one.label for one in ranking]
    return Table(caption, list(columns), list(zip(*columns.values(), strict=True)), SHOWN_IN_TERMINAL)


def instances_table(found: Findings) -> Table | None:
    """Where the pooled choice does worst comes first."""
    if not found.instances:
        return None
    places = {one.configuration: place for place, one in enumerate(found.ranking)}
    has_rivals, rows = any(one.rival is not None for one in found.instances), []
    for one in sorted(found.instances, key=lambda one: (one.rival is None, one.p)):
        row = [one.label, one.measure.replace("_", " "), _shown(one.medians[0])]
        if one.rival is not None:
            p_value = f"{one.p:.2g} loses" if one.loses else f"{one.p:.2g}"
            row += [f"#{one.rival}", _shown(one.medians[places[one.rival]]), p_value]
        elif has_rivals:
            row += ["", "", ""]
        rows.append(row)
    header = ["instance", "measure", "its median", *(["ahead of it", "median", "p (Holm)"] if has_rivals else [])]
    return Table(f"#{found.ranking[0].configuration} on each instance", header, rows, SHOWN_INSTANCES)


def overview_table(problems: list[Findings]) -> Table:
    """A line for each problem."""
    rows = []
    for found in problems:
        first, *others = found.ranking
        row = [found.problem, found.measure.replace("_", " "), _shown(first.median), f"#{first.configuration}"]
        if any(len(one.ranking) > 1 for one in problems):
            row += [f"{sum(one.is_worse for one in others)} of {len(others)}", first.label, found.run_file or ""]
        rows.append(row)
    header = ("problem", "measure", "median", "first", "it beats", "configuration", "run file")
    return Table("", header[: len(rows[0])], rows, SHOWN_IN_TERMINAL)


def _digits_to_tell_apart(values: set[float | None]) -> int:
    return next((count for count in range(4, 8) if len({_shown(one, count) for one in values}) == len(values)), 8)


def _shown(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"
