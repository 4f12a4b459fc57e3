"""How wide the intervals of the responses would be under a design.

A series' interval has two sources: what is known of each signature, and doubt about which signature the
series has. The information matrices give only the first. So each posterior draw is taken as the truth in
turn; every signature gets a cloud of particles from the normal posterior that the design would give it;
and a sample of series, the *probes*, get simulated data with which to weigh all the particles.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from taxodyn.planning.ensemble import Ensemble
from taxodyn.planning.information import (
    CALM,
    DRIFT_SD,
    DRIFT_TIME,
    DURING,
    GAP,
    IN_EVENT,
    LAG,
    LASTING,
    LEVEL,
    OFFSET,
    RELAXATION,
    STIRRED,
    TIME,
    TREND_SD,
    trend_origin,
)
from taxodyn.planning.intervals import CLOUD, Particles, Probes, interval_ends
from taxodyn.planning.knowledge import Knowledge
from taxodyn.planning.subjects import Subject
from taxodyn.signatures.curve import END, START, curve_values
from taxodyn.signatures.empirical import PSEUDOCOUNT
from taxodyn.signatures.fit import SignaturesFit
from taxodyn.signatures.fitted import SHAPE
from taxodyn.signatures.responses import LN2, NOTABLE_LOG2, interval

MEASURES = ("log2_during_width", "log2_lasting_width", "half_life_width", "half_life_fold")
"""The rows of a table of widths. The last is kept as a log until it is shown."""

_DRAWS = 8
_PROBES = 48
# Clouds from the prior, which share the weight of a signature not yet seen.
_UNSEEN = 2


class _Sample(NamedTuple):
    """The probes of one subject in one draw, simulated at every time that a design may use."""

    subject: int
    draw: int
    probes: Probes
    times: np.ndarray
    weights: np.ndarray  # [probe, measure, slot]


def counted_in(timing: np.ndarray, recovers: np.ndarray) -> np.ndarray:
    """How much each series counts in the mean of each measure, as ``[series, measure, slot]``.

    A half-life counts only as far as the series has a change to recover from (``recovers[series, slot]``).
    """
    met, stops = (np.broadcast_to(np.isfinite(timing[:, at]), recovers.shape) for at in (START, END))
    return np.stack([met, stops, stops * recovers, stops * recovers], axis=1).astype(float)


def measures(ends: np.ndarray) -> np.ndarray:
    """`MEASURES` as ``[series, measure, slot]``, from interval ends ``[series, 3, slot, 2]``."""
    width, fold = ends[..., 1] - ends[..., 0], ends[:, RELAXATION, :, 1] / ends[:, RELAXATION, :, 0]
    rows = [width[:, DURING] / LN2, width[:, LASTING] / LN2, width[:, RELAXATION] * LN2, np.log(fold)]
    return np.stack(rows, axis=1)


def _mean(widths: Sequence[np.ndarray], weights: Sequence[np.ndarray]) -> np.ndarray:
    width, weight = np.concatenate(widths), np.concatenate(weights)
    with np.errstate(invalid="ignore"):
        return (width * weight).sum(axis=0) / weight.sum(axis=0)


def _recovers(during: np.ndarray, lasting: np.ndarray) -> np.ndarray:
    return np.abs(during - lasting) > NOTABLE_LOG2 * LN2


def fitted_widths(fit: SignaturesFit, subjects: Sequence[Subject]) -> np.ndarray:
    """The mean widths, over ``[measure, slot]``, that these fitted subjects' series have now."""
    widths, weights = [], []
    for subject in subjects:
        draws = [fit.thinned(name)[:, subject.communities[0]] for name in SHAPE[:LAG]]
        widths.append(measures(np.array([interval(values)[1:] for values in draws]).transpose(2, 0, 3, 1)))
        weights.append(counted_in(subject.timing, _recovers(draws[DURING], draws[LASTING]).mean(axis=0)))
    return _mean(widths, weights)


