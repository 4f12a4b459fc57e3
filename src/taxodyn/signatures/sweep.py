"""What every move is handed."""

from collections.abc import Callable
from dataclasses import dataclass

from taxodyn.mcmc.sampler import Spread
from taxodyn.numerics import random
from taxodyn.numerics.random import Words
from taxodyn.signatures.scratch import call_with_scratch
from taxodyn.signatures.state import Blocks, Chain, Clock, Hyperprior, Mixture, Tuning


@dataclass
class Sweep:
    """The model, one chain's arrays, and where this sweep stands in the run."""

    clock: Clock
    blocks: Blocks
    hyperprior: Hyperprior
    chain: Chain
    mixture: Mixture
    tuning: Tuning
    key: Words
    adaptation: float  # the rate at which step sizes are tuned; zero after warm-up
    spread: Spread
    coldness: float = 1.0  # the power of the signatures' acceptance ratios; below 1 only early in warm-up
    _streams: int = 0

    def stream(self) -> Words:
        """The sweep's next random stream. A parallel kernel takes it as the key to a stream for each item."""
        self._streams += 1
        return random.open_stream(self.key, self._streams, 0)

    def call(self, kernel: Callable[..., object], *arguments: object) -> None:
        """Call ``kernel(scratch, *arguments)`` with working space that no other thread is using."""
        call_with_scratch(self.chain, self.mixture, kernel, arguments)

    def for_each(self, count: int, kernel: Callable[..., object], *arguments: object) -> None:
        """Call ``kernel(scratch, *arguments, lo, hi)`` over slices that cover ``range(count)``."""
        self.spread(lambda lo, hi: self.call(kernel, *arguments, lo, hi), count)

    def for_blocks(self, kernel: Callable[..., object], *arguments: object) -> None:
        """Call ``kernel(scratch, clock, blocks, chain, *arguments, lo, hi)`` over all blocks."""
        self.for_each(len(self.blocks.subject), kernel, self.clock, self.blocks, self.chain, *arguments)
