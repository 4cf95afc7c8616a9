"""Quasi-Newton descent on finite differences, which is sequential quadratic programming where there are constraints."""

import numpy as np

from ...base.arrays import Array
from ...problems import Problem
from ...problems.spaces.numeric import Box
from ...problems.spaces.unit_cube import WHOLE
from ..population import Brood
from ..roles import Context
from .continuous.cube import (
    first_point,
    leading_point,
    leading_score,
    log_uniform,
    signed_values,
)
from .continuous.descent import Descent
from .continuous.frames import drawn_frame, first_points, scale_at
from .continuous.line_search import next_length
from .continuous.strides import COARSEST, FINE, NOISY, gauge_points, suited_stride
from .state import EMPTY, State, empty
from .strategy import PackedStrategy

SLOPES, LINE, NEIGHBOURS, NOISE = range(4)  # the stages of a descent, by their stored numbers
WIDENINGS = (1, 5, 100)  # of the stride: for forward differences, and in turn for central ones
MOST_LENGTHS = 8  # that are tried at once on a line
ROUND_VARIABLES = 64  # whose differences make one round, unless the batch is larger
MOST_TRIALS, ENOUGH_TRIALS = 8, 6  # on one line; and once one has gained
SLOW, SLOW_ITERATIONS = 0.01, 2  # a descent ends when it keeps gaining less than this share of its lag behind the best
SAME_BASIN = 0.003  # it also ends when it lags, and comes this near to the best point
SHORTEST_HOP, LONGEST_HOP = 0.02, 0.4  # from the best point to a start near it


class Descents(State):
    runs: int = 0  # that have begun
    own_best: float = np.inf  # the best feasible score that they found
    trials: Array = empty()  # this round's points
    values: Array = empty()  # the latest descent's, which tell how many constraints there are
    descent: Descent | None = None
    is_smooth: bool = False  # whether the noise has been measured, and was only that of floats


class LocalSearch(PackedStrategy):
    """Limited-memory BFGS (Nocedal, 1980) within the bounds, or SQP (Powell, 1978) within the constraints too.

    A descent takes forward differences, and central ones once those fail, with a stride that suits the noise.
    Whole variables also move to neighbouring values, when the real ones have settled.
    Descents start in turn at random and at or near the best point.
    """

    spaces = (Box,)

    def ask(self, random: Array, context: Context) -> Array:
        state = Descents.of(context)
        if descent := state.descent:
            state.trials = {LINE: _along, NOISE: _gauge}.get(descent.stage, _around)(descent, context)
            if (copies := _copies(state, context)) > 1:  # each a little nearer
                shares = 1 - np.arange(copies).repeat(len(state.trials))[:, None] / 256
                state.trials = descent.point + shares * (np.tile(state.trials, (copies, 1)) - descent.point)
        else:
            state.trials = _starts(random, state, context)
        genomes: Array = context.space.from_unit(state.trials)
        return genomes

    def suited_batch(self, batch: int, problem: Problem) -> int:
        return min(batch, MOST_LENGTHS)

    def can_go_on(self, is_in: Array, context: Context) -> bool:
        state = Descents.of(context)
        copies = _copies(state, context) if state.descent else len(is_in)  # any start will do
        return bool(is_in.reshape(copies, -1).any(axis=0).all())

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        state = Descents.of(context)
        descent, trials, values = state.descent, state.trials, _values(brood, len(state.values) - 1, context)
        if brood.violation.min() == 0:
            state.own_best = min(state.own_best, brood.score[brood.violation == 0].min())
        with np.errstate(all="ignore"):
            if descent is None or values.shape[1] > len(descent.values):
                best = brood.best_row()
                descent = Descent.at(trials[best], values[best], FINE, context)
                descent.scale = scale_at(descent.point, context.space)
                descent.gauged = FINE if state.is_smooth else np.inf
                goes_on = brood.violation[best] < np.inf and _enter(descent, SLOPES if state.is_smooth else NOISE)
            elif descent.stage == NOISE:
                is_first, goes_on = descent.gauged == np.inf, _take_noise(descent, values)
                state.is_smooth = descent.gauged < NOISY and (is_first or state.is_smooth)
            else:
                if (copies := _copies(state, context)) > 1:
                    count = len(brood) // copies
                    first = 0 if brood.is_in is None else brood.is_in.reshape(copies, count).argmax(axis=0)
                    trials, values = (rows[first * count + np.arange(count)] for rows in (trials, values))
                take = {SLOPES: _take_slopes, LINE: _take_line, NEIGHBOURS: _take_neighbours}[descent.stage]
                goes_on = take(descent, trials, values, context)
        state.descent, state.trials, state.values = descent if goes_on else None, EMPTY, descent.values


