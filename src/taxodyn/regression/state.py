"""The arrays that the regression's kernels work on.

Taxa are held in *blocks* of `lanes.WIDTH`: an array "by taxon" is ``[block, ..., k * WIDTH]``, and a kernel
reads it as k lanes. Copies of the last taxon fill the last block, and count in no sum.

Samples with the same subject, time and covariates form a *row*, and rows are in order of subject and time.
A *segment* is a run of rows whose level and drift are independent of all others: as a rule, a subject.
The *columns* are those of the *baseline* (level, trend functions, group indicators), then the terms.
"""

from typing import NamedTuple

import numpy as np

from taxodyn.numerics import drift
from taxodyn.numerics.jit import Floats, Ints
from taxodyn.numerics.lanes import WIDTH, zeros
from taxodyn.numerics.packing import in_blocks

# A taxon's *scales*, in logs. Each grouping's standard deviation follows.
DISPERSION, ABSENCE, LASTING_ABSENCE, SUBJECT_SD, DRIFT_SD, DRIFT_TIME, TREND_SD, TREND_TIME = range(8)
FIRST_GROUPING = 8
# Rows of `Shared.population`: the mean of a log scale over taxa, and the log of its standard deviation.
TYPICAL, SPREAD = range(2)
# Columns of `Shared.slab`: the logits of two shares, and two logs.
AFFECTED, POSITIVE, SCALE, THRESHOLD = range(4)
# Rows of `Layout.spectrum`; see `trend.Basis`. The level's standard deviation is its POWER.
DAMPING, POWER = range(2)
# Rows of `Layout.scale_prior`. A scale that is not pooled has an inverse-gamma prior on its square.
ACTIVE, POOLED, SHAPE, RATE = range(4)


class Layout(NamedTuple):
    """The structure of the model, the same for every taxon and chain."""

    row_of: Ints  # [sample]
    starts: Ints  # [2, segment + 1]: each segment's first row, and first sample
    gaps: Floats  # [row]: time since the row before, in study lengths; 0 within a visit
    scale_of: Ints  # [baseline column]: the scale of its weight; -1 for the level
    spectrum: Floats  # [2, baseline column]
    scale_prior: Floats  # [4, scale]


class Counts(NamedTuple):
    """The data, by taxon."""

    counts: Floats  # [sample]
    distinct: Floats  # [2, value]: each non-zero count, and how often it occurs
    history: Floats  # [sample]: see `noise`
    histories: Floats  # [3]: how many samples have each history, from unseen to seen
    present: Floats  # [1]: 1, or 0 in the filling


class Values(NamedTuple):
    """Each taxon's parameters."""

    coefficient: Floats  # [column]: the baseline's weights, then the effects
    scales: Floats  # [scale]
    subject: Floats  # [segment]
    path: Floats  # [row]: subject effect plus drift


class Guides(NamedTuple):
    """What else a chain holds by taxon."""

    level_centre: Floats  # [1]: the mean of the level's prior
    surrogate: Floats  # [surrogate.ROWS, sample]
    usual_dispersion: Floats  # [1]: the mean of its log in warm-up
    usual_gram: Floats  # [baseline column + 1, baseline column]: the same of `baseline.Baseline.gram`
    leap_shape: Floats  # [scale + 1, scale + 1]: the velocity of the scales and the level, from a momentum
    leap_step: Floats  # [1]
    momentum: Floats  # [scale + baseline column]: see `moves.leaps`


class Shared(NamedTuple):
    """The parameters that taxa share."""

    columns: Floats  # [row, column], with missing values as they are now imputed
    common: Floats  # [column]: added to every taxon's coefficient; exactly 0 where there is no such effect
    depth: Floats  # [sample]: log library size
    depth_prior: Floats  # [2, sample]: its mean and precision
    population: Floats  # [2, scale]
    slab: Floats  # [term, 4]


class Margin(NamedTuple):
    """By taxon, the surrogate likelihood of the effects once all else is integrated out."""

    curvature: Floats  # [term, term]
    slope: Floats  # [term], at the present effects
    response: Floats  # [term, baseline column]: how far the baseline's weights fall as an effect rises


class Opened(NamedTuple):
    """By taxon, what a pass over the blocks leaves for the moves of shared parameters that follow it."""

    innovations: Floats  # [row + segment]: of the paths
    baseline_innovations: Floats  # [baseline column]
    height: Floats  # [1]: the part of the log target that those moves change
    trial_height: Floats  # [1]: the same at the latest proposal
    log_jacobian: Floats  # [1]: of `baseline.eliminate` in `moves.effects`, whose height leaves it out
    slopes: Floats  # [scale + baseline column]: of `slopes.climb`
    path_slopes: Floats  # [row + segment]: the same in the paths' innovations
    position_slopes: Floats  # [scale + 1]: of the whole log target in the position of `moves.leaps`


class Scratch(NamedTuple):
    """Room for one block; see `block.Block` and `baseline.Baseline`."""

    coefficient: Floats
    scales: Floats
    subject: Floats
    smoother: Floats
    rows: Floats
    white: Floats
    gram: Floats
    factor: Floats
    vectors: Floats


SCRATCH_ROWS = 14
SCRATCH_VECTORS = 9


def new_scratch(layout: Layout, columns: int) -> Scratch:
    """Aligned scratch for one thread."""
    rows, segments, scales = len(layout.gaps), layout.starts.shape[1] - 1, layout.scale_prior.shape[1]
    padded = columns // 4 * 4 + 4
    return Scratch(
        coefficient=zeros(columns * WIDTH),
        scales=zeros(scales * WIDTH),
        subject=zeros(segments * WIDTH),
        smoother=zeros(drift.ROWS, (rows + segments) * WIDTH),
        rows=zeros(SCRATCH_ROWS, max(len(layout.row_of) + segments, columns) * WIDTH),
        white=zeros(int(np.diff(layout.starts[0]).max()) + 2, (padded + 1) * WIDTH),
        gram=zeros(padded, (padded + 1) * WIDTH),
        factor=zeros(padded, (padded + 1) * WIDTH),
        vectors=zeros(SCRATCH_VECTORS, (columns + scales) * WIDTH),
    )


def pack_counts(counts: np.ndarray, history: np.ndarray) -> Counts:
    """The data of ``counts`` [taxon, sample], whose samples are in the order of the rows."""
    ordered = np.sort(counts, axis=1)
    place = np.cumsum(np.diff(ordered, prepend=0) > 0, axis=1) - 1
    taxon, sample = np.nonzero(ordered)
    distinct = np.zeros((len(counts), 2, max(place.max() + 1, 1)))
    distinct[taxon, 0, place[taxon, sample]] = ordered[taxon, sample]
    np.add.at(distinct[:, 1], (taxon, place[taxon, sample]), 1)
    histories = np.column_stack([(history == kind).sum(axis=1) for kind in (-1, 0, 1)])
    present = np.arange(-(-len(counts) // WIDTH) * WIDTH) < len(counts)
    return Counts(
        in_blocks(counts),
        in_blocks(distinct),
        in_blocks(history),
        in_blocks(histories),
        present.reshape(-1, WIDTH).astype(float),
    )
