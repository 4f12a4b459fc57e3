"""Taxa side by side: from arrays by taxon to blocks that kernels read as `lanes`, and back."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from taxodyn.numerics.lanes import width_of, zeros


def in_blocks(values: np.ndarray, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An array [taxon, ..., k] as [block, ..., k x lane]. Copies of the last taxon fill the last block."""
    width = width_of(dtype)
    taxa, blocks = len(values), -(-len(values) // width)
    filled = values[np.minimum(np.arange(blocks * width), taxa - 1)]
    out = zeros(blocks, *values.shape[1:], width, dtype=dtype)
    out[:] = np.moveaxis(filled.reshape(blocks, width, *values.shape[1:]), 1, -1)
    return out.reshape(blocks, *values.shape[1:-1], -1)


def by_taxon(blocked: NDArray[Any], taxa: int | None = None) -> NDArray[Any]:
    """Invert `in_blocks`, for the first ``taxa`` or for every lane."""
    width = width_of(blocked.dtype)
    grouped = np.moveaxis(blocked.reshape(*blocked.shape[:-1], blocked.shape[-1] // width, width), -1, 1)
    return grouped.reshape(len(blocked) * width, *grouped.shape[2:])[:taxa]
