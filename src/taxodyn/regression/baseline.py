"""A block's baseline (level, trend, group effects) under the surrogate, with the paths integrated out.

As with the paths, an open block holds the baseline's weights as innovations: the standard-normal numbers
that `place` turns into a draw from their surrogate posterior, given the effects and the scales.
"""

import math
from typing import NamedTuple

from taxodyn.numerics import drift, linalg, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import LaneArray, Lanes
from taxodyn.regression.block import SPARE, Block
from taxodyn.regression.state import (
    DAMPING,
    POWER,
    TREND_SD,
    TREND_TIME,
    Layout,
    Margin,
    Scratch,
)

# Rows of `Baseline.vectors`. Those from TRIAL on keep nothing between moves.
SD, INNOVATIONS, TRIAL, SLOPE, SPARE_VECTOR = range(5)
# Rows of whitened columns that are multiplied out at once: they should fit the fastest cache.
_TILE_ROWS = 16
MOST_DAMPING = 15.0


class Baseline(NamedTuple):
    """``gram`` and ``factor`` are lower triangles over the columns and, last, the surrogate's response."""

    scale_of: Ints
    spectrum: Floats
    level_centre: LaneArray
    white: LaneArray
    gram: LaneArray
    factor: LaneArray
    vectors: LaneArray


@compiled(inline=True, internal=True)
def baseline_of(layout: Layout, level_centre: LaneArray, scratch: Scratch) -> Baseline:
    """The baseline of the block whose level has this prior mean."""
    s = scratch
    return Baseline(layout.scale_of, layout.spectrum, level_centre, s.white, s.gram, s.factor, s.vectors)


@compiled
def prior_sds(scale_of: Ints, spectrum: Floats, scales: LaneArray, sd: LaneArray) -> None:
    """Fill ``sd`` with the prior standard deviation of each of the baseline's weights."""
    squared_time, total = vector.exp(2.0 * scales[TREND_TIME]), 1e-300
    sd[0] = spectrum[POWER, 0]
    for d in range(1, len(scale_of)):
        if scale_of[d] == TREND_SD:
            sd[d] = vector.exp(-min(spectrum[DAMPING, d] * squared_time, MOST_DAMPING))
            total += spectrum[POWER, d] * sd[d] * sd[d]
        else:
            sd[d] = vector.exp(scales[scale_of[d]])
    trend_sd = vector.exp(scales[TREND_SD]) / math.sqrt(total)
    for d in range(1, len(scale_of)):
        if scale_of[d] == TREND_SD:
            sd[d] *= trend_sd


@compiled(internal=True)
def _add_products(gram: LaneArray, white: LaneArray, size: int, sign: float) -> None:
    """``gram += sign * white' white`` on the lower triangle, in tiles that stay in registers."""
    for i in range(0, size, 2):
        for j in range(0, i + 2, 4):
            a = b = c = d = e = f = g = h = 0.0
            for t in range(len(white)):
                row = white[t]
                x, y, part = row[i], row[i + 1], row[j:]
                a, b, c, d = a + x * part[0], b + x * part[1], c + x * part[2], d + x * part[3]
                e, f, g, h = e + y * part[0], f + y * part[1], g + y * part[2], h + y * part[3]
            top, low = gram[i][j:], gram[i + 1][j:]
            top[0], top[1] = top[0] + sign * a, top[1] + sign * b
            top[2], top[3] = top[2] + sign * c, top[3] + sign * d
            low[0], low[1] = low[0] + sign * e, low[1] + sign * f
            low[2], low[3] = low[2] + sign * g, low[3] + sign * h


