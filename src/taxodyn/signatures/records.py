"""What is kept of each draw, and which of it must converge."""

from typing import Any

import numpy as np

from taxodyn.mcmc.sampler import Variable
from taxodyn.numerics.packing import by_taxon
from taxodyn.signatures import passes
from taxodyn.signatures.scores import SCORE_NAMES, WHOLE_STUDY, diversity_scores
from taxodyn.signatures.shapes import all_times
from taxodyn.signatures.state import (
    BASELINE,
    CHANCE,
    CONCENTRATION,
    DISPERSION,
    DRIFT_SD,
    DRIFT_TIME,
    DURING,
    EVENT_DISPERSION,
    LAG,
    LASTING,
    LOAD_ERROR_SD,
    MEAN,
    SD,
    SD_IF_OFF,
    STEP,
    SWITCH,
    TRAITS,
    TREND,
    WIDTH,
    Data,
    Hyperprior,
)
from taxodyn.signatures.sweep import Sweep
from taxodyn.signatures.timeline import Timeline

_TRAIT_NAMES = {DISPERSION: "dispersion", DRIFT_SD: "drift_sd", DRIFT_TIME: "drift_time"}
# For each event: the row of the base measure, and the run of entries.
_BY_SLOT = {
    "relaxation_mean": (MEAN, STEP),
    "relaxation_sd": (SD, STEP),
    "during_sd": (SD, DURING),
    "lasting_sd": (SD, LASTING),
    "lasting_share": (CHANCE, SWITCH),
    "lag_share": (CHANCE, LAG),
    "own_relaxation_share": (CHANCE, STEP),
}


def coords_of(timeline: Timeline, names: list[str]) -> dict[str, Any]:
    """Labels for the axes of the draws."""
    return {
        "series": names,
        "slot": timeline.slot_names,
        "scope": [*map(str, timeline.subjects), WHOLE_STUDY],
    }


def layout_of(timeline: Timeline, data: Data, prior: Hyperprior) -> dict[str, Variable]:
    """The recorded variables. A response that the design cannot reveal need not converge."""

    def response(quantity: str) -> Variable:
        return Variable(("series", "slot"), "taxon", timeline.reveals(quantity)[data.subject])

    slots = len(timeline.slots)
    layout = {
        "during": response("during"),
        "lasting": response("lasting"),
        "relaxation_time": response("half_life"),
        "lag": response("during"),
        "own_relaxation": Variable(("series", "slot")),
    }
    layout |= dict.fromkeys(["signature", "level", *_TRAIT_NAMES.values()], Variable(("series",)))
    layout |= {
        f"score_{name}": Variable(() if name == "sd3" else ("scope",), "population") for name in SCORE_NAMES
    }
    layout |= dict.fromkeys(_BY_SLOT, Variable(("slot",), "population"))
    scalars = ["concentration", "event_dispersion"]
    for name in _TRAIT_NAMES.values() if data.drifts else ["dispersion"]:
        scalars += [f"typical_{name}", f"{name}_spread"]
    scalars += ["baseline_mean", "baseline_sd"] * (len(prior.means) > BASELINE * slots)
    if prior.laws[TREND, 1]:
        layout["trend"] = Variable(("series",))
        scalars.append("trend_ratio")
    if prior.shared_wander.size:
        layout["shared_wander"] = Variable(("series", "slot"))
        scalars.append("shared_wander_sd")
    if prior.load_error.size:
        scalars.append("load_error_sd")
    return layout | dict.fromkeys(scalars, Variable((), "population"))


def draw_of(sweep: Sweep, data: Data) -> dict[str, Any]:
    """Every quantity that any layout holds."""
    clock, places, chain, mixture = sweep.clock, sweep.blocks.places, sweep.chain, sweep.mixture
    labels, base, laws, slots = mixture.labels[places], mixture.base, chain.laws, clock.timing.shape[1]
    rows = mixture.signatures[labels]
    entries = rows[:, : BASELINE * slots].reshape(len(labels), BASELINE, slots)
    own_relaxation = (entries[:, STEP] != 0) & (np.arange(slots) > 0)
    relaxation_time, lag = all_times(clock, mixture)[:, labels]
    trends, levels = by_taxon(passes.trace_paths(sweep)[:, -2 * WIDTH :])[places].T
    traits = laws[:TRAITS] + laws[TRAITS : 2 * TRAITS] * by_taxon(chain.traits)[places]
    traits[:, DRIFT_SD] = np.minimum(traits[:, DRIFT_SD], np.log(data.widest_drifts))
    traits[:, DISPERSION] += data.centres[:, 1]
    draw = {
        "during": entries[:, DURING],
        "lasting": entries[:, LASTING] * (entries[:, SWITCH] != 0),
        "shared_wander": entries[:, LASTING] * (entries[:, SWITCH] == 0),
        "shared_wander_sd": base[SD_IF_OFF, 0],
        "relaxation_time": relaxation_time,
        "lag": lag,
        "own_relaxation": own_relaxation,
        "signature": labels.astype(np.int32),
        "level": data.centres[:, 0] + levels + rows[:, BASELINE * slots :].sum(axis=1),
        "trend": trends,
        "trend_ratio": laws[TREND],
        "concentration": chain.scalars[CONCENTRATION],
        "load_error_sd": chain.scalars[LOAD_ERROR_SD],
        "event_dispersion": np.exp(laws[EVENT_DISPERSION]),
        "baseline_mean": base[MEAN, -1],
        "baseline_sd": base[SD, -1],
    }
    for trait, name in _TRAIT_NAMES.items():
        draw[name] = np.exp(traits[:, trait]) * (data.drifts or trait != DRIFT_SD)
        draw[f"typical_{name}"], draw[f"{name}_spread"] = np.exp(laws[trait]), laws[TRAITS + trait]
    draw |= {name: base[row, kind * slots : (kind + 1) * slots] for name, (row, kind) in _BY_SLOT.items()}
    # A switch counts only for the events that the series' own subject met.
    met = np.isfinite(clock.timing[data.subject, :, 0])
    switches = ((entries[:, SWITCH] != 0) & met).any(axis=1), (own_relaxation & met).any(axis=1)
    scores = diversity_scores(labels, data.subject, *switches, len(clock.timing))
    return draw | {f"score_{name}": value for name, value in scores.items()}
