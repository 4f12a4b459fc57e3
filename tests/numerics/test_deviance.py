"""The negative binomial in single precision, against doubles."""

import numpy as np
import pytest
from scipy import special

from taxodyn.numerics import deviance, lanes
from taxodyn.numerics.jit import compiled
from taxodyn.numerics.lanes import SINGLE, view


@compiled
def evaluate(cells, out):
    given, found = view(cells), view(out)
    for i in range(given.shape[1]):
        counts, sizes, shift = given[0][i : i + 1], given[1][i : i + 1], given[2][i : i + 1]
        found[2, i] = deviance.rarer_share(counts[0], sizes[0])
        cell = counts, sizes, found[2][i:], given[3]
        found[0, i] = deviance.kernel_sum(cell, shift, found[3]) + deviance.count_terms(
            counts, sizes, found[3]
        )
        found[0, i] += deviance.size_terms(sizes[0], min(counts[0], 1.0), 1.0)
        deviance.fill_scores(cell, shift, found[1][i:])


@pytest.mark.parametrize("count", [0, 1, 2, 3, 4, 50, 1e3, 1e5, 1e7])
@pytest.mark.parametrize("misfit", [2, 100])
def test_singles_keep_their_digits_at_any_count_and_dispersion(count, misfit):
    rng, n, best = np.random.default_rng(0), 40 * lanes.width_of(SINGLE), max(count, 1)
    sizes = np.exp(rng.uniform(-8, 14, n))
    log_ratios = (misfit * rng.standard_normal(n) * np.sqrt(1 / best + 1 / sizes)).clip(-55, 55)
    cells, found = (
        np.array([np.full(n, count), sizes, log_ratios, np.zeros(n)], SINGLE),
        np.empty((4, n), SINGLE),
    )
    evaluate(cells, found)
    size, mean = cells[1].astype(float), best * np.exp(cells[2].astype(float))
    expected = -size * np.log1p(mean / size)
    if count:
        expected += special.gammaln(count + size) - special.gammaln(size) - count * np.log1p(size / mean)
        expected -= (count - 0.5) * np.log(count) - count
    rounding = 1e-5 + 1e-6 * np.abs(expected) + 1e-6 * np.minimum(best, size) * np.abs(cells[2])
    assert np.all(np.abs(found[0] - expected) < rounding)
    slope = (count - mean) * size / (mean + size)
    assert np.all(np.abs(found[1] - slope) < 1e-6 * (1 + np.abs(slope) + np.minimum(best, size)))
