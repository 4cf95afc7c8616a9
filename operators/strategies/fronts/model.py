"""The opening of a search for a front: of many children, those that a Gaussian process expects to add most to it."""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import kernel
from ....problems.spaces.numeric import Box
from ...population import Brood, Population
from ...ranking.pareto import non_dominated
from ...roles import Context
from ...survival.coverage import Coverage
from ..continuous.cube import uniform_points
from ..mixed.gaussian_process import BLOCK, CAPACITY, MOST_OUTPUTS, Process, new_process, predict
from ..mixed.model import Model
from ..mixed.record import LIMITS, SCORE, VIOLATION, outcomes_of
from ..mixed.training import LOGARITHM, SCALE, fit, spread_over_ranks, warp
from .box_moves import BoxMoves
from .mating import draw_families

MOVES, MOVE_SHARES = BoxMoves(), np.array([0.25, 0.2, 0.4, 0.15])
OPENING, OPENING_BATCHES = 256, 32  # after which the model, which costs fifty times what breeding does, retires
MOST_VARIABLES, MOST_OBJECTIVES = 100, 8
STAGES, FEWEST_PARENTS = 10, 8
VENTURES, BOLDNESS = 8, 5.0  # one genome in so many is chosen by its mean less so many deviations
CAUTION = 0.5  # deviations, by which a constraint is expected to be met
MOST_NOISE = -2.0  # a logarithm. With more, the model takes the small effects of many variables for noise.
LEAST_UNIT = 0.3  # of an objective, as a share of its range among all the points


def is_modelled(context: Context) -> bool:
    """Whether the island is in its opening, and its problem suits a model. Equalities are left to repairs."""
    problem, space = context.problem, context.space
    return (
        context.evaluations < max(OPENING, OPENING_BATCHES * context.batch)
        and isinstance(space, Box)
        and space.length <= MOST_VARIABLES
        and len(problem.objectives) <= MOST_OBJECTIVES
        and not problem.equalities
    )


def teach(model: Model, found: Population, context: Context) -> None:
    """The model's outcomes are the violation, the objectives and the constraints. Late rows will come again."""
    rows = found.rows_in if isinstance(found, Brood) else slice(None)
    outcomes = np.hstack([found.violation[:, None], found.objectives, outcomes_of(found, context.problem)[:, LIMITS:]])
    model.learn(context, found.genomes[rows], outcomes[rows])


