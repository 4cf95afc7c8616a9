"""Short vectors as values in kernels: eight 64-bit words, sixteen float32s, or eight float64s, called doubles.

The number of lanes is fixed and nothing is fused or reordered, so every processor computes the same bits, with as
wide instructions as it has. Floats and doubles take `+ - * /`, also with a plain number on one side.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from ...base.arrays import Array

WORDS, FLOATS, DOUBLES = 8, 16, 8
_INT32 = ir.IntType(32)
_WORD_VECTOR = ir.VectorType(ir.IntType(64), WORDS)
_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), FLOATS)
_DOUBLE_VECTOR = ir.VectorType(ir.DoubleType(), DOUBLES)
_INTEGER_VECTOR = ir.VectorType(_INT32, FLOATS)


class _Lanes(types.Type):
    """Numba's name for a kind of vector, with Numba's type of one lane and LLVM's of the whole."""

    def __init__(self, name: str, lane: Any, vector: Any) -> None:
        super().__init__(name)
        self.lane, self.vector = lane, vector


_words = _Lanes("EightWords", types.uint64, _WORD_VECTOR)
_floats = _Lanes("SixteenFloats", types.float32, _FLOAT_VECTOR)
_doubles = _Lanes("EightDoubles", types.float64, _DOUBLE_VECTOR)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


def aligned_floats(*shape: int) -> Array:
    """Zeros that start on a cache line, where loading a vector costs half as much."""
    size = int(np.prod(shape))
    spare = np.zeros(size + FLOATS, dtype=np.float32)
    start = -spare.ctypes.data // 4 % FLOATS
    return spare[start : start + size].reshape(shape)


def aligned_doubles(*shape: int) -> Array:
    return aligned_floats(*shape[:-1], 2 * shape[-1]).view(np.float64)


def _lanes_in(array: Any) -> _Lanes:
    return {types.uint64: _words, types.float32: _floats, types.float64: _doubles}[array.dtype]


def _address(context: Any, builder: Any, array: Any, args: Any) -> Any:
    data = context.make_array(array)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _lanes_in(array).vector.as_pointer())


def _lanewise(build: Callable[..., Any], *operands: Any, kind: _Lanes = _floats) -> Any:
    """An intrinsic on floats or doubles, in which a plain number stands for a vector of itself."""
    kind = _doubles if _doubles in operands else kind

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = []
        for given, value in zip(signature.args, args, strict=True):
            if given != kind:
                scalar = context.cast(builder, value, given, kind.lane)
                first = builder.insert_element(kind.vector(ir.Undefined), scalar, _INT32(0))
                value = builder.shuffle_vector(first, first, ir.VectorType(_INT32, kind.vector.count)(None))
            vectors.append(value)
        return build(builder, *vectors)

    return kind(*map(types.unliteral, operands)), generate


def _of_llvm(name: str, values: _Lanes) -> Any:
    """One of LLVM's functions of one argument."""
    vector = values.vector
    name, signature = f"llvm.{name}.v{vector.count}f{values.lane.bitwidth}", ir.FunctionType(vector, [vector])
    return _lanewise(lambda b, x: b.call(b.module.declare_intrinsic(name, fnty=signature), [x]), values)


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """A vector from a contiguous uint64, float32 or float64 array, at a flat position."""
    return _lanes_in(array)(array, types.int64), lambda context, builder, signature, args: builder.load(
        _address(context, builder, array, args), align=4
    )


@intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """The inverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args), align=4)

    return types.void(array, types.int64, _lanes_in(array)), generate


@intrinsic
def and_words(_: Any, first: Any, second: Any) -> Any:
    return _words(_words, _words), lambda context, builder, signature, args: builder.and_(*args)


@intrinsic
def or_words(_: Any, first: Any, second: Any) -> Any:
    return _words(_words, _words), lambda context, builder, signature, args: builder.or_(*args)


@intrinsic
def nonzero_words(_: Any, words: Any) -> Any:
    """A bit for each of the eight that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.icmp_unsigned("!=", args[0], _WORD_VECTOR(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(WORDS)), ir.IntType(64))

    return types.uint64(_words), generate


