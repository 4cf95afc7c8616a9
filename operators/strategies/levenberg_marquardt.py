"""Least squares from many starts, by steps that use every residual."""

from typing import cast

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...problems import Problem
from ...problems.evaluation import common_length
from ...problems.spaces.numeric import Box
from ..population import Brood
from ..roles import Context
from .continuous.cube import first_point, leading_point, leading_score, signed_values, uniform_points
from .continuous.damped_step import damped_step, free_variables, natural_scales, nearer_zero
from .state import EMPTY, State, empty
from .strategy import PackedStrategy

MOST_VARIABLES, MOST_STARTS, KEPT_ENDS = 500, 30, 30
# Lengths are relative to each variable's own size, but to no less than a share of its range.
LEAST_SCALE, FIRST_RADIUS, LARGEST_RADIUS = 3e-3, 0.5, 2.0
# Of differences, in turn: one that a solver's tolerance does not upset, one to polish, and one for rounded outputs.
STRIDES, LEAST_GAINS = (1e-4, 1e-8, 1e-2), (1e-6, 1e-12, 1e-6)
FLAT_STRIDE = 0.03  # for a variable that seemed to have no effect
MOST_MISSES, MOST_STEPS = 5, 8  # in a row; and tried at once
SLOW_STEPS, OF_SUM, OF_LAG = 3, 0.03, 0.03  # a fit is left once it keeps gaining less than these shares
RIVAL = 1.1  # only a fit whose sum is within this factor of the best is polished


class Fit(State):
    """From one start to one optimum, in the unit cube. A point's *values* are its residuals and its constraints."""

    numbers_in = "numbers"
    point: Array
    values: Array
    free: Array  # (k,): the variables that move
    count: int  # of residuals
    patience: int  # for slow steps in a row
    scales: Array = empty()  # (k,)
    strides: Array = empty()  # (k,): of the differences that are yet to be taken, or 0
    slopes: Array = empty()  # (k, values)
    bend: Array = empty()  # what the slopes did not foresee of a step that is being tried again; else zeros
    radius: float = FIRST_RADIUS
    is_held: bool = False  # whether the radius shortened the step
    penalty: float = 0.0  # on violated constraints
    precision: int = 0  # a place in STRIDES
    misses: int = 0  # since the slopes were taken
    slow_steps: int = 0

    def merit(self, values: Array) -> float:
        """Never NaN. The least violation has a price, so that a fit ends inside the constraints."""
        total, excess = (values[: self.count] * values[: self.count]).sum(), np.maximum(values[self.count :], 0).sum()
        return float(np.fmin(total * (1 + 1e-5 * (excess > 0)) + self.penalty * excess, np.inf))

    def foreseen(self, step: Array) -> Array:
        values: Array = self.values + (self.slopes * step[:, None]).sum(axis=0)
        return values

    def length(self, step: Array) -> float:
        return float(np.sqrt(np.square(step / self.scales).sum()))

    def step(self, radius: float) -> Array:
        values, point = self.values + self.bend, self.point[self.free]
        step, multiplier, self.is_held = damped_step(self.slopes, values, self.count, point, self.scales, radius)
        self.penalty = max(self.penalty, 2 * multiplier)
        return step

    def renew(self, space: Box) -> None:
        """Have the slopes taken at the present point."""
        sizes = natural_scales(space, self.point)[self.free]
        self.scales, self.penalty, self.misses = np.maximum(sizes, LEAST_SCALE), self.penalty / 2, 0
        strides = STRIDES[self.precision] * np.maximum(sizes, LEAST_SCALE / 100)
        self.strides = np.where(self.point[self.free] + strides > 1, -strides, strides)
        self.slopes, self.bend = np.zeros((len(sizes), len(self.values))), np.zeros(len(self.values))


class Fits(State):
    starts: int = 0
    converged: float = np.inf  # the least sum at which a fit has converged
    trials: Array = empty()  # this round's points
    ends: Array = empty()  # (any, 1 + length): the sums and points at which the best unlike fits ended
    fit: Fit | None = None


