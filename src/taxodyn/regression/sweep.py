"""One sweep of a chain: its steps, in order."""

import numpy as np

from taxodyn.regression.adaptation import learn_surrogate
from taxodyn.regression.moves.load import update_load
from taxodyn.regression.steps import effects, population, samples, taxa
from taxodyn.regression.steps.context import Context

# How many terms' columns move in one sweep, in turn: fewer if the rest of the sweep is cheap.
_COLUMNS, _COLUMNS_WITHOUT_PATHS = 5, 3


def sweep(context: Context) -> None:
    """Make the moves, each as often as it pays.

    The stretch uses what the last leap left; the columns and the drift's steps, what the effects left.
    """
    model, number, parts = context.model, context.number, context.model.parts
    # With no paths, the scales mix faster than the effects' prior.
    eager = parts.visits or parts.subjects or context.weight > 0
    if eager or number % 3 == 0:
        for turn, leaps in enumerate(taxa.trajectories(model)):
            taxa.leap(context, turn, leaps)
            population.given_taxa(context, turn)
    if eager or number % 6 == 0:
        population.stretch(context)

    count, shared_prior = len(model.terms), model.slab_prior.shared
    moving = min(_COLUMNS if eager else _COLUMNS_WITHOUT_PATHS, count)
    terms = (number * moving + np.arange(moving)) % count
    mirrored = number % 4 > 0 and not context.weight
    effects.effects(context, np.arange(count) if shared_prior else terms, mirrored)
    for term in terms.tolist():
        effects.column(context, term)
        effects.vaults(context, term)
    if shared_prior:
        effects.all_columns(context)
    if parts.memory and not parts.subjects:
        population.drift_against_trend(context)
    effects.shares(context)
    # Depths and missing values mix far faster than the scales, so take turns.
    if number % 2 == 0:
        samples.depths(context)
    elif len(context.state["choice"]):
        samples.imputation(context, carried=model.parts.visits and number % 4 == 1)
    samples.shifts(context)
    samples.mixtures(context)
    if model.load:
        update_load(context.random, model.layout, context.shared, model.load, context.state["load_scales"])
    context.refill()
    if context.weight:
        learn(context)


def learn(context: Context) -> None:
    """No move: fit the surrogate to the likelihood where the chain is."""
    model, state = context.model, context.state
    given = model.layout, context.shared, context.values, model.counts, state["surrogate"], state["moments"]
    context.each_block(
        learn_surrogate, (*given, state["usual_dispersion"], context.weight), lambda own: (own.cells,)
    )
