"""The end of a noisy run. Its best values are the luckiest draws, so the leading genomes are measured again.

With one objective, half of the repeats choose among the candidates by successive halving (Karnin, Koren and Somekh,
2013). The other half measure the winner afresh, so that its mean owes nothing to its having been chosen.
"""

import math
from collections.abc import Generator
from dataclasses import replace

import numpy as np

from ...problems import Evaluation
from ...problems.spaces.numeric import Box
from ...problems.spaces.unit_cube import CHOICE
from ..island.archive import Archive
from ..runners.runner import Runner
from ..settings.plan import MOST_REPEATS, Plan
from .afterwards import Trial, affordable
from .state import RunState, Segment

LEADERS = 10  # among which the best is chosen, unless there are repeats for more
FEWEST_REPEATS = 20  # where no budget limits them
REPEATS_ON_A_FRONT = 4  # at least, for each point that stays on it


def measured_again(
    plan: Plan, runner: Runner, state: RunState
) -> Generator[None, None, tuple[Segment, RunState] | None]:
    """For a stopped run of a noisy problem: the state whose front holds means, with their errors in its notes.

    It yields whenever the runner pauses. It returns None if there is nothing to measure, or nothing to spend.
    """
    most = MOST_REPEATS if plan.problem.noisy else MOST_REPEATS // 4
    repeats = min(max(state.evaluations // 4, FEWEST_REPEATS), most)
    if state.stopped_by == "exhaustion" and plan.problem.noisy and not plan.stopping.patience:
        repeats = plan.stopping.evaluations or repeats  # the user's budget has no better use
    repeats = affordable(plan, state, repeats)
    if not (plan.is_noisy and len(state.front) and repeats):
        return None
    trial = Trial(plan, runner, state.generation + 1)
    if len(plan.problem.objectives) > 1:
        most = max(repeats // REPEATS_ON_A_FRONT, 2)
        candidates = state.front.thinned(most, plan.thins_by_coverage).take(slice(repeats))
    else:
        candidates = yield from _chosen(trial, _candidates(plan, state), max(repeats // 2, repeats - MOST_REPEATS))
    means = trial.means(candidates, (yield from trial.measure(candidates, (repeats - trial.spent) // len(candidates))))
    after = replace(state, unlogged=state.unlogged + trial.spent, failed=state.failed + trial.failed)
    if len(front := means.front()):
        after = replace(after, front=front, best=means.best(plan.run.best_size))
    return Segment(trial.generation, state.generation, [], [], trial.evaluated()), after


def _candidates(plan: Plan, state: RunState) -> Archive:
    """The best draws and, second among them, their centre, in which the luck of each averages out."""
    best, space = state.best, plan.problem.space
    if not isinstance(space, Box) or len(best) < 3:
        return best
    points = space.to_unit(best.population.genomes[:LEADERS])
    centre = best.take(np.zeros(1, np.int64))
    centre.population.genomes = space.from_unit(np.where(space.kinds == CHOICE, points[0], points.mean(axis=0))[None])
    return Archive.end_to_end([best.take(slice(1)), centre, best.take(slice(1, None))])


def _chosen(trial: Trial, candidates: Archive, repeats: int) -> Generator[None, None, Archive]:
    """The one candidate that survives successive halving within so many measurements."""
    count = min(len(candidates), max(LEADERS + 1, repeats // 25))
    while count > 1 and count * math.ceil(math.log2(count)) > repeats:
        count -= 1
    candidates, stages = candidates.take(slice(count)), math.ceil(math.log2(count))
    samples: list[list[Evaluation]] = [[] for _ in range(count)]
    for _ in range(stages):
        for own, new in zip(
            samples, (yield from trial.measure(candidates, repeats // stages // len(candidates))), strict=True
        ):
            own.append(new)
        means = trial.means(candidates, [Evaluation.join(own) for own in samples]).population
        rows = np.lexsort((means.score, means.violation))[: -(-len(candidates) // 2)]
        candidates, samples = candidates.take(rows), [samples[row] for row in rows]
    return candidates
