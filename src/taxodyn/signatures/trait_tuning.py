"""Warm-up for the traits and their laws: the shapes of their steps, and a short cut from a far start."""

import numpy as np

from taxodyn.numerics.jit import Floats
from taxodyn.numerics.lanes import SINGLE
from taxodyn.numerics.packing import by_taxon, in_blocks
from taxodyn.signatures.moves.trait_laws import LAW_GROUPS, adopt, carried
from taxodyn.signatures.state import TRAITS, TREND
from taxodyn.signatures.sweep import Sweep

_NUDGE = 1e-2
# In standard deviations from their peak: beyond this, laws would take long to arrive by random steps.
_FAR = 5.0


def tune_traits(sweep: Sweep) -> None:
    """Fit each series' quadratic in its traits to the gains seen so far, and make it concave."""
    laws, sums = sweep.chain.laws, by_taxon(sweep.tuning.trait_sums).astype(float)
    fits = np.empty((len(sums), TRAITS, TRAITS + 1))
    ridge = np.diag([1e-6] * TRAITS + [0.02] * (sums.shape[1] - TRAITS))
    solution = np.linalg.solve(sums[..., :-1] + ridge, sums[..., -1:])[..., 0]
    curvature = np.empty((len(sums), TRAITS, TRAITS))
    rows, columns = np.tril_indices(TRAITS)
    curvature[:, rows, columns] = curvature[:, columns, rows] = solution[:, TRAITS:]
    here = laws[:TRAITS] + laws[TRAITS : 2 * TRAITS] * by_taxon(sweep.chain.traits)
    slope = solution[:, :TRAITS] - np.einsum("iab,ib->ia", curvature, here)
    values, axes = np.linalg.eigh(curvature)
    # The floor keeps the quadratic's peak within reach where the likelihood is nearly linear.
    values = np.maximum(values, np.abs(np.einsum("iab,ia->ib", axes, slope)) / 3.0)
    fits[..., :TRAITS] = np.einsum("iac,ic,ibc->iab", axes, values, axes)
    fits[..., TRAITS] = slope + np.einsum("iab,ib->ia", fits[..., :TRAITS], here)
    sweep.tuning.trait_fits[:] = in_blocks(fits, SINGLE)
    sweep.tuning.trait_sums[:] *= 0.7


def tune_laws(sweep: Sweep, climb: bool) -> None:
    """Shape each group's steps by the information on its laws: the sum of squares of the series' slopes."""
    laws, prior = sweep.chain.laws, sweep.hyperprior.laws
    for root, group in zip(sweep.tuning.law_roots, LAW_GROUPS, strict=True):
        if not (free := np.array(group)[prior[group, 1] > 0]).size:
            continue
        # The slopes in a trend's size vanish at zero, so they would mislead. Its step is tuned all the same.
        if TREND in group:
            root[TREND, TREND] = 0.3 * prior[TREND, 1]
            continue
        nudged = laws + _NUDGE * np.eye(len(laws))[free]
        slopes = np.array([carried(sweep, own)[1] for own in nudged]) / _NUDGE
        precision = np.einsum("ai,bi->ab", slopes, slopes) + np.diag(prior[free, 1] ** -2.0)
        # A law pressed against its bound can take only short steps, and must not hold back the others.
        room, alone = np.abs(laws[free, None] - prior[free, 2:]).min(axis=1), precision.diagonal() ** -0.5
        precision += np.diag((room < 0.5 * alone) / np.maximum(room, 0.1 * alone) ** 2)
        root[np.ix_(free, free)] = np.linalg.inv(np.linalg.cholesky(precision)).T
        distance = root[free].T @ slopes.sum(axis=1)
        if climb and np.linalg.norm(distance) > _FAR:
            _climb(sweep, root @ distance)


def _climb(sweep: Sweep, step: Floats) -> None:
    """Go uphill, doubling the step while that pays: far from the peak, the slopes overstate the curvature."""
    best, found = 0.0, None
    while np.abs(step).max() < 1.0:
        laws = (sweep.chain.laws + step).clip(*sweep.hyperprior.laws[:, 2:].T)
        traits, gains = carried(sweep, laws)
        if not gains.sum() > best:
            break
        best, found, step = gains.sum(), (laws, traits), 2.0 * step
    if found:
        adopt(sweep, *found)
