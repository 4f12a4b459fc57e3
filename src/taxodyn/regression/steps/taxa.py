"""The step of each taxon's scales, baseline and paths, and what warm-up learns for it."""

import math

import numpy as np

from taxodyn.numerics.packing import by_taxon, in_blocks
from taxodyn.regression.adaptation import WILDEST
from taxodyn.regression.model import Model
from taxodyn.regression.moves.leaps import Course, update_taxa
from taxodyn.regression.state import ACTIVE, POOLED, SPREAD
from taxodyn.regression.steps.context import Context

# Leaps are for ridges: drift trades against dispersion, subject effects against drift, absence against all.
_FEWEST_LEAPS, _LEAPS_FOR_SUBJECTS, _LEAPS_FOR_ZEROS = 2, 3, 9
# After about half an oscillation the taxa would turn back, unless their population has moved on.
_MOST_LEAPS = 6
_MEMORY_OF_A_LEAP = 0.98
_SHAPE_SWEEPS = 4


def trajectories(model: Model) -> list[int]:
    """The leaps in each of a sweep's trajectories."""
    total = _FEWEST_LEAPS + model.parts.visits + _LEAPS_FOR_SUBJECTS * model.parts.subjects
    total += round(_LEAPS_FOR_ZEROS * model.zero_share**2)
    count = math.ceil(total / _MOST_LEAPS)
    return [(total + number) // count for number in range(count)]


def leap(context: Context, number: int, leaps: int) -> None:
    """`moves.leaps`, as trajectory ``number`` of the sweep. Warm-up learns from the first."""
    # A step that was learned in one region must not trap the chain in another.
    pace, memory = 1.1 - context.random.random() ** 4, _MEMORY_OF_A_LEAP**leaps * context.settled
    course = Course(context.key, number, leaps, pace, memory, context.rate * (number == 0))
    given = course, *context.taxon_state, context.space.opened
    context.each_block(update_taxa, given, lambda own: (own.scratch, own.stream))
    if context.weight and number == 0:
        _learn_shapes(context)


def _learn_shapes(context: Context) -> None:
    """Take for each taxon's mass the mean product of its slopes, which is its mean curvature."""
    information, prior = context.state["leap_information"], context.model.layout.scale_prior
    curvature = np.einsum("jhh->jh", information)
    least = np.append(np.exp(-2 * context.shared.population[SPREAD] * prior[POOLED]), 1.0)
    slopes = np.nan_to_num(by_taxon(context.space.opened.position_slopes, len(information)))
    slopes = np.clip(slopes, -(wildest := WILDEST * np.sqrt(least + curvature)), wildest)
    information += context.weight * (slopes[:, :, None] * slopes[:, None] - information)
    if context.number % _SHAPE_SWEEPS == _SHAPE_SWEEPS - 1:
        # Few sweeps give noisy correlations; and a mass is never below that of the prior alone.
        doubt = min(2 * context.weight, 1.0)
        added = doubt * curvature + np.maximum(least - curvature, 0) + 0.1 * least
        mass = (1 - doubt) * information + np.eye(len(least)) * added[:, None]
        shape = np.linalg.inv(np.linalg.cholesky(mass)).swapaxes(1, 2)
        context.guides.leap_shape[:] = in_blocks(shape * np.append(prior[ACTIVE], 1)[:, None])
