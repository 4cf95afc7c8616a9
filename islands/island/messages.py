"""What passes between the coordinator, the islands and the evaluator. All of it is treated as immutable."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...base.arrays import Array
from ...operators import Population
from ...problems import Evaluation
from .archive import Archive
from .late import Late, Leeway, Partial

EMPTY_ASKS_OF_IDLE = 20
RESTING = "resting/"  # in an island's memory, what the strategy at work does not own
NOISE = f"{RESTING}noise"


@dataclass(slots=True)
class IslandState:
    """All that an island is after a generation, so that any process can carry on from it."""

    generation: int
    evaluations: int
    population: Population
    random: Array
    memory: dict[str, Array]
    rounds: int = 0
    last_round: int = 0  # its generation
    credit: float = 0.0  # evaluations granted but not spent; it is negative after a round that took more
    empty_asks: int = 0  # in a row
    is_restarted: bool = False  # without its memory, so that it has yet to take in the earlier evaluations
    is_halted: bool = False  # by the end of the budget, the target or the clock: nothing can carry on from here
    emigrants: Population | None = None  # at the end of an epoch, if its strategy chooses them

    @property
    def late(self) -> list[int]:
        """The numbers of the evaluations that it has gone on without."""
        return [int(number) for number in Late.within(self.memory).numbers]

    @property
    def is_idle(self) -> bool:
        """Whether its strategy seems to have nothing left to try."""
        return self.empty_asks >= EMPTY_ASKS_OF_IDLE


@dataclass(slots=True)
class Migrants:
    """Copies of some individuals of one island."""

    source: int
    sent: int  # the generation
    population: Population  # in the sender's view


class Paid(NamedTuple):
    """A round, or its first rows, that an earlier attempt at a job has evaluated."""

    remaining: float  # what the strategy was told was left, by which it may have gone
    checksum: int  # of the genomes that it asked for
    evaluation: Evaluation | Partial | None  # None if the job ended before it


@dataclass(slots=True)
class Job:
    """Take an island from `state`, or from nothing, to the generation `until`."""

    island: int
    state: IslandState | None
    until: int
    arrivals: list[Migrants]
    pace: float = math.inf  # the evaluations granted for each generation
    cap: float = math.inf  # the most that the island may have spent since the run began
    seconds_left: float = math.inf
    is_recorded: bool = False
    paid: Sequence[Paid] = ()
    may_cut: bool = True  # whether a round that does not fit under the cap is evaluated in part, or not at all
    noise: float = 0.0  # as `Plan.noise`
    is_last: bool = False  # if so, it asks for nothing, and waits for its late genomes

    @property
    def first(self) -> int:
        """Its first generation."""
        return self.state.generation + 1 if self.state else 0


@dataclass(slots=True)
class Request:
    """The genomes of one round, for the evaluator."""

    island: int
    generation: int
    first: int  # the number of the first genome among the island's evaluations, from 0
    view: str | None
    genomes: Array
    first_rows: Evaluation | None = None  # that an earlier attempt at the job has evaluated
    leeway: Leeway | None = None  # of an island's round
    is_repeat: bool = False  # whether it measures known genomes again, so that no cache may answer


class FailedGenome(NamedTuple):
    """An evaluation that raised, timed out or returned no number."""

    generation: int
    island: int
    solution: str
    error: str


class Evaluated(NamedTuple):
    """Rows for the record of evaluations."""

    generations: Array  # (n,)
    genomes: Array  # (n, width), packed, in the problem's common space
    evaluation: Evaluation


@dataclass(slots=True)
class Report:
    """What an island did in one job."""

    state: IslandState
    generations: Array  # (rounds,): those in which it did a round
    rows: Array  # (rounds, columns): see `generation_log.log_columns`
    operator_counts: Array  # (rounds, operators, 2): tries and successes
    front: Archive
    best: Archive
    kept: Array  # per arrived migrant
    failed: int  # evaluations that raised, timed out or gave NaN
    failures: list[FailedGenome]
    evaluated: list[Evaluated]
    is_cut_short: bool  # its evaluations were called off
    wanted: int  # the cap under which it would have gone on, if it has met its own; else 0
    paid: list[Paid]  # in either of those cases, so that the job can be done again without paying twice
    seconds: float
    loading_seconds: float
    is_from_elsewhere: bool = False
    arrivals: Sequence[Migrants] = ()  # its job's, which the coordinator adds to spare them the way back


class JobError(NamedTuple):
    """What stopped a job. Of several, the run raises the first by generation and island."""

    generation: int
    island: int
    error: Exception

    def comes_before(self, generation: int, island: int) -> bool:
        return (self.generation, self.island) < (generation, island)


Outcome = tuple[Job, Report | JobError]
