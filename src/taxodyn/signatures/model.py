"""From a study and settings to the arrays that the sampler works on."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from taxodyn.errors import InputError
from taxodyn.filters import keep_samples_with_load, keep_series, keep_taxa_of
from taxodyn.numerics import line
from taxodyn.settings_file import load_settings
from taxodyn.signatures.empirical import PSEUDOCOUNT, Empirical, depth_offset, subject_blocks
from taxodyn.signatures.scores import WHOLE_STUDY
from taxodyn.signatures.settings import Beta, Normal, Scale, Settings, published_settings
from taxodyn.signatures.state import (
    BASELINE,
    DRIFT_SD,
    DRIFT_TIME,
    DURING,
    LAG,
    LASTING,
    STEP,
    SWITCH,
    TRAITS,
    TREND,
    Clock,
    Data,
    Hyperprior,
)
from taxodyn.signatures.timeline import Timeline
from taxodyn.study import Study

SettingsSource = Settings | Mapping[str, Any] | str | os.PathLike[str] | None

DEFAULT_MIN_SHARE = 0.005
MOST_SERIES = 20_000
MOST_CELLS = 3_000_000
# A lag's logit within its range: this spread makes lags nearly uniform.
_LAG_LOGIT_SD = 1.7


@dataclass(frozen=True, eq=False)
class Model:
    """A study's series, its events and the priors: the labelled tables, then the same as arrays."""

    study: Study
    series: pd.DataFrame
    timeline: Timeline
    settings: Settings
    published: bool
    offset: np.ndarray  # for each sample, in the study's order
    clock: Clock
    data: Data
    hyperprior: Hyperprior
    filters: dict[str, float | None]

    @classmethod
    def of(
        cls,
        study: Study,
        published: bool = False,
        settings: SettingsSource = None,
        min_reads: int = 10,
        min_samples: int = 5,
        min_share: float | None = None,
    ) -> Model:
        """Filter the study's series and lay out the model for them."""
        study.require_subjects_and_times()
        study = keep_samples_with_load(study)
        chosen = load_settings(Settings(), settings)
        timeline = Timeline.of(study, published, chosen.relaxation_bounds)
        if WHOLE_STUDY in timeline.subjects and len(timeline.subjects) > 1:
            raise InputError(
                f"A subject is named {WHOLE_STUDY!r}, which the table of scores keeps for the whole study. "
                "Give that subject another name in the sample table."
            )
        if min_share is None and not published:
            min_share = DEFAULT_MIN_SHARE
        series = keep_series(study, min_reads, min_samples, min_share)
        series = series.sort_values("subject", kind="stable", ignore_index=True)
        study = keep_taxa_of(study, series)
        _require_room(
            series["subject"].value_counts().to_numpy(), int(np.bincount(timeline.sample_subject).max())
        )
        if published:
            chosen = load_settings(published_settings(Empirical.of(study, series, timeline)), settings)

        assert study.times is not None
        order = np.lexsort((study.times, timeline.sample_subject))
        first = np.searchsorted(timeline.sample_subject[order], np.arange(len(timeline.subjects) + 1))
        timing = [np.column_stack([timeline.timing(s), timeline.max_lag]) for s in range(len(first) - 1)]
        times = study.times[order].astype(float)
        relaxation = *timeline.relaxation_bounds, chosen.geometric_relaxation
        clock = Clock(first, times, np.array(timing), *relaxation, chosen.relaxation_step_sd is not None)
        if chosen.log_drift_time is None:
            span = max(float(np.median(times[first[1:] - 1] - times[first[:-1]])), timeline.gap)
            chosen = replace(chosen, log_drift_time=Normal(0.5 * math.log(timeline.gap * span), 1.0))

        if chosen.least_drift_time is None:
            gaps = np.delete(np.diff(times), first[1:-1] - 1)
            chosen = replace(chosen, least_drift_time=float(np.median(gaps[gaps > 0])))

        offset = depth_offset(study.library_size)
        if study.load is not None:
            offset -= np.log(study.load / np.median(study.load))
        rows = (
            timeline.in_event(study.times),
            offset,
            timeline.position(timeline.sample_subject, study.times),
        )
        samples = np.array([np.diff(times, prepend=0.0).clip(0.0), *(row[order] for row in rows)])
        subject = np.empty(len(series), np.int64)
        counts = np.zeros((len(series), max(np.diff(first).max() + 2, line.LEAST_CELLS)))
        centres, widest_drifts = np.zeros((len(series), 2)), np.full(len(series), np.inf)
        for index, own, sampled, block in subject_blocks(study, series, timeline):
            subject[own], counts[own, : len(sampled)] = index, block
            logs = np.log(block + PSEUDOCOUNT) - offset[sampled]
            centres[own, 0] = logs.mean(axis=1)
            if chosen.drift_bound:
                before = logs[:, study.times[sampled] < timeline.start[index].min()]
                scatter = before.std(axis=1) if before.size else 0.0
                widest_drifts[own] = np.maximum(chosen.drift_bound[0], chosen.drift_bound[1] * scatter)
        if chosen.level_sd > 0:
            centres[:, 0] = centres[:, 0].mean()
        data = Data(
            subject,
            counts,
            centres,
            widest_drifts,
            samples,
            float(chosen.level_sd),
            chosen.drift,
            chosen.event_is_factor,
        )
        hyperprior = hyperprior_of(chosen, timeline.max_lag > 0, study.load is not None)
        filters = {"min_reads": min_reads, "min_samples": min_samples, "min_share": min_share}
        return cls(study, series, timeline, chosen, published, offset, clock, data, hyperprior, filters)


