"""The signatures model written slowly and plainly, for the sampler to be checked against."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from taxodyn import Study

DAYS = {"A": [0.0, 2.0, 3.0, 4.5, 6.0, 7.0, 9.0], "B": [0.5, 2.5, 2.5, 5.0, 8.0]}
EVENTS = pd.DataFrame(
    {"subject": list("AAB"), "event": ["x", "y", "x"], "start": [1.0, 5.5, 2.0], "end": [2.0, 5.5, 3.0]}
)


def small_study(counts, load=False):
    """Two subjects with different events, a repeated time and, if asked, loads."""
    rows = [(subject, day) for subject, days in DAYS.items() for day in days]
    samples = pd.DataFrame(rows, [f"s{i}" for i in range(len(rows))], ["subject", "day"])
    table = pd.DataFrame(counts, [f"t{i}" for i in range(len(counts))], samples.index)
    table.loc["rest"] = 60 + 3 * np.arange(len(rows))
    loads = pd.Series(np.linspace(1.0, 1.5, len(rows)), samples.index) if load else None
    study = Study.from_tables(table, samples, events=EVENTS, load=loads)
    return study.keeping_taxa(study.taxa != "rest", "filler")


def scale(rng, prior, size):
    if prior.size == np.inf:
        return np.full(size, prior.typical)
    law = stats.invgamma(prior.size / 2, scale=prior.size * prior.typical**2 / 2)
    return np.sqrt(law.ppf(rng.random(size) * law.cdf(prior.largest**2)))


def chance(rng, prior, size):
    return rng.beta(*prior, size) if isinstance(prior, tuple) else np.full(size, prior)


def partitions(rng, concentration, n):
    """Chinese-restaurant labels, [draw, series]; a series that opens a signature labels it."""
    labels = np.zeros((len(concentration), n), int)
    for i in range(1, n):
        joined = np.take_along_axis(labels, rng.integers(i, size=(len(labels), 1)), 1)[:, 0]
        labels[:, i] = np.where(rng.random(len(labels)) < concentration / (concentration + i), i, joined)
    return labels


def prior_draws(rng, model, m):
    """Independent draws from the prior, named as in the posterior."""
    s, timeline, n = model.settings, model.timeline, len(model.series)
    slots = len(timeline.slots)
    each, draw = (m, n, slots), {}

    def per_slot(prior):
        return scale(rng, prior, (m, 1 if s.shared_scales else slots)) * np.ones(slots)

    draw["concentration"] = rng.gamma(s.concentration.shape, 1 / s.concentration.rate, m)
    draw["signature"] = partitions(rng, draw["concentration"], n)
    draw["during_sd"], draw["lasting_sd"] = per_slot(s.during_sd), per_slot(s.lasting_sd)
    draw["lag_share"] = chance(rng, s.lag, (m, slots))
    draw["own_relaxation_share"] = np.where(np.arange(slots), chance(rng, s.own_relaxation, (m, slots)), 1)
    if s.lasting_patterns is None:
        draw["lasting_share"] = chance(rng, s.lasting, (m, slots))
        on = rng.random(each) < draw["lasting_share"][:, None]
    else:
        table, bits = (
            rng.dirichlet(s.lasting_patterns, m),
            np.arange(2**slots)[:, None] >> np.arange(slots) & 1,
        )
        draw["lasting_share"] = table @ bits
        on = bits[(rng.random((m, n, 1)) > table.cumsum(1)[:, None, :-1]).sum(-1)]
    mean, sd = (
        rng.normal(*s.relaxation_mean, (m, slots)),
        scale(rng, s.relaxation_sd, (m, 1)) * np.ones(slots),
    )
    if s.relaxation_step_sd is not None:
        mean[:, 1:], sd[:, 1:] = 0, scale(rng, s.relaxation_step_sd, (m, 1))
    draw["relaxation_mean"], draw["relaxation_sd"] = mean, sd
    own = rng.random(each) < draw["own_relaxation_share"][:, None]
    logit = rng.normal(mean[:, None], sd[:, None], each)
    for slot in range(1, slots):
        new = logit[..., slot] + (0 if s.relaxation_step_sd is None else logit[..., slot - 1])
        logit[..., slot] = np.where(own[..., slot], new, logit[..., slot - 1])
    low, high = timeline.relaxation_bounds
    share, lagged = expit(logit), rng.random(each) < draw["lag_share"][:, None]
    shapes = {
        "during": rng.normal(0, draw["during_sd"][:, None], each),
        "lasting": rng.normal(0, draw["lasting_sd"][:, None], each) * on,
        "relaxation_time": low * (high / low) ** share
        if s.geometric_relaxation
        else low + (high - low) * share,
        "lag": lagged * timeline.max_lag * expit(rng.normal(0, 1.7, each)),
        "own_relaxation": own & (np.arange(slots) > 0),
    }
    if s.shared_wander_sd:
        draw["shared_wander_sd"] = scale(rng, s.shared_wander_sd, m)
        shapes["shared_wander"] = rng.normal(0, draw["shared_wander_sd"][:, None, None], each) * ~on
    draw |= {name: np.take_along_axis(x, draw["signature"][..., None], 1) for name, x in shapes.items()}

    draw["level"] = rng.normal(model.data.centres[:, 0], s.level_sd, (m, n))
    if s.baseline_mean is not None:
        draw["baseline_mean"], draw["baseline_sd"] = (
            rng.normal(*s.baseline_mean, m),
            scale(rng, s.baseline_sd, m),
        )
        baseline = rng.normal(draw["baseline_mean"], draw["baseline_sd"], (n, m)).T
        draw["level"] += np.take_along_axis(baseline, draw["signature"], 1)
    traits = {"dispersion": (s.log_dispersion, s.dispersion_spread)}
    if s.drift:
        traits["drift_sd"] = s.log_drift_sd, s.drift_sd_spread
        traits["drift_time"] = s.log_drift_time, s.drift_time_spread
    for name, (prior, spread) in traits.items():
        centre, width = rng.normal(*prior, m), spread.least + np.abs(rng.normal(0, spread.scale, m))
        if name == "drift_time" and prior.sd:
            least = (np.log(s.least_drift_time) - prior.mean) / prior.sd
            centre = stats.truncnorm.rvs(least, np.inf, *prior, m, random_state=rng)
        if name == "drift_sd" and prior.sd:
            most = (np.log(s.largest_drift_sd) - prior.mean) / prior.sd
            centre = stats.truncnorm.rvs(-np.inf, most, *prior, m, random_state=rng)
        draw[f"typical_{name}"], draw[f"{name}_spread"] = np.exp(centre), width
        draw[name] = np.exp(rng.normal(centre, width, (n, m)).T)
    if s.drift:
        draw["drift_sd"] = np.minimum(draw["drift_sd"], model.data.widest_drifts)
    if s.drift and s.trend_ratio:
        unit, most = s.trend_ratio
        draw["trend_ratio"] = stats.truncnorm.rvs(0, most / unit, 0, unit, m, random_state=rng)
        draw["trend"] = rng.normal(0, draw["trend_ratio"][:, None] * draw["drift_sd"])
    draw["event_dispersion"] = np.exp(rng.normal(*s.log_event_dispersion, m))
    if model.study.load is not None:
        draw["load_error_sd"] = scale(rng, s.load_error_sd, m)
    return draw


def curve(times, timing, during, lasting, relaxation_time, lag):
    """One subject's curve over [..., time], from parameters over [..., slot]."""
    total = 0.0
    for slot, (start, end, clock, cutoff) in enumerate(timing):
        d, final, r, late = (x[..., slot, None] for x in (during, lasting, relaxation_time, lag))
        shifted = times - late
        fading = (d - final) * np.exp(-np.clip(shifted - clock, 0, None) / r) * (times < cutoff)
        total = total + np.where(shifted < start, 0.0, np.where(shifted <= end, d, final + fading))
    return total


def drifts(rng, times, sd, time_scale):
    """Ornstein-Uhlenbeck paths over [..., time]."""
    paths = rng.standard_normal((*sd.shape, len(times)))
    for t in range(1, len(times)):
        kept = np.exp(-(times[t] - times[t - 1]) / time_scale)
        paths[..., t] = kept * paths[..., t - 1] + np.sqrt(1 - kept**2) * paths[..., t]
    return sd[..., None] * paths


def counts_law(log_mean, dispersion):
    """SciPy's and NumPy's two parameters of the negative binomial."""
    return 1 / dispersion, 1 / (1 + dispersion * np.exp(log_mean))
