"""What a dry run says of a study."""

from dataclasses import dataclass

from ..base.text import counted
from .contest import Contest
from .wording import UNEQUAL_BUDGETS, too_few_seeds


@dataclass(frozen=True)
class StudySize:
    """Its fields are what `--dry-run --json` prints."""

    configurations: int
    repeats: int  # combinations that are left out, because they only repeat another
    seeds: int
    runs: int
    done: int
    failed: int  # stored runs that will be tried again
    evaluations: int | None  # the most that all runs can spend, if that is known
    warning: str | None
    notes: list[str]
    instances: int
    is_race: bool  # if so, `runs` is the most that it makes

    @classmethod
    def of(cls, contests: list[Contest], left: int, failed: int, notes: list[str]) -> "StudySize":
        design, configurations = contests[0].design, contests[0].configurations
        budgets = [
            [configurations[number].most_evaluations for number in own] for one in contests for own in one.numbers.T
        ]
        known = [budget for group in budgets for budget in group if budget is not None]
        candidates, runs = sum(len(one.numbers) for one in contests), len(configurations) * design.seeds
        if not design.evaluations and any(map(_may_differ, budgets)):
            notes = [*notes, "The runs may spend unequal numbers of evaluations. Set evaluations = N to level them."]
        return cls(
            configurations=candidates,
            repeats=0 if design.design == "one_at_a_time" else len(design.choices()) - candidates,
            seeds=design.seeds,
            runs=runs,
            done=runs - left,
            failed=failed,
            evaluations=design.seeds * sum(known) if len(known) == len(configurations) else None,
            warning=too_few_seeds(max(map(len, budgets)), design),
            notes=notes,
            instances=len(design.instance_list) if design.instances else 0,
            is_race=design.race,
        )

    def __str__(self) -> str:
        line = counted(self.configurations, "configuration")
        line += f" on {counted(self.instances, 'instance')}" if self.instances else ""
        line += f" by {counted(self.seeds, 'seed')}: "
        line += f"a race of up to {counted(self.runs, 'run')}" if self.is_race else counted(self.runs, "run")
        if self.evaluations:
            line += f", of at most {self.evaluations:,} evaluations in all."
        else:
            line += ", whose evaluations are not known beforehand."
        if self.done:
            line += f" {self.done:,} are done."
        if self.failed:
            line += f" {self.failed:,} had failed, and will be tried again."
        if self.repeats:
            line += f" Left out are {self.repeats:,} combinations that only repeat another."
        return "\n\n".join(filter(None, [line, *self.notes, self.warning]))


def _may_differ(budgets: list[int | None]) -> bool:
    known = [budget for budget in budgets if budget is not None]
    return len(budgets) > 1 and (len(known) < len(budgets) or max(known) > UNEQUAL_BUDGETS * min(known))
