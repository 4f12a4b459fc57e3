"""The means and spreads of the traits over series, the dispersion during events, and the size of trends."""

import math

import numpy as np

from taxodyn.numerics import random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import Singles, view
from taxodyn.numerics.random import Words
from taxodyn.signatures import likelihood, passes
from taxodyn.signatures.moves.paths import approximate_traits, colour_traits, whiten_traits
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.shapes import fill_curve, lanes_of, take_rows
from taxodyn.signatures.state import EVENT_DISPERSION, TRAITS, TREND, WIDTH, Blocks, Chain, Clock
from taxodyn.signatures.sweep import Sweep

LAW_GROUPS = ([*range(TRAITS), EVENT_DISPERSION], [*range(TRAITS, 2 * TRAITS)], [TREND])
_TARGET_ACCEPTANCE = 0.3
# A reflected step may be accepted at any length, and would grow until it lost its digits.
_LONGEST_STEP = 10.0
# Each step visits every count, so the groups take turns. Spreads need fewer: they move well when centred.
_TURNS = (0, 0, 0, 0, 1, 2)


def update_laws_given_traits(sweep: Sweep) -> None:
    """Leave each trait's (mean, spread) given the series' values of that trait invariant."""
    _centred(sweep.stream(), sweep.hyperprior.laws, sweep.chain.laws, sweep.blocks.places, sweep.chain.traits)


def update_laws_carrying_traits(sweep: Sweep) -> None:
    """Leave one group of the laws invariant given the whitened traits and the innovations.

    A series that says little about a trait follows its law, and one that says much stays where it is,
    so the step can be as long as the laws' marginal posterior is wide.
    """
    chain, tuning, stream, prior = sweep.chain, sweep.tuning, sweep.stream(), sweep.hyperprior.laws
    group = _TURNS[random.integer(stream, len(_TURNS))]
    if not tuning.law_roots[group].any():
        return
    laws = chain.laws.copy()
    log_ratio = _propose(stream, prior, tuning.law_roots[group], tuning.law_steps[group], laws)
    if (laws != laws.clip(*prior[:, 2:].T)).any():
        return
    traits, gains = carried(sweep, laws)
    log_ratio += gains.sum()
    if random.accepts(stream, log_ratio):
        adopt(sweep, laws, traits)
    growth = math.exp(sweep.adaptation * (vector.acceptance(log_ratio) - _TARGET_ACCEPTANCE))
    tuning.law_steps[group] = min(tuning.law_steps[group] * growth, _LONGEST_STEP)


def carried(sweep: Sweep, laws: Floats) -> tuple[Singles, Floats]:
    """The standard traits, carried along to these laws; and each series' gain in log density."""
    traits, gains = np.empty_like(sweep.chain.traits), np.empty_like(sweep.chain.weights)
    own = sweep.mixture.signatures, sweep.mixture.labels
    sweep.for_blocks(_carry, *own, sweep.tuning.trait_fits, laws, traits, gains)
    return traits, gains[sweep.blocks.places].astype(float)


def adopt(sweep: Sweep, laws: Floats, traits: Singles) -> None:
    """Move to these laws, with the traits that `carried` gave."""
    sweep.chain.laws[:], sweep.chain.traits[:] = laws, traits
    passes.settle(sweep)


@compiled(internal=True)
def _log_prior(prior: Floats, laws: Floats) -> float:
    total = 0.0
    for a in range(len(laws)):
        if prior[a, 1] > 0.0:
            total -= 0.5 * ((laws[a] - prior[a, 0]) / prior[a, 1]) ** 2
    return total


@compiled
def _propose(stream: Words, prior: Floats, root: Floats, step: float, laws: Floats) -> float:
    """Take a random step; return the log prior ratio."""
    before, step = _log_prior(prior, laws), step * math.exp(0.4 * random.normal(stream))
    for b in range(len(laws)):
        noise = step * random.normal(stream)
        for a in range(len(laws)):
            laws[a] += root[a, b] * noise
    # The trend's size steps alone, and often lies near a bound, so its step is reflected there.
    if root[TREND, TREND] > 0.0:
        most = prior[TREND, 3]
        laws[TREND] = abs((laws[TREND] + most) % (2.0 * most) - most)
    return _log_prior(prior, laws) - before


@compiled
def _carry(
    scratch: Scratch,
    clock: Clock,
    blocks: Blocks,
    chain: Chain,
    signatures: Floats,
    labels: Ints,
    fits: Singles,
    laws: Floats,
    traits: Singles,
    gains: Singles,
    lo: int,
    hi: int,
) -> None:
    lines, small, spare = view(scratch.lines), view(scratch.small), view(scratch.spare)
    for block in range(lo, hi):
        old, new, fit = view(chain.traits)[block], view(traits)[block], view(fits)[block]
        gain = approximate_traits(fit, chain.laws, small)
        whiten_traits(small, old, new)
        gain -= approximate_traits(fit, laws, small)
        colour_traits(small, new)
        gain += 0.5 * (vector.dot(old, old) - vector.dot(new, new))
        take_rows(signatures, labels[lanes_of(block)], scratch.signature)
        n = fill_curve(clock, scratch.signature, blocks.subject[block], lines)
        likelihood.load(clock.first, blocks, chain, block, spare)
        gain += likelihood.prepare(clock.first, blocks, chain, block, laws, new, spare)
        innovations = view(chain.innovations)[block]
        gain += likelihood.weigh(spare, innovations, n, lines)
        view(gains)[block] = gain - (view(chain.normalisers)[block] + view(chain.weights)[block])


@compiled
def _centred(stream: Words, prior: Floats, laws: Floats, places: Ints, traits: Singles) -> None:
    n = len(places)
    for a in range(TRAITS):
        mean, spread, least, scale = laws[a], laws[TRAITS + a], prior[TRAITS + a, 0], prior[TRAITS + a, 1]
        if spread == 0.0:
            continue
        total, square = 0.0, 0.0
        for i in range(n):
            value = spread * traits[places[i] // WIDTH, a * WIDTH + places[i] % WIDTH]
            total, square = total + value, square + value * value
        shift = 0.0
        if prior[a, 1] > 0.0:
            precision = n / spread**2 + 1.0 / prior[a, 1] ** 2
            shift = (total / spread**2 + (prior[a, 0] - mean) / prior[a, 1] ** 2) / precision
            shift += random.normal(stream) / math.sqrt(precision)
            shift = shift if prior[a, 2] <= mean + shift <= prior[a, 3] else 0.0
        square += shift * (n * shift - 2.0 * total)
        # Proposed from the likelihood times 1 / spread, and accepted on the prior over that.
        new = math.sqrt(0.5 * square / random.gamma(stream, 0.5 * n))
        rise = 0.5 * ((spread - least) ** 2 - (new - least) ** 2) / scale**2 if scale > 0.0 else -math.inf
        if new < least or not random.accepts(stream, math.log(new / spread) + rise):
            new = spread
        for block in range(len(traits)):
            view(traits)[block, a] = (spread * view(traits)[block, a] - shift) / new
        laws[a], laws[TRAITS + a] = mean + shift, new
