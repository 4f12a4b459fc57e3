"""The steps of the scales' typical values and spreads."""

import math

import numpy as np

from taxodyn.numerics.lanes import WIDTH
from taxodyn.numerics.packing import by_taxon, in_blocks
from taxodyn.regression.adaptation import BLOWN_UP, WILDEST
from taxodyn.regression.hyperpriors import FREE, POWER, PRECISION, SLOPE
from taxodyn.regression.moves.population import update_population
from taxodyn.regression.moves.scores import Frame, follow_position, position_slopes
from taxodyn.regression.moves.stretch import weigh_drift, weigh_stretch
from taxodyn.regression.state import DRIFT_SD, DRIFT_TIME, POOLED, SUBJECT_SD, TREND_TIME, TYPICAL
from taxodyn.regression.steps.context import Context

_MIRRORED = 0.9
# The leaps make at most a third of an oscillation. After half of one, a size near zero would be back again.
_LEAPS, _LONGEST_STEP, _MEMORY = 3, 0.8, 0.7
_AIM, _DRIFT_AIM = 0.75, 0.6
_MOST_BOUNCES = 20
# With fewer taxa than entries the scatter is singular, and rounding must not take it below that.
_LEAST_MASS, _STIFFENING = 0.5, 0.001
_HOLD_SWEEPS = 4


class Stretch:
    """The population at a position, with the taxa's scales that follow from it; see `moves.scores`."""

    def __init__(self, context: Context, holds: np.ndarray) -> None:
        model, start = context.model, context.shared.population
        row, scale = free = np.array(model.population_priors[..., FREE].nonzero())
        self.sized = (row == TYPICAL) & (scale >= SUBJECT_SD) & (scale != DRIFT_TIME) & (scale != TREND_TIME)
        origin = np.exp(start[row, scale], out=start[row, scale], where=self.sized)
        typical, spread = start.repeat(WIDTH, axis=1)
        levels = context.space.opened.baseline_innovations[:, :WIDTH]
        scores = np.hstack([(context.values.scales - typical) * np.exp(-spread), levels])
        given = model.population_priors, origin, scores, holds, model.counts.present
        self.frame = Frame(free, self.sized.astype(float), *given)
        self.population, self.scores, self.scales = start.copy(), scores.copy(), scores.copy()
        self.by_taxon = np.empty((len(scores), scores.shape[1] + len(origin) * WIDTH))
        self.go_to(origin)

    def go_to(self, position: np.ndarray) -> None:
        """Set ``population`` and ``scales``, and the log ``prior`` of the position and the scores."""
        self.position = position
        self.prior = follow_position(self.frame, position, self.population, self.scores, self.scales)

    def glide(self, momentum: np.ndarray, shape: np.ndarray, time: float) -> None:
        """Go on for a ``time`` with no force. A size bounces off zero, which changes ``momentum``."""
        position = self.position
        for _ in range(_MOST_BOUNCES):
            velocity = shape @ momentum
            if not (crossing := self.sized & (position + time * velocity < 0)).any():
                return self.go_to(position + time * velocity)
            times = np.where(crossing, -position / velocity, np.inf)
            place = times.argmin()
            position, time = position + times[place] * velocity, time - times[place]
            momentum -= 2 * velocity[place] / (shape[place] @ shape[place]) * shape[place]
        return self.go_to(position * np.nan)

    def height(self, by_taxon: np.ndarray) -> float:
        """The log target, from each taxon's part."""
        return self.prior + by_taxon.sum(where=self.frame.present > 0)

    def slopes(self, by_scale: np.ndarray) -> np.ndarray:
        """Its slopes, from those in the taxa's scales. Also fills ``by_taxon``."""
        slopes = np.empty_like(self.position)
        position_slopes(self.frame, self.population, self.scores, by_scale, self.by_taxon, slopes)
        return slopes


def given_taxa(context: Context, number: int) -> None:
    """`moves.population`, after trajectory ``number`` of the sweep."""
    model, mirrored = context.model, context.settled and context.random.random() < _MIRRORED
    given = context.shared.population, model.population_priors, context.values.scales, model.counts.present
    update_population(context.key, number, context.space.stream, *given, len(model.taxa), mirrored)


