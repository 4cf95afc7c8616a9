"""What a study's folder keeps of a configuration, and how its runs are told apart."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class RunId(NamedTuple):
    """One run of a study."""

    configuration: int
    seed: int


@dataclass(frozen=True, eq=False)
class Record:
    """An entry of `study.json`."""

    values: dict[str, Any]  # by grid key, its label; None where the key does not apply
    choice: dict[str, Any]  # the grid's values that made it
    problem: str
    objectives: list[str]
    signs: list[float]  # -1 for an objective that is maximised
    monitored: list[str]  # these two as the tables name them
    statistics: list[str]
    weights: list[float]  # of the score on which it is compared
    settings: dict[str, Any]  # its whole run file, but for the seed
    identity: dict[str, Any]  # all that its results depend on, but the seed
    files: dict[str, str]  # digests of the user's files of code
    seed_offset: int = 0  # that its instance adds to a row's seed
    is_migrated: bool = False  # whether an earlier release stored it, under rules that may have changed since

    @property
    def outlasts_failures(self) -> bool:
        """Whether its runs go on when an evaluation raises or runs out of time."""
        fitness = self.settings["fitness"]
        return fitness["on_error"] == "rank_last" or "timeout" in fitness

    @property
    def score_sign(self) -> float:
        """-1 if a higher score is better, as it is for a single objective that is maximised."""
        return self.signs[0] if len(self.signs) == 1 else 1.0
