"""What a report says, and how it and its figures are written."""

import html
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import taxodyn
from taxodyn.charts.labels import taxon_labels
from taxodyn.report import lookup, regression, signatures
from taxodyn.report.page import Table
from taxodyn.report.payload import _rounded
from tests.commanding import run
from tests.report import awkward


@pytest.mark.parametrize("kind", ["signatures", "regression"])
def test_a_report_opens_with_the_findings_and_ends_with_the_methods(kind, tmp_path):
    fit = getattr(awkward, kind)()
    fit.save(tmp_path / "fit")
    page = (tmp_path / "fit" / "report.html").read_text(encoding="utf-8")
    opening, _, rest = html.unescape(page).partition("</section>")
    assert all(sentence in opening for sentence in fit.findings())
    assert "Not converged." in opening and "Left out 1 of 10 taxa" in opening and "relative" in opening
    methods = rest.partition("<blockquote>")[2]
    assert f"taxodyn {taxodyn.__version__}" in methods and "DID NOT MEET" in methods
    assert "2 chains of 30 warm-up and 20 further sweeps (seed 1)" in methods
    assert "at least 10 reads in at least 5 samples" in methods
    assert ("zero inflation" in methods) == ("absence" in fit.posterior)
    assert "--resume" in rest and fit.statement in rest
    assert "<b>x</b>" not in page and awkward.SCRIPT not in page and "<em>" not in page


def tables_of(page):
    return {block.name: block for part in page.sections for block in part.blocks if isinstance(block, Table)}


def headings(table):
    return " ".join(column.heading for column in table.columns)


@pytest.mark.parametrize(
    ("options", "own_dispersion"),
    [({"settings": {"lag": 0, "dispersion": 0.1}}, True), ({"published": True}, False)],
)
def test_the_methods_describe_the_settings_that_were_used(options, own_dispersion):
    usual = signatures.page_of(awkward.signatures())
    assert "optional lag" in usual.methods and "Lag" in headings(tables_of(usual)["responses"])
    page = signatures.page_of(taxodyn.fit_signatures(awkward.study(), **options, **awkward.RUN))
    assert "optional lag" not in page.methods and "Lag" not in headings(tables_of(page)["responses"])
    assert ("its own baseline, dispersion" in page.methods) == own_dispersion


@pytest.mark.parametrize(("prior", "learned"), [("local", 2), ("symmetric", 1), ("laplace", 0)])
def test_a_share_that_the_prior_fixes_is_not_shown_as_a_finding(prior, learned):
    page = regression.page_of(taxodyn.fit_regression(awkward.study(), "diet", prior=prior, **awkward.RUN))
    shown = [column.name for column in tables_of(page)["terms"].columns if column.kind == "percent"]
    assert shown == ["share_affected", "share_positive"][:learned]
    figures = [block for block in page.sections[2].blocks if block.name == "shares"]
    assert [len(figure.charts) for figure in figures] == [learned] * bool(learned)
    assert ("absent" in page.words["called"]) == (prior != "laplace")


def test_numbers_that_are_imputed_or_are_levels_are_shown_as_typed():
    samples = awkward.tables()["samples"]
    samples = samples.assign(weight=samples["weight"].shift(), dose=np.resize([1, 5], len(samples)))
    fit = taxodyn.fit_regression(awkward.study(samples=samples), "factor(dose) + weight", **awkward.RUN)
    ((lower, upper),) = fit.imputed[["lower", "upper"]].to_numpy()
    assert list(tables_of(regression.page_of(fit))["imputed"].rows["interval"]) == [f"{lower:g} to {upper:g}"]
    assert lookup.regression_lookup(fit)["colourings"][0]["labels"] == ["1", "5"]


def test_a_converged_fit_gets_no_warning(tmp_path, monkeypatch):
    fit = awkward.signatures()
    monkeypatch.setitem(fit.run, "converged", True)
    page = taxodyn.write_report(fit, tmp_path).read_text(encoding="utf-8")
    assert "<b>Converged.</b>" in page and "--resume" not in page and "DID NOT" not in page
    assert "Independent runs of the sampler agree" in page
    monkeypatch.setitem(fit.run, "chains", 1)
    assert "agree" not in signatures.page_of(fit).status


