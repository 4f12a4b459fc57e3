"""A block's log target and its slopes, as a function of the scales and of all innovations.

Given the effects and the depths, those fix the baseline's weights and the paths (see `baseline` and
`numerics.drift`). The slopes run back through the counts, each segment's smoother and the baseline's
factor. They only steer moves: an error in them would slow a chain and could not bias it.
"""

from taxodyn.numerics import drift, linalg, vector
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import LaneArray, Lanes, where
from taxodyn.numerics.negative_binomial import LEAST_LOG_DISPERSION
from taxodyn.regression import baseline as baselines
from taxodyn.regression.baseline import MOST_DAMPING, SD, SPARE_VECTOR, Baseline, eliminate, place
from taxodyn.regression.block import (
    CHANCES,
    LEAN,
    MEAN,
    PATH,
    PER_DISPERSION,
    RESIDUAL,
    SPARE,
    Block,
    absence_of,
    combine,
    factor_segment,
    follow_segment,
    has_paths,
    kernel_sum,
    log_dispersion_of,
    normaliser_sum,
    path_scales,
)
from taxodyn.regression.noise import absence_odds
from taxodyn.regression.state import (
    ABSENCE,
    ACTIVE,
    DAMPING,
    DISPERSION,
    DRIFT_SD,
    DRIFT_TIME,
    LASTING_ABSENCE,
    POWER,
    SUBJECT_SD,
    TREND_SD,
    TREND_TIME,
)

# Rows of `Block.rows`. FORCE is the slope in the paths' innovations; two more serve one segment at a time.
FORCE = SPARE + 2
_FILTERED, _CARRIED = SPARE, SPARE + 1


@compiled(internal=True)
def _count_slopes(block: Block, s: int, size: Lanes, absence: tuple[Lanes, Lanes], slopes: LaneArray) -> None:
    """Add the slopes of a segment's `kernel_sum`: in the noise's scales, and to MEAN's place in its rows."""
    lo, hi, first, end = (
        block.starts[0, s],
        block.starts[0, s + 1],
        block.starts[1, s],
        block.starts[1, s + 1],
    )
    mean, path, log_dispersion = block.rows[MEAN], block.rows[PATH], log_dispersion_of(block.scales)
    counts, history, row_of = block.counts[first:end], block.history[first:end], block.row_of[first:end]
    scores, tails, depth = block.rows[CHANCES], block.rows[SPARE], block.depth[first:end]
    # Short loops, so that the processor overlaps the long chain of each cell with those of its neighbours.
    for i in range(len(counts)):
        scores[i] = 1.0 + vector.exp(mean[row_of[i]] + path[row_of[i]] + depth[i] + log_dispersion)
    for i in range(len(counts)):
        tails[i], scores[i] = size * vector.log(scores[i]), (counts[i] + size) / scores[i] - size
    if block.scale_prior[ACTIVE, ABSENCE]:
        absences = signed = 0.0
        for i in range(len(counts)):
            odds = absence_odds(history[i], *absence)
            absent = where(counts[i], 0.0, odds / (odds + vector.exp(-tails[i])))
            scores[i], tails[i] = scores[i] - absent * scores[i], tails[i] - absent * tails[i]
            absences, signed = absences + absent, signed + absent * history[i]
        slopes[ABSENCE] += 0.5 * (absences + signed)
        slopes[LASTING_ABSENCE] += 0.5 * (absences - signed)
    for t in range(lo, hi):
        mean[t] = 0.0
    total = 0.0
    for i in range(len(counts)):
        mean[row_of[i]] += scores[i]
        total += scores[i] + tails[i]
    slopes[DISPERSION] += total


@compiled(internal=True)
def _normaliser_slopes(block: Block, size: Lanes, absence: tuple[Lanes, Lanes], slopes: LaneArray) -> None:
    """Add the slopes of `normaliser_sum`, with a digamma function that is good to about 1e-4."""
    distinct, total, seen = block.distinct, 0.0, 0.0
    for k in range(distinct.shape[1]):
        if not distinct[1, k] > 0.0:
            break
        x = distinct[0, k] + size
        half = x + 0.5
        total += distinct[1, k] * (vector.log(half) + (x - 24.0 * half * half) / (24.0 * half * half * x))
        seen += distinct[1, k]
    half = size + 1.5
    at_size = vector.log(half) + 1.0 / (24.0 * half * half) - 1.0 / size - 1.0 / (size + 1.0)
    slopes[DISPERSION] -= size * (total - seen * at_size)
    for kind in range(3):
        odds = absence_odds(kind - 1.0, *absence)
        expected = block.histories[kind] * odds / (1.0 + odds)
        slopes[ABSENCE] -= expected * (kind / 2)
        slopes[LASTING_ABSENCE] -= expected * (1.0 - kind / 2)


