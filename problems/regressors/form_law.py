"""The user's own formula for a column, beside what a short search for a law finds."""

import difflib
import functools
import itertools
import math
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError, unknown
from ..formulas.expression import HEADS, LEAVES, Expression, evaluate, inputs, substituted, with_leaves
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
ALIKE = 0.75  # the share of their letters that two names have in common, if a short one has one slip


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
        # Beside a column that is spelt right, a single letter in the other case may be meant as a constant.
        own |= {one: others[name_key(one)] for one in names if name_key(one) in others and (len(one) > 1 or not own)}
        constants = [name for name in names if name not in own]
        expression = parse_formula(text, names, HEADS | {"ln": "ln"}, categories=True)
        for kind, name, *_ in inputs(expression):
            if kind == "is" and name not in own:
                raise unknown("column", name, table.columns)
        if not own:
            raise SkerryError(f"The form names no column. They are {', '.join(others.values()):.300}.")
        if len(constants) > MOST_CONSTANTS:
            raise SkerryError(f"A form can have at most {MOST_CONSTANTS} constants, and this has {len(constants)}.")
        for constant, column in itertools.product(constants, table.columns):
            is_other_symbol = len(constant) == 1 and column in own.values()  # as in T * exp(-t)
            if column != target and not is_other_symbol and _is_near_miss(constant, column):
                raise SkerryError(
                    f"The form's {constant!r} is no column. Did you mean {column!r}? If it is a constant, rename it."
                )
        renamed = with_leaves(expression, lambda leaf: (leaf[0], own[leaf[1]], *leaf[2:]) if leaf[1] in own else leaf)
        return cls(renamed, [*own.values()], constants)


class FormLaw(TableLaw):
    """The form is always the recommended formula."""

    def __init__(self, form: Form, features: Features, options: RegressorOptions, name: str) -> None:
        for kind, column, *_ in inputs(form.expression):
            if why := column in form.columns and features.dataset.left_out.get(column):
                raise SkerryError(f"The form cannot use {column!r}: {why.reason}.")
            if kind == "column" and column in form.columns and (kind, column) not in features.leaves:
                raise SkerryError(
                    f"The form cannot use {column!r}: it holds no numbers. Test it, as in [name = value]."
                )
        heads = _heads(form.expression)
        functions = [*(options.functions or FUNCTIONS), *(name for name, head in HEADS.items() if head in heads)]
        nodes = min(max(options.max_nodes or MAX_NODES, 2 * len(heads) + 1 + 2 * len(form.columns)), MOST_NODES)
        options = replace(options, functions=tuple(dict.fromkeys(functions)), max_nodes=nodes, max_depth=50)
        super().__init__(features, options, name, needed=form.columns)
        if (rows := self.all_rows.rows) <= len(form.constants):
            raise SkerryError(
                f"{rows} training rows cannot fix {len(form.constants)} constants. Give more rows, or --test-size 0."
            )
        spelt = with_leaves(form.expression, lambda leaf: self.known_test(leaf) if leaf[0] == "is" else leaf)
        self.form = form._replace(expression=spelt)
        self.tree_of(substituted(spelt, dict.fromkeys(form.constants, ("number", 2.5))))  # refuses a misfit now

    @functools.cached_property
    def _fitted(self) -> FittedForm:
        """The fit knows only names, so each test is given to it as a column that is named by its text."""
        variables, columns = dict(zip(self.space.variables, self.columns, strict=True)), {}

        def named(leaf: Expression) -> Expression:
            if leaf[1] not in self.form.columns:
                return leaf
            name = leaf[1] if leaf[0] == "column" else as_text(leaf)
            columns[name] = evaluate(self.in_variables(leaf), lambda variable: variables[variable[1]])
            return ("column", name)

        expression = with_leaves(self.form.expression, named)
        return fit_form(expression, self.form.constants, columns, self.targets, self.weights, self.floors)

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


def _is_near_miss(name: str, column: str) -> bool:
    """Whether it is the column's name but for letter case, spacing or a slip. `dose50` beside `dose` is none."""
    name, column = (re.sub(r"[\W_]", "", one.casefold()) for one in (name, column))
    if re.fullmatch(rf"{column}\d+", name) or abs(len(name) - len(column)) > 1:
        return False
    return difflib.SequenceMatcher(None, name, column).ratio() >= ALIKE


def _heads(expression: Expression) -> list[str]:
    return [] if expression[0] in LEAVES else [expression[0], *(head for one in expression[1:] for head in _heads(one))]
