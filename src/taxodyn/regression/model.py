"""The model of one study: its settings and design, turned into the arrays that the sampler reads."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from taxodyn.errors import InputError
from taxodyn.regression import hyperpriors, trend
from taxodyn.regression.design import Design
from taxodyn.regression.gaps import Gaps, fill_gaps
from taxodyn.regression.moves.load import LoadPrior
from taxodyn.regression.moves.mixtures import MixturePrior
from taxodyn.regression.noise import histories
from taxodyn.regression.rows import Parts, Rows, arrange, supported_parts
from taxodyn.regression.settings import DEFAULT, Mixture, Pooled, RegressionSettings
from taxodyn.regression.slab import CERTAIN, SlabPrior
from taxodyn.regression.state import (
    ABSENCE,
    FIRST_GROUPING,
    LASTING_ABSENCE,
    TREND_SD,
    TYPICAL,
    Counts,
    Layout,
    pack_counts,
)
from taxodyn.study import Study
from taxodyn.study.wording import listed

MOST_GROUPS = 500
# Each chain keeps, for every taxon, numbers for most pairs of columns.
MOST_PAIRS = 40_000_000


@dataclass(frozen=True, eq=False)
class Model:
    """Samples are in the order of ``rows.order``.

    Attributes
    ----------
    scale_names, pooled
        Each scale's name, and its prior if it is in the model and pooled over taxa.
    population_priors
        `hyperpriors.coefficients` [2, scale, 6] of `state.Shared.population`.
    baseline_columns, term_centres
        The baseline's columns [row, column], and what is taken from each term's, so that a taxon's level is
        that at the average of the covariates.
    offset, level_centre
        The means of the depths' and of the levels' priors, unless those are mixtures.
    """

    settings: RegressionSettings
    taxa: list[str]
    terms: list[str]
    parts: Parts
    rows: Rows
    gaps: Gaps
    layout: Layout
    counts: Counts
    zero_share: float
    scale_names: list[str]
    pooled: list[Pooled | None]
    population_priors: np.ndarray
    slab_prior: SlabPrior
    baseline_columns: np.ndarray
    term_centres: np.ndarray
    time_rows: np.ndarray
    offset: np.ndarray
    level_centre: float
    depth_mixture: MixturePrior | None
    level_mixture: MixturePrior | None
    load: LoadPrior | None

    def columns(self, choice: np.ndarray) -> np.ndarray:
        """All columns [row, column], with each gap at the candidate in ``choice``."""
        terms = fill_gaps(self.gaps, choice)[self.rows.first] - self.term_centres
        return np.hstack([self.baseline_columns, terms])


def build_model(study: Study, design: Design, settings: RegressionSettings) -> Model:
    """The model, with every part left out that the design cannot support."""
    times = study.times if study.times is not None and np.ptp(study.times) > 0 else None
    parts = supported_parts(design, times is not None, settings)
    rows = arrange(design, times, parts)
    basis = _trend(study, times, design, settings)
    _require_room(len(study.taxa), len(basis.power), design)
    indicators = [np.eye(len(g.levels))[g.codes] for g in design.groupings]
    baseline = np.column_stack([np.ones(len(study.samples)), basis.values, *indicators])[rows.first]

    learned = len(basis.power) > 0 and not settings.convolution
    scales = {
        "dispersion": settings.dispersion,
        "absence": settings.absence,
        "lasting_absence": settings.lasting_absence if parts.lasting_absence else None,
        "subject_sd": settings.subject_sd if parts.subjects else None,
        "drift_sd": settings.drift_sd,
        "drift_time": settings.drift_time if parts.memory else None,
        "trend_sd": settings.trend_sd if learned else None,
        "trend_time": settings.trend_time if learned else None,
    } | {f"grouping_sd_{number + 1}": settings.grouping_sd for number in range(len(design.groupings))}
    scale_prior = np.array(
        [[pooled is not None, pooled is not None, 0, 0] for pooled in scales.values()], float
    )
    if settings.convolution and len(basis.power):
        scale_prior[TREND_SD] = 1, 0, *settings.convolution.variance
    hyper = [pooled or Pooled(1.0, 1.0) for pooled in scales.values()]
    priors = np.array(
        [[hyperpriors.coefficients(getattr(p, name), name) for p in hyper] for name in ("typical", "spread")]
    )

    sizes = [1, len(basis.power), *(len(g.levels) for g in design.groupings)]
    spectrum = np.zeros((2, sum(sizes)))
    spectrum[:, 0] = (
        0,
        math.sqrt(settings.level_mixture.variance) if settings.level_mixture else settings.level_sd,
    )
    spectrum[:, 1 : 1 + len(basis.power)] = basis.damping, basis.power
    scale_of = np.repeat([-1, TREND_SD, *range(FIRST_GROUPING, len(scales))], sizes)
    layout = Layout(rows.row_of, rows.starts, rows.gaps, scale_of, spectrum, scale_prior.T.copy())

    counts = study.counts.toarray()[:, rows.order]
    depth_mixture = settings.depth_mixture if study.load is None else None
    reads = study.library_size[rows.order].astype(float)
    # The paper's scale: depths are shares of all the modelled reads.
    offset = np.log(np.maximum(counts.sum(axis=0), 0.5) / counts.sum() if depth_mixture else reads)
    load = (
        None if study.load is None else _load_prior(study.load[rows.order], offset, layout, priors, settings)
    )
    offset = offset if load is None else load.offset
    level_centre = float(np.log((counts * np.exp(-offset)).mean(axis=1)).mean())
    moments = (
        np.empty(0, int) if study.times is None else np.unique(study.times[rows.first], return_index=True)[1]
    )
    return Model(
        settings=settings,
        taxa=list(study.taxa),
        terms=design.terms,
        parts=parts,
        rows=rows,
        gaps=design.gaps,
        layout=layout,
        counts=pack_counts(
            counts, histories(counts, design.subject_codes[rows.order], design.visit_codes[rows.order])
        ),
        zero_share=float(np.mean(counts == 0)),
        scale_names=list(scales),
        pooled=list(scales.values()),
        population_priors=priors,
        slab_prior=_slab_prior(settings, len(design.terms), load),
        baseline_columns=np.ascontiguousarray(baseline),
        term_centres=design.matrix.mean(axis=0) * (settings.level_mixture is None),
        time_rows=moments,
        offset=offset,
        level_centre=level_centre,
        depth_mixture=_mixture_prior(depth_mixture, float(offset.mean())),
        level_mixture=_mixture_prior(settings.level_mixture, level_centre),
        load=load,
    )


def share_affected_prior(settings: RegressionSettings, terms: int) -> tuple[float, float]:
    """The Beta parameters of a term's share of non-zero effects."""
    return settings.share_affected or (1.0, float(terms))


