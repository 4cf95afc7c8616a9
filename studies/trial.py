"""One run of a study: the engine's `Run`, with a recorder that keeps only its curve."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..base.arrays import Array
from ..base.errors import FitnessError, SkerryError
from ..base.interrupts import raise_if_signalled
from ..islands.engine import (
    Placement,
    Plan,
    Recovery,
    Run,
    RunState,
    Segment,
    Witness,
    generations_done,
    published_front,
    recommended_in,
    running,
    to_the_end,
    witness_among,
)
from .columns import best_names, logged_names
from .curve import Curve, scores_of
from .journals import journal_of
from .record import RunId

FRONT_POINTS_OF_MANY_OBJECTIVES = 100  # whose hypervolume is costly
LONGEST_FAILURE = 2000  # characters
HERE = Placement("local")


@dataclass(frozen=True, eq=False)
class Trial:
    """All that a process needs to make one run."""

    run: RunId
    plan: Plan
    weights: Array  # of the score
    target: float | None  # the score that counts as success, lower being better

    def with_seed(self, seed: int) -> "Trial":
        """The same on another seed, for a problem that does not depend on it."""
        plan = self.plan.reseeded(self.plan.run.seed + seed - self.run.seed, self.plan.problem)
        return Trial(RunId(self.run.configuration, seed), plan, self.weights, self.target)


@dataclass(eq=False)
class Outcome:
    """What a run came to. If it failed, only `run`, `failure` and `has_crashed` say anything."""

    run: RunId
    failure: str | None = None
    score: float | None = None
    feasible: bool | None = None
    solution: str | None = None
    generations: int | None = None
    evaluations: int | None = None
    failed_evaluations: int | None = None
    stopped_by: str | None = None
    seconds: float | None = None
    front: Array | None = None  # (points * objectives,), where there are several objectives
    of_the_best: dict[str, float] = field(default_factory=dict)  # by column: its objectives, and what is monitored
    curve: dict[str, Array] = field(default_factory=dict)  # by column
    has_crashed: bool = False  # whether an evaluation, or the run itself, ended its process
    witness: Witness | None = None  # of a user's fitness

    def row(self) -> dict[str, Any]:
        """By name, all that `runs.parquet` may have a column for."""
        return vars(self) | self.run._asdict() | self.of_the_best


class _CurveRecorder:
    recorded_evaluations = 0

    def __init__(self, trial: Trial) -> None:
        self.state, self.curve = RunState(), Curve(trial.plan, trial.weights)
        self.first_error = ""

    def record(self, segment: Segment, state: RunState, recoveries: list[Recovery]) -> None:
        self.state = state
        if segment.reports:
            self.curve.add(segment)
        errors = (failure.error for report in segment.reports for failure in report.failures)
        self.first_error = self.first_error or next(errors, "")


def run_trial(
    trial: Trial, setup: Callable[[], Any] | None, is_isolated: bool, study: str, root: str | None
) -> Outcome:
    """Make a run. Whatever goes wrong in it is the outcome's `failure`, but a signal is raised.

    If it `is_isolated`, the fitness gets a process of its own, so that a crash is laid at a genome.
    With the `root` of the study's folder, costly evaluations are journalled there.
    """
    plan, recorder, runner = trial.plan, _CurveRecorder(trial), None
    has_worker = is_isolated or plan.fitness.timeout
    try:
        with running(plan, Placement("local", workers=1, setup=setup) if has_worker else HERE, study) as runner:
            runner.move_check.is_done = True  # the study compares one value for all its runs
            if root and plan.problem.calls_user_code:
                runner.evaluator.use_journal(journal_of(root, trial.run))
            state = to_the_end(Run(runner, recorder).steps())
        if len(state.front):
            outcome = _outcome(trial, state, recorder.curve)
        else:
            first = recorder.first_error and f" The first error was {recorder.first_error}"
            cause = f"All {state.evaluations} evaluations gave NaN, raised or timed out.{first}"
            outcome = Outcome(trial.run, cause[:LONGEST_FAILURE])
    except (Exception, SystemExit) as error:
        outcome = Outcome(trial.run, _cause(error))
    raise_if_signalled()  # the user's code may have caught the signal's exception, and spoilt the outcome
    outcome.has_crashed = runner is not None and runner.has_seen_crash
    return outcome


def _outcome(trial: Trial, state: RunState, curve: Curve) -> Outcome:
    plan, problem = trial.plan.with_noise(state.noise), trial.plan.problem
    front = state.front.thinned(plan.run.front_size, plan.thins_by_coverage)
    scores = scores_of(plan, trial.weights, front.population.objectives, front.population.violation)
    columns = curve.columns(front.generation, scores, state.evaluations, trial.target, plan.is_noisy)
    final = published_front(plan, front, state.best).population
    best = recommended_in(problem, final)
    genomes = final.genomes[best : best + 1]
    outcome = Outcome(
        run=trial.run,
        score=columns["score"][-1],
        feasible=bool(final.violation[best] == 0),
        solution=problem.text(problem.space.decode(genomes)[0]),
        generations=generations_done(state),
        evaluations=state.evaluations,
        failed_evaluations=state.failed,
        stopped_by=state.stopped_by,
        seconds=state.seconds,
        curve=columns,
    )
    outcome.of_the_best |= zip(best_names(problem.objectives), final.objectives[best] * problem.signs, strict=True)
    if problem.monitored:
        outcome.of_the_best |= zip(logged_names(problem)[1:], problem.monitor(genomes)[0], strict=True)
    if problem.calls_user_code:
        known = [state.best.population, *(island.population for island in state.islands)]
        outcome.witness = witness_among(plan, ((one.genomes, one) for one in known))
    if len(problem.objectives) > 1 and outcome.feasible:
        if len(problem.objectives) > 3:
            front = front.thinned(FRONT_POINTS_OF_MANY_OBJECTIVES, plan.thins_by_coverage)
        outcome.front = (front.population.objectives * problem.signs).ravel()
    return outcome


def _cause(error: BaseException) -> str:
    """An error on one line. Of a fitness's, that is its exception and the genome, without the traceback or the hint."""
    if isinstance(error, FitnessError):
        lines = [line for line in str(error).splitlines() if not line.startswith("To rank such genomes last")]
        text = " ".join(line if line.endswith(".") else f"{line}." for line in lines[-2:])
    else:
        text = str(error) if isinstance(error, SkerryError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split())[:LONGEST_FAILURE]