def _copies(state: Descents, context: Context) -> int:
    return context.copies if state.descent and state.descent.stage in (SLOPES, LINE) else 1


def _values(brood: Brood, known: int, context: Context) -> Array:
    """(n, 1 + m) scores and signed constraints, of which `known` have been seen. A failure has an infinite score."""
    if not context.problem.is_constrained:
        return np.where(brood.violation > 0, np.inf, brood.score)[:, None]
    return np.hstack([brood.score[:, None], signed_values(brood, context.problem.tolerance, max(known, 1))])


def _starts(random: Array, state: Descents, context: Context) -> Array:
    """The points of which the best begins the next descent."""
    leader, frame = leading_point(context), drawn_frame(random, context)
    points = frame.points(random, context.batch)
    if not state.runs and leader is None and not context.problem.is_constrained:
        points = np.concatenate([first_points(random, context), points[2:]])
    elif not state.runs:
        points[0] = first_point(random, context)
    elif leader is not None and state.runs % 2:
        if leading_score(context) < state.own_best:  # another island found it, and may not have polished it
            points[0] = leader
        else:
            offsets = 2 * (points - frame.corner) - frame.sides
            points = np.clip(leader + log_uniform(random, SHORTEST_HOP, LONGEST_HOP) * offsets, 0, 1)
    state.runs += 1
    return points


def _enter(descent: Descent, stage: int) -> bool:
    """Begin a stage that goes through variables, or the next that has any. Returns whether there is one."""
    if stage == NOISE and not len(np.setdiff1d(descent.reals, descent.wholes)):
        stage, descent.gauged = NEIGHBOURS if descent.is_central else SLOPES, FINE
    if stage != NEIGHBOURS and not len(descent.reals):
        stage = NEIGHBOURS
    descent.stage, descent.done = stage, 0
    descent.best_point, descent.best_values = descent.point, descent.values
    return stage != NEIGHBOURS or len(descent.wholes) > 0


def _variables(descent: Descent, context: Context) -> Array:
    """Those that this round varies."""
    variables = descent.reals if descent.stage == SLOPES else descent.wholes
    return variables[descent.done : descent.done + max(ROUND_VARIABLES, context.batch)]


def _around(descent: Descent, context: Context) -> Array:
    """Points that differ from the present one in one variable each: all a step up, and perhaps all a step down."""
    space, variables = context.space, _variables(descent, context)
    here, lower, upper = descent.point[variables], space.lower[variables], space.upper[variables]
    if descent.stage == NEIGHBOURS:
        base = space.from_unit(descent.point[None]).repeat(2 * len(variables), axis=0)
        value = base[0, variables]
        moved = np.concatenate([np.where(value < upper, value + 1, lower), np.where(value > lower, value - 1, upper)])
        base[np.arange(len(moved)), np.tile(variables, 2)] = moved
        points: Array = space.to_unit(base)
        return points
    # A narrow range far from zero holds few floats, and a stride must span many.
    strides = np.maximum(
        max(descent.stride * descent.scale, 1e-14), np.minimum(1e-13 * np.abs(upper) / (upper - lower), 0.1)
    )
    if (is_whole := space.kinds[variables] >= WHOLE).any():
        genome = space.from_unit(descent.point[None])
        ones = np.abs(space.to_unit(genome + np.where(genome < space.upper, 1, -1)) - space.to_unit(genome))[
            0, variables
        ]
        strides = np.where(is_whole, ones * np.ceil(strides / ones), strides)
    if descent.is_central:
        moved = np.concatenate([np.minimum(here + strides, 1), np.maximum(here - strides, 0)])
        variables = np.concatenate([variables, variables])
    else:
        moved = np.where(here + strides > 1, here - strides, here + strides)
    points = descent.point[None].repeat(len(moved), axis=0)
    points[np.arange(len(moved)), variables] = moved
    return points


