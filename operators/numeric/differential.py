"""Differential evolution."""

from ...problems import Integers, Reals
from ...problems.compiled import Array, kernel
from ...problems.compiled.random import below, failures_before_success, uniform, wait_for
from ...problems.validation import Positive, Rate
from ..protocols import Context, Variation
from .bounds import settle

LOWEST_WEIGHT, LEADING_SHARE = 0.3, 0.2


class Differential(Variation):
    """Replaces a share `rate` of the variables by a random individual's plus a weighted difference of two others.

    With `toward_best`, the base is the parent moved toward one of the best fifth instead. Without a
    `weight`, each child draws its own between 0.3 and 1. It goes with `everyone` and `one_to_one`.
    """

    spaces = (Reals, Integers)
    rate: Rate = 0.9
    weight: Positive | None = None
    toward_best: bool = False

    def vary(self, random: Array, genomes: Array, context: Context) -> Array:
        space, children = context.space, genomes.copy()
        _differ(
            random, children, context.population.genomes, self.rate, self.weight or 0.0, self.toward_best,
            space.lower, space.upper, space.is_whole,
        )  # fmt: skip
        return children


@kernel
def _differ(
    random: Array, children: Array, pool: Array, rate: float, given_weight: float, toward_best: bool,
    lower: Array, upper: Array, is_whole: bool,
) -> None:  # fmt: skip
    size, length = pool.shape
    is_sparse = rate < 0.5  # then skip to each variable that changes; else to each one that does not
    wait = wait_for(rate if is_sparse else 1 - rate)
    exception = failures_before_success(random, wait)
    for row in range(len(children)):
        weight = given_weight or LOWEST_WEIGHT + (1 - LOWEST_WEIGHT) * uniform(random)
        base, first = below(random, int(size * LEADING_SHARE) + 1 if toward_best else size), below(random, size)
        second = (first + 1 + below(random, size - 1)) % size
        certain = below(random, length)
        for at in range(length):
            changes = not is_sparse
            if exception == at:
                changes = is_sparse
                exception += 1 + failures_before_success(random, wait)
            if changes or at == certain:
                own = children[row, at]
                value = own + weight * (pool[base, at] - own) if toward_best else pool[base, at]
                value += weight * (pool[first, at] - pool[second, at])
                if not (is_whole or lower[at] <= value <= upper[at]):  # halfway, so as not to pile up on the bound
                    value = (own + (lower[at] if value < lower[at] else upper[at])) / 2
                children[row, at] = settle(value, lower[at], upper[at], is_whole)
        exception -= length
