"""A numba type for sixteen numbers that move together, one for each problem being solved.

It is a plain LLVM vector, so it becomes one AVX-512 register, two of AVX2 or four of NEON.
`+ - * /` work lane by lane, and a scalar operand applies to every lane. An array with one axis
has a single lane, so that one formula serves both the folds and the final fit.

numba's cache does not watch this file: after a change here, touch the files that import it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

# Callers leave out an intrinsic's first argument, which a type checker can't know.
intrinsic: Callable[..., Any] = extending.intrinsic

LANES = 16
# Such kernels allocate nothing, and without reference counts an array is free to pass around.
ON_LANES = {"_nrt": False, "error_model": "numpy"}
_CACHE_LINE = 64
_LARGEST_EXPONENT = {32: 80.0, 64: 700.0}


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class Lanes(types.Type):
    def __init__(self, array: Any) -> None:
        self.dtype = array.dtype
        self.width = LANES if array.ndim > 1 else 1
        super().__init__(f"Lanes({self.dtype}, {self.width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Lanes(array_type))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row], inbounds=True)


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if given == lanes:
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    scalar = context.cast(builder, value, given, lanes.dtype)
    first = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, lanes.width)(None))


@intrinsic
def get(_: Any, array: Any, row: Any) -> Any:
    """One row of a C-contiguous array whose last axis is the lanes."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return Lanes(array)(array, types.intp), generate


@intrinsic
def put(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Store `value` where `get` would read it."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        vector = _as_lanes(context, builder, values[2], value, Lanes(array))
        builder.store(vector, _address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, value), generate


@intrinsic
def zeros_like(_: Any, array: Any) -> Any:
    """Zero in every lane, in the precision of `array`."""

    def generate(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return Lanes(array)(array), generate


@intrinsic
def prefetch(_: Any, array: Any, ahead: Any) -> Any:
    """Start to load what lies `ahead` bytes past the start of `array`; any address is safe."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, types.intp), generate


@intrinsic
def has_wide_registers(_: Any) -> Any:
    """Whether the code is compiled for AVX-512, where a register holds all the lanes."""

    def generate(context: Any, *_: Any) -> Any:
        return cgutils.bool_t("+avx512f" in context.codegen().magic_tuple()[2])

    return types.boolean(), generate


def _on_lanes(emit: Callable[..., Any], result: Any = None) -> Callable[..., Any]:
    """The typing and code of an operation whose operands are lanes, or scalars beside lanes."""

    def define(*operands: Any) -> Any:
        lanes = next((each for each in operands if isinstance(each, Lanes)), None)
        if lanes is None:
            return None

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            pairs = zip(values, operands, strict=True)
            return emit(builder, *(_as_lanes(context, builder, *pair, lanes) for pair in pairs))

        return (result or lanes)(*operands), generate

    return define


def _binary(emit: Callable[..., Any], result: Any = None) -> Any:
    return intrinsic(lambda _, a, b: _on_lanes(emit, result)(a, b))


def _choose(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _any_above(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(a.type.count))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _unary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a: _on_lanes(emit)(a))


def _bits(value: Any) -> int:
    return 32 if isinstance(value.type.element, ir.FloatType) else 64


def _library(builder: Any, name: str, value: Any) -> Any:
    kind = ir.FunctionType(value.type, [value.type])
    name = f"llvm.{name}.v{value.type.count}f{_bits(value)}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])


def _polynomial(builder: Any, x: Any, *highest_first: Any) -> Any:
    total, *rest = (x.type(each) if isinstance(each, float) else each for each in highest_first)
    for term in rest:
        total = builder.fadd(builder.fmul(total, x, flags=["contract"]), term, flags=["contract"])
    return total


def _exp(builder: Any, x: Any) -> Any:
    """In single precision, 2ᵏ times a series in x − k ln 2, since libm takes each lane alone."""
    top, bottom = (x.type(sign * _LARGEST_EXPONENT[_bits(x)]) for sign in (1, -1))
    x = _choose(builder, x, top, top, x)
    x = _choose(builder, bottom, x, bottom, x)
    if _bits(x) == 64:
        return _library(builder, "exp", x)
    whole = ir.VectorType(cgutils.int32_t, x.type.count)
    rounder = 1.5 * 2**23 + 127  # leaves k, with the exponent's bias, in the lowest bits
    rounded = _polynomial(builder, x, 1 / math.log(2), rounder)
    rest = _polynomial(builder, builder.fsub(rounded, x.type(rounder)), -math.log(2), x)
    # Pairs of terms are independent, which shortens the chain that each row waits for.
    pairs = (
        _polynomial(builder, rest, *(1 / math.factorial(j) for j in (k + 1, k))) for k in (4, 2, 0)
    )
    series = _polynomial(builder, builder.fmul(rest, rest), 1 / 720, *pairs)
    power = builder.shl(builder.bitcast(rounded, whole), whole(23))
    return builder.fmul(series, builder.bitcast(power, x.type))


def _log(builder: Any, x: Any) -> Any:
    """In single precision, k ln 2 plus a series in (m − 1)/(m + 1), for x = 2ᵏm with m near 1."""
    if _bits(x) == 64:
        return _library(builder, "log", x)
    whole = ir.VectorType(cgutils.int32_t, x.type.count)
    bits = builder.bitcast(x, whole)
    root_half = int(np.float32(0.5**0.5).view(np.int32))
    k = builder.ashr(builder.sub(bits, whole(root_half)), whole(23))
    m = builder.bitcast(builder.sub(bits, builder.shl(k, whole(23))), x.type)
    s = builder.fdiv(builder.fsub(m, x.type(1.0)), builder.fadd(m, x.type(1.0)))
    series = _polynomial(builder, builder.fmul(s, s), 2 / 7, 2 / 5, 2 / 3, 2.0)
    return _polynomial(builder, builder.sitofp(k, x.type), math.log(2), builder.fmul(s, series))


sqrt = _unary(lambda builder, a: _library(builder, "sqrt", a))
absolute = _unary(lambda builder, a: _library(builder, "fabs", a))
exp = _unary(_exp)  # stays finite and above zero
log = _unary(_log)  # of a finite number above zero
maximum = _binary(lambda builder, a, b: _choose(builder, a, b, a, b))
minimum = _binary(lambda builder, a, b: _choose(builder, b, a, a, b))
any_above = _binary(_any_above, types.boolean)
# if_above(a, b, then, otherwise) is `then` in the lanes where a > b.
if_above = intrinsic(lambda _, a, b, then, otherwise: _on_lanes(_choose)(a, b, then, otherwise))


def _define_arithmetic(name: str, instruction: str) -> None:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        # "contract" lets a product and a sum fuse, and allows no other reordering.
        return getattr(builder, instruction)(a, b, flags=["contract"])

    define = _on_lanes(emit)

    def result_type(a: Any, b: Any) -> Any:
        found = define(a, b)
        return found and found[0].return_type

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return define(*signature.args)[1](context, builder, signature, values)

    for operation in (getattr(operator, name), getattr(operator, f"i{name}")):
        type_callable(operation)(lambda _: result_type)
        for operands in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(operation, *operands)(generate)


for _names in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_arithmetic(*_names)
