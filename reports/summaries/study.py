"""A study, in words. Each function takes the content of its `analysis.json`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...base.storage import Folder
from ...base.storage.analysis import Analysis, analysis_of
from ...base.text import counted
from .ranking_table import SHOWN_IN_TERMINAL, instances_table, overview_table, ranking_table
from .sections import Block, Section, terminal_text
from .text import json_text

if TYPE_CHECKING:
    from ..charts import Chart

METHOD = [
    "Every configuration ran on the same seeds, and they are ordered by their mean rank over those seeds.",
    "Friedman's test asks whether they differ at all. Each is then compared with the first by Wilcoxon's signed-rank "
    "test, with Holm's correction for all pairs, at the 5% level. The effect is the rank-biserial correlation: 1 if "
    "the first wins on every seed, and 0 if neither does better.",
]
SCREEN_LINES, MOST_CHARTED = 48, 12


def study_summary(folder: Folder, summary: Mapping[str, Any], as_json: bool) -> str:
    """What a command prints of a study."""
    if as_json:
        return json_text({**summary, "notes": analysis_of(summary).notes_in(folder), "folder": str(folder)})
    opening = Section("", [f"{study_heading(summary)} For charts: skerry report {folder}"])
    return terminal_text([opening, *study_sections(folder, summary)])


def study_heading(summary: Mapping[str, Any]) -> str:
    """The size of the study, and how much of it failed."""
    analysis = analysis_of(summary)
    size = counted(analysis.configurations, "configuration")
    size += f" on {counted(analysis.instances, 'instance')}" if analysis.instances else ""
    design = analysis.design.replace("_", " ") + (", raced" if analysis.is_race else "")
    size += f" by {counted(analysis.seeds, 'seed')} ({design})"
    if analysis.planned:
        return (
            f"{size}: not finished, and this is the ranking after {analysis.runs:,} of {analysis.planned:,} runs, "
            f"{analysis.failed:,} failed. If it was stopped, the same command continues it."
        )
    return f"{size}: {counted(analysis.runs, 'run')}, {analysis.failed:,} failed."


def study_sections(folder: Folder, summary: Mapping[str, Any]) -> list[Section]:
    """Any notes, and then a ranking and a conclusion for each problem."""
    analysis = analysis_of(summary)
    notes = analysis.notes_in(folder)
    sections = [Section("Notes", ["\n".join(notes)])] if notes else []
    problems = analysis.problems
    is_bare = len(problems) > 1 and all(len(found.ranking) == 1 for found in problems)
    lines = sum(min(len(found.ranking), SHOWN_IN_TERMINAL) + len(found.conclusion) + 4 for found in problems)
    is_long = len(problems) > 1 and (is_bare or lines > SCREEN_LINES)
    if is_long:
        failure = next((f"The first failure: {found.first_failure}" for found in problems if found.failed), None)
        advice = "Each problem is ranked apart, in the report. For one verdict, list them under [instances]."
        sections.append(Section("Overview", [overview_table(problems), failure, None if is_bare else advice]))
    if not is_bare:
        sections += [_problem_section(folder, analysis, place, is_long) for place in range(len(problems))]
    return [*sections, Section("Method", METHOD, only_in="page")]


def _problem_section(folder: Folder, analysis: Analysis, place: int, is_long: bool) -> Section:
    found = analysis.problems[place]

    def charts() -> list["Chart"]:
        from ..study_charts import study_charts

        suffix = f"-{place + 1}" if len(analysis.problems) > 1 else ""
        return study_charts(folder, found, analysis.seed_list, suffix) if place < MOST_CHARTED else []

    blocks: list[Block | None] = [ranking_table(found), instances_table(found), "\n".join(found.conclusion)]
    return Section(found.problem, blocks, charts, only_in="page" if is_long else None)
