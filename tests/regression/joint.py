"""A joint-distribution test (Geweke 2004) of the regression's whole sweep.

Sweeps alternate with fresh counts drawn from the likelihood. If every move is exact, the parameters then
follow their prior, and each quantity that `pivots` returns is uniform on (0, 1). Those are written from
the model's statement, with SciPy's distribution functions, and share no density with the sampler.
"""

import re

import numpy as np
import pandas as pd
from scipy.special import betainc, expit, gammainc, gammaincc, ndtr

from taxodyn.mcmc.sampler import serial
from taxodyn.numerics.packing import by_taxon, in_blocks
from taxodyn.regression.design import build_design
from taxodyn.regression.model import build_model
from taxodyn.regression.noise import histories
from taxodyn.regression.sampler import RegressionSampler
from taxodyn.regression.start import untuned_guides
from taxodyn.regression.state import ACTIVE, POOLED, SUBJECT_SD, TREND_SD, pack_counts
from taxodyn.study import Study

BATCHES = 40


def cdf(prior, value):
    family, numbers = re.fullmatch(r"(.*)\((.*)\)", prior).groups()
    a, *b = map(float, numbers.split(","))
    if family == "log-normal":
        return ndtr((np.log(value) - a) / b[0])
    if family == "half-normal":
        return 2 * ndtr(value / a) - 1
    return gammainc(a, b[0] * value) if family == "gamma" else gammaincc(a, b[0] / value**2)


