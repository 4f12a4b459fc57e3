"""The report of a signatures fit."""

from __future__ import annotations

import pandas as pd

from taxodyn.charts.courses import time_unit
from taxodyn.charts.labels import taxon_labels
from taxodyn.report import frame, methods
from taxodyn.report.lookup import signature_lookup
from taxodyn.report.page import Column, Figure, Lookup, Page, Section, Table
from taxodyn.signatures import plots
from taxodyn.signatures.fit import SignaturesFit
from taxodyn.signatures.groups import COMMUNITY
from taxodyn.signatures.identifiability import RESPONSE_WORDS
from taxodyn.signatures.predictive import REPLICATES
from taxodyn.signatures.responses import NOTABLE_LOG2, SURE
from taxodyn.study.wording import listed

WORDS = {
    "series": "One taxon in one subject, followed over time.",
    "hit": "The change in a series while an event lasts, from where it stood before.",
    "half-life": "The time in which a series covers half the way from its hit to where it settles.",
    "lasting change": "Where a series settles after an event, from where it stood before. 0 is a full "
    "return.",
    "signature": "A shape of response that several series share. The model finds the shapes, and how many "
    "there are, so that a noisy series can borrow strength from others that behave like it.",
}
_TAXON, _EVENT = Column("taxon", "Taxon", "taxon"), Column("slot", "Event")
_UNKNOWN = Column("unknown", "Why a cell is empty", "note")
_ROWS = 25


def page_of(fit: SignaturesFit) -> Page:
    """The whole report."""
    lookup = Lookup(
        "Each point is a sample; one with no reads of the taxon is drawn at half a read. The line is the "
        "fitted response to the events alone, so samples also scatter and wander around it. A subject is "
        "shown if the taxon passed the filter there.",
        signature_lookup(fit),
        "responses",
    )
    return frame.fit_page(
        fit,
        title=f"Responses to {listed(dict.fromkeys(fit.timeline.slots['event']), 4)}",
        facts=[*frame.study_facts(fit), frame.fact(len(fit.series), "series")],
        findings=[sentence for sentence in fit.findings() if sentence != fit.scale],
        scale=fit.scale,
        words=WORDS,
        sections=[
            _responses(fit),
            Section("lookup", "Look up a taxon", [], [lookup]),
            _signatures(fit),
            *_subjects(fit),
        ],
        predictions=frame.prediction_figure(
            plots.predictive_charts(fit),
            f"Each point is a series: what was observed, against the mean of {REPLICATES} series simulated "
            f"from the fit. Those beyond all {REPLICATES} are marked, as up to {2 / (REPLICATES + 1):.0%} "
            "would be by chance.",
        ),
        methods=methods.signatures_methods(fit),
        references=[methods.GERBER, methods.VEHTARI],
    )


def _with_slots(fit: SignaturesFit, table: pd.DataFrame) -> pd.DataFrame:
    """``table`` with each event's name as ``slot``, and its reasons in the page's words."""
    if "unknown" in table:
        plain = {rf"\b{name}(?=[,:])": words for name, words in RESPONSE_WORDS.items()}
        table = table.assign(unknown=table["unknown"].replace(plain, regex=True))
    return table.merge(fit.timeline.slots.assign(slot=fit.timeline.slot_names), how="left")


def _response_columns(fit: SignaturesFit) -> list[Column]:
    return [
        Column.estimate("log2_during", "Hit (log₂)"),
        Column.estimate("half_life", f"Half-life ({time_unit(fit.study)})"),
        Column.estimate("log2_lasting", "Lasting change (log₂)"),
    ]


def _commonest_first(fit: SignaturesFit, table: pd.DataFrame) -> pd.DataFrame:
    share = fit.series.groupby("taxon")["mean_share"].sum()
    return _with_slots(fit, table).sort_values("taxon", key=lambda taxa: -taxa.map(share), kind="stable")


