"""Short runs of unlike searches, most of which start from the optima that all islands have found."""

import enum
from dataclasses import field, replace
from typing import Annotated

import numpy as np

from ...base.arrays import Array
from ...problems import Problem
from ...problems.compiled.random import shuffled_range
from ...problems.spaces.numeric import Box
from ..population import Brood, Population
from ..ranking.distinct import distinct_rows
from ..roles import Context
from .cma_es import MOST_CORRELATED, ask_gaussian, tell_gaussian, usual_size
from .continuous.cube import MOST_CELLS, first_point, leading_score, log_uniform, uniform_points, whole_steps
from .continuous.frames import drawn_frame, scale_at
from .continuous.gaussian import Gaussian, new_gaussian, normals
from .coordinate_search import CoordinateSearch, Line
from .differential_evolution import MEMBERS, Members, ask_members, new_members, tell_members
from .elites import Elites, points_of, two_ranks
from .local_search import Descents, LocalSearch
from .state import EMPTY, State, empty
from .strategy import PackedStrategy


class Kind(enum.IntEnum):
    LOCAL = 0  # the local search, from a random point or from the best
    LINES = 1  # one pass of the coordinate search, from the best
    HOP = 2  # the local search, after a kick to an elite
    LARGE = 3  # CMA-ES with a population that doubles
    CENTROID = 4  # CMA-ES at the mean of the best elites, with their spread
    BOX = 5  # differential evolution about an elite, and then CMA-ES
    PAIR = 6  # CMA-ES at an elite, with steps as long as the way to another
    FRESH = 7  # differential evolution in the whole cube, and then CMA-ES
    SMALL = 8  # CMA-ES with short steps from a random point


SHARES = np.array([0.04, 0.04, 0.10, 0.25, 0.20, 0.12, 0.10, 0.09, 0.06])  # of all islands' evaluations, by kind
COMPLEMENT = np.array([0, 0, 0, 0, 0.3, 0.2, 0.15, 0.15, 0.2])
BY_DIFFERENCES = [Kind.LOCAL, Kind.HOP]
MEMBER_COUNT, MOST_DOUBLINGS = 22, 9
LONGEST_ROUND = 100  # half of the first epochs, since the other islands would wait for a longer one
SHORTEST_STEP, LONGEST_STEP = 0.002, 0.3
IMPATIENCE = 5.0  # on an island that only complements others, a run that lags is given up so many times sooner
LOCAL_SEARCH, COORDINATE_SEARCH = LocalSearch(), CoordinateSearch()


class Runs(State):
    numbers_in = "tally"
    kind: int = -1  # of the run under way; -1 between two
    large_runs: int = 0
    evolving_until: int = 0  # the island's evaluations at which differential evolution hands over
    spent: Array = empty()  # by kind
    box: Array = empty()  # (2, n): the corner and the sides of what differential evolution searches
    unasked: Array = empty()  # the rest of a large generation of CMA-ES
    told: Array = empty()  # (2, rows): the violations and scores of its earlier parts
    elites: Annotated[Elites, "elites/"] = field(default_factory=Elites)
    found: Annotated[Elites, "found/"] = field(default_factory=Elites)  # the best of the run under way
    descents: Annotated[Descents, "descents/"] = field(default_factory=Descents)
    line: Annotated[Line, "line/"] = field(default_factory=Line)
    members: Annotated[Members | None, "members/"] = None
    gaussian: Annotated[Gaussian | None, "gaussian/"] = None


