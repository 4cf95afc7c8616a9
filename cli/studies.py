"""The commands for parameter studies."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Argument, Context, Exit, Option

from ..reports.summaries.run import summary_of
from ..reports.summaries.study import study_summary
from ..reports.summaries.text import json_text
from .errors import FAILURE
from .options import Address, Backend, Changes, Json, Workers, new_folder, parse_changes


def sweep(
    problem: Annotated[str, Argument(metavar="PROBLEM", help="FILE.py:NAME, or a run file FILE.toml.")],
    design: Annotated[str, Option(metavar="effects|grid|latin|sobol|FILE", help="The points to evaluate.")] = "effects",
    evaluations: Annotated[int | None, Option(help="In all. [default: 1,024 points, or groups of them]")] = None,
    levels: Annotated[str | None, Option(metavar="N|NAME=N,...", help="Of each number in a grid. [default: 5]")] = None,
    repeats: Annotated[int | None, Option(help="Of each point, for a noisy model.")] = None,
    seed: Annotated[int | None, Option(help="Drawn and printed if not given.")] = None,
    out: Annotated[str | None, Option(metavar="DIR", help="A new folder for the sweep. [default: under runs/]")] = None,
    workers: Workers = None,
    backend: Backend = "auto",
    address: Address = None,
    changes: Changes = None,
    as_json: Json = False,
) -> str:
    """Evaluate a model over a design, and say which variables matter."""
    from ..studies import sweep

    settings: dict[str, Any] = {"design": design, "evaluations": evaluations, "repeats": repeats, "seed": seed}
    if levels:
        settings |= (
            {"levels": parse_changes(levels.split(","))} if "=" in levels else parse_changes([f"levels={levels}"])
        )
    result = sweep(
        problem, out=out or new_folder(problem), workers=workers, backend=backend, address=address, progress=True,
        **settings | parse_changes(changes or []),
    )  # fmt: skip
    return summary_of(result, as_json)


def study(
    context: Context,
    file: Annotated[Path, Argument(metavar="FILE.toml", help="A study file.")],
    seeds: Annotated[int | None, Option(help="How many, in place of the file's.")] = None,
    race: Annotated[
        bool | None, Option("--race/--no-race", help="Whether losers are dropped, in place of the file's.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check it and print its size; run nothing.")] = False,
    out: Annotated[str | None, Option(metavar="DIR", help="The study's folder. [default: runs/FILE]")] = None,
    accept_code: Annotated[bool, Option("--accept-code", help="Continue although your code was edited.")] = False,
    workers: Workers = None,
    backend: Backend = "auto",
    address: Address = None,
    as_json: Json = False,
) -> str:
    """Run a parameter study, or continue it. The status is 1 if any run failed."""
    from ..islands import Display
    from ..studies import StudyProgress, size_of, study

    out = out or str(Path("runs", file.stem))
    size = size_of(file, out=out, seeds=seeds, race=race, accept_code=accept_code)
    if dry_run:
        return json_text(asdict(size)) if as_json else str(size)
    print(size, file=sys.stderr)
    with Display() as display:

        def show(progress: StudyProgress) -> None:
            done, total = progress.done, progress.total
            display.show(f"{done:,} of {total:,} runs", done / total, progress.seconds_left)

        finished = study(
            file,
            out=out,
            seeds=seeds,
            race=race,
            workers=workers,
            backend=backend,
            address=address,
            progress=show,
            accept_code=accept_code,
        )
    if finished.analysis.failed:
        context.call_on_close(_fail)  # once the summary has been printed
    return study_summary(finished.folder, finished.summary, as_json)


def repeat(
    folder: Annotated[str, Argument(metavar="STUDY", help="A study's folder.")],
    configuration: Annotated[int, Option(help="Its number in the study.")],
    seed: Annotated[int, Option(help="The row's seed.")],
    out: Annotated[str | None, Option(metavar="DIR", help="A new folder for the run. [default: under runs/]")] = None,
    workers: Workers = None,
    backend: Backend = "auto",
    address: Address = None,
    as_json: Json = False,
) -> str:
    """Repeat one row of a study as a full run."""
    from ..islands import Display
    from ..studies import open_study

    out = out or new_folder(f"configuration-{configuration}")
    with Display() as display:
        result = open_study(folder).repeat(
            configuration, seed, out=out, workers=workers, backend=backend, address=address, progress=display
        )
    return summary_of(result, as_json)


def _fail() -> NoReturn:
    raise Exit(FAILURE)
