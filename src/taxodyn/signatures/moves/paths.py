"""Each series' path (level, trend and drift) and traits (dispersion, drift size, drift time scale)."""

import math

from taxodyn.numerics import lanes, linalg, line, random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import LaneArray, Lanes, view, where
from taxodyn.numerics.random import Words
from taxodyn.signatures import likelihood
from taxodyn.signatures.moves.innovations import refresh_innovations, tuned_step
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.shapes import fill_curve, lanes_of, take_rows
from taxodyn.signatures.state import (
    DISPERSION,
    DRIFT_SD,
    DRIFT_TIME,
    TRAITS,
    WHITE,
    Blocks,
    Chain,
    Clock,
    Tuning,
)
from taxodyn.signatures.sweep import Sweep

# One Hamiltonian step all but redraws the innovations, so the traits, which move slowly, get more turns.
_TRAIT_STEPS, _PATH_SHARE = 2, 0.5


def update_series(sweep: Sweep) -> None:
    """Leave each series' (traits, innovations) given its signature and the traits' laws invariant."""
    if likelihood.has_paths(sweep.blocks) or sweep.chain.laws[TRAITS : 2 * TRAITS].any():
        own = sweep.mixture.signatures, sweep.mixture.labels
        sweep.for_blocks(_update, sweep.stream(), sweep.tuning, *own, sweep.adaptation)


@compiled(internal=True)
def approximate_traits(fit: LaneArray, laws: Floats, out: LaneArray) -> Lanes:
    """The standard traits' Gaussian approximation: its precision's factor, then its whitened mean.

    Returns the factor's log determinant.
    """
    for a in range(TRAITS):
        slope = fit[a, TRAITS]
        for b in range(TRAITS):
            slope -= fit[a, b] * laws[b]
            out[a, b] = laws[TRAITS + a] * fit[a, b] * laws[TRAITS + b]
        out[a, a] += 1.0
        out[TRAITS, a] = laws[TRAITS + a] * slope
    log_det = linalg.cholesky(out, len(fit))
    linalg.solve_lower(out, out[TRAITS], len(fit))
    return log_det


@compiled(internal=True)
def whiten_traits(approximation: LaneArray, traits: LaneArray, out: LaneArray) -> None:
    """The standard normals that stand for these traits under the approximation."""
    for a in range(TRAITS):
        out[a] = -approximation[TRAITS, a]
        for b in range(a, TRAITS):
            out[a] += approximation[b, a] * traits[b]


@compiled(internal=True)
def colour_traits(approximation: LaneArray, values: LaneArray) -> None:
    """Invert `whiten_traits`, in place."""
    for a in range(TRAITS):
        values[a] += approximation[TRAITS, a]
    linalg.solve_upper(approximation, values, len(values))


@compiled(internal=True)
def _propose_by_approximation(
    stream: Words, fit: LaneArray, laws: Floats, traits: LaneArray, small: LaneArray, proposal: LaneArray
) -> Lanes:
    """A Crank-Nicolson step about the approximation; return the log proposal ratio."""
    approximate_traits(fit, laws, small)
    noise, fresh = small[TRAITS + 1][:TRAITS], 1.0 - (lanes.uniform(stream, traits[0]) ** 2) ** 2
    whiten_traits(small, traits, noise)
    for a in range(TRAITS):
        proposal[a] = math.sqrt(1.0 - fresh * fresh) * noise[a] + fresh * lanes.normal(stream, traits[0])
    log_ratio = 0.5 * (vector.dot(proposal, proposal) - vector.dot(noise, noise))
    colour_traits(small, proposal)
    return log_ratio


@compiled(internal=True)
def _propose_nearby(stream: Words, laws: Floats, traits: LaneArray, proposal: LaneArray) -> None:
    """A symmetric step: of one trait, or from dispersion to drift with their total variance kept.

    Either can explain the same scatter, so the posterior is a bent ridge that no Gaussian follows.
    """
    vector.assign(proposal, traits)
    spreads, noise = laws[TRAITS:], lanes.normal(stream, traits[0])
    if spreads[DISPERSION] * spreads[DRIFT_SD] == 0.0 or random.uniform(stream) < 0.3:
        proposal[random.integer(stream, TRAITS)] += noise * (1.5 * 0.2 ** random.uniform(stream))
        return
    ratio = laws[DISPERSION] + spreads[DISPERSION] * traits[DISPERSION]
    ratio -= 2.0 * (laws[DRIFT_SD] + spreads[DRIFT_SD] * traits[DRIFT_SD])
    step = noise * (2.0 * min(spreads[DISPERSION] + spreads[DRIFT_SD], 1.0))
    drift_change = vector.log((1.0 + vector.exp(ratio)) / (1.0 + vector.exp(ratio + step)))
    proposal[DISPERSION] += (drift_change + step) / spreads[DISPERSION]
    proposal[DRIFT_SD] += 0.5 * drift_change / spreads[DRIFT_SD]
    # The more of the scatter that drift explains, the faster it must be.
    proposal[DRIFT_TIME] += 0.3 * step * lanes.uniform(stream, traits[0])


