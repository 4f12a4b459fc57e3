"""The typical values and spreads of the scales, with every taxon's values moving in step.

Given the taxa's values these are pinned down, however little the counts say of them. These moves are the ones
that mix when the counts say little; `moves.population` is the one for when they say much.
"""

from taxodyn.numerics import vector
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import view
from taxodyn.regression.baseline import (
    INNOVATIONS,
    SLOPE,
    baseline_of,
    eliminate,
    form_gram,
    place,
    recall_gram,
)
from taxodyn.regression.block import (
    MEAN,
    TARGET,
    block_of,
    close_block,
    combine,
    factor_drift,
    follow,
    reopen_block,
)
from taxodyn.regression.slopes import climb
from taxodyn.regression.state import Counts, Guides, Layout, Opened, Scratch, Shared, Values


@compiled
def weigh_stretch(
    lo: int,
    hi: int,
    layout: Layout,
    shared: Shared,
    counts: Counts,
    guides: Guides,
    values: Values,
    opened: Opened,
    scales: Floats,
    at_end: bool,
    trial_values: Values,
    scratch: Scratch,
) -> None:
    """Write each block's slopes at other ``scales``, given its effects and the other innovations.

    The level's innovation is the last of ``scales``. Also writes, ``at_end``, the trial height and values.
    """
    data, guide, room, kept = view(counts), view(guides), view(scratch), view(opened)
    for b in range(lo, hi):
        block = block_of(b, layout, shared, data, guide, room)
        baseline = baseline_of(layout, guide.level_centre[b], room)
        reopen_block(block, view(values), b)
        vector.assign(block.scales, view(scales)[b])
        recall_gram(baseline, guide.usual_gram[b])
        vector.assign(room.vectors[INNOVATIONS][: len(layout.scale_of)], kept.baseline_innovations[b])
        room.vectors[INNOVATIONS, 0] = view(scales)[b, len(block.scales)]
        kept.trial_height[b, 0] = climb(block, baseline, kept.innovations[b], room.vectors[SLOPE], at_end)
        vector.assign(kept.slopes[b], room.vectors[SLOPE])
        if at_end:
            close_block(block, view(trial_values), b)


@compiled
def weigh_drift(
    lo: int,
    hi: int,
    layout: Layout,
    shared: Shared,
    counts: Counts,
    guides: Guides,
    values: Values,
    opened: Opened,
    baseline_columns: Floats,
    scales: Floats,
    trial_values: Values,
    scratch: Scratch,
) -> None:
    """Write each block's trial height and values at other ``scales`` of its drift, with the gram at those.

    A lone subject's drift competes with the trend, which makes room for it only so. The innovations
    are those that `moves.effects` found.
    """
    data, guide, room, kept = view(counts), view(guides), view(scratch), view(opened)
    innovations = room.vectors[INNOVATIONS][: len(layout.scale_of)]
    for b in range(lo, hi):
        block = block_of(b, layout, shared, data, guide, room)
        baseline = baseline_of(layout, guide.level_centre[b], room)
        reopen_block(block, view(values), b)
        vector.assign(block.scales, view(scales)[b])
        factor_drift(block)
        # With the effects taken from the response, the gram needs only the baseline's columns.
        weights, rows = block.coefficient[: len(innovations)], block.rows
        for d in range(len(weights)):
            weights[d] = 0.0
        combine(block.columns, block.common, block.coefficient, rows[MEAN])
        for t in range(len(block.gaps)):
            rows[MEAN, t] = rows[TARGET, t] - rows[MEAN, t]
        form_gram(block, baseline, baseline_columns, rows[MEAN])
        height = eliminate(baseline, block.scales, len(weights))
        vector.assign(innovations, kept.baseline_innovations[b])
        height += place(baseline, shared.common, weights)
        combine(block.columns, block.common, block.coefficient, block.rows[MEAN])
        kept.trial_height[b, 0] = height + follow(block, kept.innovations[b])
        close_block(block, view(trial_values), b)
