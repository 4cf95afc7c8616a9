"""What a runner knows beyond the reports that have been merged. It serves to be shown, not to carry on from."""

from typing import NamedTuple

import numpy as np

from ...operators import Population
from ...problems import Evaluation
from ...problems.per_genome import COSTLY_SECONDS
from ..island.archive import EMPTY, Archive
from ..island.caller import Piece
from ..island.messages import IslandState
from ..settings.plan import Plan

UNMERGED_PIECES = 200


class Activity(NamedTuple):
    """How the unfinished jobs are getting on."""

    evaluations: int = 0  # of the whole run, as far as the runner has seen them
    front: Archive = EMPTY  # of its costly evaluations
    busy: int = 0
    workers: int = 0


class Findings:
    """The count of all evaluations, and the front of the costly ones."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.spent: dict[int, int] = {}  # by island, before its open round
        self.called_off = 0  # finished evaluations that stood behind an unfinished one in their round
        self.unlogged: list[tuple[Piece, Evaluation]] = []  # costly ones, until `forget_logged`
        self._unmerged: list[tuple[Piece, Evaluation]] = []
        self._front = EMPTY

    @property
    def evaluations(self) -> int:
        return self.called_off + sum(self.spent.values())

    def add(self, piece: Piece, evaluation: Evaluation) -> None:
        if piece.view is None and piece.island >= 0 and evaluation.longest >= COSTLY_SECONDS:
            self.unlogged.append((piece, evaluation))
            self._unmerged.append((piece, evaluation))
            if len(self._unmerged) >= UNMERGED_PIECES:
                self.front()

    def forget_logged(self, states: list[IslandState]) -> None:
        """Once the logs have reached these states."""
        late = {
            (island, number) for island, state in enumerate(states if self.unlogged else ()) for number in state.late
        }
        self.unlogged = [
            (piece, found)
            for piece, found in self.unlogged
            if piece.generation > states[0].generation or (piece.island, piece.numbers[0]) in late
        ]

    def front(self) -> Archive:
        if self._unmerged:
            plan, (pieces, parts), self._unmerged = self.plan, zip(*self._unmerged, strict=True), []
            found, genomes = Evaluation.join(parts), np.concatenate([piece.genomes for piece in pieces])
            places = np.array([(piece.island, piece.generation) for piece in pieces]).repeat(list(map(len, pieces)), 0)
            notes = np.array([found.notes(row) for row in range(len(found))], dtype=object) if found.has_notes else None
            scored = Population.scored(plan.problem, plan.weights, genomes, found.objectives, found.violation)
            front = Archive.front_of([self._front, Archive(scored, places[:, 0].copy(), places[:, 1].copy(), notes)])
            self._front = front.thinned(plan.working_front_size, plan.thins_by_coverage)
        return self._front
