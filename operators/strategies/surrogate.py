"""Bayesian optimisation, for budgets of tens or hundreds of evaluations."""

from dataclasses import field
from typing import Annotated, cast

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...problems import Problem
from ...problems.spaces.numeric import Box
from ..population import Brood, Population
from ..roles import Context
from .mixed.model import Model, round_size
from .mixed.neighbours import untried_near
from .mixed.record import Record, outcomes_of
from .state import State
from .strategy import PackedStrategy

MOST_VARIABLES = 1000


class Modelled(State):
    record: Annotated[Record, "record/"] = field(default_factory=Record)
    model: Annotated[Model, "model/"] = field(default_factory=Model)


class Surrogate(PackedStrategy):
    """Tries what a Gaussian process of the evaluations so far expects most of (Jones, Schonlau and Welch, 1998).

    It models the constraints too, and asks for no genome twice.
    """

    spaces = (Box,)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if cast(Box, problem.space).length > MOST_VARIABLES:
            raise SkerryError(f"surrogate models at most {MOST_VARIABLES} variables. Choose another strategy.")

    def ask(self, random: Array, context: Context) -> Array:
        state, space = Modelled.of(context), context.space
        record, model = state.record, state.model
        record.forget_if_full()
        count = context.size or round_size(context.evaluations)
        count = context.filled(max(count, model.missing_design(context)))
        genomes = model.suggest(random, context, record, count)
        if len(genomes) == count:
            return genomes
        parent = context.population.genomes[0].copy() if len(context.population) else space.sample(random, 1)[0]
        return np.concatenate([genomes, untried_near(random, space, record, parent, count - len(genomes))])

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        rows = brood.rows_in
        Modelled.of(context).model.learn(context, brood.genomes[rows], outcomes_of(brood, context.problem)[rows])

    def can_go_on(self, is_in: Array, context: Context) -> bool:
        return bool(is_in.any())

    def admit(self, random: Array, migrants: Population, context: Context) -> None:
        state = Modelled.of(context)
        new = state.record.enter_news(migrants)[1]
        state.model.learn(context, migrants.genomes[new], outcomes_of(migrants, context.problem)[new])
