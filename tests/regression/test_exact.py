"""The whole sweep leaves the posterior invariant, in every form of the model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit

from taxodyn.mcmc.sampler import serial
from taxodyn.numerics.packing import in_blocks
from taxodyn.regression.hyperpriors import coefficients
from taxodyn.regression.moves.columns import SHIFT, Trial, Walk, walk_column
from taxodyn.regression.moves.population import update_population
from taxodyn.regression.settings import DEFAULT, PUBLISHED, Convolution, Mixture, Pooled
from taxodyn.regression.steps import effects, population, taxa
from taxodyn.regression.steps.context import Context
from tests.regression.joint import BATCHES, Joint

SIZE = Pooled("half-normal(0.5)", "log-normal(-1.2, 0.3)")
NARROW = {
    "dispersion": Pooled("log-normal(-0.7, 0.5)", "inverse-gamma(4, 0.6)"),
    "effect_scale": "inverse-gamma(6, 2)",
    "threshold": "gamma(3, 5)",
    "share_positive": (3.0, 2.0),
}
COHORT = replace(
    DEFAULT,
    **NARROW,
    **dict.fromkeys(("subject_sd", "drift_sd", "trend_sd", "grouping_sd"), SIZE),
    absence=Pooled("half-normal(0.3)", 0.5),
    lasting_absence=Pooled("gamma(2, 2)", 0.5),
    share_affected=(2.0, 2.0),
    drift_time=Pooled("log-normal(-1, 0.7)", 0.4),
    trend_time=Pooled("log-normal(-1.8, 0.4)", 0.2),
    trend_functions=3,
    level_sd=0.5,
    depth_sd=0.4,
    common_sd=0.3,
    unmeasured_load_sd=0.6,
    common_probability=0.4,
)
PAPER = replace(
    PUBLISHED,
    **NARROW,
    convolution=Convolution(knots=4, kernel_width=8.0, variance=(4.0, 3.0)),
    depth_mixture=Mixture(0.1, mean_sd=0.2, components=2, balance=(4.0, 6.0)),
    level_mixture=Mixture(0.2, components=3, balance=(4.0, 6.0), concentration=2.0),
)


def samples(subjects):
    """Twelve samples at uneven times, with two pairs of replicates, a missing level and a missing number."""
    return pd.DataFrame(
        {
            "subject": list(subjects),
            "day": [0.0, 3, 3, 10, 1, 4, 12, 0, 8, 8, 2, 20],
            "cage": list("xxxxxxxyyyyy"),
            "diet": ["a", "b", "b", None, "a", "b", "a", "a", "b", "b", "b", "a"],
            "ph": [6.1, 7, 7, 6.6, np.nan, 6.9, 7.4, 6.1, 6.2, 6.3, 6.8, np.nan],
        },
        index=[f"s{number}" for number in range(12)],
    )


FOUR, ONE = "AAAABBBCCCDD", "A" * 12
LOADS = pd.Series([1, 2, 1.5, 1, np.nan, 1.2, 0.7, 1, 1.3, 1, 2, 1], samples(ONE).index)
MODELS = {
    "cohort": lambda: Joint(samples(FOUR), "diet + ph + (1 | cage)", COHORT, 3),
    "published": lambda: Joint(samples(ONE), "diet + ph", PAPER, 3),
    "one site, shared prior": lambda: Joint(samples(ONE), "diet * ph", replace(COHORT, shared_prior=True), 2),
    "no time, laplace": lambda: Joint(samples(ONE), "diet", replace(COHORT, prior="laplace"), 9, time="none"),
    "loads, local": lambda: Joint(samples(FOUR), "diet", replace(COHORT, prior="local"), 2, load=LOADS),
}
# An exact sampler passes a hundred comparisons in all but one run in two hundred.
LIMIT = stats.t.isf(0.005 / 200, BATCHES - 1)


@pytest.mark.parametrize("name", MODELS)
def test_the_sweep_keeps_the_joint_distribution(name):
    z = MODELS[name]().z_scores(3000)
    assert z.abs().max() < LIMIT, z[z.abs() > 3]


def test_a_trajectory_of_no_length_goes_nowhere():
    """The joint test has too few absent counts to see a small fault in the change of coordinates."""
    joint = MODELS["cohort"]()
    state = joint.sampler.start(1, 0)
    state["leap_step"][:] = 1e-12
    context = Context(joint.model, state, np.ones(3, np.uint64), serial)
    before = np.hstack(context.values)
    taxa.leap(context, 0, 3)
    assert not np.array_equal(np.hstack(context.values), before)
    np.testing.assert_allclose(np.hstack(context.values), before, atol=1e-8)


@pytest.mark.parametrize("mirrored", [True, False])
def test_the_population_keeps_its_conditional(mirrored):
    """In the joint test the stretch would hide a fault here. So start from exact draws, and take one step."""
    logs, random = np.array([-1.3, -0.2, 0.1, 0.4, 1.5]), np.random.default_rng(0)
    typical, spread = np.mgrid[-4:4:800j, -3:2:800j].reshape(2, -1)
    density = stats.norm.pdf(typical, -1, 1.5) * stats.norm.pdf(spread, -0.7, 0.5)
    density *= stats.norm.pdf(logs[:, None], typical, np.exp(spread)).prod(axis=0)
    chosen = random.choice(len(density), 20_000, p=density / density.sum())
    before = np.column_stack([typical[chosen], spread[chosen]])[..., None]
    priors = np.array(
        [[coefficients(prior, "")] for prior in ("log-normal(-1, 1.5)", "log-normal(-0.7, 0.5)")]
    )
    by_taxon = in_blocks(logs[:, None])
    present = (np.arange(by_taxon.size) < len(logs)).reshape(by_taxon.shape).astype(float)
    after, stream = before.copy(), np.zeros(4, np.uint64)
    for number, draw in enumerate(after):
        key = np.array([1, 0, number], np.uint64)
        update_population(key, 0, stream, draw, priors, by_taxon, present, len(logs), mirrored)
    assert (after != before).mean() > 0.4
    assert stats.ks_2samp(before, after).pvalue.min() > 0.001


def test_a_later_trajectory_resumes_from_what_the_last_one_left():
    """Only sparse counts get a second trajectory, and the joint test is set up with none."""
    joint = MODELS["cohort"]()
    state = joint.sampler.start(1, 0)
    joint.tune(state)
    context = Context(joint.model, state, np.ones(3, np.uint64), serial)
    taxa.leap(context, 0, 3)
    population.given_taxa(context, 0)
    start, ends = {name: array.copy() for name, array in state.items()}, []
    # A first trajectory of length zero finds all afresh, and moves nothing.
    for afresh in (False, True):
        for name in state:
            state[name][...] = start[name]
        if afresh:
            state["leap_step"][:] = 1e-12
            taxa.leap(context, 0, 1)
            state["leap_step"][:], state["momentum"][:] = start["leap_step"], start["momentum"]
        taxa.leap(Context(joint.model, state, context.key, serial), 1, 3)
        ends.append(np.hstack(context.values))
    assert not np.allclose(state["scales"], start["scales"])
    np.testing.assert_allclose(*ends, atol=1e-6)


def test_a_refused_taxon_turns_back():
    """Or the momentum that it keeps would favour the way that it was refused."""
    joint = MODELS["cohort"]()
    state = joint.sampler.start(1, 0)
    state["leap_shape"][:] *= 1e4
    scales, momentum = state["scales"].copy(), state["momentum"].copy()
    taxa.leap(Context(joint.model, state, np.ones(3, np.uint64), serial), 0, 3)
    np.testing.assert_array_equal(state["scales"], scales)
    assert np.corrcoef(state["momentum"].ravel(), momentum.ravel())[0, 1] < -0.7


def test_a_refused_stretch_turns_back():
    joint = MODELS["cohort"]()
    state = joint.sampler.start(1, 0)
    context = Context(joint.model, state, np.ones(3, np.uint64), serial)
    taxa.leap(context, 0, 3)
    state["stretch_momentum"][:], before = 1000, state["population"].copy()
    population.stretch(context)
    np.testing.assert_array_equal(state["population"], before)
    assert state["stretch_momentum"].max() < -100


def test_a_bounce_can_be_retraced():
    joint = MODELS["cohort"]()
    state = joint.sampler.start(1, 0)
    joint.tune(state)
    path = population.Stretch(
        Context(joint.model, state, np.ones(3, np.uint64), serial), state["stretch_hold"]
    )
    start, first = path.position, -1.0 * path.sized
    momentum = first.copy()
    path.glide(momentum, state["stretch_shape"], 8.0)
    assert path.position[path.sized].min() > 0
    assert not np.allclose(momentum, first)
    momentum *= -1
    path.glide(momentum, state["stretch_shape"], 8.0)
    np.testing.assert_allclose([path.position, -momentum], [start, first], atol=1e-9)


@pytest.mark.parametrize("leaps", [0.0, 1.0])
def test_a_columns_walk_keeps_the_prior_if_the_counts_say_nothing(leaps):
    """In the joint test, fresh shares and the other kind of step would hide a fault here."""
    random, size = np.random.default_rng(0), 10_000
    shares = logit(random.beta([2, 3], 2, (size, 2)))
    scale, threshold = np.sqrt(2 / random.gamma(6, size=size)), random.gamma(3, 1 / 5, size)
    before = np.column_stack([shares, np.log(scale), np.log(threshold), random.normal(size=size)])
    trial = Trial(*(in_blocks(np.zeros(shape)) for shape in ((1, 1), (1, 1), (1, 1, 1), (1, 1))))
    prior, stream = MODELS["cohort"]().model.slab_prior, random.integers(2**63, size=4, dtype=np.uint64)
    walkers = np.repeat(before[:, None], 4, axis=1)
    for walker in walkers:
        walk_column(
            stream, trial, 0, prior, (1.0, 0.0), walker, 0.3 * np.eye(5), Walk(20.0, leaps, 0.5, 0.0, False)
        )
    assert (walkers[:, 0, SHIFT] != before[:, SHIFT]).mean() > 0.9
    assert stats.ks_2samp(before, walkers[:, 0]).pvalue.min() > 0.001


def test_a_missing_jacobian_is_caught(monkeypatch):
    go_to = population.Stretch.go_to

    def without_jacobian(path, position):
        go_to(path, position)
        path.prior += np.log(np.abs(position[path.sized])).sum()

    monkeypatch.setattr(population.Stretch, "go_to", without_jacobian)
    assert MODELS["cohort"]().z_scores(1200).abs().max() > LIMIT


def test_a_wrong_prior_ratio_is_caught(monkeypatch):
    prior = effects.shift_prior
    monkeypatch.setattr(effects, "shift_prior", lambda *given: (prior(*given)[0], 0.0))
    assert MODELS["cohort"]().z_scores(1200).abs().max() > LIMIT
