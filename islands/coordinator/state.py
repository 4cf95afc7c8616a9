"""The state of a whole run, and the stretches of work that take it from one state to the next."""

from dataclasses import dataclass, field

import numpy as np

from ...base.arrays import Array
from ...operators.strategies.state import State, empty
from ..island.archive import EMPTY, Archive
from ..island.messages import NOISE, Evaluated, IslandState, Migrants, Report


@dataclass(slots=True)
class Segment:
    """Every island's report on the same generations."""

    first: int
    last: int
    reports: list[Report]
    in_transit: list[Migrants]
    repeats: Evaluated | None = None  # after the last generation, the evaluations that measured the best again


class Allocation(State):
    """The islands' paces for an epoch, and what the next review needs to know. Most arrays are by island."""

    paces: Array
    spent: Array  # evaluations, before the epoch
    rounds: Array
    sizes: Array  # the mean of recent rounds
    ledger: Array = empty()  # of their gains over the best `standing`
    standing: Array = empty()
    paces_ahead: Array | None = None  # for the epoch after, where migrants are late
    is_opening: Array | None = None  # with a batch: it has the largest opening share, and has gained in every epoch


class Convergence(State):
    """What the run was like when it was last looked at."""

    at: int = 0  # evaluations
    front: Array | None = None
    violation: Array = empty()
    has_converged: bool = False  # whether it had gained nothing since the look before
    is_varied: bool = False  # whether it has seen two values
    is_flat: bool = False  # whether it is known to have seen only one
    score_at: int = -1  # the generation at which its best score was
    score: float = np.inf
    gained_little: bool = False


@dataclass(frozen=True, eq=False)
class RunState:
    """The whole run after one generation: what a checkpoint holds. With no `islands`, it has yet to start."""

    islands: list[IslandState] = field(default_factory=list)
    in_transit: list[Migrants] = field(default_factory=list)
    front: Archive = field(default_factory=lambda: EMPTY)
    best: Archive = field(default_factory=lambda: EMPTY)
    island_bests: list[Archive] = field(default_factory=list)  # of one row each, or none where nothing was found
    optima: Archive = field(default_factory=lambda: EMPTY)  # distinct ones among real numbers, as islands sent them
    improved: int = 0  # the generation of the newest point on the front
    failed: int = 0  # evaluations that raised, timed out or gave NaN
    seconds: float = 0.0
    allocation: Allocation | None = None
    convergence: Convergence = field(default_factory=Convergence)
    is_cut_short: bool = False  # evaluations were called off in mid-generation
    unlogged: int = 0  # evaluations in no island's round: repeats of a noisy best, or parts of a round called off
    stopped_by: str | None = None

    @property
    def generation(self) -> int:
        """The generation that every island has reached, whether or not it did a round in it."""
        return self.islands[0].generation if self.islands else -1

    @property
    def last_round(self) -> int:
        """The last generation in which any island did a round."""
        return max((island.last_round for island in self.islands), default=0)

    @property
    def evaluations(self) -> int:
        """Of all islands together."""
        return sum(island.evaluations for island in self.islands) + self.unlogged

    @property
    def noise(self) -> float:
        """As `Plan.noise`."""
        return float(self.islands[0].memory.get(NOISE, 0.0)) if self.islands else 0.0

    @property
    def can_continue(self) -> bool:
        """Whether a run with a larger budget would pass through this state too, so that it may be checkpointed."""
        return not (self.unlogged or any(island.is_halted for island in self.islands))