class LevenbergMarquardt(PackedStrategy):
    """For least squares: Levenberg-Marquardt steps in a trust region, within bounds and constraints.

    A step that fails is bent by what it found, which follows a curved valley. Fits start in turn at random, near the
    best point and, if that has not converged, at it. Whole variables change only from one start to the next.
    """

    spaces = (Box,)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if not problem.has_residuals or cast(Box, problem.space).length > MOST_VARIABLES:
            raise SkerryError(f"{self.name} needs Problem.least_squares, with at most {MOST_VARIABLES} variables.")

    def suited_batch(self, batch: int, problem: Problem) -> int:
        return min(batch, MOST_STEPS)

    def ask(self, random: Array, context: Context) -> Array:
        state = Fits.of(context)
        with np.errstate(all="ignore"):
            while state.fit and not len(trials := _trials(state.fit, context.batch)):
                if not _refine(state.fit, context):
                    state.converged = min(state.converged, _end(state, state.fit, context))
        state.trials = trials if state.fit else _starts(random, state, context)
        genomes: Array = context.space.from_unit(state.trials)
        return genomes

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        state = Fits.of(context)
        fit, trials, state.trials = state.fit, state.trials, EMPTY
        with np.errstate(all="ignore"):
            if fit is None:
                state.fit = _begin(trials, brood, context)
            elif fit.strides.any():
                _take_slopes(fit, trials, _values(brood, fit.count, len(fit.values), context))
            else:
                _take_step(fit, trials, _values(brood, fit.count, len(fit.values), context), context)
                if fit.slow_steps >= fit.patience:
                    _end(state, fit, context)


def _values(brood: Brood, count: int, width: int | None, context: Context) -> Array:
    residuals = brood.evaluation.residual_rows(count)
    common_length([count, residuals.shape[1]])
    if not context.problem.is_constrained:
        return residuals
    least = width - count if width else 1
    return np.hstack([residuals, signed_values(brood, context.problem.tolerance, least)])[:, :width]


def _starts(random: Array, state: Fits, context: Context) -> Array:
    """The points of which the best begins the next fit. They get more as fits fail to end the search."""
    space, leader, state.starts = context.space, leading_point(context), state.starts + 1
    if leader is not None and state.starts % 3 == 1 and leading_score(context) < state.converged * (1 - 1e-4):
        return leader[None]
    points = uniform_points(random, context.filled(min(2 + state.starts, MOST_STARTS)), space.length)
    if state.starts == 1:
        points[0] = first_point(random, context)
    points = nearer_zero(random, points, space.lower, space.upper, space.kinds)
    if leader is not None and state.starts % 3 == 0:
        draws, (share, *_) = uniform_points(random, 2, space.length)
        points = np.where(draws > max(0.2 + 0.4 * share, draws.min()), leader, points)
    return points


def _begin(points: Array, brood: Brood, context: Context) -> Fit | None:
    best = np.lexsort((brood.score, brood.violation, brood.score == np.inf))[0]
    free, residuals = free_variables(context.space, brood.genomes[best]), brood.evaluation.residuals
    if residuals is None or brood.score[best] == np.inf or not len(free):
        return None
    count, patience = residuals.shape[1], SLOW_STEPS * (3 if len(points) == 1 else 1)
    fit = Fit(points[best], _values(brood, count, None, context)[best], free, count, patience)
    fit.renew(context.space)
    return fit


def _trials(fit: Fit, batch: int) -> Array:
    """The differences that are missing, or else steps of several lengths. There are none if no step is worth trying."""
    if fit.strides.any():
        steps = np.diag(fit.strides)[fit.strides != 0]
    else:
        others = [fit.step(fit.radius * 2.5 / (place * place)) for place in range(1, batch)]
        steps = np.array([fit.step(fit.radius), *others])
        now, hoped = fit.merit(fit.values), fit.merit(fit.foreseen(steps[0]) + fit.bend)
        is_spent = fit.misses > MOST_MISSES or fit.length(steps[0]) < 1e-13
        if is_spent or not now - hoped > LEAST_GAINS[fit.precision] * now:
            return EMPTY
    points = fit.point[None].repeat(len(steps), axis=0)
    points[:, fit.free] += steps
    return np.clip(points, 0, 1)


