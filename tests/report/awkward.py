"""Short fits of small studies whose names look like markup, mathtext and formulas."""

from functools import cache

import numpy as np
import pandas as pd

import taxodyn

SCRIPT = "</script><img src=x onerror=alert(1)>"
TAXA = ["<b>x</b>", "$a_b$", "=1+1", "Лактобациллы", SCRIPT, "{{ 7*7 }}", "$\\broken{$", "001", "__proto__"]
EVENT = "_<i>$drug^$</i>"
SUBJECTS = ["$s_$", "<u>m</u>", "All"]
RUN = {"seed": 1, "chains": 2, "warmup": 30, "draws": 20, "threads": 1, "progress": False}
DAYS = np.array([0, 3, 6, 9, 10, 11, 12, 13, 14, 16, 20, 28, 40])


def tables():
    """The first four taxa fall sixteenfold on days 10 to 13, and the first is commoner on one diet."""
    samples = pd.DataFrame({"subject": np.repeat(SUBJECTS, len(DAYS)), "day": np.tile(DAYS, 3)})
    samples.index = [f"s{number}" for number in samples.index]
    random = np.random.default_rng(0)
    samples["diet"] = random.permutation(np.resize(["<em>$fat^$</em>", "plain", "plain"], len(samples)))
    samples["weight"] = random.normal(20, 2, len(samples)).round(1)
    mean = np.tile(np.geomspace(20, 2000, len(TAXA))[:, None], len(samples))
    mean[:4, samples["day"].between(10, 13)] /= 16
    mean[0, samples["diet"] != "plain"] *= 3
    counts = pd.DataFrame(random.negative_binomial(20, 20 / (20 + mean)), TAXA, samples.index)
    counts.loc["too rare"] = np.arange(len(samples)) == 0
    families = ["<s>Fallers</s>"] * 4 + ["Stayers"] * (len(TAXA) - 3)
    taxonomy = pd.DataFrame({"phylum": "Bacillota", "family": families}, counts.index)
    events = pd.DataFrame({"event": [EVENT], "start": 10, "end": 13})
    return {"counts": counts.astype(int), "samples": samples, "events": events, "taxonomy": taxonomy}


def study(**changes):
    return taxodyn.Study.from_tables(**tables() | changes)


@cache
def signatures():
    return taxodyn.fit_signatures(study(), **RUN)


@cache
def regression():
    return taxodyn.fit_regression(study(), "diet + weight", **RUN)


@cache
def plan():
    return taxodyn.plan_samples(signatures(), 3, draws=2)


def in_dates():
    """Changes to `tables` that put it in dates."""
    given, origin = tables(), pd.Timestamp("2024-02-20")

    def dated(days):
        return (origin + pd.to_timedelta(days, unit="D")).dt.strftime("%Y-%m-%d")

    samples = given["samples"].assign(date=dated(given["samples"]["day"])).drop(columns="day")
    events = given["events"].assign(start=dated(given["events"]["start"]), end=dated(given["events"]["end"]))
    return {"samples": samples, "events": events}


def other_designs():
    """Results that lack some part of the usual report, or have one more, by name."""
    given = tables()
    samples, dose = given["samples"], given["events"].assign(end=10)
    load = pd.Series(np.geomspace(1e8, 1e10, len(samples)), samples.index).iloc[1:]
    forever = study(events=given["events"].assign(end=np.nan), taxonomy=None).select(where={"subject": "All"})
    halves = samples["subject"] + np.where(np.arange(len(samples)) % 2, "a", "b")
    caged = samples.assign(subject=halves, arm=halves.str[-1])
    gaps = samples.assign(diet=samples["diet"].mask(samples["day"] == 3), weight=samples["weight"].shift())
    dated = taxodyn.fit_signatures(study(**in_dates(), load=load), **RUN)
    alone = taxodyn.fit_signatures(forever, **RUN)
    return {
        "dates and loads": dated,
        "plan in dates": taxodyn.plan_samples(dated, 2, draws=2),
        "one subject, an endless event": alone,
        "plan for new subjects": taxodyn.plan_samples(signatures(), 3, events=dose, draws=2),
        "published, a dose, groups": taxodyn.fit_signatures(
            study(events=dose, samples=caged), published=True, group="arm", **RUN
        ),
        "no times, missing values": taxodyn.fit_regression(
            study(samples=gaps, events=None, time="none"), "diet + weight", **RUN
        ),
        "one site": taxodyn.fit_regression(study().select(where={"subject": "All"}), "weight", **RUN),
        "regression in dates": taxodyn.fit_regression(study(**in_dates(), load=load), "weight", **RUN),
    }
