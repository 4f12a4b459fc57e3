"""The checks that the fits run, gathered without stopping at the first refusal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from taxodyn import filters
from taxodyn.checking.result import Check
from taxodyn.errors import InputError
from taxodyn.study import Study
from taxodyn.study.wording import counted, listed, shown

_SHALLOW = 0.05
"""A sample is named as shallow below this share of the median depth."""
_QUANTITIES = {
    "during": "the change during it",
    "lasting": "the lasting change",
    "half_life": "the half-life",
}


def check_study(
    study: Study,
    formula: str | None = None,
    *,
    references: Mapping[str, str] | None = None,
    min_reads: int = 10,
    min_samples: int = 5,
    min_share: float = 0.005,
) -> Check:
    """Run the checks that the fits run, and describe the study. Nothing is sampled or compiled.

    Parameters
    ----------
    study : Study
        If it has events, the responses that their timing cannot reveal are listed.
    formula, references
        As for `fit_regression`. Each term's type, levels, reference and confounding are listed.
    min_reads, min_samples, min_share
        The filters, as for the fits.
    """
    notes = [note for note in study.notes if note not in study.warnings]
    filters.require_thresholds(min_reads, min_samples, min_share)
    check = Check(study, notes, [*study.open_questions, *study.warnings], columns=_columns(study))
    _check_depths(check)
    _check_taxa(check, min_reads, min_samples, min_share)
    if formula is not None:
        _check_formula(check, formula, references)
    if "events" in study.sources:
        _check_signatures(check, min_reads, min_samples, min_share)
    check.problems = list(dict.fromkeys([*check.refusals, *check.problems]))
    return check


def _check_depths(check: Check) -> None:
    sizes = check.study.library_size
    median = int(np.median(sizes))
    check.depth = {"least": int(sizes.min()), "median": median, "most": int(sizes.max())}
    shallow = [at for at in np.argsort(sizes, kind="stable") if sizes[at] < _SHALLOW * median]
    if shallow:
        named = listed(f"{check.study.samples.index[at]} ({sizes[at]:,})" for at in shallow)
        check.problems.append(
            f"Under {_SHALLOW:.0%} of the median depth, in {counted(len(shallow), 'sample')}: {named}. "
            "If these are blanks or failed libraries, leave them out with --min-depth N."
        )


def _check_taxa(check: Check, min_reads: int, min_samples: int, min_share: float) -> None:
    study = check.study
    check.filters = {"min_reads": min_reads, "min_samples": min_samples, "min_share": min_share}
    check.filters |= {"taxa": 0, "share_of_reads": 0.0}
    try:
        kept = filters.keep_taxa(study, min_reads, min_samples)
        check.filters |= {
            "taxa": len(kept.taxa),
            "share_of_reads": float(kept.counts.sum() / study.counts.sum()),
        }
    except InputError as error:
        check.problems.append(str(error))


def _check_formula(check: Check, formula: str, references: Mapping[str, str] | None) -> None:
    from taxodyn.regression.design import build_design

    try:
        design = build_design(check.study, formula, references)
    except InputError as error:
        check.refusals.append(str(error))
        return
    check.terms = design.describe()
    for note in design.notes:
        (check.notes if note.startswith("The reference level") else check.problems).append(note)


def _check_signatures(check: Check, min_reads: int, min_samples: int, min_share: float) -> None:
    from taxodyn.signatures.timeline import Timeline

    try:
        check.study.require_subjects_and_times(need_times=True)
        study = filters.keep_samples_with_load(check.study)
        timeline = Timeline.of(study)
    except InputError as error:
        check.refusals += str(error).splitlines()
        return
    try:
        subjects = filters.keep_series(study, min_reads, min_samples, min_share)["subject"]
        check.filters |= {
            "series": len(subjects),
            "series_by_subject": subjects.value_counts(sort=False).to_dict(),
        }
    except InputError as error:
        check.problems.append(str(error))
    check.events = timeline.table()
    check.problems += _hidden_by_design(check.events.merge(timeline.slots.assign(slot=timeline.slot_names)))


def _hidden_by_design(events: pd.DataFrame) -> Iterator[str]:
    hidden = events[events["unknown"] != ""]
    hidden = hidden.assign(unknown=hidden["unknown"].astype(object).str.split("; ")).explode("unknown")
    for (slot, unknown), subjects in hidden.groupby(["slot", "unknown"])["subject"]:
        names, _, reason = unknown.partition(": ")
        quantities = " or ".join(_QUANTITIES.get(name, name) for name in names.split(", "))
        yield (
            f"For {shown(slot)}, the design cannot reveal {quantities} ({reason}), in "
            f"{counted(subjects.nunique(), 'subject')}: {listed(subjects.unique(), 4)}."
        )


def _columns(study: Study) -> pd.DataFrame | None:
    rows = []
    for name, column in study.samples.items():
        known = column.dropna()
        if column.dtype.kind == "f":
            kind, values = "number", f"{known.min():g} to {known.max():g}"
        else:
            kind, values = (
                "labels",
                listed((f"{shown(level)} ({n})" for level, n in known.value_counts().items()), 4),
            )
        role = {study.subject_column: "subject", study.time_column: "time"}.get(str(name), kind)
        rows.append(
            {
                "column": name,
                "type": "empty" if known.empty else "doubtful" if name in study.doubtful_columns else role,
                "distinct": known.nunique(),
                "missing": len(column) - len(known),
                "values": study.doubtful_columns.get(str(name), values if len(known) else ""),
            }
        )
    return pd.DataFrame(rows) if rows else None
