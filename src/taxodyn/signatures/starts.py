"""Where chains start: far apart in the number of signatures and in every learned scale."""

import numpy as np

from taxodyn.numerics import surrogate
from taxodyn.numerics.jit import compiled
from taxodyn.numerics.lanes import SINGLE, Singles
from taxodyn.numerics.packing import in_blocks
from taxodyn.signatures.moves.trait_laws import LAW_GROUPS
from taxodyn.signatures.stand_ins import MOMENT_ROWS
from taxodyn.signatures.state import (
    BASELINE,
    CHANCE,
    DURING,
    MEAN,
    NOWHERE,
    SD,
    SD_IF_OFF,
    SERIES_ROWS,
    STAND_IN_FLOOR,
    STAND_IN_LIMIT,
    STAND_IN_ROWS,
    TRAITS,
    WIDTH,
    Blocks,
    Chain,
    Hyperprior,
    Mixture,
    Tuning,
    singles,
)

_FIRST_COUNTS = (3, 100, 10, 40)
_PAIRS = 8192
_MEMORIES = 32


def first_mixture(random: np.random.Generator, prior: Hyperprior, blocks: Blocks, chain: int) -> Mixture:
    """Flat signatures with forms from the prior, and series dealt among them at random."""
    n, labels = len(blocks.places), np.full(len(blocks.subject) * WIDTH, NOWHERE)
    count, entries = min(_FIRST_COUNTS[chain % len(_FIRST_COUNTS)], n), len(prior.means)
    slots = entries // BASELINE
    base = np.zeros((4, entries))
    base[SD_IF_OFF] = prior.shared_wander[1] if prior.shared_wander.size else 0.0
    base[CHANCE] = prior.chances[:, 0] / np.where(prior.chances[:, 1] > 0, prior.chances.sum(axis=1), 1.0)
    base[MEAN], base[SD] = prior.means[:, 0], prior.scales[:, 1]
    signatures = np.zeros((2 * n + 1, entries))
    signatures[:count] = random.normal(base[MEAN], base[SD], (count, entries))
    signatures[:count] *= random.random((count, entries)) < base[CHANCE]
    signatures[:, DURING * slots :] = base[MEAN, DURING * slots :]
    labels[blocks.places] = random.permutation(n) % count
    return Mixture(labels, np.array([count]), signatures, base, np.zeros(2**slots))


def first_chain(random: np.random.Generator, prior: Hyperprior, blocks: Blocks) -> Chain:
    """Laws scattered about their priors. What follows from the rest is not yet filled in."""
    n, width = blocks.counts.shape
    laws = prior.laws[:, 0] + prior.laws[:, 1] * random.uniform(-0.6, 0.6, len(prior.laws))
    least, scale = prior.laws[TRAITS : 2 * TRAITS, :2].T
    laws[TRAITS : 2 * TRAITS] = least + scale * random.uniform(0.1, 1.0, TRAITS)
    laws = laws.clip(*prior.laws[:, 2:].T)
    scalars = np.array(
        [np.exp(random.uniform(0.0, 3.0)), prior.load_error[1] if prior.load_error.size else 0.0]
    )
    surrogates = singles(n, STAND_IN_ROWS, width)
    surrogates[:, STAND_IN_FLOOR], surrogates[:, STAND_IN_LIMIT] = -np.inf, np.log(blocks.counts.clip(0.25))
    _guess_surrogates(surrogates, blocks.counts)
    return Chain(
        scalars,
        laws,
        in_blocks(0.3 * random.standard_normal((n * WIDTH, TRAITS)), SINGLE),
        singles(n, width),
        np.zeros(blocks.samples.shape[1]),
        surrogates,
        singles(n, SERIES_ROWS, width),
        singles(n * WIDTH),
        singles(n * WIDTH),
    )


def first_tuning(random: np.random.Generator, prior: Hyperprior, blocks: Blocks, mixture: Mixture) -> Tuning:
    """Nothing learned yet."""
    (n, width), laws, series = blocks.counts.shape, len(prior.laws), len(blocks.places)
    features, entries = TRAITS * (TRAITS + 3) // 2, DURING * (len(prior.means) // BASELINE)
    one = random.integers(series, size=_PAIRS)
    other = (one + 1 + random.integers(max(series - 1, 1), size=_PAIRS)) % series
    memories = np.ones((len(mixture.labels), entries + 1, _MEMORIES))
    memories[:, :-1] = mixture.signatures[mixture.labels.clip(0), :entries, None]
    return Tuning(
        singles(n, MOMENT_ROWS, width),
        np.full(n * WIDTH, 0.5, SINGLE),
        singles(n, features, (features + 1) * WIDTH),
        singles(n, TRAITS, (TRAITS + 1) * WIDTH),
        np.zeros((len(LAW_GROUPS), laws, laws)),
        np.ones(len(LAW_GROUPS)),
        np.array([series]),
        blocks.places[np.column_stack([one, other])],
        np.zeros(len(mixture.labels)),
        memories,
    )


@compiled
def _guess_surrogates(surrogates: Singles, counts: Singles) -> None:
    for i in range(len(counts)):
        surrogate.guess(surrogates[i], counts[i])
