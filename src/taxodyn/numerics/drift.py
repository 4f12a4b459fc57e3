"""One subject's level and Ornstein-Uhlenbeck drift, under Gaussian noise.

For cells in time order (ties allowed), ``residual = level + drift + noise``. `prepare` factors that
model into a *smoother*, in time linear in the cells. Either standard deviation may be zero.

Chains do not hold the path ``level + drift``. They hold its *innovations*: the standard-normal
numbers that `carry` turns into a draw from this Gaussian model's posterior. Whatever moves the
residual or the variances then carries the path along, and the exact target is

    prior x Normal(innovations) x exp(carry(...)) x true likelihood at the path,

because `carry` returns the path's log prior plus the map's log Jacobian, less the innovations'
log density. A segment of n cells has n + 1 innovations; the level's is the last.
"""

import math

import numpy as np

from taxodyn.numerics import vector
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import where

# A smoother is an array [ROWS, at least max(cells, 2)]. The caller fills the NOISE row.
NOISE, PRECISION, DECAY, GAIN, MEMORY, SCALE, LEVEL_LOAD, LEVEL_TRACE, PULL, KEEP, SPREAD, SCALARS = range(12)
ROWS = 12
LEVEL_SD, LOG_NORMALISER = range(2)  # in the SCALARS row; the level's posterior standard deviation


@compiled(inline=True, internal=True)
def decay_over(gap: float, rate: float) -> float:
    """The share of the drift that is left after a gap; ``rate`` is -1 / its time scale."""
    return vector.exp(max(gap * rate, vector.NEGLIGIBLE))


@compiled
def prepare(smoother: Floats, gaps: Floats, level_sd: float, drift_sd: float, drift_time: float) -> None:
    """Factor the model. ``gaps[t]`` is the time since the cell before; ``gaps[0]`` is not read."""
    n = len(gaps)
    noise, precision, decay = smoother[NOISE], smoother[PRECISION], smoother[DECAY]
    gain, memory, scale = smoother[GAIN], smoother[MEMORY], smoother[SCALE]
    # Until their turn, these rows hold the innovation, predicted and filtered variances.
    fresh, predicted, filtered = smoother[LEVEL_LOAD], smoother[LEVEL_TRACE], smoother[SPREAD]
    variance, rate = drift_sd * drift_sd, -1.0 / drift_time
    for t in range(n):
        decay[t] = decay_over(gaps[t], rate)
    decay[0] = 0.0
    for t in range(n):
        precision[t] = 1.0 / noise[t]
        fresh[t] = variance * max(1.0 - decay[t] * decay[t], 0.0)
    # The Riccati recursion as a ratio top / bottom: no division on the critical path, and the
    # determinant comes out as the last denominator.
    top, bottom, log_det = 0.0, 1.0, 0.0
    for t in range(n):
        top = decay[t] * decay[t] * top + fresh[t] * bottom
        predicted[t] = top / bottom
        bottom += top * precision[t]
        if bottom > vector.roomy(bottom):
            log_det += vector.log(bottom)
            top, bottom = top / bottom, 1.0
    for t in range(n):
        scale[t] = 1.0 / math.sqrt(predicted[t] + noise[t])
    for t in range(n):
        gain[t] = predicted[t] * scale[t] * scale[t]
        filtered[t] = gain[t] * noise[t]
    for t in range(n):
        memory[t] = (1.0 - gain[t]) * decay[t]
    _prepare_backward_pass(smoother, n)
    trace, information = 0.0, 0.0
    for t in range(n):
        load = (1.0 - decay[t] * trace) * scale[t]
        trace = memory[t] * trace + gain[t]
        smoother[LEVEL_LOAD, t], smoother[LEVEL_TRACE, t] = load, trace
        information += load * load
    shrink = 1.0 + level_sd * level_sd * information
    smoother[SCALARS, LEVEL_SD] = level_sd / math.sqrt(shrink)
    smoother[SCALARS, LOG_NORMALISER] = -0.5 * (log_det + vector.log(bottom * shrink))


@compiled(inline=True)
def _prepare_backward_pass(smoother: Floats, n: int) -> None:
    """The drift at t, given the drift at t + 1: its weights and its standard deviation."""
    fresh, predicted = smoother[LEVEL_LOAD][1:], smoother[LEVEL_TRACE][1:]
    decay, pull, keep, spread = smoother[DECAY][1:], smoother[PULL], smoother[KEEP], smoother[SPREAD]
    for t in range(n - 1):
        keep[t] = spread[t] / (predicted[t] + 1e-30)
    for t in range(n - 1):
        pull[t] = keep[t] * decay[t]
        spread[t] = math.sqrt(keep[t] * fresh[t])
    for t in range(n - 1):
        keep[t] = 1.0 - pull[t] * decay[t]
    pull[n - 1], keep[n - 1], spread[n - 1] = 0.0, 1.0, math.sqrt(spread[n - 1])


