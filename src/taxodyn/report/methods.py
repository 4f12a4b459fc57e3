"""The methods paragraph of each kind of result, and the papers that it cites."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import taxodyn
from taxodyn.mcmc.draws import RULES
from taxodyn.mcmc.fit import Fit
from taxodyn.regression.summary import CALL_LEVEL
from taxodyn.signatures.responses import NOTABLE_LOG2, SURE
from taxodyn.study.wording import counted

if TYPE_CHECKING:
    from taxodyn.planning.plan import Plan
    from taxodyn.regression.fit import RegressionFit
    from taxodyn.signatures.fit import SignaturesFit

GERBER = (
    "Gerber GK, Onderdonk AB, Bry L (2012). Inferring dynamic signatures of microbes in complex host "
    "ecosystems. PLoS Computational Biology 8(8): e1002624. doi:10.1371/journal.pcbi.1002624"
)
SHULER = (
    "Shuler K, Sison-Mangus M, Lee J (2020). Bayesian sparse multivariate regression with asymmetric "
    "nonlocal priors for microbiome data analysis. Bayesian Analysis 15(2): 559-578. doi:10.1214/19-BA1164"
)
VEHTARI = (
    "Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner P-C (2021). Rank-normalization, folding, and "
    "localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis 16(2): 667-718. "
    "doi:10.1214/20-BA1221"
)
_ABSOLUTE = "Changes are in absolute abundance, from total loads with a learned measurement error."
_PRIORS = {
    "nonlocal": "Each effect was exactly zero, or positive or negative beyond a learned threshold (an "
    "asymmetric nonlocal prior), with the share of each kind learned across taxa.",
    "local": "Each effect was exactly zero, positive or negative (an asymmetric spike-and-slab prior), with "
    "the share of each kind learned across taxa.",
    "symmetric": "Each effect was exactly zero or normal (a spike-and-slab prior), with the share of zeros "
    "learned across taxa.",
    "laplace": "Effects had a Laplace prior, with a scale learned across taxa.",
}


def signatures_methods(fit: SignaturesFit) -> str:
    """How a signatures fit was made."""
    model = fit.settings["model"]
    sentences = [
        f"Responses to {_joined(fit.timeline.slots['event'].unique())} were estimated with "
        f"{_program(fit)}, using {'the' if fit.published else 'an extension of the'} MC-TIMME model (Gerber "
        "et al. 2012).",
        f"We analysed {counted(len(fit.series), 'series')} (one taxon in one subject) of {_size(fit)}.",
        *_filter(fit),
        "Read counts were modelled as negative binomial, with each sample's total reads as an offset.",
        "Each event shifted a series' log abundance while it lasted"
        + ", after an optional lag" * has_lag(fit)
        + ", and the series then relaxed exponentially to its former level or to a new one.",
        "Series were grouped into shared response curves (signatures) by a Dirichlet-process mixture, so "
        "that the number of signatures was inferred.",
    ]
    own = ["baseline"] * (model["level_sd"] > 0) + ["dispersion"] * any(model["dispersion_spread"])
    own += ["autocorrelated (Ornstein-Uhlenbeck) drift"] * model["drift"]
    own += ["steady background trend"] * ("trend" in fit.posterior)
    if own:
        sentences.append(f"Each series had its own {_joined(own)}.")
    if model["shared_wander_sd"]:
        sentences.append("Small shifts shared by a signature's series could be attributed to joint drift.")
    sentences += [
        "Changes are in relative abundance." if fit.study.load is None else _ABSOLUTE,
        _sampling(fit),
        "We report posterior medians with central 95% credible intervals, and call a change lasting when it "
        f"exceeds {NOTABLE_LOG2} on the log2 scale with posterior probability at least {SURE}.",
    ]
    if fit.study.taxonomy is not None:
        sentences.append(
            "Lineages were tested for over-representation in consensus signatures by hypergeometric tests, "
            "with Benjamini-Hochberg control of the false-discovery rate."
        )
    if fit.groups is not None:
        sentences.append(
            f"Groups ({fit.settings['group']}) were compared by permutation tests on posterior medians, with "
            f"the {fit.settings.get('unit') or 'subject'} as the unit."
        )
    return " ".join(sentences)


def has_lag(fit: SignaturesFit) -> bool:
    """Whether the model let any response come late."""
    return bool(fit.settings["model"]["lag"] and fit.timeline.max_lag.any())


def regression_methods(fit: RegressionFit) -> str:
    """How a regression was made."""
    published = fit.settings.get("published", False)
    sentences = [
        f"Associations were estimated with {_program(fit)}, using "
        f"{'the' if published else 'an extension of the'} sparse negative-binomial regression of Shuler et "
        "al. (2020).",
        f"We analysed {_size(fit)}, with the formula {fit.formula}.",
        *_filter(fit),
    ]
    if fit.references:
        pairs = [f"{level} for {name}" for name, level in fit.references.items()]
        sentences.append(
            f"The reference {'level was' if len(pairs) == 1 else 'levels were'} {_joined(pairs)}."
        )
    if (fit.terms["type"] == "numeric").any():
        sentences.append("Effects of numeric covariates are per standard deviation.")
    sentences += [
        _PRIORS[fit.settings["prior"]],
        f"The model also held a size factor for each sample and, for each taxon, {_joined(_baseline(fit))}.",
    ]
    if "absence" in fit.posterior:
        memory = ", with odds that depended on whether it was seen at the subject's previous visit"
        sentences.append(
            "A taxon could be absent from a sample (zero inflation)"
            + memory * ("lasting_absence" in fit.posterior)
            + "; effects are on its abundance where present."
        )
    if len(fit.imputed):
        sentences.append(
            f"Missing values of {_joined(fit.imputed['covariate'].unique())} were imputed within the model."
        )
    sentences += [
        "Changes are relative to the typical taxon." if fit.study.load is None else _ABSOLUTE,
        _sampling(fit),
        "We report posterior means of log2 fold changes with central 95% credible intervals. Effects were "
        + (
            f"called at an expected share of wrong signs of {CALL_LEVEL:.0%} within each term."
            if fit.settings["prior"] == "laplace"
            else f"called at a Bayesian false-discovery rate of {CALL_LEVEL:.0%} within each term, counting "
            "a wrong sign as an error."
        ),
    ]
    return " ".join(sentences)


def _baseline(fit: RegressionFit) -> list[str]:
    parts = {
        "trend_sd": "a smooth trend in time",
        "subject_sd": "subject effects",
        "drift_time": "autocorrelated (Ornstein-Uhlenbeck) drift within subjects",
    }
    held = [words for name, words in parts.items() if name in fit.posterior]
    held += ["visit effects"] * ("drift_sd" in fit.posterior and "drift_time" not in fit.posterior)
    return [
        "a level",
        "a dispersion",
        *held,
        *(f"effects of {name}" for name in fit.settings["design"]["groupings"]),
    ]


def plan_methods(plan: Plan) -> str:
    """How a plan was made."""
    return (
        f"Sampling times were chosen with taxodyn {taxodyn.__version__} by greedy Bayesian D-optimal design "
        f"(Gerber et al. 2012), from a fit of response signatures to {_size(plan.fit)}. Each time was the "
        "one that most raised the sum over signatures of the log determinant of the prior precision plus the "
        f"expected information, averaged over {counted(plan.settings['draws'], 'posterior draw')}. We chose "
        f"{counted(plan.settings['add'], 'time')} for each subject, and compared the expected widths of 95% "
        "intervals with those from evenly spaced samples."
        + ("" if plan.fit.converged else " The fit DID NOT MEET the criteria for convergence.")
    )


def _joined(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def _program(fit: Fit) -> str:
    return f"taxodyn {fit.run['versions']['taxodyn']}"


def _size(fit: Fit) -> str:
    study = fit.study
    subjects = f" from {counted(len(set(study.subjects)), 'subject')}" if study.subject_column else ""
    return f"{counted(len(study.taxa), 'taxon')} in {counted(len(study.samples), 'sample')}{subjects}"


def _filter(fit: Fit) -> list[str]:
    reads, samples, share, mean = (
        fit.settings.get(f"min_{name}") for name in ("reads", "samples", "share", "mean")
    )
    if not (reads and samples):
        return [f"These were the taxa with a mean of at least {mean:g} reads."] if mean else []
    rule = f"at least {counted(reads, 'read')} in at least {counted(samples, 'sample')}"
    rule += f", or that many reads and {100 * share:g}% of the total in any one" if share else ""
    rule += f", and a mean of at least {mean:g} reads" if mean else ""
    return [f"These were the {'series' if fit.kind == 'signatures' else 'taxa'} with {rule}."]


def _sampling(fit: Fit) -> str:
    run, whole, each = fit.run, RULES["population"], RULES["taxon"]
    rule = (
        f"rank-normalised R-hat at most {whole.r_hat} and bulk effective sample size at least {whole.ess} "
        f"for every population-level quantity, and {each.r_hat} and {each.ess} for "
        f"{100 - each.percent_may_fail}% of taxon-level quantities; Vehtari et al. 2021"
    )
    return (
        f"The posterior was sampled by Markov chain Monte Carlo in {counted(run['chains'], 'chain')} of "
        f"{run['warmup']:,} warm-up and {run['sweeps']:,} further sweeps (seed {run['seed']}), which "
        f"{'met' if fit.converged else 'DID NOT MEET'} the criteria for convergence ({rule})."
    )
