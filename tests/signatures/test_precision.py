"""The weights that accept and refuse, in single precision, against dense algebra in doubles."""

import numpy as np
import pytest
from scipy import stats

import taxodyn
from taxodyn.mcmc.sampler import serial
from taxodyn.numerics import drift
from taxodyn.numerics.packing import by_taxon
from taxodyn.signatures import passes
from taxodyn.signatures.model import Model
from taxodyn.signatures.sampler import SignaturesSampler
from tests.signatures import reference
from tests.signatures.test_exactness import dispersions, log_means, samples_of


def log_densities(model, sampler, state):
    """Each series' factor in the posterior over innovations: as the chain holds it, and from the model."""
    sweep, places = sampler.view(state, np.zeros(3, np.uint64)), sampler.blocks.places
    draw = {name: np.asarray(value, float) for name, value in sampler.record(state).items()}
    paths = by_taxon(passes.trace_paths(sweep))[places].astype(float)
    noises, innovations = (
        by_taxon(x)[places] for x in (state["prepared"][:, drift.NOISE], state["innovations"])
    )
    true = []
    for i, path in enumerate(paths):
        own, _ = samples_of(model, i)
        times = model.clock.times[own]
        n, positions = len(times), model.timeline.position(model.data.subject[i], times)
        wander = draw["drift_sd"][i] ** 2 * np.exp(-np.abs(times - times[:, None]) / draw["drift_time"][i])
        level_sd, trend_sd = model.settings.level_sd, draw["trend_ratio"] * draw["drift_sd"][i]
        prior = level_sd**2 + trend_sd**2 * np.outer(positions, positions) + wander
        law = reference.counts_law(
            log_means(model, draw, i) + path[:n] - path[-1], dispersions(model, draw, i, own)
        )
        # The Jacobian is that of a root of the stand-in's posterior covariance.
        jacobian = -0.5 * np.linalg.slogdet(np.eye(n) + prior / noises[i, :n])[1]
        own_drift = path[:n] - path[-1] - path[-2] * positions
        density = jacobian - 0.5 * own_drift @ np.linalg.solve(wander, own_drift)
        density -= 0.5 * ((path[-1] / level_sd) ** 2 + (path[-2] / trend_sd) ** 2)
        true.append(density + stats.nbinom.logpmf(model.data.counts[i, :n], *law).sum())
    held = (state["weights"] + state["normalisers"])[places] - 0.5 * (innovations.astype(float) ** 2).sum(
        axis=1
    )
    return held, np.array(true)


@pytest.mark.parametrize(
    ("reads", "dispersion", "drift_sd", "most"),
    [(3, 1.0, 0.5, 2e-4), (500, 0.1, 0.3, 1e-3), (1e5, 1e-4, 0.01, 0.02)],
)
def test_log_ratios_between_states_are_right_to_within_rounding(reads, dispersion, drift_sd, most):
    made = taxodyn.simulate_signatures(
        1, taxa=16, subjects=2, reads=reads, dispersion=dispersion, drift_sd=drift_sd
    )
    model = Model.of(made.study)
    sampler = SignaturesSampler.of(model)
    state, errors = sampler.start(1, 0), []
    for number in range(400):
        sampler.sweep(state, np.array([1, 0, number], np.uint64), 350, serial)
        if number >= 350 and number % 10 == 0:
            errors.append(np.subtract(*log_densities(model, sampler, state)))
    assert np.ptp(errors, axis=0).max() < most