def stretch(context: Context) -> None:
    """`moves.stretch` for all free entries at once, by Hamiltonian leaps. It must follow `taxa.leap`.

    As there, some momentum lasts from one trajectory to the next, and a refusal reverses it.
    """
    state, random, opened = context.state, context.random, context.space.opened
    if not len(kept := state["stretch_momentum"]):
        return
    path, shape, memory = (
        Stretch(context, state["stretch_hold"]),
        state["stretch_shape"],
        _MEMORY * context.settled,
    )
    momentum = memory * kept + math.sqrt(1 - memory**2) * random.normal(size=len(kept))
    kept[:] = -momentum
    slope, step = path.slopes(opened.slopes), state["stretch_step"][0] * (1.2 - random.random() ** 2)
    at_start, log_ratio = path.by_taxon.copy(), 0.5 * momentum @ momentum - path.height(opened.height)
    with np.errstate(all="ignore"):
        for leap in range(1, _LEAPS + 1):
            momentum += (step if leap > 1 else step / 2) * slope @ shape
            path.glide(momentum, shape, step)
            context.each_block(
                weigh_stretch,
                (*context.taxon_state, opened, path.scales, leap == _LEAPS, context.space.values),
            )
            slope = path.slopes(opened.slopes)
        momentum += step / 2 * slope @ shape
        log_ratio += path.height(opened.trial_height) - 0.5 * momentum @ momentum
    accepted, probability = context.accept(float(log_ratio) if log_ratio < BLOWN_UP else -math.inf)
    if accepted:
        context.shared.population[:], kept[:] = path.population, momentum
    if context.weight:
        tuned = state["stretch_step"][0] * math.exp(context.rate * (probability - _AIM))
        state["stretch_step"][0] = min(tuned, _LONGEST_STEP)
        slopes = np.nan_to_num(by_taxon(at_start, len(context.model.taxa)))
        by_score, by_place = np.split(slopes, [-len(kept)], axis=1)
        _learn_mass(context, path, by_score, by_place)
        _learn_holds(context, by_score * np.append(context.model.layout.scale_prior[POOLED], 1), by_place)


def _learn_mass(context: Context, path: Stretch, by_score: np.ndarray, by_place: np.ndarray) -> None:
    """It is the scatter of the taxa's slopes in the position, plus about the prior's curvature."""
    information, holds = context.state["stretch_information"], context.state["stretch_hold"]
    parts = by_place - np.einsum("jkh,jh->jk", by_taxon(holds, len(by_score)), by_score)
    total = parts.sum(axis=0)
    scatter = parts.T @ parts - np.outer(total, total) / (len(parts) + 1)
    information += min(3 * context.weight, 1) * (scatter - information)
    priors = context.model.population_priors[tuple(path.frame.free)]
    curvature = (priors[:, PRECISION] + priors[:, SLOPE] * priors[:, POWER] / 2) * ~path.sized
    mass = information + np.diag(np.maximum(curvature, _LEAST_MASS) + _STIFFENING * information.diagonal())
    context.state["stretch_shape"][:] = np.linalg.inv(np.linalg.cholesky(mass)).T


def _learn_holds(context: Context, by_score: np.ndarray, by_place: np.ndarray) -> None:
    """They should cancel most of a taxon's slopes in the position, so regress those on its own slopes."""
    moments, weight, size = context.state["stretch_moments"], context.weight, by_score.shape[1] + 1
    squares = np.einsum("jhh->jh", moments[..., :size])
    wildness = np.abs(by_score) / (WILDEST * np.sqrt(1 + squares[:, :-1]))
    row = np.column_stack([by_score, np.ones(len(moments)), by_place])
    row /= wildness.max(axis=1, initial=1, keepdims=True)
    moments += weight * (row[:, :size, None] * row[:, None] - moments)
    if context.number % _HOLD_SWEEPS == 1:
        # While few sweeps count, the holds shrink towards zero.
        gram = moments[..., :size] + np.eye(size) * (4 * weight**2 * squares + 2 * weight)[:, None]
        holds = np.linalg.solve(gram, moments[..., size:])[:, :-1]
        context.state["stretch_hold"][:] = in_blocks(holds.swapaxes(1, 2))


def drift_against_trend(context: Context) -> None:
    """`moves.stretch` for a lone subject's drift: a step of each free entry, after `effects.effects`.

    Each goes on in one direction until it is refused or bounces off zero. Of slow drift the counts show only
    its variance over its time scale, so a step of that takes the size along.
    """
    opened, steps = context.space.opened, context.state["drift_steps"]
    path = Stretch(context, np.zeros_like(context.state["stretch_hold"]))
    here, current = path.position, path.height(opened.height + opened.log_jacobian)
    row, scale = path.frame.free
    size, time = (row == TYPICAL) & (scale == DRIFT_SD), (row == TYPICAL) & (scale == DRIFT_TIME)
    due = ((scale == DRIFT_SD) | (scale == DRIFT_TIME)) & ((row == TYPICAL) | (context.number % 2 == 0))
    given = *context.taxon_state, opened, context.model.baseline_columns, path.scales, context.space.values
    for place in np.flatnonzero(due):
        step = steps[place] * context.random.uniform(0.6, 1.4)
        growth = size * (time[place] * step / 2)
        there = here * np.exp(growth)
        there[place] += step
        path.go_to(np.where(size, np.abs(there), there))
        context.each_block(weigh_drift, given)
        target = path.height(opened.trial_height)
        accepted, probability = context.accept(target - current + growth.sum())
        if accepted:
            here, current, context.shared.population[:] = path.position, target, path.population
        onward = accepted and here[place] == there[place]
        steps[place] *= (1 if onward else -1) * math.exp(context.rate * (probability - _DRIFT_AIM))
