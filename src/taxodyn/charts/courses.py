"""What all charts over time share: the axis, the shaded events, and a taxon's counts with its curve."""

from __future__ import annotations

import numpy as np
import pandas as pd

from taxodyn.charts.chart import Axis, Band, Line, Mark, Points, Spans
from taxodyn.charts.palette import EVENTS, FITTED, GREY, GROUPS, INK
from taxodyn.study import Study
from taxodyn.study.tables import cell_text
from taxodyn.study.wording import shown

# For a study that spans up to this many days: the step between ticks, and their form.
_CALENDAR = (
    (2, "6h", "%d %b %H:%M"),
    (10, "D", "%d %b %Y"),
    (70, "7D", "%d %b %Y"),
    (300, "MS", "%b %Y"),
    (1100, "QS", "%b %Y"),
    (np.inf, "YS", "%Y"),
)


def time_unit(study: Study) -> str:
    """The study's unit of time, for a label."""
    return study.time_unit or f"units of {shown(study.time_column)}"


def time_names(study: Study, times: np.ndarray) -> list[str]:
    """Times as the user wrote them: numbers, or dates."""
    if study.time_origin is None:
        return [f"{time:.10g}" for time in times]
    dates = (study.time_origin + pd.to_timedelta(times, unit="D")).round("min")
    return list(dates.strftime("%Y-%m-%d" if (dates == dates.normalize()).all() else "%Y-%m-%d %H:%M"))


def time_axis(study: Study, times: np.ndarray) -> Axis:
    """An axis that frames ``times``, with dates if the study has them."""
    first, last = float(np.min(times)), float(np.max(times))
    margin = (last - first) / 50 or 0.5
    limits = (first - margin, last + margin)
    if study.time_origin is None:
        return Axis(f"Time ({time_unit(study)})", limits)
    step, form = next((step, form) for days, step, form in _CALENDAR if last - first <= days)
    start, end = study.time_origin + pd.to_timedelta(limits, unit="D")
    dates = pd.date_range(start.ceil("6h" if step == "6h" else "D"), end, freq=step)
    dates = dates[:: len(dates) // 7 + 1]
    ticks = ((dates - study.time_origin) / pd.Timedelta(days=1)).tolist()
    return Axis(
        "Date", limits, ticks=ticks, names=list(dates.strftime(form)), origin=study.time_origin.isoformat()
    )


def event_spans(study: Study, subject: str, last: float) -> list[Spans]:
    """A subject's events, each in the colour that it has throughout the study, up to the time ``last``."""
    assert study.events is not None
    name, start, end = (study.events[column].to_numpy() for column in ("event", "start", "end"))
    own = (study.events["subject"].to_numpy() == subject) & (start <= last)
    return [
        Spans(
            start[rows],
            end[rows].clip(max=last),
            colour=EVENTS[place % len(EVENTS)],
            opacity=0.3,
            label=shown(event),
        )
        for place, event in enumerate(pd.unique(name))
        if (rows := own & (name == event)).any()
    ]


def abundance_axis(study: Study, absolute: bool) -> Axis:
    """Shares of the reads or, if ``absolute`` and the study has loads, shares of the load."""
    if absolute and study.load is not None:
        return Axis("Abundance (unit of the load)", log=True)
    return Axis("Share of reads", log=True, percent=True)


def abundance_limits(reads: np.ndarray, scale: np.ndarray, curve: np.ndarray) -> tuple[float, float]:
    """Limits that frame the samples. A curve that sinks far below one read leaves the frame."""
    seen = np.maximum(reads, 0.5) * scale
    low, high = np.nanmin(seen), np.nanmax(seen)
    return max(curve.min(initial=low), low / 4) / 1.6, min(curve.max(initial=high), high * 4) * 1.6


def curve_marks(
    times: np.ndarray, centre: np.ndarray, lower: np.ndarray, upper: np.ndarray, name: str
) -> list[Mark]:
    """A fitted curve in its band."""
    return [
        Band(times, lower, upper, colour=FITTED, opacity=0.2, label="95% interval"),
        Line(times, centre, colour=FITTED, label=name),
    ]


def sample_marks(
    times: np.ndarray, reads: np.ndarray, scale: np.ndarray, groups: pd.Series | None = None
) -> list[Mark]:
    """Samples as abundances, ``scale`` being that of one read. One with no reads is put at half a read."""
    marks: list[Mark] = []
    size = 5 if len(times) < 300 else 3.5
    for label, colour, own in sample_groups(groups, len(times)):
        seen, none = own & (reads > 0), own & (reads == 0)
        marks.append(
            Points(times[seen], (reads * scale)[seen], size=size, colour=colour, opacity=0.7, label=label)
        )
        if none.any():
            label = "no reads" if groups is None else f"{label}, no reads"
            marks.append(
                Points(
                    times[none], scale[none] / 2, "down", size, True, colour=colour, opacity=0.6, label=label
                )
            )
    return marks


def sample_groups(groups: pd.Series | None, samples: int) -> list[tuple[str, str, np.ndarray]]:
    """Each group's label, colour and samples. The rarest of more groups than colours are joined."""
    if groups is None:
        return [("sample", INK, np.ones(samples, bool))]
    named = sorted(groups.value_counts().index[: len(GROUPS)])
    found = [
        (shown(cell_text(name)), colour, (groups == name).to_numpy())
        for name, colour in zip(named, GROUPS, strict=False)
    ]
    rest = ~groups.isin(named).to_numpy()
    return found + [("other or missing", GREY, rest)] * bool(rest.any())
