"""Fitted curves with their bands, for single series and for consensus signatures."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from taxodyn.errors import InputError
from taxodyn.signatures.responses import COLUMNS, LN2, NOTABLE_LOG2, interval, with_ends
from taxodyn.study.wording import listed

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from taxodyn.signatures.fit import SignaturesFit

SHAPE = ("during", "lasting", "relaxation_time", "lag")
_POOLED_DRAWS = 400
_NAMED_MEMBERS = 10


def curve_times(fit: SignaturesFit, subject: int, times: ArrayLike | None, points: int = 120) -> np.ndarray:
    """The times asked for, or else a grid over the subject's samples that keeps each event's edges sharp."""
    if times is not None:
        try:
            asked = (
                np.asarray(times, dtype=float).reshape(-1) if np.asarray(times).dtype.kind != "M" else None
            )
        except (TypeError, ValueError):
            asked = None
        if asked is None or not np.isfinite(asked).all():
            raise InputError(
                "times must be finite numbers on the study's scale. Dates are days since study.time_origin."
            )
        return asked
    assert fit.study.times is not None
    timeline = fit.timeline
    sampled = fit.study.times[timeline.sample_subject == subject]
    start, end, nudge = timeline.start[subject], timeline.end[subject], timeline.gap / 100
    grid = np.linspace(sampled.min(), sampled.max(), points)
    grid = np.unique(np.concatenate([grid, sampled, start - nudge, start, end, end + nudge]))
    return grid[(grid >= sampled.min()) & (grid <= sampled.max())]


def abundance_scale(fit: SignaturesFit) -> np.ndarray:
    """For each sample, the abundance that one read stands for: a share of reads, or of the load."""
    study = fit.study
    return (1.0 if study.load is None else study.load) / study.library_size


def log_unit(fit: SignaturesFit) -> float:
    """What turns a series' level into its log abundance."""
    # The offset is log reads (less log load) up to a constant, which this recovers.
    return float(np.nanmedian(fit.constants["offset"].to_numpy() + np.log(abundance_scale(fit))))


def background(fit: SignaturesFit, subject: int, times: np.ndarray, at: tuple) -> np.ndarray | float:
    """What moves series over [..., time] and is no response to an event, nor drift.

    That is their own trends, and the shift that a signature's members share. ``at`` indexes the thinned draws
    and the series.
    """
    total: np.ndarray | float = 0.0
    if "trend" in fit.posterior:
        total = fit.thinned("trend")[at][..., None] * fit.timeline.position(subject, times)
    if "shared_wander" in fit.posterior:
        shift, *timing = (fit.thinned(name)[at] for name in ("shared_wander", "relaxation_time", "lag"))
        total = total + fit.timeline.change(subject, times, np.zeros_like(shift), shift, *timing)
    return total


def series_curve(fit: SignaturesFit, series: int, times: ArrayLike | None) -> pd.DataFrame:
    """One series' change from its own baseline, and the abundance that it implies."""
    subject = fit.series_subject[series]
    at = curve_times(fit, subject, times)
    change = fit.timeline.change(subject, at, *(fit.thinned(name)[:, series] for name in SHAPE))
    log_abundance = change + fit.thinned("level")[:, series, None] + log_unit(fit)
    # The drift's path is not kept, so its band is that of its stationary spread.
    drift = fit.thinned("drift_sd")[:, series] * np.random.default_rng(0).standard_normal(len(change))
    centre = log_abundance + background(fit, subject, at, np.s_[:, series])
    wander = np.exp(interval(np.concatenate([centre + drift[:, None], centre - drift[:, None]])))
    table = {"time": at} | with_ends("log2_change", interval(change) / LN2)
    table |= with_ends("abundance", np.exp(interval(log_abundance)))
    return pd.DataFrame(table | {"wander_lower": wander[1], "wander_upper": wander[2]})


def _pooled(fit: SignaturesFit, name: str, members: np.ndarray) -> np.ndarray:
    """Draws over [draw, slot] for a member picked at random: the members take turns."""
    draws = fit.thinned(name)
    turn = np.arange(max(_POOLED_DRAWS, len(members)))
    return draws[turn % len(draws), members[turn % len(members)]]


