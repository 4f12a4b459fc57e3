"""Priors on positive numbers, written as text such as ``gamma(2.5, 10)``, and their compiled density."""

import math
import re
from collections.abc import Callable

import numpy as np

from taxodyn.errors import InputError
from taxodyn.numerics.jit import Floats, compiled

Hyperprior = str | float
"""``log-normal(mean of the log, its sd)``, ``half-normal(scale)``, ``gamma(shape, rate)``,
``inverse-gamma(shape, scale)`` on the square of the number, or a fixed value."""

# All four give x, the log of the number, the log density
# -precision (x - centre)^2 / 2 + slope x - weight exp(power x). A fixed x is its centre.
FREE, CENTRE, PRECISION, SLOPE, WEIGHT, POWER = range(6)
_FAMILIES: dict[tuple[str, int], Callable[..., tuple[float, ...]]] = {
    ("log-normal", 2): lambda mean, sd: (mean, sd**-2, 0, 0, 0),
    ("half-normal", 1): lambda scale: (math.log(scale / 2), 0, 1, 0.5 / scale**2, 2),
    ("gamma", 2): lambda shape, rate: (math.log(shape / rate), 0, shape, rate, 1),
    ("inverse-gamma", 2): lambda shape, scale: (0.5 * math.log(scale / shape), 0, -2 * shape, scale, -2),
}
LARGEST = 1e12


def coefficients(prior: Hyperprior, name: str) -> Floats:
    """The numbers that `log_density` takes, for the setting ``name``. ``CENTRE`` is a typical value."""
    if not isinstance(prior, str):
        if 1 / LARGEST <= prior <= LARGEST:
            return np.array([0, math.log(prior), 0, 0, 0, 0], float)
    elif match := re.fullmatch(r"\s*([a-z-]+)\s*\((.*)\)\s*", prior):
        try:
            numbers = [float(text) for text in match[2].split(",")]
        except ValueError:
            numbers = []
        family = _FAMILIES.get((match[1], len(numbers)))
        logged = match[1] == "log-normal"
        if family and all(1 / LARGEST <= x <= LARGEST for x in numbers[logged:]):
            row = np.array([1, *family(*numbers)], np.float64)
            if abs(row[CENTRE]) <= math.log(LARGEST):
                return row
    raise InputError(
        f"{name} is {prior!r}. Give a positive number, or one of log-normal(mean of the log, sd), "
        "half-normal(scale), gamma(shape, rate) and inverse-gamma(shape, scale), from 1e-12 to 1e12."
    )


def stated(name: str, prior: Hyperprior) -> str:
    """The prior as a line of the model's statement."""
    if not isinstance(prior, str):
        return f"{name} = {prior:g}"
    return f"{name}{'^2' if 'inverse' in prior else ''} ~ {prior.strip()}"


@compiled
def log_density(prior: Floats, x: float) -> float:
    """The log density, up to a constant, of the log ``x`` of a number with these `coefficients`."""
    normal = -0.5 * prior[PRECISION] * (x - prior[CENTRE]) ** 2
    return normal + prior[SLOPE] * x - prior[WEIGHT] * math.exp(prior[POWER] * x)


@compiled(internal=True)
def log_density_slope(prior: Floats, x: float) -> float:
    """The slope of `log_density`."""
    pull = prior[WEIGHT] * prior[POWER] * math.exp(min(prior[POWER] * x, 700.0))
    return prior[SLOPE] - prior[PRECISION] * (x - prior[CENTRE]) - pull