@intrinsic
def repeat(_: Any, value: Any) -> Any:
    """Sixteen floats of one value."""
    return _lanewise(lambda builder, vector: vector, value)


@intrinsic
def repeat_double(_: Any, value: Any) -> Any:
    return _lanewise(lambda builder, vector: vector, value, kind=_doubles)


@intrinsic
def if_above(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if first > second else otherwise`."""
    return _lanewise(
        lambda b, x, y, *choices: b.select(b.fcmp_ordered(">", x, y), *choices), first, second, then, otherwise
    )


@intrinsic
def magnitude(_: Any, values: Any) -> Any:
    return _of_llvm("fabs", values)


@intrinsic
def square_root(_: Any, values: Any) -> Any:
    """Correctly rounded, on every processor."""
    return _of_llvm("sqrt", values)


@intrinsic
def negated_if_odd(_: Any, floats: Any, parity: Any) -> Any:
    """With the sign turned in the lanes where the last bit of `parity` is set."""

    def build(builder: Any, values: Any, parities: Any) -> Any:
        signs = builder.shl(builder.bitcast(parities, _INTEGER_VECTOR), _INTEGER_VECTOR([31] * FLOATS))
        return builder.bitcast(builder.xor(builder.bitcast(values, _INTEGER_VECTOR), signs), _FLOAT_VECTOR)

    return _lanewise(build, floats, parity)


@intrinsic
def bits_as_number(_: Any, floats: Any) -> Any:
    """The value of each float's bits, read as an integer."""
    return _lanewise(lambda b, x: b.sitofp(b.bitcast(x, _INTEGER_VECTOR), _FLOAT_VECTOR), floats)


@intrinsic
def number_as_bits(_: Any, floats: Any) -> Any:
    """The floats whose bits are these whole numbers."""
    return _lanewise(lambda b, x: b.bitcast(b.fptosi(x, _INTEGER_VECTOR), _FLOAT_VECTOR), floats)


@intrinsic
def low_bits_as_exponent(_: Any, doubles: Any) -> Any:
    """With the lowest twelve bits moved to where the sign and the exponent are."""
    shift = _WORD_VECTOR([52] * DOUBLES)
    return _lanewise(lambda b, x: b.bitcast(b.shl(b.bitcast(x, _WORD_VECTOR), shift), _DOUBLE_VECTOR), doubles)


@intrinsic
def exponent_field(_: Any, doubles: Any) -> Any:
    """Of positive values: 2**52 plus their biased exponent."""

    def build(builder: Any, values: Any) -> Any:
        field = builder.lshr(builder.bitcast(values, _WORD_VECTOR), _WORD_VECTOR([52] * DOUBLES))
        return builder.bitcast(builder.or_(field, _WORD_VECTOR([(1023 + 52) << 52] * DOUBLES)), _DOUBLE_VECTOR)

    return _lanewise(build, doubles)


@intrinsic
def total(_: Any, values: Any) -> Any:
    """The sum of the lanes, by halves, as a float64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        while width := vector.type.count // 2:
            places = ir.VectorType(_INT32, width)
            halves = [builder.shuffle_vector(vector, vector, places(list(range(at, at + width)))) for at in (0, width)]
            vector = builder.fadd(*halves)
        return context.cast(builder, builder.extract_element(vector, _INT32(0)), values.lane, types.float64)

    return types.float64(values), generate


def _define_arithmetic(symbols: tuple[Any, ...], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        return _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y), first, second)

    def choose(first: Any, second: Any) -> Any:
        def implementation(first: Any, second: Any) -> Any:
            return apply(first, second)

        return implementation if {_floats, _doubles} & {first, second} else None

    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(choose)


_define_arithmetic((operator.add, operator.iadd), "fadd")
_define_arithmetic((operator.sub, operator.isub), "fsub")
_define_arithmetic((operator.mul, operator.imul), "fmul")
_define_arithmetic((operator.truediv,), "fdiv")
