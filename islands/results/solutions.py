"""Solutions as users get them: a table in their own terms, and its rows."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...base.arrays import Array
from ...base.tables import as_matrix, free_name


class Solution(dict[str, Any]):
    """`objectives`, `genome`, `solution`, `feasible` and the problem's own facts, as keys or attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"This solution has no {name!r}, only {', '.join(self)}.")
        return self[name]

    def __dir__(self) -> list[str]:
        return [key for key in self if key.isidentifier()]

    def __repr__(self) -> str:
        objectives = ", ".join(f"{name}={value:.6g}" for name, value in self["objectives"].items())
        return f"Solution({objectives}{'' if self['feasible'] else ', infeasible'}: {self['solution']:.200})"


class Intervals(dict[str, tuple[float, float]]):
    """By name. Those of `Reals` are named "x[0]", "x[1]" and so on, and may be asked for by number."""

    def __missing__(self, key: Any) -> tuple[float, float]:
        if f"x[{key}]" not in self:
            raise KeyError(key)
        return self[f"x[{key}]"]


class Front(Sequence[Solution]):
    """The non-dominated solutions. `table` is the same as an Arrow table."""

    def __init__(self, table: pa.Table, names: Sequence[str], facts: dict[str, Any]) -> None:
        self.table, self.names, self._facts = table, tuple(names), facts

    @property
    def objectives(self) -> Array:
        """(n, objectives), with maximised ones in the user's own sign."""
        return np.column_stack([self.table[name].to_numpy() for name in self.names])

    @property
    def genomes(self) -> Array:
        """(n, genes), as a fitness sees them."""
        return as_matrix(self.table["genome"])

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        # By way of lists, since Arrow's own conversion to NumPy imports pandas wherever that is installed.
        row = self.table.slice(range(len(self))[index], 1).to_pylist()[0]
        solution = Solution(
            objectives={name: row[name] for name in self.names},
            feasible=row["constraint_violation"] == 0,
            **{key: row[key] for key in ("solution", "weighted_sum", "constraint_violation", "island", "generation")},
        )
        for key, value in (self._facts | json.loads(row["description"])).items():
            solution[free_name(key, (*solution, "genome"))] = value
        if "assumptions" in solution and solution.get("intervals"):
            solution["intervals"] = Intervals((name, tuple(ends)) for name, ends in solution["intervals"].items())
        solution["genome"] = np.array(row["genome"], self.table["genome"].type.value_type.to_pandas_dtype())
        return solution

    def __iter__(self) -> Iterator[Solution]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"Front({len(self)} solutions in {', '.join(self.names)})"

    def recommended(self) -> Solution:
        """The lowest weighted sum among the solutions that the problem prefers."""
        tiers, sums = (np.array(self.table[name].to_pylist()) for name in ("preference_tier", "weighted_sum"))
        solution: Solution = self[recommended_row(tiers, sums)]
        return solution

    def reweighed(self, weights: Any) -> "Front":
        """The same front under other weights, given as a list or by name."""
        from ..settings.recipe import objective_weights

        sums = np.zeros(len(self))
        scaled = as_matrix(self.table["scaled_objectives"]).T
        for weight, column in zip(objective_weights(weights, self.names), scaled, strict=True):
            sums += weight * column if weight else 0
        table = self.table.set_column(self.table.column_names.index("weighted_sum"), "weighted_sum", pa.array(sums))
        return Front(table, self.names, self._facts)


def recommended_row(tiers: Array, scores: Array) -> int:
    """The one rule that picks `best` from a front: the lowest score in the lowest tier, and of equals the first."""
    return int(np.lexsort((scores, tiers))[0])
