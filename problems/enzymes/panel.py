"""The enzyme panel as a problem: few enzymes, few fragments, every type told apart."""

from typing import Any

import numpy as np

from ..compiled import Array, kernel
from ..compiled.bitwise import pack
from ..errors import SkerryError
from ..guidance import SuggestsItems
from ..problem import CompiledProblem
from ..separation import Confusion
from ..spaces.bits import SUBSET_MOVES, Bits
from .fragments import FragmentTable
from .gel import Gel
from .restriction import find_enzyme

CLASSIC_WEIGHTS = (0.8, 0.05, 0.15)
UNSEPARATED_SCALE = 205


class PanelProblem(CompiledProblem, SuggestsItems):
    """A bit per enzyme.

    `count` is the number of enzymes, `fragments` the largest mean number of fragments that one of them
    gives, and `unseparated` the number of types that look like another type in every lane.
    """

    kind = "panel"

    def __init__(self, table: FragmentTable, gel: Gel, max_enzymes: int, name: str) -> None:
        self.enzymes = list(table.lanes)
        space = Bits(len(self.enzymes), max_ones=max_enzymes)
        super().__init__(space, objectives=("count", "fragments", "unseparated"), name=name)
        self.table, self.gel, self.max_enzymes = table, gel, max_enzymes
        self.types = list(dict.fromkeys(sample.type for sample in table.samples))
        self.confusion = Confusion(
            np.stack([pack(gel.alike(lanes)) for lanes in table.lanes.values()]),
            classes=np.array([self.types.index(sample.type) for sample in table.samples]),
            costs=np.array([sum(map(len, lanes)) / len(lanes) for lanes in table.lanes.values()]),
        )

    def measure(self, genomes: Array) -> tuple[Array, Array]:
        return self.confusion.objectives(genomes), np.zeros(len(genomes))

    def scale(self, objectives: Array) -> Array:
        scaled = objectives.copy()
        _classic_scale(scaled, len(self.types))
        return scaled

    def preference(self, objectives: Array) -> Array:
        # Under the classic weights a confused type can be cheaper than an enzyme; to a laboratory it is not.
        return objectives[:, 2].copy()

    def suggest_items(self, random: Array, parents: Array, kept: Array) -> Array:
        return self.confusion.suggest(random, parents, kept, always_allowed=self.max_enzymes + 2)

    def text(self, genome: Array) -> str:
        return " ".join(self.enzymes[index] for index in np.flatnonzero(genome))

    def parse(self, solutions: Any) -> Array:
        """Also takes a panel as its enzymes' names, in a list or in one text."""
        if not isinstance(solutions, list | tuple):
            return super().parse(solutions)
        panels = [panel.replace(",", " ").split() if isinstance(panel, str) else panel for panel in solutions]
        if all(isinstance(panel, list | tuple) and all(isinstance(x, str) for x in panel) for panel in panels):
            panels = [np.isin(self.enzymes, [self._offered(name) for name in panel]) for panel in panels]
        return super().parse(panels)

    def _offered(self, name: str) -> str:
        enzyme = find_enzyme(name).name
        if enzyme not in self.enzymes:
            raise SkerryError(f"{name} is not among the enzymes of this search. Leave it out.")
        return enzyme

    def describe(self, genome: Array) -> dict[str, Any]:
        confused = self.confusion.confused_pairs(np.flatnonzero(genome).tolist())
        return {
            "enzymes": self.text(genome).split(),
            "unseparated": len({self.table.samples[sample].type for pair in confused for sample in pair}),
        }

    def facts(self) -> dict[str, Any]:
        names = [sample.name for sample in self.table.samples]
        inseparable = [[names[first], names[second]] for first, second in self.confusion.inseparable]
        return {"types": len(self.types), "gel": vars(self.gel), "inseparable": inseparable}

    def defaults(self) -> dict[str, Any]:
        return {
            "population": 2000,
            "generations": 4000,
            "front_size": 100_000,  # the objectives are few whole numbers, so this front needs no thinning
            "weights": list(CLASSIC_WEIGHTS),
            "start": "sparse",
            "selection": {"name": "by_objective", "objective": "count", "largest": True, "size": 3},
            "mutation": SUBSET_MOVES,
            "survival": {"name": "grid", "contest": "unseparated", "noise": 1.0, "slack": 3.0},
            "migration": {"every": 100},
        }


@kernel
def _classic_scale(objectives: Array, types: int) -> None:
    for row in range(len(objectives)):
        square = objectives[row, 1] * objectives[row, 1]
        objectives[row, 1] *= square * square
        objectives[row, 2] *= UNSEPARATED_SCALE / types
