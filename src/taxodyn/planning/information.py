"""The expected information that one subject's samples hold about each signature.

A count with mean m counts as its log mean seen through Gaussian noise of variance
``1 / m + dispersion``. With G the gradient of the curve at a series' samples, and S the covariance of
its level, trend, drift and noise there, the series adds ``G' S^-1 G``. With only noise, that is the
sum of ``w g g'`` with ``w = m / (1 + dispersion m)``.

A signature's parameters are each slot's ``during``, then each ``lasting``, then each log relaxation
time, then a baseline if the model has one. Lags are taken as known: the curve has no slope in them.
"""

from typing import NamedTuple

import numpy as np

from taxodyn.numerics import drift, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.signatures.curve import event_weights

# Rows of a shape. The first three are also the runs of parameters.
DURING, LASTING, RELAXATION, LAG = range(4)
# A series' traits. CALM and STIRRED are its dispersions outside and during events; TREND_SD is per unit
# of time.
LEVEL, CALM, STIRRED, DRIFT_SD, DRIFT_TIME, TREND_SD = range(6)
# Rows of an array of cells, which is in time order.
TIME, GAP, OFFSET, IN_EVENT = range(4)
# A series' columns are the parameters' and then its trend's. These follow them in a smoothed series.
# TRACE is the share of a shift in level that the drift would take up.
_TRACE, _VARIANCE, _COVARIANCE, _EXTRA = range(4)


class Members(NamedTuple):
    """One subject's series in every posterior draw, in groups that share a draw and a signature."""

    timing: Floats  # [slot, 4], as in `taxodyn.signatures.curve`
    signature: Ints  # [group]: its place among the signatures of all draws
    shapes: Floats  # [group, 4, slot]
    first: Ints  # [group + 1]: each group's first row of traits
    traits: Floats  # [row, trait]
    level_sd: float
    parameters: int


class _Scratch(NamedTuple):
    smoother: Floats
    slopes: Floats  # [column + 1, cell]; the last row is 1 / mean at level 0
    columns: Floats  # [cell, column]
    white: Floats
    trends: Floats  # [column]: the trend that would be found if a column were the data, in standard units
    smoothed: Floats  # [cell + 2, column + _EXTRA], with a row of zeros at each end
    new_slopes: Floats  # [column + 1, candidate]
    surprises: Floats  # [column, candidate]
    lines: Floats  # [5, candidate]
    matrices: Floats  # [parameter, parameter, candidate], lower triangle


def _scratch(parameters: int, cells: int, candidates: int) -> _Scratch:
    columns = parameters + 1
    return _Scratch(
        np.empty((drift.ROWS, max(cells, 2))),
        np.empty((columns + 1, cells)),
        np.empty((cells, columns)),
        np.empty((cells + 2, columns)),
        np.zeros(columns),
        np.zeros((cells + 2, columns + _EXTRA)),
        np.empty((columns + 1, candidates)),
        np.empty((columns, candidates)),
        np.empty((5, candidates)),
        np.empty((parameters, parameters, candidates)),
    )


def information(members: Members, cells: Floats) -> Floats:
    """What samples at ``cells`` tell of each group's signature, as ``[group, parameter, parameter]``."""
    out = np.zeros((len(members.signature), members.parameters, members.parameters))
    if cells.shape[1]:
        _fill_information(members, cells, _scratch(members.parameters, cells.shape[1], 0), out)
    return out


def gains(members: Members, cells: Floats, candidates: Floats, precision: Floats) -> Floats:
    """For each candidate, how much one more sample there raises the sum of the groups' log determinants.

    ``precision[group]`` is all that is known of the signature so far, the samples at ``cells`` included.
    """
    out = np.zeros(candidates.shape[1])
    right = np.searchsorted(cells[TIME], candidates[TIME], "right")
    padded = np.concatenate([[-np.inf], cells[TIME], [np.inf]])
    distances = np.array([candidates[TIME] - padded[right], padded[right + 1] - candidates[TIME]])
    # The candidates between each sample and the next. Unsigned: no check for negative indices.
    runs = np.searchsorted(right, np.arange(len(padded))).astype(np.uint64)
    scratch = _scratch(members.parameters, cells.shape[1], len(out))
    _add_log_determinants(members, cells, candidates, runs, distances, precision, scratch, out)
    return out - np.linalg.slogdet(precision)[1].sum()


@compiled
def trend_origin(timing: Floats) -> float:
    """The time from which a trend is counted: the start of the first event, if there is one."""
    first = np.inf
    for slot in range(len(timing)):
        first = min(first, timing[slot, 0])
    return first if first < np.inf else 0.0


