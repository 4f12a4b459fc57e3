"""One block of taxa, opened for moves: its likelihood, and the subject effects and drift that follow it.

An open block holds its paths as innovations (see `numerics.drift`), so a move of anything else carries
them along, and `follow` gives the part of the log target that depends on them and on the counts.
"""

from typing import NamedTuple

from taxodyn.numerics import drift, lanes, negative_binomial, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import LaneArray, Lanes, where
from taxodyn.numerics.negative_binomial import LEAST_LOG_DISPERSION
from taxodyn.numerics.surrogate import BASE_NOISE, NOISE_PER_DISPERSION, WORKING
from taxodyn.regression.noise import absence_normaliser, zeros_log_probability
from taxodyn.regression.state import (
    ABSENCE,
    ACTIVE,
    DISPERSION,
    DRIFT_SD,
    DRIFT_TIME,
    LASTING_ABSENCE,
    SUBJECT_SD,
    Counts,
    Guides,
    Layout,
    Scratch,
    Shared,
    Values,
)

# Rows of `Block.rows`. TARGET is the surrogate's response less the depth, CENTRE + LEAN x dispersion, and its
# variance is BASE + PER_DISPERSION x dispersion. MEAN is the columns' part of the log mean. Those from
# CHANCES on keep nothing between moves.
TARGET, CENTRE, LEAN, BASE, PER_DISPERSION, MEAN, RESIDUAL, PATH, INNOVATIONS, CHANCES, SPARE = range(11)


class Block(NamedTuple):
    """Segment s has one more innovation than rows, so its place in them and in ``smoother`` is s further."""

    row_of: Ints
    starts: Ints
    gaps: Floats
    scale_prior: Floats
    columns: Floats
    common: Floats
    depth: Floats
    counts: LaneArray
    distinct: LaneArray
    history: LaneArray
    histories: LaneArray
    surrogate: LaneArray
    usual_dispersion: LaneArray
    coefficient: LaneArray
    scales: LaneArray
    subject: LaneArray
    smoother: LaneArray
    rows: LaneArray


@compiled(inline=True, internal=True)
def block_of(b: int, layout: Layout, shared: Shared, data: Counts, guides: Guides, scratch: Scratch) -> Block:
    """Block ``b``, not yet opened. All but ``layout`` and ``shared`` are viewed as lanes."""
    return Block(
        layout.row_of,
        layout.starts,
        layout.gaps,
        layout.scale_prior,
        shared.columns,
        shared.common,
        shared.depth,
        data.counts[b],
        data.distinct[b],
        data.history[b],
        data.histories[b],
        guides.surrogate[b],
        guides.usual_dispersion[b],
        scratch.coefficient,
        scratch.scales,
        scratch.subject,
        scratch.smoother,
        scratch.rows,
    )


@compiled(inline=True, internal=True)
def log_dispersion_of(scales: LaneArray) -> Lanes:
    """The log dispersion as the likelihood reads it."""
    return max(scales[DISPERSION], LEAST_LOG_DISPERSION)


@compiled(internal=True)
def combine(columns: Floats, common: Floats, coefficient: LaneArray, mean: LaneArray) -> None:
    """``mean = columns @ (coefficient + common)``, four rows at a time to keep the processor busy."""
    last = len(columns) - 1
    for t in range(0, last + 1, 4):
        u, v, w = min(t + 1, last), min(t + 2, last), min(t + 3, last)
        one, two, three, four = columns[t], columns[u], columns[v], columns[w]
        a = b = c = d = 0.0
        for m in range(len(coefficient)):
            total = coefficient[m] + common[m]
            a, b, c, d = a + total * one[m], b + total * two[m], c + total * three[m], d + total * four[m]
        mean[t], mean[u], mean[v], mean[w] = a, b, c, d


@compiled(inline=True, internal=True)
def has_paths(block: Block) -> bool:
    """Whether the model has subject effects or drift. If not, PATH stays at zero."""
    return block.scale_prior[ACTIVE, SUBJECT_SD] + block.scale_prior[ACTIVE, DRIFT_SD] > 0.0


