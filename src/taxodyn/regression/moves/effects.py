"""Each taxon's effects, with its baseline and paths carried along."""

from typing import NamedTuple

from taxodyn.numerics import lanes, random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import LaneArray, Lanes, view, where
from taxodyn.numerics.random import Words
from taxodyn.regression import baseline as baselines
from taxodyn.regression import slab
from taxodyn.regression.baseline import (
    SD,
    SLOPE,
    Baseline,
    baseline_of,
    effect_slopes,
    eliminate,
    export,
    form_gram,
    learn_gram,
    locate,
    place,
    weights_log_prior,
)
from taxodyn.regression.block import (
    INNOVATIONS,
    MEAN,
    TARGET,
    block_of,
    combine,
    factor_drift,
    follow,
    has_paths,
    keep_block,
    open_block,
    pool_surrogate,
)
from taxodyn.regression.state import Counts, Guides, Layout, Margin, Opened, Scratch, Shared, Values

_STREAM = 7


class Orders(NamedTuple):
    """What one pass over the effects is to do."""

    key: Words
    laplace: bool
    scans: int
    mirrored: bool
    terms: Ints  # those whose columns move next, and so need a `Margin.response`
    weight: float  # of this pass in `Guides.usual_gram`
    settling: bool  # to start a chain: go to the surrogate's centre, whatever the likelihood says


@compiled(internal=True)
def _scan(
    stream: Words, baseline: Baseline, common: Floats, shapes: Floats, coefficient: LaneArray, mirrored: bool
) -> Lanes:
    """A Gibbs scan under the surrogate, from any term and in either direction so that it is reversible.

    If ``mirrored``, each effect goes to the opposite quantile instead of a fresh one, so that the errors of
    successive draws cancel. Returns the rise in the surrogate's log likelihood.
    """
    factor, count, size, slope = (
        baseline.factor,
        len(baseline.scale_of),
        len(coefficient),
        baseline.vectors[SLOPE],
    )
    effect_slopes(baseline, common, coefficient, slope)
    forwards, first, gain = random.uniform(stream) < 0.5, random.integer(stream, len(shapes)), 0.0
    for turn in range(len(shapes)):
        m = count + (first + (turn if forwards else len(shapes) - 1 - turn)) % len(shapes)
        row = shapes[m - count]
        shape = slab.Shape(row[0], row[1], row[2], row[3], row[4], row[5])
        curvature = slab.usable(factor[m, m])
        posterior = slab.posterior_of(shape, curvature, slope[m - count] + curvature * coefficient[m])
        if mirrored:
            below, above = slab.shares_beside(stream, coefficient[m], posterior, shape.cut)
            effect = slab.effect_between(above, below, posterior, shape.cut)
        else:
            effect = slab.draw(stream, posterior, shape.cut)
        change, coefficient[m] = effect - coefficient[m], effect
        gain += change * (slope[m - count] - 0.5 * curvature * change)
        for q in range(count, size):
            slope[q - count] -= factor[max(m, q), min(m, q)] * change
    return gain


@compiled
def update_effects(
    lo: int,
    hi: int,
    orders: Orders,
    layout: Layout,
    shared: Shared,
    counts: Counts,
    guides: Guides,
    values: Values,
    opened: Opened,
    margin: Margin,
    scratch: Scratch,
    stream: Words,
    shapes: Floats,
) -> None:
    """All effects, given the scales and all innovations. Also writes ``margin``.

    Each scan is accepted on the ratio of true to surrogate likelihood.
    """
    data, guide, held, room, kept = view(counts), view(guides), view(values), view(scratch), view(opened)
    count, coefficient = len(layout.scale_of), room.coefficient
    for p in range(len(shapes)):
        for k, number in enumerate(slab.shape_of(shared.slab[p], orders.laplace)):
            shapes[p, k] = number
    for b in range(lo, hi):
        random.reopen(stream, orders.key, _STREAM, b)
        block = block_of(b, layout, shared, data, guide, room)
        baseline = baseline_of(layout, guide.level_centre[b], room)
        open_block(block, held, b)
        vector.assign(kept.innovations[b], block.rows[INNOVATIONS])
        if not has_paths(block):
            combine(block.columns, block.common, coefficient, block.rows[MEAN])
            pool_surrogate(block)
            factor_drift(block)
        form_gram(block, baseline, shared.columns, block.rows[TARGET])
        kept.log_jacobian[b, 0] = eliminate(baseline, block.scales, len(coefficient))
        locate(baseline, shared.common, coefficient)
        if orders.settling:
            room.vectors[baselines.INNOVATIONS][:] = 0.0
            kept.innovations[b][:] = 0.0
        vector.assign(kept.baseline_innovations[b], room.vectors[baselines.INNOVATIONS])
        current = weights_log_prior(room.vectors[SD], guide.level_centre[b, 0], coefficient, count)
        current += follow(block, kept.innovations[b])
        for _ in range(orders.scans):
            gain = _scan(stream, baseline, shared.common, shapes, coefficient, orders.mirrored)
            height = place(baseline, shared.common, coefficient)
            combine(block.columns, block.common, coefficient, block.rows[MEAN])
            height += follow(block, kept.innovations[b])
            accepted = lanes.verdict(stream, height - current - gain) + (1.0 if orders.settling else 0.0)
            keep_block(accepted, block, held, b)
            vector.assign(coefficient, held.coefficient[b])
            current = where(accepted, height, current)
        kept.height[b, 0] = current
        export(baseline, shared.common, coefficient, orders.terms, view(margin), b)
        if orders.weight > 0.0:
            learn_gram(baseline, shared.common, coefficient, guide.usual_gram[b], orders.weight)
