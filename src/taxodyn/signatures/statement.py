"""The signatures model in words and symbols."""

import math

from taxodyn.signatures.model import Model
from taxodyn.signatures.settings import Beta, Normal, Scale, Spread
from taxodyn.signatures.state import EVENT_DISPERSION, TREND


def _law(prior: Normal | Scale | Beta | float) -> str:
    match prior:
        case Normal(mean, sd):
            return f"~ Normal({mean:.3g}, sd {sd:.3g})" if sd else f"= {mean:.3g}"
        case Scale(size, typical, largest):
            most = f" up to {largest:.3g}" if largest < math.inf else ""
            return (
                f"= {typical:.3g}"
                if size == math.inf
                else f"~ ScaledInverseChi({size:.3g}, {typical:.3g}){most}"
            )
        case Beta(on, off):
            return f"~ Beta({on:.3g}, {off:.3g})"
    return f"= {prior:.3g}"


def _over_series(name: str, mean: Normal, spread: Spread) -> str:
    if not any(spread):
        return f"log {name}, for all series, {_law(mean)}"
    learned = f" + HalfNormal({spread.scale:.3g})" if spread.scale else ""
    return f"log {name} ~ Normal(mean {_law(mean)}, sd {spread.least:.3g}{learned})"


def statement(model: Model) -> str:
    """The likelihood and every prior, with the values that this study gave them."""
    s, laws = model.settings, [Normal(*row[:2]) for row in model.hyperprior.laws]
    loads, unit = model.study.load is not None, model.study.time_unit or "time unit"
    shortest, longest = model.timeline.relaxation_bounds
    each = "shared by the events" if s.shared_scales else "one for each event"
    lagged = bool(s.lag) and model.timeline.max_lag.any()
    likelihood = [
        "reads ~ NegativeBinomial(mean, dispersion)",
        "log mean = log depth"
        + (" - log load + load error" if loads else "")
        + " + level + signature(time)"
        + (" + trend x time" if laws[TREND].sd else "")
        + (" + drift(time)" if s.drift else ""),
        "signature(time) = "
        + ("baseline + " if s.baseline_mean else "")
        + "the sum over events of: 0 before the start; during, up to the end;",
        "    then lasting + (during - lasting) exp(-(time since the "
        + ("next sample" if model.published else "end")
        + ") / relaxation time)"
        + ("; all later by the lag" if lagged else "")
        + (", until the next event" if model.published else ""),
    ]
    series = [
        f"level ~ Normal(the mean over series, sd {s.level_sd:.3g})"
        if s.level_sd
        else "level = mean log share",
        _over_series("dispersion", laws[0], s.dispersion_spread),
        f"log {'factor on the ' * s.event_is_factor}dispersion during events {_law(laws[EVENT_DISPERSION])}",
    ]
    if s.drift:
        series += [
            "drift ~ OrnsteinUhlenbeck(sd, time scale)",
            _over_series("drift sd", laws[1], s.drift_sd_spread),
            _over_series("drift time scale", laws[2], s.drift_time_spread),
            f"the typical drift time scale is at least {s.least_drift_time:.3g}",
        ]
        if s.largest_drift_sd:
            series.append(f"the typical drift sd is at most {s.largest_drift_sd:.3g}")
        if s.drift_bound:
            series.append(
                "a series' drift sd is cut to the larger of {:.3g} and {:.3g} times the sd of its log shares "
                "before any event".format(*s.drift_bound)
            )
        if s.trend_ratio:
            series += [
                f"trend over {model.timeline.span:.3g} ({unit}) ~ Normal(0, sd ratio x the series' drift sd)",
                f"ratio ~ HalfNormal({laws[TREND].sd:.3g}) up to {s.trend_ratio[1]:.3g}",
            ]
    if loads:
        series.append(f"load error ~ Normal(0, sd {_law(s.load_error_sd)})")
    switch = f"with chance {_law(s.lasting)}"
    if s.lasting_patterns is not None:
        switch = f"in patterns over the events ~ Dirichlet({s.lasting_patterns})"
    signatures = [
        f"DirichletProcess(concentration ~ Gamma({s.concentration[0]:.3g}, rate {s.concentration[1]:.3g}))",
        f"during ~ Normal(0, sd {_law(s.during_sd)}, {each})",
        f"lasting = 0 or, {switch}, Normal(0, sd {_law(s.lasting_sd)}, {each})",
        f"relaxation time: {shortest:.3g} to {longest:.3g} ({unit}), logistic in x"
        + (" on the log scale" if s.geometric_relaxation else ""),
        f"x, first event ~ Normal(mean {_law(s.relaxation_mean)}, sd {_law(s.relaxation_sd)})",
    ]
    if len(model.timeline.slots) > 1:
        step = s.relaxation_step_sd
        own = "drawn in the same way" if step is None else f"that plus Normal(0, sd {_law(step)})"
        signatures.append(
            f"x, later events = the previous one or, with chance {_law(s.own_relaxation)}, {own}"
        )
    if s.shared_wander_sd:
        signatures.append(
            f"with no lasting change, members share a wander ~ Normal(0, sd {_law(s.shared_wander_sd)})"
        )
    if lagged:
        longest_lags = ", ".join(f"{lag:.3g}" for lag in model.timeline.max_lag)
        signatures.append(f"lag = 0 or, with chance {_law(s.lag)}, nearly uniform up to {longest_lags}")
    if s.baseline_mean:
        signatures.append(f"baseline ~ Normal(mean {_law(s.baseline_mean)}, sd {_law(s.baseline_sd)})")
    title = (
        f"{'Published' if model.published else 'Default'} signatures model: {len(model.series):,} series; "
        f"events {', '.join(model.timeline.slot_names)}. Logs are natural."
    )
    parts = {"Likelihood": likelihood, "Series": series, "Signatures": signatures}
    return "\n".join([title, *(f"{name}\n  " + "\n  ".join(lines) for name, lines in parts.items())])
