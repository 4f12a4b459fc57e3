"""What warm-up learns: step sizes, and the surrogate likelihood. None of it changes afterwards."""

import math

import numpy as np

from taxodyn.numerics import surrogate, vector
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import LaneArray, Lanes, view
from taxodyn.regression.block import absence_of, combine, log_dispersion_of
from taxodyn.regression.noise import absence_odds, presence
from taxodyn.regression.state import Counts, Layout, Shared, Values

# A trajectory whose energy changes by more than this has blown up, and its target is mere rounding.
# The bound is the same in both directions, so to refuse it is exact.
BLOWN_UP = 1000.0
# Warm-up cuts a slope off at this many times its usual size, so that one far-off state stalls no taxon.
WILDEST = 5.0


def learning_rate(sweep: int, warmup: int) -> float:
    """How fast step sizes change at this sweep."""
    return 0.0 if sweep >= warmup else min(1.0, 3.0 / math.sqrt(sweep + 1), 0.1 + 2.0 * (1 - sweep / warmup))


def running_weight(sweep: int) -> float:
    """The share of this sweep in the running averages, which forget the first sweeps as a power."""
    return 4.0 / (sweep + 12)


def bactrian(random: np.random.Generator) -> float:
    """A symmetric step that is seldom near zero, so that a costly trial is seldom wasted."""
    return math.copysign(0.95, random.random() - 0.5) + 0.3 * random.normal()


@compiled(internal=True)
def walk(steps: LaneArray, noise: LaneArray, step: LaneArray, count: int) -> None:
    """``step = steps @ noise``."""
    for i in range(count):
        total = 0.0
        for j in range(count):
            total += steps[i, j] * noise[j]
        step[i] = total


@compiled(internal=True)
def reshape_walk(steps: LaneArray, noise: LaneArray, step: LaneArray, count: int, excess: Lanes) -> None:
    """Stretch ``steps`` along the last step, by how much its acceptance exceeded the aim."""
    squared = 1e-300
    for j in range(count):
        squared += noise[j] * noise[j]
    stretch = (math.sqrt(1.0 + excess) - 1.0) / squared
    for i in range(count):
        for j in range(count):
            steps[i, j] += stretch * step[i] * noise[j]


@compiled
def learn_surrogate(
    lo: int,
    hi: int,
    layout: Layout,
    shared: Shared,
    values: Values,
    counts: Counts,
    stand_in: Floats,
    moments: Floats,
    usual_dispersion: Floats,
    weight: float,
    cells: Floats,
) -> None:
    """Move each block's surrogate towards the likelihood around its present values.

    ``usual_dispersion`` is the running mean of the log dispersion. ``cells`` is scratch: four rows of a
    block's cells.
    """
    data, held, usual = view(counts), view(values), view(usual_dispersion)
    present, log_means, sizes = view(cells[0]), view(cells[1]), view(cells[2])
    mean = view(cells[3])
    for b in range(lo, hi):
        combine(shared.columns, shared.common, held.coefficient[b], mean)
        log_dispersion, absence = (
            log_dispersion_of(held.scales[b]),
            absence_of(layout.scale_prior, held.scales[b]),
        )
        size = vector.exp(-log_dispersion)
        for i in range(len(layout.row_of)):
            log_means[i] = mean[layout.row_of[i]] + held.path[b, layout.row_of[i]] + shared.depth[i]
            odds = absence_odds(data.history[b, i], *absence)
            sizes[i], present[i] = (
                size,
                presence(data.counts[b, i], size, log_means[i] + log_dispersion, odds),
            )
        for i in range(cells.shape[1]):
            surrogate.observe_cell(
                moments[b], i, counts.counts[b, i], cells[2, i], cells[1, i], cells[0, i], weight
            )
        usual[b, 0] += weight * (log_dispersion_of(held.scales[b]) - usual[b, 0])
        size = vector.exp(-usual[b, 0])
        for i in range(len(sizes)):
            sizes[i] = size
        surrogate.refit(stand_in[b], moments[b], cells[2])
