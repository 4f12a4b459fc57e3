"""The report of a regression."""

from __future__ import annotations

import numpy as np

from taxodyn.regression import plots
from taxodyn.regression.fit import MISFIT_TAIL, RegressionFit
from taxodyn.regression.summary import CALL_LEVEL
from taxodyn.report import frame, methods
from taxodyn.report.lookup import regression_lookup
from taxodyn.report.page import Column, Figure, Lookup, Page, Section, Table
from taxodyn.study.tables import cell_text
from taxodyn.study.wording import shown

WORDS = {
    "term": "One comparison that the formula asks for. diet[fibre] is that level of diet against its "
    "reference level. A number's effect is for a rise of one standard deviation, which the findings give in "
    "its own units.",
    "effect": "The change in a taxon that goes with a term, the other terms held fixed. It is an "
    "association, and shows cause only if the design does.",
}
_CALLED = (
    "Reported as affected. Of the effects called for a term, at most {level:.0%} are expected {error}. The "
    "q-value is the lowest such rate at which an effect would be called."
)
_SHARES = {"affected": "Taxa moved", "positive": "Of those, higher"}
_RELATIVE = (
    "Changes are relative to the typical taxon. Reads cannot show a change that is common to all taxa, so "
    "most are taken as unchanged. One taxon's bloom does not make the rest look depleted."
)
_ABSOLUTE = "Changes are in absolute abundance: each taxon's share of the reads times the total load."
_MAP_ROWS, _INTERVAL_ROWS = 30, 25
_TERM = Column("term", "Term")


def page_of(fit: RegressionFit) -> Page:
    """The whole report."""
    caption = "Each point is a sample; one with no reads of the taxon is drawn at half a read."
    if plots.is_one_series(fit):
        caption += (
            " The grey line is the whole model's fit. The blue one is the trend that remains with the terms "
            "held at their averages."
        )
    elif fit.study.times is not None:
        caption += (
            " The line is the course that all subjects share, for a typical subject with the other terms at "
            "their averages."
        )
    if fit.study.times is not None and "absence" in fit.posterior:
        caption += " Fitted values are for where the taxon is present."
    error = "to be absent or to go the other way" if _has_zeros(fit) else "to go the other way"
    lookup = Section("lookup", "Look up a taxon", [], [Lookup(caption, regression_lookup(fit), "effects")])
    return frame.fit_page(
        fit,
        title=f"Effects of {shown(fit.formula, 120)}",
        facts=[*frame.study_facts(fit), frame.fact(len(fit.terms), "term")],
        findings=fit.findings(),
        scale=_RELATIVE if fit.study.load is None else _ABSOLUTE,
        words=WORDS | {"called": _CALLED.format(level=CALL_LEVEL, error=error)},
        sections=[_effects(fit), lookup, _terms(fit)],
        predictions=frame.prediction_figure(
            [plots.predictive_check.chart(fit, statistic) for statistic in ("zeros", "variance")],
            "Each point is a taxon: what was observed, against the mean of data simulated from the fit. "
            f"Those beyond {1 - MISFIT_TAIL:.1%} of the simulations are marked.",
        ),
        methods=methods.regression_methods(fit),
        references=[methods.SHULER, methods.VEHTARI],
    )


def _has_zeros(fit: RegressionFit) -> bool:
    """Whether the prior lets an effect be exactly zero."""
    return bool(fit.settings["prior"] != "laplace")


