"""The parts of a report that every fit has: its opening, its checks and its record."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from taxodyn.charts.chart import Chart
from taxodyn.charts.labels import lineages, taxon_labels
from taxodyn.mcmc import plots
from taxodyn.mcmc.draws import RULES, worst_first
from taxodyn.mcmc.fit import Fit
from taxodyn.report.page import Column, Figure, Page, Section, Table
from taxodyn.study.wording import counted

CONVERGED = Column("converged", "Converged", "flag")
WORDS = {
    "log₂ change": "Doublings. +1 is twice as much, \N{MINUS SIGN}1 is half, and \N{MINUS SIGN}3.3 is a "
    "tenth.",
    "95% interval": "The range that holds the true value with probability 0.95, given the data and the "
    "model.",
    "converged": "The answer is computed by random simulation, in several independent runs called chains. It "
    "has converged when the chains agree and have run long enough for their estimates to be steady.",
}
_WORST_ROWS = 200
_TRACES = 6
_MOST_LEFT_OUT = 5000


def fit_page(
    fit: Fit,
    *,
    scale: str,
    words: dict[str, str],
    sections: Sequence[Section],
    predictions: Figure,
    **parts: Any,
) -> Page:
    """A fit's report, from its model's own sections and the other fields of `Page`."""
    study = fit.study
    left_out = [note for note in study.notes if note.startswith(("Left out", "The filters keep"))]
    cards = {
        "Check your input": [note for note in study.warnings if note not in left_out],
        "What a change means": [scale],
        "What was left out": left_out or ["No sample and no taxon was left out."],
    }
    run = {name: value for name, value in fit.run.items() if name != "versions"}
    settings = {name: value for name, value in fit.settings.items() if name not in ("statement", "design")}
    files = {role: f"{name}  {study.checksums.get(role, '')}" for role, name in study.sources.items()}
    return Page(
        converged=fit.converged,
        status=_status(fit),
        cards={heading: sentences for heading, sentences in cards.items() if sentences},
        words=words | WORDS,
        sections=[*sections, _checks(fit, predictions), _data(fit)],
        details={
            "The model in full": fit.statement,
            "Settings": record(run | settings),
            "Versions": record(fit.run["versions"]),
        }
        | ({"Input files and their SHA-256 checksums": record(files)} if files else {}),
        taxa=pd.DataFrame({"name": study.taxa, "label": taxon_labels(study), "lineage": lineages(study)}),
        **parts,
    )


def _status(fit: Fit) -> str:
    if not fit.converged:
        return "The numbers below may change in a longer run. Do not publish them yet."
    if fit.run["chains"] == 1:
        return "The sampler's one chain is steady, but only several can show that there is no other answer."
    return "Independent runs of the sampler agree, and ran long enough."


def record(values: dict[str, Any], indent: str = "") -> str:
    """Names and values, one a line."""
    lines = []
    for name, value in values.items():
        if isinstance(value, dict) and value:
            lines += [f"{indent}{name}:", record(value, indent + "  ")]
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
            lines.append(f"{indent}{name}: {text}")
    return "\n".join(lines)


def study_facts(fit: Fit) -> list[tuple[int, str]]:
    """The numbers of taxa, samples and subjects."""
    study = fit.study
    return [
        fact(len(study.taxa), "taxon"),
        fact(len(study.samples), "sample"),
        fact(len(set(study.subjects)), "subject"),
    ]


def fact(number: int, noun: str) -> tuple[int, str]:
    """A number and its noun."""
    return number, counted(number, noun).partition(" ")[2]


def prediction_figure(charts: Sequence[Chart], caption: str) -> Figure:
    """The figure of predictive checks; ``caption`` says what a point is, and which are marked."""
    caption += (
        " Points should lie near the dashed line. If many lie far to one side, the model misses something in "
        "the data, and its intervals may be too narrow."
    )
    return Figure("predictive_checks", "Could the model have made these data?", caption, charts, columns=2)


def _checks(fit: Fit, predictions: Figure) -> Section:
    worst = worst_first(fit.diagnostics)
    # Entries of one variable often move together, so each variable is shown once.
    kinds = worst[
        ~pd.Series([name.partition("[")[0] for name in worst["quantity"]], worst.index).duplicated()
    ]
    of_taxa = kinds["quantity"][kinds["level"] == "taxon"].iloc[:2]
    traced = [*kinds["quantity"][kinds["level"] == "population"].iloc[: _TRACES - len(of_taxa)], *of_taxa]
    text = [fit.convergence()]
    if not fit.converged:
        text += [
            "What to do: run the same command again with --resume, and either no --draws or a larger one. "
            "The sampler goes on from where it was.",
            "If a longer run does not help, look at the traces. Chains that stay apart mean that the data "
            "allow more than one answer: leave out rare taxa with --min-reads or --min-samples, sum taxa "
            "with --rank, or drop terms and events that the design cannot tell apart (taxodyn check names "
            "them). Rows that failed are marked in the tables.",
        ]
    whole, each = RULES["population"], RULES["taxon"]
    blocks: list[Figure | Table] = [
        Figure(
            "traces",
            "The quantities that the sampler found hardest",
            "Each colour is one chain. Healthy chains overlap in one level, fuzzy band. Chains that keep "
            "apart, or climb or sink together, need a longer run. Changes are in natural logs here.",
            [plots.trace.chart(fit, name) for name in traced],
            columns=3,
        ),
        predictions,
        Table(
            "diagnostics",
            "Convergence, worst first",
            f"{min(len(worst), _WORST_ROWS):,} of {len(worst):,} quantities. R-hat compares the chains, and "
            "is 1 when they agree. Effective draws are how many independent draws the chains are worth. A "
            f"quantity of the whole population needs R-hat at most {whole.r_hat} and {whole.ess} effective "
            f"draws; one of a taxon needs {each.r_hat} and {each.ess}.",
            worst.iloc[:_WORST_ROWS].assign(r_hat=lambda rows: rows["r_hat"].round(3)),
            [
                Column("quantity", "Quantity"),
                Column("level", "Level"),
                Column("r_hat", "R-hat", "probability"),
                Column("ess_bulk", "Effective draws", "whole"),
                Column("ess_tail", "In the tails", "whole"),
                CONVERGED,
            ],
        ),
    ]
    return Section("checks", "Checks", text, blocks)


def _data(fit: Fit) -> Section:
    rows = fit.study.left_out.sort_values("reads", ascending=False, kind="stable")
    caption = "By number of reads. The reads of a taxon that was left out still count in its samples' depths."
    if len(rows) > _MOST_LEFT_OUT:
        caption = f"The {_MOST_LEFT_OUT:,} of {len(rows):,} with the most reads."
    columns = [
        Column("name", "Name"),
        Column("kind", "Kind"),
        Column("reason", "Reason"),
        Column("reads", "Reads", "whole"),
    ]
    table = Table(
        "left_out", "Samples and taxa that were left out", caption, rows.iloc[:_MOST_LEFT_OUT], columns
    )
    return Section("data", "Data", [" ".join(fit.study.notes)], [table] if len(rows) else [])
