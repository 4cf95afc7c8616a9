"""Which pairs of samples each test leaves confused, as bit masks that a panel of tests ANDs together."""

import numpy as np

from ..compiled import Array, inline, kernel
from ..compiled.bitwise import ALL, ONE, ZERO, count_ones, is_set, list_ones, lowest_one, pack, unpack
from ..compiled.lanes import WORDS, and_words, load, nonzero_words
from ..compiled.random import below

REDRAWS = 20
UNLIMITED_ONE_IN = 8


class Confusion:
    """Tests, each with a cost, and samples, each of a class.

    `alike` is (tests, samples, words), packed: bit j of `alike[t, i]` says that test t cannot tell
    samples i and j apart. Only pairs of different classes that some test separates count.
    """

    def __init__(self, alike: Array, classes: Array, costs: Array) -> None:
        tests, self.samples, self.words = alike.shape
        self.costs = costs
        different = pack(classes[:, None] != classes)
        never_separated = np.bitwise_and.reduce(alike, axis=0, initial=ALL)
        self.inseparable = self._pairs(never_separated & different)
        # A flat row per test, and a last one with every pair that counts: what the empty panel confuses.
        used = self.samples * self.words
        self.masks = np.zeros((tests + 1, -(-used // WORDS) * WORDS), dtype=np.uint64)
        self.masks[-1, :used] = (different & ~never_separated).ravel()
        np.bitwise_and(alike.reshape(tests, used), self.masks[-1, :used], out=self.masks[:-1, :used])
        self._class_of_word = classes.astype(np.int64).repeat(self.words)
        self._word_is_class = len(set(classes.tolist())) == used
        self._cheapest_first = np.argsort(costs, kind="stable")
        self._no_dearer = np.searchsorted(np.sort(costs), costs, side="right")

    def objectives(self, panels: Array) -> Array:
        """Per packed panel: its size, its largest cost, and the classes that look like another class."""
        objectives = np.empty((len(panels), 3))
        _measure(self.masks, self._class_of_word, self._word_is_class, self.costs, panels, objectives)
        return objectives

    def confused_pairs(self, tests: list[int]) -> list[tuple[int, int]]:
        """The pairs of samples that count and that these tests leave confused."""
        return self._pairs(np.bitwise_and.reduce(self.masks[[*tests, -1]], axis=0))

    def suggest(self, random: Array, parents: Array, kept: Array, always_allowed: int) -> Array:
        """Per row, a test that splits a pair which `kept` confuses, mostly no dearer than the parent's."""
        choices = np.maximum(self._no_dearer, min(always_allowed, len(self.costs)))
        return _suggest(random, self.masks, parents, kept, choices, self._cheapest_first)

    def _pairs(self, mask: Array) -> list[tuple[int, int]]:
        rows = mask.ravel()[: self.samples * self.words].reshape(self.samples, self.words)
        first, second = np.nonzero(np.triu(unpack(rows, self.samples)))
        return list(zip(first.tolist(), second.tolist(), strict=True))


@inline
def _confused_words(masks: Array, tests: Array, count: int, start: int) -> np.uint64:
    """A bit for each of the 64 words from `start` in which the first `count` tests leave a pair confused."""
    width, flags = masks.shape[1], ZERO
    for block in range(start, min(start + 64, width), WORDS):
        words = load(masks, (len(masks) - 1) * width + block)
        for index in range(count):
            words = and_words(words, load(masks, tests[index] * width + block))
        flags |= nonzero_words(words) << np.uint64(block - start)
    return flags


@kernel
def _measure(
    masks: Array, class_of_word: Array, word_is_class: bool, costs: Array, panels: Array, objectives: Array
) -> None:
    tests = np.empty(len(masks) + 4, np.int64)
    last_seen = np.full(len(class_of_word), -1)
    for row in range(len(panels)):
        count, dearest, unseparated = list_ones(panels, row, tests), 0.0, 0
        for index in range(count):
            dearest = max(dearest, costs[np.uint64(tests[index])])
        for start in range(0, masks.shape[1], 64):
            flags = _confused_words(masks, tests, count, start)
            if word_is_class:
                unseparated += count_ones(flags)
                continue
            while flags:
                confused_class = class_of_word[start + lowest_one(flags)]
                unseparated += last_seen[confused_class] != row
                last_seen[confused_class] = row
                flags &= flags - ONE
        objectives[row, 0], objectives[row, 1], objectives[row, 2] = count, dearest, unseparated


@kernel
def _suggest(random: Array, masks: Array, parents: Array, kept: Array, choices: Array, order: Array) -> Array:
    tests = np.empty(len(masks) + 4, np.int64)
    suggestions = np.full(len(parents), -1)
    for row in range(len(parents)):
        allowed = 0
        for index in range(list_ones(parents, row, tests)):
            allowed = max(allowed, choices[np.uint64(tests[index])])
        if not allowed or not below(random, UNLIMITED_ONE_IN):
            allowed = len(order)
        place, pair = _confused_pair(random, masks, tests, list_ones(kept, row, tests))
        for _ in range(REDRAWS):
            test = order[np.uint64(below(random, allowed))]
            if not is_set(parents, row, test):
                suggestions[row] = test
                if not masks[test, place] & pair:
                    break
    return suggestions


@inline
def _confused_pair(random: Array, masks: Array, tests: Array, count: int) -> tuple[int, np.uint64]:
    """The word and the mask of a random pair that the tests confuse. The mask is zero if there is none."""
    stretches = (masks.shape[1] + 63) >> 6
    start, flags = 64 * below(random, stretches), ZERO
    for _ in range(stretches):
        start = start + 64 if start + 64 < masks.shape[1] else 0
        flags = _confused_words(masks, tests, count, start)
        if flags:
            break
    if not flags:
        return 0, ZERO
    place = start + _random_one(random, flags, min(64, masks.shape[1] - start))
    pairs = masks[-1, place]
    for index in range(count):
        pairs &= masks[tests[index], place]
    return place, ONE << np.uint64(_random_one(random, pairs, 64))


@inline
def _random_one(random: Array, word: np.uint64, width: int) -> int:
    """The first set bit at or after a random position, going round."""
    later = word & (ALL << np.uint64(below(random, width)))
    return int(lowest_one(later if later else word))
