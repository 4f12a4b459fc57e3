"""The public functions that fit, save and load. They join the models to the runner and the report."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from threadpoolctl import threadpool_limits

from taxodyn.errors import InputError
from taxodyn.mcmc.fit import Fit
from taxodyn.mcmc.saved import read_fit
from taxodyn.mcmc.session import AnyFit, fit_into
from taxodyn.mcmc.settings import RunSettings
from taxodyn.output import check_folder, settle
from taxodyn.study import Study

if TYPE_CHECKING:
    import pandas as pd

    from taxodyn.planning.plan import Plan
    from taxodyn.regression.fit import RegressionFit
    from taxodyn.signatures.fit import SignaturesFit

Folder = str | os.PathLike[str]
SettingsSource = Folder | Mapping[str, Any] | None
Function = TypeVar("Function", bound=Callable[..., Any])

# Known before sampling, so that a user's file with one of these names stops a run before it starts.
_EVERY_FIT = ("fit.nc", "run.json", "report.html", "diagnostics.tsv", "left_out.tsv")
_TABLES = {
    "regression": ("effects", "terms", "predictive_checks", "model_fit", "imputed"),
    "signatures": (
        *("responses", "series", "taxa", "scores", "signatures", "signature_curves"),
        *("coassignment", "relaxation", "agreement", "enrichment", "groups"),
    ),
}

_RUN_PARAMETERS = """\
out
    Folder for the tables, ``fit.nc`` and the report. With it, the run is checkpointed as it goes.
    Without it nothing is kept on disk until you call the fit's ``save``.
overwrite
    Replace an earlier fit in ``out``. Other files in that folder are always left alone.
resume
    Go on with the interrupted run in ``out``, or extend the unconverged fit there.
seed
    The same seed gives the same draws, on any number of threads. Default: drawn, and recorded in
    ``fit.run``.
chains
    Number of chains.
warmup
    Sweeps per chain that adapt and are discarded. Default: the model's.
draws
    Make exactly this many draws per chain, unthinned. Default: sample until converged.
max_sweeps
    Sweeps per chain, after warm-up, at which a run stops unconverged. Default: the model's.
threads
    Cores to use; on a cluster, for each chain. Default: all; on a cluster, one.
scheduler
    A Dask client, or a Dask scheduler's address, to run the chains on.
