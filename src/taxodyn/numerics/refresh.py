"""An exact update of level and drift under negative-binomial counts, for `lanes` of series at once."""

import math

from taxodyn.numerics import drift, lanes, negative_binomial, vector
from taxodyn.numerics.jit import compiled
from taxodyn.numerics.lanes import LaneArray, Lanes, where
from taxodyn.numerics.random import Words

_ANGLE = 1.3
_MOST_STEPS = 6
_TARGET_ACCEPTANCE = 0.75


@compiled(inline=True, internal=True)
def turn(force: LaneArray, momentum: LaneArray, position: LaneArray, kick: Lanes, step: Lanes) -> None:
    """Kick the momentum, then follow the position's standard-normal prior exactly, by rotation.

    Half the angle has the tangent ``step / 2``.
    """
    cosine, sine = (4.0 - step * step) / (4.0 + step * step), 4.0 * step / (4.0 + step * step)
    for t in range(len(momentum)):
        was, pushed = position[t], momentum[t] + kick * force[t]
        position[t], momentum[t] = cosine * was + sine * pushed, cosine * pushed - sine * was


@compiled(internal=True)
def refresh_innovations(
    stream: Words,
    smoother: LaneArray,
    residual: LaneArray,
    counts: LaneArray,
    sizes: LaneArray,
    log_odds: LaneArray,
    innovations: LaneArray,
    weight: Lanes,
    step: Lanes,
    scratch: LaneArray,
) -> tuple[Lanes, Lanes]:
    """Leave the innovations' full conditional invariant; return their weight and the acceptance probability.

    Hamiltonian steps that follow the Gaussian stand-in exactly, by rotation, and are kicked by the
    slope of true over stand-in likelihood. ``weight`` is that of `drift.carry` plus the counts' kernels.
    ``log_odds`` is without the path; ``scratch`` is ``[4, at least cells + 1]``.
    """
    n = len(counts)
    position, momentum, force, path = scratch[0][: n + 1], scratch[1][: n + 1], scratch[2], scratch[3]
    for t in range(n + 1):
        position[t] = innovations[t]
        momentum[t] = lanes.normal(stream)
    steps = min(math.ceil(_ANGLE * lanes.WIDTH / lanes.across(step)), _MOST_STEPS)
    kick = min(step, _ANGLE / steps) * (0.8 + 0.4 * lanes.uniform(stream))
    before, reached = weight - 0.5 * (vector.dot(momentum, momentum) + vector.dot(position, position)), weight
    for leap in range(steps + 1):
        reached, _ = drift.carry(smoother, residual, position, path)
        for t in range(n):
            stand_in = (residual[t] - path[t]) * smoother[drift.PRECISION, t]
            force[t] = negative_binomial.score(counts[t], sizes[t], log_odds[t] + path[t]) - stand_in
        drift.pull_back(smoother, force, n)
        push, onward = kick * (1.0 if 0 < leap < steps else 0.5), kick * (1.0 if leap < steps else 0.0)
        turn(force, momentum, position, push, onward)
    reached += negative_binomial.kernel_sum(counts, sizes, log_odds, path)
    change = reached - 0.5 * (vector.dot(momentum, momentum) + vector.dot(position, position)) - before
    accepted = lanes.verdict(stream, change)
    lanes.keep(accepted, innovations[: n + 1], position)
    return where(accepted, reached, weight), vector.acceptance(change)


@compiled(internal=True)
def tuned_step(step: Lanes, accepted: Lanes, rate: float) -> Lanes:
    """The next warm-up step size for `refresh_innovations`, after an acceptance probability."""
    return min(max(step * vector.exp(rate * (accepted - _TARGET_ACCEPTANCE)), 0.02), _ANGLE)
