"""The standard normals from which a series' level, trend and drift are built."""

import math

from taxodyn.numerics import drift, lanes, line, vector
from taxodyn.numerics.jit import compiled
from taxodyn.numerics.lanes import LaneArray, Lanes, where
from taxodyn.numerics.random import Words
from taxodyn.numerics.rotation import turn
from taxodyn.signatures import likelihood
from taxodyn.signatures.state import WIDTH

_ANGLE = 1.3
_MOST_STEPS = 6
_TARGET_ACCEPTANCE = 0.75


@compiled(internal=True)
def refresh_innovations(
    stream: Words,
    series: LaneArray,
    innovations: LaneArray,
    n: int,
    weight: Lanes,
    step: Lanes,
    lines: LaneArray,
) -> tuple[Lanes, Lanes]:
    """Leave the innovations' full conditional invariant; return their weight and the acceptance probability.

    Hamiltonian steps that follow the Gaussian stand-in exactly, by rotation, and are kicked by the
    slope of true over stand-in likelihood. The arguments are as for `likelihood.weigh`.
    """
    residual, path, shift = lines[1], lines[2], lines[3][:n]
    trial, momentum, force = lines[4][: n + 2], lines[5][: n + 2], lines[6]
    for t in range(n + 2):
        trial[t], momentum[t] = innovations[t], lanes.normal(stream, step)
    steps = min(math.ceil(_ANGLE * WIDTH / lanes.across(step)), _MOST_STEPS)
    kick = min(step, _ANGLE / steps) * (0.8 + 0.4 * lanes.uniform(stream, step))
    before, reached = weight - 0.5 * (vector.dot(momentum, momentum) + vector.dot(trial, trial)), weight
    for leap in range(steps + 1):
        reached = likelihood.follow(series, trial, n, lines)[0]
        for t in range(n):
            shift[t] = lines[0, t] + path[t]
        likelihood.fill_slopes(series, shift, force)
        for t in range(n):
            force[t] += (path[t] - residual[t]) * series[drift.PRECISION, t]
        line.pull_back(series, force, n)
        push, onward = kick * (1.0 if 0 < leap < steps else 0.5), kick * (1.0 if leap < steps else 0.0)
        turn(force, momentum, trial, push, onward)
    reached += likelihood.kernels(series, shift, force)
    change = reached - 0.5 * (vector.dot(momentum, momentum) + vector.dot(trial, trial)) - before
    accepted = lanes.verdict(stream, change)
    lanes.keep(accepted, innovations[: n + 2], trial)
    return where(accepted, reached, weight), vector.acceptance(change)


@compiled(internal=True)
def tuned_step(step: Lanes, accepted: Lanes, rate: float) -> Lanes:
    """The next warm-up step size for `refresh_innovations`, after an acceptance probability."""
    return min(max(step * vector.exp(rate * (accepted - _TARGET_ACCEPTANCE)), 0.02), _ANGLE)
