"""The problem of finding a law in measurements."""

import hashlib
import math
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.validation import checked
from ..compiled.random import random_state, shuffled_range
from ..compiled.scalars import logarithm
from ..formulas.expression import Expression
from ..formulas.notation import as_text
from ..formulas.worth import FLOORS, errors_under, precisions
from ..guidance import KeepsStarts
from ..problem import CompiledProblem
from ..spaces.trees import Trees
from ..spaces.trees.measurements import Measurements, mean_of, outputs_of
from ..spaces.trees.nodes import NUMBER
from .algebra import with_leading_signs
from .judge import Judge, free_constants, judged
from .poles import probes_of
from .polish import TRIAL, Polisher

FUNCTIONS = ("add", "sub", "mul", "div", "pow", "square", "sqrt", "exp", "log", "sin", "cos", "tanh")
MAX_NODES, MOST_NODES = 50, 100  # unless the user says otherwise; and whatever the space allows
SEARCH_ROWS, MEASURED_ROWS, FINAL_ROWS = 512, 2048, 8192
EXTREME_ROWS = 24  # that hold a least or greatest value, and come first
EXACT = 1e-17  # as a share of the variance
EXACT_SCORE = -1000.0
NODE_PRICE = 1.5  # in log-likelihood
PRICED_ROWS = 1000  # more rows than these do not pay for a larger formula
LARGEST_VALUE = 1e100
SCALES = {"auto": slice(None), "linear": slice(1), "log": slice(2, None)}  # the floors of the noise that each allows


class Verdict(NamedTuple):
    """On a published formula."""

    worth: float  # see `formulas.worth`
    is_relative: bool = False  # whether it was fitted for noise that grows with the value
    is_given: bool = False  # by the user


