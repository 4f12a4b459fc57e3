"""Splits and merges of whole signatures."""

import math

import numpy as np

from taxodyn.numerics import random, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import Singles
from taxodyn.numerics.random import Words
from taxodyn.signatures import evidence, forms, passes
from taxodyn.signatures.moves import dealing
from taxodyn.signatures.partition import drop_empty, members_of
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.state import CONCENTRATION, NOWHERE, Mixture, Tuning
from taxodyn.signatures.sweep import Sweep

_ANY_PAIR = 0.1
# The stand-ins' errors add up, so the screen leaves some of its log ratio to the exact step: this much, times
# the root of the number of series.
_DOUBT = 0.8


def split_and_merge(sweep: Sweep, own: Floats) -> None:
    """Leave (labels, signatures) invariant by splitting signatures in two, and merging others.

    Pairs of anchor series are drawn without regard to the state. If a pair is together, the second anchor
    leaves with a form that it remembers, and the others are dealt out. If it is apart, the second's
    signature joins the first's. The stand-in screens and the exact weights decide.

    A pair that touches the signatures of an earlier one is passed over. No outcome changes which series
    those hold, so the same pairs would be tried on the way back, and all can be tried at once.

    ``own`` is each place's evidence under its signature, and is kept so.
    """
    mixture, places = sweep.mixture, sweep.blocks.places
    if len(places) < 2:
        return
    labels, count = mixture.labels, mixture.occupied[0]
    anchors, pairs = np.empty((count, 2), np.int64), np.empty((2 * count, mixture.signatures.shape[1]))
    task_of, tasks, rows = np.full(count, NOWHERE), np.empty_like(labels), np.empty_like(labels)
    count = _plan(sweep.stream(), mixture, sweep.tuning, places, task_of, anchors, pairs, tasks, rows)
    each = np.empty((2, *own.shape))
    passes.gather(sweep, pairs, rows, each[1])
    grouped, log_ratios = (anchors, *members_of(tasks, count)), np.empty(count)
    shared = sweep.stream(), mixture, sweep.tuning.memories, math.log(sweep.chain.scalars[CONCENTRATION])
    sweep.for_each(count, _screen, *shared, *grouped, own, each, pairs, rows, log_ratios)
    weights, held = passes.weigh(sweep, pairs, rows), sweep.chain.weights
    if _decide(sweep.stream(), mixture, held, *grouped, own, each, pairs, rows, log_ratios, weights):
        drop_empty(mixture)


@compiled
def _plan(
    stream: Words,
    mixture: Mixture,
    tuning: Tuning,
    places: Ints,
    task_of: Ints,
    anchors: Ints,
    pairs: Floats,
    tasks: Ints,
    rows: Ints,
) -> int:
    """Choose the tasks' anchors and two signatures each; give each place the row that is not its own."""
    labels, signatures, n, count = mixture.labels, mixture.signatures, len(places), 0
    for _ in range(tuning.split_attempts[0]):
        if random.uniform(stream) < _ANY_PAIR:
            i = random.integer(stream, n)
            one, other = places[i], places[(i + 1 + random.integer(stream, n - 1)) % n]
        else:
            pick = random.integer(stream, len(tuning.pairs))
            one, other = tuning.pairs[pick, 0], tuning.pairs[pick, 1]
        if task_of[labels[one]] == NOWHERE and task_of[labels[other]] == NOWHERE:
            task_of[labels[one]] = task_of[labels[other]] = count
            anchors[count, 0], anchors[count, 1] = one, other
            vector.assign(pairs[2 * count], signatures[labels[one]])
            vector.assign(pairs[2 * count + 1], signatures[labels[other]])
            if labels[one] == labels[other]:
                forms.recall_form(stream, mixture.base, tuning.memories[other], pairs[2 * count + 1])
            count += 1
    for place in range(len(labels)):
        task = tasks[place] = NOWHERE if labels[place] == NOWHERE else task_of[labels[place]]
        rows[place] = NOWHERE if task == NOWHERE else 2 * task + (labels[place] == labels[anchors[task, 0]])
    return count


@compiled(internal=True)
def _two_sides(
    scratch: Scratch, members: Ints, sides: Ints, each: Floats, pair: Floats, base: Floats
) -> float:
    """Leave each side's evidence and posterior; return the log of their marginals and size factorials."""
    sums, second = scratch.sums, 0
    evidence.clear(sums[0])
    evidence.clear(sums[1])
    for m in range(len(members)):
        evidence.add(sums[sides[members[m]]], each[sides[members[m]], members[m]])
        second += sides[members[m]]
    total = math.lgamma(len(members) - second) + math.lgamma(second)
    for side in range(2):
        total += evidence.condition(sums[side], pair[side], base, scratch.posteriors[side])
    return total


