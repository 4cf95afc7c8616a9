"""An enzyme panel's result, in words."""

from typing import TYPE_CHECKING

from .text import paragraphs, table

if TYPE_CHECKING:
    from ..islands import Result, Solution


def panel_summary(result: "Result") -> str:
    best = result.best
    by_count: dict[int, Solution] = {}
    for panel in sorted(result.front, key=lambda panel: (len(panel["enzymes"]), panel["objectives"]["fragments"])):
        if not panel["unseparated"]:
            by_count.setdefault(len(panel["enzymes"]), panel)
    rows = [
        (count, f"{panel['objectives']['fragments']:.2f}", f"{panel['weighted_sum']:.4f}", panel["solution"])
        for count, panel in by_count.items()
    ]
    choices = "Best fully separating panel at each count\n" + table(("enzymes", "fragments", "F", "panel"), rows)
    return paragraphs(_recommendation(best), choices if rows else None)


def _recommendation(best: "Solution") -> str:
    gel, figures = best["gel"], f"{best['objectives']['fragments']:.2f} fragments in its busiest lane"
    limits = "" if gel["name"] == "exact" else f" (bands from {gel['floor']} bp, {gel['percent']:g}% apart)"
    where = f"on the {gel['name']} gel{limits}"
    if best["unseparated"]:
        return (
            f"No panel was found that separates all {best['types']} types {where}.\n"
            f"Closest panel: {best['solution']}\n"
            f"  It leaves {best['unseparated']} types confused. Allow more enzymes, or use a finer gel."
        )
    types = "every type that any enzyme can" if best["inseparable"] else f"all {best['types']} types"
    return (
        f"Recommended panel: {best['solution']}\n"
        f"  It separates {types} {where}.\n"
        f"  F = {best['weighted_sum']:.4f}, with a mean of {figures}."
    )
