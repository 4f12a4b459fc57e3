"""A sampler simple enough to know its answers, with every awkward feature that real ones have."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from taxodyn.mcmc.fit import Fit
from taxodyn.mcmc.run import sample
from taxodyn.mcmc.sampler import Variable
from taxodyn.study import Study

TAXA = ["=1+1", "001", "NA", "<b>é</b>"]


@dataclass(frozen=True)
class Toy:
    """Independent standard normal AR(1) chains: one population-level, the rest taxon-level."""

    correlation: float = 0.5
    taxon_correlation: float = 0.5
    taxa: int = len(TAXA)
    warmup: int = 50
    cap: int = 20_000

    @property
    def layout(self):
        counts = np.ones((self.taxa, 2), bool)
        counts[0, 1] = False
        return {
            "scale": Variable((), "population"),
            "fixed": Variable((), "population"),
            "effect": Variable(("taxon", "term"), "taxon", counts),
            "positive": Variable(("taxon",)),
            "sweeps": Variable(),
            "nothing": Variable(("empty",), "population"),
        }

    @property
    def coords(self):
        return {
            "taxon": (TAXA + [f"t{i}" for i in range(self.taxa)])[: self.taxa],
            "term": ["age", "diet[a]"],
        }

    def compile(self):
        pass

    def start(self, seed, chain):
        return {
            "scale": np.array(5.0 * (chain - 1.5)),
            "effect": np.full((self.taxa, 2), float(chain)),
            "ragged": np.zeros(1),
            "sweeps": np.array(0),
        }

    def sweep(self, state, key, warmup, spread):
        random = np.random.default_rng(key)
        noise = random.standard_normal((self.taxa, 2)) * np.sqrt(1 - self.taxon_correlation**2)

        def update(lo, hi):
            state["effect"][lo:hi] = self.taxon_correlation * state["effect"][lo:hi] + noise[lo:hi]

        spread(update, self.taxa)
        state["scale"] *= self.correlation
        state["scale"] += np.sqrt(1 - self.correlation**2) * state["ragged"][-1]
        state["ragged"] = random.standard_normal(random.integers(1, 4))
        state["sweeps"] += 1

    def record(self, state):
        return {
            "scale": state["scale"],
            "fixed": 2.5,
            "effect": state["effect"],
            "positive": state["effect"][:, 0] > 0,
            "sweeps": state["sweeps"],
            "nothing": np.zeros(0),
        }


class ToyFit(Fit):
    kind = "toy"
    statement = "x ~ Normal(0, 1)"

    def tables(self):
        means = np.concatenate([block.mean(axis=0)[:, 0] for _, block in self.blocks("effect", "taxon")])
        return {"effects": pd.DataFrame({"taxon": self.posterior["taxon"].values, "mean": means})}

    def findings(self):
        return [f"{TAXA[-1]} is unchanged."]


def toy_study():
    counts = pd.DataFrame(np.arange(1, 25).reshape(4, 6), TAXA, [f"s{i}" for i in range(6)])
    samples = pd.DataFrame(
        {
            "subject": list("aaabbb"),
            "date": ["2020-01-01", "2020-01-05", "2020-02-01"] * 2,
            "diet": ["x", "y", None] * 2,
            "age": [1.5, np.nan, 3] * 2,
        },
        counts.columns,
    )
    events = pd.DataFrame({"event": ["drug"], "start": ["2020-01-03"], "end": [None]})
    return Study.from_tables(counts, samples, events=events)


def fit_toy(sampler, run):
    constants = xr.Dataset(
        {"offset": ("sample", np.arange(6.0)), "name": ("series", ["NA", ""]), "flag": True}
    )
    return ToyFit(toy_study(), {"limit": np.inf, "sizes": (1, np.int64(2))}, sample(sampler, run), constants)
