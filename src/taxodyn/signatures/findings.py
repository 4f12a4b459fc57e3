"""The main results of a signatures fit, in plain sentences."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from taxodyn.charts.labels import taxon_labels
from taxodyn.signatures.groups import COMMUNITY, Grouping
from taxodyn.signatures.identifiability import RESPONSE_WORDS
from taxodyn.signatures.responses import NOTABLE_LOG2, SURE
from taxodyn.study.wording import counted, listed, shown

if TYPE_CHECKING:
    from taxodyn.signatures.fit import SignaturesFit

_FALSE_DISCOVERIES = 0.05


def findings(fit: SignaturesFit) -> list[str]:
    """Sentences on each event, the signatures, the lineages and the groups."""
    sentences = []
    for slot, rows in fit.indexed_responses.groupby("slot"):
        sentences += _event(fit, shown(fit.timeline.slot_names[slot]), rows)
    number = fit.scores.query("score == 'signatures'").iloc[-1]
    sentences.append(
        f"The fit groups {counted(len(fit.series), 'series')} into "
        f"{counted(round(number['median']), 'signature')} "
        f"(95% interval {number['lower']:.0f} to {number['upper']:.0f})."
    )
    enriched = fit.enrichment[fit.enrichment["q_value"] <= _FALSE_DISCOVERIES]
    if len(enriched):
        pairs = [f"{row.lineage} in signature {row.signature}" for row in enriched.itertuples()]
        sentences.append(
            f"Over-represented, at a false discovery rate of 5%: {listed(dict.fromkeys(pairs), 3)}."
        )
    if fit.groups is not None:
        grouping = Grouping.of(fit.study, fit.settings["group"], fit.settings.get("unit"))
        sentences += group_findings(fit.groups, grouping, fit.settings["group"], fit.settings.get("unit"))
    return [*sentences, fit.scale]


def _event(fit: SignaturesFit, event: str, rows: pd.DataFrame) -> list[str]:
    unit = fit.study.time_unit or "time units"
    hit = rows.dropna(subset="log2_during")
    clear = hit[hit["log2_during"].abs() > NOTABLE_LOG2]
    fell, rose = clear[clear["log2_during_upper"] < 0], clear[clear["log2_during_lower"] > 0]
    if len(hit):
        sentences = [
            f"With {event}, {len(fell):,} of {counted(len(hit), 'series')} clearly fell "
            f"and {len(rose):,} rose."
        ]
    else:
        sentences = [f"The hit of {event} is unknown ({_commonest_reason(rows, 'during')})."]
    for moved, verb in ((fell, "fell"), (rose, "rose")):
        if len(moved):
            share = fit.series["mean_share"].to_numpy()[moved.index.get_level_values("series")]
            row = moved.iloc[share.argmax()]
            fold = 2 ** abs(row["log2_during"])
            size = (
                f"{fold:.1f}-fold"
                if fold < 10
                else f"{float(f'{fold:.2g}'):.0f}-fold"
                if fold < 1000
                else "over 1000-fold"
            )
            sentences[0] += (
                f" The most abundant that {verb} was {taxon_labels(fit.study)[row['taxon']]} "
                f"in subject {shown(row['subject'])} ({size})."
            )
    half_life, lasting = rows["half_life"].dropna(), rows.dropna(subset="p_lasting")
    if len(half_life):
        low, middle, high = half_life.quantile([0.25, 0.5, 0.75])
        quartiles = f" (quartiles {low:.3g} and {high:.3g})" * (f"{low:.3g}" != f"{high:.3g}")
        sentences.append(
            f"After {event}, the median half-life of recovery was {middle:.3g} {unit}{quartiles} "
            f"in the {counted(len(half_life), 'series')} for which it is known."
        )
    if len(lasting):
        changed = lasting["log2_lasting"][lasting["p_lasting"] >= SURE]
        ways = f": {(changed < 0).sum():,} down and {(changed > 0).sum():,} up" if len(changed) else ""
        sentences.append(
            f"After {event}, {len(changed):,} of {counted(len(lasting), 'series')} had a lasting change with "
            f"probability at least {SURE}{ways}."
        )
    else:
        sentences.append(
            f"The lasting change after {event} is unknown ({_commonest_reason(rows, 'lasting')})."
        )
    return sentences


def _commonest_reason(rows: pd.DataFrame, quantity: str) -> str:
    parts = (part.partition(": ") for part in rows["unknown"].mode()[0].split("; "))
    return next(reason for names, _, reason in parts if quantity in names.split(", "))


def group_findings(table: pd.DataFrame, grouping: Grouping, group: str, unit: str | None) -> list[str]:
    """Sentences on a table of comparisons between groups."""
    units = (
        counted(len(grouping.group_of_unit), "subject")
        if unit is None
        else f"{len(grouping.group_of_unit)} units ({unit})"
    )
    sentences = [f"Compared {len(grouping.groups)} groups by {group}, with {units} as the evidence."]
    if grouping.left_out:
        sentences.append(f"Left out of the comparison, for lack of a label: {listed(grouping.left_out)}.")
    tested = table.dropna(subset="q_any").drop_duplicates(["taxon", "event", "occurrence", "quantity"])
    repeated = set(table["event"][table["occurrence"] > 1])
    for (event, occurrence, quantity), rows in tested.groupby(
        ["event", "occurrence", "quantity"], sort=False
    ):
        taxa = rows[rows["taxon"] != COMMUNITY].sort_values("q_any", kind="stable")
        differing = taxa["taxon"][taxa["q_any"] <= _FALSE_DISCOVERIES]
        whole = rows["p_any"][rows["taxon"] == COMMUNITY]
        if len(differing) or (whole <= _FALSE_DISCOVERIES).any():
            name = f"{shown(event)} #{occurrence}" if event in repeated else shown(event)
            sentences.append(
                f"For {name}, the {RESPONSE_WORDS[quantity]} differs between groups in "
                f"{len(differing):,} of {counted(len(taxa), 'taxon')} at a false discovery rate of 5%"
                + (f" ({listed(differing, 3)})" if len(differing) else "")
                + "".join(f"; over all taxa, p = {p_value:.2g}" for p_value in whole)
                + "."
            )
    if len(sentences) == 1 + bool(grouping.left_out):
        few = (
            " With fewer than four units a group, two groups cannot reach p = 0.05 however much they differ."
        )
        sentences.append(
            "No difference between groups was shown."
            + (few if len(grouping.groups) == 2 and len(grouping.group_of_unit) < 8 else "")
        )
    return sentences
