"""Passes over all series, each of which may take a signature of its own.

``rows[place]`` picks one of ``signatures``. A block whose rows are all NOWHERE is skipped. All signatures
make their proposals together, so that one pass serves them all.
"""

import numpy as np

from taxodyn.numerics import drift, line, random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import SINGLE, Singles, view
from taxodyn.numerics.random import Words
from taxodyn.signatures import evidence, likelihood
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.shapes import fill_basis, fill_curve, lanes_of, take_rows
from taxodyn.signatures.state import (
    NOWHERE,
    WHITE,
    Blocks,
    Chain,
    Clock,
    evidence_length,
)
from taxodyn.signatures.sweep import Sweep


def weigh(sweep: Sweep, signatures: Floats, rows: Ints) -> Singles:
    """The exact weight of each place that has a row."""
    weights = np.empty(len(rows), SINGLE)
    sweep.for_blocks(weigh_blocks, signatures, rows, weights)
    return weights


def gather(sweep: Sweep, signatures: Floats, rows: Ints, out: Floats | None = None) -> Floats:
    """The evidence of each place that has a row, under that form."""
    out = np.empty((len(rows), evidence_length(signatures.shape[1]))) if out is None else out
    sweep.for_blocks(_gather, signatures, rows, signatures[:0], sweep.chain.weights[:0], out)
    return out


def gather_about(sweep: Sweep, signatures: Floats, centres: Floats) -> tuple[Floats, Singles]:
    """Evidence under the forms of ``signatures``, from stand-ins that have the true slope at ``centres``.

    The rows are the labels. Also returns the exact weights at the centres.
    """
    labels = sweep.mixture.labels
    out, weights = (
        np.empty((len(labels), evidence_length(signatures.shape[1]))),
        np.empty(len(labels), SINGLE),
    )
    sweep.for_blocks(_gather, signatures, labels, centres, weights, out)
    return out, weights


def totals(sweep: Sweep, each: Floats) -> Floats:
    """Evidence, summed over each signature's members."""
    out = np.zeros((sweep.mixture.occupied[0], each.shape[1]))
    evidence.fill_totals(each, sweep.mixture.labels, out)
    return out


def decide(sweep: Sweep, proposals: Floats, log_ratios: Floats, weights: Singles) -> None:
    """Accept or refuse each signature's proposal, on its log ratio plus its members' gains in weight."""
    held = sweep.mixture.labels, sweep.mixture.signatures, sweep.chain.weights
    _decide(sweep.stream(), *held, proposals, log_ratios, weights, sweep.coldness)


def trace_paths(sweep: Sweep) -> Singles:
    """Level plus trend plus drift as ``[block, cell x lane]``, with trend and level in the last two cells."""
    paths = np.zeros_like(sweep.chain.innovations)
    if likelihood.has_paths(sweep.blocks):
        sweep.for_blocks(_trace_paths, sweep.mixture.signatures, sweep.mixture.labels, paths)
    return paths


def settle(sweep: Sweep, paths: Singles | None = None) -> None:
    """Fill in what follows from the rest of the state; if given, keep the paths of `trace_paths` in place."""
    held = sweep.chain.innovations[:0] if paths is None else paths
    sweep.for_blocks(_settle, sweep.mixture.signatures, sweep.mixture.labels, held)


@compiled
def weigh_blocks(
    scratch: Scratch,
    clock: Clock,
    blocks: Blocks,
    chain: Chain,
    signatures: Floats,
    rows: Ints,
    weights: Singles,
    lo: int,
    hi: int,
) -> None:
    """`weigh`, for blocks lo to hi. The scratch's lines are left as by `likelihood.weigh` on the last."""
    lines = view(scratch.lines)
    for block in range(lo, hi):
        if take_rows(signatures, rows[lanes_of(block)], scratch.signature):
            n = fill_curve(clock, scratch.signature, blocks.subject[block], lines)
            series, innovations = view(chain.prepared)[block], view(chain.innovations)[block]
            view(weights)[block] = likelihood.weigh(series, innovations, n, lines)


