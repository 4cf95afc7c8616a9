"""Bayesian optimisation, by a model of the whole space and one of the best point's surroundings in turn."""

import copy
import math

import numpy as np

from ....base.arrays import Array
from ....problems.assessment import assess_constraints
from ....problems.compiled.random import shuffled_range
from ....problems.spaces.numeric import Box
from ...population import Brood
from ...ranking.ordering import best_first
from ...roles import Context
from ..continuous.cube import uniform_points
from ..state import State, empty
from .acquisition import propose
from .gaussian_process import MOST_OUTPUTS, new_process
from .record import LIMITS, SCORE, VIOLATION, Record, outcomes_of, widened
from .training import LOGARITHM, SCALE, STRIDE, fit, nearest_to_best, spread_over_ranks, warp

MOST_POINTS = 96  # that one model sees; the rest of its capacity is for the genomes of a round
MOST_REMEMBERED = 2048
LARGEST_ROUND = 64
FREE_ATTEMPTS, FREE_DESIGNS = 8, 10
MOST_FITS = 4  # in a round


def round_size(evaluations: int) -> int:
    """Rounds grow as each evaluation tells less that is new, which spares fits and the engine's own work."""
    return min(max(1 + math.isqrt(evaluations // 14), evaluations // 32), LARGEST_ROUND)


class Model(State):
    points: Array = empty()  # in the unit cube
    outcomes: Array = empty()
    settings: Array = empty()  # of the model of the whole space, and of the local one
    turn: int = 0

    def missing_design(self, context: Context) -> int:
        """How many more evaluations the first model needs."""
        return max(min(context.space.length, 8) + 3 - len(self.points), 0)

    def learn(self, context: Context, genomes: Array, outcomes: Array) -> None:
        """Add evaluations to those that the models may see."""
        points = context.space.to_unit(genomes)
        if outcomes.shape[1] > (width := SCORE + MOST_OUTPUTS):  # the last output stands for all further constraints
            outcomes = np.column_stack([outcomes[:, : width - 1], outcomes[:, width - 1 :].max(axis=1)])
        if len(self.settings):
            points, known = np.concatenate([self.points, points]), self.outcomes
            outcomes = np.concatenate([widened(known, outcomes.shape[1]), widened(outcomes, known.shape[1])])
        else:
            self.settings = np.zeros((2, SCALE + 1, context.space.length + 1))
            self.settings[:, STRIDE] = 0.5
        if len(points) > MOST_REMEMBERED:
            kept = np.sort(spread_over_ranks(_best_first(outcomes), MOST_REMEMBERED // 2))
            points, outcomes = points[kept], outcomes[kept]
        self.points, self.outcomes = points, outcomes

    def suggest(self, random: Array, context: Context, record: Record, count: int) -> Array:
        """Up to `count` new genomes, which it enters in the record.

        Where the user has called the constraints cheap, by `skip_infeasible`, it learns of them for free until it
        has genomes that meet them.
        """
        if not context.problem.skip_infeasible or context.problem.equalities:
            return self._suggestions(random, context, record, count)
        tried, kept = copy.deepcopy(record), np.empty((0, context.space.length))
        for _ in range(FREE_ATTEMPTS):
            is_design = self.missing_design(context) > 0
            genomes = self._suggestions(
                random, context, tried, (count - len(kept)) * (FREE_DESIGNS if is_design else 1)
            )
            outcomes = _free_outcomes(genomes, context)
            is_refused = outcomes[:, VIOLATION] > 0
            kept = np.concatenate([kept, genomes[~is_refused]])[:count]
            if is_refused.any() and not is_design:
                self.learn(context, genomes[is_refused], outcomes[is_refused])
            if len(kept) == count:
                break
        kept = kept if len(kept) else genomes[:count]
        return kept[record.enter_all(kept)[1]]

    def _suggestions(self, random: Array, context: Context, record: Record, count: int) -> Array:
        if self.missing_design(context) or self.outcomes[:, VIOLATION].min() == np.inf:
            design = _latin_hypercube(random, context.space, count)
            return design[record.enter_all(design)[1]]
        points, settings, space = self.points, self.settings, context.space
        order, near = _best_first(self.outcomes), min(10 + 3 * space.length, MOST_POINTS)
        self.turn += 1
        local = 0
        if len(points) > 1.5 * near and not context.problem.noisy:
            # Small rounds take turns, which saves a fit, and large ones are split.
            local = count // 2 if count > 8 or context.batch > 3 else count * (self.turn % 2)
        parts = []
        if local:
            rows = nearest_to_best(order, near, points, space.kinds, settings[0, LOGARITHM])
            parts.append(self._proposals(random, context, record, local, rows, is_local=True))
        if local < count:
            rows = spread_over_ranks(order, MOST_POINTS)
            parts.append(self._proposals(random, context, record, count - local, rows, is_local=False))
        return np.concatenate(parts)

    def _proposals(
        self, random: Array, context: Context, record: Record, count: int, rows: Array, is_local: bool
    ) -> Array:
        """From a model of some rows of what it remembers, best first."""
        space, points, outcomes = context.space, self.points, self.outcomes
        settings, box = self.settings[int(is_local)], (space.lower, space.upper, space.kinds)
        process, bounds = new_process(space.length), np.empty(outcomes.shape[1] - SCORE)
        warp(outcomes, rows, process.targets, bounds)
        targets = process.targets.copy()
        for _ in range(min(count, MOST_FITS)):
            process.targets[:] = targets
            noise = fit(process, points, rows, len(bounds), settings, *box, context.problem.noisy)
        genomes = np.empty((count, space.length))
        record.reserve(count)
        found = propose(
            random, process, noise, bounds, targets, points, outcomes, rows, settings, is_local,
            *box, space.rules, space.unit_rules, record.slots, record.hashes, record.count, genomes,
        )  # fmt: skip
        return genomes[:found]


def _free_outcomes(genomes: Array, context: Context) -> Array:
    """What the constraint functions alone say."""
    try:
        known = assess_constraints(context.problem, genomes)
    except Exception:  # it will come up again in an evaluation, where the rule for errors applies
        return np.zeros((len(genomes), LIMITS))
    unknown = np.full_like(known.objectives, np.inf)
    brood = Brood.scored(context.problem, context.weights, genomes, unknown, known.violation)
    brood.evaluation = known
    return outcomes_of(brood, context.problem)


def _best_first(outcomes: Array) -> Array:
    return best_first(outcomes[:, VIOLATION].copy(), outcomes[:, SCORE].copy())


def _latin_hypercube(random: Array, space: Box, count: int) -> Array:
    """Genomes that fall once into each of `count` equal stretches of every variable (McKay and others, 1979)."""
    strata = np.column_stack([shuffled_range(random, count) for _ in range(space.length)])
    return space.from_unit((strata + uniform_points(random, count, space.length)) / count)
