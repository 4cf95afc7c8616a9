"""The one interface behind which every problem sits."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from ..base.arrays import Array
from ..base.errors import SkerryError, unknown
from ..base.kernels import Call
from ..base.validation import NotNegative, checked
from .assessment import assess, called, read_answer
from .command import KEPT_FAILURES, Command, Word
from .constraints import Constraints, by_name
from .per_genome import RowByRow
from .returns import sums_of_squares
from .spaces import Space
from .spaces.numeric import Box

# The front's table has these columns beside the objectives.
RESERVED_NAMES = (
    *("solution", "genome", "island", "generation", "constraint_violation"),
    *("weighted_sum", "scaled_objectives", "preference_tier", "description", "best_of"),
)
TOLERANCE = 1e-4


class Problem:
    """A space, named objectives and a pure function that scores a batch of genomes.

    Args:
        space: What a genome is, such as `Bits(64)` or `Reals([0, 0], [1, 1])`.
        function: Takes an array with a row per genome. Returns the shape (n,) or (n, objectives), a tuple with
            an array for each objective, or a dict of arrays by name. A subclass may override `evaluate` instead.
        objectives: Their names. They are minimised.
        maximize: The names of objectives to maximise instead; `True` names them all.
        constraints: Values that must be at most zero: functions like `function`, which return the shape (n,) or
            (n, any), or names in the dict that `function` returns.
        equalities: Likewise, values that must be zero.
        tolerance: How far from zero an equality may be.
        skip_infeasible: Whether to leave the fitness uncalled where a constraint function is already violated.
        noisy: Whether the fitness gives other values for the same genome. The best is then measured again.
            Unless you say, the default search finds out by evaluating one genome twice.
        residuals: Whether the fitness returns a row of residuals for each genome; see `least_squares`.
        name: For headings and folders; by default the function's.

    Raises:
        SkerryError: If an argument is not of its kind.
    """

    kind = "generic"  # tells readers of a run folder how to present the solutions
    source: dict[str, Any] | None = None  # the `[problem]` table that made it, unless Python code did
    calls_user_code: ClassVar[bool] = True  # false where Skerry's own kernels give the values
    monitored: tuple[str, ...] = ()  # further columns of the generation log; see `monitor`

    def __init__(
        self,
        space: Space,
        function: Callable[[Any], Any] | None = None,
        *,
        objectives: Sequence[str] = ("loss",),
        maximize: bool | Sequence[str] = False,
        constraints: Constraints = None,
        equalities: Constraints = None,
        tolerance: float = TOLERANCE,
        skip_infeasible: bool = False,
        noisy: bool | None = None,
        residuals: bool = False,
        name: str | None = None,
    ) -> None:
        if not isinstance(space, Space):
            raise SkerryError(f"A problem's first argument is its space, such as Bits(64), not {space!r}.")
        if not callable(function) and type(self).evaluate is Problem.evaluate:
            raise SkerryError(f"A problem's second argument is its fitness function, not {function!r}.")
        self.space = space
        self.function = function
        self.objectives = _objective_names(objectives)
        self.signs = _signs(self.objectives, maximize)
        self.constraints = by_name(constraints, "constraints", "constraint")
        self.equalities = by_name(equalities, "equalities", "equality")
        self.tolerance: float = checked(NotNegative, tolerance, "tolerance")
        self.skip_infeasible, self.noisy = bool(skip_infeasible), bool(noisy)
        self.checks_noise = noisy is None
        self.has_residuals = bool(residuals)
        if residuals:
            self.kind = "fit"
        if residuals and not (isinstance(space, Box) and self.signs.tolist() == [1]):
            raise SkerryError("Least squares takes Reals or Variables, and has one objective, which is minimised.")
        self.name = name or getattr(function, "__name__", type(self).__name__).strip("<>")

    @classmethod
    def per_genome(
        cls,
        space: Space,
        function: Callable[[Any], Any],
        *,
        objectives: Sequence[str] = ("loss",),
        maximize: bool | Sequence[str] = False,
        constraints: Constraints = None,
        equalities: Constraints = None,
        tolerance: float = TOLERANCE,
        skip_infeasible: bool = False,
        noisy: bool | None = None,
        residuals: bool = False,
        name: str | None = None,
    ) -> Self:
        """A problem whose fitness and constraints take one genome. The arguments are otherwise `Problem`'s."""
        problem = cls(
            space,
            RowByRow(function, space) if callable(function) else function,
            objectives=objectives,
            maximize=maximize,
            constraints=constraints,
            equalities=equalities,
            tolerance=tolerance,
            skip_infeasible=skip_infeasible,
            noisy=noisy,
            residuals=residuals,
            name=name,
        )
        for named in (problem.constraints, problem.equalities):
            named.update({key: RowByRow(one, space) for key, one in named.items() if callable(one)})
        return problem

    @classmethod
    def least_squares(cls, space: Space, residuals: Callable[[Any], Any], **options: Any) -> Self:
        """A model to fit to data: the sum of the squares of a vector, which `residuals` returns for one genome.

        It may also return a dict, with the vector under `"residuals"`. The `options` are those of `Problem`.
        """
        return cls.per_genome(space, residuals, residuals=True, **options)

    @classmethod
    def from_command(
        cls,
        space: Space,
        command: Sequence[Word],
        *,
        files: Sequence[Word] = (),
        templates: Sequence[Word] = (),
        outputs: Mapping[str, Any] | None = None,
        keep: int = KEPT_FAILURES,
        folder: str | os.PathLike[str] = ".",
        **options: Any,
    ) -> Self:
        """A problem whose fitness is a program, which writes `outputs`, or prints a number or JSON last.

        Args:
            space: `Variables`, or `Reals` or `Integers`, whose variables are named 0, 1 and so on.
            command: The program and its arguments, in which `{name}` stands for a variable's value. No shell reads it.
            files: Files and folders to copy into the new folder in which each evaluation runs.
            templates: Files to copy there with each `{name}` filled in.
            outputs: Where each value stands, such as `{"loss": {"file": "fort.7", "after": "COST ="}}`.
            keep: How many folders of failed evaluations a run keeps beside the best one's. With 0 it keeps none.
            folder: Where relative paths start.
            **options: Those of `Problem`, such as `objectives` and `constraints`.
        """
        program = Command(space, command, Path(folder).absolute(), files, templates, outputs, keep)
        options["residuals"] = options.get("residuals") or "residuals" in program.outputs
        problem = cls.per_genome(space, program, **options)
        named = [one for one in (problem.constraints | problem.equalities).values() if isinstance(one, str)]
        program.require_outputs(["residuals"] * problem.has_residuals + named)  # a sweep needs no objective
        return problem

    @property
    def is_constrained(self) -> bool:
        """Whether it has constraints or equalities."""
        return bool(self.constraints or self.equalities)

    def evaluate(self, genomes: Array) -> Any:
        """The (n, objectives) values of genomes as users see them."""
        assert self.function is not None
        returned = called(self.function, self.space, genomes)
        if self.has_residuals:
            returned = sums_of_squares(returned, len(genomes), self.objectives[0], {})[0]
        return read_answer(self, returned, len(genomes), {})[0]

    def measure(self, genomes: Array) -> tuple[Array, Array]:
        """Packed genomes to minimised objectives (n, k) and violation (n,)."""
        found = assess(self, genomes)
        return found.objectives, found.violation

    def scale(self, objectives: Array) -> Array:
        """Minimised objectives on the common scale to which weights apply."""
        return objectives

    def compiled(self) -> tuple[Call, Call] | None:
        """Kernels for `measure`, as `(genomes, objectives to fill)` without constraints, and for `scale`, in place."""
        return None

    def preference(self, objectives: Array) -> Array:
        """Per solution of the front, a tier: the recommended one has the best score of the lowest tier."""
        return np.zeros(len(objectives))

    def monitor(self, genomes: Array) -> Array:
        """The (n, monitored) values to log for the best packed genome of each generation."""
        return np.empty((len(genomes), 0))

    def views(self) -> dict[str, "View"]:
        """Other spaces in which an island may search this problem, by the name that its `view` gives."""
        return {}

    def publish(self, genomes: Array) -> tuple[Array, Array] | None:
        """The final form of found genomes, such as with rounded constants, and its minimised objectives."""
        return None

    def known_solutions(self) -> Array | None:
        """Packed genomes from outside the search, such as from a proof, that join the final front."""
        return None

    def fingerprint(self) -> dict[str, str]:
        """What must be unchanged for a run to be resumed, under names that an error can use."""
        space = re.sub(r" at 0x[0-9a-f]+", "", repr(self.space))  # an address differs in every process
        found = {"space": space, "objectives": repr((self.objectives, self.signs.tolist()))}
        found |= {flag: "true" for flag in ("noisy", "skip_infeasible", "has_residuals") if getattr(self, flag)}
        if self.equalities:
            found["tolerance"] = repr(self.tolerance)
        if command := command_of(self):
            found |= command.fingerprint()
        return found

    def text(self, genome: Array) -> str:
        """One genome, as users see it, on one line."""
        return self.space.text(genome)

    def parse(self, solutions: Any) -> Array:
        """The packed genomes of the solutions that a user gives as `initial`."""
        return self.space.encode(solutions)

    def describe(self, genome: Array) -> dict[str, Any]:
        """Further facts about one genome in the user's terms, as JSON values."""
        return {}

    def facts(self) -> dict[str, Any]:
        """What belongs in the description of every solution alike, as JSON values."""
        return {}

    def attachment(self, recommended: Array) -> dict[str, Any]:
        """What later commands and reports need, since they will not have this object, as JSON values."""
        return self.space.attachment()

    def files(self) -> dict[str, bytes]:
        """Further files for the run folder, by name."""
        return {}

    def defaults(self) -> dict[str, Any]:
        """The run-file settings of its generational search. A problem that overrides this gets them by default."""
        return self.space.defaults(len(self.objectives))

    def _fitness(self, genomes: Array, until: float) -> Any:
        if self.function is None or type(self).evaluate is not Problem.evaluate:
            return self.evaluate(self.space.argument(self.space.decode(genomes)))
        if type(self.function) is RowByRow:
            return self.function(self.space.decode(genomes), until)
        return self.function(self.space.argument(self.space.decode(genomes)))


