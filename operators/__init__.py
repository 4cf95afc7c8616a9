"""How a population changes: starts, selection, variation and survival."""

from .combine import Chain, Mix, Reproduction
from .grid import Grid
from .lexicase import Lexicase
from .nsga2 import Nsga2
from .population import Population
from .protocols import (
    CompiledSelection,
    CompiledSurvival,
    CompiledVariation,
    Context,
    Operator,
    Selection,
    Start,
    Survival,
    Variation,
)
from .registry import built_in_operators
from .selection import ByObjective, Everyone, LinearRanking, NonlinearRanking, Roulette, Sus, Tournament
from .starts import Uniform
from .survival import Elitism, GenerationGap, OneToOne, Truncation

__all__ = [
    "ByObjective", "Chain", "CompiledSelection", "CompiledSurvival", "CompiledVariation", "Context", "Elitism",
    "Everyone", "GenerationGap", "Grid", "Lexicase", "LinearRanking", "Mix", "NonlinearRanking", "Nsga2", "OneToOne",
    "Operator", "Population", "Reproduction", "Roulette", "Selection", "Start", "Survival", "Sus", "Tournament",
    "Truncation", "Uniform", "Variation", "built_in_operators",
]  # fmt: skip
