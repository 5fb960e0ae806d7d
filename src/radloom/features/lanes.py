"""Sixteen numbers that a kernel computes with as if they were one, in the processor's vector registers.

A texture has 13 directions, and each takes one lane. A formula is written once, for plain numbers, and Numba compiles
it for lanes too when it is given them. It must then choose with `where`, since lanes cannot take different branches.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, lower_cast, models, overload, register_model, type_callable
from numba.np.arrayobj import populate_array

from radloom.runtime.jit import intrinsic, subroutine

LANES = 16
_VECTOR, _INDEX = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)
_NUMBER = types.Number | types.Boolean


class _Lanes(types.Type):
    """A number that meets lanes is copied to each of them."""

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if isinstance(other, _NUMBER) else None


_LANES = _Lanes("lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes):
        super().__init__(manager, lanes, _VECTOR)


def _each(builder: ir.IRBuilder, value_of: Callable[[ir.Constant], ir.Value]) -> ir.Value:
    """The vector of `value_of` each lane's number."""
    vector = _VECTOR(None)
    for lane in map(_INDEX, range(LANES)):
        vector = builder.insert_element(vector, value_of(lane), lane)
    return vector


def _call(builder: ir.IRBuilder, name: str, *arguments: ir.Value, gives: ir.Type = _VECTOR) -> ir.Value:
    kind = ir.FunctionType(gives, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)


@lower_cast(types.Boolean, _Lanes)
@lower_cast(types.Number, _Lanes)
def _broadcast(context: Any, builder: ir.IRBuilder, source: types.Type, target: _Lanes, value: ir.Value) -> ir.Value:
    number = context.cast(builder, value, source, types.float64)
    return _each(builder, lambda lane: number)


def _define(function: Callable[..., Any], emit: Callable[..., ir.Value], operands: int = 2) -> None:
    """Makes `function` work lane by lane, if an operand has lanes. `emit` gets the builder and their vectors."""

    def typer(*given: types.Type) -> _Lanes | None:
        return _LANES if _LANES in given and all(isinstance(each, _Lanes | _NUMBER) for each in given) else None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(context.cast(builder, value, kind, _LANES) for value, kind in pairs))

    type_callable(function)(lambda context: (lambda x: typer(x)) if operands == 1 else (lambda x, y: typer(x, y)))
    mixes: list[list[Any]] = [[_Lanes, _Lanes], [_Lanes, types.Any], [types.Any, _Lanes]]
    for kinds in [[_Lanes]] if operands == 1 else mixes:
        lower_builtin(function, *kinds)(lower)


def _comparison(sign: str) -> Callable[..., ir.Value]:
    """It gives 1 in the lanes where it holds, and 0 in the others."""
    return lambda builder, x, y: builder.uitofp(builder.fcmp_ordered(sign, x, y), _VECTOR)


def _whole_power(builder: ir.IRBuilder, base: ir.Value, exponent: ir.Value) -> ir.Value:
    whole = builder.fptosi(builder.extract_element(exponent, _INDEX(0)), _INDEX)
    return _call(builder, f"powi.v{LANES}f64.i32", base, whole)


for _plain, _in_place, _emit in (
    (operator.add, operator.iadd, ir.IRBuilder.fadd),
    (operator.sub, operator.isub, ir.IRBuilder.fsub),
    (operator.mul, operator.imul, ir.IRBuilder.fmul),
    (operator.truediv, operator.itruediv, ir.IRBuilder.fdiv),
):
    _define(_plain, _emit)
    _define(_in_place, _emit)
_define(operator.pow, _whole_power)
_define(operator.eq, _comparison("=="))
_define(operator.lt, _comparison("<"))
_define(operator.gt, _comparison(">"))
_define(max, lambda builder, x, y: builder.select(builder.fcmp_ordered(">", y, x), y, x))
_define(min, lambda builder, x, y: builder.select(builder.fcmp_ordered("<", y, x), y, x))
_define(operator.neg, ir.IRBuilder.fneg, 1)
_define(np.sqrt, lambda builder, x: _call(builder, f"sqrt.v{LANES}f64", x), 1)
_define(np.exp, lambda builder, x: _call(builder, f"exp.v{LANES}f64", x), 1)


@intrinsic
def where(context: Any, condition: types.Type, then: types.Type, otherwise: types.Type) -> Any:
    """`then if condition else otherwise`, for numbers or lane by lane."""
    if condition != _LANES:
        kind = context.unify_types(then, otherwise)
        return kind(types.boolean, kind, kind), lambda context, builder, signature, values: builder.select(*values)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return builder.select(builder.fcmp_unordered("!=", values[0], _VECTOR(None)), *values[1:])

    return _LANES(_LANES, _LANES, _LANES), emit


@intrinsic
def total_of(context: Any, value: types.Type) -> Any:
    """The sum over the lanes."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        zero = _VECTOR.element(0)
        total = _call(builder, f"vector.reduce.fadd.v{LANES}f64", zero, values[0], gives=zero.type)
        total.fastmath.add("reassoc")
        return total

    return types.float64(_LANES), emit


@intrinsic
def mantissa_and_exponent(context: Any, number: types.Type) -> Any:
    """Of a positive number = mantissa * 2**exponent. The mantissa lies between the roots of 1/2 and 2."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        long, short = (ir.VectorType(each, LANES) if number == _LANES else each for each in (ir.IntType(64), _INDEX))
        bits, root_of_half = builder.bitcast(values[0], long), int(np.sqrt(0.5).view(np.int64))
        exponent = builder.ashr(builder.sub(bits, long(root_of_half)), long(52))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, long(52))), values[0].type)
        parts = [mantissa, builder.sitofp(builder.trunc(exponent, short), mantissa.type)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(number, 2)(number), emit


@intrinsic
def as_lanes(context: Any, array: types.Array) -> Any:
    """A view of a contiguous array of doubles, in which its last axis, of length `LANES`, has become the lanes."""
    kind = types.Array(_LANES, array.ndim - 1, "C", aligned=False)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        source, view = (
            context.make_array(array)(context, builder, values[0]),
            context.make_array(kind)(context, builder),
        )
        shape, strides = (cgutils.unpack_tuple(builder, sizes)[:-1] for sizes in (source.shape, source.strides))
        data = builder.bitcast(source.data, view.data.type)
        populate_array(view, data, shape, strides, itemsize=strides[-1], meminfo=source.meminfo)
        context.nrt.incref(builder, kind, view._getvalue())
        return view._getvalue()

    return (kind(array), emit) if (array.dtype, array.layout) == (types.float64, "C") else None


@subroutine
def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """An array for `as_lanes`, in a kernel or outside. It starts on a cache line, where vectors are read faster."""
    size = LANES
    for length in shape:
        size *= length
    room = np.zeros(size + 8)
    start = -np.int64(room.ctypes.data) % 64 // 8
    return room[start : start + size].reshape((*shape, LANES))


def zeros_like(array: np.ndarray, length: int) -> np.ndarray:
    """`length` zeros of the kind that `array` holds. Numba compiles it as below."""
    return np.zeros(length)


@overload(zeros_like)
def _zeros_like(array, length):  # type: ignore[no-untyped-def]  # Numba wants the signature of what it returns
    if array.dtype == _LANES:
        return lambda array, length: as_lanes(aligned_zeros((length,)))
    return lambda array, length: np.zeros(length)
