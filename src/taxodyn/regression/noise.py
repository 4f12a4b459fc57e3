"""The distribution of a count: negative binomial, unless the taxon is absent from the sample.

The odds of absence depend on the sample's *history*: 1 if the taxon was seen at the subject's last visit,
-1 if it was not, and 0 at a first visit, where they are the geometric mean of the other two. Without that
memory, drift would have to explain every colonisation and loss, and would hide changes in abundance. In the
paper's model the odds are 0. Other arguments are those of `numerics.negative_binomial`.
"""

import math

import numpy as np

from taxodyn.numerics import negative_binomial, vector
from taxodyn.numerics.jit import compiled
from taxodyn.numerics.lanes import LaneArray, Lanes, where


def histories(counts: np.ndarray, subjects: np.ndarray, visits: np.ndarray) -> np.ndarray:
    """The history of ``counts`` [taxon, sample], whose ``visits`` are numbered by subject and then time."""
    order = np.argsort(visits, kind="stable")
    firsts = np.flatnonzero(np.diff(visits[order], prepend=-1))
    seen = np.add.reduceat(counts[:, order], firsts, axis=1) > 0
    follows = np.diff(subjects[order][firsts], prepend=-1) == 0
    return ((2 * np.roll(seen, 1, axis=1).astype(np.int8) - 1) * follows)[:, visits]


@compiled(inline=True)
def absence_odds(history: Lanes, after_seen: Lanes, after_unseen: Lanes) -> Lanes:
    """The odds of absence in a sample with this history."""
    return where(history, after_seen, where(-history, after_unseen, math.sqrt(after_seen * after_unseen)))


@compiled(inline=True)
def with_absence(count: Lanes, log_probability: Lanes, absence: Lanes) -> Lanes:
    """A count's log probability plus ``log(1 + absence)``, from that if the taxon is present."""
    return where(count, log_probability, vector.log(absence + vector.exp(log_probability)))


@compiled(inline=True)
def presence(count: Lanes, size: Lanes, log_odds: Lanes, absence: Lanes) -> Lanes:
    """The probability that the taxon is present, given its count. It scales the negative binomial's score."""
    if not absence > 0.0:
        return 1.0
    zero = vector.exp(negative_binomial.kernel(count, size, log_odds))
    return where(count, 1.0, zero / (absence + zero))


@compiled(internal=True)
def zeros_log_probability(
    counts: LaneArray, history: LaneArray, chances: LaneArray, absence: tuple[Lanes, Lanes]
) -> Lanes:
    """`with_absence` summed over the zeros, from their ``chances`` if present: one log in eight."""
    total = 0.0
    for start in range(0, len(counts), 8):
        product = 1.0
        for i in range(start, min(start + 8, len(counts))):
            product *= where(counts[i], 1.0, absence_odds(history[i], *absence) + chances[i])
        total += vector.log(product)
    return total


@compiled(inline=True, internal=True)
def absence_normaliser(histories: LaneArray, absence: tuple[Lanes, Lanes]) -> Lanes:
    """What `with_absence` leaves out, for samples that have each history so many times."""
    total = 0.0
    for kind in range(3):
        total -= histories[kind] * vector.log(1.0 + absence_odds(kind - 1.0, *absence))
    return total
