"""The commands for any kind of run."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from ..reports.summaries.run import summary_of
from ..reports.summaries.study import study_summary
from ..reports.summaries.text import json_text, paragraphs
from .options import Changes, Json, RunFolder, Search, Where, parse_changes, spread
from .panels import with_bench_files
from .tables import Size


@spread
def run(
    problem: Annotated[str, Argument(metavar="PROBLEM", help="A built-in, FILE.py:NAME, or a run file FILE.toml.")],
    search: Search,
) -> str:
    """Search a problem."""
    return summary_of(with_bench_files(search.evolve(problem)), search.as_json)


@spread
def resume(
    folder: RunFolder,
    generations: Annotated[int | None, Option(help="Extend the run to this many in all.")] = None,
    evaluations: Annotated[int | None, Option(help="Extend the run to this many in all.")] = None,
    accept_code: Annotated[bool, Option("--accept-code", help="Go on although your code has been edited.")] = False,
    changes: Changes = None,
    *,
    where: Where,
    as_json: Json = False,
) -> str:
    """Continue an interrupted run, or extend a finished one."""
    from ..islands import resume

    result = resume(
        folder, generations=generations, evaluations=evaluations, accept_code=accept_code, progress=True,
        **asdict(where), **parse_changes(changes or []),
    )  # fmt: skip
    return summary_of(with_bench_files(result), as_json)


def show(
    folder: RunFolder,
    weights: Annotated[
        str | None, Option(help="Choose from the front again, by one weight per objective: 0.5,0.35,0.15.")
    ] = None,
    size: Size = None,
    front: Annotated[bool, Option("--front", help="List the whole Pareto front.")] = False,
    as_json: Json = False,
) -> str:
    """Print a study, or a run: finished, under way or interrupted."""
    from ..base.storage import Folder
    from ..base.storage.analysis import MANIFESTS
    from ..islands import open_run

    if any(map(Folder(folder).exists, MANIFESTS)):
        from ..studies import open_study

        study = open_study(folder)
        return study_summary(study.folder, study.summary, as_json)
    result = open_run(folder)
    if weights is not None:
        parts = weights.replace(",", " ").split()
        result = result.reweighed(parse_changes(parts) if "=" in weights else parts)
    if size is not None:
        from ..applications.models import formula_of

        result = result.choosing(formula_of(result, size))
    return summary_of(result, as_json, whole_front=front)


def report(folder: Annotated[str, Argument(metavar="RUN|STUDY", help="A run's or a study's folder.")]) -> str:
    """Write report.html, and its figures as PNG and SVG."""
    from ..reports.api import report

    return f"The report is {report(folder)}"


def list_built_in(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Describe this one, with its settings.")] = None,
    as_json: Json = False,
) -> str:
    """List the built-in problems, presets and operators."""
    from .listing import entries_named, listing, overview, page

    if name is None and as_json:
        return json_text({group: [one.as_json() for one in own] for group, own in listing().items()})
    if name is None:
        return overview(listing())
    entries = entries_named(name)
    return json_text([one.as_json() for one in entries]) if as_json else paragraphs(*map(page, entries))
