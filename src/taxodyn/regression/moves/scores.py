"""The coordinates in which a stretch moves the population, and how the taxa follow it.

The *position* is the population's free entries. A typical standard deviation may lie near zero, so it is
*sized*: it moves on its own scale, and the others as logs. A taxon's *scores* are the standard scores of its
scales, and then its level's innovation. They fall by its *holds* times the change in position, which has
a Jacobian of 1. With no holds a taxon follows the population; holds keep what its counts pin down.
"""

import math
from typing import NamedTuple

from taxodyn.numerics import lanes
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import view, where
from taxodyn.regression import hyperpriors
from taxodyn.regression.state import SPREAD, TYPICAL


class Frame(NamedTuple):
    """What stays as it is during a stretch."""

    free: Ints  # [2, place]: the entry of the population at each place of a position
    sized: Floats  # [place]: 1 or 0
    priors: Floats  # `Model.population_priors`
    origin: Floats  # [place]
    first_scores: Floats  # by taxon [scale + 1]
    holds: Floats  # by taxon [place, scale + 1]
    present: Floats  # by taxon [1]


@compiled
def follow_position(
    frame: Frame, position: Floats, population: Floats, scores: Floats, scales: Floats
) -> float:
    """Fill ``population``, ``scores`` and ``scales``; return the log prior of the position and the scores.

    The last of a taxon's ``scales`` is its level's innovation.
    """
    prior, count, squares = 0.0, population.shape[1], 0.0
    for k in range(len(position)):
        row, h = frame.free[0, k], frame.free[1, k]
        population[row, h] = x = math.log(abs(position[k]) + 1e-300) if frame.sized[k] else position[k]
        prior += hyperpriors.log_density(frame.priors[row, h], x) - x * frame.sized[k]
    first, holds, present = view(frame.first_scores), view(frame.holds), view(frame.present)
    for h in range(count + 1):
        typical, spread = (
            (population[TYPICAL, h], math.exp(population[SPREAD, h])) if h < count else (0.0, 1.0)
        )
        for b in range(len(first)):
            score = first[b, h]
            for k in range(len(position)):
                score -= holds[b, k, h] * (position[k] - frame.origin[k])
            view(scores)[b, h], view(scales)[b, h] = score, typical + spread * score
            squares += where(present[b, 0] * (count - h), score * score, 0.0)
    return prior - 0.5 * lanes.across(squares)


@compiled
def position_slopes(
    frame: Frame, population: Floats, scores: Floats, by_scale: Floats, by_taxon: Floats, slopes: Floats
) -> None:
    """Fill ``slopes`` with those of the log target in the position, from `Opened.slopes` in ``by_scale``.

    ``by_taxon`` [scale + 1 + place] gets a taxon's slopes in its scores, then in the position with no holds.
    """
    count, own, given, now = population.shape[1], view(by_taxon), view(by_scale), view(scores)
    holds, present = view(frame.holds), view(frame.present)
    for h in range(count + 1):
        spread, pull = (math.exp(population[SPREAD, h]), 1.0) if h < count else (1.0, 0.0)
        for b in range(len(own)):
            own[b, h] = given[b, h] * spread - pull * now[b, h]
    for k in range(len(slopes)):
        row, h = frame.free[0, k], frame.free[1, k]
        x, spread, total = population[row, h], math.exp(population[SPREAD, h]), 0.0
        per_step = math.exp(-x * frame.sized[k])
        for b in range(len(own)):
            part = given[b, h] * per_step if row == TYPICAL else given[b, h] * spread * now[b, h]
            own[b, count + 1 + k] = part
            for i in range(count + 1):
                part -= holds[b, k, i] * own[b, i]
            total += where(present[b, 0], part, 0.0)
        prior = hyperpriors.log_density_slope(frame.priors[row, h], x) - frame.sized[k]
        slopes[k] = lanes.across(total) + prior * per_step
