"""Level, trend and drift together, against dense Gaussian algebra."""

import numpy as np
import pytest
from scipy import stats

from taxodyn.numerics import drift, line
from taxodyn.numerics.jit import compiled
from tests.numerics.test_drift import TIMES

SPREADS = [(2.0, 1.5, 0.8), (0.0, 1.5, 0.8), (2.0, 0.0, 0.8), (2.0, 1.5, 0.0), (0.0, 0.0, 0.0)]


@compiled
def prepare(smoother, n, level_sd, trend_sd):
    line.prepare(smoother, n, level_sd, trend_sd)


@compiled
def there_and_back(smoother, residual, innovations, path, found, gradient, scratch):
    weight, level, trend = line.carry(smoother, residual, innovations, path, scratch[0])
    line.locate(smoother, residual, path, (level, trend), found, scratch)
    line.pull_back(smoother, gradient, len(residual))
    return weight


@compiled
def whiten_and_score(smoother, residual, floors, columns, white, scores):
    line.whiten(smoother, residual, white, 4, len(residual))
    line.marginal_scores(smoother, residual, floors, columns, scores)


def prepared(times, noise, level_sd, trend_sd, drift_sd):
    """A smoother, and the covariance of the path."""
    smoother, positions = np.zeros((line.ROWS, len(times) + line.LEAST_CELLS)), (times - 9) / 60
    smoother[drift.NOISE, : len(times)], smoother[line.POSITION, : len(times)] = noise, positions
    drift.prepare(smoother, np.diff(times, prepend=times[0]), 0.0, drift_sd, 4.0)
    prepare(smoother, len(times), level_sd, trend_sd)
    wander = drift_sd**2 * np.exp(-np.abs(times[:, None] - times) / 4.0)
    return smoother, level_sd**2 + trend_sd**2 * np.outer(positions, positions) + wander


@pytest.mark.parametrize("n", [1, 2, len(TIMES)])
@pytest.mark.parametrize("spreads", SPREADS)
def test_carry_draws_from_the_posterior_with_the_right_weight(spreads, n):
    rng = np.random.default_rng(2)
    noise, residual, innovations = rng.gamma(1, size=n), rng.normal(size=n), rng.normal(size=n + 2)
    smoother, prior = prepared(TIMES[:n], noise, *spreads)
    total = prior + np.diag(noise)

    def carried(innovations):
        path, found, gradient = np.empty(n), np.zeros(n + 2), np.r_[residual, 0.0, 0.0]
        weight = there_and_back(smoother, residual, innovations, path, found, gradient, np.empty((3, n)))
        return path, weight, found, gradient

    mean = carried(np.zeros(n + 2))[0]
    root = np.array([carried(unit)[0] - mean for unit in np.eye(n + 2)]).T
    np.testing.assert_allclose(mean, prior @ np.linalg.solve(total, residual), atol=1e-10)
    np.testing.assert_allclose(root @ root.T, prior - prior @ np.linalg.solve(total, prior), atol=1e-10)
    path, weight, found, gradient = carried(innovations)
    marginal = stats.multivariate_normal(cov=total).logpdf(residual)
    assert weight == pytest.approx(marginal - stats.norm(path, noise**0.5).logpdf(residual).sum())
    np.testing.assert_allclose(found, np.where(np.abs(root).sum(0) > 1e-9, innovations, 0), atol=1e-8)
    np.testing.assert_allclose(gradient, root.T @ residual, atol=1e-10)


@pytest.mark.parametrize("spreads", SPREADS)
def test_whitening_and_scores_follow_the_inverse_covariance(spreads):
    rng, n = np.random.default_rng(3), len(TIMES) - 1
    noise, residual, columns = rng.gamma(1, size=n), rng.normal(size=n), rng.normal(size=(n, 12))
    residual[:4] = 0
    smoother, prior = prepared(TIMES[:n], noise, *spreads)
    inverse, floors = np.linalg.inv(prior + np.diag(noise)), np.where(rng.random(n) < 0.5, -np.inf, 0.0)
    white, lifts = np.zeros(n + 2), rng.normal(size=12)
    scores = lifts.copy()
    whiten_and_score(smoother, residual, floors, columns, white, scores)
    assert white[:n] @ white[:n] - white[n:] @ white[n:] == pytest.approx(residual @ inverse @ residual)
    left = residual[:, None] - np.maximum(columns, floors[:, None] + lifts)
    np.testing.assert_allclose(scores, -0.5 * (left * (inverse @ left)).sum(axis=0), atol=1e-9)
