"""One island's whole search of named or whole variables, in which no genome is evaluated twice."""

from dataclasses import field, replace
from typing import Annotated

import numpy as np

from ...base.arrays import Array
from ...problems import Evaluation
from ...problems.compiled.random import shuffled_range
from ...problems.spaces.numeric import Box
from ...problems.spaces.unit_cube import CHOICE, WHOLE
from ..population import Brood, Population
from ..roles import Context
from .annealer import Annealer, Walk
from .annealing.choice_moves import is_all_choices
from .boosts import boosts, new_ledger, note_gain
from .cma_es import CmaEs, Restarts
from .continuous.cube import is_gradual, log_uniform, uniform_points
from .differential_evolution import DifferentialEvolution, Evolutions
from .local_search import Descents, LocalSearch
from .mixed.climber import Climber
from .mixed.model import round_size
from .mixed.neighbours import moved
from .mixed.record import LIMITS, SCORE, VIOLATION, outcomes_of
from .state import empty
from .strategy import PackedStrategy
from .surrogate import Modelled

# The members. The first two make any number of new genomes; the others are strategies, which may repeat themselves.
MODEL, CLIMBER, DESCENT, EVOLUTION, GAUSSIAN = MEMBERS = range(5)
STRATEGIES = {DESCENT: LocalSearch(), EVOLUTION: DifferentialEvolution(rate=0.5), GAUSSIAN: CmaEs()}
ANNEALER, MANY_CHOICES = Annealer(), 10  # with so many, and no other variables, it takes the place of EVOLUTION
OPENING, OPENING_BATCHES = 128, 7  # for which the model searches alone
MODEL_OPENINGS = 12  # after which the model, which costs a hundred times what the others do, retires
FIRST_CREDIT = (40, -5, 0, -25, -10)  # those with large rounds must earn them first
MODELLED_VARIABLES = 100
BOOST, BOOST_LASTS, MOST_CREDIT = 4.0, 100, 200.0
HOP_CHANCE = 0.8
FRUITLESS_ROUNDS = 2  # of nothing but repeats, before the climber steps in


class Team(Modelled):
    """The members' own states, and how they share the evaluations."""

    accounts: Array = empty()  # (2, members): see `credit` and `spent`
    shares: Array = empty()
    is_noisy: bool = False  # as far as was known when the shares were set
    ledger: Array = field(default_factory=lambda: new_ledger(len(MEMBERS)))
    climber: Annotated[Climber, "climber/"] = field(default_factory=Climber)
    descents: Annotated[Descents, f"{DESCENT}/"] = field(default_factory=Descents)
    evolutions: Annotated[Evolutions, f"{EVOLUTION}/"] = field(default_factory=Evolutions)
    restarts: Annotated[Restarts, f"{GAUSSIAN}/"] = field(default_factory=Restarts)
    walk: Annotated[Walk | None, "walk/"] = None
    owners: Array = empty()  # of this round's new genomes
    asked: dict[int, Array] = field(default_factory=dict)  # by member, its whole round
    numbers: dict[int, Array] = field(default_factory=dict)  # and those genomes' numbers in the record

    @property
    def credit(self) -> Array:
        """The evaluations that each member is owed. Like `spent`, it may be written to."""
        return self.accounts[0, :]

    @property
    def spent(self) -> Array:
        """The genomes that each member has asked for, repeats included."""
        return self.accounts[1, :]

    @property
    def is_opening(self) -> bool:
        """Whether the model searches alone."""
        return bool(self.shares[MODEL] == np.inf)


