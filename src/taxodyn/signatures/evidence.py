"""What series say about a signature's coefficients under their Gaussian stand-ins.

With its path integrated out, a series' stand-in is ``h'c - c'Gc / 2`` in the coefficients c,
relative to a flat curve. *Evidence* is G's lower triangle, row by row, and then h; it adds over series.
A *posterior* holds the Cholesky factor of the standardised coefficients' precision, then its whitened
mean, then the prior standard deviations (zero for a coefficient that is held at its mean).
"""

import numpy as np

from taxodyn.numerics import linalg, line, random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import LaneArray, Lanes, view
from taxodyn.numerics.random import Words
from taxodyn.signatures.forms import coefficient_sd
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.state import BASELINE, DURING, MEAN, NOWHERE, WIDTH


@compiled(inline=True, internal=True)
def _product(one: LaneArray, other: LaneArray, onset: int, n: int) -> Lanes:
    """Of two whitened columns. There are two sums, so that each waits less on itself."""
    even, odd, pairs = -one[n] * other[n], -one[n + 1] * other[n + 1], (n - onset) // 2
    if (n - onset) % 2:
        odd += one[onset] * other[onset]
    left, right = one[np.uint64(n - 2 * pairs) :], other[np.uint64(n - 2 * pairs) :]
    for pair in range(pairs):
        even += left[2 * pair] * right[2 * pair]
        odd += left[2 * pair + 1] * right[2 * pair + 1]
    return even + odd


@compiled(internal=True)
def fill_block(scratch: Scratch, series: LaneArray, n: int, rows: Ints, out: Floats) -> None:
    """Fill ``out[lane]`` for the lanes that have a row, from the scratch's basis and whitened target."""
    basis, white, onsets, entry = view(scratch.basis), view(scratch.white), scratch.onsets, 0
    for p in range(len(basis)):
        line.whiten(series, basis[p], white[p], onsets[p], n)
    for p in range(len(white)):
        for q in range(min(p + 1, len(basis))):
            view(scratch.trials)[entry] = _product(white[p], white[q], max(onsets[p], onsets[q]), n)
            entry += 1
    for lane in range(WIDTH):
        for entry in range(0 if rows[lane] == NOWHERE else out.shape[1]):
            out[lane, entry] = scratch.trials[np.uint64(entry * WIDTH + lane)]


@compiled(inline=True, internal=True)
def clear(evidence: Floats) -> None:
    """No evidence."""
    for entry in range(len(evidence)):
        evidence[entry] = 0.0


@compiled(inline=True, internal=True)
def add(total: Floats, evidence: Floats) -> None:
    """``total += evidence``."""
    for entry in range(len(total)):
        total[entry] += evidence[entry]


@compiled
def fill_totals(each: Floats, labels: Ints, out: Floats) -> None:
    """Add each place's evidence to that of its label."""
    for place in range(len(labels)):
        if labels[place] != NOWHERE:
            add(out[labels[place]], each[place])


@compiled(internal=True)
def score(evidence: Floats, signature: Floats) -> float:
    """The stand-ins' log likelihood at the signature's coefficients."""
    coefficients, total, entry = signature[DURING * (len(signature) // BASELINE) :], 0.0, 0
    linear = evidence[len(evidence) - len(coefficients) :]
    for p in range(len(coefficients)):
        slope = linear[p] - 0.5 * evidence[entry + p] * coefficients[p]
        for q in range(p):
            slope -= evidence[entry + q] * coefficients[q]
        total, entry = total + slope * coefficients[p], entry + p + 1
    return total


@compiled(internal=True)
def condition(evidence: Floats, signature: Floats, base: Floats, posterior: Floats) -> float:
    """Fill the coefficients' posterior under the signature's switches; return its log marginal likelihood.

    The evidence and the posterior may hold lanes.
    """
    start = DURING * (len(signature) // BASELINE)
    size, entry = len(signature) - start, 0
    centre, sds = posterior[size][:size], posterior[size + 1]
    # Only a baseline, which comes last, has a prior mean other than zero.
    linear, last_row = evidence[len(evidence) - size :], evidence[len(evidence) - 2 * size :]
    mean = base[MEAN, start + size - 1]
    for p in range(size):
        sds[p] = coefficient_sd(base, signature, start + p)
        centre[p] = sds[p] * (linear[p] - last_row[p] * mean)
        for q in range(p + 1):
            posterior[p, q] = sds[p] * sds[q] * evidence[entry + q]
        posterior[p, p] += 1.0
        entry += p + 1
    total = mean * (linear[size - 1] - 0.5 * mean * last_row[size - 1]) - linalg.cholesky(posterior, size)
    linalg.solve_lower(posterior, centre, size)
    return total + 0.5 * vector.dot(centre, centre)


@compiled(internal=True)
def standardise(stream: Words, posterior: Floats, signature: Floats, base: Floats, noise: Floats) -> None:
    """Fill the standard normals that `realise` turns into the signature's coefficients."""
    size = posterior.shape[1]
    start, sds = len(signature) - size, posterior[size + 1]
    for p in range(size):
        noise[p] = (
            (signature[start + p] - base[MEAN, start + p]) / sds[p] if sds[p] > 0.0 else random.normal(stream)
        )
    for p in range(size):
        total = -posterior[size, p]
        for q in range(p, size):
            total += posterior[q, p] * noise[q]
        noise[p] = total


@compiled(internal=True)
def realise(
    stream: Words, posterior: Floats, noise: Floats, keep: float, base: Floats, signature: Floats
) -> None:
    """Draw the signature's coefficients from the posterior, with correlation ``keep`` to ``noise``."""
    size = posterior.shape[1]
    start, fresh = len(signature) - size, (1.0 - keep * keep) ** 0.5
    coefficients = signature[start:]
    for p in range(size):
        kept = keep * noise[p] if keep > 0.0 else 0.0
        coefficients[p] = posterior[size, p] + kept + fresh * random.normal(stream)
    linalg.solve_upper(posterior, coefficients, size)
    for p in range(size):
        coefficients[p] = base[MEAN, start + p] + posterior[size + 1, p] * coefficients[p]
