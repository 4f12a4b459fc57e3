"""Plans as users ask for them."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import taxodyn
from taxodyn import InputError, plan_samples
from taxodyn.planning.ensemble import Ensemble
from taxodyn.planning.forecast import MEASURES
from tests.commanding import run
from tests.planning.pilots import DAYS, TAXA, pilot
from tests.signatures.handmade import study_of

NEXT = pd.DataFrame({"event": ["drug"], "start": [12], "end": [14]})


@pytest.fixture(scope="module")
def fit():
    return pilot()


@pytest.fixture(scope="module")
def dated():
    def date(day):
        return f"{pd.Timestamp('2024-03-01') + pd.Timedelta(days=day):%d/%m/%Y}"

    return pilot(study_of(list(map(date, DAYS)), [("drug", date(5), date(7))], taxa=TAXA, time="date"))


def times_of(plan, subject="m00"):
    return plan.samples.loc[plan.samples["subject"] == subject, "time"].tolist()


def test_a_running_study_is_planned_after_each_last_sample(fit):
    plan = plan_samples(fit, 3)
    assert list(plan.samples.columns[:4]) == ["rank", "subject", "time", "information_gain"]
    assert plan.samples["rank"].tolist() == [1, 2, 3] * 2
    assert plan.windows.to_numpy().tolist() == [["m00", 31, 60, 30], ["m01", 31, 60, 30]]
    assert len(set(times_of(plan))) == 3
    assert min(times_of(plan)) > 30
    assert plan.samples["information_gain"][0] == pytest.approx(plan.candidates["gain"][:30].max())
    assert plan.even["time"].tolist() == [40, 50, 60] * 2
    assert any("half-lives of up to 18.4 in place of 7.97" in note for note in plan.notes)


def test_a_shorter_plan_is_the_start_of_a_longer_one(fit):
    short, long = (plan_samples(fit, add, start=0) for add in (2, 4))
    assert times_of(short, "m01") == times_of(long, "m01")[:2]
    assert not set(times_of(long)) & set(DAYS)


@pytest.mark.parametrize("published", [False, True])
def test_a_new_subject_is_sampled_before_during_and_after_its_event(published):
    plan = plan_samples(pilot(published=published), 5, events=NEXT)
    times = np.array(times_of(plan, "new"))
    assert plan.windows.to_numpy().tolist() == [["new", 0, 30, 31]]
    assert (times < 12).any()
    # In the published model, the first sample after an event still sees the whole hit.
    assert ((times >= 12) & (times <= 14 + published)).any()
    assert ((times > 14 + published) & (times < 21)).any()
    assert times.max() > 25


def test_new_subjects_are_named_by_the_table_or_the_request(fit):
    both = pd.DataFrame({"subject": ["a", "b"], "event": "drug", "start": [5, 20], "end": [7, 22]})
    plan = plan_samples(fit, 4, events=both)
    assert any(5 <= time <= 7 for time in times_of(plan, "a"))
    assert any(20 <= time <= 22 for time in times_of(plan, "b"))
    assert set(plan_samples(fit, 1, events=both, subject="b").samples["subject"]) == {"b"}
    assert set(plan_samples(fit, 1, events=NEXT, subject="007").samples["subject"]) == {"007"}


def test_constraints_hold(fit):
    plan = plan_samples(fit, 5, subject="m01", start=1, end=60, every=3, include=[44, 10], min_gap=3)
    times = times_of(plan, "m01")
    assert set(plan.samples["subject"]) == {"m01"}
    assert (times[0], plan.samples["required"].tolist()) == (44, [True, False, False, False, False])
    assert all(time % 3 == 1 for time in times[1:])
    for design in (times, plan.even["time"]):
        assert 44 in list(design)
        assert (np.abs(np.subtract.outer(list(design), [*design, *DAYS])) < 3).sum() == 5  # each with itself
    assert any("already sampled" in note for note in plan.notes)


def test_a_least_gap_that_only_just_fits(fit):
    assert sorted(times_of(plan_samples(fit, 7, events=NEXT, min_gap=5), "new")) == list(range(0, 31, 5))


@pytest.mark.parametrize(
    "text",
    [
        "3\n6\n40\n",
        "day\r\n3\r\n6\r\n40",
        "# free days\nday 3\nday 6\nday 40\n",
        "\ufeffwhen\n40\n\n6\n3\n3\n",
        "sample,subject,day\na,m00,3\nb,m00,6\nc,m00,40\nd,m01,9\n",
    ],
)
def test_a_file_of_allowed_times(fit, tmp_path, text):
    (tmp_path / "times.txt").write_bytes(text.encode())
    assert sorted(times_of(plan_samples(fit, 3, subject="m00", times=tmp_path / "times.txt"))) == [3, 6, 40]


def test_dates_give_the_same_plan_in_dates(dated, tmp_path):
    numbered = plan_samples(pilot(study_of(DAYS, taxa=TAXA)), 4, start=1, end=40, include=33)
    plan = plan_samples(dated, 4, start="02/03/2024", end="2024-04-10", include=pd.Timestamp("2024-04-03"))
    origin = pd.Timestamp("2024-03-01")
    assert times_of(plan) == [origin + pd.Timedelta(days=day) for day in times_of(numbered)]
    plan.reporter = None
    plan.save(tmp_path / "plan")
    assert taxodyn.read_table(tmp_path / "plan" / "plan.tsv")["time"][0] == "2024-04-03"

    (tmp_path / "times.txt").write_text("date\n2024-04-03 09:30\n2024-04-05 10:00\n")
    assert min(times_of(plan_samples(dated, 2, times=tmp_path / "times.txt"))).minute == 30


def test_next_years_subject_keeps_the_studys_lead_and_follow_up(dated):
    events = pd.DataFrame({"event": ["drug"], "start": ["2025-06-06"], "end": ["2025-06-08"]})
    first, last = plan_samples(dated, 2, events=events).windows.iloc[0][["first", "last"]]
    assert (first, last) == (pd.Timestamp("2025-06-01"), pd.Timestamp("2025-07-01"))


def test_the_unit_of_time_does_not_matter():
    study = study_of([24 * day for day in DAYS], [("drug", 120, 168)], subjects=2, taxa=TAXA, time="time")
    hours = plan_samples(pilot(study, drift_time=96.0, relaxation_time=(48.0, 108.0)), 3, start=0, every=24)
    days = plan_samples(pilot(), 3, start=0)
    np.testing.assert_allclose(hours.samples["time"], 24 * days.samples["time"])
    np.testing.assert_allclose(
        hours.precision["half_life_width"], 24 * days.precision["half_life_width"], 1e-4
    )


def test_an_event_that_never_stops_has_only_a_hit(fit):
    plan = plan_samples(fit, 3, events=NEXT.assign(end=np.nan))
    assert plan.precision[list(MEASURES)].notna().all().tolist() == [True, False, False, False]
    assert "half-life" not in str(plan)


def test_a_plan_says_what_it_leaves_unknown(fit):
    notes = plan_samples(fit, 4, events=NEXT, start=13).notes
    assert any("hit or lasting change" in note and "no sample before the event" in note for note in notes)


def test_only_slow_recoveries_are_stretched_to_a_longer_follow_up():
    ensemble = Ensemble.of(pilot(relaxation_time=(2.0, 11.5)), 1)
    assert ensemble.relaxation_bounds[1] == 11.5
    np.testing.assert_allclose(ensemble.allowing(50.0).shapes[:, 2, 0], [2.0, 50.0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"add": 31}, "room for 30"),
        ({"add": 8, "events": NEXT, "min_gap": 5}, "room for 7"),
        ({"start": 4, "end": 5}, "2 of them already sampled"),
        ({"add": 0}, "--add is 0"),
        ({"add": 10**9}, "from 1 to 200"),
        ({"subject": "m0"}, 'no subject "m0". Did you mean'),
        ({"events": NEXT.assign(event="drugs")}, 'no event "drugs". Did you mean "drug"'),
        ({"events": pd.concat([NEXT, NEXT.assign(start=20, end=21)])}, "happens 2 times"),
        ({"events": NEXT.assign(end=3)}, "ends before it starts"),
        ({"together": True}, "--together is for new subjects"),
        ({"end": 20}, "give --from as well"),
        ({"start": 50, "end": 40}, "is after --to"),
        ({"start": "2024-01-31"}, "is a date"),
        ({"end": "soon"}, "soon"),
        ({"every": 0}, "--every is 0"),
        ({"every": 1e-4}, "limit of 5,000"),
        ({"every": 2, "times": [40]}, "Give one of them"),
        ({"min_gap": -1}, "--min-gap"),
        ({"include": [40, 41, 42]}, "raise --add"),
        ({"include": [40, 41], "min_gap": 2}, "--include 41 is less than"),
        ({"times": []}, "0 allowed times"),
        ({"times": pd.DataFrame({"subject": ["M00"], "day": [40]})}, 'no subject "M00"'),
        ({"times": pd.DataFrame({"a": [1], "b": [40]})}, "no column is called"),
    ],
)
def test_impossible_requests_say_why(fit, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan_samples(fit, **{"add": 2} | options)


def test_only_a_signatures_fit_can_be_planned_from(fit):
    regression = taxodyn.RegressionFit.__new__(taxodyn.RegressionFit)
    for wrong, name in ((regression, "regression fit"), (fit.study, "Study")):
        with pytest.raises(InputError, match=f"this is a {name}"):
            plan_samples(wrong, 2)


@pytest.mark.parametrize("published", [False, True])
def test_the_command_on_a_real_fit(tmp_path, capsys, published):
    study = taxodyn.simulate_signatures(1, subjects=2, taxa=6).study
    fit = taxodyn.fit_signatures(
        study, published=published, seed=1, chains=1, warmup=30, draws=20, progress=False
    )
    fit.reporter = None
    fit.save(tmp_path / "fit")
    request = (tmp_path / "fit", "--add", 3, "--from", 2, "--include", "45,46", "--out")
    assert run("plan", *request, tmp_path / "plan") == 0
    table = taxodyn.read_table(tmp_path / "plan" / "plan.tsv")
    assert table["time"].tolist() == plan_samples(fit, 3, start=2, include=[45, 46]).samples["time"].tolist()
    assert json.loads((tmp_path / "plan" / "run.json").read_bytes())["settings"]["include"] == ["45", "46"]
    assert "has not converged" in capsys.readouterr().out

    precision = taxodyn.read_table(tmp_path / "plan" / "precision.tsv")
    now = np.quantile(fit.posterior["during"], [0.025, 0.975], axis=(0, 1))
    assert precision["log2_during_width"][0] == pytest.approx(np.diff(now, axis=0).mean() / np.log(2), 1e-4)

    before = (tmp_path / "fit" / "run.json").read_bytes()
    assert run("plan", *request, tmp_path / "plan") == 2
    assert run("plan", *request, tmp_path / "fit", "--overwrite") == 2
    assert (tmp_path / "fit" / "run.json").read_bytes() == before
    assert run("plan", *request, tmp_path / "refused", "--for", "nobody") == 2
    assert not (tmp_path / "refused").exists()
