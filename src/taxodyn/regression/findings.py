"""What a regression found, in plain sentences."""

from typing import TYPE_CHECKING

import pandas as pd

from taxodyn.charts.labels import taxon_labels
from taxodyn.regression.summary import CALL_LEVEL, term_title
from taxodyn.study.wording import counted, listed, shown

if TYPE_CHECKING:
    from taxodyn.regression.fit import RegressionFit

_NAMED = 3
# In log2: a change in the typical taxon's share that a reader must be told of.
_NOTABLE = 0.5


def regression_findings(fit: "RegressionFit") -> list[str]:
    """One sentence on the calls, one per term, then whatever qualifies them."""
    labels, terms = taxon_labels(fit.study), fit.terms
    calls = fit.calls().assign(taxon=lambda rows: rows["taxon"].map(labels))
    scale = "Changes are relative to the typical taxon: reads cannot show a change common to all."
    if fit.study.load is not None:
        scale = "Changes are in absolute abundance, by the measured loads."
    rate = f"at a false-discovery rate of {CALL_LEVEL:.0%}"
    if fit.settings["prior"] == "laplace":
        rate = f"with {CALL_LEVEL:.0%} of signs wrong (a Laplace prior cannot count false discoveries)"
    responding = calls["taxon"].nunique()
    said = [
        f"{responding:,} of {counted(len(fit.study.taxa), 'taxon')} "
        f"{'responds' if responding == 1 else 'respond'} to some term, {rate} within each term. {scale}"
    ]
    if "absence" in fit.posterior:
        said.append(
            "An effect is a change in a taxon's abundance where it is present, or its loss altogether. "
            "A change only in how often it is present is not one; to count that too, "
            'set absence = "none" in --settings.'
        )
    said += [_term_sentence(term, calls[calls["term"] == term["term"]]) for _, term in terms.iterrows()]
    if fit.study.load is None:
        said += [_typical_sentence(term) for _, term in terms.iterrows() if _moves_typical(term)]
    open_ended = fit.effects.loc[fit.effects["bounded"] != "both sides", ["taxon", "term"]]
    if len(open_ended):
        said.append(
            f"The data bound the size of {counted(len(open_ended), 'effect')} on one side only, or on "
            "neither, because the taxon has no reads in one of the groups compared; the prior sets the rest: "
            f"{listed((f'{labels[taxon]} ({term})' for taxon, term in open_ended.to_numpy()), 5)}."
        )
    if len(misfits := fit.predictive_checks.query("misfit != ''")):
        said.append(
            f"The model does not reproduce the zeros or the variance of {counted(len(misfits), 'taxon')}; "
            f"take their effects with care: {listed(labels[misfits['taxon']], 8)}."
        )
    return said + fit.design_notes


def _moves_typical(term: pd.Series) -> bool:
    return bool(term["log2_common_lower"] > _NOTABLE or term["log2_common_upper"] < -_NOTABLE)


def _typical_sentence(term: pd.Series) -> str:
    change = term["log2_common"]
    return (
        f"With {term['term']}, the typical taxon's own share of the reads is {2 ** abs(change):,.1f} times "
        f"{'higher' if change > 0 else 'lower'}. That is set aside, for reads cannot tell whether most taxa "
        "changed or a few abundant ones did; --load can."
    )


def _term_sentence(term: pd.Series, calls: pd.DataFrame) -> str:
    subject = term_title(term)
    if calls.empty:
        return f"{subject}: no taxon is clearly affected."
    sentence = f"{subject}: {counted(term['taxa_up'], 'taxon')} up and {term['taxa_down']:,} down."
    if term["type"] in ("spline", "season"):
        return f"{subject}: it shapes the course of {counted(len(calls), 'taxon')}."
    largest = calls.loc[calls["log2_fold_change"].abs().nlargest(_NAMED).index]
    changes = [
        f"{shown(taxon)} ({2 ** abs(change):,.1f} times {'higher' if change > 0 else 'lower'})"
        for taxon, change in zip(largest["taxon"], largest["log2_fold_change"], strict=True)
    ]
    return f"{sentence} Largest: {', '.join(changes)}."
