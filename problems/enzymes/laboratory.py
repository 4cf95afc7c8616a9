"""A laboratory's problem: the panel that types most samples rightly, for the lanes that it takes."""

import functools
import itertools
from typing import Any

import numpy as np

from ...base.arrays import Array
from ..compiled.bitwise import pack, unpack
from ..separation import Proof
from ..separation.proof import WORK
from ..spaces.bits import SUBSET_MOVES
from .panel import USUAL_MAX_ENZYMES, PanelProblem
from .scoring import Scoring
from .trial import Readings

# A search gets about so many records right by luck, so a further lane must gain more: as a share, within these bounds.
LUCKY_RECORDS, LANE_SHARES = 12, (0.02, 0.1)
# In points of `missed`.
TWO_LANES_WORTH = 6.0  # what a panel may give up for parting every pair in two lanes, since a trial has no mishaps
CHANCE = 0.25  # stands for both once the user has said how many lanes they will run
FEW_ENZYMES = 4
MOST_SEPARATING = 2000  # panels


class LaboratoryPanel(PanelProblem):
    """`missed` is the percentage of the trial's readings that are not called right, with wrong calls counting more."""

    aim, work = "missed", WORK // 12  # a second or two, since many types can take more enzymes than can be proved

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.readings = Readings(self.known, self.gel, self.enzymes, self._classes())
        self.scoring = Scoring(self.readings, self.fragments, self.required, self.max_enzymes)
        self._most_run = self.options.max_enzymes or max(USUAL_MAX_ENZYMES, self.required.sum())
        count, missed, _ = self.measure(self.scoring.rivals)[0].T
        share = np.clip(LUCKY_RECORDS / len(self.known.samples), *LANE_SHARES)
        price = round(float(share * (100 - missed[count <= self._most_run].min())), 1)
        self._price = CHANCE if self.options.max_enzymes else max(price, CHANCE)
        self._details: dict[str, dict[str, Any]] = {}

    def measure(self, genomes: Array) -> tuple[Array, Array]:
        objectives, violation = super().measure(genomes)
        objectives[:, 1] = self.scoring.missed(genomes | self._required_bits, separates=objectives[:, 2] == 0)
        return objectives, violation

    def preference(self, objectives: Array) -> Array:
        """A panel that separates everything comes first, if it is hardly larger or worse than the best buy.

        Those come last that have more lanes than a laboratory will run.
        """
        count, missed, unseparated = objectives.T
        smaller = np.where(count < count[:, None], missed, np.inf).min(axis=1, initial=np.inf)
        is_large = count > self._most_run
        best_buy = np.lexsort((missed + self._price * count, is_large))[:1]
        if self.options.min_lanes > 1 and not self.options.max_enzymes:
            is_good = missed <= np.minimum(smaller, missed[best_buy]) + TWO_LANES_WORTH
        else:
            is_good = (missed <= smaller) & (missed <= missed[best_buy] + CHANCE)
        is_good &= (unseparated == 0) & (count <= np.maximum(count[best_buy] + 1, FEW_ENZYMES))
        return np.where(is_good & (count == count[is_good].min(initial=np.inf)), 0.0, 1.0 + is_large)

    def known_solutions(self) -> Array | None:
        return self._known if self.options.proof else None

    def describe(self, genome: Array) -> dict[str, Any]:
        """What takes time is said only of a panel that may be recommended."""
        found, panel = super().describe(genome), genome | self.required
        enzymes, text = found["enzymes"], self.text(genome)
        found |= {"fragments": float(self.fragments[panel].max(initial=0)), "trial": self.readings.trial(panel)}
        found["proved"] = self.options.proof and not found["unseparated"] and len(enzymes) == self.proof.minimum_count
        if not self.options.proof:
            return found
        row = self.measure(pack(panel[None]))[0]
        candidates = np.concatenate([row, self._known_objectives])
        first = np.lexsort((candidates[:, 1] + self._price * candidates[:, 0], self.preference(candidates)))[0]
        is_small = len(enzymes) <= self._most_run + 1
        if enzymes and text not in self._details and (first == 0 or (is_small and not found["unseparated"])):
            typing = self._panel(enzymes)
            self._details[text] = self._margins_of(enzymes) | {
                "trial": found["trial"] | {"hidden_mixtures": self._likeness.hidden_mixtures(enzymes)},
                "groups": [group for group, _ in typing.groups(self._classes())],
                "odd_records": typing.odd_records(),
            }
        return found | self._details.get(text, {})

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"one_lane_minimum": self._one_lane_minimum()}

    def defaults(self) -> dict[str, Any]:
        # An evaluation takes time in proportion to the pairs of records, and a handful of types needs few.
        evaluations = min(max(5_000_000_000 // len(self.known.samples) ** 2, 4_000), 40_000)
        return {
            "population": 100,
            "generations": min(evaluations // 400, max(len(self.types) ** 2 // 4, 25)),
            "front_size": 100_000,  # it has one panel at most for each count and number of unseparated types
            "weights": [self._price, 1.0, 0.0],
            "start": "sparse",
            "selection": {"name": "tournament", "size": 2},
            "mutation": SUBSET_MOVES,
            "survival": {"name": "grid", "contest": "missed", "noise": 0.5, "slack": 3.0},
            "migration": {"every": 25},
        }

    def _costs(self) -> Array:
        return np.ones(len(self.enzymes))  # the trial shows what crowded lanes cost

    @functools.cached_property
    def _known(self) -> Array:
        separating = self.proof.smallest_found
        if separating.sum() <= self._most_run + 1:
            separating = self._best_separating(self.proof)
        return np.concatenate(
            [self.scoring.rivals, pack(separating[None])[: int(separating.sum() <= self.max_enzymes)]]
        )

    @functools.cached_property
    def _known_objectives(self) -> Array:
        return self.measure(self._known)[0]

    def _best_separating(self, proof: Proof) -> Array:
        best = self.scoring.best_first(pack(proof.equals(proof.smallest_found, MOST_SEPARATING)), separates=True)
        return np.asarray(unpack(best[:1], len(self.enzymes))[0])

    def _one_lane_minimum(self) -> dict[str, Any] | None:
        """The smallest panel that parts each pair in one lane, to set beside a recommended one that takes two."""
        if self.options.min_lanes == 1 or not self.options.proof or self._fewest_known() > FEW_ENZYMES + 1:
            return None
        proof = Proof(self.confusion.needing_one_test(), self.required, self.work // 2)
        panel = self._best_separating(proof)
        enzymes = list(itertools.compress(self.enzymes, panel))
        return {"enzymes": enzymes, "proved": proof.minimum_count is not None, "trial": self.readings.trial(panel)}