@compiled
def _gather(
    scratch: Scratch,
    clock: Clock,
    blocks: Blocks,
    chain: Chain,
    signatures: Floats,
    rows: Ints,
    centres: Floats,
    weights: Singles,
    out: Floats,
    lo: int,
    hi: int,
) -> None:
    lines, basis, white = view(scratch.lines), view(scratch.basis), view(scratch.white)
    for block in range(lo, hi):
        own, series, subject = rows[lanes_of(block)], view(chain.prepared)[block], blocks.subject[block]
        if not take_rows(signatures, own, scratch.signature):
            continue
        n = fill_basis(clock, scratch.signature, subject, basis, scratch.onsets)
        if len(centres):
            weigh_blocks(scratch, clock, blocks, chain, centres, rows, weights, block, block + 1)
            likelihood.fill_slopes(series, lines[2][:n], lines[3])
            for t in range(n):
                lines[2, t] += series[drift.NOISE, t] * lines[3, t]
            line.whiten(series, lines[2], white[len(basis)], 0, n)
        else:
            vector.assign(white[len(basis)][: n + 2], series[WHITE])
        evidence.fill_block(scratch, series, n, own, out[lanes_of(block)])


@compiled
def _decide(
    stream: Words,
    labels: Ints,
    signatures: Floats,
    weights: Singles,
    proposals: Floats,
    log_ratios: Floats,
    proposed: Singles,
    coldness: float,
) -> None:
    for place in range(len(labels)):
        if labels[place] != NOWHERE:
            log_ratios[labels[place]] += proposed[place] - weights[place]
    accepted = log_ratios
    for k in range(len(log_ratios)):
        accepted[k] = random.accepts(stream, coldness * log_ratios[k])
        if accepted[k]:
            vector.assign(signatures[k], proposals[k])
    for place in range(len(labels)):
        if labels[place] != NOWHERE and accepted[labels[place]]:
            weights[place] = proposed[place]


@compiled
def _trace_paths(
    scratch: Scratch,
    clock: Clock,
    blocks: Blocks,
    chain: Chain,
    signatures: Floats,
    labels: Ints,
    paths: Singles,
    lo: int,
    hi: int,
) -> None:
    lines = view(scratch.lines)
    for block in range(lo, hi):
        take_rows(signatures, labels[lanes_of(block)], scratch.signature)
        n, path = fill_curve(clock, scratch.signature, blocks.subject[block], lines), view(paths)[block]
        series, innovations = view(chain.prepared)[block], view(chain.innovations)[block]
        _, path[-1], path[-2] = likelihood.follow(series, innovations, n, lines)
        vector.assign(path[:n], lines[2])


@compiled
def _settle(
    scratch: Scratch,
    clock: Clock,
    blocks: Blocks,
    chain: Chain,
    signatures: Floats,
    labels: Ints,
    paths: Singles,
    lo: int,
    hi: int,
) -> None:
    lines, normalisers = view(scratch.lines), view(chain.normalisers)
    for block in range(lo, hi):
        series, innovations = view(chain.prepared)[block], view(chain.innovations)[block]
        traits = view(chain.traits)[block]
        likelihood.load(clock.first, blocks, chain, block, series)
        normalisers[block] = likelihood.prepare(clock.first, blocks, chain, block, chain.laws, traits, series)
        take_rows(signatures, labels[lanes_of(block)], scratch.signature)
        n = fill_curve(clock, scratch.signature, blocks.subject[block], lines)
        likelihood.finish(series, n)
        if len(paths):
            path = view(paths)[block]
            likelihood.fill_residual(series, n, lines)
            line.locate(series, lines[1][:n], path, (path[-1], path[-2]), innovations, lines[2:])
        view(chain.weights)[block] = likelihood.weigh(series, innovations, n, lines)
