"""A study's ranking as a table, for the terminal and the page alike."""

from typing import Any


def shown(value: float | None, digits: int = 4) -> str:
    return "-" if value is None else f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.{digits}g}"


def ranking_table(found: dict[str, Any]) -> tuple[str, list[str], list[list[str]]]:
    measure, target = found["measure"].replace("_", " "), shown(found["target"], 6)
    caption = (
        f"{measure}, {'higher' if found['higher_is_better'] else 'lower'} is better; success is a score of "
        f"{target if found['is_target_given'] else f'{target}, the best seen'}; all alike: p = {found['overall_p']:.2g}"
    )
    beside = ["train_error"] * (found["measure"] == "test_error")
    header = ["#", "median", "95% interval", *(name.replace("_", " ") for name in beside), "success"]
    header += ["evaluations to it", "effect", "p (Holm)", "configuration"]
    rows = [
        [
            str(one["configuration"]),
            shown(one["median"]),
            " to ".join(map(shown, one["interval"])),
            *(shown(one["medians"][name]) for name in beside),
            f"{one['success_rate']:.0%}",
            shown(one["evaluations_to_target"]),
            f"{one['effect']:.2f}" if place else "",
            f"{one['p']:.2g}" + " worse" * one["is_worse"] if place else "",
            one["label"],
        ]
        for place, one in enumerate(found["ranking"])
    ]
    return caption, header, rows
