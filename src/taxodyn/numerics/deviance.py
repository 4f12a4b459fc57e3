"""The negative binomial about each count's best mean, which keeps its digits in single precision.

`negative_binomial`'s terms grow with the counts, and cancel. Here the log probability is
``kernel_sum + size_terms + count_terms``, and each stays small wherever the fit is good.
A cell's *best* mean is its count, or 1 for a count of zero, and its *log ratio* is that of its mean to that.

Sums over cells take several short loops: a processor overlaps few turns of one long chain of operations.
"""

from taxodyn.numerics import vector
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import where

# A mean this many logs from its best is as good as zero or infinite, and a single still holds it.
_FARTHEST = 60.0
Cells = tuple[Floats, Floats, Floats, Floats]  # counts, sizes, their `rarer_share`, and log ratios


@compiled(inline=True, internal=True)
def log_best(count: float) -> float:
    """The log of the best mean."""
    return vector.log(max(count, 1.0))


@compiled(inline=True, internal=True)
def rarer_share(count: float, size: float) -> float:
    """At the best mean, the smaller of the chances of success and failure; negative if that is failure."""
    best = max(count, 1.0)
    return where(best - size, -size, best) / (best + size)


@compiled(inline=True, internal=True)
def _step(rarer: float, log_ratio: float) -> float:
    """The log of the growth in the rarer outcome's odds."""
    return min(_FARTHEST, where(rarer, log_ratio, -log_ratio))


@compiled(internal=True)
def _fill_growth(cells: Cells, shift: Floats, out: Floats) -> float:
    """Fill the growth of the two outcomes' total odds; return the sum of the kernels' linear parts."""
    (counts, sizes, rarer, log_ratios), total = cells, 0.0
    for i in range(len(shift)):
        out[i] = _step(rarer[i], log_ratios[i] + shift[i])
        total += where(rarer[i], counts[i], sizes[i]) * out[i]
    for i in range(len(shift)):
        out[i] = abs(rarer[i]) * vector.expm1(out[i])
    return total


@compiled(internal=True)
def kernel_sum(cells: Cells, shift: Floats, scratch: Floats) -> float:
    """The log probability of the cells of ``shift``, with it added to their log ratios, less their best."""
    (counts, sizes, _, _), total = cells, _fill_growth(cells, shift, scratch)
    for i in range(len(shift)):
        total -= (counts[i] + sizes[i]) * vector.log1p_wide(scratch[i])
    return total


@compiled(internal=True)
def fill_scores(cells: Cells, shift: Floats, out: Floats) -> None:
    """The derivatives of `kernel_sum` in ``shift``."""
    counts, sizes, rarer, _ = cells
    _fill_growth(cells, shift, out)
    for i in range(len(shift)):
        expected = (counts[i] + sizes[i]) * (abs(rarer[i]) + out[i]) / (1.0 + out[i])
        out[i] = where(rarer[i], counts[i] - expected, expected - sizes[i])


@compiled(internal=True)
def size_terms(size: float, seen: float, cells: float) -> float:
    """A size's part in the log probability at the best means of so many cells, ``seen`` of them not zero."""
    rise = vector.log1p_wide(1.0 / size)
    below = vector.stirling_error(1.0 / (size + 1.0)) - 0.5 * vector.log(size + 1.0)
    return seen * (1.0 - rise - below) - cells * size * rise


@compiled(internal=True)
def count_terms(counts: Floats, sizes: Floats, scratch: Floats) -> float:
    """The rest of the log probability at the best means, up to a constant of the counts."""
    total = 0.0
    for i in range(len(counts)):
        inverse = 1.0 / (counts[i] + sizes[i])
        scratch[i] = where(counts[i], counts[i] * inverse, 1.0)
        total += where(counts[i], vector.stirling_error(inverse), 0.0)
    for i in range(len(counts)):
        total += 0.5 * vector.log(scratch[i])
    return total
