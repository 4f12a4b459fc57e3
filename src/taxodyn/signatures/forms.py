"""The prior on a signature's form (relaxation steps, lags, lasting switches), and proposals for it."""

import math

from taxodyn.numerics import lanes, random, vector
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.lanes import view, where
from taxodyn.numerics.random import Words
from taxodyn.signatures.state import BASELINE, CHANCE, DURING, LAG, LASTING, MEAN, SD, SD_IF_OFF, SWITCH

# How many entries of a recalled form come from the prior, on average.
_REDRAWN = 0.8


@compiled(internal=True)
def _draw_entry(stream: Words, base: Floats, entry: int) -> float:
    if random.uniform(stream) > base[CHANCE, entry]:
        return 0.0
    return base[MEAN, entry] + base[SD, entry] * random.normal(stream)


@compiled(internal=True)
def pattern(signature: Floats) -> int:
    """The lasting switches as one number; the first slot's is the lowest bit."""
    slots, code = len(signature) // BASELINE, 0
    for slot in range(slots):
        code += (signature[SWITCH * slots + slot] != 0.0) << slot
    return code


@compiled(internal=True)
def is_off(signature: Floats, entry: int) -> bool:
    """Whether this entry is a lasting change whose switch is off."""
    slots = len(signature) // BASELINE
    return (
        LASTING * slots <= entry < BASELINE * slots and signature[entry - (LASTING - SWITCH) * slots] == 0.0
    )


@compiled(internal=True)
def coefficient_sd(base: Floats, signature: Floats, entry: int) -> float:
    """A coefficient's prior standard deviation, given the form."""
    return base[SD_IF_OFF if is_off(signature, entry) else SD, entry]


@compiled(internal=True)
def draw_form(stream: Words, base: Floats, signature: Floats) -> None:
    """Draw each entry of the form from its own prior. `pattern_bonus` is then the log importance weight."""
    for entry in range(DURING * (len(signature) // BASELINE)):
        signature[entry] = _draw_entry(stream, base, entry)


@compiled(internal=True)
def recall_form(stream: Words, base: Floats, memories: Floats, signature: Floats) -> None:
    """Draw a form that resembles one of a series' memories. An entry or so comes from the prior instead."""
    entries, memory = len(memories) - 1, random.integer(stream, memories.shape[1])
    for entry in range(entries):
        if random.uniform(stream) * entries < _REDRAWN:
            signature[entry] = _draw_entry(stream, base, entry)
        elif memories[entry, memory] == 0.0:
            signature[entry] = 0.0
        elif entry >= SWITCH * (entries // DURING):
            signature[entry] = random.normal(stream)
        else:
            signature[entry] = memories[entry, memory] + memories[entries, memory] * random.normal(stream)


@compiled(internal=True)
def recall_weight(base: Floats, pattern_bonus: Floats, memories: Floats, signature: Floats) -> float:
    """Log prior of a form over its log density under `recall_form`."""
    entries, table, total = len(memories) - 1, view(memories), 0.0
    redrawn = _REDRAWN / entries
    for group in range(table.shape[1]):
        product, sharpness = 1.0, 1.0 / table[entries, group]
        for entry in range(entries):
            old, new = table[entry, group], signature[entry]
            if new == 0.0:
                ratio = where(abs(old), 0.0, 1.0 / (1.0 - base[CHANCE, entry]))
            elif entry >= SWITCH * (entries // DURING):
                ratio = where(abs(old), 1.0 / base[CHANCE, entry], 0.0)
            else:
                nearer = ((new - base[MEAN, entry]) / base[SD, entry]) ** 2 - ((new - old) * sharpness) ** 2
                ratio = vector.exp(max(0.5 * nearer, -60.0)) * sharpness
                ratio = where(abs(old), ratio * (base[SD, entry] / base[CHANCE, entry]), 0.0)
            product *= (1.0 - redrawn) * ratio + redrawn
        total += lanes.across(product)
    return pattern_bonus[pattern(signature)] - math.log(total / memories.shape[1])


@compiled(internal=True)
def _shift(base: Floats, signature: Floats, entry: int, change: float) -> float:
    midway = signature[entry] + 0.5 * change - base[MEAN, entry]
    signature[entry] += change
    return -change * midway / base[SD, entry] ** 2


@compiled(internal=True)
def flip_switch(stream: Words, base: Floats, pattern_bonus: Floats, redraw: bool, signature: Floats) -> float:
    """Flip one lasting switch; return the log ratio of prior times reverse proposal.

    A slow recovery can pass for a lasting change, so the relaxation time may be redrawn along with it.
    """
    slots = len(signature) // BASELINE
    slot = random.integer(stream, slots)
    if redraw:
        signature[slot] = _draw_entry(stream, base, slot)
    entry = SWITCH * slots + slot
    if not 0.0 < base[CHANCE, entry] < 1.0:
        return -math.inf
    log_odds = math.log(base[CHANCE, entry] / (1.0 - base[CHANCE, entry]))
    before, was_on = pattern_bonus[pattern(signature)], signature[entry] != 0.0
    signature[entry] = 0.0 if was_on else random.normal(stream)
    return pattern_bonus[pattern(signature)] - before + (-log_odds if was_on else log_odds)


@compiled(internal=True)
def retime(stream: Words, base: Floats, steps_add: bool, members: int, signature: Floats) -> float:
    """Change one relaxation step or lag; return the log ratio of prior times reverse proposal.

    The more members a signature has, the shorter the steps.
    """
    slots, width = len(signature) // BASELINE, min(2.5 / math.sqrt(members), 1.0)
    entry = random.integer(stream, slots)
    if base[CHANCE, LAG * slots + entry] > 0.0 and random.uniform(stream) < 0.4:
        entry += LAG * slots
    old, log_ratio = signature[entry], 0.0
    if random.uniform(stream) < 0.15 + 0.35 * width:
        signature[entry] = _draw_entry(stream, base, entry)
    elif old != 0.0:
        log_ratio = _shift(
            base, signature, entry, random.normal(stream) * width * 1.5 * 0.15 ** random.uniform(stream)
        )
    # An added step moves every later relaxation time. Often the nearest step on one side, which this
    # proposal leaves switched on, takes the change back, so that the other times stay as they were.
    if steps_add and entry < slots and signature[entry] != old and random.uniform(stream) < 0.6:
        direction = 1 if random.uniform(stream) < 0.5 else -1
        other = entry + direction
        while 0 <= other < slots and signature[other] == 0.0:
            other += direction
        if 0 <= other < slots:
            log_ratio += _shift(base, signature, other, old - signature[entry])
    return log_ratio
