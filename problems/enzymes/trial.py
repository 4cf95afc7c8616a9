"""The trial: simulated readings of a table's own records, each typed by a key from which it was left out.

An enzyme's lane is read once, and serves every panel that has it. So the search can put each panel that it thinks of
to the very trial that the summary shows.
"""

import zlib
from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np
from scipy.special import ndtri

from ...base.arrays import Array
from ...base.kernels import kernel
from ..compiled.bitwise import ZERO, count_ones, list_ones, pack
from ..compiled.lanes import WORDS, and_words, load, nonzero_words, store
from .fragments import FragmentTable
from .gel import Gel, distinct_lanes
from .lanes import Lane
from .readings import SIZING_ERROR, Expected, padded

READING_ERROR = 3.0  # percent: the standard deviation of a size as it is read
READINGS, MOST_REPEATS = 1500, 20
RECOMBINED = 0.3  # the chance that a new variant has, in some lane, the bands of another record of its type
LEFT_OUT, ONLY_RECORD, STRAY = range(3)  # kinds of reading
# What is summed over the readings of a kind.
RIGHT, WRONG, VARIANT_RIGHT, VARIANT_WRONG, OTHERS_FIT, OWN_SHARE = range(6)


class Calls(TypedDict):
    """How many readings named their own type alone, named only others, or named none or their own among several."""

    right: int
    wrong: int
    no_call: int


class Trial(TypedDict):
    """The errors are in percent."""

    reading_error: float
    allowed_error: float
    left_out: Calls  # each record against the key without it
    only_record: Calls  # a type's only record cannot be left out, and tries the reading alone
    new_variants: Calls  # a harder trial: made-up variants, each against a random half of the key
    set_aside: Calls  # each record that is nearer another type, taken at its word
    unknown_type: Calls  # each record against the key without its whole type, where any name is wrong
    on_one_lane: int  # the readings that another type fits in every lane but one
    hidden_mixtures: NotRequired[int]  # the pairs of types whose mixture may look like one of them


