"""The evaluator: a round's genomes in, their scores out, joined by row, and nothing paid for twice."""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Protocol

import numpy as np

from ...base.arrays import Array
from ...problems import Evaluation
from ...problems.per_genome import COSTLY_SECONDS
from ..settings.plan import Plan
from .caller import MOST_ROWS_A_CALL, Caller, Piece
from .messages import Job, Request


class Journal(Protocol):
    """Where the evaluations of a costly fitness are kept until a checkpoint covers them."""

    def reaches(self, island: int, number: int) -> bool:
        """Whether it has anything to replay for the island, from the evaluation of that number on."""

    def recall(self, island: int, number: int, genome: Array) -> Evaluation | None:
        """The evaluation, of one row, that an earlier attempt at the run made at this place."""

    def write(self, piece: Piece, evaluation: Evaluation) -> None:
        """Make an evaluation durable, if it is worth that."""

    def pieces(self) -> Iterator[tuple[Piece, Evaluation]]:
        """What it held when it was opened, the oldest first."""


class Evaluator:
    """Serves all the islands in one process. What it keeps between rounds changes no result."""

    def __init__(self, plan: Plan, run: str | None = None) -> None:
        self.plan, self.caller = plan, Caller(plan, run)
        self._journal: Journal | None = None
        self._cache: OrderedDict[tuple[str | None, bytes], Evaluation] = OrderedDict()
        self._capacity = plan.fitness.cache * plan.run.islands

    def use_journal(self, journal: Journal) -> None:
        """It also fills the cache again."""
        self._journal = journal
        for piece, evaluation in journal.pieces() if self._capacity else ():
            self._keep_in_cache(piece, evaluation)

    def has_journalled(self, job: Job) -> bool:
        """Whether some of the job's evaluations may have been made by an earlier attempt at the run."""
        first = job.state.evaluations if job.state else 0
        return self._journal is not None and self._journal.reaches(job.island, first)

    def may_recall(self, request: Request) -> bool:
        """Whether any of its genomes' evaluations might be known already."""
        if self._capacity or self.plan.earlier:
            return True
        return self._journal is not None and self._journal.reaches(request.island, request.first)

    def evaluate_quickly(self, request: Request) -> Evaluation | None:
        """A cheap round, or its first rows, in one call. None if it has to be opened."""
        if not request.first or request.first_rows or self.may_recall(request):
            return None
        return self.caller.call_quickly(request.view, request.generation, request.genomes)

    def journalled(self, request: Request, row: int) -> Evaluation | None:
        """A row's evaluation, if an earlier attempt at the run has made it."""
        if self._journal is None:
            return None
        return self._journal.recall(request.island, request.first + row, request.genomes[row])

    def recall(self, request: Request, row: int) -> Evaluation | None:
        """A row's evaluation, if its genome is among the earlier ones or in the cache."""
        if request.is_repeat:
            return None
        genome = request.genomes[row]
        is_enough = request.view is None and not self.plan.problem.has_residuals  # of which they keep only the sum
        if self.plan.earlier and is_enough and (found := self.plan.earlier.recall(genome)):
            return found
        key = request.view, genome.tobytes()
        if key not in self._cache:
            return None
        self._cache.move_to_end(key)
        return self._cache[key]

    def remember(self, piece: Piece, evaluation: Evaluation) -> None:
        """Keep what has just been paid for."""
        if self.plan.kept and evaluation.errors and len(piece) == 1:  # a worker that was ended has left its folder
            self.plan.kept.settle(self.plan.problem, piece, evaluation)
        if self._journal is not None:
            self._journal.write(piece, evaluation)
        self._keep_in_cache(piece, evaluation)

    def _keep_in_cache(self, piece: Piece, evaluation: Evaluation) -> None:
        for row, genome in enumerate(piece.genomes if self._capacity and piece.island >= 0 else ()):
            known = self._cache[piece.view, genome.tobytes()] = evaluation.take([row])
            known.seconds = 0.0
        while len(self._cache) > self._capacity:
            self._cache.popitem(last=False)