@compiled(internal=True)
def _fill_slopes(timing: Floats, shape: Floats, cells: Floats, out: Floats) -> None:
    slots, times, scarcity = len(timing), cells[TIME], out[len(out) - 1]
    vector.assign(scarcity, cells[OFFSET])
    for slot in range(slots):
        start, end, clock, cutoff = timing[slot, 0], timing[slot, 1], timing[slot, 2], timing[slot, 3]
        during, lasting, lag = shape[DURING, slot], shape[LASTING, slot], shape[LAG, slot]
        rate = 1.0 / shape[RELAXATION, slot]
        by_during, by_lasting = out[DURING * slots + slot], out[LASTING * slots + slot]
        by_relaxation = out[RELAXATION * slots + slot]
        for t in range(len(times)):
            by_during[t], by_lasting[t] = event_weights(times[t], start, end, clock, cutoff, lag, rate)
        for t in range(len(times)):
            by_relaxation[t] = (during - lasting) * by_during[t] * max(times[t] - lag - clock, 0.0) * rate
        for t in range(len(times)):
            scarcity[t] += during * by_during[t] + lasting * by_lasting[t]
    for t in range(len(times)):
        scarcity[t] = vector.exp(-scarcity[t])
    origin = trend_origin(timing)
    for t in range(len(times)):
        out[len(out) - 2, t] = times[t] - origin
    for baseline in range(LAG * slots, len(out) - 2):
        for t in range(len(times)):
            out[baseline, t] = 1.0


@compiled(internal=True)
def _fill_columns(timing: Floats, shape: Floats, cells: Floats, scratch: _Scratch) -> None:
    _fill_slopes(timing, shape, cells, scratch.slopes)
    for t in range(cells.shape[1]):
        for p in range(scratch.columns.shape[1]):
            scratch.columns[t, p] = scratch.slopes[p, t]


@compiled(inline=True)
def _fill_noise(traits: Floats, cells: Floats, scarcity: Floats, out: Floats) -> None:
    unit, calm, stirred, in_event = vector.exp(-traits[LEVEL]), traits[CALM], traits[STIRRED], cells[IN_EVENT]
    for t in range(len(in_event)):
        out[t] = unit * scarcity[t] + calm + in_event[t] * (stirred - calm)


@compiled(internal=True)
def _whiten(traits: Floats, level_sd: float, cells: Floats, scratch: _Scratch) -> float:
    """Whiten the columns and find their trends; return the trend's posterior standard deviation."""
    _fill_noise(traits, cells, scratch.slopes[len(scratch.slopes) - 1], scratch.smoother[drift.NOISE])
    drift.prepare(scratch.smoother, cells[GAP], level_sd, traits[DRIFT_SD], traits[DRIFT_TIME])
    drift.whiten(scratch.smoother, scratch.columns, scratch.white)
    (n, columns), white, trends = scratch.columns.shape, scratch.white, scratch.trends
    for p in range(columns):
        trends[p] = -white[n, p] * white[n, columns - 1]
        for t in range(n):
            trends[p] += white[t, p] * white[t, columns - 1]
    trend_sd = traits[TREND_SD] / np.sqrt(1.0 + traits[TREND_SD] ** 2 * trends[columns - 1])
    for p in range(columns):
        trends[p] *= trend_sd
    return trend_sd


@compiled
def _fill_information(members: Members, cells: Floats, scratch: _Scratch, out: Floats) -> None:
    n, white, transposed = cells.shape[1], scratch.white, scratch.slopes
    for group in range(len(out)):
        _fill_columns(members.timing, members.shapes[group], cells, scratch)
        for row in range(members.first[group], members.first[group + 1]):
            _whiten(members.traits[row], members.level_sd, cells, scratch)
            for p in range(members.parameters):
                for t in range(n):
                    transposed[p, t] = white[t, p]
            for p in range(members.parameters):
                for q in range(p + 1):
                    out[group, p, q] += vector.dot(transposed[p], transposed[q]) - white[n, p] * white[n, q]
                    out[group, p, q] -= scratch.trends[p] * scratch.trends[q]
                    out[group, q, p] = out[group, p, q]


@compiled(internal=True)
def _smooth(scratch: _Scratch) -> None:
    """The drift at each sample, given the level: its mean if a column were the data, and its covariances."""
    (n, columns), smoother, smoothed = scratch.columns.shape, scratch.smoother, scratch.smoothed
    for t in range(n - 1, -1, -1):
        keep, pull = smoother[drift.KEEP, t], smoother[drift.PULL, t]
        unexplained = smoother[drift.NOISE, t] * smoother[drift.SCALE, t]
        for p in range(columns):
            filtered = scratch.columns[t, p] - unexplained * scratch.white[t, p]
            smoothed[t + 1, p] = keep * filtered + pull * smoothed[t + 2, p]
        here, later = smoothed[t + 1][columns:], smoothed[t + 2][columns:]
        here[_TRACE] = keep * smoother[drift.LEVEL_TRACE, t] + pull * later[_TRACE]
        here[_COVARIANCE] = pull * later[_VARIANCE]
        here[_VARIANCE] = smoother[drift.SPREAD, t] ** 2 + pull * here[_COVARIANCE]


