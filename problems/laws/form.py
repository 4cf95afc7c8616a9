"""Fitting the named constants of a written formula, without starting values.

The constants in which it is linear are solved for outright (Golub and Pereyra, SIAM Journal on Numerical Analysis 10,
1973). The others are drawn at many scales, and the best draws go through Levenberg-Marquardt side by side.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ..compiled.random import generator, random_state
from ..formulas.elementary import exp
from ..formulas.expression import LEAVES, Expression, evaluate
from ..formulas.worth import errors_under, precisions, typical_value

DRAWS, SEARCHED_ROWS, COMPARED_ROWS = 4096, 96, 2048
STAGES = ((192, 8), (48, 40))  # the best so many go on, for so many steps
FINAL_STEPS = 60
DEPENDENT = 1e-7  # of its length, up to which what is left of a vector beside the others is rounding
FEWEST_DIGITS = 6


class FittedForm(NamedTuple):
    """A constant that the others could make up for has no standard error."""

    values: dict[str, float]
    standard_errors: dict[str, float | None]
    noise: int  # a place among the floors


def fit_form(
    form: Expression, names: Sequence[str], columns: Mapping[str, Array], targets: Array, weights: Array, floors: Array
) -> FittedForm:
    """The leaves of `form` are `columns` and the constants' `names`. The rows are in random order."""
    linear: list[str] = []
    for name in names:
        linear += [name] if _degree(form, [*linear, name]) < 2 else []
    unit, curved = typical_value(targets), [name for name in names if name not in linear]
    even = _Fit(form, linear, curved, columns, targets, np.sqrt(weights) / unit)

    some = even.first(COMPARED_ROWS)
    with np.errstate(all="ignore"):
        # The best fit under even noise may lie far from the best under uneven noise.
        starts = np.vstack([some.under(floor, some.targets / unit).searched() for floor in floors[::3][:2]])
        found = np.array([some.under(floor, some.targets / unit).settled(starts) for floor in floors])
        errors = errors_under(floors, some.values(found) / unit, some.targets / unit, weights[:COMPARED_ROWS].copy())
        best, noise = np.unravel_index(np.maximum(errors, 1e-24).argmin(), errors.shape)
        fit = even.under(floors[noise], even.values(found[best][None])[0] / unit)
        constants = fit.rounded(fit.settled(found[best][None, len(linear) :]))
        if fit.error(constants) == np.inf:
            zeros = "".join(f" {name!r} goes down to {one.min():g}." for name, one in columns.items() if one.min() <= 0)
            raise SkerryError(
                f"The form is undefined in some row for all constants tried. Check its divisors and logarithms.{zeros}"
            )
        errors_by_name = dict(zip([*linear, *curved], fit.standard_errors(constants), strict=True))
    by_name = dict(zip([*linear, *curved], constants.tolist(), strict=True))
    return FittedForm(
        {name: by_name[name] for name in names}, {name: errors_by_name[name] for name in names}, int(noise)
    )


