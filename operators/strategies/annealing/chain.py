"""The annealer's rounds, for any kind of move: a Metropolis chain that tries several moves from one genome at once.

Of the moves that pass, one is made, and the others are merged into it for a trial in the next round. A move is not
evaluated if its result is remembered, or if the moves' own model is sure that it would fail.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline, kernel
from ....problems.compiled.random import exponential, uniform
from ...population import is_better
from ..state import record_of
from .recall import ROW, key_of, remember, row_for
from .schedule import advance, begin_descent, estimate_penalty, rise_to, steer_penalty, steer_temperature
from .state import BEST, CHAIN, CURRENT, MERGED, NEXT, NOTE, Chain, Note

EVEN_SHARE = 0.15  # of the moves, whose kind is drawn without regard to its record
# That record goes back so many times the length, but over no more than a share of the run, as the best move changes.
RECORD_SWEEPS, RECORD_SHARE, SHORTEST_RECORD = 20, 0.2, 200.0
LARGEST_REWARD = 20.0  # in temperatures, so that one freak move does not dominate a record
MOST_SKIPPED = 40  # moves in a row
UNSCREENED_SHARE = 0.2  # of the evaluations, which correct the model where it is wrongly sure
PASS_MEMORY = 500  # evaluations
RECORD = record_of("reward", "tries", "odds")  # of one kind of move

Tables = tuple[Array, Array, Array]


@inline
def _learn_nothing(tables: Tables, note: Note, rise: float) -> None:
    pass


@inline
def _follow_nothing(tables: Tables, genome: Array) -> None:
    pass


class Moves(NamedTuple):
    """The moves on one kind of space, as functions for kernels. `tables` is a tuple of their own arrays."""

    kinds: range
    # (random, chain, tables, kind, limit, child, note) edits `child` and returns 0. If the rise is sure to exceed
    # `limit`, it may leave `child` alone and return the rise that it predicts.
    propose: Callable[..., float]
    merge: Callable[..., bool]  # (tables, parent, child, merged) makes the child's move on `merged` too, if it can
    learn: Callable[..., None] = _learn_nothing  # (tables, note, rise) takes in a move's true rise
    follow: Callable[..., None] = _follow_nothing  # (tables, genome) takes note of a new current genome
    informed: int = -1  # a kind that seeks out small rises, and so says nothing of the temperature


class Kernels(NamedTuple):
    """An annealer's `ask` and `tell`. Both take (state, held, recalled, records, tables, notes)."""

    ask: Callable[..., int]  # (random, ..., genomes to fill) returns how many it filled
    tell: Callable[..., None]  # (..., genomes, violation, score). Without notes, they are newcomers.


def kernels_for(moves: Moves) -> Kernels:
    """The chain, compiled around these moves."""
    _, propose, merge, learn, follow, informed = moves

    def ask(
        random: Array, state: Array, held: Array, known: Array, kinds: Array, tables: Any, noted: Array,
        genomes: Array,
    ) -> int:  # fmt: skip
        chain, merging = state.view(CHAIN)[0], len(kinds)  # a kind past the last, which keeps no record
        recalled, records, notes = known.view(ROW)[:, 0], kinds.view(RECORD)[:, 0], noted.view(NOTE)[:, 0]
        _set_odds(records)
        for count in range(len(genomes)):
            if chain.remembered >= chain.space_size:
                return count
            child, note = genomes[count], notes[count]
            is_screened, is_unchanged, skipped = uniform(random) >= UNSCREENED_SHARE, False, 0
            while True:
                kind = _draw_kind(random, records)
                limit = chain.temperature * exponential(random) if chain.cooling_length else 0.0
                if chain.has_merged:
                    _copy(held[MERGED], child)
                    kind, limit, chain.has_merged = merging, chain.merged_limit, False
                else:
                    is_straying = skipped > 2 * MOST_SKIPPED  # all that is near is known, so one move follows another
                    if not (is_unchanged or is_straying):
                        _copy(held[CURRENT], child)
                    screen = limit if is_screened and skipped < MOST_SKIPPED else np.inf
                    predicted = propose(random, chain, tables, kind, screen, child, note)
                    is_unchanged, skipped = predicted > 0, skipped + 1
                    if is_unchanged:
                        _record(chain, records, kind, predicted, kind != informed)
                        continue
                    if is_straying:
                        kind = merging
                key = key_of(child)
                row = row_for(recalled, key)
                if not recalled[row].key:
                    break
                violation, score = recalled[row].violation, recalled[row].score
                if np.isnan(violation) or kind == merging:  # NaN: this round has asked for it
                    continue
                rise = rise_to(chain, violation, score)
                steer_temperature(chain, rise, kind != informed)
                if informed >= 0:  # such moves need the latest rises, even if those cost nothing
                    learn(tables, note, rise)
                if rise <= limit and (rise < 0 or not chain.has_recalled):
                    _copy(child, held[NEXT])
                    chain.has_recalled, chain.recalled_violation, chain.recalled_score = True, violation, score
            note.kind, note.limit, note.key = kind, limit, key
            remember(chain, recalled, key, np.nan, np.nan)
        return len(genomes)

    def tell(
        state: Array, held: Array, known: Array, kinds: Array, tables: Any, noted: Array,
        genomes: Array, violation: Array, score: Array,
    ) -> None:  # fmt: skip
        chain, merging = state.view(CHAIN)[0], len(kinds)
        recalled, records, notes = known.view(ROW)[:, 0], kinds.view(RECORD)[:, 0], noted.view(NOTE)[:, 0]
        if chain.is_noisy and len(notes) and notes[0].kind == merging:  # the current genome, measured again
            chain.violation, chain.score = violation[0], score[0]
        was_tempted = False
        for row in range(len(notes)):
            estimate_penalty(chain, violation[row], score[row])
            rise = notes[row].rise = rise_to(chain, violation[row], score[row])
            if notes[row].kind != merging:
                _record(chain, records, notes[row].kind, rise, notes[row].kind != informed)
                learn(tables, notes[row], rise)
            chain.pass_rate += ((rise <= notes[row].limit and rise != 0) - chain.pass_rate) / PASS_MEMORY
            was_tempted |= violation[row] > 0 and score[row] < chain.score

        has_moved = False
        if len(notes):
            chosen = _choose(chain, held, notes, genomes, violation, score)
            has_moved = chosen >= 0
            _copy(held[NEXT], held[MERGED])
            chain.has_merged, chain.merged_limit = chain.is_noisy, 0.0
            for row in range(len(notes)):
                is_left_over = row != chosen and notes[row].rise <= notes[row].limit and not chain.is_noisy
                if is_left_over and merge(tables, held[CURRENT], genomes[row], held[MERGED]):
                    chain.has_merged = True
                    chain.merged_limit += 1.001 * max(notes[row].rise, 0.0)  # with room for rounding
            chain.spent += len(notes)
            steer_penalty(chain, len(notes), was_tempted)

        was_feasible, has_gained = chain.best_violation == 0, False
        for row in range(len(genomes)):
            if len(notes):
                remember(chain, recalled, notes[row].key, violation[row], score[row])
            elif not violation[row] or not chain.is_limited:  # a user's subset may lie outside the space
                remember(chain, recalled, key_of(genomes[row]), violation[row], score[row])
            has_gained |= _keep_if_best(chain, held, genomes[row], violation[row], score[row])
        if has_moved and chain.violation == chain.best_violation and chain.score == chain.best_score:
            _copy(held[NEXT], held[BEST])  # so that the next descent carries on across a plateau

        is_newly_feasible = chain.best_violation == 0 and not was_feasible
        if is_newly_feasible:  # rises were in units of violation until now
            chain.temperature = 0.0
            begin_descent(chain)
        if advance(chain) or is_newly_feasible or (has_gained and not len(notes)):
            _copy(held[BEST], held[NEXT])
            chain.violation, chain.score = chain.best_violation, chain.best_score
            has_moved, chain.has_merged = True, False
        if has_moved:
            _copy(held[NEXT], held[CURRENT])
            follow(tables, held[CURRENT])

    return Kernels(kernel(ask), kernel(tell))


