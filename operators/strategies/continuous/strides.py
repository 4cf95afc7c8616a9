"""The stride of finite differences, from the noise and the curvature that a few points show (Moré and Wild, 2011)."""

import numpy as np

from ....base.arrays import Array

SPACINGS = np.array([1e-10, 1e-8, 1e-6, 1e-4, 1e-2])  # of pairs of points along one line, in a frame of side 1
FINEST, FINE, COARSEST = 1e-11, 1e-8, 0.03
NOISY = 30 * FINE  # a stride beyond this is owed to more than a float's own rounding


def gauge_points(point: Array, variables: Array, scale: float) -> Array:
    """For each spacing, the points that are one and two of it away, toward the middle of the cube."""
    direction = np.zeros(len(point))
    direction[variables] = np.where(point[variables] > 0.5, -scale, scale) / np.sqrt(len(variables))
    points: Array = point + (SPACINGS[:, None] * [1, 2]).reshape(-1, 1) * direction
    return points


def suited_stride(rises: Array) -> float:
    """For forward differences, from the (points, values) changes at `gauge_points`: the longest that a value needs."""
    firsts, seconds = rises[::2], rises[1::2]
    strides = [_stride(first, second) for first, second in zip(firsts.T, seconds.T, strict=True)]
    return max((stride for stride in strides if stride), default=FINE if rises.any() else COARSEST)


def _stride(first: Array, second: Array) -> float | None:
    bends = second - 2 * first
    changed = np.flatnonzero(np.isfinite(bends) & (second != 0))
    if not len(changed):
        return None
    near, far = changed[0], changed[-1]
    curvature, slope = bends[far] / SPACINGS[far] ** 2, abs(second[far]) / SPACINGS[far] / 2
    noise = (
        min(abs(bends[near]), abs(bends[near] - curvature * SPACINGS[near] ** 2)) if near < far else abs(second[far])
    )
    if near:  # shorter steps changed nothing, so the values are rounded at least that coarsely
        noise = max(noise, abs(second[near]) * SPACINGS[near - 1] / SPACINGS[near])
    return float(np.clip(2 * np.sqrt(noise / max(abs(curvature), slope)), FINEST, COARSEST))
