"""The linear-time smoother against dense Gaussian algebra."""

import numpy as np
import pytest
from scipy import stats

from taxodyn.numerics import drift

TIMES = np.array([0.0, 1, 1, 2.5, 3, 9, 9, 9, 40, 41, 42, 43.5, 44, 45, 47, 50, 51, 52, 53, 60, 61])
SPREADS = [(2.0, 0.8), (0.0, 0.8), (2.0, 0.0), (0.0, 0.0)]


def prepared(times, noise, level_sd, drift_sd):
    smoother = np.zeros((drift.ROWS, len(times) + 1))
    smoother[drift.NOISE, : len(times)] = noise
    drift.prepare(smoother, np.diff(times, prepend=times[0]), level_sd, drift_sd, 4.0)
    return smoother, level_sd**2 + drift_sd**2 * np.exp(-np.abs(times[:, None] - times) / 4.0)


def path_of(smoother, residual, innovations):
    path = np.empty(len(residual))
    return path, *drift.carry(smoother, residual, innovations, path)


@pytest.mark.parametrize("n", [1, 2, len(TIMES)])
@pytest.mark.parametrize(("level_sd", "drift_sd"), SPREADS)
def test_carry_draws_from_the_posterior_with_the_right_weight(level_sd, drift_sd, n):
    rng = np.random.default_rng(2)
    noise, residual, innovations = rng.gamma(1, size=n), rng.normal(size=n), rng.normal(size=n + 1)
    smoother, prior = prepared(TIMES[:n], noise, level_sd, drift_sd)
    total = prior + np.diag(noise)
    mean = path_of(smoother, residual, np.zeros(n + 1))[0]
    root = np.array([path_of(smoother, residual, unit)[0] - mean for unit in np.eye(n + 1)]).T
    np.testing.assert_allclose(mean, prior @ np.linalg.solve(total, residual), atol=1e-10)
    np.testing.assert_allclose(root @ root.T, prior - prior @ np.linalg.solve(total, prior), atol=1e-10)

    path, weight, level = path_of(smoother, residual, innovations)
    marginal = stats.multivariate_normal(cov=total).logpdf(residual)
    assert weight == pytest.approx(marginal - stats.norm(path, noise**0.5).logpdf(residual).sum())

    found = np.zeros(n + 1)
    drift.locate(smoother, residual, path, level, found, np.empty(n))
    np.testing.assert_allclose(found, np.where(np.abs(root).sum(0) > 1e-9, innovations, 0), atol=1e-8)

    gradient = np.r_[residual, 0.0]
    drift.pull_back(smoother, gradient, n)
    np.testing.assert_allclose(gradient, root.T @ residual, atol=1e-10)


@pytest.mark.parametrize(("level_sd", "drift_sd"), SPREADS)
def test_whitening_gives_the_gram_matrix(level_sd, drift_sd):
    rng, n = np.random.default_rng(3), len(TIMES)
    noise, columns = rng.gamma(1, size=n), rng.normal(size=(n, 19))
    columns[:4, 0] = 0
    smoother, prior = prepared(TIMES, noise, level_sd, drift_sd)
    out, one = np.empty((n + 2, 19)), np.zeros(n)
    drift.whiten(smoother, columns, out)
    expected = columns.T @ np.linalg.solve(prior + np.diag(noise), columns)
    np.testing.assert_allclose(out[:n].T @ out[:n] - np.outer(out[n], out[n]), expected, atol=1e-9)
    level = drift.whiten_one(smoother, columns[:, 0].copy(), one, 4, n)
    np.testing.assert_allclose(np.r_[one, level], out[: n + 1, 0], atol=1e-12)


def test_the_determinant_of_a_long_precise_series_does_not_overflow():
    times, noise = np.arange(400.0), np.full(400, 1e-4)
    smoother, prior = prepared(times, noise, 1.0, 2.0)
    expected = -0.5 * np.linalg.slogdet(prior / 1e-4 + np.eye(400))[1]
    assert smoother[drift.SCALARS, drift.LOG_NORMALISER] == pytest.approx(expected)
