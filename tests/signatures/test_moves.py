"""What the moves must keep true, whatever the settings."""

import itertools
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from taxodyn.numerics import random
from taxodyn.numerics.jit import compiled
from taxodyn.signatures import forms, passes, sampler
from taxodyn.signatures.moves import dealing
from taxodyn.signatures.scratch import new_scratch
from taxodyn.signatures.settings import Spread
from taxodyn.signatures.state import CHANCE, MEAN, SD
from tests.signatures.test_exactness import DEFAULT, PUBLISHED, WARMUP, step, warmed_up

MOVES = [name for name in dir(sampler) if name.startswith(("update_", "split_"))]
KEEP_EVIDENCE = ("update_singletons", "split_and_merge")


@pytest.mark.parametrize(
    ("settings", "published"),
    [
        (DEFAULT, False),
        (replace(DEFAULT, event_is_factor=False), False),
        (replace(DEFAULT, drift=False, lasting=1.0), False),
        (PUBLISHED, True),
        (replace(PUBLISHED, dispersion_spread=Spread(0.1, 0.5)), True),
    ],
)
def test_each_move_leaves_weights_and_evidence_up_to_date(settings, published, monkeypatch):
    _, fitted, state = warmed_up(settings, published, load=not published, copies=4)
    places = fitted.blocks.places

    def checked(name, move):
        def run(sweep, *arguments):
            move(sweep, *arguments)
            fresh = fitted.view({key: value.copy() for key, value in state.items()}, sweep.key)
            passes.settle(fresh)
            for field in ("weights", "normalisers"):
                held, true = (getattr(own.chain, field)[places] for own in (sweep, fresh))
                np.testing.assert_allclose(held, true, atol=2e-4, err_msg=name)
            if name in KEEP_EVIDENCE:
                true = passes.gather(fresh, fresh.mixture.signatures, fresh.mixture.labels)
                np.testing.assert_allclose(arguments[-1][places], true[places], atol=2e-4, err_msg=name)

        return run

    assert set(KEEP_EVIDENCE) < set(MOVES)
    for name in MOVES:
        monkeypatch.setattr(sampler, name, checked(name, getattr(sampler, name)))
    for number in range(WARMUP, WARMUP + 40):
        step(fitted, state, number)


def test_steps_stay_finite_where_every_length_is_accepted():
    _, fitted, state = warmed_up(DEFAULT)
    for number in range(2000):
        sampler.update_laws_carrying_traits(fitted.view(state, np.array([3, 0, number], np.uint64), 0.5))
    assert state["law_steps"].max() < 1e3


@compiled
def deal(scratch, members, sides, forced, each, pair, base):
    return dealing.deal(scratch, members, sides, forced, each, pair, base)


def test_a_deal_is_replayed_at_its_own_probability_and_all_deals_sum_to_one():
    _, fitted, state = warmed_up(DEFAULT, copies=5)
    sweep, members = fitted.view(state, np.zeros(3, np.uint64)), fitted.blocks.places
    pair, sides = state["signatures"][[0, 0]], np.zeros_like(state["labels"])
    pair[1, 0] += 1.5
    each = np.array([passes.gather(sweep, pair, sides + side) for side in range(2)])
    scratch = new_scratch(state["innovations"].shape[1], pair.shape[1])
    scratch.stream[:] = random.open_stream(sweep.key, 0, 0)

    def log_chance(members, forced):
        return deal(scratch, members, sides, forced, each, pair, state["base"])

    assert len(members) > 20
    for _ in range(5):
        assert log_chance(members, False) == pytest.approx(log_chance(members, True))
    total = 0.0
    for sides[members[2:11]] in itertools.product([0, 1], repeat=9):
        total += np.exp(log_chance(members[:11], True))
    assert total == pytest.approx(1.0)


def test_sweeps_run_as_plain_python():
    """Plain Python also checks every index, which compiled code does not."""
    script = "from tests.signatures.test_exactness import *\n"
    script += "warmed_up(DEFAULT, load=True), warmed_up(PUBLISHED, True)"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"TAXODYN_DISABLE_JIT": "1"}, check=True)


@compiled
def flip_own_relaxations(stream, base, steps_add, signatures):
    for k in range(len(signatures)):
        before = signatures[k, 1], signatures[k, 2]
        if not random.accepts(stream, forms.flip_own_relaxation(stream, base, steps_add, 9, signatures[k])):
            signatures[k, 1], signatures[k, 2] = before


@pytest.mark.parametrize("steps_add", [False, True])
def test_flips_of_own_relaxation_keep_the_prior(steps_add):
    rng, base = np.random.default_rng(1), np.zeros((4, 15))
    base[CHANCE], base[MEAN], base[SD] = 0.3, 0.4, 1.3
    signatures = rng.normal(0.4, 1.3, (20_000, 15))
    signatures[:, 1:] *= rng.random((20_000, 14)) < 0.3
    before, stream = signatures[:, 1:3] != 0, random.open_stream(np.ones(3, np.uint64), 0, 0)
    for _ in range(20):
        flip_own_relaxations(stream, base, steps_add, signatures)
    steps = signatures[:, 1:3]
    assert ((steps != 0) != before).mean() > 0.2
    assert stats.binomtest((steps != 0).sum(), steps.size, 0.3).pvalue > 0.001
    assert stats.kstest(steps[steps != 0], stats.norm(0.4, 1.3).cdf).pvalue > 0.001
