"""Each island's evaluations for an epoch, as a pure function of the state after the epoch before.

An island's *pace* is the evaluations that it is granted for each generation. It does a round whenever it is in
credit, so a small pace means rounds in only some generations. Paces never depend on the budget.

Its *cap* is the most that it may spend. Within an epoch the islands' evaluations have fixed turns, in proportion to
their needs, and the caps cut that sequence at the budget. What one island leaves unspent goes to those that have met
their caps, in the same turns. So a larger budget holds every evaluation that a smaller one made.

Where migrants are late, paces are too, so that an island can go on into the next epoch while others end this one.
It may while the budget has ample room for both, and then only as far as its turns in that epoch are sure to come.
"""

import heapq
from dataclasses import dataclass, replace

import numpy as np

from ...base.arrays import Array
from ...operators.strategies.boosts import boosts, new_ledger, note_gain
from ..settings.plan import Plan
from .state import Allocation, RunState

BATCHES_IN_FLIGHT = 1.5
PLENTY = 32  # the batch from which islands without a share get what the others leave of it
BULKY, BULKY_RATE = 2.0, 0.25  # rounds so many times an opening island's would hold it up, and are made rarer
SURPRISE = 3.0  # times the largest recent round: what a budget must hold for each island beyond its need, to be ample


@dataclass(frozen=True)
class Grant:
    """What the islands may spend up to and including the generation `until`."""

    until: int
    paces: list[float]
    caps: list[float]
    spent: Array | None = None  # before the epoch, and
    needs: Array | None = None  # within it, where the caps share out a budget
    is_contested: bool = False  # whether one island may leave something over for another
    ahead: "Grant | None" = None  # for the epoch after, in which each may spend its `needs` beyond what it comes with


def review(plan: Plan, state: RunState) -> Allocation:
    """At the end of an epoch, or before the first."""
    count, before = plan.run.islands, state.allocation
    recipes = [plan.recipe(island, state.generation + 1) for island in range(count)]
    if state.islands:
        spent = np.array([island.evaluations for island in state.islands])
        rounds = np.array([island.rounds for island in state.islands])
    else:
        spent, rounds = np.zeros((2, count), np.int64)
    sizes = _sizes(plan, state, spent, rounds)
    now = Allocation(np.full(count, np.inf), spent, rounds, sizes, *_gains(plan, state, spent))
    if all(recipe.share is None for recipe in recipes):
        return now
    if (batch := plan.batch_at(state.generation)) > 1:
        now.paces, now.is_opening = _paces_for_batch(plan, state, now, batch)
    else:
        shares = _shares(plan, state, now.ledger, state.evaluations < plan.allocation.opening)
        now.paces = shares / (shares / sizes).max()  # the island that needs the most rounds does one each generation
    if plan.migration.delay:
        now.paces_ahead = now.paces
        if before and before.paces_ahead is not None:
            now.paces = before.paces_ahead
    return now


def _sizes(plan: Plan, state: RunState, spent: Array, rounds: Array) -> Array:
    """The mean size of each island's latest rounds, or else what its recipe leads one to expect."""
    if before := state.allocation:
        sizes, spent, rounds = before.sizes, spent - before.spent, rounds - before.rounds
    else:
        recipes = [plan.recipe(island, state.generation + 1) for island in range(plan.run.islands)]
        sizes = np.array([max(one.population, plan.island_batch(one, state.generation)) for one in recipes], float)
    return np.where(rounds > 0, spent / np.maximum(rounds, 1), sizes)


def _paces_for_batch(plan: Plan, state: RunState, now: Allocation, batch: int) -> tuple[Array, Array]:
    """They grow with the shares until the rounds in flight fill the batch. It also returns `is_opening`."""
    sizes, epoch, before = now.sizes, plan.epochs.containing(state.generation), state.allocation
    openings = np.array([plan.recipe(one, state.generation + 1).opening_share or 0 for one in range(len(sizes))])
    opens = (openings == openings.max()) & (openings > 0)
    has_gained = [len(best) and plan.epochs.containing(int(best.generation[0])) == epoch for best in state.island_bests]
    was_opening = before.is_opening if before and before.is_opening is not None else opens
    is_opening = was_opening & np.array(has_gained or True, bool)
    spent = now.spent[opens].max() / plan.copies_at(state.generation) if opens.any() else state.evaluations
    shares, most = _shares(plan, state, now.ledger, spent < plan.allocation.opening), sizes * _is_able(state)
    if is_opening.any():
        most = np.where(sizes > BULKY * sizes[is_opening].max(), BULKY_RATE * most, most)
    paces = np.minimum(shares / (shares / sizes).max(), most)
    for weights in [shares, 1.0 * (shares == 0)] if batch >= PLENTY else [shares]:
        while (left := BATCHES_IN_FLIGHT * batch - sum(paces.tolist())) > 0.5 and (weights * (paces < most)).any():
            weights = weights * (paces < most)
            paces = np.minimum(paces + left * weights / sum(weights.tolist()), most)
    return paces, is_opening