class Law(CompiledProblem, KeepsStarts):
    """A formula for `targets`, with fitted constants. Its objectives are the mean squared `error` and the `size`.

    The run stops once a formula is exact. The front's formulas are simplified and rounded, and scored as printed.
    During the search, `error` also holds the price of constants and waves.

    Args:
        space: The variables, the functions and the limits. `+`, `-` and `*` are always among the functions.
        inputs: A row per case and a column per variable, or the columns by name.
        targets: A number per case.
        weights: How much each case counts.
        name: For headings and folders.
        scale: `"linear"` for even noise, or `"log"` for noise that grows with the value. By default the cases decide.

    Raises:
        SkerryError: If the shapes do not match, or a value is missing or beyond 1e100.
    """

    space: Trees

    def __init__(
        self, space: Trees, inputs: Any, targets: Any, weights: Any = None, name: str = "law", scale: str = "auto"
    ) -> None:
        if not isinstance(space, Trees):
            raise SkerryError(f'A law\'s first argument is its space, such as Trees(["x"]), not {space!r}.')
        self.floors = FLOORS[SCALES[checked(Literal["auto", "linear", "log"], scale, "scale")]]
        always = [name for name in ("add", "sub", "mul") if name not in space.functions]
        space = replace(space, functions=(*space.functions, *always), max_nodes=min(space.max_nodes, MOST_NODES))
        CompiledProblem.__init__(self, space, objectives=("error", "size"), name=name)
        columns = space.columns_of(inputs)
        targets = space.targets_of(targets, columns)
        weights = np.ones(len(targets)) if weights is None else space.targets_of(weights, columns)
        _check(space, columns, targets, weights)
        self.data_digest = hashlib.sha256(np.vstack([columns, targets, weights]).tobytes()).hexdigest()
        order = _search_order(columns, np.flatnonzero(weights))
        columns, targets, weights = columns[:, order], targets[order], weights[order]

        self.mean = mean_of(targets, weights)
        self.units = np.array([math.sqrt(mean_of(row[:MEASURED_ROWS] ** 2)) or 1.0 for row in (*columns, targets)])
        self.variance = mean_of((targets - self.mean) ** 2, weights) if np.ptp(targets) else self.units[-1] ** 2
        # A target that varies only in its last digits cannot be met as closely.
        self.exact = max(EXACT, min(1e-20 * self.units[-1] ** 2 / self.variance, 1e-8))
        evidence = min(len(targets), PRICED_ROWS)
        self.price = 2 * NODE_PRICE / evidence
        self.largest = min(space.max_nodes, 3 + 2 * np.unique(columns[:, :MEASURED_ROWS], axis=1).shape[1])

        self.columns, self.targets, self.weights = columns, targets, weights  # in the order of the search
        own, rows = space.function_set.own, slice(MEASURED_ROWS)
        self.all_rows = Measurements(columns, targets, own, weights, self.variance)
        self.measured = Measurements(columns[:, rows], targets[rows], own, weights[rows], self.variance)
        distinct = np.unique(np.vstack([columns, targets])[:, :FINAL_ROWS], axis=1).shape[1]
        self.judge = Judge(distinct, evidence, self.exact, probes_of(columns[:, :FINAL_ROWS], 1))
        self._final_judge = self.judge._replace(probes=probes_of(columns[:, :FINAL_ROWS], 8))
        scaled = shortened(np.vstack([columns, targets])[:, :SEARCH_ROWS] / self.units[:, None], 36)
        share = float(shortened(np.array(self.variance / self.units[-1] ** 2), 24))
        # For each floor of the noise.
        self.searched = [
            _weighted(scaled[:-1], scaled[-1], own, weights[:SEARCH_ROWS], share, precisions(floor, scaled[-1]))
            for floor in self.floors
        ]
        self._polished: dict[bytes, Array] = {}
        self._verdicts: dict[tuple[float, ...], Verdict] = {}  # by the published objectives

    def measure(self, genomes: Array) -> tuple[Array, Array]:
        errors = judged(self._errors(genomes, SEARCH_ROWS).min(axis=1), genomes, self.judge, self.measured.own)
        # Gains in the last digits would keep a search from ever stagnating.
        errors = np.maximum(shortened(errors, 8), self.exact / 2)
        return np.column_stack([errors * self.variance, genomes[:, 0]]), np.zeros(len(genomes))

    def evaluate(self, genomes: Array) -> Array:
        genomes = self.space.encode(genomes)
        return np.column_stack([self.all_rows.errors(genomes) * self.variance, genomes[:, 0]])

    def scale(self, objectives: Array) -> Array:
        """The logarithm of the share of the variance that is left, and far less for an exact fit."""
        shares = (objectives[:, 0] / self.variance).tolist()
        logarithms = [EXACT_SCORE if share <= self.exact else logarithm(share) for share in shares]
        return np.column_stack([logarithms, objectives[:, 1]])

    def likeliest_noise(self, tree: Array) -> tuple[int, Array]:
        """The place among `floors` under which the tree can be fitted best, and the tree as it then is."""
        trees, rows = tree[None].repeat(len(self.floors), axis=0), slice(SEARCH_ROWS)
        for floor, own in zip(self.floors, trees, strict=True):
            self._under(floor, self.targets, rows).fit(own[None], ~free_constants(tree)[None], TRIAL)
        fit, noise = np.unravel_index(self._errors(trees, SEARCH_ROWS).argmin(), (len(trees), len(trees)))
        return int(noise), trees[fit]

    def publish(self, genomes: Array) -> tuple[Array, Array]:
        noise, trees, worth = -1, genomes, self._worth(genomes)
        for _ in range(2):  # without its idle parts, the worthiest may show another noise
            leader = trees[worth.argmax()]
            shown, polisher = self._polisher(leader)
            if shown != noise:
                noise, trees = shown, np.array([self._polished_once(tree, leader, polisher) for tree in trees])
                worth = self._worth(trees)
        is_mean = (worth == -np.inf) | (
            (trees[:, 0] == 1) & (trees[:, 1] & 255 == NUMBER) & (self.floors[noise] < np.inf)
        )
        trees[is_mean] = self.space.tree(("number", float(f"{self.mean:.3g}")))
        errors, sizes = self.evaluate(trees).T
        # The front goes by the plain error, and must not lose the worthiest. Nothing larger improves on an exact fit.
        best = worth.argmax()
        is_exact = errors[best] <= self.exact * self.variance
        trees[(errors <= errors[best]) & (sizes <= sizes[best]) | is_exact & (sizes > sizes[best])] = trees[best]
        return trees, self.recorded(trees, [noise] * len(trees), is_given=False)

    def kept(self, initial: list[Array]) -> tuple[Array, Array] | None:
        polishers = list(map(self._polisher, initial))
        trees = np.array([polisher.refitted(tree) for tree, (_, polisher) in zip(initial, polishers, strict=True)])
        if not len(trees):
            return None
        objectives = self.recorded(trees, [noise for noise, _ in polishers])
        return trees[objectives[:, 0] < np.inf], objectives[objectives[:, 0] < np.inf]

    def preference(self, objectives: Array) -> Array:
        """The worthiest formula comes before any that the usual weights would rank above it."""
        worth = [self._verdicts.get(tuple(row), (-np.inf,))[0] for row in objectives.tolist()]
        if max(worth, default=-np.inf) == -np.inf:
            return np.zeros(len(worth))
        weighted = (self.scale(objectives) * [1, self.price]).sum(axis=1)
        return np.asarray((weighted < weighted[np.argmax(worth)]) * 1.0)

    def verdict(self, genome: Array) -> Verdict | None:
        """If it has been published."""
        return self._verdicts.get(tuple(self.evaluate(genome[None])[0].tolist()))

    def expression(self, genome: Array) -> Expression:
        """The formula that a genome stands for."""
        return with_leading_signs(self.space.expression(genome))

    def text(self, genome: Array) -> str:
        return as_text(self.expression(genome))

    def fingerprint(self) -> dict[str, str]:
        return super().fingerprint() | {"data": self.data_digest}

    def defaults(self) -> dict[str, Any]:
        """A user who names an operator gets plain tree GP, whose constants are fitted only at the end."""
        return self.space.defaults(2) | {
            "strategy": "law_search",
            "population": 16,
            "islands": 4,
            "evaluations": 16_000,
            "patience": None,
            "stagnation": 120,
            "target": EXACT_SCORE / 2,
            "weights": [1, self.price],
            "best_size": 3,
            "migration": {"every": 10, "migrants": 1},
        }

    def _values(self, trees: Array, rows: int) -> Array:
        columns = self.columns[:, :rows]
        return outputs_of(trees, columns, self.measured.own, np.empty((len(trees), columns.shape[1])))

    def _errors(self, trees: Array, rows: int) -> Array:
        """The (trees, floors) shares of the variance on the first rows. Only the plain error can make a tree exact."""
        unit, plain = self.units[-1], self.measured.errors(trees)
        errors = errors_under(
            self.floors, self._values(trees, rows) / unit, self.targets[:rows] / unit, self.weights[:rows].copy()
        )
        errors = np.maximum(errors * (unit**2 / self.variance), 2 * self.exact)
        return np.where(((plain <= self.exact) | (plain == np.inf))[:, None], plain[:, None], errors)

    def _worth(self, trees: Array, constants: int = 0) -> Array:
        judge = self._final_judge._replace(constants=constants)
        errors = judged(self._errors(trees, FINAL_ROWS).min(axis=1), trees, judge, self.measured.own)
        logarithms, sizes = self.scale(np.column_stack([errors * self.variance, trees[:, 0]])).T
        return np.asarray(-self.judge.evidence / 2 * logarithms - NODE_PRICE * (sizes - 1))

    def _under(self, floor: float, values: Array, rows: slice) -> Measurements:
        """With the weights for such noise around these values."""
        given = self.columns[:, rows], self.targets[rows], self.measured.own, self.weights[rows], self.variance
        return _weighted(*given, precisions(floor, values[rows] / self.units[-1]))

    def _polisher(self, tree: Array) -> tuple[int, Polisher]:
        """For the noise that this tree shows. Weights from its values, unlike ones from the targets, bring no bias."""
        noise, fitted = self.likeliest_noise(tree)
        values = np.nan_to_num(self._values(fitted[None], FINAL_ROWS)[0], posinf=0, neginf=0)
        return noise, Polisher(
            self.space, self._under(self.floors[noise], values, slice(FINAL_ROWS)), self.price, self._final_judge
        )

    def _polished_once(self, tree: Array, leader: Array, polisher: Polisher) -> Array:
        if (key := leader.tobytes() + tree.tobytes()) not in self._polished:
            self._polished[key] = polisher.polished(tree)
        return self._polished[key]

    def recorded(self, trees: Array, noises: list[int], is_given: bool = True) -> Array:
        """Their objectives, under which their verdicts are kept."""
        objectives = self.evaluate(trees)
        for row, worth, noise in zip(objectives.tolist(), self._worth(trees).tolist(), noises, strict=True):
            is_relative = self.floors[noise] < np.inf and row[0] > self.exact * self.variance
            if is_given or tuple(row) not in self._verdicts:
                self._verdicts[tuple(row)] = Verdict(worth, bool(is_relative), is_given)
        return objectives


