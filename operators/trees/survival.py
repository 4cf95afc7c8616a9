"""Survival that holds back the growth of trees."""

import numpy as np

from ...base.arrays import Array
from ...base.validation import Whole
from ...problems.spaces.trees.space import START_DEPTH, Depth, Trees
from ..population import Population
from ..roles import Context, Survival


class DynamicDepth(Survival):
    """Children replace all but the `elites`; one deeper than the limit gives way to its parent.

    The limit starts at `depth`, and rises only to admit the best tree that the island has seen.
    Of trees with equal scores, the smaller ranks first.
    """

    spaces = (Trees,)
    depth: Depth = START_DEPTH
    elites: Whole = 0

    def survive(self, random: Array, residents: Population, children: Population, context: Context) -> Array:
        rows = np.where(self._allowed(children, context), len(residents) + np.arange(len(children)), context.parents)
        elites = np.arange(min(self.elites, len(residents), context.size - 1))
        rows = _ranked(residents, children, rows)[: context.size - len(elites)]
        return _ranked(residents, children, np.concatenate([elites, rows])) if len(elites) else rows

    def admit(self, random: Array, residents: Population, newcomers: Population, context: Context) -> Array:
        allowed = self._allowed(newcomers, context) | (len(residents) == 0)
        rows = np.concatenate([np.arange(len(residents)), len(residents) + np.flatnonzero(allowed)])
        return _ranked(residents, newcomers, rows)[: context.size]

    def _allowed(self, newcomers: Population, context: Context) -> Array:
        limit, *record = context.memory.get("dynamic_depth", np.array([self.depth, np.inf, np.inf])).tolist()
        depths = context.space.depths(newcomers.genomes)
        best = np.lexsort((depths, newcomers.score, newcomers.violation))[0]
        if (standing := [newcomers.violation[best], newcomers.score[best]]) < record:
            limit = max(limit, depths[best])
            context.memory["dynamic_depth"] = np.array([limit, *standing])
        return depths <= limit


def _ranked(residents: Population, others: Population, rows: Array) -> Array:
    sizes = np.concatenate([residents.genomes[:, 0], others.genomes[:, 0]])
    score = np.concatenate([residents.score, others.score])
    violation = np.concatenate([residents.violation, others.violation])
    return rows[np.lexsort((sizes[rows], score[rows], violation[rows]))]
