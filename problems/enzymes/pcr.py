"""PCR with degenerate primers."""

from dataclasses import dataclass

import numpy as np

from ..compiled import Array
from .bases import base_sets, letters, mismatches, reverse_complement


@dataclass(frozen=True)
class Primers:
    forward: str
    reverse: str
    max_mismatches: int  # for each primer
    min_size: int
    max_size: int


def amplify(genome: str, primers: Primers, circular: bool = True) -> str | None:
    """The product whose primer sites have the fewest mismatches, read from the forward primer."""
    head, tail = base_sets(primers.forward), reverse_complement(base_sets(primers.reverse))
    shortest = max(primers.min_size, len(head) + len(tail))
    longest = min(primers.max_size, len(genome))
    candidates = []
    for strand in (base_sets(genome), reverse_complement(base_sets(genome))):
        template = np.concatenate([strand, strand[:longest]]) if circular else strand
        at_head, at_tail = mismatches(head, template)[: len(genome)], mismatches(tail, template)
        ends = np.flatnonzero(at_tail <= primers.max_mismatches) + len(tail)
        for start in np.flatnonzero(at_head <= primers.max_mismatches):
            for end in ends[(ends >= start + shortest) & (ends <= start + longest)]:
                candidates.append((at_head[start] + at_tail[end - len(tail)], template[start:end]))
    if not candidates:
        return None
    product = min(candidates, key=lambda candidate: candidate[0])[1].copy()
    product[: len(head)] = _primed(product[: len(head)], head)
    far_end = _primed(reverse_complement(product[-len(tail) :]), base_sets(primers.reverse))
    product[-len(tail) :] = reverse_complement(far_end)
    return letters(product)


def _primed(site: Array, primer: Array) -> Array:
    """A product ends in its primer: the template's base where the code allows it, else the code's first."""
    allowed = np.where(site & primer, site & primer, primer)
    return allowed & -allowed
