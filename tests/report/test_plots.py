"""Each figure draws the fit's own numbers on the axes that it is given."""

import inspect

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import taxodyn
from taxodyn.mcmc import plots as checks
from taxodyn.planning import plots as planning
from taxodyn.regression import plots as regression
from taxodyn.signatures import plots as signatures
from taxodyn.signatures.predictive import predictive_checks
from tests.report import awkward

MODULES = {signatures: awkward.signatures, regression: awkward.regression, planning: awkward.plan}
MODULES[checks] = awkward.signatures
PLOTS = [
    (module, name) for module in MODULES for name, item in vars(module).items() if hasattr(item, "chart")
]
NEEDED = {"subject": "$s_$", "taxon": "$a_b$"}


def axes():
    return Figure().subplots()


def labelled(ax, label):
    """The points of the marks with this label in the legend."""
    return np.concatenate(
        [line.get_xydata() for line in ax.lines if getattr(line, "legend_label", "") == label]
    )


@pytest.mark.parametrize(("module", "name"), PLOTS, ids=[name for _, name in PLOTS])
def test_a_plot_takes_and_returns_axes(module, name):
    plot, ax = getattr(module, name), axes()
    _, *parameters = inspect.signature(plot).parameters.values()
    needed = [NEEDED[parameter.name] for parameter in parameters if parameter.default is parameter.empty]
    assert plot(MODULES[module](), *needed, ax=ax) is ax
    ax.figure.draw_without_rendering()
    assert ax.has_data() or ax.texts
    assert plot.__doc__ and parameters[-1].name == "ax"


def test_without_axes_a_plot_makes_a_figure():
    ax = planning.schedule(awkward.plan())
    assert ax.figure.number in pyplot.get_fignums()
    pyplot.close(ax.figure)
    assert sorted(labelled(ax, "proposed")[:, 0]) == sorted(awkward.plan().samples["time"])


def test_intervals_of_a_clade_sit_beside_their_own_names():
    fit = awkward.regression()
    ax = regression.intervals(fit, "weight", "fallers", ax=axes())
    effects = fit.effects.query("term == 'weight'").set_index("taxon")
    names = [label.get_text() for label in ax.get_yticklabels()]
    bars = [segment for bars in ax.collections for segment in bars.get_segments()]
    assert len(bars) == len(names) == 4
    for (lower, row), (upper, _) in bars:
        (taxon,) = [taxon for taxon in awkward.TAXA[:4] if taxon in names[int(row)]]
        assert [lower, upper] == list(effects.loc[taxon, ["lower", "upper"]])


def test_the_effect_map_has_each_effect_in_its_cell():
    fit = awkward.regression()
    chart = regression.effect_map.chart(fit)
    table = fit.effects.pivot(index="taxon", columns="term", values="log2_fold_change")
    assert (chart.marks[0].values == table.loc[chart.y.taxa, list(chart.x.names)].to_numpy()).all()


def test_the_simplex_puts_each_answer_in_its_named_corner():
    fit = awkward.regression()
    marks, effects = regression.simplex.chart(fit).marks, fit.effects.iloc[::2].set_index("taxon")
    corners = {mark.text: np.array([mark.x, mark.y]) for mark in marks if hasattr(mark, "text")}
    likeliest = effects[["p_zero", "p_negative", "p_positive"]].set_axis(
        ["no effect", "lower", "higher"], axis=1
    )
    sure = likeliest[likeliest.max(axis=1) > 0.7].idxmax(axis=1)
    places = {
        t: p
        for mark in marks
        if hasattr(mark, "taxa")
        for t, *p in zip(mark.taxa, mark.x, mark.y, strict=True)
    }
    nearest = {
        t: min(corners, key=lambda name: np.linalg.norm(corners[name] - places[t])) for t in sure.index
    }
    assert nearest == dict(sure) and sure.nunique() > 1


def test_a_series_shows_every_sample_and_shades_its_event():
    fit = awkward.signatures()
    ax = signatures.series(fit, "All", "<b>x</b>", ax=axes())
    observed = fit.observed("All", "<b>x</b>")
    assert labelled(ax, "sample") == pytest.approx(
        observed.query("reads > 0")[["time", "abundance"]].to_numpy()
    )
    assert [(patch.get_x(), patch.get_width()) for patch in ax.patches] == [(10, 3)]
    assert ax.get_xlabel() == "Time (days)" and ax.get_yscale() == "log"


def test_the_heat_map_shows_the_fall_in_the_rows_that_fell():
    chart = signatures.heat_map.chart(awkward.signatures(), "All")
    during = chart.marks[0].values[:, (awkward.DAYS >= 10) & (awkward.DAYS <= 13)].mean(axis=1)
    assert set(np.array(chart.y.taxa)[during < -1.5]) == set(awkward.TAXA[:4])


def test_a_trace_is_that_of_the_named_quantity():
    fit = awkward.regression()
    ax = checks.trace(fit, "effect[=1+1, weight]", ax=axes())
    assert (
        labelled(ax, "chain 2")[:, 1] == fit.posterior["effect"].sel(taxon="=1+1", term="weight")[1]
    ).all()


def test_predictive_checks_pass_the_models_own_data_and_catch_other_data():
    fit = awkward.signatures()
    assert (predictive_checks(fit)["misfit"] != "").mean() < 0.15
    counts = awkward.tables()["counts"]
    counts.loc["001", counts.columns[:5]] = 0
    other = type(fit)(awkward.study(counts=counts), fit.settings, fit._draws, fit.constants)
    misfits = predictive_checks(other).set_index(["subject", "taxon"])["misfit"]
    assert "more zeros" in misfits["$s_$", "001"] and "more zeros" not in misfits["All", "001"]


@pytest.mark.parametrize(
    ("module", "name", "options"),
    [
        (signatures, "signature", {"number": 99}),
        (signatures, "hits", {"event": "drugs"}),
        (signatures, "heat_map", {"subject": "nobody"}),
        (regression, "intervals", {"clade": "Archaea"}),
        (regression, "simplex", {"term": "height"}),
        (regression, "trend", {"taxon": "001", "by": "cage"}),
        (checks, "trace", {"quantity": "effect"}),
    ],
)
def test_an_unknown_name_is_refused(module, name, options):
    with pytest.raises(taxodyn.InputError, match=str([*options.values()][-1])):
        getattr(module, name)(MODULES[module](), **options)