def test_the_command_writes_the_same_report_again_without_matplotlib(tmp_path):
    folder = tmp_path / "fit"
    awkward.regression().save(folder)
    first = (folder / "report.html").read_bytes()
    (folder / "report.html").unlink()
    script = (
        "import sys; from taxodyn.cli import main\n"
        "try: main()\n"
        "except SystemExit as stop: sys.exit(stop.code or 'matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "report", folder], check=True)
    assert (folder / "report.html").read_bytes() == first


def test_a_report_made_later_is_replaced_with_its_fit(tmp_path, monkeypatch):
    fit = awkward.regression()
    with monkeypatch.context() as patched:
        patched.setattr(fit, "reporter", None)
        fit.save(tmp_path / "fit")
    assert run("report", tmp_path / "fit") == 0
    fit.save(tmp_path / "fit", overwrite=True)


def test_a_users_own_file_is_never_replaced(tmp_path):
    (tmp_path / "report.html").write_text("My notes")
    with pytest.raises(taxodyn.InputError, match="not a taxodyn report"):
        taxodyn.write_report(awkward.regression(), tmp_path)
    assert (tmp_path / "report.html").read_text() == "My notes"


def test_refusals_name_the_remedy(tmp_path, capsys):
    awkward.plan().save(tmp_path / "plan")
    awkward.regression().save(tmp_path / "fit")
    for arguments, said in (
        ([tmp_path / "plan"], "taxodyn plan"),
        ([tmp_path], "no saved fit"),
        ([tmp_path / "fit", "--format", "svg"], "--figures"),
        ([tmp_path / "fit", "--figures", tmp_path / "new", "--format", "gif"], "svg, pdf, png"),
        ([tmp_path / "fit", "--figures", tmp_path / "fit", "--overwrite"], "another --figures"),
    ):
        assert run("report", *arguments) == 2
        assert said in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("kind", "typed"),
    [("signatures", [awkward.EVENT, "$s_$", "$a_b$"]), ("regression", ["$fat^$", "<b>x</b>", "$\\broken{$"])],
)
def test_saved_figures_keep_names_as_typed(kind, typed, tmp_path):
    paths = taxodyn.save_figures(getattr(awkward, kind)(), tmp_path / "figures", format="svg")
    assert sorted(paths) == sorted((tmp_path / "figures").glob("*.svg")) and len(paths) >= 7
    text = "".join(words for path in paths for words in ElementTree.parse(path).getroot().itertext())
    assert [name for name in [*typed, "Лактобациллы"] if name not in text] == []


@pytest.mark.parametrize(("format", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_figures_are_saved_in_the_format_asked_for(format, start, tmp_path):
    paths = taxodyn.save_figures(awkward.plan(), tmp_path / "figures", format=format)
    assert [path.read_bytes()[:4] for path in paths] == [start] * 2
    with pytest.raises(taxodyn.InputError, match="--overwrite"):
        taxodyn.save_figures(awkward.plan(), tmp_path / "figures", format=format)


def test_many_samples_are_thinned_and_the_page_is_told(monkeypatch):
    monkeypatch.setattr(lookup, "MOST_SAMPLES", 10)
    fit = awkward.regression()
    (panel,) = lookup.regression_lookup(fit)["panels"]
    counts = pd.DataFrame(fit.study.counts.toarray(), columns=fit.study.samples.index)
    assert panel["all_samples"] == 39 and (panel["reads"] == counts[panel["samples"]].to_numpy()).all()
    assert len(panel["times"]) == 10 and np.ptp(panel["times"]) == 40


def test_rounding_keeps_small_values_and_close_ones_apart():
    assert _rounded(np.array([1.23456e-7, 0.5, np.nan]), 4) == [1.235e-7, 0.5, None]
    assert _rounded(np.array([2024.001, 2024.002]), 4) == [2024.001, 2024.002]


def test_labels_show_the_lineage_and_stay_distinct():
    taxa = pd.Index(["ASV_1", "ACGT" * 60 + "A", "ACGT" * 60 + "C", "Blautia"])
    taxonomy = pd.DataFrame(
        {"genus": ["Dorea", "Blautia", "Blautia", "Blautia"], "species": ["longicatena", None, None, None]},
        taxa,
    )
    labels = taxon_labels(replace(awkward.study(), taxa=taxa, taxonomy=taxonomy))
    assert list(labels) == [
        "Dorea longicatena (ASV_1)",
        "Blautia (ACGTAC...) #2",
        "Blautia (ACGTAC...) #3",
        "Blautia",
    ]