class CompiledProblem(Problem):
    """A problem that overrides `measure` to score packed genomes directly."""

    calls_user_code = False

    def evaluate(self, genomes: Array) -> Array:
        return self.measure(self.space.encode(genomes))[0] * self.signs

    def measure(self, genomes: Array) -> tuple[Array, Array]:
        raise NotImplementedError


class View(CompiledProblem):
    """A problem seen through another space. Its genomes score exactly as their common form does."""

    def __init__(self, common: Problem, space: Space) -> None:
        super().__init__(space, objectives=common.objectives, name=common.name)
        self.common, self.signs = common, common.signs

    def to_common(self, genomes: Array) -> Array:
        raise NotImplementedError

    def from_common(self, genomes: Array) -> Array:
        raise NotImplementedError

    def measure(self, genomes: Array) -> tuple[Array, Array]:
        return self.common.measure(self.to_common(genomes))

    def scale(self, objectives: Array) -> Array:
        return self.common.scale(objectives)


def command_of(problem: Problem) -> Command | None:
    """Its fitness, if that is a program."""
    inner = problem.function.function if isinstance(problem.function, RowByRow) else None
    return inner if isinstance(inner, Command) else None


def _objective_names(objectives: Sequence[str]) -> tuple[str, ...]:
    names = (objectives,) if isinstance(objectives, str) else objectives
    if not isinstance(names, Sequence) or not names or not all(isinstance(n, str) and n for n in names):
        raise SkerryError(f'objectives takes names, such as ("cost", "time"), not {objectives!r}.')
    for name in names:
        if name in RESERVED_NAMES or names.count(name) > 1:
            raise SkerryError(f"The logs already have a column {name!r}. Give the objective another name.")
    return tuple(names)


def _signs(objectives: tuple[str, ...], maximize: bool | Sequence[str]) -> Array:
    if not isinstance(maximize, bool | np.bool_ | str | Collection):
        raise SkerryError(f"maximize takes True, False or the names of objectives, not {maximize!r:.60}.")
    if isinstance(maximize, bool | np.bool_):
        maximize = objectives if maximize else ()
    maximized = (maximize,) if isinstance(maximize, str) else maximize
    for name in maximized:
        if name not in objectives:
            raise unknown("objective", name, objectives)
    return np.array([-1.0 if name in maximized else 1.0 for name in objectives])
