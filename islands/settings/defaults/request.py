"""What a default archipelago may depend on."""

from dataclasses import dataclass

from ....problems import Problem


@dataclass(frozen=True)
class Request:
    """A problem, and the few settings that shape its archipelago."""

    problem: Problem
    islands: int | None  # None leaves their number to the archipelago, which lists no more recipes than islands
    batch: int  # 1 unless evaluations run side by side

    @property
    def is_spread(self) -> bool:
        """Whether there are to be several islands that are all at work, each as if on a core of its own."""
        return (self.islands or 1) > 1
