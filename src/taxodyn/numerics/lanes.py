"""Numbers that fill a SIMD register, so that one recursion serves many taxa at once.

A Kalman filter or a Cholesky factorisation waits on its own last result, and cannot be vectorised
along itself. Taxa that share their samples run the same steps, so they are vectorised across
instead: Numba specialises the ordinary scalar source for this type, and each operation becomes one
SIMD instruction. Lanes are `WIDTH` doubles, or twice as many singles, as the array that they are read
from. With the JIT off, there is one lane, a plain double.

Comparisons serve only the guards of that scalar source: ``a > b`` if it holds in any lane,
``a < b`` if it holds in all. Anything that decides a lane's result goes through `where`.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic, is_jitted
from numpy.typing import DTypeLike, NDArray

from taxodyn.numerics import random
from taxodyn.numerics.jit import compiled
from taxodyn.numerics.lane_type import DOUBLES, REGISTER_BYTES, SINGLES, kind_among
from taxodyn.numerics.random import Words

WIDTH = DOUBLES.width if is_jitted(random.uniform) else 1
SINGLE = np.float32 if WIDTH > 1 else np.float64
Singles = NDArray[Any]  # in annotations: an array of those
Lanes = Any  # one register of numbers
LaneArray = Any  # and an array of them


def width_of(dtype: DTypeLike) -> int:
    """How many numbers of this type are read at once."""
    return WIDTH * 8 // np.dtype(dtype).itemsize


def _is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, types.BaseNamedTuple)


def _viewed_type(kind: Any) -> Any:
    if _is_named_tuple(kind):
        return types.BaseTuple.from_types([_viewed_type(part) for part in kind], kind.instance_class)
    if kind.layout != "C" or kind.dtype not in (types.float64, types.float32):
        raise TypingError(f"Only C-contiguous float arrays can be read as lanes, not {kind}.")
    return types.Array(DOUBLES if kind.dtype == types.float64 else SINGLES, kind.ndim, "C", aligned=False)


def _viewed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    result = _viewed_type(kind)
    if _is_named_tuple(kind):
        parts = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(builder, result, [_viewed(context, builder, *part) for part in parts])
    source = context.make_array(kind)(context, builder, value)
    target = context.make_array(result)(context, builder)
    shape = cgutils.unpack_tuple(builder, source.shape)
    size = shape[0].type(REGISTER_BYTES)
    context.populate_array(
        target,
        data=builder.bitcast(source.data, target.data.type),
        shape=[*shape[:-1], builder.sdiv(shape[-1], size.type(result.dtype.width))],
        strides=[*cgutils.unpack_tuple(builder, source.strides)[:-1], size],
        itemsize=size,
        meminfo=None,
    )
    return target._getvalue()


@intrinsic
def _view(context: Any, kind: Any) -> Any:
    return _viewed_type(kind)(kind), lambda context, builder, _, values: _viewed(
        context, builder, kind, *values
    )


@intrinsic
def _where(context: Any, sign: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", values[0], values[0].type(None)), *values[1:])

    kind = kind_among(sign, a, b, otherwise=types.float64)
    return kind(kind, kind, kind), emit


@intrinsic
def _pick(context: Any, x: Any, lane: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.cast(builder, builder.extract_element(*values), kind.element, types.float64)

    kind = kind_among(x, otherwise=DOUBLES)
    return types.float64(kind, types.intp), emit


@intrinsic
def _put(context: Any, x: Any, value: Any, lane: Any) -> Any:
    kind = kind_among(x, otherwise=DOUBLES)
    return kind(kind, kind.element, types.intp), lambda _, builder, __, values: builder.insert_element(
        *values
    )


@intrinsic
def _width(context: Any, x: Any) -> Any:
    width = kind_among(x, otherwise=DOUBLES).width
    return types.intp(x), lambda context, *_: context.get_constant(types.intp, width)


# view(array): a C-contiguous float array whose last axis, a register at a time, is read as lanes;
# or a named tuple of such arrays.
# where(sign, a, b): a in the lanes where sign is positive, b where it is not, or is NaN. Takes floats too.
# pick(x, lane): one lane's value. put(x, value, lane): x with that lane replaced.
# width(x): its number of lanes, known when compiling. For these three, a float is read as doubles.
view: Any = _view if WIDTH > 1 else lambda array: array
where: Any = _where if WIDTH > 1 else lambda sign, a, b: a if sign > 0 else b
pick: Any = _pick if WIDTH > 1 else lambda x, lane: x
put: Any = _put if WIDTH > 1 else lambda x, value, lane: value
width: Any = _width if WIDTH > 1 else lambda x: 1


@compiled(internal=True)
def normal(stream: Words, like: Lanes = 0.0) -> Lanes:
    """Independent standard normals, of the same kind as ``like``."""
    x = like
    for lane in range(width(like)):
        x = put(x, random.normal(stream), lane)
    return x


@compiled(internal=True)
def uniform(stream: Words, like: Lanes = 0.0) -> Lanes:
    """Independent uniforms on (0, 1), of the same kind as ``like``. A single may round to 1."""
    x = like
    for lane in range(width(like)):
        x = put(x, random.uniform(stream), lane)
    return x


@compiled(inline=True)
def across(x: Lanes) -> float:
    """The sum of the lanes."""
    result = 0.0
    for lane in range(width(x)):
        result += pick(x, lane)
    return result


@compiled(internal=True)
def verdict(stream: Words, log_ratio: Lanes) -> Lanes:
    """Each lane's Metropolis-Hastings decision: 1 to accept, 0 to refuse, as `where` takes it."""
    x = log_ratio
    for lane in range(width(x)):
        x = put(x, 1.0 if random.accepts(stream, pick(log_ratio, lane)) else 0.0, lane)
    return x


@compiled
def total(values: LaneArray) -> Lanes:
    """The sum of an array of lanes, lane by lane."""
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result


@compiled
def keep(accepted: Lanes, target: LaneArray, proposal: LaneArray) -> None:
    """Copy ``proposal`` into ``target`` in the accepted lanes."""
    for i in range(len(target)):
        target[i] = where(accepted, proposal[i], target[i])


def zeros(*shape: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An array that starts on a cache line, so that no load of lanes straddles two."""
    buffer = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + REGISTER_BYTES, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % REGISTER_BYTES)
