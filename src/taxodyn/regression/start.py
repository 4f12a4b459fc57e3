"""A chain's first state, with values far from those of other chains."""

import warnings

import numpy as np

from taxodyn.mcmc.sampler import State
from taxodyn.numerics import surrogate
from taxodyn.numerics.packing import by_taxon, in_blocks
from taxodyn.regression.hyperpriors import CENTRE, FREE
from taxodyn.regression.model import Model
from taxodyn.regression.moves import mixtures
from taxodyn.regression.state import ABSENCE, ACTIVE, DRIFT_TIME, LASTING_ABSENCE, SPREAD, TREND_TIME, TYPICAL


def first_state(model: Model, random: np.random.Generator) -> State:
    """Dispersed scales and priors, with baselines and effects that have yet to be brought to the counts."""
    return _parameters(model, random) | untuned_guides(model)


def _parameters(model: Model, random: np.random.Generator) -> State:
    layout, settings, taxa, terms = model.layout, model.settings, len(model.taxa), len(model.terms)
    priors, table = model.population_priors, model.slab_prior.table
    centres = np.full(priors.shape[:2], -0.7)
    centres[TYPICAL, [DRIFT_TIME, TREND_TIME]] = priors[TYPICAL, [DRIFT_TIME, TREND_TIME], CENTRE]
    # Absence starts rare. Once it has explained a taxon that a whole group lacks, an effect seldom gets to.
    centres[TYPICAL, [ABSENCE, LASTING_ABSENCE]] = -5.0, -3.0
    population = np.where(priors[..., FREE], random.normal(centres, [[0.5], [0.3]]), priors[..., CENTRE])
    noise = np.minimum(np.exp(population[SPREAD]), 0.5) * random.normal(size=(taxa, priors.shape[1]))
    # A high threshold would push the bulk of unchanged taxa into the slab, where it can stay for long.
    slab = random.normal(
        [-1, 0, -0.2, -2.2], [0.6, 0.4, 0.3, 0.4], (1 if settings.shared_prior else terms, 4)
    )
    choice = model.gaps.initial.copy()
    levelled = ~model.gaps.ordered[model.gaps.covariate]
    choice[levelled] = random.integers(model.gaps.candidates[model.gaps.covariate][levelled])
    columns = model.columns(choice)
    common = np.zeros(columns.shape[1])
    if settings.common_sd and not model.load:
        common[-terms:] = random.normal(0, 0.05, terms)

    depth, levels = _depths_and_levels(by_taxon(model.counts.counts, taxa), model.offset)
    coefficient = np.zeros((taxa, columns.shape[1]))
    state = {
        "scales": in_blocks((population[TYPICAL] + noise) * layout.scale_prior[ACTIVE]),
        "subject": in_blocks(np.zeros((taxa, layout.starts.shape[1] - 1))),
        "path": in_blocks(np.zeros((taxa, len(columns)))),
        "level_centre": in_blocks(np.full((taxa, 1), model.level_centre)),
        "columns": columns,
        "common": common,
        "depth_prior": np.array([model.offset, np.full(len(depth), settings.depth_sd**-2)]),
        "population": population,
        "slab": np.where(table[:, FREE], slab, table[:, CENTRE]) + np.zeros((terms, 1)),
        "choice": choice,
    }
    for name, prior, mixture in (
        ("depth_mixture", model.depth_mixture, settings.depth_mixture),
        ("level_mixture", model.level_mixture, settings.level_mixture),
    ):
        if prior and mixture:
            values = depth if name == "depth_mixture" else levels
            shift = prior.mean - values.mean()
            values += shift
            state[name] = np.zeros((4, mixture.components))
            state[name][mixtures.LOCATION] = random.choice(values, mixture.components)
            state[name][mixtures.MEAN] = prior.mean
    if model.depth_mixture:
        state["depth_prior"] = np.array([depth, np.full(len(depth), 1 / model.depth_mixture.variance)])
    if model.level_mixture:
        state["level_centre"] = in_blocks(levels[:, None])
    if model.load:
        state["load_scales"] = model.load.scales[:, CENTRE] + 0.5 * model.load.scales[
            :, FREE
        ] * random.normal(size=len(noise.T))
    coefficient[:, 0] = levels
    state["momentum"] = in_blocks(random.normal(size=(taxa, priors.shape[1] + len(layout.scale_of))))
    state["stretch_momentum"] = random.normal(size=int(priors[..., FREE].sum()))
    return state | {"coefficient": in_blocks(coefficient), "depth": depth}


def _depths_and_levels(counts: np.ndarray, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Depths by the median taxon that is present, so that a chain starts with most taxa unchanged."""
    ratios = np.log(np.where(counts > 0, counts, np.nan)) - offset
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        excess = np.nan_to_num(np.nanmedian(ratios - np.nanmean(ratios, axis=1, keepdims=True), axis=0))
    depth = offset + excess - excess.mean()
    return depth, np.log(((counts + 0.1) * np.exp(-depth)).mean(axis=1))


def untuned_guides(model: Model) -> State:
    """The surrogate and the step sizes that warm-up begins with."""
    taxa, terms, counts = len(model.taxa), len(model.terms), model.counts.counts
    stand_in = np.empty((len(counts), surrogate.ROWS, counts.shape[1]))
    for block, cells in zip(stand_in, counts, strict=True):
        surrogate.guess(block, cells)
    count, led = len(model.layout.scale_of), len(model.scale_names) + 1
    places = int(model.population_priors[..., FREE].sum())
    moving = np.append(model.layout.scale_prior[ACTIVE], 2)
    return {
        "surrogate": stand_in,
        "moments": np.zeros((len(counts), surrogate.MOMENT_ROWS, counts.shape[1]), np.float32),
        "usual_dispersion": in_blocks(np.zeros((taxa, 1))),
        "usual_gram": in_blocks(np.zeros((taxa, count + 1, count))),
        "leap_shape": in_blocks(np.tile(np.diag(moving) / 6, (taxa, 1, 1))),
        "leap_step": in_blocks(np.full((taxa, 1), 0.2)),
        "leap_information": np.tile(36.0 * np.eye(led), (taxa, 1, 1)),
        "stretch_information": np.eye(places) * 10.0 * taxa,
        "stretch_shape": np.eye(places) / np.sqrt(10.0 * taxa),
        "stretch_step": np.array([0.3]),
        "stretch_hold": in_blocks(np.zeros((taxa, places, led))),
        "stretch_moments": np.tile(np.eye(led + 1, led + 1 + places), (taxa, 1, 1)),
        "drift_steps": np.full(places, 1 / np.sqrt(taxa)),
        "column_steps": np.tile(np.diag([3, 3, 1, 1, 0.3]) / np.sqrt(taxa + 10), (terms, 1, 1)),
        "column_refusals": np.zeros(terms),
        "vaults_found": np.zeros(terms),
        "column_reach": np.full(terms, 8.0),
        "shared_steps": np.full(4, 3 / np.sqrt(taxa * terms + 10)),
    }
