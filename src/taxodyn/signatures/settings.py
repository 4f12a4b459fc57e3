"""Every number and choice in the signatures model. The published model is one set of values."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, NamedTuple

from taxodyn.errors import InputError

if TYPE_CHECKING:
    from taxodyn.signatures.empirical import Empirical

# Two of these make a 400-fold change, about the most that counts can show. Runs of zeros fit a fall of
# any depth, and would otherwise draw the scale out until falls of 10^15 were reported.
_WIDEST_CHANGE_SD = 3.0
# Half a doubling, the least change that the tables call lasting. Beyond it, wander would hide real change.
_WIDEST_WANDER_SD = 0.5 * math.log(2.0)


class Normal(NamedTuple):
    """A normal prior. A standard deviation of zero fixes the quantity at the mean."""

    mean: float
    sd: float


class Scale(NamedTuple):
    """A standard deviation whose square is scaled inverse chi-square, up to a largest value.

    An infinite size fixes it.
    """

    size: float
    typical: float
    largest: float = math.inf


class Beta(NamedTuple):
    """The prior on the share of signatures with a switch on. A plain number in its place fixes it."""

    on: float
    off: float


class Spread(NamedTuple):
    """A standard deviation over series: ``least`` plus a half-normal. A scale of zero fixes it."""

    least: float
    scale: float


class Gamma(NamedTuple):
    """A gamma prior."""

    shape: float
    rate: float


@dataclass(frozen=True)
class Settings:
    """The model's priors. Changes and logs are natural logs; times are in the study's unit.

    Parameters
    ----------
    concentration
        Of the Dirichlet process.
    during_sd, lasting_sd
        The spread, over signatures, of the change during an event and of a lasting change.
    shared_scales
        All events share those two spreads.
    lasting
        The share of signatures with a lasting change, for each event.
    lasting_patterns
        In its place, Dirichlet weights on the events' joint on and off patterns: one weight for all, or
        one for each pattern in binary order, the first event lowest.
    shared_wander_sd
        The shift across an event that a signature's members may share by wandering together, when it has
        no lasting change. With none, such a signature returns exactly to where it was.
    relaxation_bounds
        The shortest and longest relaxation time. Default: from the sampling gaps and the follow-up.
    geometric_relaxation
        Relaxation times spread between their bounds on the log scale.
    relaxation_mean, relaxation_sd
        Of the logit of an event's relaxation time within its bounds. The default is nearly uniform.
    own_relaxation
        The share of signatures whose relaxation time differs from the previous event's.
    relaxation_step_sd
        If given, a later event's logit is the previous one plus a step of this size, not a new draw.
    lag
        The share of signatures that respond late.
    level_sd
        The spread of the series' levels. Zero fixes each at its plug-in estimate.
    baseline_mean, baseline_sd
        Of a signature's value before any event. With no mean, every signature starts at zero.
    log_dispersion, dispersion_spread
        The mean of the series' log dispersions, and their spread.
    log_event_dispersion, event_is_factor
        The log of the factor on the dispersion during events; or, if it is no factor, of that dispersion.
    dispersion, event_dispersion
        Fix the typical dispersion, or the factor or dispersion during events, at this value.
    drift
        Each series wanders about its signature.
    log_drift_sd, drift_sd_spread, log_drift_time, drift_time_spread
        The mean and spread, over series, of the drift's log size and log time scale. By default
        the time scale is centred between the sampling gap and the length of a series.
    drift_bound, largest_drift_sd
        A series' drift has a standard deviation of at most the first number, or the second times that of
        its log shares before any event if that is more; and the typical one is at most ``largest_drift_sd``.
        Unbounded, drift takes over any response that the curve follows poorly.
    least_drift_time
        The typical time scale is at least this; by default, the median gap between samples. Any faster
        drift would be a second copy of the dispersion.
    trend_ratio
        A series may also rise or fall steadily throughout. Over the longest subject's span, that trend has
        a standard deviation of some ratio to its drift's. The ratio is half-normal, with the first number
        as its scale, and is at most the second.
    load_error_sd
        The measurement error of log load.
    """

    concentration: Gamma = Gamma(1.0, 0.05)
    during_sd: Scale = Scale(5.0, 2.0, _WIDEST_CHANGE_SD)
    lasting_sd: Scale = Scale(5.0, 1.5, _WIDEST_CHANGE_SD)
    shared_scales: bool = False
    lasting: Beta | float = Beta(1.0, 1.0)
    lasting_patterns: float | tuple[float, ...] | None = None
    shared_wander_sd: Scale | None = Scale(3.0, 0.1, _WIDEST_WANDER_SD)
    relaxation_bounds: tuple[float, float] | None = None
    geometric_relaxation: bool = True
    relaxation_mean: Normal = Normal(0.0, 0.0)
    relaxation_sd: Scale = Scale(math.inf, 1.7)
    own_relaxation: Beta | float = 0.5
    relaxation_step_sd: Scale | None = None
    lag: Beta | float = Beta(1.0, 3.0)
    level_sd: float = 4.0
    baseline_mean: Normal | None = None
    baseline_sd: Scale = Scale(5.0, 1.0)
    log_dispersion: Normal = Normal(-1.0, 1.5)
    dispersion_spread: Spread = Spread(0.3, 1.0)
    log_event_dispersion: Normal = Normal(0.0, 1.0)
    event_is_factor: bool = True
    dispersion: float | None = None
    event_dispersion: float | None = None
    drift: bool = True
    log_drift_sd: Normal = Normal(math.log(0.5), 1.5)
    drift_sd_spread: Spread = Spread(0.3, 0.75)
    log_drift_time: Normal | None = None
    drift_time_spread: Spread = Spread(1.0, 0.0)
    drift_bound: tuple[float, float] | None = (0.75, 2.0)
    largest_drift_sd: float | None = 1.0
    least_drift_time: float | None = None
    trend_ratio: tuple[float, float] | None = (1.0, 1.0)
    load_error_sd: Scale = Scale(3.0, 0.3)

    def __post_init__(self) -> None:
        for field in fields(self):
            if need := _unmet(field.name, getattr(self, field.name)):
                raise InputError(f"{field.name} is {getattr(self, field.name)!r}, but needs {need}.")


def _unmet(name: str, value: object) -> str:
    """What a setting lacks, or nothing."""
    match value:
        case bool() | None:
            return ""
        case Normal(mean, sd):
            return (
                "" if math.isfinite(mean) and 0 <= sd < math.inf else "a finite mean and an sd of 0 or more"
            )
        case Scale(size, typical, largest):
            return "" if size > 0 and 0 < typical < largest else "a positive size, and 0 < typical < largest"
        case Beta(on, off):
            return "" if min(on, off) > 0 and on + off < math.inf else "positive, finite weights"
        case int() | float() if name in ("lasting", "own_relaxation", "lag"):
            return "" if 0 <= value <= 1 else "a share from 0 to 1, or two beta weights"
        case Spread(least, scale):
            return "" if min(least, scale) >= 0 and least + scale < math.inf else "finite values of 0 or more"
        case int() | float() if name == "level_sd":
            return "" if 0 <= value < math.inf else "a finite value of 0 or more"
    values = value if isinstance(value, tuple) else (value,)
    return "" if values and all(0 < number < math.inf for number in values) else "positive, finite values"


def published_settings(empirical: Empirical) -> Settings:
    """The protocol's priors, which it takes from estimates on each series alone."""

    def scale(variance: float) -> Scale:
        return Scale(5.0, math.sqrt(variance))

    dispersions = zip(empirical.log_dispersion_mean, empirical.log_dispersion_variance, strict=True)
    outside, during = (Normal(mean, math.sqrt(variance)) for mean, variance in dispersions)
    return Settings(
        concentration=Gamma(1e-5, 1e-5),
        during_sd=scale(empirical.during_variance),
        lasting_sd=scale(empirical.lasting_variance),
        shared_scales=True,
        lasting_patterns=1.0,
        shared_wander_sd=None,
        geometric_relaxation=False,
        relaxation_mean=Normal(empirical.relaxation_mean, math.sqrt(empirical.relaxation_variance)),
        relaxation_sd=scale(empirical.relaxation_variance),
        own_relaxation=Beta(1.0, 1.0),
        relaxation_step_sd=scale(empirical.relaxation_step_variance),
        lag=0.0,
        level_sd=0.0,
        baseline_mean=Normal(empirical.baseline_mean, math.sqrt(empirical.baseline_variance)),
        baseline_sd=scale(empirical.baseline_variance),
        log_dispersion=outside,
        dispersion_spread=Spread(0.0, 0.0),
        log_event_dispersion=during,
        event_is_factor=False,
        drift=False,
    )
