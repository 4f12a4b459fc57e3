"""Each taxon's scales, baseline and paths together, given its effects and all that taxa share.

Zeros can be put down to absence, dispersion, drift or a low level, so these lie on long ridges, which
Hamiltonian leaps follow and random steps do not. Each taxon is accepted on its own.

A taxon keeps most of its momentum from one trajectory to the next, and reverses it on a refusal, so that
short trajectories add up while its population moves in between. The paths' momenta are always fresh.

The ridge of absence against dispersion is bent: it keeps a weighted sum of the two. So in their places a
*position* has the log of that sum and the log of their ratio, a change whose Jacobian is 1.
"""

import math
from typing import NamedTuple

from taxodyn.numerics import lanes, random, vector
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import LaneArray, Lanes, view
from taxodyn.numerics.random import Words
from taxodyn.numerics.rotation import turn
from taxodyn.regression import baseline as baselines
from taxodyn.regression.adaptation import BLOWN_UP, walk
from taxodyn.regression.baseline import (
    SLOPE,
    SPARE_VECTOR,
    TRIAL,
    baseline_of,
    eliminate,
    locate,
    recall_gram,
)
from taxodyn.regression.block import (
    INNOVATIONS,
    Block,
    block_of,
    has_paths,
    keep_block,
    open_block,
    reopen_block,
)
from taxodyn.regression.slopes import FORCE, climb
from taxodyn.regression.state import (
    ABSENCE,
    ACTIVE,
    DISPERSION,
    POOLED,
    RATE,
    SHAPE,
    SPREAD,
    TYPICAL,
    Counts,
    Guides,
    Layout,
    Opened,
    Scratch,
    Shared,
    Values,
)

_FIRST_STREAM = 8
_PATH_MOMENTUM = FORCE + 1
_POSITION, _MOMENTUM, _OWN_SLOPES = range(SPARE_VECTOR + 2, SPARE_VECTOR + 5)
# At a mean of some tens of reads, a dispersion gives as many zeros as odds of absence this many logs lower.
_BEND = 1.5
_AIM = 0.85
_LONGEST_STEP = 0.9


class Course(NamedTuple):
    """How one trajectory goes."""

    key: Words
    number: int  # within the sweep. After the first, only the population may have moved since the last.
    leaps: int
    pace: float  # its step, as a share of the taxon's tuned one
    memory: float  # the correlation of its momentum with that at the end of the last
    rate: float  # of tuning


@compiled(inline=True, internal=True)
def _softplus(x: Lanes) -> Lanes:
    return max(x, 0.0) + vector.log1p(vector.exp(-abs(x)))


@compiled(internal=True)
def _take_position(block: Block, innovations: LaneArray, position: LaneArray) -> None:
    """Fill ``position`` from the block's scales and the baseline's ``innovations``."""
    vector.assign(position[: len(block.scales)], block.scales)
    vector.assign(position[len(block.scales) :], innovations)
    if block.scale_prior[ACTIVE, ABSENCE]:
        position[ABSENCE] += _BEND - position[DISPERSION]
        position[DISPERSION] += _softplus(position[ABSENCE])


@compiled(internal=True)
def _go_to(block: Block, innovations: LaneArray, position: LaneArray) -> None:
    """Undo `_take_position`."""
    vector.assign(block.scales, position)
    vector.assign(innovations, position[len(block.scales) :])
    if block.scale_prior[ACTIVE, ABSENCE]:
        block.scales[DISPERSION] -= _softplus(position[ABSENCE])
        block.scales[ABSENCE] += block.scales[DISPERSION] - _BEND


@compiled(internal=True)
def _add_prior(block: Block, population: Floats, position: LaneArray, slopes: LaneArray) -> Lanes:
    """Return the scales' log prior. Add its slopes to those of `climb`, and turn them to ``position``."""
    prior, scales, total = block.scale_prior, block.scales, 0.0
    for h in range(len(scales)):
        if prior[POOLED, h]:
            pull = (scales[h] - population[TYPICAL, h]) * vector.exp(-2.0 * population[SPREAD, h])
            total -= 0.5 * pull * (scales[h] - population[TYPICAL, h])
            slopes[h] -= pull
        elif prior[ACTIVE, h]:
            pull = prior[RATE, h] * vector.exp(-2.0 * scales[h])
            total -= 2.0 * prior[SHAPE, h] * scales[h] + pull
            slopes[h] += 2.0 * (pull - prior[SHAPE, h])
    if prior[ACTIVE, ABSENCE]:
        slopes[DISPERSION] += slopes[ABSENCE]
        slopes[ABSENCE] -= slopes[DISPERSION] / (1.0 + vector.exp(-position[ABSENCE]))
    return total


@compiled(internal=True)
def _leap(vectors: LaneArray, size: int, shape: LaneArray, kick: Lanes, step: Lanes) -> None:
    """Kick the momentum, then move the position by ``step``. Beyond ``shape`` it is near standard normal."""
    slopes, momentum, velocity, led = vectors[SLOPE], vectors[_MOMENTUM], vectors[TRIAL], len(shape)
    position = vectors[_POSITION]
    for j in range(led):
        total = 0.0
        for i in range(led):
            total += shape[i, j] * slopes[i]
        momentum[j] += kick * total
    walk(shape, momentum, velocity, led)
    for j in range(led):
        position[j] += step * velocity[j]
    for j in range(led, size):
        velocity[j] = slopes[j] + position[j]
    turn(velocity[led:size], momentum[led:size], position[led:size], kick, step)


