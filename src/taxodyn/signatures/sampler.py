"""The signatures sampler: one sweep as a list of moves."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from taxodyn.mcmc.sampler import Spread, State, Variable, serial
from taxodyn.signatures import adaptation, passes, records, starts
from taxodyn.signatures.blocks import blocks_of
from taxodyn.signatures.model import Model
from taxodyn.signatures.moves.assignment import score_signatures, update_assignments
from taxodyn.signatures.moves.base_measure import update_base_measure
from taxodyn.signatures.moves.births import update_singletons
from taxodyn.signatures.moves.depths import update_deep_signatures
from taxodyn.signatures.moves.loads import update_load_errors
from taxodyn.signatures.moves.newton import update_large_signatures
from taxodyn.signatures.moves.paths import update_series
from taxodyn.signatures.moves.relaxation_spread import update_relaxation_spread
from taxodyn.signatures.moves.signatures import update_signatures
from taxodyn.signatures.moves.splits import split_and_merge
from taxodyn.signatures.moves.trait_laws import update_laws_carrying_traits, update_laws_given_traits
from taxodyn.signatures.partition import sizes_of
from taxodyn.signatures.state import Blocks, Chain, Clock, Data, Hyperprior, Mixture, Tuning, part
from taxodyn.signatures.sweep import Sweep
from taxodyn.signatures.trait_tuning import tune_laws

_SMALL_STUDY_CELLS = 15_000
_FEW_SIGNATURES = 40
_MANY_SERIES = 300
_SPLIT_ROUNDS = 4
_LARGE_SIGNATURE = 100


def make_moves(sweep: Sweep) -> None:
    """One sweep. Each move leaves the posterior invariant on its own."""
    mixture = sweep.mixture
    # No move changes the labels that decide how often it is made. In a small study, or with few signatures,
    # those settle quickly, and the split of noise from drift is what is slow.
    extra = max(_SMALL_STUDY_CELLS // sweep.blocks.counts.size, _FEW_SIGNATURES // mixture.occupied[0])
    for _ in range(min(1 + extra, 3)):
        update_series(sweep)
        update_laws_given_traits(sweep)
        update_laws_carrying_traits(sweep)
    update_load_errors(sweep)
    scores = score_signatures(sweep)
    update_assignments(sweep, scores)
    own = passes.gather(sweep, mixture.signatures, mixture.labels)
    update_singletons(sweep, scores, own)
    for _ in range(_SPLIT_ROUNDS):
        split_and_merge(sweep, own)
    update_signatures(sweep, own)
    if sweep.key[2] % (2 if sizes_of(mixture).max() > _LARGE_SIGNATURE else 4) == 0:
        update_large_signatures(sweep)
    update_deep_signatures(sweep)
    update_relaxation_spread(sweep)
    update_base_measure(sweep)


@dataclass(frozen=True, eq=False)
class SignaturesSampler:
    """A `taxodyn.mcmc.sampler.Sampler` for the signatures model."""

    clock: Clock
    data: Data
    blocks: Blocks
    hyperprior: Hyperprior
    layout: dict[str, Variable]
    coords: dict[str, Any]
    warmup: int
    cap: int = 160_000

    @classmethod
    def of(cls, model: Model) -> SignaturesSampler:
        """The sampler for a model."""
        names = [f"{subject}: {taxon}" for subject, taxon in model.series[["subject", "taxon"]].to_numpy()]
        layout = records.layout_of(model.timeline, model.data, model.hyperprior)
        coords = records.coords_of(model.timeline, names)
        # A series' memories must take in the groupings it can have, and more series have more of those.
        warmup = 2000 if len(names) > _MANY_SERIES else 1000
        return cls(model.clock, model.data, blocks_of(model.data), model.hyperprior, layout, coords, warmup)

    def view(self, state: State, key: np.ndarray, adaptation: float = 0.0, spread: Spread = serial) -> Sweep:
        """The state as the moves see it. The arrays are shared."""
        parts = part(Chain, state), part(Mixture, state), part(Tuning, state)
        return Sweep(self.clock, self.blocks, self.hyperprior, *parts, key, adaptation, spread)

    def compile(self) -> None:
        """Compile or load every kernel, by a sweep of the first few series."""
        by_series = ("subject", "counts", "centres", "widest_drifts")
        few = self.data._replace(**{name: getattr(self.data, name)[:4] for name in by_series})
        small = replace(self, data=few, blocks=blocks_of(few))
        state = small.start(0, 0)
        small.sweep(state, np.zeros(3, np.uint64), 1, serial)
        small.record(state)

    def start(self, seed: int, chain: int) -> State:
        """A chain's first state."""
        random = np.random.default_rng([seed, chain])
        mixture = starts.first_mixture(random, self.hyperprior, self.blocks, chain)
        state = mixture._asdict() | starts.first_chain(random, self.hyperprior, self.blocks)._asdict()
        state |= starts.first_tuning(random, self.hyperprior, self.blocks, mixture)._asdict()
        sweep = self.view(state, np.zeros(3, np.uint64))
        passes.settle(sweep)
        tune_laws(sweep, climb=False)
        return state

    def sweep(self, state: State, key: np.ndarray, warmup: int, spread: Spread) -> None:
        """Make every move once and, in warm-up, learn from the result."""
        number = int(key[2])
        sweep = self.view(state, key, (number + 4.0) ** -0.5 if number < warmup else 0.0, spread)
        sweep.coldness = adaptation.coldness(number, warmup)
        make_moves(sweep)
        if number < warmup:
            adaptation.adapt(sweep, number, warmup)

    def record(self, state: State) -> dict[str, Any]:
        """One draw."""
        draw = records.draw_of(self.view(state, np.zeros(3, np.uint64)), self.data)
        return {name: draw[name] for name in self.layout}