@compiled(internal=True)
def _path_slopes(
    block: Block, s: int, sizes: tuple[Lanes, Lanes, Lanes, Lanes], positions: LaneArray, slopes: LaneArray
) -> None:
    """Take a segment's slopes in the log means back through `drift.carry` and `drift.prepare`.

    Those are in MEAN's place, and become the slopes in MEAN with the path carried. Below, ``by_x`` is a slope
    in x, and ``in_x`` one in its log.
    """
    rows, smoother, lo, hi = block.rows, block.smoother, block.starts[0, s], block.starts[0, s + 1]
    n, gaps, level = hi - lo, block.gaps[lo:hi], block.subject[s]
    residual, path, by_mean = rows[RESIDUAL], rows[PATH][lo:hi], rows[MEAN][lo:hi]
    innovations, force = positions[lo + s :], rows[FORCE][lo + s :]
    filtered, carried, per_dispersion = rows[_FILTERED], rows[_CARRIED], rows[PER_DISPERSION][lo:hi]
    keep, pull, trace = smoother[drift.KEEP], smoother[drift.PULL], smoother[drift.LEVEL_TRACE]
    precision, gains, level_sd = (
        smoother[drift.PRECISION],
        smoother[drift.GAIN],
        smoother[drift.SCALARS, drift.LEVEL_SD],
    )

    # Forwards in time, to undo the backward draw; and the filter of the residual less the level.
    state = upstream = by_level = 0.0
    for t in range(n):
        state = smoother[drift.MEMORY, t] * state + gains[t] * (residual[t] - level)
        own = by_mean[t] + (path[t] - residual[t]) * precision[t]
        total = own + upstream
        by_level += own - total * keep[t] * trace[t]
        filtered[t], carried[t], force[t], upstream = (
            state,
            total,
            total * smoother[drift.SPREAD, t],
            total * pull[t],
        )
    force[n] = by_level * level_sd
    # The level's mean and variance come from sums of surprise x load and of load^2.
    excess = force[n] - innovations[n]
    by_cross, by_square = level_sd * excess, 0.5 * level_sd * level_sd * (excess * innovations[n] - 1.0)
    slopes[SUBJECT_SD] += (level * (2.0 * by_cross + level) - 2.0 * by_square) / (
        sizes[1] ** 2 + 1e-300
    ) - 1.0

    # Backwards in time, to undo the two filters and the recursion of the variances.
    by_state, by_trace, in_variance = carried[n - 1], 0.0, 0.5 * force[n - 1] * innovations[n - 1]
    in_fresh_sum = in_time = in_dispersion = 0.0
    rate = 1.0 / sizes[3]
    for t in range(n - 1, -1, -1):
        before, decay, gain = max(t - 1, 0), smoother[drift.DECAY, t], gains[t]
        expected, traced, inverse = (
            decay * filtered[before],
            decay * trace[before],
            smoother[drift.SCALE, t] ** 2,
        )
        surprise, load = residual[t] - level - expected, 1.0 - traced
        by_surprise = by_state * gain + (by_cross * load - surprise) * inverse
        by_load = by_trace * gain + (by_cross * surprise + 2.0 * by_square * load) * inverse
        misfit = (residual[t] - path[t]) * precision[t]
        by_mean[t] -= by_surprise + misfit
        in_gain = (by_state * surprise + by_trace * load) * gain + in_variance
        in_total = (
            (surprise * (0.5 * surprise - by_cross * load) - by_square * load * load) * inverse
            - 0.5
            - in_gain
        )
        in_noise = in_variance + 0.5 - 0.5 * misfit * (residual[t] - path[t]) + in_total * (1.0 - gain)
        in_dispersion += (
            in_noise * per_dispersion[t] * precision[t] + (by_surprise + misfit) * rows[LEAN, lo + t]
        )
        in_predicted = in_gain + in_total * gain
        if t == 0:
            in_fresh_sum += in_predicted
            break
        pulled = carried[before] * pull[before]
        in_pull, in_spread = pulled * (path[t] - level - expected), 0.5 * force[before] * innovations[before]
        in_predicted -= in_pull + in_spread
        in_fresh, inherited = in_spread + keep[before] * in_predicted, (1.0 - keep[before]) * in_predicted
        by_state, by_trace = by_state - by_surprise, by_trace - by_load
        if 0.0 < gaps[t] <= 1.0:
            in_decay = in_pull + (by_state - pulled) * expected + by_trace * traced + 2.0 * inherited
            in_time += gaps[t] * (
                in_decay - 2.0 * in_fresh * decay * decay / max(1.0 - decay * decay, 1e-300)
            )
        in_fresh_sum += in_fresh
        in_variance = in_pull + in_spread + inherited
        by_state, by_trace = decay * by_state + carried[before] * keep[before], decay * by_trace
    slopes[DISPERSION] += in_dispersion * sizes[0]
    slopes[DRIFT_SD] += 2.0 * in_fresh_sum
    slopes[DRIFT_TIME] += in_time * rate


