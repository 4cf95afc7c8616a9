"""Which bits belong together: a tree of clusters, from the mutual information of their values among some genomes."""

import numpy as np

from ...base.arrays import Array
from ...base.kernels import kernel, subroutine
from ...problems.compiled.bitwise import bit_mask, count_ones, is_set
from ...problems.compiled.maths import log
from ...problems.compiled.random import below
from ..population import take_rows
from ..ranking.ordering import order_by

MOST_BITS = 1024  # in one tree, since all their pairs are compared
NEARNESS = 1e-4  # which favours neighbours where the genomes say nothing


@kernel
def linkage_tree(random: Array, genomes: Array, length: int) -> Array:
    """(clusters, words) masks, tightest first, by average linkage (Thierens, 2010). Bits that never vary are left out.

    So are the parts of a cluster whose bits always go together.
    """
    places, likeness = _likeness(genomes, length, below(random, length))
    count = len(places)
    masks, tightness = np.zeros((2 * count, genomes.shape[1]), np.uint64), np.full(2 * count, -1.0)
    nodes, sizes, path = np.arange(count), np.ones(count), np.zeros(count + 1, np.int64)
    for bit in range(count):
        masks[bit, places[bit] >> 6], tightness[bit] = bit_mask(places[bit]), 0.0
    depth = 0
    for node in range(count, 2 * count - 2):
        while True:  # along a path of nearest neighbours, until two are each other's
            one, other = path[depth], path[depth - 1] if depth else -1
            for third in range(count):
                if sizes[third] and third != one and (other < 0 or likeness[one, third] > likeness[one, other]):
                    other = third
            if depth and other == path[depth - 1]:
                break
            depth += 1
            path[depth] = other
        depth, tightness[node] = max(depth - 2, 0), likeness[one, other]
        if tightness[node] >= 1:
            tightness[nodes[one]] = tightness[nodes[other]] = -1.0
        for word in range(masks.shape[1]):
            masks[node, word] = masks[nodes[one], word] | masks[nodes[other], word]
        share = sizes[one] / (sizes[one] + sizes[other])
        for third in range(count):
            likeness[other, third] += share * (likeness[one, third] - likeness[other, third])
            likeness[third, other] = likeness[other, third]
        nodes[other], sizes[other], sizes[one] = node, sizes[one] + sizes[other], 0.0
    return take_rows(masks, order_by(-tightness)[: (tightness >= 0).sum()])


@subroutine
def _likeness(genomes: Array, length: int, first: int) -> tuple[Array, Array]:
    """The places that vary, from `first` on, and for each pair their mutual information over their joint entropy."""
    total, count = len(genomes), 0
    places, ones = np.empty(MOST_BITS, np.int64), np.empty(MOST_BITS, np.int64)
    columns = np.zeros((min(length, MOST_BITS), (total + 63) >> 6), np.uint64)
    for step in range(length):
        place, found = (first + step) % length, 0
        for row in range(total):
            found += is_set(genomes, row, place)
        if 0 < found < total and count < MOST_BITS:
            for row in range(total):
                if is_set(genomes, row, place):
                    columns[count, row >> 6] |= bit_mask(row)
            places[count], ones[count] = place, found
            count += 1
    parts, likeness = np.zeros(total + 1), np.zeros((count, count))  # `parts` of an entropy, by count
    for found in range(1, total):
        parts[found] = -found / total * log(found / total)
    for one in range(count):
        for other in range(one):
            both = 0
            for word in range(columns.shape[1]):
                both += count_ones(columns[one, word] & columns[other, word])
            neither = total - ones[one] - ones[other] + both
            joint = parts[both] + parts[ones[one] - both] + parts[ones[other] - both] + parts[neither]
            apart = parts[ones[one]] + parts[total - ones[one]] + parts[ones[other]] + parts[total - ones[other]]
            likeness[one, other] = apart / joint - 1 + NEARNESS / abs(places[one] - places[other])
            likeness[other, one] = likeness[one, other]
    return places[:count], likeness
