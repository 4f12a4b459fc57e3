"""The pieces of `vector`'s exp and log, for a float or `lanes`.

``x = mantissa(x) * power_of_two(exponent(x))``, with the mantissa between the square roots of 1/2 and 2.
``clamped(x)`` is where ``exp`` is a normal number, within 700 of zero for doubles; or NaN if x is.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from taxodyn.numerics.lane_type import FUSE, kind_among, llvm_call, precision_of
from taxodyn.numerics.lanes import WIDTH

_ROOT_HALF = math.sqrt(0.5)


def _of_either(emit: Callable[..., Any], plain: Callable[[float], float]) -> Any:
    """A function that compiles to ``emit(builder, x, format)``, and is ``plain`` with the JIT off."""

    @intrinsic
    def function(context: Any, x: Any) -> Any:
        kind = kind_among(x, otherwise=types.float64)
        return kind(kind), lambda _, builder, __, values: emit(builder, *values, precision_of(*values))

    return function if WIDTH > 1 else plain


def _like(x: Any, value: float) -> Any:
    return x.type([value] * x.type.count if isinstance(x.type, ir.VectorType) else value)


def _words(builder: Any, x: Any) -> Any:
    word = ir.IntType(precision_of(x).bits)
    return builder.bitcast(
        x, ir.VectorType(word, x.type.count) if isinstance(x.type, ir.VectorType) else word
    )


def _bits_of(value: float, number: np.finfo) -> int:
    return int(np.array(value, number.dtype).view(f"i{number.dtype.itemsize}"))


def _shifter(number: np.finfo) -> float:
    """Adding this leaves an integer, plus the exponent's bias, in the low bits. AVX2 cannot convert one."""
    return 2.0**number.nmant + number.maxexp - 1.0


def _power_of_two(builder: Any, whole: Any, number: np.finfo) -> Any:
    words = _words(builder, builder.fadd(whole, _like(whole, _shifter(number)), flags=FUSE))
    return builder.bitcast(builder.shl(words, _like(words, number.nmant)), whole.type)


def _rebased(builder: Any, x: Any, number: np.finfo) -> Any:
    """The bits of x, so that the exponent changes at the square root of two."""
    words = _words(builder, x)
    return builder.add(words, _like(words, _bits_of(1.0, number) - _bits_of(_ROOT_HALF, number)))


def _exponent(builder: Any, x: Any, number: np.finfo) -> Any:
    words = _rebased(builder, x, number)
    biased = builder.lshr(words, _like(words, number.nmant))
    shifted = builder.or_(biased, _like(words, _bits_of(2.0**number.nmant, number)))
    return builder.fsub(builder.bitcast(shifted, x.type), _like(x, _shifter(number)), flags=FUSE)


def _mantissa(builder: Any, x: Any, number: np.finfo) -> Any:
    words = _rebased(builder, x, number)
    fraction = builder.and_(words, _like(words, 2**number.nmant - 1))
    return builder.bitcast(builder.add(fraction, _like(words, _bits_of(_ROOT_HALF, number))), x.type)


def _clamped(builder: Any, x: Any, number: np.finfo) -> Any:
    most = 700.0 if number.bits == 64 else 87.0
    for comparison, limit in (("<", _like(x, -most)), (">", _like(x, most))):
        x = builder.select(builder.fcmp_ordered(comparison, x, limit), limit, x)
    return x


clamped = _of_either(_clamped, lambda x: min(max(x, -700.0), 700.0))
floor = _of_either(lambda builder, x, _: llvm_call(builder, "floor", x), np.floor)
power_of_two = _of_either(_power_of_two, lambda whole: 2.0**whole)
exponent = _of_either(_exponent, lambda x: math.frexp(x * _ROOT_HALF)[1])
mantissa = _of_either(_mantissa, lambda x: math.ldexp(x, -exponent(x)))
