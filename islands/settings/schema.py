"""A run's settings, checked. Their names are the keys of a run file."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from ...base.validation import Count, NotNegative, Number, Positive, Whole

MAX_ISLANDS = 4096
ARRIVALS = "arrivals"  # the subfolder of a run that says which genomes were late

Weights = tuple[NotNegative, ...] | dict[str, NotNegative]
Edges = tuple[tuple[Whole, Whole], ...]
PopulationSize = Annotated[Count, Field(ge=2, le=10_000_000)]
Batch = Annotated[Count, Field(le=100_000)]


@dataclass(frozen=True)
class RunSettings:
    """The keys that concern the whole run."""

    seed: Whole
    preset: str = "default"
    islands: Annotated[Count, Field(le=MAX_ISLANDS)] = 4
    front_size: Count = 1000
    best_size: Annotated[Count, Field(le=10_000)] = 10
    batch: Batch | None = None
    later_batches: tuple[tuple[Whole, Batch], ...] | None = None  # each from a generation on; given if it may grow
    checks_noise: bool | None = None  # whether the first island evaluates one genome twice
    stragglers: Literal["wait", "overtake"] = "wait"
    arrivals: str | None = None  # the record of another run's late genomes, which this one then repeats


@dataclass(frozen=True)
class Stopping:
    """A run stops at whichever limit it meets first."""

    generations: Whole | None = None
    evaluations: Count | None = None
    target: Number | None = None
    stagnation: Count | None = None
    least_gain: Positive | None = None  # a smaller one, as a share of the front's range of scores, is stagnation too
    seconds: Positive | None = None
    patience: Count | None = None  # the fewest evaluations without a real gain after which it has converged
    island_evaluations: tuple[Whole, ...] | None = None  # where `seconds` cut each island short

    @property
    def may_come_early(self) -> bool:
        """Whether what the run finds may end it before a fixed limit."""
        return self.target is not None or bool(self.stagnation or self.patience)


@dataclass(frozen=True)
class RecipeSettings:
    """What an `[[island]]` table of any strategy may set. At the top of a run file these apply to every island."""

    population: PopulationSize | None = None
    view: str | None = None
    weights: Weights | None = None
    initial: Any = None
    strategy: Any = None
    share: NotNegative | None = None
    opening_share: NotNegative | None = None
    noisy_share: NotNegative | None = None  # in place of `share`, once the fitness is known to be noisy
    after: Whole | None = None  # the run's evaluations before which it has no share, unless there is a batch


@dataclass(frozen=True)
class GenerationalSettings:
    """The further keys of a generational recipe."""

    start: Any = "uniform"
    selection: Any = "tournament"
    crossover: Any = "none"
    mutation: Any = "none"
    variation: Any = "none"
    survival: Any = "elitism"


@dataclass(frozen=True)
class Migration:
    """The `[migration]` table."""

    topology: Edges | str = "ring"
    every: Count = 25
    delay: Annotated[Whole, Field(le=1000)] = 0
    migrants: Whole = 2
    emigrants: Literal["best", "random", "tournament"] = "best"
    replace: Literal["compete", "worst", "random"] = "compete"
    longest: Count | None = None  # the generations to which epochs grow


@dataclass(frozen=True)
class AllocationPolicy:
    """The `[allocation]` table, which applies where recipes have a `share`, or where it sets a `pace`."""

    pace: Annotated[Count, Field(le=10_000)] | None = None  # in place of shares: each island's evaluations a generation
    opening: Whole = 0  # the evaluations for which `opening_share` holds
    boost: Annotated[Number, Field(ge=1)] = 4.0  # on the share of the island whose latest gain was largest for its cost
    boost_lasts: Whole = 0  # evaluations, or a tenth of those spent if that is more


@dataclass(frozen=True)
class FitnessPolicy:
    """The `[fitness]` table."""

    cache: Whole = 0
    timeout: Positive | None = None
    on_error: Literal["stop", "rank_last"] = "stop"
    record: bool | None = None
    cpus: NotNegative | None = None
    gpus: NotNegative | None = None
    memory: Positive | None = None  # in gigabytes


GENERATIONAL_KEYS = tuple(GenerationalSettings.__dataclass_fields__)
OPERATOR_KEYS = ("strategy", *GENERATIONAL_KEYS)
RECIPE_KEYS = (*RecipeSettings.__dataclass_fields__, *GENERATIONAL_KEYS)
RUN_KEYS = tuple(RunSettings.__dataclass_fields__)
STOP_KEYS = tuple(Stopping.__dataclass_fields__)
TABLES = {"migration": Migration, "allocation": AllocationPolicy, "fitness": FitnessPolicy}
KEYS = ("format", *RUN_KEYS, *STOP_KEYS, *RECIPE_KEYS, *TABLES, "problem", "island", "earlier")
