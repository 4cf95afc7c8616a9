"""Comparing sequences by the short words that they share, which is much quicker than aligning them."""

import math
from collections.abc import Sequence

import numpy as np

from ....base.arrays import Array
from ..bases import base_sets, is_ambiguous, reverse_complement

WORD = 12
_DIGIT = np.array([max(bases & -bases, 1).bit_length() - 1 for bases in range(16)])


def words_by_place(bases: Array) -> Array:
    """The word that starts at each place, as a number, or -1 if it has an ambiguous base."""
    words = _numbers(bases, WORD)
    if len(words) and (unsure := is_ambiguous(bases)).any():
        words[np.convolve(unsure, np.ones(WORD, dtype=int), "valid") > 0] = -1
    return words


def words_of(bases: Array) -> Array:
    """The distinct words, in ascending order."""
    return pooled([words_by_place(bases)])


def pooled(word_sets: Sequence[Array]) -> Array:
    """The distinct words of several sequences together, in ascending order and without the ambiguous ones."""
    words = np.sort(np.concatenate(word_sets))
    return words[np.diff(words, prepend=-1) > 0]


def is_among(words: Array, pool: Array) -> Array:
    """Whether each word is in the ascending pool."""
    if not len(pool):
        return np.zeros(len(words), dtype=bool)
    return np.asarray(pool[np.minimum(np.searchsorted(pool, words), len(pool) - 1)] == words)


def commonness(word_sets: Sequence[Array]) -> Array:
    """For each sequence, how often its words occur in the others."""
    _, kinds, counts = np.unique(np.concatenate(word_sets), return_inverse=True, return_counts=True)
    owners = np.arange(len(word_sets)).repeat([len(words) for words in word_sets])
    return np.bincount(owners, counts[kinds] - 1, minlength=len(word_sets))


def shared_words(rows: Sequence[Array], columns: Sequence[Array]) -> Array:
    """(rows, columns): how many words each two sequences share."""
    from scipy.sparse import csr_array

    pool = pooled(columns)

    def incidence(word_sets: Sequence[Array]) -> csr_array:
        places = [np.searchsorted(pool, words[is_among(words, pool)]) for words in word_sets]
        bounds = np.cumsum([0, *map(len, places)])
        return csr_array((np.ones(bounds[-1], np.int32), np.concatenate(places), bounds), (len(places), len(pool)))

    return np.asarray((incidence(rows) @ incidence(columns).T).toarray())


def on_other_strand(sequences: Sequence[str]) -> list[bool]:
    """Which sequences clearly share more words with the others once reversed. The majority's strand stays.

    The strand matters, since staggered cuts give slightly different lengths on each.
    """
    length = min(math.ceil(math.log(sum(map(len, sequences)), 4)) + 3, 13)  # so that few words match by chance
    seen, votes = np.zeros(4**length, dtype=bool), []
    for bases in map(base_sets, sequences):
        forward, backward = (np.unique(_numbers(one, length)) for one in (bases, reverse_complement(bases)))
        votes.append(is_clearly_more(int(seen[backward].sum()), int(seen[forward].sum())))
        seen[backward if votes[-1] else forward] = True
    return [vote != (2 * sum(votes) > len(votes)) for vote in votes]


def is_clearly_more(count: int, other: int) -> bool:
    """Whether one count of shared words exceeds another by more than chance explains."""
    return count > 2 * other and count - other > 4 * math.sqrt(count + other)


def _numbers(bases: Array, length: int) -> Array:
    if len(bases) < length:
        return np.zeros(0, dtype=int)
    return np.convolve(_DIGIT[bases], 4 ** np.arange(length), "valid")
