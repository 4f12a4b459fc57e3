"""Signatures of one series: their births and deaths."""

import math

import numpy as np

from taxodyn.numerics import random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import SINGLE, Singles, view
from taxodyn.numerics.random import Words
from taxodyn.signatures import evidence, forms, passes
from taxodyn.signatures.moves.assignment import score_curves
from taxodyn.signatures.partition import drop_empty, sizes_of
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.shapes import fill_curve
from taxodyn.signatures.state import CONCENTRATION, NOWHERE, WIDTH, Blocks, Chain, Clock, Mixture
from taxodyn.signatures.sweep import Sweep


def update_singletons(sweep: Sweep, scores: Singles, own: Floats) -> None:
    """Leave (labels, signatures) invariant by offering series a signature of their own, or company.

    A series that shares its signature is offered a form from the prior, with coefficients from its own
    stand-in. A series alone is offered another signature in proportion to size times stand-in
    likelihood. Each is the other's reverse; the stand-in screens and the exact weight decides.

    ``own`` is each place's evidence under its signature, and is kept so.
    """
    mixture, stream = sweep.mixture, sweep.stream()
    labels = mixture.labels
    if len(sweep.blocks.places) < 2:
        return
    offers, before = np.zeros((len(labels), mixture.signatures.shape[1])), labels.copy()
    _draw_forms(stream, mixture.base, offers)
    offered = passes.gather(sweep, offers, np.arange(len(labels)))
    sizes = sizes_of(mixture, room=len(labels)).astype(float)
    space = np.empty((2, len(sizes))), np.empty(len(labels), SINGLE), np.full_like(labels, NOWHERE)
    shared = sweep.clock, sweep.blocks, sweep.chain, mixture
    sweep.call(_update, stream, *shared, scores, own, offers, offered, sizes, *space)
    passes.gather(sweep, mixture.signatures, np.where(labels != before, labels, NOWHERE), own)
    drop_empty(mixture)


@compiled
def _draw_forms(stream: Words, base: Floats, offers: Floats) -> None:
    for place in range(len(offers)):
        forms.draw_form(stream, base, offers[place])


@compiled(internal=True)
def _log_total(sizes: Floats, scores: Floats, chances: Floats) -> float:
    """Log of the sum of size times likelihood; ``chances`` gets the terms, rescaled."""
    best, total = -1e300, 0.0
    for k in range(len(scores)):
        best = max(best, scores[k] if sizes[k] > 0.0 else -1e300)
    for k in range(len(scores)):
        chances[k] = sizes[k] * vector.exp(max(min(scores[k] - best, 0.0), -600.0))
        total += chances[k]
    return best + math.log(total)


@compiled(internal=True)
def _score_newborn(
    scratch: Scratch, clock: Clock, subject: int, series: Singles, signature: Floats, lane: int
) -> float:
    """One series' score for a signature that the table of scores lacks."""
    for entry in range(len(signature)):
        view(scratch.signature)[entry] = signature[entry]
    n = fill_curve(clock, scratch.signature, subject, view(scratch.lines))
    for t in range(n):
        scratch.column[t, :] = scratch.lines[0, t * WIDTH]
    score_curves(view(series), scratch.column[:n], view(scratch.small)[0][:4])
    return scratch.small[0, lane]


@compiled
def _update(
    scratch: Scratch,
    stream: Words,
    clock: Clock,
    blocks: Blocks,
    chain: Chain,
    mixture: Mixture,
    scores: Singles,
    own: Floats,
    offers: Floats,
    offered: Floats,
    sizes: Floats,
    space: Floats,
    weights: Singles,
    trial: Ints,
) -> None:
    labels, signatures, base, posterior = (
        mixture.labels,
        mixture.signatures,
        mixture.base,
        scratch.posteriors[0],
    )
    row, chances = space[0], space[1]
    scored, log_concentration = mixture.occupied[0], math.log(chain.scalars[CONCENTRATION])
    for place in range(len(labels)):
        if labels[place] == NOWHERE:
            continue
        (block, lane), old, count = divmod(place, WIDTH), labels[place], mixture.occupied[0]
        alone = sizes[old] == 1.0
        single, said = (signatures[old], own[place]) if alone else (offers[place], offered[place])
        apart = log_concentration + mixture.pattern_bonus[forms.pattern(single)]
        apart += evidence.condition(said, single, base, posterior)
        threshold = math.log(random.uniform(stream))
        # Other signatures only add to the total, so most births fail against the series' own alone,
        # and most of the rest without scoring those born in this pass.
        if (
            not alone
            and old < scored
            and apart - scores[block, old * WIDTH + lane] < threshold + math.log(sizes[old] - 1.0)
        ):
            continue
        for k in range(scored):
            row[k] = scores[block, k * WIDTH + lane]
        sizes[old] -= 1.0
        if alone or apart - _log_total(sizes, row[:scored], chances) > threshold:
            for k in range(scored, count):
                series = chain.prepared[block]
                row[k] = _score_newborn(scratch, clock, blocks.subject[block], series, signatures[k], lane)
            together = _log_total(sizes, row[:count], chances)
            if (together - apart if alone else apart - together) > threshold:
                new = trial[place] = random.categorical(stream, chances[:count]) if alone else count
                if not alone:
                    evidence.realise(stream, posterior, row, 0.0, base, single)
                    vector.assign(signatures[new], single)
                row[old if alone else new] = evidence.score(said, single)
                passes.weigh_blocks(
                    scratch, clock, blocks, chain, signatures, trial, weights, block, block + 1
                )
                if random.accepts(stream, (weights[place] - row[new]) - (chain.weights[place] - row[old])):
                    labels[place], chain.weights[place] = new, weights[place]
                    mixture.occupied[0] = max(count, new + 1)
        sizes[labels[place]] += 1.0
