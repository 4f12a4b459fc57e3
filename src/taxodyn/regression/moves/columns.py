"""A term's prior and its effect on all taxa alike, together with its whole column of effects.

Given the effects, the threshold cannot pass the smallest of them, and a shift of all library sizes along a
term would move the exact zeros. So these parameters walk with the column integrated out under the
surrogate, each effect keeps its quantile, the baselines and paths are carried, and one exact step accepts.
"""

import math
from typing import NamedTuple

import numpy as np

from taxodyn.numerics import lanes, random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import view, where
from taxodyn.numerics.random import Words
from taxodyn.regression import slab
from taxodyn.regression.adaptation import reshape_walk, walk
from taxodyn.regression.baseline import SD, prior_sds, weights_log_prior
from taxodyn.regression.block import (
    MEAN,
    block_of,
    close_block,
    combine,
    factor_drift,
    follow,
    has_paths,
    reopen_block,
)
from taxodyn.regression.hyperpriors import FREE
from taxodyn.regression.slab import SlabPrior
from taxodyn.regression.state import (
    POSITIVE,
    SCALE,
    THRESHOLD,
    Counts,
    Guides,
    Layout,
    Opened,
    Scratch,
    Shared,
    Values,
)

# A *point* is a row of `Shared.slab` and then the shift, which is added to every taxon's effect.
SHIFT, POINT = 4, 5
_AIM = 0.28


class Trial(NamedTuple):
    """The effects and their surrogate likelihood as a proposal is built, by taxon."""

    effects: Floats  # [term]
    slope: Floats  # [term]
    curvature: Floats  # [term, term]
    present: Floats  # [1]


@compiled
def log_evidence(trial: Trial, p: int, point: Floats, laplace: bool) -> float:
    """The surrogate likelihood of term p's column, shifted and integrated over the prior at ``point``."""
    column, shape, shift, total = view(trial), slab.shape_of(point, laplace), point[SHIFT], 0.0
    for b in range(len(column.effects)):
        a = slab.usable(column.curvature[b, p, p])
        pull = column.slope[b, p] + a * column.effects[b, p]
        evidence = slab.posterior_of(shape, a, pull - a * shift).log_evidence
        total += where(column.present[b, 0], evidence + shift * (pull - 0.5 * a * shift), 0.0)
    return lanes.across(total)


def shift_prior(layout: Layout, shared: Shared, prior: SlabPrior, p: int) -> tuple[float, float]:
    """The precision, and the slope at zero, of the log prior of a shift along term p."""
    m = len(layout.scale_of) + p
    if shared.common[m]:
        return prior.common_precision, -prior.common_precision * shared.common[m]
    column, (mean, precision) = shared.columns[layout.row_of, m], shared.depth_prior
    return precision @ column**2, (precision * column) @ (mean - shared.depth)


def apply_shift(layout: Layout, shared: Shared, p: int, shift: float) -> None:
    """Add to term p's common effect or, if it has none, to the depths."""
    m = len(layout.scale_of) + p
    if shared.common[m]:
        shared.common[m] += shift
    else:
        shared.depth[:] += shift * shared.columns[layout.row_of, m]


class Walk(NamedTuple):
    """How one walk of a column's point goes."""

    reach: float  # the number of steps; below 1, the one step is tuned to be shorter
    leaps: float  # the share of them that are leaps of the shift
    shortest: float  # leaps vary in size from this many effect scales up to one
    rate: float  # of tuning
    shift_alone: bool


@compiled(internal=True)
def _leap(stream: Words, here: Floats, noise: Floats, shortest: float, there: Floats) -> None:
    """Move the shift, and with it the entries that have ``noise`` as a bell of effects would have them.

    Where the bell's centre is ``lean`` of its widths from zero, the logit of the positive share is about
    twice that, and the scale is the root mean square. The opposite leap undoes this one; the Jacobian is 1.
    """
    leap, steepness = noise[SHIFT] * shortest ** random.uniform(stream), 1.6 + 0.8 * random.uniform(stream)
    lean = here[POSITIVE] / steepness
    vector.assign(there, here)
    if noise[POSITIVE]:
        there[POSITIVE] -= steepness * leap
    width = math.exp(here[SCALE])
    if noise[POSITIVE] and noise[SCALE]:
        there[SCALE] += 0.5 * math.log((1.0 + (lean - leap) ** 2) / (1.0 + lean**2))
        width /= math.sqrt(1.0 + lean**2)
    there[SHIFT] += leap * width


