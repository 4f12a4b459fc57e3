"""The exact weights of a block's series, with their levels, trends and drifts carried by their innovations.

``series`` is a prepared block. ``lines`` is working space whose first row holds the curves.
"""

from taxodyn.numerics import deviance, drift, line, surrogate, vector
from taxodyn.numerics.jit import Floats, Ints, compiled
from taxodyn.numerics.lanes import LaneArray, Lanes, view
from taxodyn.numerics.negative_binomial import LEAST_LOG_DISPERSION
from taxodyn.signatures.state import (
    CENTRE,
    COUNT,
    DISPERSION,
    DISPERSION_CENTRE,
    DRIFT_SD,
    DRIFT_TIME,
    EVENT_DISPERSION,
    FLOOR,
    GAP,
    IN_EVENT,
    LEVEL_CENTRE,
    LOG_RATIO,
    OFFSET,
    POSITION,
    RARER,
    SHARE,
    SIZE,
    STAND_IN_DISPERSION,
    STAND_IN_FLOOR,
    STAND_IN_LIMIT,
    STAND_IN_SHARE,
    TARGET,
    TRAITS,
    TREND,
    WHITE,
    WIDEST_DRIFT,
    Blocks,
    Chain,
)


@compiled(internal=True)
def load(first: Ints, blocks: Blocks, chain: Chain, block: int, out: LaneArray) -> None:
    """Fill the rows of a block that no trait changes."""
    lo, hi = first[blocks.subject[block]], first[blocks.subject[block] + 1]
    counts, stand_in = view(blocks.counts)[block], view(chain.surrogates)[block]
    for t in range(hi - lo):
        out[CENTRE, t] = view(blocks.known)[block, LEVEL_CENTRE] + (
            blocks.samples[OFFSET, lo + t] + chain.load_errors[lo + t]
        )
        out[LOG_RATIO, t] = out[CENTRE, t] - deviance.log_best(counts[t])
        out[COUNT, t], out[line.POSITION, t] = counts[t], blocks.samples[POSITION, lo + t]
        out[FLOOR, t], out[SHARE, t] = stand_in[STAND_IN_FLOOR, t], stand_in[STAND_IN_SHARE, t]


@compiled(internal=True)
def prepare(
    first: Ints, blocks: Blocks, chain: Chain, block: int, laws: Floats, traits: LaneArray, out: LaneArray
) -> Lanes:
    """Prepare a loaded block under these laws and standard traits, but for WHITE; return its normalisers."""
    lo, hi = first[blocks.subject[block]], first[blocks.subject[block] + 1]
    known, stand_in, counts = view(blocks.known)[block], view(chain.surrogates)[block], out[COUNT][: hi - lo]
    log_calm = known[DISPERSION_CENTRE] + laws[DISPERSION] + laws[TRAITS + DISPERSION] * traits[DISPERSION]
    log_stirred = laws[EVENT_DISPERSION] + (log_calm if blocks.event_is_factor else known[DISPERSION_CENTRE])
    calm = vector.exp(max(log_calm, LEAST_LOG_DISPERSION))
    stirred = vector.exp(max(log_stirred, LEAST_LOG_DISPERSION))
    calm_size, stirred_size = 1.0 / calm, 1.0 / stirred
    in_event = blocks.samples[IN_EVENT][lo:hi]
    # Cells are counted, since adding one term again and again would round the same way each time.
    seen = seen_stirred = 0.0
    for t in range(len(counts)):
        size = stirred_size if in_event[t] > 0.0 else calm_size
        out[SIZE, t], out[RARER, t] = size, deviance.rarer_share(counts[t], size)
        seen, seen_stirred = seen + min(counts[t], 1.0), seen_stirred + min(counts[t], in_event[t])
    stirred_cells = vector.dot(in_event, in_event)
    normaliser = deviance.size_terms(stirred_size, seen_stirred, stirred_cells)
    normaliser += deviance.size_terms(calm_size, seen - seen_stirred, len(counts) - stirred_cells)
    normaliser += deviance.count_terms(counts, out[SIZE], out[TARGET])
    for t in range(len(counts)):
        dispersion = stirred if in_event[t] > 0.0 else calm
        counting, limit = stand_in[surrogate.BASE_NOISE, t], stand_in[STAND_IN_LIMIT, t]
        # With less noise than the stand-in was learned under, the path must pass nearer to the count.
        learned = min((counting + dispersion) / (counting + stand_in[STAND_IN_DISPERSION, t]), 1.0)
        slope = 1.0 + learned * (stand_in[surrogate.NOISE_PER_DISPERSION, t] - 1.0)
        out[drift.NOISE, t] = counting + slope * dispersion
        out[TARGET, t] = limit + learned * (stand_in[surrogate.WORKING, t] - limit) - out[CENTRE, t]
    drift_sd = vector.exp(laws[DRIFT_SD] + laws[TRAITS + DRIFT_SD] * traits[DRIFT_SD])
    drift_sd = min(drift_sd, known[WIDEST_DRIFT]) * (1.0 if blocks.drifts else 0.0)
    drift_time = vector.exp(laws[DRIFT_TIME] + laws[TRAITS + DRIFT_TIME] * traits[DRIFT_TIME])
    drift.prepare(out, blocks.samples[GAP][lo:hi], 0.0, drift_sd, drift_time)
    line.prepare(out, hi - lo, blocks.level_sd, laws[TREND] * drift_sd)
    return normaliser


