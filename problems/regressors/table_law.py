"""A law for a column of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError, unknown
from ..formulas.expression import HEADS, Expression, with_leaves
from ..formulas.notation import as_text
from ..formulas.parsing import parse_formula
from ..laws.algebra import with_leading_signs
from ..laws.judge import free_constants
from ..laws.law import FUNCTIONS, MAX_NODES, MEASURED_ROWS, MOST_NODES, Law, Verdict
from ..predictors.predictor import Predictor
from ..spaces.trees import Trees
from ..spaces.trees.measurements import Measurements
from ..tables.columns import CategoryColumn
from ..tables.dataset import Part, search_sample
from ..tables.features import MOST_TESTS, Features
from .options import RegressorOptions
from .task import QuantityTask

NODE_FREEDOM = 0.1  # degrees of freedom that the choice of a node uses
MOST_BLANK = 0.5  # the share of rows, up to which those with a blank number are left out of the fit


class TableLaw(Predictor, Law):
    """A `Law` over the table's features, described and stored like any other formula for a column."""

    def __init__(self, features: Features, options: RegressorOptions, name: str, needed: Sequence[str] = ()) -> None:
        """If only some columns are `needed`, a blank in another costs no row."""
        training, test = features.dataset.training, features.dataset.test
        blanks = [leaf for leaf in features.leaves if leaf[0] == "blank" and (leaf[1] in needed or not needed)]
        is_blank = sum(map(features.reader(training), blanks), 0.0)
        self.is_complete = np.broadcast_to(is_blank == 0, len(training))
        if self.is_complete.mean() < 1 - MOST_BLANK:
            self.is_complete = np.ones(len(training), dtype=bool)
        # A filled-in value obeys no law, and would hide an exact one.
        leaves = [leaf for leaf in features.leaves if leaf[0] != "blank" or self.is_complete.all()]
        self.variables = [features.from_origin(leaf) for leaf in leaves]

        def columns(part: Part) -> Array:
            return np.array([features.reader(part)(leaf) - features.origin(leaf) for leaf in leaves])

        if (options.max_nodes or 0) > MOST_NODES:
            raise SkerryError(f"A law can have at most {MOST_NODES} nodes. Lower max_nodes.")
        limits: dict[str, Any] = {"max_nodes": options.max_nodes or MAX_NODES, "max_depth": options.max_depth or 30}
        space = Trees(list(map(as_text, self.variables)), options.functions or FUNCTIONS, **limits)
        Law.__init__(
            self, space, columns(training).T, training.target, training.weights * self.is_complete, name, options.scale
        )
        Predictor.__init__(self, self.space, ("error", "size"), features, QuantityTask(features.dataset), name)
        rows = search_sample(test, MEASURED_ROWS)
        self._held_out = None
        if len(test) and (variance := float(test.target[rows].var())):
            self._held_out = Measurements(columns(test)[:, rows], test.target[rows], variance=variance)

    def expressions(self, genome: Array) -> list[Expression]:
        return [with_leading_signs(self.space.expression(genome, self.variables))]

    def freedom(self, genome: Array) -> float:
        return float(free_constants(genome).sum() + NODE_FREEDOM * genome[0])

    def describe(self, genome: Array) -> dict[str, Any]:
        """With its verdict."""
        verdict = self.verdict(genome) or Verdict(-np.inf)
        return super().describe(genome) | verdict._asdict() | ({"worth": None} if verdict.worth == -np.inf else {})

    def error_rates(self, genomes: Array) -> Array:
        held_out = self._held_out.errors(genomes) if self._held_out else np.full(len(genomes), np.nan)
        return np.column_stack([self.measured.errors(genomes), held_out])

    def parse(self, solutions: Any) -> Array:
        """Written formulas name the table's columns of numbers, and test its categories."""
        solutions = [solutions] if isinstance(solutions, str) else solutions
        if not all(isinstance(one, str) for one in solutions):
            return super().parse(solutions)
        return np.array(
            [self.tree_of(parse_formula(one, list(self._numbers), HEADS, categories=True)) for one in solutions]
        )

    def tree_of(self, expression: Expression) -> Array:
        """Of an expression over the table's columns."""
        return self.space.tree(with_leaves(expression, self.in_variables))

    def in_variables(self, leaf: Expression) -> Expression:
        """A column of numbers or a test for a category, in terms of the space's variables."""
        if leaf[0] != "is":
            return self._numbers.get(leaf[1], leaf) if leaf[0] == "column" else leaf
        leaf = self.known_test(leaf)
        if leaf in self.variables:
            return ("column", as_text(leaf))
        column, tests = self.features.columns[leaf[1]], [one for one in self.variables if one[:2] == leaf[:2]]
        if isinstance(column, CategoryColumn) and len(column.spellings) == 2:  # only the other has a variable
            return ("sub", ("number", 1.0), ("column", as_text(tests[0])))
        raise SkerryError(f"{as_text(leaf)} cannot be used: only the {MOST_TESTS} most common categories have a test.")

    def known_test(self, test: Expression) -> Expression:
        """With its category as the table spells it."""
        _, name, typed = test
        column = self.features.columns.get(name)
        if not isinstance(column, CategoryColumn):
            raise SkerryError(
                f"{as_text(test)} needs a column of categories. For numbers, give --categorical {name!r}."
            )
        for category, spellings in column.spellings.items():
            if typed == category or typed.strip().lower() in spellings:
                return ("is", name, category)
        raise unknown(f"category of {name!r} in the training rows:", typed, column.spellings)

    @property
    def _numbers(self) -> dict[str, Expression]:
        """Each column of numbers in terms of its variable."""
        columns: dict[str, Expression] = {}
        for name, variable in zip(self.space.variables, self.variables, strict=True):
            if variable[0] == "column":
                columns[variable[1]] = ("column", name)
            elif variable[0] == "sub":  # measured from an origin
                columns[variable[1][1]] = ("add", ("column", name), ("number", variable[2][1]))
        return columns

    def facts(self) -> dict[str, Any]:
        """It is no surprise that one column decides a law."""
        facts = super().facts()
        facts.update(deciding_columns={}, exact_error=self.exact * self.variance)
        if left_out := int((~self.is_complete).sum()):
            facts["notes"] = [*facts["notes"], f"The law was fitted without {left_out:,} rows that have a blank."]
        return facts
