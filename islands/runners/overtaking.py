"""Rounds that go on without some of their genomes, and the record by which such a run repeats exactly."""

import enum
import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from ...base.arrays import Array
from ...problems import Evaluation
from ...problems.per_genome import COSTLY_SECONDS
from ..island.archive import OUTSIDE_THE_SEARCH
from ..island.evaluator import Round
from ..island.island import Work
from ..island.late import Partial
from ..island.messages import IslandState, Job, Request
from .pool import Task

PATIENCE = 2.0  # times the median of its round, for which a call is waited for


class Haste(enum.Enum):
    NONE = "a round waits for all its genomes"
    IF_ABLE = "it goes on without the late ones, if its strategy can spare them"
    ANYWAY = "it takes them for failures until they come"


@dataclass(slots=True, eq=False)
class AtHome:
    """A round that goes piece by piece. Without `job` and `work`, no island waits for it."""

    job: Job | None
    work: Work | None
    round: Round
    opened_at: float = 0.0  # by the pool's clock, like the times below
    error: tuple[int, Exception] | None = None  # the first row that is known to stop the run, and why
    starts: dict[Task, float] = field(default_factory=dict)  # of the pieces under way
    durations: list[float] = field(default_factory=list)  # of the calls that have ended
    arrival: "Arrival | None" = None
    due: float = math.inf  # when it is to go on without its late calls

    @property
    def uncounted(self) -> int:
        """The evaluations that have ended, less those that its island has counted: none, or all once it has gone on."""
        if self.job:
            return self.round.done + len(self.arrival.added if self.arrival else ())
        return (
            0 if self.round.request.island == OUTSIDE_THE_SEARCH else self.round.done - len(self.round.request.genomes)
        )

    def overtaken_at(self) -> float:
        """When every call under way will have had its time."""
        middle = len(self.round.request.genomes) // 2
        if self.round.waiting or not self.starts or len(self.durations) <= middle:
            return math.inf
        median = sorted(self.durations)[middle]
        return max(self.starts.values()) + PATIENCE * median if median >= COSTLY_SECONDS else math.inf


@dataclass(eq=False)
class Arrival:
    """How one round ended, which timing has decided and the seed has not."""

    island: int
    first: int  # the number of its first genome
    checksum: int  # of its genomes
    late: list[int] | None = None  # the numbers that were still out. None while it is open, or if it waited for all.
    added_numbers: list[int] = field(default_factory=list)
    added: list[bytes] = field(default_factory=list)  # packed genomes from outside the island's rounds


class Overtaking:
    """Keeps the late genomes under way, and answers each island as `stored` says or else as they come in."""

    def __init__(self, stored: Iterable[Arrival], store: Callable[[Arrival], None], stores_all: bool) -> None:
        """Unless it `stores_all`, a round that had nothing late is not stored."""
        self._arrivals = {(one.island, one.first, one.checksum): one for one in stored}
        self._store, self._stores_all = store, stores_all
        self._added = -min((number for one in self._arrivals.values() for number in one.added_numbers), default=0)
        self._outside: dict[int, dict[int, tuple[AtHome, int]]] = defaultdict(dict)  # by island and number, with row

    def open(self, one: AtHome, open_alone: Callable[[Request], AtHome]) -> None:
        """Take on a round, and start whatever it may have to wait for, as after resuming."""
        request = one.round.request
        key = request.island, request.first, zlib.crc32(request.genomes.tobytes())
        assert request.leeway
        one.arrival, late = self._arrivals.get(key) or Arrival(*key), request.leeway.late
        numbers = [*late.numbers.tolist(), *one.arrival.added_numbers]
        for number, genome in zip(numbers, [*late.genomes, *self._added_to(one)], strict=True):
            if number not in self._outside[request.island]:
                self._start(request, number, genome, open_alone)

    def add(self, one: AtHome, genomes: Array, open_alone: Callable[[Request], AtHome]) -> list[AtHome]:
        """Have genomes that no strategy waits for join the island of an open round. Returns a round for each."""
        assert one.arrival
        numbers = [-1 - self._added - row for row in range(len(genomes))]
        self._added += len(genomes)
        one.arrival.added_numbers += numbers
        one.arrival.added += [genome.tobytes() for genome in genomes]
        self._store(one.arrival)
        return [self._start(one.round.request, *added, open_alone) for added in zip(numbers, genomes, strict=True)]

    def answer(self, one: AtHome, haste: Haste) -> Evaluation | Partial | None:
        """For a round that can end now. In haste, that may be before all of it is in.

        It raises what a late genome of the island has raised, if that is to stop the run.
        """
        request, arrival, leeway = one.round.request, one.arrival, one.round.request.leeway
        assert arrival
        assert leeway
        outside = self._outside[request.island]
        for owner, _ in outside.values():
            if owner.error:
                raise owner.error[1]
        is_replayed = arrival.late is not None and not leeway.is_last
        goes_on = haste is Haste.ANYWAY or (haste is Haste.IF_ABLE and leeway.can_go_on(one.round.is_in))
        if not (one.round.is_complete or is_replayed or goes_on):
            return None
        if is_replayed and len(request.genomes) - one.round.done > len(arrival.late or ()):
            return None
        places = {number: outside[number] for number in leeway.late.numbers.tolist()}
        places |= {request.first + row: (one, row) for row in range(len(request.genomes))}
        places |= {number: outside[number] for number in arrival.added_numbers}
        late = [number for number, (owner, row) in places.items() if not owner.round.has(row)]
        if is_replayed or leeway.is_last:
            allowed = arrival.late if is_replayed and arrival.late else []
            if not set(late) <= set(allowed):
                return None
            late = allowed
        elif late or len(places) > len(request.genomes) or self._stores_all:
            self._store(replace(arrival, late=late))
        if not late and len(places) == len(request.genomes):
            return one.round.evaluation()
        outside |= {number: places.pop(number) for number in late}
        parts = [owner.round.evaluation_of(row) for owner, row in places.values()]
        found = Evaluation.join(parts) if parts else one.round.evaluation().take([])
        return Partial(found, np.array(late, np.int64), np.array(arrival.added_numbers, np.int64), self._added_to(one))

    def forget_joined(self, islands: list[IslandState]) -> None:
        """Given merged states, from which nothing is ever done again."""
        for island, state in enumerate(islands):
            late = state.late
            self._outside[island] = {
                number: (one, row)
                for number, (one, row) in self._outside[island].items()
                if number in late or one.round.request.generation > state.generation
            }

    def _added_to(self, one: AtHome) -> Array:
        assert one.arrival
        like = one.round.request.genomes
        return np.frombuffer(bytearray().join(one.arrival.added), like.dtype).reshape(-1, like.shape[1])

    def _start(self, beside: Request, number: int, genome: Array, open_alone: Callable[[Request], AtHome]) -> AtHome:
        alone = open_alone(Request(beside.island, beside.generation, number, beside.view, genome[None]))
        self._outside[beside.island][number] = alone, 0
        return alone
