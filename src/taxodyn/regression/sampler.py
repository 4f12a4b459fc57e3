"""The regression as `mcmc` runs it: how a chain starts, what a sweep is, and what is kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from taxodyn.mcmc.sampler import Spread, State, Variable, serial
from taxodyn.numerics.negative_binomial import LEAST_LOG_DISPERSION
from taxodyn.numerics.packing import by_taxon
from taxodyn.regression.adaptation import learning_rate, running_weight
from taxodyn.regression.gaps import fill_gaps
from taxodyn.regression.hyperpriors import FREE
from taxodyn.regression.model import Model
from taxodyn.regression.moves.load import ERROR
from taxodyn.regression.settling import settle
from taxodyn.regression.start import first_state
from taxodyn.regression.state import ACTIVE, DISPERSION, TREND_SD
from taxodyn.regression.steps.context import Context
from taxodyn.regression.sweep import sweep

_SLAB_NAMES = ("share_affected", "share_positive", "effect_scale", "threshold")
_POPULATION_NAMES = ("typical", "spread")


@dataclass(frozen=True, eq=False)
class RegressionSampler:
    """An `mcmc.sampler.Sampler` for ``model``."""

    model: Model
    warmup: int = 150
    cap: int = 20_000

    @property
    def layout(self) -> Mapping[str, Variable]:
        """The recorded variables."""
        model = self.model
        layout = {"effect": Variable(("taxon", "term"), "taxon"), "common_effect": Variable(("term",))}
        distinct = np.arange(len(model.terms)) < (1 if model.slab_prior.shared else len(model.terms))
        for name, free in zip(_SLAB_NAMES, model.slab_prior.table[:, FREE], strict=True):
            layout[name] = Variable(("term",), "population" if free else None, distinct if free else None)
        for slot in np.flatnonzero(model.layout.scale_prior[ACTIVE]):
            layout[model.scale_names[slot]] = Variable(("taxon",))
        layout |= {name: Variable((), "population") for name in self._population_names()}
        if model.load:
            layout["load_error"] = Variable((), "population")
        return layout | ({"imputed": Variable(("gap",))} if len(model.gaps.initial) else {})

    def _population_names(self) -> dict[str, tuple[int, int]]:
        free = np.argwhere(self.model.population_priors[..., FREE])
        return {f"{self.model.scale_names[slot]}_{_POPULATION_NAMES[row]}": (row, slot) for row, slot in free}

    @property
    def coords(self) -> Mapping[str, Any]:
        """The labels of the axes."""
        return {"taxon": self.model.taxa, "term": self.model.terms}

    def compile(self) -> None:
        """Run every move on no blocks at all, so that this takes no longer for a large study."""
        state = first_state(self.model, np.random.default_rng(0))

        def nowhere(task: Callable[[int, int], object], count: int) -> None:
            task(0, 0)

        with np.errstate(all="ignore"):
            settle(self.model, state, 0, 0, nowhere)
            sweep(Context(self.model, state, np.zeros(3, np.uint64), nowhere))

    def start(self, seed: int, chain: int) -> State:
        """A state near the counts, with scales and priors far from those of other chains."""
        state = first_state(self.model, np.random.default_rng([seed, chain]))
        settle(self.model, state, seed, chain, serial)
        return state

    def sweep(self, state: State, key: np.ndarray, warmup: int, spread: Spread) -> None:
        """Every move once; in warm-up, they and the surrogate also adapt."""
        number = int(key[2])
        weight = running_weight(number) if number < warmup else 0.0
        sweep(Context(self.model, state, key, spread, learning_rate(number, warmup), weight))
        for name in ("moments", "stretch_moments") if number >= warmup else ():
            state.pop(name, None)

    def record(self, state: State) -> Mapping[str, Any]:
        """One draw. With loads, an effect includes the part that is common to all taxa."""
        model = self.model
        taxa, terms = len(model.taxa), len(model.terms)
        common, scales = state["common"][-terms:], np.exp(by_taxon(state["scales"], taxa))
        scales[:, DISPERSION] = np.maximum(scales[:, DISPERSION], np.exp(LEAST_LOG_DISPERSION))
        effect = by_taxon(state["coefficient"], taxa)[:, -terms:]
        draw = {"effect": effect + common if model.load else effect, "common_effect": common}
        draw |= zip(_SLAB_NAMES, (*expit(state["slab"].T[:2]), *np.exp(state["slab"].T[2:])), strict=True)
        draw |= {
            model.scale_names[slot]: scales[:, slot]
            for slot in np.flatnonzero(model.layout.scale_prior[ACTIVE])
        }
        draw |= {name: np.exp(state["population"][place]) for name, place in self._population_names().items()}
        if model.load:
            draw["load_error"] = np.exp(state["load_scales"][ERROR])
        return draw | ({"imputed": state["choice"]} if len(state["choice"]) else {})

    def snapshot(self, state: State) -> dict[str, np.ndarray]:
        """See `assessment.Inspectable`."""
        model, columns = self.model, state["columns"]
        taxa, position = len(model.taxa), np.argsort(model.rows.order)
        row, depth = model.layout.row_of[position], state["depth"][position]
        coefficient = by_taxon(state["coefficient"], taxa)
        common = columns @ state["common"]
        own = coefficient @ columns.T + by_taxon(state["path"], taxa)
        shared = 1 + np.count_nonzero(model.layout.scale_of == TREND_SD)
        course = coefficient[:, :shared] @ columns[model.time_rows, :shared].T
        draw = self.record(state)
        seen = draw.get("absence", np.zeros(taxa))[:, None]
        unseen = draw.get("lasting_absence", seen.ravel())[:, None]
        history = by_taxon(model.counts.history, taxa)[:, position]
        return {
            "absence_odds": np.ascontiguousarray(
                np.select([history > 0, history < 0], [seen, unseen], np.sqrt(seen * unseen))
            ),
            "log_mean": (own + common)[:, row] + depth,
            "offset": depth if model.load else depth + common[row],
            "course": course - (draw["effect"] @ model.term_centres)[:, None],
            "matrix": fill_gaps(model.gaps, state["choice"]),
        }
