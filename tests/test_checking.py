import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import taxodyn
from taxodyn.cli.study_options import StudyOptions
from taxodyn.signatures.groups import Grouping
from tests.commanding import run

DAYS = (0, 2, 5, 9, 14)


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    visits = [(subject, day) for subject in range(4) for day in DAYS]
    names = [f"s{at}" for at in range(len(visits))]
    rows = {"taxon": names, "a": ["500"] * 19 + ["3"], "b": ["40"] * 19 + ["0"], "rare": ["1"] * 20}
    (tmp_path / "c.csv").write_text("\n".join(",".join([name, *row]) for name, row in rows.items()))
    (tmp_path / "s.csv").write_text(
        "sample,subject,day,diet,twin,run,ph\n"
        + "".join(
            f"s{at},m{subject},{day},{'xy'[subject % 2]},{'pq'[subject % 2]},"
            f"{'late' if at == 3 else 'early'},{'' if at == 1 else at * 7 % 5}\n"
            for at, (subject, day) in enumerate(visits)
        )
    )
    (tmp_path / "e.csv").write_text("subject,event,start,end\nm0,drug,1,3\nm1,drug,-1,3\n")

    def check(*options):
        status, said = run("check", "c.csv", *options), capsys.readouterr()
        return status, json.loads(said.out) if "--json" in options else said.out + said.err

    return check


def test_json_gives_the_table_as_read_and_what_is_kept(check):
    status, found = check("--samples", "s.csv", "--where", "subject!=m0", "--json")
    assert status == 0
    assert [found[key] for key in ("taxa", "samples", "total_reads", "subjects")] == [3, 20, 10283, 3]
    assert (found["selected"]["samples"], found["filters"]["taxa"], len(found["left_out"])) == (15, 2, 5)
    assert found["depth"] == {"least": 4, "median": 541, "most": 541}
    assert ["s19 (4)" in problem for problem in found["problems"]] == [True]


def test_counts_alone_can_be_checked(check):
    status, found = check("--json")
    assert (status, found["subjects"]) == (0, None)
    assert "--samples" in found["problems"][0]


def test_terms_and_their_weak_points(check):
    status, found = check(
        "--samples", "s.csv", "--formula", "diet + run + ph", "--reference", "diet=y", "--json"
    )
    assert status == 0
    assert [term["term"] for term in found["terms"]] == ["diet[x]", "run[late]", "ph"]
    problems = " ".join(found["problems"])
    assert "late of run has only one sample" in problems
    assert "ph is missing in samples s1" in problems
    assert "reference level" not in problems


def test_a_formula_that_cannot_be_fitted_exits_2_after_the_report(check):
    status, text = check("--samples", "s.csv", "--formula", "diet + twin")
    assert status == 2
    assert "Read: 3 taxa, 20 samples" in text
    assert "diet and twin cannot be told apart" in text


def test_events_and_what_they_cannot_reveal(check):
    _, found = check("--samples", "s.csv", "--events", "e.csv", "--json")
    sizes = [[row[f"samples_{when}"] for when in ("before", "during", "after")] for row in found["events"]]
    assert sizes == [[1, 1, 3], [0, 2, 3]]
    assert "(no sample before the event), in 1 subject: m1" in found["problems"][-1]


def test_a_repeat_that_is_sampled_too_little_is_named_by_its_number(check, tmp_path):
    (tmp_path / "e.csv").write_text("subject,event,start,end\nm0,drug,1,3\nm0,drug,13,15\n")
    problems = " ".join(check("--samples", "s.csv", "--events", "e.csv", "--json")[1]["problems"])
    assert "For drug #2, the design cannot reveal the lasting change" in problems
    assert "For drug," not in problems


def test_signatures_are_checked_on_the_samples_that_have_a_load(check, tmp_path):
    (tmp_path / "l.csv").write_text("sample,load\n" + "".join(f"s{at},1e9\n" for at in range(1, 20)))
    options = "--samples", "s.csv", "--events", "e.csv", "--min-share", "0", "--json"
    without, loaded = check(*options)[1], check(*options, "--load", "l.csv")[1]
    assert [found["events"][0]["samples_before"] for found in (without, loaded)] == [1, 0]
    assert ["m0" in found["filters"]["series_by_subject"] for found in (without, loaded)] == [True, False]


def test_many_events_are_printed_as_ranges(check, monkeypatch):
    monkeypatch.setattr("taxodyn.checking.result._ROWS_SHOWN", 1)
    assert (
        "drug   1           2         -1 to 1  3    0 to 1"
        in check("--samples", "s.csv", "--events", "e.csv")[1]
    )


def test_bad_input_still_gives_one_json_object(check):
    status, found = check("--samples", "absent.csv", "--json")
    assert (status, found["taxa"]) == (2, None)
    assert "absent.csv" in found["problems"][0]


def test_other_commands_tell_what_was_chosen_and_left_out(check, tmp_path, capsys):
    (tmp_path / "s.csv").write_text((tmp_path / "s.csv").read_text().replace("s7,", "s77,"))
    StudyOptions(tmp_path / "c.csv", tmp_path / "s.csv").read()
    said = capsys.readouterr().err
    assert 'Times are in column "day"' in said
    assert "Warning: Left out 1 sample (in c.csv but not in s.csv): s7." in said


def test_no_compiler_is_loaded(check):
    script = (
        "import sys, taxodyn; study = taxodyn.read_study('c.csv', 's.csv', events='e.csv');"
        "taxodyn.check_study(study, 'diet'); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_label_spelled_in_two_ways_is_refused_wherever_it_would_split_a_group():
    subjects = np.repeat(np.arange(6), 2)
    columns = {
        "subject": [f"m{number}" for number in subjects],
        "day": np.tile([0, 1], 6),
        "dose": np.arange(12) % 5,
        "cage": np.array(["North", "north", "North", "South", "South", "South"])[subjects],
        "rack": np.array(["1", "1", "2", "2", "3b", "3b"])[subjects],
    }
    samples = pd.DataFrame(columns, [f"s{number}" for number in range(12)])
    study = taxodyn.Study.from_tables(pd.DataFrame(20, ["a", "b"], samples.index), samples)
    for formula in ("factor({})", "dose + (1 | {})"):
        assert "letter case" in taxodyn.check_study(study, formula.format("cage")).refusals[0]
        assert not taxodyn.check_study(study, formula.format("rack")).refusals
    for option in ("group", "unit"):
        with pytest.raises(taxodyn.InputError, match="letter case"):
            Grouping.of(study, **{option: "cage"})
        Grouping.of(study, **{option: "rack"})
