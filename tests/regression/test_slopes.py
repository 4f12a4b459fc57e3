"""The slopes that steer the leaps. A wrong one would pass the exactness tests, and only slow the chain."""

import numpy as np
import pytest

from taxodyn.mcmc.sampler import serial
from taxodyn.numerics.lanes import WIDTH
from taxodyn.regression.design import build_design
from taxodyn.regression.model import build_model
from taxodyn.regression.moves.stretch import weigh_stretch
from taxodyn.regression.sampler import RegressionSampler
from taxodyn.regression.settings import DEFAULT, PUBLISHED
from taxodyn.regression.steps import population, taxa
from taxodyn.regression.steps.context import Context
from tests.regression.small_study import counts_for, mice, study_of

NUDGE = 1e-5


def after_a_leap(settings, **options):
    """Sparse counts, with a grouping and with replicates that differ in a covariate."""
    samples = mice(cage=np.tile(list("abc"), 8), day=np.tile([0.0, 6, 6, 30, 0, 3, 15, 21], 3))
    counts = counts_for(samples) // 40 * (np.random.default_rng(0).random((8, 24)) < 0.6)
    study = study_of(samples, counts, **options)
    sampler = RegressionSampler(build_model(study, build_design(study, "weight + (1 | cage)"), settings))
    state = sampler.start(1, 0)
    for sweep in range(60):
        sampler.sweep(state, np.array([1, 0, sweep], np.uint64), 60, serial)
    context = Context(sampler.model, state, np.array([1, 0, 60], np.uint64), serial)
    taxa.leap(context, 0, 3)
    return context


def heights(context, scales):
    opened = context.space.opened
    context.each_block(weigh_stretch, (*context.taxon_state, opened, scales, True, context.space.values))
    return opened.trial_height.copy()


@pytest.mark.parametrize(
    ("settings", "options"), [(DEFAULT, {}), (DEFAULT, {"subject": "none"}), (PUBLISHED, {})]
)
def test_slopes_match_finite_differences(settings, options):
    context = after_a_leap(settings, **options)
    opened = context.space.opened
    scales = np.hstack([context.values.scales, opened.baseline_innovations[:, :WIDTH]])
    slopes = opened.slopes[:, : scales.shape[1]].copy()
    nudges = NUDGE * np.repeat(np.eye(len(context.model.scale_names) + 1), WIDTH, axis=1)
    rises = [heights(context, scales + nudge) - heights(context, scales - nudge) for nudge in nudges]
    assert np.abs(slopes).max() > 1
    np.testing.assert_allclose(slopes, np.hstack(rises) / (2 * NUDGE), atol=0.03)


def test_the_populations_slopes_match_finite_differences():
    context = after_a_leap(DEFAULT)
    assert np.abs(context.state["stretch_hold"]).max() > 0.3
    path = population.Stretch(context, context.state["stretch_hold"])
    start, slopes = path.position, path.slopes(context.space.opened.slopes)

    def height(position):
        path.go_to(position)
        return path.height(heights(context, path.scales))

    rises = [height(start + nudge) - height(start - nudge) for nudge in NUDGE * np.eye(len(start))]
    np.testing.assert_allclose(slopes, np.array(rises) / (2 * NUDGE), atol=0.2)