@inline
def _copy(source: Array, target: Array) -> None:
    for place in range(len(source)):
        target[place] = source[place]


@inline
def _choose(chain: Chain, held: Array, notes: Array, genomes: Array, violation: Array, score: Array) -> int:
    """Make the steepest move down, or else the first that passed. Returns its row: past the last if recalled, or -1."""
    chosen, lowest = -1, np.inf
    for row in range(len(notes)):
        rise = notes[row].rise
        if rise <= notes[row].limit and (chosen < 0 or rise < min(lowest, 0.0)):
            chosen, lowest = row, rise
    has_recalled, chain.has_recalled = chain.has_recalled, False
    if has_recalled and (chosen < 0 or rise_to(chain, chain.recalled_violation, chain.recalled_score) < min(lowest, 0)):
        chain.violation, chain.score = chain.recalled_violation, chain.recalled_score
        return len(notes)
    if chosen < 0:
        _copy(held[CURRENT], held[NEXT])
    else:
        _copy(genomes[chosen], held[NEXT])
        chain.violation, chain.score = violation[chosen], score[chosen]
    return chosen


@inline
def _keep_if_best(chain: Chain, held: Array, genome: Array, violation: float, score: float) -> bool:
    has_best = not np.isnan(chain.best_violation)
    if has_best and not is_better(violation, score, chain.best_violation, chain.best_score):
        return False
    _copy(genome, held[BEST])
    chain.best_violation, chain.best_score, chain.last_gain = violation, score, chain.spent
    return True


@inline
def _record(chain: Chain, records: Array, kind: int, rise: float, is_typical: bool) -> None:
    """Reward a kind of move by how far it is expected to take the chain, up or down."""
    chance = steer_temperature(chain, rise, is_typical)
    distance = min(abs(rise) / chain.temperature, LARGEST_REWARD) if chain.temperature else 1.0 if rise else 0.0
    span = max(min(RECORD_SWEEPS * chain.length, RECORD_SHARE * chain.spent), SHORTEST_RECORD)
    fading = 1 - len(records) / span
    records[kind].reward = records[kind].reward * fading + chance * distance
    records[kind].tries = records[kind].tries * fading + 1


@inline
def _set_odds(records: Array) -> None:
    total = 0.0
    for kind in range(len(records)):
        records[kind].odds = (records[kind].reward + 1e-9) / records[kind].tries
        total += records[kind].odds
    for kind in range(len(records)):
        records[kind].odds = (1 - EVEN_SHARE) * records[kind].odds / total + EVEN_SHARE / len(records)


@inline
def _draw_kind(random: Array, records: Array) -> int:
    left = uniform(random)
    for kind in range(len(records) - 1):
        left -= records[kind].odds
        if left < 0:
            return kind
    return len(records) - 1
