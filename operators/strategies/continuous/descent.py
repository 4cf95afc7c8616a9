"""One descent of the local search: its state, and the choice of each direction.

Everything is in the unit cube. A point's *values* are its score and then its m signed constraints.
"""

from typing import Self

import numpy as np

from ....base.arrays import Array
from ....problems.spaces.unit_cube import WHOLE
from ...roles import Context
from ..state import State
from .cube import is_gradual
from .matrices import dot
from .quadratic_step import INSIDE, MOST_ACTIVE, constrain, newton_step

FIRST_STEP = 0.1  # before any curvature is known
RELAXATIONS = (1.0, 0.3, 0.03)  # the shares of the violation that a step tries to remove, in turn
PENALTY = 1.5  # times each constraint's multiplier
MOST_PAIRS, FEWEST_PAIRS, PAIR_CELLS = 100, 10, 20_000
SEPARABLE = 0.9  # the correlation of steps and changes, variable by variable, from which each has its own scale


class Descent(State):
    """From one start to one optimum."""

    numbers_in = "numbers"
    point: Array  # (n,)
    reals: Array  # the variables whose slopes it follows
    wholes: Array  # and those whose neighbouring values it tries
    values: Array  # (1 + m,)
    slopes: Array  # (n, 1 + m), of the values
    steps: Array  # (pairs, n) that were taken, oldest first
    changes: Array  # (pairs, n) of the Lagrangian's gradient over those steps
    last_step: Array  # (n,); zeros if it is not to be learnt from
    last_gradient: Array  # (n,) of the Lagrangian, before that step
    foreseen: Array  # (n,) the change in it that the model expects of a whole step
    multipliers: Array  # (m,)
    penalties: Array  # (m,)
    margins: Array  # (m,)
    direction: Array  # (n,)
    bend: Array  # (n,): a trial of length t is at point + t direction + t² bend
    tried: Array  # (trials, 2) lengths and merits on this line, in rising order
    best_point: Array  # (n,) on this line, or among the neighbours
    best_values: Array
    stage: int = 0
    stride: float = 0.0  # of the finite differences
    is_central: bool = False
    done: int = 0  # variables, in this stage
    length: float = 1.0  # of the next trial
    slope: float = 0.0  # of the merit along the direction
    relaxation: float = 1.0
    iterations: int = 0
    slow_iterations: int = 0  # in a row
    scale: float = 1.0  # the side of the frame that suits the point
    gauged: float = np.inf  # the stride that suited forward differences when the noise was last measured
    widenings: int = 0  # of the stride since then

    @classmethod
    def at(cls, point: Array, values: Array, stride: float, context: Context) -> Self:
        """Before the first gradient."""
        space, length, count = context.space, len(point), len(values) - 1
        flat, none, pairs = np.zeros(length), np.zeros(count), np.empty((0, length))
        is_whole, is_free = space.kinds >= WHOLE, space.lower < space.upper
        return cls(
            reals=np.flatnonzero(is_free & is_gradual(context)), wholes=np.flatnonzero(is_free & is_whole),
            point=point, values=values, slopes=np.zeros((length, 1 + count)), steps=pairs, changes=pairs,
            last_step=flat, last_gradient=flat, foreseen=flat, multipliers=none, penalties=none, margins=none,
            direction=flat, bend=flat, tried=np.empty((0, 2)), best_point=point, best_values=values, stride=stride,
        )  # fmt: skip

    @property
    def is_restoring(self) -> bool:
        """Whether the fitness is undefined here, so that only the constraints show the way."""
        return not abs(self.values[0]) < np.inf

    def merits(self, values: Array) -> Array:
        """The exact penalty function (Han, 1977) of (trials, 1 + m) values. It is never NaN."""
        if not len(self.penalties):
            return values[:, 0]
        penalty = (np.maximum(values[:, 1:] + self.margins, 0) * self.penalties).sum(axis=1)
        merits: Array = np.fmin(penalty if self.is_restoring else penalty + values[:, 0], np.inf)
        return merits

    def forget(self) -> None:
        """Drop what was learnt of the curvature."""
        self.steps = self.changes = self.steps[:0]
        self.last_step, self.multipliers = np.zeros_like(self.point), np.zeros_like(self.multipliers)

    def learn(self) -> None:
        """With new slopes, take in the curvature along the last step."""
        step, change = self.last_step, self._lagrangian_gradient() - self.last_gradient
        curvature = dot(step, change)
        if len(self.multipliers):  # Powell's damping, since a Lagrangian need not be convex even at the optimum
            foreseen = self.foreseen * self.length
            expected = dot(step, foreseen)
            if curvature < 0.2 * expected and expected > 0:
                share = 0.8 * expected / (expected - curvature)
                change, curvature = share * change + (1 - share) * foreseen, 0.2 * expected
        if 0 < curvature < np.inf:
            kept, root = min(MOST_PAIRS, max(FEWEST_PAIRS, PAIR_CELLS // len(step))) - 1, np.sqrt(curvature)
            self.steps = np.concatenate([self.steps[-kept:], [step / root]])
            self.changes = np.concatenate([self.changes[-kept:], [change / root]])
        self.last_step = np.zeros_like(step)

    def aim(self) -> bool:
        """Choose a direction, and say whether it leads down."""
        self.bend = np.zeros_like(self.point)
        model = self._model()
        self.direction = newton_step(self.slopes[:, 0].copy(), *model)
        self.foreseen, removed = -self.slopes[:, 0], 0.0
        if len(self.multipliers):
            for self.relaxation in RELAXATIONS:
                if solved := self._constrained_step(self.values[1:], model):
                    break
            else:
                return False
            self.direction, self.multipliers, bounds = solved
            self.foreseen = -self._lagrangian_gradient() - bounds
            self.penalties = np.maximum(PENALTY * self.multipliers, (self.penalties + PENALTY * self.multipliers) / 2)
            removed = self.relaxation * dot(np.maximum(self.values[1:] + self.margins, 0), self.penalties)
        self.last_gradient = self._lagrangian_gradient()
        self.slope = dot(self.slopes[:, 0].copy(), self.direction) - removed
        return bool(-np.inf < self.slope < 0)

    def correct(self, found: Array) -> bool:
        """Bend the line round curved constraints, given the values after a whole step. Returns whether it could."""
        unforeseen = found[1:] - self.values[1:] - (self.slopes[:, 1:] * self.direction[:, None]).sum(axis=0)
        if not (np.isfinite(unforeseen).all() and (found[1:] > 0).any()):
            return False
        if found[0] == np.inf:  # nothing is learnt outside, so err on the inside
            unforeseen = 1.5 * np.maximum(unforeseen, 0)
        solved = self._constrained_step(self.values[1:] + unforeseen, self._model())
        if not solved or not np.abs(solved[0] - self.direction).max() < np.abs(self.direction).max():
            return False
        self.bend = solved[0] - self.direction
        return True

    def _lagrangian_gradient(self) -> Array:
        if not len(self.multipliers):
            return self.slopes[:, 0].copy()
        gradient: Array = self.slopes[:, 0] + (self.slopes[:, 1:] * self.multipliers).sum(axis=1)
        return gradient

    def _model(self) -> tuple[Array, Array, Array]:
        """The inverse Hessian's first diagonal and its pairs, for the variables that are free to move."""
        gradient, steps, changes = self._lagrangian_gradient(), self.steps, self.changes
        is_free = np.asarray(self.slopes.any(axis=1))
        # Where the constrained step has room for every bound, it finds the active ones itself.
        if not len(self.multipliers) or len(self.point) >= MOST_ACTIVE:
            is_free &= np.where(gradient > 0, self.point > INSIDE, self.point < 1 - INSIDE) | (gradient == 0)
        if len(steps) and not is_free.all():
            steps, changes = steps * is_free, changes * is_free
            curvatures = (steps * changes).sum(axis=1)
            is_sound = curvatures > 1e-3
            steps, changes = (pairs[is_sound] / np.sqrt(curvatures[is_sound, None]) for pairs in (steps, changes))
        if not len(steps):
            steepest = np.abs(self.slopes[:, 0] * is_free).max()
            return is_free * (FIRST_STEP * self.scale / steepest if steepest else 1.0), steps, changes
        step_squares, change_squares = (steps * steps).sum(axis=0), (changes * changes).sum(axis=0)
        if len(self.multipliers):  # whole steps are taken, so they should be about right
            scale = np.sqrt(step_squares.sum() / change_squares.sum())
        else:  # a line search soon mends a step that is too long, and BFGS is slow to mend one that is too short
            scale = dot(steps[-1], steps[-1])
        # If a curvature for each variable explains the pairs, the variables are just differently scaled.
        if len(steps) > 2 and len(steps) > SEPARABLE * np.sqrt(step_squares * change_squares).sum():
            own = np.sqrt(step_squares / change_squares)
            return is_free * np.where((own > 0) & (own < np.inf), own, scale), steps, changes
        return is_free * scale, steps, changes

    def _constrained_step(self, values: Array, model: tuple[Array, Array, Array]) -> tuple[Array, Array, Array] | None:
        """The step, the constraints' multipliers and the bounds' net ones; or None if no step meets the constraints."""
        slopes, count, length = self.slopes[:, 1:].T, len(values), len(self.point)
        norms = np.sqrt((slopes * slopes).sum(axis=1))
        self.margins, norms = INSIDE * norms, np.where(norms > 0, norms, np.inf)
        distances = (values + self.margins) / norms
        distances[distances > 0] *= self.relaxation * (1.2 if self.is_restoring else 1.0)
        step, multipliers = newton_step(self.slopes[:, 0].copy(), *model), np.zeros(count + 2 * length)
        if not constrain(
            step, multipliers, np.ascontiguousarray(slopes / norms[:, None]), distances, self.point, *model
        ):
            return None
        return step, multipliers[:count] / norms, multipliers[count : count + length] - multipliers[count + length :]
