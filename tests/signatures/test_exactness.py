"""The whole sweep leaves the stated posterior invariant."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from taxodyn.mcmc.diagnostics import diagnose
from taxodyn.mcmc.sampler import serial
from taxodyn.numerics import surrogate
from taxodyn.numerics.lanes import SINGLE
from taxodyn.numerics.packing import by_taxon, in_blocks
from taxodyn.signatures import passes
from taxodyn.signatures.blocks import series_at
from taxodyn.signatures.model import Model
from taxodyn.signatures.moves.depths import update_deep_signatures
from taxodyn.signatures.moves.paths import update_series
from taxodyn.signatures.moves.relaxation_spread import update_relaxation_spread
from taxodyn.signatures.moves.splits import split_and_merge
from taxodyn.signatures.sampler import SignaturesSampler
from taxodyn.signatures.settings import Beta, Gamma, Normal, Scale, Settings, Spread
from taxodyn.signatures.state import IN_EVENT, OFFSET, STAND_IN_FLOOR
from tests.signatures import reference

COUNTS = np.array(
    [
        [6, 0, 0, 1, 3, 5, 4, 3, 9, 6, 4, 2],
        [2, 7, 9, 3, 0, 0, 1, 5, 0, 0, 1, 4],
        [4, 1, 0, 2, 6, 3, 5, 0, 0, 0, 0, 0],
    ]
)
WARMUP = 60
# Narrow enough that simulated counts stay small, so the joint chain forgets quickly.
DEFAULT = Settings(
    concentration=Gamma(3.0, 2.0),
    during_sd=Scale(8.0, 0.7, 0.9),
    lasting_sd=Scale(8.0, 0.5, 0.55),
    lasting=Beta(3.0, 2.0),
    relaxation_sd=Scale(8.0, 1.2),
    relaxation_mean=Normal(0.2, 0.7),
    own_relaxation=Beta(2.0, 3.0),
    lag=Beta(2.0, 2.0),
    shared_wander_sd=Scale(6.0, 0.2, 0.3),
    drift_bound=(0.6, 0.1),
    largest_drift_sd=0.55,
    trend_ratio=(1.2, 1.5),
    level_sd=0.4,
    log_dispersion=Normal(-0.3, 0.4),
    dispersion_spread=Spread(0.1, 0.5),
    log_event_dispersion=Normal(0.2, 0.4),
    log_drift_sd=Normal(-0.8, 0.3),
    drift_sd_spread=Spread(0.1, 0.3),
    load_error_sd=Scale(8.0, 0.25),
)
PUBLISHED = replace(
    DEFAULT,
    shared_scales=True,
    lasting_patterns=(3.0, 1.0, 0.7, 2.0),
    geometric_relaxation=False,
    relaxation_bounds=(0.5, 6.0),
    relaxation_step_sd=Scale(8.0, 1.0),
    lag=0.0,
    shared_wander_sd=None,
    level_sd=0.0,
    baseline_mean=Normal(0.3, 0.3),
    baseline_sd=Scale(8.0, 0.4),
    dispersion_spread=Spread(0.0, 0.0),
    event_is_factor=False,
    drift=False,
)


def warmed_up(settings, published=False, load=False, copies=1):
    model = Model.of(
        reference.small_study(np.tile(COUNTS, (copies, 1)), load), published, settings, min_reads=0
    )
    sampler = SignaturesSampler.of(model)
    state = sampler.start(1, 0)
    for number in range(WARMUP):
        step(sampler, state, number)
    return model, sampler, state


def step(sampler, state, number):
    sampler.sweep(state, np.array([1, 0, number], np.uint64), WARMUP, serial)


def samples_of(model, i):
    subject = model.data.subject[i]
    return slice(*model.clock.first[subject : subject + 2]), model.timeline.timing(subject)


def dispersions(model, draw, i, own):
    calm, event = draw["dispersion"][..., i, None], np.asarray(draw["event_dispersion"])[..., None]
    return np.where(
        model.data.samples[IN_EVENT, own], event * calm if model.settings.event_is_factor else event, calm
    )


def log_means(model, draw, i):
    """Without trend, drift and load error."""
    own, timing = samples_of(model, i)
    draw = draw | {"lasting": draw["lasting"] + draw.get("shared_wander", 0.0)}
    shape = (draw[name][..., i, :] for name in ("during", "lasting", "relaxation_time", "lag"))
    known = draw["level"][..., i, None] + model.data.samples[OFFSET, own]
    return known + reference.curve(model.clock.times[own], timing, *shape)


def drifts_of(sampler, state):
    """With the trends."""
    paths = by_taxon(passes.trace_paths(sampler.view(state, np.zeros(3, np.uint64))))[sampler.blocks.places]
    return (paths - paths[:, -1:]).astype(float)


def features(draws):
    """Bounded or light-tailed functions of a draw, by name, over [draw]."""
    labels = draws["signature"]
    found = {f"together {j}": labels[:, 0] == labels[:, j] for j in (1, 3, 4)}
    found["signatures"] = 1 + (np.diff(np.sort(labels), axis=1) != 0).sum(axis=1)
    found["pairs"] = (labels[:, :, None] == labels[:, None]).mean(axis=(1, 2))
    found["during x lasting"] = np.tanh(draws["during"] * draws["lasting"]).mean(axis=(1, 2))
    for name, values in draws.items():
        values = values.astype(float).reshape(len(values), -1)
        if name != "signature":
            squashed = np.arcsinh(values)
            for kind, x in (("", squashed), ("square of ", squashed**2), ("zero ", values == 0)):
                found[f"{kind}{name}, first"], found[f"{kind}{name}, mean"] = x[:, 0], x.mean(axis=1)
    return {name: values.astype(float) for name, values in found.items()}


def errors_in_sds(chain, independent):
    """How far each mean over a chain lies from that over independent draws, in Monte Carlo errors."""
    scores = {}
    for name, expected in independent.items():
        if expected.std() > 1e-9:
            effective = diagnose(chain[name][None, :, None])[1, 0]
            assert effective > 100, f"{name} mixes too slowly to be tested"
            error = expected.std() * math.sqrt(1 / effective + 1 / len(expected))
            scores[name] = (chain[name].mean() - expected.mean()) / error
    return scores


def repeat_depths(sweep):
    for _ in range(10):
        update_deep_signatures(sweep)


def repeat_spread(sweep):
    for _ in range(10):
        update_relaxation_spread(sweep)


def repeat_splits(sweep):
    own = passes.gather(sweep, sweep.mixture.signatures, sweep.mixture.labels)
    for _ in range(10):
        split_and_merge(sweep, own)


# Other moves would hide the errors of a short or rare one, so each case repeats one. The last has
# several blocks to a subject, and signatures large enough to be dealt out in batches.
@pytest.mark.parametrize(
    ("settings", "published", "copies", "repeat"),
    [
        (DEFAULT, False, 1, repeat_depths),
        (PUBLISHED, True, 1, repeat_spread),
        (DEFAULT, False, 7, repeat_splits),
    ],
)
def test_sweeps_between_fresh_data_keep_the_prior(settings, published, copies, repeat, sweeps=10_000):
    """Geweke (2004). The stand-ins stay as warm-up left them, since they must not follow the data."""
    rng = np.random.default_rng(5)
    model, sampler, state = warmed_up(settings, published, not published, copies)
    # Floors on both sides of typical curves, so that the stand-ins are wrong and the exact steps matter.
    floors = state["surrogates"][:, STAND_IN_FLOOR]
    floors[:] = rng.choice([-np.inf, -5.0, -0.3], floors.shape)
    passes.settle(sampler.view(state, np.zeros(3, np.uint64)))
    expected = reference.prior_draws(rng, model, 40_000)
    if settings.drift:
        times = model.clock.times[samples_of(model, 0)[0]]
        path = reference.drifts(rng, times, expected["drift_sd"][:, 0], expected["drift_time"][:, 0])
        path += np.outer(expected["trend"][:, 0], (times - 1.0) / 9.0)
        expected["drift"] = np.column_stack([path[:, 2], np.diff(path)])
    kept = []
    for number in range(WARMUP, WARMUP + sweeps):
        draw, drift = sampler.record(state), drifts_of(sampler, state)
        for i, counts in enumerate(model.data.counts):
            own, _ = samples_of(model, i)
            n = own.stop - own.start
            log_mean = log_means(model, draw, i) + drift[i, :n] + state["load_errors"][own]
            counts[:n] = rng.negative_binomial(
                *reference.counts_law(log_mean, dispersions(model, draw, i, own))
            )
        draw["drift"] = np.r_[drift[0, 2], np.diff(drift[0, :7])]
        kept.append({name: np.array(draw[name]) for name in expected})
        sampler.blocks.counts[:] = in_blocks(model.data.counts[series_at(sampler.blocks.places)], SINGLE)
        passes.settle(sampler.view(state, np.zeros(3, np.uint64)))
        step(sampler, state, number)
        repeat(sampler.view(state, np.array([2, 0, number], np.uint64)))
    chain = {name: np.array([draw[name] for draw in kept[200:]]) for name in expected}
    scores = errors_in_sds(features(chain), features(expected))
    assert {name: round(z, 1) for name, z in scores.items() if abs(z) > 4.2} == {}


def test_paths_reach_their_true_posterior_from_a_wrong_stand_in(draws=400_000, rounds=6000):
    """So wrong that many Hamiltonian steps must be refused, which the whole sweep's test barely sees."""
    rng, alike = np.random.default_rng(4), Spread(0.0, 0.0)
    settings = replace(
        DEFAULT, level_sd=1.0, dispersion_spread=alike, drift_sd_spread=alike, drift_time_spread=alike
    )
    model, sampler, state = warmed_up(settings, copies=5)
    state["signatures"][:] = 0.0
    state["surrogates"][:, surrogate.WORKING] -= 1.5
    state["surrogates"][:, surrogate.BASE_NOISE] += 4.0
    state["path_steps"][:] = 1.3
    passes.settle(sampler.view(state, np.zeros(3, np.uint64)))
    draw, (own, _), counts = sampler.record(state), samples_of(model, 0), model.data.counts
    copies, times, found = (counts == counts[0]).all(axis=1), model.clock.times[own], []
    for number in range(rounds):
        sweep = sampler.view(state, np.array([2, 0, number], np.uint64))
        update_series(sweep)
        found.append(by_taxon(passes.trace_paths(sweep))[sampler.blocks.places[copies], -2:])
    sd = np.full(draws, draw["drift_sd"][0])
    trend, level = rng.normal(0, [draw["trend_ratio"] * sd, np.ones(draws)])
    paths = level[:, None] + np.outer(trend, model.timeline.position(0, times))
    paths += reference.drifts(rng, times, sd, draw["drift_time"][0])
    log_mean = paths + model.data.centres[0, 0] + model.data.samples[OFFSET, own]
    law = reference.counts_law(log_mean, dispersions(model, draw, 0, own))
    weights = stats.nbinom.pmf(counts[0, : len(times)], *law).prod(axis=1)
    for power in (1, 2):
        batches = (np.array(found, float) ** power).reshape(40, -1, 2).mean(axis=1)
        error = batches.mean(axis=0) - np.average([trend**power, level**power], axis=1, weights=weights)
        assert np.all(np.abs(error) < 4.5 * batches.std(axis=0) / 40**0.5)


