"""The commands for parameter studies."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Argument, Context, Exit, Option

from ..base.text import tell
from ..reports.summaries.run import summary_of
from ..reports.summaries.study import study_summary
from ..reports.summaries.text import json_text
from .errors import FAILURE
from .options import Changes, Json, Out, Seed, Where, new_folder, parse_changes, spread


@spread
def sweep(
    problem: Annotated[str, Argument(metavar="PROBLEM", help="FILE.py:NAME, or a run file FILE.toml.")],
    design: Annotated[str, Option(metavar="effects|grid|latin|sobol|FILE", help="The points to evaluate.")] = "effects",
    evaluations: Annotated[
        int | None, Option(help="How many to make in all. [default: 1,024 points, or groups of them]")
    ] = None,
    levels: Annotated[
        str | None, Option(metavar="N|NAME=N,...", help="How many values a grid gives each number. [default: 5]")
    ] = None,
    repeats: Annotated[int | None, Option(help="How often each point is evaluated, for a noisy model.")] = None,
    seed: Seed = None,
    out: Out = None,
    *,
    where: Where,
    changes: Changes = None,
    as_json: Json = False,
) -> str:
    """Evaluate a model over a design, and say which variables matter."""
    from ..studies import sweep

    settings: dict[str, Any] = {"design": design, "evaluations": evaluations, "repeats": repeats, "seed": seed}
    if levels and "=" in levels:
        settings["levels"] = parse_changes(levels.split(","))
    elif levels:
        settings |= parse_changes([f"levels={levels}"])
    settings |= parse_changes(changes or [])
    result = sweep(problem, out=out or new_folder(problem), progress=True, **asdict(where), **settings)
    return summary_of(result, as_json)


@spread
def study(
    context: Context,
    file: Annotated[Path, Argument(metavar="FILE.toml", help="A study file.")],
    seeds: Annotated[int | None, Option(help="How many seeds to run, whatever the file says.")] = None,
    race: Annotated[
        bool | None, Option("--race/--no-race", help="Whether losers are dropped, whatever the file says.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check it and print its size; run nothing.")] = False,
    out: Annotated[str | None, Option(metavar="DIR", help="The study's folder. [default: runs/FILE]")] = None,
    accept_code: Annotated[bool, Option("--accept-code", help="Continue although your code was edited.")] = False,
    *,
    where: Where,
    as_json: Json = False,
) -> str:
    """Run a parameter study, or continue it. The status is 1 if any run failed."""
    from ..islands import Display
    from ..studies import StudyProgress, size_of, study

    out = out or str(Path("runs", file.stem))
    asked: dict[str, Any] = {"out": out, "seeds": seeds, "race": race, "accept_code": accept_code}
    size = size_of(file, **asked)
    if dry_run:
        return json_text(asdict(size)) if as_json else str(size)
    tell(str(size))
    with Display() as display:

        def show(progress: StudyProgress) -> None:
            done, total = progress.done, progress.total
            display.show(f"{done:,} of {total:,} runs", done / total)

        finished = study(file, progress=show, **asked, **asdict(where))
    if finished.analysis.failed:
        context.call_on_close(_fail)  # once the summary has been printed
    return study_summary(finished.folder, finished.summary, as_json)


@spread
def repeat(
    folder: Annotated[str, Argument(metavar="STUDY", help="A study's folder.")],
    configuration: Annotated[int, Option(help="Its number in the study.")],
    seed: Annotated[int, Option(help="The row's seed.")],
    out: Out = None,
    *,
    where: Where,
    as_json: Json = False,
) -> str:
    """Repeat one row of a study as a full run."""
    from ..studies import open_study

    out = out or new_folder(f"configuration-{configuration}")
    result = open_study(folder).repeat(configuration, seed, out=out, progress=True, **asdict(where))
    return summary_of(result, as_json)


def _fail() -> NoReturn:
    raise Exit(FAILURE)
