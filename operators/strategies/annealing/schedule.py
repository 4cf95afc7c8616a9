"""When the annealer descends and when it cools, at what temperature, and what a violation costs.

Descents and coolings alternate, and each cooling is as long as a fixed share of the run before it. So the schedule
needs no budget. Temperature and penalty are steered by what happens, so the scale of the fitness does not matter.
"""

import numpy as np

from ....base.kernels import inline
from ....problems.compiled.maths import exp, power
from ...population import is_better
from .state import Chain

STALL_SWEEPS, STALL_SHARE = 2.0, 0.15  # a descent ends without a gain in so many times the length, and of the run
STEERING = 10.0  # the powers of e by which the temperature can rise in the course of a cooling
STRONGEST_STEERING = 0.3
# The penalty's change in a sweep, in powers of e. It settles where the chain is feasible a fifth of the time.
TIGHTENING, LOOSENING = 0.2, 0.8
TINY, HUGE = 1e-300, 1e300


@inline
def rise_to(chain: Chain, violation: float, score: float) -> float:
    """How much worse than the current genome another is. Until one is feasible, only violations count."""
    if violation == chain.violation and score == chain.score:
        return 0.0
    if chain.best_violation > 0:
        rise = violation - chain.violation
    elif chain.penalty or violation == chain.violation:
        rise = score - chain.score + chain.penalty * (violation - chain.violation)
    else:
        rise = np.nan
    if abs(rise) < np.inf:
        return float(rise)
    return -np.inf if is_better(violation, score, chain.violation, chain.score) else np.inf


@inline
def steer_temperature(chain: Chain, rise: float, is_typical: bool) -> float:
    """Return a move's chance of passing, and steer by it if it `is_typical`. A descent steers too, to be ready."""
    if not 0 < rise < np.inf:
        return 1.0 if rise <= 0 else 0.0
    if not chain.temperature:
        chain.temperature = max(rise / 10, TINY)
    chance = exp(-rise / chain.temperature) if rise < 20 * chain.temperature else 0.0
    change = is_typical * chain.steering * (chain.acceptance - chance)
    chain.temperature = min(max(chain.temperature * (1 + change), TINY), HUGE)
    return chance


@inline
def estimate_penalty(chain: Chain, violation: float, score: float) -> None:
    """Start the penalty at the rate of the first move that trades feasibility for score."""
    if not chain.penalty and not chain.violation and violation > 0:
        rate = abs(chain.score - score) / violation
        if 0 < rate < np.inf:
            chain.penalty = rate


@inline
def steer_penalty(chain: Chain, evaluations: int, was_tempted: bool) -> None:
    """After a round. It `was_tempted` if an infeasible genome scored better than the current one."""
    sweeps = min(evaluations / chain.length, 0.5)
    if chain.violation > 0:
        chain.penalty = min(chain.penalty * (1 + TIGHTENING * sweeps), HUGE)
    elif was_tempted:
        chain.penalty /= 1 + LOOSENING * sweeps


@inline
def begin_descent(chain: Chain) -> None:
    """From now on, no move uphill passes."""
    chain.cooling_length, chain.last_gain = 0.0, chain.spent
    chain.acceptance, chain.steering = chain.first_acceptance, STRONGEST_STEERING / 3


@inline
def advance(chain: Chain) -> bool:
    """Move the schedule on after a round. Returns whether a descent begins, which is from the best genome."""
    if not chain.cooling_length:
        if chain.spent - chain.last_gain <= max(STALL_SWEEPS * chain.length, STALL_SHARE * chain.spent):
            return False
        chain.cooling_start, chain.cooling_length = chain.spent, chain.growth * chain.spent
    progress = (chain.spent - chain.cooling_start) / chain.cooling_length
    if progress >= 1:
        begin_descent(chain)
        return True
    chain.acceptance = chain.first_acceptance * power(chain.last_acceptance / chain.first_acceptance, progress)
    chain.steering = min(STEERING / (chain.acceptance * chain.cooling_length), STRONGEST_STEERING)
    return False
