"""Each thread's scratch arrays. Nothing in them lasts from one sweep to the next."""

import threading
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from taxodyn.numerics.lanes import WIDTH, zeros
from taxodyn.regression.model import Model
from taxodyn.regression.moves import mixtures
from taxodyn.regression.slab import Shape
from taxodyn.regression.state import Margin, Opened, Values, new_scratch

_THREAD = threading.local()


class Workspace:
    """A thread that only helps with blocks never makes the arrays that span all taxa."""

    def __init__(self, model: Model) -> None:
        layout = model.layout
        self.blocks, self.terms, self.count = len(model.counts.counts), len(model.terms), len(layout.scale_of)
        self.samples, self.rows, self.segments = (
            len(layout.row_of),
            len(layout.gaps),
            layout.starts.shape[1] - 1,
        )
        self.scales = len(model.scale_names)
        self.stream = np.zeros(4, np.uint64)
        self.scratch = new_scratch(layout, self.count + self.terms)
        self.shapes = np.empty((self.terms, len(Shape._fields)))
        self.cells = zeros(4, self.samples * WIDTH)
        pairs = [m.components for m in (model.settings.depth_mixture, model.settings.level_mixture) if m]
        self.mixture = np.empty((mixtures.SCRATCH_ROWS, max(self.samples, len(model.taxa), 2 * sum(pairs))))

    def _by_taxon(self, *shape: int) -> np.ndarray:
        return zeros(self.blocks, *shape[:-1], shape[-1] * WIDTH)

    @cached_property
    def values(self) -> Values:
        """The values that a proposal for all taxa leads to."""
        return Values(*map(self._by_taxon, (self.count + self.terms, self.scales, self.segments, self.rows)))

    @cached_property
    def margin(self) -> Margin:
        """See `state.Margin`."""
        shapes = (self.terms, self.terms), (self.terms,), (self.terms, self.count)
        return Margin(*(self._by_taxon(*shape) for shape in shapes))

    @cached_property
    def opened(self) -> Opened:
        """See `state.Opened`."""
        paths = self.rows + self.segments
        sizes = paths, self.count, 1, 1, 1, self.scales + self.count, paths, self.scales + 1
        return Opened(*map(self._by_taxon, sizes))

    @cached_property
    def log_ratios(self) -> np.ndarray:
        """Each taxon's share of a log ratio. Summing them in order gives the same bytes on any threads."""
        return self._by_taxon(1)

    @cached_property
    def sample_sums(self) -> np.ndarray:
        """See `moves.depths`."""
        return np.zeros((self.blocks, 3, self.samples))

    @cached_property
    def shift_sums(self) -> np.ndarray:
        """See `moves.shifts`."""
        return np.zeros((self.blocks, 3, self.count + self.segments + self.rows))


def workspace(model: Model) -> Workspace:
    """This thread's, which goes when the model or the thread does."""
    spaces = _THREAD.__dict__.setdefault("spaces", WeakKeyDictionary())
    if model not in spaces:
        spaces[model] = Workspace(model)
    return spaces[model]