@compiled(internal=True)
def _note_gain(
    sums: LaneArray, laws: Floats, old: LaneArray, new: LaneArray, gain: Lanes, features: LaneArray
) -> None:
    """Add one observed change in log weight to the least-squares fit of a quadratic in the traits."""
    feature, usable = TRAITS, 1e6 - abs(gain)
    for a in range(TRAITS):
        before, after = laws[a] + laws[TRAITS + a] * old[a], laws[a] + laws[TRAITS + a] * new[a]
        features[a] = after - before
        for b in range(a + 1):
            change = after * (laws[b] + laws[TRAITS + b] * new[b])
            change -= before * (laws[b] + laws[TRAITS + b] * old[b])
            features[feature] = -change * (0.5 if a == b else 1.0)
            feature += 1
    features[feature] = where(usable, gain, 0.0)
    weight = where(usable, 1.0 / (1.0 + (gain / 4.0) ** 2), 0.0)
    for row in range(feature):
        for column in range(feature + 1):
            sums[row, column] += weight * features[row] * features[column]


@compiled
def _update(
    scratch: Scratch,
    clock: Clock,
    blocks: Blocks,
    chain: Chain,
    key: Words,
    tuning: Tuning,
    signatures: Floats,
    labels: Ints,
    adaptation: float,
    lo: int,
    hi: int,
) -> None:
    stream, laws = scratch.stream, chain.laws
    lines, small, spare = view(scratch.lines), view(scratch.small), view(scratch.spare)
    weights, normalisers, steps = view(chain.weights), view(chain.normalisers), view(tuning.path_steps)
    proposal = small[TRAITS + 2][:TRAITS]
    for block in range(lo, hi):
        random.reopen(stream, key, 0, block)
        take_rows(signatures, labels[lanes_of(block)], scratch.signature)
        n = fill_curve(clock, scratch.signature, blocks.subject[block], lines)
        series, innovations = view(chain.prepared)[block], view(chain.innovations)[block]
        traits, fit = view(chain.traits)[block], view(tuning.trait_fits)[block]

        likelihood.load(clock.first, blocks, chain, block, spare)

        # The path is carried along with the traits.
        for _ in range(_TRAIT_STEPS):
            if random.uniform(stream) < 0.6:
                log_ratio = _propose_by_approximation(stream, fit, laws, traits, small, proposal)
            else:
                _propose_nearby(stream, laws, traits, proposal)
                log_ratio = 0.0
            log_ratio += 0.5 * (vector.dot(traits, traits) - vector.dot(proposal, proposal))
            normaliser = likelihood.prepare(clock.first, blocks, chain, block, laws, proposal, spare)
            weight = likelihood.weigh(spare, innovations, n, lines)
            gain = (weight - weights[block]) + (normaliser - normalisers[block])
            if adaptation > 0.0:
                _note_gain(view(tuning.trait_sums)[block], laws, traits, proposal, gain, small[TRAITS + 3])
            accepted = lanes.verdict(stream, log_ratio + gain)
            lanes.keep(accepted, traits, proposal)
            weights[block] = where(accepted, weight, weights[block])
            normalisers[block] = where(accepted, normaliser, normalisers[block])
            for row in range(WHITE):
                lanes.keep(accepted, series[row][: max(n, line.LEAST_CELLS)], spare[row])
        likelihood.finish(series, n)
        if random.uniform(stream) > _PATH_SHARE:
            continue

        # Short steps now and then serve a series that has moved away from where its stand-in was learned.
        step = steps[block] * (0.25 if adaptation == 0.0 and random.uniform(stream) < 0.08 else 1.0)
        weights[block], chance = refresh_innovations(
            stream, series, innovations, n, weights[block], step, lines
        )
        if adaptation > 0.0:
            steps[block] = tuned_step(step, chance, adaptation)
