"""The commands as users run them, on both real samplers."""

import io
import json
import subprocess
import sys
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import taxodyn
from taxodyn import api
from taxodyn.cli.table_output import emit
from tests.commanding import SHORT, SMALL, run, simulated
from tests.mcmc.killing import tables

FIT_FUNCTIONS = [taxodyn.fit_regression, taxodyn.fit_signatures]


def test_help_loads_no_heavy_library():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "taxodyn", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert shown.returncode == 0 and "typer" in loaded
    assert not loaded & {"numba", "numpy", "pandas"}


@pytest.mark.parametrize("model", SMALL)
def test_a_simulated_study_is_fitted_alike_on_any_threads_and_in_parts(model, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command, out = [*simulated(model, "my study", capsys), *SHORT], Path("my study", "fit")

    assert run(*command, "--draws", 20, "--threads", 1, "--out", out) == 3
    assert "--resume" in capsys.readouterr().err
    assert json.loads((out / "run.json").read_bytes())["converged"] is False
    written = {path.name for path in out.glob("[!.]*")}
    assert written <= {*api._EVERY_FIT, *(f"{stem}.tsv" for stem in api._TABLES[model])}
    assert run(*command, "--draws", 20, "--out", out) == 2
    assert "--overwrite" in capsys.readouterr().err

    with monkeypatch.context() as patch:
        patch.setattr(api, "_write_report", lambda fit, folder: None)
        assert run(*command, "--draws", 10, "--threads", 4, "--out", "parts") == 3
        assert run(*command, "--draws", 20, "--threads", 2, "--out", "parts", "--resume") == 3
        shown = capsys.readouterr().err
        assert "Resuming at sweep 30" in shown and "Compiling" not in shown
        taxodyn.load_fit(out).save("again")
    assert tables(Path("parts")) == tables(Path("again")) == tables(out)

    assert run("simulate", model, *SMALL[model], "--out", "my study", "--seed", 2, "--overwrite") == 0
    assert run(*command, "--out", out, "--resume") == 2
    assert "have changed" in capsys.readouterr().err


def test_the_demo_converges_and_finds_the_truth(tmp_path, capsys):
    assert run("demo", "--out", tmp_path) == 0
    for model, table, keys, column in [
        ("regression", "effects", ["taxon", "term"], "log2_fold_change"),
        ("signatures", "responses", ["subject", "taxon", "event"], "log2_during"),
    ]:
        assert (tmp_path / model / "report.html").stat().st_size
        truth = taxodyn.read_table(tmp_path / f"{model}_data" / "truth.tsv")
        both = truth.merge(taxodyn.read_table(tmp_path / model / f"{table}.tsv"), on=keys)
        assert len(both) > 0.8 * len(truth)
        assert np.corrcoef(both[f"{column}_x"], both[f"{column}_y"])[0, 1] > 0.8
        lower, upper = (both.get(f"{column}_{end}", both.get(end)) for end in ("lower", "upper"))
        assert both[f"{column}_x"].between(lower, upper).mean() > 0.8
    assert run("demo", "--out", tmp_path) == 2
    assert "--overwrite" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["groups.csv", "groups.XLSX"])
def test_a_table_is_not_written_under_another_formats_name(tmp_path, name):
    with pytest.raises(taxodyn.InputError, match=r"groups\.tsv"):
        emit(pd.DataFrame({"taxon": ["a"]}), tmp_path / name, overwrite=False)
    assert not list(tmp_path.iterdir())


def test_a_report_given_for_its_fit_is_not_called_damaged(tmp_path, capsys):
    (tmp_path / "report.html").write_text("<html>")
    assert run("report", tmp_path / "report.html") == 2
    assert "Give the folder" in capsys.readouterr().err


@pytest.mark.parametrize("function", FIT_FUNCTIONS)
def test_every_keyword_is_documented(function):
    headings = {name for line in function.__doc__.splitlines() for name in line.split(", ")}
    assert set(signature(function).parameters) <= headings


def test_mistakes_in_python_are_named():
    study = taxodyn.simulate_signatures(1, taxa=4, subjects=1, signatures=2).study
    with pytest.raises(TypeError, match=r"fit_signatures.*'sede'"):
        taxodyn.fit_signatures(study, sede=1)
    with pytest.raises(taxodyn.InputError, match="read_study"):
        taxodyn.fit_signatures("counts.tsv")
    with pytest.raises(taxodyn.InputError, match="`out`"):
        taxodyn.fit_signatures(study, resume=True)


def test_a_name_that_the_outputs_encoding_lacks_is_still_printed(tmp_path, monkeypatch):
    (counts := tmp_path / "counts.tsv").write_text("taxon\ts1\ts2\nt1\t30\t40\n")
    (samples := tmp_path / "samples.tsv").write_text("sample\tdiet\ns1\tβ-glucan\ns2\tchow\n", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(shown := io.BytesIO(), "cp1252"))
    assert run("check", counts, "--samples", samples) == 0
    assert rb"\u03b2-glucan" in shown.getvalue()