class MixedSearch(PackedStrategy):
    """Begins as `surrogate`, and then shares the evaluations with four cheaper searches.

    They are an iterated local search, `local_search`, `differential_evolution` and `cma_es`. When one of them asks
    for a genome again it is answered from a record, and a space that has no untried genome ends the run.
    """

    spaces, spares_rows, first_batch = (Box,), True, 64

    def ask(self, random: Array, context: Context) -> Array:
        team = Team.of(context)
        if not team.asked:
            team.record.forget_if_full()
        if not len(team.shares) or context.problem.noisy != team.is_noisy:
            team.is_noisy = context.problem.noisy
            team.accounts, team.shares = np.array([FIRST_CREDIT, np.zeros(len(MEMBERS))]), _shares_for(context)
        for attempt in range(FRUITLESS_ROUNDS + 1):
            genomes = _gather(random, context, team, climber_only=attempt == FRUITLESS_ROUNDS)
            if len(genomes):
                break
            _settle(random, context, team)
        return genomes

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        team, outcomes = Team.of(context), outcomes_of(brood, context.problem)
        if brood.is_in is not None:
            outcomes[~brood.is_in, VIOLATION] = np.nan
        team.record.store(slice(len(team.record) - len(brood), len(team.record)), outcomes)
        is_in = ~np.isnan(outcomes[:, VIOLATION])
        if team.is_opening:
            team.model.learn(context, brood.genomes[is_in], outcomes[is_in])
            return
        best = brood.best_row()
        before = context.population.standing()
        team.spent[[MODEL, CLIMBER]] += np.bincount(team.owners, minlength=len(MEMBERS))[[MODEL, CLIMBER]]
        if has_improved := brood.standing(best) < before:
            owner = team.owners[best]
            spent = team.spent[owner] + len(team.asked.get(owner, ()))
            note_gain(team.ledger, owner, before, brood.standing(best), spent, context.evaluations)
        if _model_share(context):
            seen = team.owners != DESCENT  # its finite differences would crowd out everything else
            seen[best] |= has_improved
            team.model.learn(context, brood.genomes[seen & is_in], outcomes[seen & is_in])
        if (climbed := (team.owners == CLIMBER) & is_in).any():
            team.climber.learn(brood.genomes[climbed], outcomes[climbed])
        _settle(random, context, team)

    def can_go_on(self, is_in: Array, context: Context) -> bool:
        return bool(is_in.mean() > (0 if Team.of(context).is_opening else 0.5))

    def admit(self, random: Array, migrants: Population, context: Context) -> None:
        team, outcomes = Team.of(context), outcomes_of(migrants, context.problem)
        numbers, new = team.record.enter_news(migrants)
        team.record.store(numbers[new], outcomes[new])
        if _model_share(context):
            team.model.learn(context, migrants.genomes[new], outcomes[new])


def _strategy(member: int, context: Context) -> PackedStrategy:
    is_annealed = member == EVOLUTION and context.space.length >= MANY_CHOICES and is_all_choices(context.space)
    return ANNEALER if is_annealed else STRATEGIES[member]


def _shares_for(context: Context) -> Array:
    """Each member's, by the kinds of variable. The model's is set round by round."""
    kinds, shares = context.space.kinds, np.zeros(len(MEMBERS))
    problem, real, ordered = context.problem, np.mean(is_gradual(context)), np.mean(kinds != CHOICE)
    shares[CLIMBER] = 1.0 - 0.8 * real
    shares[DESCENT] = (real > 0) * (4.0 if problem.equalities else 1.5 if problem.is_constrained else 0.8)
    shares[EVOLUTION] = 1.0 if problem.is_constrained else 1.0 - 0.4 * ordered
    shares[EVOLUTION] *= 6.0 if _strategy(EVOLUTION, context) is ANNEALER else 1.0
    shares[GAUSSIAN] = ordered * (0.4 if problem.is_constrained else 1.5)
    if problem.noisy:  # a search that keeps each lucky value soon stands still
        shares[[CLIMBER, DESCENT, EVOLUTION]] *= 0.2
    return shares


def _model_share(context: Context) -> float:
    """Infinite in the opening, and then falling."""
    openings = context.evaluations / max(OPENING, OPENING_BATCHES * context.batch)
    if context.space.length > MODELLED_VARIABLES or openings > MODEL_OPENINGS:
        return 0.0
    if context.problem.equalities and is_gradual(context).any():  # which a descent meets, and a model does not
        return 0.0
    if openings < 1:
        return np.inf
    return 12 / openings if context.problem.noisy else 8 / (openings * openings)