def _gauge(descent: Descent, context: Context) -> Array:
    return gauge_points(descent.point, np.setdiff1d(descent.reals, descent.wholes), descent.scale)


def _take_noise(descent: Descent, values: Array) -> bool:
    """Go on with finer differences if the noise now allows them, and else with wider, central ones."""
    stride = suited_stride(values - descent.values)
    if stride < descent.gauged / 3:
        descent.gauged = stride if descent.is_central else max(stride, FINE)
        descent.widenings = min(descent.widenings, 1) if stride < COARSEST else 1
    elif descent.gauged < stride / 30 or (descent.gauged > NOISY and descent.widenings < len(WIDENINGS) - 1):
        descent.gauged, descent.widenings = max(stride, descent.gauged), min(descent.widenings + 1, len(WIDENINGS) - 1)
    else:
        return _enter(descent, NEIGHBOURS)
    return _take_slopes_again(descent)


def _take_slopes(descent: Descent, trials: Array, values: Array, context: Context) -> bool:
    variables, here = _variables(descent, context), descent.values
    count = len(variables)
    offsets = (trials - descent.point).sum(axis=1, keepdims=True)
    rises = values - here
    if descent.is_restoring:
        rises[:, 0] = 0
    is_known = np.isfinite(rises)
    if descent.is_central:  # or one-sided, where the other side is undefined
        rises, offsets = np.where(is_known, rises, 0), offsets * is_known
        rises, offsets = rises[:count] - rises[count:], offsets[:count] - offsets[count:]
    elif not is_known.all():
        descent.is_central = True
        return True
    slopes = rises / offsets
    descent.slopes[variables] = np.where(np.isfinite(slopes), slopes, 0)
    descent.done += count
    if descent.done < len(descent.reals):
        return True
    descent.learn()
    return _begin_line(descent) or _recover(descent)


def _begin_line(descent: Descent) -> bool:
    if not descent.aim():
        return False
    descent.stage, descent.length = LINE, min(1.0, 1 / np.abs(descent.direction).max())
    descent.tried = np.array([[0.0, descent.merits(descent.values[None])[0]]])
    descent.best_point, descent.best_values = descent.point, descent.values
    return True


