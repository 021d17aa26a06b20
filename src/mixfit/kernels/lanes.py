"""A SIMD value for Numba: `LANES` doubles that add, multiply and divide like one.

Kernels hold their running sums in such values, which is what keeps them in registers.
LLVM maps them to whatever vector instructions the processor has.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes = Any  # exists only inside compiled code


def _has_avx512() -> bool:
    if config.CPU_FEATURES is not None:
        return "+avx512f" in config.CPU_FEATURES
    return bool(binding.get_host_cpu_features().get("avx512f"))


# Two registers wide: four running sums then fill the multiply-add pipelines without spilling.
LANES = 16 if _has_avx512() else 8

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def _shuffle(builder: Any, vector: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(indices))(indices))


def _broadcast(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments of a call, with each scalar repeated in every lane."""

    def repeat(value: Any, kind: Any) -> Any:
        scalar = context.cast(builder, value, kind, types.float64)
        first = builder.insert_element(_DOUBLES(ir.Undefined), scalar, _INDEX(0))
        return _shuffle(builder, first, [0] * LANES)

    pairs = zip(values, signature.args, strict=True)
    return [value if kind == _lanes else repeat(value, kind) for value, kind in pairs]


def _lanewise(emit: Callable[..., Any], result: Any = _lanes) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_broadcast(context, builder, signature, values))

    return result, generate


def _define_arithmetic(instruction: str, *operators: Any) -> None:
    def infer(context: Any) -> Any:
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


def _primitive(definition: Callable[..., Any]) -> Callable[..., Lanes]:
    return intrinsic(definition)  # type: ignore[no-any-return]


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, matrix, values[1:3])
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(pointer, vector.as_pointer())


@_primitive
def load(typing: Any, matrix: Any, i: Any, r: Any) -> Any:
    """`matrix[i, r : r + LANES]` of a C-ordered matrix of doubles, booleans or integers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_address(context, builder, signature, values), align=1)
        return vector if matrix.dtype == types.float64 else builder.sitofp(vector, _DOUBLES)

    return (_lanes(matrix, types.intp, types.intp), generate) if matrix.layout == "C" else None


@_primitive
def gather(typing: Any, matrix: Any, r: Any, j: Any) -> Any:
    """`matrix[r : r + LANES, j]` of a matrix of any layout and type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, vector = context.make_array(matrix)(context, builder, values[0]), _DOUBLES(None)
        for lane in range(LANES):
            cell = builder.add(values[1], values[1].type(lane)), values[2]
            pointer = cgutils.get_item_pointer(context, builder, matrix, array, cell)
            value = context.unpack_value(builder, matrix.dtype, pointer, align=1)
            value = context.cast(builder, value, matrix.dtype, types.float64)
            vector = builder.insert_element(vector, value, _INDEX(lane))
        return vector

    return _lanes(matrix, types.intp, types.intp), generate


@_primitive
def store(typing: Any, matrix: Any, i: Any, r: Any, value: Any) -> Any:
    """`matrix[i, r : r + LANES] = value`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=1)

    signature = types.void(matrix, types.intp, types.intp, _lanes)
    return (signature, generate) if matrix.layout == "C" else None


@_primitive
def prefetch(typing: Any, matrix: Any, i: Any, r: Any) -> Any:
    """Start bringing `matrix[i, r]` into cache. An address outside the matrix does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(2), _INDEX(1)])  # to read, as data

    return types.void(matrix, types.intp, types.intp), generate


@_primitive
def splat(typing: Any, scalar: Any) -> Any:
    """The scalar in every lane."""
    result, generate = _lanewise(lambda builder, value: value)
    return result(scalar), generate


@_primitive
def registers(typing: Any, count: Any) -> Any:
    """A constant number of lanes, all 0. Loops of constant length over them leave no memory."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.ArrayType(_DOUBLES, count.literal_value)
        return builder.bitcast(
            cgutils.alloca_once_value(builder, kind(None)), _DOUBLES.as_pointer()
        )

    return (types.CPointer(_lanes)(count), generate) if hasattr(count, "literal_value") else None


@_primitive
def if_less(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane."""
    result, generate = _lanewise(lambda b, x, y, p, q: b.select(b.fcmp_ordered("<", x, y), p, q))
    return result(left, right, then, otherwise), generate


@_primitive
def if_equal(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left == right else otherwise`, lane by lane."""
    result, generate = _lanewise(lambda b, x, y, p, q: b.select(b.fcmp_ordered("==", x, y), p, q))
    return result(left, right, then, otherwise), generate


@_primitive
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            low = _shuffle(builder, vector, list(range(half)))
            vector = builder.fadd(low, _shuffle(builder, vector, list(range(half, 2 * half))))
        return builder.extract_element(vector, _INDEX(0))

    result, generate = _lanewise(emit, types.float64)
    return result(value), generate


# A double holds 52 bits of fraction below an exponent biased by 1023. Adding 2**52 to a small
# whole number puts it in the lowest bits, which converts without an integer instruction.
_SHIFT = _INTEGERS([52] * LANES)
BIAS = 2.0**52 + 1023


@_primitive
def power_of_two(typing: Any, biased: Any) -> Any:
    """`2 ** exponent`, given `exponent + BIAS`, for whole numbers from -1022 to 1023."""

    def emit(builder: Any, vector: Any) -> Any:
        return builder.bitcast(builder.shl(builder.bitcast(vector, _INTEGERS), _SHIFT), _DOUBLES)

    result, generate = _lanewise(emit)
    return result(biased), generate


@_primitive
def floor_log2(typing: Any, value: Any) -> Any:
    """The exponent of a positive double."""

    def emit(builder: Any, vector: Any) -> Any:
        exponent = builder.lshr(builder.bitcast(vector, _INTEGERS), _SHIFT)
        bits = builder.or_(exponent, builder.bitcast(_DOUBLES([2.0**52] * LANES), _INTEGERS))
        return builder.fsub(builder.bitcast(bits, _DOUBLES), _DOUBLES([BIAS] * LANES))

    result, generate = _lanewise(emit)
    return result(value), generate
