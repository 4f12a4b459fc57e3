"""The cost of a sweep against its floor, and how it and the sweeps needed grow with the study."""

import argparse
import tempfile
import time
import timeit
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from benchmarks import measure, workloads
from benchmarks.workloads import Workload
from taxodyn.mcmc.draws import worst_first
from taxodyn.mcmc.sampler import serial
from taxodyn.numerics.jit import compiled
from taxodyn.numerics.negative_binomial import kernel

# Few enough to stay in the processor's cache.
KERNEL_CELLS = 1024
LEAST_SECONDS = 1.0


@compiled
def kernel_sum(counts: np.ndarray, sizes: np.ndarray, log_odds: np.ndarray) -> float:
    total = 0.0
    for i in range(len(counts)):
        total += kernel(counts[i], sizes[i], log_odds[i])
    return total


def kernel_seconds() -> float:
    """The time to evaluate one count's negative-binomial kernel once."""
    random = np.random.default_rng(0)
    cells = random.poisson(20, KERNEL_CELLS).astype(float), *random.lognormal(size=(2, KERNEL_CELLS))
    kernel_sum(*cells)
    best = min(timeit.repeat(lambda: kernel_sum(*cells), timer=time.thread_time, number=1000, repeat=9))
    empty = [array[:0] for array in cells]
    call = min(timeit.repeat(lambda: kernel_sum(*empty), timer=time.thread_time, number=1000, repeat=9))
    return (best - call) / 1000 / KERNEL_CELLS


def sweep_cost(workload: Workload, warmup: int, draws: int) -> dict[str, Any]:
    """One chain on one thread. A sweep's time includes recording its draw."""
    sampler = workload.sampler(workload.simulate().study)
    sampler.compile()
    state = sampler.start(1, 0)

    def sweep(numbers: range) -> None:
        for number in numbers:
            sampler.sweep(state, np.array([1, 0, number], np.uint64), warmup, serial)
            sampler.record(state)

    sweep(range(warmup))
    done, seconds = 0, 0.0
    while seconds < LEAST_SECONDS:
        cost = measure.of_call(sweep, range(warmup + done, warmup + done + draws))[1]
        done, seconds = done + draws, seconds + cost.cpu_seconds
    return {
        "Sweep, ms": 1000 * seconds / done,
        "Chain, MB": sum(array.nbytes for array in state.values()) / 1e6,
        "Peak, MB": cost.peak_mb,
        "Signatures": int(state["occupied"][0]) if "occupied" in state else "",
    }


def _tenfold(base: Workload, sizes: Iterable[str]) -> list[Workload]:
    """``base``, and then ten times as large in each of these ways."""
    return [base, *(replace(base, **{size: 10 * getattr(base, size)}) for size in sizes)]


def _sweep_rows(studies: list[Workload], warmup: int, draws: int) -> Iterator[dict[str, Any]]:
    kernel = kernel_seconds()
    print(
        f"\n{warmup} warm-up sweeps, then the mean of at least {draws} and of {LEAST_SECONDS:g} s.", end=" "
    )
    print(f"The kernel takes {1e9 * kernel:.2f} ns.")
    for workload in studies:
        cost = measure.in_new_process(sweep_cost, workload, warmup, draws)
        floors = cost["Sweep, ms"] / 1000 / (workload.cells * kernel)
        yield {"Study": workload, "Cells": workload.cells, **cost, "Floors": floors}


def _with_growth(rows: Iterator[dict[str, Any]], column: str) -> Iterator[dict[str, Any]]:
    first = None
    for row in rows:
        first = first or row[column]
        yield row | {"Growth": row[column] / first}


def sweeps(asked: argparse.Namespace) -> None:
    """a sweep's cost against its floor, on the small, large and largest studies"""
    for studies, warmup, draws in ((workloads.SMALL + workloads.LARGE, 60, 20), (workloads.LARGEST, 4, 4)):
        lengths = workloads.lengths(asked, warmup=warmup, draws=draws)
        measure.show(_sweep_rows(workloads.chosen(studies, asked.model), **lengths))


def scaling(asked: argparse.Namespace) -> None:
    """a sweep's cost at ten times the taxa, subjects, samples a subject, or terms"""
    lengths = workloads.lengths(asked, warmup=60, draws=20)
    for base in workloads.chosen(workloads.BASE, asked.model):
        measure.show(_with_growth(_sweep_rows(_tenfold(base, asdict(base)), **lengths), "Sweep, ms"))


def _converged_row(workload: Workload, max_sweeps: int) -> dict[str, Any]:
    fit = workload.fit(workload.simulate().study, max_sweeps=max_sweeps, threads=1)
    with tempfile.TemporaryDirectory() as folder:
        saving = measure.of_call(fit.save, folder)[1].cpu_seconds
    run = fit.run
    return {
        "Study": workload,
        "Converged": fit.converged,
        "Slowest": worst_first(fit.diagnostics.query("level == 'population'"))["quantity"].iloc[0],
        "CPU, s": run["cpu_seconds"],
        "Checks, saving and report, s": run["diagnostics_cpu_seconds"] + saving,
        "Sweeps a chain": run["sweeps"],
    }


def convergence(asked: argparse.Namespace) -> None:
    """the sweeps needed to converge, at ten times the taxa, subjects or samples a subject (slow)"""
    cap = workloads.lengths(asked, max_sweeps=10_000)
    print("Sweeps are after warm-up, from one seed. Where a fit stops unconverged, they are a lower bound.")
    for base in workloads.chosen(workloads.TINY, asked.model):
        studies = _tenfold(base, ("taxa", "subjects", "visits"))
        measure.show(_with_growth((_converged_row(study, **cap) for study in studies), "Sweeps a chain"))