def _require_room(taxa: int, functions: int, design: Design) -> None:
    groups = sum(len(grouping.levels) for grouping in design.groupings)
    if groups > MOST_GROUPS:
        raise InputError(
            f"The formula's (1 | ...) parts have {groups:,} levels in all "
            f"({listed(g.name for g in design.groupings)}), "
            f"but a fit can hold {MOST_GROUPS}. Name the finest of them with --subject, or leave it out."
        )
    terms, baseline = len(design.terms), 1 + functions + groups
    if taxa * (terms * (terms + baseline) + baseline**2) > MOST_PAIRS:
        raise InputError(
            f"{taxa:,} taxa with {terms} terms and {baseline - 1} trend functions and groups would not fit "
            f"in memory: taxa x pairs of those may be at most {MOST_PAIRS:,}. "
            "Drop terms or groups, or use --rank or --min-reads."
        )


def _trend(
    study: Study, times: np.ndarray | None, design: Design, settings: RegressionSettings
) -> trend.Basis:
    if times is not None and settings.convolution:
        return trend.kernels(times, study.time_unit, settings.convolution)
    if times is not None and settings.trend_sd:
        several = design.subject_codes.max() > 0
        return trend.cosines(times, settings.trend_functions, several, design.matrix[:, design.is_time])
    return trend.no_trend(len(study.samples))


def _slab_prior(settings: RegressionSettings, terms: int, load: LoadPrior | None) -> SlabPrior:
    def share(beta: tuple[float, float]) -> list[float]:
        return [1, 0, 0, *beta, 0]

    def fixed(value: float) -> list[float]:
        return [0, value, 0, 0, 0, 0]

    prior = settings.prior
    table = [
        fixed(CERTAIN) if prior == "laplace" else share(share_affected_prior(settings, terms)),
        share(settings.share_positive) if prior in ("nonlocal", "local") else fixed(0),
        hyperpriors.coefficients(settings.effect_scale, "effect_scale"),
        hyperpriors.coefficients(settings.threshold, "threshold") if prior == "nonlocal" else fixed(-CERTAIN),
    ]
    common_sd = load.common_sd if load else settings.common_sd
    return SlabPrior(
        np.array(table, float), prior == "laplace", settings.shared_prior, common_sd**-2 if common_sd else 0.0
    )


def _mixture_prior(mixture: Mixture | None, empirical: float) -> MixturePrior | None:
    if mixture is None:
        return None
    mean = empirical if mixture.mean == "empirical" else mixture.mean
    numbers = mean, mixture.mean_sd, mixture.variance, mixture.location_variance, mixture.concentration
    return MixturePrior(*map(float, (*numbers, *mixture.balance)))


def _load_prior(
    load: np.ndarray, log_reads: np.ndarray, layout: Layout, priors: np.ndarray, settings: RegressionSettings
) -> LoadPrior:
    if np.count_nonzero(measured := ~np.isnan(load)) < 2:
        raise InputError("Fewer than two of the fitted samples have a load. Leave out --load, or add loads.")
    log_load = np.log(load, where=measured, out=np.zeros(len(load)))
    scales = priors[TYPICAL].copy()
    scales[0] = hyperpriors.coefficients(settings.load_error, "load_error")
    scales[[ABSENCE, LASTING_ABSENCE]] = hyperpriors.coefficients(1.0, "")
    if settings.convolution:
        scales[TREND_SD] = hyperpriors.coefficients(
            "inverse-gamma({}, {})".format(*settings.convolution.variance), ""
        )
    return LoadPrior(
        offset=log_reads - (log_load - log_load[measured].mean()) * measured,
        unmeasured=~measured * settings.unmeasured_load_sd**2,
        gaps=layout.gaps[layout.row_of] * (np.diff(layout.row_of, prepend=-1) > 0),
        scales=scales,
        common_sd=float(settings.common_sd or DEFAULT.common_sd or 0),
        common_logit=float(logit(settings.common_probability)),
    )
