"""Learning each count's Gaussian stand-in during warm-up."""

import numpy as np

from taxodyn.numerics import surrogate, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import Singles, view
from taxodyn.signatures import likelihood, passes
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.shapes import fill_curve, lanes_of, take_rows
from taxodyn.signatures.state import (
    CENTRE,
    COUNT,
    SIZE,
    STAND_IN_DISPERSION,
    STAND_IN_FLOOR,
    STAND_IN_SHARE,
    WIDTH,
    Blocks,
    Chain,
    Clock,
)
from taxodyn.signatures.sweep import Sweep

# A series' running averages are the stand-in's, then log size, curve, drift, and log mean less curve.
_LOG_SIZE, _CURVE, _DRIFT, _WITHOUT_CURVE, MOMENT_ROWS = range(
    surrogate.MOMENT_ROWS, surrogate.MOMENT_ROWS + 5
)
# For floors: a rough variance of drift, and how many times a cell's usual fall in drift they leave as room.
_DRIFT_VARIANCE, _ROOM = 0.5, 1.5


def observe(sweep: Sweep, weight: float) -> None:
    """Move the running averages ``weight`` of the way to the present state."""
    sweep.for_blocks(_observe, sweep.mixture.signatures, sweep.mixture.labels, sweep.tuning.moments, weight)


def refit(sweep: Sweep) -> None:
    """Set the stand-ins from the running averages, and keep every path where it is."""
    surrogates, moments = sweep.chain.surrogates, sweep.tuning.moments
    paths, sizes = passes.trace_paths(sweep), np.exp(moments[:, _LOG_SIZE])
    cells = np.diff(sweep.clock.first)[sweep.blocks.subject] * WIDTH
    _refit_surrogates(cells, surrogates, moments, sizes)
    surrogates[:, STAND_IN_DISPERSION] = 1.0 / sizes
    _set_floors(sweep, cells)
    passes.settle(sweep, paths)


def _set_floors(sweep: Sweep, cells: Ints) -> None:
    """Set each zero's floor at the curve that would meet its stand-in.

    Where drift has been doing a curve's work, the floor leaves a curve room to take that over. Otherwise
    a series would be held in whichever signatures it had during warm-up.
    """
    surrogates, moments, counts = sweep.chain.surrogates, sweep.tuning.moments, sweep.blocks.counts
    noise = surrogates[:, surrogate.BASE_NOISE] + surrogates[:, STAND_IN_DISPERSION] + _DRIFT_VARIANCE
    shares = ((np.arange(counts.shape[1]) < cells[:, None]) / noise).reshape(len(cells), -1, WIDTH)
    shares *= (sweep.blocks.level_sd > 0) / shares.sum(axis=1, keepdims=True)
    mean = (shares * moments[:, _CURVE].reshape(shares.shape)).sum(axis=1)
    floors = surrogates[:, surrogate.WORKING] - moments[:, _WITHOUT_CURVE] - np.tile(mean, shares.shape[1])
    floors += _ROOM * moments[:, _DRIFT].clip(max=0.0)
    surrogates[:, STAND_IN_FLOOR] = np.where(counts == 0, floors, -np.inf)
    surrogates[:, STAND_IN_SHARE] = shares.reshape(counts.shape)


@compiled
def _observe(
    scratch: Scratch,
    clock: Clock,
    blocks: Blocks,
    chain: Chain,
    signatures: Floats,
    labels: Ints,
    moments: Singles,
    weight: float,
    lo: int,
    hi: int,
) -> None:
    lines = view(scratch.lines)
    for block in range(lo, hi):
        series, averages = view(chain.prepared)[block], view(moments)[block]
        take_rows(signatures, labels[lanes_of(block)], scratch.signature)
        n = fill_curve(clock, scratch.signature, blocks.subject[block], lines)
        level = likelihood.follow(series, view(chain.innovations)[block], n, lines)[1]
        for t in range(n):
            log_size = vector.log(series[SIZE, t])
            without_curve = lines[2, t] + series[CENTRE, t]
            averages[_WITHOUT_CURVE, t] += weight * (without_curve - averages[_WITHOUT_CURVE, t])
            averages[_LOG_SIZE, t] += weight * (log_size - averages[_LOG_SIZE, t])
            averages[_DRIFT, t] += weight * (lines[2, t] - level - averages[_DRIFT, t])
            averages[_CURVE, t] += weight * (lines[0, t] - averages[_CURVE, t])
            lines[2, t] = without_curve + lines[0, t]
        surrogate.observe(averages, series[COUNT][:n], series[SIZE], lines[2], weight)


@compiled
def _refit_surrogates(cells: Ints, surrogates: Singles, moments: Singles, sizes: Singles) -> None:
    for block in range(len(cells)):
        surrogate.refit(surrogates[block], moments[block], sizes[block][: cells[block]])
