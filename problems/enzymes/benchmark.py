"""The classic benchmark's problem: few enzymes, few fragments, every type told apart in one lane."""

import functools
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.kernels import Call, kernel
from ..compiled.bitwise import pack
from ..separation.proof import WORK
from ..spaces.bits import SUBSET_MOVES
from .panel import PanelProblem

CLASSIC_WEIGHTS = (0.8, 0.05, 0.15)
UNSEPARATED_SCALE = 205
MOST_TIES = 500


class BenchmarkPanel(PanelProblem):
    """`fragments` is the largest mean number of fragments that one of the enzymes gives."""

    aim, work = "fragments", WORK

    def scale(self, objectives: Array) -> Array:
        scaled = objectives.copy()
        _classic_scale(scaled, len(self.types))
        return scaled

    def compiled(self) -> tuple[Call, Call] | None:
        return None if self.required.any() else (self.confusion.measuring, Call(_classic_scale, (len(self.types),)))

    def preference(self, objectives: Array) -> Array:
        # Under the classic weights a confused type can be cheaper than an enzyme; to a laboratory it is not.
        return objectives[:, 2].copy()

    def publish(self, genomes: Array) -> tuple[Array, Array] | None:
        """With the best of the panels that tie for first place standing for them all."""
        if self._favourite is None:
            return super().publish(genomes)
        final, objectives = genomes | self._required_bits, self.measure(genomes)[0]
        favourite = pack(self._favourite[None])
        final[(objectives == self.measure(favourite)[0]).all(axis=1)] = favourite
        return final, objectives

    def known_solutions(self) -> Array | None:
        if not self.options.proof:
            return None
        proved = pack(np.array(self._by_count[0], dtype=bool).reshape(-1, len(self.enzymes)))
        small = self.proof.best_of_two()  # the search favours large panels, and is slowest to finish the smallest
        genomes = np.concatenate([proved, small[np.bitwise_count(small).sum(axis=1) <= self.max_enzymes]])
        if not len(genomes):
            return None
        published = self.publish(genomes)
        return published[0] if published else genomes

    def describe(self, genome: Array) -> dict[str, Any]:
        """Only the best separating panel of each count is put to trial."""
        found = super().describe(genome)
        enzymes, busiest = found["enzymes"], self.fragments[genome | self.required].max(initial=0)
        found["proved"] = bool(not found["unseparated"] and busiest == self._by_count[1].get(len(enzymes)))
        if self.options.proof and not found["unseparated"]:
            is_best = all(
                busiest <= self.fragments[one].max() for one in self._by_count[0] if one.sum() <= len(enzymes)
            )
            found |= self._margins_of(enzymes)
            found["odd_records"] = self._panel(enzymes).odd_records() if is_best else []
            found["trial"] = self._panel(enzymes).trial() if is_best else None
        return found

    def defaults(self) -> dict[str, Any]:
        # An evaluation takes time in proportion to the pairs of sequences, and a handful of types needs few.
        evaluations = min(max(60_000_000 // self.confusion.masks.shape[1], 5_000), 800_000)
        population = min(2000, evaluations // 100)
        return {
            "population": population,
            "generations": min(evaluations // population, max(len(self.types) ** 2 // 4, 50)),
            "front_size": 100_000,  # the objectives are few whole numbers, so this front needs no thinning
            "weights": list(CLASSIC_WEIGHTS),
            "start": "sparse",
            "selection": {"name": "by_objective", "objective": "count", "largest": True, "size": 5},
            "mutation": SUBSET_MOVES,
            "survival": {"name": "grid", "contest": "unseparated", "noise": 2.5, "slack": 5.0},
            "migration": {"every": 50},
        }

    @functools.cached_property
    def _by_count(self) -> tuple[list[Array], dict[int, float]]:
        """The best separating panel of each count, and the fewest fragments that are proved for some counts."""
        return self.proof.cheapest_by_count(self.max_enzymes) if self.options.proof else ([], {})

    @functools.cached_property
    def _favourite(self) -> Array | None:
        """Where more variants are known than were designed on: the best of the panels that tie for the lowest F."""
        panels = self._by_count[0]
        if not panels or self.known.samples == self.table.samples:
            return None
        scores = (self.scale(self.confusion.objectives(pack(np.array(panels)))) * CLASSIC_WEIGHTS).sum(axis=1)
        return min(self.proof.equals(panels[int(scores.argmin())], MOST_TIES), key=self._standing)

    def _standing(self, panel: Array) -> tuple[int, ...]:
        """The fewest confused variants, then the fewest fragments in all, and then the most sellers."""
        enzymes = self.text(panel).split()
        fragments = sum(len(lane.bands) for name in enzymes for lane in self.known.lanes_of(name))
        sellers = sum(len(self.known.catalogue.details(name)["suppliers"]) for name in enzymes)
        return self._panel(enzymes).confused_variants() or 0, fragments, -sellers


@kernel
def _classic_scale(objectives: Array, types: int) -> None:
    for row in range(len(objectives)):
        square = objectives[row, 1] * objectives[row, 1]
        objectives[row, 1] *= square * square
        objectives[row, 2] *= UNSEPARATED_SCALE / types
