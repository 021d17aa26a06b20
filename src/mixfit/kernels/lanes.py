"""A SIMD value for Numba: `LANES` doubles that add, multiply and divide like one.

Kernels hold their running sums in such values, which is what keeps them in registers.
LLVM maps them to whatever vector instructions the processor has.
"""

import operator
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from llvmlite import binding, ir
from llvmlite.ir import IRBuilder, Value
from numba import config, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes = Any  # exists only inside compiled code
Args = Sequence[Value]
Generate = Callable[[BaseContext, IRBuilder, Signature, Args], Value | None]
Definition = tuple[Signature, Generate]  # of a primitive, for the types of its arguments


def _has_avx512() -> bool:
    if config.CPU_FEATURES is not None:
        return "+avx512f" in config.CPU_FEATURES
    return bool(binding.get_host_cpu_features().get("avx512f"))


# Two registers wide: four running sums then fill the multiply-add pipelines without spilling.
LANES = 16 if _has_avx512() else 8

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)
_INDEX = ir.IntType(32)


class _LanesType(Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def _shuffle(builder: IRBuilder, vector: Value, indices: list[int]) -> Value:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(indices))(indices))


def _broadcast(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Args:
    """The arguments of a call, with each scalar repeated in every lane."""

    def repeat(value: Value, kind: Type) -> Value:
        scalar = context.cast(builder, value, kind, types.float64)
        first = builder.insert_element(_DOUBLES(ir.Undefined), scalar, _INDEX(0))
        return _shuffle(builder, first, [0] * LANES)

    pairs = zip(args, sig.args, strict=True)
    return [value if kind == _lanes else repeat(value, kind) for value, kind in pairs]


def _lanewise(emit: Callable[..., Value], *kinds: Type, result: Type = _lanes) -> Definition:
    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        return emit(builder, *_broadcast(context, builder, sig, args))

    return result(*kinds), generate


def _define_arithmetic(instruction: str, *operators: Callable[..., object]) -> None:
    def infer(typing: Context) -> Callable[[Type, Type], Type | None]:
        return lambda left, right: _lanes if _lanes in (left, right) else None

    # `contract` fuses a * b + c and nothing else: infinities and NaN keep their meaning.
    _, generate = _lanewise(lambda b, x, y: getattr(b, instruction)(x, y, flags=["contract"]))
    pairs = [(_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)]
    for function in operators:
        type_callable(function)(infer)
    for function, pair in product(operators, pairs):
        lower_builtin(function, *pair)(generate)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv, operator.itruediv)


def _primitive(definition: Callable[..., Definition | None]) -> Callable[..., Lanes]:
    return intrinsic(definition)  # type: ignore[no-any-return]


def _address(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
    kind = sig.args[0]
    matrix = context.make_array(kind)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, matrix, args[1:3])
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(pointer, vector.as_pointer())


@_primitive
def load(typing: Context, matrix: types.Array, i: Type, r: Type) -> Definition | None:
    """`matrix[i, r : r + LANES]` of a C-ordered matrix of doubles, booleans or integers."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        vector = builder.load(_address(context, builder, sig, args), align=1)
        return vector if matrix.dtype == types.float64 else builder.sitofp(vector, _DOUBLES)

    return (_lanes(matrix, types.intp, types.intp), generate) if matrix.layout == "C" else None


@_primitive
def gather(typing: Context, matrix: types.Array, r: Type, j: Type) -> Definition:
    """`matrix[r : r + LANES, j]` of a matrix of any layout and type."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        array, vector = context.make_array(matrix)(context, builder, args[0]), _DOUBLES(None)
        for lane in range(LANES):
            cell = builder.add(args[1], args[1].type(lane)), args[2]
            pointer = cgutils.get_item_pointer(context, builder, matrix, array, cell)
            value = context.unpack_value(builder, matrix.dtype, pointer, align=1)
            value = context.cast(builder, value, matrix.dtype, types.float64)
            vector = builder.insert_element(vector, value, _INDEX(lane))
        return vector

    return _lanes(matrix, types.intp, types.intp), generate


