"""Each series' response to each event, with a reason in place of every number that nothing supports."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from taxodyn.signatures.empirical import subject_blocks
from taxodyn.signatures.timeline import join_reasons

if TYPE_CHECKING:
    from taxodyn.signatures.fit import SignaturesFit

LN2 = float(np.log(2))
NOTABLE_LOG2 = 0.5
"""A change smaller than this, in log2, counts as none."""
SURE = 0.95
"""A lasting change with at least this probability is called."""

COLUMNS = {"during": "log2_during", "lasting": "log2_lasting", "half_life": "half_life"}
"""The three responses and their columns."""

NO_READS = "no reads before or after the start of the event"
NO_RECOVERY = "no clear change to recover from"
NO_RESPONSE = "no clear response to time"
ONLY_PRIOR = "the data do not narrow it"

# A half-life or a lag describes a change, so it is given only when that change is at least this probable.
_CLEAR = 0.8
# A posterior whose spread is this share of the prior's, or more, has learned next to nothing.
_UNNARROWED = 0.9
# So has a half-life whose interval spans this share of its bounds' range, on the log scale.
_WHOLE_RANGE = 0.8
_BLOCK_CELLS = 8_000_000


def interval(draws: np.ndarray) -> np.ndarray:
    """Median, 2.5% and 97.5% points over the first axis, stacked in that order."""
    # A full sort is vectorised, and several times faster than the selection in numpy.quantile.
    ordered = np.sort(np.ascontiguousarray(np.moveaxis(draws, 0, -1)), axis=-1)
    at = np.array([0.5, 0.025, 0.975]) * (len(draws) - 1)
    below, above = (ordered[..., side(at).astype(int)].astype(float) for side in (np.floor, np.ceil))
    return np.moveaxis(below + (above - below) * (at % 1), -1, 0)


def with_ends(column: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """The three columns of a stacked estimate and interval."""
    return dict(zip((column, f"{column}_lower", f"{column}_upper"), values, strict=True))


def response_table(fit: SignaturesFit) -> pd.DataFrame:
    """The table of ``responses.tsv``, indexed by the series' and the slot's position in the posterior."""
    timeline, subject = fit.timeline, fit.series_subject
    found = _summarise(fit)
    silent = _silent(fit)
    by_design = {name: reasons[subject] for name, reasons in timeline.hidden.items()}

    def first_reason(name: str, *rules: tuple[np.ndarray, str]) -> np.ndarray:
        reasons = by_design[name].copy()
        for applies, reason in rules:
            reasons[applies & (reasons == "")] = reason
        return reasons

    prior_during = np.sqrt((fit.posterior["during_sd"] ** 2).mean(("chain", "draw")).to_numpy())
    # A taxon that falls to no reads has a wide posterior too, but one that is far from the prior's centre.
    vague_hit = found["during_sd"] >= _UNNARROWED * prior_during
    vague_hit &= np.abs(found["during"][0]) * LN2 < prior_during / 2
    vague_hit &= found["during"][2] - found["during"][1] > 4 * NOTABLE_LOG2
    shortest, longest = timeline.relaxation_bounds
    vague_recovery = found["half_life"][2] / found["half_life"][1] >= (longest / shortest) ** _WHOLE_RANGE
    hidden = {
        "during": first_reason("during", (silent["during"], NO_READS), (vague_hit, ONLY_PRIOR)),
        "lasting": first_reason("lasting", (silent["lasting"], NO_READS)),
        "half_life": first_reason(
            "half_life",
            (silent["recovery"], "no reads after the event"),
            (found["p_recovery"] < _CLEAR, NO_RECOVERY),
            (vague_recovery, ONLY_PRIOR),
        ),
        "lag": first_reason(
            "during", (silent["during"], NO_READS), (found["p_response"] < _CLEAR, NO_RESPONSE)
        ),
        "overall": first_reason("overall", (silent["overall"], NO_READS)),
    }
    if fit.published:
        hidden["lag"] = np.full_like(hidden["lag"], "")

    series, slot = np.nonzero(timeline.present[subject])
    hidden = {name: reasons[series, slot] for name, reasons in hidden.items()}

    def shown(name: str, values: np.ndarray) -> np.ndarray:
        return np.where(hidden[name] == "", values[..., series, slot], np.nan)

    table = {name: fit.series_names[name].to_numpy()[series] for name in ("subject", "taxon")}
    table |= {name: timeline.slots[name].to_numpy()[slot] for name in ("event", "occurrence")}
    converged = np.ones(len(series), bool)
    for name, column in COLUMNS.items():
        table |= with_ends(column, shown(name, found[name]))
        passed = fit.passed("relaxation_time" if name == "half_life" else name).transpose("series", "slot")
        converged &= passed.to_numpy()[series, slot] | (hidden[name] != "")
    table |= {"lag": shown("lag", found["lag"][0]), "p_lasting": shown("lasting", found["p_lasting"])}
    table |= with_ends("log2_overall", shown("overall", found["overall"]))
    index = pd.MultiIndex.from_arrays([series, slot], names=["series", "slot"])
    return pd.DataFrame(table | {"unknown": join_reasons(hidden), "converged": converged}, index=index)


def _summarise(fit: SignaturesFit) -> dict[str, np.ndarray]:
    """Summaries over [series, slot] of all draws, read a block of series at a time."""
    sizes, start = fit.posterior.sizes, fit.timeline.start
    step = max(_BLOCK_CELLS // (sizes["chain"] * sizes["draw"] * sizes["slot"]), 1)
    so_far = ((start[:, :, None] <= start[:, None, :]) & np.isfinite(start)[:, :, None]).astype(np.float32)
    parts = []
    for first in range(0, sizes["series"], step):
        rows = slice(first, first + step)
        during, lasting, relaxation_time, lag = (
            fit.posterior[name]
            .isel(series=rows)
            .to_numpy()
            .reshape(sizes["chain"] * sizes["draw"], -1, sizes["slot"])
            for name in ("during", "lasting", "relaxation_time", "lag")
        )
        overall = np.matmul(lasting.swapaxes(0, 1), so_far[fit.series_subject[rows]]).swapaxes(0, 1)
        parts.append(
            {
                "during": interval(during) / LN2,
                "lasting": interval(lasting) / LN2,
                "overall": interval(overall) / LN2,
                "half_life": interval(relaxation_time) * LN2,
                "lag": interval(lag),
                "p_lasting": (np.abs(lasting) > NOTABLE_LOG2 * LN2).mean(axis=0),
                "p_recovery": _one_way(during - lasting),
                "p_response": np.maximum(_one_way(during), _one_way(lasting)),
                "during_sd": during.std(axis=0, dtype=float),
            }
        )
    return {name: np.concatenate([part[name] for part in parts], axis=-2) for name in parts[0]}


def _one_way(change: np.ndarray) -> np.ndarray:
    """The probability of a notable change in the likelier direction."""
    return np.maximum((change > NOTABLE_LOG2 * LN2).mean(axis=0), (change < -NOTABLE_LOG2 * LN2).mean(axis=0))


def _silent(fit: SignaturesFit) -> dict[str, np.ndarray]:
    """Over [series, slot]: whether all samples that bear on a quantity hold no reads of the series.

    A change from nothing to nothing could be of any size. One from something to nothing, or the reverse, is
    bounded on one side, and keeps its numbers.
    """
    timeline, study = fit.timeline, fit.study
    assert study.times is not None
    shape = (len(fit.series_subject), len(timeline.slots))
    silent = {name: np.zeros(shape, bool) for name in ("during", "lasting", "recovery", "overall")}
    for subject, rows, samples, counts in subject_blocks(study, fit.series_names, timeline):
        times, start, end = study.times[samples], timeline.start[subject], timeline.end[subject]
        for slot in np.flatnonzero(timeline.present[subject]):
            earlier, since = times < start[slot], times >= start[slot]
            before = _or_else(earlier & (times > end[end < start[slot]].max(initial=-np.inf)), earlier)
            after = times > end[slot]
            after = _or_else(after & (times < start[start > end[slot]].min(initial=np.inf)), after)
            hit = since & (times <= end[slot] + max(timeline.max_lag[slot], 2 * timeline.gap))
            windows = {
                "during": before | hit,
                "lasting": before | after,
                "recovery": times > end[slot],
                "overall": (times < start.min()) | after,
            }
            for name, window in windows.items():
                silent[name][rows, slot] = ~counts[:, window].any(axis=1)
    return silent


def _or_else(window: np.ndarray, wider: np.ndarray) -> np.ndarray:
    return window if window.any() else wider