@compiled(internal=True)
def form_gram(block: Block, baseline: Baseline, columns: Floats, target: LaneArray) -> None:
    """The products of ``columns`` and the ``target``, under the inverse covariance of paths and noise."""
    gram, white, size = baseline.gram, baseline.white, columns.shape[1]
    response, whitened = block.rows[SPARE], block.rows[SPARE + 1]
    for i in range(len(gram)):
        for j in range(gram.shape[1]):
            gram[i, j] = 0.0
    for s in range(len(block.subject)):
        lo, hi = block.starts[0, s], block.starts[0, s + 1]
        smoother, n = block.smoother[:, lo + s :], hi - lo
        for t in range(n):
            response[t] = target[lo + t] - baseline.level_centre[0]
        drift.whiten(smoother, columns[lo:hi], white)
        whitened[n] = drift.whiten_one(smoother, response, whitened, 0, n)
        for t in range(n + 1):
            white[t, size] = whitened[t]
        tiles = (n + _TILE_ROWS // 2) // _TILE_ROWS + (n < _TILE_ROWS // 2)
        for tile in range(tiles):
            _add_products(gram, white[n * tile // tiles : n * (tile + 1) // tiles], size + 1, 1.0)
        _add_products(gram, white[n : n + 1], size + 1, -1.0)


@compiled(internal=True)
def eliminate(baseline: Baseline, scales: LaneArray, size: int) -> Lanes:
    """Integrate out the baseline's standardised weights; return the log Jacobian of `place`.

    A Cholesky factorisation that stops after the baseline's columns. What is left in the corner of
    ``factor`` is the curvature of the effects and, in the last row, their slope at zero.
    """
    gram, factor, sd, count = baseline.gram, baseline.factor, baseline.vectors[SD], len(baseline.scale_of)
    prior_sds(baseline.scale_of, baseline.spectrum, scales, sd)
    log_jacobian = 0.0
    for j in range(size + 1):
        pivots, known = factor[j], min(j, count)
        for i in range(j, size + 1, 4):
            # Four rows at a time; past the end, the last is done again.
            u, v, w = min(i + 1, size), min(i + 2, size), min(i + 3, size)
            one, two, three, four = factor[i], factor[u], factor[v], factor[w]
            a, b, c, d = gram[i, j], gram[u, j], gram[v, j], gram[w, j]
            for k in range(known):
                pivot = pivots[k]
                a, b, c, d = a - one[k] * pivot, b - two[k] * pivot, c - three[k] * pivot, d - four[k] * pivot
            one[j], two[j], three[j], four[j] = a, b, c, d
        if j < count:
            shrink = 1.0 + sd[j] * sd[j] * max(pivots[j], 0.0)
            log_jacobian -= 0.5 * vector.log(shrink)
            posterior_sd = sd[j] / math.sqrt(shrink)
            for i in range(j + 1, size + 1):
                factor[i, j] *= posterior_sd
            pivots[j] = 1.0 / posterior_sd
    return log_jacobian


@compiled(inline=True, internal=True)
def _whitened_mean(factor: LaneArray, common: Floats, coefficient: LaneArray, count: int, d: int) -> Lanes:
    mean = factor[len(coefficient), d]
    for m in range(count, len(coefficient)):
        mean -= factor[m, d] * (coefficient[m] + common[m])
    return mean


@compiled(internal=True)
def locate(baseline: Baseline, common: Floats, coefficient: LaneArray) -> None:
    """Find the innovations that `place` would turn into the weights in ``coefficient``."""
    factor, count = baseline.factor, len(baseline.scale_of)
    for d in range(count):
        total = -_whitened_mean(factor, common, coefficient, count, d)
        for k in range(d, count):
            total += factor[k, d] * coefficient[k]
        baseline.vectors[INNOVATIONS, d] = total
    baseline.vectors[INNOVATIONS, 0] -= factor[0, 0] * baseline.level_centre[0]


@compiled(internal=True)
def weights_log_prior(sd: LaneArray, level_centre: Lanes, coefficient: LaneArray, count: int) -> Lanes:
    """The log prior density of the standardised weights, up to a constant."""
    total = ((coefficient[0] - level_centre) / sd[0]) ** 2
    for d in range(1, count):
        total += (coefficient[d] / sd[d]) ** 2
    return -0.5 * total


@compiled(internal=True)
def place(baseline: Baseline, common: Floats, coefficient: LaneArray) -> Lanes:
    """Set the weights in ``coefficient`` from their innovations and its effects; return their log prior."""
    count, centre, vectors = len(baseline.scale_of), baseline.level_centre[0], baseline.vectors
    for d in range(count):
        coefficient[d] = vectors[INNOVATIONS, d] + _whitened_mean(
            baseline.factor, common, coefficient, count, d
        )
    linalg.solve_upper(baseline.factor, coefficient, count)
    coefficient[0] += centre
    return weights_log_prior(vectors[SD], centre, coefficient, count)


@compiled(internal=True)
def learn_gram(
    baseline: Baseline, common: Floats, coefficient: LaneArray, usual: LaneArray, weight: float
) -> None:
    """Move ``usual`` towards the baseline's part of ``gram``, with the effects taken from the response."""
    gram, count, size = baseline.gram, len(baseline.scale_of), len(coefficient)
    for d in range(count):
        response = gram[size, d]
        for m in range(count, size):
            response -= gram[m, d] * (coefficient[m] + common[m])
        usual[count, d] += weight * (response - usual[count, d])
        for k in range(d + 1):
            usual[d, k] += weight * (gram[d, k] - usual[d, k])


@compiled(internal=True)
def recall_gram(baseline: Baseline, usual: LaneArray) -> None:
    """Take that for ``gram``. `eliminate`, `locate` and `place` must then be given the weights alone."""
    for d in range(len(usual)):
        vector.assign(baseline.gram[d][: usual.shape[1]], usual[d])


@compiled(internal=True)
def effect_slopes(baseline: Baseline, common: Floats, coefficient: LaneArray, slope: LaneArray) -> None:
    """Fill ``slope`` [term] with the slope of the effects' surrogate log likelihood at ``coefficient``."""
    factor, count, size = baseline.factor, len(baseline.scale_of), len(coefficient)
    for p in range(count, size):
        total = factor[size, p]
        for q in range(count, size):
            total -= factor[max(p, q), min(p, q)] * (coefficient[q] + common[q])
        slope[p - count] = total


@compiled(internal=True)
def export(
    baseline: Baseline, common: Floats, coefficient: LaneArray, terms: Ints, margin: Margin, b: int
) -> None:
    """Write the block's part of ``margin``: all slopes, and the other rows of ``terms``."""
    factor, count = baseline.factor, len(baseline.scale_of)
    effect_slopes(baseline, common, coefficient, margin.slope[b])
    for p in terms:
        for q in range(len(coefficient) - count):
            margin.curvature[b, p, q] = factor[count + max(p, q), count + min(p, q)]
        vector.assign(margin.response[b, p], factor[count + p])
        linalg.solve_upper(factor, margin.response[b, p], count)
