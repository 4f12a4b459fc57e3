"""The time and peak memory of every API call and command. Fits are short, and so unconverged."""

import argparse
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import taxodyn
from benchmarks import measure, workloads
from benchmarks.measure import Cost
from benchmarks.workloads import Cohort, Workload

Lengths = dict[str, int]


def _compile(model: str | None) -> None:
    """Fill the cache of compiled code, so that compiling counts in no later measurement."""
    for workload in workloads.chosen(workloads.TINY, model):
        workload.fit(workload.simulate().study, chains=1, warmup=2, draws=8)


def _rows(workload: Workload, costs: Iterable[tuple[str, Cost]]) -> Iterator[dict[str, Any]]:
    for name, cost in costs:
        yield {"Study": workload, "What": name, **cost.columns()}


def _api_costs(workload: Workload, lengths: Lengths, folder: Path) -> dict[str, Cost]:
    costs = {}

    def timed(name: str, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        result, costs[name] = measure.of_call(function, *arguments, **options)
        return result

    simulation = timed(f"simulate_{workload.kind}", workload.simulate)
    timed("save_tables", workloads.write_files, simulation, data := folder / "data")
    roles = [role for role in ("counts", "samples", "events") if (data / f"{role}.tsv").exists()]
    frames = timed("read_table", lambda: {role: taxodyn.read_table(data / f"{role}.tsv") for role in roles})
    frames |= {role: frames[role].set_index(frames[role].columns[0]) for role in ("counts", "samples")}
    timed("Study.from_tables", taxodyn.Study.from_tables, **frames)
    study = timed("read_study", taxodyn.read_study, **{role: data / f"{role}.tsv" for role in roles})
    timed("check_study", taxodyn.check_study, study, getattr(workload, "formula", None))
    fit = timed(f"fit_{workload.kind}", workload.fit, study, **lengths)
    timed("fit.tables", fit.tables)
    timed("fit.save", fit.save, folder / "fit")
    timed("load_fit", taxodyn.load_fit, folder / "fit")
    timed("write_report", taxodyn.write_report, fit, folder / "fit")
    timed("save_figures", taxodyn.save_figures, fit, folder / "figures")
    if isinstance(workload, Cohort):
        timed("fit.contrast", fit.contrast, "diet", "fibre", "control")
        timed("compare_fits", taxodyn.compare_fits, {"one": fit, "again": fit})
    else:
        timed("fit.compare_groups", fit.compare_groups, "arm")
        timed("plan_samples", taxodyn.plan_samples, fit, 10)
    return costs


def _warm_api_costs(workload: Workload, lengths: Lengths) -> dict[str, Cost]:
    """A first pass on a tiny study pays for the imports and for loading the kernels."""
    tiny = Cohort(8, 4, 4, 2) if isinstance(workload, Cohort) else workloads.Course(5, 4, 20)
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        _api_costs(tiny, {"chains": 1, "warmup": 2, "draws": 8}, Path(first))
        return _api_costs(workload, lengths, Path(second))


def api(asked: argparse.Namespace) -> None:
    """every public call, on small and large studies, imports excluded"""
    lengths = workloads.fit_lengths(asked, chains=2, warmup=10, draws=20)
    for workload in workloads.chosen(workloads.SMALL + workloads.LARGE, asked.model):
        costs = measure.in_new_process(_warm_api_costs, workload, lengths)
        measure.show(_rows(workload, costs.items()))


def _fit_command(workload: Workload, lengths: Lengths, folder: Path) -> list[Any]:
    workloads.write_files(workload.simulate(), folder / "data")
    return [*workload.command(folder / "data"), *workloads.as_options(lengths), "--seed", 1, "--out", "fit"]


def _command_costs(workload: Workload, lengths: Lengths) -> Iterator[tuple[str, Cost]]:
    sizes = {"taxa": workload.taxa, "subjects": workload.subjects}
    if isinstance(workload, Cohort):
        sizes["visits"] = workload.visits
        own = [["contrast", "fit", "diet", "fibre", "control"], ["compare", "fit", "fit/fit.nc"]]
    else:
        own = [["compare-groups", "fit", "--group", "arm"], ["plan", "fit", "--add", 10, "--out", "plan"]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for words in (
            ["simulate", workload.kind, *workloads.as_options(sizes), "--out", "simulated"],
            _fit_command(workload, lengths, folder),
            workload.command(folder / "data", "check"),
            ["report", "fit"],
            *own,
        ):
            yield f"taxodyn {words[0]}", measure.of_command(*words, folder=folder)


def commands(asked: argparse.Namespace) -> None:
    """every command but the demo, on small and large studies, start-up included"""
    lengths = workloads.fit_lengths(asked, chains=2, warmup=10, draws=20)
    _compile(asked.model)
    for workload in workloads.chosen(workloads.SMALL + workloads.LARGE, asked.model):
        measure.show(_rows(workload, _command_costs(workload, lengths)))


def demo(asked: argparse.Namespace) -> None:
    """taxodyn demo: two small fits, run to convergence"""
    _compile(None)
    with tempfile.TemporaryDirectory() as folder:
        cost = measure.of_command("demo", folder=Path(folder))
    measure.show([{"What": "taxodyn demo", **cost.columns()}])


def _largest_costs(workload: Workload, lengths: Lengths) -> tuple[dict[str, Cost], list[float]]:
    study = workload.simulate().study
    fit, fitting, peaks = measure.of_long_call(workload.fit, study, **lengths)
    with tempfile.TemporaryDirectory() as folder:
        costs = {
            f"fit_{workload.kind}": fitting,
            "fit.tables": measure.of_call(fit.tables)[1],
            "fit.save, with the report": measure.of_call(fit.save, folder)[1],
        }
    return costs, peaks


def largest(asked: argparse.Namespace) -> None:
    """a whole fit of 5,000 taxa x 1,000 samples x 20 terms, and one of 10,000 series (slow)"""
    _compile(asked.model)
    lengths = workloads.fit_lengths(asked, chains=2, warmup=50, draws=150) | {"threads": 2}
    for workload in workloads.chosen(workloads.LARGEST, asked.model):
        costs, peaks = measure.in_new_process(_largest_costs, workload, lengths)
        measure.show(_rows(workload, costs.items()))
        print("\nPeak in each tenth of the fit, MB:", *(f"{peak:.0f}" for peak in peaks))
