"""The worked examples run, and the reference is current."""

import pytest
from matplotlib import pyplot

from docs import make_images, make_reference
from taxodyn.cli.run_options import NOT_CONVERGED
from tests.report import awkward

SHORT = ("--warmup", "100", "--draws", "60", "--chains", "2", "--threads", "1")


@pytest.mark.parametrize("question", ["signatures", "regression", "planning"])
def test_a_worked_example_runs(question, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    statuses = make_images.run_example(make_images.DOCS / f"example-{question}.md", SHORT)
    pyplot.close("all")
    # Only the fit, which is cut short here, may end otherwise than well.
    assert len(statuses) >= 3 and [status for status in statuses if status] == [NOT_CONVERGED]


def test_the_reference_is_current():
    written = make_reference.PAGE.read_text(encoding="utf-8")
    assert written == make_reference.reference(), "Run: python docs/make_reference.py"


@pytest.mark.parametrize("kind", ["signatures", "regression", "plan"])
def test_every_output_file_is_documented(kind, tmp_path):
    getattr(awkward, kind)().save(tmp_path / "out")
    pages = [make_images.DOCS / name for name in ("outputs.md", "signatures-results.md", "planning.md")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    names = [path.name for path in (tmp_path / "out").iterdir() if not path.name.startswith(".")]
    assert names and [name for name in names if f"`{name}`" not in text] == []