def signature_curves(fit: SignaturesFit, subject: int | None, times: ArrayLike | None) -> pd.DataFrame:
    """Each consensus signature's curve on one subject's timeline.

    By default that is, of its subjects with the most events, the one with the most of its members.
    """
    present, signature = fit.timeline.present, fit.series["signature"].to_numpy()
    curves = []
    for number in np.unique(signature):
        members = np.flatnonzero(signature == number)
        owners = fit.series_subject[members]
        carried = np.bincount(owners, minlength=len(present))
        fullest = np.lexsort((carried, present.sum(axis=1) * (carried > 0)))[-1]
        shown = int(fullest) if subject is None else subject
        # A member that never met one of these events says nothing about the response to it.
        members = members[(present[owners] >= present[shown]).all(axis=1)]
        if len(members):
            at = curve_times(fit, shown, times, points=60)
            change = fit.timeline.change(shown, at, *(_pooled(fit, name, members) for name in SHAPE))
            bands = dict(zip(("log2_change", "lower", "upper"), interval(change) / LN2, strict=True))
            curves.append(
                pd.DataFrame(
                    {"signature": number, "subject": fit.timeline.subjects[shown], "time": at} | bands
                )
            )
    if not curves:
        return pd.DataFrame(columns=["signature", "subject", "time", "log2_change", "lower", "upper"])
    return pd.concat(curves, ignore_index=True)


def signature_table(fit: SignaturesFit) -> pd.DataFrame:
    """The table of ``signatures.tsv``: each consensus signature's response to each slot."""
    series, responses, slots = fit.series, fit.indexed_responses, fit.timeline.slots
    at = tuple(responses.index.get_level_values(level) for level in ("series", "slot"))
    known = np.zeros((len(COLUMNS), len(series), len(slots)), bool)
    known[:, *at] = responses[list(COLUMNS.values())].notna().to_numpy().T
    rows = []
    for number, group in series.groupby("signature"):
        members = group.index.to_numpy()
        commonest = group.sort_values("mean_share", ascending=False, kind="stable")["taxon"].unique()
        for slot in np.flatnonzero(fit.timeline.present[fit.series_subject[members]].any(axis=0)):
            row = {"signature": number, "series": len(members), "subjects": group["subject"].nunique()}
            row |= {"event": slots["event"][slot], "occurrence": slots["occurrence"][slot]}
            unknown = []
            for (quantity, column), seen in zip(COLUMNS.items(), known, strict=True):
                informed = members[seen[members, slot]]
                revealed = fit.timeline.reveals(quantity)[fit.series_subject[members], slot].sum()
                if len(informed) < max(revealed / 2, 1):
                    unknown.append(quantity)
                    row |= with_ends(column, np.full(3, np.nan))
                else:
                    name, factor = (
                        ("relaxation_time", LN2) if quantity == "half_life" else (quantity, 1 / LN2)
                    )
                    row |= with_ends(column, interval(_pooled(fit, name, informed)[:, slot]) * factor)
            row["pattern"] = _pattern(row["log2_during"], row["log2_lasting"])
            row["unknown"] = f"{', '.join(unknown)}: not known for most members" if unknown else ""
            rows.append(row | {"members": listed(commonest, _NAMED_MEMBERS)})
    return pd.DataFrame(rows)


def _pattern(during: float, lasting: float) -> str:
    """A response in words, from its medians."""
    hit = (
        ""
        if np.isnan(during)
        else "steady"
        if abs(during) <= NOTABLE_LOG2
        else "rises"
        if during > 0
        else "falls"
    )
    if np.isnan(lasting):
        return hit
    if abs(lasting) <= NOTABLE_LOG2:
        outcome = {"steady": "", "": "ends where it began"}.get(hit, "returns")
    else:
        outcome = "ends higher" if lasting > 0 else "ends lower"
    return ", ".join(filter(None, (hit, outcome)))
