"""Variables that exist only for some values of others.

A *rule* is a row of four floats: a variable's place, another's place, a value of that other for which the first is
inactive, and the value at which it then rests. A variable inherits the rules of those that it depends on, so rules may
be applied in any order.
"""

import graphlib
from collections.abc import Mapping

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.kernels import inline, kernel

CHILD, PARENT, VALUE, REST = range(4)
NO_RULES: Array = np.empty((0, 4))


def rules_for(excluded: Mapping[str, Mapping[str, list[int]]], rests: Array) -> Array:
    """From each variable's parents by name, with the genes of each that make it inactive."""
    try:
        order = list(graphlib.TopologicalSorter(excluded).static_order())
    except graphlib.CycleError as error:
        circle = ", which depends on ".join(reversed(error.args[1]))
        raise SkerryError(f"`when` is circular: {circle}. Take one of these conditions out.") from None
    places = {name: at for at, name in enumerate(excluded)}
    pairs: dict[str, set[tuple[int, int]]] = {}
    for name in order:
        own = {(places[parent], gene) for parent, genes in excluded[name].items() for gene in genes}
        pairs[name] = own.union(*(pairs[parent] for parent in excluded[name]))
    rows = [(at, *pair, rests[at]) for name, at in places.items() for pair in sorted(pairs[name])]
    return np.array(rows, dtype=np.float64).reshape(-1, 4)


@inline
def rest_inactive(rows: Array, row: int, rules: Array) -> None:
    """Put one row's inactive variables at rest."""
    for rule in range(len(rules)):
        if rows[row, int(rules[rule, PARENT])] == rules[rule, VALUE]:
            rows[row, int(rules[rule, CHILD])] = rules[rule, REST]


@kernel
def at_rest(genomes: Array, rules: Array) -> Array:
    """A copy, with the inactive variables of every row at rest."""
    rested = genomes.copy()
    for row in range(len(rested)):
        rest_inactive(rested, row, rules)
    return rested


@inline
def is_inactive(genome: Array, at: int, rules: Array) -> bool:
    found = False
    for rule in range(len(rules)):
        found |= rules[rule, CHILD] == at and genome[int(rules[rule, PARENT])] == rules[rule, VALUE]
    return found
