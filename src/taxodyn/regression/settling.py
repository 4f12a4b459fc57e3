"""No moves: how a new chain is brought to the counts, and its surrogate to the chain."""

import numpy as np

from taxodyn.mcmc.sampler import Spread, State
from taxodyn.numerics.lanes import WIDTH
from taxodyn.numerics.surrogate import BASE_NOISE
from taxodyn.regression.model import Model
from taxodyn.regression.steps import effects, samples
from taxodyn.regression.steps.context import Context
from taxodyn.regression.sweep import learn

_PASSES, _BLIND_PASSES = 8, 5
_DOUBT = 100.0
_GUESSES = 12


def settle(model: Model, state: State, seed: int, chain: int, spread: Spread) -> None:
    """Go to the surrogate's centre and refit the surrogate there, a few times.

    At first, samples with a missing covariate count for little, and their values are then read from the fit
    to the rest. Effects that had been fitted to a wrong value would hold it in place.
    """
    terms = np.arange(len(model.terms))
    incomplete = np.repeat((model.gaps.gap_of[model.rows.order] >= 0).any(axis=1), WIDTH)
    for number in range(_PASSES):
        key = np.array([seed, chain, 2**63 + number], np.uint64)
        context = Context(model, state, key, spread, weight=0.6 if number else 1.0)
        if number < _BLIND_PASSES:
            state["surrogate"][:, BASE_NOISE, incomplete] += _DOUBT
        effects.effects(context, terms, settling=True)
        for term in terms.tolist():
            effects.settle_column(context, term)
            context.refill()
        for _ in range(_GUESSES * len(model.gaps.candidates) if number == _BLIND_PASSES - 1 else 0):
            samples.imputation(context, carried=False)
        learn(context)