def _weighted(
    columns: Array, targets: Array, own: Any, weights: Array, variance: float, factors: Array
) -> Measurements:
    """With further `factors` on the weights, which are not scaled back to a sum of 1."""
    return Measurements(columns, targets, own, weights * factors, variance / mean_of(factors, weights))


def shortened(values: Array, bits: int) -> Array:
    """Rounded to so many binary digits, which hides the rounding that a change of units brings."""
    mantissas, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(np.ldexp(mantissas, bits)), exponents - bits))


def _search_order(columns: Array, rows: Array) -> Array:
    """Shuffled, but with the extremes first: that is where a formula is likeliest to be undefined."""
    rows = rows[shuffled_range(random_state("law"), len(rows))]
    extremes = np.column_stack([columns[:, rows].argmin(axis=1), columns[:, rows].argmax(axis=1)]).ravel()
    first = np.unique(extremes[:EXTREME_ROWS])
    return np.concatenate([rows[first], np.delete(rows, first)])


def _check(space: Trees, columns: Array, targets: Array, weights: Array) -> None:
    for name, values in zip((*space.variables, "targets", "weights"), (*columns, targets, weights), strict=True):
        if len(wrong := np.flatnonzero(~(np.abs(values) < LARGEST_VALUE))):
            raise SkerryError(f"{name} is {values[wrong[0]]} in row {wrong[0]}. A law needs numbers below 1e100.")
        if 0 < np.abs(values).max() < 1 / LARGEST_VALUE:
            raise SkerryError(f"{name} is below 1e-100 in every row. Give it in other units.")
    if weights.min() < 0 or np.count_nonzero(weights) < 2:
        raise SkerryError("A law needs at least two cases with a positive weight, and none with a negative one.")
