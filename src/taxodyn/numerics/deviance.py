"""The negative binomial about each count's best mean, which keeps its digits in single precision.

`negative_binomial`'s terms grow with the counts, and cancel. Here the log probability is
``kernel + normaliser`` up to a constant of the count, and both stay small wherever the fit is good.
A cell's *best* mean is its count, or 1 for a count of zero; ``log_ratio`` is the log of its mean over that.
"""

from taxodyn.numerics import vector
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import where

# A mean this many logs from its best is as good as zero or infinite, and a single still holds it.
_FARTHEST = 60.0


@compiled(inline=True, internal=True)
def log_best(count: float) -> float:
    """The log of the best mean."""
    return vector.log(max(count, 1.0))


@compiled(inline=True, internal=True)
def rarer_share(count: float, size: float) -> float:
    """At the best mean, the smaller of the chances of success and failure; negative if that is failure."""
    best = max(count, 1.0)
    return where(best - size, -size, best) / (best + size)


@compiled(inline=True, internal=True)
def _from_rarer(count: float, size: float, rarer: float, log_ratio: float) -> tuple[float, float, float]:
    """The rarer outcome's number, the log of its odds' growth, and the growth of the two outcomes' sum."""
    step = min(_FARTHEST, where(rarer, log_ratio, -log_ratio))
    return where(rarer, count, size), step, abs(rarer) * vector.expm1(step)


@compiled(inline=True, internal=True)
def kernel(count: float, size: float, rarer: float, log_ratio: float) -> float:
    """The log probability, less that at the best mean."""
    number, step, growth = _from_rarer(count, size, rarer, log_ratio)
    return number * step - (count + size) * vector.log1p_wide(growth)


@compiled(inline=True, internal=True)
def score(count: float, size: float, rarer: float, log_ratio: float) -> float:
    """The derivative of `kernel` in the log mean."""
    number, _, growth = _from_rarer(count, size, rarer, log_ratio)
    slope = number - (count + size) * (abs(rarer) + growth) / (1.0 + growth)
    return where(rarer, slope, -slope)


@compiled(internal=True)
def size_terms(size: float) -> tuple[float, float]:
    """What `normaliser` needs of a size, so that a loop at one size computes it once."""
    return vector.stirling_rest(size), -size * vector.log1p_wide(1.0 / size)


@compiled(inline=True, internal=True)
def normaliser(count: float, size: float, terms: tuple[float, float]) -> float:
    """The log probability at the best mean, up to a constant of the count."""
    return where(count, vector.stirling_rest(count + size) - terms[0], terms[1])


@compiled(internal=True)
def kernel_sum(counts: Floats, sizes: Floats, rarer: Floats, log_ratios: Floats, shift: Floats) -> float:
    """The kernel summed over the cells of ``counts``, at ``log_ratios + shift``."""
    total = 0.0
    for i in range(len(counts)):
        total += kernel(counts[i], sizes[i], rarer[i], log_ratios[i] + shift[i])
    return total