@compiled(internal=True)
def _fill_surprises(
    traits: Floats,
    level_sd: float,
    candidates: Floats,
    runs: np.ndarray,
    distances: Floats,
    scratch: _Scratch,
) -> None:
    """What a series' samples do not already predict of the gradient at each candidate, in standard units.

    The drift is Markov, so only the two samples on either side of a candidate matter, and the level.
    """
    n, columns = scratch.columns.shape
    smoothed, lines = scratch.smoothed, scratch.lines
    back, ahead, variance, bridge, exposed = lines[0], lines[1], lines[2], lines[3], lines[4]
    before, after, rate = distances[0], distances[1], -1.0 / traits[DRIFT_TIME]
    _fill_noise(traits, candidates, scratch.new_slopes[columns], variance)
    for c in range(len(before)):
        back[c] = drift.decay_over(before[c], rate)
    for c in range(len(before)):
        ahead[c] = drift.decay_over(after[c], rate)
    for c in range(len(before)):
        a, b = back[c], ahead[c]
        scale = 1.0 / max(1.0 - a * a * b * b, 1e-300)
        back[c], ahead[c] = a * (1.0 - b * b) * scale, b * (1.0 - a * a) * scale
        bridge[c] = (1.0 - a * a) * (1.0 - b * b) * scale
    drift_variance = traits[DRIFT_SD] ** 2
    for gap in range(n + 1):
        left, right = smoothed[gap][columns:], smoothed[gap + 1][columns:]
        left_trace, left_variance, covariance = left[_TRACE], left[_VARIANCE], left[_COVARIANCE]
        right_trace, right_variance = right[_TRACE], right[_VARIANCE]
        for c in range(runs[gap], runs[gap + 1]):
            a, b = back[c], ahead[c]
            exposed[c] = level_sd * (1.0 - a * left_trace - b * right_trace)
            neighbours = a * (a * left_variance + 2.0 * b * covariance) + b * b * right_variance
            variance[c] += drift_variance * bridge[c] + neighbours + exposed[c] * exposed[c]
    for c in range(len(before)):
        variance[c] = 1.0 / np.sqrt(variance[c])
    for p in range(columns):
        level, slope, out = scratch.white[n, p] if n else 0.0, scratch.new_slopes[p], scratch.surprises[p]
        for gap in range(n + 1):
            earlier, later = smoothed[gap, p], smoothed[gap + 1, p]
            for c in range(runs[gap], runs[gap + 1]):
                out[c] = (slope[c] - back[c] * earlier - ahead[c] * later - exposed[c] * level) * variance[c]


@compiled(internal=True)
def _discount_trend(trend_sd: float, scratch: _Scratch) -> None:
    """Take out of the surprises what the trend would explain, and allow for the doubt about it."""
    exposed, shrink = scratch.surprises[len(scratch.surprises) - 1], scratch.lines[0]
    for c in range(len(exposed)):
        exposed[c] *= trend_sd
        shrink[c] = 1.0 / np.sqrt(1.0 + exposed[c] * exposed[c])
    for p in range(len(scratch.surprises) - 1):
        trend, out = scratch.trends[p], scratch.surprises[p]
        for c in range(len(exposed)):
            out[c] = (out[c] - trend * exposed[c]) * shrink[c]


@compiled(internal=True)
def _eliminate(matrices: Floats, inverse: Floats, out: Floats) -> None:
    """Add each candidate's log determinant to ``out``, by Gaussian elimination across the candidates."""
    for k in range(len(matrices)):
        pivot = matrices[k, k]
        for c in range(len(out)):
            inverse[c] = 1.0 / pivot[c]
            out[c] += vector.log(pivot[c])
        for p in range(k + 1, len(matrices)):
            for q in range(k + 1, p + 1):
                target, one, other = matrices[p, q], matrices[p, k], matrices[q, k]
                for c in range(len(out)):
                    target[c] -= one[c] * other[c] * inverse[c]


@compiled
def _add_log_determinants(
    members: Members,
    cells: Floats,
    candidates: Floats,
    runs: np.ndarray,
    distances: Floats,
    precision: Floats,
    scratch: _Scratch,
    out: Floats,
) -> None:
    n, parameters = len(scratch.columns), members.parameters
    for group in range(len(precision)):
        _fill_columns(members.timing, members.shapes[group], cells, scratch)
        _fill_slopes(members.timing, members.shapes[group], candidates, scratch.new_slopes)
        for p in range(parameters):
            for q in range(p + 1):
                target, known = scratch.matrices[p, q], precision[group, p, q]
                for c in range(len(out)):
                    target[c] = known
        for row in range(members.first[group], members.first[group + 1]):
            level_sd, trend_sd = members.level_sd, members.traits[row, TREND_SD]
            if n:
                trend_sd = _whiten(members.traits[row], level_sd, cells, scratch)
                _smooth(scratch)
                level_sd = scratch.smoother[drift.SCALARS, drift.LEVEL_SD]
            _fill_surprises(members.traits[row], level_sd, candidates, runs, distances, scratch)
            _discount_trend(trend_sd, scratch)
            for p in range(parameters):
                for q in range(p + 1):
                    target, one, other = scratch.matrices[p, q], scratch.surprises[p], scratch.surprises[q]
                    for c in range(len(out)):
                        target[c] += one[c] * other[c]
        _eliminate(scratch.matrices, scratch.lines[0], out)
