"""Whether the fitted model could have made each series' counts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from taxodyn.mcmc.predictive import misfits, replicated_counts, statistics
from taxodyn.signatures.empirical import subject_blocks
from taxodyn.signatures.fitted import SHAPE, background

if TYPE_CHECKING:
    from taxodyn.signatures.fit import SignaturesFit

REPLICATES = 50
_BLOCK_CELLS = 2_000_000


def predictive_checks(fit: SignaturesFit) -> pd.DataFrame:
    """Each series' zeros and variance of ``log(1 + count)``, against those of replicated series.

    A replicate takes its curve, level, trend and noise from one posterior draw, and a new path of drift.
    A series is a ``misfit`` if its statistic lies beyond those of all the replicates.
    """
    assert fit.study.times is not None
    available = len(fit.thinned("level"))
    picked = np.linspace(0, available - 1, REPLICATES).astype(int)
    random = np.random.default_rng(0)
    found = np.empty((2, 4, len(fit.series_names)))
    for subject, rows, samples, counts in subject_blocks(fit.study, fit.series_names, fit.timeline):
        for part in np.array_split(np.arange(len(rows)), -(-counts.size * REPLICATES // _BLOCK_CELLS)):
            replicated = _statistics(_replicate(random, fit, subject, picked, rows[part], samples))
            ends = (replicated.mean(axis=1), replicated.min(axis=1), replicated.max(axis=1))
            found[:, :, rows[part]] = np.stack([_statistics(counts[part]), *ends], axis=1)
    table = fit.series_names.copy()
    beyond = {}
    for name, (observed, mean, least, most) in zip(("zeros", "variance"), found, strict=True):
        table[f"{name}_observed"], table[f"{name}_predicted"] = observed, mean
        beyond[name] = observed > most, observed < least
    return table.assign(misfit=misfits(beyond))


def _statistics(counts: np.ndarray) -> np.ndarray:
    return np.stack(list(statistics(counts).values()))


def _replicate(
    random: np.random.Generator,
    fit: SignaturesFit,
    subject: int,
    picked: np.ndarray,
    rows: np.ndarray,
    samples: np.ndarray,
) -> np.ndarray:
    """Counts [draw, series, sample] for some of a subject's series; the samples are in time order."""

    def drawn(name: str) -> np.ndarray:
        return fit.thinned(name)[np.ix_(picked, rows)]

    assert fit.study.times is not None
    times = fit.study.times[samples]
    drift = random.standard_normal((len(times), len(picked), len(rows)))
    rate = 1 / drawn("drift_time")
    for step, gap in enumerate(np.diff(times), start=1):
        kept = np.exp(-gap * rate)
        drift[step] = kept * drift[step - 1] + np.sqrt(1 - kept**2) * drift[step]
    log_mean = (
        fit.timeline.change(subject, times, *map(drawn, SHAPE)) + fit.constants["offset"].values[samples]
    )
    log_mean += np.moveaxis(drawn("level") + drawn("drift_sd") * drift, 0, -1)
    log_mean += background(fit, subject, times, np.ix_(picked, rows))
    if "load_error_sd" in fit.posterior:
        error = random.standard_normal((len(picked), 1, len(times)))
        log_mean += fit.thinned("load_error_sd")[picked, None, None] * error
    usual, stirred = drawn("dispersion")[..., None], fit.thinned("event_dispersion")[picked, None, None]
    if fit.settings["model"]["event_is_factor"]:
        stirred = stirred * usual
    dispersion = np.where(fit.timeline.in_event(fit.study.times)[samples], stirred, usual)
    mean = random.gamma(1 / dispersion, dispersion * np.exp(log_mean))
    return replicated_counts(random, mean)
