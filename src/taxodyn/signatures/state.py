"""The arrays that the moves work on, and what each row and column of them means.

A *signature* is one row of numbers. Its *form* comes first: for each slot a relaxation step, then a
lag, then a lasting switch, each exactly zero when off. Its *coefficients* follow, on which the
curve is linear: each slot's ``during``, then each ``lasting``, then a baseline if the model has one.

The moves know a series by its *place*. Places come in *blocks* of `WIDTH`, all of one subject,
and an axis marked "x lane" is read as `lanes` of singles, so that a block's series are computed at once.
Whatever is summed over series is in doubles.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from taxodyn.numerics import lanes, line, surrogate
from taxodyn.numerics.jit import Floats, Ints
from taxodyn.numerics.lanes import SINGLE, Singles

WIDTH = lanes.width_of(SINGLE)

# Runs of one entry a slot in a signature's row.
STEP, LAG, SWITCH, DURING, LASTING, BASELINE = range(6)
# Rows of the base measure: each entry of a signature is zero or, with this chance, normal. A lasting
# change whose switch is off is shared wander, and has the standard deviation SD_IF_OFF.
CHANCE, MEAN, SD, SD_IF_OFF = range(4)
# Rows that follow the smoother's in a prepared series. TARGET is the stand-in's working response less
# everything but curve and path; WHITE is that, whitened. A count of zero cannot tell how far
# below FLOOR the curve is, so where it can the stand-in reads a lower curve as lying at the floor. The level
# makes up for a curve's mean, with the weights SHARE, so floors are measured from that mean.
# RARER and LOG_RATIO are as in `taxodyn.numerics.deviance`, and CENTRE is the known part of the log mean.
# Traits change no row after WHITE.
SIZE, RARER, TARGET, WHITE, LOG_RATIO, CENTRE, COUNT, FLOOR, SHARE, SERIES_ROWS = range(
    line.ROWS, line.ROWS + 10
)
# After the rows of `taxodyn.numerics.surrogate`, a series' stand-in holds those floors and shares, the log
# counts that it tends to as the noise vanishes, and the dispersion at which it was learned.
STAND_IN_FLOOR, STAND_IN_SHARE, STAND_IN_LIMIT, STAND_IN_DISPERSION, STAND_IN_ROWS = range(
    surrogate.ROWS, surrogate.ROWS + 5
)
# A series' traits, all logs. `Chain.laws` holds their means, their spreads, the event's term,
# and the standard deviation of a series' trend over that of its drift.
DISPERSION, DRIFT_SD, DRIFT_TIME, TRAITS = range(4)
EVENT_DISPERSION, TREND = range(2 * TRAITS, 2 * TRAITS + 2)
# Rows of `Data.samples`.
GAP, IN_EVENT, OFFSET, POSITION = range(4)
# Entries of `Chain.scalars`.
CONCENTRATION, LOAD_ERROR_SD = range(2)
# Entries of `Blocks.known`.
LEVEL_CENTRE, DISPERSION_CENTRE, WIDEST_DRIFT = range(3)
# The label of a place that only fills up its block. It follows a flat curve, and counts for nothing.
NOWHERE = -1


class Clock(NamedTuple):
    """When samples were taken and events happened. Samples run by subject, then by time."""

    first: Ints  # [subject + 1]: each subject's first sample
    times: Floats
    timing: Floats  # [subject, slot, 5]: start, end, clock, cutoff, longest lag
    shortest: float  # the bounds on relaxation times
    longest: float
    geometric: bool  # whether relaxation times spread between them on the log scale
    steps_add: bool  # whether a relaxation step adds to the previous slot's logit, or replaces it


class Data(NamedTuple):
    """What is known of each series. Series run by subject; arrays over cells are padded to one width."""

    subject: Ints
    counts: Floats  # [series, cell]
    centres: Floats  # [series, 2]: the known parts of the level and of the log dispersion
    widest_drifts: Floats  # the largest standard deviation of each series' drift
    samples: Floats  # [row, sample]
    level_sd: float
    drifts: bool
    event_is_factor: bool  # else events have a dispersion of their own


class Blocks(NamedTuple):
    """`Data`, by place."""

    subject: Ints  # [block]
    places: Ints  # [series]
    counts: Singles  # [block, cell x lane]
    known: Singles  # [block, entry x lane]
    samples: Singles
    level_sd: float
    drifts: bool
    event_is_factor: bool


class Hyperprior(NamedTuple):
    """The fixed numbers of the prior. A standard deviation of zero holds a quantity at its mean."""

    concentration: Floats  # shape, rate
    chances: Floats  # [entry, 2]: beta weights of on and off; or a fixed chance, then zero
    patterns: Floats  # Dirichlet weights of the lasting switches' joint patterns, or empty
    means: Floats  # [entry, 2]: mean, standard deviation
    scales: Floats  # [entry, 3]: as `taxodyn.signatures.settings.Scale`
    scale_owner: Ints  # [entry]: the first entry that shares its scale
    shared_wander: Floats  # one more scale, or empty
    laws: Floats  # [law, 4]: mean, standard deviation, and lower and upper bound of each of `Chain.laws`
    load_error: Floats  # one more scale; empty without loads


class Mixture(NamedTuple):
    """The Dirichlet-process part of a chain. Between moves, labels run from 0 to occupied - 1."""

    labels: Ints  # [place]
    occupied: Ints  # [1]
    signatures: Floats  # [2 series + 1, entry]
    base: Floats  # [row, entry]
    pattern_bonus: Floats  # log probability of each lasting pattern over that of independent switches


class Chain(NamedTuple):
    """The rest of a chain. The last three fields follow from the others, and moves keep them true."""

    scalars: Floats
    laws: Floats
    traits: Singles  # [block, trait x lane], in standard units of their laws
    innovations: Singles  # [block, cell x lane]: of the path, as in `taxodyn.numerics.line`
    load_errors: Floats
    surrogates: Singles  # [block, row, cell x lane]
    prepared: Singles  # [block, row, cell x lane]
    weights: Singles  # [place]: log weight under the series' own signature, without the normaliser
    normalisers: Singles  # [place]


class Tuning(NamedTuple):
    """What warm-up learns. It shapes proposals only."""

    moments: Singles  # [block, row, cell x lane], for the surrogates
    path_steps: Singles  # [place]
    trait_sums: Singles  # [block, 9, 10 x lane]: normal equations of a quadratic in the traits
    trait_fits: Singles  # [block, trait, (trait + 1) x lane]: its curvature, and its slope at zero
    law_roots: Floats  # [group, law, law]: a root of each group's proposal covariance
    law_steps: Floats
    split_attempts: Ints  # [1]
    pairs: Ints  # [pair, 2]: places that are often together, as anchors of splits and merges
    restlessness: Floats  # [place]: the share of sweeps in which it takes another signature
    memories: Floats  # [place, entry of the form + 1, memory]: forms that it has had, and a width for each


def singles(*shape: int) -> Singles:
    """Zeros, to be read as lanes."""
    return lanes.zeros(*shape, dtype=SINGLE)


def coefficients_in(entries: int) -> int:
    """How many of a signature's entries are coefficients."""
    return entries - DURING * (entries // BASELINE)


def evidence_length(entries: int) -> int:
    """How many numbers make up evidence on such a signature, as `taxodyn.signatures.evidence` packs it."""
    return coefficients_in(entries) * (coefficients_in(entries) + 3) // 2


Part = TypeVar("Part", Chain, Mixture, Tuning)


def part(kind: type[Part], state: dict[str, np.ndarray]) -> Part:
    """One group of a chain's arrays, shared with ``state``."""
    return kind._make(state[name] for name in kind._fields)
