"""One island: rounds of ask and tell, and the arrival of migrants."""

import zlib
from collections.abc import Generator, Iterator

import numpy as np

from ...base.arrays import Array
from ...base.kernels import loading_seconds, working_clock
from ...operators import Brood, Context, Population
from ...operators.population import COLUMNS, NOBODY
from ...operators.survival.by_score import leader_and_brood
from ...problems import Evaluation, View
from ...problems.compiled.random import random_state
from ..settings.plan import Plan
from .compiled_loop import run_compiled
from .generation_log import FAILED, GenerationLog
from .late import LATE, Late, Leeway, Partial, sorted_out
from .messages import NOISE, RESTING, FailedGenome, IslandState, Job, Migrants, Paid, Report, Request

Work = Generator[Request, Evaluation | Partial, Report]

SAME = 1e-12  # values that differ by less than this share differ by the order of a sum


def work_on(plan: Plan, job: Job) -> Work:
    """Do a job. It yields each round's genomes, is sent their evaluation, and returns its report.

    Being sent fewer rows than it asked for calls the job off: those rows still count, and the island halts.
    """
    return _Island(plan.with_noise(job.noise), job).work()


class _Island:
    """An island for the length of one job."""

    def __init__(self, plan: Plan, job: Job) -> None:
        self.started, self.loading = working_clock(), loading_seconds()
        self.plan, self.job = plan, job
        self.recipe = recipe = plan.recipe(job.island, job.until)
        before = job.state or IslandState(-1, 0, NOBODY, random_state(plan.run.seed, "island", job.island), {})
        self.before, self.random, self.is_halted = before, before.random.copy(), before.is_halted
        self.credit, self.empty_asks = before.credit, before.empty_asks
        self.context = Context(
            problem=plan.seen_by(recipe.view),
            size=recipe.population,
            population=before.population,
            memory={key: array.copy() for key, array in before.memory.items() if not key.startswith((RESTING, LATE))},
            weights=recipe.weights,
            island=job.island,
            islands=plan.run.islands,
            evaluations=before.evaluations,
        )
        self.resting = {key: array for key, array in before.memory.items() if key.startswith(RESTING)}
        self.late = Late.within(before.memory)
        self.leeway = Leeway(recipe.strategy, self.context, self.late, plan.run.seed)
        self.log = GenerationLog(plan, recipe, self.context, job, len(self.late.numbers))
        self.failures: list[FailedGenome] = []
        self.paid: list[Paid] = []
        self.is_cut_short, self.wanted = False, 0
        self.repeated: Population | None = None  # whose genome the next round evaluates again

    def work(self) -> Work:
        if self.job.is_last:
            yield from self._wait_for_late()
            return self._report(np.zeros(0, bool))
        if self.job.state and self.plan.recipe(self.job.island, self.before.generation) is not self.recipe:
            self._change_recipe()
        self._suit_batch(self.before.generation)
        kept, is_new = self._receive(self.job.arrivals), self.job.state is None or self.before.is_restarted
        if is_new and not self.recipe.strategy.keeps_population:
            self._admit_earlier()
        if not self.is_halted and not run_compiled(self.plan, self.recipe, self.context, self.random, self.log):
            yield from self._rounds()
        if is_new and self.recipe.strategy.keeps_population and len(self.context.population) and not self.is_halted:
            self._admit_earlier()  # they compete with the first population, and do not take its place
        return self._report(kept)

    def _admit_earlier(self) -> None:
        if self.plan.earlier and self.recipe.view is None:
            self._admit(self.plan.earlier_population(self.recipe.weights))

    def _wait_for_late(self) -> Generator[Request, Evaluation | Partial, None]:
        self.is_halted = self.leeway.is_last = True
        if len(self.late.numbers):
            generation, none = self.job.first, self.late.genomes[:0]
            answer = yield Request(self.job.island, generation, self.context.evaluations, None, none, None, self.leeway)
            assert isinstance(answer, Partial)
            self._take_partial(generation, none, answer, is_initial=False)

    def _rounds(self) -> Generator[Request, Evaluation | Partial, None]:
        plan, job, recipe, context, random = self.plan, self.job, self.recipe, self.context, self.random
        strategy, target, leeway = recipe.strategy, plan.stopping.target if plan.is_allocated else None, self.leeway
        for generation in self._turns():
            if plan.run.batch or plan.resolved["later_batches"]:
                self._suit_batch(generation)
            room = job.cap - context.evaluations
            if room <= 0:
                self.is_halted, self.wanted = True, context.evaluations + 1
                return
            paid = job.paid[len(self.paid)] if len(self.paid) < len(job.paid) else None
            context.remaining = paid.remaining if paid else room
            initial = recipe.initial if context.evaluations == 0 else None
            given = initial if self.repeated is None else self.repeated.genomes
            asked = strategy.ask(random, context) if given is None else given
            if not len(asked):
                self.empty_asks += 1
                continue
            asked = context.space.canonical(asked)
            genomes, checksum = asked, zlib.crc32(asked.tobytes())
            if len(asked) > room:
                self.is_halted, self.wanted = True, context.evaluations + len(asked)
                if not job.may_cut:
                    self.paid.append(Paid(context.remaining, checksum, None))
                    return
                genomes = asked[: int(room)]
            answer = paid.evaluation if paid and paid.checksum == checksum else None
            if answer is None or (isinstance(answer, Evaluation) and len(answer) < len(genomes)):
                leeway.room, leeway.is_last, leeway.is_given = room - len(genomes), self.is_halted, given is not None
                place, is_repeat = (job.island, generation, context.evaluations), self.repeated is not None
                answer = yield Request(*place, recipe.view, genomes, answer, leeway, is_repeat)
            self.paid.append(Paid(context.remaining, checksum, answer))
            self.empty_asks = 0
            if isinstance(answer, Partial):
                brood = self._take_partial(generation, genomes, answer, initial is not None)
            else:
                if (count := len(answer.violation)) < len(genomes):
                    self.is_halted = self.is_cut_short = True
                    genomes = genomes[:count]
                    if not count:
                        return
                brood = Brood.scored(context.problem, recipe.weights, genomes, answer.objectives, answer.violation)
                brood.evaluation = answer
                context.evaluations += count
                self.credit -= count
                self._note(generation, brood, self._tell(brood, is_initial=initial is not None))
            if self.is_halted or (target is not None and meets_target(plan, brood)):
                self.is_halted = True
                return

    def _suit_batch(self, generation: int) -> None:
        """The larger a round, the longer it waits for its slowest call, and early on it gains little by its size."""
        plan, context, strategy = self.plan, self.context, self.recipe.strategy
        context.batch, context.copies = plan.island_batch(self.recipe, generation), plan.copies_at(generation)
        if not (strategy.spares_rows and plan.run.stragglers == "overtake"):
            context.batch = int(min(context.batch, max(strategy.first_batch, context.evaluations // 8)))

    def _take_partial(self, generation: int, genomes: Array, answer: Partial, is_initial: bool) -> Brood:
        """Returns all that has come in."""
        context, operator_counts = self.context, None
        brood, joining, arrived = sorted_out(self.late, context.evaluations, genomes, answer, context)
        context.evaluations += len(genomes) + len(answer.added)
        self.credit -= len(genomes)
        if len(genomes):
            operator_counts = self._tell(brood, is_initial)
        if joining is not None and self.is_halted:
            context.population = leader_and_brood(context.population, joining)
        elif joining is not None:
            self._admit(joining)
        if len(arrived):
            self._note(generation, arrived, operator_counts)
        return arrived

    def _turns(self) -> Iterator[int]:
        """The generation of each round. At a fixed pace, one may hold several rounds."""
        pace, is_fixed = self.job.pace, bool(self.plan.allocation.pace)
        for generation in range(self.job.first, self.job.until + 1):
            self.credit = min(self.credit + pace, pace)
            while self.credit > 0:
                yield generation
                if self.empty_asks or not is_fixed:
                    break
            if generation == 0 and self.job.island == 0 and self.plan.run.checks_noise:
                self.repeated = self._worth_repeating()
                if self.repeated is not None:
                    yield generation
                self.repeated = None

    def _worth_repeating(self) -> Population | None:
        """The best that has been evaluated here, unless all failed."""
        known, earlier = self.context.population, self.plan.earlier
        for row in np.flatnonzero(np.isfinite(known.objectives).all(axis=1)).tolist():
            if not (earlier and earlier.recall(known.genomes[row])):
                return known.take(slice(row, row + 1))
        return None

    def _note_noise(self, first: Population, second: Population) -> None:
        values = np.array([[*one.objectives[0], one.violation[0]] for one in (first, second)])
        if np.isfinite(values).all():
            noise = (np.abs(values[0] - values[1]) / np.maximum(np.abs(values).max(axis=0), 1e-300)).max()
            self.resting |= {NOISE: np.array(noise)} if noise > SAME else {}

    def _tell(self, brood: Brood, is_initial: bool) -> Array | None:
        strategy, context, operator_counts = self.recipe.strategy, self.context, None
        if self.repeated is not None:
            self._note_noise(self.repeated, brood)
        elif self.is_halted:  # a strategy is never told of part of a round, which is why nothing can carry on after one
            context.population = leader_and_brood(context.population, brood)
        elif is_initial:
            self._admit(brood)
        else:
            operator_counts = strategy.tell(self.random, brood, context)
            if not strategy.keeps_population:
                known = brood if brood.is_in is None or not brood.is_in.any() else brood.take(brood.rows_in)
                context.population = leader_and_brood(context.population, known)
        return operator_counts

    def _note(self, generation: int, brood: Brood, operator_counts: Array | None) -> None:
        self.log.add(generation, brood, operator_counts)
        problem, errors = self.context.problem, brood.evaluation.errors
        for row, error in sorted(errors.items()) if errors else ():
            solution = problem.text(problem.space.decode(brood.genomes[row : row + 1])[0])
            self.failures.append(FailedGenome(generation, self.job.island, solution, error))

    def _change_recipe(self) -> None:
        """Recipes that take turns each keep their own state, which the last one's population joins as migrants."""
        context, island, generation = self.context, self.job.island, self.before.generation
        last, leaving = self.plan.recipe_number(island, generation), context.population
        memory = self.plan.recipes[last].strategy.resting_memory(context.stored())
        self.resting |= {f"{RESTING}{last}/{name}": getattr(leaving, name) for name in COLUMNS}
        self.resting |= {f"{RESTING}{last}/memory/{key}": array for key, array in memory.items()}
        prefix = f"{RESTING}{self.plan.recipes.index(self.recipe)}/"
        own = {key.removeprefix(prefix): self.resting.pop(key) for key in list(self.resting) if key.startswith(prefix)}
        context.population = Population(*(own.pop(name) for name in COLUMNS)) if own else NOBODY
        context.memory = {key.removeprefix("memory/"): array.copy() for key, array in own.items()}
        context.state = None
        if len(leaving):
            self._admit(self._adopt(Migrants(island, generation, leaving)))

    def _receive(self, arrivals: list[Migrants]) -> Array:
        """Let the migrants in, and return whether each was kept."""
        strategy, context = self.recipe.strategy, self.context
        if not arrivals or self.is_halted or (strategy.keeps_population and not len(context.population)):
            return np.zeros(sum(len(migrants.population) for migrants in arrivals), dtype=bool)
        newcomers = Population.join([self._adopt(migrants) for migrants in arrivals])
        strategy.make_room(self.random, len(newcomers), self.plan.migration.replace, context)
        kept = self._admit(newcomers)
        if kept.any():
            self.empty_asks = 0  # it may have something to try again
        return kept

    def _admit(self, newcomers: Population) -> Array:
        strategy, context = self.recipe.strategy, self.context
        known = context.population.standing()
        kept = strategy.admit(self.random, newcomers, context)
        if not strategy.keeps_population:
            context.population = leader_and_brood(context.population, newcomers)
        return np.array([newcomers.standing(row) < known for row in range(len(newcomers))]) if kept is None else kept

    def _adopt(self, migrants: Migrants) -> Population:
        """Another recipe's individuals, under this one's weights and in its view."""
        view, ours = self.plan.recipe(migrants.source, migrants.sent).view, self.context.problem
        if self.plan.seen_by(view) is ours:
            return migrants.population.reweighed(ours, self.recipe.weights)
        common = self.plan.in_common(view, migrants.population.genomes)
        genomes = ours.from_common(common) if isinstance(ours, View) else common
        return Population.scored(ours, self.recipe.weights, genomes, *ours.measure(genomes))

    def _report(self, kept: Array) -> Report:
        log, context, before = self.log, self.context, self.before
        log.finish()
        state = IslandState(
            generation=self.job.until,
            evaluations=context.evaluations,
            population=context.population,
            random=self.random,
            memory=context.stored() | self.resting | self.late.packed(LATE),
            rounds=before.rounds + len(log.generations),
            last_round=log.generations[-1] if log.generations else before.last_round,
            credit=min(self.credit, 0.0) if self.job.pace == np.inf else self.credit,
            empty_asks=self.empty_asks,
            is_halted=self.is_halted,
            emigrants=self.recipe.strategy.emigrants(context) if self.plan.epochs.is_end(self.job.until) else None,
        )
        return Report(
            state=state,
            generations=np.array(log.generations, dtype=np.int64),
            rows=log.rows,
            operator_counts=log.operator_counts,
            front=log.front,
            best=log.best,
            kept=kept,
            failed=int(log.rows[:, FAILED].sum()),
            failures=self.failures,
            evaluated=log.evaluated,
            is_cut_short=self.is_cut_short,
            wanted=0 if self.is_cut_short else self.wanted,
            paid=self.paid if self.is_cut_short or self.wanted else [],
            seconds=working_clock() - self.started,
            loading_seconds=loading_seconds() - self.loading,
        )


def meets_target(plan: Plan, found: Population) -> bool:
    """Whether a feasible individual is as good as the run's `target`: in the one objective, or the weighted sum."""
    target, problem = plan.stopping.target, plan.problem
    if target is None or not len(found):
        return False
    if len(problem.objectives) == 1:
        reached = found.objectives[:, 0] <= target * problem.signs[0]
    else:
        reached = found.reweighed(problem, plan.weights).score <= target
    return bool(reached.any() and (found.violation[reached] == 0).any())