@compiled(inline=True, internal=True)
def finish(series: LaneArray, n: int) -> None:
    """Fill the row that `prepare` leaves out."""
    line.whiten(series, series[TARGET], series[WHITE], 0, n)


@compiled(internal=True)
def fill_residual(series: LaneArray, n: int, lines: LaneArray) -> None:
    """Put what the stand-in leaves for the path to explain in ``lines[1]``."""
    mean = vector.dot(series[SHARE][:n], lines[0])
    for t in range(n):
        lines[1, t] = series[TARGET, t] - max(lines[0, t], series[FLOOR, t] + mean)


@compiled(internal=True)
def follow(series: LaneArray, innovations: LaneArray, n: int, lines: LaneArray) -> tuple[Lanes, Lanes, Lanes]:
    """`fill_residual`, and put the path in ``lines[2]``; return as `line.carry`. Uses ``lines[3]``."""
    fill_residual(series, n, lines)
    return line.carry(series, lines[1][:n], innovations, lines[2], lines[3])


def has_paths(blocks: Blocks) -> bool:
    """Whether series have a level or a drift of their own."""
    return blocks.drifts or blocks.level_sd > 0.0


@compiled(internal=True)
def kernels(series: LaneArray, shift: LaneArray, scratch: LaneArray) -> Lanes:
    """The counts' part of the weight, where curve and path come to ``shift``."""
    return deviance.kernel_sum(
        (series[COUNT], series[SIZE], series[RARER], series[LOG_RATIO]), shift, scratch
    )


@compiled(internal=True)
def fill_slopes(series: LaneArray, shift: LaneArray, out: LaneArray) -> None:
    """The derivatives of `kernels`."""
    deviance.fill_scores((series[COUNT], series[SIZE], series[RARER], series[LOG_RATIO]), shift, out)


@compiled(internal=True)
def weigh(series: LaneArray, innovations: LaneArray, n: int, lines: LaneArray) -> Lanes:
    """The series' factors in the log posterior under these curves, but for their normalisers.

    Leaves curve plus path in ``lines[2]``.
    """
    paths = line.has_path(series)
    weight = follow(series, innovations, n, lines)[0] if paths else 0.0
    for t in range(n):
        lines[2, t] = lines[0, t] + lines[2, t] if paths else lines[0, t]
    return weight + kernels(series, lines[2][:n], lines[3])
