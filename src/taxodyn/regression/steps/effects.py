"""The steps of the effects, and of their prior."""

import math

import numpy as np

from taxodyn.numerics import random
from taxodyn.numerics.lanes import WIDTH
from taxodyn.regression.adaptation import bactrian
from taxodyn.regression.hyperpriors import FREE
from taxodyn.regression.moves.columns import (
    POINT,
    SHIFT,
    Trial,
    Walk,
    apply_shift,
    carry_all_columns,
    carry_column,
    shift_prior,
    walk_column,
    weigh_columns,
)
from taxodyn.regression.moves.effects import Orders, update_effects
from taxodyn.regression.moves.shares import update_shares
from taxodyn.regression.state import SCALE
from taxodyn.regression.steps.context import Context

_COLUMNS_STREAM = 3
# The most steps in a column's walk, and the least acceptance that is put up with to have them.
_MOST_REACH, _AIM = 40.0, 0.3
# A vault counts from this many effect scales; and in warm-up, one in a hundred turns is often.
_MOST_VAULTS, _FAR, _OFTEN_FOUND = 20, 0.3, 0.01


def effects(context: Context, terms: np.ndarray, mirrored: bool = False, settling: bool = False) -> None:
    """`moves.effects`, which also readies the columns of ``terms`` for their moves."""
    # One fresh scan draws a lone effect anew; correlated ones need two.
    scans = 1 if mirrored else min(len(context.model.terms), 2)
    orders = Orders(
        context.key, context.model.slab_prior.laplace, scans, mirrored, terms, context.weight, settling
    )
    given = orders, *context.taxon_state, context.space.opened, context.space.margin
    context.each_block(update_effects, given, lambda own: (own.scratch, own.stream, own.shapes))
    # The moves of the columns draw on from here, one after another.
    random.reopen(context.space.stream, context.key, _COLUMNS_STREAM, 0)


def column(context: Context, p: int) -> None:
    """`moves.columns` for one term. Its walk is as long as the exact step will bear."""
    reach, refused = context.state["column_reach"], context.state["column_refusals"]
    probability = _walk(context, p, Walk(reach[p], 0.25, 0.05, context.rate, context.model.slab_prior.shared))
    if probability is not None and context.weight:
        reach[p] = min(max(reach[p] * math.exp(2 * context.rate * (probability - _AIM)), 0.02), _MOST_REACH)
        refused[p] += context.weight * (1 - probability - refused[p])


def vaults(context: Context, p: int) -> None:
    """Walks of long leaps alone, for the bulk of unchanged taxa may lie in more than one place.

    Only those that end far away are weighed. They are many if `column` is often refused, and so seldom gets
    across; and none if warm-up never found another place.
    """
    found, plan = context.state["vaults_found"], Walk(20.0, 1.0, 0.5, 0.0, context.model.slab_prior.shared)
    worth = 1.0 if context.weight else min(found[p] / _OFTEN_FOUND, 1.0)
    tries = int(_MOST_VAULTS * context.state["column_refusals"][p] ** 2 * worth)
    weighed = sum(_walk(context, p, plan, _FAR) is not None for _ in range(tries))
    found[p] += context.weight * (weighed - found[p])


def settle_column(context: Context, p: int) -> None:
    """No move: take term p's shift to a likely place under the surrogate, whatever the likelihood says."""
    _walk(context, p, Walk(60.0, 1.0, 0.005, 0.0, True), forced=True)


def _walk(context: Context, p: int, plan: Walk, far: float = 0.0, forced: bool = False) -> float | None:
    """Walk. If the shift went over ``far`` effect scales, decide, and return the chance of acceptance."""
    layout, prior, stream = context.model.layout, context.model.slab_prior, context.space.stream
    trial, row, walker = _trial(context), context.shared.slab[p], np.zeros((4, POINT))
    point, steps = walker[0], context.state["column_steps"][p]
    point[:SHIFT] = row
    walk_column(stream, trial, p, prior, shift_prior(layout, context.shared, prior, p), walker, steps, plan)
    if not abs(point[SHIFT]) > far * math.exp((row[SCALE] + point[SCALE]) / 2):
        return None
    log_ratio = -carry_column(stream, trial, p, row, point, prior.laplace)
    accepted, probability = _accept_columns(context, trial, np.array([p]), point[SHIFT], log_ratio, forced)
    if accepted:
        row[:] = point[:SHIFT]
        apply_shift(layout, context.shared, p, point[SHIFT])
    return probability


def all_columns(context: Context) -> None:
    """`moves.columns` for one parameter of a prior that all terms share."""
    prior, steps, slab = context.model.slab_prior, context.state["shared_steps"], context.shared.slab
    if len(free := np.flatnonzero(prior.table[:, FREE])):
        which, trial, row = free[context.number % len(free)], _trial(context), slab[0].copy()
        row[which] += steps[which] * bactrian(context.random)
        order = context.random.permutation(len(slab))
        log_ratio = carry_all_columns(context.space.stream, trial, order, prior, slab[0], row)
        accepted, probability = _accept_columns(context, trial, order, 0.0, log_ratio)
        if accepted:
            slab[:] = row
        steps[which] *= math.exp(2 * context.rate * (probability - 0.3))


def _trial(context: Context) -> Trial:
    effects = context.values.coefficient[:, -len(context.model.terms) * WIDTH :].copy()
    return Trial(
        effects,
        context.space.margin.slope.copy(),
        context.space.margin.curvature,
        context.model.counts.present,
    )


def _accept_columns(
    context: Context, trial: Trial, terms: np.ndarray, shift: float, log_ratio: float, forced: bool = False
) -> tuple[bool, float]:
    space, proposal = context.space, (terms, trial.effects, shift)
    given = (
        *context.taxon_state,
        space.opened,
        context.space.margin.response,
        *proposal,
        space.values,
        space.log_ratios,
    )
    context.each_block(weigh_columns, given)
    accepted, probability = context.accept(log_ratio + space.log_ratios.sum(), forced)
    if accepted:
        space.margin.slope[:] = trial.slope
        space.opened.height[:] = space.opened.trial_height
    return accepted, probability


def shares(context: Context) -> None:
    """`moves.shares`."""
    model = context.model
    given = (
        context.shared.slab,
        model.slab_prior,
        context.values.coefficient,
        model.counts.present,
        len(model.taxa),
    )
    update_shares(context.key, context.space.stream, *given)