def _round_size(context: Context, team: Team) -> int:
    count = max(round_size(context.evaluations) // context.batch, 1) * context.batch
    design = team.model.missing_design(context) if _model_share(context) else 0
    return context.filled(max(context.size or count, design))


def _gather(random: Array, context: Context, team: Team, climber_only: bool) -> Array:
    """The new genomes of the members that are owed most, in the order of their numbers in the record."""
    wanted, credit, shares = _round_size(context, team), team.credit, team.shares
    shares[MODEL] = _model_share(context)
    if climber_only or not len(context.population) or team.is_opening:
        order = [MODEL if shares[MODEL] and not climber_only else CLIMBER]
    else:
        order = sorted(np.flatnonzero(shares).tolist(), key=lambda member: -credit[member])
    parts: list[Array] = []
    owners: list[int] = []
    for member in order:
        if parts and (len(owners) >= wanted or (credit[member] < 0 and context.batch == 1)):
            break
        if member in team.asked:
            continue
        if member in STRATEGIES:
            parts.append(_ask_strategy(random, context, team, member))
        else:
            maker = team.model if member == MODEL else team.climber
            parts.append(maker.suggest(random, context, team.record, wanted - len(owners)))
        owners += [member] * len(parts[-1])
    if missing := context.filled(len(owners)) - len(owners):
        parts.append(team.climber.suggest(random, context, team.record, missing))
        owners += [CLIMBER] * len(parts[-1])
    team.owners = np.array(owners, dtype=np.int64)
    return np.concatenate(parts)


def _ask_strategy(random: Array, context: Context, team: Team, member: int) -> Array:
    """Those of its genomes that are new. The whole round is kept for `_settle`."""
    own = _context_of(context, team, member)
    if member == DESCENT and team.descents.runs and team.descents.descent is None:
        _hop(random, team, own)
    if (strategy := _strategy(member, context)) is ANNEALER:  # it moves to the best, if that is news to it
        own.state, own.batch = team.walk, _round_size(context, team) if context.batch > 1 else 1
        ANNEALER.admit(random, context.population.take(slice(1)), own)
        team.walk = own.state
    genomes = team.asked[member] = context.space.canonical(strategy.ask(random, own))
    team.numbers[member], new = team.record.enter_all(genomes)
    return genomes[new]


def _hop(random: Array, team: Team, descent: Context) -> None:
    """Mostly, have the next descent begin at the best genome with a few whole values moved.

    Such a move is seldom a gain until the real variables have followed it, so no other member would keep it.
    """
    space, leader = descent.space, descent.population.take(slice(1))
    wholes = np.flatnonzero((space.kinds >= WHOLE) & (space.lower < space.upper))
    chance, breadth = uniform_points(random, 1, 2)[0].tolist()
    if not len(wholes) or chance > HOP_CHANCE:
        return
    points = space.to_unit(leader.genomes)
    for at in wholes[shuffled_range(random, len(wholes))[: 1 + int(3 * breadth * breadth)]]:
        reach = log_uniform(random, 0.002, 0.4)
        points[0, at] = moved(random, points[0, at], reach, space.lower[at], space.upper[at], space.kinds[at], True)
    # The first descent of the first island starts at the best genome that it is shown.
    descent.population, descent.island = replace(leader, genomes=space.from_unit(points)), 0
    descent.state = team.descents = Descents(is_smooth=team.descents.is_smooth)


def _settle(random: Array, context: Context, team: Team) -> None:
    """Tell the strategies the outcomes of their rounds, repeats included, and charge every member for its part."""
    costs = np.bincount(team.owners, minlength=len(MEMBERS))
    for member in STRATEGIES:
        if member in team.asked:
            outcomes = team.record.outcomes[team.numbers[member]]
            if member == DESCENT and np.isnan(outcomes[:, VIOLATION]).any():
                continue  # it needs every row, and the others can go on without it
            genomes = team.asked.pop(member)
            del team.numbers[member]
            team.spent[member] += len(genomes)
            costs[member] = len(genomes)
            brood = _brood(genomes, outcomes)
            _strategy(member, context).tell(random, brood, _context_of(context, team, member))
    if not team.is_opening:
        shares = team.shares * boosts(team.ledger, context.evaluations, BOOST, BOOST_LASTS)
        earned = shares * (costs.sum() / sum(shares.tolist()))
        team.credit[:] = np.minimum(team.credit + earned - costs, MOST_CREDIT * context.batch)


def _brood(genomes: Array, outcomes: Array) -> Brood:
    score, violation = outcomes[:, SCORE].copy(), np.fmin(outcomes[:, VIOLATION], np.inf)  # NaN is late
    brood = Brood(genomes, score[:, None], violation, score)
    limits = {"limits": outcomes[:, LIMITS:]} if outcomes.shape[1] > LIMITS else None
    brood.evaluation = Evaluation(brood.objectives, violation, limits)
    return brood


def _context_of(context: Context, team: Team, member: int) -> Context:
    """A member's view of the island."""
    return Context(
        context.problem, size=0, population=context.population, weights=context.weights,
        island=context.island, islands=context.islands,
        evaluations=1 + int(team.spent[member]),  # never 0, since the island has a past
        batch=-(-context.batch // (8 if member == DESCENT else 2)),
        state={DESCENT: team.descents, EVOLUTION: team.walk or team.evolutions, GAUSSIAN: team.restarts}[member],
    )  # fmt: skip
