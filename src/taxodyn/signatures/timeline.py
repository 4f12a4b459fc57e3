"""When each subject met each event, the time scales that the sampling supports, and what it can reveal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from taxodyn.errors import InputError
from taxodyn.signatures.identifiability import ABSENT, QUANTITIES, hidden_by_design

if TYPE_CHECKING:
    from taxodyn.study import Study

MAX_SLOTS = 12
PUBLISHED_RELAXATION_DAYS = (1.0, 45.0)
_DAYS_PER_UNIT = {"second": 1 / 86400, "minute": 1 / 1440, "hour": 1 / 24, "day": 1.0, "week": 7.0}
_DAYS_PER_UNIT |= {"month": 365.25 / 12, "year": 365.25}


@dataclass(frozen=True, eq=False)
class Timeline:
    """The events of a study as arrays. A *slot* is one occurrence of one event.

    Attributes
    ----------
    subjects
        Subject labels, sorted.
    slots
        Columns ``event`` and ``occurrence``, in order of typical start.
    start, end, clock, cutoff
        Times over [subject, slot], infinite where a subject lacks the slot. Relaxation is timed from
        ``clock``, and its transient is dropped from ``cutoff`` on.
    gap
        The usual time between samples just after an event.
    relaxation_bounds
        The shortest and longest relaxation time.
    max_lag
        The longest delay of a response, for each slot.
    origin, span
        For each subject, the start of its first event, held within its samples' times; and the longest
        time over which any subject was sampled.
    sample_subject
        For each sample of the study, the index of its subject.
    samples_before, samples_during, samples_after
        Numbers of samples over [subject, slot].
    hidden
        For ``during``, ``lasting``, ``half_life`` and ``overall`` (the sum of the lasting changes so far),
        the reason over [subject, slot] why the design cannot reveal it; empty text where it can.
    """

    subjects: np.ndarray
    slots: pd.DataFrame
    start: np.ndarray
    end: np.ndarray
    clock: np.ndarray
    cutoff: np.ndarray
    gap: float
    relaxation_bounds: tuple[float, float]
    max_lag: np.ndarray
    origin: np.ndarray
    span: float
    sample_subject: np.ndarray
    samples_before: np.ndarray
    samples_during: np.ndarray
    samples_after: np.ndarray
    hidden: dict[str, np.ndarray]

    @classmethod
    def of(
        cls, study: Study, published: bool = False, relaxation_bounds: tuple[float, float] | None = None
    ) -> Timeline:
        """The timeline of a study.

        Parameters
        ----------
        study
            A study with times and events.
        published
            Follow the published model: no lag, relaxation timed from the first sample after an event and
            dropped when the next starts, and relaxation times of 1 to 45 days.
        relaxation_bounds
            The shortest and longest relaxation time, in the study's unit. By default, half the usual gap
            between samples just after an event and half the usual follow-up.
        """
        if study.times is None:
            raise InputError("Signatures need the time of each sample. Name its column with --time.")
        subjects, sample_subject = np.unique(np.asarray(study.subjects, dtype=str), return_inverse=True)
        times = [np.sort(study.times[sample_subject == index]) for index in range(len(subjects))]
        slots, start, end = _event_arrays(study.events, subjects, np.array([own[0] for own in times]))
        last = np.array([own[-1] for own in times])[:, None]
        gap = _usual_gap(times, start, end)

        before = np.array([np.searchsorted(own, at) for own, at in zip(times, start, strict=True)])
        by_end = np.array([np.searchsorted(own, at, "right") for own, at in zip(times, end, strict=True)])
        after = np.array([len(own) for own in times])[:, None] - by_end

        if published:
            first_after = np.array([np.append(own, np.inf)[i] for own, i in zip(times, by_end, strict=True)])
            clock = np.where(after > 0, first_after, end)
            cutoff = np.where(start[:, None, :] > start[:, :, None], start[:, None, :], np.inf).min(axis=2)
            max_lag = np.zeros(len(slots))
            bounds = _published_bounds(study.time_unit)
        else:
            clock, cutoff = end.copy(), np.full_like(end, np.inf)
            max_lag = np.array([_max_lag(start, end, slot, last[:, 0], gap) for slot in range(len(slots))])
            follow_up = (last - end)[after > 0]
            bounds = (gap / 2, max(float(np.median(follow_up)) / 2 if follow_up.size else 0.0, 2 * gap))
        if relaxation_bounds is not None:
            bounds = (float(relaxation_bounds[0]), float(relaxation_bounds[1]))
            if not 0 < bounds[0] < bounds[1] < np.inf:
                raise InputError(f"relaxation_bounds is {bounds}. Give two positive times, shortest first.")

        # A row's reasons are joined by semicolons, and split there again.
        names = [name.replace(";", ",") for name in _slot_names(slots)]
        reasons = [
            hidden_by_design(own, a, b, gap, names) for own, a, b in zip(times, start, end, strict=True)
        ]
        hidden = {name: np.array([own[name] for own in reasons], dtype=object) for name in QUANTITIES}
        origin = start.min(axis=1).clip([own[0] for own in times], last[:, 0])
        span = max(gap, *(float(own[-1] - own[0]) for own in times))
        return cls(
            subjects, slots, start, end, clock, cutoff, gap, bounds, max_lag, origin, span, sample_subject,
            before, by_end - before, after, hidden,
        )  # fmt: skip

    @property
    def slot_names(self) -> list[str]:
        """A label for each slot: the event's name, numbered if the event repeats."""
        return _slot_names(self.slots)

    @property
    def present(self) -> np.ndarray:
        """Whether each subject has each slot."""
        return np.isfinite(self.start)

    def reveals(self, quantity: str) -> np.ndarray:
        """Whether the design reveals one of the quantities of ``hidden``, over [subject, slot]."""
        return self.hidden[quantity] == ""

    def in_event(self, times: np.ndarray) -> np.ndarray:
        """Whether each sample of the study, given the study's times, was taken during any event."""
        at = times[:, None]
        return ((at >= self.start[self.sample_subject]) & (at <= self.end[self.sample_subject])).any(axis=1)

    def position(self, subject: int | np.ndarray, times: np.ndarray) -> np.ndarray:
        """How much of a series' trend has passed at these times, counting from its first event."""
        return (times - self.origin[subject]) / self.span

    def timing(self, subject: int) -> np.ndarray:
        """One subject's start, end, clock and cutoff, over [slot, 4]."""
        return np.column_stack(
            [self.start[subject], self.end[subject], self.clock[subject], self.cutoff[subject]]
        )

    def change(self, subject: int, times: np.ndarray, *shape: np.ndarray) -> np.ndarray:
        """One subject's curves [..., time], from during, lasting, relaxation time and lag [..., slot]."""
        # Imported here, so that checking a study does not load Numba.
        from taxodyn.signatures.curve import curve_values

        return curve_values(times, self.timing(subject), *shape)

    def table(self) -> pd.DataFrame:
        """A row for each subject and slot: its samples, and what they cannot reveal (``unknown``)."""
        subject, slot = np.nonzero(self.present)
        shown = ("during", "lasting", "half_life")
        return pd.DataFrame(
            {
                "subject": self.subjects[subject],
                "event": self.slots["event"].to_numpy()[slot],
                "occurrence": self.slots["occurrence"].to_numpy()[slot],
                "start": self.start[subject, slot],
                "end": self.end[subject, slot],
                "samples_before": self.samples_before[subject, slot],
                "samples_during": self.samples_during[subject, slot],
                "samples_after": self.samples_after[subject, slot],
                "unknown": join_reasons({name: self.hidden[name][subject, slot] for name in shown}),
            }
        )


