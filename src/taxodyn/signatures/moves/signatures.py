"""Each signature's form and coefficients."""

import numpy as np

from taxodyn.numerics import random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.random import Words
from taxodyn.signatures import evidence, forms, passes
from taxodyn.signatures.partition import members_of, steady_member
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.state import Mixture, coefficients_in
from taxodyn.signatures.sweep import Sweep


def update_signatures(sweep: Sweep, own: Floats) -> None:
    """Leave each signature given its members and the base measure invariant.

    The form takes a few steps with the coefficients integrated out under the stand-in, the coefficients
    follow in standard units, and the exact weights accept or refuse the lot. That needs a reversible run
    of steps, so it reads the same from either end: a flip of a switch, then steps with a flip after each.

    ``own`` is each place's evidence under its signature.
    """
    mixture, stream = sweep.mixture, sweep.stream()
    count = mixture.occupied[0]
    current, sums = mixture.signatures[:count].copy(), passes.totals(sweep, own)
    marginals, log_ratios = np.empty((2, count))
    noise, members = np.empty((count, coefficients_in(current.shape[1]))), members_of(mixture.labels, count)
    sweep.call(_leave, stream, mixture.base, current, sums, marginals, noise, log_ratios)
    sweep.call(_flip, stream, mixture, current, sums, marginals)
    for _ in range(sweep.clock.timing.shape[1] + 1):
        proposals, prior_ratios = propose_forms(sweep, current, members, 0.0)
        proposed = passes.totals(sweep, passes.gather(sweep, proposals, mixture.labels))
        sweep.call(_screen, stream, mixture.base, current, sums, marginals, proposals, proposed, prior_ratios)
        sweep.call(_flip, stream, mixture, current, sums, marginals)
    sweep.call(_arrive, stream, mixture.base, current, sums, noise, log_ratios)
    passes.decide(sweep, current, log_ratios, passes.weigh(sweep, current, mixture.labels))


def propose_forms(
    sweep: Sweep, current: Floats, members: tuple[Ints, Ints], unchanged: float
) -> tuple[Floats, Floats]:
    """New forms for all but a share of the signatures; the log ratios of prior times reverse proposal."""
    proposals, log_ratios = current.copy(), np.zeros(len(current))
    shared = sweep.mixture, sweep.clock.steps_add, sweep.tuning.memories, sweep.tuning.restlessness
    _propose_forms(sweep.stream(), *shared, *members, unchanged, proposals, log_ratios)
    return proposals, log_ratios


@compiled
def _propose_forms(
    stream: Words,
    mixture: Mixture,
    steps_add: bool,
    memories: Floats,
    restlessness: Floats,
    order: Ints,
    edges: Ints,
    unchanged: float,
    proposals: Floats,
    log_ratios: Floats,
) -> None:
    base, bonus = mixture.base, mixture.pattern_bonus
    for k in range(len(proposals)):
        if random.uniform(stream) < unchanged:
            continue
        members, choice, form = order[edges[k] : edges[k + 1]], random.uniform(stream), proposals[k]
        if choice < 0.4:
            remembered = memories[members[steady_member(stream, members, restlessness)]]
            log_ratios[k] = -forms.recall_weight(base, bonus, remembered, form)
            forms.recall_form(stream, base, remembered, form)
            log_ratios[k] += forms.recall_weight(base, bonus, remembered, form)
        elif choice < 0.55:
            log_ratios[k] = forms.flip_switch(stream, base, bonus, True, form)
        else:
            log_ratios[k] = forms.retime(stream, base, steps_add, len(members), form)


@compiled
def _leave(
    scratch: Scratch,
    stream: Words,
    base: Floats,
    current: Floats,
    sums: Floats,
    marginals: Floats,
    noise: Floats,
    log_ratios: Floats,
) -> None:
    for k in range(len(current)):
        marginals[k] = evidence.condition(sums[k], current[k], base, scratch.posteriors[0])
        evidence.standardise(stream, scratch.posteriors[0], current[k], base, noise[k])
        log_ratios[k] = evidence.score(sums[k], current[k])


@compiled
def _flip(
    scratch: Scratch, stream: Words, mixture: Mixture, current: Floats, sums: Floats, marginals: Floats
) -> None:
    """A lasting switch leaves the evidence as it is, so it needs no pass over the series."""
    proposal = scratch.form
    for k in range(len(current)):
        vector.assign(proposal, current[k])
        # Two certain flips of one switch would undo each other.
        if random.uniform(stream) < 0.7:
            prior_ratio = forms.flip_switch(stream, mixture.base, mixture.pattern_bonus, False, proposal)
            marginal = evidence.condition(sums[k], proposal, mixture.base, scratch.posteriors[0])
            if random.accepts(stream, marginal - marginals[k] + prior_ratio):
                vector.assign(current[k], proposal)
                marginals[k] = marginal


@compiled
def _screen(
    scratch: Scratch,
    stream: Words,
    base: Floats,
    current: Floats,
    sums: Floats,
    marginals: Floats,
    proposals: Floats,
    proposed: Floats,
    prior_ratios: Floats,
) -> None:
    for k in range(len(current)):
        marginal = evidence.condition(proposed[k], proposals[k], base, scratch.posteriors[0])
        if random.accepts(stream, marginal - marginals[k] + prior_ratios[k]):
            vector.assign(current[k], proposals[k])
            vector.assign(sums[k], proposed[k])
            marginals[k] = marginal


@compiled
def _arrive(
    scratch: Scratch,
    stream: Words,
    base: Floats,
    current: Floats,
    sums: Floats,
    noise: Floats,
    log_ratios: Floats,
) -> None:
    for k in range(len(current)):
        evidence.condition(sums[k], current[k], base, scratch.posteriors[0])
        evidence.realise(stream, scratch.posteriors[0], noise[k], random.uniform(stream), base, current[k])
        log_ratios[k] -= evidence.score(sums[k], current[k])
