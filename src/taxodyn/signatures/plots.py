"""Figures of a signatures fit. Each draws on ``ax``, or on a new figure, and returns the axes.

Events are named as in the report: ``antibiotic``, or ``antibiotic #2`` if it repeats. The default is the
first.

>>> from taxodyn.signatures import plots                       # doctest: +SKIP
>>> plots.signature(fit, 2).figure.savefig("signature.pdf")    # doctest: +SKIP
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from taxodyn.charts import courses
from taxodyn.charts.chart import Axis, Band, Cells, Chart, Intervals, Line, Mark, Points, Rule
from taxodyn.charts.labels import in_clade, lowest_names, taxon_labels
from taxodyn.charts.palette import DOWN, FITTED, GREY, GROUPS, INK, PALE, UP
from taxodyn.charts.plot import plot
from taxodyn.errors import InputError
from taxodyn.mcmc.plots import prediction_chart
from taxodyn.signatures import fitted, predictive
from taxodyn.signatures.empirical import subject_blocks
from taxodyn.signatures.responses import LN2, SURE
from taxodyn.signatures.scores import WHOLE_STUDY
from taxodyn.study.wording import counted, listed, no_such, shown

if TYPE_CHECKING:
    from taxodyn.signatures.fit import SignaturesFit

SCORE_TITLES = {
    "signatures": ("Number of signatures", "Signatures"),
    "sd2": ("Variety of responses (SD2)", "Effective signatures per 100 series"),
    "sd1_level": ("Series that settle at a new level (SD1)", "Share of series"),
    "sd1_relaxation": ("Series whose pace of recovery changes (SD1)", "Share of series"),
    "sd3": ("How far subjects differ (SD3)", "1 = no signature in common"),
}
_MEMBER_CURVES = 12
_HEAT_REACH = 5.0


@plot
def signature(fit: SignaturesFit, number: int = 1, subject: str | None = None) -> Chart:
    """A consensus signature with its band, its commonest members and the events of one subject."""
    charts = signature_charts(fit, subject)
    if number not in charts:
        raise InputError(f"In this fit {no_such('signature', str(number), charts)}")
    return charts[number]


def signature_charts(fit: SignaturesFit, subject: str | None = None) -> dict[int, Chart]:
    """The chart of every `signature`, by number."""
    shapes = [np.median(fit.thinned(name), axis=0) for name in fitted.SHAPE]
    by_abundance = fit.series.sort_values("mean_share", ascending=False, kind="stable")
    members_of = by_abundance.groupby("signature").groups
    short_names = lowest_names(fit.study)[fit.series["taxon"]].to_numpy()
    charts = {}
    for number, curve in fit.signature_curves(subject).groupby("signature"):
        times, owner = curve["time"].to_numpy(), fit.subject_index(curve["subject"].iloc[0])
        members = members_of[number].to_numpy()
        met = (fit.timeline.present[fit.series_subject[members]] >= fit.timeline.present[owner]).all(axis=1)
        own = fit.timeline.change(owner, times, *(shape[members[met][:_MEMBER_CURVES]] for shape in shapes))
        lower, centre, upper = (curve[name].to_numpy() for name in ("lower", "log2_change", "upper"))
        marks: list[Mark] = [
            Rule("level"),
            Band(times, lower, upper, colour=FITTED, opacity=0.16, label="95% of members"),
            *(Line(times, line / LN2, 0.7, colour=GREY, opacity=0.6, label="a member") for line in own),
            Line(times, centre, 2.0, colour=FITTED, label="signature"),
        ]
        low, high = min(lower.min(), -1), max(upper.max(), 1)
        named = listed(pd.unique(short_names[members]), 2)
        subjects = counted(len(np.unique(fit.series_subject[members])), "subject")
        charts[int(number)] = timeline_chart(
            fit,
            owner,
            Axis("Change (log₂)", (low - (high - low) / 20, high + (high - low) / 20)),
            marks,
            f"Signature {number}: {counted(len(members), 'series')} in {subjects}\n{named}",
        )
    return charts


def timeline_chart(fit: SignaturesFit, subject: int, y: Axis, marks: list[Mark], title: str) -> Chart:
    """Marks over the time that a subject was followed, with its events shaded."""
    assert fit.study.times is not None
    timeline, times = fit.timeline, fit.study.times[fit.timeline.sample_subject == subject]
    windows = {}
    for name, start, end in zip(
        timeline.slot_names, timeline.start[subject], timeline.end[subject], strict=True
    ):
        if start < times.max():
            end = min(end, times.max())
            reach = max(end - start, 5 * timeline.gap)
            windows[f"Around {shown(name)}"] = (
                max(start - 1.5 * reach, times.min()),
                min(end + 4 * reach, times.max()),
            )
    spans = courses.event_spans(fit.study, timeline.subjects[subject], times.max())
    return Chart(courses.time_axis(fit.study, times), y, [*spans, *marks], title, 0.55, windows)


@plot
def series(fit: SignaturesFit, subject: str, taxon: str) -> Chart:
    """One taxon's samples in one subject, with its fitted response."""
    curve, observed = fit.curve(subject, taxon), fit.observed(subject, taxon)
    times, reads = observed["time"].to_numpy(), observed["reads"].to_numpy()
    scale = fitted.abundance_scale(fit)[fit.study.samples.index.get_indexer(observed["sample"])]
    at, *band = curve[["time", "abundance", "abundance_lower", "abundance_upper"]].to_numpy().T
    y = replace(
        courses.abundance_axis(fit.study, True), limits=courses.abundance_limits(reads, scale, band[0])
    )
    marks = [
        *courses.curve_marks(at, band[0], band[1], band[2], "fitted response"),
        *courses.sample_marks(times, reads, scale),
    ]
    title = f"{taxon_labels(fit.study)[str(taxon)]} in {shown(subject)}"
    return timeline_chart(fit, fit.subject_index(subject), y, marks, title)


