"""The table on which a panel is designed, in which rare patterns force no enzyme."""

from dataclasses import replace

import numpy as np

from ...base.arrays import Array
from .fragments import Column, FragmentTable
from .gel import Gel, distinct_lanes

RARE = 0.05  # of a type's records


def without_rare_patterns(table: FragmentTable, enzymes: list[str], gel: Gel) -> FragmentTable:
    """With each rare lane replaced by its type's commonest, and of the samples that are then equal only one.

    Among hundreds of records some hold errors, and a panel that told every one of those apart would be absurd.
    """
    types = table.type_numbers
    groups = [rows for number in range(types.max() + 1) if len(rows := np.flatnonzero(types == number)) * RARE > 1]
    columns, changes = {}, np.zeros(len(types), dtype=int)
    for own in (table.catalogue.find(name)[0].name for name in enzymes):
        column = list(table.lanes[own])
        for rows in groups:
            for row, lane in zip(rows, _smoothed(tuple(column[row] for row in rows), gel), strict=True):
                changes[row] += lane is not column[row]
                column[row] = lane
        columns[own] = column
    patterns = np.column_stack([types, *(distinct_lanes(column)[1] for column in columns.values())])
    order = np.argsort(changes, kind="stable")  # so that a pattern is named after a record that really has it
    rows = np.sort(order[np.unique(patterns[order], axis=0, return_index=True)[1]])
    lanes = {name: tuple(column[row] for row in rows) for name, column in columns.items()}
    return replace(table, samples=tuple(table.samples[row] for row in rows), lanes=lanes)


def _smoothed(column: Column, gel: Gel) -> Column:
    """One type's lanes. A doubt that few records share is dropped first."""
    distinct, kinds = distinct_lanes(column)
    counts: Array = np.bincount(kinds)
    as_read = [lane.as_read() for lane in distinct]
    support = gel.alike(as_read) @ counts
    commonest = as_read[max(range(len(distinct)), key=lambda kind: (support[kind], counts[kind]))]
    least = RARE * len(column)
    return tuple(
        commonest if support[kind] < least else as_read[kind] if lane.is_doubtful and counts[kind] < least else lane
        for lane, kind in zip(column, kinds.tolist(), strict=True)
    )