class Forecast:
    """Expected widths for designs that differ in the times added. All use the same random numbers.

    Parameters
    ----------
    subjects
        All who will be fitted together.
    possible
        For each subject whose intervals matter, every time that a design may add.
    """

    def __init__(
        self, ensemble: Ensemble, subjects: Sequence[Subject], possible: Mapping[int, np.ndarray]
    ) -> None:
        self._ensemble = ensemble = ensemble.thinned(_DRAWS)
        self._knowledge = Knowledge(ensemble, subjects)
        self._first = np.searchsorted(ensemble.draw, np.arange(ensemble.draws + 1))
        self._prior_mean, covariance = ensemble.prior()
        self._prior_precision = np.linalg.inv(covariance)
        self._sizes = np.zeros(len(ensemble.shapes))
        for members in self._knowledge.members:
            self._sizes[members.signature] += np.diff(members.first)
        rng, size = np.random.default_rng(0), (len(ensemble.shapes) + _UNSEEN, len(covariance))
        self._errors, self._scatter = rng.standard_normal((*size, 1)), rng.standard_normal((*size, CLOUD))
        self._switches = rng.random((size[0], ensemble.shapes.shape[2], CLOUD))
        self._samples = self._draw_probes(rng, possible)
        self._wander = ensemble.wander_sd * rng.standard_normal(ensemble.shapes[:, LASTING].shape)

    def widths(self, added: Mapping[int, np.ndarray]) -> np.ndarray:
        """The mean widths, over ``[measure, slot]``, with these times added for these subjects."""
        knowledge = self._knowledge
        for index, times in added.items():
            knowledge.set_added(index, times)
        clouds, particles, widths = self._clouds(), [], []
        for draw, concentration in enumerate(self._ensemble.concentration):
            own = slice(self._first[draw], self._first[draw + 1])
            shapes = np.concatenate([clouds[own], clouds[-_UNSEEN:]]).transpose(1, 2, 0, 3)
            shapes = np.ascontiguousarray(shapes.reshape(*shapes.shape[:2], -1))
            sizes = np.append(self._sizes[own], [concentration / _UNSEEN] * _UNSEEN)
            particles.append(Particles(shapes, shapes[:LAG].argsort(axis=2), sizes))
        for sample in self._samples:
            subject, probes = knowledge.subjects[sample.subject], sample.probes
            used = np.isin(sample.times, np.concatenate([subject.times, knowledge.added[sample.subject]]))
            probes = probes._replace(data=probes.data.compress(used, axis=2))
            ends = interval_ends(particles[sample.draw], probes, subject.timing, sample.times[used])
            widths.append(measures(ends))
        return _mean(widths, [sample.weights for sample in self._samples])

    def _draw_probes(self, rng: np.random.Generator, possible: Mapping[int, np.ndarray]) -> list[_Sample]:
        ensemble, subjects = self._ensemble, self._knowledge.subjects
        rows = [np.broadcast_arrays(index, *ensemble.rows(subjects[index])) for index in possible]
        owner, draw, series = np.concatenate(rows, axis=1)
        # Evenly spaced within each draw's signatures and levels: less noise than a random sample.
        order = np.lexsort((ensemble.traits[draw, series, LEVEL], ensemble.labels[draw, series]))
        number = min(_PROBES * ensemble.draws, len(order))
        picked = order[((np.arange(number) + 0.5) * len(order) / number).astype(int)]
        samples = []
        for index, turn in np.unique(np.column_stack([owner[picked], draw[picked]]), axis=0):
            own, subject = series[picked[(owner[picked] == index) & (draw[picked] == turn)]], subjects[index]
            signature, traits = ensemble.labels[turn, own], ensemble.traits[turn, own]
            shapes, cells = ensemble.shapes[signature], subject.cells(possible[index])
            probes = Probes(
                signature - self._first[turn], traits, _simulate(rng, subject, shapes, traits, cells)
            )
            weights = counted_in(subject.timing, _recovers(shapes[:, DURING], shapes[:, LASTING]))
            samples.append(_Sample(index, turn, probes, cells[TIME], weights))
        return samples

    def _clouds(self) -> np.ndarray:
        """Particles ``[signature, 4, slot, particle]``, with those of the unseen signatures last."""
        ensemble, slots = self._ensemble, self._ensemble.shapes.shape[2]
        prior, truth = self._prior_precision, np.zeros(self._errors.shape[:2])
        precision = np.concatenate([self._knowledge.precision, [prior] * _UNSEEN])
        known = [
            ensemble.shapes[:, DURING],
            np.where(ensemble.shapes[:, LASTING] == 0, self._wander, ensemble.shapes[:, LASTING]),
            np.log(ensemble.shapes[:, RELAXATION]),
        ]
        truth[:-_UNSEEN, : LAG * slots] = np.hstack(known)
        covariance = np.linalg.inv(precision)
        # The score of simulated data has the information as its variance; the prior pulls to its mean.
        score = np.linalg.cholesky(precision * (1 + 1e-9) - prior * (1 - 1e-6)) @ self._errors
        mean = truth[..., None] + covariance @ (score + prior @ (self._prior_mean - truth)[..., None])
        points = mean + np.linalg.cholesky(covariance) @ self._scatter
        off = np.empty(self._switches.shape, bool)
        for slot, share in enumerate(ensemble.lasting_share()):
            at = LASTING * slots + slot
            variance = covariance[:, at, at, None] + ensemble.wander_sd**2
            # Savage and Dickey: the evidence for no change is the posterior density at 0 over the prior's,
            # here blurred by the wander that could pass for a change.
            evidence = np.exp(-0.5 * mean[:, at] ** 2 / variance) / np.sqrt(variance * prior[at, at])
            off[:, slot] = self._switches[:, slot] > share / (share + (1 - share) * evidence)
            points -= covariance[:, :, at, None] * (off[:, slot] * points[:, at] / variance)[:, None]
        clouds = np.zeros((len(points), 4, slots, CLOUD))
        clouds[:, :LAG] = points[:, : LAG * slots].reshape(-1, LAG, slots, CLOUD)
        clouds[:, LASTING][off] = 0.0
        clouds[:, RELAXATION] = np.exp(clouds[:, RELAXATION].clip(*np.log(ensemble.relaxation_bounds)))
        clouds[:-_UNSEEN, LAG] = ensemble.shapes[:, LAG, :, None]
        return clouds


