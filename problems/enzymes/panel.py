"""What the two problems of choosing enzymes share: a bit per enzyme, the pairs to be told apart, and the proof."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ..compiled.bitwise import pack
from ..guidance import SuggestsItems
from ..problem import CompiledProblem
from ..separation import Confusion, Proof
from ..spaces.bits import Bits
from . import fragments
from .allowed import allowed_enzymes, related_sites
from .fragments import FragmentTable
from .groups import Likeness
from .labels import find_types
from .options import PanelOptions
from .rare_patterns import without_rare_patterns
from .typing_panel import Panel

USUAL_MAX_ENZYMES, SPARE_ENZYMES = 6, 2


class PanelProblem(CompiledProblem, SuggestsItems):
    """A bit per enzyme. A required enzyme counts as present whatever its bit.

    `count` is the number of enzymes, and `unseparated` the number of types that look like another type in too many
    lanes. The objective between them is the subclass's.
    """

    kind = "panel"
    aim: ClassVar[str]  # the name of that objective
    work: ClassVar[int]  # for the proof

    def __init__(
        self,
        table: FragmentTable,
        options: PanelOptions,
        name: str,
        known: FragmentTable | None = None,
        extra_files: Mapping[str, bytes] | None = None,
    ) -> None:
        """`known` is what readings are later matched against, if that is more than `table`."""
        self.table, self.options, self.gel = table, options, options.make_gel()
        self.types, self._extra_files = table.types, dict(extra_files or {})
        self._refuse_one_type()
        self.enzymes, required = allowed_enzymes(table, options)
        self.known = replace(known or table, allowed=tuple(self.enzymes))
        self.design = without_rare_patterns(table, self.enzymes, self.gel) if table.notes.get("prepared") else table
        self.fragments = np.array([np.mean([len(lane.bands) for lane in table.lanes_of(one)]) for one in self.enzymes])
        self.confusion, self._likeness = self._confusion(), Likeness(self.known, self.gel)
        self.required = np.isin(self.enzymes, required)
        self._required_bits = pack(self.required)
        self.proof = Proof(self.confusion, self.required, self.work)
        self.max_enzymes = options.max_enzymes or max(USUAL_MAX_ENZYMES, self._fewest_known() + SPARE_ENZYMES)
        if len(required) > self.max_enzymes:
            raise SkerryError(f"{len(required)} enzymes are required, but at most {self.max_enzymes} are allowed.")
        space = Bits(len(self.enzymes), max_ones=max(self.max_enzymes - len(required), 1))
        super().__init__(space, objectives=("count", self.aim, "unseparated"), name=name)

    def measure(self, genomes: Array) -> tuple[Array, Array]:
        objectives = self.confusion.objectives(genomes | self._required_bits)
        return objectives, np.maximum(objectives[:, 0] - self.max_enzymes, 0) * self.required.any()

    def suggest_items(self, random: Array, parents: Array, kept: Array) -> Array:
        parents, kept = parents | self._required_bits, kept | self._required_bits
        return self.confusion.suggest(random, parents, kept, always_allowed=self.max_enzymes + 2)

    def publish(self, genomes: Array) -> tuple[Array, Array] | None:
        return (genomes | self._required_bits, self.measure(genomes)[0]) if self.required.any() else None

    def text(self, genome: Array) -> str:
        return " ".join(self.enzymes[index] for index in np.flatnonzero(genome | self.required))

    def parse(self, solutions: Any) -> Array:
        """Also takes a panel as its enzymes' names, in a list or in one text."""
        if not isinstance(solutions, list | tuple):
            return super().parse(solutions)
        panels = [[panel] if isinstance(panel, str) else panel for panel in solutions]
        if all(isinstance(panel, list | tuple) and all(isinstance(x, str) for x in panel) for panel in panels):
            panels = [self._bits_of(panel) for panel in panels]
        return super().parse(panels)

    def describe(self, genome: Array) -> dict[str, Any]:
        enzymes = self.text(genome).split()
        return {
            "enzymes": enzymes,
            "unseparated": int(self.confusion.objectives(pack(genome[None] | self.required))[0, 2]),
            "closest_pairs": [],
            "confused_variants": None,
            "enzyme_details": {name: self.table.catalogue.details(name) for name in enzymes},
        }

    def facts(self) -> dict[str, Any]:
        def by_name(pairs: Array) -> list[list[str]]:
            return _distinct([self.design.samples[row].name for row in pair] for pair in pairs.tolist())

        def by_type(pairs: Array) -> list[list[str]]:
            return _distinct(sorted(self.design.samples[row].type for row in pair) for pair in pairs.tolist())

        never = by_type(self.confusion.inseparable)
        return self.table.notes | {
            "types": len(self.types),
            "sequences": len(self.table.samples),
            "gel": vars(self.gel),
            "enzymes_from": self.table.catalogue.source,
            "only_types": self._chosen_types(),
            "as_group": self.options.as_group,
            "min_lanes": self.options.min_lanes,
            "max_enzymes": self.max_enzymes,
            "minimum_count": self.proof.minimum_count if self.options.proof else None,
            "one_lane_minimum": None,
            "inseparable": by_name(self.confusion.inseparable),
            "inseparable_types": never,
            "one_lane_only": by_name(self.confusion.separable_once),
            "one_lane_only_types": [one for one in by_type(self.confusion.separable_once) if one not in never],
        }

    def files(self) -> dict[str, bytes]:
        return {fragments.FILE: self.known.to_json(), **self._extra_files}

    def fingerprint(self) -> dict[str, str]:
        digest = hashlib.sha256(self.confusion.masks.data)
        digest.update(repr((self.enzymes, self.confusion.costs.tolist())).encode())
        return super().fingerprint() | {"sequences or enzymes": digest.hexdigest()}

    def _panel(self, enzymes: list[str]) -> Panel:
        return Panel(self.table, self.gel, enzymes, self.known, self._likeness)

    def _margins_of(self, enzymes: list[str]) -> dict[str, Any]:
        return {
            "closest_pairs": Panel(self.design, self.gel, enzymes, self.design).closest_pairs(self.confusion.counted()),
            "confused_variants": self._panel(enzymes).confused_variants(),
        }

    def _costs(self) -> Array:
        """Of each enzyme: the proof and the suggestions keep a panel's dearest one cheap."""
        return self.fragments

    def _classes(self) -> dict[str, int]:
        """A number for each type, and one number for those that need not be told apart."""
        chosen = self._chosen_types() or self.types
        if self.options.as_group and not self.options.only_types:
            raise SkerryError("--as-group applies to the types of --only-types. Name them.")
        numbers = {name: 1 if self.options.as_group else number for number, name in enumerate(chosen, 1)}
        return {name: numbers.get(name, 0) for name in self.types}

    def _fewest_known(self) -> int:
        return int((self.proof.smallest_found if self.options.proof else self.proof.greedy()).sum())

    def _refuse_one_type(self) -> None:
        if len(self.types) < 2:
            lost = len(self.table.notes.get("not_amplified", ()))
            remedy = "Add sequences of other types, or name the types with --type-pattern or --types."
            raise SkerryError(
                f"There is only one type, {self.types[0]!r:.60}, so there is nothing to tell apart. "
                + (f"{lost} records did not amplify: raise --mismatches." if lost else remedy)
            )

    def _confusion(self) -> Confusion:
        numbers, classes = {name: number for number, name in enumerate(self.types)}, self._classes()
        types, chosen = np.array([(numbers[one.type], classes[one.type]) for one in self.design.samples]).T
        alike = (pack(self.gel.alike(self.design.lanes_of(enzyme))) for enzyme in self.enzymes)
        twice = self.options.min_lanes > 1
        related = related_sites([self.table.catalogue.find(name)[0].site for name in self.enzymes]) if twice else None
        confusion = Confusion(alike, types, self._costs(), chosen[:, None] != chosen, twice, related)
        if not confusion.masks.any():
            names = " and ".join(f"{name:.60}" for name in self.types) if len(self.types) == 2 else "The types"
            raise SkerryError(
                f"{names} are inseparable: no allowed enzyme tells them apart on the {self.gel.name} gel. "
                "Allow more enzymes (--supplier any), use a finer gel, or type another stretch."
            )
        return confusion

    def _chosen_types(self) -> list[str]:
        lost = self.table.notes.get("types_not_amplified", [])
        chosen = find_types(self.options.only_types, [*self.types, *lost])
        if missing := [name for name in chosen if name in lost]:
            raise SkerryError(
                f"No record of the type {missing[0]} amplifies. Raise --mismatches, or use other primers."
            )
        return chosen

    def _bits_of(self, names: Any) -> Array:
        offered, asked = self.table.catalogue.named(self.enzymes), self.table.catalogue.named(names)
        if missing := [name for own, name in asked.items() if own not in offered]:
            raise SkerryError(f"{missing[0]} is not among the enzymes of this search. Leave it out.")
        return np.isin(list(offered), list(asked))


def _distinct(pairs: Iterable[list[str]]) -> list[list[str]]:
    return list({tuple(pair): pair for pair in pairs}.values())
