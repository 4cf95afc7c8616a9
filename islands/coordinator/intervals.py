"""What the slopes at a least-squares optimum say of its variables. No search depends on it, so it may use LAPACK."""

from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from ...operators.strategies.continuous.damped_step import natural_scales
from ...problems.spaces.numeric import Box
from ...problems.spaces.unit_cube import LOG_REAL

ASSUMPTIONS = (
    "The 95% intervals assume that the model is right and nearly linear across them, and that the residuals' errors "
    "are independent and of one size, which is estimated from them. They ignore inequality constraints, and hold any "
    "whole or stepped variables and choices fixed."
)
NOISY = "If the model is random, fix its seed or set noisy=True"
REPEATABLE = 0.01  # the share by which a loss may differ when it is evaluated again
UNMEASURED = 0.1  # a slope whose relative error is larger counts as none
MARGIN, LEAST_ERROR = 3, 2e-9  # a direction counts as flat unless its slope is this many times its error
LEAST_PART = 1e-3  # of a variable in a flat direction
INFLATED = 10  # a standard error that the other variables multiply by this much
LEAST_WIDTH = 1e-10  # of an interval, relative to the value, for data without noise
MOST_RESIDUALS, MOST_ALTERNATIVES = 10_000, 5


class Linearisation(NamedTuple):
    """About one genome, in the unit cube."""

    genome: Array
    free: Array  # (k,): the places of the variables that were moved
    residuals: Array  # (m,)
    slopes: Array  # (m, k)
    errors: Array  # (k,): of each column, relative to its length
    equalities: Array  # (any, k): their slopes


def without_intervals(reason: str) -> dict[str, Any]:
    return {"intervals": None, "unidentified": None, "assumptions": f"There are no intervals, since {reason}."}


