"""Choosing axes on which the values can be read: on straight ones, most searches look like an L."""

from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.ticker import LogLocator

from ..base.arrays import Array

Which = Literal["x", "y"]

WIDE_RATIO = 30  # of the largest value to the smallest, beyond which an axis is logarithmic
EDGE = 0.1  # of an axis: what happens within so little of it cannot be read


class Lines(NamedTuple):
    """(times, lines) values, NaN where a line has none, and the label of their axis."""

    values: Array
    label: str
    is_distance: bool = False  # from the best value, which puts that at zero

    @property
    def has_change(self) -> bool:
        return bool(_steps(self.values).any())

    def set_axes(self, axes: Any, clock: Array) -> None:
        """Give both axes their scales, and the vertical one its label."""
        axes.set_ylabel(self.label)
        if self.is_distance:
            set_log_with_zero(axes, "y", self.values)
        else:
            set_scale(axes, "y", self.values)
        heights = axes.yaxis.get_transform().transform(self.values.ravel()).reshape(self.values.shape)
        moved = _steps(heights).cumsum(axis=0)
        # Time is logarithmic if a line that moves far has made half of its way while still at the left edge.
        halfway = clock[(moved >= moved[-1] / 2).argmax(axis=0)]
        moves_far = moved[-1] >= moved[-1].max() / 4
        if clock[-1] < 1 / EDGE or halfway[moves_far].min() >= EDGE * clock[-1]:
            return
        if clock[0] > 0:
            axes.set_xscale("log")
            label_log_axis(axes.xaxis)
        else:
            set_log_with_zero(axes, "x", clock)


def converging(best_so_far: Array, label: str) -> Lines:
    """Where most steps are too small to be seen beside the first, the distance from the best shows them all."""
    is_rising = np.nansum(np.diff(best_so_far, axis=0)) > 0
    levels = np.unique(best_so_far[np.isfinite(best_so_far)])[:: -1 if is_rising else 1]
    if len(levels) > 2:
        heights = np.log(levels) if is_wide(levels) else levels
        if abs(np.median(heights) - heights[0]) < EDGE * np.ptp(heights):
            label += f": distance from {levels[0]:.6g}" if levels[0] else ""
            return Lines(np.abs(best_so_far - levels[0]), label, is_distance=True)
    return Lines(best_so_far, label)


def is_wide(values: Any) -> bool:
    """Whether a straight axis would flatten all but the largest few."""
    known = np.asarray(values, dtype=float)
    known = known[np.isfinite(known)]
    return bool(len(known) and known.min() > 0 and known.max() > WIDE_RATIO * known.min())


def set_scale(axes: Any, which: Which, values: Any) -> None:
    """Make the axis logarithmic if the values need it."""
    if is_wide(values):
        axes.set(**{f"{which}scale": "log"})
        label_log_axis(getattr(axes, f"{which}axis"))


def set_log_with_zero(axes: Any, which: Which, values: Array) -> None:
    """Logarithmic down to the least positive value, with zero just beyond it."""
    positive = values[values > 0]
    most = positive.max()
    power = 10.0 ** np.floor(np.log10(max(positive.min(), most * 1e-30)))
    getattr(axes, f"set_{which}scale")("symlog", linthresh=power, linscale=np.log10(most / power) / 8 + 0.1)
    axis, decades = getattr(axes, f"{which}axis"), round(np.log10(most / power))
    axis.set_ticks([0, *power * 10.0 ** np.arange(0, decades + 1, 1 + decades // 8)])
    axis.set_major_formatter("{x:g}")
    axes.set(**{f"{which}lim": (-power / 4, 1.3 * most)})


def label_log_axis(axis: Any) -> None:
    """With plain numbers, and with more of them where there are few powers of ten."""
    axis.set_major_formatter("{x:g}")
    low, high = sorted(axis.get_view_interval())
    if high < 300 * low and isinstance(axis.get_major_locator(), LogLocator):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_minor_formatter("")


def _steps(values: Array) -> Array:
    """By how much each line moves from one time to the next."""
    return np.nan_to_num(np.abs(np.diff(values, axis=0)))
