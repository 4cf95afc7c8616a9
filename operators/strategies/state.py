"""A strategy's state as a dataclass, which lives for one job and travels as named arrays.

The names and layouts of those arrays are part of a checkpoint's format, so changing one takes a migration.
A number with a default may be added after the others.
"""

import functools
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, ClassVar, Self, dataclass_transform, get_args, get_origin

import numpy as np

from ...base.arrays import Array
from ..roles import Context

EMPTY: Array = np.empty(0)


@dataclass_transform()
class State:
    """Fields are arrays, numbers, dicts of arrays by number, or other states; all but numbers may be None.

    Each is stored under its name. An inner state's fields are too, after the prefix in `Annotated[Inner, "prefix/"]`,
    and one that may be None is so where its first field is missing.
    """

    numbers_in: ClassVar[str] = ""  # the name of one array for all its numbers

    def __init_subclass__(cls) -> None:
        dataclass(eq=False)(cls)

    @classmethod
    def first(cls, context: Context) -> Self:
        """Before the first round."""
        return cls()

    @classmethod
    def of(cls, context: Context) -> Self:
        """The island's, which may be edited in place."""
        if context.state is None:
            context.state = cls.unpacked(context.memory) if context.memory else cls.first(context)
        state: Self = context.state
        return state

    def packed(self, prefix: str = "") -> dict[str, Array]:
        """As named arrays."""
        own, (numbers, others) = vars(self), self._layout()
        arrays = {prefix + key: np.array([own[name] for name in kinds], float) for key, kinds in numbers.items()}
        for name, kind, inner_prefix, _ in others:
            if (value := own[name]) is None or value is EMPTY:
                continue
            if kind is np.ndarray:
                arrays[prefix + name] = value
            elif kind is dict:
                arrays |= {f"{prefix}{name}/{number}": array for number, array in value.items()}
            else:
                arrays |= value.packed(prefix + inner_prefix)
        return arrays

    @classmethod
    def unpacked(cls, arrays: dict[str, Array], prefix: str = "") -> Self:
        """The inverse of `packed`. What is missing gets its default."""
        own, (numbers, others) = dict[str, Any](), cls._layout()
        for key, kinds in numbers.items():
            if prefix + key in arrays:
                for (name, kind), number in zip(kinds.items(), arrays[prefix + key].ravel().tolist(), strict=False):
                    own[name] = kind(number)
        for name, kind, inner_prefix, marker in others:
            if kind is dict:
                start = f"{prefix}{name}/"
                own[name] = {int(key.removeprefix(start)): arrays[key] for key in arrays if key.startswith(start)}
            elif not marker or prefix + marker in arrays:
                own[name] = (
                    arrays[prefix + name] if kind is np.ndarray else kind.unpacked(arrays, prefix + inner_prefix)
                )
        return cls(**own)

    @classmethod
    @functools.cache
    def _layout(cls: Any) -> tuple[dict[str, dict[str, type]], list[tuple[str, Any, str, str]]]:
        """The numbers' types, by array and name; and each other field's name, type, prefix and the array it needs."""
        numbers: dict[str, dict[str, type]] = {}
        others: list[tuple[str, Any, str, str]] = []
        for one in fields(cls):
            hint, prefix = get_args(one.type) if get_origin(one.type) is Annotated else (one.type, "")
            may_be_none = type(None) in get_args(hint)
            kind: Any = get_args(hint)[0] if may_be_none else hint
            if kind in (int, float, bool):
                numbers.setdefault(cls.numbers_in or one.name, {})[one.name] = kind
            elif isinstance(kind, type) and issubclass(kind, State):
                first_array = prefix + next(iter(kind.__annotations__))
                others.append((one.name, kind, prefix, first_array if may_be_none else ""))
            else:
                others.append((one.name, dict if get_origin(kind) is dict else np.ndarray, "", one.name))
        return numbers, others


def empty() -> Any:
    """The default of an array that is yet to be made."""
    return field(default_factory=lambda: EMPTY)


def record_of(*names: str, kind: type = np.float64) -> np.dtype:
    """Names for the entries of a plain array, which a kernel then reads as `array.view(RECORD)[0].name`."""
    return np.dtype([(name, kind) for name in names])


def new_record(record: np.dtype, /, **values: float) -> Array:
    """The plain array of one record, with zeros for what is not given."""
    array = np.zeros(1, record)
    for name, value in values.items():
        array[name] = value
    return array.view(record[0])