def join_reasons(reasons: dict[str, np.ndarray]) -> list[str]:
    """Each row's reasons as one text, such as ``during, lasting: no sample before the event``."""
    rows = list(zip(*reasons.values(), strict=True))
    texts = {}
    for row in set(rows):
        names: dict[str, list[str]] = {}
        for name, reason in zip(reasons, row, strict=True):
            if reason and reason != ABSENT:
                names.setdefault(reason, []).append(name)
        texts[row] = "; ".join(f"{', '.join(hidden)}: {reason}" for reason, hidden in names.items())
    return [texts[row] for row in rows]


def _event_arrays(
    events: pd.DataFrame | None, subjects: np.ndarray, first_sample: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    if events is None or not events["subject"].isin(subjects).any():
        raise InputError(
            "Signatures need at least one event that a sampled subject met. "
            "Give --events a table with the columns subject, event, start and end."
        )
    events = events[events["subject"].isin(subjects)]
    subject = pd.Index(subjects).get_indexer(events["subject"])
    # Timed from each subject's first sample, so that staggered enrolment does not reorder the events.
    typical = events.assign(start=events["start"].to_numpy(float) - first_sample[subject])
    order = typical.groupby(["event", "occurrence"])["start"].median()
    order = order.groupby(level="event").cummax().sort_values(kind="stable").index
    if len(order) > MAX_SLOTS:
        raise InputError(
            f"The events table has {len(order)} events, counting each repeat; the limit is {MAX_SLOTS}. "
            "Write a run of doses as one event from the first dose to the last, give the same treatment the "
            "same name in every subject, or fit part of the study with --from, --to or --where."
        )
    slot = order.get_indexer(pd.MultiIndex.from_frame(events[["event", "occurrence"]]))
    start, end = np.full((2, len(subjects), len(order)), np.inf)
    start[subject, slot], end[subject, slot] = events["start"], events["end"]
    return order.to_frame(index=False), start, end


def _slot_names(slots: pd.DataFrame) -> list[str]:
    repeated = set(slots["event"][slots["occurrence"] > 1])
    return [f"{event} #{n}" if event in repeated else str(event) for event, n in slots.to_numpy()]


def _usual_gap(times: list[np.ndarray], start: np.ndarray, end: np.ndarray) -> float:
    """The median of the first three gaps after each event's end (or its start, if nothing follows it)."""
    near: list[float] = []
    everywhere: list[float] = []
    for own, starts, ends in zip(times, start, end, strict=True):
        distinct = np.unique(own)
        gaps = np.diff(distinct)
        everywhere.extend(gaps)
        for moment in np.where(ends < own[-1], ends, starts):
            if moment < own[-1]:
                first = max(int(np.searchsorted(distinct, moment, "right")) - 1, 0)
                near.extend(gaps[first : first + 3])
    if not everywhere:
        raise InputError(
            "No subject was sampled at two different times, so there is no time series. "
            "Check that --subject and --time name the right columns."
        )
    return float(np.median(near or everywhere))


def _max_lag(start: np.ndarray, end: np.ndarray, slot: int, last: np.ndarray, gap: float) -> float:
    """The event's length and one more gap, or four gaps; within a third of the follow-up.

    It is also within half the way to any other event, or a late response could stand in for that one's.
    """
    followed = start[:, slot] < last
    if not followed.any():
        return 0.0
    edges = np.stack([start, end], axis=-1)[followed]
    own, others = edges[:, slot], np.delete(edges, slot, axis=1).reshape(len(edges), -1)
    with np.errstate(invalid="ignore"):
        apart = np.abs(own[:, :, None] - others[:, None, :])
    nearest = np.where(apart > 0, apart, np.inf).min(axis=(1, 2), initial=np.inf)
    length, follow_up = np.median(own[:, 1] - own[:, 0]), np.median(last[followed] - own[:, 0])
    return float(min(max(length + gap, 4 * gap), follow_up / 3, np.median(nearest) / 2))


def _published_bounds(time_unit: str | None) -> tuple[float, float]:
    """1 to 45 days in the study's unit. Times with no stated unit are read as days, as in the protocol."""
    days = _DAYS_PER_UNIT.get((time_unit or "").lower().removesuffix("s"), 1.0)
    return PUBLISHED_RELAXATION_DAYS[0] / days, PUBLISHED_RELAXATION_DAYS[1] / days