def _lengths(descent: Descent, count: int) -> Array:
    """The one to try next or, to fill a batch, more: longer and shorter ones in turn."""
    if count == 1:
        return np.array([descent.length])
    ratios = np.cumprod(np.full(count // 2, 1 + 6 / count))
    return descent.length * np.concatenate([[1.0], 1 / (ratios * ratios), ratios])[:count]


def _along(descent: Descent, context: Context) -> Array:
    lengths = _lengths(descent, context.batch)[:, None]
    points: Array = descent.point + lengths * (descent.direction + lengths * descent.bend)
    return np.minimum(np.maximum(points, 0), 1)


def _take_line(descent: Descent, trials: Array, values: Array, context: Context) -> bool:
    merits, tried = descent.merits(values), [(length, merit) for length, merit in descent.tried.tolist()]
    before, lowest, best = tried[0][1], min(merit for _, merit in tried), merits.argmin()
    if merits[best] < lowest:
        descent.best_point, descent.best_values, lowest = trials[best], values[best], merits[best]
    has_gained, is_constrained = lowest < before, values.shape[1] > 1
    if is_constrained and not has_gained and len(tried) == 1 and not descent.bend.any() and descent.correct(values[0]):
        return True
    tried = sorted([*tried, *zip(_lengths(descent, len(trials)).tolist(), merits.tolist(), strict=True)])
    descent.tried = np.array(tried)
    length = None if has_gained and is_constrained else next_length(tried, descent.slope)
    if length and len(tried) <= (ENOUGH_TRIALS if has_gained else MOST_TRIALS):
        descent.length = length
        if has_gained or length * np.abs(descent.direction).max() > descent.stride * descent.scale * 1e-3:
            return True
    if not has_gained:
        return _recover(descent)
    descent.length = min(tried, key=lambda trial: trial[1])[0]
    return _advance(descent, before - lowest, context)


def _advance(descent: Descent, gain: float, context: Context) -> bool:
    """Move to the best point of the line."""
    step, was_restoring = descent.best_point - descent.point, descent.is_restoring
    descent.point, descent.values, descent.last_step = descent.best_point, descent.best_values, step
    if was_restoring:
        descent.forget()
        descent.penalties = descent.multipliers
    lag = 0.0 if descent.is_restoring else descent.values[0] - leading_score(context)
    descent.slow_iterations = descent.slow_iterations + 1 if gain < SLOW * lag else 0
    descent.iterations, descent.scale = descent.iterations + 1, scale_at(descent.point, context.space)
    # With whole variables, two near points may well lie in different basins.
    may_repeat = lag > 0 and not len(descent.wholes)
    if may_repeat and np.abs(descent.point - leading_point(context)).max() < SAME_BASIN * descent.scale:
        return False
    if descent.slow_iterations >= SLOW_ITERATIONS or descent.iterations > 200 + 20 * len(step):
        return _enter(descent, NEIGHBOURS)
    # Differences mislead once the steps are no longer than their stride.
    if np.abs(step).max() < descent.stride * descent.scale * (0.01 if descent.is_central else 30):
        return _refine(descent)
    return _enter(descent, SLOPES)


def _recover(descent: Descent) -> bool:
    """No step gained: try better differences, then no curvature, and at last the whole variables."""
    if descent.slow_iterations:
        return _enter(descent, NEIGHBOURS)
    if descent.is_central and len(descent.steps):
        descent.forget()
        if _begin_line(descent):
            return True
    return _refine(descent)


def _refine(descent: Descent) -> bool:
    """Look for better differences."""
    if descent.is_central or descent.gauged > NOISY:
        return _enter(descent, NOISE)
    descent.widenings = 1
    return _take_slopes_again(descent)


def _take_slopes_again(descent: Descent) -> bool:
    descent.stride = min(descent.gauged * WIDENINGS[descent.widenings], COARSEST)
    descent.is_central, descent.last_step = descent.is_central or descent.widenings > 0, np.zeros_like(descent.point)
    return _enter(descent, SLOPES)


def _take_neighbours(descent: Descent, trials: Array, values: Array, context: Context) -> bool:
    """Move at once to the best neighbour that is better, and start afresh after a pass in which there was one."""
    known = np.vstack([descent.values, values])
    best = np.lexsort((known[:, 0], np.maximum(known[:, 1:], 0).sum(axis=1)))[0]
    descent.done += len(_variables(descent, context))
    if best:
        descent.point, descent.values = trials[best - 1], known[best]
    if descent.done < len(descent.wholes):
        return True
    if (descent.point == descent.best_point).all():
        return False
    descent.forget()
    descent.gauged, descent.is_central = max(descent.gauged, FINE), False
    descent.widenings = descent.slow_iterations = 0
    return _take_slopes_again(descent)