class Round:
    """A request under way. Its pieces may be evaluated anywhere, and come back in any order."""

    def __init__(
        self,
        evaluator: Evaluator,
        request: Request,
        first_rows: Evaluation | None = None,
        on_paid: Callable[[Piece, Evaluation], None] = lambda *_: None,
    ) -> None:
        """`first_rows` have just been evaluated. `on_paid` is told of all that this run has paid for, now or before."""
        self.evaluator, self.request, self._on_paid = evaluator, request, on_paid
        self._goes_singly = False
        self.waiting = deque(range(len(request.genomes)))  # the rows that have not been handed out
        self._places = np.full((len(request.genomes), 2), -1)  # of each row: its part, and its row in that
        self._parts: list[Evaluation] = []
        self._copies: dict[int, int] = {}  # rows that repeat an earlier one, where there is a cache
        self._missing = len(request.genomes)
        if first_rows := first_rows or request.first_rows:
            self.put(self.piece([self.waiting.popleft() for _ in range(len(first_rows))]), first_rows)
        if evaluator.may_recall(request):
            self._recall()

    @property
    def is_complete(self) -> bool:
        """Whether every row has its evaluation."""
        return not self._missing

    @property
    def done(self) -> int:
        """How many rows have their evaluation."""
        return len(self.request.genomes) - self._missing

    @property
    def is_in(self) -> Array:
        """(n,): whether each row has its evaluation."""
        return np.array([self.has(row) for row in range(len(self._places))], bool)

    def has(self, row: int) -> bool:
        return bool(self._places[self._copies.get(row, row), 0] >= 0)

    def evaluation_of(self, row: int) -> Evaluation:
        part, place = self._places[self._copies.get(row, row)].tolist()
        return self._parts[part].take([place])

    def next_piece(self, most: int) -> Piece:
        """Hand out up to `most` rows, or all if the fitness must see the round whole."""
        request, count = self.request, len(self.waiting)
        if self._goes_singly:
            count = 1
        elif self.evaluator.caller.may_split(request.generation):
            count = min(count, most)
            if self.evaluator.caller.joins_rows:  # no call is cut short
                numbers = request.first + np.fromiter(islice(self.waiting, count - 1, count + MOST_ROWS_A_CALL), int)
                calls = self.evaluator.caller.calls_of(request.generation, numbers)
                count += int((calls[1:] == calls[0]).sum())
        else:
            count -= self.looks_square(count)
        return self.piece([self.waiting.popleft() for _ in range(count)])

    def put(self, piece: Piece, evaluation: Evaluation) -> None:
        """Take back a piece with its evaluation. Rows that this does not reach wait again."""
        if len(evaluation) < len(piece):
            self.hand_back(piece.take(slice(len(evaluation), None)))
            piece = piece.take(slice(len(evaluation)))
        self.evaluator.remember(piece, evaluation)
        self._on_paid(piece, evaluation)
        self._add(piece.numbers - self.request.first, evaluation)

    def hand_back(self, piece: Piece, singly: bool = False) -> None:
        """Let a piece that was not evaluated be handed out again: `singly`, if a genome is to be blamed."""
        self.waiting.extendleft((piece.numbers - self.request.first).tolist()[::-1])
        self._goes_singly |= singly

    def withhold_from(self, row: int) -> None:
        """Hand out no more from this row on."""
        self.waiting = deque(one for one in self.waiting if one < row)

    def evaluation(self) -> Evaluation:
        """Of the round or, if it is not complete, of the rows before the first that is missing."""
        if not self._parts:
            return Evaluation.failure(0, len(self.evaluator.plan.problem.objectives), "")
        self._places[list(self._copies)] = self._places[list(self._copies.values())]
        parts, places = self._places[: np.argmin(np.append(self._places[:, 0], -1))].T
        rows = np.cumsum([0, *map(len, self._parts)])[parts] + places
        joined = Evaluation.join(self._parts)
        return joined if np.array_equal(rows, np.arange(len(joined))) else joined.take(rows)

    def piece(self, rows: list[int]) -> Piece:
        request, places = self.request, np.array(rows)
        return Piece(
            request.island,
            request.generation,
            request.view,
            request.first + places,
            request.genomes[places],
            request.is_repeat,
        )

    def _add(self, rows: Array, evaluation: Evaluation) -> None:
        self._places[rows, 0], self._places[rows, 1] = len(self._parts), np.arange(len(rows))
        self._parts.append(evaluation)
        self._missing -= len(rows)

    def _recall(self) -> None:
        rows, first_of = self.waiting, dict[bytes, int]()
        self.waiting = deque()
        journalled = {row: known for row in rows if (known := self.evaluator.journalled(self.request, row))}
        is_cheap = all(known.longest < COSTLY_SECONDS for known in journalled.values())
        if is_cheap and len(journalled) < len(rows) and not self.evaluator.caller.may_split(self.request.generation):
            journalled = {}  # a batch fitness may give other bits, or draw otherwise, for a part of the round
        for row in rows:
            first = first_of.setdefault(self.request.genomes[row].tobytes(), row)
            if first != row and self.evaluator.plan.fitness.cache and not self.request.is_repeat:
                self._copies[row] = first
                self._missing -= 1
            elif known := journalled.get(row):
                self._on_paid(self.piece([row]), known)
                self._add(np.array([row]), known)
            elif known := self.evaluator.recall(self.request, row):
                self._add(np.array([row]), known)
            else:
                self.waiting.append(row)

    def looks_square(self, count: int) -> bool:
        """Whether so many rows are an island's first, and a function of one genome would return the right shape."""
        if self.request.first or not 1 < count == len(self.request.genomes):
            return False
        space = self.evaluator.plan.seen_by(self.request.view).space
        return bool(count == space.decode(self.request.genomes[:1]).shape[-1])
