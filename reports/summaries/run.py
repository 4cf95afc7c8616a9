"""A run, in words: the heading that every kind shares, the kind's own answer, and then the search."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...base.text import counted
from .classifier import classifier_sections
from .features import selection_sections
from .fit import fit_sections
from .generic import front_table, generic_sections
from .panel import panel_sections
from .regressor import regressor_sections
from .sections import Code, Section, Table, terminal_text
from .sweep import sweep_sections
from .text import json_text

if TYPE_CHECKING:
    from ...islands import Result
    from ..charts import Chart

# By `Problem.kind`. Any other kind is worded by `generic_sections`.
SECTIONS_BY_KIND = {
    "fit": fit_sections,
    "panel": panel_sections,
    "classifier": classifier_sections,
    "regressor": regressor_sections,
    "selection": selection_sections,
}
SHOWN_ISLANDS = 8
MUCH_STRAGGLING = 0.25
PLACES = {"local": "in-process", "processes": "with workers", "ray": "on Ray", "executor": "on an executor"}
STOPS = {
    "target": "it reached the target",
    "stagnation": "it had stopped improving",
    "convergence": "it had converged. To search further, give it more evaluations",
    "flatness": "every evaluation gave the same value. Check the fitness, or give it an `initial` that does better",
    "exhaustion": "it had nothing left to try",
    "time": "its time was up",
    "callback": "the callback asked",
}


def summary_of(result: "Result", as_json: bool, whole_front: bool = False) -> str:
    """What a command prints of a run."""
    if as_json:
        from ...base.arrays import jsonable

        if result.summary["kind"] == "sweep":
            return json_text(result.summary | {"best": None, "effects": result.table("effects").to_pylist()})
        return json_text(result.summary | ({"front": jsonable(list(result.front))} if whole_front else {}))
    sections = [Section("", [f"{heading(result)}\nThe run is in {result.folder}."])]
    if whole_front:
        sections.append(Section("", [front_table(result, "Pareto front", list(result.front))]))
    return terminal_text([*sections, *run_sections(result)])


def run_sections(result: "Result") -> list[Section]:
    """The answer first, and the search and its settings last."""

    def charts() -> Sequence["Chart"]:
        from ..search_charts import search_charts

        return search_charts(result)

    if result.summary["kind"] == "sweep":
        return sweep_sections(result)
    answer = SECTIONS_BY_KIND.get(result.summary["kind"], generic_sections)(result)
    islands, has_unlike_islands = _islands_table(result), len(set(result.summary.get("strategies", ()))) > 1
    run_file = Code(result.folder.read("run.toml").decode())
    return [
        *answer,
        Section("", [_kept_folders(result)], only_in="terminal"),
        Section("The search", [islands], charts, only_in=None if has_unlike_islands else "page"),
        Section("Settings", ["This run file repeats the run.", run_file], only_in="page"),
    ]


def _kept_folders(result: "Result") -> str:
    """Those of a command. With a noisy one, or after a stop, the best that was kept may be another solution's."""
    folder, lines = result.folder, []
    note = folder.read_json("kept/best/skerry.json") if folder.exists("kept/best/skerry.json") else {}
    if note.get("genome") == result.best["genome"].tolist():
        lines.append(f"The files of the best evaluation are in {folder}/kept/best.")
    if failed := sum(name.startswith("failed-") for name in folder.names("kept")):
        lines.append(f"Those of {counted(failed, 'failed evaluation')} are in {folder}/kept.")
    return "\n".join(lines)


def _islands_table(result: "Result") -> Table | None:
    """Format 1 does not say what each island spent."""
    spent = result.summary.get("island_evaluations", ())
    if len(spent) < 2:
        return None

    def cost(count: int) -> tuple[str, str]:
        return f"{count:,}", f"{count / result.evaluations:.0%}"

    on_front = Counter(result.front.table["island"].to_pylist())
    rows: list[tuple[int | str, ...]] = []
    for island, (strategy, count) in enumerate(zip(result.summary["strategies"], spent, strict=True)):
        found = [f"{on_front[island]:,} of the front"] if len(result.front) > 1 and on_front[island] else []
        if island == result.best["island"]:
            found.insert(0, "the best solution")
        rows.append((island, strategy, *cost(count), ", ".join(found)))
    if (rest := result.evaluations - sum(spent)) > 0:
        rows.append(("-", _use_of_the_rest(result), *cost(rest), ""))
    shown = SHOWN_ISLANDS if len(spent) > SHOWN_ISLANDS else None
    return Table("What each island spent", ("island", "strategy", "evaluations", "share", "found"), rows, shown)


def _use_of_the_rest(result: "Result") -> str:
    """Of the evaluations that belong to no island's rounds."""
    if "measurements" in result.recommended:
        return "(measuring again)"
    return "(slopes for intervals)" if result.recommended.get("intervals") else "(outside the rounds)"


def heading(result: "Result") -> str:
    """What was run, how much, and why it stopped."""
    summary = result.summary
    where, is_sweep = PLACES[summary["backend"]], summary["kind"] == "sweep"
    work = (
        f"a sweep {where}"
        if is_sweep
        else f"{counted(summary['islands'], 'island')} {where}, {result.generations:,} generations"
    )
    lines = [
        f"{summary['problem']}, seed {result.seed}: {work}, "
        f"{result.evaluations:,} evaluations, {summary['seconds']:.2f} s."
    ]
    if result.about.get("noise"):
        lines.append(
            "The fitness gave two values for one genome, so it counts as noisy, and the best is measured again."
        )
    if usage := result.about.get("usage"):
        lines.append(f"Its {counted(usage['workers'], 'worker')} worked for {usage['share']:.0%} of the time.")
        if usage.get("straggling", 0) >= MUCH_STRAGGLING:
            lines.append(
                f"Rounds spent about {usage['straggling']:.0%} of their time waiting for their slowest calls. "
                '--stragglers overtake (stragglers="overtake" in Python) goes on without them, but then the seed '
                "alone no longer decides the answer: only the run's folder repeats it."
            )
    if not result.is_finished:
        workers = f" --workers {result.settings['batch']}" if "batch" in result.settings else ""
        lines.append(
            f"It has not finished, and this is {'what it shows' if is_sweep else 'its best'} so far. "
            f"If it was stopped: skerry resume {result.folder}" + workers
        )
    elif result.stopped_by in STOPS:
        lines.append(f"It stopped because {STOPS[result.stopped_by]}.")
    if summary["failed_evaluations"]:
        lines.append(
            f"{summary['failed_evaluations']:,} evaluations gave NaN, raised or timed out"
            f"{'' if is_sweep else ', and were ranked last'}. "
            "Errors are listed in failures.parquet."
        )
    return "\n".join(lines)
