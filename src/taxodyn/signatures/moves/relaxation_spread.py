"""The learned spread of relaxation times, where many of them lie at a bound."""

import math

import numpy as np

from taxodyn.numerics import random
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.random import Words
from taxodyn.signatures import passes
from taxodyn.signatures.state import BASELINE, MEAN, SD, Hyperprior
from taxodyn.signatures.sweep import Sweep


def update_relaxation_spread(sweep: Sweep) -> None:
    """Leave (signatures, one spread of their relaxation logits) invariant, by stretching both together.

    Far from zero, a logit only says which bound the time is at. Such logits follow the spread and the
    spread follows them, so neither gets far alone. Only the part of a logit beyond some edge is stretched.
    """
    mixture, prior, chain = sweep.mixture, sweep.hyperprior, sweep.chain
    if np.isinf(prior.scales[: len(prior.scales) // BASELINE, 0]).all():
        return
    stream, places = sweep.stream(), sweep.blocks.places
    signatures, base = mixture.signatures[: mixture.occupied[0]].copy(), mixture.base.copy()
    log_ratio = _stretch(stream, prior, sweep.clock.steps_add, signatures, base)
    if log_ratio > -math.inf:
        weights = passes.weigh(sweep, signatures, mixture.labels)[places]
        if random.accepts(stream, log_ratio + (weights - chain.weights[places]).sum(dtype=float)):
            mixture.signatures[: len(signatures)], mixture.base[:] = signatures, base
            chain.weights[places] = weights


@compiled(internal=True)
def _log_prior(prior: Hyperprior, owner: int, signatures: Floats, base: Floats) -> float:
    """Of the owner's log spread, and of all relaxation steps."""
    size, typical, sd = prior.scales[owner, 0], prior.scales[owner, 1], base[SD, owner]
    total = -size * (math.log(sd) + 0.5 * (typical / sd) ** 2)
    for slot in range(signatures.shape[1] // BASELINE):
        log_sd = math.log(base[SD, slot])
        for k in range(len(signatures)):
            if signatures[k, slot] != 0.0:
                total -= log_sd + 0.5 * ((signatures[k, slot] - base[MEAN, slot]) / base[SD, slot]) ** 2
    return total


@compiled
def _stretch(stream: Words, prior: Hyperprior, steps_add: bool, signatures: Floats, base: Floats) -> float:
    """Return the log of prior ratio times Jacobian."""
    slots = signatures.shape[1] // BASELINE
    owner = prior.scale_owner[random.integer(stream, slots)]
    edge, log_factor = 1.0 + 6.0 * random.uniform(stream), 0.3 * random.normal(stream)
    sd = base[SD, owner] * math.exp(0.7 * log_factor)
    if math.isinf(prior.scales[owner, 0]) or sd > prior.scales[owner, 2]:
        return -math.inf
    log_ratio = -_log_prior(prior, owner, signatures, base)
    for k in range(len(signatures)):
        old = new = 0.0
        for slot in range(slots):
            if signatures[k, slot] != 0.0:
                old, previous = signatures[k, slot] + old * steps_add, new * steps_add
                new = old
                if prior.scale_owner[slot] == owner and abs(old) > edge:
                    new = math.copysign(edge + (abs(old) - edge) * math.exp(log_factor), old)
                    log_ratio += log_factor
                signatures[k, slot] = new - previous
    for slot in range(slots):
        if prior.scale_owner[slot] == owner:
            base[SD, slot] = sd
    return log_ratio + _log_prior(prior, owner, signatures, base)
