"""A sweep's `effects.parquet`: the share of each output's variance that is due to each variable.

The estimators are those of Saltelli and others (2010), as in SciPy's `sobol_indices`. They are applied to one part of
the table at a time, and only to what a fitted sum or product of one-variable polynomials leaves over. The fit's own
effects are known, which makes the result two to twenty times as exact.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.polynomial import legendre

from ...base.arrays import Array
from ...base.storage import Folder
from ...base.storage.folder import part_name
from ...base.tables import as_matrix
from ...operators.strategies.design import Design, paired_points
from ...problems.compiled.random import random_state
from ..settings.plan import Plan

TEXT_COLUMNS = ("output", "variable", "partner")
COLUMNS = (
    *("output", "variable", "first_order", "total", "first_order_low", "first_order_high", "total_low", "total_high"),
    *("partner", "with_partner", "noise", "used"),
)
FEWEST_POINTS, FEWEST_FOR_INTERVALS = 16, 128  # groups of rows
BATCHES = 16  # that the jackknife leaves out in turn
STUDENT = 1.2 * 2.131  # the 97.5% point of t for so many, and a fifth more for the skew of small effects
FITTED_POINTS, CHUNK_NUMBERS, SAMPLE_NUMBERS = 4096, 2**16, 2**19
MOST_STEPS, POINTS_A_STEP = 32, 32
DEGREE, STEPS = 10, 1024  # of the fitted polynomials, and of the unit interval, at which they are tabulated
LEGENDRE = legendre.legvander((np.arange(STEPS) + 0.5) * 2 / STEPS - 1, DEGREE)[:, 1:]
LEGENDRE *= np.sqrt(np.arange(3, 2 * DEGREE + 2, 2))  # to a variance of 1
PASSES = 8  # of the fit over the variables
CLEAR_OF_CHANCE = 50  # times the variance that a fitted term would have by chance


def effects_table(plan: Plan, folder: Folder, evaluations: int) -> pa.Table:
    """Of the evaluations that the folder holds, which are at most so many."""
    design, variables = plan.recipes[0].strategy, plan.problem.space.names  # type: ignore[attr-defined]
    assert isinstance(design, Design)
    schema = pq.read_schema(pa.BufferReader(folder.read(part_name("evaluations.parquet", 0))))
    outputs = [one.name for one in list(schema)[schema.get_field_index("genome") + 1 :] if one.type == pa.float64()]
    if not outputs:
        found: list[dict[str, Any]] = []
    elif design.kind == "effects":
        key, points = int(random_state(plan.run.seed, "island", 0)[0]), evaluations // design.group(len(variables))
        found = _from_pairs(folder, outputs, len(variables), design.repeats, key, points)
    else:
        found = _from_any_rows(sample_of(folder, evaluations), outputs, design)
    columns: dict[str, list[Any]] = {name: [] for name in COLUMNS}
    for output, own in zip(outputs, found, strict=False):
        partners = [variables[place] for place in own.get("partner", ())] or None
        own |= {"output": output, "variable": variables, "partner": partners}
        for name, column in columns.items():
            column += np.broadcast_to(np.array(own.get(name), object), len(variables)).tolist()
    types = {name: pa.string() if name in TEXT_COLUMNS else pa.float64() for name in COLUMNS}
    return pa.table({name: pa.array(columns[name], types[name], from_pandas=True) for name in COLUMNS})


def sample_of(folder: Folder, evaluations: int) -> pa.Table:
    """All the evaluations or, of very many, some that are drawn at random."""
    draws, parts = np.random.default_rng(0), []
    for part in folder.read_parts("evaluations.parquet"):
        share = max(SAMPLE_NUMBERS / part.num_columns, 20_000) / evaluations
        parts.append(part.filter(draws.random(len(part)) < share))
    return pa.concat_tables(parts)


def steps_of(genes: Array, most: int) -> Array:
    """For each gene a number: of its value if there are few, or else of its part among `most` equally full ones.

    NaN has the last number to itself.
    """
    values, places = np.unique(genes, return_inverse=True)
    if len(values) <= most:
        return places
    edges = np.append(np.nanquantile(genes, np.arange(1, most) / most), np.inf)
    return np.unique(np.searchsorted(edges, genes), return_inverse=True)[1]


def _from_any_rows(rows: pa.Table, outputs: list[str], design: Design) -> list[dict[str, Any]]:
    """First-order effects alone: the variance between the means of a variable's steps; 0 if that may be chance."""
    from scipy import special

    genomes, found = as_matrix(rows["genome"]), []
    is_grid = design.kind == "grid"
    fewest = design.repeats * (2 if is_grid else 2 * FEWEST_POINTS)
    if len(rows) < fewest:
        return []
    most = len(rows) if is_grid else min(max(len(rows) // design.repeats // POINTS_A_STEP, 4), MOST_STEPS)
    steps = [steps_of(genes, most) for genes in genomes.T]
    for name in outputs:
        is_known = np.isfinite(values := rows[name].to_numpy())
        values, shares = values[is_known], np.full(len(steps), np.nan)
        points = len(values) / design.repeats
        if len(values) >= fewest and np.ptp(values):
            values = values - values.mean()
            for place, step in enumerate(steps):
                counts = np.bincount(step[is_known])
                between = (np.bincount(step[is_known], values) ** 2 / np.maximum(counts, 1)).sum()
                share, free = between / (values**2).sum(), 0 if is_grid else np.count_nonzero(counts) - 1
                by_chance = free / (points - 1)
                least = free and special.betaincinv(free / 2, (points - 1 - free) / 2, 1 - 0.05 / len(steps))
                shares[place] = (share - by_chance) / (1 - by_chance) if share > least else 0
        found.append({"first_order": shares, "used": is_known.mean()})
    return found


def _from_pairs(
    folder: Folder, outputs: list[str], width: int, repeats: int, key: int, points: int
) -> list[dict[str, Any]]:
    shape = width + 2, repeats
    fitted = next(_chunks(folder, outputs, shape, min(points, FITTED_POINTS) or 1), np.empty((0, 0)))
    if fitted.shape[1] < FEWEST_POINTS:
        return []

    def steps(first: int, length: int) -> Array:
        """The (2, width, length) steps in which A and B lie."""
        return np.array([one.T * STEPS for one in paired_points(key, width, first, first + length)], np.intp)

    fitted_steps = steps(0, fitted.shape[1])
    estimates = [_Estimate(values, fitted_steps) for values in fitted]
    done, size = 0, max(min(points // BATCHES, CHUNK_NUMBERS // (width * repeats)), 1)
    for chunk in _chunks(folder, outputs, shape, size):
        own_steps = steps(done, chunk.shape[1])
        for estimate, values in zip(estimates, chunk, strict=True):
            estimate.add(min((done + size // 2) * BATCHES // points, BATCHES - 1), values, own_steps)
        done += chunk.shape[1]
    return [estimate.columns(done) for estimate in estimates]


def _chunks(folder: Folder, outputs: list[str], shape: tuple[int, int], size: int) -> Iterator[Array]:
    """(outputs, up to `size` points, rows of a group, repeats) values in turn."""
    held, group = np.empty((len(outputs), 0)), shape[0] * shape[1]
    for part in folder.read_parts("evaluations.parquet", outputs):
        held = np.hstack([held, [part[name].to_numpy() for name in outputs]])
        while held.shape[1] >= size * group:
            yield held[:, : size * group].reshape(len(outputs), size, *shape)
            held = held[:, size * group :]
    if rest := held.shape[1] // group:
        yield held[:, : rest * group].reshape(len(outputs), rest, *shape)


def _before(factors: Array) -> Array:
    """For each row, the product of those before it."""
    return np.cumprod([np.ones_like(factors[0]), *factors[:-1]], axis=0)


def _of_others(factors: Array) -> Array:
    return _before(factors) * _before(factors[::-1])[::-1]


def _joined(parts: Array, bend: float) -> Any:
    """(The product of 1 + bend * part, less 1) / bend. That is the sum of the rows where `bend` is 0."""
    return (parts * _before(1 + bend * parts) if bend else parts).sum(axis=0)


class _Estimate:
    """Sums for one output. A group in which any row has no value is left out.

    The fit is `mean + _joined(heights, bend)`: a sum where `bend` is 0, and a product where it is `1 / mean`.
    """

    def __init__(self, values: Array, steps: Array) -> None:
        """Fit the polynomials to the first points, a variable at a time. They are kept as tables of `heights`."""
        is_whole, width = np.isfinite(values).all(axis=(1, 2)), steps.shape[1]
        self.heights, self.mean, self.bend, self.repeats = np.zeros((width, STEPS)), 0.0, 0.0, values.shape[2]
        self.sums, self.products = np.zeros((BATCHES, 2 * width + 2)), np.zeros((width, width))
        self.points, self.has_effect = 0, np.zeros(width, dtype=bool)
        if not is_whole.any():
            return
        known, steps = values[is_whole, :2].mean(axis=2).T.ravel(), np.hstack(list(steps[:, :, is_whole]))
        terms, fitted = np.zeros((width, DEGREE)), np.zeros(steps.shape)
        for turn in range(PASSES):
            if turn and is_whole.all():  # else the variables are not independent
                self._fit_bend(known, fitted)
            if turn == 3 and not self.bend:
                break
            rest = known - _joined(fitted, self.bend)
            self.mean, before = rest.mean(), np.ones(len(rest))
            rest -= self.mean
            for place, (step, after) in enumerate(zip(steps, _before(1 + self.bend * fitted[::-1])[::-1], strict=True)):
                weights = before * after
                size = (weights**2).sum()
                own = terms[place] + np.einsum("sd,s->d", LEGENDRE, np.bincount(step, weights * rest, STEPS)) / size
                own *= own**2 * size > CLEAR_OF_CHANCE * rest.var()
                heights = np.einsum("sd,d->s", LEGENDRE, own)
                # Very uneven weights can make a step overshoot.
                if (left := rest + weights * (fitted[place] - heights[step])).var() < rest.var():
                    terms[place], self.heights[place], fitted[place], rest = own, heights, heights[step], left
                before *= 1 + self.bend * fitted[place]

    def _fit_bend(self, known: Array, fitted: Array) -> None:
        """Take a step of Gauss and Newton's, if it leaves clearly less over."""
        if fitted.any(axis=1).sum() > 1:
            small = 1e-6 / np.abs(fitted).max()
            rest = known - _joined(fitted, self.bend)
            slope = (known - _joined(fitted, self.bend + small) - rest) / small
            bend = self.bend - np.cov(rest, slope)[0, 1] / (slope.var() or np.inf)
            if (known - _joined(fitted, bend)).var() < rest.var() * (1 if self.bend else 0.8):
                self.bend = bend

    def add(self, batch: int, values: Array, steps: Array) -> None:
        if not np.isfinite(values).all():
            is_whole = np.isfinite(values).all(axis=(1, 2))
            values, steps = values[is_whole], steps[:, :, is_whole]
        if not (count := len(values)):
            return
        noise = values.var(axis=2, ddof=1).mean(axis=1).sum() / self.repeats if self.repeats > 1 else 0.0
        means = (values.mean(axis=2) if self.repeats > 1 else values[:, :, 0]).T.copy()
        fitted = self.heights.take(steps + STEPS * np.arange(len(self.heights))[:, None])
        whole = _joined(fitted.swapaxes(0, 1), self.bend)
        rest = means[:2] - self.mean - whole
        self.has_effect |= (changes := means[2:] - means[0]).any(axis=1)
        changes -= fitted[1] - fitted[0]
        self.products += np.einsum("vp,wp->vw", changes, changes) - noise
        # Each sum is of the fitted part, twice of that with the rest, and of the rest.
        squares = np.einsum("kvp,kvp->v", fitted, fitted) / 2
        first = total = squares + np.einsum("kvp,kp->v", fitted, rest)
        if self.bend:
            weights = _of_others(1 + self.bend * fitted.swapaxes(0, 1)).swapaxes(0, 1)
            changes -= (fitted[1] - fitted[0]) * (weights[0] - 1)
            total = squares * _of_others(1 + self.bend**2 * squares / count)
            total += np.einsum("kvp,kvp,kp->v", fitted, weights, rest)
        first = first + np.einsum("vp,p->v", changes, rest[1])
        total = total + np.einsum("vp,vp->v", changes, changes) / 2 - noise
        variance = _joined(squares, self.bend**2 / count) + (rest * (whole + rest / 2)).sum() - noise
        self.sums[batch] += [*first, *total, noise * self.repeats, variance]
        self.points += count

    def columns(self, points: int) -> dict[str, Any]:
        """`points` is how many there were, with those left out."""
        sums, columns = self.sums.sum(axis=0), dict[str, Any](used=self.points / points)
        noise, variance = sums[-2:]
        if self.points < FEWEST_POINTS or not self.has_effect.any():
            return columns
        if self.repeats > 1:
            columns["noise"] = noise / (noise + max(variance, 0))
            if variance < STUDENT * self.sums[:, -1].std(ddof=1) * BATCHES**0.5:
                return columns  # the variables may do nothing at all
        without = sums - self.sums
        shares = (sums[:-2] / variance).reshape(2, -1) * self.has_effect
        shares[0] = shares.min(axis=0)
        with np.errstate(all="ignore"):
            errors = (without[:, :-2] / without[:, -1:]).std(axis=0).reshape(2, -1) * (BATCHES - 1) ** 0.5
        margins = STUDENT * errors * self.has_effect
        for name, share, margin in zip(("first_order", "total"), shares, margins, strict=True):
            columns[name] = share.clip(0, 1)
            if self.points == points >= FEWEST_FOR_INTERVALS:
                # A mean of squares that came out low also understates its own error.
                upward = margin * (1 + margin / (abs(share) + margin + 1e-300)) if name == "total" else margin
                columns |= {f"{name}_low": (share - margin).clip(0, 1), f"{name}_high": (share + upward).clip(0, 1)}
        if len(self.products) > 1:
            together = np.where(np.eye(len(self.products)), -np.inf, self.products / variance)
            columns |= {"partner": together.argmax(axis=1), "with_partner": together.max(axis=1).clip(0, 1)}
        return columns