class Readings:
    """Which records of the key each reading fits, in each lane."""

    def __init__(self, table: FragmentTable, gel: Gel, lanes: Sequence[str], classes: dict[str, int] | None = None):
        """`classes` numbers the types, with one number for those that need not be told apart."""
        numbers = classes or {name: number for number, name in enumerate(table.types)}
        tables, records = [table, *([table.strays] if table.strays else [])], len(table.samples)
        tried = np.array([numbers[sample.type] for one in tables for sample in one.samples])
        truth = np.arange(len(tried)).repeat(min(max(READINGS // records, 1), MOST_REPEATS))
        is_only = np.bincount(tried[:records])[tried] == 1
        self._kinds = np.select([truth >= records, is_only[truth]], [STRAY, ONLY_RECORD], LEFT_OUT)
        self._classes, self._members = tried[truth], _packed(np.arange(tried.max() + 1)[:, None] == tried[:records])
        self._keys = _packed((truth[:, None] != np.arange(records)) | (self._kinds != LEFT_OUT)[:, None])
        halves = np.random.default_rng(0).integers(2**64, size=self._keys.shape, dtype=np.uint64)
        self._halves = self._keys & halves
        # Readings mostly fit the same few sets of records, so each lane stores those, and each reading's place:
        # as it is, and as a new variant.
        sets, places = [self._keys[:0]], [np.zeros((0, len(truth), 2), dtype=np.int32)]
        kin = np.unique([sample.type for one in tables for sample in one.samples], return_inverse=True)[1][truth]
        kin = np.where(self._kinds == STRAY, -1 - truth, kin)
        for lane in lanes:
            column = [one for part in tables for one in part.lanes_of(lane)]
            # The trial describes the panel, so it depends neither on the search's seed nor on an enzyme's alias.
            random = np.random.default_rng(zlib.crc32(table.catalogue.own_names(lane).encode()))
            fits, place = _fitting(simulate_readings(random, column, truth, gel), column[:records], gel)
            place = np.column_stack([place, place[_recombined(random, kin)]]) + sum(map(len, sets))
            places.append(place[None].astype(np.int32))
            sets.append(fits)
        self._sets, self._places = np.concatenate(sets), np.concatenate(places)
        self.counts = np.bincount(self._kinds, minlength=STRAY + 1)

    def trial(self, panel: Array) -> Trial:
        """Of the lanes that are marked."""
        sums, counts = self.tally(pack(panel[None]))[0], self.counts
        fits = nearly = (self._keys & ~self._members[self._classes])[self._kinds != STRAY]
        for lane in self._sets[self._places[panel][:, self._kinds != STRAY, 0]]:
            fits, nearly = fits & lane, (nearly & lane) | fits

        def calls(right: float, wrong: float, count: int) -> Calls:
            return {"right": int(right), "wrong": int(wrong), "no_call": int(count - right - wrong)}

        return {
            "reading_error": READING_ERROR,
            "allowed_error": SIZING_ERROR,
            "left_out": calls(sums[LEFT_OUT, RIGHT], sums[LEFT_OUT, WRONG], counts[LEFT_OUT]),
            "only_record": calls(sums[ONLY_RECORD, RIGHT], sums[ONLY_RECORD, WRONG], counts[ONLY_RECORD]),
            "new_variants": calls(
                sums[:STRAY, VARIANT_RIGHT].sum(), sums[:STRAY, VARIANT_WRONG].sum(), counts[:STRAY].sum()
            ),
            "set_aside": calls(sums[STRAY, RIGHT], sums[STRAY, WRONG], counts[STRAY]),
            "unknown_type": calls(0, sums[:STRAY, OTHERS_FIT].sum(), counts[:STRAY].sum()),
            "on_one_lane": int(nearly.any(axis=1).sum()),
        }

    def tally(self, panels: Array) -> Array:
        """(panels, kinds of reading, sums), for packed sets of lanes."""
        return _tally(
            panels, self._sets, self._places, self._keys, self._halves, self._members, self._classes, self._kinds
        )


def simulate_readings(random: np.random.Generator, column: Sequence[Lane], rows: Array, gel: Gel) -> Array:
    """(rows, bands), padded with NaN: the visible bands, those that run together as one, each a little off."""
    distinct, kinds = distinct_lanes(column)
    sizes = padded([gel.seen(lane.bands) for lane in distinct])[kinds[rows]]
    # The errors are the normal's quantiles, shuffled, so that no enzyme wins by drawing few large ones.
    count = int((is_band := ~np.isnan(sizes)).sum())
    sizes[is_band] *= 1 + READING_ERROR / 100 * ndtri((random.permutation(count) + 0.5) / count)
    return np.asarray(np.rint(sizes))


def _fitting(readings: Array, column: Sequence[Lane], gel: Gel) -> tuple[Array, Array]:
    """The distinct packed sets of samples that `identify` would accept, and each reading's place among them."""
    distinct, kinds = distinct_lanes(column)
    fits = Expected(distinct, gel, SIZING_ERROR / 100).fit(readings)
    bits = np.packbits(fits, axis=1)
    _, firsts, places = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return _packed(fits[firsts][:, kinds]), places


def _recombined(random: np.random.Generator, kin: Array) -> Array:
    """For each reading mostly itself, and else another of its kin."""
    others = np.empty(len(kin), dtype=int)
    others[np.argsort(kin, kind="stable")] = np.lexsort((random.random(len(kin)), kin))
    return np.where(random.random(len(kin)) < RECOMBINED, others, np.arange(len(kin)))


def _packed(bits: Array) -> Array:
    """In whole vectors."""
    words = pack(bits)
    return np.pad(words, ((0, 0), (0, -words.shape[1] % WORDS)))


@kernel
def _tally(
    panels: Array, sets: Array, places: Array, keys: Array, halves: Array, members: Array, classes: Array, kinds: Array
) -> Array:
    sums, lanes = np.zeros((len(panels), STRAY + 1, OWN_SHARE + 1)), np.empty(len(places) + 4, np.int64)
    width, strangers, fits = keys.shape[1], ~members, np.empty(keys.shape[1], np.uint64)
    for row in range(len(panels)):
        count = list_ones(panels, row, lanes)
        for reading in range(len(keys)):
            own = others = variant_own = variant_others = ZERO
            for start in range(0, width, WORDS):
                words, variant = load(keys, reading * width + start), load(halves, reading * width + start)
                for index in range(count):
                    lane = np.uint64(lanes[index])
                    words = and_words(words, load(sets, places[lane, reading, 0] * width + start))
                    variant = and_words(variant, load(sets, places[lane, reading, 1] * width + start))
                store(fits, start, words)
                at = classes[reading] * width + start
                own |= nonzero_words(and_words(words, load(members, at)))
                others |= nonzero_words(and_words(words, load(strangers, at)))
                variant_own |= nonzero_words(and_words(variant, load(members, at)))
                variant_others |= nonzero_words(and_words(variant, load(strangers, at)))
            kind = np.uint64(kinds[reading])
            sums[row, kind, VARIANT_RIGHT] += (variant_own != ZERO) & (variant_others == ZERO)
            sums[row, kind, VARIANT_WRONG] += (variant_own == ZERO) & (variant_others != ZERO)
            if not others:
                sums[row, kind, RIGHT] += own != ZERO
                continue
            sums[row, kind, OTHERS_FIT] += 1
            sums[row, kind, WRONG] += own == ZERO
            own_records = records = 0
            for word in range(width):
                own_records += count_ones(fits[word] & members[np.uint64(classes[reading]), word])
                records += count_ones(fits[word])
            sums[row, kind, OWN_SHARE] += own_records / records
    return sums
