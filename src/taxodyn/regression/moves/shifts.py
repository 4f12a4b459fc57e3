"""The directions that the counts cannot see: depths rise, and the same part of every baseline falls.

Only priors change along them, and all are Gaussian, so each shift is drawn exactly.
"""

import math

from taxodyn.numerics import drift, lanes, random, vector
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import view, where
from taxodyn.numerics.random import Words
from taxodyn.regression.baseline import prior_sds
from taxodyn.regression.state import ACTIVE, DRIFT_SD, DRIFT_TIME, SUBJECT_SD, Layout, Shared, Values

_STREAM = 5
# A shift's log prior, summed over taxa, is -PRECISION shift^2 / 2 + PULL shift, and for drift also
# LINK shift x the shift at the visit before. Places run over baseline columns, segments and then rows.
_PRECISION, _PULL, _LINK = range(3)


@compiled
def weigh_shifts(
    lo: int,
    hi: int,
    layout: Layout,
    values: Values,
    level_centre: Floats,
    present: Floats,
    sums: Floats,
    rows: Floats,
) -> None:
    """Fill each block's part of ``sums`` [block, 3, place]."""
    held, count, segments = view(values), len(layout.scale_of), layout.starts.shape[1] - 1
    sd, active = view(rows)[0], layout.scale_prior[ACTIVE]
    for b in range(lo, hi):
        scales, counted, out = held.scales[b], view(present)[b, 0], sums[b]
        prior_sds(layout.scale_of, layout.spectrum, scales, sd)
        for d in range(count):
            precision = where(counted, 1.0 / (sd[d] * sd[d]), 0.0)
            weight = held.coefficient[b, d] - view(level_centre)[b, 0] * (1.0 if d == 0 else 0.0)
            out[_PRECISION, d], out[_PULL, d] = (
                lanes.across(precision),
                lanes.across(where(counted, precision * weight, 0.0)),
            )
        precision = where(counted, vector.exp(-2.0 * scales[SUBJECT_SD]), 0.0)
        variance, rate = vector.exp(2.0 * scales[DRIFT_SD]), -vector.exp(-scales[DRIFT_TIME])
        for s in range(segments):
            subject = held.subject[b, s]
            out[_PRECISION, count + s] = lanes.across(precision)
            out[_PULL, count + s] = lanes.across(where(counted, precision * subject, 0.0))
            if not active[DRIFT_SD]:
                continue
            # Backwards, so that each visit's place also gets what the next visit says of it.
            later_precision = later_pull = 0.0
            for t in range(layout.starts[0, s + 1] - 1, layout.starts[0, s] - 1, -1):
                if layout.gaps[t] > 0.0:
                    decay = drift.decay_over(layout.gaps[t], rate)
                    surprise = held.path[b, t] - subject - decay * (held.path[b, max(t - 1, 0)] - subject)
                    fresh = where(counted, 1.0 / (variance * (1.0 - decay * decay)), 0.0)
                    pull, place = where(counted, fresh * surprise, 0.0), count + segments + t
                    out[_PRECISION, place] = lanes.across(fresh + later_precision)
                    out[_PULL, place] = lanes.across(pull + later_pull)
                    out[_LINK, place] = lanes.across(fresh * decay)
                    later_precision, later_pull = fresh * decay * decay, -pull * decay


@compiled(internal=True)
def _draw(stream: Words, precision: float, pull: float) -> float:
    return pull / precision + random.normal(stream) / math.sqrt(precision)


@compiled
def update_shifts(
    key: Words,
    stream: Words,
    layout: Layout,
    shared: Shared,
    common_precision: float,
    values: Values,
    sums: Floats,
    rows: Floats,
) -> None:
    """One shift at a time, given the log means: along each column, each subject, and all visits at once.

    A term's shift is against its common effect, if it has one. ``sums`` is summed over blocks.
    """
    random.reopen(stream, key, _STREAM, 0)
    held, count, segments, n = (
        view(values),
        len(layout.scale_of),
        layout.starts.shape[1] - 1,
        len(layout.gaps),
    )
    # The depths' own prior for a shift of each row, and the shifts so far.
    stiffness, pressure, raised, lowered = rows[0][:n], rows[1][:n], rows[2][:n], rows[3][:n]
    for t in range(n):
        stiffness[t] = pressure[t] = raised[t] = lowered[t] = 0.0
    for i in range(len(layout.row_of)):
        stiffness[layout.row_of[i]] += shared.depth_prior[1, i]
        pressure[layout.row_of[i]] += shared.depth_prior[1, i] * (shared.depth_prior[0, i] - shared.depth[i])

    for m in range(len(shared.common)):
        if m < count:
            precision, pull = sums[_PRECISION, m], sums[_PULL, m]
        elif shared.common[m] != 0.0 and common_precision > 0.0:
            precision, pull = common_precision, common_precision * shared.common[m]
        else:
            continue
        for t in range(n):
            precision += stiffness[t] * shared.columns[t, m] ** 2
            pull += (pressure[t] - stiffness[t] * raised[t]) * shared.columns[t, m]
        shift = _draw(stream, precision, pull)
        for t in range(n):
            raised[t] += shift * shared.columns[t, m]
        if m < count:
            for b in range(len(held.coefficient)):
                held.coefficient[b, m] -= shift
        else:
            shared.common[m] -= shift

    for s in range(segments if layout.scale_prior[ACTIVE, SUBJECT_SD] else 0):
        precision, pull = sums[_PRECISION, count + s], sums[_PULL, count + s]
        for t in range(layout.starts[0, s], layout.starts[0, s + 1]):
            precision += stiffness[t]
            pull += pressure[t] - stiffness[t] * raised[t]
        shift = _draw(stream, precision, pull)
        for t in range(layout.starts[0, s], layout.starts[0, s + 1]):
            raised[t] += shift
            lowered[t] = shift
        for b in range(len(held.subject)):
            held.subject[b, s] -= shift

    if layout.scale_prior[ACTIVE, DRIFT_SD]:
        # A tridiagonal Gaussian: integrate out the visits from the last, then draw them from the first.
        visits = sums[:, count + segments :]
        precision = pull = 0.0
        for t in range(n - 1, -1, -1):
            precision += stiffness[t]
            pull += pressure[t] - stiffness[t] * raised[t]
            if layout.gaps[t] > 0.0:
                visits[_PRECISION, t] += precision
                visits[_PULL, t] += pull
                share = visits[_LINK, t] / visits[_PRECISION, t]
                precision, pull = -share * visits[_LINK, t], share * visits[_PULL, t]
        shift = 0.0
        for t in range(n):
            if layout.gaps[t] > 0.0:
                shift = _draw(stream, visits[_PRECISION, t], visits[_PULL, t] + visits[_LINK, t] * shift)
            raised[t] += shift
            lowered[t] += shift

    for i in range(len(layout.row_of)):
        shared.depth[i] += raised[layout.row_of[i]]
    for b in range(len(held.path)):
        for t in range(n):
            held.path[b, t] -= lowered[t]
