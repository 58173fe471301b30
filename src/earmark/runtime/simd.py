"""A vector of 16 float32 lanes for Numba.

Every kernel gives one lane to each of 16 frames, so an algorithm reads as it would for a
single frame. LLVM maps the vector onto whatever the CPU has (AVX-512, AVX2 or NEON).
Lanes never mix, so a frame's result does not depend on its neighbours in a batch.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from earmark.runtime.compiling import inlined

LANES = 16
#: A vector inside a kernel. It has no Python counterpart.
Lanes: TypeAlias = Any

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _FLOATS)


_VECTOR = _LanesType()


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(0))


def _instruction(emit: Callable[..., Any], result: Any = _VECTOR) -> Any:
    """Wrap `emit(builder, *vectors)` as a function whose scalar arguments fill all lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    typers: dict[int, Any] = {
        1: lambda _, a: (result(a), generate),
        2: lambda _, a, b: (result(a, b), generate),
        4: lambda _, a, b, c, d: (result(a, b, c, d), generate),
    }
    return intrinsic(typers[emit.__code__.co_argcount - 1])


def _llvm(builder: Any, name: str, vector: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, [vector])


def _overload_arithmetic(name: str, *operators: Any) -> None:
    # "contract" lets a multiply and an add fuse, and permits no other reordering.
    apply = _instruction(lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"]))
    for python_operator in operators:

        @overload(python_operator, jit_options={"forceinline": True})
        def _(a, b):  # type: ignore[no-untyped-def]  # Numba wants matching signatures.
            return (lambda a, b: apply(a, b)) if _VECTOR in (a, b) else None


_overload_arithmetic("fadd", operator.add, operator.iadd)
_overload_arithmetic("fsub", operator.sub, operator.isub)
_overload_arithmetic("fmul", operator.mul, operator.imul)
_overload_arithmetic("fdiv", operator.truediv)

splat = _instruction(lambda _, a: a)
floor = _instruction(lambda builder, a: _llvm(builder, "floor", a))
maximum = _instruction(lambda ops, a, b: ops.select(ops.fcmp_ordered(">", a, b), a, b))
minimum = _instruction(lambda ops, a, b: ops.select(ops.fcmp_ordered("<", a, b), a, b))
#: where_less(a, b, c, d) is c in the lanes where a < b, and d in the others.
where_less = _instruction(lambda ops, a, b, c, d: ops.select(ops.fcmp_ordered("<", a, b), c, d))
#: An integer with bit i set if a > b in lane i.
lanes_above = _instruction(
    lambda ops, a, b: ops.zext(
        ops.bitcast(ops.fcmp_ordered(">", a, b), ir.IntType(LANES)), ir.IntType(64)
    ),
    types.int64,
)
_float_with_bits = _instruction(lambda ops, a: ops.bitcast(ops.fptosi(a, _INTS), _FLOATS))
_biased_exponent = _instruction(
    lambda ops, a: ops.sitofp(ops.lshr(ops.bitcast(a, _INTS), _INTS(23)), _FLOATS)
)


def _add_lanes(builder: Any, vector: Any) -> Any:
    for half in (8, 4, 2, 1):
        partners = _INTS([lane ^ half for lane in range(LANES)])
        vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, _INT(0))


#: The sum of all lanes, in a fixed order.
add_lanes = _instruction(_add_lanes, types.float32)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, row_type, column_type = signature.args[:3]
    array = context.make_array(array_type)(context, builder, values[0])
    index = [
        context.cast(builder, values[1], row_type, types.intp),
        context.cast(builder, values[2], column_type, types.intp),
    ]
    element = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(
        element, (_BYTES if array_type.dtype == types.int8 else _FLOATS).as_pointer()
    )


def _is_matrix(kind: Any, *elements: Any) -> bool:
    return bool(kind.dtype in (types.float32, *elements) and kind.ndim == 2 and kind.layout == "C")


def _load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        if matrix.dtype == types.int8:
            return builder.sitofp(builder.load(address, align=1, typ=_BYTES), _FLOATS)
        return builder.load(address, align=4, typ=_FLOATS)

    return (_VECTOR(matrix, row, column), generate) if _is_matrix(matrix, types.int8) else None


def _store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return (types.none(matrix, row, column, _VECTOR), generate) if _is_matrix(matrix) else None


def _prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, into_second_level, as_data = _INT(0), _INT(2), _INT(1)
        builder.call(function, [address, to_read, into_second_level, as_data])
        return context.get_dummy_value()

    return (types.none(matrix, row, column), generate) if _is_matrix(matrix) else None


#: prefetch(matrix, row, column) asks for that place to be cached. It may lie outside the matrix.
prefetch: Any = intrinsic(_prefetch)
#: load(matrix, row, column) reads 16 float32 or int8 values from there on, unchecked.
load: Any = intrinsic(_load)
#: store(matrix, row, column, vector) writes there.
store: Any = intrinsic(_store)


@inlined
def scratch(rows: int, columns: int = LANES) -> Any:
    """A zeroed matrix that starts on a cache line, so that no vector straddles two."""
    memory = np.zeros(rows * columns + LANES, np.float32)
    skip = (64 - np.int64(memory.ctypes.data) % 64) % 64 // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)


@inlined
def _power_of_two(whole: Lanes) -> Lanes:
    return _float_with_bits((whole + 127.0) * 8388608.0)


@inlined
def exp(x: Lanes) -> Lanes:
    """e**x for x <= 0, to about 3e-6 of its value. It stops at 2**-80, short of denormals."""
    twos = maximum(x * 1.4426950408889634, -80.0)
    whole = floor(twos + 0.5)
    r = twos - whole
    series = 0.0555041087 + r * (0.0096181291 + r * 0.0013333558)
    return (1.0 + r * (0.6931471806 + r * (0.2402265070 + r * series))) * _power_of_two(whole)


@inlined
def log(x: Lanes) -> Lanes:
    """The natural logarithm of positive x, by the series for 2 atanh((m - 1) / (m + 1))."""
    whole = _biased_exponent(x * 1.4142135623730951) - 127.0
    mantissa = x * _power_of_two(0.0 - whole)
    r = (mantissa - 1.0) / (mantissa + 1.0)
    r2 = r * r
    return whole * 0.6931471805599453 + r * (2.0 + r2 * (2 / 3 + r2 * (2 / 5 + r2 * (2 / 7))))