def _simulate(
    rng: np.random.Generator, subject: Subject, shapes: np.ndarray, traits: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    """`Probes.data`: curve plus trend, drift and noise, the variance of the noise, and the floor."""
    floor = np.log(PSEUDOCOUNT) - traits[:, LEVEL, None] - cells[OFFSET]
    curve = np.maximum(curve_values(cells[TIME], subject.timing, *shapes.transpose(1, 0, 2)), floor)
    dispersion = np.where(cells[IN_EVENT] > 0, traits[:, STIRRED, None], traits[:, CALM, None])
    noise = np.exp(floor - curve) / PSEUDOCOUNT + dispersion
    path, errors = rng.standard_normal((2, *curve.shape))
    kept = np.exp(-cells[GAP] / traits[:, DRIFT_TIME, None])
    path[:, 1:] *= np.sqrt(1 - kept[:, 1:] ** 2)
    for t in range(1, path.shape[1]):
        path[:, t] += kept[:, t] * path[:, t - 1]
    values = curve + traits[:, DRIFT_SD, None] * path + np.sqrt(noise) * errors
    trends = traits[:, TREND_SD] * rng.standard_normal(len(traits))
    values += np.outer(trends, cells[TIME] - trend_origin(subject.timing))
    return np.stack([values, noise, floor], axis=1)
