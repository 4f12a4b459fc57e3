"""The intervals that a series would get if its signature were one of a weighted set of particles."""

from typing import NamedTuple

import numpy as np

from taxodyn.numerics import drift, line, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import WIDTH, view
from taxodyn.planning.information import (
    DRIFT_SD,
    DRIFT_TIME,
    DURING,
    LAG,
    LASTING,
    RELAXATION,
    TREND_SD,
    trend_origin,
)
from taxodyn.signatures.curve import event_weights

# Rows of a probe's data. Curves below the floor all give no reads, and cannot be told apart.
VALUE, NOISE, FLOOR = range(3)

CLOUD = 24
"""Particles for each signature. The range of 24 normal draws is, on average, a 95% interval."""

_TAIL = 0.025
# Only the shape of a series tells signatures apart, so its level is as good as free.
_LEVEL_SD = 4.0


class Particles(NamedTuple):
    """One draw's signatures, each as a cloud of `CLOUD` particles from its expected posterior."""

    shapes: Floats  # [4, slot, particle]
    order: Ints  # [3, slot, particle]: the particles by rising value
    weights: Floats  # [signature]


class Probes(NamedTuple):
    """Series of one subject in that draw, with simulated log counts."""

    signature: Ints
    traits: Floats
    data: Floats  # [probe, 3, cell]


def interval_ends(particles: Particles, probes: Probes, timing: Floats, times: Floats) -> Floats:
    """The 2.5% and 97.5% points of hit, lasting change and relaxation time, as ``[probe, 3, slot, 2]``."""
    count = particles.shapes.shape[2]
    out = np.empty((len(probes.signature), LAG, len(timing), 2))
    room = count + -count % (4 * WIDTH)
    curves, scores = np.zeros((len(times), room)), np.zeros(room)
    gaps, smoother = (
        np.diff(times, prepend=times[:1]),
        np.zeros((line.ROWS, max(len(times), line.LEAST_CELLS))),
    )
    smoother[line.POSITION, : len(times)] = times - trend_origin(timing)
    _fill_curves(particles.shapes, 1 / particles.shapes[RELAXATION], timing, times, curves)
    _fill_ends(particles, probes, curves, gaps, smoother, scores, out)
    return out


@compiled
def _fill_curves(shapes: Floats, rates: Floats, timing: Floats, times: Floats, out: Floats) -> None:
    for slot in range(len(timing)):
        start, end, clock, cutoff = timing[slot, 0], timing[slot, 1], timing[slot, 2], timing[slot, 3]
        during, lasting, lag, rate = (
            shapes[DURING, slot],
            shapes[LASTING, slot],
            shapes[LAG, slot],
            rates[slot],
        )
        for t in range(len(times)):
            time, curve = times[t], out[t]
            for j in range(len(lag) if time >= start else 0):
                transient, settled = event_weights(time, start, end, clock, cutoff, lag[j], rate[j])
                curve[j] += during[j] * transient + lasting[j] * settled


@compiled(internal=True)
def _weigh(scores: Floats, sizes: Floats, own: int) -> float:
    """Turn log likelihoods into weights; return their sum."""
    best, total = scores[0], 0.0
    for j in range(len(scores)):
        best = max(best, scores[j])
    for j in range(len(scores)):
        scores[j] = vector.exp(max(scores[j] - best, -60.0))
    for k in range(len(sizes)):
        cloud, mass = scores[k * CLOUD : (k + 1) * CLOUD], 0.0
        for j in range(CLOUD):
            cloud[j] *= sizes[k]
            mass += cloud[j]
        total += mass
        # The cloud of a series' own signature already holds what that series tells.
        for j in range(CLOUD if k == own else 0):
            cloud[j] = mass / CLOUD
    return total


@compiled(inline=True)
def _passing(weights: Floats, order: Ints, mass: float, at: int, step: int) -> int:
    """The particle at which the weights, summed in order from one end, pass ``mass``."""
    while weights[order[at]] < mass:
        mass -= weights[order[at]]
        at += step
    return order[at]


@compiled
def _fill_ends(
    particles: Particles,
    probes: Probes,
    curves: Floats,
    gaps: Floats,
    smoother: Floats,
    weights: Floats,
    out: Floats,
) -> None:
    for probe in range(len(out)):
        traits, data = probes.traits[probe], probes.data[probe]
        if len(gaps):
            vector.assign(smoother[drift.NOISE][: len(gaps)], data[NOISE])
            drift.prepare(smoother, gaps, 0.0, traits[DRIFT_SD], traits[DRIFT_TIME])
            line.prepare(smoother, len(gaps), _LEVEL_SD, traits[TREND_SD])
        weights[:] = 0.0
        line.marginal_scores(smoother, data[VALUE], data[FLOOR], view(curves), view(weights))
        tail = _TAIL * _weigh(
            weights[: particles.shapes.shape[2]], particles.weights, probes.signature[probe]
        )
        for kind in range(LAG):
            for slot in range(out.shape[2]):
                values, order = particles.shapes[kind, slot], particles.order[kind, slot]
                out[probe, kind, slot, 0] = values[_passing(weights, order, tail, 0, 1)]
                out[probe, kind, slot, 1] = values[_passing(weights, order, tail, len(order) - 1, -1)]
