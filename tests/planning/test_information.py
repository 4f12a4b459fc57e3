"""The information matrices against the likelihood, and the greedy design against exhaustive search."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import gammaln

from taxodyn.planning import greedy
from taxodyn.planning.ensemble import Ensemble
from taxodyn.planning.information import information
from taxodyn.planning.knowledge import Knowledge
from taxodyn.planning.schedule import Schedule
from taxodyn.planning.subjects import fitted_subjects
from taxodyn.signatures.curve import curve_values
from tests.planning.pilots import DAYS, TAXA, pilot
from tests.signatures.handmade import study_of

TWO_EVENTS = (("drug", 5, 7), ("diet", 12, 16))
MODELS = {
    "default": {"lag": (0.0, 1.5)},
    "no drift": {"drift_sd": 0.0},
    "slow drift": {"drift_sd": 1.0, "drift_time": 200.0, "trend_ratio": 0.0},
    "published": {"published": True},
}


def setting(model, days=DAYS, events=TWO_EVENTS):
    counts = 100 + 3000 * (np.arange(2 * len(days)) % 3)  # uneven depths
    fit = pilot(study_of(days, events, subjects=2, taxa=TAXA, counts=counts), **MODELS[model])
    return Ensemble.of(fit, 1), fitted_subjects(fit)


def log_likelihood(counts, log_mean, dispersion):
    size = 1 / dispersion
    odds = np.exp(log_mean) * dispersion
    value = gammaln(counts + size) - gammaln(size) + counts * np.log(odds) - (counts + size) * np.log1p(odds)
    return value.sum()


def profile(subject, members, group):
    """A group's log likelihood at counts equal to their means, with the path at its best."""
    times, slots = subject.times, len(subject.timing)
    during, lasting, relaxation_time, lag = members.shapes[group]
    truth = np.concatenate(
        [during, lasting, np.log(relaxation_time), np.zeros(members.parameters - 3 * slots)]
    )
    in_event = ((times[:, None] >= subject.timing[:, 0]) & (times[:, None] <= subject.timing[:, 1])).any(
        axis=1
    )

    def curve(point):
        during, lasting, logs = point[: 3 * slots].reshape(3, slots)
        return (
            curve_values(times, subject.timing, during, lasting, np.exp(logs), lag) + point[3 * slots :].sum()
        )

    def value(point):
        total = 0.0
        for level, calm, stirred, drift_sd, drift_time, trend_sd in members.traits[
            members.first[group] : members.first[group + 1]
        ]:
            counts, dispersion = (
                np.exp(level + subject.offsets + curve(truth)),
                np.where(in_event, stirred, calm),
            )
            kernel = members.level_sd**2 + drift_sd**2 * np.exp(-np.abs(times - times[:, None]) / drift_time)
            kernel += trend_sd**2 * np.outer(*[times - subject.timing[:, 0].min()] * 2)
            variances, directions = np.linalg.eigh(kernel)
            root, centre = directions * np.sqrt(variances.clip(0)), level + subject.offsets + curve(point)
            path = np.zeros(len(times))
            for _ in range(4):  # Newton's method
                mean = np.exp(centre + root @ path)
                slope = root.T @ ((counts - mean) / (1 + dispersion * mean)) - path
                weight = mean * (1 + dispersion * counts) / (1 + dispersion * mean) ** 2
                path += np.linalg.solve(np.eye(len(path)) + root.T @ (weight[:, None] * root), slope)
            total += log_likelihood(counts, centre + root @ path, dispersion) - path @ path / 2
        return total

    return truth, value


@pytest.mark.parametrize("model", MODELS)
def test_information_is_the_curvature_of_the_likelihood(model):
    ensemble, (subject, _) = setting(model)
    members = ensemble.members(subject)
    assert np.ptp(subject.offsets) > 0.5
    for group, found in enumerate(information(members, subject.cells(np.empty(0)))):
        truth, value = profile(subject, members, group)
        steps = 2e-3 * np.eye(len(truth))
        expected = np.zeros_like(found)
        for p, q in zip(*np.tril_indices(len(truth)), strict=True):
            corners = [a * b * value(truth + a * steps[p] + b * steps[q]) for a in (1, -1) for b in (1, -1)]
            expected[p, q] = expected[q, p] = -sum(corners) / (4 * 2e-3**2)
        np.testing.assert_allclose(found, expected, atol=1e-4 * found.max())


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("days", [DAYS, (0, 4, 4, 6, 6, 9)])
def test_a_gain_is_the_rise_in_utility(model, days):
    knowledge = Knowledge(*setting(model, days))
    candidates = np.array([-3, 1, 4, 5.5, 6, 7.5, 11, 13, 17, 29, 31, 400.0])
    gains, before = knowledge.gains(1, candidates), knowledge.utility()
    for time, gain in zip(candidates, gains, strict=True):
        knowledge.set_added(1, np.array([time]))
        assert gain == pytest.approx(knowledge.utility() - before, abs=1e-7)
    assert gains.max() > 0.1


def test_drift_makes_neighbouring_samples_worth_less():
    def second_gain(model, gap):
        knowledge = Knowledge(*setting(model))
        knowledge.set_added(0, np.array([300.0]))
        return knowledge.gains(0, np.array([300.0 + gap]))[0]

    assert second_gain("no drift", 1) == pytest.approx(second_gain("no drift", 200))
    assert second_gain("slow drift", 1) < 0.5 * second_gain("slow drift", 2000)


@pytest.mark.parametrize("model", ["default", "published"])
def test_greedy_is_close_to_exhaustive_search(model):
    ensemble, subjects = setting(model, days=(0, 30), events=TWO_EVENTS[:1])
    allowed = np.array([1, 3, 4, 5, 6, 7, 8, 9, 11, 14, 20, 28.0])
    knowledge = Knowledge(ensemble, subjects)
    before = knowledge.utility()
    gained = greedy.choose(knowledge, {0: Schedule(allowed)}, 4)[0].sum()
    assert gained == pytest.approx(knowledge.utility() - before)
    every = []
    for times in combinations(allowed, 4):
        knowledge.set_added(0, np.array(times))
        every.append(knowledge.utility() - before)
    assert 0.95 * max(every) <= gained <= max(every) + 1e-9
    assert np.median(every) < 0.9 * max(every)
