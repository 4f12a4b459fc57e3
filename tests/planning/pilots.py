"""Fits to plan from, whose draws are written down so that no sampler runs."""

import numpy as np

from tests.signatures.handmade import fit_of, study_of

DAYS = (0, 2, 4, 5, 7, 8, 10, 14, 20, 30)
TAXA = 4


def pilot(study=None, published=False, drift_sd=0.3, drift_time=4.0, level_sd=4.0, trend_ratio=0.8, **given):
    """Two signatures, which alternate over the series: a fall that lasts in part, and a passing rise."""
    study = study_of(DAYS, subjects=2, taxa=TAXA) if study is None else study
    series = len(set(study.subjects)) * len(study.taxa)
    labels = np.arange(series) % 2
    shapes = {"during": (-2.0, 1.5), "lasting": (-0.7, 0.0), "relaxation_time": (2.0, 4.5), "lag": (0.0, 0.0)}
    shapes = {name: np.array(values)[labels, None] for name, values in (shapes | given).items()}
    model = {"level_sd": 0.0 if published else level_sd, "event_is_factor": not published}
    settings = {"published": published, "model": model | {"relaxation_bounds": None}}
    fit = fit_of(study, draws=8, noise=0.0, labels=labels, settings=settings, **shapes)
    by_series, by_slot = fit.posterior["level"] * 0, fit.posterior["during_sd"] * 0
    scalar = by_series.isel(series=0, drop=True)
    added = {"level": by_series + np.linspace(1.0, 5.0, series), "drift_time": by_series + drift_time}
    added |= {"drift_sd": by_series + (0.0 if published else drift_sd), "lasting_sd": by_slot + 1.5}
    added |= {
        "event_dispersion": scalar + 2.0,
        "typical_dispersion": scalar + 0.2,
        "concentration": scalar + 1,
    }
    fit.posterior = fit.posterior.assign(
        added | ({"baseline_sd": scalar + 1.0} if published else {"trend_ratio": scalar + trend_ratio})
    )
    return fit
