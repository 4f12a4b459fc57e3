"""From a study and settings to the sampler's arrays."""

import math
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import taxodyn
from taxodyn.numerics.random import open_stream
from taxodyn.signatures import model as model_module
from taxodyn.signatures.model import Model
from taxodyn.signatures.scales import draw_scale
from taxodyn.signatures.settings import Settings
from taxodyn.signatures.statement import statement
from taxodyn.signatures.timeline import Timeline
from tests.signatures import reference
from tests.signatures.handmade import study_of

SHORT = {"seed": 1, "chains": 1, "warmup": 40, "draws": 20, "progress": False}


@pytest.fixture(scope="module")
def study():
    return taxodyn.simulate_signatures(1, taxa=6, subjects=2, signatures=2).study


@pytest.mark.parametrize(
    "settings",
    [
        {"concentration": [0, 1]},
        {"during_sd": {"typical": 4}},
        {"lag": 1.5},
        {"lasting": [0, 1]},
        {"dispersion": -1},
        {"level_sd": math.inf},
        {"drift_sd_spread": [-1, 0]},
        {"log_dispersion": [0, -1]},
        {"lasting_patterns": [1, 1, 1]},
        {"trend_ratio": [0, 1]},
        {"relaxation_bounds": [5, 2]},
    ],
)
def test_an_impossible_setting_is_named(study, settings):
    with pytest.raises(taxodyn.InputError, match=next(iter(settings))):
        Model.of(study, settings=settings)


def test_the_manual_lists_every_setting():
    page = (Path(__file__).parents[2] / "docs" / "signatures-model.md").read_text(encoding="utf-8")
    assert [field.name for field in fields(Settings) if f"`{field.name}`" not in page] == []


@pytest.mark.parametrize("published", [False, True])
def test_a_fit_s_saved_settings_give_its_model_again(study, published, tmp_path):
    (tmp_path / "settings.toml").write_text("dispersion = 0.8\nrelaxation_bounds = [2, 9]\n")
    fit = taxodyn.fit_signatures(study, published=published, settings=tmp_path / "settings.toml", **SHORT)
    np.testing.assert_allclose(fit.posterior["typical_dispersion"], 0.8)
    assert 2 <= fit.posterior["relaxation_time"].min() < fit.posterior["relaxation_time"].max() <= 9
    assert ("OrnsteinUhlenbeck" in fit.statement) != published
    fit.save(tmp_path / "fit")
    saved = taxodyn.load_fit(tmp_path / "fit").settings["model"]
    assert statement(Model.of(study, published, saved)) == fit.statement


def test_hours_give_the_priors_of_days(study):
    events = study.events.assign(start=study.events["start"] * 24, end=study.events["end"] * 24)
    days, hours = Model.of(study), Model.of(replace(study, times=study.times * 24, events=events))
    np.testing.assert_allclose(hours.clock.timing, days.clock.timing * 24)
    np.testing.assert_allclose(
        hours.timeline.relaxation_bounds, np.multiply(days.timeline.relaxation_bounds, 24)
    )
    np.testing.assert_allclose(hours.settings.least_drift_time, days.settings.least_drift_time * 24)
    assert hours.settings.log_drift_time.mean == pytest.approx(
        days.settings.log_drift_time.mean + math.log(24)
    )


def test_a_lag_stops_half_way_to_the_next_event():
    timeline = Timeline.of(study_of(range(60), [("diet", 5, 12), ("drug", 16, 23)]))
    assert list(timeline.max_lag) == [2, 2]


def test_loads_turn_a_steady_share_into_a_fall():
    steady = study_of(taxa=4)
    load = np.where(steady.times >= 5, 1e8, 1.6e9)
    load[-2] = np.nan
    fit = taxodyn.fit_signatures(replace(steady, load=load), **SHORT | {"warmup": 200, "draws": 200})
    np.testing.assert_allclose(fit.responses["log2_lasting"], -4, atol=0.7)


def test_an_event_with_no_loads_has_no_absolute_hit():
    steady = study_of(range(40), taxa=2, events=[("drug", 5, 12)])
    load = np.where((steady.times >= 5) & (steady.times <= 16), np.nan, 1e9)
    fit = taxodyn.fit_signatures(replace(steady, load=load), **SHORT)
    assert fit.responses["log2_during"].isna().all()
    assert (fit.study.left_out["reason"] == "no load was measured").sum() == np.isnan(load).sum()


def test_a_gradual_collapse_is_not_taken_for_drift():
    days = np.arange(60)
    falling = 3000 * np.exp(-0.5 * np.clip(days - 20, 0, 12) + 1.5 * np.sin(days / 2) * (days > 20))
    study = study_of(days, [("drug", 20, 32)], counts=falling.round().astype(int))
    fit = taxodyn.fit_signatures(study, **SHORT | {"warmup": 200, "draws": 200})
    assert fit.posterior["drift_sd"].max() <= 0.75
    assert fit.responses["log2_overall_upper"].item() < -4


def test_a_rise_that_began_long_before_the_event_is_no_lasting_change():
    days, rng = np.arange(120), np.random.default_rng(0)
    drift = reference.drifts(rng, days, np.full(32, 0.5), 2.0)
    slopes = np.linspace(-1.3, 1.3, 32)
    counts = rng.poisson(300 * np.exp(drift + np.outer(slopes, days / 120)))
    table = pd.DataFrame(counts, [f"t{i:02}" for i in range(32)], [f"s{day}" for day in days])
    table.loc["rest"] = 10**7 - table.sum()
    samples = pd.DataFrame({"subject": "A", "day": days}, table.columns)
    events = pd.DataFrame({"event": ["sham"], "start": [60], "end": [62]})
    study = taxodyn.Study.from_tables(table, samples, events=events)

    def called(settings):
        fit = taxodyn.fit_signatures(study, settings=settings, **SHORT | {"warmup": 400, "draws": 600})
        return fit.responses["p_lasting"].gt(0.8).sum(), fit

    found, fit = called({})
    assert found == 0 and called({"trend_ratio": "none"})[0] > 2
    assert np.corrcoef(fit.posterior["trend"].mean(("chain", "draw"))[-32:], slopes)[0, 1] > 0.8
    band = fit.curve("A", "t31", [0, 119])["wander_upper"]
    assert band[1] > 1.5 * band[0]


def test_a_subject_cannot_take_the_name_of_the_whole_study(study):
    renamed = np.where(study.subjects == study.subjects[0], "all", study.subjects)
    with pytest.raises(taxodyn.InputError, match="another name"):
        Model.of(replace(study, subjects=renamed))


def test_too_many_series_are_refused(study, monkeypatch):
    monkeypatch.setattr(model_module, "MOST_SERIES", 5)
    with pytest.raises(taxodyn.InputError, match="--rank"):
        Model.of(study)


@pytest.mark.parametrize("largest", [math.inf, 2.0, 1.2])
def test_scales_follow_their_truncated_posterior(largest):
    stream, prior = open_stream(np.ones(3, np.uint64), 0, 0), np.array([4.0, 1.0, largest])
    variances = [draw_scale(stream, prior, 16.0, 76.0) ** 2 for _ in range(4000)]
    law = stats.invgamma(10, scale=40)
    assert stats.kstest(variances, lambda x: law.cdf(x) / law.cdf(largest**2)).pvalue > 0.001
