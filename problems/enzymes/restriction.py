"""The restriction enzymes that can be bought, and what they do to a PCR product."""

import functools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..errors import unknown
from .bases import base_sets, mismatches, reverse_complement

# These cut methylated DNA only, and a PCR product is not methylated.
METHYLATION_DEPENDENT = (
    *("AbaSI", "AoxI", "BisI", "BlsI", "DpnI", "FspEI", "GlaI", "GluI"),
    *("KroI", "LpnPI", "MalI", "MspJI", "MteI", "PcsI", "PkrI", "SgeI"),
)


@dataclass(frozen=True)
class Enzyme:
    """Cuts are counted in bases from the start of the site, along the top strand."""

    name: str
    site: str
    top_cut: int
    bottom_cut: int
    aliases: tuple[str, ...] = ()

    def digest(self, product: str) -> tuple[int, ...]:
        """Fragment lengths between top-strand cuts, largest first."""
        template, site = base_sets(product), base_sets(self.site)
        readings = [(site, self.top_cut, self.bottom_cut)]
        if not np.array_equal(site, reverse_complement(site)):
            readings.append((reverse_complement(site), len(site) - self.bottom_cut, len(site) - self.top_cut))
        cuts = {0, len(product)}
        for pattern, top, bottom in readings:
            for start in np.flatnonzero(mismatches(pattern, template) == 0).tolist():
                if start + min(top, bottom) > 0 and start + max(top, bottom) < len(product):
                    cuts.add(start + top)
        return tuple(sorted(np.diff(sorted(cuts)).tolist(), reverse=True))


@functools.cache
def commercial_enzymes() -> tuple[Enzyme, ...]:
    """Biopython's list, by name. Enzymes with one site and cut are merged under the most widely sold."""
    from Bio.Restriction import CommOnly

    groups = defaultdict(list)
    for enzyme in sorted(CommOnly, key=lambda enzyme: (-len(enzyme.suppl), str(enzyme))):
        if enzyme.cut_once() and str(enzyme) not in METHYLATION_DEPENDENT:
            groups[enzyme.site, enzyme.fst5, enzyme.size + enzyme.fst3].append(str(enzyme))
    merged = [Enzyme(names[0], *cut, aliases=tuple(sorted(names[1:]))) for cut, names in groups.items()]
    return tuple(sorted(merged, key=lambda enzyme: enzyme.name))


def find_enzyme(name: str) -> Enzyme:
    """An enzyme by its own or any isoschizomer's name, in any letter case."""
    by_name = {known: enzyme for enzyme in commercial_enzymes() for known in (enzyme.name, *enzyme.aliases)}
    for known, enzyme in by_name.items():
        if known.lower() == name.strip().lower():
            return enzyme
    raise unknown("enzyme", name, by_name)