def _take_slopes(fit: Fit, trials: Array, values: Array) -> None:
    """A difference that failed is taken again on the other side, and one that showed nothing again further out."""
    rows = np.flatnonzero(fit.strides)
    slopes, strides = (values - fit.values) / (trials - fit.point).sum(axis=1, keepdims=True), fit.strides[rows]
    is_known, far = np.isfinite(slopes).all(axis=1), FLAT_STRIDE * fit.scales[rows]
    fit.slopes[rows] = np.where(is_known[:, None], slopes, 0)
    is_flat = is_known & ~slopes[:, : fit.count].any(axis=1) & (np.abs(strides) < far)
    fit.strides[rows] = np.where(is_flat, np.sign(strides) * far, np.where(~is_known & (strides > 0), -strides, 0))


def _take_step(fit: Fit, trials: Array, values: Array, context: Context) -> None:
    best = int(np.argmin([fit.merit(row) for row in values]))
    step, now, merit = (trials[best] - fit.point)[fit.free], fit.merit(fit.values), fit.merit(values[best])
    length, foreseen = fit.length(step), fit.foreseen(step)
    if merit < now:
        gain, hoped = now - merit, now - fit.merit(foreseen + fit.bend)
        if gain > 0.6 * hoped:
            fit.radius = min(max(fit.radius, 2 * length), LARGEST_RADIUS)
        elif gain < 0.25 * hoped:
            fit.radius = length / 2
        is_slow = gain < OF_LAG * (merit - leading_score(context)) or (fit.is_held and gain < OF_SUM * merit)
        fit.point, fit.values, fit.slow_steps = trials[best], values[best], fit.slow_steps + 1 if is_slow else 0
        fit.renew(context.space)
        return
    fit.misses += 1
    if not fit.bend.any():
        # Where the residuals are undefined the constraints may still show the way, and it errs on their inside.
        unforeseen = values[best] - foreseen
        fit.bend = unforeseen if merit < np.inf else 1.5 * np.nan_to_num(np.maximum(unforeseen, 0), posinf=0)
        bent = fit.step(fit.radius)
        is_near = fit.bend.any() and fit.length(bent - step) < length / 2
        if is_near and fit.merit(fit.foreseen(bent) + fit.bend) < now * (1 - 1e-5):
            return
    fit.bend, fit.radius = np.zeros(len(foreseen)), min(fit.radius, length) / 4


def _refine(fit: Fit, context: Context) -> bool:
    """No step gains: take the slopes again with other differences, if that may help."""
    is_over = fit.precision == len(STRIDES) - 1 or (fit.precision and not fit.misses)
    if is_over or fit.merit(fit.values) > RIVAL * leading_score(context):
        return False
    fit.precision, fit.radius = fit.precision + 1, max(fit.radius, 0.1)
    fit.renew(context.space)
    return True


def _end(state: Fits, fit: Fit, context: Context) -> float:
    """Note where a fit has ended, in place of any worse end at the same point, and return its merit."""
    merit, ends, state.fit = fit.merit(fit.values), state.ends.reshape(-1, 1 + len(fit.point)), None
    is_same = (np.abs(ends[:, 1:] - fit.point) <= 1e-3 * natural_scales(context.space, fit.point)).all(axis=1)
    if not ((fit.values[fit.count :] > 0).any() or (ends[is_same, 0] <= merit).any()):
        ends = np.vstack([ends[~is_same], [merit, *fit.point]])
        state.ends = ends[np.argsort(ends[:, 0], kind="stable")[:KEPT_ENDS]]
    return merit
