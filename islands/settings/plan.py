"""From a table of settings to a checked plan. Nothing is evaluated until the plan stands."""

import bisect
import copy
import functools
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from ...base.arrays import Array
from ...base.errors import SkerryError, unknown
from ...base.machine import memory_bytes
from ...base.storage import FORMAT, Folder
from ...base.user_code import IN_PYTHON
from ...base.validation import Whole, checked, checked_arguments
from ...operators import Generational, Population
from ...operators.survival.front_survival import FrontSurvival
from ...problems import Problem, Reals, View, load_problem
from ...problems.catalog import option_names
from ...problems.problem import command_of
from ...problems.swept import Swept
from .defaults.presets import implied_options
from .earlier import FILE as EARLIER_FILE
from .earlier import Earlier, load_earlier
from .epochs import Epochs
from .layers import layered
from .overlay import only, table_of
from .recipe import Recipe, make_recipe, objective_weights
from .run_file import to_toml, upgraded, users_code_in
from .schema import (
    ARRIVALS,
    KEYS,
    RUN_KEYS,
    STOP_KEYS,
    TABLES,
    AllocationPolicy,
    FitnessPolicy,
    Migration,
    RunSettings,
    Stopping,
)
from .topology import Topology

Section = TypeVar("Section")

ENDLESS = 2**62
MOST_REPEATS, CANDIDATES = 400, 200
SLIGHT_NOISE = 1e-5
COPIES_OF_AN_INDIVIDUAL = 4  # residents, children and their copies in a job and a checkpoint
COPIES_OF_A_BATCH, MAX_BATCH_BYTES = 10, 2**29  # the copies are those of CMA-ES, which makes the most
WORKERS_TO_A_COPY, MOST_COPIES = 16, 3
WORKING_FRONT = 1000
RECORDED_EVALUATIONS, RECORDED_BYTES = 100_000, 2**26  # the most that are recorded unasked


