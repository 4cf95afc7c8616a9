"""A study's conclusions in plain words."""

from typing import NamedTuple

from ..base.storage import Folder
from ..base.storage.analysis import Findings, Ranked
from ..base.text import counted
from .design import Design
from .labels import text_of
from .statistics import ALPHA, seeds_needed

MOST_NAMED = 8
UNEQUAL_BUDGETS = 1.1
NOTHING_COMPARED = (
    "Each configuration is a problem of its own, so nothing is compared. To see what a model's inputs do, use "
    "skerry sweep. To tune a search on all these problems, list them under [instances]."
)


class WithoutFailures(NamedTuple):
    """What the comparison comes to on the blocks on which no run failed."""

    blocks: int
    leader: int | None  # the configuration that then ranks first
    beaten: int
    is_same: bool  # whether it is the same leader, beating the same others


def too_few_seeds(configurations: int, design: Design) -> str | None:
    """A warning if not even a win on every seed would be significant."""
    needed, seeds = -(-seeds_needed(configurations, design.race) // len(design.instance_list)), design.seeds
    if seeds >= needed:
        return None
    return (
        f"{seeds} seed{'s are' if seeds > 1 else ' is'} too few for any difference between two of {configurations} "
        f"configurations to be significant. Use at least {needed}."
    )


def conclusion(found: Findings, check: WithoutFailures | None, design: Design, folder: Folder) -> list[str]:
    """The lines that end one problem's analysis. Whatever qualifies the verdict comes before it."""
    lines, measure = _failures(found, check, folder), found.measure.replace("_", " ")
    if found.infeasible:
        lines.append(f"{counted(found.infeasible, 'run')} found nothing feasible, and count as the worst.")
    if found.ranking[0].median is None:
        return [*lines, f"Even the first configuration has no {measure} on half of its seeds, so none is recommended."]
    low, high = found.budgets
    if high > UNEQUAL_BUDGETS * low and not design.evaluations and not measure.startswith("evaluations"):
        lines.append(f"Budgets differ, from {low:,.0f} to {high:,.0f} evaluations. Set evaluations = N to level them.")
    lines += _verdict(found, design) + _instances(found) + _factors(found, design)
    if folder.durable and found.run_file:
        lines.append(f"The run file to use is {folder}/{found.run_file}")
    return lines


def _failures(found: Findings, check: WithoutFailures | None, folder: Folder) -> list[str]:
    lines = []
    if found.failed:
        affected = sorted((one for one in found.ranking if one.failed), key=lambda one: -one.failed)
        where = _some([f"{one.failed:,} of #{one.configuration}" for one in affected], ", ")
        again = " The same command tries them again." if folder.durable else ""
        lines.append(f"{counted(found.failed, 'run')} failed ({where}), so this conclusion is provisional.{again}")
        lines.append(f"The first failure: {found.first_failure}")
        lines.append(f"A failed run counts as the worst, which says nothing of its search.{_dependence(check, found)}")
    if found.failed_evaluations:
        lines.append(f"{counted(found.failed_evaluations, 'evaluation')} failed within runs that went on.")
    return lines


def _dependence(check: WithoutFailures | None, found: Findings) -> str:
    if check is None:
        return ""
    noun = "block" if found.instances else "seed"
    if not check.blocks:
        return f" The ranking rests on that, as no {noun} is without a failure."
    whole = f"the {counted(check.blocks, noun)} without a failure"
    if check.is_same:
        return f" The verdict is the same on {whole}, though failures can hide a difference."
    return f" The verdict rests on that: on {whole}, #{check.leader} ranks first and beats {check.beaten or 'none'}."


def _verdict(found: Findings, design: Design) -> list[str]:
    leader, *others = found.ranking
    named = _name(leader)
    if not found.instances:
        named += f", with a median {found.measure.replace('_', ' ')} of {leader.median:.5g}"
    if not found.is_final:
        comma = "" if found.instances else ","
        return [f"So far {named}{comma} ranks first. Differences are tested when the study ends."]
    if not others:
        return [f"There is nothing to compare: the only configuration is {named}."]
    rivals = [one for one in others if not one.is_dropped]
    alike, dropped = [one for one in rivals if not one.is_worse], len(others) - len(rivals)
    stayed = " that stayed in the race" if dropped else ""
    if found.has_winner:
        lines = [f"The best configuration is {named}. It is significantly better than every other{stayed}."]
    elif dropped or len(alike) < len(rivals):
        beaten = sum(one.is_worse for one in others)
        beats = f" It beats {beaten} of the others." if beaten else ""
        lines = [
            f"The configuration that ranks first is {named}.{beats}",
            f"{len(alike)}{stayed} cannot be told from it: {_some(list(map(_name, alike)), '; ')}.",
        ]
    else:
        differ = "They differ, but these seeds cannot say which is best"
        verdict = differ if found.overall_p < ALPHA else "The configurations do not differ significantly"
        lines = [f"{verdict}. The one that ranks first is {named}."]
        lines += filter(None, [too_few_seeds(len(found.ranking), design)])
    if dropped:
        lines.append(
            f"The race dropped {dropped} that fell behind, which is no proof. --no-race makes their other runs."
        )
    return lines


def _instances(found: Findings) -> list[str]:
    if not found.instances or len(found.ranking) < 2:
        return []
    behind = [one for one in found.instances if one.rival is not None]
    lines = [] if behind else ["No other is ahead of it on any instance."]
    for loses, words in ((True, "It loses significantly on"), (False, "It is behind, perhaps by chance, on")):
        if names := [f"{one.label} (to #{one.rival})" for one in behind if one.loses == loses]:
            lines.append(f"{words} {_some(names, '; ')}.")
    return lines


def _factors(found: Findings, design: Design) -> list[str]:
    if len(found.factors) < 2:
        return []
    matter = [f"{one.key} (best: {text_of(one.best)})" for one in found.factors if one.matters]
    rest = [one.key for one in found.factors if not one.matters]
    lines = []
    if matter:
        lines.append(f"What matters, most first: {'; '.join(matter)}.")
    if rest:
        lines.append(f"No significant effect: {', '.join(rest)}.")
    if len(matter) > 1 and design.design == "one_at_a_time":
        lines.append("These best values were each tried alone. Try them together in a grid.")
    return lines


def _some(items: list[str], separator: str) -> str:
    more = [f"and {len(items) - MOST_NAMED} more"] if len(items) > MOST_NAMED else []
    return separator.join(items[:MOST_NAMED] + more)


def _name(entry: Ranked) -> str:
    return f"#{entry.configuration} ({entry.label})"
