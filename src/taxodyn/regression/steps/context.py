"""What the steps of one sweep share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from taxodyn.mcmc.sampler import Spread, State
from taxodyn.numerics import vector
from taxodyn.numerics.lanes import WIDTH
from taxodyn.regression.model import Model
from taxodyn.regression.state import Guides, Shared, Values
from taxodyn.regression.workspace import Workspace, workspace

# Until the weight in warm-up is down to this, a chain is still falling, and must not keep the speed it gains.
_SETTLED = 0.1


class Context:
    """The sweep ``key`` of a chain. In warm-up, steps adapt at ``rate``, and averages give it ``weight``."""

    def __init__(
        self,
        model: Model,
        state: State,
        key: np.ndarray,
        spread: Spread,
        rate: float = 0.0,
        weight: float = 0.0,
    ) -> None:
        self.model, self.state, self.key, self.spread = model, state, key, spread
        self.number, self.rate, self.weight = int(key[2]), rate, weight
        self.settled = weight < _SETTLED
        self.random = np.random.default_rng(key)
        self.values = Values(*(state[name] for name in Values._fields))
        self.guides = Guides(*(state[name] for name in Guides._fields))
        self.shared = Shared(*(state[name] for name in Shared._fields))
        self.taxon_state = model.layout, self.shared, model.counts, self.guides, self.values
        self.space = workspace(model)

    def each_block(
        self,
        kernel: Callable[..., None],
        given: tuple[Any, ...],
        scratch: Callable[[Workspace], tuple[Any, ...]] = lambda own: (own.scratch,),
    ) -> None:
        """Call ``kernel`` on all blocks, with the ``scratch`` of whichever thread takes each."""
        self.spread(lambda lo, hi: kernel(lo, hi, *given, *scratch(workspace(self.model))), self.space.blocks)

    def accept(self, log_ratio: float, forced: bool = False) -> tuple[bool, float]:
        """Decide on a proposal for all taxa, and take its values if so. Also returns the probability."""
        probability = vector.acceptance(float(log_ratio))
        if accepted := forced or self.random.random() < probability:
            for held, proposed in zip(self.values, self.space.values, strict=True):
                held[...] = proposed
        return accepted, probability

    def refill(self) -> None:
        """Make the filling copies of the last taxon again. No likelihood checks the shared moves for it."""
        last = (len(self.model.taxa) - 1) % WIDTH
        for array in self.values:
            lanes = array[-1].reshape(-1, WIDTH)
            lanes[:, last + 1 :] = lanes[:, last, None]