@compiled
def walk_column(
    stream: Words,
    trial: Trial,
    p: int,
    prior: SlabPrior,
    shift_prior: tuple[float, float],
    walker: Floats,
    steps: Floats,
    plan: Walk,
) -> None:
    """Move the point ``walker[0]`` by Metropolis steps on its surrogate posterior, which are reversible.

    The threshold steps as its square root, since its log has a long tail; a step past zero is refused.
    ``walker`` has three more rows, of scratch.
    """
    here, there, noise, step = walker[0], walker[1], walker[2], walker[3]
    (precision, pull), current = shift_prior, 0.0
    aim = 1.0 - (1.0 - _AIM) * math.sqrt(min(plan.reach, 1.0))
    for number in range(math.ceil(plan.reach) + 1):
        for k in range(POINT):
            free = k == SHIFT or (prior.table[k, FREE] > 0.0 and not plan.shift_alone)
            noise[k] = random.normal(stream) if free and number > 0 else 0.0
        leaping = random.uniform(stream) < plan.leaps
        if leaping:
            _leap(stream, here, noise, plan.shortest, there)
        else:
            walk(steps, noise, step, len(step))
            for k in range(POINT):
                there[k] = here[k] + step[k]
            growth = step[THRESHOLD] * math.exp(-0.5 * here[THRESHOLD])
            there[THRESHOLD] = here[THRESHOLD] + (2.0 * math.log1p(growth) if growth > -1.0 else math.nan)
        target = log_evidence(trial, p, there, prior.laplace) + slab.log_hyperprior(prior.table, there)
        target += there[SHIFT] * (pull - 0.5 * precision * there[SHIFT]) - 0.5 * there[THRESHOLD]
        if number > 0 and plan.rate > 0.0 and not leaping:
            excess = min(plan.rate, 0.9) * (vector.acceptance(target - current) - aim)
            reshape_walk(steps, noise, step, len(step), excess)
        if number == 0 or random.accepts(stream, target - current):
            current = target
            vector.assign(here, there)


@compiled
def carry_column(stream: Words, trial: Trial, p: int, before: Floats, after: Floats, laplace: bool) -> float:
    """Move column p to the same quantiles at the point ``after``; return the surrogate's log ratio."""
    column, shift, gain = view(trial), after[SHIFT], 0.0
    old, new = slab.shape_of(before, laplace), slab.shape_of(after, laplace)
    for b in range(len(column.effects)):
        a, effect, slope = slab.usable(column.curvature[b, p, p]), column.effects[b, p], column.slope[b]
        pull = slope[p] + a * effect
        was, now = slab.posterior_of(old, a, pull), slab.posterior_of(new, a, pull - a * shift)
        below, above = slab.shares_beside(stream, effect, was, old.cut)
        column.effects[b, p] = slab.effect_between(below, above, now, new.cut)
        change = column.effects[b, p] + shift - effect
        gain += where(column.present[b, 0], change * (slope[p] - 0.5 * a * change), 0.0)
        for q in range(len(slope)):
            slope[q] -= column.curvature[b, p, q] * change
    return lanes.across(gain)


def carry_all_columns(
    stream: Words, trial: Trial, order: Ints, prior: SlabPrior, before: Floats, after: Floats
) -> float:
    """Take the columns, one by one, from one shared row of the slab to another; return the log ratio so far.

    Columns are correlated, so cannot be integrated out together. ``order`` must be as likely as its reverse.
    """
    before, after = np.append(before, 0.0), np.append(after, 0.0)
    log_ratio = slab.log_hyperprior(prior.table, after) - slab.log_hyperprior(prior.table, before)
    for p in order:
        log_ratio += log_evidence(trial, p, after, prior.laplace) - log_evidence(
            trial, p, before, prior.laplace
        )
        log_ratio -= carry_column(stream, trial, p, before, after, prior.laplace)
    return log_ratio


@compiled
def weigh_columns(
    lo: int,
    hi: int,
    layout: Layout,
    shared: Shared,
    counts: Counts,
    guides: Guides,
    values: Values,
    opened: Opened,
    response: Floats,
    terms: Ints,
    trial_effects: Floats,
    shift: float,
    trial_values: Values,
    log_ratios: Floats,
    scratch: Scratch,
) -> None:
    """Carry each block's baseline and paths to the shifted ``trial_effects`` of ``terms``.

    Writes its values there, and the rise in its exact log target.
    """
    data, guide, room, kept = view(counts), view(guides), view(scratch), view(opened)
    count, sd, effects, falls = len(layout.scale_of), room.vectors[SD], view(trial_effects), view(response)
    for b in range(lo, hi):
        block = block_of(b, layout, shared, data, guide, room)
        coefficient, centre = block.coefficient, guide.level_centre[b, 0]
        reopen_block(block, view(values), b)
        prior_sds(layout.scale_of, layout.spectrum, block.scales, sd)
        for p in terms:
            change = effects[b, p] + shift - coefficient[count + p]
            coefficient[count + p] += change
            for d in range(count):
                coefficient[d] -= falls[b, p, d] * change
        combine(block.columns, block.common, coefficient, block.rows[MEAN])
        if has_paths(block):
            factor_drift(block)
        height = follow(block, kept.innovations[b]) + weights_log_prior(sd, centre, coefficient, count)
        kept.trial_height[b, 0] = height
        view(log_ratios)[b, 0] = where(data.present[b, 0], height - kept.height[b, 0], 0.0)
        vector.assign(coefficient[count:], effects[b])
        close_block(block, view(trial_values), b)