def _require_room(by_subject: np.ndarray, samples: int) -> None:
    # The sampler holds each subject's series in whole blocks, which matters where subjects have very few.
    series, held = int(by_subject.sum()), int(np.maximum(by_subject, 8).sum())
    if series > MOST_SERIES or held * samples > MOST_CELLS:
        raise InputError(
            f"The filters keep {series:,} series of up to {samples:,} samples; the limits are "
            f"{MOST_SERIES:,} series, and {MOST_CELLS:,} for series times samples (a subject counts "
            "as 8 series or more). Sum taxa with --rank, "
            "raise --min-reads or --min-samples, or fit part of the study with --where, --from or --to."
        )


def hyperprior_of(settings: Settings, lagged: np.ndarray, loads: bool) -> Hyperprior:
    """The settings as arrays over a signature's entries; ``lagged`` says which slots can have a lag."""
    slots = len(lagged)
    entries = BASELINE * slots + (settings.baseline_mean is not None)
    chances, means = np.tile([1.0, 0.0], (entries, 1)), np.zeros((entries, 2))
    scales, owner = np.tile(Scale(math.inf, 1.0), (entries, 1)), np.arange(entries)

    def run(kind: int) -> slice:
        return slice(kind * slots, (kind + 1) * slots)

    def weights(share: Beta | float) -> tuple[float, float]:
        return share if isinstance(share, Beta) else (share, 0.0)

    chances[1:slots] = weights(settings.own_relaxation)
    means[run(STEP)], scales[run(STEP)], owner[run(STEP)] = (
        settings.relaxation_mean,
        settings.relaxation_sd,
        0,
    )
    if settings.relaxation_step_sd is not None:
        means[1:slots], scales[1:slots], owner[1:slots] = 0.0, settings.relaxation_step_sd, 1
    chances[run(LAG)] = np.where(lagged[:, None], weights(settings.lag), 0.0)
    scales[run(LAG)] = Scale(math.inf, _LAG_LOGIT_SD)
    chances[run(SWITCH)] = weights(settings.lasting)
    for kind, scale in ((DURING, settings.during_sd), (LASTING, settings.lasting_sd)):
        scales[run(kind)] = scale
        if settings.shared_scales:
            owner[run(kind)] = kind * slots
    if settings.baseline_mean is not None:
        means[-1], scales[-1] = settings.baseline_mean, settings.baseline_sd

    patterns = np.array([] if settings.lasting_patterns is None else settings.lasting_patterns, float)
    if patterns.ndim == 0:
        patterns = np.full(2**slots, patterns)
    if patterns.size not in (0, 2**slots):
        raise InputError(
            f"lasting_patterns has {patterns.size} weights, but the study's events have {2**slots} on and "
            "off patterns. Give one weight for each, or a single number for all."
        )
    return Hyperprior(
        np.array(settings.concentration, float),
        chances,
        patterns,
        means,
        scales,
        owner,
        np.array(settings.shared_wander_sd or (), float),
        _laws(settings),
        np.array(settings.load_error_sd if loads else (), float),
    )


def _laws(settings: Settings) -> np.ndarray:
    def fixed_or(value: float | None, prior: Normal) -> Normal:
        return prior if value is None else Normal(math.log(value), 0.0)

    trend_scale, largest_trend = (
        settings.trend_ratio if settings.drift and settings.trend_ratio else (0.0, 0.0)
    )
    laws = np.array(
        [
            fixed_or(settings.dispersion, settings.log_dispersion),
            settings.log_drift_sd,
            settings.log_drift_time,
            settings.dispersion_spread,
            settings.drift_sd_spread,
            settings.drift_time_spread,
            fixed_or(settings.event_dispersion, settings.log_event_dispersion),
            Normal(0.0, trend_scale),
        ],
        float,
    )
    if not settings.drift:
        laws[DRIFT_SD:TRAITS, 1] = laws[TRAITS + DRIFT_SD : 2 * TRAITS] = 0.0
    least = np.full(len(laws), -np.inf)
    least[TRAITS : 2 * TRAITS] = laws[TRAITS : 2 * TRAITS, 0]
    if settings.least_drift_time and laws[DRIFT_TIME, 1] > 0:
        least[DRIFT_TIME] = math.log(settings.least_drift_time)
    most = np.full(len(laws), np.inf)
    if settings.largest_drift_sd and laws[DRIFT_SD, 1] > 0:
        most[DRIFT_SD] = math.log(settings.largest_drift_sd)
    least[TREND], most[TREND] = 0.0, largest_trend
    return np.column_stack([laws, least, most])
