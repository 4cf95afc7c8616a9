"""The user's own formula for a column, beside what a short search for a law finds."""

import functools
import math
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ..formulas.expression import HEADS, LEAVES, Expression, substituted
from ..formulas.notation import as_text
from ..formulas.parsing import names_in, parse_formula
from ..laws.form import FittedForm, fit_form
from ..laws.law import FUNCTIONS, MAX_NODES, MOST_NODES, NODE_PRICE
from ..tables.features import Features
from ..tables.table import Table, name_key
from .options import RegressorOptions
from .table_law import TableLaw

MOST_CONSTANTS = 20
EVALUATIONS = 2560


class Form(NamedTuple):
    """Its leaves read `columns`, by the table's own names, and `constants`."""

    expression: Expression
    columns: list[str]
    constants: list[str]

    @classmethod
    def read(cls, text: str, table: Table, target: str) -> "Form":
        """It may start with the target's name and an equals sign."""
        left, equals, right = text.partition("=")
        text = right if equals and name_key(left.strip(' "')) == name_key(target) else text
        known = ["pi"] if re.search(r"\be\b(?!\s*(\^|\*\*))", text) else ["pi", "e"]  # if it is only ever a base
        names = [name for name in names_in(text) if name not in known or name in table.columns]
        if target in names:
            raise SkerryError(f"The form names the target {target!r}. Write only what it equals.")
        own = {name: name for name in names if name in table.columns}
        others = {name_key(name): name for name in table.columns if name != target and name not in own}
        # Beside a column that is spelt right, a letter in the other case is a constant, as in T * exp(-k * x).
        own |= {one: others[name_key(one)] for one in names if name_key(one) in others and (len(one) > 1 or not own)}
        constants = [name for name in names if name not in own]
        expression = parse_formula(text, names, HEADS | {"ln": "ln"})
        if not own:
            raise SkerryError(f"The form names no column. They are {', '.join(others.values()):.300}.")
        if len(constants) > MOST_CONSTANTS:
            raise SkerryError(f"A form can have at most {MOST_CONSTANTS} constants, and this has {len(constants)}.")
        return cls(substituted(expression, {name: ("column", own[name]) for name in own}), [*own.values()], constants)


class FormLaw(TableLaw):
    """The form is always the recommended formula."""

    def __init__(self, form: Form, features: Features, options: RegressorOptions, name: str) -> None:
        for column in form.columns:
            if ("column", column) not in features.leaves:
                why = features.dataset.left_out.get(column)
                raise SkerryError(f"The form cannot use {column!r}: {why.reason if why else 'it holds no numbers'}.")
        heads, self.form = _heads(form.expression), form
        functions = [*(options.functions or FUNCTIONS), *(name for name, head in HEADS.items() if head in heads)]
        nodes = min(max(options.max_nodes or MAX_NODES, 2 * len(heads) + 1 + 2 * len(form.columns)), MOST_NODES)
        options = replace(options, functions=tuple(dict.fromkeys(functions)), max_nodes=nodes, max_depth=50)
        super().__init__(features, options, name, needed=form.columns)
        if (rows := self.all_rows.rows) <= len(form.constants):
            raise SkerryError(
                f"{rows} training rows cannot fix {len(form.constants)} constants. Give more rows, or --test-size 0."
            )
        self.tree_of(
            substituted(form.expression, dict.fromkeys(form.constants, ("number", 2.5)))
        )  # refuses a misfit now

    @functools.cached_property
    def _fitted(self) -> FittedForm:
        columns = {
            name: self.columns[self.variables.index(self.features.from_origin(("column", name)))]
            + self.features.origin(("column", name))
            for name in self.form.columns
        }
        return fit_form(self.form.expression, self.form.constants, columns, self.targets, self.weights, self.floors)

    @functools.cached_property
    def _written(self) -> tuple[Expression, Array]:
        """With its constants' values, as an expression and as a tree."""
        expression = substituted(
            self.form.expression, {name: ("number", one) for name, one in self._fitted.values.items()}
        )
        return expression, self.tree_of(expression)

    def kept(self, initial: list[Array]) -> tuple[Array, Array]:
        trees = self._written[1][None]
        parts = [(trees, self.recorded(trees, [self._fitted.noise])), *filter(None, [super().kept(initial)])]
        return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])

    def _worth(self, trees: Array, constants: int = 0) -> Array:
        """A number that the user wrote, such as 2 * pi, uses up no row, and nor does a name's second use."""
        is_form = np.array_equal(trees, self._written[1][None])
        return super()._worth(trees, max(len(self.form.constants), 1) if is_form else constants)

    def preference(self, objectives: Array) -> Array:
        return np.asarray((objectives != self.evaluate(self._written[1][None])).any(axis=1) * 1.0)

    def expressions(self, genome: Array) -> list[Expression]:
        return [self._written[0]] if np.array_equal(genome, self._written[1]) else super().expressions(genome)

    def freedom(self, genome: Array) -> float:
        return len(self.form.constants) - 1 if np.array_equal(genome, self._written[1]) else super().freedom(genome)

    def describe(self, genome: Array) -> dict[str, Any]:
        """The form has its text as `form`, `constants`, and the `node_price` that its worth has paid."""
        if not np.array_equal(genome, self._written[1]):
            return super().describe(genome)
        values, errors, _ = self._fitted
        constants = {name: {"value": values[name], "standard_error": errors[name]} for name in values}
        form = as_text(self.form.expression).replace(repr(math.pi), "pi")
        return super().describe(genome) | {"form": form, "constants": constants, "node_price": NODE_PRICE}

    def defaults(self) -> dict[str, Any]:
        return super().defaults() | {"evaluations": EVALUATIONS}


def _heads(expression: Expression) -> list[str]:
    return [] if expression[0] in LEAVES else [expression[0], *(head for one in expression[1:] for head in _heads(one))]