progress
    Report progress on standard error."""


def _with_run_parameters(function: Function) -> Function:
    """Fill in the part of the docstring that both models share."""
    function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("{run}", _RUN_PARAMETERS)
    return function


@_with_run_parameters
def fit_regression(
    study: Study,
    formula: str,
    *,
    references: Mapping[str, str] | None = None,
    published: bool = False,
    prior: str | None = None,
    shared_prior: bool | None = None,
    kernel_width: float | None = None,
    settings: SettingsSource = None,
    min_reads: int = 10,
    min_samples: int = 5,
    min_mean: float = 0,
    out: Folder | None = None,
    overwrite: bool = False,
    resume: bool = False,
    seed: int | None = None,
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    max_sweeps: int | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
) -> RegressionFit:
    """Find which covariates raise or lower which taxa, allowing for time, subjects and composition.

    Counts are negative binomial. A taxon's log mean is the sample's size, plus the taxon's level, trend
    and drift in each subject, plus the terms' effects. An effect is either exactly zero or beyond a
    learned threshold, so each has a probability of being negative, zero or positive.

    Parameters
    ----------
    study
        From `read_study` or `Study.from_tables`.
    formula
        Columns of the sample table, such as ``"diet * age + log(dose) + (1 | cage)"``.
    references
        Reference levels of categorical covariates, by column. Default: the commonest level of each.
    published
        Fit the model of Shuler, Sison-Mangus and Lee, with its priors.
    prior
        The prior on effects: ``"nonlocal"`` (the default), ``"local"``, ``"symmetric"`` or ``"laplace"``.
    shared_prior
        One threshold, scale and set of weights for all terms. By default each term has its own.
    kernel_width
        Of the published model's baseline, in the study's time unit.
    settings
        Hyperparameters, as a TOML file or a dictionary. The three keywords above take precedence.
    min_reads, min_samples, min_mean
        Keep the taxa with ``min_reads`` reads in ``min_samples`` samples, and ``min_mean`` reads on
        average. Library sizes come from the unfiltered table.
    {run}

    Returns
    -------
    RegressionFit
        With ``effects``, ``terms`` and ``posterior``. Check ``converged`` before using them.

    Raises
    ------
    InputError
        If the study, the formula, an option or ``out`` cannot be used.

    Examples
    --------
    >>> cohort = taxodyn.simulate_regression(1)                                 # doctest: +SKIP
    >>> fit = taxodyn.fit_regression(cohort.study, "diet + ph", seed=1)         # doctest: +SKIP
    >>> fit.effects.query("q_value <= 0.05")                                    # doctest: +SKIP
    """
    arguments = dict(locals())
    from taxodyn.regression.analysis import analyse

    return _fit("regression", analyse, **arguments)


@_with_run_parameters
def fit_signatures(
    study: Study,
    *,
    group: str | None = None,
    unit: str | None = None,
    published: bool = False,
    settings: SettingsSource = None,
    min_reads: int = 10,
    min_samples: int = 5,
    min_share: float | None = None,
    out: Folder | None = None,
    overwrite: bool = False,
    resume: bool = False,
    seed: int | None = None,
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    max_sweeps: int | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
) -> SignaturesFit:
    """Find how hard each event hit each taxon, how fast it came back, and whether it changed for good.

    A series is one taxon in one subject. Its counts are negative binomial about a curve that shifts
    during each event and then relaxes, to the old level or to a new one. Series share curves, called
    signatures, through a Dirichlet process, and each keeps its own level, dispersion, trend and drift.

    Parameters
    ----------
    study
        From `read_study` or `Study.from_tables`, with subjects, times and events.
    group
        A sample column, such as the treatment arm, whose groups of subjects are compared.
    unit
        A sample column, such as the cage, whose subjects count as one piece of evidence.
    published
        Fit the model of Gerber, Onderdonk and Bry (2012), with its priors.
    settings
        Hyperparameters, as a TOML file or a dictionary.
    min_reads, min_samples
        Keep the series with ``min_reads`` reads in ``min_samples`` samples. Library sizes come from the
        unfiltered table.
    min_share
        Also keep a series that reaches this share, and ``min_reads``, in any one sample, so that taxa
        which an event wipes out stay in. Default: 0.005, or off if ``published``. 0 turns it off.
    {run}

    Returns
    -------
    SignaturesFit
        With ``responses``, ``series``, ``taxa``, ``scores`` and ``posterior``. Check ``converged`` before
        using them.

    Raises
    ------
    InputError
        If the study, an option or ``out`` cannot be used.

    Examples
    --------
    >>> course = taxodyn.simulate_signatures(1)                                 # doctest: +SKIP
    >>> fit = taxodyn.fit_signatures(course.study, seed=1)                      # doctest: +SKIP
    >>> fit.responses.query("p_lasting >= 0.95")                                # doctest: +SKIP
    """
    arguments = dict(locals())
    from taxodyn.signatures.fitting import fit

    return _fit("signatures", fit, **arguments)


def plan_samples(
    fit: SignaturesFit | Folder,
    add: int,
    *,
    subject: str | Sequence[str] | None = None,
    events: pd.DataFrame | Folder | None = None,
    together: bool = False,
    start: Any = None,
    end: Any = None,
    every: float | str | None = None,
    times: pd.DataFrame | Folder | Sequence[Any] | None = None,
    include: Any = None,
    min_gap: float | str | None = None,
    draws: int = 24,
    out: Folder | None = None,
    overwrite: bool = False,
) -> Plan:
    """Choose when to sample next, and forecast how much the samples would narrow the intervals.

    The design is greedy and Bayesian D-optimal: each new time raises most the mean, over posterior draws,
    of the sum over signatures of the log determinant of the prior precision plus the expected information.
    Times are numbers or dates, as in the study; lengths of time are in its unit, or days for dates.

    Parameters
    ----------
    fit
        A signatures fit, or the folder of one.
    add
        Samples to propose for each subject.
    subject
        Plan only this subject, or these.
    events
        Plan a new subject with these events, in place of the fitted ones: a table or file of ``event``,
        ``start``, ``end`` and, for several new subjects, ``subject``.
    together
        The new subjects will be fitted together with the present ones, and so borrow from their samples.
    start, end, every
        The allowed times. By default they follow a fitted subject's last sample, or span the fitted study
        for a new one, a time unit apart. They may reach into the past, to choose among banked samples.
    times
        The allowed times as a list, a file with one a line, or a table of ``time`` and ``subject``.
    include
        Times that must be among those proposed.
    min_gap
        The least time between a new sample and any other of its subject.
    draws
        Posterior draws to average over.
    out, overwrite
        Folder for the tables and the report, and whether an earlier plan in it may be replaced.

    Returns
    -------
    Plan
        With ``samples``, the proposed times, and ``precision``, what they buy.

    Raises
    ------
    InputError
        If the request cannot be met, or ``fit`` is a regression.

    Examples
    --------
    >>> taxodyn.plan_samples(fit, add=10).samples                               # doctest: +SKIP
    >>> taxodyn.plan_samples(fit, add=12, events="next.tsv", min_gap=2)         # doctest: +SKIP
    """
    request = {name: value for name, value in locals().items() if name not in ("fit", "out", "overwrite")}
    from taxodyn.planning.plan import FILES
    from taxodyn.planning.planner import make_plan

    if out is not None:
        check_folder(out, "plan", overwrite, [*FILES, "report.html"])
    source: Any = load_fit(fit) if isinstance(fit, str | os.PathLike) else fit
    if not isinstance(source, Fit) or source.kind != "signatures":
        what = f"{source.kind} fit" if isinstance(source, Fit) else type(source).__name__
        raise InputError(
            f"A plan needs a signatures fit, which knows how taxa respond to events; this is a {what}. "
            "Run taxodyn signatures first, and give its result."
        )
    with threadpool_limits(1):
        plan = make_plan(cast("SignaturesFit", source), **request)
    plan.reporter = _write_report
    if out is not None:
        plan.save(out, overwrite=overwrite)
    return plan


def load_fit(path: Folder) -> Any:
    """Open a saved fit, whole: its study, settings, draws and tables.

    Parameters
    ----------
    path
        A folder written by a fit, or the ``fit.nc`` in it.

    Returns
    -------
    RegressionFit or SignaturesFit
    """
    file = Path(path).expanduser()
    if file.is_dir():
        settle(file)
        file /= "fit.nc"
    if not file.is_file() or file.suffix in (".html", ".tsv", ".json"):
        raise InputError(f"There is no saved fit at {file}. Give the folder that a fit's --out named.")
    kind, *contents = read_fit(file)
    fit = _fit_class(kind, file)(*contents)
    fit.reporter = _write_report
    return fit


def _fit_class(kind: str, file: Path) -> Callable[..., Fit]:
    if kind == "regression":
        from taxodyn.regression.fit import RegressionFit

        return RegressionFit
    if kind == "signatures":
        from taxodyn.signatures.fit import SignaturesFit

        return SignaturesFit
    raise InputError(
        f"{file} holds a fit of a kind that this version does not know ({kind}). Upgrade taxodyn."
    )


def _write_report(fit: Fit | Plan, folder: Path) -> None:
    from taxodyn.report import write_report

    write_report(fit, folder)


def _fit(
    kind: str,
    analyse: Callable[..., AnyFit],
    study: Study,
    out: Folder | None,
    overwrite: bool,
    **options: Any,
) -> AnyFit:
    """Run ``analyse`` with the model's options, less those left at ``None``, and the run's."""
    if not isinstance(study, Study):
        raise InputError(
            f"study is a {type(study).__name__}. Make a Study with taxodyn.read_study, from files, "
            "or with taxodyn.Study.from_tables."
        )
    names = {field.name for field in fields(RunSettings)}
    run = RunSettings(**{name: value for name, value in options.items() if name in names})
    given = {name: value for name, value in options.items() if name not in names and value is not None}
    if run.resume and out is None:
        raise InputError("There is no run to resume without its output folder. Give `out` as well.")

    def fit(run: RunSettings) -> AnyFit:
        result = analyse(study, run=run, **given)
        for note in result.study.notes:
            if run.progress and note not in study.notes:
                print(note, file=sys.stderr)
        result.reporter = _write_report
        return result

    # Threaded BLAS gains nothing on these small matrices, and rounds differently from machine to machine.
    with threadpool_limits(1):
        if out is None:
            return fit(run)
        files = [*_EVERY_FIT, *(f"{stem}.tsv" for stem in _TABLES[kind])]
        return fit_into(Path(out).expanduser(), fit, run, overwrite, files)
