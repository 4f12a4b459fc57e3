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
from taxodyn.signatures.moves.trait_laws import carried
from taxodyn.signatures.sampler import SignaturesSampler
from taxodyn.signatures.state import CENTRE, DISPERSION, FLOOR, OFFSET, SHARE, TARGET
from tests.signatures import reference
from tests.signatures.test_exactness import dispersions, log_means, samples_of


def log_densities(model, sampler, state):
    """Each series' weight plus normaliser: as the chain holds it, and as `test_line` shows it to be."""
    sweep, places = sampler.view(state, np.zeros(3, np.uint64)), sampler.blocks.places
    draw = {name: np.asarray(value, float) for name, value in sampler.record(state).items()}
    paths, prepared = (
        by_taxon(x)[places].astype(float) for x in (passes.trace_paths(sweep), state["prepared"])
    )
    true = []
    for i, (path, rows) in enumerate(zip(paths, prepared, strict=True)):
        own, _ = samples_of(model, i)
        times = model.clock.times[own]
        n, positions = len(times), model.timeline.position(model.data.subject[i], times)
        wander = np.exp(-np.abs(times - times[:, None]) / draw["drift_time"][i])
        wander += draw["trend_ratio"] ** 2 * np.outer(positions, positions)
        total = (
            model.settings.level_sd**2 + draw["drift_sd"][i] ** 2 * wander + np.diag(rows[drift.NOISE, :n])
        )
        curve = log_means(model, draw, i) - draw["level"][i] - model.data.samples[OFFSET, own]
        residual = rows[TARGET, :n] - np.maximum(curve, rows[FLOOR, :n] + rows[SHARE, :n] @ curve)
        weight = -0.5 * (np.linalg.slogdet(total)[1] + residual @ np.linalg.solve(total, residual))
        weight -= stats.norm(path[:n], rows[drift.NOISE, :n] ** 0.5).logpdf(residual).sum()
        law = reference.counts_law(rows[CENTRE, :n] + curve + path[:n], dispersions(model, draw, i, own))
        true.append(weight + stats.nbinom.logpmf(model.data.counts[i, :n], *law).sum())
    return (state["weights"] + state["normalisers"])[places], np.array(true)


@pytest.mark.parametrize(
    ("reads", "dispersion", "drift_sd", "most"),
    [(3, 1.0, 0.5, 2e-4), (500, 0.1, 0.3, 2e-4), (1e5, 1e-4, 0.01, 2e-3)],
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


def test_rounding_does_not_add_up_over_long_series_that_share_a_dispersion():
    made = taxodyn.simulate_signatures(1, taxa=100, subjects=1, days=np.arange(1000), drift_sd=0)
    sampler = SignaturesSampler.of(Model.of(made.study, published=True))
    state = sampler.start(1, 0)
    for number in range(30):
        sampler.sweep(state, np.array([1, 0, number], np.uint64), 30, serial)
    sweep, nudges = sampler.view(state, np.zeros(3, np.uint64)), np.linspace(0, 0.002, 40)
    direction = np.arange(len(state["laws"])) == DISPERSION
    gains = [carried(sweep, state["laws"] + nudge * direction)[1].sum() for nudge in nudges]
    assert np.std(gains - np.polyval(np.polyfit(nudges, gains, 2), nudges)) < 0.1
