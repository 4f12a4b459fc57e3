import numpy as np
import pytest
from scipy import special, stats

from taxodyn.numerics import linalg, negative_binomial, vector


@pytest.mark.parametrize(
    ("fast", "slow", "points", "absolute"),
    [
        (vector.exp, np.exp, np.linspace(-700, 700, 2003), 0),
        (vector.log, np.log, np.r_[np.geomspace(1e-300, 1e300, 1001), np.linspace(0.5, 2, 501)], 0),
        (vector.log1p, np.log1p, np.r_[0, np.geomspace(1e-30, 1, 301), np.linspace(0, 1, 501)], 0),
        (vector.expm1, np.expm1, np.linspace(-30, 30, 601), 1e-15),
        (vector.log1p_wide, np.log1p, np.r_[np.linspace(-0.5, 3, 351), np.geomspace(3, 1e30, 99)], 1e-15),
        (vector.log_gamma, special.gammaln, np.geomspace(1e-8, 1e12, 2001), 1e-11),
    ],
)
def test_elementary_functions_match_numpy(fast, slow, points, absolute):
    np.testing.assert_allclose([fast(x) for x in points], slow(points), rtol=3e-13, atol=absolute)


@pytest.mark.parametrize("dispersion", [1e-6, 1e-3, 0.1, 1.0, 30.0, 1e3])
def test_negative_binomial_matches_scipy(dispersion):
    size = 1 / dispersion
    counts = np.array([0, 1, 2, 7, 8, 50, 1e3, 1e5, 1e8])
    for mean in [1e-4, 0.7, 30.0, 1e5, 1e8]:
        expected = stats.nbinom.logpmf(counts, size, size / (size + mean))
        found = [negative_binomial.log_probability(y, np.log(mean), np.log(dispersion)) for y in counts]
        # SciPy itself rounds log-gamma values of this size, and 1 - p where p is near 1.
        rounding = 1e-13 * (special.gammaln(counts + size + 1) + 100) + 2e-16 * counts * size / mean
        assert np.all(np.abs(found - expected) <= rounding + 1e-12 * np.abs(expected))


@pytest.mark.parametrize(("count", "size", "log_odds"), [(0, 2, -3), (12, 0.3, 2), (900, 50, 1)])
def test_score_is_the_kernels_slope(count, size, log_odds):
    above, below = (negative_binomial.kernel(float(count), float(size), log_odds + h) for h in (1e-5, -1e-5))
    found = negative_binomial.score(float(count), float(size), float(log_odds))
    assert found == pytest.approx((above - below) / 2e-5, rel=1e-6)


def test_small_cholesky_solves_a_system():
    rng = np.random.default_rng(1)
    root, right = rng.normal(size=(9, 6)), rng.normal(size=6)
    matrix = root.T @ root
    factor, x = matrix.copy(), right.copy()
    assert 2 * linalg.cholesky(factor, 5) == pytest.approx(np.linalg.slogdet(matrix[:5, :5])[1])
    linalg.solve_lower(factor, x, 5)
    linalg.solve_upper(factor, x, 5)
    np.testing.assert_allclose(x[:5], np.linalg.solve(matrix[:5, :5], right[:5]))
