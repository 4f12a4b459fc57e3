"""A Hamiltonian step for standard-normal positions, for `lanes` of series at once."""

from taxodyn.numerics.jit import compiled
from taxodyn.numerics.lanes import LaneArray, Lanes


@compiled(inline=True, internal=True)
def turn(force: LaneArray, momentum: LaneArray, position: LaneArray, kick: Lanes, step: Lanes) -> None:
    """Kick the momentum, then follow the position's standard-normal prior exactly, by rotation.

    Half the angle has the tangent ``step / 2``.
    """
    cosine, sine = (4.0 - step * step) / (4.0 + step * step), 4.0 * step / (4.0 + step * step)
    for t in range(len(momentum)):
        was, pushed = position[t], momentum[t] + kick * force[t]
        position[t], momentum[t] = cosine * was + sine * pushed, cosine * pushed - sine * was
