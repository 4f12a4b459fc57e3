"""Dealing series out to two signatures, with the coefficients integrated out (Dahl and Newcomb 2022).

``each[side, place]`` is a place's evidence under that side's form, and ``pair`` holds the two forms.
"""

import math

import numpy as np

from taxodyn.numerics import lanes, random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import Lanes, view
from taxodyn.numerics.random import Words
from taxodyn.signatures import evidence
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.state import WIDTH

# The last lane is left for the side as it stands.
_BATCH = max(WIDTH - 1, 1)


@compiled(internal=True)
def shuffle(stream: Words, members: Ints, anchors: Ints) -> None:
    """Put the members in a random order that starts with the two anchors."""
    for side in range(2):
        for m in range(side, len(members)):
            if members[m] == anchors[side]:
                members[m], members[side] = members[side], members[m]
    for m in range(3, len(members)):
        other = 2 + random.integer(stream, m - 1)
        members[m], members[other] = members[other], members[m]


@compiled(internal=True)
def _gains(scratch: Scratch, total: Floats, batch: Ints, each: Floats, form: Floats, base: Floats) -> Lanes:
    """What each series of the batch would add to the log marginal likelihood of a side."""
    for entry in range(len(total)):
        view(scratch.trials)[entry] = total[entry]
    for lane in range(len(batch)):
        joining = each[batch[lane]]
        for entry in range(len(total)):
            scratch.trials[np.uint64(entry * WIDTH + lane)] = total[entry] + joining[entry]
    joined = evidence.condition(view(scratch.trials), form, base, view(scratch.small))
    return joined - lanes.pick(joined, WIDTH - 1)


@compiled(internal=True)
def deal(
    scratch: Scratch, members: Ints, sides: Ints, forced: bool, each: Floats, pair: Floats, base: Floats
) -> float:
    """Deal shuffled members to two sides, or follow the given deal; return the deal's log probability.

    Once the sides have a few members, one more changes them little, and a batch is judged at a time.
    """
    sums, dealt, second, log_chance = scratch.sums, 2, 1.0, 0.0
    for side in range(2):
        vector.assign(sums[side], each[side, members[side]])
        sides[members[side]] = side
    while dealt < len(members):
        batch = members[dealt : dealt + min(dealt, _BATCH)]
        lead = _gains(scratch, sums[1], batch, each[1], pair[1], base)
        lead -= _gains(scratch, sums[0], batch, each[0], pair[0], base)
        likelier, chance = vector.exp(min(max(lead, -30.0), 30.0)), 1.0
        for lane in range(len(batch)):
            place, odds = batch[lane], lanes.pick(likelier, lane) * second / (dealt - second)
            if not forced:
                sides[place] = random.uniform(scratch.stream) * (1.0 + odds) < odds
            chance *= (odds if sides[place] else 1.0) / (1.0 + odds)
            evidence.add(sums[sides[place]], each[sides[place], place])
            dealt, second = dealt + 1, second + sides[place]
        log_chance += math.log(chance)
    return log_chance
