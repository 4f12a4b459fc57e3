"""One series' level and steady trend, on top of a `drift` that has no level of its own.

``residual = level + trend * position + drift + noise``, where level and trend are normal about zero.
Everything is as in `drift`, but that n cells have n + 2 innovations: the level's and the trend's are last.
The line is taken out before the drift is filtered, so single precision loses no digits to a high level.
"""

import math

import numpy as np

from taxodyn.numerics import drift, vector
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import where

# Rows that follow the drift's, in a smoother with room for `LEAST_CELLS`. The caller fills POSITION.
# A residual's sums with the two rows of weights are its b: the posterior means of level and trend, whitened.
POSITION, LEVEL_WEIGHT, TREND_WEIGHT, SCALARS, ROWS = range(drift.ROWS, drift.ROWS + 5)
# In the SCALARS row: the prior, and the Cholesky factor of the precision in the prior's units.
LEVEL_SD, TREND_SD, _LEVEL_ROOT, _TILT, _TREND_ROOT, LEAST_CELLS = range(6)
Sums = tuple[float, float, float, float]


@compiled(internal=True)
def prepare(smoother: Floats, n: int, level_sd: float, trend_sd: float) -> None:
    """Add the line to a smoother that `drift.prepare` has filled."""
    ones, slopes = smoother[drift.LEVEL_LOAD], smoother[TREND_WEIGHT]
    drift.whiten_one(smoother, smoother[POSITION], slopes, 0, n)
    flat = mixed = steep = 0.0
    for t in range(n):
        flat += ones[t] * ones[t]
        mixed += ones[t] * slopes[t]
        steep += slopes[t] * slopes[t]
    level_root = math.sqrt(1.0 + level_sd * level_sd * flat)
    level_unit = level_sd / level_root
    tilt = level_unit * trend_sd * mixed
    trend_root = math.sqrt(1.0 + max(trend_sd * trend_sd * steep - tilt * tilt, 0.0))
    trend_unit, overlap = trend_sd / trend_root, tilt / trend_root
    # Whitening, transposed.
    level_later = trend_later = 0.0
    for t in range(n - 1, -1, -1):
        gain, memory, decay = smoother[drift.GAIN, t], smoother[drift.MEMORY, t], smoother[drift.DECAY, t]
        level = level_unit * ones[t] * smoother[drift.SCALE, t]
        trend = trend_unit * slopes[t] * smoother[drift.SCALE, t] - overlap * level
        smoother[LEVEL_WEIGHT, t], slopes[t] = level + gain * level_later, trend + gain * trend_later
        level_later, trend_later = memory * level_later - decay * level, memory * trend_later - decay * trend
    scalars = smoother[SCALARS]
    scalars[LEVEL_SD], scalars[TREND_SD] = level_sd, trend_sd
    scalars[_LEVEL_ROOT], scalars[_TILT], scalars[_TREND_ROOT] = level_root, tilt, trend_root
    smoother[drift.SCALARS, drift.LOG_NORMALISER] -= vector.log(level_root * trend_root)


@compiled(inline=True, internal=True)
def has_path(smoother: Floats) -> bool:
    """Whether there is any level, trend or drift. Otherwise the cells are independent, and much cheaper."""
    return smoother[drift.GAIN, 0] + smoother[SCALARS, LEVEL_SD] + smoother[SCALARS, TREND_SD] > 0.0


@compiled(inline=True, internal=True)
def _estimate(smoother: Floats, column: Floats, first: int, n: int) -> tuple[float, float]:
    """The b of a column that is zero before ``first``."""
    level = trend = 0.0
    for t in range(np.uint64(first), np.uint64(n)):
        level += smoother[LEVEL_WEIGHT, t] * column[t]
        trend += smoother[TREND_WEIGHT, t] * column[t]
    return level, trend


@compiled(internal=True)
def whiten(smoother: Floats, column: Floats, out: Floats, first: int, n: int) -> None:
    """Whiten a column that is zero before ``first`` into ``out[first:n]``, and put its b after that.

    Two columns' product under the inverse covariance is that of the cells, less that of their b.
    """
    if has_path(smoother):
        drift.whiten_one(smoother, column, out, first, n)
        out[n], out[n + 1] = _estimate(smoother, column, first, n)
    else:
        for t in range(np.uint64(first), np.uint64(n)):
            out[t] = column[t] * smoother[drift.SCALE, t]
        out[n] = out[n + 1] = 0.0


@compiled(inline=True, internal=True)
def _shift(smoother: Floats, values: Floats, level: float, trend: float, out: Floats) -> None:
    for t in range(len(values)):
        out[t] = values[t] + (level + trend * smoother[POSITION, t])