def grant(plan: Plan, state: RunState) -> Grant:
    """For the epoch that follows the state, or for the rest of the one that it is in."""
    count = plan.run.islands
    caps = [float(cap) for cap in plan.stopping.island_evaluations or [np.inf] * count]
    is_checking = plan.run.checks_noise and not state.islands  # all wait to hear whether the fitness is noisy
    if not plan.is_allocated:
        return Grant(plan.last_generation, [np.inf] * count, caps)
    if pace := plan.allocation.pace:  # the islands take turns, one evaluation each
        turns = [(plan.budget + count - 1 - island) // count if plan.budget else np.inf for island in range(count)]
        return Grant(
            0 if is_checking else plan.last_generation, [float(pace)] * count, np.minimum(caps, turns).tolist()
        )
    notes, until = state.allocation, plan.epochs.next_end(state.generation)
    assert notes is not None
    ahead = None
    if notes.paces_ahead is not None and not is_checking:
        later = plan.epochs.next_end(until)
        ahead = Grant(later, notes.paces_ahead.tolist(), caps, needs=notes.paces_ahead * (later - until))
    if not plan.budget:
        return Grant(until, notes.paces.tolist(), caps, ahead=ahead and replace(ahead, needs=None))
    generations = until - plan.epochs.end_of(plan.epochs.containing(until) - 1) if until else 1
    needs = (notes.paces if notes.paces_ahead is not None else np.minimum(notes.paces, notes.sizes)) * generations
    spent, budget = np.array([island.evaluations for island in state.islands] or [0] * count), plan.budget
    if ahead and ahead.needs is not None:
        kept_back = int(np.ceil(ahead.needs).sum())
        surprises = np.count_nonzero(needs) * SURPRISE * notes.sizes.max()
        is_ample = budget - kept_back - notes.spent.sum() >= np.ceil(needs).sum() + surprises
        ahead, budget = (ahead, budget - kept_back) if is_ample else (None, budget)
    is_contested = bool(ahead or np.count_nonzero(needs) > 1)
    uncapped = Grant(until, notes.paces.tolist(), caps, notes.spent, needs, is_contested, ahead)
    return shared_out(plan, uncapped, spent, needs > 0, budget)


def shared_out(plan: Plan, grant: Grant, spent: Array, is_open: Array, budget: int | None = None) -> Grant:
    """With caps for the islands that are still open, given what all have spent by now."""
    assert plan.budget
    assert grant.spent is not None
    assert grant.needs is not None
    while True:
        caps = _caps(np.where(is_open, grant.spent, spent), grant.needs * is_open, budget or plan.budget)
        if (caps >= spent).all():
            return replace(grant, caps=np.minimum(caps, plan.stopping.island_evaluations or np.inf).tolist())
        is_open = is_open & (caps >= spent)  # a run that was resumed in mid-epoch may be past some turns


def _gains(plan: Plan, state: RunState, spent: Array) -> tuple[Array, Array]:
    """The ledger, and the best standing."""
    ledger, before = new_ledger(plan.run.islands), (np.inf, np.inf)
    if state.allocation and len(state.allocation.ledger):
        ledger, before = state.allocation.ledger.copy(), tuple(state.allocation.standing)
    after = state.best.population.standing() if len(state.best) else before
    if after < before and (island := int(state.best.island[0])) >= 0:
        note_gain(ledger, island, before, after, spent[island], state.evaluations)
    return ledger, np.array(after)


def _shares(plan: Plan, state: RunState, ledger: Array, is_opening: bool) -> Array:
    policy, total = plan.allocation, state.evaluations
    shares = np.ones(plan.run.islands)
    for island in range(plan.run.islands):
        recipe = plan.recipe(island, state.generation + 1)
        if total < recipe.after and plan.batch_at(state.generation) == 1:
            shares[island] = 0
        elif recipe.noisy_share is not None and plan.problem.noisy:
            shares[island] = recipe.noisy_share
        elif recipe.opening_share is not None and is_opening:
            shares[island] = recipe.opening_share
        elif recipe.share is not None:
            shares[island] = recipe.share
    shares *= boosts(ledger, total, policy.boost, policy.boost_lasts)
    is_able = _is_able(state)
    return shares * is_able if (shares * is_able).any() else np.ones(len(shares)) * is_able


def _is_able(state: RunState) -> Array:
    """Whether each island has anything to try or, if none has, true for all."""
    is_able = np.array([not (island.is_halted or island.is_idle) for island in state.islands], bool)
    return is_able if is_able.any() else np.array(True)


def _caps(spent: Array, needs: Array, budget: int) -> Array:
    """Each island that is at work gets its need and an equal part of the rest or, in a shortage, a part by need."""
    left, total, is_at_work = budget - int(spent.sum()), sum(needs.tolist()), needs > 0
    if not total or left <= 0:
        return spent
    left = min(left, 2**48)  # far from any cap, and exact as a float
    parts = needs * (left / total) if left < total else needs + is_at_work * ((left - total) / is_at_work.sum())
    whole = np.floor(parts).astype(np.int64)

    def turn(island: int) -> tuple[float, int]:
        """When a growing budget would give it one more, so that no cap shrinks as the budget grows."""
        count, need = whole[island] + 1, needs[island]
        return count / need if count <= need else 1 + count - need, island

    turns = sorted(map(turn, np.flatnonzero(is_at_work).tolist()))
    for _ in range(left - int(whole.sum())):
        island = turns[0][1]
        whole[island] += 1
        heapq.heapreplace(turns, turn(island))
    caps: Array = spent + whole
    return caps