@compiled(internal=True)
def pool_surrogate(block: Block) -> None:
    """Pool the surrogate over each row's samples, with their weights at the usual dispersion.

    As the dispersion falls, a count's stand-in closes in on its log. A zero's stays as it is, for absence
    then takes over.
    """
    rows, surrogate, usual, i = block.rows, block.surrogate, vector.exp(block.usual_dispersion[0]), 0
    for t in range(len(block.gaps)):
        total = target = base = per_dispersion = lean = 0.0
        while i < len(block.row_of) and block.row_of[i] == t:
            weight = 1.0 / (surrogate[BASE_NOISE, i] + surrogate[NOISE_PER_DISPERSION, i] * usual)
            total, target = total + weight, target + weight * (surrogate[WORKING, i] - block.depth[i])
            per = where(block.counts[i], surrogate[NOISE_PER_DISPERSION, i], 0.0)
            base += weight * (1.0 - weight * per * usual)
            per_dispersion += weight * weight * per
            lean += weight * weight * per * (surrogate[WORKING, i] - vector.log(block.counts[i] + 1e-9))
            i += 1
        noise = 1.0 / total
        rows[CENTRE, t], rows[LEAN, t], rows[BASE, t] = (
            (target - lean * usual) * noise,
            lean * noise,
            max(base, 1e-9 * total) * noise * noise,
        )
        rows[PER_DISPERSION, t] = per_dispersion * noise * noise


@compiled(internal=True)
def path_scales(block: Block) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The dispersion, the standard deviations of subjects and of drift, and drift's time scale."""
    scales, active = block.scales, block.scale_prior[ACTIVE]
    return (
        vector.exp(log_dispersion_of(scales)),
        vector.exp(scales[SUBJECT_SD]) * active[SUBJECT_SD],
        vector.exp(scales[DRIFT_SD]) * active[DRIFT_SD],
        vector.exp(scales[DRIFT_TIME]),
    )


@compiled(inline=True, internal=True)
def factor_segment(
    block: Block, s: int, sizes: tuple[Lanes, Lanes, Lanes, Lanes], smoother: LaneArray
) -> None:
    """Prepare ``smoother`` for one segment, at the `path_scales` in ``sizes``."""
    lo, hi = block.starts[0, s], block.starts[0, s + 1]
    base, per_dispersion = block.rows[BASE][lo:hi], block.rows[PER_DISPERSION][lo:hi]
    for t in range(hi - lo):
        smoother[drift.NOISE, t] = base[t] + per_dispersion[t] * sizes[0]
        block.rows[TARGET, lo + t] = block.rows[CENTRE, lo + t] + block.rows[LEAN, lo + t] * sizes[0]
    drift.prepare(smoother, block.gaps[lo:hi], sizes[1], sizes[2], sizes[3])


@compiled(internal=True)
def factor_drift(block: Block) -> None:
    """Prepare every segment's smoother."""
    sizes = path_scales(block)
    for s in range(len(block.subject)):
        factor_segment(block, s, sizes, block.smoother[:, block.starts[0, s] + s :])


@compiled(internal=True)
def open_block(block: Block, values: Values, b: int) -> None:
    """Take in the block's values, and find the innovations of its paths if it has any."""
    rows = block.rows
    reopen_block(block, values, b)
    if not has_paths(block):
        return
    combine(block.columns, block.common, block.coefficient, rows[MEAN])
    factor_drift(block)
    for t in range(len(block.gaps) + len(block.subject)):
        rows[INNOVATIONS, t] = 0.0
    for t in range(len(block.gaps)):
        rows[RESIDUAL, t] = rows[TARGET, t] - rows[MEAN, t]
    for s in range(len(block.subject)):
        lo, hi = block.starts[0, s], block.starts[0, s + 1]
        smoother, innovations = block.smoother[:, lo + s :], rows[INNOVATIONS][lo + s :]
        path, level = values.path[b][lo:hi], values.subject[b, s]
        drift.locate(smoother, rows[RESIDUAL][lo:hi], path, level, innovations, rows[SPARE])


