"""The measurement error of each sample's total load."""

import math

import numpy as np

from taxodyn.numerics import lanes, random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import SINGLE, Singles, view, where
from taxodyn.numerics.random import Words
from taxodyn.signatures import likelihood, passes
from taxodyn.signatures.scales import draw_scale
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.shapes import fill_curve, lanes_of, take_rows
from taxodyn.signatures.state import (
    COUNT,
    LOAD_ERROR_SD,
    NOWHERE,
    SIZE,
    Blocks,
    Chain,
    Clock,
)
from taxodyn.signatures.sweep import Sweep


def update_load_errors(sweep: Sweep) -> None:
    """Leave the load errors given all paths and curves, and their scale given them, invariant."""
    if not sweep.hyperprior.load_error.size:
        return
    chain, labels, stream = sweep.chain, sweep.mixture.labels, sweep.stream()
    paths, sums = passes.trace_paths(sweep), np.zeros((3, len(chain.load_errors)))
    own = sweep.mixture.signatures, labels, (labels != NOWHERE).astype(SINGLE), paths
    sweep.call(_update, stream, sweep.clock, sweep.blocks, chain, *own, sums)
    square = vector.dot(chain.load_errors, chain.load_errors)
    chain.scalars[LOAD_ERROR_SD] = draw_scale(
        stream, sweep.hyperprior.load_error, float(sums.shape[1]), square
    )
    passes.settle(sweep, paths)


@compiled
def _update(
    scratch: Scratch,
    stream: Words,
    clock: Clock,
    blocks: Blocks,
    chain: Chain,
    signatures: Floats,
    labels: Ints,
    filled: Singles,
    paths: Singles,
    sums: Floats,
) -> None:
    sd, lines = chain.scalars[LOAD_ERROR_SD], view(scratch.lines)
    information, steps, gains, errors = sums[0], sums[1], sums[2], chain.load_errors
    for block in range(len(paths)):
        series, lo = view(chain.prepared)[block], clock.first[blocks.subject[block]]
        for t in range(clock.first[blocks.subject[block] + 1] - lo):
            held = series[COUNT, t] / (1.0 + series[COUNT, t] / series[SIZE, t])
            information[lo + t] += lanes.across(where(view(filled)[block], held, 0.0))
    for sample in range(len(errors)):
        steps[sample] = 2.4 * random.normal(stream) / math.sqrt(information[sample] + 1.0 / sd**2)
        gains[sample] = -steps[sample] * (errors[sample] + 0.5 * steps[sample]) / sd**2
    for block in range(len(paths)):
        series, lo = view(chain.prepared)[block], clock.first[blocks.subject[block]]
        take_rows(signatures, labels[lanes_of(block)], scratch.signature)
        for t in range(fill_curve(clock, scratch.signature, blocks.subject[block], lines)):
            cell, shift = series[:, t : t + 1], lines[1][:1]
            shift[0] = lines[0, t] + view(paths)[block, t]
            gain = -likelihood.kernels(cell, shift, lines[2])
            shift[0] += steps[lo + t]
            gain += likelihood.kernels(cell, shift, lines[2])
            gains[lo + t] += lanes.across(where(view(filled)[block], gain, 0.0))
    for sample in range(len(errors)):
        if random.accepts(stream, gains[sample]):
            errors[sample] += steps[sample]
