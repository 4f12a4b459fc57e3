"""What needs the mean of every count: DIC, LPML, predictive checks and fitted curves.

A draw of all those means is too large to keep. Each chain is instead run a little past its end, and the
sums that the summaries need are taken as it goes.
"""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from taxodyn.mcmc.draws import Draws
from taxodyn.mcmc.predictive import replicated_counts, statistics
from taxodyn.mcmc.sampler import Sampler, State, serial
from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.negative_binomial import LEAST_LOG_DISPERSION, log_probability
from taxodyn.regression.design import Design
from taxodyn.regression.fit import RegressionFit
from taxodyn.regression.noise import with_absence
from taxodyn.study import Study

# One for every five draws of the run, within these limits.
FEWEST_SNAPSHOTS, MOST_SNAPSHOTS = 50, 200


class Inspectable(Sampler, Protocol):
    """A sampler that can show the latent values which it does not record."""

    def snapshot(self, state: State) -> dict[str, np.ndarray]:
        """``log_mean``, ``absence_odds`` [taxon, sample]; ``course`` [taxon, time]; offset; matrix."""


def finish(
    study: Study,
    design: Design,
    settings: Mapping[str, Any],
    statement: str,
    sampler: Inspectable,
    draws: Draws,
) -> RegressionFit:
    """The fit of a finished run, with its assessment. The time that takes is added to ``cpu_seconds``."""
    tally = Tally(study, design, draws.run["seed"])
    with threadpool_limits(1):
        began = time.thread_time()
        for snapshot in _snapshots(sampler, draws):
            tally.add(snapshot)
        constants = tally.constants()
    run = draws.run | {"cpu_seconds": draws.run["cpu_seconds"] + time.thread_time() - began}
    return RegressionFit.of(study, design, settings, statement, replace(draws, run=run), constants)


def _snapshots(sampler: Inspectable, draws: Draws) -> Iterator[dict[str, np.ndarray]]:
    run = draws.run
    first = run["warmup"] + run["sweeps"]
    wanted = min(max(run["chains"] * run["sweeps"] // 5, FEWEST_SNAPSHOTS), MOST_SNAPSHOTS)
    for chain, final in enumerate(draws.states):
        state = {name: np.array(array) for name, array in final.items()}
        for step in range(min(-(-wanted // run["chains"]), run["draws"])):
            key = np.array([run["seed"], chain, first + step], np.uint64)
            sampler.sweep(state, key, run["warmup"], serial)
            yield {**sampler.record(state), **sampler.snapshot(state)}


@compiled
def _fill_log_likelihood(
    counts: Floats, log_mean: Floats, log_dispersion: Floats, absence: Floats, out: Floats
) -> None:
    for taxon in range(counts.shape[0]):
        for sample in range(counts.shape[1]):
            count = counts[taxon, sample]
            present = log_probability(count, log_mean[taxon, sample], log_dispersion[taxon])
            out[taxon, sample] = with_absence(count, present, absence[taxon, sample])


def _log_likelihood(
    counts: np.ndarray, log_mean: np.ndarray, dispersion: np.ndarray, absence: np.ndarray
) -> np.ndarray:
    out = np.empty_like(counts)
    _fill_log_likelihood(
        counts,
        np.ascontiguousarray(log_mean, float),
        np.maximum(np.log(dispersion, dtype=float), LEAST_LOG_DISPERSION),
        absence,
        out,
    )
    return out - np.log1p(absence)


class Tally:
    """Running sums over snapshots of the chains."""

    def __init__(self, study: Study, design: Design, seed: int) -> None:
        self.counts = study.counts.toarray().astype(float)
        self.observed = statistics(self.counts)
        self.log_reads = np.log(study.library_size)
        self.is_time = design.is_time
        self.times = None if study.times is None else np.unique(study.times, return_index=True)
        self.random = np.random.default_rng(seed)
        self.number = 0
        self.sums: dict[str, np.ndarray] = {}
        self.log_inverse_likelihood = np.full(self.counts.shape, -np.inf)
        # Loads the kernel before the clock starts.
        _log_likelihood(np.zeros((1, 1)), np.zeros((1, 1)), np.ones(1), np.ones((1, 1)))

    def add(self, snapshot: Mapping[str, np.ndarray]) -> None:
        """Take in one state of a chain."""
        log_mean, effect, matrix = snapshot["log_mean"], snapshot["effect"], snapshot["matrix"]
        dispersion = np.asarray(snapshot["dispersion"], float)
        absence = snapshot["absence_odds"]
        log_likelihood = _log_likelihood(self.counts, log_mean, dispersion, absence)
        self.log_inverse_likelihood = np.logaddexp(self.log_inverse_likelihood, -log_likelihood)
        values = {
            "log_mean": log_mean,
            "log_mean_squared": log_mean**2,
            "covariates": effect @ matrix.T,
            "dispersion": dispersion,
            "absence": absence,
            "offset": snapshot["offset"],
            "log_likelihood": log_likelihood.sum(axis=1),
        }
        rate = self.random.gamma(1 / dispersion[:, None], dispersion[:, None] * np.exp(log_mean))
        rate *= self.random.random(rate.shape) * (1 + absence) < 1
        for name, replicated in statistics(replicated_counts(self.random, rate)).items():
            values[f"{name}_predicted"] = replicated
            values[f"{name}_p"] = (1 + np.sign(replicated - self.observed[name])) / 2
        if self.times is not None:
            rows = np.where(self.is_time, matrix[self.times[1]], matrix.mean(axis=0))
            trend = snapshot["course"] + effect @ rows.T + np.mean(snapshot["offset"] - self.log_reads)
            values |= {"trend": trend, "trend_squared": trend**2}
        for name, value in values.items():
            self.sums[name] = self.sums.get(name, 0.0) + value
        self.number += 1

    def constants(self) -> xr.Dataset:
        """The summaries, under the names by which the fit saves them."""
        mean = {name: total / self.number for name, total in self.sums.items()}

        def sd(name: str) -> np.ndarray:
            return np.sqrt(np.maximum(mean[f"{name}_squared"] - mean[name] ** 2, 0)).astype(np.float32)

        cells = ("taxon", "sample")
        fitted = _log_likelihood(self.counts, mean["log_mean"], mean["dispersion"], mean["absence"])
        constants: dict[str, Any] = {
            "fitted_log_mean": (cells, mean["log_mean"].astype(np.float32)),
            "fitted_log_sd": (cells, sd("log_mean")),
            "fitted_baseline": (cells, (mean["log_mean"] - mean["covariates"]).astype(np.float32)),
            "offset": ("sample", mean["offset"]),
            "mean_log_likelihood": ("taxon", mean["log_likelihood"]),
            "fitted_log_likelihood": ("taxon", fitted.sum(axis=1)),
            "log_cpo": ("taxon", (np.log(self.number) - self.log_inverse_likelihood).sum(axis=1)),
        }
        for name, observed in self.observed.items():
            constants[f"{name}_observed"] = ("taxon", observed)
            constants |= {key: ("taxon", mean[key]) for key in (f"{name}_predicted", f"{name}_p")}
        if self.times is not None:
            constants["trend_grid"] = ("trend_grid", self.times[0])
            constants["trend_mean"] = (("taxon", "trend_grid"), mean["trend"].astype(np.float32))
            constants["trend_sd_band"] = (("taxon", "trend_grid"), sd("trend"))
        return xr.Dataset(constants)
