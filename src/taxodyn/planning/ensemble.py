"""A few posterior draws, each a possible truth to plan for, and a normal stand-in for the prior."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from taxodyn.planning.information import LASTING, RELAXATION, Members
from taxodyn.planning.subjects import Subject
from taxodyn.signatures.fit import SignaturesFit
from taxodyn.signatures.fitted import SHAPE

# The signatures' log relaxation times set their own prior, along with this many from an even spread.
_EVEN_WEIGHT = 2.0


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The signatures of all draws in one list, and each series' place in it.

    Attributes
    ----------
    shapes, draw
        Over signatures: ``[signature, 4, slot]``, and the draw that each belongs to, in rising order.
    labels, traits
        Over ``[draw, series]``: the signature, and the traits of `taxodyn.planning.information`.
    concentration
        Of the Dirichlet process, in each draw.
    coefficient_sd
        The prior's standard deviations of ``during`` and ``lasting``, over ``[2, slot]``.
    baseline_sd
        The same of the baseline: one entry, or none if the model has no baseline.
    wander_sd
        Of the shift that the members of a signature with no lasting change may still share.
    """

    shapes: np.ndarray
    draw: np.ndarray
    labels: np.ndarray
    traits: np.ndarray
    concentration: np.ndarray
    coefficient_sd: np.ndarray
    baseline_sd: np.ndarray
    wander_sd: float
    relaxation_bounds: tuple[float, float]
    level_sd: float

    @classmethod
    def of(cls, fit: SignaturesFit, draws: int) -> Ensemble:
        """Up to ``draws`` draws, spread evenly over the chains."""
        model, available = fit.settings["model"], len(fit.thinned("signature"))
        chosen = np.unique(((np.arange(draws) + 0.5) * available / draws).astype(int))

        def values(name: str) -> np.ndarray:
            return fit.thinned(name)[chosen].astype(float)

        def spread(name: str) -> np.ndarray:
            return np.sqrt(np.mean(fit.thinned(name).astype(float) ** 2, axis=0))

        own = values("signature").astype(np.int64)
        keys = own + (own.max() + 1) * np.arange(len(own))[:, None]
        _, first, labels = np.unique(keys, return_index=True, return_inverse=True)
        shapes = np.stack([values(name).reshape(own.size, -1)[first] for name in SHAPE], axis=1)
        calm = values("dispersion")
        stirred = values("event_dispersion")[:, None] * (
            calm if model["event_is_factor"] else np.ones_like(calm)
        )
        drift = values("drift_sd"), values("drift_time")
        trend_ratio = values("trend_ratio")[:, None] if "trend_ratio" in fit.posterior else 0.0
        return cls(
            shapes,
            first // own.shape[1],
            labels.reshape(own.shape),
            np.stack(
                [values("level"), calm, stirred, *drift, trend_ratio * drift[0] / fit.timeline.span], axis=2
            ),
            values("concentration"),
            np.array([spread("during_sd"), spread("lasting_sd")]),
            np.array([spread("baseline_sd")] if "baseline_sd" in fit.posterior else []),
            float(spread("shared_wander_sd")) if "shared_wander_sd" in fit.posterior else 0.0,
            fit.timeline.relaxation_bounds,
            float(model["level_sd"]),
        )

    @property
    def draws(self) -> int:
        """The number of draws."""
        return len(self.labels)

    def thinned(self, draws: int) -> Ensemble:
        """With at most this many of the draws, evenly spread."""
        kept = np.unique(np.linspace(0, self.draws - 1, draws).round().astype(int))
        signatures = np.isin(self.draw, kept)
        return replace(
            self,
            shapes=self.shapes[signatures],
            draw=np.searchsorted(kept, self.draw[signatures]),
            labels=(np.cumsum(signatures) - 1)[self.labels[kept]],
            traits=self.traits[kept],
            concentration=self.concentration[kept],
        )

    def allowing(self, longest: float) -> Ensemble:
        """With relaxation times of up to ``longest``.

        A fit bounds them by its own follow-up. A time in the upper half of that range says only that
        recovery was not seen to end, so those are spread, on the log scale, up to the new bound.
        """
        shortest, bound = self.relaxation_bounds
        if longest <= bound:
            return self
        shapes, knee = self.shapes.copy(), max(bound / 2, shortest)
        slow = shapes[:, RELAXATION] > knee
        power = np.log(longest / knee) / np.log(bound / knee)
        shapes[:, RELAXATION][slow] = knee * (shapes[:, RELAXATION][slow] / knee) ** power
        return replace(self, shapes=shapes, relaxation_bounds=(shortest, longest))

    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of a signature's parameters, with every lasting change switched on."""
        logs, bounds = np.log(self.shapes[:, RELAXATION]), np.log(self.relaxation_bounds)
        share = len(logs) / (len(logs) + _EVEN_WEIGHT * self.draws)
        centre = share * logs.mean(axis=0) + (1 - share) * bounds.mean()
        covariance = share * (logs - centre).T @ (logs - centre) / len(logs)
        covariance += (1 - share) * np.ptp(bounds) ** 2 / 12 * np.eye(len(centre))
        mean = np.concatenate([np.zeros(2 * len(centre)), centre, np.zeros_like(self.baseline_sd)])
        return mean, block_diag(np.diag(self.coefficient_sd.ravel() ** 2), covariance, *self.baseline_sd**2)

    def lasting_share(self) -> np.ndarray:
        """For each slot, the chance that a signature has a lasting change."""
        return ((self.shapes[:, LASTING] != 0).sum(axis=0) + self.draws) / (len(self.shapes) + 2 * self.draws)

    def rows(self, subject: Subject) -> tuple[np.ndarray, np.ndarray]:
        """The draw and the series of everything that stands for a series of this subject."""
        series = [subject.communities[draw % len(subject.communities)] for draw in range(self.draws)]
        return np.repeat(np.arange(self.draws), list(map(len, series))), np.concatenate(series)

    def members(self, subject: Subject) -> Members:
        """A subject's series, grouped by signature."""
        rows = self.rows(subject)
        labels = self.labels[rows]
        order = np.argsort(labels, kind="stable")
        signature, first = np.unique(labels[order], return_index=True)
        return Members(
            np.ascontiguousarray(subject.timing),
            signature,
            self.shapes[signature],
            np.append(first, len(labels)),
            self.traits[rows][order],
            self.level_sd,
            3 * len(subject.timing) + len(self.baseline_sd),
        )