@plot
def heat_map(fit: SignaturesFit, subject: str | None = None) -> Chart:
    """A subject's series, grouped by signature: each sample's reads against the series' fitted baseline."""
    charts = heat_map_charts(fit)
    name = next(iter(charts)) if subject is None else str(subject)
    if name not in charts:
        raise InputError(f"Among those with series {no_such('subject', name, charts)}")
    return charts[name]


def heat_map_charts(fit: SignaturesFit) -> dict[str, Chart]:
    """The chart of every `heat_map`, by subject."""
    assert fit.study.times is not None
    level, offset = np.median(fit.thinned("level"), axis=0), fit.constants["offset"].to_numpy()
    signature, share = fit.series["signature"].to_numpy(), fit.series["mean_share"].to_numpy()
    charts = {}
    for subject, rows, samples, counts in subject_blocks(fit.study, fit.series_names, fit.timeline):
        order = np.lexsort((-share[rows], signature[rows]))
        rows, times, name = rows[order], fit.study.times[samples], str(fit.timeline.subjects[subject])
        # Half a read on both sides leaves no reads, where next to none were expected, as no change.
        change = np.log2((counts[order] + 0.5) / (np.exp(level[rows, None] + offset[samples]) + 0.5))
        numbers, first, size = np.unique(signature[rows], return_index=True, return_counts=True)
        named = size >= len(rows) / 40
        marks: list[Mark] = [
            Cells(change.clip(-_HEAT_REACH, _HEAT_REACH), _HEAT_REACH, "Change from baseline (log₂)"),
            *(
                Rule("level", row - 0.5, width=1.3, colour=INK)
                for row in np.union1d(first[named], (first + size)[named])[1:]
            ),
        ]
        for spans in courses.event_spans(fit.study, name, times[-1]):
            start, end = np.searchsorted(times, spans.start), np.searchsorted(times, spans.end, "right")
            marks.append(replace(spans, start=start - 0.5, end=end - 0.5, strip=True, opacity=0.9))
        ticks = np.arange(0, len(times), -(-len(times) // (14 if fit.study.time_origin is None else 6)))
        x = courses.time_axis(fit.study, times).label + ", one column for each sample"
        charts[name] = Chart(
            Axis(x, (-0.5, len(times) - 0.5), ticks=ticks, names=courses.time_names(fit.study, times[ticks])),
            Axis(
                "Signature, one row for each series",
                (len(rows) - 0.5, -0.5),
                ticks=(first + (size - 1) / 2)[named],
                names=list(map(str, numbers[named])),
                taxa=list(fit.series["taxon"].to_numpy()[rows]),
            ),
            marks,
            f"Subject {shown(name)}",
        )
    return charts


@plot
def hits(
    fit: SignaturesFit, event: str | None = None, clade: str | None = None, most: int | None = 25
) -> Chart:
    """The hit of the ``most`` commonest taxa, or of those in a clade: in each subject, and pooled."""
    name, pooled = _rows_of(fit, fit.taxa, event)
    pooled = pooled.dropna(subset="log2_during").set_index("taxon")
    taxa = fit.series.groupby("taxon")["mean_share"].sum().sort_values(ascending=False, kind="stable").index
    taxa = taxa[taxa.isin(pooled.index) & in_clade(fit.study, clade)[taxa].to_numpy()][:most]
    if taxa.empty:
        return Chart.empty(name, "No hit is known.")
    own = _rows_of(fit, fit.responses, event)[1].dropna(subset="log2_during")
    own, pooled, rows = own[own["taxon"].isin(taxa)], pooled.loc[taxa], np.arange(len(taxa))
    marks = [
        Rule("upright"),
        Intervals(
            pooled["log2_during_lower"],
            pooled["log2_during_upper"],
            rows,
            1.2,
            colour=PALE,
            label="95% interval",
        ),
        Points(
            own["log2_during"],
            taxa.get_indexer(own["taxon"]),
            size=5,
            names=[f"Subject {subject}" for subject in own["subject"]],
            colour=FITTED,
            opacity=0.55,
            label="one subject",
        ),
        Points(pooled["log2_during"], rows, "diamond", 6, label="pooled over subjects"),
    ]
    low, high = min(own["log2_during"].min(), 0), max(own["log2_during"].max(), 0)
    x = Axis("Change during the event (log₂)", (low - 2, high + 2))
    return Chart(x, Axis.of(list(taxon_labels(fit.study)[taxa]), list(taxa)), marks, name)


@plot
def hit_and_lasting(fit: SignaturesFit, event: str | None = None) -> Chart:
    """Each series' change during an event against the change that lasts."""
    name, rows = _rows_of(fit, fit.responses, event)
    rows = rows.dropna(subset=["log2_during", "log2_lasting"])
    if rows.empty:
        return Chart.empty(name, "No series has both changes known.")
    sure, labels = rows["p_lasting"] >= SURE, taxon_labels(fit.study)
    marks: list[Mark] = [Rule("level"), Rule("upright"), Rule("diagonal", dashed=True, label="no recovery")]
    for own, shape, colour, label in (
        (rows[~sure], "circle", GREY, "no clear lasting change"),
        (rows[sure & (rows["log2_lasting"] < 0)], "down", DOWN, "ends lower"),
        (rows[sure & (rows["log2_lasting"] > 0)], "up", UP, "ends higher"),
    ):
        if len(own):
            x, y, names = own["log2_during"], own["log2_lasting"], _series_labels(own, labels)
            marks.append(
                Points(
                    x,
                    y,
                    shape,
                    names=list(names),
                    taxa=list(own["taxon"]),
                    colour=colour,
                    opacity=0.6,
                    label=label,
                )
            )
    values = rows[["log2_during", "log2_lasting"]].to_numpy()
    limits = (min(values.min(), 0) - 1, max(values.max(), 0) + 1)
    return Chart(
        Axis("Change during the event (log₂)", limits),
        Axis("Lasting change (log₂)", limits),
        marks,
        name,
        0.8,
    )


@plot
def half_lives(fit: SignaturesFit, event: str | None = None) -> Chart:
    """The cumulative distribution of the half-lives of recovery from an event, in all and by subject."""
    name, rows = _rows_of(fit, fit.responses, event)
    rows = rows.dropna(subset="half_life")
    if rows.empty:
        return Chart.empty(name, "No half-life is known.")
    low, high = (LN2 * bound for bound in fit.timeline.relaxation_bounds)
    grid = np.geomspace(low / 1.05, high * 1.05, 120)

    def reached(own: pd.DataFrame) -> np.ndarray:
        return np.searchsorted(np.sort(own["half_life"]), grid, "right") / len(own)

    marks: list[Mark] = [Rule("level", 0.5, dashed=True)]
    if (subjects := len(fit.timeline.subjects)) > 1:
        for subject, own in rows.groupby("subject"):
            colour, label = GREY, "one subject"
            if subjects <= 6:
                colour, label = GROUPS[fit.subject_index(subject)], f"subject {shown(subject)}"
            marks.append(Line(grid, reached(own), 1.2, colour=colour, opacity=0.8, label=label))
    marks.append(Line(grid, reached(rows), 2.2, label="all series"))
    x = Axis(f"Half-life ({courses.time_unit(fit.study)})", (grid[0], grid[-1]), log=True)
    y = Axis("Series at least this fast", (0, 1.02), percent=True)
    return Chart(x, y, marks, f"{name}: {counted(len(rows), 'series')}")


@plot
def diversity(fit: SignaturesFit, score: str = "sd2") -> Chart:
    """One score of ``scores.tsv`` for each subject and for the whole study, with its interval."""
    if score not in SCORE_TITLES:
        raise InputError(f"In this fit {no_such('score', score, SCORE_TITLES)}")
    table = fit.scores[fit.scores["score"] == score]
    rows, (title, label) = np.arange(len(table)), SCORE_TITLES[score]
    names = [*map(shown, table["subject"].iloc[:-1]), WHOLE_STUDY]
    marks = [
        Intervals(table["lower"], table["upper"], rows, colour=FITTED),
        Points(table["median"], rows, size=7, colour=FITTED),
    ]
    top = 1.08 * table["upper"].max() if score in ("signatures", "sd2") else 1.02
    return Chart(
        Axis(label, (0, top), percent=score.startswith("sd1")),
        Axis.of(names),
        marks,
        title,
        row_height=18 if len(names) < 20 else 13,
    )


@plot
def enrichment(fit: SignaturesFit, q_value: float = 0.05, most: int | None = 20) -> Chart:
    """The ``most`` clearly over-represented lineages: members of a signature, against those expected."""
    table = fit.enrichment[fit.enrichment["q_value"] <= q_value].iloc[:most]
    if table.empty:
        return Chart.empty("", "No lineage is over-represented.")
    table, rows = table.sort_values("signature", kind="stable"), np.arange(len(table))
    names = [f"Sig. {r.signature}: {shown(r.lineage, 36)} ({shown(r.rank)})" for r in table.itertuples()]
    marks = [
        Intervals(table["expected"], table["members"], rows, colour=PALE),
        Points(table["expected"], rows, size=7, hollow=True, colour=GREY, label="expected by chance"),
        Points(
            table["members"],
            rows,
            size=8,
            names=[f"q = {q:.2g}" for q in table["q_value"]],
            colour=UP,
            label="found",
        ),
    ]
    label = f"{'Series' if fit.published else 'Taxa'} of the lineage in the signature"
    top = table["members"].max()
    return Chart(Axis(label, (-0.02 * top, 1.05 * top)), Axis.of(names), marks)


@plot
def predictive_check(fit: SignaturesFit, statistic: str = "zeros") -> Chart:
    """Each series' ``zeros`` or ``variance``, against the mean of series simulated from the fit."""
    return predictive_charts(fit, (statistic,))[0]


def predictive_charts(fit: SignaturesFit, statistics: tuple[str, ...] = ("zeros", "variance")) -> list[Chart]:
    """Several charts of `predictive_check`, from one simulation."""
    checks = predictive.predictive_checks(fit)
    names = _series_labels(checks, taxon_labels(fit.study))
    return [prediction_chart(checks, statistic, names) for statistic in statistics]


def _series_labels(rows: pd.DataFrame, labels: pd.Series) -> pd.Series:
    return rows["taxon"].map(labels) + " in " + rows["subject"]


def _rows_of(fit: SignaturesFit, table: pd.DataFrame, event: str | None) -> tuple[str, pd.DataFrame]:
    """An event's name, and its rows of a table."""
    names = fit.timeline.slot_names
    if event is not None and event not in names:
        raise InputError(f"In this fit {no_such('event', event, names)}")
    slot = 0 if event is None else names.index(event)
    name, occurrence = fit.timeline.slots.iloc[slot]
    return shown(names[slot]), table[(table["event"] == name) & (table["occurrence"] == occurrence)]
