"""A signature's curve: what its events add to a series' log mean over time.

With ``s = t - lag``, an event adds nothing while ``s < start``, ``during`` while ``s <= end``, and
afterwards ``lasting + (during - lasting) exp(-(s - clock) / relaxation_time)``. The clock starts at
the event's end. The published model starts it at the next sample, and drops what is left of the
transient at a ``cutoff``, the start of the next event.
"""

import numpy as np
from numpy.typing import ArrayLike

from taxodyn.numerics import vector
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import where

START, END, CLOCK, CUTOFF = range(4)


# Times are subtracted from each other first, since a lag may be in single precision.
@compiled(inline=True, internal=True)
def log_remainder(time: float, clock: float, lag: float, rate: float) -> float:
    """The log of the share of a transient that is left; ``rate`` is 1 / relaxation time."""
    return max(min(lag - (time - clock), 0.0) * rate, vector.NEGLIGIBLE)


@compiled(inline=True, internal=True)
def split_weights(
    time: float, start: float, end: float, cutoff: float, lag: float, remainder: float
) -> tuple[float, float]:
    """`event_weights`, given that share."""
    begun = where(lag - (time - start), 0.0, 1.0)
    transient = begun * remainder
    if time >= cutoff:
        transient = where((time - end) - lag, 0.0, transient)
    return transient, begun - transient


@compiled(inline=True)
def event_weights(
    time: float, start: float, end: float, clock: float, cutoff: float, lag: float, rate: float
) -> tuple[float, float]:
    """The weights of ``during`` and of ``lasting`` at one time."""
    return split_weights(time, start, end, cutoff, lag, vector.exp(log_remainder(time, clock, lag, rate)))


@compiled
def _fill_weights(times: Floats, timing: Floats, rates: Floats, lags: Floats, out: Floats) -> None:
    for row in range(len(rates)):
        for slot in range(rates.shape[1]):
            start, end, clock, cutoff = timing[slot]
            lag, rate = lags[row, slot], rates[row, slot]
            during, lasting = out[0, row, slot], out[1, row, slot]
            for t in range(len(times)):
                during[t], lasting[t] = event_weights(times[t], start, end, clock, cutoff, lag, rate)


def curve_weights(times: ArrayLike, timing: ArrayLike, relaxation_time: ArrayLike, lag: ArrayLike) -> Floats:
    """The weights of ``during`` and ``lasting``, as ``[2, ..., slot, time]``.

    Parameters
    ----------
    times
        ``[time]``, in any order.
    timing
        ``[slot, 4]``: one subject's start, end, clock and cutoff.
    relaxation_time, lag
        ``[..., slot]``, of one shape.
    """
    times, timing, lag = (np.array(values, float, order="C") for values in (times, timing, lag))
    rates = np.array(1.0 / np.asarray(relaxation_time, float), order="C").reshape(-1, len(timing))
    out = np.empty((2, *rates.shape, len(times)))
    _fill_weights(times, timing, rates, lag.reshape(rates.shape), out)
    return out.reshape(2, *lag.shape, len(times))


def curve_values(
    times: ArrayLike,
    timing: ArrayLike,
    during: ArrayLike,
    lasting: ArrayLike,
    relaxation_time: ArrayLike,
    lag: ArrayLike,
) -> Floats:
    """The curve in natural logs, as ``[..., time]``, for parameters ``[..., slot]``; see `curve_weights`."""
    weights = curve_weights(times, timing, relaxation_time, lag)
    return np.einsum("w...s,w...st->...t", np.array([during, lasting], float), weights)