@_primitive
def store(typing: Context, matrix: types.Array, i: Type, r: Type, value: Type) -> Definition | None:
    """`matrix[i, r : r + LANES] = value`."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> None:
        builder.store(args[3], _address(context, builder, sig, args), align=1)

    signature = types.void(matrix, types.intp, types.intp, _lanes)
    return (signature, generate) if matrix.layout == "C" else None


@_primitive
def prefetch(typing: Context, matrix: types.Array, i: Type, r: Type) -> Definition:
    """Start bringing `matrix[i, r]` into cache. An address outside the matrix does no harm."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> None:
        address = builder.bitcast(_address(context, builder, sig, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(2), _INDEX(1)])  # to read, as data

    return types.void(matrix, types.intp, types.intp), generate


@_primitive
def splat(typing: Context, scalar: Type) -> Definition:
    """The scalar in every lane."""
    return _lanewise(lambda builder, value: value, scalar)


@_primitive
def registers(typing: Context, count: Type) -> Definition | None:
    """A constant number of lanes, all 0. Loops of constant length over them leave no memory."""
    if not isinstance(count, types.Literal):
        return None

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        zeros = ir.ArrayType(_DOUBLES, count.literal_value)(None)
        return builder.bitcast(cgutils.alloca_once_value(builder, zeros), _DOUBLES.as_pointer())

    return types.CPointer(_lanes)(count), generate


def _select(comparison: str) -> Callable[..., Value]:
    return lambda b, x, y, p, q: b.select(b.fcmp_ordered(comparison, x, y), p, q)


@_primitive
def if_less(typing: Context, left: Type, right: Type, then: Type, otherwise: Type) -> Definition:
    """`then if left < right else otherwise`, lane by lane."""
    return _lanewise(_select("<"), left, right, then, otherwise)


@_primitive
def if_equal(typing: Context, left: Type, right: Type, then: Type, otherwise: Type) -> Definition:
    """`then if left == right else otherwise`, lane by lane."""
    return _lanewise(_select("=="), left, right, then, otherwise)


@_primitive
def total(typing: Context, value: Type) -> Definition:
    """The sum of the lanes."""

    def emit(builder: IRBuilder, vector: Value) -> Value:
        while (half := vector.type.count // 2) > 0:
            low = _shuffle(builder, vector, list(range(half)))
            vector = builder.fadd(low, _shuffle(builder, vector, list(range(half, 2 * half))))
        return builder.extract_element(vector, _INDEX(0))

    return _lanewise(emit, value, result=types.float64)


# A double holds 52 bits of fraction below an exponent biased by 1023. Adding 2**52 to a small
# whole number puts it in the lowest bits, which converts without an integer instruction.
_SHIFT = _INTEGERS([52] * LANES)
BIAS = 2.0**52 + 1023


@_primitive
def power_of_two(typing: Context, biased: Type) -> Definition:
    """`2 ** exponent`, given `exponent + BIAS`, for whole numbers from -1022 to 1023."""

    def emit(builder: IRBuilder, vector: Value) -> Value:
        return builder.bitcast(builder.shl(builder.bitcast(vector, _INTEGERS), _SHIFT), _DOUBLES)

    return _lanewise(emit, biased)


@_primitive
def floor_log2(typing: Context, value: Type) -> Definition:
    """The exponent of a positive double."""

    def emit(builder: IRBuilder, vector: Value) -> Value:
        exponent = builder.lshr(builder.bitcast(vector, _INTEGERS), _SHIFT)
        bits = builder.or_(exponent, builder.bitcast(_DOUBLES([2.0**52] * LANES), _INTEGERS))
        return builder.fsub(builder.bitcast(bits, _DOUBLES), _DOUBLES([BIAS] * LANES))

    return _lanewise(emit, value)