@compiled(internal=True)
def _propose(
    scratch: Scratch,
    members: Ints,
    sides: Ints,
    splitting: bool,
    each: Floats,
    pair: Floats,
    base: Floats,
    log_ratio: float,
) -> float:
    """Screen one task, given the prior's part of a split's log ratio, and put the outcome in ``pair``.

    Returns the log ratio of the exact step but for the weights, or NaN if the screen refuses.
    """
    stream, sums, whole, joined = scratch.stream, scratch.sums, scratch.sums[2], scratch.posteriors[2]
    log_ratio -= math.lgamma(len(members)) + evidence.condition(whole, pair[0], base, joined)
    threshold, doubt = math.log(random.uniform(stream)), _DOUBT * math.sqrt(len(members))
    # A deal's probability only counts against a merge, so most merges fail without one.
    if (
        not splitting
        and -log_ratio - _two_sides(scratch, members, sides, each, pair, base) < threshold - doubt
    ):
        return math.nan
    log_ratio -= dealing.deal(scratch, members, sides, not splitting, each, pair, base)
    log_ratio += _two_sides(scratch, members, sides, each, pair, base)
    log_ratio = log_ratio if splitting else -log_ratio
    deferred = min(max(log_ratio, -doubt), doubt)
    if not log_ratio - deferred > threshold:
        return math.nan

    # The first anchor's signature keeps its standardised coefficients across the move.
    first, noise = scratch.posteriors[0], scratch.noise
    evidence.standardise(stream, joined if splitting else first, pair[0], base, noise)
    if splitting:
        before = evidence.score(whole, pair[0])
        evidence.realise(stream, first, noise, 1.0, base, pair[0])
        evidence.realise(stream, scratch.posteriors[1], noise, 0.0, base, pair[1])
    apart = evidence.score(sums[0], pair[0]) + evidence.score(sums[1], pair[1])
    if splitting:
        return deferred + before - apart
    evidence.realise(stream, joined, noise, 1.0, base, pair[0])
    return deferred + apart - evidence.score(whole, pair[0])


@compiled
def _screen(
    scratch: Scratch,
    key: Words,
    mixture: Mixture,
    memories: Floats,
    log_concentration: float,
    anchors: Ints,
    order: Ints,
    edges: Ints,
    own: Floats,
    each: Floats,
    pairs: Floats,
    rows: Ints,
    log_ratios: Floats,
    lo: int,
    hi: int,
) -> None:
    """``each[1]`` comes in under the rows of `_plan`. The rows go out as those proposed, if any."""
    labels, sides = mixture.labels, rows
    for task in range(lo, hi):
        random.reopen(scratch.stream, key, 0, task)
        members, pair = order[edges[task] : edges[task + 1]], pairs[2 * task : 2 * task + 2]
        one, other = anchors[task, 0], anchors[task, 1]
        splitting = labels[one] == labels[other]
        evidence.clear(scratch.sums[2])
        for m in range(len(members)):
            place = members[m]
            sides[place] = labels[place] != labels[one]
            if sides[place]:
                vector.assign(each[0, place], each[1, place])
            vector.assign(each[sides[place], place], own[place])
            evidence.add(scratch.sums[2], each[0, place])
        dealing.shuffle(scratch.stream, members, anchors[task])
        prior = log_concentration + forms.recall_weight(
            mixture.base, mixture.pattern_bonus, memories[other], pair[1]
        )
        log_ratios[task] = _propose(scratch, members, sides, splitting, each, pair, mixture.base, prior)
        for m in range(len(members)):
            passed = not math.isnan(log_ratios[task])
            rows[members[m]] = 2 * task + sides[members[m]] * splitting if passed else NOWHERE


@compiled
def _decide(
    stream: Words,
    mixture: Mixture,
    weights: Singles,
    anchors: Ints,
    order: Ints,
    edges: Ints,
    own: Floats,
    each: Floats,
    pairs: Floats,
    rows: Ints,
    log_ratios: Floats,
    proposed: Singles,
) -> bool:
    """Return whether any signatures were merged."""
    labels, signatures, merged = mixture.labels, mixture.signatures, False
    for task in range(len(log_ratios)):
        members, log_ratio = order[edges[task] : edges[task + 1]], log_ratios[task]
        if math.isnan(log_ratio):
            continue
        for m in range(len(members)):
            log_ratio += proposed[members[m]] - weights[members[m]]
        if not random.accepts(stream, log_ratio):
            continue
        kept, new = labels[anchors[task, 0]], mixture.occupied[0]
        for m in range(len(members)):
            place = members[m]
            side = rows[place] % 2
            labels[place], weights[place] = new if side else kept, proposed[place]
            vector.assign(own[place], each[side, place])
        vector.assign(signatures[kept], pairs[2 * task])
        vector.assign(signatures[new], pairs[2 * task + 1])
        mixture.occupied[0] += rows[anchors[task, 1]] % 2
        merged |= rows[anchors[task, 1]] % 2 == 0
    return merged
