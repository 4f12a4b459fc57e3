"""Fits that were saved in each format must open in every later version.

A new format adds its files with ``python tests/saved_fits/test_saved_fits.py``. Those of a released
format are never made again.
"""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest

import taxodyn
from taxodyn.mcmc.saved import FORMAT_VERSION
from taxodyn.tables import write_table

FOLDER = Path(__file__).parent
HEADLINES = {
    "regression": ("effects", ["taxon", "term", "log2_fold_change"]),
    "signatures": ("responses", ["subject", "taxon", "log2_during"]),
}


def headline(fit):
    stem, columns = HEADLINES[fit.kind]
    return fit.tables()[stem][columns]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("kind", HEADLINES)
def test_a_kept_fit_gives_the_results_that_it_gave_when_saved(kind, version, tmp_path):
    fit = taxodyn.load_fit(FOLDER / f"{kind}-{version}.nc")
    expected = taxodyn.read_table(FOLDER / f"{kind}-{version}.tsv")
    pd.testing.assert_frame_equal(headline(fit), expected, check_dtype=False, rtol=1e-4)
    assert fit.kind == kind and fit.statement and fit.findings()
    assert "<h2>Methods</h2>" in taxodyn.write_report(fit, tmp_path).read_text(encoding="utf-8")


def keep(fit):
    with tempfile.TemporaryDirectory() as folder:
        fit.save(folder)
        shutil.copy(Path(folder, "fit.nc"), FOLDER / f"{fit.kind}-{FORMAT_VERSION}.nc")
    write_table(headline(fit), FOLDER / f"{fit.kind}-{FORMAT_VERSION}.tsv")


if __name__ == "__main__":
    short = {"seed": 1, "chains": 2, "draws": 10}
    cohort = taxodyn.simulate_regression(1, taxa=8, subjects=4, visits=5)
    keep(taxodyn.fit_regression(cohort.study, cohort.formula, references=cohort.references, **short))
    course = taxodyn.simulate_signatures(1, taxa=5, subjects=2, signatures=2)
    keep(taxodyn.fit_signatures(course.study, **short))