def _responses(fit: SignaturesFit) -> Section:
    events = fit.timeline.slot_names
    columns = 3 if len(events) == 3 or len(events) > 4 else 2
    lag = [Column("lag", f"Lag ({time_unit(fit.study)})", "number")] * methods.has_lag(fit)
    blocks: list[Figure | Table] = [
        Figure(
            "hits",
            "How hard the commonest taxa were hit",
            "Left of the line a taxon fell, and right of it the taxon rose. The interval of the mean is wide "
            "when subjects are few or disagree, and may run out of the frame.",
            [plots.hits.chart(fit, event, most=None) for event in events],
            choose="Event",
            rows=_ROWS,
            for_files=lambda: [plots.hits.chart(fit, event, most=_ROWS) for event in events],
        ),
        Figure(
            "hit_and_lasting",
            "Hit and lasting change",
            "Each point is a series. Those on the level line returned to where they were; those on the "
            "dashed line stayed where the event put them. Coloured series have a lasting change with "
            f"probability at least {SURE}.",
            [plots.hit_and_lasting.chart(fit, event) for event in events],
            columns,
        ),
        Figure(
            "half_lives",
            "How fast series recovered",
            "Of the series whose half-life is known, the share with one this short or shorter. A line "
            "crosses 50% at the median. The sampling sets the ends of the axis, so a jump at the left means "
            "recovery faster than the samples can follow.",
            [plots.half_lives.chart(fit, event) for event in events],
            columns,
        ),
        Table(
            "responses",
            "Every series' response",
            "Medians with 95% intervals, the commonest taxa first. P(lasting) is the probability of a "
            f"lasting change beyond {NOTABLE_LOG2} either way.",
            _commonest_first(fit, fit.responses),
            [
                *(_TAXON, Column("subject", "Subject"), _EVENT, *_response_columns(fit)),
                *(Column("p_lasting", "P(lasting)", "probability"), *lag, frame.CONVERGED, _UNKNOWN),
            ],
        ),
    ]
    if len(fit.timeline.subjects) > 1:
        counts = [
            Column("subjects", "Subjects", "whole"),
            Column("during_down", "Fell in", "whole"),
            Column("during_up", "Rose in", "whole"),
        ]
        unit = fit.settings.get("unit")
        blocks.append(
            Table(
                "taxa",
                "Each taxon, over subjects",
                "Means over the subjects in which a response is known, with 95% intervals"
                + (f"; subjects of one {unit} count as one" if unit else "")
                + f". A taxon fell or rose in a subject if its hit there is beyond {NOTABLE_LOG2}.",
                _commonest_first(fit, fit.taxa),
                [_TAXON, _EVENT, *counts, *_response_columns(fit), frame.CONVERGED],
            )
        )
    return Section("responses", "Responses", [], blocks)


def _signatures(fit: SignaturesFit) -> Section:
    labels = taxon_labels(fit.study)
    by_abundance = fit.series.sort_values("mean_share", ascending=False, kind="stable")
    members = by_abundance.groupby("signature")["taxon"].agg(lambda taxa: listed(labels[taxa.unique()], 4))
    blocks: list[Figure | Table] = [
        Figure(
            "signatures",
            "The signatures, largest first",
            "Change from the baseline. Each is drawn on the events of one subject that carries it. The band "
            "holds both the uncertainty and the differences between members; grey lines are its twelve "
            "commonest members.",
            list(plots.signature_charts(fit).values()),
            columns=3,
        ),
        Table(
            "signatures",
            "What each signature does, and who is in it",
            "The response of a member picked at random, with its 95% interval.",
            _with_slots(fit, fit.signatures).assign(members=lambda rows: rows["signature"].map(members)),
            [
                *(Column("signature", "Signature", "whole"), Column("series", "Series", "whole"), _EVENT),
                *(
                    Column("pattern", "Pattern"),
                    *_response_columns(fit),
                    Column("members", "Commonest members", "note"),
                ),
            ],
        ),
        Figure(
            "heat_map",
            "The data, by signature",
            "Each sample's reads against the series' fitted baseline: blue is less, and orange is more. Rows "
            "of one signature should look alike. The bars above mark the samples taken during each event.",
            list(plots.heat_map_charts(fit).values()),
            choose="Show",
        ),
    ]
    if fit.study.taxonomy is not None:
        blocks.append(
            Figure(
                "enrichment",
                "Lineages that gather in a signature",
                "Up to twenty of the clearest, at a false-discovery rate of 5%. enrichment.tsv has every "
                "test.",
                [plots.enrichment.chart(fit)],
            )
        )
    text = (
        "Signatures summarise the responses; they are not sharp classes. The grouping is itself uncertain, "
        "and this is the one that best represents the fit. A series' own numbers do not depend on it."
    )
    return Section("signatures", "Signatures", [text], blocks)


def _subjects(fit: SignaturesFit) -> list[Section]:
    needs = {"sd1_relaxation": len(fit.timeline.slots), "sd3": len(fit.timeline.subjects)}
    blocks: list[Figure | Table] = [
        Figure(
            "diversity",
            "How varied each subject's responses are",
            'The signature-diversity scores of Gerber et al. (2012), with 95% intervals; "all" is the whole '
            "study. "
            "SD1 counts any change that the model switches on, however small. SD2 is high when a subject's "
            "taxa respond in many different ways. SD3 is about one over the number of subjects if they share "
            "every signature.",
            [plots.diversity.chart(fit, score) for score in plots.SCORE_TITLES if needs.get(score, 2) > 1],
            columns=3,
        )
    ]
    if fit.groups is not None:
        rows = _with_slots(fit, fit.groups).sort_values("p_value", kind="stable")
        blocks.append(
            Table(
                "groups",
                f"Differences by {fit.settings['group']}",
                "The first group less the second; for half-lives, the log₂ of their ratio. Rows for "
                f"{COMMUNITY} compare the mean size of the changes, whichever way they go. p is from "
                "shuffling the units between the groups, and q is its false-discovery rate.",
                rows.assign(quantity=rows["quantity"].map(RESPONSE_WORDS)),
                [
                    *(
                        _TAXON,
                        _EVENT,
                        Column("quantity", "Response"),
                        Column("group", "Group"),
                        Column("versus", "Against"),
                    ),
                    Column("log2_difference", "Difference (log₂)", "number", ("lower", "upper")),
                    *(Column("p_value", "p", "probability"), Column("q_value", "q", "probability")),
                    *(frame.CONVERGED, _UNKNOWN),
                ],
            )
        )
    return [Section("subjects", "Subjects", [], blocks)]
