"""What the moves must keep true, whatever the settings."""

import itertools
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from taxodyn.numerics import random
from taxodyn.numerics.jit import compiled
from taxodyn.signatures import passes, sampler
from taxodyn.signatures.moves import dealing
from taxodyn.signatures.scratch import new_scratch
from taxodyn.signatures.settings import Spread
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