def _effects(fit: RegressionFit) -> Section:
    terms, effects = list(fit.terms["term"]), fit.effects
    rows = effects.iloc[np.lexsort((-effects["log2_fold_change"].abs(), effects["q_value"]))]
    blocks: list[Figure | Table] = [
        Figure(
            "effect_map",
            "The most clearly affected taxa",
            "Colour gives the direction and size of each effect: blue is lower, and orange is higher. A "
            f"triangle marks an effect that is called, at a q-value of {CALL_LEVEL:.0%}. Taxa with the most "
            "calls come first.",
            [plots.effect_map.chart(fit, most=None)],
            rows=_MAP_ROWS,
            for_files=lambda: [plots.effect_map.chart(fit, most=_MAP_ROWS)],
        ),
        Figure(
            "intervals",
            "One term's effects, the surest first",
            "An estimate averages over the chance that there is no effect, so an uncertain one is drawn "
            "towards 0, and its interval may end exactly there."
            if _has_zeros(fit)
            else "The prior draws an uncertain estimate towards 0, but takes no effect to be exactly 0.",
            [plots.intervals.chart(fit, term, most=None) for term in terms],
            choose="Term",
            rows=_INTERVAL_ROWS,
            for_files=lambda: [plots.intervals.chart(fit, term, most=_INTERVAL_ROWS) for term in terms],
        ),
        Table(
            "effects",
            "Every effect",
            "Means with 95% intervals, and the probabilities that the taxon is lower, unaffected and higher. "
            f"An effect is called if its q-value, q, is at most {CALL_LEVEL}.",
            rows.assign(bounded=rows["bounded"].replace("both sides", "")),
            [
                *(Column("taxon", "Taxon", "taxon"), _TERM),
                Column("log2_fold_change", "Change (log₂)", "number", ("lower", "upper")),
                Column("p_negative", "P(lower)", "probability"),
                Column("p_zero", "P(none)", "probability"),
                Column("p_positive", "P(higher)", "probability"),
                *(Column("q_value", "q", "probability"), frame.CONVERGED),
                Column("bounded", "The data bound it", "note"),
            ],
        ),
    ]
    return Section("effects", "Effects", [], blocks)


def _terms(fit: RegressionFit) -> Section:
    # A share that the prior fixes is not monitored, and is no finding.
    learned = [share for share in _SHARES if f"share_{share}" in fit.checks]
    blocks: list[Figure | Table] = [
        Figure(
            "shares",
            "How much of the community each term moves",
            "With 95% intervals. These shares count effects that are too uncertain to call one by one.",
            [plots.shares.chart(fit, share) for share in learned],
            columns=2,
        ),
        Figure(
            "simplex",
            "How sure each effect is",
            "Each point is a taxon, nearer to a corner the more probable that answer is. Taxa in a corner "
            "are settled; for those along an edge or in the middle, the data cannot decide.",
            [plots.simplex.chart(fit, term) for term in fit.terms["term"]],
            columns=4,
        ),
        Table(
            "terms",
            "The terms",
            'A number\'s effect is for a rise of "per" in its own units.'
            + " Shares have 95% intervals." * bool(learned),
            fit.terms,
            [
                *(_TERM, Column("reference", "Against"), Column("per", "Per", "number")),
                *(Column("taxa_down", "Called lower", "whole"), Column("taxa_up", "Called higher", "whole")),
                *(Column.estimate(f"share_{share}", _SHARES[share], "percent") for share in learned),
                frame.CONVERGED,
            ],
        ),
    ]
    if len(fit.imputed):
        blocks.append(_imputed(fit))
    return Section("terms", "Terms", [], blocks)


def _imputed(fit: RegressionFit) -> Table:
    texts = fit.imputed.astype(object).map(cell_text)
    rows = texts.assign(
        probability=fit.imputed["probability"].astype(float),
        interval=(texts["lower"] + " to " + texts["upper"]).where(texts["lower"] != "", ""),
    )
    return Table(
        "imputed",
        "Missing values",
        "The model tries values for each gap as it samples, so the effects carry that uncertainty. An "
        "estimate is a category's likeliest level, or a number's median.",
        rows,
        [
            *(Column("covariate", "Covariate"), Column("sample", "Sample"), Column("value", "Estimate")),
            Column("probability", "Its probability", "probability"),
            Column("interval", "95% interval", "note"),
        ],
    )
