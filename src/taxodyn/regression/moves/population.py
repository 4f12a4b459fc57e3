"""The typical value and the spread of each scale, with the taxa's values held fixed."""

import math

from taxodyn.numerics import lanes, random
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import view, where
from taxodyn.numerics.random import Words
from taxodyn.regression import hyperpriors
from taxodyn.regression.state import SPREAD, TYPICAL

_STREAM = 1
_STEPS = 8
# The number of taxa, and the mean and the variance of their values.
Moments = tuple[int, float, float]


@compiled(internal=True)
def _log_target(priors: Floats, moments: Moments, now: Floats, row: int, x: float) -> float:
    """Of one scale's typical value and spread as they are ``now``, but with ``x`` in this ``row``."""
    taxa, mean, variance = moments
    typical, spread = (x, now[SPREAD]) if row == TYPICAL else (now[TYPICAL], x)
    misfit = (variance + (typical - mean) ** 2) * math.exp(-2.0 * spread)
    return hyperpriors.log_density(priors[row], x) - taxa * (spread + 0.5 * misfit)


@compiled(internal=True)
def _mode(priors: Floats, moments: Moments, now: Floats, row: int, width: float) -> float:
    """Near the peak of `_log_target`, by parabolas. It must not depend on ``now[row]``."""
    _, mean, variance = moments
    x = mean if row == TYPICAL else 0.5 * math.log(variance + (now[TYPICAL] - mean) ** 2 + 1e-300)
    for _ in range(2):
        low = _log_target(priors, moments, now, row, x - width)
        high = _log_target(priors, moments, now, row, x + width)
        x += 0.5 * width * (high - low) / (2.0 * _log_target(priors, moments, now, row, x) - low - high)
    return x


@compiled
def update_population(
    key: Words,
    number: int,
    stream: Words,
    population: Floats,
    priors: Floats,
    scales: Floats,
    present: Floats,
    taxa: int,
    mirrored: bool,
) -> None:
    """Each free entry of ``population``, given the taxa's scales: Metropolis steps on their two moments.

    If ``mirrored``, each takes one step, to the other side of its mode. The taxa then have further to follow,
    which hastens the slow exchange between them and their population. ``number`` counts a sweep's calls.
    """
    random.reopen(stream, key, _STREAM, number)
    values, counted = view(scales), view(present)
    for h in range(population.shape[1]):
        now, prior, total, squares = population[:, h], priors[:, h], 0.0, 0.0
        for b in range(len(values)):
            distance = where(counted[b, 0], values[b, h] - now[TYPICAL], 0.0)
            total += lanes.across(distance)
            squares += lanes.across(distance * distance)
        moments = taxa, now[TYPICAL] + total / taxa, max(squares / taxa - (total / taxa) ** 2, 0.0)
        for turn in range(2 if mirrored else 2 * _STEPS):
            row = turn % 2
            if not prior[row, hyperpriors.FREE]:
                continue
            sd = (math.exp(now[SPREAD]) if row == TYPICAL else 0.7) / math.sqrt(taxa)
            if mirrored:
                trial = 2.0 * _mode(prior, moments, now, row, 1.5 * sd) - now[row]
            else:
                trial = now[row] + 2.4 * sd * random.normal(stream)
            current = _log_target(prior, moments, now, row, now[row])
            if random.accepts(stream, _log_target(prior, moments, now, row, trial) - current):
                now[row] = trial
