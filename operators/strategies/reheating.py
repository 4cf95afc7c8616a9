"""Annealing on many islands, whose coolings mostly start from the optima that all of them have found."""

from dataclasses import field, replace
from typing import Annotated

import numpy as np

from ...base.arrays import Array
from ...base.validation import Rate
from ...problems import Bits, Permutations
from ..population import Brood, Population
from ..roles import Context
from .annealer import Annealer, Walk
from .continuous.cube import log_uniform, uniform_points
from .elites import Elites, drawn_rank
from .state import State
from .strategy import PackedStrategy

ANNEALER = Annealer()
LEADING_ELITES = 5  # from which a start is drawn
COOLEST, SHORTEST = 0.1, 0.1  # of a cooling from an elite, as shares of the usual first acceptance and length


class Coolings(State):
    elites: Annotated[Elites, "elites/"] = field(default_factory=Elites)
    found: Annotated[Elites, "found/"] = field(default_factory=Elites)  # the best of the cooling under way
    walk: Annotated[Walk | None, "walk/"] = None
    usual_acceptance: float = 0.0


class Reheating(PackedStrategy):
    """For many islands: `annealer`, of whose coolings the share `from_elites` starts at a shared optimum, less hot."""

    spaces, first_batch = (Bits, Permutations), ANNEALER.first_batch
    from_elites: Rate = 0.75

    def ask(self, random: Array, context: Context) -> Array:
        return ANNEALER.ask(random, _annealers_view(context))

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        coolings, own = Coolings.of(context), _annealers_view(context)
        before = coolings.walk.chain["cooling_start"] if coolings.walk else 0.0
        ANNEALER.tell(random, brood, own)
        coolings.walk = walk = Walk.of(own)
        coolings.found.keep_best(brood)
        if walk.chain["cooling_start"] != before:
            self._begin_cooling(random, coolings, own)

    def admit(self, random: Array, migrants: Population, context: Context) -> Array:
        coolings = Coolings.of(context)
        if coolings.walk is None:  # the user's `initial` or earlier evaluations, from the best of which it sets out
            ANNEALER.admit(random, migrants, own := _annealers_view(context))
            coolings.walk = Walk.of(own)
        return coolings.elites.add(migrants, False, context)

    def emigrants(self, context: Context) -> Population:
        coolings = Coolings.of(context)
        return coolings.elites.news(coolings.found.population)

    def _begin_cooling(self, random: Array, coolings: Coolings, own: Context) -> None:
        chain, elites = Walk.of(own).chain, coolings.elites
        coolings.usual_acceptance = coolings.usual_acceptance or chain["first_acceptance"]
        if len(coolings.found):
            elites.add(coolings.found.population, True, own)
        coolings.found, heat = Elites(), 1.0
        if len(elites) and uniform_points(random, 1, 1)[0, 0] < self.from_elites:
            heat = log_uniform(random, COOLEST, 1.0)
            start, length = chain["cooling_start"], chain["cooling_length"] * log_uniform(random, SHORTEST, 1.0)
            chain["best_violation"] = np.nan  # so that the chain takes the elite for its best, and moves there
            rank = drawn_rank(random, min(len(elites), LEADING_ELITES))
            ANNEALER.admit(random, elites.population.take(slice(rank, rank + 1)), own)
            chain["cooling_start"], chain["cooling_length"] = start, length
        chain["first_acceptance"] = max(coolings.usual_acceptance * heat, chain["last_acceptance"])


def _annealers_view(context: Context) -> Context:
    return replace(context, memory={}, state=Coolings.of(context).walk)
