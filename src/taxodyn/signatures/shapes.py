"""From a signature's row of numbers to its times, its curve and the curve's columns.

A block's ``rows`` say which of the ``signatures`` each of its lanes takes; NOWHERE takes a flat curve.
"""

import numpy as np

from taxodyn.numerics import vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import LaneArray, Singles, view, where
from taxodyn.signatures.curve import log_remainder, split_weights
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.state import BASELINE, DURING, LAG, LASTING, NOWHERE, WIDTH, Clock, Mixture


@compiled(internal=True)
def slot_times(clock: Clock, signature: Floats, slot: int) -> tuple[float, float]:
    """A slot's relaxation time and lag. With no step of its own, it relaxes as the slot before."""
    logit = 0.0
    for earlier in range(slot + 1):
        step = signature[earlier]
        logit = logit + step if clock.steps_add else where(abs(step), step, logit)
    share = 1.0 / (1.0 + vector.exp(-logit))
    if clock.geometric:
        relaxation_time = clock.shortest * vector.exp(share * vector.log(clock.longest / clock.shortest))
    else:
        relaxation_time = clock.shortest + share * (clock.longest - clock.shortest)
    lag_logit = signature[LAG * clock.timing.shape[1] + slot]
    lag = clock.timing[0, slot, 4] / (1.0 + vector.exp(-lag_logit))
    return relaxation_time, where(abs(lag_logit), lag, 0.0)


@compiled(inline=True, internal=True)
def lanes_of(block: int) -> slice:
    """A block's places."""
    return slice(block * WIDTH, (block + 1) * WIDTH)


@compiled(internal=True)
def take_rows(signatures: Floats, rows: Ints, out: Singles) -> bool:
    """Lay a block's signatures side by side; return whether any lane has one."""
    found = False
    for lane in range(WIDTH):
        row = rows[lane] if lane < len(rows) else NOWHERE
        found |= row != NOWHERE
        for entry in range(signatures.shape[1]):
            out[entry * WIDTH + lane] = 0.0 if row == NOWHERE else signatures[row, entry]
    return found


@compiled(internal=True)
def _fill_slot(
    clock: Clock, signature: LaneArray, subject: int, slot: int, during: LaneArray, lasting: LaneArray
) -> int:
    """Fill the weights of a slot's coefficients from the first sample that it can reach; return that one."""
    times = clock.times[clock.first[subject] : clock.first[subject + 1]]
    relaxation_time, lag = slot_times(clock, signature, slot)
    when, rate, onset = clock.timing[subject, slot], 1.0 / relaxation_time, 0
    start, end, origin, cutoff = when[0], when[1], when[2], when[3]
    while onset < len(times) and times[onset] < start:
        onset += 1
    # `event_weights`, in three short loops, which a processor overlaps better than one long one.
    for t in range(np.uint64(onset), np.uint64(len(times))):
        during[t] = log_remainder(times[t], origin, lag, rate)
    for t in range(np.uint64(onset), np.uint64(len(times))):
        during[t] = vector.exp(during[t])
    for t in range(np.uint64(onset), np.uint64(len(times))):
        during[t], lasting[t] = split_weights(times[t], start, end, cutoff, lag, during[t])
    return onset


@compiled(internal=True)
def fill_curve(clock: Clock, side_by_side: Singles, subject: int, lines: LaneArray) -> int:
    """Put the curves of `take_rows` at a subject's samples in ``lines[0]``; return the samples' number.

    Uses ``lines[1:3]``.
    """
    signature, slots = view(side_by_side), clock.timing.shape[1]
    n, curve = clock.first[subject + 1] - clock.first[subject], lines[0]
    baseline = signature[BASELINE * slots] if len(signature) > BASELINE * slots else 0.0
    for t in range(n):
        curve[t] = baseline
    for slot in range(slots):
        during, lasting = signature[DURING * slots + slot], signature[LASTING * slots + slot]
        onset = _fill_slot(clock, signature, subject, slot, lines[1], lines[2])
        for t in range(np.uint64(onset), np.uint64(n)):
            curve[t] += during * lines[1, t] + lasting * lines[2, t]
    return n


@compiled(internal=True)
def fill_basis(clock: Clock, side_by_side: Singles, subject: int, basis: LaneArray, onsets: Ints) -> int:
    """Fill each coefficient's column from its onset on; return the number of the subject's samples."""
    slots, n = clock.timing.shape[1], clock.first[subject + 1] - clock.first[subject]
    for slot in range(slots):
        onset = _fill_slot(clock, view(side_by_side), subject, slot, basis[slot], basis[slots + slot])
        onsets[slot] = onsets[slots + slot] = onset
    if len(basis) > 2 * slots:
        for t in range(n):
            basis[2 * slots, t] = 1.0
    return n


@compiled
def fill_curves(scratch: Scratch, clock: Clock, signatures: Floats, rows: Ints, curves: Singles) -> None:
    """Fill ``curves[sample, row]``."""
    for lo in range(0, len(rows), WIDTH):
        own = rows[lo : lo + WIDTH]
        take_rows(signatures, own, scratch.signature)
        for subject in range(len(clock.timing)):
            for t in range(fill_curve(clock, scratch.signature, subject, view(scratch.lines))):
                vector.assign(
                    curves[clock.first[subject] + t][lo : lo + len(own)], scratch.lines[0][t * WIDTH :]
                )


@compiled
def _fill_times(clock: Clock, signatures: Floats, times: Floats) -> None:
    for k in range(times.shape[1]):
        for slot in range(times.shape[2]):
            times[0, k, slot], times[1, k, slot] = slot_times(clock, signatures[k], slot)


def all_times(clock: Clock, mixture: Mixture) -> Floats:
    """Relaxation times and lags, as ``[2, signature, slot]``."""
    times = np.empty((2, mixture.occupied[0], clock.timing.shape[1]))
    _fill_times(clock, mixture.signatures, times)
    return times