@dataclass(frozen=True, eq=False)
class Plan:
    """All that decides a run's result."""

    problem: Problem
    run: RunSettings
    stopping: Stopping
    migration: Migration
    allocation: AllocationPolicy
    fitness: FitnessPolicy
    topology: Topology
    epochs: Epochs
    weights: Array  # the run's own, by which islands with different weights are compared
    recipes: tuple[Recipe, ...]
    earlier: Earlier | None
    resolved: dict[str, Any]  # the run file that gives this plan again
    noise: float = 0.0  # the relative difference of two evaluations of one genome, if the run has found one
    kept: Any = None  # the `KeptFolders` of a command that runs in a folder, which change no result

    def recipe_number(self, island: int, generation: int) -> int:
        """Recipes are dealt to the islands in turn.

        If there are more recipes than islands, each island moves on to another recipe every epoch.
        """
        turn = max(self.epochs.containing(generation) - 1, 0) if self.takes_turns else 0
        return (island + turn * self.run.islands) % len(self.recipes)

    def recipe(self, island: int, generation: int) -> Recipe:
        """The recipe that an island follows in a generation."""
        return self.recipes[self.recipe_number(island, generation)]

    def seen_by(self, view: str | None) -> Problem:
        """The problem in a recipe's view."""
        return self.problem if view is None else self._views[view]

    def in_common(self, view: str | None, genomes: Array) -> Array:
        """A view's genomes in the problem's own space."""
        problem = self.seen_by(view)
        return problem.to_common(genomes) if isinstance(problem, View) else genomes

    def earlier_population(self, weights: Array) -> Population:
        """The evaluations that were made before the run."""
        assert self.earlier is not None
        known = self.earlier.evaluation
        return Population.scored(self.problem, weights, self.earlier.genomes, known.objectives, known.violation)

    def store_in(self, folder: Folder, **changes: Any) -> None:
        """As the folder's run file."""
        folder.write("run.toml", to_toml(self.resolved | changes).encode())

    def with_noise(self, noise: float) -> "Plan":
        """Once the run has found that. Strategies take the problem for a noisy one unless the noise is slight."""
        if noise == self.noise:
            return self
        problem = copy.copy(self.problem)
        problem.noisy = problem.noisy or noise > SLIGHT_NOISE
        return replace(self, problem=problem, noise=noise)

    def reseeded(self, seed: int, problem: Problem) -> "Plan":
        """For another seed, without checking everything again. `resolved` is left as it is."""
        topology = Topology(self.migration.topology, self.run.islands, seed)
        run = replace(self.run, seed=seed)
        if problem is not self.problem:
            return replace(self, problem=problem, run=run, topology=topology)
        plan = object.__new__(Plan)  # with what has been worked out, none of which depends on the seed
        vars(plan).update(vars(self), run=run, topology=topology)
        return plan

    @property
    def is_noisy(self) -> bool:
        """Whether its best is to be measured again."""
        return self.problem.noisy or self.noise > 0

    @property
    def kept_best(self) -> int:
        """How many of the best genomes it keeps. Under noise the truly best may have had poor luck."""
        return max(self.run.best_size, CANDIDATES) if self.problem.noisy else self.run.best_size

    @property
    def takes_turns(self) -> bool:
        """Whether there are more recipes than islands."""
        return len(self.recipes) > self.run.islands

    @functools.cached_property
    def is_built_in(self) -> bool:
        """Whether it is all Skerry's own, with no problem, operator or function of the user's."""
        is_own_problem = not self.problem.calls_user_code and self.problem.source is not None
        return is_own_problem and not list(users_code_in(self.resolved))

    def batch_at(self, generation: int) -> int:
        """How many genomes may be under way at once."""
        batch = self.run.batch or 1
        for first, later in self.resolved["later_batches"] or ():
            batch = later if first <= generation else batch
        return batch

    def side_by_side(self, generation: int) -> int:
        """How many workers it can keep busy."""
        return max(self.batch_at(generation), 1 if self.has_shares else self.run.islands)

    def change_batch(self, generation: int, batch: int) -> None:
        """From a generation on in which nothing has been asked for yet. The caller stores `resolved` anew."""
        _check_memory(self, batch)
        earlier = [change for change in self.resolved["later_batches"] or () if change[0] < generation]
        self.resolved["later_batches"] = [*earlier, (generation, batch)]

    def island_batch(self, recipe: Recipe, generation: int) -> int:
        """The fewest genomes that a round should have.

        Islands without shares keep twice the batch ready, so that workers have enough while one waits for a straggler.
        """
        if (batch := self.batch_at(generation)) == 1:
            return 1
        if self.has_shares:
            return recipe.strategy.suited_batch(batch, self.problem)
        return -(-2 * batch // max(self.run.islands, 2))

    def copies_at(self, generation: int) -> int:
        """How many near copies of each genome are worth asking for, in a round that needs every one."""
        spare = self.batch_at(generation) // WORKERS_TO_A_COPY if self.run.stragglers == "overtake" else 1
        return min(max(spare, 1), MOST_COPIES)

    @functools.cached_property
    def budget(self) -> int | None:
        """The evaluations that the search may spend. Some are kept to measure a noisy best again, or a fit's slopes."""
        total, length = self.stopping.evaluations, self.problem.space.genome_bytes // 8
        if total and self.problem.has_residuals and not self.problem.noisy:
            return max(total - 1 - min(max(total // 10, 3 * length + 6), 12 * length), min(total, 5 * length))
        kept_back = min((total or 0) // 5, MOST_REPEATS)
        return total - kept_back // (1 if self.problem.noisy else 4) if total and self.is_noisy else total

    @property
    def search_seconds(self) -> float | None:
        """The time that the search may take, of which some is likewise kept back."""
        total = self.stopping.seconds
        return 0.8 * total if total and self._has_ending else total

    @functools.cached_property
    def is_allocated(self) -> bool:
        """Whether the islands are granted evaluations, at a fixed pace or by shares that each epoch sets anew.

        Otherwise every island does a round of known size in every generation.
        """
        if self.allocation.pace or self.has_shares or any(recipe.fixed_brood is None for recipe in self.recipes):
            return True
        if self.takes_turns and self.migration.longest:
            return True
        return self._evaluations_by(0) > (self.budget or ENDLESS)

    @property
    def lists_optima(self) -> bool:
        """Whether its best solutions are listed without their neighbours, which among reals agree to many digits."""
        is_smooth = isinstance(self.problem.space, Reals) and not self.is_noisy
        return is_smooth and self.is_allocated and len(self.problem.objectives) == 1

    @functools.cached_property
    def has_shares(self) -> bool:
        """Whether recipes have shares. One island then does most of an epoch's work, and more cores would wait."""
        return any(recipe.share is not None for recipe in self.recipes)

    @property
    def meets_each_epoch(self) -> bool:
        """Whether all islands meet at the end of each epoch, for their evaluations to be shared out."""
        return self.is_allocated and not self.allocation.pace

    @functools.cached_property
    def thins_by_coverage(self) -> bool:
        """Whether the front is thinned by coverage. Runs of the classic survivals alone thin it by crowding."""
        strategies = [recipe.strategy for recipe in self.recipes]
        return self.is_allocated or any(
            isinstance(strategy, Generational) and isinstance(strategy.survival, FrontSurvival)
            for strategy in strategies
        )

    @property
    def working_front_size(self) -> int:
        """To what the front is thinned during the run. A small front is best chosen at the end, from a large one."""
        return max(self.run.front_size, WORKING_FRONT) if self.thins_by_coverage else self.run.front_size

    @functools.cached_property
    def last_generation(self) -> int:
        """The last generation that the limits are known to allow, or `ENDLESS`."""
        limit = ENDLESS if self.stopping.generations is None else self.stopping.generations
        budget = self.budget
        if self.is_allocated or not budget:
            return limit
        return bisect.bisect_right(range(min(limit, budget, ENDLESS) + 1), budget, key=self._evaluations_by) - 1

    @functools.cached_property
    def most_evaluations(self) -> int | None:
        """The most that the run can spend, if that is known."""
        if self.is_allocated or self.last_generation == ENDLESS or self._has_ending:
            return self.stopping.evaluations
        return self._evaluations_by(self.last_generation)

    @property
    def recorded_evaluations(self) -> int:
        """How many of the first evaluations go into `evaluations.parquet`."""
        if self.fitness.record is not None:
            return ENDLESS if self.fitness.record else 0
        limit = min(RECORDED_EVALUATIONS, RECORDED_BYTES // self.problem.space.genome_bytes)
        return limit if (self.most_evaluations or 0) <= limit else 0

    @property
    def _has_ending(self) -> bool:
        return self.is_noisy or self.problem.has_residuals

    @functools.cached_property
    def _views(self) -> dict[str, Any]:
        return self.problem.views()

    def _evaluations_by(self, generation: int) -> int:
        """All islands' evaluations up to and including a generation, where broods are fixed."""
        islands, count, every = self.run.islands, len(self.recipes), self.migration.every
        total = sum(self.recipes[island % count].population for island in range(islands))
        if not self.takes_turns:
            return total + generation * self._children_in(1)
        epochs, rest = divmod(generation, every)
        for turn in range(count):
            generations = every * len(range(turn, epochs, count)) + (rest if epochs % count == turn else 0)
            total += generations * self._children_in(turn * every + 1)
        return total

    def _children_in(self, generation: int) -> int:
        return sum(self.recipe(island, generation).fixed_brood or 0 for island in range(self.run.islands))


def make_plan(table: Mapping[str, Any], problem: Problem | None = None) -> Plan:
    """Check a run file's table. A `problem` object takes the place of its `[problem]`."""
    _refuse_unknown_keys(table)
    table = {"seed": secrets.randbelow(2**31), **upgraded(table)}
    table["preset"] = checked(str, table.get("preset", "default"), "preset").lower()
    problem = problem or problem_of(table)
    if table["preset"] == "sweep" and problem.kind != "sweep":
        problem = Swept(problem)
    settings, recipe_tables = layered(table, problem)
    run = _section(RunSettings, only(settings, RUN_KEYS), "")
    stopping = _section(Stopping, only(settings, STOP_KEYS), "")
    tables: dict[str, Any] = {
        key: _section(kind, table_of(settings.get(key, {}), key), f"{key}.") for key, kind in TABLES.items()
    }
    weights = objective_weights(settings.get("weights"), problem.objectives)
    recipes, filled_in = zip(*(make_recipe(problem, one) for one in recipe_tables), strict=True)

    shared = {key: value for key, value in filled_in[0].items() if all(one.get(key) == value for one in filled_in)}
    shared["weights"] = weights.tolist()
    resolved = {"format": FORMAT} | asdict(run) | asdict(stopping) | shared
    resolved["arrivals"] = ARRIVALS if run.arrivals or run.stragglers == "overtake" else None
    resolved["problem"] = problem.source or {"name": IN_PYTHON + problem.name}
    resolved |= {key: asdict(section) for key, section in tables.items()}
    if all(recipe.share is None for recipe in recipes) and not tables["allocation"].pace:
        del resolved["allocation"]
    own = [{key: value for key, value in one.items() if value != shared.get(key)} for one in filled_in]
    if any(own) or len(own) > 1:
        resolved["island"] = own

    earlier = None if table.get("earlier") is None else load_earlier(table["earlier"], problem)
    if earlier:
        resolved["earlier"] = EARLIER_FILE  # the run folder keeps a copy
    migration = tables["migration"]
    plan = Plan(
        problem=problem,
        run=run,
        stopping=stopping,
        topology=Topology(migration.topology, run.islands, run.seed),
        epochs=Epochs(migration.every, migration.longest),
        weights=weights,
        recipes=recipes,
        earlier=earlier,
        resolved=resolved,
        **tables,
    )
    _check_consistency(plan)
    return plan


def fitness_policy(table: Mapping[str, Any]) -> FitnessPolicy:
    """What a run table's `[fitness]` asks for."""
    return _section(FitnessPolicy, table_of(table.get("fitness", {}), "fitness"), "fitness.")


def problem_of(table: Mapping[str, Any]) -> Problem:
    """The problem that a run table names."""
    name, options = problem_request(table)
    return load_problem(name, **options)


def problem_request(table: Mapping[str, Any], **implied: Any) -> tuple[str, dict[str, Any]]:
    """The name and options of a run table's problem, with those that its seed and preset imply."""
    options = table_of(table.get("problem", {}), "problem")
    name = options.pop("name", None)
    if not isinstance(name, str):
        raise SkerryError('The problem has no name. Add one, such as name = "hpv", under [problem].')
    if name.startswith(IN_PYTHON):
        raise SkerryError(
            f"The problem {name.removeprefix(IN_PYTHON)!r} was made in Python, so no file can load it. "
            "Pass it again, as in resume(RUN, problem) or evolve(problem, run_file=...)."
        )
    implied["split_seed"] = checked(Whole, table["seed"], "seed")
    implied |= implied_options(checked(str, table.get("preset", "default"), "preset").lower())
    return name, {key: implied[key] for key in option_names(name) if key in implied} | options


def _section(kind: type[Section], table: Mapping[str, Any], prefix: str) -> Section:
    return kind(**checked_arguments(kind, table, prefix))


def _refuse_unknown_keys(table: Mapping[str, Any]) -> None:
    for key in table:
        if key not in KEYS:
            for name, kind in TABLES.items():
                if key in kind.__annotations__:
                    raise SkerryError(f"Unknown setting {key!r}. Did you mean '{name}.{key}'?")
            raise unknown("setting", key, KEYS)


def _check_consistency(plan: Plan) -> None:
    smallest = min((recipe.population for recipe in plan.recipes if recipe.fixed_brood), default=ENDLESS)
    if plan.topology.has_routes and plan.migration.migrants > smallest:
        raise SkerryError(
            f"migration.migrants cannot be {plan.migration.migrants}: an island has only {smallest} "
            "individuals. Lower it, or raise population."
        )
    _check_memory(plan, max(plan.run.batch or 1, plan.batch_at(ENDLESS)))
    if plan.run.stragglers == "overtake" and any(recipe.view for recipe in plan.recipes):
        raise SkerryError('stragglers = "overtake" does not work with views, whose genomes differ. Leave it out.')
    if plan.problem.kind == "sweep" and not (
        plan.run.islands == 1 and all(one.name == "design" and one.initial is None for one in plan.recipes)
    ):
        raise SkerryError("A sweep has one island, which follows its design. Leave out the settings of a search.")
    if (command := command_of(plan.problem)) and not (plan.problem.kind == "sweep" or plan.problem.has_residuals):
        command.require_outputs(plan.problem.objectives)
    if plan.allocation.pace and plan.has_shares:
        raise SkerryError("allocation.pace gives every island the same evaluations, so no recipe can have a share.")
    if (gpus := plan.fitness.gpus or 0) > 1 and gpus % 1:
        raise SkerryError(f"fitness.gpus cannot be {gpus:g}: give a fraction of one GPU, or whole ones.")
    if all(limit is None for limit in asdict(plan.stopping).values()):
        raise SkerryError("The run would never stop. Set generations, evaluations, target, stagnation or seconds.")
    if plan.stopping.island_evaluations and len(plan.stopping.island_evaluations) != plan.run.islands:
        raise SkerryError(f"island_evaluations needs a number for each of the {plan.run.islands} islands.")


def _check_memory(plan: Plan, batch: int) -> None:
    individuals = sum(plan.recipe(island, 0).population for island in range(plan.run.islands))
    row_bytes = plan.problem.space.genome_bytes + 8 * (len(plan.problem.objectives) + 2)
    if batch > 1 and batch * row_bytes > MAX_BATCH_BYTES:
        raise SkerryError(
            f"A batch of {batch:,} such genomes is past the limit of {MAX_BATCH_BYTES // 2**20} MB. "
            f"Set batch to {max(MAX_BATCH_BYTES // row_bytes, 1):,} or less."
        )
    if (needed := (COPIES_OF_AN_INDIVIDUAL * individuals + COPIES_OF_A_BATCH * batch) * row_bytes) > memory_bytes():
        raise SkerryError(
            f"{max(individuals, batch):,} individuals need about {needed / 2**30:,.1f} GB, and this process may use "
            f"{memory_bytes() / 2**30:,.1f} GB. Lower population, islands or batch."
        )