def set_partitions(items):
    if not items:
        yield []
        return
    for rest in set_partitions(items[1:]):
        yield [items[:1], *rest]
        for k in range(len(rest)):
            yield [*rest[:k], items[:1] + rest[k], *rest[k + 1 :]]


@pytest.fixture(scope="module")
def five_series(draws=40_000, paths=8):
    """Fixed hyperparameters; every partition, its posterior probability, and the error of that."""
    rng, fixed = np.random.default_rng(2), math.inf
    settings = replace(
        DEFAULT,
        concentration=Gamma(1.5e6, 1e6),
        during_sd=Scale(fixed, 2.0),
        lasting_sd=Scale(fixed, 1.0),
        lasting=0.5,
        shared_wander_sd=Scale(fixed, 0.3),
        relaxation_mean=Normal(0.0, 0.0),
        relaxation_sd=Scale(fixed, 1.2),
        own_relaxation=0.5,
        lag=0.3,
        trend_ratio=None,
        log_dispersion=Normal(-1.0, 0.0),
        dispersion_spread=Spread(0.0, 0.0),
        log_event_dispersion=Normal(0.3, 0.0),
        log_drift_sd=Normal(-1.0, 0.0),
        drift_sd_spread=Spread(0.0, 0.0),
        log_drift_time=Normal(1.0, 0.0),
        drift_time_spread=Spread(0.0, 0.0),
    )
    model = warmed_up(settings)[0]
    assert len(model.series) == 5

    # Every series is given the first one's signature, and its level and drift are averaged out.
    prior, likelihoods = reference.prior_draws(rng, model, draws), []
    for name in ("during", "lasting", "shared_wander", "relaxation_time", "lag"):
        prior[name][:] = prior[name][:, :1]
    prior["level"][:] = model.data.centres[:, 0]
    for i in range(5):
        own, _ = samples_of(model, i)
        wander = reference.drifts(rng, model.clock.times[own], np.full((paths, draws), math.exp(-1)), math.e)
        log_mean = log_means(model, prior, i) + wander + rng.normal(0, settings.level_sd, (paths, draws, 1))
        law = reference.counts_law(log_mean, dispersions(model, prior, i, own))
        cells = stats.nbinom.logpmf(model.data.counts[i, : own.stop - own.start], *law)
        likelihoods.append(np.exp(cells.sum(axis=-1)).mean(axis=0))
    batches = np.reshape(likelihoods, (5, 20, -1))
    every = list(set_partitions(list(range(5))))
    weights = np.array(
        [
            math.prod(
                1.5 * math.factorial(len(part) - 1) * batches[part].prod(axis=0).mean(axis=1)
                for part in parts
            )
            for parts in every
        ]
    )
    exact = weights.sum(axis=1) / weights.sum()
    exact_error = (weights - exact[:, None] * weights.sum(axis=0)).std(axis=1) / weights.sum() * math.sqrt(20)
    return settings, every, exact, exact_error


# Each way of changing the number of signatures must be right without the others.
@pytest.mark.parametrize("left_out", [(), ("update_singletons", "update_assignments"), ("split_and_merge",)])
def test_partitions_of_five_series_match_direct_integration(five_series, left_out, monkeypatch, sweeps=8_000):
    settings, every, exact, exact_error = five_series
    for move in left_out:
        monkeypatch.setattr(f"taxodyn.signatures.sampler.{move}", lambda *arguments: None)
    _, sampler, state = warmed_up(settings)
    index = {frozenset(map(frozenset, parts)): k for k, parts in enumerate(every)}
    visits = np.zeros((1, sweeps, len(every)))
    for number in range(sweeps):
        step(sampler, state, WARMUP + number)
        labels = state["labels"][sampler.blocks.places]
        visits[0, number, index[frozenset(frozenset(np.flatnonzero(labels == k)) for k in set(labels))]] = 1
    error = np.sqrt(exact * (1 - exact) / diagnose(visits)[1] + exact_error**2)
    likely = exact > 0.002
    assert exact[likely].sum() > 0.95 and likely.sum() > 10
    assert np.abs((visits.mean(axis=(0, 1)) - exact) / error)[likely].max() < 4.0
