"""How a table was used, in words: which rows were held out and why, and what was left out."""

from typing import TYPE_CHECKING, Any

from ...base.text import counted

if TYPE_CHECKING:
    from ...islands import Solution


def percent(share: float | None) -> str:
    """Such as 12.5%, or a dash."""
    return "-" if share is None else f"{share:.1%}"


def held_out_rows(best: "Solution", folds: int = 0) -> str:
    """`folds` is the number of parts, if the search was cross-validated."""
    how: dict[str, Any] = best.get("hold_out") or {"cause": None, "time": None}  # format 1 split by row
    lines = []
    if best["test_rows"]:
        rows = f"{best['test_rows']:,} of {best['test_rows'] + best['train_rows']:,} rows were held out"
        if how["time"]:
            lines.append(f"{rows}: the latest by {how['time']!r}, from {how['since']} on.")
        else:
            lines.append(f"{rows}, {'in whole groups' if how['cause'] else 'at random'}.")
    elif not folds:
        return "Every row was used for training, so there is no test figure."
    if folds and how["time"]:
        lines.append(
            f"The search was repeated for {folds} periods of {how['time']!r}, each tested after the rows before it."
        )
    elif folds:
        lines.append(f"The whole search was repeated {folds} times, each time with another part of the rows held out.")
    if how["cause"]:
        lines += _why_in_groups(how)
    if how.get("unused_rows"):
        lines.append(
            f"{how['unused_rows']:,} further rows went unused, so that no group is both trained on and tested."
        )
    if best.get("repeated_test_rows", 0) > best["test_rows"] / 10:
        lines.append(f"{best['repeated_test_rows']:,} held-out rows equal a training row, and may be copies.")
    return "\n".join(lines)


def left_out(best: "Solution") -> str:
    """The columns and rows that the search did not get."""
    lines = [f"Left out {name!r}: {reason}." for name, reason in best["left_out"].items()]
    if best.get("can_be_kept"):
        lines.append("If such a column is a measurement after all, name it with --keep.")
    if best["unlabelled_rows"]:
        lines.append(f"Left out {counted(best['unlabelled_rows'], 'row')} in which {best['target']!r} is blank.")
    if best.get("weight"):
        lines.append(f"The fit and the figures count each row by its {best['weight']!r}.")
    return "\n".join([*lines, *best.get("notes", ())])


def _why_in_groups(how: dict[str, Any]) -> list[str]:
    columns, groups = " and ".join(map(repr, how["columns"])), counted(how["groups"], "group")
    if how["cause"] == "copies":
        return [
            f"{how['grouped_rows']:,} rows have an exact copy, far more than chance would make.",
            "Copies stay on one side, or the formula could recall them.",
        ]
    kept = f"Rows with the same {columns} stay on one side ({groups})."
    if how["cause"] == "given":
        return [kept]
    why = "The column's name suggests" if how["cause"] == "named" else "They are so alike as to suggest"
    return [kept, f"{why} one subject, whom the formula could recall. If that is wrong, use --group or --keep."]
