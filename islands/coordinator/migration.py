"""Migrants in transit."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...operators import Population
from ...operators.population import NOBODY
from ...operators.ranking.distinct import ALIKE, distinct_rows
from ...operators.ranking.pareto import non_dominated
from ...operators.ranking.representatives import representatives
from ...problems.compiled.random import generator, random_state, shuffled_range
from ..island.messages import IslandState, Migrants
from ..settings.plan import Plan


class MigrantQueue:
    """Those who leave at the end of epoch e join their new island at the end of epoch e + delay."""

    def __init__(self, plan: Plan, in_transit: Iterable[Migrants] = ()) -> None:
        self.plan, self.epochs = plan, plan.epochs
        self._has_migrants = plan.topology.has_routes and plan.migration.migrants > 0
        self._by_epoch: dict[int, dict[int, Migrants]] = {}
        self._leaders: dict[int, list[Migrants]] = {}  # by epoch, where the topology gathers
        for migrants in in_transit:
            self._by_epoch.setdefault(self.epochs.containing(migrants.sent), {})[migrants.source] = migrants

    def post(self, island: int, state: IslandState) -> Iterable[int]:
        """Send off copies if the island is at the end of an epoch. Returns who may have been waiting for them."""
        if not (self._has_migrants and state.generation and self.epochs.is_end(state.generation)):
            return []
        epoch, topology = self.epochs.containing(state.generation), self.plan.topology
        receivers = topology.receivers(epoch, island)
        if not (receivers or topology.gathers):
            return []
        posted = self._by_epoch.setdefault(epoch, {})
        posted[island] = Migrants(island, state.generation, self._emigrants(island, state))
        return range(len(posted)) if topology.gathers and len(posted) == topology.islands else receivers

    def arrivals(self, island: int, generation: int) -> list[Migrants] | None:
        """Who joins the island after this generation, or None while some have yet to be sent."""
        epoch = self.epochs.containing(generation) - self.plan.migration.delay
        if not (self._has_migrants and epoch > 0 and self.epochs.is_end(generation)):
            return []
        posted = self._by_epoch.get(epoch, {})
        if self.plan.topology.gathers:
            return self._gathered(epoch, island) if len(posted) == self.plan.run.islands else None
        senders = self.plan.topology.senders(epoch, island)
        if not all(sender in posted for sender in senders):
            return None
        return [posted[sender] for sender in senders if len(posted[sender].population)]

    def settle(self, generation: int) -> list[Migrants]:
        """Forget those who arrived before this generation, and return those in transit at it."""
        for epoch in list(self._by_epoch):
            if self.epochs.end_of(epoch + self.plan.migration.delay) < generation:
                del self._by_epoch[epoch]
                self._leaders.pop(epoch, None)
        sent = [posted for epoch, posted in self._by_epoch.items() if self.epochs.end_of(epoch) <= generation]
        return [migrants for posted in sent for migrants in posted.values()]

    def _gathered(self, epoch: int, island: int) -> list[Migrants]:
        posted, follows_best = self._by_epoch[epoch], self.plan.topology.follows_best
        if epoch not in self._leaders:
            in_order = [posted[source] for source in sorted(posted)]
            self._leaders[epoch] = [min(in_order, key=_standing)] if follows_best else self._elite(in_order)
        leaders = self._leaders[epoch]
        return leaders if not follows_best or _standing(leaders[0]) < _standing(posted[island]) else []

    def _elite(self, posted: list[Migrants]) -> list[Migrants]:
        """By source, the best `migrants` of all: those that stand best for their front, or else with unlike values."""
        posted = [migrants for migrants in posted if len(migrants.population)]
        if not posted:
            return []
        everyone = Population.join([migrants.population for migrants in posted])
        owners = np.arange(len(posted)).repeat([len(migrants.population) for migrants in posted])
        unplaced, most = np.empty((len(everyone), 0)), self.plan.migration.migrants
        if everyone.objectives.shape[1] > 1:
            rows = non_dominated(everyone.objectives, everyone.violation)
            rows = rows[representatives(everyone.objectives[rows], most, 0)] if len(rows) > most else rows
        else:
            rows = distinct_rows(unplaced, everyone.violation, everyone.score, 0.0, ALIKE, most)
        return [
            replace(posted[owner], population=everyone.take(rows[owners[rows] == owner]))
            for owner in np.unique(owners[rows]).tolist()
        ]

    def _emigrants(self, island: int, state: IslandState) -> Population:
        migration = self.plan.migration
        if (pace := self.plan.allocation.pace) and migration.delay:
            # A round that is not paid off when they arrive may be cut by a budget that lets others go on from there.
            arrival = self.epochs.end_of(self.epochs.containing(state.generation) + migration.delay)
            if state.is_halted or -state.credit >= pace * (arrival - state.generation):
                return NOBODY
        if state.emigrants is not None:
            return state.emigrants.take(slice(migration.migrants))
        size = len(state.population)
        count = min(migration.migrants, size)
        if migration.emigrants == "best" or not size:
            return state.population.take(np.arange(count))
        # A stream of its own, so that the island's does not depend on whether a run stops here.
        random = random_state(self.plan.run.seed, "emigrants", island, state.generation)
        if migration.emigrants == "random":
            return state.population.take(shuffled_range(random, size)[:count])
        return state.population.take(generator(random).integers(size, size=(count, 2)).min(axis=1))


def _standing(migrants: Migrants) -> tuple[float, float]:
    return migrants.population.standing()
