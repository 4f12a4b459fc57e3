"""Working space for the kernels."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from taxodyn.numerics.jit import Floats, Ints
from taxodyn.numerics.lanes import SINGLE, Singles
from taxodyn.signatures.state import (
    SERIES_ROWS,
    WIDTH,
    Chain,
    Mixture,
    coefficients_in,
    evidence_length,
    singles,
)


class Scratch(NamedTuple):
    """One thread's working space. No kernel reads what an earlier one left in it."""

    stream: np.ndarray
    signature: Singles  # [entry x lane]
    form: Floats  # [entry]
    lines: Singles  # [7, cell x lane]
    column: Singles  # [cell, 4]
    spare: Singles  # a prepared block
    basis: Singles  # [coefficient, cell x lane]: the curve's columns
    white: Singles  # those, whitened; then a whitened target
    onsets: Ints  # [coefficient + 1]: the cell before which each of those is zero
    small: Singles  # [row, column x lane], for matrices over traits or coefficients
    sums: Floats  # [3, entry of evidence]
    trials: Singles  # [entry of evidence x lane]
    posteriors: Floats  # [3, coefficient + 2, coefficient]
    noise: Floats  # [coefficient]


def new_scratch(width: int, entries: int) -> Scratch:
    """Working space for rows of ``width`` numbers, cells by lanes, and signatures of so many entries."""
    size, length = coefficients_in(entries), evidence_length(entries)
    return Scratch(
        np.empty(4, np.uint64),
        singles(entries * WIDTH),
        np.empty(entries),
        singles(7, width),
        np.empty((width, 4), SINGLE),
        singles(SERIES_ROWS, width),
        singles(size, width),
        singles(size + 1, width),
        np.zeros(size + 1, np.int64),
        singles(max(size + 2, 7), max(size, 10) * WIDTH),
        np.empty((3, length)),
        singles(length * WIDTH),
        np.empty((3, size + 2, size)),
        np.empty(size),
    )


@lru_cache(maxsize=2)
def _idle(width: int, entries: int) -> list[Scratch]:
    return []


def call_with_scratch(
    chain: Chain, mixture: Mixture, kernel: Callable[..., object], arguments: tuple
) -> None:
    """Call ``kernel(scratch, *arguments)`` with working space that no other thread is using."""
    sizes = chain.innovations.shape[1], mixture.signatures.shape[1]
    idle = _idle(*sizes)
    try:
        scratch = idle.pop()
    except IndexError:
        scratch = new_scratch(*sizes)
    kernel(scratch, *arguments)
    idle.append(scratch)
