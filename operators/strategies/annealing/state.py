"""The annealer's scalars. They are stored as an array of floats, which kernels see as one record, named `chain`."""

from typing import Any, TypeAlias

import numpy as np

from ..state import record_of

Chain: TypeAlias = Any  # records of the types below
Note: TypeAlias = Any

CHAIN = record_of(
    # Fixed at the start.
    "length",  # of a genome, in genes
    "space_size",  # how many genomes there are, or infinity if too many to remember
    "is_limited",  # to subsets of a certain size
    "is_noisy",
    "smallest_round",
    "largest_round",
    "first_acceptance",  # the share of uphill moves that pass when a cooling starts
    "last_acceptance",  # and when it ends
    "growth",  # the length of a cooling, as a multiple of the evaluations before it
    # The genomes in hand.
    "violation",
    "score",
    "best_violation",
    "best_score",
    "has_merged",  # whether a genome that joins several passed moves is to be tried
    "merged_limit",  # the rise that those moves were allowed
    "has_recalled",  # whether a move to a remembered genome has passed in this round
    "recalled_violation",
    "recalled_score",
    # The schedule.
    "spent",  # evaluations
    "last_gain",  # `spent` when the best last improved, or a descent began
    "cooling_start",
    "cooling_length",  # 0 during a descent
    "acceptance",  # that the temperature is now steered to
    "steering",  # how strongly
    "temperature",  # 0 until an uphill move has been seen
    "penalty",  # the score that a unit of violation costs; 0 until it has been estimated
    "pass_rate",  # the recent share of evaluated moves that passed and changed the score
    "remembered",  # genomes
)

# The rows of `held`, the array of the genomes in hand.
CURRENT, BEST, MERGED, NEXT = range(4)
# A proposal of this round. The permutations' moves note the neighbours that they change: a parted and a joined pair in
# turn, as rows of their model. A single flip notes its place there.
NOTE = np.dtype([
    ("kind", "i8"), ("limit", "f8"), ("key", "f8"), ("rise", "f8"),
    ("changes", "i8"), ("pairs", "i8", 8), ("reversed_from", "i8"), ("reversed_to", "i8"),
])  # fmt: skip
NOTE_COLUMNS = NOTE.itemsize // 8