@compiled
def whiten(smoother: Floats, columns: Floats, out: Floats) -> None:
    """Whiten ``columns[n, m]`` into ``out[n + 2, at least m]``, vectorised across the columns.

    With ``Z = out[:n]`` and ``b = out[n]``, ``Z'Z - b b'`` is the columns' Gram matrix under the
    inverse covariance of level, drift and noise. The last row is scratch.
    """
    n, m = columns.shape
    level, state = out[n], out[n + 1]
    for j in range(m):
        level[j] = state[j] = 0.0
    for t in range(n):
        decay, gain, scale = smoother[DECAY, t], smoother[GAIN, t], smoother[SCALE, t]
        load = smoother[LEVEL_LOAD, t] * smoother[SCALARS, LEVEL_SD]
        row, white = columns[t], out[t]
        for j in range(m):
            surprise = row[j] - decay * state[j]
            state[j] = decay * state[j] + gain * surprise
            white[j] = surprise * scale
            level[j] += surprise * scale * load


@compiled(inline=True)
def whiten_one(smoother: Floats, column: Floats, out: Floats, first: int, n: int) -> float:
    """`whiten` for one column that is zero before ``first``: fill ``out[first:n]``, return b."""
    state, level = 0.0, 0.0
    for t in range(np.uint64(first), np.uint64(n)):  # unsigned: no check for negative indices
        out[t] = (column[t] - smoother[DECAY, t] * state) * smoother[SCALE, t]
        state = smoother[MEMORY, t] * state + smoother[GAIN, t] * column[t]
        level += out[t] * smoother[LEVEL_LOAD, t]
    return level * smoother[SCALARS, LEVEL_SD]


@compiled(inline=True)
def _filter(smoother: Floats, residual: Floats, means: Floats) -> tuple[float, float]:
    """Fill the filtered means; return the whitened residual's square and its b (see `whiten`)."""
    state, square, level = 0.0, 0.0, 0.0
    for t in range(len(residual)):
        white = (residual[t] - smoother[DECAY, t] * state) * smoother[SCALE, t]
        state = smoother[MEMORY, t] * state + smoother[GAIN, t] * residual[t]
        means[t] = state
        square += white * white
        level += white * smoother[LEVEL_LOAD, t]
    return square, level * smoother[SCALARS, LEVEL_SD]


@compiled
def carry(
    smoother: Floats, residual: Floats, innovations: Floats, path: Floats, levelled: bool = True
) -> tuple[float, float]:
    """Fill ``path`` with level plus drift; return its log weight (see the module) and the level.

    A smoother with no level gives the same result, and sooner if it is not ``levelled``.
    """
    n = len(residual)
    square, b = _filter(smoother, residual, path)
    b = b if levelled else 0.0
    level = (b + innovations[n]) * smoother[SCALARS, LEVEL_SD]
    keep, trace, spread, pull = smoother[KEEP], smoother[LEVEL_TRACE], smoother[SPREAD], smoother[PULL]
    for t in range(n):
        mean = path[t] - level * trace[t] if levelled else path[t]
        path[t] = keep[t] * mean + spread[t] * innovations[t]
    drift = misfit = 0.0
    for t in range(n - 1, -1, -1):
        drift = pull[t] * drift + path[t]
        path[t] = level + drift if levelled else drift
        misfit += (residual[t] - path[t]) ** 2 * smoother[PRECISION, t]
    return smoother[SCALARS, LOG_NORMALISER] + 0.5 * (misfit + b * b - square), level


@compiled
def locate(
    smoother: Floats, residual: Floats, path: Floats, level: float, innovations: Floats, scratch: Floats
) -> None:
    """Invert `carry`. An innovation that cannot affect the path keeps its value."""
    n = len(residual)
    _, b = _filter(smoother, residual, scratch)
    if smoother[SCALARS, LEVEL_SD] > 0.0:
        innovations[n] = level / smoother[SCALARS, LEVEL_SD] - b
    for t in range(n):
        spread, least = smoother[SPREAD, t], 1e-5 if vector.is_single(path[t]) else 1e-8
        mean = smoother[KEEP, t] * (scratch[t] - level * smoother[LEVEL_TRACE, t])
        if t + 1 < n:
            mean += smoother[PULL, t] * (path[t + 1] - level)
        innovations[t] = where(spread - least, (path[t] - level - mean) / max(spread, least), innovations[t])


@compiled
def pull_back(smoother: Floats, gradient: Floats, n: int) -> None:
    """Turn a gradient in the n cells of the path into one in the n + 1 innovations, in place."""
    upstream, level = 0.0, 0.0
    for t in range(n):
        total = gradient[t] + upstream
        level += gradient[t] - total * smoother[KEEP, t] * smoother[LEVEL_TRACE, t]
        gradient[t] = total * smoother[SPREAD, t]
        upstream = total * smoother[PULL, t]
    gradient[n] = level * smoother[SCALARS, LEVEL_SD]
