"""Which series share a block."""

import numpy as np

from taxodyn.numerics.jit import Ints
from taxodyn.numerics.lanes import SINGLE
from taxodyn.numerics.packing import in_blocks
from taxodyn.signatures.state import WIDTH, Blocks, Data


def blocks_of(data: Data) -> Blocks:
    """Place each subject's series in order of abundance, so that a block's series want like step sizes."""
    order = np.lexsort((data.counts.sum(axis=1), data.subject))
    series = np.bincount(data.subject)
    blocks = -(-series // WIDTH)
    unfilled = blocks * WIDTH - series
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) + np.repeat(np.cumsum(unfilled) - unfilled, series)
    held = series_at(places)
    return Blocks(
        np.repeat(np.arange(len(series)), blocks),
        places,
        in_blocks(data.counts[held], SINGLE),
        in_blocks(np.column_stack([data.centres, data.widest_drifts])[held], SINGLE),
        data.samples.astype(SINGLE),
        data.level_sd,
        data.drifts,
        data.event_is_factor,
    )


def series_at(places: Ints) -> Ints:
    """The series at each place. A place that only fills up its block repeats the one before."""
    order = np.argsort(places)
    every = np.arange((places.max() // WIDTH + 1) * WIDTH)
    return order[np.searchsorted(places[order], every, side="right") - 1]