class EliteRestarts(PackedStrategy):
    """For many islands: runs of nine kinds of search, most of which start from a shared store of distinct optima.

    The idea of that store is from the coordinated retry of Wolz's fcmaes. The kinds are laid along a line by their
    shares, and each island takes its own stretch of it. An island that `complements` others, which descend and
    run a large CMA-ES, takes all the remaining kinds.
    """

    spaces, spares_rows = (Box,), True
    complements: bool = False

    def suited_batch(self, batch: int, problem: Problem) -> int:
        return -(-3 * batch // 8)

    def ask(self, random: Array, context: Context) -> Array:
        runs, space = Runs.of(context), context.space
        if runs.kind < 0 and (start := _begin(random, runs, context, self.complements)) is not None:
            runs.descents.trials = np.clip(start, 0, 1)[None]
            return space.from_unit(runs.descents.trials)
        if runs.gaussian:
            return _next_part(random, runs, runs.gaussian, context)
        if runs.members:
            return space.from_unit(runs.box[0] + runs.box[1] * ask_members(random, runs.members, context))
        if runs.kind == Kind.LINES:
            return COORDINATE_SEARCH.ask(random, replace(context, state=runs.line))
        return LOCAL_SEARCH.ask(random, replace(context, state=runs.descents))

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        runs = Runs.of(context)
        runs.spent[runs.kind] += len(brood)
        runs.found.keep_best(brood)
        if runs.gaussian:
            told = np.array([brood.violation, brood.score])
            runs.told = told = np.hstack([runs.told, told]) if len(runs.told) else told
            if len(runs.unasked):
                return
            runs.told = EMPTY
            is_over = tell_gaussian(runs.gaussian, told[0], told[1], _score_to_beat(runs, context, self.complements))
        elif runs.members:
            is_spent = tell_members(
                random, runs.members, brood, context, _score_to_beat(runs, context, self.complements)
            )
            is_over = is_spent or not len(runs.found)
            if not is_over and context.evaluations >= runs.evolving_until:
                spread = runs.members.points[MEMBERS].std(axis=0) * runs.box[1]
                _begin_gaussian(
                    runs, points_of(runs.found.population, context)[0], spread, _size(random, context), context
                )
        elif runs.kind == Kind.LINES:
            COORDINATE_SEARCH.tell(random, brood, replace(context, state=runs.line))
            is_over = not len(runs.line.waiting)
        else:
            LOCAL_SEARCH.tell(random, brood, replace(context, state=runs.descents))
            is_over = runs.descents.descent is None
        if is_over:
            if len(runs.found):
                runs.elites.add(runs.found.population, True, context)
            runs.kind, runs.gaussian, runs.members, runs.found, runs.box = -1, None, None, Elites(), EMPTY

    def can_go_on(self, is_in: Array, context: Context) -> bool:
        runs = Runs.of(context)
        if runs.kind in BY_DIFFERENCES and not runs.gaussian:
            return LOCAL_SEARCH.can_go_on(is_in, replace(context, state=runs.descents))
        return super().can_go_on(is_in, context)

    def admit(self, random: Array, migrants: Population, context: Context) -> Array:
        return Runs.of(context).elites.add(migrants, False, context)

    def emigrants(self, context: Context) -> Population:
        runs = Runs.of(context)
        return runs.elites.news(runs.found.population)


def _next_part(random: Array, runs: Runs, gaussian: Gaussian, context: Context) -> Array:
    genomes = runs.unasked if len(runs.unasked) else ask_gaussian(random, gaussian, context)
    count = LONGEST_ROUND if context.batch == 1 else len(genomes)  # workers share a whole generation
    runs.unasked = genomes[count:] if count < len(genomes) else EMPTY
    return genomes[:count]


def _score_to_beat(runs: Runs, context: Context, is_impatient: bool) -> float:
    """A run ends once its values span little of its distance from this. Only one that leads converges fully."""
    best, elites = leading_score(context), runs.elites
    if not len(runs.found) or not best < runs.found.score[0] < np.inf:
        return best
    own, spread = runs.found.score[0], abs(elites.score[len(elites) // 2] - best) if len(elites) else 0.0
    return float(own - (IMPATIENCE if is_impatient else 1.0) * max(own - best, spread / 10 if spread < np.inf else 0.0))


def _own_shares(context: Context) -> Array:
    shares = SHARES.copy()
    if context.problem.noisy:  # finite differences of noise lead nowhere
        shares[BY_DIFFERENCES] = 0
    ends = np.cumsum(shares) / shares.sum() * context.islands - context.island
    return np.diff(np.clip(ends, 0, 1), prepend=0.0)


def _begin(random: Array, runs: Runs, context: Context, complements: bool) -> Array | None:
    """Set up a run of the kind that is owed most. For a hop, it returns the point to descend from."""
    shares = COMPLEMENT if complements else _own_shares(context)
    length, is_first = context.space.length, not len(runs.spent)
    runs.spent = np.zeros(len(Kind)) if is_first else runs.spent
    runs.kind = kind = min(np.flatnonzero(shares > 1e-9).tolist(), key=lambda kind: runs.spent[kind] / shares[kind])
    frame = drawn_frame(random, context)
    anywhere, (draw, other_draw) = frame.points(random, 1)[0], uniform_points(random, 1, 2)[0].tolist()
    points = points_of(runs.elites.population, context) if len(runs.elites) else EMPTY
    unlike = EMPTY
    if len(points) > 1:
        radius = log_uniform(random, 0.03, 0.3)
        unlike = points[distinct_rows(points, runs.elites.violation, runs.elites.score, radius, 0.0, len(points))]
        unlike = unlike if len(unlike) > 1 else points
    if is_first and context.island == 1:  # as a single archipelago opens
        _begin_gaussian(runs, first_point(random, context), 0.2, usual_size(length), context)
    elif kind in (Kind.LOCAL, Kind.LINES):
        pass
    elif kind == Kind.LARGE:
        place = context.island - int(SHARES[: Kind.LARGE].sum() * context.islands)  # so that their sizes differ
        doublings = (runs.large_runs + max(place, 0) % 6) % (MOST_DOUBLINGS + 1)
        size, runs.large_runs = min(_size(random, context) << doublings, MOST_CELLS // length), runs.large_runs + 1
        start = 0.8 * anywhere + 0.2 * frame.at(0.5)
        _begin_gaussian(runs, start, 0.14 * frame.sides, size, context)
    elif kind == Kind.FRESH:
        _begin_evolution(random, runs, frame.at(0.0), frame.at(1.0), context)
    elif kind == Kind.HOP and (not len(unlike) or frame.scale < 1):
        return anywhere
    elif kind == Kind.SMALL or not len(unlike) or frame.scale < 1:  # within a narrow frame, all elites count as one
        _begin_gaussian(runs, anywhere, log_uniform(random, 0.02, 0.2) * frame.sides, _size(random, context), context)
    elif kind == Kind.CENTROID:
        best = points[: int(log_uniform(random, 3.0, 65.0))]
        steps = best.std(axis=0) * log_uniform(random, 0.3, 1.0)
        _begin_gaussian(runs, best.mean(axis=0), steps, _size(random, context), context)
    else:
        one, other = unlike[list(two_ranks(random, len(unlike)))]
        if kind == Kind.HOP:
            return _kicked(random, one, other - unlike[int(other_draw * len(unlike))], anywhere, draw)
        apart = np.maximum(np.abs(one - other), SHORTEST_STEP)
        if kind == Kind.PAIR:
            _begin_gaussian(runs, one, apart * (0.3 + 0.7 * draw), _size(random, context), context)
        else:
            reach = apart * (1 + 3 * draw)
            _begin_evolution(random, runs, np.maximum(one - reach, 0), np.minimum(one + reach, 1), context)
    return None


def _kicked(random: Array, point: Array, difference: Array, anywhere: Array, draw: float) -> Array:
    """A step along the difference of two elites, some variables drawn anew, or a normal step, each as often."""
    length, (share, place) = len(point), uniform_points(random, 1, 2)[0].tolist()
    if draw < 1 / 3 and difference.any():
        return point + (0.3 + 0.7 * share) * difference
    if draw > 2 / 3:
        return point + log_uniform(random, 0.02, 0.2) * normals(random, length)[:length]
    count = int(log_uniform(random, 1.0, max(length / 2, 1) + 1.0))
    order = (int(place * length) + np.arange(length)) % length if share < 0.5 else shuffled_range(random, length)
    return np.where(np.isin(np.arange(length), order[:count]), anywhere, point)


def _size(random: Array, context: Context) -> int:
    return int((context.size or usual_size(context.space.length)) * log_uniform(random, 1.0, 3.0))


def _begin_gaussian(runs: Runs, point: Array, steps: Array | float, size: int, context: Context) -> None:
    steps = np.clip(steps, SHORTEST_STEP * scale_at(point, context.space), LONGEST_STEP)
    size, is_diagonal = context.filled(max(size, 4)), len(point) > MOST_CORRELATED
    runs.gaussian, runs.members = new_gaussian(point, steps, size, is_diagonal, whole_steps(context.space)), None


def _begin_evolution(random: Array, runs: Runs, low: Array, high: Array, context: Context) -> None:
    runs.box = np.array([low, high - low])
    runs.members = new_members(random, context.filled(MEMBER_COUNT), len(low), 0.8)
    runs.evolving_until = context.evaluations + int(log_uniform(random, 50.0, 200.0) * len(low))
