"""Elementary functions without branches or library calls, so that loops over them are vectorised.

Each takes a float or `lanes`, and is accurate to about 1e-13, relative, or in singles to 2e-7. None checks
its domain.
"""

import math

from taxodyn.numerics import lanes
from taxodyn.numerics.float_bits import clamped, exponent, floor, mantissa, power_of_two
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import where

_LOG_2 = math.log(2.0)
_ROOT_2 = math.sqrt(2.0)
HALF_LOG_2PI = 0.5 * math.log(2.0 * math.pi)
# The log of a factor that is as good as zero, and whose square is still a normal single: denormals are slow.
NEGLIGIBLE = -30.0


@compiled(inline=True)
def is_single(x: float) -> bool:
    """Whether x is lanes of singles. That is known when compiling, so a branch on it is free."""
    return lanes.width(x) > lanes.WIDTH


@compiled(inline=True)
def roomy(x: float) -> float:
    """How large a running product of this kind may grow, with room left for a few more factors."""
    return 1e12 if is_single(x) else 1e100


@compiled(inline=True)
def _exp_parts(x: float) -> tuple[float, float]:
    """A small number and a power of two: ``exp(x) = (1 + small) * power``."""
    x = clamped(x)
    whole = floor(x * (1.0 / _LOG_2) + 0.5)
    r = x - whole * _LOG_2
    r2 = r * r
    middle = 1 / 24 + r * (1 / 120)
    if is_single(x):
        middle += r2 * (1 / 720)
    else:
        high = (1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800 + r * (1 / 39916800))
        middle += r2 * ((1 / 720 + r * (1 / 5040)) + r2 * high)
    return r + r2 * ((1 / 2 + r * (1 / 6)) + r2 * middle), power_of_two(whole)


@compiled(inline=True)
def exp(x: float) -> float:
    """``exp(x)``, with x clamped to [-700, 700], or in singles to [-87, 87]."""
    small, power = _exp_parts(x)
    return small * power + power


@compiled(inline=True)
def expm1(x: float) -> float:
    """``exp(x) - 1``, clamped as `exp` is. Only lanes keep its digits near zero."""
    small, power = _exp_parts(x)
    return small * power + (power - 1.0)


@compiled(inline=True)
def _twice_atanh(s: float) -> float:
    """``log((1 + s) / (1 - s))`` for ``|s| <= 0.172``."""
    s2 = s * s
    s4 = s2 * s2
    low = (2.0 + s2 * (2 / 3)) + s4 * (2 / 5 + s2 * (2 / 7))
    high = (2 / 9 + s2 * (2 / 11)) + s4 * (2 / 13 + s2 * (2 / 15))
    return s * (low if is_single(s) else low + s4 * s4 * high)


@compiled(inline=True)
def log(x: float) -> float:
    """``log(x)`` for a positive, finite, normal x."""
    near_one = mantissa(x)
    return exponent(x) * _LOG_2 + _twice_atanh((near_one - 1.0) / (near_one + 1.0))


@compiled(inline=True)
def log1p(x: float) -> float:
    """``log(1 + x)`` for x in [0, 1]."""
    halved = where(x - (_ROOT_2 - 1.0), 1.0, 0.0)
    return _twice_atanh((x - halved) / (x + halved + 2.0)) + halved * _LOG_2


@compiled(inline=True)
def log1p_wide(x: float) -> float:
    """``log(1 + x)`` for any finite x from -1/2 up. Only lanes keep its digits near zero."""
    whole = exponent(1.0 + x)
    power = power_of_two(whole)
    return whole * _LOG_2 + _twice_atanh((x - (power - 1.0)) / (x + (power + 1.0)))


@compiled(inline=True)
def stirling_error(w: float) -> float:
    """What Stirling's formula leaves out of ``log(Gamma(1 / w))``, for w up to 1: a fit within 1e-7."""
    return w * (1 / 12 + w * w * (-2.8053986e-3 + w * (1.4440593e-4 + w * (6.1758054e-4 - w * 2.2850373e-4))))


@compiled(inline=True)
def log_gamma(x: float) -> float:
    """``log(Gamma(x))`` for positive x: Stirling's series, eight steps up where x is small."""
    small = 8.0 - x
    ends = x * (x + 7.0)
    steps = where(small, ends * (ends + 6.0) * (ends + 10.0) * (ends + 12.0), 1.0)
    z = where(small, x + 8.0, x)
    w = 1.0 / z
    w2 = w * w
    series = w * (1 / 12 - w2 * (1 / 360 - w2 * (1 / 1260 - w2 * (1 / 1680 - w2 * (1 / 1188)))))
    return (z - 0.5) * log(z) - z + HALF_LOG_2PI + series - log(steps)


@compiled
def acceptance(log_ratio: float) -> float:
    """The probability that a proposal with this log ratio is accepted; zero if it is NaN."""
    return where(log_ratio + 50.0, exp(min(log_ratio, 0.0)), 0.0)


@compiled(inline=True)
def dot(a: Floats, b: Floats) -> float:
    """Inner product over the length of ``a``; cheaper than BLAS at these sizes."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled(inline=True)
def assign(target: Floats, source: Floats) -> None:
    """``target[:] = source[:len(target)]``, without the overlap check that would allocate."""
    for i in range(len(target)):
        target[i] = source[i]