@compiled(internal=True)
def reopen_block(block: Block, values: Values, b: int) -> None:
    """Take in the block's values. MEAN, the smoothers and the innovations are left to the caller."""
    vector.assign(block.coefficient, values.coefficient[b])
    vector.assign(block.scales, values.scales[b])
    if has_paths(block):
        pool_surrogate(block)


@compiled(internal=True)
def follow_segment(block: Block, s: int, smoother: LaneArray, innovations: LaneArray) -> Lanes:
    """Carry one segment's path to the present MEAN; return its log weight. RESIDUAL is left from 0."""
    rows, lo, hi = block.rows, block.starts[0, s], block.starts[0, s + 1]
    residual, target, mean = rows[RESIDUAL][: hi - lo], rows[TARGET][lo:hi], rows[MEAN][lo:hi]
    for t in range(hi - lo):
        residual[t] = target[t] - mean[t]
    weight, block.subject[s] = drift.carry(smoother, residual, innovations[lo + s :], rows[PATH][lo:hi])
    return weight


@compiled(inline=True, internal=True)
def absence_of(scale_prior: Floats, scales: LaneArray) -> tuple[Lanes, Lanes]:
    """The odds of absence after a visit at which the taxon was seen, and after one at which it was not."""
    lasting = LASTING_ABSENCE if scale_prior[ACTIVE, LASTING_ABSENCE] else ABSENCE
    active = scale_prior[ACTIVE, ABSENCE]
    return vector.exp(max(scales[ABSENCE], -40.0)) * active, vector.exp(max(scales[lasting], -40.0)) * active


@compiled(internal=True)
def kernel_sum(block: Block, scales: LaneArray, first: int, end: int) -> Lanes:
    """The part of the log likelihood of a range of samples that depends on MEAN and PATH."""
    mean, path, chances, log_dispersion = (
        block.rows[MEAN],
        block.rows[PATH],
        block.rows[CHANCES],
        log_dispersion_of(scales),
    )
    size, total = vector.exp(-log_dispersion), 0.0
    for i in range(first, end):
        log_odds = mean[block.row_of[i]] + path[block.row_of[i]] + block.depth[i] + log_dispersion
        chances[i] = negative_binomial.kernel(block.counts[i], size, log_odds)
        total += chances[i]
    if not block.scale_prior[ACTIVE, ABSENCE]:
        return total
    total, absence = 0.0, absence_of(block.scale_prior, scales)
    for i in range(first, end):
        total += where(block.counts[i], chances[i], 0.0)
        chances[i] = vector.exp(chances[i])
    return total + zeros_log_probability(
        block.counts[first:end], block.history[first:], chances[first:], absence
    )


@compiled(internal=True)
def follow(block: Block, innovations: LaneArray) -> Lanes:
    """Carry every path to the present MEAN and smoothers; return their log weight plus `kernel_sum`."""
    total = 0.0
    for s in range(len(block.subject) if has_paths(block) else 0):
        total += follow_segment(block, s, block.smoother[:, block.starts[0, s] + s :], innovations)
    return total + kernel_sum(block, block.scales, block.starts[1, 0], len(block.row_of))


@compiled(internal=True)
def normaliser_sum(block: Block, scales: LaneArray) -> Lanes:
    """The rest of the log likelihood, as far as it depends on the scales."""
    size, distinct = vector.exp(-log_dispersion_of(scales)), block.distinct
    total = absence_normaliser(block.histories, absence_of(block.scale_prior, scales))
    for k in range(distinct.shape[1]):
        if not distinct[1, k] > 0.0:
            break
        total += distinct[1, k] * negative_binomial.normaliser(distinct[0, k], size)
    return total


@compiled(internal=True)
def keep_block(accepted: Lanes, block: Block, values: Values, b: int) -> None:
    """Write out the values of the ``accepted`` lanes, with the paths as they were last carried."""
    lanes.keep(accepted, values.coefficient[b], block.coefficient)
    lanes.keep(accepted, values.scales[b], block.scales)
    lanes.keep(accepted, values.subject[b], block.subject)
    lanes.keep(accepted, values.path[b], block.rows[PATH])


@compiled(inline=True, internal=True)
def close_block(block: Block, values: Values, b: int) -> None:
    """`keep_block` for every lane."""
    keep_block(1.0, block, values, b)
