"""Which pairs of samples each test leaves confused, as bit masks that a panel of tests ANDs together."""

import numpy as np

from ..compiled import Array, kernel
from ..compiled.bitwise import ALL, ZERO, is_set, list_ones, lowest_one, pack, unpack
from ..compiled.random import below

REDRAWS = 20


class Confusion:
    """Tests, samples and the samples' classes.

    `alike` is (tests, samples, words), packed: bit j of `alike[t, i]` says that test t cannot tell
    samples i and j apart. Only pairs of different classes that some test separates count.
    """

    def __init__(self, alike: Array, classes: Array) -> None:
        self.classes = np.ascontiguousarray(classes, dtype=np.int64)
        different = pack(self.classes[:, None] != self.classes)
        never_separated = np.bitwise_and.reduce(alike, axis=0, initial=ALL)
        self.inseparable = self._pairs(never_separated & different)
        # A last layer holds every pair that counts, which is what the empty panel confuses.
        self.masks = np.concatenate([alike, different[None]])
        self.masks &= different & ~never_separated

    def unseparated(self, panels: Array) -> Array:
        """Per packed panel, the number of classes that look like another class under every test."""
        return _unseparated(self.masks, self.classes, panels)

    def confused_pairs(self, tests: list[int]) -> list[tuple[int, int]]:
        """The pairs of samples that count and that these tests leave confused."""
        return self._pairs(np.bitwise_and.reduce(self.masks[[*tests, -1]], axis=0))

    def suggest(self, random: Array, parents: Array, kept: Array, choices: Array, order: Array) -> Array:
        """Per row, a test among `order[:choices[row]]` that splits a pair which `kept` confuses."""
        return _suggest(random, self.masks, parents, kept, choices, order)

    def _pairs(self, mask: Array) -> list[tuple[int, int]]:
        first, second = np.nonzero(np.triu(unpack(mask, len(self.classes))))
        return list(zip(first.tolist(), second.tolist(), strict=True))


@kernel
def _overlap(flat_masks: Array, tests: Array, count: int, confused: Array) -> None:
    """Write the AND of the first `count` tests' masks to `confused`."""
    first = tests[0] if count else len(flat_masks) - 1
    for word in range(len(confused)):
        confused[word] = flat_masks[first, word]
    for index in range(1, count):
        test = tests[index]
        for word in range(len(confused)):
            confused[word] &= flat_masks[test, word]


@kernel
def _unseparated(masks: Array, classes: Array, panels: Array) -> Array:
    layers, samples, words = masks.shape
    flat_masks = masks.reshape(layers, samples * words)
    confused = np.empty(samples * words, np.uint64)
    tests = np.empty(layers, np.int64)
    last_seen = np.full(samples, -1)
    one_word_a_class = words == 1 and classes.max() + 1 == samples
    counts = np.zeros(len(panels), np.int64)
    for row in range(len(panels)):
        _overlap(flat_masks, tests, list_ones(panels, row, tests), confused)
        count = 0
        if one_word_a_class:
            for sample in range(samples):
                count += confused[sample] != ZERO
        else:
            for sample in range(samples):
                partners = ZERO
                for word in range(words):
                    partners |= confused[np.uint64(sample * words + word)]
                if partners and last_seen[classes[sample]] != row:
                    last_seen[classes[sample]] = row
                    count += 1
        counts[row] = count
    return counts


@kernel
def _suggest(random: Array, masks: Array, parents: Array, kept: Array, choices: Array, order: Array) -> Array:
    layers, samples, words = masks.shape
    flat_masks = masks.reshape(layers, samples * words)
    confused = np.empty(samples * words, np.uint64)
    places = np.empty(samples * words, np.int64)
    tests = np.empty(layers, np.int64)
    suggestions = np.full(len(parents), -1)
    for row in range(len(parents)):
        _overlap(flat_masks, tests, list_ones(kept, row, tests), confused)
        count = 0
        for place in range(len(confused)):
            places[np.uint64(count)] = place
            count += confused[place] != ZERO
        place, pair = 0, ZERO
        if count:
            place = places[below(random, count)]
            pair = _random_one(random, confused[place])
        for _ in range(REDRAWS):
            test = order[below(random, choices[row])]
            if not is_set(parents, row, test):
                suggestions[row] = test
                if not flat_masks[test, place] & pair:
                    break
    return suggestions


@kernel
def _random_one(random: Array, word: np.uint64) -> np.uint64:
    """The mask of one set bit: the first at or after a random position, going round."""
    later = word & (ALL << np.uint64(below(random, 64)))
    return np.uint64(1) << np.uint64(lowest_one(later if later else word))
