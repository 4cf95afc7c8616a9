"""The enzyme panel as a problem: few enzymes, few fragments, every type told apart."""

from typing import Any

import numpy as np

from ..compiled import Array, kernel
from ..compiled.bitwise import ONE, lowest_one, ones_in_row, pack
from ..compiled.random import below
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
            np.array([self.types.index(sample.type) for sample in table.samples]),
        )
        self.fragments = np.array([sum(map(len, lanes)) / len(lanes) for lanes in table.lanes.values()])
        self._simplest_first = np.argsort(self.fragments, kind="stable")
        no_worse = np.searchsorted(np.sort(self.fragments), self.fragments, side="right")
        self._choices_under = np.maximum(no_worse, min(max_enzymes + 2, len(self.enzymes)))

    def measure(self, genomes: Array) -> tuple[Array, Array]:
        unseparated = self.confusion.unseparated(genomes)
        return _objectives(genomes, self.fragments, unseparated), np.zeros(len(genomes))

    def scale(self, objectives: Array) -> Array:
        return _classic_scale(objectives, len(self.types))

    def preference(self, objectives: Array) -> Array:
        # Under the classic weights a confused type can be cheaper than an enzyme; to a laboratory it is not.
        return objectives[:, 2].copy()

    def suggest_items(self, random: Array, parents: Array, kept: Array) -> Array:
        choices = _choices(random, parents, self._choices_under)
        return self.confusion.suggest(random, parents, kept, choices, self._simplest_first)

    def text(self, genome: Array) -> str:
        return " ".join(self.enzymes[index] for index in np.flatnonzero(genome))

    def parse(self, solutions: Any) -> Array:
        """Also takes a panel as its enzymes' names, in a list or in one text."""
        if not isinstance(solutions, list | tuple):
            return super().parse(solutions)
        panels = [panel.replace(",", " ").split() if isinstance(panel, str) else panel for panel in solutions]
        if all(
            isinstance(panel, list | tuple) and all(isinstance(x, str) for x in panel) for panel in panels
        ):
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
def _largest_chosen(panels: Array, row: int, values: Array) -> Any:
    largest = values[0] * 0
    for word in range(panels.shape[1]):
        bits = panels[row, word]
        while bits:
            largest = max(largest, values[word * 64 + lowest_one(bits)])
            bits &= bits - ONE
    return largest


@kernel
def _objectives(panels: Array, fragments: Array, unseparated: Array) -> Array:
    objectives = np.empty((len(panels), 3))
    for row in range(len(panels)):
        objectives[row, 0] = ones_in_row(panels, row)
        objectives[row, 1] = _largest_chosen(panels, row, fragments)
        objectives[row, 2] = unseparated[row]
    return objectives


@kernel
def _classic_scale(objectives: Array, types: int) -> Array:
    scaled = np.empty_like(objectives)
    for row in range(len(objectives)):
        square = objectives[row, 1] * objectives[row, 1]
        scaled[row, 0] = objectives[row, 0]
        scaled[row, 1] = square * square * objectives[row, 1]
        scaled[row, 2] = UNSEPARATED_SCALE * objectives[row, 2] / types
    return scaled


@kernel
def _choices(random: Array, panels: Array, choices_under: Array) -> Array:
    """How many of the simplest enzymes to draw from: mostly those no busier than the panel's busiest."""
    choices = np.empty(len(panels), np.int64)
    for row in range(len(panels)):
        limited = _largest_chosen(panels, row, choices_under)
        choices[row] = limited if limited and below(random, 8) else len(choices_under)
    return choices