@compiled(internal=True)
def _project(columns: Floats, by_row: LaneArray, by_column: LaneArray) -> None:
    """``by_column = columns' @ by_row``, seven columns at a time to keep the processor busy."""
    last = len(by_column) - 1
    for m in range(0, last + 1, 7):
        n, p, q = min(m + 1, last), min(m + 2, last), min(m + 3, last)
        u, v, w = min(m + 4, last), min(m + 5, last), min(m + 6, last)
        a = b = c = d = e = f = g = 0.0
        for t in range(len(columns)):
            row, x = columns[t], by_row[t]
            a, b, c, d = a + x * row[m], b + x * row[n], c + x * row[p], d + x * row[q]
            e, f, g = e + x * row[u], f + x * row[v], g + x * row[w]
        by_column[m], by_column[n], by_column[p], by_column[q] = a, b, c, d
        by_column[u], by_column[v], by_column[w] = e, f, g


@compiled(internal=True)
def _weight_slopes(block: Block, baseline: Baseline, slopes: LaneArray) -> None:
    """Take the slopes in MEAN back through `place` and `eliminate`, to the innovations and the scales."""
    count, scale_of, spectrum = len(baseline.scale_of), baseline.scale_of, baseline.spectrum
    factor, sd, scales = baseline.factor, baseline.vectors[SD], block.scales
    innovations, by_innovation = baseline.vectors[baselines.INNOVATIONS], slopes[len(scales) :][:count]
    column, inverse = baseline.vectors[SPARE_VECTOR], baseline.vectors[SPARE_VECTOR + 1]
    _project(block.columns, block.rows[MEAN], by_innovation)
    by_innovation[0] += baseline.level_centre[0] / sd[0] ** 2
    for d in range(count):
        by_innovation[d] -= block.coefficient[d] / sd[d] ** 2
        inverse[d] = 1.0 / factor[d, d]
    linalg.solve_lower(factor, by_innovation, count)
    squared_time, shared_change = vector.exp(2.0 * scales[TREND_TIME]), 0.0
    for d in range(1, count):
        # A weight's prior precision acts through its column of the factor's inverse.
        for i in range(d, count):
            column[i] = 1.0 if i == d else 0.0
        pushed = mean = by_precision = 0.0
        for i in range(d, count):
            entry = column[i] * inverse[i]
            for k in range(i + 1, count):
                column[k] -= factor[k, i] * entry
            push = entry * by_innovation[i]
            by_precision += entry * (0.5 * entry + innovations[i] * (pushed + 0.5 * push))
            pushed, mean = pushed + push, mean + entry * factor[count, i]
        in_sd = (block.coefficient[d] ** 2 + 2.0 * (by_precision + pushed * mean)) / sd[d] ** 2 - 1.0
        slopes[scale_of[d]] += in_sd
        if scale_of[d] == TREND_SD:
            damping = spectrum[DAMPING, d] * squared_time
            change = where(MOST_DAMPING - damping, -2.0 * damping, 0.0)
            slopes[TREND_TIME] += in_sd * change
            shared_change += spectrum[POWER, d] * sd[d] ** 2 * change
    slopes[TREND_TIME] -= slopes[TREND_SD] * shared_change * vector.exp(-2.0 * scales[TREND_SD])


@compiled(internal=True)
def climb(block: Block, baseline: Baseline, innovations: LaneArray, slopes: LaneArray, valued: bool) -> Lanes:
    """Set the weights and paths from the scales and innovations, under the gram of `recall_gram`.

    Fills ``slopes`` [scale + baseline column] and FORCE, and overwrites MEAN. If ``valued``, returns the log
    target but for the scales' prior and the standard-normal density of the paths' ``innovations``.
    """
    scales, count, active = block.scales, len(baseline.scale_of), block.scale_prior[ACTIVE]
    whole = eliminate(baseline, scales, count) + place(baseline, block.common, block.coefficient[:count])
    combine(block.columns, block.common, block.coefficient, block.rows[MEAN])
    sizes, absence, followed = path_scales(block), absence_of(block.scale_prior, scales), 0.0
    size = 1.0 / sizes[0]
    for h in range(len(scales)):
        slopes[h] = 0.0
    for s in range(len(block.subject)):
        if has_paths(block):
            # All segments use the start of the smoothers' room, which then stays in the fastest cache.
            factor_segment(block, s, sizes, block.smoother[:, 0:])
            followed += follow_segment(block, s, block.smoother[:, 0:], innovations)
        if valued:
            followed += kernel_sum(block, scales, block.starts[1, s], block.starts[1, s + 1])
        _count_slopes(block, s, size, absence, slopes)
        if has_paths(block):
            _path_slopes(block, s, sizes, innovations, slopes)
    _normaliser_slopes(block, size, absence, slopes)
    _weight_slopes(block, baseline, slopes)
    slopes[DISPERSION] = where(scales[DISPERSION] - LEAST_LOG_DISPERSION, slopes[DISPERSION], 0.0)
    slopes[ABSENCE] += slopes[LASTING_ABSENCE] * (1.0 - active[LASTING_ABSENCE])
    for h in range(len(scales)):
        slopes[h] = where(active[h], slopes[h], 0.0)
    return whole + followed + (normaliser_sum(block, scales) if valued else 0.0)