class Joint:
    """A tiny study with few reads, so that the chain crosses its prior quickly."""

    def __init__(self, samples, formula, settings, taxa, load=None, **columns):
        counts = pd.DataFrame(1, [f"t{number}" for number in range(taxa)], samples.index)
        self.study = Study.from_tables(counts, samples, load=load, **columns)
        self.design = build_design(self.study, formula)
        self.model = build_model(self.study, self.design, settings)
        self.sampler = RegressionSampler(self.model)
        self.random = np.random.default_rng(1)
        self.taxa, self.settings = taxa, settings

    def z_scores(self, sweeps):
        """For each pivot's mean, and its mean distance from 1/2: the error in Monte Carlo standard errors."""
        state, rows = self.sampler.start(1, 0), []
        self.tune(state)
        for sweep in range(-200, sweeps):
            counts = self.simulate(state)
            ordered, design = self.model.rows.order, self.design
            history = histories(counts, design.subject_codes, design.visit_codes)
            object.__setattr__(self.model, "counts", pack_counts(counts[:, ordered], history[:, ordered]))
            # A crude surrogate leaves much for the exact steps to correct.
            state["surrogate"] = untuned_guides(self.model)["surrogate"]
            self.sampler.sweep(state, np.array([1, 0, sweep + 200], np.uint64), 0, serial)
            if sweep >= 0:
                pivots = {name: np.ravel(u) - 0.5 for name, u in self.pivots(state, counts)}
                rows.append([(u.sum(), np.abs(u).sum() - len(u) / 4) for u in pivots.values()])
        means = np.array(rows).reshape(BATCHES, -1, len(pivots), 2).mean(axis=1)
        z = means.mean(axis=0) / means.std(axis=0, ddof=1) * np.sqrt(BATCHES)
        return pd.DataFrame(z, list(pivots), ["centre", "width"]).stack()

    def tune(self, state):
        """Warm-up learns from the counts, which here keep changing. Any fixed tuning must be exact too."""
        active = np.append(self.model.layout.scale_prior[ACTIVE], 1)
        shapes = np.eye(len(active)) + self.random.normal(0, 0.15, (self.taxa, len(active), len(active)))
        state["leap_shape"][:] = in_blocks(0.3 * shapes * active[:, None])
        state["leap_step"][:] = 0.7
        free = len(state["stretch_shape"])
        state["stretch_shape"][:] = 0.2 * (np.eye(free) + self.random.normal(0, 0.2, (free, free)))
        state["stretch_step"][:] = 0.7
        held = np.append(self.model.layout.scale_prior[POOLED], 1)
        state["stretch_hold"][:] = in_blocks(self.random.normal(0, 0.7, (self.taxa, free, len(held))) * held)
        state["column_refusals"][:], state["vaults_found"][:] = 0.25, 1

    def chance_absent(self, draw, counts, visit):
        """For each taxon, from its counts at the visit before."""
        subjects, visits = self.design.subject_codes, self.design.visit_codes
        odds = draw.get("absence", np.zeros(self.taxa))
        if "lasting_absence" in draw:
            before = (visits == visit - 1) & (subjects == subjects[visits == visit][0])
            later = np.where(counts[:, before].any(axis=1), odds, draw["lasting_absence"])
            odds = later if before.any() else np.sqrt(odds * draw["lasting_absence"])
        return odds / (1 + odds)

    def simulate(self, state):
        draw, visits = self.sampler.record(state), self.design.visit_codes
        size, mean = 1 / draw["dispersion"][:, None], np.exp(self.sampler.snapshot(state)["log_mean"])
        counts, chances = (
            self.random.poisson(self.random.gamma(size, mean / size)),
            self.random.random(mean.shape),
        )
        for visit in range(visits.max() + 1 if "absence" in draw else 0):
            counts[(visits == visit) & (chances < self.chance_absent(draw, counts, visit)[:, None])] = 0
        return counts

    def between(self, lower, upper):
        return lower + (upper - lower) * self.random.random(np.shape(lower))

    def pivots(self, state, counts):
        draw = self.sampler.record(state)
        size = 1 / draw["dispersion"][:, None]
        miss = size / (size + np.exp(self.sampler.snapshot(state)["log_mean"]))
        visits = self.design.visit_codes
        absent = np.column_stack([self.chance_absent(draw, counts, v) for v in range(visits.max() + 1)])[
            :, visits
        ]
        below, upto = (
            absent + (1 - absent) * betainc(size, n, miss) for n in (np.maximum(counts, 1), counts + 1)
        )
        yield "counts", self.between(below * (counts > 0), upto)
        yield from self.effects(draw)
        yield from self.scales(draw)
        yield from self.baselines(state, draw)
        yield from self.depths(state, draw)
        for gap, choice in enumerate(draw.get("imputed", ())):
            prior = np.exp(self.design.gaps.log_prior[self.design.gaps.covariate[gap]])
            yield f"gap {gap}", self.between(prior[:choice].sum(), prior[: choice + 1].sum())

    def effects(self, draw):
        settings, effect = self.settings, draw["effect"] - draw["common_effect"] * bool(self.model.load)
        affected, positive, threshold = draw["share_affected"], draw["share_positive"], draw["threshold"]
        yield "effect_scale", cdf(settings.effect_scale, draw["effect_scale"])
        if settings.prior == "nonlocal":
            yield "threshold", cdf(settings.threshold, threshold)
        if settings.prior != "laplace":
            yield "share_affected", betainc(*(settings.share_affected or (1, len(affected))), affected)
        if settings.prior in ("nonlocal", "local"):
            yield "share_positive", betainc(*settings.share_positive, positive)
        size = np.abs(effect) / draw["effect_scale"]
        beyond = np.exp(-size) if settings.prior == "laplace" else ndtr(-size) / ndtr(-threshold)
        down, up = affected * (1 - positive) + 0 * size, affected * positive
        sides = [down * beyond, 1 - up * beyond]
        yield "effects", np.select([effect < -1e-12, effect > 1e-12], sides, self.between(down, 1 - up))

    def scales(self, draw):
        for name, pooled in zip(self.model.scale_names, self.model.pooled, strict=True):
            if pooled:
                now = {}
                for part, prior in (("typical", pooled.typical), ("spread", pooled.spread)):
                    now[part] = draw.get(f"{name}_{part}", prior)
                    if isinstance(prior, str):
                        yield f"{name}_{part}", cdf(prior, now[part])
                yield name, ndtr(np.log(draw[name] / now["typical"]) / now["spread"])
        if self.settings.convolution:
            yield (
                "trend_sd",
                cdf("inverse-gamma({},{})".format(*self.settings.convolution.variance), draw["trend_sd"]),
            )

    def weight_sds(self, scales):
        """[taxon, baseline column but the level]."""
        slots = self.model.layout.scale_of[1:]
        sds = np.column_stack([scales[self.model.scale_names[slot]] for slot in slots])
        if "trend_time" in scales:
            frequency = np.pi * np.arange(1, np.sum(slots == TREND_SD) + 1) / 1.5
            density = np.exp(-0.5 * np.outer(scales["trend_time"], frequency) ** 2)
            sds[:, slots == TREND_SD] *= np.sqrt(2 * density / density.sum(axis=1, keepdims=True))
        return sds

    def drift_covariance(self, scales, samples):
        """[taxon, sample, sample]."""
        subjects, visits = self.design.subject_codes[samples], self.design.visit_codes[samples]
        correlation = visits[:, None] == visits
        if "drift_time" in scales:
            clock = self.study.times[samples] / np.ptp(self.study.times)
            decay = np.exp(-np.abs(clock[:, None] - clock) / scales["drift_time"][:, None, None])
            correlation = (subjects[:, None] == subjects) * decay
        return scales["drift_sd"][:, None, None] ** 2 * correlation

    def baselines(self, state, draw):
        model, count = self.model, len(self.model.layout.scale_of)
        weights = by_taxon(state["coefficient"], self.taxa)[:, :count]
        if model.level_mixture:
            yield from self.mixture("level", state["level_mixture"], model.level_mixture, weights[:, 0])
        else:
            yield "level", ndtr((weights[:, 0] - model.level_centre) / self.settings.level_sd)
        if count > 1:
            standard = ndtr(weights[:, 1:] / self.weight_sds(draw))
            for slot in set(model.layout.scale_of[1:]):
                yield f"weights of {model.scale_names[slot]}", standard[:, model.layout.scale_of[1:] == slot]
        subject, path = by_taxon(state["subject"], self.taxa), by_taxon(state["path"], self.taxa)
        if "subject_sd" in draw:
            yield "subject effects", ndtr(subject / draw["subject_sd"][:, None])
            path = path - subject[:, self.design.subject_codes[model.rows.first]]
        if "drift_sd" in draw:
            rows = np.unique(self.design.visit_codes[model.rows.first], return_index=True)[1]
            factor = np.linalg.cholesky(self.drift_covariance(draw, model.rows.first[rows]))
            yield "drift", ndtr(np.linalg.solve(factor, path[:, rows, None]))

    def depths(self, state, draw):
        model, settings, common = self.model, self.settings, draw["common_effect"]
        excess = state["depth"] - model.offset
        if model.depth_mixture:
            yield from self.mixture("depth", state["depth_mixture"], model.depth_mixture, state["depth"])
        elif not model.load:
            yield "depth", ndtr(excess / settings.depth_sd)
            yield "common", ndtr(common / settings.common_sd)
        else:
            real = settings.common_probability
            lower = real * ndtr(common / settings.common_sd) + (1 - real) * (common > 0)
            yield "common", self.between(lower, lower + (1 - real) * (common == 0))
            named = zip(model.scale_names, model.pooled, np.exp(state["load_scales"]), strict=True)
            scales = {}
            for name, pooled, value in list(named)[SUBJECT_SD:]:
                if pooled:
                    scales[name] = np.array([value])
                    yield f"load's {name}", cdf(pooled.typical, value)
            yield "load_error", cdf(settings.load_error, draw["load_error"])
            order = model.rows.order
            subjects, loads = self.design.subject_codes[order], np.log(self.study.load[order])
            columns = model.baseline_columns[model.layout.row_of, 1:] * self.weight_sds(scales)
            covariance = columns @ columns.T + self.drift_covariance(scales, order)[0]
            covariance += scales["subject_sd"] ** 2 * (subjects[:, None] == subjects)
            unmeasured = np.isnan(loads) * settings.unmeasured_load_sd**2
            covariance += np.diag(draw["load_error"] ** 2 + unmeasured)
            yield "depth", ndtr(np.linalg.solve(np.linalg.cholesky(covariance), excess))

    def mixture(self, name, mixture, prior, values):
        weights, first, location, mean = np.exp(mixture[0]), expit(mixture[1]), mixture[2], mixture[3, 0]
        weights /= weights.sum()
        yield (
            f"{name} weight",
            betainc(prior.concentration, prior.concentration * (len(first) - 1), weights[0]),
        )
        yield f"{name} split", betainc(prior.balance_a, prior.balance_b, first)
        yield f"{name} location", ndtr((location - mean) / np.sqrt(prior.location_variance))
        if prior.mean_sd:
            yield f"{name} mean", ndtr((mean - prior.mean) / prior.mean_sd)
        centres = np.concatenate([location, (mean - first * location) / (1 - first)])
        shares = np.concatenate([weights * first, weights * (1 - first)])
        yield name, ndtr((values[:, None] - centres) / np.sqrt(prior.variance)) @ shares
