"""Signatures with many members, whose stand-ins' small errors add up."""

from taxodyn.numerics.jit import Floats, compiled
from taxodyn.numerics.random import Words
from taxodyn.signatures import evidence, passes
from taxodyn.signatures.moves.signatures import propose_forms
from taxodyn.signatures.partition import members_of
from taxodyn.signatures.scratch import Scratch
from taxodyn.signatures.sweep import Sweep


def update_large_signatures(sweep: Sweep) -> None:
    """Leave each signature given its members and the base measure invariant, by a stochastic Newton step.

    The coefficients are drawn under stand-ins that are shifted to have the true slope at the present
    signature. The way back is weighed under those shifted to the proposal (Gamerman 1997).
    """
    mixture, stream = sweep.mixture, sweep.stream()
    old = mixture.signatures[: mixture.occupied[0]]
    new, log_ratios = propose_forms(sweep, old, members_of(mixture.labels, len(old)), 0.4)
    each, _ = passes.gather_about(sweep, new, old)
    sweep.call(_step, stream, mixture.base, passes.totals(sweep, each), True, new, log_ratios)
    each, weights = passes.gather_about(sweep, old, new)
    sweep.call(_step, stream, mixture.base, passes.totals(sweep, each), False, old, log_ratios)
    passes.decide(sweep, new, log_ratios, weights)


@compiled
def _step(
    scratch: Scratch, stream: Words, base: Floats, sums: Floats, forward: bool, to: Floats, log_ratios: Floats
) -> None:
    """Add the log of prior over proposal for the coefficients, which going forward are drawn first."""
    posterior = scratch.posteriors[0]
    for k in range(len(to)):
        marginal = evidence.condition(sums[k], to[k], base, posterior)
        if forward:
            evidence.realise(stream, posterior, scratch.noise, 0.0, base, to[k])
        log_ratios[k] += (marginal - evidence.score(sums[k], to[k])) * (1.0 if forward else -1.0)