@compiled(internal=True)
def _energy(momentum: LaneArray, path_momentum: LaneArray, path_position: LaneArray) -> Lanes:
    total = 0.0
    for j in range(len(momentum)):
        total += momentum[j] ** 2
    for t in range(len(path_momentum)):
        total += path_momentum[t] ** 2 + path_position[t] ** 2
    return 0.5 * total


@compiled(internal=True)
def _keep_opened(accepted: Lanes, room: Scratch, height: Lanes, kept: Opened, b: int) -> None:
    lanes.keep(accepted, kept.innovations[b], room.rows[INNOVATIONS])
    lanes.keep(accepted, kept.baseline_innovations[b], room.vectors[baselines.INNOVATIONS])
    lanes.keep(accepted, kept.slopes[b], room.vectors[_OWN_SLOPES])
    lanes.keep(accepted, kept.path_slopes[b], room.rows[FORCE])
    lanes.keep(accepted, kept.position_slopes[b], room.vectors[SLOPE])
    kept.height[b, 0] = lanes.where(accepted, height, kept.height[b, 0])


@compiled(internal=True)
def _resume(room: Scratch, kept: Opened, b: int) -> None:
    """Take back the innovations and slopes of `_keep_opened`."""
    paths, count = kept.innovations.shape[1], kept.baseline_innovations.shape[1]
    vector.assign(room.rows[INNOVATIONS][:paths], kept.innovations[b])
    vector.assign(room.rows[FORCE][:paths], kept.path_slopes[b])
    vector.assign(room.vectors[baselines.INNOVATIONS][:count], kept.baseline_innovations[b])
    vector.assign(room.vectors[SLOPE][: kept.slopes.shape[1]], kept.slopes[b])


@compiled
def update_taxa(
    lo: int,
    hi: int,
    course: Course,
    layout: Layout,
    shared: Shared,
    counts: Counts,
    guides: Guides,
    values: Values,
    opened: Opened,
    scratch: Scratch,
    stream: Words,
) -> None:
    """One trajectory for each taxon. Also fills ``opened``, with `climb` as height."""
    data, guide, held, room, kept = view(counts), view(guides), view(values), view(scratch), view(opened)
    count, vectors, size = len(layout.scale_of), room.vectors, len(layout.scale_of) + len(room.scales)
    position, momentum, slopes = vectors[_POSITION][:size], vectors[_MOMENTUM][:size], vectors[SLOPE]
    innovations, path_position = vectors[baselines.INNOVATIONS][:count], room.rows[INNOVATIONS]
    leaps, fresh = course.leaps, math.sqrt(1.0 - course.memory**2)
    for b in range(lo, hi):
        random.reopen(stream, course.key, _FIRST_STREAM + course.number, b)
        block = block_of(b, layout, shared, data, guide, room)
        baseline = baseline_of(layout, guide.level_centre[b], room)
        recall_gram(baseline, guide.usual_gram[b])
        if course.number == 0:
            open_block(block, held, b)
            eliminate(baseline, block.scales, count)
            locate(baseline, shared.common, block.coefficient[:count])
        else:
            reopen_block(block, held, b)
            _resume(room, kept, b)
        _take_position(block, innovations, position)
        path_momentum = room.rows[_PATH_MOMENTUM][: kept.innovations.shape[1] * has_paths(block)]
        for t in range(len(path_momentum)):
            path_momentum[t] = lanes.normal(stream)
        for j in range(size):
            momentum[j] = course.memory * guide.momentum[b, j] + fresh * lanes.normal(stream)
            guide.momentum[b, j] = -momentum[j]
        step = guide.leap_step[b, 0] * course.pace
        log_ratio = _energy(momentum, path_momentum, path_position)
        for number in range(leaps + 1):
            _go_to(block, innovations, position)
            if number == 0 and course.number > 0:
                height = kept.height[b, 0]
            else:
                height = climb(block, baseline, path_position, slopes, number == 0 or number == leaps)
            vector.assign(vectors[_OWN_SLOPES][:size], slopes)
            prior = _add_prior(block, shared.population, position, slopes)
            if number == 0:
                log_ratio -= height + prior
                _keep_opened(step, room, height, kept, b)
            kick = step * (1.0 if 0 < number < leaps else 0.5)
            onward = step * (1.0 if number < leaps else 0.0)
            _leap(vectors, size, guide.leap_shape[b], kick, onward)
            turn(room.rows[FORCE], path_momentum, path_position, kick, onward)
        log_ratio += height + prior - _energy(momentum, path_momentum, path_position)
        log_ratio = lanes.where(BLOWN_UP - log_ratio, log_ratio, -math.inf)
        accepted = lanes.verdict(stream, log_ratio)
        keep_block(accepted, block, held, b)
        lanes.keep(accepted, guide.momentum[b], momentum)
        _keep_opened(accepted, room, height, kept, b)
        if course.rate > 0.0:
            tuned = guide.leap_step[b, 0] * vector.exp(course.rate * (vector.acceptance(log_ratio) - _AIM))
            guide.leap_step[b, 0] = min(max(tuned, 1e-3), _LONGEST_STEP)