@dataclass(frozen=True)
class _Fit:
    """Arrays of constants have a row for each start: those in `linear`, if at all, and then those in `curved`."""

    form: Expression
    linear: list[str]
    curved: list[str]
    columns: Mapping[str, Array]
    targets: Array
    factors: Array  # on each row's residual

    def first(self, rows: int) -> "_Fit":
        columns = {name: values[:rows] for name, values in self.columns.items()}
        return replace(self, columns=columns, targets=self.targets[:rows], factors=self.factors[:rows])

    def under(self, floor: float, values: Array) -> "_Fit":
        """For such noise around these values."""
        return replace(self, factors=self.factors * np.sqrt(precisions(floor, values)))

    def values(self, constants: Array) -> Array:
        known = dict(zip(self.linear + self.curved, constants.T[..., None], strict=True)) | dict(self.columns)
        return np.broadcast_to(evaluate(self.form, lambda leaf: known[leaf[1]]), (len(constants), len(self.targets)))

    def sizes(self, constants: Array) -> Array:
        """On which each constant matters. A place in a column far from zero matters on the scale of its spread."""
        near = [np.abs(np.abs(constants) - abs(one[0])) + np.ptp(one) for one in self.columns.values()]
        sizes = np.clip(np.min(near, axis=0), 1e-6 * np.abs(constants), np.abs(constants))
        return np.where(sizes, sizes, 1e-3)

    def completed(self, curved: Array) -> tuple[Array, Array]:
        """All constants, with the best linear ones; and the residuals."""
        count = len(self.linear)
        units = np.eye(count + 1, count, -1)
        base, *raised = (self.values(np.hstack([np.tile(one, (len(curved), 1)), curved])) for one in units)
        linear, misses = _projected(
            [(one - base) * self.factors for one in raised], (self.targets - base) * self.factors
        )
        return np.hstack([linear, curved]), misses

    def searched(self) -> Array:
        """A few good sets of the curved constants, found on the first rows."""
        if not self.curved:
            return np.zeros((1, 0))
        small = self.first(SEARCHED_ROWS)
        starts = _draws(len(self.curved), [*small.columns.values(), small.targets])
        errors = _squares(small.completed(starts)[1])
        for count, steps in STAGES:
            starts, errors = small.descended(starts[np.argsort(errors, kind="stable")[:count]], steps)
        return starts[small.ranked(small.completed(starts)[0], errors)[:2]]

    def settled(self, starts: Array) -> Array:
        """All constants of the best fit from these starts."""
        curved, errors = self.descended(starts, FINAL_STEPS if self.curved else 0)
        constants = self.completed(curved)[0]
        return np.asarray(constants[self.ranked(constants, errors)[0]])

    def ranked(self, constants: Array, errors: Array) -> Array:
        """Best first. Of equals, the smoothest, since a faster wave meets evenly spaced rows just as well.

        Then, as with either sign of a width, the one with fewer minus signs, or the smaller.
        """
        is_best = errors <= errors.min() * (1 + 1e-6) + 1e-24
        nudged = replace(self, columns={name: one + 1e-6 * np.ptp(one) for name, one in self.columns.items()})
        slopes = _squares(nudged.values(constants) - self.values(constants))
        is_best &= slopes <= 1.01 * slopes[is_best].min()
        sizes, minuses = np.abs(constants).sum(axis=1), (constants < 0).sum(axis=1)
        return np.lexsort([np.where(is_best, sizes, errors), minuses * is_best, ~is_best])

    def descended(self, curved: Array, steps: int) -> tuple[Array, Array]:
        """With their squared errors."""
        curved, damping, count = curved.copy(), np.full(len(curved), 1e-3), len(self.curved)
        misses = self.completed(curved)[1]
        for _ in range(steps):
            nudges = 1e-7 * self.sizes(curved)
            nudged = (curved + np.eye(count)[:, None] * nudges).reshape(-1, count)
            slopes = np.nan_to_num(misses - self.completed(nudged)[1].reshape(count, *misses.shape))
            brakes = np.eye(count)[:, None] * np.sqrt(damping * _squares(slopes))[..., None]
            moves = _projected(list(np.concatenate([slopes, brakes], axis=2)), np.pad(misses, ((0, 0), (0, count))))[0]
            trial = self.completed(moved := curved + moves * nudges)[1]
            gains = _squares(trial) < _squares(misses)
            if not (gains | (damping < 1e3)).any():
                break
            curved[gains], misses[gains], damping = (
                moved[gains],
                trial[gains],
                np.where(gains, damping / 10, damping * 10 + 1e-6),
            )
        return curved, _squares(misses)

    def error(self, constants: Array) -> float:
        return float(_squares((self.targets - self.values(constants[None])) * self.factors)[0])

    def rounded(self, constants: Array) -> Array:
        """To the fewest digits that leave the error as it is, but for its own last digits."""
        allowed = self.error(constants) * (1 + 1e-5) + 1e-26 * len(self.targets)
        choices = (
            np.array([float(f"{one:.{digits - 1}e}") for one in constants]) for digits in range(FEWEST_DIGITS, 14)
        )
        return next((one for one in choices if self.error(one) <= allowed), constants)

    def standard_errors(self, constants: Array) -> list[float | None]:
        """The noise, over the part of each constant's effect that the others cannot have."""
        slopes = []
        for place, unit in enumerate(np.eye(len(constants))):
            nudge = 1e-5 * self.sizes(constants)[place]
            above, below = self.values(constants + np.outer([nudge, -nudge], unit))
            slopes.append(((above - below) / (2 * nudge) * self.factors)[None])
        noise, found = math.sqrt(self.error(constants) / (len(self.targets) - len(constants))), []
        for place, slope in enumerate(slopes):
            own = _squares(_projected(slopes[:place] + slopes[place + 1 :], slope, DEPENDENT)[1])[0]
            found.append(
                float(f"{noise / math.sqrt(own):.4g}") if DEPENDENT**2 * _squares(slope)[0] < own < np.inf else None
            )
        return found


def _degree(form: Expression, names: Sequence[str]) -> int:
    """In these constants together: 0, 1, or more for any other dependence."""
    head, *arguments = form
    if head in LEAVES:
        return int(head == "column" and arguments[0] in names)
    degrees = [_degree(argument, names) for argument in arguments]
    if head in ("add", "sub", "neg"):
        return max(degrees)
    return sum(degrees) if head == "mul" or (head == "quotient" and not degrees[1]) else 2 * any(degrees)


def _draws(count: int, columns: list[Array]) -> Array:
    """Values that a constant is likely to have: a column's own, near its size, its spread or 1, or their inverses."""
    random, shape = generator(random_state("form")), (DRAWS, count)
    sizes = np.array([1.0, *map(typical_value, columns), *(typical_value(one - np.median(one)) / 2 for one in columns)])
    reaches = random.choice([2.5, 2.5, 7.0, 25.0], shape)
    drawn = random.choice(np.concatenate([sizes, 1 / sizes, np.ones(len(sizes))]), shape)
    drawn *= exp(reaches * random.uniform(-1, 1, shape))
    spread = np.concatenate([one + np.ptp(one) * random.uniform(-0.1, 0.1, len(one)) for one in columns])
    cells = random.choice(spread, shape)
    return np.asarray(np.where(random.random(shape) < 0.2, cells, drawn) * random.choice([1, 1, 1, -1], shape))


def _squares(misses: Array) -> Array:
    return np.asarray(np.nan_to_num((misses * misses).sum(axis=-1), nan=np.inf, posinf=np.inf))


def _projected(vectors: list[Array], wanted: Array, least: float = DEPENDENT**2) -> tuple[Array, Array]:
    """Least squares in each row of `wanted` by Gram and Schmidt: the (rows, vectors) weights, and what is left."""
    rests, count = [*vectors, wanted], len(vectors)
    shares = np.zeros((count, count + 1, len(wanted)))
    for first in range(count):
        length = _squares(rests[first])
        length[length <= least**2 * _squares(vectors[first])] = np.inf
        for later in range(first + 1, count + 1):
            shares[first, later] = (rests[first] * rests[later]).sum(axis=1) / length
            rests[later] = rests[later] - shares[first, later, :, None] * rests[first]
    for first in range(count - 1, -1, -1):
        shares[:first, count] -= shares[:first, first] * shares[first, count]
    return shares[:, count].T, np.array(rests[count])
