"""Eight 64-bit words handled as one value, for loops too short for the compiler to vectorise well."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.IntType(64), LANES)


class _Words(types.Type):
    def __init__(self) -> None:
        super().__init__(name="EightWords")


@register_model(_Words)
class _WordsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


@intrinsic
def load_words(_: Any, array: Any, start: Any) -> Any:
    """Eight words of a contiguous array, from a flat position."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.load(builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer()), align=8)

    return _Words()(array, types.int64), build


@intrinsic
def and_words(_: Any, first: Any, second: Any) -> Any:
    return first(first, second), lambda context, builder, signature, args: builder.and_(*args)


@intrinsic
def nonzero_words(_: Any, words: Any) -> Any:
    """A bit for each of the eight that is not zero."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.icmp_unsigned("!=", args[0], ir.Constant(_VECTOR, None))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(words), build
