"""A search of one variable at a time, over its whole range."""

import numpy as np

from ...base.arrays import Array
from ...problems import Problem
from ...problems.compiled.random import shuffled_range
from ...problems.spaces.numeric import Box
from ..population import Brood
from ..roles import Context
from .continuous.cube import first_point, leading_point, log_uniform, uniform_points, whole_steps
from .continuous.frames import drawn_frame
from .continuous.line_search import vertex
from .state import EMPTY, State, empty
from .strategy import PackedStrategy

GRIDS = (12, 24, 48, 96, 192)  # the points on each line, pass by pass; then it starts again
REFINEMENTS = 5  # rounds on a line after its grid
NEAREST, FURTHEST = 1e-7, 1e-3  # of the two points beside the best, which give the first parabola its slope


class Line(State):
    """The search along one variable, in the unit cube."""

    waiting: Array = empty()  # the variables of this pass, from the present one on
    passes: int = -1
    base: Array = empty()  # the point that the line goes through
    places: Array = empty()  # of the next round; none between two lines
    tried: Array = empty()  # (3, n): places in rising order, violations and scores
    rounds: int = 0
    gap: float = 0.0  # within which two places count as one


class CoordinateSearch(PackedStrategy):
    """From the best known point, tries a grid on one variable, and follows its dips down by parabolas.

    Each pass over the variables doubles the grid. It finds the best of very many optima where the variables hardly
    interact, in the spirit of Baudiš and Pošík, "Global line search algorithm hybridized with quadratic
    interpolation and its extension to separable functions" (2015).
    """

    spaces, spares_rows = (Box,), True

    def suited_batch(self, batch: int, problem: Problem) -> int:
        return min(batch, GRIDS[-1] // 2)

    def ask(self, random: Array, context: Context) -> Array:
        line = Line.of(context)
        if not len(line.places):
            _begin_line(random, line, context)
        points = line.base[None].repeat(len(line.places), axis=0)
        points[:, line.waiting[0]] = line.places
        genomes: Array = context.space.from_unit(points)
        return genomes

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        line = Line.of(context)
        tried = np.concatenate(
            [line.tried, np.array([line.places, brood.violation, brood.score])[:, brood.rows_in]], axis=1
        )
        line.tried = tried[:, tried[0].argsort(kind="stable")]
        line.rounds += 1
        count = max(len(brood) // 3, context.batch, 1)
        line.places = np.array(_dips(line.tried, count, line.gap)) if line.rounds <= REFINEMENTS else EMPTY
        if not len(line.places):
            line.waiting = line.waiting[1:]


def _begin_line(random: Array, line: Line, context: Context) -> None:
    """Choose the next variable, and the places of its grid."""
    space = context.space
    if not len(line.waiting):
        order = shuffled_range(random, space.length)
        is_free = (space.lower < space.upper)[order]
        line.waiting = order[is_free] if is_free.any() else order
        line.passes += 1
    base, variable = leading_point(context), line.waiting[0]
    if base is None:
        base = uniform_points(random, 1, space.length)[0] if context.evaluations else first_point(random, context)
    count, level = context.filled(GRIDS[line.passes % len(GRIDS)]), whole_steps(space)[variable]
    if level * count >= 1:
        places = np.arange(level / 2, 1, level)
    else:
        corner, sides, _ = drawn_frame(random, context)
        reach = max(sides[variable] * log_uniform(random, NEAREST, FURTHEST), level)
        grid = corner[variable] + sides[variable] * (np.arange(count - 3) + uniform_points(random, 1, 1)[0]) / (
            count - 3
        )
        places = np.append(grid, np.clip(base[variable] + np.array([-reach, 0, reach]), 0, 1))
    line.base, line.places, line.tried = base, places, np.empty((3, 0))
    line.rounds, line.gap = 0, max(level * 0.75, 1e-13)


def _dips(tried: Array, count: int, gap: float) -> list[float]:
    """The vertices of parabolas through the lowest `count` dips, and a bound toward which the values fall.

    Nothing within `gap` of a place that was tried is proposed.
    """
    places, violation, score = tried
    values = np.where(violation == 0, score, np.inf) if violation.min() == 0 else violation
    middles = 1 + np.flatnonzero((values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:]))
    pairs, found = list(zip(places.tolist(), values.tolist(), strict=True)), []
    for middle in middles[values[middles].argsort(kind="stable")[:count]].tolist():
        before, here, after = pairs[middle - 1 : middle + 2]
        place = vertex(before, here, after, 0.0)
        if before[0] + gap < place < after[0] - gap and abs(place - here[0]) > gap:
            found.append(place)
    for end, bound in ((0, 0.0), (len(places) - 1, 1.0)):
        if values.argmin() == end and abs(places[end] - bound) > gap:
            found.append(bound)
    return found