@compiled(internal=True)
def carry(
    smoother: Floats, residual: Floats, innovations: Floats, path: Floats, scratch: Floats
) -> tuple[float, float, float]:
    """Fill ``path`` with line plus drift; return its log weight, as in `drift`, the level and the trend."""
    n, scalars = len(residual), smoother[SCALARS]
    level, trend = _estimate(smoother, residual, 0, n)
    trend = (trend + innovations[n + 1]) / scalars[_TREND_ROOT]
    level = (level + innovations[n] - scalars[_TILT] * trend) / scalars[_LEVEL_ROOT]
    weight = 0.5 * (innovations[n] ** 2 + innovations[n + 1] ** 2 - level * level - trend * trend)
    level, trend = level * scalars[LEVEL_SD], trend * scalars[TREND_SD]
    _shift(smoother, residual, -level, -trend, scratch)
    weight += drift.carry(smoother, scratch[:n], innovations, path, False)[0]
    _shift(smoother, path[:n], level, trend, path)
    return weight, level, trend


@compiled(internal=True)
def locate(
    smoother: Floats,
    residual: Floats,
    path: Floats,
    line: tuple[float, float],
    innovations: Floats,
    scratch: Floats,
) -> None:
    """Invert `carry`, given its level and trend. ``scratch`` has three rows."""
    n, scalars, (level, trend) = len(residual), smoother[SCALARS], line
    _shift(smoother, residual, -level, -trend, scratch[0])
    _shift(smoother, path[:n], -level, -trend, scratch[1])
    drift.locate(smoother, scratch[0][:n], scratch[1], 0.0, innovations, scratch[2])
    level, trend = level / max(scalars[LEVEL_SD], 1e-30), trend / max(scalars[TREND_SD], 1e-30)
    level, trend = scalars[_LEVEL_ROOT] * level + scalars[_TILT] * trend, scalars[_TREND_ROOT] * trend
    level_mean, trend_mean = _estimate(smoother, residual, 0, n)
    innovations[n] = where(scalars[LEVEL_SD], level - level_mean, innovations[n])
    innovations[n + 1] = where(scalars[TREND_SD], trend - trend_mean, innovations[n + 1])


@compiled(internal=True)
def pull_back(smoother: Floats, gradient: Floats, n: int) -> None:
    """Turn a gradient in the n cells of the path into one in the n + 2 innovations, in place."""
    level = trend = 0.0
    for t in range(n):
        # The drift takes up all of a shift in the line but the noise's share.
        level += gradient[t] * smoother[drift.NOISE, t] * smoother[LEVEL_WEIGHT, t]
        trend += gradient[t] * smoother[drift.NOISE, t] * smoother[TREND_WEIGHT, t]
    drift.pull_back(smoother, gradient, n)
    gradient[n], gradient[n + 1] = level, trend


@compiled(inline=True, internal=True)
def _advance(sums: Sums, terms: tuple[float, ...], x: float, lift: float) -> Sums:
    (square, level, trend, state), (residual, floor, decay, ignored, scale, of_level, of_trend) = sums, terms
    value = residual - max(x, floor + lift)
    surprise = value - decay * state
    square += (scale * surprise) ** 2
    return square, level + of_level * value, trend + of_trend * value, value - ignored * surprise


@compiled(inline=True, internal=True)
def _score(sums: Sums) -> float:
    return 0.5 * (sums[1] ** 2 + sums[2] ** 2 - sums[0])


@compiled(internal=True)
def marginal_scores(smoother: Floats, residual: Floats, floors: Floats, columns: Floats, out: Floats) -> None:
    """Fill ``out[j]`` with the log marginal likelihood of ``residual - max(columns[:, j], floors + out[j])``.

    Up to a constant that all columns share. They come in fours, whose sums stay in registers.
    """
    for j in range(0, columns.shape[1], 4):
        one = two = three = four = (0.0, 0.0, 0.0, 0.0)
        lifts = out[j:]
        for t in range(len(columns)):
            decay, ignored, scale = (
                smoother[drift.DECAY, t],
                1.0 - smoother[drift.GAIN, t],
                smoother[drift.SCALE, t],
            )
            terms = (
                residual[t],
                floors[t],
                decay,
                ignored,
                scale,
                smoother[LEVEL_WEIGHT, t],
                smoother[TREND_WEIGHT, t],
            )
            row = columns[t][j:]
            one, two = _advance(one, terms, row[0], lifts[0]), _advance(two, terms, row[1], lifts[1])
            three, four = _advance(three, terms, row[2], lifts[2]), _advance(four, terms, row[3], lifts[3])
        lifts[0], lifts[1], lifts[2], lifts[3] = _score(one), _score(two), _score(three), _score(four)