def conclusions(space: Box, found: Linearisation, loss: float, ends: list[Array]) -> dict[str, Any]:
    """The notes of a solution that had this `loss`. `ends` are the losses and the points of other fits, best first."""
    from scipy.special import stdtrit

    free, residuals, point = found.free, found.residuals, space.to_unit(found.genome[None])[0]
    names, here, sizes = np.array(space.names)[free], point[free], natural_scales(space, point)[free]
    lengths = np.where(found.errors < UNMEASURED, np.linalg.norm(found.slopes, axis=0), np.inf)
    unscaled, is_flat, rank = _inverse(found, lengths)
    total, freedom = float(residuals @ residuals), len(residuals) - rank
    rounding = np.square(1e-7 * sizes * np.linalg.norm(found.slopes, axis=0)).sum()
    if abs(total - loss) > REPEATABLE * total + rounding:
        return without_intervals(f"the same values gave a loss of {loss:.4g} and then {total:.4g}. {NOISY}")
    if freedom < 1:
        return without_intervals("no residual is left over to show the noise") | {"unidentified": names[is_flat]}
    inflation, sigma, quantile = np.sqrt(unscaled.diagonal()), np.sqrt(total / freedom), stdtrit(freedom, 0.975)
    widths = np.maximum(quantile * sigma * inflation / lengths, LEAST_WIDTH * sizes + 1e-15)
    low, high = np.maximum(here - widths, 0), np.minimum(here + widths, 1)
    # A quantity of one sign that may as well be zero has no known size, and is far from linear if others mimic it.
    is_mimicked = (space.lower[free] * space.upper[free] >= 0) & (inflation > INFLATED)
    # Narrow bounds do not make a value unknown, unless the data add nothing to them.
    is_sharp = widths * (space.upper - space.lower)[free] < np.abs(found.genome[free]) / 10
    is_wide = high - low > np.where(is_sharp, 0.99, 0.5)
    is_loose = is_flat | is_wide | ((widths > sizes) & (is_mimicked | (space.kinds[free] == LOG_REAL)))
    is_at_bound = np.minimum(here, 1 - here) <= np.minimum(widths / 100, 1e-6) + 1e-14
    corners = np.array([point, point])
    corners[:, free] = np.where(is_loose, 0, low), np.where(is_loose, 1, high)
    # What one more step would gain, were it allowed to.
    movable = (found.slopes / lengths)[:, ~is_at_bound]
    step = np.linalg.lstsq(movable, residuals, MARGIN * found.errors[lengths < np.inf].max(initial=1e-8))[0]
    is_far = (np.abs(step) > 1e-6 * (sizes * lengths)[~is_at_bound]).any()
    shown = np.outer(~is_flat, ~is_flat) & (np.outer(inflation, inflation) > 0)
    reach = np.where(is_loose, np.inf, 2 * widths + 1e-3 * sizes)
    level = total + (quantile * sigma) ** 2 + rounding
    return {
        "solution": space.text(found.genome, free[is_loose].tolist()),
        "intervals": dict(zip(names.tolist(), space.from_unit(corners)[:, free].T, strict=True)),
        "unidentified": names[is_loose],
        "assumptions": ASSUMPTIONS,
        "at_bound": names[is_at_bound & ~is_flat],
        "correlations": np.divide(unscaled, np.outer(inflation, inflation), np.full(shown.shape, np.nan), where=shown),
        "alternatives": _alternatives(space, point, free, reach, ends, level),
        "is_stationary": not (is_far and np.square(movable @ step).sum() > sigma * sigma),
        "residuals": residuals[:: -(-len(residuals) // MOST_RESIDUALS)],
        "residual_count": len(residuals),
        "residual_deviation": sigma,
    }


def _inverse(found: Linearisation, lengths: Array) -> tuple[Array, Array, int]:
    """For slopes of length 1: the covariance at unit noise, which variables lie in a flat direction, and the rank."""
    from scipy.linalg import null_space

    is_seen = lengths < np.inf
    basis = np.eye(len(lengths))[:, is_seen]  # of the moves that keep the equalities
    if len(found.equalities) and is_seen.any():
        basis = basis @ null_space((found.equalities / lengths)[:, is_seen])
    square = np.vstack([found.slopes / lengths @ basis, np.zeros((basis.shape[1],) * 2)])  # even with few residuals
    _, values, turns = np.linalg.svd(square, full_matrices=False)
    directions = turns @ basis.T
    noise = MARGIN * (np.linalg.norm(directions * found.errors, axis=1) + LEAST_ERROR)
    # A solver's own error may tilt a flat direction, too slightly to matter anywhere within the bounds.
    rises = values / (np.abs(directions) / lengths).max(axis=1, initial=0)
    is_tilted = (values < LEAST_PART) & (rises < 0.1 * np.sqrt(np.square(found.residuals).mean()))
    noise = np.maximum(noise, MARGIN * values * is_tilted)
    is_known = values > noise
    # The error of a flat direction leaks into the variables that have no part in it.
    leak = np.linalg.norm(directions[is_known] / values[is_known, None], axis=0) * noise[~is_known].max(initial=0)
    is_flat = ~is_seen | (np.linalg.norm(directions[~is_known], axis=0) > np.clip(leak, LEAST_PART, 0.1))
    roots = directions[is_known] / values[is_known, None]
    return roots.T @ roots, is_flat, int(is_known.sum())


def _alternatives(
    space: Box, point: Array, free: Array, reach: Array, ends: list[Array], level: float
) -> list[dict[str, Any]]:
    """The ends that fit as well, and lie beyond the reach of the best point and of each other."""
    reaches, points, found = np.zeros(len(point)), [point], list[dict[str, Any]]()
    reaches[free] = reach
    for total, *end in ends:
        genome = space.from_unit(np.array([end]))
        own = space.to_unit(genome)[0]
        if total <= level and len(found) < MOST_ALTERNATIVES and (np.abs(points - own) > reaches).any(axis=1).all():
            points.append(own)
            text = space.text(genome[0], free[reach == np.inf].tolist())
            found.append({"loss": total, "solution": text, "genome": genome[0], "variables": space.settings(genome[0])})
    return found