def suggest(random: Array, model: Model, count: int, context: Context) -> Array:
    """`count` genomes, bred on the model: the best children of each stage are the parents of the next."""
    space, goals, outcomes = context.space, len(context.problem.objectives), model.outcomes
    objectives, violation = outcomes[:, SCORE : SCORE + goals].copy(), outcomes[:, VIOLATION].copy()
    order = Coverage().choose(objectives, violation, len(violation))
    rows = spread_over_ranks(order, CAPACITY)
    process, bounds, settings = new_process(space.length), np.empty(outcomes.shape[1] - SCORE), model.settings[0]
    warp(outcomes, rows, process.targets, bounds)
    process.targets[: len(rows), :goals] = levels = _levels(objectives[rows])
    if not (is_noisy := context.problem.noisy):
        settings[LOGARITHM, -1] = min(settings[LOGARITHM, -1], MOST_NOISE)
    fit(process, model.points, rows, len(bounds), settings, space.lower, space.upper, space.kinds, is_noisy)
    front = levels[non_dominated(objectives[rows], violation[rows])]
    units = np.maximum(np.ptp(front, axis=0), LEAST_UNIT * np.ptp(levels, axis=0) + 1e-9)
    leaders, size = order[: max(len(front), FEWEST_PARENTS)], BLOCK * (3 + count // 16)
    known, bold = space.from_unit(model.points[leaders]), count // VENTURES
    kept, (all_families, moves) = known[:0], draw_families(random, objectives[leaders], STAGES * size, MOVE_SHARES)
    for stage in range(STAGES):
        turns = slice(stage * size + len(kept), (stage + 1) * size)
        families = all_families[turns] + len(kept)
        if stage:
            families[:, 0] = np.arange(len(families)) % len(kept)
        children = MOVES.breed(random, np.concatenate([kept, known]), families, moves[turns], context)
        children = np.concatenate([kept, space.canonical(children)])
        means, deviations, excess = _predicted(
            process, len(rows), space.to_unit(children), model.points[rows[0]], settings[SCALE], bounds, goals
        )
        if not stage:
            ventures = children[_most_gainful(means - BOLDNESS * deviations, np.zeros(size), front, units, bold)]
        kept = children[_most_gainful(means, excess, front, units, count - bold)]
    return np.concatenate([kept, _scattered(random, ventures, settings[LOGARITHM, :-1], space)])


def _levels(objectives: Array) -> Array:
    """In units of the median's lag behind the best, with outliers squeezed. The worst is at the prior mean, 0."""
    halves = np.fmax(np.fmin(objectives, 1e300), -1e300) / 2
    lags = halves - halves.min(axis=0)
    lowest = (lags == 0).sum(axis=0)
    typical = np.sort(lags, axis=0)[(lowest + len(lags) - 1) // 2, np.arange(len(lowest))] + 1e-300
    levels = np.minimum(lags / 1e6, typical) / typical * 1e6
    beyond = np.maximum(levels - 2, 0)
    levels += beyond / (1 + beyond / 3) - beyond
    return levels - levels.max(axis=0)


def _scattered(random: Array, genomes: Array, relevance: Array, space: Box) -> Array:
    """Half get a new value for a variable that matters much. Without that, a front can shrink to one end."""
    points, (chances, values) = space.to_unit(genomes), uniform_points(random, 2, len(genomes))
    places = (relevance + 2 * uniform_points(random, len(genomes), space.length)).argmax(axis=1)
    points[chances < 0.5, places[chances < 0.5]] = values[chances < 0.5]
    return space.from_unit(points)


@kernel
def _predicted(
    process: Process, count: int, points: Array, centre: Array, scales: Array, bounds: Array, goals: int
) -> tuple[Array, Array, Array]:
    """At whole blocks of points: the (goals, n) means and deviations, and the violation that is feared."""
    means, deviations, excess = np.empty((goals, len(points))), np.empty((goals, len(points))), np.zeros(len(points))
    places, cross = np.empty((len(centre), BLOCK), np.float32), np.empty((CAPACITY, BLOCK), np.float32)
    moments = np.empty((MOST_OUTPUTS + 1, BLOCK), np.float32)
    for first in range(0, len(points), BLOCK):
        for column in range(BLOCK):
            for at in range(len(centre)):
                places[at, column] = (points[first + column, at] - centre[at]) * scales[at]
        predict(process, count, len(bounds), places, cross, moments)
        for column in range(BLOCK):
            for output in range(len(bounds)):
                mean = moments[output, column]
                deviation = np.sqrt(moments[len(bounds), column] * process.variances[output])
                if output < goals:
                    means[output, first + column], deviations[output, first + column] = mean, deviation
                else:
                    excess[first + column] += max(mean + CAUTION * deviation - bounds[output], 0.0)
    return means, deviations, excess


@kernel
def _most_gainful(hopes: Array, excess: Array, front: Array, units: Array, count: int) -> Array:
    """In turn, the column of `hopes` whose least lead over the front and the earlier choices is greatest."""
    gains, leads, chosen = np.empty(len(excess)), np.empty(len(excess)), np.empty(count, np.int64)
    for child in range(len(gains)):
        gains[child] = -1e6 - excess[child] if excess[child] else np.inf
    for turn in range(len(front) + count):
        best = -1 if turn < len(front) else gains.argmax()
        if best >= 0:
            chosen[turn - len(front)], gains[best] = best, -np.inf
        for child in range(len(gains)):
            leads[child] = -np.inf
        for goal in range(len(units)):
            rival, unit = front[turn, goal] if best < 0 else hopes[goal, best], units[goal]
            for child in range(len(gains)):
                lead = (rival - hopes[goal, child]) / unit
                leads[child] = lead if lead > leads[child] else leads[child]
        for child in range(len(gains)):
            gains[child] = leads[child] if leads[child] < gains[child] else gains[child]
    return chosen
