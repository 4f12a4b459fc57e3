"""The negative binomial with mean m and variance ``m + dispersion m^2``.

Cells are written in ``size = 1 / dispersion`` and ``log_odds = log m + log dispersion``. The log
probability is ``kernel + normaliser - log(count!)``; only the kernel depends on the mean.
"""

from taxodyn.numerics import vector
from taxodyn.numerics.jit import compiled
from taxodyn.numerics.lanes import where

# Below this a count is as good as Poisson, and the normaliser would lose its digits.
LEAST_LOG_DISPERSION = -14.0


@compiled(inline=True)
def kernel(count: float, size: float, log_odds: float) -> float:
    """``count log p + size log(1 - p)``, as terms of one sign so that large counts do not cancel."""
    tail = vector.log1p(vector.exp(-abs(log_odds)))
    slope = where(log_odds, size, count)
    return -(count + size) * tail - slope * abs(log_odds)


@compiled(inline=True)
def score(count: float, size: float, log_odds: float) -> float:
    """The derivative of the log probability in the log mean."""
    return (count + size) / (1.0 + vector.exp(log_odds)) - size


@compiled(inline=True)
def normaliser(count: float, size: float) -> float:
    """``log Gamma(count + size) - log Gamma(size)``; a loop at one size computes the second once."""
    return vector.log_gamma(count + size) - vector.log_gamma(size)


@compiled(inline=True)
def log_probability(count: float, log_mean: float, log_dispersion: float) -> float:
    """The whole log probability of one count."""
    size = vector.exp(-log_dispersion)
    constant = normaliser(count, size) - vector.log_gamma(count + 1.0)
    return kernel(count, size, log_mean + log_dispersion) + constant
