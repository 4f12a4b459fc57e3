"""Which of the existing signatures each series belongs to."""

from functools import partial

import numpy as np

from taxodyn.numerics import drift, lanes, line, random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import SINGLE, LaneArray, Singles, pick, put, view, where
from taxodyn.numerics.random import Words
from taxodyn.signatures import passes
from taxodyn.signatures.partition import sizes_of
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.shapes import fill_curves, lanes_of
from taxodyn.signatures.state import (
    FLOOR,
    NOWHERE,
    SHARE,
    TARGET,
    WHITE,
    WIDTH,
    Blocks,
    Chain,
    Clock,
    singles,
)
from taxodyn.signatures.sweep import Sweep

# Proposals flatten the stand-in's scores by this power, since it is too sure of itself far from home.
_TEMPER = 0.85
_ROUNDS = 4


def score_signatures(sweep: Sweep) -> Singles:
    """The stand-ins' log likelihoods as ``[block, signature x lane]``, relative to a flat curve.

    A few columns to spare may follow the signatures'.
    """
    count, blocks = int(sweep.mixture.occupied[0]), len(sweep.blocks.subject)
    curves = np.zeros((len(sweep.clock.times), count + -count % 4), SINGLE)
    sweep.call(fill_curves, sweep.clock, sweep.mixture.signatures, np.arange(count), curves)
    scores, shared = singles(blocks, curves.shape[1] * WIDTH), (sweep.clock.first, sweep.blocks.subject)
    sweep.spread(partial(_score, *shared, sweep.chain.prepared, curves, scores), blocks)
    return scores


def update_assignments(sweep: Sweep, scores: Singles) -> None:
    """Leave the labels given the signatures invariant, among labellings that leave none of them empty.

    Each series is offered another signature, by its score and by its size outside the series' block.
    """
    mixture, before = sweep.mixture, sweep.mixture.labels.copy()
    if mixture.occupied[0] > 1:
        shared = sweep.clock, sweep.blocks, sweep.chain, mixture.signatures, mixture.labels
        space = (
            singles(mixture.occupied[0] * WIDTH),
            np.empty_like(mixture.labels),
            np.empty(len(mixture.labels), SINGLE),
        )
        sweep.call(_assign, sweep.stream(), *shared, sizes_of(mixture).astype(float), scores, *space)
    if sweep.adaptation:
        restlessness = sweep.tuning.restlessness
        restlessness += 0.3 * sweep.adaptation * ((mixture.labels != before) - restlessness)


@compiled(internal=True)
def score_curves(series: LaneArray, curves: Singles, scores: LaneArray) -> None:
    """Fill a block's scores for ``curves[cell, column]``, whose columns come in fours."""
    n, paths = len(curves), line.has_path(series)
    for k in range(len(scores)):
        scores[k] = 0.0
    for t in range(n):
        row, share, target, floor = curves[t], series[SHARE, t], series[TARGET, t], series[FLOOR, t]
        weight = 0.5 * series[drift.PRECISION, t]
        for k in range(len(scores)):
            scores[k] += share * row[k] if paths else -weight * (target - max(row[k], floor)) ** 2
    if paths:
        line.marginal_scores(series, series[TARGET], series[FLOOR], curves, scores)
    white = series[WHITE]
    flat = 0.5 * (white[n] ** 2 + white[n + 1] ** 2 - vector.dot(white[:n], white))
    for k in range(len(scores)):
        scores[k] -= flat


@compiled
def _score(
    first: Ints, subject: Ints, prepared: Singles, curves: Singles, scores: Singles, lo: int, hi: int
) -> None:
    for block in range(lo, hi):
        own = curves[first[subject[block]] : first[subject[block] + 1]]
        score_curves(view(prepared)[block], own, view(scores)[block])


@compiled(inline=True, internal=True)
def _count(labels: Ints, change: float, sizes: Floats) -> None:
    for lane in range(len(labels)):
        if labels[lane] != NOWHERE:
            sizes[labels[lane]] += change


@compiled(internal=True)
def _offer(stream: Words, chances: Singles, own: Ints, offered: Ints) -> lanes.Lanes:
    """Draw each lane a signature other than its own; return the log of reverse over forward chance."""
    table, passed, chosen = view(chances), 0.0, 0.0
    old = new = table[0]
    for lane in range(WIDTH):
        entry = max(own[lane], 0) * WIDTH + lane
        old, chances[entry] = put(old, chances[entry], lane), 0.0
    total = lanes.total(table)
    mark = total * lanes.uniform(stream, total)
    for k in range(len(table) - 1):
        passed += table[k]
        chosen += where(mark - passed, 1.0, 0.0)
    for lane in range(WIDTH):
        offered[lane] = int(pick(chosen, lane))
        chances[max(own[lane], 0) * WIDTH + lane] = pick(old, lane)
        entry = offered[lane] * WIDTH + lane
        new, chances[entry] = put(new, chances[entry], lane), 0.0
    # Summed afresh, since a difference would lose all the others beside a far likelier offer.
    total_back = lanes.total(table)
    for lane in range(WIDTH):
        chances[offered[lane] * WIDTH + lane] = pick(new, lane)
    return vector.log(old / new * (total / total_back))


@compiled
def _assign(
    scratch: Scratch,
    stream: Words,
    clock: Clock,
    blocks: Blocks,
    chain: Chain,
    signatures: Floats,
    labels: Ints,
    sizes: Floats,
    scores: Singles,
    chances: Singles,
    offers: Ints,
    weights: Singles,
) -> None:
    for block in range(len(scores)):
        own, score, best = labels[lanes_of(block)], view(scores)[block], -np.inf
        for k in range(len(sizes)):
            best = max(score[k], best)
        _count(own, -1.0, sizes)
        for k in range(len(sizes)):
            # The floors keep every signature within reach, so the proposal is always reversible.
            view(chances)[k] = max(sizes[k], 0.7) * vector.exp(
                max(_TEMPER * (score[k] - best), vector.NEGLIGIBLE)
            )
        _count(own, 1.0, sizes)
        for _ in range(_ROUNDS):
            log_ratios = _offer(stream, chances, own, offers[lanes_of(block)])
            passes.weigh_blocks(scratch, clock, blocks, chain, signatures, offers, weights, block, block + 1)
            for lane in range(WIDTH):
                place = block * WIDTH + lane
                old, new = labels[place], offers[place]
                if old in (NOWHERE, new) or sizes[old] == 1.0:
                    continue
                log_ratio = pick(log_ratios, lane) + weights[place] - chain.weights[place]
                if random.uniform(stream) * (sizes[old] - 1.0) < sizes[new] * vector.exp(log_ratio):
                    labels[place], chain.weights[place] = new, weights[place]
                    sizes[old], sizes[new] = sizes[old] - 1.0, sizes[new] + 1.0
